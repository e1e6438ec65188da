//! The window of a frozen game, which must still move, resize, redraw and close.

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::{DisplayServer, Window};
use godot::prelude::*;

pub(super) struct FrozenWindow {
    is_stale: Rc<Cell<bool>>,
    is_closing: Rc<Cell<bool>>,
}

impl FrozenWindow {
    pub(super) fn new(root: &Gd<Window>) -> Self {
        let raised_by = |signals: &[&str]| {
            let flag = Rc::new(Cell::new(false));
            for signal in signals {
                let flag = flag.clone();
                root.clone().connect(*signal, &Callable::from_fn("theatre", move |_| flag.set(true)));
            }
            flag
        };
        Self {
            is_stale: raised_by(&["size_changed", "focus_entered", "mouse_entered"]),
            is_closing: raised_by(&["close_requested"]),
        }
    }

    /// Processes the window's events, and says whether the user has asked to close it. The input log holds back any
    /// input until the next frame.
    pub(super) fn process_events(&mut self) -> bool {
        self.is_stale.set(false);
        self.is_closing.set(false);
        DisplayServer::singleton().process_events();
        if self.is_stale.get() {
            crate::replay::draw_without_signals();
        }
        self.is_closing.get()
    }
}
