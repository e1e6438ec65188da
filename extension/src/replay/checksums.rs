//! Starts the checksums of the whole run, which the recorder thread computes.

use std::env;
use std::path::PathBuf;

use theatre_background::{Note, Recorder};
use theatre_checksum::Writer;
use theatre_schema::{ChecksumPlan, Launch};
use theatre_storage::isolation::DATA_HOME;

use crate::startup;

/// `plan` describes the checksums of the run that this game replays.
pub(super) fn start(launch: Option<&Launch>, plan: Option<ChecksumPlan>, recorder: &Recorder) {
    let data_home = match launch.and_then(|launch| launch.isolation.as_ref()) {
        Some(isolation) => isolation.real_data_home.clone(),
        None => env::var(DATA_HOME).ok(),
    };
    // The variable is usually set on Windows and macOS, so the fallback is the default folder of Linux.
    let data_home = data_home.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
    let mut writer = Writer::new(&startup::own_project(launch), &data_home.unwrap_or_default());
    plan.into_iter().for_each(|plan| writer.follow(plan));
    recorder.note(Note::Checksums(Box::new(writer)));
}
