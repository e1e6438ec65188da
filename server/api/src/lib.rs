//! Theatre's tools as a library.

mod activity;
pub mod answer;
mod arguments;
pub mod call;
pub mod client;
pub mod clips;
mod configuration;
mod editors;
pub mod engine;
mod exploring;
mod games;
pub mod held_games;
pub mod isolation;
pub mod link;
mod observing;
mod pages;
pub mod probes;
pub mod project;
pub mod replay;
pub mod server;
#[cfg(target_os = "linux")]
pub mod supervisor;
mod tools;
pub mod work;
mod work_folder;
