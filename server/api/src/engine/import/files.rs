//! Lists the files that take part in an import.

use std::path::{MAIN_SEPARATOR, Path};

use walkdir::{DirEntry, WalkDir};

use crate::engine::sources::is_seen_by_godot;

/// The files that Godot looks at, each with its path relative to `root`, written with forward slashes.
pub(super) fn files(root: &Path, with_cache: bool) -> impl Iterator<Item = (String, DirEntry)> {
    let seen = move |entry: &DirEntry| {
        let cache = entry.depth() == 1 && entry.file_name() == ".godot";
        let editor_state = entry.depth() == 2
            && ["editor", "shader_cache"].iter().any(|name| entry.path().ends_with(Path::new(".godot").join(name)));
        (cache && with_cache) || (is_seen_by_godot(entry) && !editor_state)
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(seen).flatten();
    entries.filter(|entry| entry.file_type().is_file()).filter_map(move |entry| {
        Some((entry.path().strip_prefix(root).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/"), entry))
    })
}

pub(super) fn extension(path: &str) -> &str {
    Path::new(path).extension().and_then(|extension| extension.to_str()).unwrap_or("")
}
