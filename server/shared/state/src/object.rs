//! The objects that are not nodes, and the places that hold them.

use std::collections::BTreeMap;
use std::sync::Arc;

use theatre_schema::variant::Kind;
use theatre_schema::{NodeType, Tick, Variant};

use crate::{Node, NodeId};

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
