//! Delivers input through the `Input` singleton, as the operating system does, so that polling, `_input`, controls,
//! shortcuts and physics picking all see it.

use std::rc::Rc;

use godot::classes::input::MouseMode;
use godot::classes::{
    self, Engine, InputEvent, InputEventMouse, InputEventMouseButton, InputEventMouseMotion, InputEventWithModifiers,
    Window,
};
use godot::global::{Key, MouseButton, MouseButtonMask};
use godot::obj::{EngineBitfield, EngineEnum};
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_background::Recorder;
use theatre_schema::{Click, Error, Result};

use super::log::{InputLog, identity};
use super::{Delivery, Injection, Input, Intent, MouseGoal, SystemEvent, click, events};
use crate::drive::places;
use crate::paths::{node_in_tree, path_of, resolve};
use crate::replay::{self, pointer};

pub(crate) struct Injector {
    root: Gd<Window>,
    pub(crate) log: Rc<InputLog>,
    /// The presses that have not been released, each with its [`identity`].
    held: Vec<(String, Injection)>,
    /// The node that the mouse has just been moved to in order to click it.
    target: Option<InstanceId>,
    /// The position of each finger that is down, in the window's coordinates.
    fingers: FxHashMap<i32, Vector2>,
    /// How the current input is being delivered.
    delivery: Delivery,
}

impl Injector {
    pub(crate) fn new(root: &Gd<Window>, recorder: &Recorder, headless: bool) -> Self {
        let log = InputLog::new(root, recorder, headless);
        let (held, fingers) = Default::default();
        Self { root: root.clone(), log, held, target: None, fingers, delivery: Delivery::AtOnce }
    }

    /// Delivers one input. If it presses a mouse button, the result says what received the click.
    pub(crate) fn deliver(&mut self, input: Input, delivery: Delivery) -> Result<Option<Click>> {
        // A movement is delivered at once, because the next click depends on it and it cannot be "just pressed".
        let is_movement = matches!(input, Input::MoveTo(..))
            || matches!(input, Input::MoveBy(_)) && self.log.waiting.borrow().is_empty();
        self.delivery = if is_movement { Delivery::AtOnce } else { delivery };
        match input {
            Input::Send(injection) => self.send(injection),
            Input::Recorded(injection) => self.send_unchanged(injection),
            Input::System(change) => {
                if let Some(release) = self.log.system_events.apply(change) {
                    self.delivery = Delivery::Queued;
                    self.send(Injection::of(release));
                }
            }
            Input::Paste(text) => self.log.pastes.expect(text),
            Input::Touch(finger, goal, share) => {
                let end = self.root.get_final_transform() * self.locate(&goal)?.0;
                let from = self.fingers.get(&finger).copied();
                let to = from.map_or(end, |from| from.lerp(end, share));
                self.fingers.insert(finger, to);
                self.send(from.map_or_else(|| events::touch(finger, to, true), |from| events::drag(finger, from, to)));
            }
            Input::Lift(finger) => {
                if let Some(place) = self.fingers.remove(&finger) {
                    self.send(events::touch(finger, place, false));
                }
            }
            // The wheel gets no click report, because Controls pass it on.
            Input::Button(button, true) if button.ord() < MouseButton::WHEEL_UP.ord() => {
                return Ok(Some(self.click(button)));
            }
            Input::Button(button, pressed) => self.press_mouse(button, pressed),
            Input::Look(aim_tick) => {
                return aim_tick.movement()?.map_or(Ok(None), |by| self.deliver(Input::MoveBy(by), delivery));
            }
            Input::MoveBy(by) => {
                let by = self.root.get_final_transform().basis_xform(by);
                let is_captured = pointer::mode() == MouseMode::CAPTURED;
                let to = if is_captured { self.root.get_size().to_vector2() / 2.0 } else { pointer::position() + by };
                self.move_mouse(to, by);
            }
            Input::MoveTo(goal, share) => {
                let (point, target) = self.locate(&goal)?;
                let end = self.root.get_final_transform() * point;
                let to = if share < 1.0 { pointer::position().lerp(end, share) } else { end };
                self.move_mouse(to, to - pointer::position());
                self.target = target.map(|target| target.instance_id());
            }
        }
        Ok(None)
    }

    /// Sends the events with which a window answers when the game resizes it or moves the pointer.
    pub(crate) fn send_window_changes(&mut self) {
        let (size, is_warped) = replay::take_window_changes();
        size.map(|size| self.log.system_events.apply(SystemEvent::Resize(size)));
        if is_warped {
            self.delivery = Delivery::Queued;
            self.move_mouse(pointer::position(), Vector2::ZERO);
        }
    }

    /// Releases the action with the same kind of event that pressed it.
    pub(crate) fn release_action(&mut self, name: &str) -> Result<()> {
        let press = events::action(name, 1.0)?;
        let release = self.held_action(name).unwrap_or(&press).released();
        self.delivery = Delivery::for_an_action();
        self.send(release);
        Ok(())
    }

    pub(crate) fn release_all(&mut self) {
        self.delivery = Delivery::AtOnce;
        for (_, press) in std::mem::take(&mut self.held) {
            self.send(press.released());
        }
    }

    /// The mouse's position in the viewport's coordinates.
    pub(crate) fn mouse_position(&self) -> Vector2 {
        self.root.get_final_transform().affine_inverse() * pointer::position()
    }

    /// The mouse's button mask as it will be once the waiting events have arrived.
    fn buttons(&self) -> u64 {
        let waiting = self.log.waiting.borrow();
        let last = waiting.iter().rev().find_map(|it| it.event.clone().try_cast::<InputEventMouse>().ok());
        last.map_or(classes::Input::singleton().get_mouse_button_mask(), |mouse| mouse.get_button_mask()).ord()
    }

    fn is_key_down(&self, key: Key) -> bool {
        let waiting = self.log.waiting.borrow();
        let last = waiting.iter().rfind(|it| it.event.get("keycode") == key.ord().to_variant());
        last.map_or(classes::Input::singleton().is_key_pressed(key), |it| it.event.is_pressed())
    }

    fn held_action(&self, name: &str) -> Option<&Injection> {
        let mut presses = self.held.iter().map(|(_, press)| press);
        presses.find(|press| matches!(&press.intent, Some(Intent::Action(intent)) if intent == name))
    }

    /// Whether the input would fail because it cannot reach the place that it is aimed at.
    pub(crate) fn lacks_target(&self, input: &Input) -> bool {
        matches!(input, Input::MoveTo(goal, _) | Input::Touch(_, goal, _) if self.locate(goal).is_err())
    }

    fn locate(&self, goal: &MouseGoal) -> Result<(Vector2, Option<Gd<Node>>)> {
        let view = self.root.get_visible_rect();
        let (point, node) = match goal {
            MouseGoal::Point(point) => (*point, None),
            MouseGoal::Node(path) | MouseGoal::Target(path) => {
                let node = resolve(path)?;
                if !places::is_shown(&node) {
                    return Err(Error::invalid(format!("`{path}` is hidden, so the mouse cannot reach it."))
                        .suggest("Step until it shows; `ui_snapshot` lists what does."));
                }
                (places::point_of(&node, &self.root)?, Some(node))
            }
        };
        if !view.grow(0.5).contains_point(point) {
            let what = node.map_or("The position".into(), |node| format!("`{}`, at", path_of(&node)));
            return Err(Error::invalid(format!("{what} [{:.0}, {:.0}] is off the screen.", point.x, point.y))
                .suggest(format!("The viewport is {:.0} by {:.0}.", view.size.x, view.size.y)));
        }
        Ok((point, node.filter(|_| matches!(goal, MouseGoal::Target(_)))))
    }

    fn move_mouse(&mut self, to: Vector2, by: Vector2) {
        let velocity = by * Engine::singleton().get_physics_ticks_per_second() as f32;
        let mut event = InputEventMouseMotion::new_gd();
        event.set_relative(by);
        event.set_screen_relative(by);
        event.set_velocity(velocity);
        event.set_screen_velocity(velocity);
        self.send_mouse(event.upcast(), to, self.buttons());
    }

    fn click(&mut self, button: MouseButton) -> Click {
        // The game may have freed the target in response to the mouse's movement.
        let target = self.target.take().and_then(node_in_tree);
        let before = click::describe(&self.root, target.as_ref(), self.mouse_position());
        self.press_mouse(button, true);
        // If the mouse has not moved first, the engine finds the Control under it only during the press.
        if target.is_none() && before.receivers.is_empty() && self.delivery == Delivery::AtOnce {
            return click::describe(&self.root, None, self.mouse_position());
        }
        before
    }

    fn press_mouse(&mut self, button: MouseButton, pressed: bool) {
        self.target = None;
        let mut event = InputEventMouseButton::new_gd();
        event.set_button_index(button);
        event.set_pressed(pressed);
        let (others, bit) = (self.buttons(), 1 << (button.ord() - 1));
        self.send_mouse(event.upcast(), pointer::position(), if pressed { others | bit } else { others & !bit });
    }

    fn send_mouse(&mut self, mut event: Gd<InputEventMouse>, position: Vector2, buttons: u64) {
        event.set_position(position);
        event.set_global_position(position);
        event.set_button_mask(MouseButtonMask::from_ord(buttons));
        self.send(Injection::of(event));
    }

    fn send(&mut self, injection: Injection) {
        // An action that changes between a bound key and a strength must not stay pressed by the earlier event.
        let is_analog = |injection: &Injection| injection.event.is_class("InputEventAction");
        if let Some(Intent::Action(name)) = &injection.intent
            && let Some(earlier) = self.held_action(name).filter(|earlier| is_analog(earlier) != is_analog(&injection))
            && injection.event.is_pressed()
        {
            self.send(earlier.released());
        }
        add_held_modifiers(&injection.event, |key| self.is_key_down(key));
        self.send_unchanged(injection);
    }

    /// Sends the event without adding modifiers.
    fn send_unchanged(&mut self, injection: Injection) {
        self.log.inject(&injection, self.delivery);
        let identity = identity(&injection.event);
        self.held.retain(|(known, _)| *known != identity);
        if events::is_active(&injection.event) {
            self.held.push((identity, injection));
        }
    }
}

/// Adds the modifier keys that are held, as the operating system does for a real event.
fn add_held_modifiers(event: &Gd<InputEvent>, is_down: impl Fn(Key) -> bool) {
    let Ok(mut event) = event.clone().try_cast::<InputEventWithModifiers>() else { return };
    let flags = [
        (Key::SHIFT, "shift_pressed"),
        (Key::CTRL, "ctrl_pressed"),
        (Key::ALT, "alt_pressed"),
        (Key::META, "meta_pressed"),
    ];
    for (key, flag) in flags {
        if is_down(key) && event.get("keycode") != key.ord().to_variant() {
            event.set(flag, &true.to_variant());
        }
    }
}
