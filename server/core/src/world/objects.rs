//! Reads a world's objects for printing, and finds the places that hold them.

use rustc_hash::FxHashMap;
use theatre_gdscript::Usage;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;
use theatre_state::telling::{self, Member};
use theatre_state::{Holder, ObjectId};

use super::World;

/// A place is named by at most this many objects, and then starts at an id.
const MOST_STEPS: usize = 6;

/// Gives an object's script variables, as [`telling::add_members`] takes them.
pub(crate) fn members_of(world: &World, id: ObjectId, usage: &Usage) -> Vec<Member> {
    let Some(object) = world.objects.get(&id).filter(|object| object.kind.script.is_some()) else { return Vec::new() };
    let members = object.members.iter();
    members
        .map(|(name, value)| Member { importance: usage.importance(name), ..Member::new(name.clone(), value.clone()) })
        .collect()
}

/// The variables that hold each object, the nodes' first.
pub(crate) struct Places<'w> {
    world: &'w World,
    by_object: FxHashMap<ObjectId, Vec<(Owner<'w>, &'w str, &'w Variant)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner<'w> {
    /// The depth of a node, and its path. A script has the depth of an autoload.
    Root(usize, &'w str),
    Object(ObjectId),
}

impl<'w> Places<'w> {
    pub(crate) fn of(world: &'w World) -> Self {
        let mut by_object: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut add = |owner: Owner<'w>, name: &'w str, value: &'w Variant| {
            telling::object_ids(value)
                .into_iter()
                .for_each(|id| by_object.entry(id).or_default().push((owner, name, value)));
        };
        for node in world.nodes.values() {
            let owner = Owner::Root(node.path.trim_start_matches("/root/").matches('/').count(), &node.path);
            node.properties.iter().for_each(|(name, value)| add(owner, name, value));
        }
        world.statics().into_iter().for_each(|(script, name, value)| add(Owner::Root(0, script), name, value));
        for object in world.objects.values() {
            object.members.iter().for_each(|(name, value)| add(Owner::Object(object.id), name, value));
        }
        Self { world, by_object }
    }

    /// Sets the `holders` of each object in the value.
    pub(crate) fn add_counts(&self, value: &mut Variant) {
        telling::visit_objects(value, &mut |it| it.holders = self.by_object.get(&it.id).map_or(0, Vec::len) as u32);
    }

    /// Names one place that holds the object, such as `Bag:slots:3`.
    pub(crate) fn name(&self, id: ObjectId) -> Option<String> {
        self.name_within(id, MOST_STEPS)
    }

    fn name_within(&self, id: ObjectId, steps: usize) -> Option<String> {
        let shortest =
            self.by_object.get(&id).and_then(|places| places.iter().min_by_key(|(owner, name, _)| (*owner, *name)));
        let (owner, rest) = match shortest {
            Some((owner, name, value)) => (*owner, format!("{name}{}", keys_to(id, value).unwrap_or_default())),
            None => self.recorded_place(id)?,
        };
        let start = match owner {
            Owner::Root(_, "") => return Some(rest),
            Owner::Root(_, path) => path.into(),
            Owner::Object(id) => {
                steps.checked_sub(1).and_then(|steps| self.name_within(id, steps)).unwrap_or(format!("#{id}"))
            }
        };
        Some(format!("{start}:{rest}"))
    }

    /// Finds an object that is too far into its container to be in the variable's value.
    fn recorded_place(&self, id: ObjectId) -> Option<(Owner<'w>, String)> {
        self.world.holdings.iter().find_map(|(holder, held)| {
            let ((name, keys), _) = held.iter().find(|(_, object)| **object == id)?;
            let owner = match holder {
                Holder::Node(node) => Owner::Root(0, &self.world.nodes.get(node)?.path),
                Holder::Object(object) => Owner::Object(*object),
                // The name of a static variable starts with its script.
                Holder::Static => Owner::Root(0, ""),
            };
            Some((owner, format!("{name}:{keys}").trim_end_matches(':').into()))
        })
    }
}

/// The indices and keys that lead to the object, each after a colon. It gives `None` for an object that is a key.
fn keys_to(id: ObjectId, value: &Variant) -> Option<String> {
    match value.kind.as_ref()? {
        Kind::Object(object) => (object.id == id).then(String::new),
        Kind::List(list) => {
            list.items.iter().zip(0..).find_map(|(item, at)| Some(format!(":{at}{}", keys_to(id, item)?)))
        }
        Kind::Map(map) => map.entries.iter().zip(0..).find_map(|(entry, at)| {
            let (rest, key) = (keys_to(id, entry.value.as_ref()?)?, entry.key.as_ref()?);
            Some(match &key.kind {
                Some(Kind::Text(text)) if !text.contains(':') => format!(":{text}{rest}"),
                Some(Kind::Integer(number)) => format!(":{number}{rest}"),
                _ => format!(":@{at}{rest}"),
            })
        }),
        _ => None,
    }
}
