//! The `theatre` binary: an MCP server, and the same tools on the command line.

mod cli;
mod logging;
mod mcp;
mod setup;

use std::process::ExitCode;

fn main() -> anyhow::Result<ExitCode> {
    #[cfg(windows)]
    keep_standard_handles_from_children();
    #[cfg(windows)]
    load_duckdb()?;
    if let Some(outcome) = theatre_api::run_as_subprocess() {
        return outcome;
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(cli::run());
    // A blocked read of standard input must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

/// Windows hands a child every inheritable handle, redirected or not. Whoever reads this command's
/// output would then wait for the game that it launched.
#[cfg(windows)]
#[allow(unsafe_code)]
fn keep_standard_handles_from_children() {
    use std::io::{stderr, stdin, stdout};
    use std::os::windows::io::{AsRawHandle, RawHandle};

    const HANDLE_FLAG_INHERIT: u32 = 1;
    // SAFETY: this is kernel32's signature, and it answers a bad handle with an error.
    unsafe extern "system" {
        safe fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    }
    for handle in [stdin().as_raw_handle(), stdout().as_raw_handle(), stderr().as_raw_handle()] {
        SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
    }
}

/// Loads DuckDB's library from beside the program, or else from where the build found it. See `build.rs`.
#[cfg(windows)]
#[allow(unsafe_code)]
fn load_duckdb() -> anyhow::Result<()> {
    use std::os::windows::ffi::OsStrExt;

    unsafe extern "system" {
        fn LoadLibraryW(path: *const u16) -> *mut std::ffi::c_void;
    }
    if cfg!(all(target_env = "msvc", not(feature = "bundled"))) {
        let library = setup::install::duckdb_library(&dunce::canonicalize(std::env::current_exe()?)?)?;
        let path: Vec<u16> = library.as_os_str().encode_wide().chain([0]).collect();
        // SAFETY: this is kernel32's signature, and `path` ends in a NUL and outlives the call.
        let is_loaded = !unsafe { LoadLibraryW(path.as_ptr()) }.is_null();
        anyhow::ensure!(is_loaded, "Cannot load {}: {}", library.display(), std::io::Error::last_os_error());
    }
    Ok(())
}
