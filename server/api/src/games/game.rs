//! Sends requests to one game, and explains why a request gets no answer: the game has ended, hangs or is at a
//! breakpoint.

use std::convert::Infallible;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use theatre_core::history::EventHistory;
use theatre_schema::engine::Rpc;
use theatre_schema::{Error, ErrorCode, LogEntry, ReadLogRequest, ReportRequest, Result, decode};
use theatre_storage::run::RunFile;

use super::debugger::is_waiting_in_debugger;
use crate::engine::Exit;
use crate::link::Link;
use crate::project::Project;
use crate::work::Progress;

/// A main thread that has not finished a frame for this long counts as stuck. A long step keeps finishing frames, but
/// one frame that loads a level can take many seconds.
const HUNG_AFTER: Duration = Duration::from_secs(theatre_core::causes::HANG_SECONDS as u64);
const BREAKPOINT_AFTER: Duration = Duration::from_millis(1500);
const WATCH_PERIOD: Duration = Duration::from_millis(500);
const RECORDER_DEADLINE: Duration = Duration::from_secs(10);
const MOST_ERRORS: usize = 3;
const MESSAGE_CHARS: usize = 240;

pub(crate) struct Game {
    pub(crate) run: RunFile,
    pub(crate) project: Project,
    pub(super) link: Link,
    /// The exit status is known only for a game that this process started.
    pub(super) exit: Option<Exit>,
    pub(super) history: Mutex<Option<EventHistory>>,
    pub(super) usage: tokio::sync::OnceCell<theatre_gdscript::Usage>,
}

impl Game {
    pub(super) async fn send(&self, method: &str, body: Vec<u8>, progress: &Progress) -> Result<Vec<u8>> {
        let outcome = tokio::select! {
            biased;
            outcome = self.link.send(method, body) => outcome,
            Err(stuck) = self.watch_for_hang(progress) => Err(stuck),
        };
        match outcome {
            Err(_) if self.link.is_closed() => Err(self.ending().await),
            outcome => outcome,
        }
    }

    /// Sends a request that should be answered quickly, and fails after `deadline`.
    pub(crate) async fn ask_within<R: Rpc>(&self, request: R, deadline: Duration) -> Result<R::Reply> {
        let answer = tokio::time::timeout(deadline, self.link.send(R::METHOD, request.encode_to_vec())).await;
        let Ok(answer) = answer else {
            let message = format!("The game (pid {}) gave no answer in {} s.", self.run.pid, deadline.as_secs());
            return Err(Error::new(ErrorCode::Timeout, message)
                .suggest("Its process may be suspended, as by a native debugger. Resume it, or use `game` stop."));
        };
        decode(&answer?)
    }

    /// If the game is stopped in the debugger, returns the last frame that it finished.
    pub(crate) async fn frame_at_breakpoint(&self, deadline: Duration) -> Option<i32> {
        let report = self.ask_within(ReportRequest {}, deadline).await.ok()?;
        self.is_at_breakpoint(Duration::from_millis(report.main_thread_silent_ms)).await.then_some(report.last_frame)
    }

    async fn is_at_breakpoint(&self, silence: Duration) -> bool {
        silence > BREAKPOINT_AFTER && is_waiting_in_debugger(self.run.pid).await
    }

    async fn watch_for_hang(&self, progress: &Progress) -> Result<Infallible> {
        loop {
            tokio::time::sleep(WATCH_PERIOD).await;
            let report = self.ask_within(ReportRequest {}, RECORDER_DEADLINE).await?;
            let silence = Duration::from_millis(report.main_thread_silent_ms);
            if self.is_at_breakpoint(silence).await {
                let message = format!(
                    "The game is stopped in the debugger after frame {}, at a breakpoint or a script error.",
                    report.last_frame
                );
                return Err(Error::new(ErrorCode::GameAtBreakpoint, message).suggest(
                    "Ask the user to continue it in the editor. `game` logs, `clips` and `clips_sql` still work.",
                ));
            }
            if silence > HUNG_AFTER {
                let message = format!(
                    "The game's main thread has been stuck for {} s, after frame {}: an endless loop, or a long load.",
                    silence.as_secs(),
                    report.last_frame
                );
                return Err(Error::new(ErrorCode::GameHung, message).suggest(
                    "`game` logs, `clips` and `clips_sql` still work. Try again if it is loading, or use `game` stop.",
                ));
            }
            progress(format!("At frame {}", report.last_frame));
        }
    }

    /// A short form of the errors that the engine has logged since this client last asked.
    pub(crate) async fn new_errors(&self, client: &str) -> Vec<Value> {
        let request = ReadLogRequest { new_errors_for: client.into() };
        let errors = self.ask_within(request, WATCH_PERIOD * 4).await.unwrap_or_default().entries;
        let mut shown: Vec<_> = errors.iter().take(MOST_ERRORS).map(shortened).collect();
        if errors.len() > MOST_ERRORS {
            shown.push(json!({"message": format!("{} more; see `game` logs", errors.len() - MOST_ERRORS)}));
        }
        shown
    }
}

fn shortened(error: &LogEntry) -> Value {
    let message: String = error.message.chars().take(MESSAGE_CHARS).collect();
    let mut shortened =
        json!({"frame": error.frame, "message": message, "file": error.file, "line": error.line, "count": error.count});
    shortened.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    shortened
}
