//! What differs between two scenes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use godot::prelude::*;
use theatre_schema::{ChangedValue, DiffedNode, MovedNode, SceneDiffResult, StoredConnection, Variant as Value};
use theatre_shared::value::{Class, Exact, stored_properties};

use crate::stored::Stored;
use crate::tree;

const DEEPEST_RESOURCE: u32 = 6;
/// Every node has `type` and `groups`.
const BARE_VALUES: usize = 2;

struct Entry {
    node: Gd<Node>,
    path: String,
    class: String,
    /// As printed, and a hash of a value that may be too long to print.
    values: BTreeMap<String, (Value, u32)>,
}

pub(super) fn between(a: &Stored, b: &Stored) -> SceneDiffResult {
    let (old, new) = (entries(a), entries(b));
    let pairs = pair(&old, &new);
    let mut result = SceneDiffResult::default();
    let listed = |entry: &Entry| DiffedNode { node_path: entry.path.clone(), r#type: tree::type_of(&entry.node) };
    let paired: BTreeSet<_> = pairs.values().map(|entry| &entry.path).collect();
    result.added = new.iter().filter(|entry| !paired.contains(&entry.path)).map(listed).collect();
    // A place among the siblings that both scenes have, so that an added one moves nothing.
    let stays =
        |was: &&Entry| pairs.get(&was.path).is_some_and(|now| expected_path(was, &pairs).as_ref() == Some(&now.path));
    let mut siblings: HashMap<&str, Vec<i32>> = HashMap::new();
    for was in old.iter().filter(stays) {
        siblings.entry(parent_of(&was.path)).or_default().push(pairs[&was.path].node.get_index());
    }
    for was in &old {
        let Some(now) = pairs.get(&was.path) else {
            result.removed.push(listed(was));
            continue;
        };
        let mut moved = MovedNode { old_path: was.path.clone(), new_path: now.path.clone(), ..MovedNode::default() };
        if !stays(&was) {
            result.moved.push(moved);
        } else if was.path != "." {
            let (order, index) = (&siblings[parent_of(&was.path)], now.node.get_index());
            if order.iter().position(|at| *at == index) != Some(order.iter().filter(|at| **at < index).count()) {
                (moved.old_index, moved.new_index) = (Some(was.node.get_index() as u32), Some(index as u32));
                result.moved.push(moved);
            }
        }
        for property in was.values.keys().chain(now.values.keys()).collect::<BTreeSet<_>>() {
            let within_both = |(holder, _): (&str, &str)| was.values.get(holder) == now.values.get(holder);
            if was.values.get(property) != now.values.get(property) && property.rsplit_once(':').is_none_or(within_both)
            {
                let [old_value, new_value] = [was, now].map(|entry| Some(shown(entry, property)));
                result.changed.push(ChangedValue {
                    node_path: now.path.clone(),
                    property: property.clone(),
                    old_value,
                    new_value,
                });
            }
        }
    }
    let follow = |path: &String| pairs.get(path).map_or(path, |now| &now.path).clone();
    let followed = |old: &StoredConnection| StoredConnection {
        source_path: follow(&old.source_path),
        target_path: follow(&old.target_path),
        ..old.clone()
    };
    let (before, after) = (a.connections(), b.connections());
    let expected: Vec<_> = before.iter().map(followed).collect();
    result.connections_removed = before.into_iter().filter(|old| !after.contains(&followed(old))).collect();
    result.connections_added = after.into_iter().filter(|new| !expected.contains(new)).collect();
    result
}

/// A value that is not stored is the default, which the node itself knows.
fn shown(entry: &Entry, property: &str) -> Value {
    let current = entry.node.get_indexed(property);
    match entry.values.get(property) {
        Some((value, _)) if current.get_type() != VariantType::OBJECT || current.try_to::<Gd<Node>>().is_ok() => {
            value.clone()
        }
        _ => Exact::opening(1).value(&current, true),
    }
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(parent, _)| parent)
}

/// Where a node would be if it had only gone along with its parent.
fn expected_path(was: &Entry, pairs: &HashMap<String, &Entry>) -> Option<String> {
    match was.path.rsplit_once('/') {
        Some((parent, name)) => Some(format!("{}/{name}", pairs.get(parent)?.path)),
        None => Some(was.path.clone()),
    }
}

/// For each old path, the node that it has become: in the same place, else with the same name, else renamed.
fn pair<'a>(old: &[Entry], new: &'a [Entry]) -> HashMap<String, &'a Entry> {
    let mut free: BTreeMap<_, _> = new.iter().map(|entry| (entry.path.as_str(), entry)).collect();
    let mut pairs = HashMap::new();
    for was in old {
        pairs.extend(free.remove(was.path.as_str()).map(|now| (was.path.clone(), now)));
    }
    for was in old {
        if pairs.contains_key(&was.path) {
            continue;
        }
        let expected = expected_path(was, &pairs).unwrap_or_default();
        let only = |test: &dyn Fn(&Entry) -> bool| {
            let mut candidates = free.values().filter(|now| now.class == was.class && test(now));
            candidates.next().copied().filter(|_| candidates.next().is_none())
        };
        let now = only(&|now| now.path == expected)
            .or_else(|| only(&|now| now.node.get_name() == was.node.get_name()))
            .or_else(|| only(&|now| has_contents(was) && now.values == was.values));
        if let Some(now) = now {
            free.remove(now.path.as_str());
            pairs.insert(was.path.clone(), now);
        }
    }
    pairs
}

/// Two bare nodes of one class are no evidence of a rename.
fn has_contents(entry: &Entry) -> bool {
    entry.values.len() > BARE_VALUES || entry.node.get_child_count() > 0
}

fn entries(scene: &Stored) -> Vec<Entry> {
    let entry = |node: Gd<Node>| {
        let (class, instance) = (node.get_class().to_string(), scene.instance(&node));
        let mut values = BTreeMap::from([
            ("type".to_owned(), (Value::text(&class), 0)),
            (
                "groups".to_owned(),
                (Value::list(theatre_shared::nodes::groups_of(&node).into_iter().map(Value::text)), 0),
            ),
        ]);
        values.extend((!instance.is_empty()).then(|| ("instance".to_owned(), (Value::text(instance), 0))));
        values.extend((node == scene.root).then(|| ("name".to_owned(), (Value::text(node.get_name().to_string()), 0))));
        for stored in scene.values(&node) {
            flatten(stored.name, &stored.value, stored.typed, DEEPEST_RESOURCE, &mut values);
        }
        Entry { path: tree::path_of(&scene.root, &node), node, class, values }
    };
    scene.nodes(&scene.root).into_iter().map(entry).collect()
}

/// Lists a built-in resource as its class, and each of its properties as `name:property`.
fn flatten(name: String, value: &Variant, typed: bool, depth: u32, values: &mut BTreeMap<String, (Value, u32)>) {
    match value.try_to::<Gd<Resource>>() {
        Ok(resource) if resource.is_built_in() && depth > 0 => {
            let object = resource.upcast();
            for (inner, target) in stored_properties(&object) {
                flatten(format!("{name}:{inner}"), &target.current, target.kind != VariantType::NIL, depth - 1, values);
            }
            values.insert(name, (Value::text(Class::of(&object).name()), 0));
        }
        _ if depth > 0 && holds_objects(value) => {
            for (key, item) in value.to::<AnyDictionary>().iter_shared() {
                flatten(format!("{name}:{key}"), &item, false, depth - 1, values);
            }
        }
        _ => {
            values.insert(name, (Exact::opening(depth).value(value, typed), digest(value, DEEPEST_RESOURCE)));
        }
    }
}

/// As a library's dictionary of animations does.
fn holds_objects(value: &Variant) -> bool {
    let is_object = |(_, item): (Variant, Variant)| item.get_type() == VariantType::OBJECT;
    value.try_to::<AnyDictionary>().is_ok_and(|dictionary| dictionary.iter_shared().any(is_object))
}

/// The engine's hash, but of what a resource holds and not of its address.
fn digest(value: &Variant, depth: u32) -> u32 {
    let parts: Vec<Variant> = match value.get_type() {
        VariantType::OBJECT => match value.try_to::<Gd<Resource>>() {
            Ok(inner) if inner.is_built_in() => {
                stored_properties(&inner.upcast()).into_iter().map(|(_, t)| t.current).collect()
            }
            _ => Vec::new(),
        },
        VariantType::ARRAY => value.to::<AnyArray>().iter_shared().collect(),
        VariantType::DICTIONARY => value.to::<AnyDictionary>().iter_shared().flat_map(<[Variant; 2]>::from).collect(),
        _ => return value.hash_u32(),
    };
    parts.iter().filter(|_| depth > 0).fold(0, |all, part| all.wrapping_mul(31).wrapping_add(digest(part, depth - 1)))
}
