//! Decides which values of a node or an object the checksums cover, and describes them.

use rustc_hash::FxHashMap;
use theatre_schema::NodeType;
use theatre_schema::value_checksum::Origin;

use crate::frame_sums::name_weight;
use crate::hash::{self, mix};
use crate::layout::{inherits_any, is_layout};
use crate::log::Coverage;

const BODIES: [&str; 4] = ["CharacterBody2D", "CharacterBody3D", "RigidBody2D", "RigidBody3D"];
const TRANSFORM_PARTS: [&str; 5] = ["position", "rotation_deg", "scale", "velocity", "visible"];
pub(crate) const VISIBLE: u32 = 4;

/// Stands for the type of what has a static variable.
pub(crate) const SCRIPT_TYPE: u32 = u32::MAX;

/// Names a value of a node or an object. A property, a signal and a holding have the id of their name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Exists,
    Transform(u32),
    Property(u32),
    Signal(u32),
    /// Which objects a variable holds.
    Holding(u32),
}

/// What a value has in common in all nodes of one type.
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) name_hash: u64,
    pub(crate) weight: u16,
    pub(crate) node_type: String,
    pub(crate) origin: Origin,
    pub(crate) is_layout: bool,
    /// Whether it is a property that no row has listed as covered yet.
    pub(crate) is_unlisted: bool,
}

/// The fields of all types of node.
#[derive(Default)]
pub(crate) struct Fields {
    pub(crate) names: Vec<String>,
    pub(crate) types: Vec<NodeType>,
    pub(crate) all: Vec<Field>,
    indices: FxHashMap<(u32, Name), Option<usize>>,
    /// In a replay, what the recorded run covered. A variable that edited code has added is left out.
    pub(crate) recorded: Coverage,
    pub(crate) newly_covered: Coverage,
}

impl Fields {
    pub(crate) fn index(&mut self, type_id: u32, name: Name) -> Option<usize> {
        if let Some(known) = self.indices.get(&(type_id, name)) {
            return *known;
        }
        let index = self.describe(type_id, name).map(|field| {
            self.all.push(field);
            self.all.len() - 1
        });
        self.indices.insert((type_id, name), index);
        index
    }

    /// Returns `None` for a value that is left out.
    fn describe(&self, type_id: u32, name: Name) -> Option<Field> {
        let kind = match name {
            Name::Holding(id) if type_id == SCRIPT_TYPE => {
                let (script, variable) = self.names.get(id as usize)?.rsplit_once(':')?;
                &NodeType { class: script.into(), variables: vec![variable.into()], ..NodeType::default() }
            }
            _ => self.types.get(type_id as usize)?,
        };
        let node_type = kind.script.clone().unwrap_or_else(|| kind.class.clone());
        let is_variable = |name: &str| kind.variables.iter().any(|variable| variable == holder_of(name));
        let (name, origin) = match name {
            Name::Exists => ("exists".to_owned(), Origin::Existence),
            Name::Transform(part) => (TRANSFORM_PARTS[part as usize].to_owned(), Origin::Transform),
            Name::Signal(id) => (format!("signal {}", self.names.get(id as usize)?), Origin::Signal),
            Name::Property(id) => {
                // A piece of a dictionary is named by its key, and a key that is an object by its id.
                let name = self.names.get(id as usize).filter(|name| !name.contains('#'))?;
                (name.clone(), if is_variable(name) { Origin::Variable } else { Origin::EngineProperty })
            }
            Name::Holding(_) if type_id == SCRIPT_TYPE => (kind.variables[0].clone(), Origin::Holding),
            Name::Holding(id) => (self.names.get(id as usize)?.clone(), Origin::Holding),
        };
        let is_property = is_property(origin);
        let is_left_out = match (origin, name.as_str()) {
            // Any other node's velocity is computed from its positions, and is an average over a gap.
            (Origin::Transform, "velocity") => !inherits_any(kind, &BODIES),
            // Particles only advance while they are drawn.
            (Origin::EngineProperty, "emitting") => true,
            _ => is_property && self.recorded.lacks(&node_type, &name),
        };
        (!is_left_out).then(|| Field {
            name_hash: mix(hash::of_text(&name), (origin == Origin::Transform).into()),
            weight: name_weight(&name, origin),
            is_layout: (origin == Origin::Transform || is_property && !is_variable(&name))
                && is_layout(kind, holder_of(&name)),
            is_unlisted: is_property,
            name,
            node_type,
            origin,
        })
    }
}

/// Whether edited code may add or remove such a value without making a difference.
pub(crate) fn is_property(origin: Origin) -> bool {
    matches!(origin, Origin::Variable | Origin::EngineProperty | Origin::Holding)
}

/// The property that holds a nested value, such as `grid` for `grid:3`.
fn holder_of(name: &str) -> &str {
    name.split_once(':').map_or(name, |(holder, _)| holder)
}
