//! Pagination cursors. The server keeps the last few answers that did not fit in one page, so that their later pages
//! describe the same moment as the first.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use theatre_core::budget::Document;
use theatre_core::catalog::Invocation;
use theatre_schema::{Error, Result};

const KEPT_RESULTS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cursor {
    pub(crate) offset: usize,
    /// A hash of the call's arguments. A process that lacks the answer uses it to check that it is repeating the same
    /// call.
    call: u16,
    /// A random number that tells apart the answers to identical calls.
    result: u16,
}

#[derive(Default)]
pub(crate) struct Pages(Mutex<VecDeque<(&'static str, Cursor, Arc<Document>)>>);

impl Cursor {
    pub(crate) fn first(invocation: &Invocation) -> Self {
        let mut arguments = invocation.arguments.clone();
        arguments.sort_keys();
        let call = BuildHasherDefault::<DefaultHasher>::new().hash_one((invocation.action.method, arguments));
        Self { offset: 0, call: call as u16, result: fastrand::u16(..) }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let parsed = text.trim().split_once('_').and_then(|(offset, key)| {
            let key = u32::from_str_radix(key, 16).ok()?;
            Some(Self { offset: offset.parse::<u32>().ok()? as usize, call: (key >> 16) as u16, result: key as u16 })
        });
        parsed.ok_or_else(|| {
            Error::invalid(format!("`{text}` is not a cursor.")).suggest("Pass `pagination.cursor` as it was given.")
        })
    }

    pub(crate) fn at(self, offset: usize) -> String {
        format!("{offset}_{:04x}{:04x}", self.call, self.result)
    }

    /// Fails unless repeating the call would give the answer that this cursor came from.
    pub(crate) fn check_repeatable(self, invocation: &Invocation) -> Result<()> {
        if invocation.action.writes || Self::first(invocation).call != self.call {
            return Err(Error::invalid("The cursor has expired, or is from a call with other arguments.")
                .suggest("Repeat the arguments of the first call with it, or start again without it."));
        }
        Ok(())
    }
}

impl Pages {
    pub(crate) fn keep(&self, method: &'static str, cursor: Cursor, document: Arc<Document>) {
        let cursor = Cursor { offset: 0, ..cursor };
        let mut kept = self.0.lock();
        kept.retain(|(_, other, _)| *other != cursor);
        kept.push_front((method, cursor, document));
        kept.truncate(KEPT_RESULTS);
    }

    pub(crate) fn find(&self, method: &str, cursor: Cursor) -> Option<Arc<Document>> {
        let wanted = (method, Cursor { offset: 0, ..cursor });
        let kept = self.0.lock();
        kept.iter().find(|(method, cursor, _)| (*method, *cursor) == wanted).map(|(.., document)| document.clone())
    }
}

/// Adds a later page of an answer to the earlier ones, whose `pagination` it replaces.
pub(crate) fn append_page(whole: &mut Value, page: Value) {
    whole.as_object_mut().into_iter().for_each(|keys| keys.retain(|key, _| key != "pagination" && key != "budget"));
    for (key, value) in page.as_object().into_iter().flatten() {
        match (&mut whole[key], value) {
            (Value::Array(items), Value::Array(added)) if key != "notes" => items.extend(added.clone()),
            (Value::Object(entries), Value::Object(added)) => entries.extend(added.clone()),
            (slot @ Value::Null, _) if key != "budget" => *slot = value.clone(),
            _ => {}
        }
    }
    whole.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
}
