//! Script variables and labels, read so coarsely that a new value means a new state of the game.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use godot::builtin::{AnyArray, AnyDictionary};
use godot::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use theatre_schema::Observation;
use theatre_schema::observation::{GameError, StateValue};

use super::{node_in_tree, position_of};
use crate::api_usage::any_script_uses;
use crate::capture::variables;
use crate::clock::frame;
use crate::drive::places::is_shown;
use crate::paths::path_of;

/// In a larger game, nodes take turns.
const READS_PER_OBSERVATION: usize = 400;
/// Larger numbers count by their order of magnitude.
const LARGEST_EXACT: f64 = 16.0;

#[derive(Default)]
pub(super) struct StateReader {
    /// By script.
    names: FxHashMap<InstanceId, Rc<[StringName]>>,
    nodes: Vec<WatchedNode>,
    turn: usize,
    /// Whether scripts use NAN, and INF, on purpose.
    sentinels: [Option<bool>; 2],
}

struct WatchedNode {
    id: InstanceId,
    /// Of its path. Numbered twins have the same.
    key: u64,
    names: Rc<[StringName]>,
    values: Vec<Option<i64>>,
    /// Of a label: its text, and that without its digits.
    text: Option<[i64; 2]>,
    is_unsound: bool,
}

impl StateReader {
    pub(super) fn register(&mut self, node: &Gd<Node>) {
        let is_label = ["Label", "RichTextLabel", "Label3D"].iter().any(|class| node.is_class(*class));
        let names = node.get_script().map(|mut script| {
            let listed = self.names.entry(script.instance_id());
            listed.or_insert_with(|| variables(&mut script, node).into_iter().map(|it| it.name).collect()).clone()
        });
        if names.is_some() || is_label || node.is_class("CharacterBody2D") || node.is_class("CharacterBody3D") {
            let (names, path) = (names.unwrap_or_default(), path_of(node));
            let key = hash(if path.contains('@') { without_digits(&path) } else { path }) as u64;
            let (values, text) = (vec![None; names.len()], is_label.then_some([hash(""); 2]));
            self.nodes.push(WatchedNode { id: node.instance_id(), key, names, values, text, is_unsound: false });
        }
    }

    pub(super) fn report(&mut self, observation: &mut Observation) {
        self.nodes.retain(|watched| watched.id.lookup_validity());
        let mut reads = 0;
        for _ in 0..self.nodes.len() {
            self.turn = (self.turn + 1) % self.nodes.len();
            let watched = &mut self.nodes[self.turn];
            if let Some(node) = node_in_tree(watched.id) {
                watched.read(&node, &mut self.sentinels, observation);
            }
            reads += watched.names.len() + 1;
            if reads > READS_PER_OBSERVATION {
                break;
            }
        }
    }
}

impl WatchedNode {
    fn read(&mut self, node: &Gd<Node>, sentinels: &mut [Option<bool>; 2], observation: &mut Observation) {
        let mut flaw = position_of(node).filter(|place| !place.is_finite()).map(|_| "global_position".to_owned());
        for ((name, known), place) in self.names.iter().zip(&mut self.values).zip(1..) {
            let value = node.get(name);
            let sum = sum_of(&value);
            if !sum.is_finite() {
                let (index, word) = if sum.is_nan() { (0, "NAN") } else { (1, "INF") };
                if !*sentinels[index].get_or_insert_with(|| any_script_uses(&[word])) {
                    flaw = Some(name.to_string());
                }
            }
            if let Some(value) = coarse(&value).filter(|value| known.replace(*value) != Some(*value)) {
                observation.values.push(StateValue { key: self.key.wrapping_add(place), value });
            }
        }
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
        if let Some(name) = flaw.filter(|_| !std::mem::replace(&mut self.is_unsound, true)) {
            observation.errors.push(unsound(node, &name));
        }
    }
}

fn unsound(node: &Gd<Node>, name: &str) -> GameError {
    let (value, path) = (node.get(name), path_of(node));
    let read = format!("${}.{name}", serde_json::Value::from(path.as_str()));
    let is_float = value.get_type() == VariantType::FLOAT;
    let owner = if path == "." { "the scene's root" } else { &path };
    GameError {
        frame: frame(),
        message: format!("`{name}` of {owner} is {}.", if sum_of(&value).is_nan() { "NaN" } else { "infinite" }),
        script: node.get_script().map(|script| script.get_path().to_string()).unwrap_or_default(),
        line: None,
        finite_check: if is_float { format!("is_finite({read})") } else { format!("{read}.is_finite()") },
    }
}

/// It is finite if all of the value's numbers are.
fn sum_of(value: &Variant) -> f64 {
    let sum = |parts: &[f32]| parts.iter().copied().map(f64::from).sum();
    match value.get_type() {
        VariantType::FLOAT => value.to(),
        VariantType::VECTOR2 => sum(&value.to::<Vector2>().to_array()),
        VariantType::VECTOR3 => sum(&value.to::<Vector3>().to_array()),
        _ => 0.0,
    }
}

fn coarse(value: &Variant) -> Option<i64> {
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

fn hash(text: impl AsRef<str> + Hash) -> i64 {
    FxBuildHasher.hash_one(text.as_ref()) as i64
}
