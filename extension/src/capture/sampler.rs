//! Records each physics tick, as deeply as the budget says, and notes a gap for each frame that is not complete.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::{Duration, Instant};

use theatre_background::{Recorder, Speed};
use theatre_engine::object_ids;
use theatre_schema::{FrameRow, GapRow};
use theatre_state::matching::Matcher;
use theatre_storage::settings::Settings;

use super::budget::{Budget, Depth, POSES_AHEAD, Policy, Poses, Work, is_long_turn};
use super::code_hints::CodeHints;
use super::frame_rows::{FrameRows, milliseconds};
use super::lanes::Lanes;
use super::node::Pass;
use super::notifications;
use super::registry::Registry;
use super::state_sampler::StateSampler;
use super::watched::Watched;
use crate::globals::SHARED;
use crate::replay;

/// The shares of a tick's time by which groups and connections, and then the active nodes, must have been read.
const STATES_SHARE: f64 = 0.35;
const ACTIVE_SHARE: f64 = 0.75;
/// The nodes leave the rest of the time to the objects, and get back what those do not need.
const NODES_SHARE: f64 = 0.6;

pub(super) struct Sampler {
    pub(super) registry: Registry,
    pub(super) budget: Budget,
    pub(super) rows: FrameRows,
    pub(super) watched: Watched,
    pub(super) last_frame: i32,
    pub(super) stepping: bool,
    pub(super) poll_interval: i32,
    /// How long Theatre has held the game since the last sample. That time does not count as the game's.
    pub(super) frozen_for: Duration,
    pub(super) recorder: Recorder,
    /// Whether the budget left out part of the last frame that was sampled.
    pub(super) is_in_gap: bool,
    pub(super) matcher: Option<Matcher>,
    state_sampler: StateSampler,
    lanes: Lanes,
    capture_interval: i32,
    last_sampled: Instant,
    /// How long the last sample took to hand over, which its own row could not include.
    handing_over: Duration,
    /// The last frame that read more than events and poses.
    last_read: i32,
    /// The last frame that did not read every pose.
    last_without_poses: i32,
    /// The values that the last sample of everything read by name or by index.
    reads: usize,
}

/// When a tick is sampled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EndOf {
    /// At the end of its process frame, after which the game goes on.
    Frame,
    /// At the end of the process frame with which a step ends.
    Step,
    /// At the tick's own end, when nobody knows yet whether a step's condition holds.
    Tick,
}

impl Sampler {
    pub(super) fn new(
        registry: Registry,
        recorder: Recorder,
        settings: &Settings,
        hints: &CodeHints,
        policy: Policy,
        first_frame: i32,
    ) -> Self {
        Self {
            state_sampler: StateSampler::new(hints, &registry, first_frame),
            registry,
            budget: Budget::new(policy, &settings.dashcam),
            rows: FrameRows::new(),
            watched: Watched::default(),
            lanes: Lanes::default(),
            last_frame: first_frame - 1,
            stepping: false,
            poll_interval: interval(settings.tracking.poll_interval.get()),
            frozen_for: Duration::ZERO,
            recorder,
            is_in_gap: false,
            matcher: None,
            capture_interval: interval(settings.dashcam.capture_interval.get()),
            last_sampled: Instant::now(),
            handing_over: Duration::ZERO,
            last_read: first_frame - 1,
            last_without_poses: -POSES_AHEAD,
            reads: 0,
        }
    }

    fn work(&self) -> Work {
        Work { nodes: self.registry.nodes.len(), active_nodes: self.lanes.active_count(), reads: self.reads }
    }

    /// Whether the next frame may turn out complete.
    pub(super) fn may_complete_next(&self) -> bool {
        let (frame, work) = (self.last_frame + 1, self.work());
        match self.budget.depth(frame, work, self.stepping) {
            Depth::Everything => true,
            Depth::InTurns(_) => self.last_without_poses < self.last_frame,
            Depth::Events(_) => self.budget.long_step(frame, work).is_some_and(|span| span.has_condition),
        }
    }

    fn depth(&mut self, frame: i32, moment: EndOf) -> Depth {
        if SHARED.has_reloaded_script.load(Relaxed) {
            self.budget.policy.is_fillable = false;
        }
        let has_trigger = self.recorder.take_trigger();
        let depth = self.budget.depth(frame, self.work(), self.stepping);
        let Some(span) = self.budget.long_step(frame, self.work()) else { return depth };
        let may_end = moment == EndOf::Step || moment == EndOf::Tick && span.has_condition;
        if may_end || has_trigger && self.budget.admits_trigger() { Depth::Everything } else { depth }
    }

    /// Does nothing if `frame` has been sampled.
    pub(super) fn sample(&mut self, frame: i32, moment: EndOf) {
        if frame <= self.last_frame {
            return;
        }
        let began = Instant::now();
        replay::flush();
        let phase = self.rows.stopwatch.enter(None, began);
        let is_due = |interval: i32| self.stepping || self.budget.freezes_at.is_some() || (frame - 1) % interval == 0;
        let captures = is_due(self.capture_interval);
        let poll_period = (self.poll_interval as u32).next_multiple_of(self.capture_interval as u32) as i32;
        let properties = is_due(poll_period);
        let pass = Pass { frame, tick_rate: self.rows.follow_tick_rate(self.last_frame), properties };
        let here = GapRow { frame, end_frame: frame, ..GapRow::default() };

        self.registry.catch_up();
        let (dropped_signals, listening) = notifications::end_tick();
        let earlier = listening + self.handing_over;
        self.state_sampler.take_script_events(&mut self.registry);
        let depth = self.depth(frame, moment);
        self.introduce_new_nodes(pass, depth);
        let mut has_read_all = false;
        if !self.stepping && self.recorder.is_overrun() {
            self.registry.writer.gap("overrun", here.clone());
            self.is_in_gap = false;
        } else if captures {
            has_read_all = self.read(pass, depth, began.checked_sub(earlier).unwrap_or(began));
            self.note_budget_gap(frame, depth, has_read_all);
        }
        if !pass.properties {
            let gap = GapRow { active_stride: self.capture_interval, quiet_stride: poll_period, ..here.clone() };
            self.registry.writer.gap("interval", gap);
        }
        if dropped_signals > 0 {
            self.registry.writer.gap("events", GapRow { count: dropped_signals as i32, ..here });
        }
        self.registry.end_tick();
        self.registry.plans.objects.end_sample(frame, &mut self.registry.writer);

        let played = (began - self.last_sampled).saturating_sub(std::mem::take(&mut self.frozen_for));
        let row = self.rows.row(pass, began, played, &self.registry.tree);
        let mut sample = self.registry.writer.close(frame);
        if let Some(matcher) = &mut self.matcher {
            object_ids::renumber(&matcher.renumber(frame, &mut sample.tick));
        }
        let finished = Instant::now();
        let cost = finished - began + earlier;
        sample.tick.frame = Some(FrameRow { sample_ms: milliseconds(cost) as f32, ..row });
        let speed = if self.stepping {
            self.budget.stepped(frame, depth, played, finished - began);
            if self.budget.long_step(frame, self.work()).is_some() { Speed::LongStep } else { Speed::Step }
        } else {
            captures.then(|| self.budget.played(has_read_all, cost));
            Speed::RealTime
        };
        self.last_frame = frame;
        SHARED.is_sample_due.store(false, Release);
        self.recorder.record(sample, speed);
        self.last_sampled = Instant::now();
        // A stepped game may have waited for the disk, which is no work.
        self.handing_over = if self.stepping { Duration::ZERO } else { self.last_sampled - finished };
        self.rows.stopwatch.enter(phase, self.last_sampled);
    }

    /// Records each new node with its groups and its pose, whatever the budget. Its other values wait for its turn.
    fn introduce_new_nodes(&mut self, pass: Pass, depth: Depth) {
        for instance in std::mem::take(&mut self.registry.new_nodes) {
            let Some(index) = self.registry.index_of(instance) else { continue };
            let Registry { nodes, plans, writer, .. } = &mut self.registry;
            let node = &mut nodes[index];
            if node.is_new() {
                node.review(plans, writer);
                node.sample_pose(pass, writer);
                self.watched.consider(node);
                if !matches!(depth, Depth::Everything | Depth::Events(Poses::None)) {
                    self.lanes.enlist(node);
                }
            }
        }
    }

    pub(super) fn review(&mut self, index: usize) {
        self.state_sampler.review(&mut self.registry, index);
    }

    /// Says whether it read everything. The tick's time counts from `began`.
    fn read(&mut self, pass: Pass, depth: Depth, began: Instant) -> bool {
        self.lanes.strides = [1; 2];
        SHARED.reads.store(0, Relaxed);
        let has_read_all = match depth {
            Depth::Everything => {
                self.state_sampler.poll(&mut self.registry, pass.frame, None);
                self.lanes.visit_all(&mut self.registry, pass);
                !pass.properties
                    || self.registry.plans.objects.read(None, &mut self.registry.writer)
                        && self.registry.settle_objects(true, None)
            }
            Depth::InTurns(time) => self.read_in_turns(pass, |share| began + time.mul_f64(share)),
            Depth::Events(poses) => {
                self.read_watched(pass);
                self.registry.follow_all_contacts();
                self.lanes.read_poses(&mut self.registry, pass, poses);
                false
            }
        };
        let reads = SHARED.reads.load(Relaxed);
        self.reads = if has_read_all && pass.properties { reads } else { reads.max(self.reads) };
        has_read_all
    }

    fn read_watched(&mut self, pass: Pass) {
        for index in self.watched.indices(&mut self.registry) {
            self.lanes.visit(&mut self.registry, index, pass);
            let Registry { nodes, plans, writer, .. } = &mut self.registry;
            if pass.properties {
                plans.objects.read_held_by(nodes[index].slots(), writer);
            }
        }
        for object in self.watched.objects().filter(|_| pass.properties) {
            self.registry.plans.objects.read_from(vec![object], &mut self.registry.writer);
        }
    }

    fn read_in_turns(&mut self, pass: Pass, deadline: impl Fn(f64) -> Instant) -> bool {
        self.read_watched(pass);
        let is_turn_of_states = self.may_complete_next() || is_long_turn(pass.frame);
        let registry = &mut self.registry;
        let has_states =
            is_turn_of_states && self.state_sampler.poll(registry, pass.frame, Some(deadline(STATES_SHARE)));
        let has_objects = pass.properties && !registry.plans.objects.is_empty();
        let nodes_share = if has_objects { NODES_SHARE } else { 1.0 };
        self.lanes.visit_active(registry, pass, deadline(ACTIVE_SHARE * nodes_share));
        let mut has_nodes = self.lanes.visit_rest(registry, pass, deadline(nodes_share));
        let end = Some(deadline(1.0));
        let read_objects = |registry: &mut Registry| registry.plans.objects.read(end, &mut registry.writer);
        let mut has_values = !pass.properties || read_objects(registry);
        if has_objects && has_values && !has_nodes {
            has_nodes = self.lanes.visit_rest(registry, pass, deadline(1.0));
            has_values = has_nodes && read_objects(registry);
        }
        if !has_nodes {
            self.last_without_poses = pass.frame;
        }
        let has_read_all = has_states && has_nodes && has_values;
        (!pass.properties || registry.settle_objects(has_read_all, end)) && has_read_all
    }

    fn note_budget_gap(&mut self, frame: i32, depth: Depth, has_read_all: bool) {
        let mut strides = self.lanes.strides;
        strides[1] = strides[1].max(self.registry.plans.objects.longest_wait as i32);
        if let Depth::Events(poses) = depth {
            strides = [frame + 1 - self.last_read; 2];
            self.last_without_poses = if poses == Poses::All { self.last_without_poses } else { frame };
        } else {
            self.last_read = frame;
        }
        let has_velocities = depth == Depth::Everything || frame - self.last_without_poses > POSES_AHEAD;
        let was_in_gap = std::mem::replace(&mut self.is_in_gap, !(has_read_all && has_velocities));
        // Only the sample after a gap shows how long the last nodes have waited.
        if self.is_in_gap || was_in_gap {
            let ([active_stride, quiet_stride], frame) = (strides, frame - i32::from(!self.is_in_gap));
            let gap = GapRow { frame, end_frame: frame, active_stride, quiet_stride, ..GapRow::default() };
            self.registry.writer.gap("budget", gap);
        }
    }

    pub(super) fn time_ms(&self, frame: i32) -> f64 {
        self.rows.time_ms(frame)
    }
}

pub(super) fn interval(ticks: u32) -> i32 {
    ticks.clamp(1, 1 << 20) as i32
}
