//! Records the game. Nodes are registered as they enter the tree and sampled after each physics tick, so no tick has to
//! walk the tree or list properties.
//!
//! A game with one tick in each process frame is sampled at the end of the frame, and any other game at the end of each
//! tick. No reference to a game's object or container outlasts a sample, because that would keep it alive.

mod budget;
pub(crate) mod cells;
mod code_hints;
mod connections;
mod contacts;
mod control_transform;
mod engine_table;
mod fingerprint;
mod frame_rows;
mod game_wide;
mod lanes;
mod node;
mod notifications;
mod objects;
mod plan;
mod registry;
mod sampler;
mod script;
pub(crate) mod shape;
mod slot;
mod sound;
mod state_sampler;
mod states;
mod stopwatch;
mod survey;
mod watched;
mod writer;

use std::time::{Duration, Instant};

use godot::classes::{RenderingServer, SceneTree};
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_schema::engine::SamplingHandler;
use theatre_schema::{ClipRow, GrantRequest, Nothing, RecentEvent, Result, TuneRequest};
use theatre_state::matching::Matcher;
use theatre_storage::settings::Settings;

use self::budget::POSES_AHEAD;
pub(crate) use self::budget::{Policy, StepSpan};
pub(crate) use self::code_hints::CodeHints;
pub(crate) use self::connections::handler_of;
pub(crate) use self::engine_table::{read_pseudo_property, tile_layers};
use self::notifications::Listener;
use self::objects::Objects;
use self::registry::Registry;
use self::sampler::{EndOf, Sampler};
use self::stopwatch::Phase;
use self::watched::Watched;
use crate::globals::Local;
use crate::{clock, paths, script_events};

fn with_sampler<T>(work: impl FnOnce(&mut Sampler) -> T) -> Option<T> {
    Local::Sampler.with(work)
}

/// Records the game for as long as it exists.
pub(crate) struct Capture {
    frame_ended: Instant,
    fixed_step: bool,
    sampled_from: i32,
    before_drawing: Callable,
}

impl Capture {
    /// With `fixed_step`, a process frame of the usual length is one tick, and is sampled at its end with all that
    /// `_process` did. Any other frame may have several ticks or none, and each is sampled as it ends.
    pub(crate) fn start(
        tree: &Gd<SceneTree>,
        recorder: Recorder,
        settings: &Settings,
        run: &ClipRow,
        hints: CodeHints,
        policy: Policy,
    ) -> Self {
        let (fixed_step, sampled_from, is_enabled) = (run.fixed_step, run.sampled_from, settings.dashcam.enabled);
        let mut tree = tree.clone();
        let mut registry = Registry::new(tree.clone(), settings.dashcam.exclude.clone());
        registry.plans.state_properties.clone_from(&settings.tracking.state_properties);
        registry.omits_internal_children = policy.omits_internal_children;
        registry.plans.sets_cells = hints.sets_cells;
        registry.plans.objects = Objects::new(hints.has_threads);
        if is_enabled && sampled_from == 1 {
            follow_tree(&mut registry);
        }
        Local::Sampler.set(Sampler::new(registry, recorder, settings, &hints, policy, sampled_from));
        let tick_end = after_tick();
        let on_tick = move |_: &[&Variant]| {
            let frame = clock::frame();
            if frame < sampled_from {
                with_sampler(|sampler| sampler.recorder.skip_to(frame));
                script_events::take();
                return;
            }
            if frame == sampled_from && frame > 1 && is_enabled {
                with_sampler(|sampler| {
                    sampler.recorder.skip_to(frame);
                    follow_tree(&mut sampler.registry);
                });
            }
            // A game that has raised its tick rate runs several ticks in one frame.
            with_sampler(|sampler| {
                sampler.sample(frame - 1, EndOf::Tick);
                sampler.rows.stopwatch.enter(Some(Phase::Physics), Instant::now());
            });
            if let Some(mut tree) = (!fixed_step || clock::is_frame_long()).then(paths::scene_tree).flatten() {
                let timer = tree.create_timer_ex(0.0).process_in_physics(true).done();
                timer.map(|mut timer| timer.connect("timeout", &tick_end));
            }
        };
        tree.connect("physics_frame", &Callable::from_fn("Theatre", on_tick));
        tree.connect("process_frame", &entering(Some(Phase::Process)));
        let before_drawing = entering(None);
        RenderingServer::singleton().connect("frame_pre_draw", &before_drawing);
        Self { frame_ended: Instant::now(), fixed_step, sampled_from, before_drawing }
    }

    /// Makes a replay give its objects the ids that they have in the recorded run.
    pub(crate) fn match_objects(&self, matcher: Option<Matcher>) {
        with_sampler(|sampler| sampler.matcher = matcher);
    }

    pub(crate) fn frame_ended(&mut self, step_may_end: bool) {
        with_sampler(|sampler| {
            sampler.rows.stopwatch.enter(None, Instant::now());
            sampler.sample(clock::frame(), if step_may_end { EndOf::Step } else { EndOf::Frame });
            if clock::frame() < self.sampled_from {
                sampler.recorder.skip_to(clock::frame() + 1);
            }
        });
        self.frame_ended = Instant::now();
    }

    pub(crate) fn frame_begins(&mut self, stepping: bool) {
        with_sampler(|sampler| {
            sampler.frozen_for += self.frame_ended.elapsed();
            sampler.stepping = stepping;
            // A game that runs on after its complete frame is no longer about to freeze.
            sampler.budget.freezes_at.take_if(|_| !sampler.is_in_gap);
            notifications::count_connections(sampler.may_complete_next());
            // The physics phase starts now, because contacts are signalled before `physics_frame`. A game without a
            // fixed step may sleep first, so its phase starts at that signal.
            if self.fixed_step {
                sampler.rows.stopwatch.enter(Some(Phase::Physics), Instant::now());
            }
        });
    }

    /// Gives the events since the last tick, of one node or of all. The recording will assign them to the next tick.
    pub(crate) fn unrecorded_events(&self, node: Option<InstanceId>) -> Vec<RecentEvent> {
        let events = with_sampler(|sampler| {
            sampler.registry.take_notifications();
            let writer = &sampler.registry.writer;
            let of_node = writer.events.iter().filter(|event| node.is_none_or(|node| node == event.node.instance));
            of_node.map(|event| event.by_paths(sampler.last_frame + 1, &writer.names)).collect()
        });
        events.unwrap_or_default()
    }

    /// Whether the last frame is complete, so that a running game may freeze. If it is not, one of the next few will be.
    pub(crate) fn prepare_to_freeze(&self) -> bool {
        let is_in_gap = with_sampler(|sampler| {
            let freezes_at = sampler.budget.freezes_at.unwrap_or(sampler.last_frame + 1 + POSES_AHEAD);
            sampler.budget.freezes_at = sampler.is_in_gap.then_some(freezes_at);
            sampler.is_in_gap
        });
        is_in_gap != Some(true)
    }

    pub(crate) fn step_begins(&self, span: StepSpan) {
        with_sampler(|sampler| {
            sampler.registry.writer.for_step = Some(Vec::new());
            sampler.budget.step_begins(span);
        });
    }

    /// Gives the step's events since the last call.
    pub(crate) fn take_step_events(&self) -> Vec<RecentEvent> {
        with_sampler(|sampler| sampler.registry.writer.for_step.as_mut().map(std::mem::take))
            .flatten()
            .unwrap_or_default()
    }

    /// Gives the step's last events. They include those caused by releasing inputs at its end, which belong to the next
    /// frame.
    pub(crate) fn step_ends(&self) -> Vec<RecentEvent> {
        let events = with_sampler(|sampler| {
            sampler.registry.take_notifications();
            sampler.budget.step_ends();
            sampler.registry.writer.report_to_step(sampler.last_frame + 1);
            sampler.registry.writer.for_step.take()
        });
        events.flatten().unwrap_or_default()
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        Local::Sampler.take::<Sampler>();
        // The RenderingServer outlives this library, and must not call into it afterwards.
        RenderingServer::singleton().disconnect("frame_pre_draw", &self.before_drawing);
    }
}

fn follow_tree(registry: &mut Registry) {
    registry.is_following = true;
    for (listener, signal) in
        [(Listener::Added, "node_added"), (Listener::Removed, "node_removed"), (Listener::Renamed, "node_renamed")]
    {
        listener.listen(&mut registry.tree, &signal.into());
    }
    registry.add_tree();
}

/// Gives a timer's callback that samples at the very end of a tick. Timers fire near the end, and a call that they
/// defer runs after the tick's tweens and deletions.
fn after_tick() -> Callable {
    let sample =
        Callable::from_fn("Theatre", |_| _ = with_sampler(|sampler| sampler.sample(clock::frame(), EndOf::Tick)));
    Callable::from_fn("Theatre", move |_| sample.call_deferred(&[]))
}

fn entering(phase: Option<Phase>) -> Callable {
    Callable::from_fn("Theatre", move |_| {
        _ = with_sampler(|sampler| sampler.rows.stopwatch.enter(phase, Instant::now()))
    })
}

impl SamplingHandler for &Capture {
    fn grant(&mut self, request: GrantRequest) -> Result<Nothing> {
        let extra = Duration::try_from_secs_f64(request.extra_ms / 1000.0).unwrap_or_default();
        with_sampler(|Sampler { budget, .. }| {
            budget.granted = budget.granted.saturating_add(extra);
            budget.policy.is_fillable &= !request.in_full;
        });
        Ok(Nothing {})
    }

    fn tune(&mut self, request: TuneRequest) -> Result<Nothing> {
        with_sampler(|sampler| {
            sampler.poll_interval = sampler::interval(request.poll_interval);
            sampler.watched = Watched::new(&request.watched, &sampler.registry);
            let wanted = request.state_properties.into_iter().map(|entry| (entry.selector, entry.names)).collect();
            if sampler.registry.plans.state_properties != wanted {
                sampler.registry.plans.state_properties = wanted;
                (0..sampler.registry.nodes.len()).for_each(|index| sampler.review(index));
            }
        });
        Ok(Nothing {})
    }
}
