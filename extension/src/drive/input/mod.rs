//! Input that arrives as a person's does, and the record of all input.

mod aim;
mod click;
mod events;
mod gesture;
mod injector;
mod log;
mod paste;
mod surroundings;
mod text;
mod writer;

use godot::classes::InputEvent;
use godot::global::MouseButton;
use godot::prelude::*;

pub(super) use events::{action, key, mouse_button};
pub(super) use gesture::{expand, point};
pub(super) use injector::Injector;
use surroundings::Happening;
pub(super) use text::parse;

use crate::api_usage::any_script_uses;
use crate::paths::{descendants, root};

/// These methods are true only in the frame in which an action was pressed or released.
const EDGE_POLLS: [&str; 4] = [
    "is_action_just_pressed",
    "is_action_just_released",
    "is_action_just_pressed_by_event",
    "is_action_just_released_by_event",
];

/// One thing that a hand does. Where the mouse goes is worked out only when its time comes.
pub(super) enum Input {
    Send(Injection),
    /// With the modifiers that it had, and without moving the real pointer, since the tape says where that was.
    Recorded(Injection),
    /// Moves the mouse this share of the way that is left.
    Point(MouseGoal, f32),
    /// The same, by viewport pixels.
    Nudge(Vector2),
    Look(aim::Glance),
    Button(MouseButton, bool),
    /// A finger goes down or, if it is, moves this share of the way.
    Touch(i32, MouseGoal, f32),
    Lift(i32),
    Happens(Happening),
    /// What the clipboard held for the next key that pastes.
    Paste(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    /// The engine takes it to have come in the process frame that has just ended, and so `_process` never finds it
    /// "just pressed".
    AtOnce,
    /// As the next frame begins, with a device's.
    Queued,
}

impl Delivery {
    /// An action's effect shows in its answer, unless the game might then miss it.
    pub(super) fn for_an_action() -> Self {
        let has_process = || root().iter().flat_map(descendants).any(|node| node.has_method("_process"));
        if any_script_uses(&EDGE_POLLS) && has_process() { Self::Queued } else { Self::AtOnce }
    }
}

#[derive(Clone)]
pub(super) enum MouseGoal {
    Node(String),
    /// A node that is about to be clicked, and so should be what the mouse finds there.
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
