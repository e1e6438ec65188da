//! Lists the files that a private copy of the project needs.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use regex::Regex;
use serde::{Deserialize, Serialize};
use theatre_gdscript::{Script, TokenKind};
use theatre_storage::isolation::CopyDir;
use walkdir::{DirEntry, WalkDir};

/// The folders of `.godot/` that a game does not read.
const EDITOR_FOLDERS: [&str; 3] = ["editor", "shader_cache", "exported"];
/// Folders with these names belong to development tools, and are skipped at any depth.
const TOOL_FOLDERS: [&str; 5] = [".git", ".godot", ".theatre", ".venv", "node_modules"];

/// Matches a `res://` path that leads out of the project or into a skipped folder. The match ends before a format
/// placeholder, such as `%s` or `{name}`.
static SKIPPED_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"res://((?:\.|[^"'%{\n]*node_modules/)[^"'%{\n]*)"#).expect("valid"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([^"\n]+)""#).expect("valid"));

/// Maps each path, relative to `res://`, to its file or folder. A folder sorts before its contents.
pub(super) type Tree = BTreeMap<String, Item>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Item {
    Folder,
    /// The file's size, and the time of its last change in nanoseconds.
    File(u64, u128),
    /// A symbolic link. A copy has one only if its game has made it.
    Link,
}

impl Item {
    pub(super) fn of(metadata: &Metadata) -> Self {
        let changed = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        match metadata {
            link if link.is_symlink() => Self::Link,
            folder if folder.is_dir() => Self::Folder,
            file => Self::File(file.len(), changed.unwrap_or_default().as_nanos()),
        }
    }
}

/// Lists the project's files, and any file outside it or in a skipped folder that a script or an extension names.
/// Symbolic links are listed as their targets, so that a write to the copy cannot reach a file of the user's.
pub(super) fn wanted(root: &Path) -> Tree {
    let mut tree: Tree = walk(root, "").collect();
    let named: Vec<_> = tree.keys().flat_map(|name| read_named_paths(root, name)).collect();
    for name in named {
        if tree.contains_key(&name) || !may_be_copied(root, &name) {
            continue;
        }
        let folders = name.match_indices('/').map(|(end, _)| &name[..end]).filter(|folder| !folder.ends_with(".."));
        tree.extend(folders.map(|folder| (folder.to_owned(), Item::Folder)));
        tree.extend(walk(root, &name));
    }
    tree
}

fn walk(root: &Path, from: &str) -> impl Iterator<Item = (String, Item)> {
    let start = root.join(from);
    let entries = WalkDir::new(&start).follow_links(true).into_iter().filter_entry(is_needed).flatten();
    entries.filter_map(move |entry| {
        let rest = entry.path().strip_prefix(&start).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        let name = if from.is_empty() || rest.is_empty() { format!("{from}{rest}") } else { format!("{from}/{rest}") };
        let metadata = entry.metadata().ok().filter(|it| !name.is_empty() && (it.is_dir() || it.is_file()))?;
        Some((name, Item::of(&metadata)))
    })
}

fn is_needed(entry: &DirEntry) -> bool {
    if entry.depth() == 0 || !entry.file_type().is_dir() {
        return true;
    }
    let name = entry.file_name().to_string_lossy();
    match entry.depth() {
        1 if name == ".godot" => true,
        2 if entry.path().parent().is_some_and(|parent| parent.ends_with(".godot")) => {
            !EDITOR_FOLDERS.contains(&&*name)
        }
        1 if name.starts_with('.') => false,
        _ => !(TOOL_FOLDERS.contains(&&*name) || entry.path().join("CACHEDIR.TAG").exists()),
    }
}

/// Returns the existing paths that a script or a `.gdextension` file names, and that `walk` may have skipped.
fn read_named_paths(root: &Path, file: &str) -> Vec<String> {
    let (pattern, is_script) = match Path::new(file).extension().and_then(|kind| kind.to_str()) {
        Some("gd" | "cs") => (&SKIPPED_PATH, true),
        Some("gdextension") => (&QUOTED, false),
        _ => return Vec::new(),
    };
    let mut text = fs::read_to_string(root.join(file)).unwrap_or_default();
    if file.ends_with(".gd") && pattern.is_match(&text) {
        // Only strings can name a path, so a path in a comment must not bring a folder into the copy.
        let script = Script::new(file, text);
        text = script.tokens().filter(|token| token.kind == TokenKind::String).map(|token| token.text).collect();
    }
    let resolved = |written: &str| match written.strip_prefix("res://") {
        Some(path) => PathBuf::from(path),
        None if is_script => written.into(),
        None => Path::new(file).with_file_name(written),
    };
    // A path that was cut off at a placeholder names no file, so its folder is copied instead.
    let existing = |path: PathBuf| {
        path.ancestors().take(1 + usize::from(is_script)).find(|it| root.join(it).exists()).map(Path::to_owned)
    };
    pattern.captures_iter(&text).filter_map(|found| normalized(&existing(resolved(&found[1]))?)).collect()
}

/// Returns the path without `.` and with `..` only at its start, or `None` for an absolute path.
fn normalized(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::ParentDir if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            Component::ParentDir => parts.push(".."),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/"))
}

/// A path may be copied if it goes at most two levels above the project, which is all that a copy has room for. It must
/// not contain the project, lead back into the project, or lie in `.theatre/`.
fn may_be_copied(root: &Path, name: &str) -> bool {
    let Ok(path) = dunce::canonicalize(root.join(name)) else { return false };
    !(Path::new(CopyDir::split_levels_up(name).1).starts_with("..")
        || root.starts_with(&path)
        || name.starts_with("..") && path.starts_with(root)
        || path.starts_with(root.join(".theatre")))
}
