//! `theatre <tool> ['JSON']`: one call, with the payload that MCP would give.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Command};
use serde_json::{Map, Value};
use theatre_api::{Progress, Server, ToolResult};
use theatre_core::catalog;
use theatre_schema::{Error, ErrorCode, Image, Result};
use theatre_storage::files::create_file;
use theatre_storage::id::new_id;
use tokio_util::sync::CancellationToken;

pub(super) fn subcommands() -> impl Iterator<Item = Command> {
    catalog::callable_names().filter_map(|name| {
        let (tool, operation) = catalog::find(name).ok()?;
        let help = |action: &theatre_schema::tools::Action| match operation {
            None if !tool.selector.is_empty() => format!("\"{}\": \"{}\"  {}", tool.selector, action.name, action.help),
            _ => action.help.into(),
        };
        let actions = operation.map_or(tool.actions, std::slice::from_ref);
        let listing: Value = serde_json::from_str(tool.listing).ok()?;
        let description = listing["description"].as_str()?;
        let summary = description.lines().next()?.split(". ").next()?.trim_end_matches('.');
        let arguments = "The arguments, as an object [default: standard input, unless that is a terminal]";
        let command = Command::new(name)
            .about(summary.to_owned())
            .long_about(description.lines().next()?.to_owned())
            .hide(operation.is_some())
            .after_help(actions.iter().map(help).collect::<Vec<_>>().join("\n\n"))
            .arg(Arg::new("JSON").help(arguments));
        Some(command)
    })
}

pub(super) async fn run(server: Arc<Server>, name: &str, matches: &ArgMatches) -> anyhow::Result<ExitCode> {
    let outcome = match arguments(matches) {
        Ok(arguments) => server.call_tool(name, arguments, progress(), CancellationToken::new()).await,
        Err(error) => ToolResult::failure(&error),
    };
    let code = match outcome.error {
        None => 0,
        Some(ErrorCode::InvalidArgument) => 2,
        Some(_) => 1,
    };
    print(&server, outcome).map(|()| ExitCode::from(code))
}

pub(super) fn print(server: &Server, mut outcome: ToolResult) -> anyhow::Result<()> {
    if let Some(image) = outcome.images.first() {
        outcome.json["image_path"] = save(server, image)?.into();
    }
    Ok(writeln!(io::stdout(), "{}", outcome.json)?)
}

pub(super) fn progress() -> Progress {
    Arc::new(|message| eprintln!("{message}"))
}

pub(super) fn arguments(matches: &ArgMatches) -> Result<Map<String, Value>> {
    let text = match matches.get_one::<String>("JSON") {
        Some(text) if text != "-" => text.clone(),
        None if io::stdin().is_terminal() => String::new(),
        _ => io::read_to_string(io::stdin()).map_err(|cause| Error::invalid(format!("Standard input: {cause}")))?,
    };
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(Map::new()),
        text => serde_json::from_str(text).map_err(|cause| {
            Error::invalid(format!("The arguments are not a JSON object: {cause}."))
                .suggest(r#"Quote them, as in '{"action":"list"}', or pipe them in."#)
        }),
    }
}

fn save(server: &Server, image: &Image) -> Result<String> {
    let extension = image.mime_type.trim_start_matches("image/");
    let path = server.project()?.state_folder("images")?.join(new_id("image")).with_extension(extension);
    create_file(&path, &image.data).map_err(Error::io(&path))?;
    Ok(path.display().to_string())
}
