//! The editor that runs Director's operations: the user's if it is open with the addon, else a headless one.
//!
//! If the editor dies during a call, the request is still saved exactly once. Its files are completed if any of them
//! was already in place, and otherwise the request runs again in a new headless editor.

mod hang;
mod launch;
mod operation;
mod revisions;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prost::Message;
use theatre_schema::engine::Rpc;
use theatre_schema::{DismissRequest, Error, ErrorCode, Result, TransactRequest, Transacted, Written, decode};
use theatre_storage::id::new_id;
use theatre_storage::run::{Role, RunFile};
use theatre_storage::write_ahead_log::WriteAheadLog;

pub(crate) use self::operation::Operation;
use crate::engine::OutputFile;
use crate::games;
use crate::link::{self, Link};
use crate::project::Project;
use crate::work::{Progress, blocking};

/// How long to wait for an answer, even while the editor says that it is busy. An import can take minutes.
const DEADLINE: Duration = Duration::from_secs(600);
const REPORT_PERIOD: Duration = Duration::from_secs(5);
/// A request is tried several times, because an editor may be exiting just as the request arrives.
const MOST_ATTEMPTS: u32 = 3;
const BUSY_POLL: Duration = Duration::from_millis(5);

/// The links to the editors of every project that has been edited, by their ids.
#[derive(Default)]
pub(crate) struct Editors(Mutex<HashMap<String, Arc<Link>>>);

/// The service that runs Director's operations for one call.
pub(crate) struct Editing<'a> {
    pub(crate) editors: &'a Editors,
    pub(crate) project: Result<Project>,
    /// Whether the process makes one call and exits.
    pub(crate) transient: bool,
    pub(crate) dry_run: bool,
    pub(crate) progress: &'a Progress,
}

/// Finishes or rolls back an edit that an editor was saving when it died, and removes the working files of an editor or
/// an import that was killed. `retried_id` is the id of the request that the caller is about to repeat, if any.
pub(crate) async fn recover(project: &Project, retried_id: &str) -> Result<()> {
    let scratch = project.state.path("scratch");
    if scratch.exists() && link::running(project, Role::Editor).is_empty() {
        let _ = std::fs::remove_dir_all(scratch);
    }
    crate::engine::remove_abandoned_import(project).await?;
    if !WriteAheadLog::of(&project.root).is_unfinished() {
        return Ok(());
    }
    let (root, retried_id) = (project.root.clone(), retried_id.to_owned());
    blocking(move || WriteAheadLog::of(&root).recover(&retried_id))
        .await
        .map_err(|error| error.with_prefix("An edit is half saved, and can be neither finished nor rolled back."))
}

impl Editing<'_> {
    /// Runs one operation in a transaction of its own.
    pub(crate) async fn run(&self, operation: &Operation) -> Result<Vec<u8>> {
        operation.check_merged(&self.project.clone()?)?;
        let Transacted { mut results, changes, .. } = self.transact(&[operation], false).await?;
        let mut result =
            operation.result(results.pop().ok_or_else(|| Error::internal("The editor gave no result."))?)?;
        if operation.action.writes {
            // Protobuf decodes two concatenated messages as one, so this adds `changes` to the result.
            result.extend(Written { changes }.encode_to_vec());
        }
        Ok(result)
    }

    pub(crate) async fn transact(&self, operations: &[&Operation], keep_going: bool) -> Result<Transacted> {
        let project = self.project.clone()?;
        project.check_settings()?;
        if operations.iter().any(|operation| operation.restarts) {
            // If another server has a request in this editor, it will repeat that request in the next editor.
            for run in link::running(&project, Role::Editor).iter().filter(|run| run.launch.is_some()) {
                games::kill(&project, &run.id, run.pid).await?;
            }
            recover(&project, "").await?;
        }
        let requests: Vec<_> = operations.iter().map(|operation| operation.request.clone()).collect();
        let request = TransactRequest {
            revisions: revisions::read_requested(&project, &requests).await?,
            operations: requests,
            dry_run: self.dry_run,
            keep_going,
            request_id: new_id("request"),
        };
        let outcome = self.send_with_retries(&project, &request, operations).await;
        WriteAheadLog::of(&project.root).discard_receipt(&request.request_id);
        outcome
    }

    /// Sends the request, and sends it again to a new editor if the first one dies. The edit is saved at most once.
    async fn send_with_retries(
        &self,
        project: &Project,
        request: &TransactRequest,
        operations: &[&Operation],
    ) -> Result<Transacted> {
        let (id, encoded, mut attempts) = (&request.request_id, request.encode_to_vec(), 0);
        loop {
            let run = self.choose_editor(project).await?;
            let error = match self.send_when_ready(&run, &encoded).await {
                Ok(transacted) => return Ok(transacted),
                Err(error) => error,
            };
            let is_headless = run.launch.is_some();
            let is_lost = match error.code() {
                ErrorCode::NotConnected => true,
                ErrorCode::Timeout | ErrorCode::VersionMismatch => is_headless,
                _ => false,
            };
            if !is_lost {
                return Err(error);
            }
            if is_headless {
                games::kill(project, &run.id, run.pid).await?;
            }
            recover(project, id).await?;
            if let Some(answer) = WriteAheadLog::of(&project.root).receipt(id) {
                return Ok(answer);
            }
            if !is_headless {
                return Err(error);
            }
            // The editor may have hung on another server's request, and then this one is simply tried again.
            let hang = hang::of(project, &run.id).filter(|hang| hang.request_id.is_empty() || hang.request_id == *id);
            if let Some(hang) = hang {
                return Err(hang::error(project, &hang, operations));
            }
            attempts += 1;
            if attempts == MOST_ATTEMPTS || error.code() == ErrorCode::Timeout {
                let output = OutputFile::of(project, &run.id);
                let message = format!("The headless editor crashed or hung.\n{}", output.error_excerpt());
                return Err(Error::new(error.code(), message.trim_end()).suggest(format!(
                    "No file was changed. A @tool script may be the cause; see {}.",
                    output.0.display()
                )));
            }
        }
    }

    async fn choose_editor(&self, project: &Project) -> Result<RunFile> {
        let (headless, open): (Vec<_>, Vec<_>) =
            link::running(project, Role::Editor).into_iter().partition(|run| run.launch.is_some());
        let Some(open) = open.last() else {
            return match headless.first() {
                Some(run) => Ok(run.clone()),
                None => launch::headless(project, self.transient, self.progress).await,
            };
        };
        for run in &headless {
            if let Ok(link) = self.connect(run).await {
                let _ = tokio::time::timeout(REPORT_PERIOD, link.send(DismissRequest::METHOD, Vec::new())).await;
            }
        }
        Ok(open.clone())
    }

    async fn connect(&self, run: &RunFile) -> Result<Arc<Link>> {
        let links = &self.editors.0;
        links.lock().retain(|_, link| !link.is_closed());
        if let Some(link) = links.lock().get(&run.id) {
            return Ok(link.clone());
        }
        let link = Arc::new(Link::connect(run, self.transient).await?);
        links.lock().insert(run.id.clone(), link.clone());
        Ok(link)
    }

    /// Repeats the request until the editor is no longer busy.
    async fn send_when_ready(&self, run: &RunFile, request: &[u8]) -> Result<Transacted> {
        let link = self.connect(run).await?;
        let (began, activity) = (Instant::now(), Mutex::new("Waiting for the editor".to_owned()));
        let answer_when_ready = async {
            loop {
                let transacted: Transacted = decode(&link.send(TransactRequest::METHOD, request.into()).await?)?;
                if transacted.busy.is_empty() {
                    return Ok(transacted);
                }
                *activity.lock() = transacted.busy;
                tokio::time::sleep(BUSY_POLL).await;
            }
        };
        tokio::pin!(answer_when_ready);
        while began.elapsed() < DEADLINE {
            if let Ok(answer) = tokio::time::timeout(REPORT_PERIOD, &mut answer_when_ready).await {
                return answer;
            }
            (self.progress)(format!("{} ({} s)", activity.lock(), began.elapsed().as_secs()));
        }
        Err(Error::new(ErrorCode::Timeout, format!("The editor did not answer in {} s.", DEADLINE.as_secs()))
            .suggest("See whether its window is waiting for something."))
    }
}
