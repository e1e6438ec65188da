//! Where the checkout and the programs are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;
use std::{env, fs, io};

use serde_json::Value;

/// The root of the checkout.
pub fn repository() -> PathBuf {
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let root = Path::new(&package).ancestors().find(|folder| folder.join("schema").is_dir());
    root.expect("the package lies in the checkout").into()
}

/// The binary under test.
pub fn theatre() -> PathBuf {
    let named = ["THEATRE_BIN", "CARGO_BIN_EXE_theatre"].into_iter().find_map(env::var_os);
    named.expect("run this through `cargo xtask` or `cargo test`, or set THEATRE_BIN").into()
}

/// The path of a tool such as `godot` or `duckdb_cli`. If one is missing, this runs `cargo xtask fetch`.
pub fn tool(name: &str) -> PathBuf {
    static FETCH: Once = Once::new();
    if recorded(name).is_null() {
        FETCH.call_once(|| {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["xtask", "fetch"]).current_dir(repository()).stdout(io::stderr()).status().unwrap();
        });
    }
    recorded(name).as_str().unwrap_or_else(|| panic!("`cargo xtask fetch` could not get {name}")).into()
}

/// `PATH`, after the folders of the programs that `cargo xtask` had to fetch, such as `node` and `Xvfb`.
pub(crate) fn search_path() -> OsString {
    // In a fresh clone, this fetches those programs too.
    tool("godot");
    let fetched: Vec<PathBuf> = serde_json::from_value(recorded("program_folders")).unwrap_or_default();
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths(fetched.into_iter().chain(env::split_paths(&inherited))).unwrap()
}

fn recorded(name: &str) -> Value {
    let record = fs::read(repository().join(".deps/tools.json")).unwrap_or_default();
    serde_json::from_slice::<Value>(&record).unwrap_or_default()[name].clone()
}
