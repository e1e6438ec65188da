//! Recording the game. Nodes are registered as they enter the tree and sampled after each physics
//! tick; nothing walks the tree or lists properties on the way.

mod contacts;
mod engine_table;
mod fingerprint;
mod intake;
mod node;
mod plan;
mod raw;
mod registry;
mod sampler;
mod script;
pub(crate) mod shape;
mod survey;
mod writer;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use godot::classes::SceneTree;
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_schema::engine::SamplingHandler;
use theatre_schema::settings::Settings;
use theatre_schema::{Nothing, RecentEvent, Result, TuneRequest};

use self::intake::Listener;
use self::registry::Registry;
use self::sampler::Sampler;
pub(crate) use self::script::ScriptVariable;
use crate::{clock, paths};

thread_local! {
    /// Apart from the `Game`, because the engine calls in while one of that's handlers runs.
    static SAMPLER: RefCell<Option<Sampler>> = const { RefCell::new(None) };
}

fn with_sampler<T>(work: impl FnOnce(&mut Sampler) -> T) -> Option<T> {
    SAMPLER.with(|sampler| sampler.try_borrow_mut().ok()?.as_mut().map(work))
}

/// Whether a signal's connection is Theatre's and not the game's.
pub(crate) fn is_ours(callable: &Callable) -> bool {
    callable.is_rust_callable()
}

/// Records until it is dropped.
pub(crate) struct Capture {
    frame_ended: Instant,
}

impl Capture {
    /// With `fixed_step`, each drawn frame is one tick, and is sampled at its end with all that
    /// `_process` did. Otherwise there may be several ticks or none, and each is sampled as it ends.
    pub(crate) fn start(tree: &Gd<SceneTree>, recorder: Recorder, settings: &Settings, fixed_step: bool) -> Self {
        let mut tree = tree.clone();
        let mut registry = Registry::new(tree.clone(), settings.dashcam.exclude.clone());
        registry.plans.state_properties.clone_from(&settings.tracking.state_properties);
        if settings.dashcam.enabled {
            for (listener, signal) in [
                (Listener::Added, "node_added"),
                (Listener::Removed, "node_removed"),
                (Listener::Renamed, "node_renamed"),
            ] {
                listener.listen(&mut tree, &signal.into());
            }
            paths::root().iter().flat_map(paths::descendants).for_each(|node| registry.add(node.instance_id()));
        }
        SAMPLER.set(Some(Sampler::new(registry, recorder, settings)));
        let tick_end = (!fixed_step).then(after_tick);
        let on_tick = move |_: &[&Variant]| {
            // A game that has raised its tick rate runs several ticks in one frame.
            with_sampler(|sampler| sampler.sample(clock::frame() - 1));
            if let Some((tick_end, mut tree)) = tick_end.as_ref().zip(paths::scene_tree()) {
                let timer = tree.create_timer_ex(0.0).process_in_physics(true).done();
                timer.map(|mut timer| timer.connect("timeout", tick_end));
            }
        };
        tree.connect("physics_frame", &Callable::from_fn("Theatre", on_tick));
        Self { frame_ended: Instant::now() }
    }

    pub(crate) fn frame_ended(&mut self) {
        with_sampler(|sampler| sampler.sample(clock::frame()));
        self.frame_ended = Instant::now();
    }

    pub(crate) fn frame_begins(&mut self, stepping: bool) {
        with_sampler(|sampler| {
            sampler.held += self.frame_ended.elapsed();
            sampler.stepping = stepping;
        });
    }

    /// The latest events, of one node or of all, the oldest first.
    pub(crate) fn recent_events(&self, node: Option<InstanceId>, most: usize) -> Vec<RecentEvent> {
        latest_events(most, |_, source| node.is_none_or(|node| node == source))
    }

    /// The latest events after `frame`, the oldest first.
    pub(crate) fn events_since(&self, frame: i32, most: usize) -> Vec<RecentEvent> {
        latest_events(most, |when, _| when > frame)
    }

    /// Whether `events_since` still has every event after `frame`.
    pub(crate) fn remembers_since(&self, frame: i32) -> bool {
        with_sampler(|sampler| sampler.registry.writer.remembers_since(frame)).unwrap_or(true)
    }

    /// Those that can be read without running the game's code.
    pub(crate) fn script_variables(&self, node: &Gd<Node>) -> Rc<[ScriptVariable]> {
        let plan = with_sampler(|sampler| sampler.registry.plans.plain(node, &mut sampler.registry.writer));
        plan.map(|plan| plan.variables.clone()).unwrap_or_default()
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        SAMPLER.take();
    }
}

/// A tick's timers fire near its end, and what they defer runs after its tweens and deletions.
fn after_tick() -> Callable {
    let sample = Callable::from_fn("Theatre", |_| _ = with_sampler(|sampler| sampler.sample(clock::frame())));
    Callable::from_fn("Theatre", move |_| sample.call_deferred(&[]))
}

fn latest_events(most: usize, passes: impl Fn(i32, InstanceId) -> bool) -> Vec<RecentEvent> {
    let events = with_sampler(|sampler| {
        sampler.registry.take_notices();
        let coming = sampler.last_frame + 1;
        sampler.registry.writer.latest(coming, most, |frame, event| passes(frame, event.node.instance))
    });
    events.unwrap_or_default()
}

impl SamplingHandler for &Capture {
    fn tune(&mut self, request: TuneRequest) -> Result<Nothing> {
        with_sampler(|sampler| {
            sampler.poll_interval = sampler::interval(request.poll_interval);
            let wanted = request.state_properties.into_iter().map(|entry| (entry.selector, entry.names)).collect();
            if sampler.registry.plans.state_properties != wanted {
                sampler.registry.plans.state_properties = wanted;
                (0..sampler.registry.nodes.len()).for_each(|index| sampler.review(index));
            }
        });
        Ok(Nothing {})
    }
}
