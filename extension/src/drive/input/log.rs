//! Records every input event, real or injected, in a form that can be played again.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::rc::Rc;

use godot::classes::{
    self, InputEvent, InputEventAction, InputEventJoypadButton, InputEventJoypadMotion, InputEventKey,
    InputEventMouseButton, InputEventMouseMotion, InputEventScreenDrag, InputEventScreenTouch, InputMap, Os,
    ProjectSettings, Window,
};
use godot::global::{Key, str_to_var, var_to_str};
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_background::{Note, Recorder};
use theatre_schema::{Error, InputRow, Result};

use super::events::{is_active, name_of};
use super::{Injection, Input, Intent};

/// The engine's actions for its own controls, which would bury the game's.
const UNLISTED_ACTIONS: [&str; 4] = ["ui_text_", "ui_graph_", "ui_filedialog_", "ui_colorpicker_"];
const MAX_POSTPONED: usize = 256;

type Defaults = Vec<(StringName, Variant)>;

pub(crate) struct InputLog {
    root: Gd<Window>,
    recorder: Recorder,
    headless: bool,
    /// Where the mouse was last seen, in the window.
    pub(super) pointer: Cell<Vector2>,
    /// Where the real pointer was put, which the system reports as a movement.
    pub(super) warped_to: Cell<Option<Vector2>>,
    window_size: Cell<Vector2i>,
    is_listening: Cell<bool>,
    is_between_frames: Cell<bool>,
    is_injecting: Cell<bool>,
    /// Whether the root has been made deaf to what is postponed.
    is_muting: Cell<bool>,
    /// What came while the game was frozen.
    postponed: RefCell<Vec<Gd<InputEvent>>>,
    defaults: RefCell<FxHashMap<String, Defaults>>,
}

impl InputLog {
    pub(super) fn new(root: &Gd<Window>, recorder: &Recorder, headless: bool) -> Rc<Self> {
        Rc::new(Self {
            root: root.clone(),
            recorder: recorder.clone(),
            headless,
            pointer: Cell::default(),
            warped_to: Cell::default(),
            window_size: Cell::new(usual_window_size()),
            is_listening: Cell::default(),
            is_between_frames: Cell::default(),
            is_injecting: Cell::default(),
            is_muting: Cell::default(),
            postponed: RefCell::default(),
            defaults: RefCell::default(),
        })
    }

    pub(crate) fn frame_ended(self: &Rc<Self>) {
        self.is_between_frames.set(true);
        // Listening after the addon does keeps its own keys, which it blanks, out of the record.
        if !self.is_listening.replace(true) {
            let log = Rc::downgrade(self);
            let hear = move |arguments: &[&Variant]| {
                if let (Some(log), Some(Ok(event))) = (log.upgrade(), arguments.first().map(|event| event.try_to())) {
                    log.hear(event);
                }
            };
            self.root.clone().connect("window_input", &Callable::from_fn("theatre", hear));
        }
    }

    pub(crate) fn frame_begins(&self) {
        self.is_between_frames.set(false);
        self.unmute();
        self.record_window_size();
        for event in self.postponed.take() {
            self.record_heard(&event);
            self.root.clone().push_input(&event);
        }
    }

    pub(super) fn inject(&self, injection: &Injection) {
        let mut input = classes::Input::singleton();
        self.unmute();
        // What the game itself has sent comes first, as it would have.
        let was_between_frames = self.is_between_frames.replace(false);
        input.flush_buffered_events();
        self.is_between_frames.set(was_between_frames);
        self.record(injection, true);
        self.is_injecting.set(true);
        input.parse_input_event(&injection.event);
        input.flush_buffered_events();
        self.is_injecting.set(false);
    }

    /// The root passes the event on to the game after this.
    fn hear(&self, event: Gd<InputEvent>) {
        if self.is_injecting.get() {
            return;
        }
        let motion = event.clone().try_cast::<InputEventMouseMotion>().ok();
        let is_echo_of_warp = |motion: &Gd<InputEventMouseMotion>| {
            self.warped_to.get().is_some_and(|place| place.distance_to(motion.get_position()) < 1.5)
        };
        // Making the root deaf would also end a click or a drag that is under way.
        let is_in_the_way =
            self.is_between_frames.get() && classes::Input::singleton().get_mouse_button_mask().ord() != 0;
        if let Some(motion) = motion.clone().filter(|motion| is_in_the_way || is_echo_of_warp(motion)) {
            return self.still(motion);
        }
        if motion.is_some() {
            self.warped_to.take();
        }
        if !self.is_between_frames.get() {
            return self.record_heard(&event);
        }
        if !self.root.is_input_disabled() {
            self.is_muting.set(true);
            self.root.clone().set_disable_input(true);
        }
        let mut postponed = self.postponed.borrow_mut();
        let is_passing = motion.is_some() || event.is_echo() || is_blank(&event);
        if !is_passing && (postponed.len() < MAX_POSTPONED || !event.is_pressed()) {
            postponed.push(event);
        }
    }

    fn unmute(&self) {
        if self.is_muting.take() {
            self.root.clone().set_disable_input(false);
        }
    }

    /// Turns a movement into none.
    fn still(&self, mut motion: Gd<InputEventMouseMotion>) {
        motion.set_position(self.pointer.get());
        motion.set_global_position(self.pointer.get());
        motion.set_relative(Vector2::ZERO);
        motion.set_screen_relative(Vector2::ZERO);
        motion.set_button_mask(classes::Input::singleton().get_mouse_button_mask());
    }

    /// An event that the engine or the game has made will be made again, so a replay must not send it too.
    fn record_heard(&self, event: &Gd<InputEvent>) {
        if event.get_device() != InputEvent::DEVICE_ID_EMULATION && !is_blank(event) {
            self.record(&Injection::of(event.clone()), !self.headless && !event.is_class("InputEventAction"));
        }
    }

    fn record(&self, Injection { event, intent }: &Injection, is_replayed: bool) {
        self.record_window_size();
        let (kind, name) = match intent {
            Some(Intent::Action(name)) => ("action", name.clone()),
            Some(Intent::Text(character)) => ("text", character.to_string()),
            None => describe(event),
        };
        // A replay sends a held key's repeats too, but they are no presses.
        let is_repeat = event.is_echo();
        let position = event.get("position").try_to::<Vector2>().ok();
        if let Some(position) = position.filter(|_| kind.starts_with("mouse")) {
            self.pointer.set(position);
        }
        let position = position.map(|position| self.root.get_final_transform().affine_inverse() * position);
        self.recorder.note(Note::Input(InputRow {
            kind: if is_repeat { "key_repeat" } else { kind }.into(),
            name,
            pressed: is_active(event) && !is_repeat,
            actions: if event.is_action_type() && !is_repeat { actions(event) } else { Vec::new() },
            x: position.map(|position| position.x),
            y: position.map(|position| position.y),
            data: if is_replayed { self.text(event).into() } else { Vec::new() },
            strength: ["strength", "axis_value"].into_iter().find_map(|name| event.get(name).try_to().ok()),
            ..InputRow::default()
        }));
    }

    /// Positions mean nothing without it, and it decides what the camera sees.
    fn record_window_size(&self) {
        let size = self.root.get_size();
        if self.window_size.replace(size) != size {
            self.recorder.note(Note::Input(InputRow {
                kind: "other".into(),
                name: "window_size".into(),
                x: Some(size.x as f32),
                y: Some(size.y as f32),
                data: var_to_str(&size.to_variant()).to_string().into(),
                ..InputRow::default()
            }));
        }
    }

    /// Godot's text format, less the properties that have their defaults, which are most.
    fn text(&self, event: &Gd<InputEvent>) -> String {
        let mut text = format!("Object({},", event.get_class());
        let mut defaults = self.defaults.borrow_mut();
        for (name, default) in defaults.entry(event.get_class().into()).or_insert_with(|| defaults_of(event)).iter() {
            let value = event.get(name);
            if value != *default {
                let _ = write!(text, "\"{name}\":{},", var_to_str(&value));
            }
        }
        text + "\"script\":null)"
    }
}

/// The reverse of what the input log writes.
pub(crate) fn parse(text: &str) -> Result<Input> {
    let is_ours = text.starts_with("Object(InputEvent") || text.starts_with("Vector2i(");
    let value = if is_ours { str_to_var(text) } else { Variant::nil() };
    let event = value.try_to::<Gd<InputEvent>>().map(|event| Input::Send(Injection::of(event)));
    event.or_else(|_| value.try_to().map(Input::Resize)).map_err(|_| {
        Error::invalid(format!("`{}` is not an input event.", text.chars().take(60).collect::<String>()))
            .suggest("Write it in Godot's text format, as `var_to_str` does.")
    })
}

/// The same for a press and its release.
pub(super) fn identity(event: &Gd<InputEvent>) -> String {
    let (kind, name) = describe(event);
    format!("{kind} {} {}", name.rsplit('+').next().unwrap_or_default(), event.get_device())
}

fn describe(event: &Gd<InputEvent>) -> (&'static str, String) {
    godot::classes::match_class! { event.clone(),
        key @ InputEventKey => {
            let has_code = key.get_keycode() != Key::NONE;
            let code = if has_code { key.get_keycode_with_modifiers() } else { key.get_physical_keycode_with_modifiers() };
            ("key", Os::singleton().get_keycode_string(code).into())
        },
        button @ InputEventMouseButton => ("mouse_button", name_of(button.get_button_index(), "MOUSE_BUTTON_")),
        _ @ InputEventMouseMotion => ("mouse_motion", String::new()),
        action @ InputEventAction => ("action", action.get_action().to_string()),
        button @ InputEventJoypadButton => ("joy_button", name_of(button.get_button_index(), "JOY_BUTTON_")),
        tilt @ InputEventJoypadMotion => ("joy_axis", name_of(tilt.get_axis(), "JOY_AXIS_")),
        touch @ InputEventScreenTouch => ("touch", touch.get_index().to_string()),
        drag @ InputEventScreenDrag => ("touch", drag.get_index().to_string()),
        other => ("other", other.get_class().into()),
    }
}

fn actions(event: &Gd<InputEvent>) -> Vec<String> {
    let actions = InputMap::singleton().get_actions();
    let matched = actions.iter_shared().filter(|action| event.is_action(action)).map(|action| action.to_string());
    matched.filter(|action| !UNLISTED_ACTIONS.iter().any(|prefix| action.starts_with(prefix))).collect()
}

fn is_blank(event: &Gd<InputEvent>) -> bool {
    event.clone().try_cast::<InputEventKey>().is_ok_and(|key| {
        key.get_keycode() == Key::NONE && key.get_physical_keycode() == Key::NONE && key.get_unicode() == 0
    })
}

fn defaults_of(event: &Gd<InputEvent>) -> Defaults {
    let blank = classes::ClassDb::singleton().instantiate(&StringName::from(&event.get_class())).try_to::<Gd<Object>>();
    let Ok(blank) = blank else { return Vec::new() };
    let properties = blank.get_property_list();
    let names = properties.iter_shared().map(|info| info.get_or_nil("name").to_string());
    let own =
        names.filter(|name| !name.starts_with("resource_") && name != "script").map(|name| StringName::from(&name));
    own.map(|name| (name.clone(), blank.get(&name))).collect()
}

/// The size that a launched game's window starts with.
fn usual_window_size() -> Vector2i {
    let size = |x: &str, y: &str| {
        let setting =
            |name| ProjectSettings::singleton().get_setting_with_override(&format!("display/window/size/{name}"));
        Vector2i::new(setting(x).try_to().unwrap_or(0), setting(y).try_to().unwrap_or(0))
    };
    let chosen = size("window_width_override", "window_height_override");
    if chosen.x > 0 && chosen.y > 0 { chosen } else { size("viewport_width", "viewport_height") }
}
