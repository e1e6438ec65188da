//! Downloads and unpacks apt's packages, which needs no root and changes no installed package.
//! apt checks their signatures.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use indicatif::ProgressIterator;
use theatre_fetch::{files, process};

/// Unpacks the packages and all that they depend on into `folder/root`, and returns that path.
/// They come from `source`, which is a line of a `sources.list`, or else from this machine's own sources.
pub(super) fn unpack(folder: &Path, source: Option<&str>, packages: &[&str]) -> Result<PathBuf> {
    let (state, root) = (folder.join("apt"), folder.join("root"));
    let debs = download(&state, source, packages)?;
    eprintln!("Unpacking {} packages", debs.len());
    for deb in debs.iter().progress() {
        process::run(Command::new("dpkg-deb").arg("-x").arg(deb).arg(&root))?;
    }
    fs::remove_dir_all(state)?;
    Ok(root)
}

/// Runs apt with a state of its own in `state`, where nothing counts as installed.
fn download(state: &Path, source: Option<&str>, packages: &[&str]) -> Result<Vec<PathBuf>> {
    for folder in ["lists/partial", "cache/archives/partial", "empty"] {
        fs::create_dir_all(state.join(folder))?;
    }
    fs::write(state.join("status"), "")?;
    let mut paths = vec![("State::Lists", "lists"), ("State::status", "status"), ("Cache", "cache")];
    if let Some(source) = source {
        fs::write(state.join("sources.list"), source)?;
        paths.extend([("Etc::SourceList", "sources.list"), ("Etc::SourceParts", "empty")]);
        paths.extend([("Etc::Preferences", "empty/preferences"), ("Etc::PreferencesParts", "empty")]);
    }

    let apt = || {
        let mut apt = Command::new("apt-get");
        for (option, path) in &paths {
            apt.arg(format!("-oDir::{option}={}", state.join(path).display()));
        }
        // Run as root, apt would download as a user who cannot write to the cache.
        apt.args(["-oDebug::NoLocking=1", "-oAPT::Sandbox::User=root"]);
        apt
    };
    // Among a machine's own sources there is often a broken one that these packages do not need.
    process::run(apt().arg("update").args(source.map(|_| "--error-on=any")))?;
    let install = ["install", "-y", "--download-only", "--no-install-recommends"];
    process::run(apt().args(install).args(packages))?;

    let archives = state.join("cache/archives");
    let mut debs = files::list(&archives)?;
    debs.retain(|file| file.extension().is_some_and(|extension| extension == "deb"));
    Ok(debs.iter().map(|deb| archives.join(deb)).collect())
}
