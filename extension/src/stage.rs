//! The class through which `addons/stage` marks, pauses and looks at the game.
//!
//! Scripts call it while `Game` is borrowed, and from any thread, so the two share only a `SharedStatus`.

use godot::classes::{Engine, InputEvent};
use godot::prelude::*;
use theatre_background::{Note, Recorder};
use theatre_engine::masking::masked;
use theatre_schema::engine::OverlayHandler;
use theatre_schema::{AnnounceRequest, MarkRequest, Nothing, Result, VERSION};

use crate::clock;
use crate::game_keys::GameKeys;
use crate::globals::{Guard, Local, SHARED};

fn status() -> Guard<Option<SharedStatus>> {
    SHARED.addon_status.lock()
}

fn with_addon<T>(work: impl FnOnce(&mut Addon) -> T) -> T {
    Local::Addon.with_default(work)
}

#[derive(Default)]
struct Addon {
    callbacks: Option<AddonCallbacks>,
    focus_changes: Vec<bool>,
    game_keys: GameKeys,
    /// The key events that Theatre has sent, and that the addon has not asked about yet.
    injected_keys: Vec<InstanceId>,
}

struct SharedStatus {
    recorder: Recorder,
    launched: bool,
    port: u16,
    clients: usize,
    frozen: bool,
    freeze_wanted: Option<bool>,
}

#[derive(Clone)]
struct AddonCallbacks {
    while_frozen: Callable,
    on_agent_change: Callable,
}

pub(crate) fn open(recorder: Recorder, launched: bool) {
    *status() = Some(SharedStatus { recorder, launched, port: 0, clients: 0, frozen: false, freeze_wanted: None });
}

pub(crate) fn close() {
    status().take();
    Local::Addon.take::<Addon>();
}

/// Updates the status that the addon shows. It gives `Some` if the addon has asked to freeze or to resume.
pub(crate) fn exchange(port: u16, clients: usize, frozen: bool) -> Option<bool> {
    let mut shared = status();
    let shared = shared.as_mut()?;
    (shared.port, shared.clients, shared.frozen) = (port, clients, shared.freeze_wanted.unwrap_or(frozen));
    shared.freeze_wanted.take()
}

/// Lets the addon keep its overlay and the editor's dock current in a frozen game.
pub(crate) fn while_frozen() {
    if let Some(callbacks) = callbacks() {
        callbacks.while_frozen.call(&[]);
    }
}

/// Gives each change of the application's focus since the last call. There may be several in one frame.
pub(crate) fn take_application_focus() -> Vec<bool> {
    with_addon(|addon| std::mem::take(&mut addon.focus_changes))
}

pub(crate) fn set_game_keys(keys: GameKeys) {
    with_addon(|addon| addon.game_keys = keys);
}

/// Call this before sending an event. The keys of an agent or a replay are for the game, and never for the addon.
pub(crate) fn note_injected(event: &Gd<InputEvent>) {
    if event.is_class("InputEventKey") {
        with_addon(|addon| addon.injected_keys.extend(addon.callbacks.as_ref().map(|_| event.instance_id())));
    }
}

fn callbacks() -> Option<AddonCallbacks> {
    with_addon(|addon| addon.callbacks.clone()).filter(|callbacks| callbacks.while_frozen.is_valid())
}

pub(crate) struct Overlay;

impl OverlayHandler for Overlay {
    fn announce(&mut self, request: AnnounceRequest) -> Result<Nothing> {
        if let Some(callbacks) = callbacks() {
            callbacks.on_agent_change.call(&[request.text.to_variant()]);
        }
        Ok(Nothing {})
    }
}

#[derive(GodotClass)]
#[class(init, tool, base = RefCounted)]
struct TheatreStage;

#[godot_api]
impl TheatreStage {
    #[func]
    fn version() -> GString {
        VERSION.into()
    }

    #[func]
    fn mark(label: GString, source: String, tier: String) {
        let label = masked(&label);
        if let Some(shared) = &*status() {
            shared.recorder.note(Note::Marker(MarkRequest { label, source, tier, frame: None }));
        }
    }

    #[func]
    fn set_frozen(frozen: bool) {
        if let Some(shared) = &mut *status() {
            (shared.frozen, shared.freeze_wanted) = (frozen, Some(frozen));
        }
    }

    #[func]
    fn attend(while_frozen: Callable, on_agent_change: Callable) {
        with_addon(|addon| addon.callbacks.replace(AddonCallbacks { while_frozen, on_agent_change }));
    }

    /// The addon passes this on, because the engine sends the notification only to nodes.
    #[func]
    fn hear_application_focus(has_focus: bool) {
        with_addon(|addon| addon.focus_changes.push(has_focus));
    }

    /// While this is true, `is_key_in_code` has to wait.
    #[func]
    fn is_searching_keys() -> bool {
        with_addon(|addon| addon.game_keys.is_searching())
    }

    /// Whether the project's files use this function key.
    #[func]
    fn is_key_in_code(key: i64) -> bool {
        with_addon(|addon| addon.game_keys.contains(key))
    }

    /// Whether Theatre has sent this key event. Ask once for each event.
    #[func]
    fn take_injected(event: Gd<InputEvent>) -> bool {
        with_addon(|addon| {
            let place = addon.injected_keys.iter().position(|id| *id == event.instance_id());
            place.map(|place| addon.injected_keys.remove(place)).is_some()
        })
    }

    /// Gives an empty dictionary if Stage is off.
    #[func]
    fn status() -> VarDictionary {
        let Some(shared) = &*status() else { return VarDictionary::new() };
        let report = shared.recorder.report();
        let tick_rate = Engine::singleton().get_physics_ticks_per_second().max(1);
        let clip = report.open_clip.or(report.recording).unwrap_or_default();
        vdict! {
            "frame" => clock::frame(),
            "frozen" => shared.frozen,
            "launched" => shared.launched,
            "port" => shared.port,
            "clients" => shared.clients as i64,
            "recording" => report.enabled,
            "nodes" => report.tracked_nodes,
            "sample_ms" => format!("{:.2}", report.sample_ms),
            "seconds" => (report.last_frame - report.first_frame + 1) / tick_rate,
            "bytes" => report.ring_bytes as i64,
            "clip" => clip.clip_id,
            "problem" => report.spool_error,
        }
    }
}
