//! The files of a project that Godot sees.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use theatre_text::Document;
use walkdir::{DirEntry, WalkDir};

use crate::project::Project;

/// Whether Godot looks at this entry of a project. It skips hidden entries, and folders that hold a `.gdignore`
/// or another project.
pub(super) fn is_seen_by_godot(entry: &DirEntry) -> bool {
    let is_ignored = entry.file_type().is_dir()
        && [".gdignore", "project.godot"].iter().any(|name| entry.path().join(name).exists());
    entry.depth() == 0 || !(is_ignored || entry.file_name().to_string_lossy().starts_with('.'))
}

/// The files with these extensions that Godot sees, each with its `res://` path.
pub(crate) fn sources(project: &Project, extensions: &[&str]) -> Vec<(String, PathBuf)> {
    let files = WalkDir::new(&project.root).sort_by_file_name().into_iter().filter_entry(is_seen_by_godot).flatten();
    let wanted = files
        .map(DirEntry::into_path)
        .filter(|path| extensions.iter().any(|end| path.extension() == Some(end.as_ref())));
    let named = |path: PathBuf| {
        let relative = path.strip_prefix(&project.root).ok()?.to_string_lossy().replace('\\', "/");
        Some((format!("res://{relative}"), path))
    };
    wanted.filter_map(named).collect()
}

/// The `uid://` in the first line of a text scene or resource.
pub(crate) fn read_uid(file: &Path) -> Option<String> {
    let header = BufReader::new(File::open(file).ok()?).lines().next()?.ok()?;
    Document::parse(&header).ok()?.uid()
}
