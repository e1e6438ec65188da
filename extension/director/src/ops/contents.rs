//! What two scenes hold, for the server to compare.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use godot::prelude::*;
use theatre_engine::nodes::groups_of;
use theatre_engine::value::{ExactPrinter, Target, print_exact, stored_properties, value_name};
use theatre_schema::engine::SceneReadingHandler;
use theatre_schema::{
    Error, NodeContents, PropertyContents, ReadScenePairRequest, Result, SceneContents, ScenePair, Variant as Value,
};

use crate::draft::{Scene, Subject};
use crate::stored::Stored;
use crate::transaction::Transaction;
use crate::{scratch, tree, watchdog};

const DEEPEST_RESOURCE: u32 = 6;

/// The printed value and the digest of each property.
type StoredValues = BTreeMap<String, (Value, u32)>;

impl SceneReadingHandler for Transaction {
    fn read_scene_pair(&mut self, request: ReadScenePairRequest) -> Result<ScenePair> {
        let scenes = [self.scene_or_revision(&request.a)?, self.scene_or_revision(&request.b)?];
        let (a, b) = (Reading::of(&scenes[0])?, Reading::of(&scenes[1])?);
        Ok(ScenePair { a: Some(a.contents(&b)), b: Some(b.contents(&a)) })
    }
}

impl Transaction {
    fn scene_or_revision(&mut self, name: &str) -> Result<Scene> {
        let resource = match self.revisions.iter().find(|revision| revision.name == name) {
            Some(old) if scratch::is_text(&old.path) => scratch::load_copy(&old.path, &old.contents)?.0,
            Some(old) => scratch::load_bytes(&old.path, &old.contents)?,
            None => self.snapshot(name)?,
        };
        match Subject::of(resource)? {
            Subject::Scene(scene) => Ok(scene),
            _ => Err(Error::invalid("Both files have to be scenes.")),
        }
    }
}

struct Reading {
    scene: Stored,
    /// Each node with its path and its stored values.
    nodes: Vec<(Gd<Node>, String, StoredValues)>,
}

impl Reading {
    fn of(scene: &Scene) -> Result<Self> {
        let scene = Stored::of(scene.root.clone())?;
        let read = |node: Gd<Node>| (node.clone(), tree::path_of(&scene.root, &node), stored_values(&scene, &node));
        Ok(Self { nodes: scene.nodes(&scene.root).into_iter().map(read).collect(), scene })
    }

    /// Also reports each node's value of any property that a comparable node stores in `other`, since only the node
    /// knows its defaults.
    fn contents(&self, other: &Self) -> SceneContents {
        let (mut by_path, mut by_class) = (HashMap::new(), HashMap::<_, BTreeSet<_>>::new());
        for (node, path, stored) in &other.nodes {
            by_path.insert(path, stored);
            by_class.entry(node.get_class()).or_default().extend(stored.keys());
        }
        let describe = |(node, path, stored): &(Gd<Node>, String, StoredValues)| {
            watchdog::heartbeat();
            let mut properties = by_class.get(&node.get_class()).cloned().unwrap_or_default();
            properties.extend(by_path.get(path).into_iter().flat_map(|stored| stored.keys()).chain(stored.keys()));
            NodeContents {
                path: path.clone(),
                class: node.get_class().to_string(),
                r#type: tree::type_of(node),
                index: node.get_index().max(0) as u32,
                has_children: node.get_child_count() > 0,
                values: properties.into_iter().filter_map(|name| property(node, name, stored.get(name))).collect(),
            }
        };
        SceneContents { nodes: self.nodes.iter().map(describe).collect(), connections: self.scene.connections() }
    }
}

fn property(node: &Gd<Node>, property: &str, stored: Option<&(Value, u32)>) -> Option<PropertyContents> {
    let current = node.get_indexed(property);
    let printed = || Some(print_exact(&current, true));
    let name = if current.get_type() == VariantType::INT { name_at(node, property) } else { None };
    let named = PropertyContents { property: property.into(), name: name.unwrap_or_default(), ..Default::default() };
    match stored {
        None if current.is_nil() => None,
        None => Some(PropertyContents { value: printed(), ..named }),
        Some((value, digest)) => {
            let is_resource = current.get_type() == VariantType::OBJECT && current.try_to::<Gd<Node>>().is_err();
            let opened = if is_resource { printed() } else { None };
            Some(PropertyContents { value: Some(value.clone()), is_stored: true, digest: *digest, opened, ..named })
        }
    }
}

fn name_at(node: &Gd<Node>, path: &str) -> Option<String> {
    let (holder, name): (Gd<Object>, _) = match path.rsplit_once(':') {
        Some((holder, name)) => (node.get_indexed(holder).try_to().ok()?, name),
        None => (node.clone().upcast(), path),
    };
    value_name(&Target::named(&holder, name)?)
}

fn stored_values(scene: &Stored, node: &Gd<Node>) -> StoredValues {
    watchdog::heartbeat();
    let mut facts = vec![
        ("type", Value::text(node.get_class().to_string())),
        ("groups", Value::list(groups_of(node).into_iter().map(Value::text))),
    ];
    let instance = scene.instance(node);
    if !instance.is_empty() {
        facts.push(("instance", Value::text(instance)));
    }
    if *node == scene.root {
        facts.push(("name", Value::text(node.get_name().to_string())));
    }
    let mut values = facts.into_iter().map(|(name, value)| (name.to_owned(), (value, 0))).collect();
    for stored in scene.values(node) {
        flatten(stored.name, &stored.value, stored.typed, DEEPEST_RESOURCE, &mut values);
    }
    values
}

/// Lists a built-in resource as its class, and each of its properties as `name:property`.
fn flatten(name: String, value: &Variant, typed: bool, depth: u32, values: &mut StoredValues) {
    match value.try_to::<Gd<Resource>>() {
        Ok(resource) if resource.is_built_in() && depth > 0 => {
            for (inner, target) in stored_properties(&resource) {
                flatten(format!("{name}:{inner}"), &target.current, target.kind != VariantType::NIL, depth - 1, values);
            }
            values.insert(name, (Value::text(tree::type_of(&resource)), 0));
        }
        _ if depth > 0 && holds_objects(value) => {
            for (key, item) in value.to::<AnyDictionary>().iter_shared() {
                flatten(format!("{name}:{key}"), &item, false, depth - 1, values);
            }
        }
        _ => {
            values.insert(name, (ExactPrinter::with_depth(depth).value(value, typed), digest(value, DEEPEST_RESOURCE)));
        }
    }
}

/// Whether the value is a dictionary with objects in it, such as a library's animations.
fn holds_objects(value: &Variant) -> bool {
    let is_object = |(_, item): (Variant, Variant)| item.get_type() == VariantType::OBJECT;
    value.try_to::<AnyDictionary>().is_ok_and(|dictionary| dictionary.iter_shared().any(is_object))
}

/// Like the engine's hash, but a resource is hashed by its contents and not by its address.
fn digest(value: &Variant, depth: u32) -> u32 {
    let parts: Vec<Variant> = match value.get_type() {
        VariantType::OBJECT => match value.try_to::<Gd<Resource>>() {
            Ok(inner) if inner.is_built_in() => stored_properties(&inner).into_iter().map(|(_, t)| t.current).collect(),
            _ => Vec::new(),
        },
        VariantType::ARRAY => value.to::<AnyArray>().iter_shared().collect(),
        VariantType::DICTIONARY => value.to::<AnyDictionary>().iter_shared().flat_map(<[Variant; 2]>::from).collect(),
        _ => return value.hash_u32(),
    };
    parts.iter().filter(|_| depth > 0).fold(0, |all, part| all.wrapping_mul(31).wrapping_add(digest(part, depth - 1)))
}
