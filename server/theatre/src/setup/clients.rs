//! The MCP clients: where each keeps a project's servers, and in what form.

use std::{env, fs};

use anyhow::{Context, Result};
use clap::ValueEnum;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value, json};
use theatre_api::Project;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::plan::Plan;

const SERVER: &str = "theatre";
/// By default Codex gives a call 60 s, and a first import or a long step can take longer.
const CODEX_TIMEOUT_SECONDS: i64 = 600;
/// Codex passes these variables on only when asked. A game on Linux needs them for its window, its sound and its saves.
const CODEX_VARIABLES: [&str; 6] =
    ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Client {
    /// Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// Cursor
    Cursor,
    /// VS Code
    Vscode,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
}

impl Client {
    pub(super) fn file(self) -> &'static str {
        match self {
            Self::Claude => ".mcp.json",
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    fn servers_key(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    pub(super) fn first_step(self) -> &'static str {
        match self {
            Self::Claude => "Start Claude Code in the project's folder, and approve the theatre server.",
            Self::Cursor => "Open the project's folder in Cursor, and turn on the theatre server in its MCP settings.",
            Self::Vscode => "Open the project's folder in VS Code, and start the theatre server (MCP: List Servers).",
            Self::Codex => "Start Codex in the project's folder, and trust the folder.",
            Self::Gemini => "Start Gemini CLI in the project's folder, and trust the folder.",
        }
    }

    /// The clients whose configuration mentions Theatre, each with its entry or with the reason why its file cannot be
    /// read.
    pub(super) fn configured(project: &Project) -> impl Iterator<Item = (Self, Result<Value>)> {
        Self::value_variants().iter().filter_map(|client| {
            let text = fs::read_to_string(project.root.join(client.file())).ok()?;
            let entry = text.contains(SERVER).then(|| client.parse_entry(text.trim_start_matches('\u{feff}')))?;
            Some((*client, entry.transpose()?))
        })
    }

    fn parse_entry(self, text: &str) -> Result<Option<Value>> {
        let document = match self {
            Self::Codex => Some(toml::from_str(text)?),
            _ => parse_json(text)?.to_serde_value(),
        };
        Ok(document.and_then(|document: Value| document.get(self.servers_key())?.get(SERVER).cloned()))
    }

    /// Adds the server to the client's configuration. The user's own additions to the entry are kept, and so are their
    /// arguments to `serve`.
    pub(super) fn configure(self, plan: &mut Plan) -> Result<()> {
        let wanted = self.entry()?;
        let change = |text: &str| {
            let present = self.parse_entry(text)?.unwrap_or_default();
            let mut wanted = wanted.clone();
            wanted.retain(|key, value| match key.as_str() {
                "args" => !present[key].as_array().is_some_and(|args| args.contains(&json!("serve"))),
                "env" => present[key]["GODOT_PATH"] != value["GODOT_PATH"],
                "command" => present[key] != *value,
                _ => present[key].is_null(),
            });
            match self {
                _ if wanted.is_empty() => Ok(text.into()),
                Self::Codex => add_to_toml(text, &wanted),
                _ => add_to_json(text, self.servers_key(), &wanted),
            }
        };
        plan.edit(self.file(), "set up the MCP server `theatre`", change, &|text| self.strip(text))
    }

    fn entry(self) -> Result<Map<String, Value>> {
        let on_path = which::which(SERVER).ok().and_then(|found| dunce::canonicalize(found).ok());
        let executable = dunce::canonicalize(env::current_exe()?)?;
        // The bare name also works for whoever else clones the project.
        let command =
            if on_path.as_ref() == Some(&executable) { SERVER.into() } else { executable.display().to_string() };
        // Cursor and VS Code promise no working directory. The other clients start a server in their own.
        let entry = match self {
            Self::Claude => json!({"type": "stdio", "command": command, "args": ["serve"]}),
            Self::Cursor | Self::Vscode => {
                json!({"type": "stdio", "command": command, "args": ["serve", "--project", "${workspaceFolder}"]})
            }
            Self::Codex => json!({
                "command": command,
                "args": ["serve"],
                "tool_timeout_sec": CODEX_TIMEOUT_SECONDS,
                "env_vars": CODEX_VARIABLES,
            }),
            Self::Gemini => json!({"command": command, "args": ["serve"]}),
        };
        with_godot(entry)
    }

    pub(super) fn strip(self, text: &str) -> Result<String> {
        if self.parse_entry(text)?.is_none() {
            return Ok(text.into());
        }
        let key = self.servers_key();
        if self == Self::Codex {
            let mut document: DocumentMut = text.parse()?;
            document[key].as_table_like_mut().and_then(|servers| servers.remove(SERVER));
            return Ok(document.to_string());
        }
        let root = parse_json(text)?;
        let servers = root.object_value().and_then(|top| top.object_value(key));
        servers.and_then(|servers| servers.get(SERVER)).into_iter().for_each(|entry| entry.remove());
        let text = root.to_string();
        let is_bare = text.split_whitespace().collect::<String>() == format!("{{\"{key}\":{{}}}}");
        Ok(if is_bare { String::new() } else { text })
    }
}

/// Returns a configuration for any client. It has full paths, so it depends on no working directory and no PATH.
pub(super) fn generic_configuration(project: &Project) -> Result<Value> {
    let command = dunce::canonicalize(env::current_exe()?)?.display().to_string();
    let entry = json!({"command": command, "args": ["serve", "--project", project.root.display().to_string()]});
    Ok(json!({"mcpServers": {SERVER: with_godot(entry)?}}))
}

fn with_godot(mut entry: Value) -> Result<Map<String, Value>> {
    if let Some(given) = env::var_os("GODOT_PATH").filter(|given| !given.is_empty()) {
        let path = std::path::absolute(which::which(&given).unwrap_or(given.into()))?;
        entry["env"] = json!({"GODOT_PATH": path.display().to_string()});
    }
    Ok(serde_json::from_value(entry)?)
}

/// Comments and trailing commas are common in these files. Anything looser is a mistake to report.
fn parse_json(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

fn add_to_json(text: &str, servers_key: &str, entry: &Map<String, Value>) -> Result<String> {
    let root = parse_json(text)?;
    let top = root.object_value_or_create().context("it is not a JSON object")?;
    merge_json(&child(&child(&top, servers_key)?, SERVER)?, entry)?;
    Ok(root.to_string())
}

fn child(parent: &CstObject, key: &str) -> Result<CstObject> {
    parent.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))
}

fn merge_json(object: &CstObject, entries: &Map<String, Value>) -> Result<()> {
    for (key, value) in entries {
        let text = |value: &Value| CstInputValue::from(value.as_str().unwrap_or_default());
        let value = match value {
            Value::Object(inner) => {
                merge_json(&child(object, key)?, inner)?;
                continue;
            }
            Value::Array(items) => CstInputValue::Array(items.iter().map(text).collect()),
            other => text(other),
        };
        match object.get(key) {
            Some(property) => property.set_value(value),
            None => drop(object.append(key, value)),
        }
    }
    Ok(())
}

fn add_to_toml(text: &str, entry: &Map<String, Value>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    merge_toml(table(table(document.as_table_mut(), Client::Codex.servers_key())?, SERVER)?, entry)?;
    Ok(document.to_string())
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` is not a table"))
}

fn merge_toml(parent: &mut dyn TableLike, entries: &Map<String, Value>) -> Result<()> {
    for (key, value) in entries {
        match value {
            Value::Object(inner) => merge_toml(table(parent, key)?, inner)?,
            // Strings, integers and lists are written the same way in JSON and in TOML.
            other => drop(parent.insert(key, Item::Value(other.to_string().parse()?))),
        }
    }
    Ok(())
}
