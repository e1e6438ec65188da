//! Records the state that belongs to no node: static variables, the tree's timers and tweens, the audio buses, and
//! which nodes have the focus, are hovered or are the current cameras.

use godot::classes::{AudioServer, ResourceLoader, SceneTreeTimer, Script, Tween, Window};
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{State, Variant as Value};

use super::fingerprint::Fingerprint;
use super::heap::brief;
use super::roots::{RootLink, Roots};
use super::sound::BusWatch;
use super::states::{GAME, Section, States, state};
use crate::raw;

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
    variables: Vec<(StringName, Fingerprint, RootLink)>,
}

impl GameWide {
    pub(super) fn new(statics: &[(String, Vec<String>)]) -> Self {
        let unread = |name: &String| (name.into(), Fingerprint::UNREAD, RootLink::default());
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
    pub(super) fn poll(&mut self, current: [Option<i32>; 4], roots: &mut Roots, states: &mut States) {
        self.statics.iter_mut().enumerate().for_each(|(index, statics)| statics.poll(index, roots, states));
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
    fn poll(&mut self, script_index: usize, roots: &mut Roots, states: &mut States) {
        let Some(script) = self.loaded() else { return };
        for (index, (name, known, root)) in self.variables.iter_mut().enumerate() {
            raw::with_member(&script, name, |value| {
                let fingerprint = root.content(Fingerprint::of_content(value), value, roots);
                if std::mem::replace(known, fingerprint) != fingerprint {
                    let (source, value) = (self.path.to_string(), Some(brief(value)));
                    let variable = State { source, value, ..state("static", None, name.to_string()) };
                    states.replace(GAME, Section::Static(script_index, index), vec![variable]);
                }
            });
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
