//! Starts an unmodified project with the extension inside it.

use std::sync::Arc;
use std::time::Duration;

use theatre_schema::launch::WindowSize;
use theatre_schema::{
    DescribeRequest, Error, ErrorCode, GameState, Launch, LogEntry, ReadLogRequest, Result, did_you_mean,
};
use theatre_storage::store::{Folder, Store};

use super::{Game, Games};
use crate::engine::{self, Exit, ImportCheck, Process};
use crate::isolation;
use crate::project::{Project, Settings};
use crate::sources::Sources;
use crate::work::{Progress, blocking};

const START_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);
const ADVICE: &str = "Fix the first error and launch again.";
const DEFAULT_TICK_RATE: &str = "60";

pub(crate) fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !is_set("THEATRE_NO_DISPLAY") && (!cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"))
}

/// Checks the parameter `window_size`. `None` means the size in the project's settings.
pub(crate) fn window_size(given: &[u32]) -> Result<Option<WindowSize>> {
    match *given {
        [] => Ok(None),
        [width @ 64..=16_384, height @ 64..=16_384] => Ok(Some(WindowSize { width, height })),
        _ => {
            Err(Error::invalid("`window_size` is not a width and a height.")
                .suggest("Give two numbers from 64 to 16384."))
        }
    }
}

impl Games {
    /// Returns once the game has run its first tick. If the launch fails or is cancelled, no process is left running.
    pub(crate) async fn launch(&self, launch: Launch, progress: &Progress) -> Result<(Arc<Game>, GameState)> {
        let project = self.client.project()?;
        let recorded = launch.replay().filter(|replay| replay.replaced_code.is_some()).map(|replay| &*replay.code);
        // Recorded code has run before, and the state of the project's present files does not matter to it.
        let import = recorded.is_none().then(|| ImportCheck::start(&project));
        let godot = match &self.client.godot {
            Some(godot) => godot.clone(),
            None => engine::find(&project).await?,
        };
        let settings = Sources::of_run(project.clone(), recorded).settings();
        let scene = if let Some(import) = import {
            project.check_settings()?;
            let scene = scene_or_main(&resolve_scene(&project, &launch.scene)?, &settings)?;
            engine::check_scene_merged(&project, &scene)?;
            import.import_if_stale(&godot, progress).await?;
            scene
        } else {
            scene_or_main(&launch.scene, &settings)?
        };
        fill_empty_store(&project);

        // The copy stays reserved until the game has its own lock on it.
        let preparing = isolation::prepare(&project, &godot, &launch, progress);
        let unpacked = project.clone();
        let (prepared, library) = tokio::try_join!(preparing, blocking(move || engine::unpack(&unpacked)))?;
        let launch = Launch { isolation: prepared.as_ref().map(|prepared| prepared.isolation.clone()), ..launch };
        let root = launch.isolation.as_ref().map_or(&*project.root, |isolation| isolation.copy_root.as_ref());

        // By default the frame rate is the tick rate, so that each process frame has exactly one tick.
        let tick_rate = settings.get("physics/common/physics_ticks_per_second").unwrap_or(DEFAULT_TICK_RATE.into());
        let fps = launch.fps.map_or(tick_rate, |fps| fps.to_string());
        let mut command = isolation::command(&godot, &launch);
        command.arg("--path").arg(root).arg("--script").arg(library.join("boot.gd"));
        command.args(["--scene", &scene, "--fixed-fps", &fps, "--disable-vsync"]);
        if launch.is_headless() {
            command.arg("--headless");
        } else if let Some(WindowSize { width, height }) = launch.window_size {
            command.args(["--windowed", "--resolution", &format!("{width}x{height}")]);
        }
        command.arg("--").args(&launch.args);
        let mut process = Process::start(command, &godot, &project, &launch)?;

        let starting = tokio::time::timeout(START_DEADLINE, self.first_tick(&launch.id, process.exit.clone()));
        let (game, state) = match starting.await {
            Ok(Some(ready)) => ready?,
            Ok(None) => {
                let status = process.exit.wait_for(Option::is_some).await.ok().and_then(|status| *status);
                let message = format!("The game ended as it started ({}).", status.unwrap_or_default());
                return Err(process.failure(&message, None, ADVICE));
            }
            Err(_) => {
                let message = format!("The game did not reach its first frame in {} s.", START_DEADLINE.as_secs());
                return Err(process.failure(&message, None, ADVICE));
            }
        };
        // Godot keeps running when a script does not compile, but the game would then misbehave in confusing ways.
        let parse_errors =
            game.ask_within(ReadLogRequest::default(), START_DEADLINE).await.unwrap_or_default().parse_errors;
        if !parse_errors.is_empty() {
            game.stop().await?;
            let lines: Vec<_> = parse_errors.iter().map(with_place).collect();
            return Err(process.failure("The game has a file that does not parse.", Some(lines.join("\n")), ADVICE));
        }
        // Godot also keeps running, with no scene, when it does not know the scene's uid.
        if state.scene.is_empty() && scene.starts_with("uid://") && !is_uid_of_a_scene(&project, &scene) {
            game.stop().await?;
            return Err(Error::new(ErrorCode::LaunchFailed, format!("No scene of the project has the id `{scene}`."))
                .suggest("Give a scene's path as `scene`, or in the setting `application/run/main_scene`."));
        }
        process.keep_running();
        Ok((game, state))
    }

    /// Waits for the game's first tick. `None` if the process ends before it.
    async fn first_tick(&self, id: &str, exit: Exit) -> Option<Result<(Arc<Game>, GameState)>> {
        while exit.borrow().is_none() {
            if let Some(run) = self.running().unwrap_or_default().iter().find(|run| run.id == id) {
                match self.connect(run, Some(exit.clone())).await {
                    Ok(game) => {
                        let state = game.ask_within(DescribeRequest {}, START_DEADLINE * 2).await.ok()?;
                        return Some(Ok((game, state)));
                    }
                    Err(refusal) if refusal.code() == ErrorCode::VersionMismatch => return Some(Err(refusal)),
                    Err(_) => {}
                }
            }
            tokio::time::sleep(POLL).await;
        }
        None
    }
}

/// The first game of a project would have to store all of its code before it can start. This does that work while the
/// private copy is made and the engine starts. The game stores whatever is still missing, and reports any failure.
fn fill_empty_store(project: &Project) {
    let (store, root) = (Store::of(&project.state), project.root.clone());
    if !store.exists() {
        tokio::task::spawn_blocking(move || store.keep(Folder::Project, &root));
    }
}

/// Puts the file and line before a script's error. An error in a scene already names its file.
fn with_place(error: &LogEntry) -> String {
    match (error.file.as_ref().filter(|file| file.starts_with("res://")), error.line) {
        (Some(file), Some(line)) => format!("{file}:{line}: {}", error.message),
        _ => error.message.clone(),
    }
}

fn scene_or_main(scene: &str, settings: &Settings) -> Result<String> {
    let main = settings.get("application/run/main_scene").unwrap_or_default();
    [scene, main.trim_matches('"')].into_iter().find(|scene| !scene.is_empty()).map(String::from).ok_or_else(|| {
        Error::new(ErrorCode::LaunchFailed, "The project has no main scene.").suggest("Name one with `scene`.")
    })
}

/// Turns the path of a scene into a `res://` path. A uid or an empty string is returned unchanged.
fn resolve_scene(project: &Project, given: &str) -> Result<String> {
    if given.is_empty() || given.starts_with("uid://") {
        return Ok(given.into());
    }
    let relative =
        |path: &std::path::Path| Some(path.strip_prefix(&project.root).ok()?.to_string_lossy().replace('\\', "/"));
    let path = project.root.join(given.trim_start_matches("res://").replace('\\', "/"));
    // The project's folder may have been reached through a link.
    let path = if path.starts_with(&project.root) { path } else { dunce::canonicalize(&path).unwrap_or(path) };
    relative(&path).filter(|_| path.is_file()).map(|scene| format!("res://{scene}")).ok_or_else(|| {
        let scenes = engine::sources(project, &["tscn", "scn"]);
        Error::invalid(format!("There is no scene `{given}`.")).suggest(
            did_you_mean(given, scenes.iter().map(|(scene, _)| scene.trim_start_matches("res://")))
                .unwrap_or("Give its path in the project.".into()),
        )
    })
}

fn is_uid_of_a_scene(project: &Project, uid: &str) -> bool {
    engine::sources(project, &["tscn"]).iter().any(|(_, file)| engine::read_uid(file).is_some_and(|found| found == uid))
}
