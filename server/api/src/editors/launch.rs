//! Starts a headless editor on an unmodified project.
//!
//! Servers and commands share this editor. It exits with the last server that uses it, when the user's editor takes
//! over, or when it has been idle. It leaves `project.godot` and the editor's layout unchanged.

use std::fs::File;
use std::time::{Duration, Instant};

use theatre_schema::launch::{Editor, Mode};
use theatre_schema::{Error, Launch, Result};
use theatre_storage::id::new_id;
use theatre_storage::run::{Role, RunFile};

use crate::engine::{self, Process};
use crate::link;
use crate::project::Project;
use crate::work::{Progress, blocking};

const START_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

/// Returns once the editor listens. An editor that a command started keeps running after the command, until it has been
/// idle for a while.
pub(super) async fn headless(project: &Project, transient: bool, progress: &Progress) -> Result<RunFile> {
    // This lock makes simultaneous calls share one editor, even if they come from different processes.
    let path = project.state_folder("run")?.join("editor.start");
    let _lock =
        blocking(move || File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::io(&path)))
            .await?;
    let listening = || link::running(project, Role::Editor).pop();
    if let Some(run) = listening() {
        return Ok(run);
    }
    let godot = engine::find_editor(project).await?;
    // The editor's own first import would rewrite the `.import` files of an older project.
    engine::ImportCheck::start(project).import_if_stale(&godot, progress).await?;
    progress("Starting a headless editor".into());
    let launch =
        Launch { id: new_id("editor"), tethered: !transient, mode: Some(Mode::Editor(Editor {})), ..Launch::default() };
    let mut command = engine::detached(&godot);
    // Port 0 is any free one, which leaves the usual ports to the user's editor.
    command.args(["--headless", "--editor", "--lsp-port", "0", "--dap-port", "0", "--path"]).arg(&project.root);
    command.arg("--script").arg(engine::unpack(project)?.join("boot.gd"));
    let process = Process::start(command, &godot, project, &launch)?;
    let began = Instant::now();
    while process.exit.borrow().is_none() && began.elapsed() < START_DEADLINE {
        if let Some(run) = listening() {
            process.keep_running();
            return Ok(run);
        }
        tokio::time::sleep(POLL).await;
    }
    Err(process.failure("The headless editor did not start.", None, "Run `theatre doctor`."))
}
