//! Makes the binary look for DuckDB's library beside itself, and then where the build found it.
//! The second place is for `cargo install`, which copies only the binary.

use std::env;

fn main() -> anyhow::Result<()> {
    let library = theatre_fetch::duckdb::library_to_link()?;
    let Some(folder) = library.as_ref().and_then(|library| library.parent()) else { return Ok(()) };
    println!("cargo::rustc-env=THEATRE_DUCKDB_FOLDER={}", folder.display());
    if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" {
        // Windows has no rpath. This delays loading the library so that `main` can load it by its full path.
        println!("cargo::rustc-link-arg-bins=/DELAYLOAD:duckdb.dll");
        println!("cargo::rustc-link-arg-bins=delayimp.lib");
    } else if env::var_os("CARGO_CFG_UNIX").is_some() {
        let own_folder = if env::var("CARGO_CFG_TARGET_OS")? == "macos" { "@loader_path" } else { "$ORIGIN" };
        println!("cargo::rustc-link-arg=-Wl,-rpath,{own_folder}");
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
    Ok(())
}
