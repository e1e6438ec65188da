//! `.godot/editor/filesystem_cache*`, in which Godot's editor notes each file and folder as it last saw them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use theatre_storage::files::list_folder;

#[derive(Default)]
pub(super) struct EditorCache {
    root: PathBuf,
    written: Option<SystemTime>,
    /// The time of each folder in seconds. A path is relative to the project, and ends with a slash unless it is empty.
    folders: HashMap<String, u64>,
    files: HashMap<String, CachedFile>,
}

pub(super) struct CachedFile {
    seconds: Option<u64>,
    /// The rest of the file's line. Its columns differ between versions of Godot.
    details: String,
}

impl EditorCache {
    /// The file's name ends with the number of its format, so several versions of Godot may each have left one.
    pub(super) fn read(root: &Path) -> Self {
        let is_cache =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("filesystem_cache"));
        let newest = list_folder(root.join(".godot/editor")).filter(is_cache).max_by_key(|path| modified(path));
        let Some(file) = newest else { return Self::default() };
        let mut cache = Self { root: root.into(), written: modified(&file), ..Self::default() };
        let (text, mut folder) = (fs::read_to_string(file).unwrap_or_default(), "");
        for line in text.lines() {
            match line.splitn(5, "::").collect::<Vec<_>>()[..] {
                ["", path, seconds] => {
                    folder = path.trim_start_matches("res://");
                    cache.folders.extend(seconds.parse().ok().map(|seconds| (folder.into(), seconds)));
                }
                [name, _class, _uid, seconds, details] => {
                    let file = CachedFile { seconds: seconds.parse().ok(), details: details.into() };
                    cache.files.insert(format!("{folder}{name}"), file);
                }
                _ => {}
            }
        }
        cache
    }

    pub(super) fn file(&self, name: &str) -> Option<&CachedFile> {
        self.files.get(name)
    }

    /// Whether the editor has seen this file, and had no importer for it. The cache does not list such files. But if a
    /// folder's time is unchanged, the editor has seen every file in it.
    pub(super) fn has_ignored(&self, name: &str) -> bool {
        let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        let is_unchanged = |time| {
            Some(time) < self.written && self.folders.get(folder).is_some_and(|then| seconds(time) == Some(*then))
        };
        !self.files.contains_key(name) && modified(&self.root.join(folder)).is_some_and(is_unchanged)
    }
}

impl CachedFile {
    pub(super) fn has_time(&self, time: SystemTime) -> bool {
        self.seconds == seconds(time)
    }

    /// Whether the editor imported the asset with the `.import` file that has this checksum.
    pub(super) fn has_sidecar(&self, md5: &str) -> bool {
        self.details.split("<>").any(|column| column == md5)
    }
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn seconds(time: SystemTime) -> Option<u64> {
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())
}
