//! Names the nodes whose signals the renderer or the sound card times, so that the tape can record those signals and a
//! replay can find the nodes again.

use std::fmt::{self, Display};

use godot::builtin::RustCallable;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::RecordedSignal;

use super::tape::{record_signal, with_tape};
use crate::globals::Local;
use crate::paths::node_in_tree;

/// The path at which a node entered the tree, without digits, and how many nodes had entered there before.
pub(super) type Name = (String, u32);

fn with_sources<T>(work: impl FnOnce(&mut Sources) -> T) -> T {
    Local::SignalSources.with_default(work)
}

#[derive(Default)]
struct Sources {
    names: FxHashMap<InstanceId, Name>,
    nodes: FxHashMap<Name, InstanceId>,
    counts: FxHashMap<String, u32>,
    alive_when_pruned: usize,
    /// The node whose signal is being emitted because of game time.
    following_game_time: Option<InstanceId>,
}

/// Records these signals of a node that has just entered the tree.
pub(super) fn record(mut node: Gd<Node>, signals: &[&'static str]) {
    let (id, place) = (node.instance_id(), node.get_path().to_string().replace(|it: char| it.is_ascii_digit(), ""));
    with_sources(|sources| {
        let count = sources.counts.entry(place.clone()).or_default();
        let name = (place, std::mem::replace(count, *count + 1));
        if let Some(earlier) = sources.names.insert(id, name.clone()) {
            sources.nodes.remove(&earlier);
        }
        sources.nodes.insert(name, id);
        // Freed nodes are dropped only when the map has doubled and is not tiny, so the cost per node is constant.
        if sources.names.len() > 2 * sources.alive_when_pruned + 64 {
            sources.names.retain(|id, _| id.lookup_validity());
            sources.nodes.retain(|_, id| id.lookup_validity());
            sources.alive_when_pruned = sources.names.len();
        }
    });
    for signal in signals {
        node.connect_flags(*signal, &Callable::from_custom(Listener(id, signal)), ConnectFlags::REFERENCE_COUNTED);
    }
}

pub(super) fn name_of(id: InstanceId) -> Option<Name> {
    with_sources(|sources| sources.names.get(&id).cloned())
}

pub(super) fn find(recorded: &RecordedSignal) -> Option<Gd<Node>> {
    node_in_tree(with_sources(|sources| sources.nodes.get(&(recorded.node.clone(), recorded.ordinal)).copied())?)
}

pub(super) fn emit(mut node: Gd<Node>, signal: &str, follows_game_time: bool) {
    with_sources(|sources| sources.following_game_time = follows_game_time.then(|| node.instance_id()));
    node.emit_signal(signal, &[]);
    with_sources(|sources| sources.following_game_time = None);
}

/// Takes signals of this process frame off the tape. `is_due` also gets the tick in which each was recorded.
pub(super) fn take_due(is_due: impl Fn(i32, &RecordedSignal) -> bool) -> Vec<RecordedSignal> {
    let due = with_tape(|tape| {
        let signals = tape.playing.as_mut()?.signals.extract_if(.., |(tick, recorded)| is_due(*tick, recorded));
        Some(signals.map(|(_, recorded)| recorded).collect())
    });
    due.flatten().unwrap_or_default()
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
        if let Some((node, ordinal)) = name_of(self.0) {
            let follows_game_time = with_sources(|sources| sources.following_game_time == Some(self.0));
            record_signal(RecordedSignal { signal: self.1.into(), node, ordinal, follows_game_time });
        }
        Variant::nil()
    }
}
