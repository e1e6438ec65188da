//! Finds the shortest place that holds each object of a world, such as `Bag:slots:3`.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;
use theatre_state::telling::object_ids;
use theatre_state::{Holder, ObjectId};

use crate::world::{Node, World};

/// A longer place starts at the id of an object.
const MOST_STEPS: usize = 6;

pub(super) struct Places<'w> {
    world: &'w World,
    /// The last step to each object, and the holder at which its first step starts.
    steps: FxHashMap<ObjectId, (Step<'w>, Holder)>,
    /// The objects whose members have not been followed yet.
    waiting: VecDeque<ObjectId>,
}

#[derive(Clone, Copy)]
struct Step<'w> {
    holder: Holder,
    /// The script of a static variable, unless `variable` starts with it.
    script: &'w str,
    variable: &'w str,
    keys: Keys<'w>,
}

#[derive(Clone, Copy)]
enum Keys<'w> {
    Within(&'w Variant),
    /// For an object that is too far into its container to be in the variable's value.
    Recorded(&'w str),
}

impl<'w> Places<'w> {
    /// A place starts at a node that is not preferred only if the object has no other.
    pub(super) fn of(world: &'w World, is_preferred: impl Fn(&Node) -> bool) -> Self {
        let mut places = Self { world, steps: FxHashMap::default(), waiting: VecDeque::new() };
        let holds = |node: &&Node| {
            world.holdings.contains_key(&Holder::Node(node.id))
                || node.properties.iter().any(|(_, value)| !object_ids(value).is_empty())
        };
        let mut nodes: Vec<_> = world.nodes.values().filter(holds).collect();
        let depth = |node: &Node| node.path.trim_start_matches("/root/").matches('/').count();
        nodes.sort_by_cached_key(|node| (depth(node), node.id));
        let (preferred, others): (Vec<&Node>, Vec<&Node>) = nodes.into_iter().partition(|node| is_preferred(node));
        places.follow_nodes(&preferred);
        places.follow(Holder::Static, world.statics().into_iter());
        places.follow_objects();
        places.follow_nodes(&others);
        places.follow_objects();
        places
    }

    fn follow_nodes(&mut self, nodes: &[&'w Node]) {
        for &node in nodes {
            self.follow(Holder::Node(node.id), node.properties.iter().map(|(name, value)| ("", &**name, value)));
        }
    }

    fn follow_objects(&mut self) {
        let world = self.world;
        while let Some(id) = self.waiting.pop_front() {
            let members = world.objects.get(&id).into_iter().flat_map(|object| &object.members);
            self.follow(Holder::Object(id), members.map(|(name, value)| ("", &**name, value)));
        }
    }

    /// `variables` has the script, the name and the value of each.
    fn follow(&mut self, holder: Holder, variables: impl Iterator<Item = (&'w str, &'w str, &'w Variant)>) {
        let world = self.world;
        for (script, variable, value) in variables {
            for id in object_ids(value) {
                self.reach(id, Step { holder, script, variable, keys: Keys::Within(value) });
            }
        }
        for ((variable, keys), id) in world.holdings.get(&holder).into_iter().flatten() {
            self.reach(*id, Step { holder, script: "", variable, keys: Keys::Recorded(keys) });
        }
    }

    fn reach(&mut self, id: ObjectId, step: Step<'w>) {
        let start = match step.holder {
            Holder::Object(holder) => self.steps[&holder].1,
            holder => holder,
        };
        if let Entry::Vacant(entry) = self.steps.entry(id) {
            entry.insert((step, start));
            self.waiting.push_back(id);
        }
    }

    /// The node at which the object's place starts.
    pub(super) fn node_of(&self, id: ObjectId) -> Option<&'w Node> {
        let Holder::Node(node) = self.steps.get(&id)?.1 else { return None };
        self.world.nodes.get(&node)
    }

    /// Gives `None` if no place holds the object.
    pub(super) fn name(&self, id: ObjectId) -> Option<String> {
        self.name_within(id, MOST_STEPS)
    }

    fn name_within(&self, id: ObjectId, steps: usize) -> Option<String> {
        let (step, _) = self.steps.get(&id)?;
        let start = match step.holder {
            Holder::Object(holder) if steps > 1 => self.name_within(holder, steps - 1)?,
            Holder::Object(holder) => format!("#{holder}"),
            Holder::Node(node) => self.world.nodes.get(&node)?.path.clone(),
            Holder::Static => step.script.to_owned(),
        };
        let keys = match step.keys {
            Keys::Within(value) => keys_to(id, value).unwrap_or_default(),
            Keys::Recorded(keys) => format!(":{keys}"),
        };
        Some(format!("{start}:{}{keys}", step.variable).trim_matches(':').into())
    }
}

/// The indices and keys that lead to the object, each after a colon.
fn keys_to(id: ObjectId, value: &Variant) -> Option<String> {
    match value.kind.as_ref()? {
        Kind::Object(object) => (object.id == id).then(String::new),
        Kind::List(list) => {
            list.items.iter().zip(0..).find_map(|(item, at)| Some(format!(":{at}{}", keys_to(id, item)?)))
        }
        Kind::Map(map) => map.entries.iter().zip(0..).find_map(|(entry, at)| {
            let key = entry.key.as_ref()?;
            let Some(rest) = keys_to(id, entry.value.as_ref()?) else {
                return keys_to(id, key).map(|rest| format!(":@@{at}{rest}"));
            };
            Some(match &key.kind {
                Some(Kind::Text(text)) if !text.contains([':', '@']) => format!(":{text}{rest}"),
                Some(Kind::Integer(number)) if i32::try_from(*number).is_ok() => format!(":{number}{rest}"),
                _ => format!(":@{at}{rest}"),
            })
        }),
        _ => None,
    }
}
