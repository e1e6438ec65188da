//! Input that arrives as a person's does, and the record of all input.

mod events;
mod gesture;
mod hands;
mod journal;

use godot::classes::InputEvent;
use godot::global::MouseButton;
use godot::prelude::*;

pub(super) use events::{action, key, mouse_button};
pub(super) use gesture::{expand, point};
pub(super) use hands::Hands;
pub(super) use journal::parse;

/// One thing that a hand does. Where the mouse goes is worked out only when its time comes.
pub(super) enum Input {
    Send(Stroke),
    /// Moves the mouse this share of the way that is left.
    Point(Spot, f32),
    /// The same, by viewport pixels.
    Nudge(Vector2),
    Button(MouseButton, bool),
    Resize(Vector2i),
}

#[derive(Clone)]
pub(super) enum Spot {
    Node(String),
    /// A node that is about to be clicked, and so should be what the mouse finds there.
    Target(String),
    Point(Vector2),
}

pub(super) struct Stroke {
    event: Gd<InputEvent>,
    meant: Option<Meant>,
}

/// What an agent asked for, where the event does not show it.
#[derive(Clone)]
enum Meant {
    Action(String),
    Text(char),
}

impl Input {
    pub(super) fn is_release(&self) -> bool {
        match self {
            Self::Send(stroke) => !events::is_active(&stroke.event),
            Self::Button(_, pressed) => !pressed,
            _ => false,
        }
    }
}

impl Stroke {
    fn of<T: Inherits<InputEvent>>(event: Gd<T>) -> Self {
        Self { event: event.upcast(), meant: None }
    }

    pub(super) fn released(&self) -> Self {
        Self { event: events::released(&self.event), meant: self.meant.clone() }
    }

    pub(super) fn echoed(mut self, echo: bool) -> Self {
        self.event.set("echo", &echo.to_variant());
        self
    }
}
