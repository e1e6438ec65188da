//! Decides which members are recorded of an object that is not a node.

use std::rc::Rc;

use godot::classes::{AnimationTree, Shader, ShaderMaterial};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use rustc_hash::FxHashMap;

use super::script;
use crate::game_scripts::script_uses;
use crate::raw;

/// The properties of the engine's resources that games often change as they run.
const OF_ENGINE: [(&str, &[&str]); 6] = [
    ("BaseMaterial3D", &["albedo_color"]),
    ("StyleBoxFlat", &["bg_color"]),
    ("RectangleShape2D", &["size"]),
    ("BoxShape3D", &["size"]),
    ("CircleShape2D", &["radius"]),
    ("SphereShape3D", &["radius"]),
];
/// A script that uses one of these may change a node's material.
const MATERIAL_ACCESS: [&str; 9] = [
    "material",
    "material_override",
    "get_material",
    "set_material",
    "get_material_override",
    "set_material_override",
    "get_active_material",
    "set_shader_parameter",
    "albedo_color",
];
const MOST_UNIFORMS: usize = 16;
const MOST_KNOWN: usize = 20_000;
/// A script that changes a node's material is looked for on this many nodes: the node and its nearest ancestors.
const NEAR_SCRIPTS: usize = 4;

pub(super) struct Member {
    pub(super) name: String,
    key: StringName,
    /// If there are arguments, `key` names a method to call with them. Otherwise it names a property.
    arguments: Option<Vec<Variant>>,
}

#[derive(Default)]
pub(super) struct Members {
    /// The members of each object.
    known: FxHashMap<InstanceId, Rc<[Member]>>,
    /// The members by the script, the shader or the AnimationTree that determines them.
    of_kinds: FxHashMap<InstanceId, Rc<[Member]>>,
    uses_materials: FxHashMap<InstanceId, bool>,
}

impl Member {
    fn property(name: &str) -> Self {
        Self { name: name.into(), key: name.into(), arguments: None }
    }

    fn result(name: String, method: &str, arguments: Vec<Variant>) -> Self {
        Self { name, key: method.into(), arguments: Some(arguments) }
    }

    #[inline(always)]
    pub(super) fn read<T>(&self, object: &Variant, read: impl FnOnce(&Variant) -> T) -> Option<T> {
        match &self.arguments {
            Some(arguments) => Some(read(&object.call(&self.key, arguments))),
            None => raw::with_member(object, &self.key, read),
        }
    }
}

impl Members {
    /// Lists an object's members. A node has none, unless `is_node_itself` asks for an AnimationTree's parameters.
    pub(super) fn of(&mut self, id: InstanceId, is_node_itself: bool) -> Rc<[Member]> {
        if self.known.len() + self.of_kinds.len() > MOST_KNOWN {
            *self = Self::default();
        }
        if is_node_itself {
            return self.of_kinds.entry(id).or_insert_with(|| parameters(id)).clone();
        }
        if let Some(members) = self.known.get(&id) {
            return members.clone();
        }
        let object = Gd::<Object>::try_from_instance_id(id).ok().filter(|object| !object.is_class("Node"));
        let members = object.map_or_else(Rc::default, |object| self.list(&object));
        self.known.entry(id).or_insert(members).clone()
    }

    fn list(&mut self, object: &Gd<Object>) -> Rc<[Member]> {
        if let Some(mut script) = object.get_script() {
            let id = script.instance_id();
            let mut listed = || script::variables(&mut script, object).into_iter();
            let members = || listed().map(|variable| Member::property(&variable.name.to_string())).collect();
            return self.of_kinds.entry(id).or_insert_with(members).clone();
        }
        if let Some(shader) = object.clone().try_cast::<ShaderMaterial>().ok().and_then(|it| it.get_shader()) {
            return self.of_kinds.entry(shader.instance_id()).or_insert_with(|| uniforms(shader)).clone();
        }
        if object.is_class("AnimationNodeStateMachinePlayback") {
            return [Member::result("current_node".into(), "get_current_node", Vec::new())].into();
        }
        let names = OF_ENGINE.iter().filter(|(class, _)| object.is_class(*class)).flat_map(|(_, names)| *names);
        names.map(|name| Member::property(name)).collect()
    }

    /// Many nodes share a material that nothing ever changes, and reading it for each would be wasted.
    pub(super) fn may_change_material(&mut self, node: Gd<Node>) -> bool {
        let near = std::iter::successors(Some(node), |node| node.get_parent()).take(NEAR_SCRIPTS);
        near.filter_map(|node| node.get_script()).any(|script| {
            let uses_one = || script_uses(&script, &MATERIAL_ACCESS);
            *self.uses_materials.entry(script.instance_id()).or_insert_with(uses_one)
        })
    }
}

/// Asks the shader for its uniforms, because listing a material's properties would set its parameters to their default
/// values.
fn uniforms(shader: Gd<Shader>) -> Rc<[Member]> {
    let listed = shader.get_shader_uniform_list();
    let names = listed.iter_shared().map(|uniform| uniform.to::<VarDictionary>().at("name").to_string());
    let member = |name: String| {
        Member::result(format!("shader_parameter/{name}"), "get_shader_parameter", vec![name.to_variant()])
    };
    names.take(MOST_UNIFORMS).map(member).collect()
}

fn parameters(tree: InstanceId) -> Rc<[Member]> {
    let listed =
        Gd::<AnimationTree>::try_from_instance_id(tree).map(|tree| tree.get_property_list()).unwrap_or_default();
    let is_shown =
        |property: &VarDictionary| property.at("usage").to::<i64>() as u64 & PropertyUsageFlags::EDITOR.ord() != 0;
    let names = listed.iter_shared().filter(is_shown).map(|property| property.at("name").to_string());
    names.filter(|name| name.starts_with("parameters/")).map(|name| Member::property(&name)).collect()
}
