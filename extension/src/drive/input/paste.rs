//! Records and replays pasting into a text field. The field reads the clipboard itself, and a replay has another
//! clipboard or none. So the text is recorded with the key, and a replay inserts it on the field's behalf.

use std::cell::RefCell;
use std::collections::VecDeque;

use godot::classes::object::ConnectFlags;
use godot::classes::{Control, InputEvent, InputMap, LineEdit, Window};
use godot::prelude::*;
use theatre_schema::InputRow;
use theatre_storage::spool::PASTE;

use crate::clock::process_frame;
use crate::secrets;

const ACTION: &str = "ui_paste";

/// In a replay, the texts of the pastes whose keys have yet to arrive.
#[derive(Default)]
pub(super) struct Pastes(RefCell<VecDeque<String>>);

/// The text of a row that [`Pastes::before`] has made.
pub(super) fn parse(data: &str) -> Option<&str> {
    data.strip_prefix(PASTE)?.strip_prefix(':')
}

impl Pastes {
    pub(super) fn expect(&self, text: String) {
        self.0.borrow_mut().push_back(text);
    }

    /// Call this just before the game gets the event. If the event pastes, it gives the secret row to record.
    pub(super) fn before(&self, event: &Gd<InputEvent>, root: &Gd<Window>) -> Option<InputRow> {
        if !is_paste(event) {
            return None;
        }
        let recorded = self.0.borrow_mut().pop_front().map(|text| GString::from(&text));
        let text = recorded.clone().inspect(secrets::add_clipboard).or_else(secrets::read_clipboard)?;
        let mut field = focused_field(root)?;
        if recorded.is_some() {
            let (target, text) = (field.clone(), text.clone());
            let instead = move |arguments: &[&Variant]| {
                if arguments.first().and_then(|event| event.try_to().ok()).is_some_and(|event| is_paste(&event)) {
                    insert(target.clone(), &text);
                }
            };
            field.connect_flags("gui_input", &Callable::from_fn("Theatre", instead), ConnectFlags::ONE_SHOT);
        }
        let (data, process_frame) = (format!("{PASTE}:{text}").into(), Some(process_frame()));
        Some(InputRow { kind: PASTE.into(), data, process_frame, ..InputRow::default() })
    }
}

fn is_paste(event: &Gd<InputEvent>) -> bool {
    event.is_class("InputEventKey")
        && InputMap::singleton().has_action(ACTION)
        && event.is_action_pressed_ex(ACTION).allow_echo(true).exact_match(true).done()
}

fn focused_field(root: &Gd<Window>) -> Option<Gd<Control>> {
    let window = root.get_embedded_subwindows().iter_shared().find(|window| window.has_focus());
    let owner = window.as_ref().unwrap_or(root).gui_get_focus_owner()?;
    let takes_text = match owner.clone().try_cast::<LineEdit>() {
        Ok(line) => line.is_editing(),
        Err(other) => other.is_class("TextEdit"),
    };
    (takes_text && owner.get("editable").booleanize()).then_some(owner)
}

/// Inserts the text as the field's own paste would, and stops the field from handling the key.
fn insert(mut field: Gd<Control>, text: &GString) {
    field.accept_event();
    let Ok(mut line) = field.clone().try_cast::<LineEdit>() else {
        field.call("insert_text_at_caret", &[text.to_variant()]);
        return;
    };
    let (text, had_selection) = (text.strip_escapes(), line.has_selection());
    if text.is_empty() {
        return;
    }
    if had_selection {
        let (from, to) = (line.get_selection_from_column(), line.get_selection_to_column());
        line.delete_text(from, to);
        line.deselect();
    }
    line.insert_text_at_caret(&text);
    // Deleting a selection queues `text_changed`, but inserting text does not.
    if !had_selection {
        let text = line.get_text();
        line.call_deferred("emit_signal", vslice!["text_changed", text]);
    }
}
