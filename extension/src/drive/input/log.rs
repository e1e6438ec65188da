//! Records every input event, real or injected, in a form that can be played again.

use std::cell::{Cell, RefCell};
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
use super::system_events::SystemEvents;
use super::text::EventFormatter;
use super::writer::InputWriter;
use super::{Delivery, Injection, Intent};
use crate::clock::process_frame;
use crate::replay::{pointer, was_made_by_the_game};
use crate::stage;

/// These prefixes mark the engine's actions for its own controls, which would crowd out the game's actions.
const UNLISTED_ACTIONS: [&str; 4] = ["ui_text_", "ui_graph_", "ui_filedialog_", "ui_colorpicker_"];
const MAX_POSTPONED: usize = 256;

pub(crate) struct InputLog {
    root: Gd<Window>,
    pub(crate) writer: Rc<InputWriter>,
    pub(super) pastes: Pastes,
    headless: bool,
    pub(super) system_events: Rc<SystemEvents>,
    is_between_frames: Cell<bool>,
    is_injecting: Cell<bool>,
    /// Whether this log has disabled the root's input, to keep postponed events from the game.
    is_muting: Cell<bool>,
    /// The real events that arrived while the game was frozen.
    postponed: RefCell<Vec<Gd<InputEvent>>>,
    /// The injected events that will go into the engine's queue before the next frame.
    pub(super) waiting: RefCell<Vec<Injection>>,
    /// The events that are in the engine's queue and have already been recorded.
    queued: RefCell<FxHashSet<InstanceId>>,
    formatter: EventFormatter,
}

impl InputLog {
    pub(super) fn new(root: &Gd<Window>, recorder: &Recorder, headless: bool) -> Rc<Self> {
        let writer = Rc::new(InputWriter::new(recorder));
        Rc::new(Self {
            root: root.clone(),
            pastes: Pastes::default(),
            headless,
            system_events: SystemEvents::new(root, &writer),
            writer,
            is_between_frames: Cell::default(),
            is_injecting: Cell::default(),
            is_muting: Cell::default(),
            postponed: RefCell::default(),
            waiting: RefCell::default(),
            queued: RefCell::default(),
            formatter: EventFormatter::default(),
        })
    }

    /// Starts to record. Call it after the addon has connected, so that the addon can blank its own keys first.
    pub(crate) fn listen(self: &Rc<Self>) {
        let log = Rc::downgrade(self);
        let receive = move |arguments: &[&Variant]| {
            if let (Some(log), Some(Ok(event))) = (log.upgrade(), arguments.first().map(|event| event.try_to())) {
                log.receive(event);
            }
        };
        self.root.clone().connect("window_input", &Callable::from_fn("theatre", receive));
        self.system_events.listen();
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
            self.record_received(&event, Delivery::AtOnce);
            self.root.clone().push_input(&event);
        }
    }

    /// Puts the waiting events into the engine's queue. It must be the last call before a frame.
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
            // The engine merges consecutive movements in one window. An event with no window goes to all, unmerged.
            let is_motion = injection.event.is_class("InputEventMouseMotion");
            if is_motion && follows_motion {
                injection.event.set("window_id", &(-1).to_variant());
            }
            follows_motion = is_motion && !follows_motion;
            input.parse_input_event(&injection.event);
        }
        input.set_use_accumulated_input(accumulates);
    }

    pub(super) fn inject(&self, injection: &Injection, delivery: Delivery) {
        stage::note_injected(&injection.event);
        if injection.event.is_class("InputEventMouse") {
            pointer::set_virtual(true);
        }
        if delivery == Delivery::Queued {
            follow_pointer(&injection.event);
            return self.waiting.borrow_mut().push(injection.clone());
        }
        self.deliver_waiting();
        self.deliver(injection);
    }

    /// Delivers the waiting events now, so that an immediate input or action does not overtake them.
    pub(crate) fn deliver_waiting(&self) {
        self.waiting.take().iter().for_each(|injection| self.deliver(injection));
    }

    fn deliver(&self, injection: &Injection) {
        let mut input = classes::Input::singleton();
        self.unmute();
        // Events that the game itself has sent are delivered first, to keep their order.
        let was_between_frames = self.is_between_frames.replace(false);
        input.flush_buffered_events();
        self.is_between_frames.set(was_between_frames);
        self.record(injection, Some(Delivery::AtOnce));
        self.is_injecting.set(true);
        input.parse_input_event(&injection.event);
        input.flush_buffered_events();
        self.is_injecting.set(false);
    }

    /// Handles an event just before the root window passes it on to the game.
    fn receive(&self, event: Gd<InputEvent>) {
        // The engine turns a touch into a mouse event, which is not recorded.
        if event.get_device() == InputEvent::DEVICE_ID_EMULATION {
            follow_pointer(&event);
        }
        let is_queued = self.queued.borrow().contains(&event.instance_id());
        if is_queued {
            self.writer.arrives(&event);
            self.record_paste(&event);
        }
        if self.is_injecting.get() || is_queued {
            self.system_events.hide_if_silent_release(&event);
            return;
        }
        let motion = event.clone().try_cast::<InputEventMouseMotion>().ok();
        // While a button is held, disabling the root's input would end the click or drag that is under way.
        let is_in_the_way =
            self.is_between_frames.get() && classes::Input::singleton().get_mouse_button_mask().ord() != 0;
        if let Some(motion) = motion.clone().filter(|_| is_in_the_way) {
            return self.cancel_motion(motion);
        }
        if !self.is_between_frames.get() {
            return self.record_received(&event, Delivery::Queued);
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

    /// Changes a mouse movement so that it moves nothing.
    fn cancel_motion(&self, mut motion: Gd<InputEventMouseMotion>) {
        motion.set_position(pointer::position());
        motion.set_global_position(pointer::position());
        motion.set_relative(Vector2::ZERO);
        motion.set_screen_relative(Vector2::ZERO);
        motion.set_button_mask(classes::Input::singleton().get_mouse_button_mask());
    }

    /// Records an event that was not injected. If the engine or the game made it, a replay must not send it too.
    fn record_received(&self, event: &Gd<InputEvent>, delivery: Delivery) {
        if event.get_device() != InputEvent::DEVICE_ID_EMULATION && !is_blank(event) {
            let is_real = !was_made_by_the_game(event) && !self.headless && !event.is_class("InputEventAction");
            if is_real {
                self.system_events.receive_key(event);
            }
            if is_real && event.is_class("InputEventMouse") {
                pointer::set_virtual(false);
            }
            self.record(&Injection::of(event.clone()), Some(delivery).filter(|_| is_real));
        }
    }

    fn record_paste(&self, event: &Gd<InputEvent>) {
        self.pastes.before(event, &self.root).into_iter().for_each(|row| self.writer.write(row, true));
    }

    /// `delivery` says how a replay must send the event. It is `None` if a replay must not send it.
    fn record(&self, Injection { event, intent }: &Injection, delivery: Option<Delivery>) {
        if self.system_events.is_silent_release(event) {
            return self.system_events.note_forgotten_key(event);
        }
        self.system_events.note_window_size();
        let is_queued = self.queued.borrow().contains(&event.instance_id());
        if !is_queued {
            self.record_paste(event);
        }
        let (kind, name) = match intent {
            Some(Intent::Action(name)) => ("action", name.clone()),
            Some(Intent::Text(character)) => ("text", character.to_string()),
            None => describe(event),
        };
        // A replay sends a held key's repeats too, but they do not count as presses.
        let is_repeat = event.is_echo();
        let position = event.get("position").try_to::<Vector2>().ok();
        follow_pointer(event);
        let position = position.map(|position| self.root.get_final_transform().affine_inverse() * position);
        let row = InputRow {
            kind: if is_repeat { "key_repeat" } else { kind }.into(),
            name,
            pressed: is_active(event) && !is_repeat,
            actions: if event.is_action_type() && !is_repeat { actions(event) } else { Vec::new() },
            x: position.map(|position| position.x),
            y: position.map(|position| position.y),
            data: delivery.map(|_| self.formatter.format(event).into()).unwrap_or_default(),
            process_frame: Some(process_frame()),
            queued: delivery == Some(Delivery::Queued),
            strength: ["strength", "axis_value"].into_iter().find_map(|name| event.get(name).try_to().ok()),
            ..InputRow::default()
        };
        self.writer.write_event(row, event, is_queued);
    }
}

fn follow_pointer(event: &Gd<InputEvent>) {
    if let Ok(mouse) = event.clone().try_cast::<classes::InputEventMouse>() {
        pointer::move_to(mouse.get_position());
    }
}

/// Gives a key that is the same for a press and for its release.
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
