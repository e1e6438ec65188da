//! Notices files that changed on disk. The editor looks only when its window gains focus, and then
//! only at whole seconds.

use std::cell::Cell;
use std::fs;
use std::rc::Rc;
use std::time::UNIX_EPOCH;

use godot::classes::{EditorInterface, ResourceLoader};
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::value::on_disk;
use theatre_schema::Result;
use theatre_text::Content;

use crate::draft::Subject;
use crate::files::{Stamp, project_files, stamp};
use crate::pending::evict;
use crate::refresh::{self, file_system, is_scene};
use crate::{open_editor, scratch, settings, stored, watchdog};

pub(crate) struct Watch {
    interactive: bool,
    stamps: FxHashMap<String, Stamp>,
    settings: Vec<u8>,
    /// Files to load again once the editor has scanned and imported.
    changed: Vec<String>,
    scanning: Rc<Cell<bool>>,
    /// Whether the editor may have saved a file since the last poll.
    saved: Rc<Cell<bool>>,
    /// Whether a scan has begun since the last clean-up.
    needs_clean_up: bool,
}

impl Watch {
    pub fn start(interactive: bool) -> Self {
        let saved = Rc::new(Cell::new(false));
        if interactive {
            let saved = saved.clone();
            file_system().connect("filesystem_changed", &Callable::from_fn("saved", move |_| saved.set(true)));
        }
        Self {
            interactive,
            saved,
            stamps: project_files(),
            settings: scratch::read(settings::PATH).unwrap_or_default(),
            changed: Vec::new(),
            scanning: Rc::default(),
            needs_clean_up: true,
        }
    }

    /// Records that the editor's memory matches this file as it is now.
    pub fn accept(&mut self, path: &str) {
        match on_disk(path).metadata() {
            Ok(metadata) => self.stamps.insert(path.to_owned(), stamp(&metadata)),
            Err(_) => self.stamps.remove(path),
        };
        if path == settings::PATH {
            self.settings = scratch::read(path).unwrap_or_default();
        }
        // A scene that is kept loaded holds the old state of one that it instances.
        let loader = ResourceLoader::singleton();
        let users = self.stamps.keys().filter(|other| is_scene(path) && is_scene(other)).filter(|other| {
            let cached = loader.get_cached_ref(*other).and_then(|scene| scene.try_cast().ok());
            cached.is_some_and(|scene| stored::builds_on(&scene, path))
        });
        users.collect::<Vec<_>>().into_iter().for_each(|user| evict(user));
    }

    /// Returns whether the editor is scanning or importing. Call this on every frame.
    pub fn poll(&mut self) -> bool {
        let working = self.scanning.get() || file_system().is_scanning();
        if !working {
            self.clean_up_after_scan();
            if self.saved.take() {
                self.accept_saved_resources();
            }
        }
        working
    }

    /// Without this, the user's own save would later look like an outside change, and overwrite their newer edits.
    fn accept_saved_resources(&mut self) {
        let loader = ResourceLoader::singleton();
        let is_resource = |path: &str| path.ends_with(".tres") || path.ends_with(".res");
        for (path, known) in self.stamps.iter_mut().filter(|(path, _)| is_resource(path) && loader.has_cached(*path)) {
            let differs = || refresh::differs_in_editor(path, &scratch::load_file(path)?);
            let now = on_disk(path).metadata().map_or(*known, |metadata| stamp(&metadata));
            if now != *known && differs() == Ok(false) {
                *known = now;
            }
        }
    }

    /// Removes the `.uid` files that a headless editor's scan has created, since nobody asked for them. Records the
    /// other sidecars that the scan wrote, so that they do not count as changes.
    pub fn clean_up_after_scan(&mut self) {
        if !std::mem::take(&mut self.needs_clean_up) {
            return;
        }
        for (path, stamp) in project_files() {
            match path.rsplit_once('.').filter(|(source, _)| self.stamps.contains_key(*source)) {
                Some((_, "uid")) if !self.interactive && !self.stamps.contains_key(&path) => {
                    let _ = fs::remove_file(on_disk(&path));
                }
                Some((_, "uid" | "import")) => {
                    self.stamps.insert(path, stamp);
                }
                _ => {}
            }
        }
    }

    /// Returns whether the editor is up to date. If not, it starts the update, which takes a few frames.
    pub fn catch_up(&mut self) -> bool {
        if self.poll() {
            return false;
        }
        if !self.changed.is_empty() {
            self.reload_changed();
            return false;
        }
        let stamps = project_files();
        if stamps == self.stamps {
            return true;
        }
        let old = std::mem::replace(&mut self.stamps, stamps);
        let paths = self.stamps.keys().chain(old.keys());
        self.changed = paths.filter(|path| old.get(*path) != self.stamps.get(*path)).cloned().collect();
        self.changed.sort();
        self.changed.dedup();
        self.changed.iter().for_each(|path| refresh::update_uid(path));
        let second = |stamp: &Stamp| stamp.0.duration_since(UNIX_EPOCH).map(|t| t.as_secs()).ok();
        for path in self.changed.iter().filter(|path| old.get(*path).map(second) == self.stamps.get(*path).map(second))
        {
            if self.stamps.contains_key(&format!("{path}.import")) {
                file_system().reimport_files(&[GString::from(path)].into());
            } else {
                file_system().update_file(path);
            }
        }
        let scanning = self.scanning.clone();
        scanning.set(true);
        self.needs_clean_up = true;
        refresh::scan_then(move || scanning.set(false));
        false
    }

    fn reload_changed(&mut self) {
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_by_key(|path| (path != settings::PATH, !path.ends_with(".gd"), is_scene(path)));
        for path in &changed {
            watchdog::set_current_file(path);
            if path == settings::PATH {
                let before = std::mem::take(&mut self.settings);
                self.settings = scratch::read(path).unwrap_or_default();
                settings::apply_changes(&before, &self.settings);
            } else {
                refresh::reload(path);
            }
        }
        self.stamps.keys().filter(|path| is_scene(path)).for_each(|path| evict(path));
        for path in open_editor::open_scenes().iter().filter(|path| self.interactive && changed.contains(path)) {
            // Reloading after the editor's own save would only lose the scene's history.
            if !open_editor::is_unsaved(path) && is_outdated(path).unwrap_or(false) {
                EditorInterface::singleton().reload_scene_from_path(path);
            }
        }
    }
}

/// Whether an open scene differs from its file.
fn is_outdated(path: &str) -> Result<bool> {
    let stored = Subject::of(scratch::load_file(path)?)?.resource()?;
    let Some(root) = open_editor::root_of(path) else { return Ok(false) };
    Ok(Content::of(&scratch::serialize(&stored)?) != Content::of(&scratch::serialize(&scratch::pack(&root)?.upcast())?))
}
