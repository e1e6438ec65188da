//! Turns a tool's name and JSON arguments into the action that they mean and its encoded request.

use prost::Message;
use serde_json::{Map, Value};
use theatre_schema::tools::{Action, TOOLS, Tool};
use theatre_schema::{CommonParams, Error, Result, Suite, decode, did_you_mean};

use crate::json;

/// Some clients add this to every call.
const CLIENT_NOISE: &str = "task_progress";

/// A call whose action is known, and whose own arguments are still JSON.
pub struct Invocation {
    pub tool: &'static Tool,
    pub action: &'static Action,
    pub common: CommonParams,
    pub arguments: Map<String, Value>,
}

/// Every name that can be called: the tools, and Director's operations by themselves.
pub fn callable_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name).chain(operations().map(|(_, action)| action.name))
}

/// The tool of this name, or the tool and action of this Director operation.
pub fn find(name: &str) -> Result<(&'static Tool, Option<&'static Action>)> {
    let tool = TOOLS.iter().find(|tool| tool.name == name).map(|tool| (tool, None));
    let operation = || operations().find(|(_, action)| action.name == name);
    tool.or_else(|| operation().map(|(tool, action)| (tool, Some(action)))).ok_or_else(|| {
        Error::invalid(format!("There is no tool `{name}`."))
            .suggest(did_you_mean(name, callable_names()).unwrap_or("List the tools to see their names.".into()))
    })
}

fn operations() -> impl Iterator<Item = (&'static Tool, &'static Action)> {
    let director = TOOLS.iter().filter(|tool| tool.suite == Suite::Director && !tool.selector.is_empty());
    director.flat_map(|tool| tool.actions.iter().map(move |action| (tool, action)))
}

impl Invocation {
    pub fn resolve(name: &str, mut arguments: Map<String, Value>) -> Result<Self> {
        arguments.retain(|key, value| key != CLIENT_NOISE && (!value.is_null() || key == "value"));
        let (tool, named) = find(name)?;
        let action = match named {
            Some(action) => action,
            None if tool.selector.is_empty() => &tool.actions[0],
            None => select(tool, arguments.shift_remove(tool.selector))?,
        };
        let common = action.common_params.iter().filter_map(|key| arguments.shift_remove_entry(*key));
        let common = json::parse("CommonParams", common.collect(), &[])?;
        Ok(Self { tool, action, common: decode(&common.encode_to_vec())?, arguments })
    }

    /// Validates the arguments, fills in the defaults and encodes the request.
    pub fn request(&self) -> Result<Vec<u8>> {
        let request = json::parse(self.action.request, self.arguments.clone(), self.action.common_params)?;
        Ok(request.encode_to_vec())
    }
}

fn select(tool: &'static Tool, choice: Option<Value>) -> Result<&'static Action> {
    let names = || tool.actions.iter().map(|action| action.name);
    let valid = format!("It is one of: {}.", names().collect::<Vec<_>>().join(", "));
    let Some(choice) = choice else {
        return Err(Error::invalid(format!("`{}` needs `{}`.", tool.name, tool.selector)).suggest(valid));
    };
    let typed = choice.as_str().map_or_else(|| choice.to_string(), |text| text.trim().to_lowercase());
    let meant = |action: &&Action| action.name == typed || action.aliases.contains(&typed.as_str());
    tool.actions.iter().find(meant).ok_or_else(|| {
        let hint = did_you_mean(&typed, names()).map_or(String::new(), |hint| hint + " ");
        Error::invalid(format!("`{}` has no {} `{typed}`.", tool.name, tool.selector)).suggest(hint + &valid)
    })
}
