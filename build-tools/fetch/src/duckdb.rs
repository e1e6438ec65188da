//! The prebuilt DuckDB library, which its makers publish inside their npm packages. Compiling it
//! instead takes about an hour of CPU time.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::cache::Cache;
use crate::{download, files, process};

/// This must match the version of the `duckdb` crate.
const VERSION: &str = "2.0.0-r.1";
/// The `libduckdb-sys` crate reads this variable too.
const FOLDER_VARIABLE: &str = "DUCKDB_LIB_DIR";

/// npm's name for this platform, and the SHA-512 of its package.
fn pinned() -> Result<(&'static str, &'static str)> {
    Ok(match (OS, ARCH) {
        ("linux", "x86_64") => (
            "linux-x64",
            "d157576509429c3ea85b0240064a778a164606273fe8eadae0f41e907bfd8f06\
             b815ed8e55c826d211ad9facb23468544550f366594c213105f7ccdda3abacb1",
        ),
        ("linux", "aarch64") => (
            "linux-arm64",
            "57ea0e59563caaaeede5487e8fc1dffa2c1be292f1d86b3102ca35a0604feee6\
             dfdfc40dd451a83dc949f01c99a1bf9970b7520e0c254bb4146cc07da670a2d8",
        ),
        ("macos", "x86_64") => (
            "darwin-x64",
            "9a43ca8dfed847ac64f2be675721d88dbc9bad0c4c5be99f5c9c25da8b522a2f\
             1b8ab78957ec5a3a8772c6accfd9ca8f07de6ba48835a307d88c57d4c8b8bb35",
        ),
        ("macos", "aarch64") => (
            "darwin-arm64",
            "bdacb44e6b4469433b0e6ef3d675e5c72d8a39cc256375eafb000745b92e3989\
             89bbffea8dc6414fb8a34f8a84ea6e6a1b2b8b48e8aadf0dfa4a10980292f8ca",
        ),
        ("windows", "x86_64") => (
            "win32-x64",
            "f26a12eb158f98ce146a18948647cd48f1501beee4a4ddb3bbcc37f42f8af578\
             27f19e02b6ee633924dd5e5c9b62b2e87cb1fc8f082834589438b3172c3e208b",
        ),
        ("windows", "aarch64") => (
            "win32-arm64",
            "938ec0487ca508f7d47bb1fe32f68daac4b05c6bfc7e3c62c4c174bea260869f\
             f0514740111322d563643c88ce8f7d5c27e3b4c7e4ab7657dee0dd038a87e6ed",
        ),
        _ => bail!("DuckDB has no prebuilt library for {OS} on {ARCH}: use `--features bundled`"),
    })
}

/// The path of the library for this machine. It is in `DUCKDB_LIB_DIR` if that is set, and is downloaded otherwise.
pub fn library() -> Result<PathBuf> {
    let folder = env::var_os(FOLDER_VARIABLE).map_or_else(package, |chosen| Ok(path::absolute(chosen)?))?;
    Ok(folder.join(file_name()))
}

/// The library's path for a build script. Cargo runs the script again if the library changes or is deleted.
/// Returns `None` if the build links no prebuilt library.
pub fn library_to_link() -> Result<Option<PathBuf>> {
    println!("cargo::rerun-if-env-changed={FOLDER_VARIABLE}");
    if ["CARGO_FEATURE_BUNDLED", "CLIPPY_ARGS"].into_iter().any(|name| env::var_os(name).is_some()) {
        return Ok(None);
    }
    ensure!(
        env::var_os(FOLDER_VARIABLE).is_some() || env::var_os("TARGET") == env::var_os("HOST"),
        "to cross-compile, set {FOLDER_VARIABLE} to a folder with DuckDB's library for the target"
    );
    let library = library()?;
    println!("cargo::rerun-if-changed={}", library.display());
    Ok(Some(library))
}

/// Downloads the npm package, and returns the folder that holds the library and its licence.
pub fn package() -> Result<PathBuf> {
    let (platform, sha512) = pinned()?;
    // A binary from `cargo install` loads the library from here, and people empty their cache folder.
    let data = dirs::data_local_dir().context("this user has no data folder")?;
    let entry = Cache::new(data.join("theatre")).entry(&format!("duckdb-{VERSION}-{platform}"), |folder| {
        let name = format!("node-bindings-{platform}");
        let url = format!("{}/@duckdb/{name}/-/{name}-{VERSION}.tgz", registry()?);
        let tarball = folder.join("package.tgz");
        download::verified(&url, sha512, &tarball)?;
        files::unpack_tar_gz(&tarball, folder)?;
        if cfg!(windows) {
            write_import_library(&folder.join("package").join(file_name()), &folder.join("package/duckdb.lib"))?;
        }
        Ok(fs::remove_file(tarball)?)
    });
    let advice = || format!("to build offline, set {FOLDER_VARIABLE} to a folder with the library of DuckDB {VERSION}");
    Ok(entry.with_context(advice)?.join("package"))
}

fn file_name() -> String {
    format!("{DLL_PREFIX}duckdb{DLL_SUFFIX}")
}

/// The npm registry that this user has configured, which may be a mirror.
fn registry() -> Result<String> {
    let Ok(npm) = which::which("npm") else {
        return Ok("https://registry.npmjs.org".into());
    };
    let configured = process::read(Command::new(npm).args(["config", "get", "registry"]))?;
    Ok(configured.trim_end_matches('/').into())
}

/// Windows links against an import library, and the package has none. An import library holds only
/// function names, so this compiles a `duckdb.dll` of empty functions with those names, and keeps its import library.
fn write_import_library(dll: &Path, to: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let source = scratch.path().join("duckdb.rs");
    fs::write(&source, empty_functions(&fs::read(dll)?))?;
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--cap-lints=allow"]);
    process::run(rustc.arg(source).arg("--out-dir").arg(scratch.path()))?;
    files::copy(&scratch.path().join("duckdb.dll.lib"), to)
}

/// Rust source with an empty function for each string in the DLL that looks like an exported name. A false match does
/// no harm, since the linker imports only what is called.
fn empty_functions(dll: &[u8]) -> String {
    let names: BTreeSet<_> = dll
        .split(|byte| *byte == 0)
        .filter(|text| text.starts_with(b"duckdb_"))
        .filter(|text| text.iter().all(|c| c.is_ascii_alphanumeric() || *c == b'_'))
        .map(String::from_utf8_lossy)
        .collect();
    let function = |name| format!("#[unsafe(no_mangle)] pub extern \"C\" fn {name}() {{}}\n");
    names.into_iter().map(function).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_exported_name_becomes_one_function() {
        let dll = b"MZ\0duckdb_open\0duckdb_open failed\0duckdb_close\0duckdb_open\0other\0";
        assert_eq!(
            empty_functions(dll),
            "#[unsafe(no_mangle)] pub extern \"C\" fn duckdb_close() {}\n\
             #[unsafe(no_mangle)] pub extern \"C\" fn duckdb_open() {}\n"
        );
    }
}
