//! Decides when the next frame may run. It freezes the game, steps it exactly, or lets it run in real time.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use godot::classes::Engine;
use godot::prelude::*;
use theatre_schema::{FrameLength, GameState, Launch};

use crate::fixed_step::FIXED_LENGTH;
use crate::globals::SHARED;
use crate::pace::Pace;
use crate::{fixed_step, paths};

/// How often a frozen game updates its window and checks its clients.
const FROZEN_POLL: Duration = Duration::from_millis(20);

/// The process frame that is running or, between two, the coming one.
pub(crate) fn process_frame() -> i32 {
    SHARED.process_frame.load(Relaxed)
}

pub(crate) fn count_process_frame() {
    SHARED.process_frame.fetch_add(1, Relaxed);
}

/// Whether the running process frame is longer than the fixed step, and so may have more ticks than usual.
pub(crate) fn is_frame_long() -> bool {
    SHARED.is_frame_long.load(Relaxed)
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
    /// Absent if the engine times its frames itself.
    pace: Option<Pace>,
    windowed: bool,
    /// The game's own `max_physics_steps_per_frame`. After a freeze Theatre sets 1, so that the game does not catch up.
    saved_max_steps: Option<i32>,
    was_frozen: bool,
}

impl Clock {
    pub(crate) fn new(launch: Option<&Launch>, headless: bool) -> Self {
        let fps = fixed_step::fps().filter(|_| !fixed_step::is_making_a_movie());
        Self {
            frozen: launch.is_some_and(|launch| launch.starts_frozen()),
            stepping: false,
            pace: fps.map(|fps| Pace::new(fps, launch, !headless)),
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
        match &mut self.pace {
            _ if self.stepping || frame() == 0 => Duration::ZERO,
            _ if self.frozen => FROZEN_POLL,
            Some(pace) if !self.was_frozen => pace.time_to_next_frame(),
            _ => Duration::ZERO,
        }
    }

    /// Replaces the frame lengths that the game plays by itself.
    pub(crate) fn plan(&mut self, lengths: Vec<FrameLength>) {
        if let Some(pace) = &mut self.pace {
            pace.plan(lengths);
        }
    }

    /// Returns the length of the frame that is about to run. `taped` is its length in the run that is being replayed.
    pub(crate) fn frame_begins(&mut self, taped: Option<u32>) -> u32 {
        let was_frozen = std::mem::take(&mut self.was_frozen);
        if let Some(pace) = &mut self.pace {
            // The frames up to the first tick have the fixed step, because a scenario's lengths arrive after it.
            return pace.frame_begins(process_frame(), taped, !was_frozen && frame() > 0);
        }
        let mut engine = Engine::singleton();
        if was_frozen {
            self.saved_max_steps.get_or_insert(engine.get_max_physics_steps_per_frame());
            engine.set_max_physics_steps_per_frame(1);
        } else if let Some(steps) = self.saved_max_steps.take() {
            engine.set_max_physics_steps_per_frame(steps);
        }
        FIXED_LENGTH
    }
}
