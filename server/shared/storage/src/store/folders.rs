//! Chooses which files of a project, and of `user://`, are stored.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::nanoseconds;

pub const MAX_SAVED_BYTES: u64 = 64 << 20;
const MAX_SAVED_FILES: usize = 10_000;
pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// The caches that Godot keeps in `user://`.
const ENGINE_FOLDERS: [&str; 3] = ["shader_cache", "vulkan", "objectdb_snapshots"];
const KEPT_KINDS: [&str; 21] = [
    "gd",
    "tscn",
    "scn",
    "tres",
    "res",
    "gdshader",
    "gdshaderinc",
    "godot",
    "uid",
    "import",
    "cfg",
    "ini",
    "json",
    "txt",
    "csv",
    "tsv",
    "xml",
    "yaml",
    "yml",
    "dialogue",
    "dtl",
];
/// A replay needs these as they were, or it cannot find a class or a file that has been renamed since.
const ENGINE_CACHES: [&str; 2] = [".godot/global_script_class_cache.cfg", ".godot/uid_cache.bin"];
const OWN_ADDONS: [&str; 2] = ["addons/stage/", "addons/director/"];

#[derive(Clone, Copy)]
pub enum Folder {
    Project,
    Saves,
}

pub(super) struct FoundFile {
    pub(super) name: String,
    pub(super) path: PathBuf,
    /// The file's size and modification time.
    pub(super) stamp: (u64, u64),
    pub(super) is_kept: bool,
    pub(super) is_folder: bool,
}

/// Whether Godot itself keeps this file in `user://`. A game may put its own files into `logs` too.
pub fn is_engine_file(name: &Path) -> bool {
    let is_log = name.strip_prefix("logs").is_ok_and(|log| log.extension().is_some_and(|kind| kind == "log"));
    is_log || ENGINE_FOLDERS.iter().any(|folder| name.starts_with(folder))
}

/// Whether a file belongs to one of Theatre's own addons. The path begins with `res://` or is relative to the project.
pub fn is_theatres_addon(path: &str) -> bool {
    let name = path.strip_prefix("res://").unwrap_or(path);
    OWN_ADDONS.iter().any(|folder| name.starts_with(folder))
}

pub(super) fn saves(root: &Path) -> io::Result<Vec<FoundFile>> {
    let is_save = |entry: &DirEntry| !is_engine_file(entry.path().strip_prefix(root).unwrap_or(entry.path()));
    let found: Vec<_> =
        walk(root, root, is_save).filter(|file| file.name != "logs").take(MAX_SAVED_FILES + 1).collect();
    if found.len() > MAX_SAVED_FILES || found.iter().map(|file| file.stamp.0).sum::<u64>() > MAX_SAVED_BYTES {
        let limit = format!("it holds more than {} MiB or {MAX_SAVED_FILES} files", MAX_SAVED_BYTES >> 20);
        return Err(io::Error::other(limit));
    }
    Ok(found)
}

/// Returns the files to store, and also the assets and C# files, whose changes a replay reports.
pub(super) fn project_files(root: &Path) -> Vec<FoundFile> {
    // Godot does not import from a folder with a `.gdignore`, but a game may read its files, so it is not skipped.
    let is_skipped = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_cache = entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
        name.starts_with('.') || name == "node_modules" || is_cache
    };
    let mut files: Vec<_> = walk(root, root, |entry| entry.depth() == 0 || !is_skipped(entry)).collect();
    // Theatre's own addons are not stored, because a replay runs the installed version.
    files.retain(|file| !file.is_folder && !is_theatres_addon(&file.name));
    let imported: HashSet<_> =
        files.iter().filter_map(|file| Some(file.name.strip_suffix(".import")?.to_owned())).collect();
    files.retain(|file| is_of_kept_kind(&file.name) || file.name.ends_with(".cs") || imported.contains(&file.name));
    for file in &mut files {
        file.is_kept = is_of_kept_kind(&file.name) && file.stamp.0 <= MAX_FILE_BYTES;
    }
    files.extend(ENGINE_CACHES.iter().flat_map(|name| walk(root, &root.join(name), |_| true).collect::<Vec<_>>()));
    files
}

/// Whether a project file of this name is stored when a run starts. Any other is stored when the run reads it.
pub fn is_of_kept_kind(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, kind)| KEPT_KINDS.contains(&kind))
}

fn walk<F: FnMut(&DirEntry) -> bool>(
    root: &Path,
    from: &Path,
    is_wanted: F,
) -> impl Iterator<Item = FoundFile> + use<F> {
    let root = root.to_owned();
    WalkDir::new(from).follow_links(true).into_iter().filter_entry(is_wanted).flatten().filter_map(move |entry| {
        let name = entry.path().strip_prefix(&root).ok()?.to_str().filter(|name| !name.is_empty())?.replace('\\', "/");
        let file = entry.metadata().ok().filter(|file| file.is_dir() || file.is_file())?;
        let stamp = if file.is_dir() { (0, 0) } else { (file.len(), nanoseconds(file.modified())) };
        Some(FoundFile { name, path: entry.into_path(), stamp, is_kept: true, is_folder: file.is_dir() })
    })
}
