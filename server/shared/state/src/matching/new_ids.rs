//! The pairs of a replay's own ids and the run's, and the rewriting of ticks with them.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;
use theatre_schema::variant::Kind;
use theatre_schema::{Renumbering, Tick, Variant};

use super::REPLAY_IDS;
use crate::{ObjectId, parse_object_id, with_ids_replaced};

pub(super) struct NewIds {
    pub(super) own: Range<ObjectId>,
    run_ids: FxHashMap<ObjectId, ObjectId>,
    own_ids: FxHashMap<ObjectId, ObjectId>,
    /// The highest own id that a tick has kept.
    last_recorded: ObjectId,
}

impl NewIds {
    pub(super) fn new(first_own: ObjectId) -> Self {
        let (run_ids, own_ids) = Default::default();
        Self { own: first_own..REPLAY_IDS.end, run_ids, own_ids, last_recorded: 0 }
    }

    /// Takes either id of an object. Gives `None` for an object of the run that has not been recognised.
    pub(super) fn own_id(&self, id: ObjectId) -> Option<ObjectId> {
        if self.own.contains(&id) { Some(id) } else { self.own_ids.get(&id).copied() }
    }

    /// Refuses a pair if one of its ids is already in another, as can happen in a replay that differs from its run.
    pub(super) fn add(&mut self, own: ObjectId, of_run: ObjectId) -> bool {
        let is_new = !self.run_ids.contains_key(&own) && !self.own_ids.contains_key(&of_run);
        if is_new {
            self.run_ids.insert(own, of_run);
            self.own_ids.insert(of_run, own);
        }
        is_new
    }

    /// The sampler goes on using the id with which it found an object, so every tick is rewritten.
    pub(super) fn rewrite(&mut self, tick: &mut Tick, recognised: &[Renumbering]) {
        tick.renumbered = recognised.iter().filter(|change| change.from <= self.last_recorded).copied().collect();
        let records = tick.objects.iter_mut().map(|record| &mut record.object_id);
        let of_members = tick.members.iter_mut().flat_map(|members| &mut members.node_ids);
        let emitters = tick.events.iter_mut().flat_map(|event| &mut event.object_id);
        for id in records.chain(&mut tick.released).chain(of_members).chain(emitters) {
            *id = self.new_id(*id);
        }
        if let Some(holdings) = &mut tick.holdings {
            holdings.holder_ids.iter_mut().filter(|id| **id < 0).for_each(|id| *id = -self.new_id(-*id));
            holdings.object_ids.iter_mut().for_each(|id| *id = self.new_id(*id));
            for keys in &mut holdings.keys {
                if let Cow::Owned(replaced) = with_ids_replaced(keys, |id| self.new_id(id)) {
                    *keys = replaced;
                }
            }
        }
        let values = tick.properties.iter_mut().chain(&mut tick.members).flat_map(|changes| &mut changes.values);
        values.chain(tick.events.iter_mut().flat_map(|event| &mut event.data)).for_each(|it| self.rewrite_value(it));
        for state in &mut tick.begun {
            self.rewrite_name(&mut state.source);
            let Some(value) = &mut state.value else { continue };
            self.rewrite_value(value);
            value.visit_mut(&mut |part: &mut Variant| {
                if let Some(Kind::Text(target)) = &mut part.kind {
                    self.rewrite_name(target);
                }
            });
        }
    }

    fn new_id(&mut self, id: ObjectId) -> ObjectId {
        let new = self.run_ids.get(&id).copied().unwrap_or(id);
        if self.own.contains(&new) {
            self.last_recorded = self.last_recorded.max(new);
        }
        new
    }

    fn rewrite_value(&mut self, value: &mut Variant) {
        value.visit_mut(&mut |part: &mut Variant| {
            if let Some(Kind::Object(object)) = &mut part.kind {
                object.id = self.new_id(object.id);
                object.members.iter_mut().flat_map(|member| &mut member.value).for_each(|it| self.rewrite_value(it));
            }
        });
    }

    fn rewrite_name(&mut self, name: &mut String) {
        if let Some(id) = parse_object_id(name).filter(|id| self.own.contains(id)) {
            *name = format!("#{}", self.new_id(id));
        }
    }
}
