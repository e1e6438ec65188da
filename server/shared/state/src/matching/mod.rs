//! Finds the objects of a recorded run in its replay. The run numbered them in the order in which it happened to sample
//! or print them, so a replay cannot repeat the numbering. It recognises each object by a place that held it instead.

mod new_ids;
mod nodes;

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;
use theatre_schema::variant::Kind;
use theatre_schema::{Renumbering, Sighting, Sightings, Tick, Variant, sighting};

use self::new_ids::NewIds;
use self::nodes::Arrivals;
use crate::{Holder, ObjectId, holding_changes, member_changes, property_changes, with_ids_replaced, without_counters};

/// The ids that replays give. A run skips them, so that such an id never means another object in the run.
pub const REPLAY_IDS: Range<ObjectId> = 1_000_001..1_000_000_000;

/// What a place has held, each from its frame on.
type History = Vec<(i32, Option<ObjectId>)>;

pub struct Matcher {
    first_frame: i32,
    /// The sightings whose last frame has not come yet.
    upcoming: VecDeque<Sighting>,
    /// The sightings whose place cannot be found until another object has been, by the run's id of that object.
    waiting: FxHashMap<ObjectId, Vec<Sighting>>,
    names: Vec<String>,
    nodes: Arrivals,
    /// All ids in here are the replay's own.
    places: FxHashMap<(Holder, String), History>,
    ids: NewIds,
}

impl Matcher {
    pub fn new(Sightings { first_frame, first_own_id, sightings, .. }: Sightings) -> Self {
        Self {
            first_frame,
            upcoming: sightings.into(),
            waiting: FxHashMap::default(),
            names: Vec::new(),
            nodes: Arrivals::default(),
            places: FxHashMap::default(),
            ids: NewIds::new(REPLAY_IDS.start.max(first_own_id)),
        }
    }

    pub fn first_own_id(&self) -> ObjectId {
        self.ids.own.start
    }

    /// Takes in the replay's next tick, and gives it the run's ids. Returns the objects that have now been recognised.
    pub fn renumber(&mut self, frame: i32, tick: &mut Tick) -> Vec<Renumbering> {
        let mut recognised = Vec::new();
        if !self.upcoming.is_empty() {
            self.follow(frame, tick);
            let count = self.upcoming.partition_point(|sighting| sighting.end_frame <= frame);
            let mut due: VecDeque<_> = self.upcoming.drain(..count).collect();
            while let Some(sighting) = due.pop_front() {
                match self.object_of(&sighting) {
                    Err(unknown) => self.waiting.entry(unknown).or_default().push(sighting),
                    Ok(Some(from)) if self.ids.add(from, sighting.object_id) => {
                        recognised.push(Renumbering { from, to: sighting.object_id });
                        due.extend(self.waiting.remove(&sighting.object_id).into_iter().flatten());
                    }
                    Ok(_) => {}
                }
            }
            if self.upcoming.is_empty() {
                (self.places, self.waiting, self.nodes) = Default::default();
            }
        }
        self.ids.rewrite(tick, &recognised);
        recognised
    }

    fn follow(&mut self, frame: i32, tick: &Tick) {
        self.names.extend_from_slice(&tick.names);
        self.nodes.follow(frame.max(self.first_frame), tick);
        let own = |id| self.ids.own_id(id).unwrap_or(id);
        let mut put = |holder, name: u32, keys: &str, object: Option<ObjectId>| {
            let Some(variable) = self.names.get(name as usize) else { return };
            let holder = if let Holder::Object(id) = holder { Holder::Object(own(id)) } else { holder };
            let place = match keys {
                "" => variable.clone(),
                keys => format!("{variable}:{}", without_counters(&with_ids_replaced(keys, own))),
            };
            let (history, object) = (self.places.entry((holder, place)).or_default(), object.map(own));
            history.pop_if(|(since, _)| *since == frame || frame <= self.first_frame);
            if history.last().is_none_or(|(_, held)| *held != object) {
                history.push((frame, object));
            }
        };
        holding_changes(tick).for_each(|(holder, name, keys, object)| put(holder, name, keys, object));
        // An object that is a dictionary's key has no place of its own, so it goes by its position in the value.
        let of_nodes = property_changes(tick).map(|(id, name, value)| (Holder::Node(id), name, value));
        let of_objects = member_changes(tick).map(|(id, name, value)| (Holder::Object(id), name, value));
        for (holder, name, value) in of_nodes.chain(of_objects).filter(|(.., value)| has_object_as_key(value)) {
            let mut position = 0;
            value.clone().visit_mut(&mut |part: &mut Variant| {
                if let Some(id) = id_of(part) {
                    put(holder, name, &format!("[{position}]"), Some(id));
                    position += 1;
                }
            });
        }
    }

    /// Gives the replay's object that was in the place during all of the sighting's frames, if one was. It fails with
    /// the id of an object that must be recognised first.
    fn object_of(&self, sighting: &Sighting) -> Result<Option<ObjectId>, ObjectId> {
        let holder = match &sighting.holder {
            None => Some(Holder::Static),
            Some(sighting::Holder::HolderId(id)) => Some(Holder::Object(self.ids.own_id(*id).ok_or(*id)?)),
            Some(sighting::Holder::Node(node)) => self.nodes.find(node).map(Holder::Node),
        };
        let mut unknown = None;
        let place = with_ids_replaced(&sighting.place, |id| self.ids.own_id(id).unwrap_or_else(|| *unknown.insert(id)));
        unknown.map_or(Ok(()), Err)?;
        let history = holder.and_then(|holder| self.places.get(&(holder, without_counters(&place).into())));
        let so_far = history.map(|all| &all[..all.partition_point(|(since, _)| *since <= sighting.end_frame)]);
        Ok(so_far.and_then(<[_]>::last).filter(|(since, _)| *since <= sighting.frame).and_then(|(_, object)| *object))
    }
}

fn id_of(value: &Variant) -> Option<ObjectId> {
    if let Some(Kind::Object(object)) = &value.kind { Some(object.id).filter(|id| *id != 0) } else { None }
}

fn has_object_as_key(value: &Variant) -> bool {
    match &value.kind {
        Some(Kind::List(list)) => list.items.iter().any(has_object_as_key),
        Some(Kind::Map(map)) => map.entries.iter().any(|entry| {
            entry.key.as_ref().and_then(id_of).is_some() || entry.value.as_ref().is_some_and(has_object_as_key)
        }),
        _ => false,
    }
}
