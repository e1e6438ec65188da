//! Finds or fetches the programs that the tests and the linters need, and records where they are.

mod apt;
mod conda;
mod debian;
mod godot;
mod godot_release;
mod node;
mod python;
mod rust;
mod x11;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use theatre_fetch::{Cache, files};

/// A program that the test harness looks up in `.deps/tools.json`.
#[derive(Clone, Copy)]
pub(crate) enum Tool {
    Godot,
    DuckdbCli,
    ReleaseTemplate,
    /// A Python that has MCP's official SDK.
    PythonClient,
    /// A `node_modules` that has MCP's official SDK.
    TypescriptClient,
}

impl Tool {
    pub(crate) const ALL: [Self; 5] =
        [Self::Godot, Self::DuckdbCli, Self::ReleaseTemplate, Self::PythonClient, Self::TypescriptClient];

    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Godot => "godot",
            Self::DuckdbCli => "duckdb_cli",
            Self::ReleaseTemplate => "release_template",
            Self::PythonClient => "python_client",
            Self::TypescriptClient => "typescript_client",
        }
    }
}

pub(crate) struct Fetcher {
    cache: Cache,
    /// The checkout's `.deps` folder.
    deps: PathBuf,
}

impl Fetcher {
    pub(crate) fn new() -> Result<Self> {
        let cache = dirs::cache_dir().context("this user has no cache folder")?;
        Ok(Self { cache: Cache::new(cache.join("theatre")), deps: crate::root().join(".deps") })
    }

    /// Finds or fetches a tool, and records its path.
    pub(crate) fn tool(&self, tool: Tool) -> Result<PathBuf> {
        let path = match tool {
            Tool::Godot => godot::editor(&self.cache)?,
            // This is older than the library on purpose, because clips must open in the CLI that people have.
            Tool::DuckdbCli => python::program(&self.cache, "duckdb-cli", "1.5.6", "duckdb")?,
            Tool::ReleaseTemplate => godot::release_template(&self.cache)?,
            Tool::PythonClient => python::program(&self.cache, "mcp", "2.4.1", "python")?,
            Tool::TypescriptClient => node::modules(&self.cache, "@modelcontextprotocol/sdk", "1.32.3")?,
        };
        self.record(tool.key(), serde_json::to_value(&path)?)?;
        Ok(path)
    }

    /// Fetches the programs that the tests run by name, unless they are on `PATH`.
    /// The test harness puts the recorded folders in front of `PATH`.
    pub(crate) fn test_programs(&self) -> Result<()> {
        let mut folders = Vec::from_iter(node::fetch_if_missing(&self.cache)?);
        let x11 = x11::fetch_if_missing(&self.cache).map(|folder| folders.extend(folder));
        self.record("program_folders", serde_json::to_value(folders)?)?;
        x11
    }

    fn record(&self, key: &str, value: Value) -> Result<()> {
        let record = self.deps.join("tools.json");
        let recorded = fs::read(&record).unwrap_or_default();
        let mut tools: Map<String, Value> = serde_json::from_slice(&recorded).unwrap_or_default();
        tools.insert(key.into(), value);
        files::write(&record, format!("{:#}\n", Value::Object(tools)))
    }

    pub(crate) fn gdlint(&self) -> Result<PathBuf> {
        python::program(&self.cache, "gdtoolkit", "4.5.0", "gdlint")
    }

    /// Returns the root folder of a Rust toolchain that has these targets, and downloads it if necessary.
    pub(crate) fn fetch_toolchain(&self, targets: &[&str]) -> Result<PathBuf> {
        rust::toolchain(&self.cache, targets)
    }
}
