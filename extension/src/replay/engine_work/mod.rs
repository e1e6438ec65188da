//! Makes the work that the engine does on its own threads reach the game in a frame that a replay can repeat.
//!
//! A game in real time gets each result when it is ready, and the tape notes the frame. A stepped game and a replay
//! wait for the work.

mod bakes;
mod loads;
mod map_builds;
mod navigation_calls;
mod noise;
mod pool_gate;
mod schedule;
mod servers;

use godot::classes::SceneTree;
use godot::prelude::*;
use theatre_background::Recorder;

pub(super) use self::schedule::set_stepped;

/// The engine's work is followed until this value is dropped.
pub(super) struct EngineWork;

impl EngineWork {
    /// Call this when the tape is open, before the game's first script runs. `code` has the paths and texts of
    /// the scripts.
    pub(super) fn open(recorder: &Recorder, is_stepped: bool, code: &[(String, String)]) -> Self {
        schedule::open(recorder, is_stepped);
        map_builds::open(code.iter().any(|(_, text)| text.contains("NavigationServer")));
        bakes::open();
        noise::open();
        Self
    }

    pub(super) fn listen(&self, tree: &Gd<SceneTree>) {
        let on_added = |arguments: &[&Variant]| {
            arguments.iter().filter_map(|node| node.try_to().ok()).for_each(|node| map_builds::node_added(&node));
        };
        tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
        tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", |_| map_builds::tick_begins()));
        tree.clone().connect("process_frame", &Callable::from_fn("Theatre", |_| noise::processing_begins()));
    }

    pub(super) fn frame_ended(&self) {
        loads::frame_ended();
        bakes::frame_ended();
        noise::frame_ended();
        navigation_calls::free_stand_ins(|target| !target.lookup_validity());
    }
}

impl Drop for EngineWork {
    fn drop(&mut self) {
        noise::close();
        bakes::close();
        map_builds::close();
        navigation_calls::free_stand_ins(|_| true);
        schedule::close();
    }
}

/// Describes each piece of work that has not reached the game yet.
pub(crate) fn unfinished_engine_work() -> Vec<String> {
    [loads::unfinished(), bakes::unfinished(), noise::unfinished()].concat()
}
