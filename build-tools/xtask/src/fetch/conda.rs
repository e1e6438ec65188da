//! Installs packages from conda-forge, which has Python, Node.js and Rust for every platform and needs no root.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use theatre_fetch::{Cache, download, files, process};

const MICROMAMBA_SITE: &str = "https://github.com/mamba-org/micromamba-releases/releases/download";
const MICROMAMBA_VERSION: &str = "2.9.0-0";

/// Creates an environment once, with `arguments` for `micromamba create`, and returns its root folder.
pub(super) fn environment(cache: &Cache, name: &str, arguments: &[String]) -> Result<PathBuf> {
    let entry = cache.entry(name, |folder| {
        let micromamba = which::which("micromamba").or_else(|_| download_micromamba(cache, MICROMAMBA_SITE));
        let mut create = Command::new(micromamba.context("micromamba is not on PATH")?);
        create.args(["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]);
        // Otherwise micromamba keeps its downloads in the user's home folder.
        create.arg("--root-prefix").arg(folder.join("micromamba"));
        process::run(create.arg("--prefix").arg(folder.join("root")).args(arguments))
    })?;
    Ok(entry.join("root"))
}

/// Installs one package, such as `nodejs=22`, and returns the folder of its programs.
pub(super) fn programs(cache: &Cache, package: &str) -> Result<PathBuf> {
    let root = environment(cache, &package.replace('=', "-"), &[package.into()])?;
    Ok(if cfg!(windows) { root } else { root.join("bin") })
}

fn download_micromamba(cache: &Cache, site: &str) -> Result<PathBuf> {
    let program = |folder: &Path| folder.join(format!("micromamba{EXE_SUFFIX}"));
    let url = format!("{site}/{MICROMAMBA_VERSION}/micromamba-{}", platform()?);
    let entry = cache.entry(&format!("micromamba-{MICROMAMBA_VERSION}"), |folder| {
        download::verified(&url, download::text(&format!("{url}.sha256"))?.trim(), &program(folder))?;
        files::make_executable(&program(folder))
    })?;
    Ok(program(&entry))
}

fn platform() -> Result<&'static str> {
    Ok(match (OS, ARCH) {
        ("linux", "x86_64") => "linux-64",
        ("linux", "aarch64") => "linux-aarch64",
        ("macos", "x86_64") => "osx-64",
        ("macos", "aarch64") => "osx-arm64",
        // Windows on ARM runs these programs by emulation.
        ("windows", _) => "win-64",
        _ => bail!("micromamba has no release for {OS} on {ARCH}"),
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use sha2::{Digest, Sha256};
    use theatre_fetch::test_server::{response, serve};

    use super::*;

    #[test]
    fn micromamba_is_kept_only_if_it_has_its_published_checksum() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let cache = Cache::new(scratch.path().into());
        let path = format!("/{MICROMAMBA_VERSION}/micromamba-{}", platform()?);
        let checksum = format!("{:x}", Sha256::digest(b"program"));
        let site = |program: &[u8]| {
            serve(vec![(path.clone(), response(program)), (format!("{path}.sha256"), response(checksum.as_bytes()))])
        };
        let error = format!("{:#}", download_micromamba(&cache, &site(b"altered")).unwrap_err());
        assert!(error.contains("wrong checksum"), "{error}");

        let program = download_micromamba(&cache, &site(b"program"))?;
        assert_eq!(fs::read(&program)?, b"program");
        assert_eq!(which::which(&program)?, program);
        Ok(())
    }
}
