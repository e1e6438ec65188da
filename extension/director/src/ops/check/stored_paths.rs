//! The node paths, animation tracks and file names in a scene or resource that lead nowhere.

use std::collections::HashMap;

use godot::classes::animation::TrackType;
use godot::classes::{Animation, AnimationMixer, SceneState, Skeleton3D};
use godot::prelude::*;
use godot::register::info::PropertyHint;
use theatre_engine::value::{Class, Target, entry_name};
use theatre_schema::Problem;
use theatre_text::Document;

use super::{PathTarget, exists, hint, hint_below, problem};
use crate::scratch::{self, Scratch};
use crate::{files, stored, tree};

pub(super) fn of_scene(path: &str, text: &Document, state: &Gd<SceneState>, root: &Gd<Node>) -> Vec<Problem> {
    let lines: HashMap<_, _> = text.entries().filter_map(|it| Some(((it.node?, it.key.to_owned()), it.line))).collect();
    let mut faults = Vec::new();
    for (index, place) in (0..).zip(stored::node_paths(state.clone())) {
        let Some(node) = root.get_node_or_null(&place) else { continue };
        for property in 0..state.get_node_property_count(index) {
            let name = state.get_node_property_name(index, property).to_string();
            let value = state.get_node_property_value(index, property);
            let line = || lines.get(&(place.clone(), name.clone())).copied().unwrap_or(0);
            for fault in [broken_paths(&node, &name, &value), missing_files(&node, &name, &value)].concat() {
                faults.push(problem(path, line(), format!("`{name}` of {}: {fault}", node.get_name())));
            }
        }
    }
    for mixer in tree::own_nodes(root).into_iter().filter_map(|node| node.try_cast().ok()) {
        faults.extend(broken_tracks(path, text, &mixer));
    }
    faults
}

pub(super) fn of_resource(path: &str, text: &Document, resource: &Gd<Resource>) -> Vec<Problem> {
    let mut faults = Vec::new();
    for entry in text.entries().filter(|entry| entry.resource.is_none() && resource.get_script().is_some()) {
        let found = missing_files(resource, entry.key, &resource.get(entry.key));
        faults.extend(found.iter().map(|fault| problem(path, entry.line, format!("`{}`: {fault}", entry.key))));
    }
    faults
}

/// The text of the value, or of each item if it is a list. Only non-empty values of type `kind` count.
fn leaves(value: &Variant, kind: VariantType) -> Vec<String> {
    let items = match value.get_type() {
        VariantType::ARRAY => value.to::<AnyArray>().iter_shared().collect(),
        VariantType::PACKED_STRING_ARRAY => {
            value.to::<PackedStringArray>().as_slice().iter().map(GString::to_variant).collect()
        }
        _ => vec![value.clone()],
    };
    items.iter().filter(|item| item.get_type() == kind).map(Variant::to_string).filter(|it| !it.is_empty()).collect()
}

fn broken_paths(node: &Gd<Node>, name: &str, value: &Variant) -> Vec<String> {
    // A polygon's bones start at its skeleton, and what metadata means is unknown.
    if name == "bones" || name.starts_with("metadata/") {
        return Vec::new();
    }
    let dead = |path: String| match PathTarget::of(node, &path) {
        PathTarget::Missing(parent, name) => Some(format!("there is no node `{path}`.{}", hint_below(&parent, &name))),
        _ => None,
    };
    leaves(value, VariantType::NODE_PATH).into_iter().filter_map(dead).collect()
}

/// Checks a property that is declared to name a file or a folder, as with `@export_file`.
fn missing_files(object: &Object, name: &str, value: &Variant) -> Vec<String> {
    let mut missing = leaves(value, VariantType::STRING);
    missing.retain(|path| !path.starts_with("user://") && !exists(path));
    let names_files = |target: Target| {
        let hints = [PropertyHint::FILE, PropertyHint::FILE_PATH, PropertyHint::DIR];
        hints.contains(&target.hint) || hints.contains(&target.element().hint)
    };
    if missing.is_empty() || !Target::named(object, name).is_some_and(names_files) {
        return Vec::new();
    }
    missing.iter().map(|path| format!("{path} does not exist.")).collect()
}

fn broken_tracks(scene: &str, text: &Document, mixer: &Gd<AnimationMixer>) -> Vec<Problem> {
    let PathTarget::Found(base) = PathTarget::of(&mixer.clone().upcast(), &mixer.get_root_node().to_string()) else {
        return Vec::new();
    };
    let mut faults = Vec::new();
    for name in mixer.get_animation_list().as_slice() {
        let Some(animation) = mixer.get_animation(&name.to_string()) else { continue };
        for track in (0..animation.get_track_count()).filter(|track| animation.track_is_enabled(*track)) {
            let Some(fault) = track_fault(&animation, track, &base) else { continue };
            let Some((file, line)) = locate_track(scene, text, &animation, track) else { continue };
            let within = if file == scene { String::new() } else { format!(" in {scene}") };
            let path = animation.track_get_path(track);
            faults.push(problem(&file, line, format!("The track `{path}` of `{name}` moves nothing{within}: {fault}")));
        }
    }
    faults
}

fn track_fault(animation: &Gd<Animation>, track: i32, base: &Gd<Node>) -> Option<String> {
    let path = animation.track_get_path(track).to_string();
    let node = match PathTarget::of(base, &path) {
        PathTarget::Found(node) => node,
        PathTarget::Outside => return None,
        PathTarget::Missing(parent, name) => {
            return Some(format!("there is no node `{name}`.{}", hint_below(&parent, &name)));
        }
    };
    let parts: Vec<_> = path.split(':').skip(1).collect();
    let lacks = |what: &str, name: &str, known: Vec<String>| {
        Some(format!("{} has no {what} `{name}`.{}", node.get_name(), hint(name, &known)))
            .filter(|_| !known.iter().any(|it| it == name))
    };
    let class = Class::of(&node);
    // A script that does not compile has its own error, and nothing is known of its members.
    if class.scripts().any(|script| script.get_instance_base_type().is_empty() || !script.is_class("GDScript")) {
        return None;
    }
    match (animation.track_get_type(track), node.clone().try_cast::<Skeleton3D>()) {
        (TrackType::VALUE | TrackType::BEZIER, _) => missing_property(node.clone().upcast(), &parts),
        (TrackType::METHOD, _) => {
            let called =
                (0..animation.track_get_key_count(track)).map(|key| animation.method_track_get_name(track, key));
            let missing = called.into_iter().find(|method| !node.has_method(method))?;
            lacks(
                "method",
                &missing.to_string(),
                node.get_method_list().iter_shared().map(|it| entry_name(&it)).collect(),
            )
        }
        (TrackType::POSITION_3D | TrackType::ROTATION_3D | TrackType::SCALE_3D, Ok(skeleton)) => {
            let bones = (0..skeleton.get_bone_count()).map(|bone| skeleton.get_bone_name(bone).to_string());
            lacks("bone", parts.first()?, bones.collect())
        }
        _ => None,
    }
}

/// Follows the path into resources and stops at a null one, since a script may assign it later.
fn missing_property(mut object: Gd<Object>, parts: &[&str]) -> Option<String> {
    for part in parts {
        let value = object.get(*part);
        if value.is_nil() {
            let class = Class::of(&object);
            let declared = class.scripts().map(|script| script.get_script_property_list());
            let lists = declared.chain([object.get_property_list()]);
            let known: Vec<_> =
                lists.flat_map(|list| Vec::from_iter(list.iter_shared())).map(|it| entry_name(&it)).collect();
            let takes_any = object.has_method("_set") || part.starts_with("metadata/");
            let fault = format!("{} has no property `{part}`.{}", class.name(), hint(part, &known));
            return Some(fault).filter(|_| !takes_any && !known.iter().any(|it| it == part));
        }
        object = value.try_to().ok()?;
    }
    None
}

/// The file and line of a track. `None` for a track in an imported model, which the user cannot edit.
fn locate_track(scene: &str, text: &Document, animation: &Gd<Animation>, track: i32) -> Option<(String, usize)> {
    let path = animation.get_path().to_string();
    let (file, id) = path.split_once("::").map_or((path.as_str(), None), |(file, id)| (file, Some(id)));
    let key = format!("tracks/{track}/path");
    let line_in = |text: &Document| {
        text.entries().find(|entry| entry.key == key && entry.resource.as_deref() == id).map_or(0, |entry| entry.line)
    };
    if file.is_empty() || Scratch::is_scratch_resource(file) || file == scene {
        return Some((scene.into(), line_in(text)));
    }
    if files::is_imported(file) {
        return None;
    }
    Some((file.into(), scratch::parse_file(file).map_or(0, |text| line_in(&text))))
}
