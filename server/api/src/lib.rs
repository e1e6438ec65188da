//! Everything that Theatre's server does, as a library. A front end, such as MCP or the command line, only parses a
//! request, calls this library and prints the result.
//!
//! A front end calls [`run_as_subprocess`] first in `main`, and then makes one [`Server`] inside a multi-threaded Tokio
//! runtime.
//!
//! - [`Server::tools`] lists the tools, and [`Server::call_tool`] runs one, from JSON arguments to a JSON result.
//! - [`Server::select`] and [`Server::export`] give the data in clips without a token budget.
//! - [`find_scenarios`] and [`TestRunner`] run scenario tests, and count their coverage.
//! - [`installation`] serves the commands that set a project up and check it, and [`SelfTest`] tries Theatre on a
//!   sample game.
//!
//! Inside the library, a tool's handler in `tools` is given only the services that it needs. The main ones are `clips`,
//! which reads clips, `call_games`, which finds and launches games, and `sources`, which reads scripts and scenes.

mod activity;
mod answer;
mod arguments;
mod autoload_users;
mod call;
mod call_games;
mod client;
mod clip_data;
mod clips;
mod configuration;
mod editors;
mod engine;
mod exploring;
mod filling;
mod games;
pub mod installation;
mod isolation;
mod link;
mod observing;
mod pages;
mod probed_run;
mod probes;
mod project;
mod replay;
mod self_test;
mod server;
mod sources;
mod subprocess;
#[cfg(target_os = "linux")]
mod supervisor;
mod test_runner;
mod tools;
mod work;
mod work_folder;

pub use answer::ToolResult;
pub use client::Client;
pub use project::Project;
pub use replay::coverage::CoverageReport;
pub use self_test::{Outcome as SelfTestOutcome, SelfTest};
pub use server::Server;
pub use subprocess::run_as_subprocess;
pub use test_runner::{TestOutcome, TestResult, TestRunner, find_scenarios};
pub use work::Progress;
