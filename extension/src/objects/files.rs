//! Compares a scripted resource with its file. It reads the file's text, because loading the file again would run the
//! game's code.

use std::sync::Arc;
use std::time::SystemTime;

use godot::classes::ResourceUid;
use godot::global::str_to_var;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::value::{Limits, encode, on_disk};
use theatre_schema::{Property, Variant as Value};
use theatre_text::Document;

use super::defaults::{DefaultValue, is_same};
use super::variables;
use crate::globals::SHARED;

const MOST_KEPT: usize = 2000;
/// Reading a larger file would stall the game.
const MOST_BYTES: u64 = 4 << 20;

/// What a file stores of one resource. A value is `None` if reading it would make an object.
type Stored = FxHashMap<String, Option<Value>>;
/// By a resource's path, the time at which its file was written and what it stored then.
type Cache = FxHashMap<String, (SystemTime, Option<Arc<Stored>>)>;

/// Lists the exported variables whose values are not the file's, each with the file's value.
pub(crate) fn differences_from_file(object: &Gd<Object>) -> Vec<Property> {
    let (Ok(resource), Some(script)) = (object.clone().try_cast::<Resource>(), object.get_script()) else {
        return Vec::new();
    };
    let Some(stored) = stored(&resource.get_path().to_string()) else { return Vec::new() };
    let declared = variables::of(&script, object);
    let difference = |(variable, default): (&variables::Variable, &DefaultValue)| {
        let current = object.get(&*variable.name);
        let value = encode(&current, Limits::FULL);
        // A file leaves out a value that is the default.
        let in_file = match (stored.get(&*variable.name), default) {
            (Some(Some(in_file)), _) | (None, DefaultValue::Given(in_file)) => in_file.clone(),
            (None, DefaultValue::Blank) if default.matches(&value) == Some(false) => blank(variable.kind),
            _ => return None,
        };
        (!is_same(&in_file, &value)).then(|| Property::new(&*variable.name, in_file))
    };
    let all = declared.list.iter().zip(declared.defaults(&script));
    all.filter(|(variable, _)| variable.exported).filter_map(difference).collect()
}

fn blank(kind: VariantType) -> Value {
    match kind {
        VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH => Value::text(""),
        VariantType::NIL | VariantType::OBJECT => Value::default(),
        _ => encode(&godot::global::type_convert(&Variant::nil(), kind.ord.into()), Limits::BRIEF),
    }
}

fn stored(path: &str) -> Option<Arc<Stored>> {
    let file = path.split("::").next().filter(|file| file.ends_with(".tres") || file.ends_with(".tscn"))?;
    let file = on_disk(file);
    let written = file.metadata().ok().filter(|file| file.len() <= MOST_BYTES)?.modified().ok()?;
    if let Some((_, known)) = SHARED.resource_files.lock::<Cache>().get(path).filter(|(time, _)| *time == written) {
        return known.clone();
    }
    let document = std::fs::read_to_string(file).ok().and_then(|text| Document::parse(&text).ok());
    let path_of_uid = |uid: &str| {
        let uids = ResourceUid::singleton();
        Some(uids.text_to_id(uid)).filter(|id| uids.has_id(*id)).map(|id| uids.get_id_path(id).to_string())
    };
    let values = document.and_then(|document| document.resource_values(path, path_of_uid));
    let parsed = |(name, text): (String, Option<String>)| {
        (name, text.map(|text| encode(&str_to_var(text.as_str()), Limits::FULL)))
    };
    let stored = values.map(|values| Arc::new(values.into_iter().map(parsed).collect()));
    let mut cache = SHARED.resource_files.lock::<Cache>();
    if cache.len() >= MOST_KEPT {
        cache.clear();
    }
    cache.insert(path.into(), (written, stored.clone()));
    stored
}
