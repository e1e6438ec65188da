//! Decides when the next frame may run. It freezes the game, steps it exactly, and keeps a fixed step at real-time
//! pace.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use godot::classes::{Engine, RenderingServer};
use godot::prelude::*;
use theatre_schema::{GameState, Launch};

use crate::globals::SHARED;
use crate::{fixed_step, paths};

/// How often a frozen game updates its window and checks its clients.
const FROZEN_POLL: Duration = Duration::from_millis(20);
/// A game that is further behind than this gives up the lost time, so that it never runs visibly fast.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(250);
/// However far behind it is, a game draws again after this long, or after as long as its last drawn frame took.
const LONGEST_UNDRAWN: Duration = Duration::from_millis(33);
/// A frame may be late by this share of its period. Without that, a 59.94 Hz display would skip a drawn frame now and
/// then.
const SLACK: f64 = 0.005;

/// The process frame that is running or, between two, the coming one.
pub(crate) fn process_frame() -> i32 {
    SHARED.process_frame.load(Relaxed)
}

pub(crate) fn count_process_frame() {
    SHARED.process_frame.fetch_add(1, Relaxed);
}

/// The count of physics ticks since the game started.
pub(crate) fn frame() -> i32 {
    Engine::singleton().get_physics_frames() as i32
}

pub(crate) fn tick_rate() -> u32 {
    Engine::singleton().get_physics_ticks_per_second() as u32
}

pub(crate) struct Clock {
    pub(crate) frozen: bool,
    pub(crate) stepping: bool,
    /// Holds a game with `--fixed-fps` to real time, because the engine would run it as fast as it can.
    pace: Option<Pace>,
    windowed: bool,
    /// The game's own `max_physics_steps_per_frame`. After a freeze Theatre sets 1, so that the game does not catch up.
    saved_max_steps: Option<i32>,
    was_frozen: bool,
}

struct Pace {
    period: Duration,
    due: Instant,
    frame_began: Instant,
    draw_by: Instant,
    skipping_draws: bool,
}

impl Clock {
    pub(crate) fn new(launch: Option<&Launch>, headless: bool) -> Self {
        let now = Instant::now();
        let period =
            fixed_step::fps().filter(|_| !fixed_step::is_making_a_movie()).map(|fps| Duration::from_secs(1) / fps);
        Self {
            frozen: launch.is_some_and(|launch| launch.starts_frozen()),
            stepping: false,
            pace: period.map(|period| Pace { period, due: now, frame_began: now, draw_by: now, skipping_draws: false }),
            windowed: !headless,
            saved_max_steps: None,
            was_frozen: false,
        }
    }

    pub(crate) fn state(&self) -> GameState {
        let (frozen, headless, scene) = (self.frozen, !self.windowed, paths::scene_file());
        GameState { frame: frame(), tick_rate: tick_rate(), frozen, headless, scene, ..GameState::default() }
    }

    /// During a step, frames run as fast as they can.
    pub(crate) fn begin_step(&mut self) {
        (self.frozen, self.stepping) = (true, true);
    }

    pub(crate) fn end_step(&mut self) {
        self.stepping = false;
    }

    pub(crate) fn time_to_next_frame(&mut self) -> Duration {
        self.was_frozen |= self.frozen || self.stepping;
        match &self.pace {
            _ if self.stepping || frame() == 0 => Duration::ZERO,
            _ if self.frozen => FROZEN_POLL,
            Some(pace) if !self.was_frozen => pace.due.saturating_duration_since(Instant::now()),
            _ => Duration::ZERO,
        }
    }

    pub(crate) fn frame_begins(&mut self) {
        let was_frozen = std::mem::take(&mut self.was_frozen);
        let mut engine = Engine::singleton();
        if let Some(pace) = &mut self.pace {
            pace.advance(was_frozen, self.windowed);
        } else if was_frozen {
            self.saved_max_steps.get_or_insert(engine.get_max_physics_steps_per_frame());
            engine.set_max_physics_steps_per_frame(1);
        } else if let Some(steps) = self.saved_max_steps.take() {
            engine.set_max_physics_steps_per_frame(steps);
        }
    }
}

impl Pace {
    fn advance(&mut self, was_frozen: bool, windowed: bool) {
        let now = Instant::now();
        let behind =
            if was_frozen { Duration::ZERO } else { now.saturating_duration_since(self.due).min(LONGEST_CATCH_UP) };
        self.due = now - behind.saturating_sub(self.period.mul_f64(SLACK)) + self.period;
        if !self.skipping_draws {
            self.draw_by = now + LONGEST_UNDRAWN.max((now - self.frame_began).min(LONGEST_CATCH_UP));
        }
        self.frame_began = now;
        // Every frame has the same delta, so a slow renderer would slow the game unless some frames are not drawn.
        let skip = windowed && behind > self.period.mul_f64(1.5) && now < self.draw_by;
        if skip != self.skipping_draws {
            self.skipping_draws = skip;
            RenderingServer::singleton().set_render_loop_enabled(!skip);
        }
    }
}
