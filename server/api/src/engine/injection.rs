//! The embedded extension, unpacked under `.theatre/` so that an unmodified project can load it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, OS};
use std::fs;
use std::path::PathBuf;

use theatre_schema::{Error, Result};
use theatre_storage::files::{list_folder, replace_file};

use crate::project::Project;

pub static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/extension.bin"));

/// Returns the folder with the library, `theatre.gdextension` and `boot.gd`. Each build of Theatre has its own folder,
/// since a library that is in use must not be overwritten.
pub(crate) fn unpack(project: &Project) -> Result<PathBuf> {
    let builds = project.state_folder("lib")?;
    let folder = builds.join(env!("THEATRE_EXTENSION_HASH"));
    let library = format!("{DLL_PREFIX}theatre{DLL_SUFFIX}");
    let manifest = format!(
        "[configuration]\nentry_symbol = \"gdext_rust_init\"\ncompatibility_minimum = \"4.5\"\n\n[libraries]\n{OS} = \"{library}\"\n"
    );
    let files = [
        (library.as_str(), LIBRARY),
        ("theatre.gdextension", manifest.as_bytes()),
        ("boot.gd", include_bytes!("boot.gd")),
    ];
    // Each file is checked. Windows cannot delete a library that is in use, so another build may have removed only part
    // of this folder.
    let mut missing = files.iter().filter(|(name, _)| !folder.join(name).exists()).peekable();
    if missing.peek().is_some() {
        for other in list_folder(&builds).filter(|other| *other != folder) {
            let _ = fs::remove_dir_all(other);
        }
    }
    missing.try_for_each(|(name, contents)| replace_file(&folder.join(name), contents)).map_err(Error::io(&folder))?;
    Ok(folder)
}
