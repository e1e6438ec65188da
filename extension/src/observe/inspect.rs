//! Answers `spatial_inspect`. The server adds the node's neighbours and its recorded events.

use godot::classes::{ClassDb, Control, Node2D, Node3D};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags as Usage;
use theatre_engine::script_classes::declaration;
use theatre_engine::value::{Limits, Target, class_chain, entry_name};
use theatre_schema::engine::SpatialInspectHandler;
use theatre_schema::inspection::signals::Connected;
use theatre_schema::inspection::{Child, Script, Signals, SpatialContext, State};
use theatre_schema::{Error, InspectRequest, InspectSection, Inspection, Property, Result, did_you_mean};

use super::{Observer, fact, facts, groups_of, inspect_object, is_2d_or_3d, resources};
use crate::game_scripts::with_bases;
use crate::paths::{nodes_of_class, path_of};
use crate::{capture, enums, objects};

const VARIABLE_LIMITS: Limits = Limits { items: 64, depth: 4, characters: 500 };
/// The `state` section leaves out these properties, because other sections show them.
const SHOWN_ELSEWHERE: [&str; 8] =
    ["transform", "position", "rotation", "scale", "visible", "velocity", "collision_layer", "collision_mask"];
/// The properties that summarise a child of each class.
const CHILD_FACTS: [(&str, &[&str]); 9] = [
    ("CollisionShape2D", &["shape"]),
    ("CollisionShape3D", &["shape"]),
    ("Timer", &["wait_time", "time_left"]),
    ("AnimationPlayer", &["current_animation"]),
    ("AnimatedSprite2D", &["animation"]),
    ("AnimatedSprite3D", &["animation"]),
    ("Label", &["text"]),
    ("Label3D", &["text"]),
    ("Button", &["text"]),
];

impl SpatialInspectHandler for Observer<'_> {
    /// The server has filled in the default of `include`.
    fn inspect(&mut self, request: InspectRequest) -> Result<Inspection> {
        let object = objects::resolve(&request.node)?;
        let node = object.clone().try_cast::<Node>().ok().filter(|node| node.is_inside_tree());
        let mut found = node.as_ref().map_or_else(|| inspect_object::identity(&object), identity);
        found.properties = request.properties.iter().map(|name| read(&object, name)).collect::<Result<_>>()?;
        for section in request.include() {
            match (section, &node) {
                (InspectSection::State, _) => {
                    found.state = Some(read_state(&object)).filter(|state| *state != State::default());
                    if node.is_none() {
                        inspect_object::add_holders(&object, &mut found);
                    }
                }
                (InspectSection::Signals, _) => found.signals = Some(self.read_signals(&object)),
                (InspectSection::Script, _) => found.script = script(&object),
                (_, None) => {}
                (InspectSection::Transform, Some(node)) => found.transform = transform(node),
                (InspectSection::Physics, Some(node)) => found.physics = physics(node),
                (InspectSection::Children, Some(node)) => {
                    found.children = crate::children::children(node).into_iter().map(child).collect()
                }
                (InspectSection::SpatialContext, Some(node)) => {
                    found.spatial_context = Some(SpatialContext { in_areas: areas_around(node), ..Default::default() });
                }
                (InspectSection::Resources, Some(node)) => found.resources = Some(resources::describe(node)),
            }
        }
        let state = found.state.iter_mut().flat_map(|it| [&mut it.exported, &mut it.variables, &mut it.engine]);
        objects::add_holder_counts(state.flatten().flat_map(|property| &mut property.value).collect());
        let state = found.state.iter().flat_map(|state| [&state.exported, &state.variables, &state.engine]);
        let shown: Vec<_> = state.flatten().chain(&found.physics).map(|property| property.name.as_str()).collect();
        let asked = request.properties.iter().filter_map(|typed| enums::at(&object, typed));
        found.enumerations =
            asked.chain(enums::among(&listed_properties(&object), |name| shown.contains(&name))).collect();
        Ok(found)
    }
}

impl Observer<'_> {
    /// The server adds the emissions that have been recorded.
    fn read_signals(&self, node: &Gd<Object>) -> Signals {
        let recent_emissions = self.capture.unrecorded_events(Some(node.instance_id()));
        Signals { connected: connections(node), recent_emissions, ..Signals::default() }
    }
}

fn identity(node: &Gd<Node>) -> Inspection {
    Inspection {
        path: path_of(node),
        class: node.get_class().to_string(),
        instance_id: node.instance_id().to_i64(),
        groups: groups_of(node),
        ..Inspection::default()
    }
}

fn read_state(object: &Gd<Object>) -> State {
    let mut state = State::default();
    for (name, is_exported, value) in objects::read_variables(object) {
        let value = objects::describe(&value, VARIABLE_LIMITS);
        if is_exported { &mut state.exported } else { &mut state.variables }.push(Property::new(name, value));
    }
    let (classes, class) = (ClassDb::singleton(), StringName::from(&object.get_class()));
    let is_shown_elsewhere =
        |name: &str| name == "script" || object.is_class("Node") && SHOWN_ELSEWHERE.contains(&name);
    for info in listed_properties(object).iter_shared() {
        let (name, usage) = (entry_name(&info), Target::from_info(&info).usage);
        let is_stored_by_engine = usage.is_set(Usage::STORAGE) && !usage.is_set(Usage::SCRIPT_VARIABLE);
        if is_stored_by_engine && !is_shown_elsewhere(&name) && !name.starts_with('_') {
            let (value, default) = (object.get(&name), classes.class_get_property_default_value(&class, &name));
            if value != default && (value.booleanize() || !default.is_nil()) {
                state.engine.push(fact(&name, value));
            }
        }
    }
    state
}

/// The object itself is asked if that runs no script. Its class lists properties that it does not have now, and reading
/// one of those logs an error.
fn listed_properties(object: &Gd<Object>) -> Array<VarDictionary> {
    let has_hook = !object.is_class("Node")
        && ["_get_property_list", "_validate_property"].iter().any(|hook| object.has_method(*hook));
    object
        .get_script()
        .filter(|_| has_hook)
        .map_or_else(|| object.get_property_list(), |script| script.get_script_property_list())
}

/// Lists the game's own connections, without Theatre's and those that the engine makes for itself.
pub(super) fn connections(node: &Gd<Object>) -> Vec<Connected> {
    let target = |connection: VarDictionary| {
        let callable: Callable = connection.get("callable")?.try_to().ok()?;
        let (method, object) = (capture::handler_of(&callable)?, callable.object());
        // A lambda that uses no member belongs to its script.
        let owner =
            object.map(|it| if it.is_class("Script") { format!("<{}>", it.get_class()) } else { objects::label(&it) });
        Some(format!("{}:{method}", owner.unwrap_or_default()))
    };
    let signals = entry_names(node.get_signal_list()).into_iter().filter(|name| node.has_connections(name));
    let connected = signals.map(|signal| {
        let targets = node.get_signal_connection_list(&signal).iter_shared().filter_map(target).collect();
        Connected { signal, targets }
    });
    connected.filter(|connected| !connected.targets.is_empty()).collect()
}

/// Gives the names in one of the engine's lists of properties, signals or methods, without the inspector's headings.
fn entry_names(list: Array<VarDictionary>) -> Vec<String> {
    list.iter_shared().filter(|info| !Target::from_info(info).is_heading()).map(|info| entry_name(&info)).collect()
}

fn read(node: &Gd<Object>, typed: &str) -> Result<Property> {
    let path = typed.trim().replace('.', ":");
    let (name, parts) = path.split_once(':').unwrap_or((&path, ""));
    let mut value = node.get_indexed(&NodePath::from(&path));
    // The engine's paths do not lead through arrays.
    if let Some(item) = value.is_nil().then(|| objects::follow(node, &path)).flatten() {
        value = item;
    }
    if value.is_nil() {
        let known = entry_names(listed_properties(node));
        if !known.iter().any(|known| known == name) {
            let hint = did_you_mean(name, known.iter().map(String::as_str));
            return Err(Error::invalid(format!("`{}` has no property `{name}`.", objects::label(node)))
                .suggest(hint.unwrap_or("Leave out `properties` to see its state.".into())));
        }
        if let Some(inner) = node.get(name).try_to::<Gd<Object>>().ok().filter(|_| !parts.is_empty()) {
            read(&inner, parts)?;
        } else if !parts.is_empty() && node.get(name).get_type() != VariantType::OBJECT {
            return Err(
                Error::invalid(format!("`{name}` has no part `{parts}`.")).suggest(format!("Read `{name}` whole."))
            );
        }
    }
    Ok(Property::new(typed, objects::describe(&value, Limits::FULL)))
}

fn transform(node: &Gd<Node>) -> Vec<Property> {
    let mut shown = facts(&node.clone().upcast(), &["global_position"]);
    if let Ok(spatial) = node.clone().try_cast::<Node3D>() {
        shown.push(fact("global_rotation_deg", spatial.get_global_rotation_degrees()));
    } else if let Ok(flat) = node.clone().try_cast::<Node2D>() {
        shown.push(fact("global_rotation_deg", flat.get_global_rotation_degrees()));
    } else if let Ok(control) = node.clone().try_cast::<Control>() {
        shown.push(fact("global_rotation_deg", control.get_global_transform().rotation().to_degrees()));
        shown.push(fact("rect", control.get_global_rect()));
    } else {
        return Vec::new();
    }
    shown.extend(facts(&node.clone().upcast(), &["position", "scale"]));
    shown.push(fact("visible", node.clone().call("is_visible_in_tree", &[])));
    shown
}

fn physics(node: &Gd<Node>) -> Vec<Property> {
    let is = |stem: &str| is_2d_or_3d(node, stem);
    let mut object = node.clone().upcast::<Object>();
    let mut shown = Vec::new();
    if is("CharacterBody") || is("RigidBody") {
        let velocity = node.get(if is("RigidBody") { "linear_velocity" } else { "velocity" });
        shown.extend([fact("velocity", velocity.clone()), fact("speed", velocity.call("length", &[]))]);
    }
    if is("CharacterBody") {
        for name in ["on_floor", "on_wall", "on_ceiling"] {
            shown.push(fact(name, object.call(&format!("is_{name}"), &[])));
        }
        if object.call("is_on_floor", &[]).booleanize() {
            shown.push(fact("floor_normal", object.call("get_floor_normal", &[])));
        }
    } else if is("RigidBody") {
        shown.extend(facts(&object, &["angular_velocity", "mass", "sleeping", "freeze"]));
    } else if is("Area") && node.get("monitoring").booleanize() {
        shown.push(fact("overlapping_bodies", object.call("get_overlapping_bodies", &[])));
        shown.push(fact("overlapping_areas", object.call("get_overlapping_areas", &[])));
    } else if is("RayCast") {
        shown.push(fact("colliding", object.call("is_colliding", &[])));
        shown.push(fact("collider", object.call("get_collider", &[])));
    }
    shown.extend(facts(&object, &["collision_layer", "collision_mask"]));
    shown
}

fn child(node: Gd<Node>) -> Child {
    let object = node.clone().upcast();
    let rows = CHILD_FACTS.iter().filter(|(class, _)| node.is_class(*class));
    let mut props: Vec<_> = rows.flat_map(|(_, names)| facts(&object, names)).collect();
    if let Some(shape) = props.first_mut().filter(|first| first.name == "shape") {
        *shape = fact("shape", node.get("shape").to::<Gd<Object>>().get_class());
    }
    for (name, unusual) in [("visible", false), ("disabled", true)] {
        if node.get(name) == unusual.to_variant() {
            props.push(fact(name, unusual));
        }
    }
    Child { name: node.get_name().to_string(), class: node.get_class().to_string(), props }
}

fn script(node: &Gd<Object>) -> Option<Script> {
    let attached = node.get_script()?;
    let mut methods = entry_names(attached.clone().get_script_method_list());
    let mut seen = std::collections::HashSet::new();
    methods.retain(|name| !name.starts_with('@') && seen.insert(name.clone()));
    let base = attached.get_instance_base_type();
    let scripted = with_bases(Some(attached.clone())).map(|script| match script.get_global_name().to_string() {
        name if name.is_empty() => {
            declaration(&script).inner.last().cloned().unwrap_or_else(|| script.get_path().to_string())
        }
        name => name,
    });
    let native = class_chain(&base).into_iter();
    Some(Script {
        path: declaration(&attached).path.clone(),
        base_class: base.to_string(),
        methods,
        extends_chain: scripted.chain(native.take_while(|class| class != "Object")).collect(),
    })
}

/// Lists the areas that currently detect the node.
fn areas_around(node: &Gd<Node>) -> Vec<String> {
    let suffix = if node.is_class("Node3D") { "3D" } else { "2D" };
    let class = format!("Area{suffix}");
    let method = if node.is_class(&class) { "overlaps_area" } else { "overlaps_body" };
    if !node.is_class(&format!("CollisionObject{suffix}")) {
        return Vec::new();
    }
    let around = nodes_of_class(&class).filter(|area| area.clone().call(method, &[node.to_variant()]).booleanize());
    around.map(|area| path_of(&area)).collect()
}
