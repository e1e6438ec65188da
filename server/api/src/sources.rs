//! The service that reads a project's scripts, scenes and settings, either as they are now or as a recorded run had them.

use std::{fs, io};

use theatre_gdscript::{Script, Usage};
use theatre_storage::store::{Folder, Listing, Store, is_theatres_addon};

use crate::engine;
use crate::project::{Project, Settings};

/// Every path here begins with `res://`.
pub(crate) struct Sources {
    project: Project,
    /// The recorded run's files in the store. Without it, the files are read from the project.
    listing: Option<Listing>,
}

impl Sources {
    pub(crate) fn current(project: Project) -> Self {
        Self { project, listing: None }
    }

    /// The files of a run whose code has this digest. If the store lacks them, the current files take their place.
    pub(crate) fn of_run(project: Project, digest: Option<&str>) -> Self {
        let listing = digest.and_then(|digest| Store::of(&project.state).listing(digest).ok());
        Self { project, listing }
    }

    /// Whether the files come from the store.
    pub(crate) fn is_recorded(&self) -> bool {
        self.listing.is_some()
    }

    /// The files that have one of these extensions.
    pub(crate) fn paths(&self, extensions: &[&str]) -> Vec<String> {
        let Some(listing) = &self.listing else {
            return engine::sources(&self.project, extensions).into_iter().map(|(path, _)| path).collect();
        };
        let is_wanted = |name: &&String| name.rsplit_once('.').is_some_and(|(_, end)| extensions.contains(&end));
        listing.0.keys().filter(is_wanted).map(|name| format!("res://{name}")).collect()
    }

    /// The store keeps no C#, so that is always read from the project.
    pub(crate) fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        let name = path.trim_start_matches("res://");
        match self.listing.as_ref().filter(|_| !name.ends_with(".cs")) {
            Some(listing) => Store::of(&self.project.state).read(listing, name),
            None => fs::read(self.project.root.join(name)),
        }
    }

    /// `None` if there is no such file, or its stored copy is damaged.
    pub(crate) fn read(&self, path: &str) -> Option<String> {
        self.read_bytes(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The paths and texts of the game's own scripts and scenes, and of the files that an index needs to link them.
    pub(crate) fn game_files(&self) -> Vec<(String, String)> {
        let mut paths = self.paths(&["gd", "cs", "tscn", "tres", "uid", "godot"]);
        paths.retain(|path| !is_theatres_addon(path));
        paths.into_iter().filter_map(|path| self.read(&path).map(|text| (path, text))).collect()
    }

    pub(crate) fn usage(&self) -> Usage {
        let paths = self.paths(&["gd"]).into_iter().filter(|path| !is_theatres_addon(path));
        let scripts: Vec<_> = paths.filter_map(|path| self.read(&path).map(|text| Script::new(path, text))).collect();
        Usage::of(scripts.iter())
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings::read(|path| self.read(path).unwrap_or_default())
    }

    /// The files in which the project now differs from these sources.
    pub(crate) fn changed_files(&self) -> Vec<String> {
        let Some(then) = &self.listing else { return Vec::new() };
        let now = Store::of(&self.project.state).keep(Folder::Project, &self.project.root);
        let changes = now.map(|(_, now)| then.changes(&now)).unwrap_or_default();
        changes.iter().map(|name| format!("res://{name}")).collect()
    }
}
