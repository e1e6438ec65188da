//! The packages for npm: one with the program for each platform, and a launcher that runs the right one.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use theatre_fetch::files;

use super::VERSION;

/// The name `theatre` belongs to another project on npm.
const NAME: &str = "theatre-godot";
/// Each platform's system and processor, first as Rust names them and then as npm does.
const PLATFORMS: [([&str; 2], [&str; 2]); 5] = [
    (["linux", "x86_64"], ["linux", "x64"]),
    (["linux", "aarch64"], ["linux", "arm64"]),
    (["macos", "x86_64"], ["darwin", "x64"]),
    (["macos", "aarch64"], ["darwin", "arm64"]),
    (["windows", "x86_64"], ["win32", "x64"]),
];

/// Adds a manifest to the folder that holds the program, and returns the package's file name.
pub(super) fn write_platform_package(folder: &Path) -> Result<String> {
    let platform = PLATFORMS.iter().find(|(in_rust, _)| *in_rust == [OS, ARCH]);
    let (_, [os, cpu]) = platform.with_context(|| format!("there is no npm package for {OS} on {ARCH}"))?;
    let name = format!("{NAME}-{os}-{cpu}");
    write_manifest(folder, &name, json!({"os": [os], "cpu": [cpu], "bin": {&name: format!("theatre{EXE_SUFFIX}")}}))
}

/// Writes the launcher package into `folder`, and returns its file name.
pub(super) fn write_launcher_package(folder: &Path) -> Result<String> {
    files::write(&folder.join("theatre.js"), include_str!("theatre.js"))?;
    for file in ["LICENSE", "README.md"] {
        files::copy_into(&crate::root().join(file), folder)?;
    }
    let programs = PLATFORMS.iter().map(|(_, [os, cpu])| (format!("{NAME}-{os}-{cpu}"), VERSION.into()));
    write_manifest(
        folder,
        NAME,
        json!({"bin": {"theatre": "theatre.js"}, "optionalDependencies": Map::from_iter(programs)}),
    )
}

fn write_manifest(folder: &Path, name: &str, mut manifest: Value) -> Result<String> {
    let description = "Eyes, hands and a memory for AI agents in Godot 4 projects, over MCP";
    for (key, value) in [("name", name), ("version", VERSION), ("license", "MIT"), ("description", description)] {
        manifest[key] = value.into();
    }
    files::write(&folder.join("package.json"), format!("{manifest:#}\n"))?;
    Ok(format!("npm-{name}-{VERSION}"))
}
