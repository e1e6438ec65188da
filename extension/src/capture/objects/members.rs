//! Decides which objects are recorded, and which of their members and signals.

use std::rc::Rc;

use godot::classes::{AnimationTree, Shader, ShaderMaterial};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use rustc_hash::FxHashMap;
use theatre_engine::script_classes::{class_name, declaration};
use theatre_engine::value::class_chain;
use theatre_schema::{EventKind, NodeType};

use crate::capture::notifications::RecordedSignal;
use crate::capture::script;
use crate::capture::writer::TickWriter;
use crate::game_scripts::script_uses;
use crate::raw::{self, Storage};
use crate::script_variables::ScriptVariable;

/// The properties of the engine's resources that games often change as they run.
const OF_ENGINE: [(&str, &[&str]); 8] = [
    ("BaseMaterial3D", &["albedo_color"]),
    ("StyleBoxFlat", &["bg_color"]),
    ("RectangleShape2D", &["size"]),
    ("BoxShape3D", &["size"]),
    ("CircleShape2D", &["radius"]),
    ("SphereShape3D", &["radius"]),
    ("Shape2D", &[]),
    ("Shape3D", &[]),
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
/// A game may make scripts and shaders without end, so the caches are emptied at this size.
const MOST_KNOWN: usize = 20_000;
/// A script that changes a node's material is looked for on this many nodes: the node and its nearest ancestors.
const NEAR_SCRIPTS: usize = 4;

/// What is recorded of the objects that have one class, and one script or shader.
pub(super) struct ObjectPlan {
    pub(super) type_id: u32,
    pub(super) members: Vec<Member>,
    pub(super) signals: Vec<RecordedSignal>,
    pub(super) has_script: bool,
    /// A shape without a script emits `changed` for every change, so it is read only then.
    pub(super) is_shape: bool,
    /// Its script connects or disconnects a signal after `_init`.
    pub(super) rewires: bool,
    /// Whether an object is recorded even if it has a file, which a texture or a sound is not.
    pub(super) is_recorded_with_file: bool,
}

pub(in crate::capture) struct Member {
    pub(in crate::capture) name_id: u32,
    pub(in crate::capture) key: StringName,
    /// If there are arguments, `key` names a method to call with them. Otherwise it names a property.
    arguments: Option<Vec<Variant>>,
    pub(super) storage: Option<Storage>,
}

#[derive(Default)]
pub(super) struct ObjectPlans {
    /// The plans by the engine's class, and by the script or the shader. A node has none.
    known: FxHashMap<(GString, Option<InstanceId>), Option<Rc<ObjectPlan>>>,
    uses_materials: FxHashMap<InstanceId, bool>,
}

impl Member {
    fn property(name: &str, writer: &mut TickWriter) -> Self {
        Self { name_id: writer.name_id(name), key: name.into(), arguments: None, storage: None }
    }

    fn result(name: &str, method: &str, arguments: Vec<Variant>, writer: &mut TickWriter) -> Self {
        Self { name_id: writer.name_id(name), key: method.into(), arguments: Some(arguments), storage: None }
    }

    #[inline(always)]
    pub(super) fn read<T>(&self, object: &Variant, read: impl FnOnce(&Variant) -> T) -> Option<T> {
        match &self.arguments {
            Some(arguments) => Some(read(&object.call(&self.key, arguments))),
            None => raw::with_member(object, &self.key, read),
        }
    }
}

impl ObjectPlans {
    /// Gives `None` for a node.
    pub(super) fn of(&mut self, object: &Gd<Object>, writer: &mut TickWriter) -> Option<Rc<ObjectPlan>> {
        if self.known.len() + self.uses_materials.len() > MOST_KNOWN {
            *self = Self::default();
        }
        let source = object.get_script().map(|script| script.instance_id());
        let key = (object.get_class(), source.or_else(|| Some(shader_of(object)?.instance_id())));
        let plan = || (!object.is_class("Node")).then(|| Rc::new(ObjectPlan::new(object, writer)));
        self.known.entry(key).or_insert_with(plan).clone()
    }

    /// Many nodes have a material that nothing ever changes, and reading those would be wasted.
    pub(super) fn may_change_material(&mut self, node: Gd<Node>) -> bool {
        let near = std::iter::successors(Some(node), |node| node.get_parent()).take(NEAR_SCRIPTS);
        near.filter_map(|node| node.get_script()).any(|script| {
            let uses_one = || script_uses(&script, &MATERIAL_ACCESS);
            *self.uses_materials.entry(script.instance_id()).or_insert_with(uses_one)
        })
    }
}

impl ObjectPlan {
    fn new(object: &Gd<Object>, writer: &mut TickWriter) -> Self {
        let classes = class_chain(&StringName::from(&object.get_class()));
        let is = |class: &str| classes.iter().any(|known| known == class);
        let script = object.get_script();
        let (declared, variables) = script::declared_type(script.clone(), object, &classes);
        let member = |variable: &ScriptVariable| Member {
            storage: variable.storage(object.instance_id()),
            ..Member::property(&variable.name.to_string(), writer)
        };
        let mut members: Vec<_> = variables.iter().map(member).collect();
        let of_engine: Vec<_> = OF_ENGINE.iter().filter(|(class, _)| is(class)).map(|(_, names)| *names).collect();
        if script.is_none() {
            members.extend(of_engine.concat().into_iter().map(|name| Member::property(name, writer)));
            members.extend(shader_of(object).map(|shader| uniforms(shader, writer)).unwrap_or_default());
            if is("AnimationNodeStateMachinePlayback") {
                members.push(Member::result("current_node", "get_current_node", Vec::new(), writer));
            }
        }
        let is_recorded_with_file = script.is_some() || !members.is_empty() || !of_engine.is_empty();

        let file = script.as_ref().map(|script| declaration(script).path.clone()).filter(|path| !path.is_empty());
        let mut kind = NodeType { class: class_name(object), script: file, ..declared };
        if !kind.inherits.contains(&kind.class) {
            kind.inherits.insert(0, kind.class.clone());
        }
        // The engine's other resources, such as a noise texture, may emit it at a moment that no replay repeats.
        if is("Resource") && is_recorded_with_file {
            kind.signals.push("changed".into());
        }
        let signals = kind.signals.iter().map(|name| RecordedSignal::new(name, EventKind::Signal, writer)).collect();
        // Many shaders, and the scripts that a game compiles as it runs, share a type.
        let known = writer.types.iter().position(|known| *known == kind);
        Self {
            type_id: known.map_or_else(|| writer.type_id(kind), |index| index as u32),
            members,
            signals,
            has_script: script.is_some(),
            is_shape: script.is_none() && (is("Shape2D") || is("Shape3D")),
            rewires: script.as_ref().is_some_and(script::rewires),
            is_recorded_with_file,
        }
    }
}

fn shader_of(object: &Gd<Object>) -> Option<Gd<Shader>> {
    object.clone().try_cast::<ShaderMaterial>().ok()?.get_shader()
}

/// Asks the shader for its uniforms, because listing a material's properties would set its parameters to their default
/// values.
fn uniforms(shader: Gd<Shader>, writer: &mut TickWriter) -> Vec<Member> {
    let listed = shader.get_shader_uniform_list();
    let names = listed.iter_shared().map(|uniform| uniform.to::<VarDictionary>().at("name").to_string());
    let member = |name: String| {
        Member::result(&format!("shader_parameter/{name}"), "get_shader_parameter", vec![name.to_variant()], writer)
    };
    names.take(MOST_UNIFORMS).map(member).collect()
}

/// Lists the parameters of an AnimationTree.
pub(in crate::capture) fn parameters(tree: Gd<Node>, writer: &mut TickWriter) -> Vec<Member> {
    let listed = tree.try_cast::<AnimationTree>().map(|tree| tree.get_property_list()).unwrap_or_default();
    let is_shown =
        |property: &VarDictionary| property.at("usage").to::<i64>() as u64 & PropertyUsageFlags::EDITOR.ord() != 0;
    let names = listed.iter_shared().filter(is_shown).map(|property| property.at("name").to_string());
    names.filter(|name| name.starts_with("parameters/")).map(|name| Member::property(&name, writer)).collect()
}
