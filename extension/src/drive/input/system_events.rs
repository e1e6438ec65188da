//! Records and replays system events: the window's size and focus, the pointer leaving it, a request to close, and
//! gamepads' connections.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::rc::Rc;

use godot::classes::{self, DisplayServer, InputEvent, InputEventKey, Window};
use godot::global::Key;
use godot::prelude::*;
use theatre_schema::InputRow;

use super::writer::InputWriter;
use crate::clock::process_frame;
use crate::startup::usual_window_size;
use crate::{paths, stage};

const MOUSE_ENTER: i32 = 1002;
const MOUSE_EXIT: i32 = 1003;
const WINDOW_FOCUS_IN: i32 = 1004;
const WINDOW_FOCUS_OUT: i32 = 1005;
const CLOSE_REQUEST: i32 = 1006;
const APPLICATION_FOCUS_IN: i32 = 2016;
const APPLICATION_FOCUS_OUT: i32 = 2017;
const KEY_CODES: [&str; 3] = ["keycode", "physical_keycode", "key_label"];

#[derive(Clone, Copy)]
pub(crate) enum SystemEvent {
    Resize(Vector2i),
    WindowFocus(bool),
    ApplicationFocus(bool),
    /// The pointer has left the window. Its return needs no event of its own, because it moves inside the window then.
    MouseExit,
    CloseRequest,
    Joypad(i32, bool),
    /// The engine has cleared the pressed state of the key with these codes without an event, as when focus is lost.
    KeyForgotten([i32; 3]),
}

impl Display for SystemEvent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Resize(size) => write!(formatter, "Vector2i({}, {})", size.x, size.y),
            Self::WindowFocus(has) => write!(formatter, "window_focus({})", i32::from(has)),
            Self::ApplicationFocus(has) => write!(formatter, "application_focus({})", i32::from(has)),
            Self::MouseExit => write!(formatter, "mouse_exit()"),
            Self::CloseRequest => write!(formatter, "close_request()"),
            Self::Joypad(device, is_there) => write!(formatter, "joypad({device}, {})", i32::from(is_there)),
            Self::KeyForgotten([key, physical, label]) => write!(formatter, "let_go({key}, {physical}, {label})"),
        }
    }
}

impl SystemEvent {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (name, numbers) = text.trim().strip_suffix(')')?.split_once('(')?;
        let numbers = numbers.split_terminator(',').map(|number| number.trim().parse().ok());
        Some(match (name, &numbers.collect::<Option<Vec<i32>>>()?[..]) {
            ("Vector2i", &[x, y]) => Self::Resize(Vector2i::new(x, y)),
            ("window_focus", &[has]) => Self::WindowFocus(has != 0),
            ("application_focus", &[has]) => Self::ApplicationFocus(has != 0),
            ("mouse_exit", []) => Self::MouseExit,
            ("close_request", []) => Self::CloseRequest,
            ("joypad", &[device, is_there]) => Self::Joypad(device, is_there != 0),
            ("let_go", &[key, physical, label]) => Self::KeyForgotten([key, physical, label]),
            _ => return None,
        })
    }

    fn row(self) -> InputRow {
        let text = self.to_string();
        let (name, size) = match self {
            Self::Resize(size) => ("window_size", Some(size.to_vector2())),
            _ => (text.split('(').next().unwrap_or_default(), None),
        };
        InputRow {
            kind: "other".into(),
            name: name.into(),
            x: size.map(|size| size.x),
            y: size.map(|size| size.y),
            data: text.clone().into(),
            process_frame: Some(process_frame()),
            ..InputRow::default()
        }
    }
}

pub(super) struct SystemEvents {
    root: Gd<Window>,
    writer: Rc<InputWriter>,
    window_size: Cell<Vector2i>,
    has_focus: Cell<Option<bool>>,
    has_mouse: Cell<bool>,
    /// Whether a replayed event has told the nodes that the pointer left.
    is_mouse_exit_replayed: Cell<bool>,
    last_polled_frame: Cell<i32>,
    is_applying: Cell<bool>,
    held_keys: RefCell<Vec<Gd<InputEventKey>>>,
    /// The release events that replay a forgotten key. `Input` must see them, but the game must not.
    silent_releases: RefCell<Vec<InstanceId>>,
}

impl SystemEvents {
    pub(super) fn new(root: &Gd<Window>, writer: &Rc<InputWriter>) -> Rc<Self> {
        Rc::new(Self {
            root: root.clone(),
            writer: writer.clone(),
            window_size: Cell::new(usual_window_size()),
            has_focus: Cell::default(),
            has_mouse: Cell::default(),
            is_mouse_exit_replayed: Cell::default(),
            last_polled_frame: Cell::default(),
            is_applying: Cell::default(),
            held_keys: RefCell::default(),
            silent_releases: RefCell::default(),
        })
    }

    pub(super) fn listen(self: &Rc<Self>) {
        let on = |receive: fn(&Self, &[&Variant])| {
            let listener = Rc::downgrade(self);
            Callable::from_fn("theatre", move |arguments| {
                listener.upgrade().into_iter().for_each(|listener| receive(&listener, arguments))
            })
        };
        let mut root = self.root.clone();
        root.connect("focus_entered", &on(|listener, _| listener.receive_focus(true)));
        root.connect("focus_exited", &on(|listener, _| listener.receive_focus(false)));
        root.connect("mouse_entered", &on(|listener, _| listener.receive_mouse_entry()));
        root.connect("mouse_exited", &on(|listener, _| listener.receive_mouse_exit()));
        root.connect("close_requested", &on(|listener, _| listener.note(SystemEvent::CloseRequest)));
        let receive_joypad = on(|listener, arguments| {
            if let [device, is_there] = arguments {
                listener.note(SystemEvent::Joypad(device.try_to().unwrap_or(0), is_there.booleanize()));
            }
        });
        // `Input` outlives the library, so this connection must be removed when the tree ends.
        let mut input = classes::Input::singleton();
        input.connect("joy_connection_changed", &receive_joypad);
        let disconnect = move |_: &[&Variant]| input.disconnect("joy_connection_changed", &receive_joypad);
        root.connect("tree_exiting", &Callable::from_fn("theatre", disconnect));
        if let Some(mut tree) = paths::scene_tree() {
            tree.connect("physics_frame", &on(|listener, _| listener.poll()));
            tree.connect("process_frame", &on(|listener, _| listener.poll()));
        }
    }

    /// Replays a system event. For a forgotten key, it gives the release that the caller must send.
    pub(super) fn apply(&self, change: SystemEvent) -> Option<Gd<InputEvent>> {
        // A forgotten key is recorded later, when its release is handed to the engine among the other events.
        if !matches!(change, SystemEvent::KeyForgotten(_)) {
            self.note(change);
        }
        if matches!(change, SystemEvent::MouseExit) {
            // The engine does the same, so that the pointer's last movement comes first.
            classes::Input::singleton().flush_buffered_events();
        }
        self.is_applying.set(true);
        let mut root = self.root.clone();
        let mut tell = |notification: i32, signal: Option<&str>| {
            root.propagate_notification(notification);
            signal.map(|signal| root.emit_signal(signal, &[]));
        };
        let mut release = None;
        match change {
            SystemEvent::Resize(size) => {
                self.window_size.set(size);
                self.root.clone().set_size(size);
            }
            SystemEvent::WindowFocus(true) => tell(WINDOW_FOCUS_IN, Some("focus_entered")),
            SystemEvent::WindowFocus(false) => tell(WINDOW_FOCUS_OUT, Some("focus_exited")),
            SystemEvent::ApplicationFocus(true) => tell(APPLICATION_FOCUS_IN, None),
            SystemEvent::ApplicationFocus(false) => tell(APPLICATION_FOCUS_OUT, None),
            // A movement to the black bars around the viewport has taken the pointer out already.
            SystemEvent::MouseExit if !self.has_mouse.get() => {}
            SystemEvent::MouseExit => {
                self.root.clone().notify_mouse_exited();
                self.is_mouse_exit_replayed.set(true);
                tell(MOUSE_EXIT, None);
            }
            SystemEvent::CloseRequest => tell(CLOSE_REQUEST, Some("close_requested")),
            SystemEvent::Joypad(device, is_there) => {
                classes::Input::singleton().emit_signal("joy_connection_changed", vslice![device, is_there]);
            }
            SystemEvent::KeyForgotten(codes) => {
                let mut key = InputEventKey::new_gd();
                KEY_CODES.iter().zip(codes).for_each(|(name, code)| key.set(*name, &code.to_variant()));
                self.silent_releases.borrow_mut().push(key.instance_id());
                release = Some(key.upcast());
            }
        }
        stage::take_application_focus();
        self.is_applying.set(false);
        release
    }

    pub(super) fn is_silent_release(&self, event: &Gd<InputEvent>) -> bool {
        self.silent_releases.borrow().contains(&event.instance_id())
    }

    /// Blanks a silent release, so that the game ignores it. `Input` has already seen it by now.
    pub(super) fn hide_if_silent_release(&self, event: &Gd<InputEvent>) {
        if self.is_silent_release(event) {
            self.silent_releases.borrow_mut().retain(|id| *id != event.instance_id());
            KEY_CODES.iter().for_each(|name| event.clone().set(*name, &0.to_variant()));
        }
    }

    /// Tracks the keys that are held. Repeats are ignored, because they press a forgotten key's actions but not the
    /// key.
    pub(super) fn receive_key(&self, event: &Gd<InputEvent>) {
        let key = event.clone().try_cast::<InputEventKey>().ok().filter(|key| !key.is_echo());
        if let Some(key) = &key {
            self.held_keys.borrow_mut().retain(|other| other.get_physical_keycode() != key.get_physical_keycode());
        }
        self.note_forgotten_keys();
        self.held_keys
            .borrow_mut()
            .extend(key.filter(|key| key.is_pressed() && key.get_physical_keycode() != Key::NONE));
    }

    /// Records a change of the window's size, on which mouse positions and the camera's view depend.
    pub(super) fn note_window_size(&self) {
        let size = self.root.get_size();
        if self.window_size.replace(size) != size {
            self.note(SystemEvent::Resize(size));
        }
    }

    /// Checks for changes at the start of a frame, when the engine has just taken the system's events.
    fn poll(&self) {
        self.writer.flush();
        if self.last_polled_frame.replace(process_frame()) == process_frame() {
            return;
        }
        self.note_window_size();
        stage::take_application_focus().into_iter().for_each(|has| self.note(SystemEvent::ApplicationFocus(has)));
        self.note_forgotten_keys();
    }

    fn note_forgotten_keys(&self) {
        let is_forgotten = |key: &mut Gd<InputEventKey>| {
            !classes::Input::singleton().is_physical_key_pressed(key.get_physical_keycode())
        };
        for key in self.held_keys.borrow_mut().extract_if(.., is_forgotten) {
            self.note_forgotten_key(&key);
        }
    }

    pub(super) fn note_forgotten_key(&self, key: &InputEvent) {
        let change = SystemEvent::KeyForgotten(KEY_CODES.map(|name| key.get(name).try_to().unwrap_or(0)));
        if !self.is_applying.get() {
            self.writer.write_forgotten_key(change.row(), key);
        }
    }

    fn receive_mouse_entry(&self) {
        self.has_mouse.set(true);
        if self.is_mouse_exit_replayed.take() {
            self.root.clone().propagate_notification(MOUSE_ENTER);
        }
    }

    fn receive_mouse_exit(&self) {
        // Within a frame, the game itself has caused it, and will do so again in a replay.
        let is_between_frames = self.last_polled_frame.get() != process_frame();
        if self.has_mouse.take() && is_between_frames && DisplayServer::singleton().get_name() != "headless" {
            self.note(SystemEvent::MouseExit);
        }
    }

    /// Records a real change of focus. A change to or from an embedded window is skipped, because a replay repeats it.
    fn receive_focus(&self, has: bool) {
        let is_real = DisplayServer::singleton().window_is_focused() == has;
        // The system may report a loss of focus twice.
        let is_new = is_real
            && (self.has_focus.replace(Some(has)) != Some(has)
                || !has && self.root.get_embedded_subwindows().is_empty());
        if is_new && DisplayServer::singleton().get_name() != "headless" {
            self.note(SystemEvent::WindowFocus(has));
        }
    }

    fn note(&self, change: SystemEvent) {
        if !self.is_applying.get() {
            self.writer.write(change.row(), false);
        }
    }
}
