//! Adds the static variables and the objects to a survey, in the form that a recording gives them.

use std::collections::VecDeque;

use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_engine::script_classes::{class_name, declaration};
use theatre_engine::value::{Limits, encode};
use theatre_schema::{NodeType, ObjectRecord, State, Tick};
use theatre_state::ObjectId;
use theatre_state::telling::object_ids;

use super::{by_id, variables};
use crate::raw;
use crate::script_variables::StaticVariable;

/// No more objects are read after this many members, so that a survey cannot stall a game.
const MOST_MEMBERS: usize = 40_000;

/// A type's id, and the name of each of its variables with that name's id.
type Layout = (u32, Vec<(StringName, u32)>);

/// The objects that are waiting to be read.
#[derive(Default)]
struct Queue {
    /// Those that a variable holds by itself come before those in containers, of which there may be very many.
    single: VecDeque<ObjectId>,
    /// The containers take turns.
    containers: VecDeque<VecDeque<ObjectId>>,
    seen: FxHashSet<ObjectId>,
    turn: usize,
}

impl Queue {
    fn add(&mut self, mut ids: Vec<ObjectId>) {
        let is_single = ids.len() == 1;
        ids.retain(|id| self.seen.insert(*id));
        match is_single {
            true => self.single.extend(ids),
            false => self.containers.extend((!ids.is_empty()).then(|| ids.into())),
        }
    }

    fn next(&mut self) -> Option<ObjectId> {
        // A long chain of single objects must not keep the containers waiting for ever.
        self.turn += 1;
        if !self.single.is_empty() && (!self.turn.is_multiple_of(4) || self.containers.is_empty()) {
            return self.single.pop_front();
        }
        let mut container = self.containers.pop_front()?;
        let id = container.pop_front();
        self.containers.extend((!container.is_empty()).then_some(container));
        id
    }
}

/// Reads `first`, and then the objects that the values in `tick` lead to, the nearest first.
pub(crate) fn add_to_survey(tick: &mut Tick, first: Option<ObjectId>) {
    let mut queue = Queue::default();
    queue.add(Vec::from_iter(first));
    tick.properties.iter().flat_map(|it| &it.values).for_each(|value| queue.add(object_ids(value)));
    for (script, path, names) in variables::loaded_statics() {
        for name in names {
            let value = StaticVariable::named(&name).read(&script.to_variant(), brief);
            value.iter().for_each(|value| queue.add(object_ids(value)));
            let (key, kind, source) = (tick.begun.len() as u32, "static".into(), path.clone());
            tick.begun.push(State { key, kind, source, name, value, ..State::default() });
        }
    }
    let mut layouts = FxHashMap::default();
    while tick.members.as_ref().is_none_or(|members| members.values.len() < MOST_MEMBERS)
        && let Some(object_id) = queue.next()
    {
        let Some(object) = by_id(object_id) else { continue };
        let key = (object.get_class(), object.get_script().map(|script| script.instance_id()));
        let (type_id, names) = &*layouts.entry(key).or_insert_with(|| add_type(&object, tick));
        let file = object.clone().try_cast::<Resource>().ok().map(|resource| resource.get_path().to_string());
        let (instance_id, resource_path) = (object.instance_id().to_i64(), file.filter(|file| !file.is_empty()));
        tick.objects.push(ObjectRecord { object_id, type_id: *type_id, instance_id, resource_path });
        let (members, holder) = (tick.members.get_or_insert_default(), object.to_variant());
        for (name, name_id) in names {
            let Some(value) = raw::with_member(&holder, name, brief) else { continue };
            queue.add(object_ids(&value));
            members.node_ids.push(object_id);
            members.name_ids.push(*name_id);
            members.values.push(value);
        }
    }
}

fn brief(value: &Variant) -> theatre_schema::Variant {
    encode(value, Limits::BRIEF)
}

fn add_type(object: &Gd<Object>, tick: &mut Tick) -> Layout {
    let mut kind = NodeType { class: class_name(object), ..NodeType::default() };
    if let Some(script) = object.get_script() {
        kind.script = Some(declaration(&script).path.clone());
        let declared = variables::of(&script, object);
        kind.variables = declared.list.iter().map(|it| it.name.to_string()).collect();
        kind.enumerations.clone_from(&declared.enumerations);
    }
    let names = kind.variables.iter().map(StringName::from).zip(tick.names.len() as u32..).collect();
    tick.names.extend(kind.variables.iter().cloned());
    tick.types.push(kind);
    (tick.types.len() as u32 - 1, names)
}
