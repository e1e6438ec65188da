//! The places that hold an object, such as `Bag:slots:3`. A place starts at a node or, for a static variable, at a
//! script's path, and goes on through members, indices and keys.
//!
//! A key that cannot be written is given by its position: `@2` is a dictionary's third value and `@@2` its third key.

use std::collections::VecDeque;
use std::rc::Rc;

use godot::classes::ClassDb;
use godot::meta::inspect::ElementType;
use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_engine::masking::masked;
use theatre_engine::object_ids;
use theatre_engine::script_classes::loaded_script;
use theatre_engine::value::{Target, entry_name};
use theatre_schema::{Error, ErrorCode, Result};
use theatre_state::{ObjectId, parse_object_id};

use super::{by_id, variables};
use crate::paths;
use crate::raw::{self, type_of};
use crate::script_variables::StaticVariable;

/// A search stops after this many values, so that it cannot stall a game for long.
const MOST_READ: usize = 3_000_000;
/// The same for a search that only counts, which every inspection makes.
const MOST_READ_TO_COUNT: usize = 200_000;
const PLACES_TRIED: usize = 4;
const LONGEST_KEY: usize = 64;

pub(crate) struct Holders {
    /// The first places that were found, the shortest first.
    pub(crate) places: Vec<String>,
    pub(crate) count: usize,
    pub(crate) is_complete: bool,
}

enum Step {
    Node(Gd<Node>),
    Script(String),
    Member(StringName),
    Index(usize),
    /// A dictionary's value, with its position and its key.
    Entry(usize, Variant),
    Key(usize),
}

/// A breadth-first search from every node and every static variable. It enters each object and container once.
struct Search {
    /// The instance ids of the objects to find.
    wanted: FxHashSet<u64>,
    /// Each step that leads somewhere, with the index of the step before it.
    steps: Vec<(Option<usize>, Step)>,
    waiting: VecDeque<(usize, Variant)>,
    entered: FxHashSet<(i32, u64)>,
    /// By script, the variables whose types allow an object.
    names: FxHashMap<InstanceId, Rc<[StringName]>>,
    /// Each step that leads to a wanted object, with that object.
    found: Vec<(usize, u64)>,
    read: usize,
}

/// Lists at most `most` of the places that hold the object, and counts all.
pub(crate) fn holders_of(object: &Gd<Object>, most: usize) -> Holders {
    let search = Search::run(std::slice::from_ref(object), usize::MAX, MOST_READ);
    let places = search.found.iter().take(most).map(|(step, _)| search.place(*step)).collect();
    Holders { places, count: search.found.len(), is_complete: search.waiting.is_empty() }
}

/// Counts the places that hold each of the objects. In a very large game it may miss some.
pub(super) fn count_holders(objects: &[Gd<Object>]) -> FxHashMap<ObjectId, u32> {
    let mut counts = FxHashMap::default();
    for (_, instance) in Search::run(objects, usize::MAX, MOST_READ_TO_COUNT).found {
        *counts.entry(object_ids::id_of(InstanceId::from_i64(instance as i64))).or_default() += 1;
    }
    counts
}

/// Gives a reference that finds the object in another run, where its id may differ.
pub(crate) fn place_of(object: &Gd<Object>) -> Option<String> {
    let search = Search::run(std::slice::from_ref(object), PLACES_TRIED, MOST_READ);
    let places = search.found.iter().map(|(step, _)| search.place(*step));
    let leads_there = |place: &String| object_at(place).is_ok_and(|found| found == *object);
    let places: Vec<_> = places.filter(|place| !place.contains(['}', '"', '\\', '\n']) && leads_there(place)).collect();
    // The names that the engine makes up, such as `@Button@12`, are the likeliest to change.
    places.iter().min_by_key(|place| place.contains('@')).map(|place| format!("#{{{place}}}"))
}

impl Search {
    fn run(objects: &[Gd<Object>], enough: usize, most_read: usize) -> Self {
        let (steps, waiting, entered, names, found) = Default::default();
        let wanted = objects.iter().map(|object| object.instance_id().to_i64() as u64).collect();
        let mut search = Self { wanted, steps, waiting, entered, names, found, read: 0 };
        let nodes = paths::root().as_ref().map_or(Vec::new(), paths::descendants);
        for node in nodes.iter().filter(|node| node.get_script().is_some()) {
            search.reach(None, &node.to_variant(), || Step::Node(node.clone()));
        }
        for (script, path, names) in variables::loaded_statics() {
            search.steps.push((None, Step::Script(path)));
            let (from, script) = (Some(search.steps.len() - 1), script.to_variant());
            for name in &names {
                let step = || Step::Member(name.into());
                StaticVariable::named(name).read(&script, |value| search.reach(from, value, step));
            }
        }
        search.read_engine_properties(&nodes, objects);
        while search.found.len() < enough
            && search.read < most_read
            && let Some((step, value)) = search.waiting.pop_front()
        {
            search.enter(step, &value);
        }
        search
    }

    fn reach(&mut self, from: Option<usize>, value: &Variant, step: impl FnOnce() -> Step) {
        self.read += 1;
        let (kind, identity) = (type_of(value), raw::identity_bits(value));
        if ![VariantType::OBJECT.ord, VariantType::ARRAY.ord, VariantType::DICTIONARY.ord].contains(&kind) {
            return;
        }
        let (is_wanted, is_new) =
            (kind == VariantType::OBJECT.ord && self.wanted.contains(&identity), self.entered.insert((kind, identity)));
        if is_wanted || is_new {
            self.found.extend(is_wanted.then_some((self.steps.len(), identity)));
            self.waiting.extend(is_new.then(|| (self.steps.len(), value.clone())));
            self.steps.push((from, step()));
        }
    }

    fn enter(&mut self, from: usize, value: &Variant) {
        if let Ok(array) = value.try_to::<AnyArray>() {
            let is_plain = matches!(array.element_type(), ElementType::Builtin(kind) if !may_hold_objects(kind));
            for index in 0..if is_plain { 0 } else { array.len() } {
                raw::with_item(value, index, |item| self.reach(Some(from), item, || Step::Index(index)));
            }
        } else if value.get_type() == VariantType::DICTIONARY {
            for (position, key) in keys(value).enumerate() {
                self.reach(Some(from), &key, || Step::Key(position));
                raw::with_entry(value, &key, |item| {
                    self.reach(Some(from), item, || Step::Entry(position, key.clone()))
                });
            }
        } else if let Some(object) = value.object_id().and_then(|id| Gd::<Object>::try_from_instance_id(id).ok())
            && let Some(script) = object.get_script()
        {
            let names = self.names.entry(script.instance_id()).or_insert_with(|| {
                let declared = variables::of(&script, &object);
                declared.list.iter().filter(|it| may_hold_objects(it.kind)).map(|it| (&*it.name).into()).collect()
            });
            let names = names.clone();
            self.read_members(from, value, &names);
        }
    }

    fn read_members(&mut self, from: usize, holder: &Variant, names: &[StringName]) {
        for name in names {
            raw::with_member(holder, name, |value| self.reach(Some(from), value, || Step::Member(name.clone())));
        }
    }

    /// Looks in the nodes' own properties, such as `material`, whose type is one that a wanted resource has.
    fn read_engine_properties(&mut self, nodes: &[Gd<Node>], wanted: &[Gd<Object>]) {
        let mut resources: Vec<_> = wanted.iter().filter(|it| it.is_class("Resource")).collect();
        resources.dedup_by_key(|resource| resource.get_class());
        if resources.is_empty() {
            return;
        }
        let (classes, mut by_class) = (ClassDb::singleton(), FxHashMap::default());
        let fits = |info: &VarDictionary| {
            let target = Target::from_info(info);
            target.kind == VariantType::OBJECT
                && target.classes().iter().any(|class| resources.iter().any(|it| it.is_class(*class)))
        };
        for node in nodes {
            let names: &Vec<StringName> = by_class.entry(node.get_class().to_string()).or_insert_with_key(|class| {
                let listed = classes.class_get_property_list(class.as_str());
                listed.iter_shared().filter(fits).map(|info| StringName::from(&entry_name(&info))).collect()
            });
            for name in names {
                let held = classes.class_get_property(node, name);
                if self.wanted.contains(&raw::identity_bits(&held)) {
                    self.steps.push((None, Step::Node(node.clone())));
                    self.reach(Some(self.steps.len() - 1), &held, || Step::Member(name.clone()));
                }
            }
        }
    }

    fn place(&self, last: usize) -> String {
        let label = |index: usize| match &self.steps[index].1 {
            Step::Node(node) => paths::path_of(node),
            Step::Script(path) => path.clone(),
            Step::Member(name) => name.to_string(),
            Step::Index(index) => index.to_string(),
            Step::Entry(position, key) => written_key(key).unwrap_or_else(|| format!("@{position}")),
            Step::Key(position) => format!("@@{position}"),
        };
        let mut labels: Vec<_> = std::iter::successors(Some(last), |index| self.steps[*index].0).map(label).collect();
        labels.reverse();
        labels.join(":")
    }
}

fn may_hold_objects(kind: VariantType) -> bool {
    matches!(kind, VariantType::NIL | VariantType::OBJECT | VariantType::ARRAY | VariantType::DICTIONARY)
}

fn keys(dictionary: &Variant) -> impl Iterator<Item = Variant> + use<> {
    let keys = dictionary.try_to::<AnyDictionary>().map(|it| it.iter_shared().map(|(key, _)| key).collect::<Vec<_>>());
    keys.unwrap_or_default().into_iter()
}

/// A large integer may be an instance id, which differs between runs. Printing an object would call `_to_string`.
fn written_key(key: &Variant) -> Option<String> {
    let is_plain = match key.get_type() {
        VariantType::INT => key.try_to::<i32>().is_ok(),
        kind => matches!(
            kind,
            VariantType::STRING | VariantType::STRING_NAME | VariantType::VECTOR2I | VariantType::VECTOR3I
        ),
    };
    let text = is_plain.then(|| key.stringify())?;
    Some(masked(&text)).filter(|written| {
        text == written.as_str() && written.len() <= LONGEST_KEY && !written.contains([':', '@', '}', '"', '\\', '\n'])
    })
}

/// Splits a place into the node's or the script's path, and the steps from there.
fn split(place: &str) -> Option<(&str, &str)> {
    let start = if place.starts_with("res://") { "res://".len() } else { 0 };
    let end = start + place[start..].find(':')?;
    Some((&place[..end], &place[end + 1..]))
}

pub(super) fn is_place(typed: &str) -> bool {
    split(typed.trim()).is_some_and(|(_, steps)| !steps.starts_with("//"))
}

pub(super) fn object_at(place: &str) -> Result<Gd<Object>> {
    let missing = |why: String| {
        Error::new(ErrorCode::NodeNotFound, format!("There is no object at `{place}`: {why}."))
            .suggest("`spatial_inspect` shows what its holder has.")
    };
    let (start, steps) = split(place).ok_or_else(|| missing("it names no variable".into()))?;
    let mut value = match loaded_script(start) {
        Some(script) => script.to_variant(),
        None if start.starts_with("res://") => return Err(missing("that script is not loaded".into())),
        None => match parse_object_id(start) {
            Some(id) => by_id(id).ok_or_else(|| missing(format!("there is no {start}")))?.to_variant(),
            None => paths::resolve(start)?.to_variant(),
        },
    };
    for step in steps.split(':') {
        value = take_step(&value, step).ok_or_else(|| missing(format!("`{step}` is missing")))?;
    }
    let object = value.object_id().and_then(|id| Gd::try_from_instance_id(id).ok());
    object.ok_or_else(|| missing("the value there is not a live object".into()))
}

/// Gives the value that steps such as `slots:3:count` lead to.
pub(crate) fn follow(start: &Gd<Object>, steps: &str) -> Option<Variant> {
    steps.split(':').try_fold(start.to_variant(), |value, step| take_step(&value, step))
}

fn take_step(holder: &Variant, step: &str) -> Option<Variant> {
    let key_at = |position: &str| keys(holder).nth(position.parse().ok()?);
    match holder.get_type() {
        VariantType::OBJECT => raw::with_member(holder, &step.into(), Variant::clone),
        VariantType::ARRAY => raw::with_item(holder, step.parse().ok()?, Variant::clone),
        VariantType::DICTIONARY if step.starts_with("@@") => key_at(&step[2..]),
        VariantType::DICTIONARY => {
            let by_text = || keys(holder).find(|key| written_key(key).is_some_and(|written| written == step));
            raw::with_entry(holder, &step.strip_prefix('@').map_or_else(by_text, key_at)?, Variant::clone)
        }
        _ => None,
    }
}
