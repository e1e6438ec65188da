//! The layout of the private copy of the project that an isolated game runs from.

use std::path::{Path, PathBuf};
use std::{fs, io};

use theatre_schema::launch::Isolation;

/// The environment variable from which Godot works out where `user://` is, each time that it opens a file there.
pub const DATA_HOME: &str = if cfg!(windows) {
    "APPDATA"
} else if cfg!(target_os = "macos") {
    "HOME"
} else {
    "XDG_DATA_HOME"
};

/// The environment variables that say where a game's caches and temporary files are.
pub const CACHE_HOME: &str = "XDG_CACHE_HOME";
pub const TEMP_VARIABLES: [&str; 3] = ["TMPDIR", "TEMP", "TMP"];

/// `.theatre/copies/<number>/`, which holds everything that an isolated game may write.
#[derive(Clone, Debug)]
pub struct CopyDir {
    pub path: PathBuf,
    /// The game's `res://`. It lies two folders below [`Self::top`], so that `res://../..` is private too.
    pub root: PathBuf,
}

impl CopyDir {
    pub const FOLDER: &str = "copies";
    /// How many folders above `res://` the copy has.
    pub const LEVELS_ABOVE_ROOT: usize = 2;

    /// The root does not take the project's name, so that the copy still serves after the project is renamed.
    pub fn new(path: PathBuf) -> Self {
        Self { root: path.join("p").join("p").join("_res"), path }
    }

    pub fn of(isolation: &Isolation) -> Self {
        Self { path: (&isolation.copy_folder).into(), root: (&isolation.copy_root).into() }
    }

    /// Describes this copy of `project` for a launch. The caller adds what the game may do.
    pub fn isolation(&self, project: &Path) -> Isolation {
        let [project, copy_folder, copy_root] = [project, &self.path, &self.root].map(|it| it.display().to_string());
        Isolation { project, copy_folder, copy_root, ..Isolation::default() }
    }

    /// Creates the folder of a file that the game is about to write above `res://`, if the real `project` has that
    /// folder too. The copy starts without such folders, unless a script names them.
    pub fn create_parent_folder(&self, file: &Path, project: &Path) {
        let Some(name) = file.parent().and_then(|folder| self.relative(folder)) else { return };
        let (levels, inner) = Self::split_levels_up(&name);
        if levels > 0 && !inner.contains("..") && project.join(&name).is_dir() {
            let _ = fs::create_dir_all(self.root.join(name));
        }
    }

    /// Gives this copy its own version of a file that it may share with the other copies.
    pub fn unshare(&self, file: &Path) -> io::Result<()> {
        let draft = self.path.join(format!("unsharing_{}", fastrand::u32(..)));
        copy_with_time(file, &draft)
            .and_then(|()| fs::rename(&draft, file))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    pub fn top(&self) -> PathBuf {
        self.path.join("p")
    }

    /// This folder holds the game's `user://`, its caches and its temporary files.
    pub fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    /// The game's value of [`DATA_HOME`], which has `user://` below it.
    pub fn data_home(&self) -> PathBuf {
        self.home().join("data")
    }

    pub fn cache_home(&self) -> PathBuf {
        self.home().join("cache")
    }

    pub fn temp_folder(&self) -> PathBuf {
        self.home().join("temp")
    }

    /// Whoever uses the copy holds a shared lock on this file.
    pub fn lock_file(&self) -> PathBuf {
        self.path.join("lock")
    }

    /// This file names the `user://` folder into which the initial saves have been copied.
    pub fn filled_file(&self) -> PathBuf {
        self.home().join("filled")
    }

    /// Splits a name that [`Self::relative`] gave into the number of its leading `../` and the rest.
    pub fn split_levels_up(name: &str) -> (usize, &str) {
        let levels = name.split_inclusive('/').take(Self::LEVELS_ABOVE_ROOT).take_while(|part| *part == "../").count();
        (levels, &name[levels * "../".len()..])
    }

    /// The path of a file below [`Self::top`] relative to `res://`, such as `a/b.gd` or `../c`.
    pub fn relative(&self, file: &Path) -> Option<String> {
        let mut bases = self.root.ancestors().zip(0..=Self::LEVELS_ABOVE_ROOT);
        let (rest, up) =
            bases.find_map(|(base, levels)| Some((file.strip_prefix(base).ok()?, "../".repeat(levels))))?;
        Some(format!("{up}{}", rest.to_str()?.replace(std::path::MAIN_SEPARATOR, "/")))
    }
}

/// Copies a file with its modification time. A file system that can clone files needs no time or space for this.
pub fn copy_with_time(source: &Path, target: &Path) -> io::Result<()> {
    let changed = source.metadata()?.modified()?;
    fs::copy(source, target)?;
    // Windows and macOS have kept the time already.
    if cfg!(any(windows, target_os = "macos")) { Ok(()) } else { fs::File::open(target)?.set_modified(changed) }
}
