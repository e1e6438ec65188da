//! A Godot project on disk.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use theatre_schema::{Error, ErrorCode, Result};
use theatre_storage::state_dir::StateDir;
use theatre_text::{Config, ParseError, Setting, check_merged};

const SETTINGS: &str = "res://project.godot";
const OVERRIDES: &str = "res://override.cfg";

#[derive(Clone, Debug)]
pub struct Project {
    pub root: PathBuf,
    pub state: StateDir,
}

impl Project {
    /// The project in `given`, which may also name its `project.godot`, or else the nearest one
    /// at or above the working directory.
    pub fn locate(given: Option<&Path>) -> Result<Self> {
        let is_project = |folder: &&Path| folder.join("project.godot").is_file();
        let here = env::current_dir().map_err(Error::io("the working directory"))?;
        let start = here.join(given.unwrap_or(Path::new("")));
        let found = match given {
            Some(_) if start.ends_with("project.godot") => start.parent().filter(is_project),
            Some(_) => Some(start.as_path()).filter(is_project),
            None => start.ancestors().find(is_project),
        };
        let root = found.ok_or_else(|| {
            let or_above = if given.is_none() { " or above it" } else { "" };
            let message = format!("There is no project.godot in {}{or_above}.", start.display());
            Error::new(ErrorCode::ProjectNotFound, message)            .suggest("Start theatre in the game's folder, or name that with --project DIR or THEATRE_PROJECT_DIR. project_create makes a new one.")
        })?;
        let root = dunce::canonicalize(root).map_err(Error::io(root))?;
        Ok(Self { state: StateDir::of(&root), root })
    }

    /// Returns a folder under `.theatre/`, and makes it if it is missing.
    pub fn state_folder(&self, name: &str) -> Result<PathBuf> {
        self.state.create(name).map_err(Error::io(self.state.path(name)))
    }

    pub(crate) fn uses_csharp(&self) -> bool {
        self.setting("application/config/features").is_some_and(|features| features.contains("\"C#\""))
    }

    /// The unparsed value of a setting such as `physics/common/physics_ticks_per_second`.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.settings().get(key)
    }

    /// Refuses settings that Godot cannot read, because Godot would open its project manager and wait there.
    pub fn check_settings(&self) -> Result<()> {
        Config::parse(&self.read(SETTINGS)).map_err(unreadable(SETTINGS))?;
        self.check_merged(OVERRIDES)
    }

    /// Refuses a file in which git has left a conflict.
    pub(crate) fn check_merged(&self, path: &str) -> Result<()> {
        check_merged(&self.read(path)).map_err(unreadable(path))
    }

    /// The text at a `res://` path. Empty if there is no such file.
    pub(crate) fn read(&self, path: &str) -> String {
        let bytes = fs::read(self.root.join(path.trim_start_matches("res://"))).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings::read(|path| self.read(path))
    }
}

/// A project's settings from `project.godot` and `override.cfg`. The second overrides the first.
#[derive(Default)]
pub(crate) struct Settings([Config; 2]);

impl Settings {
    /// `read` gives the text at a `res://` path.
    pub(crate) fn read(read: impl Fn(&str) -> String) -> Self {
        Self([SETTINGS, OVERRIDES].map(|path| Config::parse(&read(path)).unwrap_or_default()))
    }

    pub(crate) fn get(&self, key: &str) -> Option<String> {
        self.0.iter().rev().find_map(|file| Some(file.get(key)?.value.to_owned()))
    }

    /// The string values of the settings whose keys begin with `prefix`, by the rest of the key.
    pub(crate) fn texts_under(&self, prefix: &str) -> BTreeMap<String, String> {
        let named = |setting: Setting| Some((setting.key.strip_prefix(prefix)?.to_owned(), setting.text()));
        self.0.iter().flat_map(Config::settings).filter_map(named).collect()
    }
}

/// Makes a caller's path relative to the project, with forward slashes. `None` if it is absolute or has `..` in it.
pub(crate) fn relative_path(typed: &str) -> Option<String> {
    let path = typed.trim().trim_start_matches("res://").replace('\\', "/");
    Path::new(&path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)).then_some(path)
}

fn unreadable(path: &str) -> impl Fn(ParseError) -> Error {
    move |problem| {
        Error::new(ErrorCode::InvalidFile, format!("{path}, {problem}."))
            .suggest("Repair the file as text, or restore it.")
    }
}
