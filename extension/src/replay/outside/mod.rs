//! Logs what a run reads from files, servers, programs and its environment, and gives that back in a replay.
//!
//! These may hold tokens and passwords, and may be large. So the log is in the store, and the tape only counts its
//! entries.

mod accesses;
mod calls;
mod files;
mod folders;
mod http;
mod log;
mod places;
mod streams;
mod system;

use godot::classes::SceneTree;
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_schema::{Launch, ReplayPlan};
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::Store;
use theatre_storage::time::unix_ms;

use self::files::RunFiles;
pub(crate) use self::http::pending_requests;
pub(crate) use self::log::note_interference;
use self::places::Places;
pub(crate) use self::system::running_programs;
use super::tape::with_tape;
use crate::startup;

/// Call this before the game's first script runs. `game_id` is absent if the run is not recorded.
pub(super) fn open(
    launch: Option<&Launch>,
    state: &StateDir,
    recorder: &Recorder,
    game_id: Option<String>,
    plan: Option<&ReplayPlan>,
) {
    let (store, isolation) = (Store::of(state), launch.and_then(|launch| launch.isolation.as_ref()));
    let recorded = plan.map(|plan| store.outside_reads(&plan.game_id));
    files::open(RunFiles {
        places: Places::new(startup::own_project(launch), isolation, recorded.as_deref().unwrap_or_default()),
        store,
        recorder: game_id.is_some().then(|| recorder.clone()),
        edited: plan.iter().flat_map(|plan| plan.edited_files.clone()).collect(),
        began_unix_ms: unix_ms(),
    });
    log::open(state, game_id, recorded, plan.is_some_and(|plan| plan.is_same_code));
}

/// Follows the run from frame to frame.
pub(super) struct OutsideReads {
    count_on_tape: u32,
}

impl OutsideReads {
    /// Call this when the tape is open, before the first scene is loaded.
    pub(super) fn begin() -> Self {
        system::follow_locale();
        // Every run logs its locale. A clip whose run read nothing else lacks nothing worth a note without the store.
        Self { count_on_tape: log::count() }
    }

    pub(super) fn listen(&self, tree: &Gd<SceneTree>) {
        let on_added = |arguments: &[&Variant]| {
            arguments.first().and_then(|node| node.try_to().ok()).into_iter().for_each(calls::follow_connections);
        };
        tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
    }

    pub(super) fn frame_ended(&mut self) {
        http::forget_cancelled();
        files::settle_writes();
        let count = log::count();
        if std::mem::replace(&mut self.count_on_tape, count) != count {
            with_tape(|tape| tape.written.outside_reads = Some(count));
        }
    }
}

/// Call this when the main loop ends, and again when the scenes are gone, since a game may save as they leave the tree.
pub(crate) fn finish_outside_reads() {
    files::settle_writes();
    log::close();
}
