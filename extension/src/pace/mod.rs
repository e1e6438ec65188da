//! Keeps a game that has `--fixed-fps` to real time. The engine would run it as fast as it can, with equal frames.
//!
//! A frame's length is given in microseconds, as in the message `FrameLength`. Whoever repeats the lengths gets the
//! same ticks and deltas.

mod engine_timer;
mod frame_limit;

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use godot::classes::Engine;
use godot::prelude::*;
use theatre_schema::{FrameLength, Launch};
use theatre_state::pacing::Pacer;

use self::engine_timer::EngineTimer;
use self::frame_limit::FrameLimit;
use crate::fixed_step::{self, FIXED_LENGTH};
use crate::globals::SHARED;

/// The engine makes no frame shorter than an eighth of the fixed step.
const SHORTEST_SHARE: f64 = 0.125;
/// The longest frame ends this share of a tick before one tick too many.
const TICK_MARGIN: f64 = 0.01;

pub(crate) struct Pace {
    fps: u32,
    /// If it is absent, all frames have the fixed step.
    timer: Option<EngineTimer>,
    limit: FrameLimit,
    pacer: Pacer,
    /// The lengths that a scenario has yet to play, after the one that it is playing.
    planned: Option<(u32, VecDeque<FrameLength>)>,
    /// The length and the start of the last frame.
    usec: u32,
    began: Instant,
    /// Whether the last frame's length came from a tape or a scenario.
    was_given: bool,
    /// When the next frame is due, and whether the game has to wait for that.
    due: Option<(Instant, bool)>,
    has_warned: bool,
}

impl Pace {
    /// Call this before the first frame.
    pub(crate) fn new(fps: u32, launch: Option<&Launch>, windowed: bool) -> Self {
        let usual = 1.0 / f64::from(fps);
        Self {
            fps,
            timer: EngineTimer::find(),
            limit: FrameLimit::new(fps, launch, windowed),
            pacer: Pacer::new(usual, usual * SHORTEST_SHARE),
            planned: None,
            usec: FIXED_LENGTH,
            began: Instant::now(),
            was_given: false,
            due: None,
            has_warned: false,
        }
    }

    /// Replaces the lengths that the game plays by itself.
    pub(crate) fn plan(&mut self, lengths: Vec<FrameLength>) {
        self.planned = (!lengths.is_empty()).then(|| (FIXED_LENGTH, lengths.into()));
    }

    pub(crate) fn time_to_next_frame(&mut self) -> Duration {
        let now = Instant::now();
        let (due, _) = *self.due.get_or_insert_with(|| {
            let is_free = self.timer.is_some() && !self.was_given;
            let period = if is_free { self.limit.period() } else { fixed_step::seconds(self.usec) };
            let due = self.began + Duration::from_secs_f64(self.pacer.interval(period));
            (due, due > now)
        });
        due.saturating_duration_since(now)
    }

    /// Sets the length of the process frame that is about to run, and returns it. `taped` is its length in the run that
    /// is being replayed. Otherwise a game that `is_running` in real time gets the time that has passed.
    pub(crate) fn frame_begins(&mut self, process_frame: i32, taped: Option<u32>, is_running: bool) -> u32 {
        let now = Instant::now();
        let elapsed = (now - std::mem::replace(&mut self.began, now)).as_secs_f64();
        let was_early = self.due.take().is_some_and(|(_, was_early)| was_early);
        self.limit.set_running(is_running);
        let picked = is_running.then(|| self.pick(elapsed, was_early));
        let given = taped.or_else(|| self.planned_length(process_frame));
        self.was_given = given.is_some();
        self.apply(given.or(picked).unwrap_or(FIXED_LENGTH));
        self.usec
    }

    fn planned_length(&mut self, process_frame: i32) -> Option<u32> {
        let (usec, coming) = self.planned.as_mut()?;
        while let Some(due) = coming.pop_front_if(|length| length.process_frame <= process_frame) {
            *usec = due.usec;
        }
        Some(*usec)
    }

    fn pick(&mut self, elapsed: f64, was_early: bool) -> u32 {
        let (engine, usual) = (Engine::singleton(), fixed_step::seconds(FIXED_LENGTH));
        let tick = 1.0 / f64::from(engine.get_physics_ticks_per_second());
        let pending = self.timer.as_ref().map_or(0.0, EngineTimer::pending_seconds);
        // With `--fixed-fps`, the engine does not limit the ticks of a frame itself.
        let longest = f64::from(engine.get_max_physics_steps_per_frame()) * tick
            - (pending - (1.0 - TICK_MARGIN) * tick).max(0.0);
        match self.pacer.next_length(elapsed, was_early, longest.max(usual)) {
            length if length == usual && self.usec == FIXED_LENGTH => FIXED_LENGTH,
            length => (length * 1e6).round() as u32,
        }
    }

    fn apply(&mut self, usec: u32) {
        if usec == FIXED_LENGTH && self.usec == FIXED_LENGTH {
            return;
        }
        let extra = fixed_step::extra_seconds(usec);
        match self.timer.as_mut().filter(|timer| timer.runs_at(self.fps)) {
            Some(timer) if usec == FIXED_LENGTH => timer.reset(),
            Some(timer) => timer.lengthen_next_frame(extra),
            None => return self.give_up(),
        }
        self.usec = usec;
        SHARED.is_frame_long.store(extra > 0.0, Relaxed);
    }

    fn give_up(&mut self) {
        self.timer = None;
        if !std::mem::replace(&mut self.has_warned, true) {
            godot_warn!(
                "Theatre cannot change the length of a frame in this version of Godot. A game that is too slow runs in \
                 slow motion, and a run with frames of other lengths does not replay. To play at the right speed, turn \
                 `replay/fixed_step` off in Project Settings."
            );
        }
    }
}
