//! Makes ready what a recorded run is played again from: its code, its saved data and its plan.

use std::path::{Path, PathBuf};

use theatre_core::lists::first_few;
use theatre_schema::launch::{Mode, Replay};
use theatre_schema::{Code, Error, ErrorCode, Launch, Replayed, Result};
use theatre_storage::id::new_id;
use theatre_storage::store::{Entry, Folder, Store};

use super::causes::listed;
use super::recorded::RecordedRun;
use crate::project::Project;
use crate::work::blocking;
use crate::work_folder::WorkFolder;

/// A velocity is worked out from the samples before it.
const LEAD_IN_FRAMES: i32 = 3;
const MOST_CHANGED_FILES: usize = 8;

pub(crate) struct ReplaySetup {
    /// The launch without its mode, which is `replay`.
    pub(crate) launch: Launch,
    pub(crate) replay: Replay,
    pub(crate) notes: Vec<String>,
    code: Code,
    changed: Vec<String>,
    /// Holds the plan, and the recorded code if that differs from the project's.
    _folder: WorkFolder,
}

impl ReplaySetup {
    /// For a game that plays to frame `last`, and is sampled in time for frame `first`.
    pub(crate) async fn of(
        project: Project,
        recorded: &RecordedRun,
        code: Code,
        first: i32,
        last: i32,
    ) -> Result<Self> {
        let (info, id) = (recorded.info.clone(), new_id("game_replay"));
        let guard = WorkFolder::create(&project.state, &new_id("staging"))?;
        let folder = guard.path().to_owned();
        let choosing = {
            let (project, folder, digest, clip_id) =
                (project.clone(), folder.clone(), info.code.clone(), info.clip_id.clone());
            move || {
                choose_code(&project, &folder, digest, code)
                    .map_err(|error| Error { message: format!("`{clip_id}`: {}", error.message), ..error })
            }
        };
        let Chosen { root, digest, changed, is_same, mut notes } = blocking(choosing).await?;
        if !info.scene.is_empty() && !root.join(info.scene.trim_start_matches("res://")).exists() {
            let remedy = if changed.is_empty() {
                "Replay it in the project that recorded it."
            } else {
                "`code` recorded plays the project as it was."
            };
            let message = format!("`{}` began in {}, which this project does not have.", info.clip_id, info.scene);
            return Err(Error::invalid(message).suggest(remedy));
        }
        let saves = info.saved_data.as_ref().and_then(|digest| Store::of(&project.state).listing(digest).ok());
        let saved_data = info.saved_data.clone().filter(|_| saves.is_some());
        let is_edited = |path: &&String| !is_same && saves.as_ref().is_some_and(|saves| saves.0.contains_key(*path));
        let edited = changed.iter().filter(is_edited).cloned().collect();
        if saved_data.is_none() && info.saved_data.is_some() {
            notes.push("This project's .theatre/store lacks the run's user://, so it got a copy of today's.".into());
        }
        // A plan that has secrets in it stays within the store, whose next sweep deletes it.
        let plan =
            if recorded.has_secrets { project.state.secrets_file(&format!("{id}.plan")) } else { folder.join("plan") };
        recorded.write_plan(&plan, last, is_same)?;
        let replay = Replay {
            headless: true,
            probes: None,
            plan: plan.display().to_string(),
            sampled_from: (first - LEAD_IN_FRAMES).max(1),
            edited,
            code_root: root.display().to_string(),
            code: digest,
            saved_data,
            scripts_adapted: info.scripts_adapted == Some(true),
        };
        let launch = Launch {
            id,
            scene: info.scene,
            args: info.args,
            seed: info.seed.unwrap_or(0),
            fps: info.fps,
            window_size: recorded.window_size(),
            tethered: true,
            ..Launch::default()
        };
        Ok(Self { launch, replay, notes, code, changed, _folder: guard })
    }

    pub(crate) fn launch(&self) -> Launch {
        Launch { mode: Some(Mode::Replay(self.replay.clone())), ..self.launch.clone() }
    }

    /// The part of an answer that says which code ran.
    pub(crate) fn code_report(&self) -> Replayed {
        let changed_files = first_few(self.changed.clone(), MOST_CHANGED_FILES);
        Replayed { code: Some(self.code.into()), changed_files, notes: self.notes.clone(), ..Replayed::default() }
    }
}

struct Chosen {
    root: PathBuf,
    digest: String,
    changed: Vec<String>,
    /// As far as is known, it is the code that the clip ran.
    is_same: bool,
    notes: Vec<String>,
}

fn choose_code(project: &Project, folder: &Path, recorded: Option<String>, code: Code) -> Result<Chosen> {
    let store = Store::of(&project.state);
    let (digest, now) = store.keep(Folder::Project, &project.root).map_err(Error::io(project.state.path("store")))?;
    let current = Chosen { root: project.root.clone(), digest, changed: Vec::new(), is_same: false, notes: Vec::new() };
    let unavailable = |message: String| {
        Error::new(ErrorCode::Unavailable, message).suggest("`code` current plays the project as it is.")
    };
    let (digest, then) = match (recorded.map(|digest| (store.listing(&digest), digest)), code) {
        (Some((Ok(then), digest)), _) => (digest, then),
        (_, Code::Current) => return Ok(current),
        (None, _) => return Err(unavailable("Its code was not kept, as in any clip before format 3.".into())),
        (Some(_), _) => {
            return Err(unavailable(
                "Its code is not in this project's .theatre/store. The clip has been moved without it, or that was deleted.".into(),
            ));
        }
    };
    let changes = then.changes(&now);
    let changed: Vec<_> = changes.iter().map(|path| format!("res://{path}")).collect();
    if code == Code::Current || changed.is_empty() {
        return Ok(Chosen { is_same: changed.is_empty(), changed, ..current });
    }
    let root = folder.join("project");
    let restored = store.restore(&then, &root);
    restored.map_err(|cause| unavailable(format!("Its code cannot be restored from .theatre/store: {cause}.")))?;
    let unkept = changes.iter().zip(&changed).filter(|(path, _)| matches!(then.0.get(*path), Some(Entry::Seen(..))));
    let unkept = listed(unkept.map(|(_, name)| name.clone()).collect());
    let notes = unkept.map(|files| format!("Assets and C# are not kept, so these ran as they are now: {files}."));
    Ok(Chosen { root, digest, changed, is_same: true, notes: notes.into_iter().collect() })
}
