//! Keeps a game that Theatre starts away from the user's files, and a hidden game also from the network and from
//! other programs. The game runs from a private copy of the project, and on Linux under a supervisor.
//!
//! A mount namespace would need no copy, but many distributions forbid one to ordinary users, and Windows and macOS
//! need the copy anyway.

mod copies;
mod mirror;
mod report;
mod shared_files;
mod wanted;

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;
use std::{env, fs, io};

use theatre_schema::launch::{Isolation, Mode, Permission, Replay};
use theatre_schema::{Error, Launch, Result, SavesMode};
use theatre_storage::isolation::{CACHE_HOME, CopyDir, DATA_HOME, TEMP_VARIABLES};
use theatre_storage::settings::Settings;
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::{Entry, Store};
use tokio::process::Command;

use self::copies::Lease;
use self::mirror::Mirror;
pub(crate) use self::report::{Attempts, describe, to_json};
use crate::engine;
use crate::project::Project;
use crate::work::{Progress, blocking};

const REPORT_PERIOD: Duration = Duration::from_secs(2);

/// A private copy that is ready for one game. The copy is reserved until this is dropped, and the game then has
/// its own lock on it.
pub(crate) struct Prepared {
    pub(crate) isolation: Isolation,
    _lease: Lease,
}

/// Brings a private copy up to date for this game. `None` for a launch with the person's real saves.
pub(crate) async fn prepare(
    project: &Project,
    godot: &Path,
    launch: &Launch,
    progress: &Progress,
) -> Result<Option<Prepared>> {
    if launch.saves() == SavesMode::Real {
        return Ok(None);
    }
    let (project, launch, is_supervised) = (project.clone(), launch.clone(), engine::can_supervise(godot));
    let mut copying = pin!(blocking(move || prepare_copy(&project, &launch, is_supervised)));
    loop {
        match tokio::time::timeout(REPORT_PERIOD, &mut copying).await {
            Ok(prepared) => return prepared.map(Some),
            Err(_) => progress("Making a private copy of the project".into()),
        }
    }
}

fn prepare_copy(project: &Project, launch: &Launch, is_supervised: bool) -> Result<Prepared> {
    let mut allow: Vec<_> = Settings::load(&project.root)?.isolation.allow.into_iter().map(i32::from).collect();
    match &launch.mode {
        Some(Mode::Play(_)) => allow.extend([Permission::Network, Permission::Programs].map(i32::from)),
        Some(Mode::Scenario(scenario)) => allow.extend(&scenario.allow),
        _ => {}
    }
    let prepare = || -> io::Result<Prepared> {
        let lease = if launch.is_hidden() {
            Lease::for_hidden_game(project)
        } else {
            Lease::for_launched_game(project, launch.saves())
        }?;
        let (copy, store) = (lease.copy.clone(), Store::of(&project.state));
        let project_saves = Mirror { project, copy: &copy, is_supervised }.update(!launch.is_hidden())?;
        [copy.data_home(), copy.cache_home(), copy.temp_folder()].iter().try_for_each(fs::create_dir_all)?;
        if let Some(replay) = launch.replay() {
            restore_run(&store, replay, &copy.root)?;
        }
        let isolation = Isolation {
            real_data_home: env::var(DATA_HOME).ok(),
            project_saves: store.keep_project_saves(&copy.root, &project_saves)?,
            allow,
            is_supervised,
            ..copy.isolation(&project.root)
        };
        Ok(Prepared { isolation, _lease: lease })
    };
    prepare().map_err(|cause| {
        Error::io(project.state.path(CopyDir::FOLDER))(cause)
            .with_prefix("The game's private copy of the project could not be made.")
            .suggest("The copy needs as much free space as the project takes.")
    })
}

/// Lets a launched game that is running see the files that have been edited since it started.
pub(crate) fn refresh(project: &Project, launch: &Launch) -> Result<()> {
    let Some(isolation) = launch.isolation.as_ref().filter(|_| !launch.is_hidden()) else {
        return Ok(());
    };
    let copy = &CopyDir::of(isolation);
    let mirror = Mirror { project, copy, is_supervised: isolation.is_supervised };
    mirror.update(true).map(drop).map_err(Error::io(&copy.root))
}

/// The files under `res://` that earlier launches changed in this game's copy.
pub(crate) fn private_files(project: &Project, launch: &Launch) -> Vec<String> {
    let digest = launch.isolation.as_ref().and_then(|isolation| isolation.project_saves.as_ref());
    let listing = digest.and_then(|digest| Store::of(&project.state).listing(digest).ok()).unwrap_or_default();
    listing.0.into_iter().filter(|(_, entry)| *entry != Entry::Folder).map(|(name, _)| name).collect()
}

/// A regular expression for the folders that `res://` and `user://` stand for, in the person's game and in any copy.
/// A game may keep an absolute path in a variable, and that alone must not count as a difference in a replay.
pub(crate) fn folders_pattern(project: &Project) -> String {
    let escaped = |path: PathBuf| regex::escape(&path.to_string_lossy().replace('\\', "/"));
    let data_home = if cfg!(target_os = "macos") { dirs::home_dir() } else { dirs::data_dir() };
    let (folder, layout) = (escaped(StateDir::of("".as_ref()).path(CopyDir::FOLDER)), CopyDir::new(PathBuf::new()));
    let copies = format!(r"/{folder}/\d+/(?:{}|{})", escaped(layout.data_home()), escaped(layout.root));
    let project = format!("{}(?:{copies})?", escaped(project.root.clone()));
    [Some(project), data_home.map(escaped)].into_iter().flatten().collect::<Vec<_>>().join("|")
}

/// The command that starts the engine for this game, to which the caller adds the engine's arguments.
pub(crate) fn command(godot: &Path, launch: &Launch) -> Command {
    let Some(copy) = launch.isolation.as_ref().map(CopyDir::of) else { return engine::detached(godot) };
    let mut command = engine::sandboxed(godot, launch);
    // The engine writes its log to `user://` before it loads the extension, so these are set from the start.
    command.env(DATA_HOME, copy.data_home()).env(CACHE_HOME, copy.cache_home());
    command.envs(TEMP_VARIABLES.map(|name| (name, copy.temp_folder())));
    command
}

/// Puts into the copy the code that a replay is to run, and the saves under `res://` that its run began with.
fn restore_run(store: &Store, replay: &Replay, root: &Path) -> io::Result<()> {
    if let Some(present) = &replay.replaced_code {
        store.revert(&store.listing(present)?, &store.listing(&replay.code)?, root)?;
    }
    match &replay.saved_data {
        Some(digest) => store.restore_project_saves(&store.listing(digest)?, &replay.edited, root),
        None => Ok(()),
    }
}
