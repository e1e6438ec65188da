//! Records the sample game, and then replays and traces its clip, with the tools that an agent calls.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::sample::PLAYED_SCRIPT;
use crate::server::Server;

/// The statement of the sample that the trace has to find.
const SCORING: &str = "score += 1";
/// The thread ends long before this.
const MAX_FRAMES: u32 = 100_000;
/// The slow game is judged after this many frames. One of them must then have had a delta of at least `SLOW_DELTA` seconds.
const SLOW_FRAMES: u64 = 8;
const SLOW_DELTA: f64 = 0.04;
const POLL: Duration = Duration::from_millis(100);
const CHANGED_VARIABLES: &str = "SELECT name FROM properties GROUP BY name HAVING count(*) > 1";

pub(super) async fn record(server: &Arc<Server>) -> Result<String> {
    call(server, "game", json!({"action": "launch", "headless": true, "saves": "empty"})).await?;
    let inputs = json!([{"frame": 10, "action": "ui_accept"}]);
    let pressed = call(server, "game_step", json!({"frames": 20, "inputs": inputs, "sample": ["score"]})).await?;
    ensure!(pressed["samples"]["score"]["value"] == 1, "The game did not get its input once: {pressed}");
    let waited = call(server, "game_step", json!({"frames": MAX_FRAMES, "until": "has_thread_ended"})).await?;
    ensure!(waited["stopped_by"] == "until", "The game's thread did not end: {waited}");
    let clip_id = call(server, "clips", json!({"action": "save"})).await?["clip_id"].take();
    call(server, "game", json!({"action": "stop"})).await?;
    let changed = call(server, "clips_sql", json!({"clip_id": clip_id, "sql": CHANGED_VARIABLES})).await?;
    for name in ["score", "microseconds", "roll", "has_thread_ended"] {
        let is_recorded = changed["rows"].as_array().is_some_and(|rows| rows.contains(&json!([name])));
        ensure!(is_recorded, "The clip lacks the changes of the variable `{name}`.");
    }
    Ok("a sample game was launched, given input, saved as a clip and queried".into())
}

pub(super) async fn replay(server: &Arc<Server>) -> Result<String> {
    let replayed = call(server, "replay", json!({"action": "run"})).await?;
    if let Some(difference) = replayed.get("first_divergence") {
        let [frame, name, was, now] = ["frame", "property", "was", "now"].map(|key| &difference[key]);
        bail!("The replay was not identical. In frame {frame}, {name} was {was} in the clip and {now} in the replay.");
    }
    ensure!(replayed["identical"] == true, "The replay could not be compared with its clip: {replayed}");
    Ok("identical, with a clock, random numbers and a thread".into())
}

pub(super) async fn trace(server: &Arc<Server>) -> Result<String> {
    let line = 1 + PLAYED_SCRIPT.lines().position(|line| line.trim() == SCORING).context("The sample never scores.")?;
    let traced = call(server, "trace", json!({"action": "writes", "node": "/root/Main", "property": "score"})).await?;
    let write = traced["writes"].as_array().into_iter().flatten().find(|write| write["now"] == 1);
    let is_found = write.is_some_and(|write| write["line"] == line && write["text"] == SCORING);
    ensure!(is_found, "The trace did not name line {line}, which changes the score. It said: {}", traced["verdict"]);
    Ok("found the line that changed a variable".into())
}

/// Theatre sets a frame's length in the engine's own timer, which another build of Godot may lay out differently.
pub(super) async fn pace(server: &Arc<Server>) -> Result<String> {
    let launch =
        json!({"action": "launch", "scene": "res://slow.tscn", "headless": true, "frozen": false, "saves": "empty"});
    call(server, "game", launch).await?;
    let longest_delta = loop {
        let state =
            call(server, "spatial_action", json!({"action": "eval", "expression": "[frames, longest_delta]"})).await?;
        match &state["details"]["value"] {
            value if value[0].as_u64() >= Some(SLOW_FRAMES) => break value[1].as_f64().unwrap_or_default(),
            _ => tokio::time::sleep(POLL).await,
        }
    };
    call(server, "game", json!({"action": "stop"})).await?;
    ensure!(longest_delta >= SLOW_DELTA, "The frames of a slow game had a delta of at most {longest_delta:.3} s.");
    Ok("a slow frame got a longer delta".into())
}

async fn call(server: &Arc<Server>, tool: &str, arguments: Value) -> Result<Value> {
    let name = [tool, arguments["action"].as_str().unwrap_or_default()].join(" ");
    let arguments = serde_json::from_value(arguments)?;
    let result = server.call_tool_for_all_pages(tool, arguments, Arc::new(|_progress| ())).await;
    let message = result.json["error"]["message"].as_str().unwrap_or_default();
    ensure!(result.error.is_none(), "`{}` failed. {message}", name.trim_end());
    Ok(result.json)
}
