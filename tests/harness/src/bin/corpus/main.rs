//! `cargo xtask corpus DIR`: tries Theatre on copies of other people's projects.

mod anomalies;
mod folder_state;
mod games;
mod harmless;
mod moves;
mod plain;
mod played;
mod real_input;
mod scenes;
mod stepped;
mod syntax;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use theatre_harness::Project;
use theatre_harness::route::Route;
use walkdir::WalkDir;

/// Prints each fault that it finds in the projects and then its counts, and returns the number of faults.
type Check = fn(&[PathBuf], &Options) -> usize;

const CHECKS: &[(&str, Check)] = &[
    ("syntax", |projects, _| syntax::check(projects)),
    ("scenes", |projects, _| scenes::check(projects)),
    ("moves", |projects, _| moves::check(projects)),
    ("games", |projects, _| games::check(projects)),
    ("plain", |projects, _| plain::check(projects)),
    ("stepped", |projects, options| stepped::check(projects, options.play_seconds.unwrap_or(120))),
    ("played", |projects, options| played::check(projects, options.play_seconds.unwrap_or(6), options.from_editor)),
    ("anomalies", |projects, _| anomalies::check(projects)),
    ("traces", |projects, _| traces::check(projects)),
    ("harmless", |projects, options| harmless::check(projects, options.explore_seconds)),
];

/// Tries Theatre on a copy of every Godot project in a folder. The folder is left as it is.
#[derive(Parser)]
struct Options {
    /// Folders to search for projects
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// The one check to run [default: all]
    #[arg(long, value_parser = CHECKS.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    only: Option<String>,
    /// How long the `harmless` check lets `explore` run on each game
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..=86400))]
    explore_seconds: u32,
    /// How many seconds of game time each game is played for [default: 120 in `stepped`, and 6 in `played`]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=86400))]
    play_seconds: Option<u64>,
    /// Has the `played` check start each game with F5 in the editor
    #[arg(long)]
    from_editor: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let Options { folders, only, .. } = &options;
    if let Some(empty) = folders.iter().find(|folder| projects_in(folder).is_empty()) {
        eprintln!("There is no project.godot in or below {}.", empty.display());
        return ExitCode::from(2);
    }
    let projects: Vec<_> = folders.iter().flat_map(|folder| projects_in(folder)).collect();
    if let Some(error) = projects.iter().find_map(|project| Route::read(project).err()) {
        eprintln!("{error:#}.");
        return ExitCode::from(2);
    }
    let chosen = CHECKS.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name));
    let faults: usize = chosen.map(|(_, check)| check(&projects, &options)).sum();
    if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn projects_in(folder: &Path) -> Vec<PathBuf> {
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(visible).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.join("project.godot").is_file()).collect()
}

/// But for what Godot has to make beside an asset that was never imported: its `.import` file, and a table's translations.
fn changed_files(before: &BTreeMap<String, Vec<u8>>, project: &Project) -> BTreeSet<String> {
    let after = project.files();
    let is_import =
        |path: &str| !before.contains_key(path) && (path.ends_with(".import") || path.ends_with(".translation"));
    let is_changed = |path: &&String| before.get(*path) != after.get(*path) && !is_import(path);
    before.keys().chain(after.keys()).filter(is_changed).cloned().collect()
}
