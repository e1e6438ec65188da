//! Finds where two clips differ.

use std::cmp::Reverse;

use serde_json::Value;
use theatre_clips::{Info, Reader, sql};
use theatre_core::json::exact_number;
use theatre_schema::{Divergence, Error, ErrorCode, Replayed, Result};
use theatre_storage::spool::SECRET_MASK;
use theatre_storage::store::Store;

use super::causes::causes;
use super::recorded::Gaps;
use crate::clips::{Clips, entries, read};
use crate::isolation;
use crate::project::Project;

/// Once two runs diverge, they differ in more and more values, which is slow to compare. So the search for the first
/// difference takes this many frames at a time, and stops at the first window that has one.
const WINDOW_FRAMES: usize = 600;

/// Selects the nodes at a path, or the nodes with a script. If both are empty, it selects all nodes.
#[derive(Clone, Default)]
pub(crate) struct Nodes {
    pub(crate) path: String,
    pub(crate) script: String,
}

impl Nodes {
    pub(crate) fn is_all(&self) -> bool {
        self.path.is_empty() && self.script.is_empty()
    }

    pub(crate) fn parameters(&self, (from, to): (i32, i32)) -> Vec<(&'static str, Value)> {
        let (node, script) = (self.path.as_str().into(), self.script.as_str().into());
        vec![("from", from.into()), ("to", to.into()), ("node", node), ("script", script)]
    }
}

struct Comparison<'a> {
    clip: &'a Reader,
    other: Info,
    frames: (i32, i32),
    ignore: Vec<String>,
    /// A regular expression for the folders that are removed from paths before they are compared.
    folders: String,
    /// A regular expression for the secrets, which are masked before texts are compared.
    secrets: String,
}

/// Compares the clips `was` and `now` over the frames that both have, up to `last`.
pub(crate) async fn compare(
    project: Project,
    clips: Clips<'_>,
    was: &str,
    now: &str,
    last: Option<i32>,
    ignore: Vec<String>,
) -> Result<Replayed> {
    read(clips.open_with_other(was, now).await?, move |clip| {
        let comparison = Comparison::of(&project, clip, last, ignore)?;
        let mut differences = comparison.differences(&Nodes::default(), comparison.frames)?.into_iter();
        let mut replayed = comparison.report(&project, differences.next())?;
        replayed.later = differences.collect();
        if replayed.first_divergence.is_some() {
            match comparison.rows(sql::REPLAY_FURTHEST, &Nodes::default(), comparison.frames) {
                Err(too_large) if too_large.code() == ErrorCode::LimitExceeded => {
                    replayed.notes.push("The runs differ in too much to find where they are furthest apart.".into());
                }
                furthest => replayed.furthest = furthest?.pop(),
            }
        }
        Ok(replayed)
    })
    .await
}

/// Finds only the first difference. If there is one, this also finds the first difference among `nodes`.
pub(crate) async fn first_differences(
    project: Project,
    clips: Clips<'_>,
    was: &str,
    now: &str,
    last: i32,
    nodes: Nodes,
) -> Result<(Replayed, Option<Divergence>)> {
    read(clips.open_with_other(was, now).await?, move |clip| {
        let comparison = Comparison::of(&project, clip, Some(last), Vec::new())?;
        let first = comparison.first(&Nodes::default(), comparison.frames.0)?;
        let among_nodes = match &first {
            Some(first) if !nodes.is_all() => comparison.first(&nodes, first.frame)?,
            first => first.clone(),
        };
        Ok((comparison.report(&project, first)?, among_nodes))
    })
    .await
}

impl<'a> Comparison<'a> {
    fn of(project: &Project, clip: &'a Reader, last: Option<i32>, ignore: Vec<String>) -> Result<Self> {
        let other: Info = clip.one("FROM other.clip", &[])?;
        let from = clip.info.first_frame.max(other.first_frame);
        let to = clip.info.last_frame.min(other.last_frame).min(last.unwrap_or(i32::MAX));
        if from > to {
            let range = |info: &Info| format!("{} to {}", info.first_frame, info.last_frame);
            let ranges = format!("They hold frames {} and {}.", range(&clip.info), range(&other));
            return Err(Error::invalid("The clips have no frame in common.").suggest(ranges));
        }
        let (folders, secrets) = (isolation::folders_pattern(project), secrets_pattern(project));
        Ok(Self { clip, other, frames: (from, to), ignore, folders, secrets })
    }

    fn rows(&self, query: &str, nodes: &Nodes, frames: (i32, i32)) -> Result<Vec<Divergence>> {
        let mut parameters = nodes.parameters(frames);
        parameters.push(("ignore", self.ignore.clone().into()));
        if query == sql::REPLAY_DIVERGENCE {
            parameters.extend([("folders", self.folders.as_str().into()), ("secrets", self.secrets.as_str().into())]);
            parameters.push(("late", [self.clip.info.late_properties(), self.other.late_properties()].concat().into()));
        }
        let rows: Vec<Value> = self.clip.rows_without_deadline(query, &parameters)?;
        let dimensions = self.clip.info.dimensions;
        entries("Divergence", rows.into_iter().map(|row| with_vectors_as_lists(row, dimensions)).collect())
    }

    /// The earliest few differences. A range that needs too much memory is split in two.
    fn differences(&self, nodes: &Nodes, (from, to): (i32, i32)) -> Result<Vec<Divergence>> {
        match self.rows(sql::REPLAY_DIVERGENCE, nodes, (from, to)) {
            Err(too_large) if too_large.code() == ErrorCode::LimitExceeded && from < to => {
                let middle = from.midpoint(to);
                let earlier = self.differences(nodes, (from, middle))?;
                if earlier.is_empty() { self.differences(nodes, (middle + 1, to)) } else { Ok(earlier) }
            }
            found => found,
        }
    }

    fn first(&self, nodes: &Nodes, from: i32) -> Result<Option<Divergence>> {
        let to = self.frames.1;
        let mut windows =
            (from..=to).step_by(WINDOW_FRAMES).map(|start| (start, to.min(start + WINDOW_FRAMES as i32 - 1)));
        windows
            .find_map(|window| self.differences(nodes, window).map(|all| all.into_iter().next()).transpose())
            .transpose()
    }

    fn report(&self, project: &Project, first_divergence: Option<Divergence>) -> Result<Replayed> {
        let (clip, (from, to)) = (self.clip, self.frames);
        let gaps: Gaps = clip.one(sql::REPLAY_GAPS, &[("to", to.into())])?;
        let gap_note = |frame| {
            format!("From frame {frame} the source was not sampled in full, so only its recorded values were compared.")
        };
        let causes = first_divergence.iter().flat_map(|first| causes(project, clip, &self.other, &gaps, first));
        Ok(Replayed {
            identical: Some(first_divergence.is_none()),
            frame_range: vec![from, to],
            likely_causes: causes.collect(),
            first_divergence,
            notes: gaps.sampling.map(gap_note).into_iter().collect(),
            source_clip_id: clip.info.clip_id.clone(),
            ..Replayed::default()
        })
    }
}

/// A regular expression that matches the mask and each remembered secret, in every form that a game masks, as it
/// appears in JSON.
fn secrets_pattern(project: &Project) -> String {
    let mut forms = vec![SECRET_MASK.to_owned()];
    for text in Store::of(&project.state).remembered_secrets() {
        if !text.chars().all(char::is_alphabetic) {
            forms.extend([text.to_lowercase(), text.to_uppercase()]);
        }
        forms.push(text);
    }
    forms.sort_by_key(|form| Reverse(form.len()));
    let plain_or_escaped = |character: char| {
        if character.is_ascii_alphanumeric() {
            return character.to_string();
        }
        let in_uri: String = character.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
        format!(r"(?:{in_uri}|\\*\x{{{:X}}})", u32::from(character))
    };
    forms.iter().map(|form| form.chars().map(plain_or_escaped).collect()).collect::<Vec<String>>().join("|")
}

/// Writes a row's vectors as lists. Numbers keep every digit, since the difference may be in the last one.
fn with_vectors_as_lists(mut row: Value, dimensions: i32) -> Value {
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
