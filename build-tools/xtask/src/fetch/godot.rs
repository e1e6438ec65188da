//! Chooses the engine: the release that `THEATRE_GODOT_VERSION` names, then `GODOT_PATH`, then `PATH`, then a fetched one.

use std::env;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use theatre_fetch::{Cache, process};

use super::debian;
use super::godot_release::Release;

const OLDEST: (u32, u32) = (4, 5);
const VERSION_VARIABLE: &str = "THEATRE_GODOT_VERSION";
const FETCHED_RELEASE: &str = "4.6.3-stable";
/// Debian's engine cannot load the system's graphics drivers, so these are unpacked with it.
const RENDERER: [&str; 3] = ["libgl1", "libglx-mesa0", "libgl1-mesa-dri"];

pub(super) fn editor(cache: &Cache) -> Result<PathBuf> {
    if let Some(release) = chosen_release()? {
        return release.editor(cache);
    }
    if let Some(chosen) = env::var_os("GODOT_PATH").filter(|path| !path.is_empty()) {
        return chosen_editor(Path::new(&chosen))
            .with_context(|| format!("cannot use GODOT_PATH={chosen:?} (unset it to have Godot fetched)"));
    }
    if let Some(found) = on_path().find(|godot| query_release(godot).is_ok()) {
        return Ok(path::absolute(found)?);
    }
    let fetched = if debian::is_host() {
        debian::program(cache, "godot", &RENDERER)
    } else {
        Release::new(FETCHED_RELEASE).and_then(|release| release.editor(cache))
    };
    fetched.context("no Godot 4.5 or later is on PATH or in GODOT_PATH")
}

pub(super) fn release_template(cache: &Cache) -> Result<PathBuf> {
    if let Some(release) = chosen_release()? {
        release.template(cache)
    } else if debian::is_host() {
        debian::program(cache, "godot-template-release", &[])
    } else {
        Release::new(&query_release(&editor(cache)?)?)?.template(cache)
    }
}

fn chosen_release() -> Result<Option<Release>> {
    let version = env::var(VERSION_VARIABLE).ok().filter(|version| !version.is_empty());
    let release = |version: String| {
        Release::new(&tag_of(&version).with_context(|| format!("cannot use {VERSION_VARIABLE}={version}"))?)
    };
    version.map(release).transpose()
}

/// Turns a version such as `4.7`, `4.6.3` or `4.8-rc1` into the tag of its release.
fn tag_of(version: &str) -> Result<String> {
    let (numbers, status) = version.split_once('-').unwrap_or((version, "stable"));
    let is_version =
        numbers.split('.').all(|part| part.parse::<u32>().is_ok()) && status.chars().all(char::is_alphanumeric);
    ensure!(is_version && numbers.contains('.'), "give a version such as 4.7, 4.6.3 or 4.8-rc1");
    // The first release of a series has no patch number in its tag.
    let short = numbers.strip_suffix(".0").filter(|short| short.contains('.'));
    supported_release(&format!("{}.{status}", short.unwrap_or(numbers)))
}

fn chosen_editor(chosen: &Path) -> Result<PathBuf> {
    let in_bundle = chosen.join("Contents/MacOS/Godot");
    let godot = which::which(in_bundle).or_else(|_| which::which(chosen));
    let godot = godot.ok().context("no program is there")?;
    query_release(&godot)?;
    Ok(path::absolute(godot)?)
}

/// The programs on `PATH` that have one of Godot's usual file names.
fn on_path() -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let entries = folders.into_iter().flat_map(fs::read_dir).flatten();
    entries.flatten().map(|entry| entry.path()).filter(|path| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        matches!(&*name, "godot" | "godot4" | "godot-4") || name.starts_with("godot_v4")
    })
}

fn query_release(godot: &Path) -> Result<String> {
    supported_release(&process::read(Command::new(godot).arg("--version"))?)
}

/// Turns `4.6.3.stable.official.7d41c59c4` into the release's tag, `4.6.3-stable`.
fn supported_release(output: &str) -> Result<String> {
    let version = output.lines().last().unwrap_or_default();
    let parts: Vec<_> = version.split('.').collect();
    let numbers: Vec<u32> = parts.iter().map_while(|part| part.parse().ok()).collect();
    let (&[major, minor, ..], Some(status)) = (&numbers[..], parts.get(numbers.len())) else {
        anyhow::bail!("it is not Godot: its version is {version:?}");
    };
    ensure!((major, minor) >= OLDEST, "it is Godot {major}.{minor}, and Theatre needs 4.5 or later");
    Ok(format!("{}-{status}", parts[..numbers.len()].join(".")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_version_gives_the_tag_of_its_release() {
        for (version, expected) in [
            ("4.7", "4.7-stable"),
            ("4.7.0", "4.7-stable"),
            ("4.5.1-stable", "4.5.1-stable"),
            ("4.8-rc1", "4.8-rc1"),
            ("4.4", "it is Godot 4.4, and Theatre needs 4.5 or later"),
            ("latest", "give a version such as 4.7, 4.6.3 or 4.8-rc1"),
        ] {
            assert_eq!(tag_of(version).unwrap_or_else(|error| error.to_string()), expected);
        }
    }

    #[test]
    fn only_godot_4_5_and_later_is_accepted() {
        for (output, expected) in [
            ("4.6.3.stable.debian4.6.3+ds-2", "4.6.3-stable"),
            ("a warning\n4.5.stable.mono.official.876b2", "4.5-stable"),
            ("4.10.rc1.official", "4.10-rc1"),
            ("4.4.1.stable.official", "it is Godot 4.4, and Theatre needs 4.5 or later"),
            ("git 2.47", "it is not Godot: its version is \"git 2.47\""),
        ] {
            let answer = supported_release(output).unwrap_or_else(|error| error.to_string());
            assert_eq!(answer, expected);
        }
    }
}
