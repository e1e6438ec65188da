//! The command line.

mod clips;
mod explore;
mod scenarios;
mod tool;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use theatre_api::{Client, Server};
use theatre_schema::Suite;

use crate::{logging, mcp, setup};

/// Eyes, hands and a memory for AI agents in Godot 4 projects.
#[derive(Parser)]
#[command(name = "theatre", version, arg_required_else_help = true)]
struct Cli {
    /// The Godot project [default: the nearest folder with a project.godot]
    #[arg(long, global = true, env = "THEATRE_PROJECT_DIR", value_name = "DIR")]
    project: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    /// Print a completion script for your shell
    ///
    /// For example: theatre completions bash > ~/.local/share/bash-completion/completions/theatre
    Completions { shell: clap_complete::Shell },
    /// Serve the tools over MCP, on standard input and output
    Serve {
        /// Offer just one of the two suites
        #[arg(long)]
        only: Option<Only>,
    },
    /// Run SQL on a clip or the running game
    Sql(clips::Sql),
    /// Write clips as Parquet, partitioned by clip
    Export(clips::Export),
    /// Run scenario tests, headless
    Test(scenarios::Options),
}

#[derive(Clone, Copy, ValueEnum)]
enum Only {
    Stage,
    Director,
}

/// The whole command line, with a subcommand for each tool.
fn command() -> clap::Command {
    Cli::command().subcommands(tool::subcommands()).mut_subcommand(explore::NAME, explore::with_options)
}

fn for_command(project: Option<PathBuf>) -> Arc<Server> {
    Server::new(Client::of_command(project), None)
}

pub(crate) async fn run() -> anyhow::Result<ExitCode> {
    let matches = command().get_matches();
    let client = if matches.subcommand_name() == Some("serve") { Client::of_session } else { Client::of_command };
    logging::start(client(matches.get_one("project").cloned()))?;
    if let Some((name, arguments)) = matches.subcommand().filter(|(name, _)| !Command::has_subcommand(name)) {
        let server = for_command(matches.get_one("project").cloned());
        return match name {
            explore::NAME => explore::run(server, arguments).await,
            _ => tool::run(server, name, arguments).await,
        };
    }
    let Cli { project, command } = Cli::from_arg_matches(&matches)?;
    match command {
        Command::Setup(command) => return setup::run(command, project).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self::command(), "theatre", &mut script);
            std::io::Write::write_all(&mut std::io::stdout(), &script)?;
        }
        Command::Sql(sql) => sql.run(&for_command(project)).await?,
        Command::Export(export) => export.run(&for_command(project)).await?,
        Command::Test(options) => return scenarios::run(&for_command(project), options).await,
        Command::Serve { only } => {
            let only = only.map(|only| match only {
                Only::Stage => Suite::Stage,
                Only::Director => Suite::Director,
            });
            mcp::serve(Server::new(Client::of_session(project), only)).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
