//! Packs a release: an archive of the program, packages for npm and `cargo binstall`, and a zip of the addons.

mod binstall;
mod npm;
#[expect(dead_code, reason = "`binstall` compiles it as a program of its own")]
mod unpacker;

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use sha2::{Digest, Sha256};
use theatre_fetch::{duckdb, files, process};
use zip::CompressionMethod;

use crate::archive::{self, Format};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Args)]
pub(crate) struct Options {
    /// Pack this `theatre` binary instead of making a release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Where to put the packages [default: dist/ in the checkout]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Skip compression, which is slow: the archive is then a plain .tar or a stored .zip
    #[arg(long)]
    uncompressed: bool,
}

pub(crate) fn run(options: Options) -> Result<()> {
    let root = crate::root();
    let binary = options.binary.map_or_else(crate::build_release, Ok)?;
    ensure!(binary.is_file(), "{} is not a file", binary.display());

    let program = tempfile::tempdir()?;
    let theatre = program.path().join(format!("theatre{EXE_SUFFIX}"));
    files::copy(&binary, &theatre)?;
    let library = duckdb::library()?;
    for file in [library.clone(), root.join("LICENSE"), root.join("README.md")] {
        files::copy_into(&file, program.path())?;
    }
    let duckdb_licence = program.path().join("LICENSE-DuckDB");
    files::copy(&duckdb::package()?.join("LICENSE"), &duckdb_licence)?;

    let addons = tempfile::tempdir()?;
    deploy_addons(&theatre, &addons.path().join("addons"))?;

    let (tar, zip) = if options.uncompressed {
        (Format::Tar, Format::Zip(CompressionMethod::Stored))
    } else {
        (Format::TarGz, Format::Zip(CompressionMethod::Deflated))
    };
    let out = options.out.unwrap_or_else(|| root.join("dist"));
    let pack = |folder: &Path, top: &str, name: &str, format: Format| {
        let package = out.join(format!("{name}.{}", format.extension()));
        eprintln!("Packing {name}");
        archive::pack(folder, top, format, &package)?;
        write_checksum(&package)?;
        println!("{}", package.display());
        anyhow::Ok(())
    };
    // The Asset Library's installer drops a zip's top folder, so `addons/` lies one below it.
    for (name, folder, format) in
        [("theatre", &program, if cfg!(windows) { zip } else { tar }), ("theatre-addons", &addons, zip)]
    {
        let name = format!("{name}-{VERSION}-{OS}-{ARCH}");
        pack(folder.path(), &name, &name, format)?;
    }
    let name = binstall::name()?;
    pack(binstall::folder(&theatre, &library)?.path(), &name, &name, tar)?;
    pack(program.path(), "package", &npm::write_platform_package(program.path())?, tar)?;
    let launcher = tempfile::tempdir()?;
    pack(launcher.path(), "package", &npm::write_launcher_package(launcher.path())?, tar)
}

/// Writes the checksum beside the package, in the format that `sha256sum --check` reads.
fn write_checksum(package: &Path) -> Result<()> {
    let (digest, name) = (Sha256::digest(fs::read(package)?), package.file_name().unwrap_or_default());
    files::write(&package.with_added_extension("sha256"), format!("{digest:x}  {}\n", name.display()))
}

/// Has the binary write its own addons, so that the zip holds the same files as `theatre deploy` writes.
fn deploy_addons(theatre: &Path, to: &Path) -> Result<()> {
    let project = tempfile::tempdir()?;
    files::write(&project.path().join("project.godot"), "config_version=5\n")?;
    let mut deploy = Command::new(theatre);
    process::read(deploy.arg("deploy").arg(project.path()).arg("--yes"))
        .context("the packed binary cannot deploy its addons")?;
    let addons = project.path().join("addons");
    ensure!(addons.is_dir(), "`theatre deploy` wrote no addons");
    for file in files::list(&addons)? {
        files::copy(&addons.join(&file), &to.join(&file))?;
    }
    Ok(())
}
