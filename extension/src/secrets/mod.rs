//! Finds the game's secrets: the text of each LineEdit that is or was `secret`, and the clipboard.
//! `theatre_background::secrets` masks them.

mod fields;
mod output;
mod remembered;

use godot::classes::display_server::Feature;
use godot::classes::{DisplayServer, InputEventKey, LineEdit, PopupMenu, SceneTree};
use godot::prelude::*;
use theatre_background::secrets;
use theatre_engine::masking;
use theatre_storage::spool::SECRET_MASK;

use self::fields::Fields;
pub(crate) use self::output::watch_output;
pub(crate) use self::remembered::remember;
use crate::clock::frame;
use crate::globals::Local;

/// The id of Paste in the context menus of both LineEdit and TextEdit.
const MENU_PASTE: i64 = 2;

fn with_fields<T>(work: impl FnOnce(&mut Fields) -> T) -> Option<T> {
    Local::SecretFields.with(work)
}

/// Call this before the first script runs, because a script may read the clipboard.
pub(crate) fn open() {
    Local::SecretFields.set(Fields::default());
    masking::set_filter(filter);
}

pub(crate) fn close() {
    Local::SecretFields.take::<Fields>();
}

/// Starts to track text fields. Call it before the first scene enters the tree.
pub(crate) fn follow(tree: &Gd<SceneTree>) {
    let added = |arguments: &[&Variant]| arguments.iter().filter_map(|node| node.try_to().ok()).for_each(node_added);
    // Most nodes are not text fields, and their ids show that without a call into the engine.
    let removed = |arguments: &[&Variant]| {
        let ids = arguments.iter().filter_map(|node| node.object_id_unchecked());
        ids.for_each(|id| _ = with_fields(|fields| fields.remove(id)));
    };
    tree.clone().connect("node_added", &Callable::from_fn("Theatre", added));
    tree.clone().connect("node_removed", &Callable::from_fn("Theatre", removed));
}

fn node_added(node: Gd<Node>) {
    match node.try_cast::<LineEdit>() {
        Ok(field) => _ = with_fields(|fields| fields.add(field)),
        Err(other) => other.try_cast().into_iter().for_each(follow_menu),
    }
}

/// Watches a field's context menu. The field connects to it only after adding it, so this handler runs first.
fn follow_menu(mut menu: Gd<PopupMenu>) {
    if menu.get_parent().is_some_and(|field| field.is_class("LineEdit") || field.is_class("TextEdit")) {
        let on_chosen = |arguments: &[&Variant]| {
            if arguments.first().is_some_and(|id| **id == MENU_PASTE.to_variant()) {
                read_clipboard();
            }
        };
        menu.connect("id_pressed", &Callable::from_fn("Theatre", on_chosen));
    }
}

/// Godot sends no signal when a script sets a field's text, so the fields are read whenever a text is about to leave.
fn filter(text: &GString) -> Option<String> {
    if text.is_empty() {
        return None;
    }
    let is_copy = with_fields(|fields| {
        fields.read_likely();
        fields.is_copy(text)
    });
    if is_copy == Some(true) {
        return Some(SECRET_MASK.into());
    }
    secrets::any().then(|| secrets::masked(&text.to_string())).flatten()
}

/// Call this before the frame is sampled.
pub(crate) fn frame_ended() {
    with_fields(|fields| {
        fields.read_all();
        fields.learn_public_text();
    });
}

/// Call this after everything that reports on the frame has read it.
pub(crate) fn frame_recorded() {
    with_fields(|fields| {
        if fields.known.end_frame(frame()) {
            secrets::enforce(&fields.known);
        }
    });
}

/// Whether a key that arrives now goes to a secret field.
pub(crate) fn has_focus() -> bool {
    with_fields(Fields::has_secret_focus) == Some(true)
}

/// How often a secret field has been given a text. `None` while the tree has no LineEdit.
pub(crate) fn edit_count() -> Option<u64> {
    with_fields(Fields::edit_count).flatten()
}

/// The fields that show their secret text, as one does after "Show password".
pub(crate) fn revealed_fields() -> Vec<Gd<LineEdit>> {
    with_fields(|fields| fields.revealed()).unwrap_or_default()
}

/// A script that handles the key may print it, or keep its name.
pub(crate) fn add_key(key: &Gd<InputEventKey>) {
    let character = char::from_u32(key.get_unicode()).filter(|it| !it.is_control()).map(String::from);
    let names = [key.to_variant().stringify(), key.as_text(), key.as_text_keycode()].map(String::from);
    with_fields(|fields| {
        names.iter().chain(&character).for_each(|name| fields.known.add_key(name, frame()));
        secrets::enforce(&fields.known);
    });
}

pub(crate) fn add_clipboard(text: &GString) {
    with_fields(|fields| fields.add_clipboard(text));
}

/// Reads the clipboard and marks its text as secret. It gives `None` in a headless game, which has no clipboard.
pub(crate) fn read_clipboard() -> Option<GString> {
    let display = DisplayServer::singleton();
    display.has_feature(Feature::CLIPBOARD).then(|| display.clipboard_get()).inspect(add_clipboard)
}

/// Reads the clipboard if an agent's code may do so. That code is not rewritten, so the read would go unnoticed.
pub(crate) fn prepare_for_code(code: &str) {
    if code.contains("clipboard_get") {
        read_clipboard();
    }
}
