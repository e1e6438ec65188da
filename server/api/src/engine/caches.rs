//! Godot's caches of global classes, extensions and uids, which an edit can make stale. An import refreshes them but is
//! slow, so Theatre reads the first two to see whether one is needed, and adds to the uid cache without one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use regex::Regex;
use theatre_gdscript::Script;
use theatre_storage::files::replace_file;
use theatre_text::absolute_path;

const UID_CACHE: &str = ".godot/uid_cache.bin";
const EXTENSION_LIST: &str = ".godot/extension_list.cfg";
/// This ends the search among scripts that extend each other.
const MAX_BASE_PATHS: usize = 32;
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
    /// The class that Godot's cache gives as its base. Empty for an inner class.
    base: String,
    /// Godot may leave the base empty if the script gives it by a path.
    extends_path: bool,
}

impl Class {
    /// Returns the class that a script declares, if it has a `class_name`. `read` gives the text at a `res://` path.
    pub(super) fn declared(path: &str, source: &str, read: impl Fn(&str) -> String) -> Option<Self> {
        if !source.contains("class_name") {
            return None;
        }
        let mut script = parse_head(path, source);
        let declared = script.root().as_class()?;
        let (name, extends_path) = (declared.name?.to_owned(), declared.base_path.is_some());
        // For a base that is given by its path, Godot lists the base of that script.
        for _ in 0..MAX_BASE_PATHS {
            let Some(base) = script.root().as_class()?.base_path else { break };
            let base = absolute_path(script.path(), &base);
            script = parse_head(&base, &read(&base));
        }
        let base = match script.root().as_class()?.base_names[..] {
            [] => "RefCounted",
            [name] => name,
            _ => "",
        };
        Some(Self { path: path.into(), name, base: base.into(), extends_path })
    }
}

/// `class_name` and `extends` precede the first function, so the whole script is parsed only if that first part has an
/// error.
fn parse_head(path: &str, source: &str) -> Script {
    let head = Script::new(path, source.split("\nfunc ").next().unwrap_or_default());
    if head.error().is_none() { head } else { Script::new(path, source) }
}

/// Whether the class cache lists exactly these classes. Of several scripts with the same `class_name`, it lists one.
pub(super) fn class_cache_matches(root: &Path, classes: &BTreeSet<Class>) -> bool {
    let text = fs::read_to_string(root.join(CLASS_CACHE)).unwrap_or_default();
    let entries = CACHED_CLASS.captures_iter(&text).map(|entry| entry.extract().1);
    let of_gdscript = entries.filter(|[_, _, language, _]| *language == "GDScript");
    let cached: BTreeMap<_, _> = of_gdscript.map(|[base, name, _, path]| (name, (path, base))).collect();
    let is_cached = |class: &&Class| {
        cached.get(&*class.name).is_some_and(|(path, base)| {
            *path == class.path && (*base == class.base || base.is_empty() && class.extends_path)
        })
    };
    let names: BTreeSet<_> = classes.iter().map(|class| &class.name).collect();
    names.len() == cached.len() && classes.iter().filter(is_cached).count() == cached.len()
}

/// Whether the game would load exactly these `.gdextension` files.
pub(super) fn extension_list_matches(root: &Path, extensions: &BTreeSet<String>) -> bool {
    let text = fs::read_to_string(root.join(EXTENSION_LIST)).unwrap_or_default();
    // The editor also lists an extension that a script has loaded from a folder that it does not scan, as Stage does.
    let is_gone = |path: &str| path.strip_prefix("res://").is_some_and(|path| !root.join(path).exists());
    extensions.iter().all(|path| text.lines().any(|line| line == path)) && !text.lines().any(is_gone)
}

/// Adds to the uid cache each pair of a uid and a path in `wanted` that it lacks.
///
/// The file holds the number of entries, then the entries. The last entry for a uid wins. Theatre never removes one,
/// because a running editor appends its entries and then writes a total that assumes the earlier ones are still there.
pub(super) fn add_uids(root: &Path, wanted: &[(u64, String)]) -> io::Result<()> {
    let bytes = fs::read(root.join(UID_CACHE)).unwrap_or_default();
    let (count, body) =
        bytes.split_first_chunk().map_or((0, &[][..]), |(count, body)| (u32::from_le_bytes(*count), body));
    let mut entries = read_entries(body);
    let is_intact = entries.len() == count as usize;
    let known: BTreeMap<_, _> = entries.iter().copied().collect();
    let wanted: Vec<_> = wanted.iter().map(|(uid, path)| (*uid, path.as_bytes())).collect();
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
pub(super) fn uid_number(uid: &str) -> Option<u64> {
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
            let wanted: Vec<_> = paths.iter().map(|path| (uid_number("uid://b0").unwrap(), path.to_string())).collect();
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
        let class = |source| {
            Class::declared("res://a.gd", source, |_| "extends Control".into()).map(|class| (class.name, class.base))
        };
        assert_eq!(class("@tool\nextends A.B\nclass_name C\n"), Some(("C".into(), String::new())));
        assert_eq!(class("class_name C extends 'b.gd'"), Some(("C".into(), "Control".into())));
        assert_eq!(class("class_name C extends Node # why\nvar a"), Some(("C".into(), "Node".into())));
        assert_eq!(class("extends Node\n# class_name C\n"), None);
    }
}
