//! Tells the binary where to find DuckDB.

use std::process::exit;
use std::{env, fs};

fn main() {
    if env::var_os("CARGO_FEATURE_BUNDLED").is_none() {
        link_duckdb();
    }
}

fn link_duckdb() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    let folder = env::var_os("DUCKDB_LIB_DIR").and_then(|folder| fs::canonicalize(folder).ok());
    let Some(folder) = folder else {
        println!(
            "cargo::error=There is no DuckDB library to link. In a clone, run `cargo xtask fetch` first. \
             With `cargo install`, add `--features bundled`, which compiles DuckDB in."
        );
        exit(0);
    };
    let beside_the_binary = match target_os().as_str() {
        "windows" => return,
        "macos" => "@loader_path",
        _ => "$ORIGIN",
    };
    println!("cargo::rustc-link-arg=-Wl,-rpath,{beside_the_binary}");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
}

fn target_os() -> String {
    env::var("CARGO_CFG_TARGET_OS").expect("cargo sets it for build scripts")
}
