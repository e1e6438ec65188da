//! The time that stored files carry, and the timeouts that the server and the extension must agree on.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How long a headless editor may make no progress before it counts as hung.
pub fn editor_hang_timeout() -> Duration {
    read_env_seconds("THEATRE_EDITOR_HANG_SEC").unwrap_or(Duration::from_secs(30))
}

/// Reads a number of whole seconds from an environment variable, and raises it to at least one.
pub fn read_env_seconds(variable: &str) -> Option<Duration> {
    Some(Duration::from_secs(std::env::var(variable).ok()?.trim().parse::<u64>().ok()?.max(1)))
}

pub fn unix_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
