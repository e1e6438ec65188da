//! The static checks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use theatre_fetch::{files, process};

use crate::fetch::{Fetcher, Tool};
use crate::{cargo, codegen, platforms};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Check {
    /// The formatting of all Rust
    Rustfmt,
    /// The generated files that are kept in git
    Codegen,
    /// The style of all GDScript
    Gdlint,
    /// The types in GDScript outside tests/, as Godot checks them
    Types,
    /// Clippy on all Rust, with warnings as errors
    Clippy,
    /// Clippy on the product's Rust for Windows, macOS and Linux on ARM
    Platforms,
}

/// The GDScript warnings that fail the type check.
const TYPE_WARNINGS: [&str; 5] =
    ["untyped_declaration", "unsafe_call_argument", "unsafe_cast", "unsafe_method_access", "unsafe_property_access"];

/// Runs the checks, or all if none is named, and goes on past those that fail.
pub(crate) fn run(fetcher: &Fetcher, checks: &[Check]) -> Result<()> {
    let checks = if checks.is_empty() { Check::value_variants() } else { checks };
    let mut failed = Vec::new();
    for check in checks {
        let value = check.to_possible_value().context("a check has no name")?;
        eprintln!("Checking: {}", value.get_name());
        if let Err(error) = run_one(fetcher, *check) {
            eprintln!("error: {error:#}");
            failed.push(value.get_name().to_owned());
        }
    }
    ensure!(failed.is_empty(), "failed checks: {}", failed.join(", "));
    Ok(())
}

fn run_one(fetcher: &Fetcher, check: Check) -> Result<()> {
    let root = crate::root();
    match check {
        Check::Rustfmt => {
            process::run(cargo::command("fmt").args(["--all", "--check"])).context("run `cargo fmt --all`")
        }
        Check::Codegen => codegen::run(true),
        Check::Gdlint => {
            let mut gdlint = Command::new(fetcher.gdlint()?);
            process::run(gdlint.current_dir(&root).args(scripts(&root)?))
        }
        Check::Types => check_types(&fetcher.tool(Tool::Godot)?, &root),
        Check::Clippy => {
            let arguments = ["--workspace", "--all-targets", "--", "-D", "warnings"];
            process::run(cargo::command("clippy").args(arguments))
        }
        Check::Platforms => platforms::lint(fetcher),
    }
}

/// Every GDScript file in the checkout that is neither hidden nor in a target folder.
fn scripts(root: &Path) -> Result<Vec<PathBuf>> {
    let mut scripts = files::list_skipping(root, |path| {
        let name = path.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b".") || path.join("CACHEDIR.TAG").exists()
    })?;
    scripts.retain(|path| path.extension().is_some_and(|extension| extension == "gd"));
    Ok(scripts)
}

/// Compiles the scripts outside tests/ in a scratch project. The extension is left out of it, because
/// they must also compile for a user whose library is missing.
fn check_types(godot: &Path, root: &Path) -> Result<()> {
    let project = tempfile::tempdir()?;
    let project = project.path();
    let mut copied = Vec::new();
    for file in scripts(root)?.iter().filter(|file| !file.starts_with("tests")) {
        files::copy(&root.join(file), &project.join(file))?;
        copied.push(format!("res://{}", files::with_slashes(file)));
    }
    // Addons are exempt from warnings by default: Godot 4.5 and 4.6 each have a setting for that.
    let mut settings = String::from(
        "config_version=5\n[debug]\ngdscript/warnings/exclude_addons=false\n\
         gdscript/warnings/directory_rules={}\n",
    );
    settings.extend(TYPE_WARNINGS.map(|warning| format!("gdscript/warnings/{warning}=2\n")));
    files::write(&project.join("project.godot"), settings)?;

    let engine = || {
        let mut engine = Command::new(godot);
        engine.args(["--headless", "--path"]).arg(project);
        engine
    };
    // Importing registers the scripts' class names.
    process::read(engine().arg("--import"))?;
    let mut load = engine();
    load.args(["--script", "res://build-tools/xtask/src/load_scripts.gd", "--"]);
    process::read(load.args(&copied).stderr(Stdio::inherit())).context("scripts have type errors")?;
    eprintln!("{} scripts compile", copied.len());
    Ok(())
}
