//! Node paths and animation tracks, which have to follow the nodes that they lead to.

use godot::classes::{Animation, AnimationLibrary, AnimationMixer};
use godot::prelude::*;
use theatre_engine::value::stored_values;
use theatre_schema::Result;

use crate::transaction::Transaction;
use crate::{files, scratch, tree};

/// Where the scene's paths led before a change to its tree.
pub(super) struct References {
    root: Gd<Node>,
    properties: Vec<Holder>,
    tracks: Vec<Track>,
}

/// A property with node paths or nodes in it.
struct Holder {
    node: Gd<Node>,
    /// The node itself, or a resource built into it.
    object: Gd<Object>,
    name: StringName,
    /// The node that the property's paths are relative to.
    base: Gd<Node>,
    targets: Vec<(NodePath, Gd<Node>)>,
}

struct Track {
    library: Gd<AnimationLibrary>,
    name: StringName,
    animation: Gd<Animation>,
    index: i32,
    base: Gd<Node>,
    target: Gd<Node>,
}

impl References {
    pub fn gather(root: &Gd<Node>) -> Self {
        let mut references = Self { root: root.clone(), properties: Vec::new(), tracks: Vec::new() };
        for node in tree::scene_nodes(root) {
            references.gather_properties(&node, node.clone().upcast(), &node, 2);
            if let Ok(mixer) = node.try_cast() {
                references.gather_tracks(&mixer);
            }
        }
        references
    }

    fn gather_properties(&mut self, node: &Gd<Node>, object: Gd<Object>, base: &Gd<Node>, depth: u32) {
        for (name, value) in stored_values(&object) {
            let (mut targets, mut holds_nodes) = (Vec::new(), false);
            rewrite(&value, 0, &mut |leaf| {
                let path = leaf.try_to::<NodePath>().ok().filter(|_| leaf.get_type() == VariantType::NODE_PATH);
                targets.extend(path.and_then(|path| Some((path.clone(), tree::follow(&self.root, base, &path)?))));
                holds_nodes |= leaf.try_to::<Gd<Node>>().is_ok();
                None
            });
            if holds_nodes || !targets.is_empty() {
                let (node, object, base) = (node.clone(), object.clone(), base.clone());
                self.properties.push(Holder { node, object, name, base, targets });
            }
            // A ViewportTexture's path starts at the root.
            if let Ok(inner) = value.try_to::<Gd<Resource>>()
                && depth > 0
                && inner.is_built_in()
                && (inner.is_class("Material") || inner.is_class("ViewportTexture"))
            {
                self.gather_properties(node, inner.upcast(), &self.root.clone(), depth - 1);
            }
        }
    }

    /// Adds the mixer's tracks. Returns `None`, and stops, if its root node or one of its animations is missing.
    fn gather_tracks(&mut self, mixer: &Gd<AnimationMixer>) -> Option<()> {
        let base = tree::follow(&self.root, &mixer.clone().upcast(), &mixer.get_root_node())?;
        for library in mixer.get_animation_library_list().iter_shared().filter_map(|n| mixer.get_animation_library(&n))
        {
            for name in library.get_animation_list().iter_shared() {
                let animation = library.get_animation(&name)?;
                for index in 0..animation.get_track_count() {
                    if let Some(target) = tree::follow(&self.root, &base, &animation.track_get_path(index)) {
                        let (library, name, animation) = (library.clone(), name.clone(), animation.clone());
                        self.tracks.push(Track { library, name, animation, index, base: base.clone(), target });
                    }
                }
            }
        }
        Some(())
    }

    pub fn repair(self, transaction: &mut Transaction) -> Result<()> {
        let root = &self.root;
        for Holder { node, mut object, name, base, targets } in self.properties {
            let mut cleared = false;
            let repaired = rewrite(&object.get(&name), 0, &mut |leaf| {
                if let Ok(held) = leaf.try_to::<Gd<Node>>() {
                    cleared |= !tree::contains(root, &held);
                    return (!tree::contains(root, &held)).then(Variant::nil);
                }
                let (path, target) = targets.iter().find(|(path, _)| path.to_variant() == *leaf)?;
                cleared |= !tree::contains(root, target);
                match tree::contains(root, target) {
                    true if tree::contains(root, &base) => redirect(root, &base, path, target).map(Variant::from),
                    _ => Some(NodePath::default().to_variant()),
                }
            });
            if let Some(value) = repaired.filter(|_| tree::contains(root, &node)) {
                transaction.make_editable(root, &node);
                transaction.touch_own(&object)?;
                object.set(&name, &value);
                if cleared {
                    let path = tree::path_of(root, &node);
                    transaction.notes.push(format!("`{name}` of {path} led to a removed node, and is now empty."));
                }
            }
        }
        let mut elsewhere = Vec::new();
        for mut track in self.tracks.into_iter().filter(|track| tree::contains(root, &track.base)) {
            if !tree::contains(root, &track.target) {
                transaction.notes.push(format!("The animation `{}` has tracks for a removed node.", track.name));
            } else if let Some(path) =
                redirect(root, &track.base, &track.animation.track_get_path(track.index), &track.target)
            {
                let holders = [track.library.clone().upcast(), track.animation.clone().upcast()];
                match holders.iter().rev().find_map(|resource| transaction.other_file_of(resource)) {
                    Some(file) => elsewhere.push((file, track, path)),
                    None => {
                        transaction.touch(&track.animation);
                        track.animation.track_set_path(track.index, &path);
                    }
                }
            }
        }
        let scene = transaction.current().path.clone();
        for (file, track, path) in elsewhere {
            // An animation in a file of its own is shared along with the library that lists it.
            let library = transaction.other_file_of(&track.library.clone().upcast()).filter(|library| *library != file);
            let users: Vec<_> = [&scene].into_iter().chain(&library).collect();
            let is_private = || -> Result<bool> {
                Ok(has_no_other_users(&file, &users)?
                    && library.as_ref().map_or(Ok(true), |it| has_no_other_users(it, &[&scene]))?)
            };
            if transaction.position(&file).is_none() && !is_private()? {
                let note = format!("Tracks of `{}` keep the old path, as {file} is shared or imported.", track.name);
                transaction.notes.push(note);
                continue;
            }
            let animation = match transaction.edit_resource(&file)?.try_cast::<AnimationLibrary>() {
                Ok(library) => library.get_animation(&track.name),
                Err(resource) => resource.try_cast::<Animation>().ok(),
            };
            if let Some(mut animation) = animation {
                transaction.touch(&animation);
                animation.track_set_path(track.index, &path);
            }
        }
        Ok(())
    }
}

/// Whether `file` is a resource that only `users` refer to.
fn has_no_other_users(file: &str, users: &[&String]) -> Result<bool> {
    let names_it = |other: &String| {
        let text = scratch::parse_file(other);
        text.is_ok_and(|text| text.dependencies(other).iter().any(|dependency| dependency.path == file))
    };
    Ok(matches!(scratch::extension(file).as_str(), "tres" | "res")
        && !files::is_imported(file)
        && !files::list_files("res://", &["tscn", "tres"])?.iter().filter(|other| !users.contains(other)).any(names_it))
}

/// The path from `base` to `target`, with the subnames of `old`. `None` if `old` still leads there.
fn redirect(root: &Gd<Node>, base: &Gd<Node>, old: &NodePath, target: &Gd<Node>) -> Option<NodePath> {
    if tree::follow(root, base, old).as_ref() == Some(target) {
        return None;
    }
    let old = old.to_string();
    let nodes = if old.starts_with('%') && target.is_unique_name_in_owner() {
        format!("%{}", target.get_name())
    } else {
        base.get_path_to(target).to_string()
    };
    Some((&format!("{nodes}{}", old.find(':').map_or("", |at| &old[at..]))).into())
}

/// A copy of `value` with node paths and objects replaced by `replace`, or `None` if nothing was replaced.
pub(super) fn rewrite(
    value: &Variant,
    depth: u32,
    replace: &mut dyn FnMut(&Variant) -> Option<Variant>,
) -> Option<Variant> {
    const DEEPEST: u32 = 4;
    let entries: Vec<(Variant, Variant)> = match value.get_type() {
        VariantType::NODE_PATH | VariantType::OBJECT => return replace(value),
        VariantType::ARRAY if depth < DEEPEST => {
            (0..).map(|index: i64| index.to_variant()).zip(value.to::<AnyArray>().iter_shared()).collect()
        }
        VariantType::DICTIONARY if depth < DEEPEST => value.to::<AnyDictionary>().iter_shared().collect(),
        _ => return None,
    };
    let mut copy = None;
    for (key, item) in entries {
        if let Some(item) = rewrite(&item, depth + 1, replace) {
            copy.get_or_insert_with(|| value.call("duplicate", &[])).call("set", &[key, item]);
        }
    }
    copy
}
