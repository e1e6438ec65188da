//! How the server and an engine process find each other: the files under `.theatre/`, and what
//! the server tells a process that it starts.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::owner_only;

use crate::isolation::{Isolation, Permission};

/// The environment variable that holds a [`Boot`] as JSON.
pub const BOOT_VARIABLE: &str = "THEATRE_BOOT";

/// Absent in a process that the user started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Boot {
    pub id: String,
    /// The process quits when its standard input closes, which is when its server has gone.
    pub tethered: bool,
    pub frozen: bool,
    pub headless: bool,
    pub seed: i64,
    /// Empty for the main scene.
    pub scene: String,
    pub args: Vec<String>,
    pub saves: Saves,
    /// Nobody asked to see this game, so it may reach no network and start no program.
    pub is_hidden: bool,
    /// What it may do all the same, beside what `stage.toml` allows.
    pub allow: Vec<Permission>,
    /// The launch fills this in. It is absent in a game that has the person's real saves.
    pub isolation: Option<Isolation>,
    /// Process frames a second, if not the tick rate.
    pub fps: Option<u32>,
    pub window_size: Option<[u32; 2]>,
    pub replay: Option<ReplayLaunch>,
    pub probes: Option<ProbeFiles>,
    /// It is played by `explore`, and not recorded.
    pub is_scout: bool,
    /// Its scripts' clocks go by its frames alone.
    pub has_game_clock: bool,
    /// Its visibility notifiers fire, though it is headless.
    pub has_virtual_screen: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeFiles {
    /// Holds a JSON object with the text of each script, scene and resource that has probes, by its path.
    #[serde(default)]
    pub sources: PathBuf,
    /// Holds a `ProbePlan`.
    pub plan: PathBuf,
    /// Takes the `ProbeLog`.
    pub log: PathBuf,
}

/// What makes a launched game a replay of a recorded run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplayLaunch {
    /// The file of its `ReplayPlan`.
    pub plan: PathBuf,
    pub sampled_from: i32,
    /// The folder with the code that is to run: the project, or its files as they were.
    pub code_root: PathBuf,
    /// The files that are to run as they have been edited since, even if the recorded game had saved its own.
    pub edited: Vec<String>,
    /// The rest is as in the table `clip`, with the code that is in that folder.
    pub code: String,
    pub saved_data: Option<String>,
    pub reseeds_from_global: bool,
    pub scripts_adapted: bool,
}

/// The saves that a game starts with. A hidden game has either a new copy of the person's, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Saves {
    /// Those that earlier launches left, or else a copy of the person's.
    #[default]
    Private,
    /// A new copy of the person's.
    Reset,
    Empty,
    /// The person's own, in the real project and the real `user://`.
    Real,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Game,
    Editor,
}

/// `.theatre/run/<id>.json`. Its process holds a lock on `<id>.lock` for as long as it lives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunFile {
    pub id: String,
    pub role: Role,
    /// 0 in a Flatpak, whose process ids mean other processes outside it.
    pub pid: u32,
    pub port: u16,
    pub token: String,
    pub started_unix_ms: i64,
    pub boot: Option<Boot>,
}

/// A project's `.theatre/` folder.
#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// The folder for what a call needs only while it runs.
    pub const WORK: &str = "work";

    pub fn of(project: &Path) -> Self {
        Self(project.join(".theatre"))
    }

    pub fn path(&self, folder: &str) -> PathBuf {
        self.0.join(folder)
    }

    /// Makes one of its folders, and keeps the whole out of git and from other users.
    pub fn create(&self, folder: &str) -> io::Result<PathBuf> {
        let path = self.path(folder);
        owner_only::create_dir_all(&path)?;
        self.restrict();
        let ignore = self.0.join(".gitignore");
        if !ignore.exists() {
            owner_only::create(ignore)?.write_all(b"*\n")?;
        }
        Ok(path)
    }

    /// Closes a folder that others can read, as an earlier release or a copy of the project leaves it.
    pub fn restrict(&self) {
        if owner_only::restrict(&self.0) {
            // The other folders may hold links to the project's own files, whose modes must stay.
            let recorded = ["clips", "spool", "store", "logs", "traces", "theatre.log"].map(|name| self.path(name));
            let entries = recorded.into_iter().flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten();
            entries.filter(|entry| !entry.path_is_symlink()).for_each(|entry| _ = owner_only::restrict(entry.path()));
        }
    }

    /// False once the project itself has been moved or deleted.
    pub fn has_project(&self) -> bool {
        self.0.with_file_name("project.godot").exists()
    }

    pub fn run_file(&self, id: &str) -> PathBuf {
        self.path("run").join(format!("{id}.json"))
    }

    pub fn lock_file(&self, id: &str) -> PathBuf {
        self.path("run").join(format!("{id}.lock"))
    }

    /// Takes what an engine process prints.
    pub fn output_file(&self, id: &str) -> PathBuf {
        self.path("logs").join(format!("{id}.log"))
    }

    /// Holds the `InputRow`s of a run that its spool and its clips leave out.
    pub fn secrets_file(&self, game_id: &str) -> PathBuf {
        self.path("store").join("secrets").join(game_id)
    }

    /// Holds the `Hang` of the last headless editor that had one.
    pub fn hang_file(&self) -> PathBuf {
        self.path("run").join("editor.hang")
    }

    /// The system frees the lock however a process ends, and no reused pid can fake it.
    pub fn is_alive(&self, id: &str) -> bool {
        File::open(self.lock_file(id)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// How long a headless editor may make no progress before it counts as hung.
pub fn editor_patience() -> Duration {
    seconds_in("THEATRE_EDITOR_HANG_SEC").unwrap_or(Duration::from_secs(30))
}

/// The whole seconds in an environment variable, at least one.
pub fn seconds_in(variable: &str) -> Option<Duration> {
    Some(Duration::from_secs(std::env::var(variable).ok()?.trim().parse::<u64>().ok()?.max(1)))
}

pub fn unix_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

/// Such as `game_1f03a9c4`.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:08x}", fastrand::u32(..))
}
