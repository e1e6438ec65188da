//! Downloads what cargo cannot provide. Build scripts use this crate too, because `cargo install` never runs `xtask`.

mod cache;
pub mod download;
pub mod duckdb;
pub mod files;
pub mod process;
#[cfg(any(test, feature = "test-server"))]
pub mod test_server;

pub use cache::Cache;
