//! Imports a project's assets, without which a game logs hundreds of errors.
//!
//! `godot --import` rewrites `project.godot` and sidecar files, and runs editor plugins. So it runs
//! on a copy, and only what the game needs comes back. However it ends, the user's files are as they were.

mod assets;
mod binary_uid;
mod copy;
mod editor_cache;
mod files;
mod survey;

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use theatre_schema::{Error, ErrorCode, Result};
use theatre_storage::isolation::CopyDir;
use theatre_storage::time::editor_hang_timeout;
use tokio::task::JoinHandle;

use self::survey::Survey;
use super::{OutputFile, caches, hang_suspects, import_isolation, loaded_with, sandbox_advice, tool_scripts};
use crate::project::Project;
use crate::work::{Progress, blocking};

const FOLDER: &str = "import";
const COPY: &str = "project";
const LOCK: &str = "lock";
const DEADLINE: Duration = Duration::from_secs(1800);
const REPORT_PERIOD: Duration = Duration::from_secs(5);
/// An import may be silent for this many times as long as a headless editor before it counts as hung.
const SILENCE_FACTOR: u32 = 3;

/// Finds out in the background whether a project needs an import. No other import of it runs until this is dropped.
pub(crate) struct ImportCheck {
    project: Project,
    surveying: JoinHandle<Result<(File, Survey)>>,
}

impl ImportCheck {
    pub(crate) fn start(project: &Project) -> Self {
        let surveyed = project.clone();
        let surveying = tokio::task::spawn_blocking(move || {
            let path = surveyed.state_folder(FOLDER)?.join(LOCK);
            let lock = File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::io(&path))?;
            Ok((lock, Survey::of(&surveyed)))
        });
        Self { project: project.clone(), surveying }
    }

    /// The import continues if the call is cancelled. Otherwise an import that outlasts a client's timeout could never
    /// finish.
    pub(crate) async fn import_if_stale(self, godot: &Path, progress: &Progress) -> Result<()> {
        let (godot, progress) = (godot.to_owned(), progress.clone());
        let importing = tokio::spawn(async move {
            let (_lock, survey) = self.surveying.await.map_err(Error::internal)??;
            if survey.needs_import(&godot) {
                return import(&godot, &self.project, survey, &progress).await;
            }
            let root = self.project.root;
            blocking(move || survey.save_as_current(&root, &godot).map_err(Error::io(&root))).await
        });
        importing.await.map_err(Error::internal)?
    }
}

/// Removes the copy that an import left because it failed or its server was killed. An import that is still running
/// holds the lock.
pub(crate) async fn remove_abandoned_import(project: &Project) -> Result<()> {
    let folder = project.state.path(FOLDER);
    if !folder.join(COPY).exists() {
        return Ok(());
    }
    blocking(move || {
        if let Some(_lock) = File::create(folder.join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok()) {
            delete_copy(&folder);
        }
        Ok(())
    })
    .await
}

fn delete_copy(folder: &Path) {
    let copy = CopyDir { path: folder.into(), root: folder.join(COPY) };
    let _ = [copy.home(), copy.root].map(fs::remove_dir_all);
}

async fn import(godot: &Path, project: &Project, survey: Survey, progress: &Progress) -> Result<()> {
    let folder = project.state_folder(FOLDER)?;
    let copy = folder.join(COPY);
    let preparing = {
        let (root, copy, stale) = (project.root.clone(), copy.clone(), survey.stale.clone());
        blocking(move || copy::prepare(&root, &copy, &stale).map_err(Error::io(&copy)))
    };
    preparing.await?;
    run_import(godot, project, &copy, progress).await?;
    let (project, godot) = (project.clone(), godot.to_owned());
    blocking(move || {
        let moved = copy::copy_back(&copy, &project.root).map_err(Error::io(&project.root))?;
        survey.save_after_import(&project, &godot, &moved).map_err(Error::io(&project.root))?;
        delete_copy(&folder);
        Ok(())
    })
    .await
}

async fn run_import(godot: &Path, project: &Project, copy: &Path, progress: &Progress) -> Result<()> {
    let output = OutputFile::of(project, "import");
    let mut command = import_isolation::command(godot, project, copy).map_err(Error::io(godot))?;
    command.args(["--headless", "--import", "--path"]).arg(copy);
    output.attach(project, &mut command)?;
    let mut child = command.spawn().map_err(Error::io(godot))?;
    let _tether = child.stdin.take();
    let began = Instant::now();
    let (mut printed, mut last_output) = (0, began);
    while began.elapsed() < DEADLINE {
        let length = output.0.metadata().map_or(0, |metadata| metadata.len());
        if std::mem::replace(&mut printed, length) != length {
            last_output = Instant::now();
        } else if last_output.elapsed() > editor_hang_timeout().saturating_mul(SILENCE_FACTOR) {
            check_autoloads(project, last_output.elapsed())?;
        }
        progress(format!("Importing the project's assets ({} s)", began.elapsed().as_secs()));
        // The editor may crash as it quits, with its work done, so the result counts and not the status.
        if tokio::time::timeout(REPORT_PERIOD, child.wait()).await.is_ok() {
            if copy.join(caches::CLASS_CACHE).exists() {
                return Ok(());
            }
            break;
        }
    }
    Err(Error::new(ErrorCode::LaunchFailed, format!("Godot could not import the project:\n{}", output.error_excerpt()))
        .suggest(format!("Open the project in the editor once, and fix what it reports.{}", sandbox_advice(godot))))
}

/// One large asset can keep an import silent for long, so silence counts as a hang only if an autoload's tool script
/// has a loop.
fn check_autoloads(project: &Project, silence: Duration) -> Result<()> {
    let mut scripts = tool_scripts(project, loaded_with(project, &[]));
    scripts.retain(|script| !script.loops.is_empty());
    if scripts.is_empty() {
        return Ok(());
    }
    let (seconds, suspects) = (silence.as_secs(), hang_suspects(&scripts));
    let message = format!("Godot's import was silent for {seconds} s, and was ended. {suspects}");
    Err(Error::new(ErrorCode::Timeout, message).suggest(
        "Fix the script, or remove its @tool. If the import just takes longer, raise THEATRE_EDITOR_HANG_SEC.",
    ))
}
