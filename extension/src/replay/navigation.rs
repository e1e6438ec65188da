//! The engine builds a navigation map on a thread, in stages, and takes each stage up in the first tick after it is
//! done. Ticks that follow each other quickly are spaced out meanwhile, so that each stage takes one, as it does in
//! real time. A map that takes longer than that is still late by chance.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use godot::classes::{Engine, NavigationServer2D, NavigationServer3D, SceneTree};
use godot::prelude::*;
use theatre_schema::Echo;

use super::tape::with_tape;
use crate::clock;
use crate::globals::{Guard, SHARED};

pub(super) const MAP_CHANGED: &str = "map_changed";
const TICKS_OF_A_BUILD: i32 = 4;
/// It costs a game in real time nothing, up to 120 ticks a second.
const SPACING: Duration = Duration::from_millis(8);
/// A game that changes its map all the time is not to be held to real time.
const SPACING_ONCE_COMMON: Duration = Duration::from_micros(500);
const MOST_FULL_WAITS: u32 = 400;

fn builds() -> Guard<Builds> {
    SHARED.navigation_builds.lock()
}

#[derive(Default)]
struct Builds {
    /// The last tick of one that a new region has begun.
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
        builds().taped = with_tape(|tape| tape.ticks_of(MAP_CHANGED)).unwrap_or_default();
        tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", |_| space_out()));
        let echo = || Echo { signal: MAP_CHANGED.into(), ..Echo::default() };
        let on_change = Callable::from_fn("Theatre", move |_| _ = with_tape(|tape| tape.written.echoes.push(echo())));
        servers().for_each(|mut server| _ = server.connect(MAP_CHANGED, &on_change));
        Self { on_change }
    }
}

impl Drop for Navigation {
    fn drop(&mut self) {
        // They outlive the library.
        servers().for_each(|mut server| server.disconnect(MAP_CHANGED, &self.on_change));
    }
}

pub(super) fn region_added() {
    builds().until = clock::frame() + TICKS_OF_A_BUILD;
}

fn servers() -> impl Iterator<Item = Gd<Object>> {
    ["NavigationServer2D", "NavigationServer3D"].into_iter().filter_map(|name| Engine::singleton().get_singleton(name))
}

fn space_out() {
    let (mut builds, frame) = (builds(), clock::frame());
    while builds.taped.pop_front_if(|tick| *tick < frame).is_some() {}
    // Tiles and scripts make regions that have no node.
    let is_first_build = frame <= TICKS_OF_A_BUILD
        && !(NavigationServer2D::singleton().get_maps().is_empty()
            && NavigationServer3D::singleton().get_maps().is_empty());
    let is_taped = builds.taped.front().is_some_and(|tick| *tick <= frame + TICKS_OF_A_BUILD);
    if !(is_first_build || is_taped || frame <= builds.until) {
        builds.last_tick = None;
        return;
    }
    let spacing = if builds.waits < MOST_FULL_WAITS { SPACING } else { SPACING_ONCE_COMMON };
    let spacing = if is_taped { spacing * 4 } else { spacing };
    if let Some(last) = builds.last_tick {
        builds.waits += 1;
        thread::sleep(spacing.saturating_sub(last.elapsed()));
    }
    builds.last_tick = Some(Instant::now());
}
