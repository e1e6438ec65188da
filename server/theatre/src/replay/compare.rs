//! Where two recordings differ, and why they may.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use theatre_clips::{Info, Reader, sql};
use theatre_core::json::exact_number;
use theatre_schema::spool::SpoolDir;
use theatre_schema::{Divergence, Error, Replayed, Result};

use crate::clips::{Clips, entries, read};
use crate::engine::sources;
use crate::project::Project;

const NAMED_FILES: usize = 3;
/// What a seed and a fixed step do not govern, and how to say so.
const UNREPEATABLE: [(&str, &str); 4] = [
    (r"Time\.get_(ticks|unix_time|datetime|time)", "The real clock is read in"),
    (
        r"RandomNumberGenerator\.new\(|new (System\.)?Random\(",
        "A random generator, which needs a seed of its own, is made in",
    ),
    (
        r"Thread\.new\(|WorkerThreadPool|load_threaded_request|HTTPRequest|MultiplayerPeer",
        "Threads or the network are used in",
    ),
    (r"user://", "Saved data, which may have changed since the run began, is used in"),
];

#[derive(Deserialize)]
struct Gaps {
    inputs: Option<i32>,
    sampling: Option<i32>,
}

/// Over the frames that both have, up to `last`.
pub(crate) async fn compare(
    clips: Clips<'_>,
    was: &str,
    now: &str,
    last: Option<i32>,
    ignore: Vec<String>,
) -> Result<Replayed> {
    let project = clips.client.project()?;
    read(clips.open_with_other(was, now).await?, move |clip| {
        let other: Info = clip.one("FROM other.clip", &[])?;
        let from = clip.info.first_frame.max(other.first_frame);
        let to = clip.info.last_frame.min(other.last_frame).min(last.unwrap_or(i32::MAX));
        if from > to {
            let range = |info: &Info| format!("{} to {}", info.first_frame, info.last_frame);
            return Err(Error::invalid("The clips have no frame in common.").suggest(format!(
                "They hold frames {} and {}.",
                range(&clip.info),
                range(&other)
            )));
        }
        let parameters = [("from", from.into()), ("to", to.into()), ("ignore", ignore.into())];
        let rows: Vec<Value> = clip.rows(sql::REPLAY_DIVERGENCE, &parameters)?;
        let rows = rows.into_iter().map(|row| tidy(row, clip.info.dimensions)).collect();
        let mut differences = entries::<Divergence>("Divergence", rows)?.into_iter();
        let first_divergence = differences.next();
        let gaps: Gaps = clip.one(sql::REPLAY_GAPS, &parameters)?;
        let thinned =
            |frame| format!("From frame {frame} the source was not sampled in full; what it has was compared.");
        Ok(Replayed {
            identical: Some(first_divergence.is_none()),
            frame_range: vec![from, to],
            likely_causes: if first_divergence.is_some() { causes(&project, clip, &other, &gaps) } else { Vec::new() },
            first_divergence,
            later: differences.collect(),
            notes: gaps.sampling.map(thinned).into_iter().collect(),
            source_clip_id: clip.info.clip_id.clone(),
            ..Replayed::default()
        })
    })
    .await
}

/// Numbers keep every digit, since the difference may be in the last.
fn tidy(mut row: Value, dimensions: i32) -> Value {
    let is_vector = ["position", "rotation_deg", "scale", "velocity"].iter().any(|name| row["property"] == *name);
    let is_flat = dimensions == 2 && row["property"] != "rotation_deg";
    for side in ["was", "now"] {
        let number = |part: &Value| part.as_f64().map_or(part.clone(), exact_number);
        row[side] = match row[side].take() {
            Value::Object(axes) if is_vector => axes.values().take(if is_flat { 2 } else { 3 }).map(number).collect(),
            other => other,
        };
    }
    row
}

/// The likeliest first.
fn causes(project: &Project, clip: &Reader, other: &Info, gaps: &Gaps) -> Vec<String> {
    let info = &clip.info;
    let window = |headless| if headless { "headless" } else { "in a window" };
    let mut causes = Vec::new();
    if let Some(files) = changed_files(project, info) {
        causes.push(format!("Changed since the source's run began: {files}."));
    }
    if info.scene != other.scene {
        causes.push(format!("The scenes are {} and {}.", info.scene, other.scene));
    }
    if info.seed != other.seed {
        causes.push("The runs did not have the same seed.".into());
    }
    if !info.fixed_step || !other.fixed_step {
        let clocked = "`_process`, timers, tweens and `randomize()`";
        causes.push(format!("One run was played in real time, where {clocked} follow the clock."));
    }
    if info.headless != other.headless {
        let (was, now) = (window(info.headless), window(other.headless));
        causes.push(format!("One ran {was} and the other {now}, which changes visibility notifiers and the mouse."));
    }
    if info.godot_version != other.godot_version {
        causes.push(format!("Godot was {} and is {}.", info.godot_version, other.godot_version));
    }
    if let Some(frame) = gaps.inputs {
        causes.push(format!("The source lacks its input from frame {frame} on."));
    }
    if causes.is_empty() {
        causes = unrepeatable_code(project);
    }
    causes
}

fn changed_files(project: &Project, info: &Info) -> Option<String> {
    let began = SpoolDir::of(&project.state, &info.game_id).header().map(|header| header.started_unix_ms as u64);
    let saved =
        || project.state.path("clips").join(format!("{}.duckdb", info.clip_id)).metadata().ok()?.modified().ok();
    let since = began.map(|unix_ms| UNIX_EPOCH + Duration::from_millis(unix_ms)).or_else(saved)?;
    let files = sources(project, &["gd", "cs", "tscn", "scn", "tres", "res", "godot"]).into_iter();
    let changed =
        files.filter(|(_, path)| path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time > since));
    listed(changed.map(|(name, _)| name).collect())
}

fn unrepeatable_code(project: &Project) -> Vec<String> {
    let own = sources(project, &["gd", "cs"]).into_iter().filter(|(name, _)| !name.starts_with("res://addons/"));
    let scripts: Vec<_> = own.map(|(name, path)| (name, fs::read_to_string(path).unwrap_or_default())).collect();
    let cause = |(pattern, wording): &(&str, &str)| {
        let pattern = Regex::new(pattern).ok()?;
        let place = |(name, text): &(String, String)| {
            text.lines().position(|line| pattern.is_match(line)).map(|line| format!("{name}:{}", line + 1))
        };
        Some(format!("{wording} {}.", listed(scripts.iter().filter_map(place).collect())?))
    };
    UNREPEATABLE.iter().filter_map(cause).collect()
}

fn listed(names: Vec<String>) -> Option<String> {
    let shown = names.get(..names.len().min(NAMED_FILES)).filter(|shown| !shown.is_empty())?.join(", ");
    Some(if names.len() > NAMED_FILES { format!("{shown} and {} more", names.len() - NAMED_FILES) } else { shown })
}
