//! The files that the server and the extension both read and write: `stage.toml`, and the folders under `.theatre/`.

pub mod attempts;
pub mod files;
pub mod id;
pub mod in_use;
pub mod isolation;
pub mod owner_only;
pub mod readings;
pub mod run;
pub mod settings;
pub mod spool;
pub mod state_dir;
pub mod store;
pub mod time;
pub mod turns;
pub mod write_ahead_log;
