//! Reads a world's objects for printing, and counts the places that hold them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_gdscript::Usage;
use theatre_schema::Variant;
use theatre_state::ObjectId;
use theatre_state::telling::{self, Member, object_ids};

use super::World;

/// Where a value is only one of many in an answer, no more of its objects than this get members.
const MOST_DESCRIBED: usize = 8;

/// Gives an object's script variables, as [`telling::add_members`] takes them.
pub(crate) fn members_of(world: &World, id: ObjectId, usage: &Usage) -> Vec<Member> {
    let Some(object) = world.objects.get(&id).filter(|object| object.kind.script.is_some()) else { return Vec::new() };
    let member = |(name, value): &(Arc<str>, Variant)| Member {
        importance: usage.importance(name),
        ..Member::new(name.clone(), value.clone()).with_value_name(&object.kind.enumerations)
    };
    object.members.iter().map(member).collect()
}

/// Gives at most `most` members to a few of a value's objects. Those that it has only once come first, since in a pair
/// of an old and a new container they are the ones that came or went.
pub(crate) fn describe_few(value: &mut Variant, most: usize, read: impl Fn(ObjectId) -> Vec<Member>) {
    let (mut ids, mut counts) = (object_ids(value), FxHashMap::<_, u32>::default());
    ids.retain(|id| *counts.entry(*id).and_modify(|count| *count += 1).or_insert(1) == 1);
    ids.sort_by_key(|id| counts[id] > 1);
    let described: FxHashSet<_> = ids.into_iter().take(MOST_DESCRIBED).collect();
    telling::add_one_level(most, value, |id| if described.contains(&id) { read(id) } else { Vec::new() });
}

/// The number of places that hold each object.
pub(crate) struct HolderCounts(FxHashMap<ObjectId, u32>);

impl HolderCounts {
    pub(crate) fn of(world: &World) -> Self {
        let of_nodes = world.nodes.values().flat_map(|node| &node.properties);
        let variables = of_nodes.chain(world.objects.values().flat_map(|object| &object.members));
        let statics = world.statics().into_iter().map(|(_, _, value)| value);
        let mut counts = FxHashMap::default();
        for id in variables.map(|(_, value)| value).chain(statics).flat_map(object_ids) {
            *counts.entry(id).or_default() += 1;
        }
        Self(counts)
    }

    pub(crate) fn get(&self, id: ObjectId) -> u32 {
        self.0.get(&id).copied().unwrap_or(0)
    }

    /// Sets the `holders` of each object in the value.
    pub(crate) fn add_to(&self, value: &mut Variant) {
        telling::visit_objects(value, &mut |object| object.holders = self.get(object.id));
    }
}
