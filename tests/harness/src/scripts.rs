//! Reads a project's scripts with Theatre's own parser.

use std::fs;
use std::path::Path;

use theatre_gdscript::Index;
use walkdir::{DirEntry, WalkDir};

/// An index of the scripts below a folder, built-in scripts included. Hidden folders are skipped, as Godot skips them.
pub fn read_scripts(root: &Path) -> Index {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let files = WalkDir::new(root).into_iter().filter_entry(is_visible).flatten().map(DirEntry::into_path);
    let with_scripts =
        files.filter(|file| file.extension().is_some_and(|it| it == "gd" || it == "tscn" || it == "tres"));
    Index::new(with_scripts.filter_map(|file| {
        let path = file.strip_prefix(root).ok()?.to_string_lossy().replace('\\', "/");
        Some((format!("res://{path}"), fs::read_to_string(&file).ok()?))
    }))
}
