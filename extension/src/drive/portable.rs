//! Rewrites the ids in an agent's action as the places that hold those objects. The action is logged in that form,
//! because a replay or a scenario may number its objects differently.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;

use godot::prelude::*;
use theatre_gdscript::replace_object_references;
use theatre_schema::variant::Kind;
use theatre_schema::{Result, Variant as Value};
use theatre_state::parse_object_id;

use crate::objects;

#[derive(Default)]
pub(super) struct Portable {
    /// The references that the value being decoded has named.
    decoded: RefCell<BTreeSet<String>>,
    /// The ids of the objects that no place holds.
    unplaced: RefCell<Vec<String>>,
}

impl Portable {
    /// Finds an object for a decoder. Only the decoder knows whether "#12" is an object or a text.
    pub(super) fn find(&self, reference: &str) -> Result<Gd<Object>> {
        objects::find(reference).inspect(|_| _ = self.decoded.borrow_mut().insert(reference.trim().into()))
    }

    /// Rewrites the parameter `node`, or one reference.
    pub(super) fn target(&self, typed: &str) -> String {
        let (start, steps) = typed.split_at(typed.find(':').unwrap_or(typed.len()));
        let Some(object) = parse_object_id(start).and_then(objects::by_id) else { return typed.into() };
        match objects::place_of(&object) {
            Some(place) => format!("{}{}}}", place.trim_end_matches('}'), steps.trim_end()),
            None => {
                self.unplaced.borrow_mut().push(start.trim().into());
                typed.into()
            }
        }
    }

    pub(super) fn code(&self, code: &str, is_expression: bool) -> String {
        let Ok(code) = replace_object_references(code, is_expression, |it| Ok::<_, Infallible>(self.target(it)));
        code
    }

    /// Rewrites the value that has just been decoded.
    pub(super) fn value(&self, value: &Value) -> Value {
        let mut values = self.values(std::slice::from_ref(value));
        values.remove(0)
    }

    pub(super) fn values(&self, values: &[Value]) -> Vec<Value> {
        let mut values = values.to_vec();
        for reference in self.decoded.take() {
            let place = self.target(&reference);
            values.iter_mut().for_each(|value| replace(value, &reference, &place));
        }
        values
    }

    /// Says why a replay may not repeat the action, if it may not.
    pub(super) fn notes(&self) -> Vec<String> {
        let note =
            |id| format!("No variable leads to {id}, so a replay may not find that object, and a scenario cannot.");
        Vec::from_iter(self.unplaced.borrow().first().map(note))
    }
}

fn replace(value: &mut Value, old: &str, new: &str) {
    match &mut value.kind {
        Some(Kind::Text(text)) if text.trim() == old => *text = new.into(),
        // A client may send JSON inside a string.
        Some(Kind::Text(text)) => *text = text.replace(&format!("\"{old}\""), &format!("\"{new}\"")),
        Some(Kind::List(list)) => list.items.iter_mut().for_each(|item| replace(item, old, new)),
        Some(Kind::Map(map)) => {
            let parts = map.entries.iter_mut().flat_map(|entry| entry.key.iter_mut().chain(&mut entry.value));
            parts.for_each(|part| replace(part, old, new));
        }
        _ => {}
    }
}
