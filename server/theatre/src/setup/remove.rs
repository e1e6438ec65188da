//! `theatre remove`.

use std::fs;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use theatre_api::installation;
use theatre_storage::spool::SpoolDir;

use super::clients::Client;
use super::plan::Plan;
use super::{addons, project_file, rules};

const NAMED_CALLERS: usize = 5;

pub(super) fn run(mut plan: Plan) -> Result<()> {
    ensure!(plan.confirmed || io::stdin().is_terminal(), "With no terminal to ask in, `theatre remove` needs --yes.");
    let project = plan.project.clone();
    addons::remove(&mut plan);
    let mut plugins = addons::plugins();
    plugins.retain(|plugin| !addons::is_foreign(&project, *plugin));
    plan.undo(project_file::FILE, "take out the plugins, the autoload and Stage's settings", &|text| {
        project_file::strip(text, &plugins)
    })?;
    for &client in Client::value_variants() {
        plan.undo(client.file(), "take out the MCP server `theatre`", &|text| client.strip(text))?;
        plan.undo(rules::place(client).0, "take out the guidance for agents", &|text| rules::strip(client, text))?;
    }
    warn_of_callers(&mut plan);
    plan.apply()?;

    let state = project.state.path("");
    let has_clips = fs::read_dir(project.state.path("clips"))
        .is_ok_and(|clips| clips.flatten().any(|clip| clip.path().extension().is_some_and(|end| end == "duckdb")))
        || SpoolDir::all(&project.state).iter().any(|run| !run.claims().is_empty());
    if has_clips {
        println!("Kept .theatre/, which has clips. Delete it if you do not need them.");
    } else if fs::read_dir(project.state.path("bin")).is_ok_and(|mut bin| bin.next().is_some()) {
        println!(
            "Kept .theatre/, because .theatre/bin holds files that Director deleted. Delete it if you do not need them."
        );
    } else if installation::is_in_use(&project) {
        println!("Kept .theatre/, which a running Godot is using. Delete it afterwards.");
    } else if state.exists() {
        fs::remove_dir_all(state).context("Cannot delete .theatre/")?;
        println!("Deleted .theatre/, which had no clips.");
    }
    Ok(())
}

/// Warns about each script that uses the autoload, since it will not compile without it.
pub(super) fn warn_of_callers(plan: &mut Plan) {
    for path in installation::autoload_users(&plan.project, "StageRuntime").iter().take(NAMED_CALLERS) {
        let warning = "is left for you to edit: it uses StageRuntime, and will fail without it";
        plan.describe(path.trim_start_matches("res://"), warning);
    }
}
