//! The client that this process works for: an agent over MCP, or one command.

use std::path::{Path, PathBuf};

use theatre_schema::Result;
use theatre_storage::id::new_id;

use crate::project::Project;

/// Who a [`Server`](crate::Server) works for, and in which project.
pub struct Client {
    pub(crate) project_dir: Option<PathBuf>,
    /// Whether the process makes one call and exits, as a command does.
    pub transient: bool,
    /// The name by which games tell their clients apart. All command-line calls are one client.
    pub(crate) name: String,
    /// The engine for all of this client's games. `None` chooses one that suits the project.
    pub(crate) godot: Option<PathBuf>,
}

impl Client {
    /// A client that makes one call. With no `project_dir`, the project is the nearest one at or above the working directory.
    pub fn of_command(project_dir: Option<PathBuf>) -> Self {
        Self { project_dir, transient: true, name: "cli".into(), godot: None }
    }

    /// A client that stays for many calls. The games that it launches end with the process.
    pub fn of_session(project_dir: Option<PathBuf>) -> Self {
        Self { project_dir, transient: false, name: new_id("server"), godot: None }
    }

    /// A session in Theatre's sample game, which runs in the engine of the user's own project.
    pub(crate) fn of_sample(sample: &Project, godot: &Path) -> Self {
        Self { godot: Some(godot.into()), ..Self::of_session(Some(sample.root.clone())) }
    }

    /// The project is looked for each time, since an agent may make the project after the server has started.
    pub fn project(&self) -> Result<Project> {
        Project::locate(self.project_dir.as_deref())
    }
}
