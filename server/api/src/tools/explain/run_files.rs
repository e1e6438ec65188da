//! The project's files as a run had them, which may not be as they are now.

use std::collections::BTreeMap;

use theatre_core::explain::Code;
use theatre_storage::store::{Folder, Listing, Store};

use crate::engine::sources;
use crate::project::{Project, Settings};

const MOST_CHANGED_FILES: usize = 8;
const NOT_KEPT: &str =
    "The run's files are not in .theatre/store, so its scripts and input map were read as they are now.";

pub(super) struct RunFiles {
    project: Project,
    /// Absent if the store lacks it. The files are then read from the project.
    listing: Option<Listing>,
    /// Whether the files on disk are the ones that run.
    is_current: bool,
    settings: Settings,
}

impl RunFiles {
    /// `digest` is that of the run's code.
    pub(super) fn kept(project: Project, digest: Option<&str>) -> Self {
        let listing = digest.and_then(|digest| Store::of(&project.state).listing(digest).ok());
        Self::new(project, listing, false)
    }

    /// For a running game that reloads its scripts as they are edited.
    pub(super) fn current(project: Project) -> Self {
        Self::new(project, None, true)
    }

    fn new(project: Project, listing: Option<Listing>, is_current: bool) -> Self {
        let mut files = Self { project, listing, is_current, settings: Settings::default() };
        files.settings = Settings::read(|path| files.read(path).unwrap_or_default());
        files
    }

    pub(super) fn texts_under(&self, prefix: &str) -> BTreeMap<String, String> {
        self.settings.texts_under(prefix)
    }

    pub(super) fn setting(&self, key: &str) -> Option<String> {
        self.settings.get(key)
    }

    /// `None` if the run had no such file, or its copy is damaged.
    fn read(&self, path: &str) -> Option<String> {
        let Some(listing) = &self.listing else { return Some(self.project.read(path)) };
        let contents = Store::of(&self.project.state).read(listing, path.trim_start_matches("res://")).ok()?;
        Some(String::from_utf8_lossy(&contents).into_owned())
    }

    /// `used` has the scripts of the nodes.
    pub(super) fn code<'a>(&self, used: impl Iterator<Item = &'a str>) -> Code {
        // The store keeps no C#.
        let on_disk =
            sources(&self.project, if self.listing.is_some() { &["cs"] } else { &["cs", "gd", "tscn", "tres"] });
        let mut files: Vec<_> = on_disk.into_iter().map(|(path, _)| (path.clone(), self.project.read(&path))).collect();
        let kept = self.listing.iter().flat_map(|listing| listing.0.keys());
        let kept = kept.filter(|name| [".gd", ".tscn", ".tres", "project.godot"].iter().any(|end| name.ends_with(end)));
        let mut doubt = (self.listing.is_none() && !self.is_current).then(|| NOT_KEPT.to_owned());
        for path in kept.map(|name| format!("res://{name}")) {
            match self.read(&path) {
                // The settings name every action, and read none.
                Some(_) if path.ends_with(".godot") => {}
                Some(text) => files.push((path, text)),
                None => doubt = Some(format!("The run's {path} could not be read from .theatre/store.")),
            }
        }
        let mut code = Code::new(files, used);
        code.doubt = doubt.or(code.doubt);
        code
    }

    /// The first few in which the project now differs.
    pub(super) fn changed(&self) -> Vec<String> {
        let Some(then) = &self.listing else { return Vec::new() };
        let now = Store::of(&self.project.state).keep(Folder::Project, &self.project.root);
        let changes = now.map(|(_, now)| then.changes(&now)).unwrap_or_default();
        let more = changes.len().checked_sub(MOST_CHANGED_FILES).filter(|more| *more > 0);
        let named = changes.iter().take(MOST_CHANGED_FILES).map(|path| format!("res://{path}"));
        named.chain(more.map(|more| format!("and {more} more"))).collect()
    }
}
