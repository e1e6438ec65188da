//! Turns the changes of objects into the rows of `objects`, `members`, `holders` and `object_paths`.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use theatre_schema::{HolderRow, MemberRow, NodeType, ObjectRow, PropertyRow, Renumbering, Tick};
use theatre_state::{Holder, ObjectId, holding_changes, member_changes, renumber_keys};

use super::object_paths::{self, Holding, Place};
use super::row_end::{OpenValues, RowEnd};
use super::rows::Rows;
use crate::values::{enumerations_json, property_row};

#[derive(Default)]
pub(super) struct ObjectRows {
    /// An object that was released may be found again, so its one row is written last.
    lives: FxHashMap<ObjectId, Life>,
    members: FxHashMap<ObjectId, OpenValues>,
    /// What each holder holds, by the id of the variable's name and the keys.
    held: FxHashMap<Holder, BTreeMap<(u32, String), OpenHolding>>,
    /// The holdings that have ended since the paths were last written.
    ended: Vec<Holding>,
    /// The new id for each id that rows may still have.
    pub(super) renumbered: FxHashMap<ObjectId, ObjectId>,
}

struct Life {
    kind: Arc<NodeType>,
    instance_id: i64,
    resource_path: Option<String>,
    began: i32,
    /// The frame in which the object was released, unless it has been found again.
    ended: Option<i32>,
}

struct OpenHolding {
    place: Arc<Place>,
    object: ObjectId,
    began: i32,
}

impl ObjectRows {
    pub(super) fn renumber(&mut self, renumbered: &[Renumbering]) {
        for &Renumbering { from, to } in renumbered {
            self.lives.remove(&from).and_then(|life| self.lives.insert(to, life));
            self.members.remove(&from).and_then(|open| self.members.insert(to, open));
            self.held.remove(&Holder::Object(from)).and_then(|held| self.held.insert(Holder::Object(to), held));
            self.renumbered.insert(from, to);
        }
        if !renumbered.is_empty() {
            self.held.values_mut().for_each(|held| renumber_keys(held, &self.renumbered));
        }
    }

    /// Ends the members and holdings that a tick changes. The world must still have the values from before the tick.
    pub(super) fn end_replaced_rows(&mut self, tick: &Tick, end: &mut RowEnd) {
        for (id, name, _) in member_changes(tick) {
            if let Some(began) = self.members.entry(id).or_default().replace(name, end.frame) {
                member(id, name, began, end);
            }
        }
        for (holder, name, keys, object) in holding_changes(tick) {
            let Some(variable) = end.world.name(name) else { continue };
            let (held, key) = (self.held.entry(holder).or_default(), (name, keys.to_owned()));
            let before = held.remove(&key);
            if let Some(object) = object {
                let known = before.as_ref().map(|open| open.place.clone());
                let place = known.unwrap_or_else(|| Arc::new(Place::new(holder, variable, keys)));
                held.insert(key, OpenHolding { place, object, began: end.frame });
            }
            self.ended.extend(before.and_then(|open| holding(holder, &open, end)));
        }
    }

    /// Notes the objects that a tick adds, and ends what it removes. The world must have the tick's changes.
    pub(super) fn add_and_release(&mut self, tick: &Tick, end: &mut RowEnd) {
        for object in tick.objects.iter().filter_map(|record| end.world.objects.get(&record.object_id)) {
            let began = self.lives.get(&object.id).map_or(end.frame, |life| life.began);
            let (kind, instance_id, resource_path) =
                (object.kind.clone(), object.instance_id, object.resource_path.clone());
            self.lives.insert(object.id, Life { kind, instance_id, resource_path, began, ended: None });
        }
        tick.removed.iter().for_each(|id| self.end_holdings(Holder::Node(*id), end));
        tick.released.iter().for_each(|id| self.release(*id, end));
    }

    /// Ends every open row, before a keyframe replaces the world.
    pub(super) fn end_all(&mut self, end: &mut RowEnd) {
        sorted_keys(&end.world.objects).into_iter().for_each(|id| self.release(id, end));
        sorted_keys(&self.held).into_iter().for_each(|holder| self.end_holdings(holder, end));
    }

    fn release(&mut self, id: ObjectId, end: &mut RowEnd) {
        if end.frame < end.first_wanted {
            self.lives.remove(&id);
        } else if let Some(life) = self.lives.get_mut(&id) {
            life.ended.get_or_insert(end.frame);
        }
        let open = self.members.remove(&id).unwrap_or_default();
        open.0.into_iter().for_each(|(name, began)| member(id, name, began, end));
        self.end_holdings(Holder::Object(id), end);
    }

    fn end_holdings(&mut self, holder: Holder, end: &mut RowEnd) {
        let held = self.held.remove(&holder).unwrap_or_default();
        self.ended.extend(held.values().filter_map(|open| holding(holder, open, end)));
    }

    /// Adds every object, the rows that are still open, and the paths that lasted beyond the previous call.
    pub(super) fn open_rows<E>(
        &mut self,
        end: &mut RowEnd,
        send_if_full: &mut impl FnMut(&mut Rows) -> Result<(), E>,
    ) -> Result<(), E> {
        for id in sorted_keys(&self.lives) {
            end.rows.objects.push(self.lives[&id].row(id, end));
            for (name, began) in self.members.get(&id).into_iter().flat_map(|open| &open.0) {
                member(id, *name, *began, end);
            }
            send_if_full(end.rows)?;
        }
        let new_id = |id: &mut ObjectId| *id = self.renumbered.get(id).copied().unwrap_or(*id);
        let mut holdings = std::mem::take(&mut self.ended);
        for holder in sorted_keys(&self.held) {
            for ((name, keys), open) in self.held.get_mut(&holder).into_iter().flatten() {
                new_id(&mut open.object);
                // The keys may have had an id that has changed.
                if let Some(variable) = end.world.name(*name).filter(|_| keys.contains('#')) {
                    open.place = Arc::new(Place::new(holder, variable, keys));
                }
                holdings.extend(holding(holder, open, end));
                send_if_full(end.rows)?;
            }
        }
        for holding in &mut holdings {
            new_id(&mut holding.object);
            if let Holder::Object(id) = &mut holding.holder {
                new_id(id);
            }
        }
        object_paths::list(holdings).rows().try_for_each(|row| {
            end.rows.object_paths.push(row);
            send_if_full(end.rows)
        })
    }
}

impl Life {
    fn row(&self, object_id: ObjectId, end: &RowEnd) -> ObjectRow {
        let NodeType { class, script, inherits, variables, signals, enumerations, .. } = (*self.kind).clone();
        ObjectRow {
            object_id,
            class,
            script,
            inherits,
            resource_path: self.resource_path.clone(),
            first_frame: self.began.max(end.first_wanted),
            last_frame: self.ended.unwrap_or(end.frame) - 1,
            instance_id: self.instance_id,
            variables,
            recorded_signals: signals,
            enumerations: enumerations_json(&enumerations),
        }
    }
}

fn member(object_id: ObjectId, name: u32, began: i32, end: &mut RowEnd) {
    let Some(((frame, end_frame), name)) = end.frames(began).zip(end.world.name(name)) else { return };
    let mut members = end.world.objects.get(&object_id).into_iter().flat_map(|object| &object.members);
    if let Some((_, value)) = members.find(|(known, _)| known == name) {
        let (PropertyRow { number, text, json, value_type, .. }, name) = (property_row(value), name.to_string());
        end.rows.members.push(MemberRow { frame, end_frame, object_id, name, number, text, json, value_type });
    }
}

/// Writes a holding's row, and returns the holding unless it ended before the clip begins.
fn holding(holder: Holder, open: &OpenHolding, end: &mut RowEnd) -> Option<Holding> {
    let (frame, end_frame) = end.frames(open.began)?;
    let (node_id, holder_id) = match holder {
        Holder::Node(id) => (Some(id), None),
        Holder::Object(id) => (None, Some(id)),
        Holder::Static => (None, None),
    };
    let Place { script, name } = (*open.place).clone();
    end.rows.holders.push(HolderRow { frame, end_frame, object_id: open.object, node_id, holder_id, script, name });
    Some(Holding { holder, place: open.place.clone(), object: open.object, frame, end_frame })
}

fn sorted_keys<K: Copy + Ord, V>(map: &FxHashMap<K, V>) -> Vec<K> {
    let mut keys: Vec<_> = map.keys().copied().collect();
    keys.sort_unstable();
    keys
}
