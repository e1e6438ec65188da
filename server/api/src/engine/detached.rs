//! Starts an engine detached from the terminal, so that Ctrl-C or closing the terminal does not end a game that
//! outlives its command.

use std::path::Path;

use tokio::process::Command;

pub(crate) fn detached(godot: &Path) -> Command {
    let mut command = Command::new(godot);
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
    }
    command
}
