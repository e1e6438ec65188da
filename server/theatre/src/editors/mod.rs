//! The editor that runs Director's operations: the user's if it is open with the addon, else a headless one.

mod launch;
mod revisions;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use prost::Message;
use theatre_schema::engine::Rpc;
use theatre_schema::run::{Role, RunFile};
use theatre_schema::tools::Action;
use theatre_schema::{DismissRequest, Error, ErrorCode, Request, Result, TransactRequest, Transacted, Written, decode};

use crate::engine::OutputFile;
use crate::games;
use crate::link::{self, Link};
use crate::project::Project;
use crate::work::Progress;

/// For one answer, and for an editor that keeps saying it is busy. An import can take minutes.
const DEADLINE: Duration = Duration::from_secs(600);
const REPORT_PERIOD: Duration = Duration::from_secs(5);
const BUSY_POLL: Duration = Duration::from_millis(5);

/// The links to the editors of every project that has been edited, by their ids.
#[derive(Default)]
pub(crate) struct Editors(Mutex<HashMap<String, Arc<Link>>>);

/// The editors, as one call uses them.
pub(crate) struct Editing<'a> {
    pub(crate) editors: &'a Editors,
    pub(crate) project: Result<Project>,
    /// The process makes one call and exits.
    pub(crate) transient: bool,
    pub(crate) dry_run: bool,
    pub(crate) progress: &'a Progress,
}

pub(crate) fn operation(action: &Action, body: Vec<u8>) -> Request {
    Request { id: 0, method: action.method.into(), body }
}

impl Editing<'_> {
    /// One operation by itself.
    pub(crate) async fn forward(&self, action: &Action, body: Vec<u8>) -> Result<Vec<u8>> {
        let Transacted { mut results, changes, .. } = self.transact(vec![operation(action, body)], false).await?;
        let mut response = results.pop().ok_or_else(|| Error::internal("The editor gave no result."))?;
        if action.writes {
            // Protobuf reads two messages in a row as one.
            response.body.extend(Written { changes }.encode_to_vec());
        }
        response.error.map_or(Ok(response.body), Err)
    }

    pub(crate) async fn transact(&self, operations: Vec<Request>, keep_going: bool) -> Result<Transacted> {
        let project = self.project.clone()?;
        let revisions = revisions::named_in(&project, &operations).await?;
        let request = TransactRequest { operations, dry_run: self.dry_run, keep_going, revisions }.encode_to_vec();
        let mut may_retry = true;
        loop {
            let run = self.choose(&project).await?;
            let sent = SystemTime::now();
            let error = match self.exchange(&run, &request).await {
                Ok(transacted) => return Ok(transacted),
                Err(error) => error,
            };
            let is_lost =
                matches!(error.code(), ErrorCode::NotConnected | ErrorCode::Timeout | ErrorCode::VersionMismatch);
            if !is_lost || run.boot.is_none() {
                return Err(error);
            }
            games::kill(&project, &run.id, run.pid).await?;
            // An operation that may have been saved must not run twice.
            let untouched = !has_changed_since(&project, sent);
            if !(std::mem::take(&mut may_retry) && untouched && error.code() != ErrorCode::Timeout) {
                let output = OutputFile::of(&project, &run.id);
                let outcome = if untouched { "No file was changed" } else { "Check whether the edit was saved" };
                let message = format!("The headless editor crashed or hung.\n{}", output.last_words());
                return Err(Error::new(error.code(), message.trim_end())
                    .suggest(format!("{outcome}. A @tool script may be the cause; see {}.", output.0.display())));
            }
        }
    }

    async fn choose(&self, project: &Project) -> Result<RunFile> {
        let (headless, open): (Vec<_>, Vec<_>) =
            link::running(project, Role::Editor).into_iter().partition(|run| run.boot.is_some());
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

    /// Asks until the editor is ready for it.
    async fn exchange(&self, run: &RunFile, request: &[u8]) -> Result<Transacted> {
        let link = self.connect(run).await?;
        let (began, doing) = (Instant::now(), Mutex::new("Waiting for the editor".to_owned()));
        let asking = async {
            loop {
                let transacted: Transacted = decode(&link.send(TransactRequest::METHOD, request.into()).await?)?;
                if transacted.busy.is_empty() {
                    return Ok(transacted);
                }
                *doing.lock() = transacted.busy;
                tokio::time::sleep(BUSY_POLL).await;
            }
        };
        tokio::pin!(asking);
        while began.elapsed() < DEADLINE {
            if let Ok(answer) = tokio::time::timeout(REPORT_PERIOD, &mut asking).await {
                return answer;
            }
            (self.progress)(format!("{} ({} s)", doing.lock(), began.elapsed().as_secs()));
        }
        Err(Error::new(ErrorCode::Timeout, format!("The editor did not answer in {} s.", DEADLINE.as_secs()))
            .suggest("See whether its window is waiting for something."))
    }
}

fn has_changed_since(project: &Project, time: SystemTime) -> bool {
    // File times come from a coarser clock.
    let time = time - Duration::from_millis(5);
    let saved = crate::engine::sources(project, &["tscn", "scn", "tres", "res", "godot"]);
    saved.iter().any(|(_, file)| file.metadata().and_then(|metadata| metadata.modified()).ok() >= Some(time))
}
