//! The project's files, as the editor sees them.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::value::{on_disk, res_path, siblings};
use theatre_schema::{Error, ErrorCode, Replacement, Result};

use crate::scratch;

pub(crate) const WITH_SIDECARS: [&str; 4] = ["gd", "cs", "gdshader", "gdshaderinc"];

pub(crate) const SIDECARS: [&str; 2] = [".uid", ".import"];

pub(crate) type Stamp = (SystemTime, u64);

/// The rest of `path` after `folder`, or `None` unless `path` is that folder or is inside it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether this kind of file keeps its uid in a `.uid` file, and that file is missing.
pub(crate) fn lacks_sidecar(path: &str) -> bool {
    WITH_SIDECARS.contains(&&*scratch::extension(path)) && !on_disk(&format!("{path}.uid")).exists()
}

/// The sidecar that gives `path` this uid.
pub(crate) fn uid_file(path: &str, uid: &str) -> Replacement {
    Replacement { path: format!("{path}.uid"), after: Some(format!("{uid}\n").into()), ..Replacement::default() }
}

/// The file that a `.uid` or `.import` file belongs to. Any other path is returned unchanged.
pub(crate) fn owner_of(path: &str) -> &str {
    SIDECARS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path)
}

/// Whether `path` is one of the translations that the import of `table` writes beside it, such as `ui.fr.translation`.
pub(crate) fn is_imported_translation(path: &str, table: &str) -> bool {
    let stem = path.strip_suffix(".translation").and_then(|rest| rest.rsplit_once('.')).map(|(stem, _)| stem);
    stem.is_some() && stem == table.rsplit_once('.').map(|(stem, _)| stem) && scratch::extension(table) == "csv"
}

/// The CSV table from which the translation at `path` was imported, if there is one.
pub(crate) fn find_source_table(path: &str) -> Option<String> {
    path.ends_with(".translation").then(|| siblings(path).find(|table| is_imported_translation(path, table))).flatten()
}

/// The common prefix of the files that importing the asset produces.
pub(crate) fn import_base(asset: &str) -> String {
    let path = GString::from(asset);
    format!("res://.godot/imported/{}-{}", path.get_file(), path.md5_text())
}

/// The file at `path`, or all files in that folder, even hidden ones. Symlinks and empty folders count as files.
pub(crate) fn all_below(path: &str) -> Vec<String> {
    let place = on_disk(path);
    let Ok(metadata) = place.symlink_metadata() else { return Vec::new() };
    let entries = metadata.is_dir().then(|| fs::read_dir(place).ok()).flatten().into_iter().flatten().flatten();
    let inside = |name: OsString| all_below(&format!("{}/{}", path.strip_suffix('/').unwrap_or(path), name.display()));
    let found: Vec<_> = entries.flat_map(|entry| inside(entry.file_name())).collect();
    if found.is_empty() { vec![path.into()] } else { found }
}

/// A symlink to a folder does not count as a folder.
pub(crate) fn is_folder(path: &str) -> bool {
    on_disk(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

pub(crate) fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.modified().unwrap_or(UNIX_EPOCH), metadata.len())
}

/// A file or a folder. A symlink has the metadata of its target.
pub(crate) struct Found {
    pub path: String,
    pub metadata: Metadata,
    pub is_symlink: bool,
    /// A `.gdignore` hides it from the editor. The game can still read it.
    pub is_ignored: bool,
}

/// Visits each folder and then its contents, skipping hidden files and nested projects.
pub(crate) fn walk(with_ignored: bool, visit: &mut dyn FnMut(Found)) {
    const DEEPEST_FOLDER: usize = 32;
    // Such folders are filled by a build or a package manager.
    let is_generated = |folder: &Path| {
        folder.ends_with("node_modules") || ["CACHEDIR.TAG", "build.gradle"].iter().any(|it| folder.join(it).exists())
    };
    let mut waiting = vec![(on_disk("res://"), "res://".to_owned(), false)];
    while let Some((folder, prefix, is_ignored)) = waiting.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_symlink = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let metadata = match is_symlink {
                _ if name.starts_with('.') => continue,
                true => entry.path().metadata(),
                false => entry.metadata(),
            };
            let (Ok(metadata), path) = (metadata, format!("{prefix}{name}")) else { continue };
            if metadata.is_dir() && prefix.matches('/').count() < DEEPEST_FOLDER {
                let inner = entry.path();
                let is_ignored = is_ignored || inner.join(".gdignore").exists();
                if !inner.join("project.godot").exists() && (!is_ignored || with_ignored && !is_generated(&inner)) {
                    waiting.push((inner, format!("{path}/"), is_ignored));
                }
            }
            visit(Found { path, metadata, is_symlink, is_ignored });
        }
    }
}

/// The files that the editor looks at.
pub(crate) fn project_files() -> FxHashMap<String, Stamp> {
    let mut files = FxHashMap::default();
    walk(false, &mut |found| files.extend((!found.metadata.is_dir()).then(|| (found.path, stamp(&found.metadata)))));
    files
}

/// The sorted paths of the project's files in `folder` that have one of these extensions.
pub(crate) fn list_files(folder: &str, endings: &[&str]) -> Result<Vec<String>> {
    let folder = res_path(folder)?;
    if !on_disk(&folder).is_dir() {
        return Err(Error::new(ErrorCode::FileNotFound, format!("There is no folder {folder}.")));
    }
    let prefix = format!("{}/", folder.strip_suffix('/').unwrap_or(&folder));
    let mut files: Vec<_> = project_files().into_keys().collect();
    files.retain(|path| path.starts_with(&prefix) && endings.contains(&&*scratch::extension(path)));
    files.sort();
    Ok(files)
}

pub(crate) fn is_imported(path: &str) -> bool {
    on_disk(&format!("{path}.import")).exists()
}
