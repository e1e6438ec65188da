//! Injects input in the way that a person's input arrives, and records all input.

mod aim;
mod click;
mod events;
mod gesture;
mod injector;
mod log;
mod paste;
mod system_events;
mod text;
mod writer;

use godot::classes::InputEvent;
use godot::global::MouseButton;
use godot::prelude::*;

pub(super) use events::{action, is_built_in_action, key, mouse_button};
pub(super) use gesture::{expand, point};
pub(super) use injector::Injector;
use system_events::SystemEvent;
pub(super) use text::parse;

use crate::game_scripts::any_script_uses;
use crate::paths::{descendants, root};

/// These methods are true only in the frame in which an action was pressed or released.
const EDGE_POLLS: [&str; 4] = [
    "is_action_just_pressed",
    "is_action_just_released",
    "is_action_just_pressed_by_event",
    "is_action_just_released_by_event",
];

/// A single input. Its target on the screen is worked out only when it is delivered.
pub(super) enum Input {
    Send(Injection),
    /// A recorded event. It keeps its modifiers.
    Recorded(Injection),
    /// Moves the mouse by this share of the remaining distance to the goal.
    MoveTo(MouseGoal, f32),
    /// Moves the mouse by this many viewport pixels.
    MoveBy(Vector2),
    Look(aim::AimTick),
    Button(MouseButton, bool),
    /// Puts a finger down or, if it is down already, moves it by this share of the remaining distance.
    Touch(i32, MouseGoal, f32),
    Lift(i32),
    System(SystemEvent),
    /// The clipboard's text for the next key that pastes.
    Paste(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    /// The event arrives now. The engine counts it in the frame that has just ended, so `_process` never sees it as
    /// "just pressed".
    AtOnce,
    /// The event arrives as the next frame begins, together with those of real devices.
    Queued,
}

impl Delivery {
    /// Delivers at once, so that an action's answer shows its effect, unless the game might then miss the input.
    pub(super) fn for_an_action() -> Self {
        let has_process = || root().iter().flat_map(descendants).any(|node| node.has_method("_process"));
        if any_script_uses(&EDGE_POLLS) && has_process() { Self::Queued } else { Self::AtOnce }
    }
}

#[derive(Clone)]
pub(super) enum MouseGoal {
    Node(String),
    /// A node that is about to be clicked. The click's report says whether this node received it.
    Target(String),
    Point(Vector2),
}

#[derive(Clone)]
pub(super) struct Injection {
    event: Gd<InputEvent>,
    intent: Option<Intent>,
}

/// What an agent asked for, where the event does not show it.
#[derive(Clone)]
enum Intent {
    Action(String),
    Text(char),
}

impl Input {
    pub(super) fn into_recorded(self) -> Self {
        if let Self::Send(injection) = self { Self::Recorded(injection) } else { self }
    }

    pub(super) fn is_release(&self) -> bool {
        match self {
            Self::Send(injection) => !events::is_active(&injection.event),
            Self::Button(_, pressed) => !pressed,
            Self::Lift(_) => true,
            _ => false,
        }
    }
}

impl Injection {
    fn of<T: Inherits<InputEvent>>(event: Gd<T>) -> Self {
        Self { event: event.upcast(), intent: None }
    }

    pub(super) fn released(&self) -> Self {
        Self { event: events::released(&self.event), intent: self.intent.clone() }
    }

    pub(super) fn echoed(mut self, echo: bool) -> Self {
        self.event.set("echo", &echo.to_variant());
        self
    }
}
