//! Finds the nodes whose signals the renderer or the sound card times, and hands each to the module that follows it.

use godot::classes::{
    AudioStreamPlayer, AudioStreamPlayer2D, AudioStreamPlayer3D, SceneTree, Viewport, VisibleOnScreenNotifier2D,
    VisibleOnScreenNotifier3D, match_class,
};
use godot::prelude::*;
use rustc_hash::FxHashSet;

use super::draws::Draws;
use super::{notifiers, sounds};
use crate::globals::Local;

pub(super) struct RecordedSignals {
    draws: Draws,
}

impl RecordedSignals {
    pub(super) fn listen(tree: &Gd<SceneTree>, headless: bool, starts_frozen: bool, may_skip_sounds: bool) -> Self {
        notifiers::open(headless);
        sounds::open(tree, starts_frozen, may_skip_sounds);
        let on_added =
            |arguments: &[&Variant]| arguments.first().and_then(|node| node.try_to().ok()).map_or((), register);
        tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
        Self { draws: Draws::listen(tree, headless) }
    }

    pub(super) fn frame_ended(&mut self) {
        self.draws.frame_ended();
    }
}

impl Drop for RecordedSignals {
    fn drop(&mut self) {
        notifiers::close();
        sounds::close();
    }
}

fn register(node: Gd<Node>) {
    // The classes that have no such signal are cached, because casts are slow. The key is not a `StringName`, since the
    // set outlives the engine.
    let class = node.get_class().to_string();
    if Local::ClassesWithoutTimedSignals.with_default(|classes: &mut FxHashSet<String>| classes.contains(&class)) {
        return;
    }
    match_class! { node.clone(),
        _ @ AudioStreamPlayer => sounds::player_added(node, false),
        _ @ AudioStreamPlayer2D => sounds::player_added(node, true),
        _ @ AudioStreamPlayer3D => sounds::player_added(node, true),
        _ @ VisibleOnScreenNotifier2D => notifiers::notifier_added(node),
        _ @ VisibleOnScreenNotifier3D => notifiers::notifier_added(node),
        viewport @ Viewport => notifiers::viewport_added(viewport),
        _ => Local::ClassesWithoutTimedSignals.with_default(|classes: &mut FxHashSet<String>| _ = classes.insert(class)),
    }
}
