//! The `batch` tool.

use serde_json::{Map, Value};
use theatre_core::budget::{Budget, count_tokens};
use theatre_core::catalog::Invocation;
use theatre_core::json;
use theatre_schema::tools::{Action, DirectorBatchTool};
use theatre_schema::{BatchRequest, BatchResult, BatchStep, BatchStepResult, Changes, Error, Result};

use crate::editors::{Editing, Operation};

/// The token budget for the steps' results. Together with the diff, they stay under the default hard cap.
const RESULTS_BUDGET: usize = 3000;
/// The tokens that the keys around each step's result take.
const TOKENS_PER_STEP: usize = 16;

pub(super) struct Handler<'a> {
    pub(super) editing: Editing<'a>,
    pub(super) hard_cap: u32,
}

impl DirectorBatchTool for Handler<'_> {
    async fn batch(&self, request: BatchRequest) -> Result<BatchResult> {
        let keep_going = !request.stop_on_error();
        let mut steps: Vec<_> = request.operations.iter().map(prepare).collect();
        // If there is no project, an error in the first step is more useful, since that step may have been meant to
        // create it.
        let first_error = steps.first().and_then(|step| step.as_ref().err().cloned());
        let project = self.editing.project.clone().map_err(|missing| first_error.unwrap_or(missing))?;
        // Merge conflicts are checked only up to a step that replaces a file, because later steps no longer see what is
        // on disk.
        for step in steps.iter_mut().take_while(|step| !step.as_ref().is_ok_and(|step| step.overwrites)) {
            if let Some(conflict) = step.as_ref().ok().and_then(|step| step.check_merged(&project).err()) {
                *step = Err(conflict);
            }
        }
        // When the batch stops on errors, an invalid step fails it before any step runs.
        let first_invalid = steps.iter().position(Result::is_err).filter(|_| !keep_going);
        let operations: Vec<_> = steps.iter().flatten().collect();
        let transacted = match first_invalid {
            None if !operations.is_empty() => self.editing.transact(&operations, keep_going).await?,
            _ => Default::default(),
        };
        let mut responses = transacted.results.into_iter();
        let mut result = BatchResult { changes: transacted.changes.or(Some(Changes::default())), ..Default::default() };
        let mut outcomes = Vec::new();
        for (index, step) in steps.into_iter().enumerate().skip(first_invalid.unwrap_or(0)) {
            let outcome = step
                .and_then(|step| data(self.hard_cap, step.action, &step.result(responses.next().unwrap_or_default())?));
            let name = &request.operations[index].operation;
            *if outcome.is_ok() { &mut result.completed } else { &mut result.failed } += 1;
            if let (Err(error), false) = (&outcome, keep_going) {
                let prefix = format!("Step {} ({name}) failed, so no file was changed.", index + 1);
                result.error = Some(error.clone().with_prefix(prefix));
            }
            outcomes.push((index, name, outcome));
            if result.error.is_some() {
                break;
            }
        }
        // Failed steps are listed first if the budget does not hold all results.
        outcomes.sort_by_key(|(_, _, outcome)| outcome.is_ok());
        let (total, mut spent) = (outcomes.len(), 0);
        outcomes.retain(|(_, _, outcome)| {
            let text = || outcome.as_ref().map_or_else(Error::to_string, Value::to_string);
            spent += if spent > RESULTS_BUDGET { 0 } else { count_tokens(&text()) + TOKENS_PER_STEP };
            spent <= RESULTS_BUDGET
        });
        outcomes.sort_by_key(|(index, ..)| *index);
        result.results_omitted = (total - outcomes.len()) as u32;
        let describe = |(place, (index, name, outcome)): (usize, (usize, &String, Result<Value>))| BatchStepResult {
            operation: name.clone(),
            success: outcome.is_ok(),
            step: (place != index || outcome.is_err()).then_some(index as u32 + 1),
            error: outcome.as_ref().err().cloned(),
            data: outcome.ok().map(Into::into),
        };
        result.results = outcomes.into_iter().enumerate().map(describe).collect();
        Ok(result)
    }
}

fn prepare(step: &BatchStep) -> Result<Operation> {
    let params = step.params.as_ref().map_or("{}", |params| &params.text);
    let arguments: Map<_, _> =
        serde_json::from_str(params).map_err(|_| Error::invalid("`params` has to be an object."))?;
    if let Some(key) =
        ["project_path", "dry_run", "token_budget", "cursor"].iter().find(|key| arguments.contains_key(**key))
    {
        return Err(Error::invalid(format!("A step takes no `{key}`."))
            .suggest("Give project_path and dry_run to the batch. A long read is better made by itself."));
    }
    let invocation = Invocation::resolve(step.operation.trim(), arguments)?;
    if !Operation::is_for_an_editor(invocation.action) {
        return Err(Error::invalid(format!("`{}` cannot be a step.", step.operation))
            .suggest("Steps are Director's operations, except project_create. Call that by itself first."));
    }
    Operation::new(&invocation, invocation.request()?)
}

fn data(hard_cap: u32, action: &Action, body: &[u8]) -> Result<Value> {
    let document = json::print(action.response, body)?.document;
    if action.budget == 0 {
        return Ok(document.whole());
    }
    let mut page = Budget { limit: action.budget.min(hard_cap), hard_cap }.page(&document, 0, |_| String::new());
    page.as_object_mut().and_then(|page| page.shift_remove("budget"));
    page.get_mut("pagination").and_then(|pagination| pagination.as_object_mut()?.shift_remove("cursor"));
    Ok(page)
}
