//! One tool call, from its JSON arguments to its JSON result. Every front end calls tools through this module.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value, json};
use theatre_core::budget::{Budget, Document};
use theatre_core::catalog::Invocation;
use theatre_core::json;
use theatre_schema::tools::Action;
use theatre_schema::{Error, ErrorCode, Image, Result, Suite};
use theatre_storage::write_ahead_log::WriteAheadLog;
use tokio_util::sync::CancellationToken;

use crate::arguments::ShownArguments;
use crate::call::CallContext;
use crate::pages::{Cursor, append_page};
use crate::server::Server;
use crate::work::Progress;
use crate::{activity, editors, tools, work_folder};

/// The answer to a tool call.
pub struct ToolResult {
    pub json: Value,
    pub images: Vec<Image>,
    /// Set if the call failed. `json` then describes the failure under `error`.
    pub error: Option<ErrorCode>,
}

impl ToolResult {
    pub fn failure(error: &Error) -> Self {
        let code = error.code().as_str_name().trim_start_matches("ERROR_CODE_").to_lowercase();
        let json = json!({"error": {"code": code, "message": error.message, "suggestion": error.suggestion}});
        Self { json, images: Vec::new(), error: Some(error.code()) }
    }
}

impl Server {
    /// Runs a tool, and returns the first page of its answer or the page that `cursor` names. Cancelling the call drops
    /// its handler, which ends any hidden game that it has started.
    pub async fn call_tool(
        self: &Arc<Self>,
        name: &str,
        arguments: Map<String, Value>,
        progress: Progress,
        cancel: CancellationToken,
    ) -> ToolResult {
        let (server, name) = (self.clone(), name.to_owned());
        // The call has a task of its own, so that a panic in it becomes an error for the caller.
        let task = tokio::spawn(async move { answer(&server, &name, arguments, progress, &cancel).await });
        task.await.unwrap_or_else(|panic| ToolResult::failure(&Error::internal(panic)))
    }

    /// Runs a tool, and joins all pages of its answer. This is for a caller that cannot come back for the next page.
    pub async fn call_tool_for_all_pages(
        self: &Arc<Self>,
        name: &str,
        mut arguments: Map<String, Value>,
        progress: Progress,
    ) -> ToolResult {
        let call = |arguments| self.call_tool(name, arguments, progress.clone(), CancellationToken::new());
        let mut result = call(arguments.clone()).await;
        while let Some(cursor) = result.json.pointer("/pagination/cursor").cloned() {
            arguments.insert("cursor".into(), cursor);
            append_page(&mut result.json, call(arguments.clone()).await.json);
        }
        result
    }
}

async fn answer(
    server: &Server,
    name: &str,
    arguments: Map<String, Value>,
    progress: Progress,
    cancel: &CancellationToken,
) -> ToolResult {
    let began = Instant::now();
    let shown = ShownArguments::of(&arguments);
    tracing::debug!(tool = name, arguments = %json!(shown.values), "called");
    let invocation = match Invocation::resolve(name, arguments) {
        Ok(invocation) => invocation,
        Err(error) => {
            tracing::warn!(tool = name, "{}", shown.message(&error.message));
            return ToolResult::failure(&error);
        }
    };
    let call = CallContext::new(server, invocation.common.clone(), progress);
    let cancelled = || Err(Error::new(ErrorCode::Cancelled, "The call was cancelled."));
    let answer = cancel.run_until_cancelled(run(&call, &invocation)).await.unwrap_or_else(cancelled);
    let (action, milliseconds) = (invocation.action.name, began.elapsed().as_millis() as u64);
    match &answer {
        Ok(_) => tracing::info!(tool = name, action, milliseconds, "answered"),
        Err(error) if error.code() == ErrorCode::Internal => {
            tracing::error!(tool = name, action, "{}", shown.message(&error.to_string()))
        }
        Err(error) => {
            tracing::warn!(tool = name, action, milliseconds, code = ?error.code(), "{}", shown.message(&error.message))
        }
    }
    activity::report(&call, &invocation, answer.as_ref().err()).await;
    let mut outcome = match answer {
        Ok(outcome) => outcome,
        // Nobody reads the answer to a cancelled call, so the engine's errors are left for the next answer.
        Err(error) if error.code() == ErrorCode::Cancelled => return ToolResult::failure(&error),
        Err(error) => {
            let mut outcome = ToolResult::failure(&error);
            for (key, report) in call.games.take_reports().await {
                outcome.json[key] = report;
            }
            outcome
        }
    };
    // The cleanup comes last, because the answer needs the attempt log of a game that has just ended.
    if let Ok(project) = call.project() {
        work_folder::delete_abandoned(&project.state);
        if let Some(notes) = WriteAheadLog::of(&project.root).take_recovery_notes() {
            outcome.json["recovered"] = notes.into();
        }
    }
    outcome
}

async fn run(call: &CallContext<'_>, invocation: &Invocation) -> Result<ToolResult> {
    let (server, Invocation { tool, action, .. }) = (call.server, invocation);
    if server.only.is_some_and(|only| only != tool.suite) {
        let message = format!("This server does not offer `{}`.", tool.name);
        return Err(Error::invalid(message).suggest("Start it without --only."));
    }
    let given = call.common.cursor.as_deref().filter(|text| !text.is_empty()).map(Cursor::parse).transpose()?;
    if let Some(cursor) = given {
        if let Some(document) = server.pages.find(action.method, cursor) {
            let json = page(server, action, document, budget(call, action.budget), cursor);
            return Ok(ToolResult { json, images: Vec::new(), error: None });
        }
        cursor.check_repeatable(invocation)?;
    }
    let request = invocation.request()?;
    if let Ok(project) = call.project() {
        project.state.restrict();
        // A failed recovery stops only edits and launches. A running game can be observed and stopped whatever state
        // the files are in.
        let recovery = editors::recover(&project, "").await;
        if tool.suite == Suite::Director || action.name == "launch" {
            recovery?;
        }
    }
    // A mistake in stage.toml fails the call, except that a game can always be stopped.
    if tool.suite == Suite::Stage && action.name != "stop" {
        server.configuration.settings()?;
    }
    let budget = budget(call, tools::default_budget(action, &request)?);
    let response = tools::dispatch(call, invocation, budget, request).await;
    if let Some(progress) = call.fills.take_unfinished() {
        return Ok(still_running(action, &progress));
    }
    let response = response?;
    let mut printed = json::print(action.response, &response)?;
    for (key, report) in call.games.take_reports().await {
        printed.document.insert(key, report);
    }
    let cursor = given.unwrap_or_else(|| Cursor::first(invocation));
    let json = page(server, action, Arc::new(printed.document), budget, cursor);
    Ok(ToolResult { json, images: printed.images, error: tools::failure_within(action, &response)? })
}

/// The answer of a call that could not wait for the end of a fill.
fn still_running(action: &Action, progress: &str) -> ToolResult {
    let at_once = if action.common_params.contains(&"fill") { " `fill` false answers at once, with gaps." } else { "" };
    let note = format!("Repeat the call to wait for the rest.{at_once}");
    ToolResult {
        json: json!({"status": "running", "progress": progress, "note": note}),
        images: Vec::new(),
        error: None,
    }
}

fn budget(call: &CallContext, default: u32) -> Budget {
    // A mistake in stage.toml has been reported by now, unless the call is Director's.
    let hard_cap = call.server.configuration.tracking().unwrap_or_default().token_hard_cap.get();
    Budget { limit: call.common.token_budget.unwrap_or(default).min(hard_cap), hard_cap }
}

fn page(server: &Server, action: &Action, document: Arc<Document>, budget: Budget, cursor: Cursor) -> Value {
    if action.budget == 0 {
        return document.whole();
    }
    let page = budget.page(&document, cursor.offset, |offset| cursor.at(offset));
    if page.pointer("/pagination/cursor").is_some() {
        server.pages.keep(action.method, cursor, document);
    }
    page
}
