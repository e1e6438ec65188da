//! The commands that set up a project, a client and this computer.

mod addons;
mod clients;
mod doctor;
pub(crate) mod install;
mod plan;
mod project_file;
mod remove;
mod rules;

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use theatre_api::{Project, installation};
use theatre_schema::Renderer;
use theatre_storage::state_dir::StateDir;

use self::clients::Client;
use self::plan::Plan;
use self::project_file::Plugin;

const RELOAD_ADVICE: &str = "If the project is open in Godot, reload it: Project > Reload Current Project.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Set a project up: copy the addons in, enable them, and configure your agent
    ///
    /// This is `deploy`, `enable` and `mcp` in one. It keeps everything else in the files that it edits, and can be
    /// repeated. `theatre remove` undoes it. In an empty folder it makes a new project first.
    Init {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        clients: Clients,
    },
    /// Copy this version's addons into a project, as after an update
    Deploy(Target),
    /// Turn the editor plugins on or off in project.godot
    Enable {
        #[command(flatten)]
        target: Target,
        /// Stage and its StageRuntime autoload [default: both plugins]
        #[arg(long)]
        stage: bool,
        /// Director [default: both plugins]
        #[arg(long)]
        director: bool,
        /// Turn them off
        #[arg(long)]
        disable: bool,
    },
    /// Add the server to your agent's MCP configuration for a project
    ///
    /// If GODOT_PATH is set, it is written there too, since clients do not all pass their environment on.
    Mcp {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        clients: Clients,
        /// Write nothing, and print an entry with full paths, for any other client or folder
        #[arg(long, conflicts_with_all = ["client", "yes"])]
        print: bool,
    },
    /// Write a page that teaches your agent the workflows and the clip tables
    Rules {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        clients: Clients,
    },
    /// Take Theatre out of a project, and leave its files as they were
    ///
    /// Edits that you have made since are kept, and so are stage.toml and saved clips.
    Remove(Target),
    /// Copy this program to your bin folder
    Install {
        /// The folder [default: ~/.local/bin; on Windows, %LOCALAPPDATA%\Programs\Theatre]
        #[arg(long, value_name = "DIR")]
        dir: Option<PathBuf>,
    },
    /// Check Godot, the project, the addons and the agent's configuration, and name each fix
    ///
    /// It also tries recording, replay, trace and isolation on a sample game, which works outside a project too.
    /// Exits with 1 if something is broken.
    Doctor {
        /// The Godot project [default: the nearest folder with a project.godot]
        #[arg(value_name = "PROJECT")]
        folder: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct Target {
    /// The Godot project [default: the nearest folder with a project.godot]
    #[arg(value_name = "PROJECT")]
    folder: Option<PathBuf>,
    /// Do not ask before changing files
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
pub(crate) struct Clients {
    /// Whose files to write; several may be named [default: those that have Theatre already, or else claude]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    client: Vec<Client>,
}

impl Target {
    fn plan(&self, project: Option<PathBuf>) -> Result<Plan> {
        let project = Project::locate(self.folder.as_deref().or(project.as_deref()))?;
        project_file::check(&project)?;
        Ok(Plan::new(project, self.yes))
    }

    /// A folder with nothing but hidden files, such as `.git`, counts as empty.
    fn plan_or_create(&self, project: Option<PathBuf>) -> Result<Plan> {
        let given = self.folder.as_deref().or(project.as_deref());
        let folder = given.unwrap_or(Path::new("."));
        let is_hidden = |entry: DirEntry| entry.file_name().to_string_lossy().starts_with('.');
        let is_empty = folder.read_dir().is_ok_and(|entries| entries.flatten().all(is_hidden));
        if !is_empty || Project::locate(given).is_ok() {
            return self.plan(project);
        }
        let root = dunce::canonicalize(folder)?;
        let settings = installation::first_settings(&root, "", Renderer::ForwardPlus);
        let mut plan = Plan::new(Project { state: StateDir::of(&root), root }, self.yes);
        plan.put(project_file::FILE, Some(settings.into()));
        plan.describe(project_file::FILE, "make a new project");
        Ok(plan)
    }
}

impl Clients {
    fn chosen(self, project: &Project) -> Vec<Client> {
        let configured = Client::configured(project).map(|(client, _)| client).collect();
        [self.client, configured].into_iter().find(|clients| !clients.is_empty()).unwrap_or(vec![Client::Claude])
    }
}

pub(crate) async fn run(command: Command, project: Option<PathBuf>) -> Result<ExitCode> {
    match command {
        Command::Init { target, clients } => init(target.plan_or_create(project)?, clients).await?,
        Command::Deploy(target) => {
            let mut plan = target.plan(project)?;
            addons::deploy(&mut plan)?;
            plan.apply_and_say(RELOAD_ADVICE)?;
        }
        Command::Enable { target, stage, director, disable } => {
            let chosen = [(Plugin::Stage, stage || !director), (Plugin::Director, director || !stage)];
            let plugins: Vec<_> = chosen.into_iter().filter_map(|(plugin, wanted)| wanted.then_some(plugin)).collect();
            enable(target.plan(project)?, &plugins, !disable)?;
        }
        Command::Mcp { target, print: true, .. } => {
            println!("{:#}", clients::generic_configuration(&target.plan(project)?.project)?)
        }
        Command::Mcp { target, clients, .. } => {
            let mut plan = target.plan(project)?;
            let clients = clients.chosen(&plan.project);
            clients.iter().try_for_each(|client| client.configure(&mut plan))?;
            plan.apply_and_say(&clients.iter().map(|client| client.first_step()).collect::<Vec<_>>().join("\n"))?;
        }
        Command::Rules { target, clients } => {
            let mut plan = target.plan(project)?;
            clients.chosen(&plan.project).into_iter().try_for_each(|client| rules::write(&mut plan, client))?;
            plan.apply_and_say("Your agent reads it when it next starts.")?;
        }
        Command::Remove(target) => remove::run(target.plan(project)?)?,
        Command::Install { dir } => install::run(dir)?,
        Command::Doctor { folder } => return Ok(doctor::run(folder.or(project)).await),
    }
    Ok(ExitCode::SUCCESS)
}

async fn init(mut plan: Plan, clients: Clients) -> Result<()> {
    let project = plan.project.clone();
    let clients = clients.chosen(&project);
    addons::deploy(&mut plan)?;
    project_file::switch(&mut plan, &addons::plugins(), true)?;
    clients.iter().try_for_each(|client| client.configure(&mut plan))?;
    let mut steps = vec!["Open the project in Godot, or reload it if it is open."];
    steps.extend(clients.iter().map(|client| client.first_step()));
    steps.push("Press F5 and play. When something goes wrong, press F9 and ask your agent what happened.");
    let numbered: Vec<_> = steps.iter().zip(1..).map(|(step, number)| format!("  {number}. {step}")).collect();
    plan.apply_and_say(&format!("Next:\n{}", numbered.join("\n")))?;
    if let Err(error) = installation::find_godot(&project).await {
        println!("\nYour agent cannot launch the game yet. {error} Then run `theatre mcp`.");
    }
    Ok(())
}

fn enable(mut plan: Plan, plugins: &[Plugin], on: bool) -> Result<()> {
    for plugin in plugins.iter().filter(|_| on) {
        let folder = plugin.folder();
        ensure!(plan.project.root.join(&folder).is_dir(), "The project has no {folder}. Run `theatre deploy` first.");
    }
    project_file::switch(&mut plan, plugins, on)?;
    if !on && plugins.contains(&Plugin::Stage) {
        remove::warn_of_callers(&mut plan);
    }
    plan.apply_and_say(RELOAD_ADVICE)
}
