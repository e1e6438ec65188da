//! Makes visibility notifiers and enablers work where no renderer does it: from the tape in a replay of the same code,
//! and from the virtual screen in any other headless game.

use std::cmp::Reverse;

use godot::classes::Viewport;
use godot::classes::node::ProcessMode;
use godot::prelude::*;
use rustc_hash::FxHashMap;

use super::screen::{Placement, Screen};
use super::signal_sources::{self, take_due};
use super::tape::{is_playing_undrawn_run, is_same_code};
use crate::globals::Local;
use crate::paths::node_in_tree;

const ENTERED: &str = "screen_entered";
const EXITED: &str = "screen_exited";

struct Notifiers {
    /// The virtual screen. It is absent in a game with a window.
    screen: Option<Screen>,
    all: FxHashMap<InstanceId, Notifier>,
    /// The count of events so far, which orders them.
    events: u64,
    /// In a game with a window, the notifiers that the game last saw in another state than the renderer has, each with
    /// that state.
    out_of_step: FxHashMap<InstanceId, bool>,
    silenced: Vec<Silenced>,
}

struct Notifier {
    placement: Placement,
    added: u64,
    /// When it entered the screen, if it has not left the screen since.
    entered: Option<u64>,
    /// What `is_on_screen` answers.
    is_on_screen: bool,
}

/// A notifier's state from before a draw that the game must not notice.
struct Silenced {
    id: InstanceId,
    was_on_screen: bool,
    target: Option<(InstanceId, ProcessMode)>,
}

/// A notifier, and whether it enters the screen or leaves it.
type Change = (InstanceId, bool);

fn with_notifiers<T>(work: impl FnOnce(&mut Notifiers) -> T) -> Option<T> {
    Local::Notifiers.with(work)
}

pub(super) fn open(headless: bool) {
    let (all, out_of_step, silenced) = Default::default();
    Local::Notifiers.set(Notifiers { screen: headless.then(Screen::new), all, events: 0, out_of_step, silenced });
}

pub(super) fn close() {
    Local::Notifiers.take::<Notifiers>();
}

pub(super) fn viewport_added(viewport: Gd<Viewport>) {
    with_notifiers(|notifiers| notifiers.screen.as_mut().map(|screen| screen.add_viewport(viewport)));
}

pub(super) fn notifier_added(node: Gd<Node>) {
    signal_sources::record(node.clone(), &[ENTERED, EXITED]);
    let id = node.instance_id();
    let Some(placement) = Placement::of(node) else { return };
    with_notifiers(|notifiers| {
        notifiers.events += 1;
        notifiers.out_of_step.remove(&id);
        // The renderer does not notice that a 3D notifier was out of the tree between two draws.
        let entered = notifiers.all.get(&id).filter(|_| placement.is_3d()).and_then(|earlier| earlier.entered);
        notifiers.all.insert(id, Notifier { placement, added: notifiers.events, entered, is_on_screen: false });
        // Pruning only when the map is full keeps the cost per node constant.
        if notifiers.all.len() == notifiers.all.capacity() {
            notifiers.all.retain(|id, _| id.lookup_validity());
            notifiers.all.reserve(notifiers.all.len());
        }
    });
}

/// Returns `None` if the engine's own answer is right.
pub(super) fn is_on_screen(id: InstanceId) -> Option<bool> {
    let known = with_notifiers(|notifiers| match notifiers.screen {
        Some(_) => notifiers.all.get(&id).map(|notifier| notifier.is_on_screen),
        None => notifiers.out_of_step.get(&id).copied(),
    });
    known?.map(|is_on_screen| is_on_screen && node_in_tree(id).is_some())
}

/// Sends this frame's notifications, apart from those that a window has sent.
pub(super) fn update(is_drawn: bool) {
    let taped = take_due(|_, recorded| recorded.signal == ENTERED || recorded.signal == EXITED);
    let taped = taped.iter().filter_map(|it| Some((signal_sources::find(it)?.instance_id(), it.signal == ENTERED)));
    let mut changes: Vec<Change> = taped.collect();
    // A tape that does not say which frames were drawn leaves no way to work the notifications out again.
    if !is_same_code() && !is_playing_undrawn_run() {
        let taped_order: FxHashMap<Change, usize> = changes.into_iter().zip(0..).collect();
        changes = is_drawn.then(|| with_notifiers(Notifiers::find_changes)).flatten().unwrap_or_default();
        changes.sort_by_key(|change| taped_order.get(change).copied().unwrap_or(usize::MAX));
    }
    // The renderer's list has the newest notifiers first, and those of one draw in the order of their signals.
    with_notifiers(|notifiers| changes.iter().rev().for_each(|change| notifiers.note_in_list(*change)));
    changes.into_iter().for_each(notify);
}

/// Keeps the next draw of the window from notifying the game.
pub(super) fn silence() {
    with_notifiers(|notifiers| {
        for mut node in notifiers.all.keys().filter_map(|id| node_in_tree(*id)).filter(|it| !it.is_blocking_signals()) {
            node.set_block_signals(true);
            let target = enabler_target(&node).map(|target| (target.instance_id(), target.get_process_mode()));
            notifiers.silenced.push(Silenced { id: node.instance_id(), was_on_screen: is_rendered(&node), target });
        }
    });
}

/// Undoes what the draw has done to the game. The notifications that it held back are sent after a later draw.
pub(super) fn end_silence() {
    let silenced = with_notifiers(|notifiers| std::mem::take(&mut notifiers.silenced)).unwrap_or_default();
    for Silenced { id, was_on_screen, target } in silenced {
        let Ok(mut node) = Gd::<Node>::try_from_instance_id(id) else { continue };
        node.set_block_signals(false);
        if is_rendered(&node) != was_on_screen {
            with_notifiers(|notifiers| _ = notifiers.out_of_step.entry(id).or_insert(was_on_screen));
            if let Some((mut target, mode)) = target.and_then(|(target, mode)| Some((node_in_tree(target)?, mode))) {
                target.set_process_mode(mode);
            }
        }
    }
}

impl Notifiers {
    /// Lists the changes in the order in which the renderer reports them.
    fn find_changes(&mut self) -> Vec<Change> {
        let Some(screen) = &mut self.screen else {
            let is_changed =
                |(id, known): (InstanceId, bool)| (is_rendered(&node_in_tree(id)?) != known).then_some((id, !known));
            let mut changes: Vec<_> = self.out_of_step.drain().filter_map(is_changed).collect();
            changes.sort_by_key(|(id, _)| self.all.get(id).map(|notifier| notifier.added));
            return changes;
        };
        screen.drawing_begins();
        let mut changed = Vec::new();
        self.all.retain(|id, notifier| {
            let is_inside_tree = screen.is_inside_tree(&notifier.placement);
            if is_inside_tree && screen.shows(&notifier.placement) != notifier.entered.is_some() {
                changed.push((*id, notifier.placement.is_3d(), notifier.entered, notifier.added));
            }
            is_inside_tree
        });
        let (mut entering_2d, mut others): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|(_, is_3d, entered, _)| !is_3d && entered.is_none());
        entering_2d.sort_by(|one, other| self.all[&other.0].placement.drawing_order(&self.all[&one.0].placement));
        others.sort_by_key(|(_, is_3d, entered, added)| (*is_3d, entered.map(Reverse), *added));
        entering_2d.into_iter().chain(others).map(|(id, _, entered, _)| (id, entered.is_none())).collect()
    }

    fn note_in_list(&mut self, (id, is_entering): Change) {
        self.events += 1;
        if let Some(notifier) = self.all.get_mut(&id) {
            notifier.entered = is_entering.then(|| notifier.entered.unwrap_or(self.events));
        }
    }

    fn note(&mut self, (id, is_entering): Change, is_rendered: bool) {
        self.note_in_list((id, is_entering));
        self.all.entry(id).and_modify(|notifier| notifier.is_on_screen = is_entering);
        if self.screen.is_none() && is_entering != is_rendered {
            self.out_of_step.insert(id, is_entering);
        } else {
            self.out_of_step.remove(&id);
        }
    }
}

/// Emits a notifier's signal as the renderer would. For an enabler it also sets the target's process mode.
fn notify((id, is_entering): Change) {
    let Some(notifier) = node_in_tree(id) else { return };
    with_notifiers(|notifiers| notifiers.note((id, is_entering), is_rendered(&notifier)));
    let target = enabler_target(&notifier);
    let mode = match notifier.get("enable_mode").try_to() {
        _ if !is_entering => ProcessMode::DISABLED,
        Ok(1) => ProcessMode::ALWAYS,
        Ok(2) => ProcessMode::WHEN_PAUSED,
        _ => ProcessMode::INHERIT,
    };
    signal_sources::emit(notifier, if is_entering { ENTERED } else { EXITED }, false);
    target.filter(Gd::is_instance_valid).into_iter().for_each(|mut node| node.set_process_mode(mode));
}

fn enabler_target(notifier: &Gd<Node>) -> Option<Gd<Node>> {
    let is_enabler = notifier.is_class("VisibleOnScreenEnabler2D") || notifier.is_class("VisibleOnScreenEnabler3D");
    notifier.get_node_or_null(&is_enabler.then(|| notifier.get("enable_node_path"))?.try_to::<NodePath>().ok()?)
}

/// The engine's own answer to `is_on_screen`.
fn is_rendered(notifier: &Gd<Node>) -> bool {
    notifier.clone().call("is_on_screen", &[]).booleanize()
}
