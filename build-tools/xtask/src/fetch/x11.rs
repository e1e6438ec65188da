//! Fetches the programs with which the tests on Linux open windows and send real input.
//!
//! conda-forge has neither Xvfb nor openbox, so they come from the apt sources of this machine. They are built for its
//! libc, and each gets a script that tells it where its other libraries and its data were unpacked.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use theatre_fetch::{Cache, files};

use super::apt;

const PROGRAMS: [&str; 3] = ["Xvfb", "xdotool", "openbox"];
/// Xvfb needs Mesa's software driver to offer OpenGL.
const PACKAGES: [&str; 4] = ["xvfb", "xdotool", "openbox", "libgl1-mesa-dri"];

/// Returns the folder of the fetched programs, or `None` if they are on `PATH` or this system does not need them.
pub(super) fn fetch_if_missing(cache: &Cache) -> Result<Option<PathBuf>> {
    if !cfg!(target_os = "linux") || PROGRAMS.iter().all(|program| which::which(program).is_ok()) {
        return Ok(None);
    }
    let entry = cache.entry("x11", |folder| {
        ensure!(which::which("apt-get").is_ok(), "this system does not use apt");
        let root = apt::unpack(folder, None, &PACKAGES)?;
        remove_libc(&root)?;
        find_xkbcomp_on_path(&root.join("usr/bin/Xvfb"))?;
        PROGRAMS.into_iter().try_for_each(|program| write_script(&folder.join("bin").join(program), program))
    });
    Ok(Some(entry.context("install Xvfb, xdotool, openbox and Mesa with your package manager")?.join("bin")))
}

/// The system's loader works only with the system's own build of libc.
fn remove_libc(root: &Path) -> Result<()> {
    let is_libc = |file: &&PathBuf| file.ends_with("libc.so.6") || file.ends_with("libm.so.6");
    Ok(files::list(root)?.iter().filter(is_libc).try_for_each(|file| fs::remove_file(root.join(file)))?)
}

/// Xvfb runs `xkbcomp` from a folder that is compiled in, and has no option to change it.
/// If the folder's name is empty, Xvfb looks on `PATH`.
fn find_xkbcomp_on_path(xvfb: &Path) -> Result<()> {
    const FOLDER: &[u8] = b"\0/usr/bin\0";
    let mut program = fs::read(xvfb)?;
    let start = program.windows(FOLDER.len()).position(|bytes| bytes == FOLDER);
    program[start.context("Xvfb does not name the folder of xkbcomp")? + 1] = 0;
    Ok(fs::write(xvfb, program)?)
}

fn write_script(path: &Path, program: &str) -> Result<()> {
    let arguments = if program == "Xvfb" { r#"-xkbdir "$usr/share/X11/xkb""# } else { "" };
    let script = format!(
        r#"#!/bin/sh
usr="${{0%/*}}/../root/usr"
export LD_LIBRARY_PATH="$usr/lib/{ARCH}-linux-gnu:$usr/../lib/{ARCH}-linux-gnu" PATH="$usr/bin:$PATH"
export LIBGL_DRIVERS_PATH="$usr/lib/{ARCH}-linux-gnu/dri" XKB_CONFIG_ROOT="$usr/share/X11/xkb"
export XDG_CONFIG_DIRS="$usr/../etc/xdg" XDG_DATA_DIRS="$usr/share"
exec "$usr/bin/{program}" {arguments} "$@"
"#
    );
    files::write(path, script)?;
    files::make_executable(path)
}
