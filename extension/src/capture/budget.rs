//! Decides how much of the game each tick reads. What is left out becomes a gap, which a replay can fill.
//!
//! Whether a game is cheap enough to be sampled in full is decided by counting work, and not by the clock, so that a busy
//! machine gives a small game no gaps.

use std::time::{Duration, Instant};

use theatre_storage::settings::Dashcam;

/// A step is sampled in full if that takes about this long in all.
const SHORT_STEP: Duration = Duration::from_millis(25);
/// The share of the game's own time that a longer step spends on complete samples.
const STEP_SHARE: f64 = 0.03;
/// A derived velocity needs the position of the frame before, and telling it from a teleport needs one more.
pub(super) const POSES_AHEAD: i32 = 2;
/// The most errors and markers in one step whose frames are sampled for their sake.
const TRIGGERS_PER_STEP: u32 = 16;
/// A step that may end at any tick follows every pose in a scene up to this size, and otherwise those of active nodes.
const FOLLOWED_POSES: usize = 1024;

/// In real time, a game whose counted work is within this share of the budget is sampled without a deadline.
const SMALL_GAME_SHARE: f64 = 0.05;
/// The share of the budget that the median tick must keep to.
const USUAL_SHARE: f64 = 0.25;
/// The deadlines, as shares of the budget, of a game that does not fit in the usual share and of one that does. The rest
/// is for finishing the tick.
const EARLY_DEADLINE: f64 = 0.17;
const LATE_DEADLINE: f64 = 0.6;
const TICKS_PER_LONG_TURN: i32 = 4;
/// The deadline and the size of a small scene in a run whose gaps cannot be filled.
const THOROUGH_DEADLINE: f64 = 0.85;
const THOROUGH_SMALL_SCENE: usize = 256;
/// A game that has fitted for a while keeps the later deadline for half this many slow ticks.
const BEST_FIT: u32 = 8;
/// This many nodes are visited between two looks at the clock, and so at least this many in every tick.
const NODES_PER_CLOCK_READ: usize = 4;

/// What the launch says about how a run is to be sampled.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// Whether a replay can be expected to fill the run's gaps. Replays and other hidden games are never filled.
    pub(crate) is_fillable: bool,
    /// See `Launch.Replay`.
    pub(crate) omits_internal_children: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Everything,
    /// Nodes and objects take turns for this long.
    InTurns(Duration),
    /// Only events and what is watched are recorded, with these poses.
    Events(Poses),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Poses {
    None,
    Active,
    All,
}

/// What a complete sample has to do.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub(super) nodes: usize,
    pub(super) active_nodes: usize,
    /// The variables, members and items that are read by name or by index.
    pub(super) reads: usize,
}

/// The frames that a step is going to run.
#[derive(Clone, Copy)]
pub(crate) struct StepSpan {
    pub(crate) from: i32,
    pub(crate) last: i32,
    pub(crate) has_condition: bool,
}

struct Step {
    span: StepSpan,
    /// The work up to which the step is sampled in full.
    allowance: Duration,
    triggers: u32,
}

pub(super) struct Budget {
    pub(super) policy: Policy,
    /// The extra time that the server has granted, and that has not been spent.
    pub(super) granted: Duration,
    /// The frame from which samples are complete, because the game is about to freeze.
    pub(super) freezes_at: Option<i32>,
    limit: Duration,
    steps_in_full: bool,
    step: Option<Step>,
    /// The frame of a long step's next complete sample, once it has been chosen.
    due: Option<i32>,
    /// The time that the game has earned for sampling since the last complete sample.
    earned: Duration,
    /// What the last complete sample took, and what has been spent on the poses ahead of the next.
    complete_cost: Duration,
    poses_cost: Duration,
    /// Rises with each real-time tick that is complete within the usual share, and falls twice as fast with any other.
    fit: u32,
}

impl Work {
    /// The weights are nanoseconds, as measured in a release build.
    fn time(self) -> Duration {
        Duration::from_nanos((5000 + 250 * self.nodes + 200 * self.active_nodes + 50 * self.reads) as u64)
    }
}

impl Budget {
    pub(super) fn new(policy: Policy, dashcam: &Dashcam) -> Self {
        Self {
            policy,
            granted: Duration::ZERO,
            freezes_at: None,
            limit: Duration::from_secs_f64(dashcam.sample_budget_ms / 1000.0),
            steps_in_full: dashcam.sample_steps_in_full || !dashcam.enabled,
            step: None,
            due: None,
            earned: Duration::ZERO,
            complete_cost: Duration::ZERO,
            poses_cost: Duration::ZERO,
            fit: BEST_FIT,
        }
    }

    pub(super) fn step_begins(&mut self, span: StepSpan) {
        self.step = Some(Step { span, allowance: SHORT_STEP.saturating_add(self.granted), triggers: 0 });
        (self.due, self.earned) = (None, Duration::ZERO);
    }

    pub(super) fn step_ends(&mut self) {
        self.step = None;
    }

    /// Gives the running step, if it is too long to be sampled in full at this frame.
    pub(super) fn long_step(&self, frame: i32, work: Work) -> Option<StepSpan> {
        let Step { span, allowance, .. } = self.step.as_ref()?;
        // A condition may end the step long before its last frame, so such a step starts as a short one.
        let frames = if span.has_condition { frame } else { span.last } - span.from;
        let is_long = work.time().saturating_mul(frames.max(0) as u32) > *allowance;
        (is_long && self.policy.is_fillable && !self.steps_in_full).then_some(*span)
    }

    /// Whether an error or a marker may still have its frame sampled in full.
    pub(super) fn admits_trigger(&mut self) -> bool {
        self.step.as_mut().is_some_and(|step| {
            step.triggers += 1;
            step.triggers <= TRIGGERS_PER_STEP
        })
    }

    /// Gives the depth of a frame, as far as it can be known before the frame has run.
    pub(super) fn depth(&self, frame: i32, work: Work, is_stepping: bool) -> Depth {
        if !is_stepping {
            return self.real_time_depth(frame, work);
        }
        let Some(span) = self.long_step(frame, work) else { return Depth::Everything };
        let meanwhile = match work.nodes {
            _ if !span.has_condition => Poses::None,
            ..=FOLLOWED_POSES => Poses::All,
            _ => Poses::Active,
        };
        approaching(frame, self.due.map_or(span.last, |due| due.min(span.last)), meanwhile)
    }

    fn real_time_depth(&self, frame: i32, work: Work) -> Depth {
        let is_thorough = !self.policy.is_fillable || !self.granted.is_zero();
        let is_small =
            work.time() <= self.limit.mul_f64(SMALL_GAME_SHARE) || is_thorough && work.nodes <= THOROUGH_SMALL_SCENE;
        match self.freezes_at {
            // A game that starts frozen freezes after its first tick.
            _ if frame == 1 || is_small => Depth::Everything,
            Some(freezes_at) => approaching(frame, freezes_at, Poses::All),
            None if is_thorough => Depth::InTurns(self.limit.mul_f64(THOROUGH_DEADLINE)),
            None if self.fit > 0 => Depth::InTurns(self.limit.mul_f64(LATE_DEADLINE)),
            None if is_long_turn(frame) => Depth::InTurns(self.limit.mul_f64(USUAL_SHARE)),
            None => Depth::InTurns(self.limit.mul_f64(EARLY_DEADLINE)),
        }
    }

    /// Accounts for a stepped frame, on which the game spent `played` and sampling spent `cost`.
    pub(super) fn stepped(&mut self, frame: i32, depth: Depth, played: Duration, cost: Duration) {
        if depth == Depth::Everything {
            self.granted = self.granted.saturating_sub(cost);
            self.complete_cost = cost + std::mem::take(&mut self.poses_cost);
            (self.due, self.earned) = (None, Duration::ZERO);
        } else if self.due.is_some() {
            self.poses_cost += cost;
        } else {
            self.earned += played.mul_f64(STEP_SHARE);
            self.due = (self.earned >= self.complete_cost).then_some(frame + 1 + POSES_AHEAD);
        }
    }

    /// Accounts for a frame in real time.
    pub(super) fn played(&mut self, has_read_all: bool, cost: Duration) {
        let excess = cost.saturating_sub(self.limit.mul_f64(USUAL_SHARE));
        self.granted = self.granted.saturating_sub(excess);
        self.fit =
            if has_read_all && excess.is_zero() { BEST_FIT.min(self.fit + 1) } else { self.fit.saturating_sub(2) };
    }
}

pub(super) fn is_late(deadline: Instant, visited: usize) -> bool {
    visited > 0 && visited.is_multiple_of(NODES_PER_CLOCK_READ) && Instant::now() > deadline
}

/// In these frames a game that does not fit has its groups, connections and game-wide state read too, and gets the whole
/// usual share, which shows whether it fits again.
pub(super) fn is_long_turn(frame: i32) -> bool {
    (frame - 1) % TICKS_PER_LONG_TURN == 0
}

/// Gives the depth of a frame on the way to the frame `complete`, which is sampled in full.
fn approaching(frame: i32, complete: i32, meanwhile: Poses) -> Depth {
    match complete - frame {
        ..=0 => Depth::Everything,
        1..=POSES_AHEAD => Depth::Events(Poses::All),
        _ => Depth::Events(meanwhile),
    }
}
