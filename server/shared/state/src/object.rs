//! The objects that are not nodes, and the places that hold them.

use std::collections::BTreeMap;
use std::sync::Arc;

use theatre_schema::variant::Kind;
use theatre_schema::{Holdings, NodeType, ObjectRecord, PropertyChanges, Tick, Variant};

use crate::{Node, NodeId, World};

pub type ObjectId = i32;

/// One object at one moment.
#[derive(Clone, Default)]
pub struct Object {
    pub id: ObjectId,
    pub kind: Arc<NodeType>,
    pub instance_id: i64,
    pub resource_path: Option<String>,
    pub members: Vec<(Arc<str>, Variant)>,
}

/// What has the variable that holds an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Node(NodeId),
    Object(ObjectId),
    Static,
}

/// The objects that one holder holds, by the variable and the keys that lead through its containers.
pub type Held = BTreeMap<(Arc<str>, String), ObjectId>;

impl Object {
    /// The object as a node with no position, for code that treats both alike. Its path is its printed id, and its `id`
    /// is that of a [`Holder`].
    pub fn as_node(&self) -> Node {
        let (id, path, kind) = (Holder::Object(self.id).id(), format!("#{}", self.id), self.kind.clone());
        Node { id, path, kind, instance_id: self.instance_id, properties: self.members.clone(), ..Node::default() }
    }
}

impl Holder {
    /// Reads one of [`Holdings::holder_ids`].
    pub fn from_id(id: i32) -> Self {
        match id {
            0 => Self::Static,
            1.. => Self::Node(id),
            _ => Self::Object(id.saturating_neg()),
        }
    }

    pub fn id(self) -> i32 {
        match self {
            Self::Node(id) => id,
            Self::Object(id) => -id,
            Self::Static => 0,
        }
    }
}

/// Reads an object's id as tools print it, such as `#12`.
pub fn parse_object_id(text: &str) -> Option<ObjectId> {
    text.trim().strip_prefix('#')?.parse().ok().filter(|id| *id > 0)
}

/// Reads the place in `#{Bag:slots:3}`, which names an object in any run.
pub fn parse_object_place(text: &str) -> Option<&str> {
    text.trim().strip_prefix("#{")?.strip_suffix('}')
}

/// Whether the text names an object by its id or by its place.
pub fn is_object_reference(text: &str) -> bool {
    parse_object_id(text).is_some() || parse_object_place(text).is_some()
}

impl World {
    /// Gives the value of a property or a member. The name may lead through objects, as `bag:0:count` does.
    pub fn value(&self, holder: Holder, name: &str) -> Option<&Variant> {
        let own = match holder {
            Holder::Node(id) => &self.nodes.get(&id)?.properties,
            Holder::Object(id) => &self.objects.get(&id)?.members,
            Holder::Static => return None,
        };
        own.iter().find(|(known, _)| **known == *name).map(|(_, value)| value).or_else(|| {
            let (variable, rest) = name.split_once(':')?;
            let held = self.holdings.get(&holder)?;
            let with_keys = rest.match_indices(':').map(|(at, _)| (&rest[..at], &rest[at + 1..]));
            std::iter::once(("", rest)).chain(with_keys).find_map(|(keys, member)| {
                self.value(Holder::Object(*held.get(&(variable.into(), keys.into()))?), member)
            })
        })
    }

    /// Completes a survey, which has only the nearest objects, with the others that the recording has.
    pub fn add_missing_objects(&mut self, recorded: &Self) {
        for (id, object) in &recorded.objects {
            self.objects.entry(*id).or_insert_with(|| object.clone());
        }
        self.holdings.clone_from(&recorded.holdings);
    }

    /// Lists each static variable as its script's path, its name and its value, ordered by script.
    pub fn statics(&self) -> Vec<(&str, &str, &Variant)> {
        let statics = self.states.values().filter(|state| state.kind == "static");
        let mut statics: Vec<_> = statics.filter_map(|it| Some((&*it.source, &*it.name, it.value.as_ref()?))).collect();
        statics.sort_unstable_by_key(|(script, name, _)| (*script, *name));
        statics
    }

    pub(crate) fn change_objects(&mut self, tick: &Tick) {
        for record in &tick.objects {
            let object = self.objects.entry(record.object_id).or_default();
            (object.id, object.instance_id) = (record.object_id, record.instance_id);
            object.kind = self.types.get(record.type_id as usize).cloned().unwrap_or_default();
            object.resource_path.clone_from(&record.resource_path);
        }
        for (id, name, value) in member_changes(tick) {
            if let Some((object, name)) = self.objects.get_mut(&id).zip(self.names.get(name as usize)) {
                set_value(&mut object.members, name, value);
            }
        }
        for (holder, name, keys, object) in holding_changes(tick) {
            let Some(name) = self.names.get(name as usize) else { continue };
            let (held, place) = (self.holdings.entry(holder).or_default(), (name.clone(), keys.into()));
            match object {
                Some(object) => held.insert(place, object),
                None => held.remove(&place),
            };
        }
    }

    pub(crate) fn write_objects(
        &self,
        tick: &mut Tick,
        name_id: impl Fn(&Arc<str>) -> u32,
        type_id: impl Fn(&Arc<NodeType>) -> u32,
    ) {
        let mut objects: Vec<_> = self.objects.values().collect();
        objects.sort_unstable_by_key(|object| object.id);
        for object in objects {
            tick.objects.push(ObjectRecord {
                object_id: object.id,
                type_id: type_id(&object.kind),
                instance_id: object.instance_id,
                resource_path: object.resource_path.clone(),
            });
            for (name, value) in &object.members {
                let members: &mut PropertyChanges = tick.members.get_or_insert_default();
                members.node_ids.push(object.id);
                members.name_ids.push(name_id(name));
                members.values.push(value.clone());
            }
        }
        let mut holders: Vec<_> = self.holdings.iter().collect();
        holders.sort_unstable_by_key(|(holder, _)| **holder);
        for (holder, held) in holders {
            for ((name, keys), object) in held {
                let holdings: &mut Holdings = tick.holdings.get_or_insert_default();
                holdings.holder_ids.push(holder.id());
                holdings.name_ids.push(name_id(name));
                holdings.keys.push(keys.clone());
                holdings.object_ids.push(*object);
            }
        }
    }
}

/// A `Cut` value marks a property or a member that is no longer recorded.
pub(crate) fn set_value(values: &mut Vec<(Arc<str>, Variant)>, name: &Arc<str>, value: &Variant) {
    if matches!(value.kind, Some(Kind::Cut(_))) {
        values.retain(|(known, _)| known != name);
    } else if let Some((_, held)) = values.iter_mut().find(|(known, _)| known == name) {
        held.clone_from(value);
    } else {
        values.push((name.clone(), value.clone()));
    }
}

/// Returns each changed member's object, the id of its name, and its value.
pub fn member_changes(tick: &Tick) -> impl Iterator<Item = (ObjectId, u32, &Variant)> {
    let columns = tick.members.iter().flat_map(|it| it.node_ids.iter().zip(&it.name_ids).zip(&it.values));
    columns.map(|((object, name), value)| (*object, *name, value))
}

/// Returns each changed place as its holder, the id of its variable's name and its keys, with the object that it holds.
pub fn holding_changes(tick: &Tick) -> impl Iterator<Item = (Holder, u32, &str, Option<ObjectId>)> {
    let columns =
        tick.holdings.iter().flat_map(|it| it.holder_ids.iter().zip(&it.name_ids).zip(&it.keys).zip(&it.object_ids));
    columns.map(|(((holder, name), keys), object)| {
        (Holder::from_id(*holder), *name, keys.as_str(), Some(*object).filter(|id| *id != 0))
    })
}
