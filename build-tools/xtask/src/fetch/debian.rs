//! Fetches Godot from Debian testing, because stable Debian has only Godot 3.
//!
//! Those packages need a newer libc than the system's, so the program is patched to use the loader and the
//! libraries that were unpacked with it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use theatre_fetch::{Cache, files, process};

use super::apt;

const SUITE: &str = "forky";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub(super) fn is_host() -> bool {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    release.lines().any(|line| line == "ID=debian")
}

/// Unpacks a package, with `extras` and all that they depend on, and returns the path of the
/// program of the same name.
pub(super) fn program(cache: &Cache, package: &str, extras: &[&str]) -> Result<PathBuf> {
    let program = Path::new("root/usr/bin").join(package);
    let entry = cache.entry(package, |folder| {
        let source = format!("deb [signed-by={KEYRING}] {} {SUITE} main\n", mirror()?);
        let root = apt::unpack(folder, Some(&source), &[&[package, "patchelf"], extras].concat())?;
        let program = folder.join(&program);
        relocate(&program, &root)?;
        process::run(Command::new(program).arg("--version"))
    })?;
    Ok(entry.join(program))
}

/// The mirror that this machine already uses for Debian's main archive.
fn mirror() -> Result<String> {
    let query = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"];
    let sources = process::read(Command::new("apt-get").args(query).arg("Component: main"))?;
    let mirror = sources.lines().find(|uri| {
        let uri = uri.trim_end_matches('/');
        uri.ends_with("/debian") || uri.ends_with("/debian.list")
    });
    Ok(mirror.context("apt has no Debian mirror configured")?.into())
}

fn relocate(program: &Path, root: &Path) -> Result<()> {
    let usr_lib = root.join("usr/lib");
    let files = files::list(&usr_lib)?;
    let files: Vec<_> = files.iter().map(|file| usr_lib.join(file)).collect();
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    let loader = files.iter().find(|file| name(file).starts_with("ld-linux"));
    let loader = loader.context("the packages hold no loader")?;
    let libraries = loader.parent().context("the loader has no folder")?;
    let patchelf = || {
        let mut command = Command::new(loader);
        command.arg("--library-path").arg(libraries);
        command.arg(root.join("usr/bin/patchelf"));
        command
    };

    // DT_RPATH, unlike DT_RUNPATH, also applies to what the program's libraries load.
    // A library's own search path would override it, so those are removed.
    let rpath = format!("{0}:{0}/pulseaudio", libraries.display());
    let mut patch = patchelf();
    patch.arg("--set-interpreter").arg(loader);
    process::run(patch.args(["--force-rpath", "--set-rpath", &rpath]).arg(program))?;
    for library in files.iter().filter(|file| name(file).contains(".so")) {
        if is_elf(library) && !process::read(patchelf().arg("--print-rpath").arg(library))?.is_empty() {
            process::run(patchelf().arg("--remove-rpath").arg(library))?;
        }
    }
    Ok(())
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"\x7fELF"
}
