//! The output of an engine process. It goes to a file, since the process may outlive the server.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use theatre_schema::{Error, Result};
use theatre_storage::owner_only;
use tokio::process::Command;

use crate::project::Project;

const KEPT_FILES: usize = 20;
const TAIL_BYTES: u64 = 64 << 10;
const QUOTED_LINES: usize = 12;
/// The prefixes of the engine's error lines, the most serious first. They only decide which lines are quoted.
const ERROR_PREFIXES: [&str; 5] =
    ["handle_crash", "SCRIPT ERROR: Parse Error", "ERROR: Parse Error", "SCRIPT ERROR", "ERROR"];

pub(crate) struct OutputFile(pub(crate) PathBuf);

impl OutputFile {
    pub(crate) fn of(project: &Project, id: &str) -> Self {
        Self(project.state.output_file(id))
    }

    pub(crate) fn attach(&self, project: &Project, command: &mut Command) -> Result<()> {
        let mut older: Vec<_> = fs::read_dir(project.state_folder("logs")?).into_iter().flatten().flatten().collect();
        older.sort_by_cached_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok());
        for entry in older.iter().rev().skip(KEPT_FILES) {
            let _ = fs::remove_file(entry.path());
        }
        // The game reads back what it has printed, to mask any secret in it.
        let file = owner_only::options().read(true).truncate(true).open(&self.0).map_err(Error::io(&self.0))?;
        command.stdout(file.try_clone().map_err(Error::io(&self.0))?).stderr(file);
        Ok(())
    }

    /// The lines that explain why the process ended: those from its most serious recent error on, or else the last
    /// ones.
    pub(crate) fn error_excerpt(&self) -> String {
        let mut bytes = Vec::new();
        let _ = File::open(&self.0).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            file.read_to_end(&mut bytes)
        });
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let first_error = ERROR_PREFIXES.iter().find_map(|mark| lines.iter().position(|line| line.starts_with(mark)));
        let start = first_error.unwrap_or(lines.len().saturating_sub(QUOTED_LINES));
        let shortened = |line: &&str| line.chars().take(300).collect::<String>();
        lines[start..].iter().take(QUOTED_LINES).map(shortened).collect::<Vec<_>>().join("\n")
    }
}
