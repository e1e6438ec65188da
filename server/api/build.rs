//! Builds the extension, which this crate embeds.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::{env, fs};

const OWN_CRATES: [&str; 10] = [
    "theatre-gdscript",
    "theatre-storage",
    "theatre-instrument",
    "theatre-extension",
    "theatre-background",
    "theatre-director",
    "theatre-schema",
    "theatre-state",
    "theatre-engine",
    "theatre-text",
];

fn main() {
    for input in
        ["addons", "extension", "generated/src", "schema", "server/shared", "build-tools/generator", "Cargo.lock"]
    {
        println!("cargo::rerun-if-changed=../../{input}");
    }
    // Clippy checks the extension as a member of the workspace, and needs no library.
    let library = if env::var_os("CLIPPY_ARGS").is_some() { Vec::new() } else { build_extension() };
    let mut hasher = DefaultHasher::new();
    hasher.write(&library);
    hasher.write(include_bytes!("src/engine/boot.gd"));
    fs::write(out_dir().join("extension.bin"), library).expect("OUT_DIR is writable");
    println!("cargo::rustc-env=THEATRE_EXTENSION_HASH={:016x}", hasher.finish());
}

/// Cargo cannot yet depend on another package's cdylib, so this runs a second cargo.
fn build_extension() -> Vec<u8> {
    let target = variable("TARGET");
    let target_dir = out_dir().join("target");
    // OUT_DIR is <root>/<profile>/build/<package>/out. Sharing <root>/extension among profiles and
    // rebuilds means that gdext, which takes minutes, is compiled once.
    let shared_dir = out_dir().ancestors().nth(4).map_or(target_dir.clone(), |root| root.join("extension"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args(["build", "--package", "theatre-extension", "--profile", "extension", "--target", &target])
        .arg("--target-dir")
        .arg(&target_dir)
        .env("CARGO_BUILD_BUILD_DIR", shared_dir)
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    if variable("PROFILE") == "debug" {
        for package in OWN_CRATES {
            for setting in ["opt-level=0", "incremental=true", "debug-assertions=true", "overflow-checks=true"] {
                cargo.arg("--config").arg(format!("profile.extension.package.{package}.{setting}"));
            }
        }
    }
    if target_os() == "macos" {
        // Stripping rewrites the library after the linker has signed it, and macOS refuses some that were rewritten.
        cargo.args(["--config", "profile.extension.strip=false"]);
    }
    if !cargo.status().expect("cargo runs").success() {
        exit(1);
    }
    let name = match target_os().as_str() {
        "windows" => "theatre_extension.dll",
        "macos" => "libtheatre_extension.dylib",
        _ => "libtheatre_extension.so",
    };
    fs::read(Path::new(&target_dir).join(target).join("extension").join(name)).expect("cargo built the library")
}

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets it for build scripts")
}

fn target_os() -> String {
    variable("CARGO_CFG_TARGET_OS")
}

fn out_dir() -> PathBuf {
    variable("OUT_DIR").into()
}
