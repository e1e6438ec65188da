//! Prepares the replay of a recorded run: chooses its code and its saved data, and writes its plan.

use std::collections::BTreeSet;

use theatre_clips::Info;
use theatre_core::lists::first_few;
use theatre_schema::launch::{Mode, Replay};
use theatre_schema::{Code, Error, ErrorCode, Launch, Replayed, Result};
use theatre_storage::id::new_id;
use theatre_storage::store::{Entry, Folder, Store};

use super::causes::listed;
use super::outside_reads::OutsideReads;
use super::recorded::RecordedRun;
use crate::project::Project;
use crate::sources::Sources;
use crate::work::blocking;
use crate::work_folder::WorkFolder;

/// Sampling begins this many frames early, because a velocity is computed from the samples before it.
const LEAD_IN_FRAMES: i32 = 3;
const MOST_CHANGED_FILES: usize = 8;

pub(crate) struct ReplaySetup {
    /// The launch message without its mode. [`Self::launch`] adds `replay` as the mode.
    pub(crate) launch: Launch,
    pub(crate) replay: Replay,
    pub(super) source: Info,
    notes: Vec<String>,
    code: Code,
    changed: Vec<String>,
    /// Holds the plan.
    _folder: WorkFolder,
}

impl ReplaySetup {
    /// Prepares a game that plays to frame `last`, and is recorded from frame `first`.
    pub(crate) async fn of(
        project: Project,
        recorded: &RecordedRun,
        code: Code,
        first: i32,
        last: i32,
    ) -> Result<Self> {
        let (info, id) = (recorded.info.clone(), new_id("game_replay"));
        let folder = WorkFolder::create(&project.state, &new_id("replay"))?;
        let choosing = {
            let (project, digest) = (project.clone(), info.code.clone());
            let (game_id, count) = (info.game_id.clone(), recorded.outside_read_count(last));
            blocking(move || choose_code(&project, digest, code, &OutsideReads::of(&project, &game_id, count)))
        };
        let ChosenCode { digest, replaced, changed, edited_files, is_same, mut notes } =
            choosing.await.map_err(|error| error.with_prefix(format!("`{}`:", info.clip_id)))?;
        let has_scene = replaced.is_some() || project.root.join(info.scene.trim_start_matches("res://")).exists();
        if !has_scene {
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
            notes.push(
                "This project's .theatre/store lacks the run's user://, so the replay got a copy of today's.".into(),
            );
        }
        // A plan that holds secrets is written into the store, whose next cleanup deletes it.
        let plan = if recorded.has_secrets {
            project.state.secrets_file(&format!("{id}.plan"))
        } else {
            folder.path().join("plan")
        };
        recorded.write_plan(&plan, last, is_same, edited_files)?;
        let replay = Replay {
            headless: true,
            probes: None,
            plan: plan.display().to_string(),
            sampled_from: (first - LEAD_IN_FRAMES).max(1),
            has_checksums: recorded.has_checksums(),
            omits_internal_children: info.omits_internal_children(),
            edited,
            replaced_code: replaced,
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
        Ok(Self { launch, replay, source: recorded.info.clone(), notes, code, changed, _folder: folder })
    }

    pub(crate) fn launch(&self) -> Launch {
        Launch { mode: Some(Mode::Replay(self.replay.clone())), ..self.launch.clone() }
    }

    /// Whether the replay runs other code than the run did, so that it may differ only within a gap of the clip.
    pub(crate) fn runs_other_code(&self) -> bool {
        self.code == Code::Current && !self.changed.is_empty()
    }

    /// The files that the replay runs.
    pub(crate) fn sources(&self, project: Project) -> Sources {
        Sources::of_run(project, self.replay.replaced_code.as_ref().and(Some(&self.replay.code)))
    }

    /// The part of an answer that says which code ran.
    pub(crate) fn code_report(&self) -> Replayed {
        let changed_files = first_few(self.changed.clone(), MOST_CHANGED_FILES);
        Replayed { code: Some(self.code.into()), changed_files, notes: self.notes.clone(), ..Replayed::default() }
    }
}

struct ChosenCode {
    /// The store's digest of the code that is to run.
    digest: String,
    /// The digest of the project's present files, if the recorded ones are to replace them.
    replaced: Option<String>,
    /// The files in which the project differs from the recorded code.
    changed: Vec<String>,
    /// The files and folders that the game reads as they are now, even if the run's own reads of them were logged.
    edited_files: Vec<String>,
    /// Whether the code is known to be the same as the clip ran.
    is_same: bool,
    notes: Vec<String>,
}

fn choose_code(project: &Project, recorded: Option<String>, code: Code, reads: &OutsideReads) -> Result<ChosenCode> {
    let store = Store::of(&project.state);
    let (digest, now) = store.keep(Folder::Project, &project.root).map_err(Error::io(project.state.path("store")))?;
    let ((mut changed, edited_folders), mut notes) = (reads.edits(project), reads.notes(&store));
    let current = |changed: BTreeSet<String>, notes| ChosenCode {
        digest: digest.clone(),
        replaced: None,
        edited_files: changed.iter().chain(&edited_folders).cloned().collect(),
        changed: changed.into_iter().collect(),
        is_same: false,
        notes,
    };
    let unavailable = |message: &str| {
        Error::new(ErrorCode::Unavailable, message).suggest("`code` current plays the project as it is.")
    };
    let (recorded, then) = match (recorded.map(|digest| (store.listing(&digest), digest)), code) {
        (Some((Ok(then), digest)), _) => (digest, then),
        (_, Code::Current) => return Ok(current(changed, notes)),
        (None, _) => return Err(unavailable("The clip's code was not kept, as in any clip before format 3.")),
        (Some(_), _) => {
            return Err(unavailable(
                "The clip's code is not in this project's .theatre/store. The clip was moved without the store, or the \
                 store was deleted.",
            ));
        }
    };
    let changes = then.changes(&now);
    let is_no_edit =
        |name: &String| reads.accounts_for(project, name, matches!(then.0.get(name), Some(Entry::Code(_))));
    let (by_games, edits): (Vec<_>, Vec<_>) = changes.iter().cloned().partition(is_no_edit);
    let in_project = |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("res://{name}")));
    changed.extend(in_project(&edits));
    let restored = listed(in_project(&by_games)).filter(|_| code == Code::Current);
    notes.extend(restored.map(|files| format!("These were not edited, but changed while a game ran, so the replay began with them as the run did: {files}.")));
    if code == Code::Current || changed.is_empty() {
        let mut chosen = ChosenCode { is_same: changed.is_empty(), ..current(changed, notes) };
        if !by_games.is_empty() {
            let earlier = store
                .keep_with_earlier_files(&now, &then, &by_games)
                .map_err(Error::io(project.state.path("store")))?;
            (chosen.digest, chosen.replaced) = (earlier, Some(digest));
        }
        return Ok(chosen);
    }
    // A damaged file is found here, where the error can suggest the current code.
    then.files_to_restore(&now)
        .try_for_each(|(name, _)| store.read(&then, name).map(drop))
        .map_err(|cause| unavailable(&format!("The clip's code cannot be restored from .theatre/store: {cause}.")))?;
    let unkept = edits.into_iter().filter(|name| matches!(then.0.get(name), Some(Entry::Asset(..))));
    let unkept = listed(in_project(&Vec::from_iter(unkept)));
    notes.extend(unkept.map(|files| format!("Assets and C# are not kept, so these ran as they are now: {files}.")));
    let (changed, edited_files) = (changed.into_iter().collect(), Vec::new());
    Ok(ChosenCode { digest: recorded, replaced: Some(digest), changed, edited_files, is_same: true, notes })
}
