//! The `replay` tool.

use std::io::ErrorKind;
use std::path::Path;

use theatre_checksum::BLOCK_FRAMES;
use theatre_clips::{Info, Need};
use theatre_schema::tools::ReplayTool;
use theatre_schema::{
    CompareClipsRequest, Error, ErrorCode, ExportTestRequest, Launch, ReplayRunRequest, Replayed, Result, RewindRequest,
};
use theatre_storage::files::create_file;
use theatre_storage::store::Store;

use crate::call_games::CallGames;
use crate::clips::{Clips, read};
use crate::games::has_display;
use crate::project::relative_path;
use crate::replay::compare::compare;
use crate::replay::playback::Playback;
use crate::replay::recorded::{RecordedRun, default_source};
use crate::replay::scenario::{SUFFIX, Scenario};
use crate::replay::setup::ReplaySetup;
use crate::replay::{ClipPair, assertions, export};

/// How many seconds before the target frame a rewound game records. The earlier frames are already in the clip, and
/// play faster without being recorded.
const REWOUND_HISTORY_SEC: i32 = 5;

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) clips: Clips<'a>,
}

impl ReplayTool for Handler<'_> {
    async fn run(&self, request: ReplayRunRequest) -> Result<Replayed> {
        let mut recorded = RecordedRun::open(self.games, self.clips, &request.clip_id).await?;
        let (first, last) = (recorded.info.first_frame, recorded.end(request.to_frame)?);
        if last < first {
            return Err(Error::invalid(format!("`to_frame` is {last}, and the clip begins at {first}."))
                .suggest("Give a later frame, or use `rewind`."));
        }
        let mut setup = ReplaySetup::of(self.games.project()?, &recorded, request.code(), first, last).await?;
        if setup.runs_other_code() {
            recorded = recorded.filled(self.games, self.clips, last).await?;
            setup = ReplaySetup::of(self.games.project()?, &recorded, request.code(), first, last).await?;
        }
        setup.replay.headless = request.headless.unwrap_or(recorded.info.has_tape() || defaults_to_headless(&recorded));
        let (scratch, mut playback) = Playback::replay(self.games, setup).await?;
        let clip_id = playback.record(self.clips, &format!("replay of {}", recorded.info.clip_id), first, last).await?;
        playback.end().await?;
        scratch.keep()?;
        let replayed =
            compare(self.games.project()?, self.clips, recorded.with_replay(&clip_id), Some(last), request.ignore)
                .await?;
        Ok(Replayed { clip_id, ..playback.complete_report(replayed, last) })
    }

    async fn rewind(&self, request: RewindRequest) -> Result<Replayed> {
        let recorded = RecordedRun::open(self.games, self.clips, &request.clip_id).await?;
        let frame = recorded.end(Some(request.to_frame))?;
        let sampled_from = frame - REWOUND_HISTORY_SEC * recorded.info.tick_rate;
        let mut setup = ReplaySetup::of(self.games.project()?, &recorded, request.code(), sampled_from, frame).await?;
        setup.launch.tethered = !self.games.client().transient;
        setup.replay.headless = request.headless.unwrap_or(defaults_to_headless(&recorded));
        let (scratch, mut playback) = Playback::replay(self.games, setup).await?;
        // Checksums name a value only in a whole block of frames, so the frames of the last block are recorded.
        let first = (frame - BLOCK_FRAMES).max(sampled_from).max(1);
        let temporary_clip = playback.record(self.clips, "", first, frame).await?;
        if let Some(ending) = playback.ending.take() {
            return Err(ending.with_prefix(format!("The replay did not reach frame {frame}.")));
        }
        let (frame, Info { first_frame, last_frame, .. }) = (playback.frame, &recorded.info);
        let replayed = if frame <= *last_frame && (frame >= *first_frame || recorded.has_checksums()) {
            compare(
                self.games.project()?,
                self.clips,
                recorded.with_replay(&temporary_clip),
                Some(frame),
                request.ignore,
            )
            .await
        } else {
            let notes =
                vec![format!("The clip has frames {first_frame} to {last_frame}, so there is nothing to compare.")];
            Ok(Replayed { notes, source_clip_id: recorded.info.clip_id.clone(), ..Replayed::default() })
        };
        self.clips.library()?.delete(&temporary_clip)?;
        let mut replayed = playback.complete_report(replayed?, frame);
        if frame > request.to_frame {
            replayed.notes.push(format!(
                "The game is frozen at frame {frame}, because it ran frames {} to {frame} within one process frame.",
                request.to_frame
            ));
        }
        scratch.keep()?;
        let earlier = self.games.all.last_launch().map(|launch| launch.id);
        let game_id = playback.hand_over().await;
        end_other_rewinds(self.games, earlier, &game_id).await?;
        Ok(Replayed { game_id, frame: Some(frame), ..replayed })
    }

    async fn compare(&self, request: CompareClipsRequest) -> Result<Replayed> {
        let source = default_source(self.games, self.clips, &request.clip_id).await?;
        self.clips.open_with_trace(&source, &request.other_clip_id, None, Need::EVERYTHING).await?;
        let pair = ClipPair { was: &source, now: &request.other_clip_id };
        let replayed = compare(self.games.project()?, self.clips, pair, None, request.ignore).await?;
        Ok(Replayed { clip_id: request.other_clip_id, ..replayed })
    }

    async fn export_test(&self, request: ExportTestRequest) -> Result<Replayed> {
        let recorded = RecordedRun::open(self.games, self.clips, &request.clip_id).await?;
        let (last, queries) = (recorded.end(request.to_frame)?, request.assertions.clone());
        let relative = scenario_path(&request.path, &recorded.info.clip_id)?;
        // A query with a mistake must not end up in a file.
        read(self.clips.open_for(&recorded.source, Need::Nothing).await?, move |clip| {
            queries.iter().try_for_each(|query| assertions::check(clip, "", query).map(drop))
        })
        .await?;
        let project = self.games.project()?;
        let path = project.root.join(&relative);
        let (text, secrets) = export::scenario_text(&recorded, last, &request.assertions)?;
        secrets.keep(&Store::of(&project.state), || create(&path, &text))?;

        let outcome = Scenario::load(&path, &project)?
            .run(self.games, self.clips)
            .await
            .map_err(|error| error.with_prefix(format!("{relative} was written, but does not run.")))?;
        let pair = ClipPair { was: &recorded.source, now: &outcome.clip_id };
        let compared = compare(project, self.clips, pair, Some(last), Vec::new()).await;
        let mut replayed = match compared {
            Err(no_common_frames) if no_common_frames.code() == ErrorCode::InvalidArgument => Replayed::default(),
            compared => compared?,
        };
        replayed.notes.extend(outcome.notes.into_iter().chain(secrets.note()));
        if recorded.outside_read_count(last) > 0 && replayed.identical != Some(true) {
            replayed.notes.push(
                "A scenario is not given the files, HTTP replies, programs' output and environment that the run read."
                    .into(),
            );
        }
        let passed = Some(outcome.failures.is_empty());
        Ok(Replayed { path: relative, passed, failures: outcome.failures, clip_id: outcome.clip_id, ..replayed })
    }
}

fn defaults_to_headless(recorded: &RecordedRun) -> bool {
    recorded.info.headless || !has_display()
}

/// Ends the game of the previous rewind. Otherwise an agent that searches for a moment would leave one game running for
/// each try. Commands count as one client, and their games are the ones that outlive their server.
async fn end_other_rewinds(games: &CallGames<'_>, last_launched: Option<String>, newest: &str) -> Result<()> {
    let is_ours = |launch: &Launch| {
        if games.client().transient { !launch.tethered } else { Some(&launch.id) == last_launched.as_ref() }
    };
    let is_earlier_rewind = |launch: &Launch| launch.replay().is_some() && launch.id != newest && is_ours(launch);
    for run in games.all.running()?.iter().filter(|run| run.launch.as_ref().is_some_and(is_earlier_rewind)) {
        games.all.end(run).await?;
    }
    Ok(())
}

/// The scenario's path relative to the project, with the suffix by which `theatre test` finds it.
fn scenario_path(typed: &str, clip_id: &str) -> Result<String> {
    let typed = relative_path(typed).ok_or_else(|| {
        Error::invalid(format!("`{typed}` is not a path within the project."))
            .suggest(format!("Give one such as tests/jump{SUFFIX}."))
    })?;
    Ok(match typed.trim_end_matches(SUFFIX).trim_end_matches(".toml") {
        "" => format!("tests/{clip_id}{SUFFIX}"),
        folder if folder.ends_with('/') => format!("{folder}{clip_id}{SUFFIX}"),
        stem => format!("{stem}{SUFFIX}"),
    })
}

fn create(path: &Path, text: &str) -> Result<()> {
    create_file(path, text.as_bytes()).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Error::new(ErrorCode::Conflict, format!("{} exists.", path.display()))
            .suggest("Edit it, delete it, or give another `path`."),
        _ => Error::io(path)(cause),
    })
}
