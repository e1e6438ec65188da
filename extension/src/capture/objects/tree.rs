//! What has been recorded of the containers in one variable. It leaves out all that leads to no object and no piece.

use std::fmt::Write;

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::masking::masked;
use theatre_engine::value::{Limits, encode};
use theatre_schema::variant::Kind;

use super::place::{Held, Place};
use crate::capture::fingerprint::Fingerprint;
use crate::raw::{self, type_of};

/// The containers in one variable.
pub(in crate::capture) struct Contents {
    pub(super) place: Place,
    /// The name by which the pass reads the variable. It is `None` while the containers are small enough to be scanned
    /// as the variable is read.
    pub(super) key: Option<StringName>,
    pub(super) task: Option<usize>,
    pub(super) root: Branch,
    /// Whether a limit has cut the latest scan.
    pub(super) is_cut: bool,
    pub(super) left: Allowance,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Allowance {
    /// How many more containers below the variable's own items may be pieces.
    pub(super) pieces: usize,
    pub(super) repeated: usize,
}

/// What a scan in this sample has found in a container.
#[derive(Clone, Copy)]
pub(super) struct Scanned {
    pub(super) digest: u64,
    /// The variable in which it was found.
    pub(super) variable: (i32, u32),
    pub(super) pieces: usize,
    pub(super) objects: usize,
    pub(super) is_cut: bool,
}

/// An item of an array, or a value of a dictionary.
#[derive(Default)]
pub(in crate::capture) enum Child {
    #[default]
    Empty,
    Object(Held),
    Branch(Box<Branch>),
}

/// A container.
#[derive(Default)]
pub(in crate::capture) struct Branch {
    /// An array's items, up to the last one that is not empty.
    pub(super) items: Vec<Child>,
    pub(super) entries: Option<Box<Entries>>,
    /// The row of its own that it has if it is a piece of a large container, such as `grid:3`.
    pub(super) piece: Option<Piece>,
    /// A hash of the items or entries. It is 0 if there are none.
    pub(super) digest: u64,
    /// Where the scan goes on, if a deadline has interrupted it.
    pub(super) cursor: Option<Box<Cursor>>,
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// It is `None` if the limit on names had been reached.
    pub(super) name_id: Option<u32>,
    pub(super) fingerprint: Fingerprint,
}

#[derive(Default)]
pub(super) struct Entries {
    pub(super) list: Vec<Entry>,
    pub(super) indices: FxHashMap<EntryId, usize>,
    /// The number of the latest scan.
    pub(super) scan: u32,
}

/// The fingerprint of a key, and whether the entry is for the object that is the key, and not for the key's value.
pub(super) type EntryId = (Fingerprint, bool);

pub(super) struct Entry {
    pub(super) id: EntryId,
    pub(super) key: Key,
    pub(super) label: Box<str>,
    pub(super) child: Child,
    /// The latest scan that found it.
    pub(super) scan: u32,
}

/// A dictionary's key, in a form that keeps no object alive.
#[derive(Default)]
pub(super) enum Key {
    Plain(Variant),
    Object(InstanceId),
    /// A container or a callable.
    #[default]
    Unknown,
}

#[derive(Default)]
pub(super) struct Cursor {
    /// The address of the dictionary.
    pub(super) address: u64,
    pub(super) index: usize,
    pub(super) key: Key,
    /// Whether all keys have been read, so that `index` counts the entries that are checked for being gone.
    pub(super) is_sweeping: bool,
}

/// The indices and keys that lead from a variable to a value. They become text only when a row needs them.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Variable,
    Index(&'a Path<'a>, usize),
    Label(&'a Path<'a>, &'a str),
    Key(&'a Path<'a>, &'a Variant, bool),
}

impl Contents {
    pub(super) fn new(place: Place) -> Self {
        Self { place, key: None, task: None, root: Branch::default(), is_cut: false, left: Allowance::default() }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.root.cursor.is_some()
    }
}

impl Child {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Adds the recorded objects in it, once for each place, until the list has `most`.
    pub(super) fn list_objects(&self, objects: &mut Vec<InstanceId>, most: usize) {
        match self {
            Self::Object(held) if held.id != 0 && objects.len() < most => objects.push(held.instance),
            Self::Branch(branch) => branch.list_objects(objects, most),
            _ => {}
        }
    }
}

impl Branch {
    pub(super) fn len(&self) -> usize {
        self.items.len() + self.entries.as_ref().map_or(0, |entries| entries.list.len())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0 && self.piece.is_none() && self.cursor.is_none()
    }

    pub(super) fn list_objects(&self, objects: &mut Vec<InstanceId>, most: usize) {
        let values = self.entries.iter().flat_map(|entries| &entries.list).map(|entry| &entry.child);
        for child in self.items.iter().chain(values) {
            if objects.len() == most {
                break;
            }
            child.list_objects(objects, most);
        }
    }

    pub(super) fn into_children(self) -> Vec<Child> {
        match self.entries {
            Some(entries) => entries.list.into_iter().map(|entry| entry.child).collect(),
            None => self.items,
        }
    }
}

impl Entries {
    /// Entries seldom change their order, so the one at `expected` is tried first.
    pub(super) fn find(&self, id: EntryId, expected: usize) -> Option<usize> {
        match self.list.get(expected) {
            Some(entry) if entry.id == id => Some(expected),
            _ => self.indices.get(&id).copied(),
        }
    }

    pub(super) fn add(&mut self, entry: Entry) {
        self.indices.insert(entry.id, self.list.len());
        self.list.push(entry);
    }

    /// The last entry takes its place.
    pub(super) fn remove(&mut self, index: usize) -> Entry {
        let gone = self.list.swap_remove(index);
        self.indices.remove(&gone.id);
        if let Some(moved) = self.list.get(index) {
            self.indices.insert(moved.id, index);
        }
        gone
    }
}

impl Key {
    pub(super) fn of(key: &Variant) -> Self {
        match Fingerprint::of(key).object() {
            Some(object) => Self::Object(object),
            None if type_of(key) < VariantType::OBJECT.ord => Self::Plain(key.clone()),
            None => Self::Unknown,
        }
    }

    /// Gives the key if the dictionary is known to have it.
    pub(super) fn within(&self, dictionary: &Variant) -> Option<Variant> {
        let key = match self {
            Self::Plain(key) => key.clone(),
            Self::Object(object) => raw::object_variant(*object)?,
            Self::Unknown => return None,
        };
        raw::has_key(dictionary, &key).then_some(key)
    }
}

impl Path<'_> {
    /// Gives a text such as `bag:0`.
    pub(super) fn keys(&self) -> String {
        let (Self::Index(above, _) | Self::Label(above, _) | Self::Key(above, ..)) = self else { return String::new() };
        let mut text = above.keys();
        if !matches!(above, Self::Variable) {
            text.push(':');
        }
        match self {
            Self::Variable => {}
            Self::Index(_, index) => _ = write!(text, "{index}"),
            Self::Label(_, label) => text.push_str(label),
            Self::Key(_, key, is_key_itself) => text.push_str(&label(key, *is_key_itself)),
        }
        text
    }
}

/// Names a dictionary's value by its key. The object that is a key is named like `key#12`.
pub(super) fn label(key: &Variant, is_key_itself: bool) -> String {
    // The engine would ask an object's script for its text.
    let text = match type_of(key) < VariantType::OBJECT.ord {
        true => masked(&key.stringify()),
        false => text_of(encode(key, Limits::BRIEF).kind),
    };
    match text {
        _ if is_key_itself => format!("key{text}"),
        // An empty label would name the variable itself.
        _ if text.is_empty() => "\"\"".into(),
        _ => text,
    }
}

fn text_of(value: Option<Kind>) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        None => "<null>".into(),
        Some(Kind::Object(object)) if object.id != 0 => format!("#{}", object.id),
        Some(Kind::Object(object)) if object.path.is_empty() => format!("<{}>", object.class),
        Some(Kind::Object(object)) => object.path,
        Some(Kind::Boolean(value)) => value.to_string(),
        Some(Kind::Integer(value)) => value.to_string(),
        Some(Kind::Real(value)) => format!("{value:?}"),
        Some(Kind::Text(text) | Kind::Cut(text)) => text,
        Some(Kind::Tuple(tuple)) => format!("({})", join(tuple.numbers.iter().map(f64::to_string).collect())),
        Some(Kind::List(list)) => format!("[{}]", join(list.items.into_iter().map(|it| text_of(it.kind)).collect())),
        Some(Kind::Map(map)) => {
            let parts = map.entries.into_iter().flat_map(|entry| [entry.key, entry.value]);
            format!("{{{}}}", join(parts.map(|part| text_of(part.and_then(|it| it.kind))).collect()))
        }
    }
}
