//! Runs one replay with probes, and compares it with its clip.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use theatre_clips::{Need, Traces, sql};
use theatre_core::lists::first_few;
use theatre_core::trace::reliability::{Reliability, Subject};
use theatre_core::trace::{Answer, Probing, Program, Rows};
use theatre_schema::probe_plan::Task;
use theatre_schema::{Code, Error, ErrorCode, ProbeLog, ProbePlan, Replayed, Result, TraceSummary};
use theatre_state::parse_object_id;
use theatre_storage::id::new_id;

use crate::call_games::CallGames;
use crate::clips::{Clips, read};
use crate::games::has_display;
use crate::probed_run::{ProbedRun, run_with_probes};
use crate::probes::{Probes, read_program};
use crate::replay::compare::{Nodes, first_differences};
use crate::replay::playback::Playback;
use crate::replay::recorded::RecordedRun;
use crate::replay::setup::ReplaySetup;
use crate::work::{Progress, blocking};

const NAMED_SCRIPTS: usize = 10;

/// The default for `from_frame`.
pub(super) enum Start {
    OfRun,
    OfClip,
}

#[derive(Deserialize)]
struct FrameRange {
    first_frame: Option<i32>,
    last_frame: Option<i32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Handler<'a> {
    pub(crate) games: &'a CallGames<'a>,
    pub(crate) clips: Clips<'a>,
    pub(crate) progress: &'a Progress,
}

pub(super) struct Run<'a> {
    services: Handler<'a>,
    recorded: RecordedRun,
    code: Code,
    /// The setup of the first replay. A repeated replay makes its own.
    setup: Option<ReplaySetup>,
    pub(super) program: Program,
    /// The frames that the question is about. After the replay, they end at the last frame that the probes saw.
    pub(super) frames: (i32, i32),
    /// The probes' log is limited in size, and reserves most of its space for this frame and later ones.
    main_frame: i32,
    /// The nodes or the object that the question is about.
    pub(super) subject: Nodes,
    pub(super) checked: CheckedReplay,
}

/// What one replay showed, apart from the probes' log.
#[derive(Default)]
pub(super) struct CheckedReplay {
    replayed: Replayed,
    reliability: Reliability,
    /// How the game ended, if that was before the last frame.
    pub(super) ending: Option<Error>,
}

impl<'a> Handler<'a> {
    /// Prepares a replay of the given frames of a clip.
    pub(super) async fn open(
        self,
        clip_id: &str,
        (from, to): (Option<i32>, Option<i32>),
        start: Start,
        code: Option<i32>,
    ) -> Result<Run<'a>> {
        let Self { games, clips, .. } = self;
        let mut recorded = RecordedRun::open(games, clips, clip_id).await?;
        let info = &recorded.info;
        // One frame past the clip's end is allowed, because an event after the last tick, such as the cause of a crash,
        // has that number.
        let to = if to == Some(info.last_frame + 1) { info.last_frame + 1 } else { recorded.end(to)? };
        let main_frame = from.unwrap_or(if info.first_frame <= to { info.first_frame } else { 1 });
        let from = from.unwrap_or(match start {
            Start::OfClip => main_frame,
            Start::OfRun => 1,
        });
        if !(1..=to).contains(&from) {
            return Err(Error::invalid(format!("`from_frame` is {from}.")).suggest(format!("Give 1 to {to}.")));
        }
        let usual = if info.code.is_some() { Code::Recorded } else { Code::Current };
        let code = code.and_then(|code| Code::try_from(code).ok()).unwrap_or(usual);
        let mut setup = set_up(games, &recorded, code, to).await?;
        if setup.runs_other_code() {
            recorded = recorded.filled(games, clips, to).await?;
            setup = set_up(games, &recorded, code, to).await?;
        }
        let mut program = read_program(setup.sources(games.project()?)).await?;
        if code == Code::Recorded || setup.code_report().changed_files.is_empty() {
            let used = read(clips.open_for(&recorded.source, Need::Nothing).await?, |clip| clip.used_scripts()).await?;
            used.iter().for_each(|script| program.note_used(script));
        }
        let (setup, frames, (subject, checked)) = (Some(setup), (from, to), Default::default());
        Ok(Run { services: self, recorded, code, setup, program, frames, main_frame, subject, checked })
    }
}

impl Run<'_> {
    /// The first and the last of `frames` in which the clip has a node or object that the question is about.
    pub(super) async fn find_subject_frames(&self, frames: (i32, i32)) -> Result<Option<(i32, i32)>> {
        if self.subject.is_all() {
            return Ok(None);
        }
        let (clip, parameters) = (
            self.services.clips.open_for(&self.recorded.source, Need::Nothing).await?,
            self.subject.parameters(frames),
        );
        let range: FrameRange = read(clip, move |clip| clip.one(sql::TRACE_SUBJECT, &parameters)).await?;
        Ok(range.first_frame.zip(range.last_frame))
    }

    /// Puts a warning before an error that is based on the replay, if the replay may differ from the clip.
    fn with_warning(&self, log: &ProbeLog, error: Error) -> Error {
        Error { message: self.checked.reliability.warnings(log) + &error.message, ..error }
    }

    /// Makes a node or an object the subject of the question, and gives its path or its id as the tools print it. An
    /// empty name stays empty.
    pub(super) async fn ask_about(&mut self, typed: &str) -> Result<String> {
        if typed.is_empty() {
            return Ok(String::new());
        }
        let clip = self.services.clips.open_for(&self.recorded.source, Need::names([typed])).await?;
        let typed = typed.to_owned();
        self.subject.path = read(clip, move |clip| clip.resolve_path(&typed)).await?;
        if self.is_about_an_object() {
            // The clip may have been filled just now, and the replay finds the object by what the clip has of it.
            let Handler { games, clips, .. } = self.services;
            (self.recorded, self.setup) = (RecordedRun::open(games, clips, &self.recorded.source).await?, None);
            // A replay cannot tell which of its objects is meant before the clip has that object.
            let (to, object) = (self.frames.1, &self.subject.path);
            let (first, _) = self.find_subject_frames((1, to)).await?.ok_or_else(|| {
                Error::invalid(format!("The clip does not have `{object}` by frame {to}."))
                    .suggest("The table `objects` has the frames in which each object was recorded.")
            })?;
            self.frames.0 = self.frames.0.max(first);
        }
        Ok(self.subject.path.clone())
    }

    fn is_about_an_object(&self) -> bool {
        parse_object_id(&self.subject.path).is_some()
    }

    /// Replays the run with probes, and returns their log. `expression_error` looks in each log for an error that the
    /// call's own arguments caused, which ends the retries.
    pub(super) async fn play(
        &mut self,
        probing: &Probing,
        task: Option<Task>,
        expression_error: impl Fn(&ProbeLog) -> Option<Error>,
    ) -> Result<ProbeLog> {
        let plan = ProbePlan { from_frame: self.frames.0, to_frame: self.frames.1, main_frame: self.main_frame, task };
        let (mut program, mut prepared) = (std::mem::take(&mut self.program), self.setup.take());
        let check_call = |log: &ProbeLog| expression_error(log).map_or(Ok(()), Err);
        let (project, replay) = (self.services.games.project()?, |probes| self.replay(prepared.take(), probes));
        let ProbedRun { outcome, log, .. } =
            run_with_probes(&project, &mut program, probing, &plan, replay, |run| check_call(&run.log)).await?;
        check_call(&log)?;
        program.note_unprobed(&log);
        (self.program, self.checked) = (program, outcome?);
        self.limit_to_logged_frames(&log)?;
        if self.is_about_an_object() && !log.has_found_object {
            let message = format!("The replay did not find `{}` in these frames.", self.subject.path);
            let error = Error::new(ErrorCode::Unavailable, message)
                .suggest("Name a node that holds it, with a property such as `slots:3:item`.");
            return Err(self.with_warning(&log, error));
        }
        Ok(log)
    }

    fn limit_to_logged_frames(&mut self, log: &ProbeLog) -> Result<()> {
        let ((from, to), seen) = (self.frames, log.complete_to_frame.unwrap_or(0));
        if seen < from {
            let empty_log = || {
                Error::new(ErrorCode::Unavailable, "The probes' log is empty.")
                    .suggest("`replay` run shows how the game runs without probes.")
            };
            let ending = self.checked.ending.take().unwrap_or_else(empty_log);
            let error = ending.with_prefix(format!("The probes did not see the whole of frame {from}."));
            return Err(self.with_warning(log, error));
        }
        if seen < to {
            (self.frames.1, self.checked.reliability.ended_after) = (seen, Some(seen));
        }
        Ok(())
    }

    async fn replay(&self, prepared: Option<ReplaySetup>, probes: Arc<Probes>) -> Result<CheckedReplay> {
        let Handler { games, clips, progress } = self.services;
        progress("Starting a replay with probes".into());
        let (recorded, to) = (&self.recorded, self.frames.1);
        let (first, last) = (recorded.info.first_frame, to.min(recorded.info.last_frame));
        let mut setup = match prepared {
            Some(setup) => setup,
            None => set_up(games, recorded, self.code, to).await?,
        };
        setup.replay.probes = Some(probes.files());
        let (scratch, mut playback) = Playback::replay(games, setup).await?;
        let clip_id = playback.record(clips, "", first.min(to), to).await?;
        playback.end().await?;
        progress("Comparing the replay with the clip".into());
        let compared = if first <= last || recorded.has_checksums() {
            let (project, nodes) = (games.project()?, self.subject.clone());
            let compared = first_differences(project, clips, recorded.with_replay(&clip_id), last, nodes).await;
            compared.map_err(|failure| format!("The replay could not be compared with the clip. {}", failure.message))
        } else {
            Err(format!("The clip begins at frame {first}, so the replay could not be checked."))
        };
        let library = clips.library()?;
        library.delete(&clip_id)?;
        blocking(move || {
            library.end_scratch_run(scratch);
            Ok(())
        })
        .await?;
        let why_not_compared = compared.as_ref().err().cloned();
        let (replayed, of_subject) = compared.unwrap_or_default();
        let divergence = replayed.first_divergence.clone();
        let is_known = divergence.is_some() && self.find_subject_frames((first, last)).await?.is_some();
        let name = match &self.subject {
            Nodes { path, script } if path.is_empty() => format!("the nodes with {script}"),
            Nodes { path, .. } => format!("`{path}`"),
        };
        let subject = is_known.then_some(Subject { name, divergence: of_subject });
        let compared_from = replayed.frame_range.first().copied().unwrap_or(first);
        let reliability = Reliability {
            clip_first_frame: first,
            compared_from,
            why_not_compared,
            divergence,
            subject,
            ended_after: None,
        };
        let ending = playback.ending.clone();
        Ok(CheckedReplay { replayed: playback.complete_report(replayed, last), reliability, ending })
    }

    /// Works out the answer from the log, saves its tables as a trace, and returns the summary and the result.
    pub(super) async fn finish<T: Send + 'static>(
        self,
        action: &str,
        log: ProbeLog,
        answer: impl for<'b> FnOnce(&'b Program, &'b ProbeLog, (i32, i32)) -> Result<Answer<'b, T>> + Send + 'static,
    ) -> Result<(TraceSummary, T)> {
        let Replayed { identical, first_divergence, likely_causes, mut notes, changed_files, .. } =
            self.checked.replayed;
        let (trace_id, clip_id, (from, to)) = (new_id("trace"), self.recorded.info.clip_id, self.frames);
        let info: Vec<Value> = vec![
            trace_id.as_str().into(),
            clip_id.as_str().into(),
            action.into(),
            from.into(),
            to.into(),
            identical.into(),
        ];
        let (warnings, other_threads) = (self.checked.reliability.warnings(&log), log.other_threads);
        let not_probed = first_few(self.program.not_probed(), NAMED_SCRIPTS);
        let (traces, id, program) = (Traces(self.services.games.project()?.state), trace_id.clone(), self.program);
        let (verdict, result) = blocking(move || {
            let Answer { verdict, result, mut tables } = answer(&program, &log, (from, to))
                .map_err(|error| Error { message: warnings.clone() + &error.message, ..error })?;
            tables.push(Rows::new("info", [info]));
            traces.save(&id, tables)?;
            Ok((warnings + &verdict, result))
        })
        .await?;

        if self.recorded.info.code.is_none() {
            notes.push("The clip's code was not kept, so the project ran as it is now.".into());
        }
        if other_threads {
            notes.push("Scripts also ran on other threads, which are not followed.".into());
        }
        let code = if changed_files.is_empty() { None } else { Some(self.code.into()) };
        let frame_range = vec![from, to];
        let summary = TraceSummary {
            verdict,
            identical,
            first_divergence,
            likely_causes,
            frame_range,
            clip_id,
            trace_id,
            not_probed,
            notes,
            changed_files,
            code,
        };
        Ok((summary, result))
    }
}

/// Prepares a replay that records all of the clip's frames up to `last`, since a difference in any of them affects the
/// answer.
async fn set_up(games: &CallGames<'_>, recorded: &RecordedRun, code: Code, last: i32) -> Result<ReplaySetup> {
    let info = &recorded.info;
    let mut setup =
        ReplaySetup::of(games.project()?, recorded, code, info.first_frame.min(last), last.min(info.last_frame))
            .await?;
    setup.replay.headless = recorded.info.has_tape() || info.headless || !has_display();
    Ok(setup)
}
