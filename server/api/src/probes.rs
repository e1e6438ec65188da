//! The files that tell a game which probes to put into its scripts, and the log in which it reports what they saw.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::sync::Arc;

use prost::Message;
use theatre_core::trace::{Probing, Program, use_ids_of_clip};
use theatre_schema::launch::ProbeFiles;
use theatre_schema::{Error, ProbeLog, ProbePlan, Result};
use theatre_storage::id::new_id;

use crate::project::Project;
use crate::sources::Sources;
use crate::work::blocking;
use crate::work_folder::WorkFolder;

const SELECTION: &str = "selection.json";
const PLAN: &str = "plan";
const LOG: &str = "log";

pub(crate) async fn read_program(sources: Sources) -> Result<Program> {
    blocking(move || {
        let mut program = Program::default();
        for path in sources.paths(&Program::EXTENSIONS) {
            match sources.read_bytes(&path) {
                // A run's listing also names files that the store does not keep, such as very large scenes.
                Err(cause) if cause.kind() == ErrorKind::NotFound && sources.is_recorded() => {}
                contents => program.add(&path, contents.map_err(Error::io(&path))?),
            }
        }
        Ok(program)
    })
    .await
}

/// The probe files of one game. They are deleted when this is dropped.
pub(crate) struct Probes(WorkFolder);

impl Probes {
    pub(crate) fn write(project: &Project, program: &Program, probing: &Probing, plan: &ProbePlan) -> Result<Self> {
        let folder = WorkFolder::create(&project.state, &new_id("probes"))?;
        let write = || -> std::io::Result<()> {
            fs::write(folder.path().join(PLAN), plan.encode_to_vec())?;
            File::create(folder.path().join(LOG))?;
            fs::write(folder.path().join(SELECTION), serde_json::to_vec(&program.selection(probing))?)
        };
        write().map_err(Error::io(folder.path()))?;
        Ok(Self(folder))
    }

    pub(crate) fn files(&self) -> ProbeFiles {
        let file = |name: &str| self.0.path().join(name).display().to_string();
        ProbeFiles { selection: file(SELECTION), plan: file(PLAN), log: file(LOG) }
    }

    /// Reads the log as far as the game wrote it. A game that was killed may have left half an entry.
    pub(crate) async fn log(self: Arc<Self>) -> Result<ProbeLog> {
        blocking(move || self.read()).await
    }

    fn read(&self) -> Result<ProbeLog> {
        let path = self.0.path().join(LOG);
        let bytes = fs::read(&path).map_err(Error::io(&path))?;
        let (mut rest, mut log) = (bytes.as_slice(), ProbeLog::default());
        while !rest.is_empty() {
            // A later state of the watch replaces the earlier one. Merging would join the items of two lists.
            let earlier = (log.last_value.take(), log.watch_failure.take());
            let is_whole = log.merge_length_delimited(&mut rest).is_ok();
            if !is_whole || log.last_value.is_none() && log.watch_failure.is_none() {
                (log.last_value, log.watch_failure) = earlier;
            }
            if !is_whole {
                break;
            }
        }
        use_ids_of_clip(&mut log);
        Ok(log)
    }
}
