//! Godot's caches of global classes and of uids, which an edit can make stale. An import refreshes both but is
//! slow, so Theatre reads the class cache to see whether one is needed, and adds to the uid cache without one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use regex::Regex;
use theatre_gdscript::Script;
use theatre_storage::files::replace_file;

const UID_CACHE: &str = ".godot/uid_cache.bin";
pub(super) const CLASS_CACHE: &str = ".godot/global_script_class_cache.cfg";

static CACHED_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)"base": &"([^"]*)",\s*"class": &"([^"]*)",.*?"language": &"(\w+)",\s*"path": "([^"]*)""#)
        .expect("valid")
});

/// A script with a `class_name`.
#[derive(Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Class {
    path: String,
    name: String,
    /// The class or the path that the script extends.
    base: String,
}

impl Class {
    /// Returns the class that a script declares, if it has a `class_name`.
    pub(super) fn declared(path: String, source: &str) -> Option<Self> {
        if !source.contains("class_name") {
            return None;
        }
        // `class_name` precedes the first function, so the whole script is parsed only if that first part has an error.
        let head = Script::new("", source.split("\nfunc ").next()?);
        let script = if head.error().is_none() { head } else { Script::new("", source) };
        let class = script.root().as_class()?;
        let base = Vec::from_iter(class.base_path.as_deref().into_iter().chain(class.base_names)).join(".");
        Some(Self { path, name: class.name?.into(), base: if base.is_empty() { "RefCounted".into() } else { base } })
    }
}

/// Whether the class cache lists exactly these classes.
pub(super) fn class_cache_matches(root: &Path, classes: &BTreeSet<Class>) -> bool {
    let text = fs::read_to_string(root.join(CLASS_CACHE)).unwrap_or_default();
    let entries = CACHED_CLASS.captures_iter(&text).map(|entry| entry.extract().1);
    let of_gdscript = entries.filter(|[_, _, language, _]| *language == "GDScript");
    let cached =
        of_gdscript.map(|[base, name, _, path]| Class { path: path.into(), name: name.into(), base: base.into() });
    cached.collect::<BTreeSet<_>>() == *classes
}

/// Adds to the uid cache each pair of a uid and a path in `wanted` that it lacks.
///
/// The file holds the number of entries, then the entries. The last entry for a uid wins. Theatre never removes one,
/// because a running editor appends its entries and then writes a total that assumes the earlier ones are still there.
pub(super) fn add_uids(root: &Path, wanted: &[(String, String)]) -> io::Result<()> {
    let bytes = fs::read(root.join(UID_CACHE)).unwrap_or_default();
    let (count, body) =
        bytes.split_first_chunk().map_or((0, &[][..]), |(count, body)| (u32::from_le_bytes(*count), body));
    let mut entries = read_entries(body);
    let is_intact = entries.len() == count as usize;
    let known: BTreeMap<_, _> = entries.iter().copied().collect();
    let wanted: Vec<_> = wanted.iter().filter_map(|(uid, path)| Some((uid_number(uid)?, path.as_bytes()))).collect();
    // A copied file has the same uid as its original. The uid stays with the path that the cache already has for it.
    let mut taken_uids: BTreeSet<_> =
        wanted.iter().filter(|(id, path)| known.get(id) == Some(path)).map(|(id, _)| *id).collect();
    let old_count = entries.len();
    entries.extend(wanted.into_iter().filter(|(id, _)| taken_uids.insert(*id)));
    if is_intact && entries.len() == old_count {
        return Ok(());
    }
    let mut file = Vec::from((entries.len() as u32).to_le_bytes());
    for (id, path) in entries {
        file.extend([&id.to_le_bytes()[..], &(path.len() as u32).to_le_bytes(), path].concat());
    }
    replace_file(&root.join(UID_CACHE), &file)
}

fn read_entries(mut bytes: &[u8]) -> Vec<(u64, &[u8])> {
    let next = || {
        let (id, rest) = bytes.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (path, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        bytes = rest;
        Some((u64::from_le_bytes(*id), path))
    };
    std::iter::from_fn(next).collect()
}

/// A uid is a number in base 34, written with `a` to `y` and `0` to `8`. Like Godot, this also reads `z` and `9`.
fn uid_number(uid: &str) -> Option<u64> {
    let digit = |letter: u8| match letter {
        b'a'..=b'z' => Some(u64::from(letter - b'a')),
        b'0'..=b'9' => Some(u64::from(letter - b'0') + 25),
        _ => None,
    };
    let mut letters = uid.strip_prefix("uid://")?.bytes();
    let number =
        letters.try_fold(0_u64, |number, letter| Some(number.wrapping_mul(34).wrapping_add(digit(letter)?)))?;
    Some(number & i64::MAX as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uid_is_added_once_and_a_copy_does_not_take_it() {
        let root = tempfile::tempdir().unwrap();
        let add = |paths: &[&str]| {
            let wanted: Vec<_> = paths.iter().map(|path| ("uid://b0".to_owned(), path.to_string())).collect();
            add_uids(root.path(), &wanted).unwrap();
            let bytes = fs::read(root.path().join(UID_CACHE)).unwrap();
            Vec::from_iter(read_entries(&bytes[4..]).iter().map(|(id, path)| format!("{id} {}", path.escape_ascii())))
        };
        assert_eq!(add(&["res://b"]), ["59 res://b"]);
        assert_eq!(add(&["res://a", "res://b"]), ["59 res://b"]);
        assert_eq!(add(&["res://a"]), ["59 res://b", "59 res://a"]);
    }

    #[test]
    fn a_class_is_read_in_either_order_and_not_from_a_comment() {
        let class = |source| Class::declared(String::new(), source).map(|class| (class.name, class.base));
        assert_eq!(class("@tool\nextends A.B\nclass_name C\n"), Some(("C".into(), "A.B".into())));
        assert_eq!(class("class_name C extends Node # why\nvar a"), Some(("C".into(), "Node".into())));
        assert_eq!(class("extends Node\n# class_name C\n"), None);
    }
}
