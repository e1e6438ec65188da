//! Records every input event, real or injected, in a form that can be played again.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use godot::classes::{
    self, InputEvent, InputEventAction, InputEventJoypadButton, InputEventJoypadMotion, InputEventKey,
    InputEventMouseButton, InputEventMouseMotion, InputEventScreenDrag, InputEventScreenTouch, InputMap, Os, Window,
};
use godot::global::Key;
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_background::Recorder;
use theatre_schema::InputRow;

use super::events::{is_active, name_of};
use super::paste::Pastes;
use super::surroundings::Surroundings;
use super::text::Spelling;
use super::writer::InputWriter;
use super::{Delivery, Injection, Intent};
use crate::clock::process_frame;
use crate::replay::was_made_by_the_game;

/// The engine's actions for its own controls, which would bury the game's.
const UNLISTED_ACTIONS: [&str; 4] = ["ui_text_", "ui_graph_", "ui_filedialog_", "ui_colorpicker_"];
const MAX_POSTPONED: usize = 256;
const REMEMBERED_WARPS: usize = 256;

pub(crate) struct InputLog {
    root: Gd<Window>,
    pub(crate) writer: Rc<InputWriter>,
    pub(super) pastes: Pastes,
    headless: bool,
    /// Where the mouse was last seen, in the window.
    pub(super) pointer: Cell<Vector2>,
    /// Where the real pointer has been put of late. The system reports each as a movement, in its own time.
    warps: RefCell<VecDeque<Vector2>>,
    pub(super) surroundings: Rc<Surroundings>,
    is_between_frames: Cell<bool>,
    is_injecting: Cell<bool>,
    /// Whether the root has been made deaf to what is postponed.
    is_muting: Cell<bool>,
    /// What came while the game was frozen.
    postponed: RefCell<Vec<Gd<InputEvent>>>,
    /// For the engine's queue.
    pub(super) waiting: RefCell<Vec<Injection>>,
    /// In that queue, and recorded.
    queued: RefCell<FxHashSet<InstanceId>>,
    spelling: Spelling,
}

impl InputLog {
    pub(super) fn new(root: &Gd<Window>, recorder: &Recorder, headless: bool) -> Rc<Self> {
        let writer = Rc::new(InputWriter::new(recorder));
        Rc::new(Self {
            root: root.clone(),
            pastes: Pastes::default(),
            headless,
            pointer: Cell::default(),
            warps: RefCell::default(),
            surroundings: Surroundings::new(root, &writer),
            writer,
            is_between_frames: Cell::default(),
            is_injecting: Cell::default(),
            is_muting: Cell::default(),
            postponed: RefCell::default(),
            waiting: RefCell::default(),
            queued: RefCell::default(),
            spelling: Spelling::default(),
        })
    }

    /// Listening after the addon does keeps its own keys, which it blanks, out of the record.
    pub(crate) fn listen(self: &Rc<Self>) {
        let log = Rc::downgrade(self);
        let hear = move |arguments: &[&Variant]| {
            if let (Some(log), Some(Ok(event))) = (log.upgrade(), arguments.first().map(|event| event.try_to())) {
                log.hear(event);
            }
        };
        self.root.clone().connect("window_input", &Callable::from_fn("theatre", hear));
        self.surroundings.listen();
    }

    pub(crate) fn frame_ended(&self) {
        self.writer.flush();
        self.is_between_frames.set(true);
        self.queued.borrow_mut().clear();
    }

    pub(crate) fn frame_begins(&self) {
        self.is_between_frames.set(false);
        self.unmute();
        for event in self.postponed.take() {
            self.record_heard(&event, Delivery::AtOnce);
            self.root.clone().push_input(&event);
        }
    }

    /// The last thing before a frame.
    pub(crate) fn hand_to_engine(&self) {
        let waiting = self.waiting.take();
        if waiting.is_empty() {
            return;
        }
        let mut input = classes::Input::singleton();
        let accumulates = input.is_using_accumulated_input();
        input.set_use_accumulated_input(true);
        let mut follows_motion = false;
        for mut injection in waiting {
            self.queued.borrow_mut().insert(injection.event.instance_id());
            self.record(&injection, Some(Delivery::Queued));
            // The engine would merge two movements in one window, and sends one with no window to all.
            let is_motion = injection.event.is_class("InputEventMouseMotion");
            if is_motion && follows_motion {
                injection.event.set("window_id", &(-1).to_variant());
            }
            follows_motion = is_motion && !follows_motion;
            input.parse_input_event(&injection.event);
        }
        input.set_use_accumulated_input(accumulates);
    }

    pub(super) fn note_warp(&self, to: Vector2) {
        let mut warps = self.warps.borrow_mut();
        warps.truncate(REMEMBERED_WARPS - 1);
        warps.push_front(to);
    }

    pub(super) fn inject(&self, injection: &Injection, delivery: Delivery) {
        if delivery == Delivery::Queued {
            self.follow_pointer(&injection.event);
            return self.waiting.borrow_mut().push(injection.clone());
        }
        self.deliver_waiting();
        self.deliver(injection);
    }

    /// So that what is done at once does not overtake it.
    pub(crate) fn deliver_waiting(&self) {
        self.waiting.take().iter().for_each(|injection| self.deliver(injection));
    }

    fn deliver(&self, injection: &Injection) {
        let mut input = classes::Input::singleton();
        self.unmute();
        // What the game itself has sent comes first, as it would have.
        let was_between_frames = self.is_between_frames.replace(false);
        input.flush_buffered_events();
        self.is_between_frames.set(was_between_frames);
        self.record(injection, Some(Delivery::AtOnce));
        self.is_injecting.set(true);
        input.parse_input_event(&injection.event);
        input.flush_buffered_events();
        self.is_injecting.set(false);
    }

    /// The root passes the event on to the game after this.
    fn hear(&self, event: Gd<InputEvent>) {
        let is_queued = self.queued.borrow().contains(&event.instance_id());
        if is_queued {
            self.writer.arrives(&event);
            self.record_paste(&event);
        }
        if self.is_injecting.get() || is_queued {
            self.surroundings.hide_if_let_go(&event);
            return;
        }
        let motion = event.clone().try_cast::<InputEventMouseMotion>().ok();
        let is_echo_of_warp = |motion: &Gd<InputEventMouseMotion>| {
            self.warps.borrow().iter().any(|place| place.distance_to(motion.get_position()) < 1.5)
        };
        // Making the root deaf would also end a click or a drag that is under way.
        let is_in_the_way =
            self.is_between_frames.get() && classes::Input::singleton().get_mouse_button_mask().ord() != 0;
        if let Some(motion) = motion.clone().filter(|motion| is_in_the_way || is_echo_of_warp(motion)) {
            return self.still(motion);
        }
        if motion.is_some() {
            self.warps.take();
        }
        if !self.is_between_frames.get() {
            return self.record_heard(&event, Delivery::Queued);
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
    fn record_heard(&self, event: &Gd<InputEvent>, delivery: Delivery) {
        if event.get_device() != InputEvent::DEVICE_ID_EMULATION && !is_blank(event) {
            let is_real = !was_made_by_the_game(event) && !self.headless && !event.is_class("InputEventAction");
            if is_real {
                self.surroundings.hear_key(event);
            }
            self.record(&Injection::of(event.clone()), Some(delivery).filter(|_| is_real));
        }
    }

    fn follow_pointer(&self, event: &Gd<InputEvent>) {
        if let Ok(mouse) = event.clone().try_cast::<classes::InputEventMouse>() {
            self.pointer.set(mouse.get_position());
        }
    }

    fn record_paste(&self, event: &Gd<InputEvent>) {
        self.pastes.before(event, &self.root).into_iter().for_each(|row| self.writer.write(row, true));
    }

    /// `delivery` is how a replay is to send it, if at all.
    fn record(&self, Injection { event, intent }: &Injection, delivery: Option<Delivery>) {
        if self.surroundings.is_let_go(event) {
            return self.surroundings.note_let_go(event);
        }
        self.surroundings.note_window_size();
        let is_queued = self.queued.borrow().contains(&event.instance_id());
        if !is_queued {
            self.record_paste(event);
        }
        let (kind, name) = match intent {
            Some(Intent::Action(name)) => ("action", name.clone()),
            Some(Intent::Text(character)) => ("text", character.to_string()),
            None => describe(event),
        };
        // A replay sends a held key's repeats too, but they are no presses.
        let is_repeat = event.is_echo();
        let position = event.get("position").try_to::<Vector2>().ok();
        self.follow_pointer(event);
        let position = position.map(|position| self.root.get_final_transform().affine_inverse() * position);
        let row = InputRow {
            kind: if is_repeat { "key_repeat" } else { kind }.into(),
            name,
            pressed: is_active(event) && !is_repeat,
            actions: if event.is_action_type() && !is_repeat { actions(event) } else { Vec::new() },
            x: position.map(|position| position.x),
            y: position.map(|position| position.y),
            data: delivery.map(|_| self.spelling.of(event).into()).unwrap_or_default(),
            process_frame: Some(process_frame()),
            queued: delivery == Some(Delivery::Queued),
            strength: ["strength", "axis_value"].into_iter().find_map(|name| event.get(name).try_to().ok()),
            ..InputRow::default()
        };
        self.writer.write_event(row, event, is_queued);
    }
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
