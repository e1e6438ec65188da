//! The Godot executable: finding it, importing with it, and starting it with the extension inside.

mod caches;
mod dependencies;
mod detached;
mod find;
mod import;
mod import_isolation;
mod injection;
mod new_project;
mod output;
mod places;
mod process;
mod sandbox;
mod sources;
pub(crate) mod tethered;
mod tool_scripts;

pub(crate) use dependencies::{check_scene_merged, is_text_resource, loaded_with};
pub(crate) use detached::detached;
pub use find::find;
pub(crate) use find::find_editor;
pub(crate) use import::{ImportCheck, remove_abandoned_import};
pub use injection::LIBRARY;
pub(crate) use injection::unpack;
pub use new_project::first_settings;
pub(crate) use output::OutputFile;
pub(crate) use places::sandbox_advice;
pub(crate) use process::{Exit, Process};
pub(crate) use sandbox::{can_supervise, sandboxed};
pub(crate) use sources::{read_uid, sources};
pub(crate) use tool_scripts::{hang_suspects, tool_scripts};
