//! Whom this process works for.

use std::path::PathBuf;

use theatre_schema::Result;
use theatre_storage::run::new_id;

use crate::project::Project;

pub struct Client {
    pub(crate) project_dir: Option<PathBuf>,
    /// The process makes one call and exits, as on the command line.
    pub transient: bool,
    /// How games tell their clients apart. All command-line calls are one client.
    pub(crate) name: String,
}

impl Client {
    pub fn of_command(project_dir: Option<PathBuf>) -> Self {
        Self { project_dir, transient: true, name: "cli".into() }
    }

    pub fn of_mcp(project_dir: Option<PathBuf>) -> Self {
        Self { project_dir, transient: false, name: new_id("server") }
    }

    /// Looked for each time, since an agent may make the project after the server has started.
    pub fn project(&self) -> Result<Project> {
        Project::locate(self.project_dir.as_deref())
    }
}
