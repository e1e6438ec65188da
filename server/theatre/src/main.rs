//! The `theatre` binary: an MCP server, and the same tools on the command line.

mod cli;
mod logging;
mod mcp;
mod setup;

use std::process::ExitCode;

fn main() -> anyhow::Result<ExitCode> {
    #[cfg(windows)]
    keep_standard_handles_from_children();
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
