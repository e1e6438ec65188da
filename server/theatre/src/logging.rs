//! Theatre's own log: on standard error, and in a capped file under `.theatre/`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use theatre_api::{Client, Project};
use theatre_storage::owner_only;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

pub(crate) const LEVEL_VARIABLE: &str = "THEATRE_LOG";
/// When the log reaches this size, it is renamed to `theatre.log.old` and a new one begins.
const FILE_BYTES: u64 = 2 << 20;

pub(crate) fn file(project: &Project) -> PathBuf {
    project.state.path("theatre.log")
}

/// Starts logging. A command prints its own errors, so it logs to standard error only if `THEATRE_LOG` is set.
pub(crate) fn start(client: Client) -> anyhow::Result<()> {
    let typed = std::env::var(LEVEL_VARIABLE).ok().filter(|level| !level.trim().is_empty());
    let parse = |typed: &str| {
        let choices = || format!("{LEVEL_VARIABLE} is `{typed}`. Give off, error, warn, info, debug or trace");
        typed.trim().parse::<LevelFilter>().ok().with_context(choices)
    };
    let level = typed.as_deref().map_or(Ok(LevelFilter::INFO), parse)?;
    let on_stderr = if typed.is_some() || !client.transient { level } else { LevelFilter::OFF };
    let only_ours = |level| Targets::new().with_target("theatre", level);
    // The project is looked for each time, since an agent may make it after the server has started.
    let to_file = move || LogFile(client.project().ok().map(|project| file(&project)));
    tracing_subscriber::registry()
        .with(fmt::layer().with_writer(io::stderr).with_filter(only_ours(on_stderr)))
        .with(fmt::layer().with_writer(to_file).with_filter(only_ours(level)))
        .init();
    let report_as_usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        report_as_usual(panic);
    }));
    Ok(())
}

/// The file is opened for each line, so that any number of processes can share it, and it can be deleted at any time.
struct LogFile(Option<PathBuf>);

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Some(path) = &self.0 {
            // The log must not fail a call, nor make `.theatre/` in a project that has none.
            let _ = append(path, line, FILE_BYTES);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn append(path: &Path, line: &[u8], cap: u64) -> io::Result<()> {
    if path.metadata().is_ok_and(|file| file.len() + line.len() as u64 > cap) {
        fs::rename(path, path.with_added_extension("old"))?;
    }
    owner_only::options().append(true).open(path)?.write_all(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_keeps_its_latest_lines_in_two_capped_files() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("theatre.log");
        (0..100).for_each(|number| append(&path, format!("line {number:02}\n").as_bytes(), 24).unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "line 99\n");
        assert_eq!(fs::read_to_string(folder.path().join("theatre.log.old")).unwrap(), "line 96\nline 97\nline 98\n");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
