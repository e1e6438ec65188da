//! Hands the rows of the input log to the recorder in order, each once it is known whether it is secret.
//! An event in the engine's queue may come after the click or the Tab that gives a secret field the focus,
//! so its row waits until the event arrives.

use std::cell::RefCell;
use std::collections::VecDeque;

use godot::classes::{InputEvent, InputEventKey};
use godot::global::Key;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_background::{Note, Recorder};
use theatre_schema::InputRow;

use crate::secrets;

/// These keys leave a field or submit it, and reveal nothing about its text.
const CONTROL_KEYS: [Key; 5] = [Key::ENTER, Key::KP_ENTER, Key::TAB, Key::BACKTAB, Key::ESCAPE];

pub(crate) struct InputWriter {
    recorder: Recorder,
    waiting: RefCell<VecDeque<(InputRow, Secrecy)>>,
    /// Whether each key code's last press was secret. If so, its repeats and its release are secret too.
    secret_presses: RefCell<FxHashMap<i32, bool>>,
}

enum Secrecy {
    Known(bool),
    /// The key is in the engine's queue.
    Queued(Gd<InputEventKey>),
    Key {
        code: i32,
        is_press: bool,
        goes_to_secret_field: bool,
    },
    /// An agent's action is running. This holds its request as text, and the count of secret edits before it.
    Acting(Vec<String>, Option<u64>),
}

impl InputWriter {
    pub(super) fn new(recorder: &Recorder) -> Self {
        Self { recorder: recorder.clone(), waiting: RefCell::default(), secret_presses: RefCell::default() }
    }

    pub(super) fn write(&self, row: InputRow, is_secret: bool) {
        self.push(row, Secrecy::Known(is_secret));
    }

    /// Writes an event's row. Unless the event `is_queued`, the game is about to receive it.
    pub(super) fn write_event(&self, row: InputRow, event: &Gd<InputEvent>, is_queued: bool) {
        let key = event.clone().try_cast::<InputEventKey>().ok();
        let secrecy = match key.filter(|key| !CONTROL_KEYS.contains(&key.get_keycode())) {
            Some(key) if is_queued => Secrecy::Queued(key),
            Some(key) => Secrecy::of_arriving(&key),
            None => Secrecy::Known(false),
        };
        self.push(row, secrecy);
    }

    /// Writes the row that says that the engine has forgotten the key's press.
    pub(super) fn write_forgotten_key(&self, row: InputRow, key: &InputEvent) {
        self.push(row, Secrecy::Key { code: code_of(key), is_press: false, goes_to_secret_field: false });
    }

    /// Writes an action's row. The action may hang the game, so the row is held back only if it could fill a field.
    pub(crate) fn write_action(&self, row: InputRow, request: String) {
        let (texts, edit_count) = (vec![request, String::from_utf8_lossy(&row.data).into()], secrets::edit_count());
        self.push(row, Secrecy::Acting(texts, edit_count));
        if edit_count.is_none() {
            self.flush();
        }
    }

    pub(super) fn arrives(&self, event: &Gd<InputEvent>) {
        let id = event.instance_id();
        self.settle(|secrecy| matches!(secrecy, Secrecy::Queued(key) if key.instance_id() == id));
    }

    /// Writes all waiting rows. Call it after an action, and after the engine has emptied its queue.
    pub(crate) fn flush(&self) {
        self.settle(|_| true);
    }

    fn push(&self, row: InputRow, secrecy: Secrecy) {
        self.waiting.borrow_mut().push_back((row, secrecy));
        self.settle(|_| false);
    }

    fn settle(&self, is_due: impl Fn(&Secrecy) -> bool) {
        let mut waiting = self.waiting.borrow_mut();
        for (_, secrecy) in waiting.iter_mut().filter(|(_, secrecy)| is_due(secrecy)) {
            match secrecy {
                Secrecy::Queued(key) => *secrecy = Secrecy::of_arriving(key),
                Secrecy::Acting(texts, edit_count) => {
                    let has_filled_field = secrets::edit_count().unwrap_or(0) > edit_count.unwrap_or(u64::MAX);
                    let has_secret = texts.iter().any(|text| theatre_background::secrets::masked(text).is_some());
                    *secrecy = Secrecy::Known(has_filled_field || has_secret);
                }
                Secrecy::Known(_) | Secrecy::Key { .. } => {}
            }
        }
        while let Some(is_secret) = waiting.front().and_then(|(_, secrecy)| self.is_secret(secrecy)) {
            let note = if is_secret { Note::SecretInput } else { Note::Input };
            waiting.pop_front().into_iter().for_each(|(row, _)| self.recorder.note(note(row)));
        }
    }

    /// Gives `None` while it is not yet known whether the row is secret.
    fn is_secret(&self, secrecy: &Secrecy) -> Option<bool> {
        match *secrecy {
            Secrecy::Known(is_secret) => Some(is_secret),
            Secrecy::Key { code, is_press, goes_to_secret_field } => {
                let mut presses = self.secret_presses.borrow_mut();
                if is_press {
                    presses.insert(code, goes_to_secret_field);
                }
                Some(presses.get(&code).copied().unwrap_or(goes_to_secret_field))
            }
            Secrecy::Queued(_) | Secrecy::Acting(..) => None,
        }
    }
}

impl Secrecy {
    fn of_arriving(key: &Gd<InputEventKey>) -> Self {
        let goes_to_secret_field = secrets::has_focus();
        if goes_to_secret_field {
            secrets::add_key(key);
        }
        // A key that was pressed before the field had the focus types into the field when it repeats.
        let is_press = key.is_pressed() && (goes_to_secret_field || !key.is_echo());
        Self::Key { code: code_of(key), is_press, goes_to_secret_field }
    }
}

/// Gives a code that is the same for a press and its release, even if Shift is released between them.
fn code_of(key: &InputEvent) -> i32 {
    let mut codes =
        ["physical_keycode", "keycode", "unicode"].into_iter().filter_map(|name| key.get(name).try_to().ok());
    codes.find(|code| *code != 0).unwrap_or(0)
}
