//! The engine builds a navigation map on a thread, in stages, and applies each stage in the first tick after it is
//! done. During a build this module slows fast ticks down, so that each stage takes one tick, as it does in real time.
//! A stage that takes longer can still arrive in a different tick in each run.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use godot::classes::{Engine, NavigationServer2D, NavigationServer3D, SceneTree};
use godot::prelude::*;
use theatre_schema::RecordedSignal;

use super::tape::{record_signal, with_tape};
use crate::clock;
use crate::globals::{Guard, SHARED};

pub(super) const MAP_CHANGED: &str = "map_changed";
const TICKS_PER_BUILD: i32 = 4;
/// The least time between two ticks. A real-time game of up to 120 ticks a second is never delayed by it.
const SPACING: Duration = Duration::from_millis(8);
/// The spacing after `MAX_FULL_WAITS` waits, so that a game which keeps changing its map can still run fast.
const SHORT_SPACING: Duration = Duration::from_micros(500);
const MAX_FULL_WAITS: u32 = 400;

fn builds() -> Guard<Builds> {
    SHARED.navigation_builds.lock()
}

#[derive(Default)]
struct Builds {
    /// The last tick of the build that a new region has started.
    until: i32,
    /// The ticks by which the recorded run's maps had changed.
    taped: VecDeque<i32>,
    last_tick: Option<Instant>,
    waits: u32,
}

pub(super) struct Navigation {
    on_change: Callable,
}

impl Navigation {
    pub(super) fn listen(tree: &Gd<SceneTree>) -> Self {
        builds().taped = with_tape(|tape| tape.find_emission_ticks(MAP_CHANGED)).unwrap_or_default();
        tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", |_| slow_down_ticks()));
        let recorded = || RecordedSignal { signal: MAP_CHANGED.into(), ..RecordedSignal::default() };
        let on_change = Callable::from_fn("Theatre", move |_| record_signal(recorded()));
        servers().for_each(|mut server| _ = server.connect(MAP_CHANGED, &on_change));
        Self { on_change }
    }
}

impl Drop for Navigation {
    fn drop(&mut self) {
        // The servers outlive this library, so they must not keep its callable.
        servers().for_each(|mut server| server.disconnect(MAP_CHANGED, &self.on_change));
    }
}

pub(super) fn region_added() {
    builds().until = clock::frame() + TICKS_PER_BUILD;
}

fn servers() -> impl Iterator<Item = Gd<Object>> {
    ["NavigationServer2D", "NavigationServer3D"].into_iter().filter_map(|name| Engine::singleton().get_singleton(name))
}

fn slow_down_ticks() {
    let (mut builds, frame) = (builds(), clock::frame());
    while builds.taped.pop_front_if(|tick| *tick < frame).is_some() {}
    // Tiles and scripts make regions that have no node.
    let is_first_build = frame <= TICKS_PER_BUILD
        && !(NavigationServer2D::singleton().get_maps().is_empty()
            && NavigationServer3D::singleton().get_maps().is_empty());
    let is_taped = builds.taped.front().is_some_and(|tick| *tick <= frame + TICKS_PER_BUILD);
    if !(is_first_build || is_taped || frame <= builds.until) {
        builds.last_tick = None;
        return;
    }
    let spacing = if builds.waits < MAX_FULL_WAITS { SPACING } else { SHORT_SPACING };
    let spacing = if is_taped { spacing * 4 } else { spacing };
    if let Some(last) = builds.last_tick {
        builds.waits += 1;
        thread::sleep(spacing.saturating_sub(last.elapsed()));
    }
    builds.last_tick = Some(Instant::now());
}
