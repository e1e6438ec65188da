//! `project.godot`, and the editor's copy of it in memory.

use std::collections::BTreeMap;

use godot::classes::{ConfigFile, ProjectSettings};
use godot::global::var_to_str;
use godot::prelude::*;
use theatre_schema::Result;
use theatre_text::{Document, Place};

use crate::log::Mark;
use crate::scratch::{self, Scratch};
use crate::{buses, open_editor};

pub(crate) const PATH: &str = "res://project.godot";

/// What the engine would write to `project.godot` now.
pub(crate) fn text() -> Result<Document> {
    let (scratch, mark) = (Scratch::new("godot")?, Mark::now());
    let status = ProjectSettings::singleton().save_custom(&scratch.path());
    scratch::check(status, "save the settings", mark)?;
    scratch::parse(PATH, &scratch.read()?)
}

/// The settings in a file, by their full keys.
pub(crate) fn values(text: &str) -> Result<BTreeMap<String, Variant>> {
    let (mut file, mark) = (ConfigFile::new_gd(), Mark::now());
    let status = file.parse(text.trim_start_matches('\u{feff}'));
    scratch::check(status, "read project.godot", mark)?;
    let mut values = BTreeMap::new();
    for section in file.get_sections().as_slice().iter().filter(|name| !name.is_empty()) {
        for key in file.get_section_keys(section).as_slice() {
            values.insert(format!("{section}/{key}"), file.get_value(section, key));
        }
    }
    Ok(values)
}

/// Compares the values as text, because input events are objects and equal only themselves.
fn differing<'a>(
    old: &'a BTreeMap<String, Variant>,
    new: &'a BTreeMap<String, Variant>,
) -> impl Iterator<Item = &'a String> {
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    keys.filter(|key| old.get(*key).map(var_to_str) != new.get(*key).map(var_to_str))
}

/// Returns a setting that the edit changed and whose value in `merged` differs from that in `edited`.
pub(crate) fn verify(merged: &Document, base: &Document, edited: &Document) -> Result<Option<Place>> {
    let [merged, base, edited] = [merged, base, edited].map(|text| values(&text.body()));
    let (merged, base, edited) = (merged?, base?, edited?);
    let wrong: Vec<_> = differing(&merged, &edited).collect();
    let lost = differing(&base, &edited).find(|key| wrong.contains(key));
    Ok(lost.map(|key| ("the settings".to_owned(), key.clone())))
}

/// The engine's default for a setting, or null for one of the project's own.
pub(crate) fn default_of(key: &str) -> Variant {
    ProjectSettings::singleton().property_get_revert(key)
}

/// Applies the changes between two versions of the file to the settings in memory.
pub(crate) fn apply_changes(before: &[u8], after: &[u8]) {
    // Only this makes an autoload's name known to scripts without saving the whole file.
    if apply_changed_values(before, after)
        && let Some(mut list) = open_editor::find_control("EditorAutoloadSettings")
    {
        list.call("update_autoload", &[]);
    }
}

/// Applies the changed values without loading any autoload. Returns whether an autoload has changed.
pub(crate) fn apply_changed_values(before: &[u8], after: &[u8]) -> bool {
    let [old, new] = [before, after].map(|bytes| values(&String::from_utf8_lossy(bytes)));
    let (old, Ok(new)) = (old.unwrap_or_default(), new) else { return false };
    let mut autoloads_changed = false;
    for key in differing(&old, &new) {
        let value = new.get(key).cloned().unwrap_or_else(|| default_of(key));
        ProjectSettings::singleton().set_setting(key, &value);
        if key == buses::SETTING {
            buses::reload();
        }
        autoloads_changed |= key.starts_with("autoload/");
    }
    autoloads_changed
}
