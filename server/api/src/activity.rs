//! Shows the person what their agent is doing: in the editor's dock, through
//! `.theatre/activity.json`, and in the window of a game that they are playing.

use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use theatre_core::catalog::Invocation;
use theatre_schema::{AnnounceRequest, Error, Suite};
use theatre_storage::files::replace_file;
use theatre_storage::time::unix_ms;

use crate::arguments::ShownArguments;
use crate::call::CallContext;
use crate::project::Project;
use crate::work::blocking;

const KEPT_CALLS: usize = 30;
const SUMMARY_CHARS: usize = 160;
const ANNOUNCE_DEADLINE: Duration = Duration::from_millis(500);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Activity {
    calls: Vec<Entry>,
    watches: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// When the call ended, in Unix seconds.
    time: i64,
    text: String,
    /// Empty if the call succeeded.
    error: String,
}

/// Adds the call to the activity list. A failure to do so is only logged, and never fails the call.
pub(crate) async fn report(call: &CallContext<'_>, invocation: &Invocation, error: Option<&Error>) {
    let Some(project) = call.project().ok().filter(|project| project.root.join("addons/stage").is_dir()) else {
        return;
    };
    let shown = ShownArguments::of(&invocation.arguments);
    let text = summary(invocation, &shown);
    if invocation.action.writes && error.is_none() {
        for game in call.games.used().iter().filter(|game| game.run.launch.is_none()) {
            let _ = game.ask_within(AnnounceRequest { text: text.clone() }, ANNOUNCE_DEADLINE).await;
        }
    }
    let error = error.map_or(String::new(), |error| shown.message(&error.to_string()));
    let entry = Entry { time: unix_ms() / 1000, text, error };
    let watches = if call.server.client.transient { None } else { Some(call.server.observing.watch_lines()) };
    if let Err(error) = blocking(move || append(&project, entry, watches)).await {
        tracing::warn!("The call could not be reported to the dock: {error}");
    }
}

/// The file is not locked, so if two calls end at the same instant, one may be missing from it.
fn append(project: &Project, entry: Entry, watches: Option<Vec<String>>) -> Result<(), Error> {
    let path = project.state_folder("")?.join("activity.json");
    let mut activity: Activity = serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
    activity.calls.push(entry);
    activity.calls.drain(..activity.calls.len().saturating_sub(KEPT_CALLS));
    activity.watches = watches.unwrap_or(activity.watches);
    replace_file(&path, &serde_json::to_vec(&activity).map_err(Error::internal)?).map_err(Error::io(&path))
}

/// A line that describes the call, such as `teleport Player [0,5,0]`.
fn summary(Invocation { tool, action, .. }: &Invocation, shown: &ShownArguments) -> String {
    let name = match tool.selector {
        "" => tool.name.into(),
        _ if tool.suite == Suite::Director || tool.name == "spatial_action" => action.name.into(),
        _ => format!("{} {}", tool.name, action.name),
    };
    let values = shown.values.iter().map(|(key, value)| match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => format!("{key}={value}"),
        _ => value.to_string(),
    });
    let whole = [name].into_iter().chain(values).collect::<Vec<String>>().join(" ");
    let on_one_line = whole.split_whitespace().collect::<Vec<_>>().join(" ");
    on_one_line.chars().take(SUMMARY_CHARS).collect()
}
