//! The project's files as a run had them, which may differ from the files on disk.

use theatre_core::explain::Code;
use theatre_core::lists::first_few;

use crate::project::{Project, Settings};
use crate::sources::Sources;

const MOST_CHANGED_FILES: usize = 8;
const NOT_KEPT: &str =
    "The run's files are not in .theatre/store, so its scripts and input map were read as they are now.";

pub(super) struct RunFiles {
    sources: Sources,
    /// Whether the files on disk are the ones that run.
    is_current: bool,
    pub(super) settings: Settings,
}

impl RunFiles {
    /// `digest` identifies the run's code in the store.
    pub(super) fn kept(project: Project, digest: Option<&str>) -> Self {
        Self::new(Sources::of_run(project, digest), false)
    }

    /// For a running game that reloads its scripts as they are edited.
    pub(super) fn current(project: Project) -> Self {
        Self::new(Sources::current(project), true)
    }

    fn new(sources: Sources, is_current: bool) -> Self {
        Self { settings: sources.settings(), sources, is_current }
    }

    /// `used` has the scripts of the nodes.
    pub(super) fn code<'a>(&self, used: impl Iterator<Item = &'a str>) -> Code {
        let mut doubt = (!self.sources.is_recorded() && !self.is_current).then(|| NOT_KEPT.to_owned());
        let mut files = Vec::new();
        for path in self.sources.paths(&["cs", "gd", "tscn", "tres", "godot", "uid"]) {
            match self.sources.read(&path) {
                Some(text) => files.push((path, text)),
                None => doubt = Some(format!("The run's {path} could not be read from .theatre/store.")),
            }
        }
        let mut code = Code::new(files, used);
        code.doubt = doubt.or(code.doubt);
        code
    }

    /// The first few files that have changed since the run began.
    pub(super) fn changed(&self) -> Vec<String> {
        first_few(self.sources.changed_files(), MOST_CHANGED_FILES)
    }
}
