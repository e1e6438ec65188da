//! What the text of a project says about whether its runs repeat.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use theatre_text::Document;
use walkdir::{DirEntry, WalkDir};

use crate::project::Project;

/// A statement, as boot.gd rewrites it.
static RANDOMIZE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[ \t]+([\w.]+\.)?randomize\(\)").expect("valid"));

/// The files with these extensions that Godot sees, each with its `res://` path.
pub(crate) fn sources(project: &Project, extensions: &[&str]) -> Vec<(String, PathBuf)> {
    let is_seen = |entry: &DirEntry| {
        let is_ignored = entry.file_type().is_dir() && entry.path().join(".gdignore").exists();
        entry.depth() == 0 || !(is_ignored || entry.file_name().to_string_lossy().starts_with('.'))
    };
    let files = WalkDir::new(&project.root).sort_by_file_name().into_iter().filter_entry(is_seen).flatten();
    let wanted = files
        .map(DirEntry::into_path)
        .filter(|path| extensions.iter().any(|end| path.extension() == Some(end.as_ref())));
    let named = |path: PathBuf| {
        let relative = path.strip_prefix(&project.root).ok()?.to_string_lossy().replace('\\', "/");
        Some((format!("res://{relative}"), path))
    };
    wanted.filter_map(named).collect()
}

/// The scripts that would throw the run's seed away. Those of addons are left alone, since they
/// may be for the editor only, and all are if the project has a `randomize` of its own.
pub(crate) fn randomizing_scripts(project: &Project) -> Vec<String> {
    let mut found = Vec::new();
    for (name, path) in sources(project, &["gd"]) {
        let text = fs::read_to_string(path).unwrap_or_default();
        if text.contains("func randomize(") {
            return Vec::new();
        }
        if !name.starts_with("res://addons/") && text.contains("randomize()") && RANDOMIZE.is_match(&text) {
            found.push(name);
        }
    }
    found
}

/// The `uid://` in the first line of a text scene or resource.
pub(crate) fn uid_of(file: &Path) -> Option<String> {
    let header = BufReader::new(File::open(file).ok()?).lines().next()?.ok()?;
    Document::parse(&header).ok()?.uid()
}
