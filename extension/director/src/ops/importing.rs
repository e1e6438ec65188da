//! The settings in an asset's `.import` file.

use godot::classes::packed_scene::GenEditState;
use godot::global::{str_to_var, var_to_str};
use godot::prelude::*;
use theatre_engine::value::{Target, decode_plain, file_not_found, load, on_disk, res_path, within};
use theatre_schema::{Error, ErrorCode, Property, Replacement, Result, did_you_mean};
use theatre_text::Config;

use crate::draft::Scene;
use crate::transaction::Transaction;
use crate::{disk, scratch, tree};

/// The key under which a model keeps the settings of individual nodes, meshes and animations.
const PARTS: &str = "params/_subresources";
/// The settings that a model takes for all its meshes, each with the names of its values.
const OF_MESHES: [(&str, VariantType, &str); 5] = [
    ("generate/physics", VariantType::BOOL, ""),
    ("physics/body_type", VariantType::INT, "Static,Dynamic,Area"),
    (
        "physics/shape_type",
        VariantType::INT,
        "Decompose Convex,Simple Convex,Trimesh,Box,Sphere,Cylinder,Capsule,Automatic",
    ),
    ("physics/layer", VariantType::INT, ""),
    ("physics/mask", VariantType::INT, ""),
];
/// The importers do not publish the names of their values. These are the ones that most games need.
const CHOICES: [(&str, &str); 1] = [("edit/loop_mode", "Detect From WAV,Disabled,Forward,Ping-Pong,Backward")];

impl Transaction {
    /// Returns the asset's `res://` path.
    pub(super) fn set_import_settings(&mut self, typed: &str, settings: &[Property]) -> Result<String> {
        let asset = res_path(typed.trim().trim_end_matches(".import"))?;
        let path = format!("{asset}.import");
        if !on_disk(&asset).is_file() {
            return Err(file_not_found(&asset));
        }
        let before = scratch::read(&path).map_err(|_| {
            Error::invalid(format!("{asset} is not imported.")).suggest("resource_set_properties edits a resource.")
        })?;
        disk::check_writable(&path)?;
        let drafted = self.sidecars.iter().rfind(|file| file.path == path).and_then(|file| file.after.as_ref());
        let mut file = Config::parse(&String::from_utf8_lossy(drafted.unwrap_or(&before)))
            .map_err(|problem| Error::new(ErrorCode::InvalidFile, format!("{path}, {problem}.")))?;
        for Property { name, value } in settings {
            let (name, value) = (name.trim_start_matches("params/"), value.clone().unwrap_or_default());
            let key = format!("params/{name}");
            let of_meshes = OF_MESHES.iter().find(|(known, ..)| *known == name).filter(|_| file.get(PARTS).is_some());
            if let Some((_, kind, choices)) = of_meshes {
                let value = decode_plain(&value, &target(*kind, name, choices)).map_err(within(name))?;
                let parts = with_every_mesh(&asset, value_of(&file, PARTS).unwrap_or_default(), name, &value)?;
                file.set(PARTS, &var_to_str(&parts).to_string());
                continue;
            }
            let current = value_of(&file, &key).ok_or_else(|| no_setting(&asset, &file, name))?;
            let choices = CHOICES.iter().find(|(known, _)| *known == name).map_or("", |(_, choices)| choices);
            let value = decode_plain(&value, &target(current.get_type(), name, choices)).map_err(within(name))?;
            file.set(&key, &var_to_str(&value).to_string());
        }
        let (before, after) = (Some(before), Some(file.text().into()));
        self.sidecars.push(Replacement { path, before, after, ..Replacement::default() });
        Ok(asset)
    }
}

fn value_of(file: &Config, key: &str) -> Option<Variant> {
    Some(str_to_var(file.get(key)?.value))
}

fn target(kind: VariantType, name: &str, choices: &str) -> Target {
    use godot::register::info::PropertyHint as Hint;
    let hint = match name {
        "physics/layer" | "physics/mask" => Hint::LAYERS_3D_PHYSICS,
        _ if choices.is_empty() => Hint::NONE,
        _ => Hint::ENUM,
    };
    Target { hint, hint_string: choices.into(), ..Target::of(kind) }
}

fn with_every_mesh(asset: &str, parts: Variant, name: &str, value: &Variant) -> Result<Variant> {
    let inner = |outer: &mut VarDictionary, key: &str| {
        let inner = outer.get_or_nil(key).try_to::<VarDictionary>().unwrap_or_default();
        outer.set(key, &inner.to_variant());
        inner
    };
    let model = Scene::instantiate(&load(asset)?, GenEditState::DISABLED)?;
    let mut parts = parts.try_to::<VarDictionary>().unwrap_or_default();
    let mut nodes = inner(&mut parts, "nodes");
    // An import that has made a mesh a rigid body has put the mesh below it, under the same name.
    for mesh in tree::descendants(&model.root).iter().filter(|node| node.is_class("MeshInstance3D")) {
        let body =
            mesh.get_parent().filter(|parent| parent.is_class("RigidBody3D") && parent.get_name() == mesh.get_name());
        let key = format!("PATH:{}", tree::path_of(&model.root, body.as_ref().unwrap_or(mesh)));
        inner(&mut nodes, &key).set(name, value);
    }
    if nodes.is_empty() {
        return Err(Error::invalid(format!("{asset} has no mesh.")));
    }
    Ok(parts.to_variant())
}

fn no_setting(asset: &str, file: &Config, name: &str) -> Error {
    let of_file = file.settings().filter_map(|setting| Some(setting.key.strip_prefix("params/")?.to_owned()));
    let of_meshes = OF_MESHES.iter().filter(|_| file.get(PARTS).is_some()).map(|(known, ..)| known.to_string());
    let known: Vec<_> = of_meshes.chain(of_file).collect();
    let hint = if name.contains("filter") || name.contains("repeat") {
        "In Godot 4 that belongs to what draws it: set `texture_filter` or `texture_repeat` on the node or material, \
         or rendering/textures/canvas_textures/default_texture_filter for the project."
            .to_owned()
    } else {
        let near = did_you_mean(name, known.iter().map(String::as_str)).map_or(String::new(), |near| near + " ");
        format!("{near}It has {}.", known.join(", "))
    };
    Error::invalid(format!("{asset} has no import setting `{name}`.")).suggest(hint)
}
