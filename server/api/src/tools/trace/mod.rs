//! The `trace` tool: has a replay collect the facts, and leaves the reasoning to `theatre_core::trace`.

mod run;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use theatre_core::trace::{Probing, calls, flame, hits, lines, times, waits, writes};
use theatre_schema::probe_plan::{Task, Timing, Watch};
use theatre_schema::tools::TraceTool;
use theatre_schema::*;
use theatre_storage::files::replace_file;

pub(super) use self::run::Handler;
use self::run::Start;
use crate::project::relative_path;

impl TraceTool for Handler<'_> {
    async fn writes(&self, request: TraceWritesRequest) -> Result<TracedWrites> {
        let (expression, property) = (request.expression.trim().to_owned(), request.property.trim().replace('.', ":"));
        if request.node.is_empty() == expression.is_empty() || request.node.is_empty() && !property.is_empty() {
            return Err(Error::invalid("Give either `node`, with or without `property`, or `expression`.")
                .suggest("The scene's root is `.`."));
        }
        let mut run =
            self.open(&request.clip_id, (request.from_frame, request.to_frame), Start::OfRun, request.code).await?;
        let watch = Watch { node: run.ask_about(&request.node).await?, property, expression };
        let log = run.play(&Probing::Writes, Some(Task::Watch(watch.clone())), |_| None).await?;
        let recorded_in = run.find_subject_frames(run.frames).await?;
        let (summary, result) = run
            .finish("writes", log, move |program, log, frames| {
                writes::answer(program, &watch, log, frames, recorded_in)
            })
            .await?;
        Ok(TracedWrites { summary: Some(summary), ..result })
    }

    async fn line(&self, request: TraceLineRequest) -> Result<TracedHits> {
        let mut run =
            self.open(&request.clip_id, (request.from_frame, request.to_frame), Start::OfRun, request.code).await?;
        let question = hits::Question::new(&run.program, &request)?;
        run.subject.script.clone_from(&question.statement.script);
        let log = run
            .play(&question.probing, Some(Task::Statement(question.statement.clone())), |log| {
                question.expression_error(log)
            })
            .await?;
        let (summary, result) =
            run.finish("line", log, |program, log, frames| question.answer(program, log, frames)).await?;
        Ok(TracedHits { summary: Some(summary), ..result })
    }

    async fn ran(&self, request: TraceRanRequest) -> Result<TracedLines> {
        let mut run =
            self.open(&request.clip_id, (request.from_frame, request.to_frame), Start::OfRun, request.code).await?;
        let question = lines::Question::new(&run.program, &request)?;
        run.subject.script.clone_from(&question.script);
        let log = run.play(&question.probing(), None, |_| None).await?;
        let (summary, result) =
            run.finish("ran", log, move |program, log, frames| question.answer(program, log, frames)).await?;
        Ok(TracedLines { summary: Some(summary), ..result })
    }

    async fn calls(&self, request: TraceCallsRequest) -> Result<TracedCalls> {
        let mut run =
            self.open(&request.clip_id, (request.from_frame, request.to_frame), Start::OfClip, request.code).await?;
        let node = run.ask_about(&request.node).await?;
        let plan = calls::plan(&run.program, &request, node)?;
        if plan.node.is_empty() {
            run.subject.script = calls::only_script(&run.program, &plan).unwrap_or_default();
        }
        let log = run.play(&Probing::Calls, Some(Task::Calls(plan.clone())), |_| None).await?;
        let (summary, result) = run
            .finish("calls", log, move |program, log, frames| {
                Ok(calls::answer(program, &plan, log, request.depth, frames))
            })
            .await?;
        Ok(TracedCalls { summary: Some(summary), ..result })
    }

    async fn profile(&self, request: TraceProfileRequest) -> Result<TracedTimes> {
        let root = self.games.project()?.root;
        let path = if request.path.is_empty() { String::new() } else { profile_path(&root, &request.path)? };
        let mut run =
            self.open(&request.clip_id, (request.from_frame, request.to_frame), Start::OfClip, request.code).await?;
        let log = run.play(&Probing::Times, Some(Task::Timing(Timing { spans: !path.is_empty() })), |_| None).await?;
        if !path.is_empty() {
            let file = root.join(&path);
            replace_file(&file, flame::trace_events(&run.program, &log).as_bytes()).map_err(Error::io(&file))?;
        }
        let (summary, result) =
            run.finish("profile", log, |program, log, frames| Ok(times::answer(program, log, frames))).await?;
        Ok(TracedTimes { summary: Some(summary), path, ..result })
    }

    async fn waiting(&self, request: TraceWaitingRequest) -> Result<TracedWaits> {
        let opened = self.open(&request.clip_id, (None, request.at_frame), Start::OfRun, request.code).await;
        let mut run =
            opened.map_err(|error| Error { message: error.message.replace("`to_frame`", "`at_frame`"), ..error })?;
        let frame = run.frames.1;
        let log = run.play(&Probing::Waits, Some(Task::Waits(Nothing {})), |_| None).await?;
        if !log.has_waits {
            let ending = run.checked.ending.unwrap_or_else(|| Error::internal("The probes listed nothing."));
            return Err(ending.with_prefix(format!("The replay did not finish frame {frame}.")));
        }
        let (summary, result) =
            run.finish("waiting", log, |program, log, (_, frame)| Ok(waits::answer(program, log, frame))).await?;
        Ok(TracedWaits { summary: Some(summary), ..result })
    }
}

/// The profile's path relative to the project. An existing file is refused unless it is an earlier profile.
fn profile_path(root: &Path, typed: &str) -> Result<String> {
    let path = relative_path(typed).filter(|path| path.ends_with(".json")).ok_or_else(|| {
        Error::invalid(format!("`{typed}` is not the path of a .json file within the project."))
            .suggest("Give one such as .theatre/profile.json.")
    })?;
    let mut opening = [0; flame::OPENING.len()];
    let is_foreign = |mut file: File| file.read_exact(&mut opening).is_err() || opening != flame::OPENING.as_bytes();
    if File::open(root.join(&path)).is_ok_and(is_foreign) {
        return Err(Error::new(ErrorCode::Conflict, format!("{path} exists, and is not a profile."))
            .suggest("Give another `path`."));
    }
    Ok(path)
}
