//! Tells this crate's tests where to find DuckDB. Windows has no rpath, and looks on `PATH`.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    let folder = env::var_os("DUCKDB_LIB_DIR").and_then(|folder| fs::canonicalize(folder).ok());
    if let Some(folder) = folder.filter(|_| env::var_os("CARGO_CFG_UNIX").is_some()) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
}
