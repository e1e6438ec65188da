//! Input that arrives as a person's does, and the record of all input.

mod click;
mod events;
mod gesture;
mod injector;
mod log;

use godot::classes::InputEvent;
use godot::global::MouseButton;
use godot::prelude::*;

pub(super) use events::{action, key, mouse_button};
pub(super) use gesture::{expand, point};
pub(super) use injector::Injector;
pub(super) use log::parse;

/// One thing that a hand does. Where the mouse goes is worked out only when its time comes.
pub(super) enum Input {
    Send(Injection),
    /// Moves the mouse this share of the way that is left.
    Point(MouseGoal, f32),
    /// The same, by viewport pixels.
    Nudge(Vector2),
    Button(MouseButton, bool),
    Resize(Vector2i),
}

#[derive(Clone)]
pub(super) enum MouseGoal {
    Node(String),
    /// A node that is about to be clicked, and so should be what the mouse finds there.
    Target(String),
    Point(Vector2),
}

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
    pub(super) fn is_release(&self) -> bool {
        match self {
            Self::Send(injection) => !events::is_active(&injection.event),
            Self::Button(_, pressed) => !pressed,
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
