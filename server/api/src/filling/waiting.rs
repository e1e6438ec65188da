//! How one call waits for a fill.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use theatre_schema::{Error, ErrorCode, Result};
use tokio::time::{Instant, timeout_at};

use super::{Fills, Job, Target};
use crate::work::Progress;

/// MCP clients give up on a call after 60 s, and the query still has to run.
const USUAL_PATIENCE: Duration = Duration::from_secs(30);
const PATIENCE_VARIABLE: &str = "THEATRE_FILL_WAIT_SEC";

pub(crate) struct CallFills {
    pub(crate) all: Arc<Fills>,
    /// Whether the caller wants gaps to be filled.
    is_wanted: bool,
    /// When the call has to answer, even if a fill is still running. A command waits for as long as it takes.
    deadline: Option<Instant>,
    unfinished: Mutex<Option<String>>,
}

pub(crate) enum Waited {
    /// The target has been filled as far as it can be.
    Done,
    /// Another clip of the same game has been filled, which may have left something to do.
    ForAnother,
    /// The target stays as it is, for this reason.
    Unfilled(String),
}

/// Cancels the job if the last call that wants it is cancelled.
struct Waiter {
    job: Arc<Job>,
    will_return: bool,
}

impl CallFills {
    pub(crate) fn new(all: Arc<Fills>, is_wanted: bool) -> Self {
        let given = std::env::var(PATIENCE_VARIABLE).ok().and_then(|seconds| seconds.trim().parse().ok());
        let patience = given.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(USUAL_PATIENCE);
        let deadline = Instant::now().checked_add(patience).filter(|_| !all.games.client.transient);
        Self { all, is_wanted, deadline, unfinished: Mutex::default() }
    }

    /// The progress of a fill that the call could not wait for. The call's answer is then only that it is running.
    pub(crate) fn take_unfinished(&self) -> Option<String> {
        self.unfinished.lock().take()
    }

    /// Starts or joins the fill of the target's game, and waits for its end.
    pub(crate) async fn wait(&self, target: &Target, progress: &Progress) -> Result<Waited> {
        let failed = |failure: Error| Waited::Unfilled(format!("The replay failed. {}", failure.message));
        if !self.is_wanted {
            return Ok(Waited::Unfilled("`fill` is false.".into()));
        }
        if let Some(failure) = self.all.recent_failure(target) {
            return Ok(failed(failure));
        }
        let (job, is_own) = self.all.job_for(target, |job| job.demand.lock().calls += 1);
        let mut waiter = Waiter { job: job.clone(), will_return: false };
        let mut status = job.status.subscribe();
        let following = async {
            loop {
                let now = status.borrow_and_update().clone();
                if now.has_ended {
                    return;
                }
                if !now.progress.is_empty() {
                    progress(now.progress);
                }
                let _ = status.changed().await;
            }
        };
        let is_late = match self.deadline {
            Some(deadline) => timeout_at(deadline, following).await.is_err(),
            None => {
                following.await;
                false
            }
        };
        if is_late {
            waiter.will_return = true;
            *self.unfinished.lock() = Some(job.status.borrow().progress.clone());
            return Err(Error::new(ErrorCode::Timeout, "The clip's gaps are still being filled."));
        }
        Ok(self.all.recent_failure(target).map_or(if is_own { Waited::Done } else { Waited::ForAnother }, failed))
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut demand = self.job.demand.lock();
        (demand.calls, demand.is_promised) = (demand.calls - 1, self.will_return);
        if demand.calls == 0 && !demand.is_promised && !demand.is_in_background {
            self.job.cancel.cancel();
        }
    }
}
