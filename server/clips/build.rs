//! Gets the prebuilt DuckDB library, for every program that links this crate.

use std::path::PathBuf;
use std::{env, fs};

use theatre_fetch::{duckdb, files};

fn main() -> anyhow::Result<()> {
    // If the user has chosen a library, the `libduckdb-sys` crate does the rest.
    let Some(library) = duckdb::library_to_link()?.filter(|_| env::var_os("DUCKDB_LIB_DIR").is_none()) else {
        return Ok(());
    };
    // When cargo runs a test, it lets the loader search only those link folders that lie in the target folder.
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let staged = out_dir.join(library.file_name().unwrap_or_default());
    files::replace(&staged, |temporary| {
        fs::hard_link(&library, temporary).or_else(|_| fs::copy(&library, temporary).map(drop))
    })?;
    for folder in [library, staged].iter().filter_map(|file| file.parent()) {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
