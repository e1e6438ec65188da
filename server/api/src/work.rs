//! Helpers for slow work: reporting its progress, and running it off the async threads.

use std::sync::Arc;

use theatre_schema::{Error, Result};

/// A callback that tells the caller what a slow call is doing.
pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

/// Runs work that would hold up other calls, such as SQL or copying files, on a thread of its own.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
