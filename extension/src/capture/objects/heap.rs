//! What the readers of all variables share: the objects that have been found, and what this sample has read already.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_engine::object_ids;
use theatre_schema::ObjectRecord;

use super::content::Content;
use super::deadline::{self, Deadline};
use super::graph::{Graph, ROOT, Rank};
use super::members::{ObjectPlan, ObjectPlans};
use super::place::{Held, Place};
use super::tree::{Child, Contents, Scanned};
use crate::capture::notifications::Listener;
use crate::capture::writer::TickWriter;
use crate::raw::{self, DictionaryAccess};

const MOST_OBJECTS: usize = 500_000;
/// The cells of a grid are refused earlier, which leaves room for the cards in a hand.
const MOST_OBJECTS_WITH_BULK: usize = 400_000;
/// An object with a larger fan-out than this is *bulk*, and gives way to the others.
const MOST_FAN_OUT: usize = 1024;
const MOST_IGNORED: usize = 100_000;
/// With fewer items than this, reading a container again costs less than remembering it.
const LEAST_REMEMBERED: usize = 8;

pub(super) struct Known {
    pub(super) id: i32,
    pub(super) plan: Rc<ObjectPlan>,
    pub(super) path: Option<String>,
    /// Its index among the pass's tasks, once it has been read.
    pub(super) task: Option<usize>,
    /// The product of the lengths of the containers on a path to it, which estimates how many like it there are. It is
    /// the least among the paths by which it has been found.
    fan_out: usize,
}

/// What waits for its first reading, or has ceased to be bulk.
pub(super) enum Found {
    Object(InstanceId),
    Container(Weak<RefCell<Contents>>),
    /// A task that a deadline has interrupted.
    Unfinished(usize),
}

#[derive(Default)]
pub(in crate::capture) struct Heap {
    pub(super) known: FxHashMap<InstanceId, Known>,
    pub(super) graph: Graph,
    pub(super) plans: ObjectPlans,
    pub(super) found: VecDeque<Found>,
    /// What waits behind `found`: bulk, and containers that are too large for one tick.
    pub(super) found_bulk: VecDeque<Found>,
    /// What the nodes and objects that have gone still hold in the graph, with their ranks.
    pub(super) abandoned: Vec<(Rank, Vec<Child>)>,
    /// The objects that this tick has released.
    pub(super) released: FxHashSet<i32>,
    /// The nodes and assets that variables have held.
    ignored: FxHashSet<InstanceId>,
    /// What this sample has found in containers, by their addresses. Each is held, so that no other gets its address.
    pub(super) contents: FxHashMap<u64, (Content, Variant)>,
    pub(super) scanned: FxHashMap<(u64, usize), (Scanned, Variant)>,
    /// Whether another thread may change a variable while it is read.
    pub(super) has_threads: bool,
    pub(super) deadline: Deadline,
    /// How many names the pieces of large containers have added.
    pub(super) piece_names: usize,
    /// Whether an object has ever been refused. Nothing tries it again while it stays in its place.
    pub(super) has_refused_object: bool,
}

impl Heap {
    pub(super) fn dictionary_access(&self) -> DictionaryAccess {
        if self.has_threads { DictionaryAccess::ByKey } else { DictionaryAccess::InPlace }
    }

    /// A container that several variables share is read once in a sample.
    pub(super) fn content(&mut self, container: &Variant) -> Content {
        let address = raw::identity_bits(container);
        if let Some((content, _)) = self.contents.get(&address) {
            return *content;
        }
        let (content, items) = Content::of(container, self.dictionary_access());
        self.deadline.work += (1 + items) * deadline::READ_VALUE;
        if items >= LEAST_REMEMBERED {
            self.contents.insert(address, (content, container.clone()));
        }
        content
    }

    pub(super) fn rank_of(&self, place: Place) -> Rank {
        if place.holder_id < 0 { self.graph.rank(place.holder) } else { ROOT }
    }

    pub(in crate::capture) fn may_change_material(&mut self, node: Gd<Node>) -> bool {
        self.plans.may_change_material(node)
    }

    pub(super) fn is_bulk(&self, object: InstanceId) -> bool {
        self.known.get(&object).is_some_and(|known| known.fan_out > MOST_FAN_OUT)
    }

    /// Puts another object, or none, in a place. `keys` lead through the variable's containers, and `fan_out` is the
    /// product of their lengths.
    pub(in crate::capture) fn replace(
        &mut self,
        (place, keys, fan_out): (Place, impl FnOnce() -> String, usize),
        before: Option<Held>,
        now: Option<InstanceId>,
        writer: &mut TickWriter,
    ) -> Option<Held> {
        let fan_out = fan_out.saturating_mul(self.known.get(&place.holder).map_or(1, |holder| holder.fan_out));
        let now = now.map(|instance| Held { instance, id: self.find(instance, fan_out, writer) });
        let [old, new] = [before, now].map(|held| held.filter(|held| held.id != 0));
        if old.is_some() || new.is_some() {
            let rank = self.rank_of(place);
            new.iter().for_each(|held| self.graph.hold(rank, held.instance));
            old.iter().for_each(|held| self.graph.let_go(rank, held.instance));
            writer.holding(place.holder_id, place.name_id, keys(), new.map_or(0, |held| held.id));
            self.deadline.work += deadline::WRITTEN_ROW;
        }
        now
    }

    /// Gives an object's id, and starts to record the object if it is new. Gives 0 for what is not recorded.
    fn find(&mut self, instance: InstanceId, fan_out: usize, writer: &mut TickWriter) -> i32 {
        let is_bulk = fan_out > MOST_FAN_OUT;
        if let Some(known) = self.known.get_mut(&instance) {
            if known.fan_out > MOST_FAN_OUT && !is_bulk {
                self.found.push_back(Found::Object(instance));
            }
            known.fan_out = known.fan_out.min(fan_out);
            return known.id;
        }
        if self.ignored.contains(&instance) {
            return 0;
        }
        let Ok(object) = Gd::<Object>::try_from_instance_id(instance) else { return 0 };
        self.deadline.work += deadline::FOUND_OBJECT;
        let plan = self.plans.of(&object, writer);
        let path = plan.as_ref().and_then(|_| file_of(&object));
        let Some(plan) = plan.filter(|plan| plan.is_recorded_with_file || path.is_none()) else {
            if self.ignored.len() >= MOST_IGNORED {
                self.ignored.clear();
            }
            self.ignored.insert(instance);
            return 0;
        };
        if self.known.len() >= if is_bulk { MOST_OBJECTS_WITH_BULK } else { MOST_OBJECTS } {
            self.has_refused_object = true;
            return 0;
        }
        let id = object_ids::id_of(instance);
        if self.released.remove(&id) {
            writer.sample.tick.released.retain(|released| *released != id);
        }
        let known = Known { id, plan, path, task: None, fan_out };
        known.announce(instance, writer);
        known.listeners(instance).for_each(|(listener, signal)| listener.listen(&mut object.clone(), signal));
        self.known.insert(instance, known);
        if is_bulk { &mut self.found_bulk } else { &mut self.found }.push_back(Found::Object(instance));
        id
    }
}

impl Known {
    pub(super) fn announce(&self, instance: InstanceId, writer: &mut TickWriter) {
        writer.sample.tick.objects.push(ObjectRecord {
            object_id: self.id,
            type_id: self.plan.type_id,
            instance_id: instance.to_i64(),
            resource_path: self.path.clone(),
        });
    }

    pub(super) fn listeners(&self, source: InstanceId) -> impl Iterator<Item = (Listener, &StringName)> {
        let signals = self.plan.signals.iter();
        let changed = signals.clone().filter(|_| self.plan.is_shape);
        let changed = changed.map(move |signal| (Listener::ShapeChanged(source), &signal.name));
        signals.map(move |signal| (signal.listener(source), &signal.name)).chain(changed)
    }
}

pub(super) fn file_of(object: &Gd<Object>) -> Option<String> {
    let path = object.clone().try_cast::<Resource>().ok()?.get_path();
    (!path.is_empty()).then(|| path.to_string())
}
