//! Records the state that belongs to no node: static variables, the tree's timers and tweens, the audio buses, and
//! which nodes have the focus, are hovered or are the current cameras.

use godot::classes::{AudioServer, ResourceLoader, SceneTreeTimer, Script, Tween, Window};
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{State, Variant as Value};

use super::objects::{Heap, Place, Slot};
use super::sound::BusWatch;
use super::states::{GAME, Section, States, state};
use super::writer::TickWriter;
use crate::raw;
use crate::script_variables::StaticVariable;

const MOST_TIMERS: usize = 512;
const ROLES: [&str; 4] = ["focus", "hover", "camera_2d", "camera_3d"];

pub(super) struct GameWide {
    statics: Vec<Statics>,
    /// Each timer or tween, with the line that created it and its last recorded state.
    timers: Vec<(InstanceId, String, Option<Value>)>,
    audio: Gd<AudioServer>,
    buses: BusWatch,
    current: [Option<i32>; 4],
}

struct Statics {
    path: GString,
    /// Only the id is kept, because a reference would keep the script and its values alive.
    script: Option<InstanceId>,
    /// Each variable with its name, and its place once the script has been loaded.
    variables: Vec<(String, StaticVariable, Option<Place>, Slot)>,
}

impl GameWide {
    pub(super) fn new(statics: &[(String, Vec<String>)]) -> Self {
        let unread = |name: &String| (name.clone(), StaticVariable::named(name), None, Slot::default());
        let of_script = |(path, names): &(String, Vec<String>)| Statics {
            path: path.into(),
            script: None,
            variables: names.iter().map(unread).collect(),
        };
        let (statics, audio) = (statics.iter().map(of_script).collect(), AudioServer::singleton());
        Self { statics, timers: Vec::new(), audio, buses: BusWatch::default(), current: [None; 4] }
    }

    /// Starts to record a timer or a tween that `line` has just created.
    pub(super) fn add(&mut self, object: InstanceId, line: String) {
        if self.timers.len() < MOST_TIMERS {
            self.timers.push((object, line, None));
        }
    }

    pub(super) fn poll_timers(&mut self, states: &mut States) {
        self.timers.retain_mut(|(id, line, known)| poll_timer(*id, line, known, states));
    }

    /// `current` has the ids of the nodes that [`current_nodes`] gives.
    pub(super) fn poll(&mut self, current: [Option<i32>; 4], heap: &mut Heap, writer: &mut TickWriter) {
        self.statics.iter_mut().enumerate().for_each(|(index, statics)| statics.poll(index, heap, writer));
        let states = &mut writer.states;
        self.poll_timers(states);
        self.buses.poll(&self.audio, states);
        if std::mem::replace(&mut self.current, current) != current {
            let roles = ROLES.into_iter().zip(current).filter(|(_, node_id)| node_id.is_some());
            let roles = roles.map(|(role, node_id)| state("current", node_id, role));
            states.replace(GAME, Section::Current, roles.collect());
        }
    }
}

pub(super) fn current_nodes(root: &Window) -> [Option<InstanceId>; 4] {
    [
        root.gui_get_focus_owner().map(|node| node.instance_id()),
        root.gui_get_hovered_control().map(|node| node.instance_id()),
        root.get_camera_2d().map(|node| node.instance_id()),
        root.get_camera_3d().map(|node| node.instance_id()),
    ]
}

/// Records the state of a timer or a tween, and says whether it is still alive.
fn poll_timer(id: InstanceId, line: &str, known: &mut Option<Value>, states: &mut States) -> bool {
    let object = Gd::<RefCounted>::try_from_instance_id(id).ok();
    let now = object.and_then(|object| match object.try_cast::<Tween>().map_err(Gd::try_cast::<SceneTreeTimer>) {
        Ok(tween) => {
            let is_alive = tween.is_valid() && tween.get_loops_left() != 0;
            is_alive.then(|| ("tween", Value::boolean(tween.is_running())))
        }
        Err(timer) => {
            let left = timer.ok().map(|timer| timer.get_time_left()).filter(|left| *left > 0.0)?;
            Some(("timer", known.clone().unwrap_or(Kind::Real(left).into())))
        }
    });
    let value = now.as_ref().map(|(_, value)| value.clone());
    if value != *known {
        let timers = now.map(|(kind, value)| State {
            object_id: Some(id.to_i64()),
            source: line.into(),
            value: Some(value),
            ..state(kind, None, "")
        });
        states.replace(GAME, Section::TimerOrTween(id.to_i64()), Vec::from_iter(timers));
        *known = value;
    }
    known.is_some()
}

impl Statics {
    fn poll(&mut self, script_index: usize, heap: &mut Heap, writer: &mut TickWriter) {
        let script = self.loaded();
        for (index, (name, variable, place, slot)) in self.variables.iter_mut().enumerate() {
            let (class, key) = (script.as_ref().and_then(|script| variable.class(script)), &variable.key);
            let holder = class.as_ref().and_then(Variant::object_id_unchecked);
            if let Some(unloaded) = place.take_if(|place| Some(place.holder) != holder) {
                std::mem::take(slot).end(unloaded, heap, writer);
            }
            let Some((class, holder)) = class.zip(holder) else { continue };
            let mut name_id = || writer.name_id(&format!("{}:{name}", self.path));
            let place = *place.get_or_insert_with(|| Place { holder_id: 0, holder, name_id: name_id() });
            let row = raw::with_member(&class, key, |value| slot.update((place, key), value, heap, writer));
            if let Some(value @ Some(_)) = row {
                let variable =
                    State { source: self.path.to_string(), value, ..state("static", None, name.to_string()) };
                writer.states.replace(GAME, Section::Static(script_index, index), vec![variable]);
            }
        }
    }

    /// Gives the script once it is loaded. A script that another thread is still compiling must not be touched.
    fn loaded(&mut self) -> Option<Variant> {
        if let Some(script) = self.script.and_then(|id| Gd::<Object>::try_from_instance_id(id).ok()) {
            return Some(script.to_variant());
        }
        let script = ResourceLoader::singleton().get_cached_ref(&self.path)?.try_cast::<Script>().ok()?;
        self.script = Some(script.instance_id()).filter(|_| script.can_instantiate());
        self.script.map(|_| script.to_variant())
    }
}
