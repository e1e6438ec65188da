//! The part of a delta that is not about nodes: the changes of objects' members and of static variables.

use theatre_gdscript::Usage;
use theatre_schema::delta::StateChange;
use theatre_schema::{Property, Variant};
use theatre_state::telling::add_one_level;
use theatre_storage::settings::Tracking;

use super::{Interval, LEAST_CHANGE, is_same};
use crate::world::{Filter, Node, Places, World, members_of};

const MOST_MEMBERS: usize = 2;
/// Finding a place can take long, so the objects after this many get none.
const MOST_PLACED: usize = 200;

/// `compare` gives the changes between two states of an object.
pub(super) fn changes_of_objects(
    between: &Interval,
    now: &World,
    filter: Filter,
    mut compare: impl FnMut((&Node, &Node)) -> StateChange,
) -> Vec<StateChange> {
    let scripted = now.objects.values().filter(|object| object.kind.script.is_some());
    let mut pairs: Vec<_> = scripted.filter_map(|new| Some((between.before.objects.get(&new.id)?, new))).collect();
    pairs.retain(|(old, new)| old.members != new.members || between.changed_objects.contains(&new.id));
    pairs.sort_unstable_by_key(|(_, new)| new.id);
    let (mut places, mut changes) = (None, Vec::new());
    for (old, new) in pairs {
        let node = new.as_node();
        let change = compare((&old.as_node(), &node));
        if !change.changes.is_empty() && filter.admits(&node) {
            let place =
                (changes.len() < MOST_PLACED).then(|| places.get_or_insert_with(|| Places::of(now)).name(new.id));
            let (class, held_by) = (new.kind.class.clone(), place.flatten().unwrap_or_default());
            changes.push(StateChange { object: node.path, class, held_by, ..change });
        }
    }
    changes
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
pub(super) fn add_members(changes: &mut [StateChange], before: &World, now: &World) {
    let usage = Usage::default();
    for value in changes.iter_mut().flat_map(|change| &mut change.changes).flat_map(|pair| &mut pair.value) {
        add_one_level(MOST_MEMBERS, value, |id| {
            members_of(if now.objects.contains_key(&id) { now } else { before }, id, &usage)
        });
    }
}
