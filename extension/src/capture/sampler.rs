//! Takes one sample after each physics tick, within the time budget. A large scene is sampled in two lanes: first the
//! active nodes, which have changed lately, and then the quiet ones. A few nodes in each tick are also reviewed, which
//! checks their groups, scripts and connections.

use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use godot::classes::performance::Monitor;
use godot::classes::{Engine, Performance};
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_schema::{FrameRow, GapRow};
use theatre_storage::settings::Settings;

use super::code_hints::CodeHints;
use super::node::Pass;
use super::notifications;
use super::registry::Registry;
use super::state_sampler::StateSampler;
use super::stopwatch::{Phase, Stopwatch};
use crate::globals::SHARED;
use crate::replay;

/// A node counts as active for this many ticks after it last changed.
const ACTIVE_TICKS: i32 = 60;
/// The shares of the budget by which the active lane, and then the quiet lane, must have finished.
const LANE_DEADLINES: [f64; 2] = [0.65, 0.85];
/// A scene with at most this many nodes is always sampled whole, so that a stall of the machine leaves no gap.
const SMALL_SCENE: usize = 256;
/// This many nodes do not fit in the processor's cache, so each is prefetched a few nodes before its turn.
const LARGE_SCENE: usize = 4096;
const PREFETCH_DISTANCE: usize = 3;
/// Each lane samples this many nodes even after its deadline. The quiet lane's must fit in the rest of the budget.
const LEAST_PER_LANE: [usize; 2] = [256, 64];
const NODES_PER_CLOCK_READ: usize = 64;
/// Every node is reviewed within this many ticks.
const REVIEW_TICKS: usize = 240;
/// At least this many nodes are reviewed in each tick.
const LEAST_REVIEWS: usize = 2;

pub(super) struct Sampler {
    pub(super) registry: Registry,
    pub(super) last_frame: i32,
    /// A stepped game is sampled in full.
    pub(super) stepping: bool,
    pub(super) poll_interval: i32,
    /// How long Theatre has held the game since the last sample. That time does not count as the game's.
    pub(super) frozen_for: Duration,
    pub(super) stopwatch: Stopwatch,
    pub(super) recorder: Recorder,
    state_sampler: StateSampler,
    engine: Gd<Engine>,
    performance: Gd<Performance>,
    capture_interval: i32,
    budget: Duration,
    started: Instant,
    last_sampled: Instant,
    /// The tick rate, and the frame and game time from which it holds.
    epoch: (f32, i32, f64),
    /// The indices at which the active lane, the quiet lane and the reviews continue.
    cursors: [usize; 3],
}

impl Sampler {
    pub(super) fn new(
        registry: Registry,
        recorder: Recorder,
        settings: &Settings,
        hints: &CodeHints,
        first_frame: i32,
    ) -> Self {
        let now = Instant::now();
        Self {
            state_sampler: StateSampler::new(hints, &registry),
            engine: Engine::singleton(),
            performance: Performance::singleton(),
            registry,
            last_frame: first_frame - 1,
            stepping: false,
            poll_interval: interval(settings.tracking.poll_interval.get()),
            frozen_for: Duration::ZERO,
            stopwatch: Stopwatch::default(),
            recorder,
            capture_interval: interval(settings.dashcam.capture_interval.get()),
            budget: Duration::from_secs_f64(settings.dashcam.sample_budget_ms / 1000.0),
            started: now,
            last_sampled: now,
            epoch: (Engine::singleton().get_physics_ticks_per_second() as f32, 0, 0.0),
            cursors: [0; 3],
        }
    }

    /// Does nothing if `frame` has been sampled.
    pub(super) fn sample(&mut self, frame: i32) {
        if frame <= self.last_frame {
            return;
        }
        let began = Instant::now();
        replay::flush();
        let phase = self.stopwatch.enter(None, began);
        let tick_rate = self.engine.get_physics_ticks_per_second() as f32;
        let is_due = |interval: i32| self.stepping || (frame - 1) % interval == 0;
        let captures = is_due(self.capture_interval);
        let poll_period = (self.poll_interval as u32).next_multiple_of(self.capture_interval as u32) as i32;
        let pass = Pass { frame, tick_rate, properties: is_due(poll_period) };
        let here = GapRow { frame, end_frame: frame, ..GapRow::default() };

        self.registry.catch_up();
        self.state_sampler.take_script_events(&mut self.registry);
        self.sample_new_nodes(pass);
        if !self.stepping && self.recorder.is_overrun() {
            self.registry.writer.gap("overrun", here.clone());
        } else if captures {
            self.review_some();
            if !self.registry.nodes.is_empty() {
                self.state_sampler.poll(&mut self.registry);
            }
            self.sample_lanes(pass, began);
        }
        if !pass.properties {
            let gap = GapRow { active_stride: self.capture_interval, quiet_stride: poll_period, ..here.clone() };
            self.registry.writer.gap("interval", gap);
        }
        if let dropped @ 1.. = notifications::take_dropped_signals() {
            self.registry.writer.gap("events", GapRow { count: dropped as i32, ..here });
        }
        self.registry.end_tick();
        self.registry.plans.roots.heap.end_sample();

        let mut sample = self.registry.writer.close(frame);
        sample.tick.frame = Some(self.frame_row(pass, began));
        self.last_frame = frame;
        SHARED.is_sample_due.store(false, Release);
        self.recorder.record(sample, self.stepping);
        self.last_sampled = Instant::now();
        self.stopwatch.enter(phase, self.last_sampled);
    }

    /// A new node is read in full whatever the budget.
    fn sample_new_nodes(&mut self, pass: Pass) {
        for instance in std::mem::take(&mut self.registry.new_nodes) {
            let Registry { nodes, .. } = &self.registry;
            if let Some(index) = self.registry.index_of(instance).filter(|index| nodes[*index].sampled == 0) {
                self.review(index);
                self.sample_node(index, pass);
            }
        }
    }

    pub(super) fn review(&mut self, index: usize) {
        self.state_sampler.review(&mut self.registry, index);
    }

    fn review_some(&mut self) {
        let count = self.registry.nodes.len();
        for _ in 0..(count / REVIEW_TICKS + LEAST_REVIEWS).min(count) {
            self.cursors[2] = (self.cursors[2] + 1) % count;
            self.review(self.cursors[2]);
        }
    }

    #[inline]
    fn sample_node(&mut self, index: usize, pass: Pass) {
        let Registry { nodes, plans, writer, .. } = &mut self.registry;
        if nodes[index].sample(pass, plans, writer) {
            self.registry.follow_contacts(index);
        }
    }

    fn sample_lanes(&mut self, pass: Pass, began: Instant) {
        let count = self.registry.nodes.len();
        if self.stepping || count <= SMALL_SCENE {
            return (0..count).for_each(|index| {
                if count >= LARGE_SCENE && index + PREFETCH_DISTANCE < count {
                    self.registry.nodes[index + PREFETCH_DISTANCE].prefetch();
                }
                if self.registry.nodes[index].sampled < pass.frame {
                    self.sample_node(index, pass);
                }
            });
        }
        let [active, quiet] =
            [0, 1].map(|lane| self.sample_lane(lane, pass, began + self.budget.mul_f64(LANE_DEADLINES[lane])));
        let stride = active.0.max(quiet.0);
        let is_complete = active.1 && quiet.1;
        if !is_complete || stride > self.capture_interval {
            let end_frame = pass.frame - i32::from(is_complete);
            let frame = (pass.frame - stride + 1).min(end_frame);
            let gap = GapRow { frame, end_frame, active_stride: active.0, quiet_stride: quiet.0, ..GapRow::default() };
            self.registry.writer.gap("budget", gap);
        }
    }

    /// Samples a lane's nodes, starting where it last stopped. It returns the most ticks that a node had waited, and
    /// whether it reached every node.
    fn sample_lane(&mut self, lane: usize, pass: Pass, deadline: Instant) -> (i32, bool) {
        let count = self.registry.nodes.len();
        let start = self.cursors[lane].min(count);
        let (mut stride, mut done) = (1, 0);
        for (seen, index) in (start..count).chain(0..start).enumerate() {
            if seen % NODES_PER_CLOCK_READ == 0 && done >= LEAST_PER_LANE[lane] && Instant::now() > deadline {
                self.cursors[lane] = index;
                return (stride, false);
            }
            let node = &self.registry.nodes[index];
            let is_quiet = node.changed == 0 || node.sampled - node.changed > ACTIVE_TICKS;
            if usize::from(is_quiet) == lane && node.sampled < pass.frame {
                stride = stride.max(pass.frame - node.sampled);
                done += 1;
                self.sample_node(index, pass);
            }
        }
        (stride, true)
    }

    pub(super) fn time_ms(&self, frame: i32) -> f64 {
        let (tick_rate, since_frame, since_ms) = self.epoch;
        since_ms + f64::from(frame - since_frame) * 1000.0 / f64::from(tick_rate)
    }

    fn frame_row(&mut self, pass: Pass, began: Instant) -> FrameRow {
        if pass.tick_rate != self.epoch.0 {
            self.epoch = (pass.tick_rate, self.last_frame, self.time_ms(self.last_frame));
        }
        let monitor = |monitor| self.performance.get_monitor(monitor);
        let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
        FrameRow {
            frame: pass.frame,
            time_ms: self.time_ms(pass.frame),
            wall_ms: milliseconds(began - self.started),
            tick_ms: milliseconds((began - self.last_sampled).saturating_sub(std::mem::take(&mut self.frozen_for)))
                as f32,
            process_ms: milliseconds(self.stopwatch.take(Phase::Process)) as f32,
            physics_ms: milliseconds(self.stopwatch.take(Phase::Physics)) as f32,
            fps: monitor(Monitor::TIME_FPS) as f32,
            node_count: monitor(Monitor::OBJECT_NODE_COUNT) as i32,
            orphan_count: monitor(Monitor::OBJECT_ORPHAN_NODE_COUNT) as i32,
            object_count: monitor(Monitor::OBJECT_COUNT) as i32,
            draw_calls: monitor(Monitor::RENDER_TOTAL_DRAW_CALLS_IN_FRAME) as i32,
            memory_bytes: monitor(Monitor::MEMORY_STATIC) as i64,
            paused: self.registry.tree.is_paused(),
            time_scale: Some(self.engine.get_time_scale() as f32),
            sample_ms: milliseconds(began.elapsed()) as f32,
        }
    }
}

pub(super) fn interval(ticks: u32) -> i32 {
    ticks.clamp(1, 1 << 20) as i32
}
