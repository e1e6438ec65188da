//! Records the signals whose timing the renderer or the sound card decides. A replay has neither, and emits them from
//! the tape.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use godot::builtin::RustCallable;
use godot::classes::node::ProcessMode;
use godot::classes::object::ConnectFlags;
use godot::classes::{
    AudioStreamPlayer, AudioStreamPlayer2D, AudioStreamPlayer3D, NavigationRegion2D, NavigationRegion3D,
    RenderingServer, SceneTree, VisibleOnScreenNotifier2D, VisibleOnScreenNotifier3D, match_class,
};
use godot::init::is_main_thread;
use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::RecordedSignal;

use super::navigation::{self, MAP_CHANGED};
use super::tape::{record_signal, with_tape};
use super::{random, screen};
use crate::globals::Local;
use crate::{clock, paths};

const FINISHED: &str = "finished";
const ENTERED: &str = "screen_entered";
const EXITED: &str = "screen_exited";
const DRAWN: &str = "frame_post_draw";

fn with_sources<T>(work: impl FnOnce(&mut Sources) -> T) -> T {
    Local::SignalSources.with_default(work)
}

/// The nodes that have such signals, each with the path and the ordinal that identify it on the tape.
#[derive(Default)]
struct Sources {
    names: FxHashMap<InstanceId, (String, u32)>,
    counts: FxHashMap<String, u32>,
    alive_when_pruned: usize,
    /// The classes that have no such signal, cached because casts are slow. The key is not a `StringName`, since this set
    /// outlives the engine.
    other_classes: FxHashSet<String>,
    /// The notifiers whose signals are blocked while a replay's own window draws.
    silenced: Vec<InstanceId>,
}

pub(super) struct RecordedSignals {
    headless: bool,
    before_drawing: Callable,
    /// The notifiers that are on a virtual screen, if there is one.
    on_screen: Option<BTreeSet<InstanceId>>,
}

impl RecordedSignals {
    pub(super) fn listen(tree: &Gd<SceneTree>, headless: bool, has_virtual_screen: bool) -> Self {
        let on_added =
            |arguments: &[&Variant]| arguments.first().and_then(|node| node.try_to().ok()).map_or((), register);
        tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
        if with_tape(|tape| tape.playing.is_some()) == Some(true) {
            tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", |_| end_sounds(true)));
            tree.clone().connect("process_frame", &Callable::from_fn("Theatre", |_| end_sounds(false)));
        }
        let before_drawing = Callable::from_fn("Theatre", |_| drawing_begins());
        RenderingServer::singleton().connect("frame_pre_draw", &before_drawing);
        Self { headless, before_drawing, on_screen: has_virtual_screen.then(BTreeSet::new) }
    }

    pub(super) fn frame_ended(&mut self) {
        if let Some(before) = &mut self.on_screen {
            let now: BTreeSet<_> =
                living_sources().into_iter().filter(screen::is_on_screen).map(|node| node.instance_id()).collect();
            for id in now.symmetric_difference(before) {
                let signal = if now.contains(id) { ENTERED } else { EXITED };
                alive(*id).filter(|node| node.is_inside_tree()).into_iter().for_each(|node| notify(node, signal));
            }
            *before = now;
        }
        let silenced = with_sources(|sources| std::mem::take(&mut sources.silenced));
        silenced.into_iter().filter_map(alive).for_each(|mut notifier| notifier.set_block_signals(false));
        for recorded in take_due(|_, recorded| recorded.signal != FINISHED && recorded.signal != MAP_CHANGED) {
            if recorded.signal != DRAWN {
                find(&recorded).into_iter().for_each(|notifier| notify(notifier, &recorded.signal));
            } else if self.headless {
                record_signal(recorded);
                RenderingServer::singleton().emit_signal(DRAWN, &[]);
            }
        }
    }
}

impl Drop for RecordedSignals {
    fn drop(&mut self) {
        // The rendering server outlives this library, so it must not keep its callable.
        RenderingServer::singleton().disconnect("frame_pre_draw", &self.before_drawing);
    }
}

fn register(mut node: Gd<Node>) {
    let class = node.get_class().to_string();
    if with_sources(|sources| sources.other_classes.contains(&class)) {
        return;
    }
    let signals: &[&'static str] = match_class! { node.clone(),
        _ @ AudioStreamPlayer => &[FINISHED],
        _ @ AudioStreamPlayer2D => &[FINISHED],
        _ @ AudioStreamPlayer3D => &[FINISHED],
        _ @ VisibleOnScreenNotifier2D => &[ENTERED, EXITED],
        _ @ VisibleOnScreenNotifier3D => &[ENTERED, EXITED],
        _ @ NavigationRegion2D => return navigation::region_added(),
        _ @ NavigationRegion3D => return navigation::region_added(),
        _ => return with_sources(|sources| _ = sources.other_classes.insert(class)),
    };
    let (id, place) = (node.instance_id(), node.get_path().to_string().replace(|it: char| it.is_ascii_digit(), ""));
    with_sources(|sources| {
        let count = sources.counts.entry(place.clone()).or_default();
        sources.names.insert(id, (place, *count));
        *count += 1;
        // Freed nodes are dropped only when the map has doubled and is not tiny, so the cost per node is constant.
        if sources.names.len() > 2 * sources.alive_when_pruned + 64 {
            sources.names.retain(|id, _| id.lookup_validity());
            sources.alive_when_pruned = sources.names.len();
        }
    });
    for signal in signals {
        node.connect_flags(*signal, &Callable::from_custom(Listener(id, signal)), ConnectFlags::REFERENCE_COUNTED);
    }
}

/// Two listeners for one signal are equal, so a node that enters the tree again is not connected twice.
#[derive(PartialEq, Hash)]
struct Listener(InstanceId, &'static str);

impl Display for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Theatre")
    }
}

impl RustCallable for Listener {
    fn invoke(&mut self, _: &[&Variant]) -> Variant {
        if let Some((node, ordinal)) = with_sources(|sources| sources.names.get(&self.0).cloned()) {
            record_signal(RecordedSignal { signal: self.1.into(), node, ordinal, follows_game_time: false });
        }
        Variant::nil()
    }
}

fn drawing_begins() {
    if !is_main_thread() {
        return;
    }
    random::drawing_begins();
    if RenderingServer::singleton().has_connections(DRAWN) {
        record_signal(RecordedSignal { signal: DRAWN.into(), ..RecordedSignal::default() });
    }
    if is_same_code() {
        for mut notifier in
            living_sources().into_iter().filter(|node| node.has_signal(ENTERED) && !node.is_blocking_signals())
        {
            notifier.set_block_signals(true);
            with_sources(|sources| sources.silenced.push(notifier.instance_id()));
        }
    }
}

/// Emits the `finished` signals that are due. The engine emits them while nodes are processed, and a timer of zero
/// seconds is the nearest later moment.
fn end_sounds(in_physics: bool) {
    let is_due = |tick: i32, recorded: &RecordedSignal| {
        let is_positional = |player: Gd<Node>| !player.is_class("AudioStreamPlayer");
        recorded.signal == FINISHED
            && (!in_physics || tick <= clock::frame() && find(recorded).is_some_and(is_positional))
    };
    for recorded in take_due(is_due) {
        let end = move |_: &[&Variant]| {
            if let Some(mut player) =
                find(&recorded).filter(|player| is_same_code() || player.get("playing").booleanize())
            {
                player.call("stop", &[]);
                player.emit_signal(FINISHED, &[]);
            }
        };
        let timer =
            paths::scene_tree().and_then(|mut tree| tree.create_timer_ex(0.0).process_in_physics(in_physics).done());
        timer.map(|mut timer| timer.connect("timeout", &Callable::from_fn("Theatre", end)));
    }
}

/// Emits a notifier's signal as the renderer would. For a `VisibleOnScreenEnabler` it also sets the target's process
/// mode.
fn notify(mut notifier: Gd<Node>, signal: &str) {
    let enabled =
        notifier.get("enable_node_path").try_to::<NodePath>().ok().and_then(|path| notifier.get_node_or_null(&path));
    let mode = match notifier.get("enable_mode").try_to() {
        _ if signal == EXITED => ProcessMode::DISABLED,
        Ok(1) => ProcessMode::ALWAYS,
        Ok(2) => ProcessMode::WHEN_PAUSED,
        _ => ProcessMode::INHERIT,
    };
    notifier.emit_signal(signal, &[]);
    enabled.filter(Gd::is_instance_valid).into_iter().for_each(|mut node| node.set_process_mode(mode));
}

fn take_due(is_due: impl Fn(i32, &RecordedSignal) -> bool) -> Vec<RecordedSignal> {
    let due = with_tape(|tape| {
        let signals = tape.playing.as_mut()?.signals.extract_if(.., |(tick, recorded)| is_due(*tick, recorded));
        Some(signals.map(|(_, recorded)| recorded).collect())
    });
    due.flatten().unwrap_or_default()
}

fn is_same_code() -> bool {
    with_tape(|tape| tape.playing.as_ref().is_some_and(|playing| playing.is_same_code)).unwrap_or(false)
}

fn find(recorded: &RecordedSignal) -> Option<Gd<Node>> {
    let matches =
        |(_, (node, ordinal)): &(&InstanceId, &(String, u32))| *ordinal == recorded.ordinal && *node == recorded.node;
    with_sources(|sources| alive(*sources.names.iter().find(matches)?.0)).filter(|node| node.is_inside_tree())
}

fn living_sources() -> Vec<Gd<Node>> {
    with_sources(|sources| sources.names.keys().copied().filter_map(alive).collect())
}

fn alive(id: InstanceId) -> Option<Gd<Node>> {
    Gd::try_from_instance_id(id).ok()
}
