//! An import runs the project's tool scripts, editor plugins and native extensions, so it is isolated like a hidden game.

use std::path::{Path, PathBuf};
use std::{fs, io};

use theatre_schema::Launch;
use theatre_schema::launch::{Import, Isolation, Mode};
use theatre_storage::isolation::{CopyDir, DATA_HOME};
use tokio::process::Command;

use super::{can_supervise, sandboxed, sources, tethered};
use crate::project::Project;

/// The command that starts the editor for `copy`, to which the caller adds the editor's arguments.
pub(super) fn command(godot: &Path, project: &Project, copy: &Path) -> io::Result<Command> {
    let folder = CopyDir { path: copy.parent().unwrap_or(copy).into(), root: copy.into() };
    let (home, cache) = (folder.home(), folder.path.join("cache"));
    // The editor has Blender, FBX2glTF and dotnet do some of its work, and they need the network or their own files.
    let needs_programs = project.uses_csharp() || !sources(project, &["blend", "fbx"]).is_empty();
    let is_sandboxed = !needs_programs && can_supervise(godot);
    let isolation = Some(Isolation { is_supervised: true, ..folder.isolation(&project.root) });
    let launch = Launch { id: "import".into(), isolation, mode: Some(Mode::Import(Import {})), ..Launch::default() };
    let engine = if is_sandboxed { sandboxed(godot, &launch) } else { Command::new(godot) };
    let mut command = tethered::command(engine.as_std())?;
    command.envs(private_home(&home)?);
    command.envs(is_sandboxed.then_some(("XDG_CACHE_HOME", cache)));
    Ok(command)
}

/// Returns variables that hide the person's `user://` from tool scripts, and their editor settings from the editor,
/// which would rewrite them. The editor gets a copy of the settings, since they say where Blender is.
fn private_home(home: &Path) -> io::Result<[(&'static str, PathBuf); 2]> {
    let (name, isolated) = match std::env::consts::OS {
        "macos" => ("Godot", home.join("Library/Application Support")),
        "windows" => ("Godot", home.into()),
        _ => ("godot", home.into()),
    };
    let _ = fs::remove_dir_all(home);
    fs::create_dir_all(isolated.join(name))?;
    let theirs = dirs::config_dir().and_then(|folder| fs::read_dir(folder.join(name)).ok());
    for file in theirs.into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with("editor_settings") {
            fs::copy(file.path(), isolated.join(name).join(file.file_name()))?;
        }
    }
    Ok([DATA_HOME, "XDG_CONFIG_HOME"].map(|variable| (variable, home.into())))
}
