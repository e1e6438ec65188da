//! The program that `cargo binstall` installs. It writes DuckDB's library beside itself, replaces itself with
//! Theatre, and runs that.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;
use std::process::{self, Command, ExitCode};
use std::{env, fs, io};

pub fn run(program: &[u8], library: &[u8]) -> ExitCode {
    let attempt = || {
        let executable = fs::canonicalize(env::current_exe()?)?;
        replace(&executable.with_file_name(format!("{DLL_PREFIX}duckdb{DLL_SUFFIX}")), library, &executable)?;
        replace(&executable, program, &executable)?;
        Command::new(executable).args(env::args_os().skip(1)).status()
    };
    match attempt() {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(cause) => {
            eprintln!("Theatre cannot unpack itself: {cause}. Run it once as a user who may write to its folder.");
            ExitCode::FAILURE
        }
    }
}

fn replace(path: &Path, contents: &[u8], permissions_of: &Path) -> io::Result<()> {
    let temporary = path.with_added_extension(process::id().to_string());
    fs::write(&temporary, contents)?;
    fs::set_permissions(&temporary, permissions_of.metadata()?.permissions())?;
    // Windows lets a file that is in use be renamed, though not replaced.
    if cfg!(windows) && path.exists() {
        fs::rename(path, path.with_added_extension("old"))?;
    }
    fs::rename(temporary, path)
}
