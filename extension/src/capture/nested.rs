//! Records the values nested in a variable: the members of the objects that it holds, and the items of a container that
//! is too large to be one value. Each becomes a property of the node, such as `stats:health` or `grid:3`.

use std::hash::BuildHasher;

use godot::builtin::AnyDictionary;
use godot::prelude::*;
use rustc_hash::FxBuildHasher;
use theatre_engine::masking::masked;
use theatre_engine::value::{Limits, encode};
use theatre_schema::variant::Kind;
use theatre_schema::{State, Variant as Value};

use super::fingerprint::Fingerprint;
use super::members::Members;
use super::states::{Section, state};
use super::writer::TickWriter;
use crate::raw::{self, type_of};

const MOST_VISITS: usize = 256;
const DEEPEST: usize = 6;
/// Names are limited, because a game may make up keys without end and every keyframe repeats all names.
const MOST_NAMES: usize = 20_000;

#[derive(Default)]
pub(super) struct NestedValues {
    parts: Vec<Part>,
    /// A hash of the nested objects and their paths.
    objects: u64,
}

struct Part {
    path_hash: u64,
    name_id: u32,
    fingerprint: Fingerprint,
}

/// The path from the variable to a nested value, as a list that is linked from the last step to the first.
struct ValuePath<'a> {
    above: Option<&'a ValuePath<'a>>,
    step: &'a dyn Fn() -> String,
    path_hash: u64,
    depth: usize,
    /// The object that the step leads out of.
    object: Option<InstanceId>,
}

struct Walk<'a> {
    node_id: i32,
    members: &'a mut Members,
    writer: &'a mut TickWriter,
    /// The parts from the previous walk, in reverse order.
    before: Vec<Part>,
    now: NestedValues,
    visits: usize,
    has_changed: bool,
    /// The nested objects. They are collected only when they have changed.
    objects: Option<Vec<State>>,
}

impl NestedValues {
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Records the nested values that have changed, and says whether any has.
    pub(super) fn follow(
        &mut self,
        (node_id, name_id): (i32, u32),
        value: &Variant,
        is_node_itself: bool,
        members: &mut Members,
        writer: &mut TickWriter,
    ) -> bool {
        let name = if is_node_itself { String::new() } else { writer.names[name_id as usize].clone() };
        let path = ValuePath { above: None, step: &|| name.clone(), path_hash: 0, depth: 0, object: None };
        let (before, now) = Default::default();
        let mut walk = Walk { node_id, members, writer, before, now, visits: 0, has_changed: false, objects: None };
        let objects = self.objects;
        walk.run(self, value, &path);
        if self.objects != objects && !is_node_itself {
            walk.objects = Some(Vec::new());
            walk.run(self, value, &path);
            walk.writer.states.replace(node_id, Section::HeldObjects(name_id), walk.objects.unwrap_or_default());
        }
        walk.has_changed
    }
}

pub(super) fn held_object(node_id: i32, name: String, object: &Gd<Object>) -> State {
    let file = object.clone().try_cast::<Resource>().map_or(String::new(), |resource| resource.get_path().to_string());
    let own_class = object.get_script().map(|script| script.get_global_name().to_string()).filter(|it| !it.is_empty());
    let class = own_class.unwrap_or_else(|| object.get_class().to_string());
    let (object_id, value) = (Some(object.instance_id().to_i64()), Some(Value::text(class)));
    State { object_id, source: file, value, ..state("held", Some(node_id), name) }
}

impl Walk<'_> {
    fn run(&mut self, nested: &mut NestedValues, value: &Variant, path: &ValuePath) {
        self.before = std::mem::take(&mut nested.parts);
        self.before.reverse();
        self.visits = 0;
        self.descend(value, path);
        for gone in &self.before {
            self.writer.property(self.node_id, gone.name_id, Kind::Cut("no longer held".into()).into());
        }
        *nested = std::mem::take(&mut self.now);
    }

    fn descend(&mut self, value: &Variant, path: &ValuePath) {
        if path.depth >= DEEPEST {
            return;
        }
        match (VariantType { ord: type_of(value) }) {
            VariantType::OBJECT => self.object(value, path),
            VariantType::ARRAY => {
                let is_cut = is_cut(value);
                let mut visit = |index: usize| {
                    let step = || index.to_string();
                    raw::with_item(value, index, |item| self.item(item, &path.child(&step, index as u64), is_cut))
                };
                (0..).find(|index| visit(*index) != Some(true));
            }
            VariantType::DICTIONARY => {
                let is_cut = is_cut(value);
                value.to::<AnyDictionary>().iter_shared().all(|(key, item)| {
                    let step = || masked(&key.stringify());
                    // An entry with an object as its key is skipped, because the key's text would differ in each run.
                    let item = if type_of(&key) == VariantType::OBJECT.ord { Variant::nil() } else { item };
                    self.item(&item, &path.child(&step, key.hash_u32().into()), is_cut)
                });
            }
            _ => {}
        }
    }

    /// Visits an item of a container, and says whether the walk may continue.
    fn item(&mut self, item: &Variant, path: &ValuePath, is_cut: bool) -> bool {
        self.visits += 1;
        if is_cut && type_of(item) >= VariantType::DICTIONARY.ord {
            self.record(item, path);
        }
        self.descend(item, path);
        self.visits < MOST_VISITS
    }

    fn object(&mut self, value: &Variant, path: &ValuePath) {
        let is_on_the_path = |id: InstanceId| path.steps().any(|step| step.object == Some(id));
        let alive = value.object_id_unchecked().filter(|id| raw::is_alive(id.to_i64() as u64));
        let Some(id) = alive.filter(|id| !is_on_the_path(*id)) else { return };
        let members = self.members.of(id, path.depth == 0 && path.name().is_empty());
        if members.is_empty() {
            return;
        }
        self.now.objects = FxBuildHasher.hash_one((self.now.objects, path.path_hash, id));
        if let Some((objects, object)) = self.objects.as_mut().zip(Gd::try_from_instance_id(id).ok()) {
            objects.push(held_object(self.node_id, path.name(), &object));
        }
        for member in members.iter().take(MOST_VISITS.saturating_sub(self.visits)) {
            self.visits += 1;
            let step = || member.name.clone();
            let path = ValuePath { object: Some(id), ..path.child(&step, FxBuildHasher.hash_one(&member.name)) };
            member.read(value, |value| {
                self.record(value, &path);
                self.descend(value, &path);
            });
        }
    }

    fn record(&mut self, value: &Variant, path: &ValuePath) {
        let (path_hash, fingerprint) = (path.path_hash, Fingerprint::of_content(value));
        let known =
            self.before.iter().rposition(|part| part.path_hash == path_hash).map(|index| self.before.remove(index));
        if known.is_none() && self.writer.names.len() >= MOST_NAMES {
            return;
        }
        let name_id = known.as_ref().map_or_else(|| self.writer.name_id(&path.name()), |part| part.name_id);
        if known.is_none_or(|part| part.fingerprint != fingerprint) {
            self.writer.property(self.node_id, name_id, encode(value, Limits::BRIEF));
            self.has_changed = true;
        }
        self.now.parts.push(Part { path_hash, name_id, fingerprint });
    }
}

impl<'a> ValuePath<'a> {
    fn child(&'a self, step: &'a dyn Fn() -> String, hash: u64) -> Self {
        let path_hash = FxBuildHasher.hash_one((self.path_hash, self.depth, hash));
        Self { above: Some(self), step, path_hash, depth: self.depth + 1, object: None }
    }

    fn steps(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |path| path.above)
    }

    fn name(&self) -> String {
        let mut steps: Vec<_> = self.steps().map(|path| (path.step)()).filter(|step| !step.is_empty()).collect();
        steps.reverse();
        steps.join(":")
    }
}

fn is_cut(container: &Variant) -> bool {
    !Fingerprint::covers(container)
}
