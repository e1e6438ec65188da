//! How the server and an engine process find each other.

use serde::{Deserialize, Serialize};
use theatre_schema::Launch;

/// The environment variable that gives a process its [`Launch`], as JSON.
pub const LAUNCH_VARIABLE: &str = "THEATRE_LAUNCH";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Game,
    Editor,
}

/// `.theatre/run/<id>.json`. Its process holds a lock on `<id>.lock` for as long as it lives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunFile {
    pub id: String,
    pub role: Role,
    /// The id is 0 in a Flatpak, because its process ids would name other processes outside it.
    pub pid: u32,
    pub port: u16,
    pub token: String,
    pub started_unix_ms: i64,
    /// The launch is absent if a person started the process.
    pub launch: Option<Launch>,
}
