//! Reads script variables and labels. It rounds the values so coarsely that a new one means a new state of the game.

use std::hash::BuildHasher;
use std::rc::Rc;

use godot::builtin::{AnyArray, AnyDictionary};
use godot::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use theatre_schema::observation::{NonFiniteValue, StateValue};
use theatre_schema::{NodeKind, Observation};

use super::{is_a, kind_of, position_of, script_paths};
use crate::drive::places::is_shown;
use crate::paths::node_in_tree;
use crate::paths::path_of;
use crate::script_variables::variables;

/// One observation reads at most this many values. In a larger game, the nodes take turns.
const READS_PER_OBSERVATION: usize = 400;
/// Larger numbers, and fractions, are rounded to a power of two.
const LARGEST_EXACT: f64 = 16.0;

#[derive(Default)]
pub(super) struct StateReader {
    /// The names of each script's variables.
    names: FxHashMap<InstanceId, Rc<[StringName]>>,
    nodes: Vec<WatchedNode>,
    turn: usize,
}

struct WatchedNode {
    id: InstanceId,
    /// A hash of the node's path. Spawned nodes whose generated names differ only in a number share a key.
    key: u64,
    names: Rc<[StringName]>,
    variables: Vec<Variable>,
    /// For a label, the hashes of its text with and without the digits.
    text: Option<[i64; 2]>,
    position: Variable,
}

/// What is remembered of a variable, so that only its changes are reported.
#[derive(Clone, Default)]
struct Variable {
    value: Option<i64>,
    /// These two are `None` until the variable has been read.
    first: Option<Finiteness>,
    last: Option<Finiteness>,
}

#[derive(Clone, Copy, PartialEq)]
enum Finiteness {
    Finite,
    Infinite,
    Nan,
}

impl StateReader {
    pub(super) fn register(&mut self, node: &Gd<Node>) {
        let is_label = is_a(node, ["Label", "RichTextLabel", "Label3D"]);
        let names = node.get_script().map(|mut script| {
            let listed = self.names.entry(script.instance_id());
            listed.or_insert_with(|| variables(&mut script, node).into_iter().map(|it| it.name).collect()).clone()
        });
        if names.is_some() || is_label || kind_of(node) == NodeKind::CharacterBody {
            let (names, path) = (names.unwrap_or_default(), path_of(node));
            let key = hash(if path.contains('@') { without_digits(&path) } else { path }) as u64;
            let (variables, text) = (vec![Variable::default(); names.len()], is_label.then_some([hash(""); 2]));
            // A position that starts out infinite is never intended.
            let position = Variable { first: Some(Finiteness::Finite), ..Variable::default() };
            self.nodes.push(WatchedNode { id: node.instance_id(), key, names, variables, text, position });
        }
    }

    pub(super) fn report(&mut self, observation: &mut Observation) {
        self.nodes.retain(|watched| watched.id.lookup_validity());
        let mut reads = 0;
        for _ in 0..self.nodes.len() {
            self.turn = (self.turn + 1) % self.nodes.len();
            let watched = &mut self.nodes[self.turn];
            if let Some(node) = node_in_tree(watched.id) {
                watched.read(&node, observation);
            }
            reads += watched.names.len() + 1;
            if reads > READS_PER_OBSERVATION {
                break;
            }
        }
    }
}

impl WatchedNode {
    fn read(&mut self, node: &Gd<Node>, observation: &mut Observation) {
        for ((name, variable), index) in self.names.iter().zip(&mut self.variables).zip(1..) {
            let value = node.get(name);
            observation.non_finite.extend(variable.newly_non_finite(node, name, &value));
            if let Some(value) = rounded(&value).filter(|value| variable.value.replace(*value) != Some(*value)) {
                observation.values.push(StateValue { key: self.key.wrapping_add(index), value });
            }
        }
        let position = position_of(node).unwrap_or_default().to_variant();
        observation.non_finite.extend(self.position.newly_non_finite(node, "global_position", &position));
        if let Some(known) = &mut self.text {
            let text = if is_shown(node) { node.get("text").to_string() } else { String::new() };
            let value = hash(&text);
            if value != known[0] {
                let wording = hash(without_digits(&text));
                observation.has_ui_changed |= wording != known[1];
                observation.values.push(StateValue { key: self.key, value });
                *known = [value, wording];
            }
        }
    }
}

impl Variable {
    fn newly_non_finite(&mut self, node: &Gd<Node>, name: impl ToString, value: &Variant) -> Option<NonFiniteValue> {
        let now = finiteness(value);
        let is_initial = *self.first.get_or_insert(now) == now;
        (self.last.replace(now) != Some(now) && now != Finiteness::Finite).then(|| NonFiniteValue {
            path: path_of(node),
            property: name.to_string(),
            scripts: script_paths(node).collect(),
            is_nan: now == Finiteness::Nan,
            is_vector: value.get_type() != VariantType::FLOAT,
            is_initial,
        })
    }
}

fn finiteness(value: &Variant) -> Finiteness {
    let sum = |parts: &[f32]| parts.iter().map(|part| f64::from(part.abs())).sum();
    let magnitude: f64 = match value.get_type() {
        VariantType::FLOAT => value.to(),
        VariantType::VECTOR2 => sum(&value.to::<Vector2>().to_array()),
        VariantType::VECTOR3 => sum(&value.to::<Vector3>().to_array()),
        _ => 0.0,
    };
    match magnitude {
        _ if magnitude.is_nan() => Finiteness::Nan,
        _ if magnitude.is_infinite() => Finiteness::Infinite,
        _ => Finiteness::Finite,
    }
}

fn rounded(value: &Variant) -> Option<i64> {
    Some(match value.get_type() {
        VariantType::NIL => i64::MIN,
        VariantType::BOOL | VariantType::OBJECT => value.booleanize().into(),
        VariantType::INT => magnitude(value.to::<i64>() as f64),
        VariantType::FLOAT => magnitude(value.to()),
        VariantType::STRING | VariantType::STRING_NAME => hash(value.to_string()),
        VariantType::ARRAY => magnitude(value.try_to::<AnyArray>().ok()?.len() as f64),
        VariantType::DICTIONARY => magnitude(value.try_to::<AnyDictionary>().ok()?.len() as f64),
        _ => return None,
    })
}

fn magnitude(number: f64) -> i64 {
    if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT {
        return number as i64;
    }
    (number.signum() * (100.0 + number.abs().max(1.0).log2().floor())) as i64
}

fn without_digits(text: &str) -> String {
    text.replace(|it: char| it.is_ascii_digit(), "")
}

fn hash(text: impl AsRef<str>) -> i64 {
    FxBuildHasher.hash_one(text.as_ref()) as i64
}
