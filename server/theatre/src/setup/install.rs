//! `theatre install`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use theatre_schema::VERSION;
use theatre_storage::files::replace_file;

pub(super) fn run(folder: Option<PathBuf>) -> Result<()> {
    let folder = folder.or_else(usual_folder).context("This user has no home folder. Name another with --dir.")?;
    fs::create_dir_all(&folder).with_context(|| format!("Cannot make {}", folder.display()))?;
    let folder = dunce::canonicalize(folder)?;
    let executable = dunce::canonicalize(env::current_exe()?)?;
    let installed = folder.join(format!("theatre{EXE_SUFFIX}"));
    if installed == executable {
        println!("Theatre {VERSION} is already installed as {}.", installed.display());
    } else {
        if !cfg!(feature = "bundled") {
            let library = duckdb_library(&executable)?;
            copy(&library, &folder.join(library.file_name().unwrap_or_default()))?;
        }
        copy(&executable, &installed)?;
        let trial = Command::new(&installed).arg("--version").output().context("The installed copy does not start")?;
        ensure!(trial.status.success(), "The installed copy fails: {}", String::from_utf8_lossy(&trial.stderr));
        println!("Installed Theatre {VERSION} as {}.", installed.display());
    }
    match which::which("theatre").ok().and_then(|found| dunce::canonicalize(found).ok()) {
        Some(found) if found == installed => println!("Next, run `theatre init` in your game's folder."),
        _ if cfg!(windows) => {
            println!("Put {} first in your Path, in Windows' environment variables.", folder.display())
        }
        _ => println!("Put it on your PATH, in your shell's profile:\n  export PATH=\"{}:$PATH\"", folder.display()),
    }
    Ok(())
}

fn usual_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(dirs::data_local_dir()?.join("Programs").join("Theatre"));
    }
    dirs::executable_dir().or_else(|| Some(dirs::home_dir()?.join(".local/bin")))
}

/// The library is beside the program or, if cargo built the program on this machine, where the build found it.
pub(crate) fn duckdb_library(program: &Path) -> Result<PathBuf> {
    let name = format!("{DLL_PREFIX}duckdb{DLL_SUFFIX}");
    let folders = [program.parent(), option_env!("THEATRE_DUCKDB_FOLDER").map(Path::new)];
    let found = folders.into_iter().flatten().map(|folder| folder.join(&name)).find(|path| path.is_file());
    found.with_context(|| format!("There is no {name} beside {}. Unpack the whole archive.", program.display()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let attempt = || {
        // A symbolic link at the destination is replaced, so that its target stays as it is.
        if to.is_symlink() {
            fs::remove_file(to)?;
        }
        replace_file(to, &fs::read(from)?)?;
        fs::set_permissions(to, from.metadata()?.permissions())
    };
    attempt().with_context(|| format!("Cannot write {}", to.display()))
}
