//! Plans what to read from a node. A plan is made once for each class and script, because listing a node's properties
//! costs as much as sampling a thousand nodes.

use std::collections::BTreeMap;
use std::rc::Rc;

use godot::classes::Script;
use godot::prelude::*;
use godot::sys::GdextBuild;
use rustc_hash::FxHashMap;
use theatre_engine::value::class_chain;
use theatre_schema::{EventKind, NodeType};

use super::engine_table::{self, Access, applies};
use super::notifications::RecordedSignal;
use super::objects::Objects;
use super::script;
use super::writer::TickWriter;
use crate::raw::{Getter, NameGetter, ResourceGetter, Returns, Storage};

pub(super) struct Plan {
    pub(super) type_id: u32,
    pub(super) spatial: Option<Spatial>,
    /// The fields that are read through an engine getter come first.
    pub(super) fields: Vec<Field>,
    pub(super) signals: Vec<RecordedSignal>,
    /// The getter of the number of slide collisions, which only a character body has.
    pub(super) slide_count: Option<Getter>,
    /// The getter of whether a sound is playing, which only an audio player has.
    pub(super) is_playing: Option<Getter>,
    pub(super) has_cells: bool,
    /// Its script connects or disconnects a signal after the node is ready.
    pub(super) rewires: bool,
    script: Option<InstanceId>,
    ancestry: Vec<String>,
    extras: Vec<String>,
}

pub(super) struct Spatial {
    pub(super) transform: Getter,
    pub(super) visible: Getter,
    pub(super) velocity: Option<Getter>,
}

pub(super) struct Field {
    pub(super) name_id: u32,
    pub(super) source: Source,
    /// Where a script keeps it, if it is a variable.
    pub(super) storage: Option<Storage>,
}

pub(super) enum Source {
    Method(Getter),
    Resource(ResourceGetter, StringName),
    Name(NameGetter, StringName),
    Playhead { is_playing: Getter, position: Getter },
    Named(StringName),
    Computed(fn(Gd<Node>) -> Variant),
    Shape(ResourceGetter, StringName),
    Polygon(StringName),
    Parameters,
}

#[derive(Default)]
pub(super) struct Plans {
    known: FxHashMap<(GString, Option<InstanceId>, Vec<String>), Rc<Plan>>,
    /// The extra properties that the user wants recorded, by group, class or `*`.
    pub(super) state_properties: BTreeMap<String, Vec<String>>,
    pub(super) objects: Objects,
    /// See `CodeHints`.
    pub(super) sets_cells: bool,
}

impl Plans {
    /// Gives the node's plan without `state_properties`, which depend on its groups.
    pub(super) fn plain(&mut self, node: &Gd<Node>, writer: &mut TickWriter) -> Rc<Plan> {
        self.with_extras(node, Vec::new(), writer)
    }

    /// The plan that should replace `plan`, if the node's script or groups call for another.
    pub(super) fn revised(
        &mut self,
        plan: &Plan,
        node: &Gd<Node>,
        groups: &[String],
        writer: &mut TickWriter,
    ) -> Option<Rc<Plan>> {
        let selects =
            |selector: &String| selector == "*" || groups.contains(selector) || plan.ancestry.contains(selector);
        let selected = self.state_properties.iter().filter(|(selector, _)| selects(selector));
        let extras: Vec<_> = selected.flat_map(|(_, names)| names).cloned().collect();
        let script = node.get_script().map(|script| script.instance_id());
        let still_fits = extras == plan.extras && script == plan.script;
        if still_fits { None } else { Some(self.with_extras(node, extras, writer)) }
    }

    fn with_extras(&mut self, node: &Gd<Node>, extras: Vec<String>, writer: &mut TickWriter) -> Rc<Plan> {
        let script = node.get_script();
        let key = (node.get_class(), script.as_ref().map(Gd::instance_id), extras.clone());
        self.known.entry(key).or_insert_with(|| Rc::new(Plan::new(node, script, extras, writer))).clone()
    }
}

impl Plan {
    pub(super) fn has_script(&self) -> bool {
        self.script.is_some()
    }

    fn new(node: &Gd<Node>, script: Option<Gd<Script>>, extras: Vec<String>, writer: &mut TickWriter) -> Self {
        let class = StringName::from(&node.get_class());
        let classes = class_chain(&class);
        let is = |name: &str| applies(name, &classes);
        let (declared, variables) = script::declared_type(script.clone(), node, &classes);

        // A script's variable hides an engine value of the same name, such as `on_floor`.
        let from_engine = engine_table::PROPERTIES.iter().filter(|(class, ..)| is(class)).map(|row| (row.1, row.2));
        let mut wanted: Vec<_> = declared.variables.iter().map(|name| (name.as_str(), Access::Named)).collect();
        let switches = engine_table::SWITCHES.iter().filter(|[callback, ..]| node.has_method(*callback));
        let switches = switches.map(|[_, name, getter]| (*name, Access::Method(getter, Returns::Bool)));
        for (name, access) in
            from_engine.chain(switches).chain(extras.iter().map(|name| (name.as_str(), Access::Named)))
        {
            if wanted.iter().all(|(taken, _)| *taken != name) {
                wanted.push((name, access));
            }
        }
        wanted.sort_by_key(|(_, access)| !matches!(access, Access::Method(..)));
        let fields = wanted.into_iter().filter_map(|(name, access)| {
            let source = match access {
                Access::Method(method, returns) => Source::Method(Getter::of(&class, method, returns)?),
                Access::Name(method, since) if GdextBuild::since_api(since) => {
                    Source::Name(NameGetter::of(&class, method)?, name.into())
                }
                Access::Text(method) => Source::Name(NameGetter::of_string(&class, method)?, name.into()),
                Access::Playhead => Source::Playhead {
                    is_playing: Getter::of(&class, "is_playing", Returns::Bool)?,
                    position: Getter::of(&class, "get_current_animation_position", Returns::Float)?,
                },
                Access::Named | Access::Name(..) => Source::Named(name.into()),
                Access::Resource(method, resource_kind) => {
                    Source::Resource(ResourceGetter::of(&class, method, resource_kind)?, name.into())
                }
                Access::Computed(work) => Source::Computed(work),
                Access::Parameters => Source::Parameters,
                Access::Shape(resource_kind) => {
                    Source::Shape(ResourceGetter::of(&class, "get_shape", resource_kind)?, name.into())
                }
                Access::Polygon => Source::Polygon("polygon".into()),
            };
            let variable = variables.iter().find(|variable| variable.name == name);
            let storage = variable.and_then(|variable| variable.storage(node.instance_id()));
            Some(Field { name_id: writer.name_id(name), source, storage })
        });
        let fields = fields.collect();

        let of_engine = engine_table::SIGNALS.iter().filter(|(class, ..)| is(class)).map(|row| (row.1, row.2));
        let signals = declared.signals.iter().map(|name| (name.as_str(), EventKind::Signal)).chain(of_engine);
        let signals: Vec<_> = signals.map(|(name, kind)| RecordedSignal::new(name, kind, writer)).collect();

        let dimensions =
            [("Node3D", 3), ("CanvasItem", 2)].into_iter().find(|(class, _)| is(class)).map_or(0, |of| of.1);
        let ancestry = declared.inherits.clone();
        let getter_if = |classes, method, returns| is(classes).then(|| Getter::of(&class, method, returns)).flatten();
        Self {
            type_id: writer.type_id(NodeType {
                class: class.to_string(),
                dimensions,
                signals: signals.iter().map(|signal| signal.name.to_string()).collect(),
                ..declared
            }),
            spatial: Spatial::of(&class, &classes, dimensions),
            fields,
            signals,
            slide_count: getter_if("CharacterBody?D", "get_slide_collision_count", Returns::Int),
            is_playing: getter_if(engine_table::AUDIO, "is_playing", Returns::Bool),
            has_cells: is("TileMapLayer GridMap"),
            rewires: script.as_ref().is_some_and(script::rewires),
            script: script.map(|script| script.instance_id()),
            ancestry,
            extras,
        }
    }
}

impl Spatial {
    fn of(class: &StringName, classes: &[String], dimensions: i32) -> Option<Self> {
        let (transform, vector) = match dimensions {
            2 => (Returns::Transform2D, Returns::Vector2),
            3 => (Returns::Transform3D, Returns::Vector3),
            _ => return None,
        };
        let velocity = engine_table::VELOCITIES.iter().find(|(body, _)| applies(body, classes));
        Some(Self {
            transform: Getter::of(class, "get_global_transform", transform)?,
            visible: Getter::of(class, "is_visible_in_tree", Returns::Bool)?,
            velocity: velocity.and_then(|(_, method)| Getter::of(class, method, vector)),
        })
    }
}
