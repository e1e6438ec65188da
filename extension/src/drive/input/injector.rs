//! Delivers input through `Input`, where the operating system's comes in, so that polling,
//! `_input`, controls, shortcuts and physics picking all see it.

use std::rc::Rc;

use godot::classes::input::MouseMode;
use godot::classes::{
    self, DisplayServer, Engine, InputEvent, InputEventAction, InputEventMouse, InputEventMouseButton,
    InputEventMouseMotion, InputEventWithModifiers, Window,
};
use godot::global::{Key, MouseButton, MouseButtonMask};
use godot::obj::{EngineBitfield, EngineEnum};
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_schema::{Click, Error, Result};

use super::log::{InputLog, identity};
use super::{Injection, Input, Intent, MouseGoal, click, events};
use crate::clock::frame;
use crate::drive::places;
use crate::paths::{any_script_mentions, path_of, resolve};

/// How many ticks it is taken to stay true that no script asks where the mouse is.
const POLLING_RECHECK: i32 = 30;

pub(crate) struct Injector {
    root: Gd<Window>,
    headless: bool,
    pub(crate) log: Rc<InputLog>,
    /// What has been pressed and not released, by its identity.
    held: Vec<(String, Injection)>,
    /// The node that the mouse has just been moved to in order to click it.
    target: Option<InstanceId>,
    /// Whether a script asks where the mouse is, and as of which frame.
    polls_mouse: Option<(bool, i32)>,
}

impl Injector {
    pub(crate) fn new(root: &Gd<Window>, recorder: &Recorder, headless: bool) -> Self {
        let log = InputLog::new(root, recorder, headless);
        Self { root: root.clone(), headless, log, held: Vec::new(), target: None, polls_mouse: None }
    }

    /// For a press of a mouse button, it says where that went.
    pub(crate) fn deliver(&mut self, input: Input) -> Result<Option<Click>> {
        match input {
            Input::Send(injection) => self.send(injection),
            Input::Resize(size) => self.root.set_size(size),
            // Controls pass the wheel on.
            Input::Button(button, true) if button.ord() < MouseButton::WHEEL_UP.ord() => {
                return Ok(Some(self.click(button)));
            }
            Input::Button(button, pressed) => self.press_mouse(button, pressed),
            Input::Nudge(by) => {
                let by = self.root.get_final_transform().basis_xform(by);
                let is_captured = classes::Input::singleton().get_mouse_mode() == MouseMode::CAPTURED;
                let to = if is_captured { self.root.get_size().to_vector2() / 2.0 } else { self.pointer() + by };
                self.move_mouse(to, by);
            }
            Input::Point(goal, share) => {
                let (point, target) = self.locate(&goal)?;
                let end = self.root.get_final_transform() * point;
                let to = if share < 1.0 { self.pointer().lerp(end, share) } else { end };
                self.move_mouse(to, to - self.pointer());
                self.target = target.map(|target| target.instance_id());
            }
        }
        Ok(None)
    }

    /// However it was pressed.
    pub(crate) fn release_action(&mut self, name: &str) -> Result<()> {
        let press = events::action(name, 1.0)?;
        let release = self.held_action(name).unwrap_or(&press).released();
        self.send(release);
        Ok(())
    }

    pub(crate) fn release_all(&mut self) {
        for (_, press) in std::mem::take(&mut self.held) {
            self.send(press.released());
        }
    }

    /// In the viewport.
    pub(crate) fn mouse_position(&self) -> Vector2 {
        self.root.get_final_transform().affine_inverse() * self.pointer()
    }

    fn held_action(&self, name: &str) -> Option<&Injection> {
        let mut presses = self.held.iter().map(|(_, press)| press);
        presses.find(|press| matches!(&press.intent, Some(Intent::Action(intent)) if intent == name))
    }

    /// In the window.
    fn pointer(&self) -> Vector2 {
        self.log.pointer.get()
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
        self.send_mouse(event.upcast(), to, classes::Input::singleton().get_mouse_button_mask().ord());
    }

    fn click(&mut self, button: MouseButton) -> Click {
        // The movement itself may have made the game free it.
        let target = self.target.take().and_then(|id| Gd::<Node>::try_from_instance_id(id).ok());
        let target = target.filter(|target| target.is_inside_tree());
        let before = click::describe(&self.root, target.as_ref(), self.mouse_position());
        self.press_mouse(button, true);
        // With no movement before it, the engine finds out only now what is under the mouse.
        if target.is_none() && before.receivers.is_empty() {
            return click::describe(&self.root, None, self.mouse_position());
        }
        before
    }

    fn press_mouse(&mut self, button: MouseButton, pressed: bool) {
        self.target = None;
        let mut event = InputEventMouseButton::new_gd();
        event.set_button_index(button);
        event.set_pressed(pressed);
        let (others, bit) = (classes::Input::singleton().get_mouse_button_mask().ord(), 1 << (button.ord() - 1));
        self.send_mouse(event.upcast(), self.pointer(), if pressed { others | bit } else { others & !bit });
    }

    fn send_mouse(&mut self, mut event: Gd<InputEventMouse>, position: Vector2, buttons: u64) {
        event.set_position(position);
        event.set_global_position(position);
        event.set_button_mask(MouseButtonMask::from_ord(buttons));
        self.send(Injection::of(event));
    }

    fn send(&mut self, injection: Injection) {
        // An action that goes from a key to a strength, or back, must not stay pressed by the other.
        if let Some(Intent::Action(name)) = &injection.intent
            && let Some(earlier) = self.held_action(name).filter(|earlier| is_analog(earlier) != is_analog(&injection))
            && injection.event.is_pressed()
        {
            self.send(earlier.released());
        }
        add_held_modifiers(&injection.event);
        if let Ok(mouse) = injection.event.clone().try_cast::<InputEventMouse>()
            && mouse.get_position() != self.pointer()
            && self.must_warp()
        {
            self.log.warped_to.set(Some(mouse.get_position()));
            DisplayServer::singleton().warp_mouse(mouse.get_position().round().to_vector2i());
        }
        self.log.inject(&injection);
        let identity = identity(&injection.event);
        self.held.retain(|(known, _)| *known != identity);
        if events::is_active(&injection.event) {
            self.held.push((identity, injection));
        }
    }

    /// In a window, `get_global_mouse_position` and its kin ask the operating system, not the
    /// events. Only a game that uses them is worth taking the user's pointer away for.
    fn must_warp(&mut self) -> bool {
        if self.headless || classes::Input::singleton().get_mouse_mode() == MouseMode::CAPTURED {
            return false;
        }
        if self.polls_mouse.is_none_or(|(polls, as_of)| !polls && frame() - as_of > POLLING_RECHECK) {
            let polls = any_script_mentions(&["_mouse_position", "MousePosition"]);
            self.polls_mouse = Some((polls, frame()));
        }
        self.polls_mouse.is_some_and(|(polls, _)| polls)
    }
}

fn is_analog(injection: &Injection) -> bool {
    injection.event.clone().try_cast::<InputEventAction>().is_ok()
}

/// A real click carries the Shift that another finger holds.
fn add_held_modifiers(event: &Gd<InputEvent>) {
    let Ok(mut event) = event.clone().try_cast::<InputEventWithModifiers>() else { return };
    let flags = [
        (Key::SHIFT, "shift_pressed"),
        (Key::CTRL, "ctrl_pressed"),
        (Key::ALT, "alt_pressed"),
        (Key::META, "meta_pressed"),
    ];
    for (key, flag) in flags {
        if classes::Input::singleton().is_key_pressed(key) && event.get("keycode") != key.ord().to_variant() {
            event.set(flag, &true.to_variant());
        }
    }
}
