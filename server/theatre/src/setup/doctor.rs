//! `theatre doctor`: a line for each check, and a fix for each that fails.

use std::env::consts::{ARCH, OS};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use theatre_api::{Project, SelfTest, SelfTestOutcome, installation};
use theatre_schema::VERSION;
use theatre_storage::settings::Settings;

use super::addons;
use super::clients::Client;
use super::project_file::{self, Plugin};
use crate::logging;

#[derive(Default)]
struct Report {
    problems: usize,
}

impl Report {
    fn check(&mut self, subject: &str, outcome: Result<impl Display>) {
        match outcome {
            Ok(state) => println!("ok    {subject:<11} {state}"),
            Err(problem) => {
                self.problems += 1;
                println!("FAIL  {subject:<11} {}", format!("{problem:#}").replace('\n', &format!("\n{:18}", "")));
            }
        }
    }

    /// Prints a line about something optional, which does not count as a problem.
    fn note(&self, subject: &str, text: impl Display) {
        println!("note  {subject:<11} {text}");
    }
}

pub(super) async fn run(folder: Option<PathBuf>) -> ExitCode {
    let mut report = Report::default();
    let executable = std::env::current_exe().map(|path| format!("{VERSION} for {OS} on {ARCH}, {}", path.display()));
    report.check("Theatre", executable.map_err(Into::into));
    let project = Project::locate(folder.as_deref());
    match &project {
        Ok(project) => examine(&mut report, project).await,
        Err(_) if folder.is_none() => {
            report.note("Project", "None is in this folder or above it, so none was checked.")
        }
        Err(error) => report.check("Project", Err::<&str, _>(error.clone().into())),
    }
    if let Err(problem) = try_sample_game(&mut report, project.as_ref().ok()).await {
        report.check("Sample game", Err::<&str, _>(problem));
    }
    match report.problems {
        0 => println!("\nNo problems."),
        1 => println!("\n1 problem."),
        count => println!("\n{count} problems."),
    }
    ExitCode::from(u8::from(report.problems > 0))
}

async fn examine(report: &mut Report, project: &Project) {
    let usable = project_file::check(project).and_then(|()| Ok(project.state_folder("")?));
    report.check("Project", usable.map(|_| project.root.display()));
    report.note("Log", format!("{} ({} sets the level)", logging::file(project).display(), logging::LEVEL_VARIABLE));
    let settings = Settings::load(&project.root).map_err(Into::into);
    report.check("stage.toml", settings.map(|read| if read.text.is_empty() { "the defaults" } else { "valid" }));
    examine_addons(report, project);
    let clients: Vec<_> = Client::configured(project).collect();
    if clients.is_empty() {
        report
            .note("Agent", "No client is set up in this folder. Run `theatre mcp`, unless yours is set up elsewhere.");
    }
    for (client, entry) in clients {
        let state = entry.and_then(|entry| check_entry(project, &entry)).map(|()| client.file());
        report.check("Agent", state.context(client.file()));
    }
    for reached in installation::check_games(project).await {
        report.check("Game", reached.map_err(Into::into));
    }
}

async fn try_sample_game(report: &mut Report, project: Option<&Project>) -> Result<()> {
    let test = SelfTest::new(project)?;
    let running = test.run(project, |part, outcome| match outcome {
        SelfTestOutcome::Passed(shown) => report.check(part, Ok(shown)),
        SelfTestOutcome::Failed(problem) => report.check(part, Err::<&str, _>(anyhow!(problem))),
        SelfTestOutcome::Needs(other) => report.note(part, format!("Not tried, because the check `{other}` failed.")),
    });
    let has_finished = tokio::select! {
        () = running => true,
        Ok(()) = tokio::signal::ctrl_c() => false,
    };
    test.remove().await?;
    ensure!(has_finished, "The checks were interrupted.");
    Ok(())
}

fn examine_addons(report: &mut Report, project: &Project) {
    let enabled = project.setting("editor_plugins/enabled").unwrap_or_default();
    let is_on = |plugin: Plugin| enabled.contains(&plugin.entry());
    let has_autoload = project.setting("autoload/StageRuntime").is_some();
    let is_there = project.root.join(Plugin::Stage.folder()).exists() && !addons::is_foreign(project, Plugin::Stage);
    if !is_there && !has_autoload {
        return report.note("Addons", "Not installed. Agents do without; for F9 and the dock, run `theatre init`.");
    }
    let outdated = addons::outdated(project);
    let state = match outdated.as_slice() {
        [] => Ok(VERSION),
        [(path, _), rest @ ..] => {
            let verb = if rest.is_empty() { "is".into() } else { format!("and {} more are", rest.len()) };
            Err(anyhow!("{path} {verb} missing, or not from this Theatre. Run `theatre deploy`."))
        }
    };
    report.check("Addons", state);
    for plugin in addons::plugins() {
        let name = plugin.name();
        if !is_on(plugin) {
            report.note("Plugin", format!("{name} is off. Run `theatre enable --{name}`."));
        } else if plugin == Plugin::Stage && !has_autoload {
            let problem = anyhow!("The StageRuntime autoload is missing. Run `theatre enable --stage`.");
            report.check("Plugin", Err::<&str, _>(problem));
        } else {
            report.check("Plugin", Ok(format!("{name} is on")));
        }
    }
    if project.setting("theatre/stage/connection/auto_start").is_some_and(|value| value == "false") {
        report.note("Plugin", "theatre/stage/connection/auto_start is off, so games that you start are not recorded.");
    }
}

fn check_entry(project: &Project, entry: &serde_json::Value) -> Result<()> {
    let named = [&entry["command"], &entry["env"]["GODOT_PATH"]];
    // The client fills in variables such as ${userHome}.
    for program in named.into_iter().filter_map(|name| name.as_str()).filter(|name| !name.contains('$')) {
        let found = which::which_in(program, std::env::var_os("PATH"), &project.root).is_ok();
        ensure!(found || Path::new(program).is_dir(), "there is no `{program}` on this computer. Run `theatre mcp`.");
    }
    ensure!(entry["command"].is_string(), "the server `theatre` has no command. Run `theatre mcp`.");
    Ok(())
}
