//! The part of a delta that is not about nodes: the changes of objects' members and of static variables.

use rustc_hash::FxHashMap;
use theatre_gdscript::Usage;
use theatre_schema::delta::StateChange;
use theatre_schema::{Property, Variant};
use theatre_storage::settings::Tracking;

use super::{Interval, LEAST_CHANGE, is_same};
use crate::world::{Node, World, describe_few, members_of};

const MOST_MEMBERS: usize = 2;
/// Each object makes the later ones of its class lighter by this factor, so that no class fills the first page.
const CLASSMATE_FACTOR: f32 = 0.8;

/// Lists the objects that have changed, in the form of nodes, those that matter most first. `compare` gives the changes
/// between two states of an object.
pub(super) fn changed_objects(
    between: &Interval,
    now: &World,
    usage: &Usage,
    mut compare: impl FnMut((&Node, &Node)) -> StateChange,
) -> Vec<(Node, StateChange)> {
    let scripted = now.objects.values().filter(|object| object.kind.script.is_some());
    let mut pairs: Vec<_> = scripted.filter_map(|new| Some((between.before.objects.get(&new.id)?, new))).collect();
    pairs.retain(|(old, new)| old.members != new.members || between.changed_objects.contains(&new.id));
    pairs.sort_unstable_by_key(|(_, new)| new.id);
    let (mut factors, mut weighed) = (FxHashMap::<&str, f32>::default(), Vec::new());
    for (old, new) in pairs {
        let node = new.as_node();
        let change = compare((&old.as_node(), &node));
        let Some(importance) = change.changes.iter().map(|it| usage.importance(&it.name)).reduce(f32::max) else {
            continue;
        };
        let factor = factors.entry(new.kind.class.as_str()).or_insert(1.0);
        let weight = (0.1 + importance) * (1.0 + usage.popularity(&new.kind.class)) * *factor;
        *factor *= CLASSMATE_FACTOR;
        let (object, class) = (node.path.clone(), new.kind.class.clone());
        weighed.push((weight, node, StateChange { object, class, ..change }));
    }
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    weighed.into_iter().map(|(_, node, change)| (node, change)).collect()
}

/// The two lists take turns, so that the first page has some of each.
pub(super) fn interleaved(of_nodes: Vec<StateChange>, of_model: Vec<StateChange>) -> Vec<StateChange> {
    let numbered = of_nodes.into_iter().enumerate().chain(of_model.into_iter().enumerate());
    let mut numbered: Vec<_> = numbered.collect();
    numbered.sort_by_key(|(turn, _)| *turn);
    numbered.into_iter().map(|(_, change)| change).collect()
}

pub(super) fn changes_of_statics(before: &World, now: &World, tracking: &Tracking) -> Vec<StateChange> {
    let (old, new) = (before.statics(), now.statics());
    let change = |(script, name, is): &(&str, &str, &Variant)| {
        let (_, _, was) = old.iter().find(|known| (known.0, known.1) == (*script, *name))?;
        let is_shown = (tracking.expose_internals || !name.starts_with('_')) && !is_same(was, is, LEAST_CHANGE);
        is_shown.then(|| Property::new(*name, Variant::list([(*was).clone(), (*is).clone()])))
    };
    let of_script = |statics: &[(&str, &str, &Variant)]| StateChange {
        path: statics[0].0.into(),
        changes: statics.iter().filter_map(change).collect(),
        ..StateChange::default()
    };
    new.chunk_by(|a, b| a.0 == b.0).map(of_script).filter(|change| !change.changes.is_empty()).collect()
}

/// Gives the objects in old and new values a few members. One that is gone has those of the baseline.
pub(super) fn add_members(changes: &mut [StateChange], before: &World, now: &World, usage: &Usage) {
    let properties = changes.iter_mut().flat_map(|change| change.changes.iter_mut().chain(&mut change.between));
    for value in properties.flat_map(|property| &mut property.value) {
        describe_few(value, MOST_MEMBERS, |id| {
            members_of(if now.objects.contains_key(&id) { now } else { before }, id, usage)
        });
    }
}
