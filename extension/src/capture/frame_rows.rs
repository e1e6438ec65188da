//! Makes each tick's row of the table `frames`.

use std::time::{Duration, Instant};

use godot::classes::performance::Monitor;
use godot::classes::{Engine, Performance, SceneTree};
use godot::prelude::*;
use theatre_schema::FrameRow;

use super::node::Pass;
use super::stopwatch::{Phase, Stopwatch};

pub(super) struct FrameRows {
    pub(super) stopwatch: Stopwatch,
    engine: Gd<Engine>,
    performance: Gd<Performance>,
    started: Instant,
    /// The tick rate, and the frame and game time from which it holds.
    epoch: (f32, i32, f64),
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

impl FrameRows {
    pub(super) fn new() -> Self {
        let engine = Engine::singleton();
        Self {
            stopwatch: Stopwatch::default(),
            epoch: (engine.get_physics_ticks_per_second() as f32, 0, 0.0),
            engine,
            performance: Performance::singleton(),
            started: Instant::now(),
        }
    }

    /// Gives the tick rate, which holds for the frames after `last_frame`.
    pub(super) fn follow_tick_rate(&mut self, last_frame: i32) -> f32 {
        let tick_rate = self.engine.get_physics_ticks_per_second() as f32;
        if tick_rate != self.epoch.0 {
            self.epoch = (tick_rate, last_frame, self.time_ms(last_frame));
        }
        tick_rate
    }

    pub(super) fn time_ms(&self, frame: i32) -> f64 {
        let (tick_rate, since_frame, since_ms) = self.epoch;
        since_ms + f64::from(frame - since_frame) * 1000.0 / f64::from(tick_rate)
    }

    /// Leaves out `sample_ms`, which is known only when the sample is finished.
    pub(super) fn row(&mut self, pass: Pass, ended: Instant, played: Duration, tree: &SceneTree) -> FrameRow {
        let monitor = |monitor| self.performance.get_monitor(monitor);
        FrameRow {
            frame: pass.frame,
            time_ms: self.time_ms(pass.frame),
            wall_ms: milliseconds(ended - self.started),
            tick_ms: milliseconds(played) as f32,
            process_ms: milliseconds(self.stopwatch.take(Phase::Process)) as f32,
            physics_ms: milliseconds(self.stopwatch.take(Phase::Physics)) as f32,
            fps: monitor(Monitor::TIME_FPS) as f32,
            node_count: monitor(Monitor::OBJECT_NODE_COUNT) as i32,
            orphan_count: monitor(Monitor::OBJECT_ORPHAN_NODE_COUNT) as i32,
            object_count: monitor(Monitor::OBJECT_COUNT) as i32,
            draw_calls: monitor(Monitor::RENDER_TOTAL_DRAW_CALLS_IN_FRAME) as i32,
            memory_bytes: monitor(Monitor::MEMORY_STATIC) as i64,
            paused: tree.is_paused(),
            time_scale: Some(self.engine.get_time_scale() as f32),
            sample_ms: 0.0,
        }
    }
}
