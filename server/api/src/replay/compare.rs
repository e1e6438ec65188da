//! Finds where two runs differ: by their checksums from the first frame on, and value by value in the frames that both
//! clips hold.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::{Value, json};
use theatre_checksum::{Aspect, Exclusions, LAYOUT_PROPERTIES};
use theatre_clips::{Info, Reader, sql};
use theatre_core::json::exact_number;
use theatre_schema::{Divergence, Error, ErrorCode, Replayed, Result};
use theatre_state::matching::REPLAY_IDS;
use theatre_storage::spool::SECRET_MASK;
use theatre_storage::store::Store;

use super::ClipPair;
use super::causes::causes;
use super::frame_ranges::FrameRanges;
use super::recorded::Gaps;
use super::whole_run::WholeRun;
use crate::clips::{Clips, entries, read};
use crate::isolation;
use crate::project::Project;

/// Once two runs diverge, they differ in more and more values, which is slow to compare. So the search for the first
/// difference begins with a window of frames that has about this many changes, and doubles it up to `MOST_CHANGES`.
const FIRST_WINDOW_CHANGES: i64 = 100_000;
const MOST_CHANGES: i64 = 2_000_000;
const MOST_LATER: usize = 3;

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
    /// The frames that both clips hold. The first is after the last if there are none.
    frames: (i32, i32),
    unsampled: FrameRanges,
    other_has_gaps: bool,
    /// If `other` is a replay of `clip`, the ids above this one in `REPLAY_IDS` are its own, and all others are shared.
    last_shared_id: Option<i32>,
    whole_run: WholeRun,
    changes: Changes,
    ignore: Vec<String>,
    /// A regular expression for the folders that are removed from paths before they are compared.
    folders: String,
    /// A regular expression for the secrets, which are masked before texts are compared.
    secrets: String,
}

/// The earliest few differences in the frames that both clips hold, in order.
#[derive(Default)]
struct Found {
    state: Vec<Divergence>,
    layout: Vec<Divergence>,
}

/// The frames that one query compares.
#[derive(Clone, Copy)]
struct Window {
    frames: (i32, i32),
    /// Whether the checksums leave nothing to compare but what the clip sampled within its gaps.
    only_gap_samples: bool,
}

/// How many changes each clip has in the frames that both hold.
#[derive(Deserialize)]
struct Changes {
    was: i64,
    now: i64,
}

impl Changes {
    fn most(&self) -> i64 {
        self.was.max(self.now)
    }
}

#[derive(Deserialize)]
struct SharedIds {
    last: i32,
}

#[derive(Deserialize)]
struct Count {
    count: i64,
}

/// Compares the runs of two clips up to frame `last`. Without it, the clips must have a frame in common.
pub(crate) async fn compare(
    project: Project,
    clips: Clips<'_>,
    ClipPair { was, now }: ClipPair<'_>,
    last: Option<i32>,
    ignore: Vec<String>,
) -> Result<Replayed> {
    read(clips.open_with_other(was, now).await?, move |clip| {
        let comparison = Comparison::of(&project, clip, last, ignore)?;
        let found = comparison.search(&Nodes::default())?;
        let mut replayed = comparison.report(&project, &found)?;
        comparison.add_furthest(&found, &mut replayed)?;
        Ok(replayed)
    })
    .await
}

/// Finds only the first difference. If there is one, this also finds the first difference among `nodes`.
pub(crate) async fn first_differences(
    project: Project,
    clips: Clips<'_>,
    ClipPair { was, now }: ClipPair<'_>,
    last: i32,
    nodes: Nodes,
) -> Result<(Replayed, Option<Divergence>)> {
    read(clips.open_with_other(was, now).await?, move |clip| {
        let comparison = Comparison::of(&project, clip, Some(last), Vec::new())?;
        let replayed = comparison.report(&project, &comparison.search(&Nodes::default())?)?;
        let among_nodes = match &replayed.first_divergence {
            Some(first) if !nodes.is_all() && (first.node != nodes.path || first.node.is_empty()) => {
                let Found { state, layout } = comparison.search(&nodes)?;
                state.into_iter().chain(layout).next()
            }
            first => first.clone(),
        };
        Ok((replayed, among_nodes))
    })
    .await
}

impl<'a> Comparison<'a> {
    fn of(project: &Project, clip: &'a Reader, last: Option<i32>, ignore: Vec<String>) -> Result<Self> {
        let other: Info = clip.one("FROM other.clip", &[])?;
        let from = clip.info.first_frame.max(other.first_frame);
        let to = clip.info.last_frame.min(other.last_frame).min(last.unwrap_or(i32::MAX));
        let remembered = Store::of(&project.state).remembered_secrets();
        let whole_run = WholeRun::of(clip, (from, to), Exclusions::new(&ignore, !remembered.is_empty()))?;
        if from > to && last.and(whole_run.first_compared_frame(to)).is_none() {
            let range = |info: &Info| format!("{} to {}", info.first_frame, info.last_frame);
            let ranges = format!("They hold frames {} and {}.", range(&clip.info), range(&other));
            return Err(Error::invalid("The clips have no frame in common.").suggest(ranges));
        }
        let changes = clip.one(sql::REPLAY_CHANGES, &Nodes::default().parameters((from, to)))?;
        let (folders, secrets) = (isolation::folders_pattern(project), secrets_pattern(remembered));
        let last_shared_id = clip.rows::<SharedIds>(sql::REPLAY_SHARED_IDS, &[])?.pop().map(|ids| ids.last);
        let (unsampled, other_has_gaps) = FrameRanges::unsampled(clip, (from, to))?;
        Ok(Self {
            clip,
            other,
            frames: (from, to),
            unsampled,
            other_has_gaps,
            last_shared_id,
            whole_run,
            changes,
            ignore,
            folders,
            secrets,
        })
    }

    fn rows(&self, query: &str, nodes: &Nodes, Window { frames, only_gap_samples }: Window) -> Result<Vec<Divergence>> {
        let mut parameters = nodes.parameters(frames);
        parameters.extend([
            ("ignore", self.ignore.clone().into()),
            ("folders", self.folders.as_str().into()),
            ("secrets", self.secrets.as_str().into()),
            ("late", [self.clip.info.late_properties(), self.other.late_properties()].concat().into()),
            ("layout", layout_properties()),
            ("last_shared_id", self.last_shared_id.into()),
            ("replay_ids_end", REPLAY_IDS.end.into()),
            ("only_gap_samples", only_gap_samples.into()),
        ]);
        let rows: Vec<Value> = self.clip.rows_without_deadline(query, &parameters)?;
        let dimensions = self.clip.info.dimensions;
        entries("Divergence", rows.into_iter().map(|row| with_vectors_as_lists(row, dimensions)).collect())
    }

    /// Chooses the next frames in which one of `aspects` may differ: at most `most_frames` of them from frame `from` on,
    /// with about `changes` changes to compare.
    fn next_window(&self, from: i32, aspects: &[Aspect], changes: i64, most_frames: i32) -> Option<Window> {
        let (first, to) = self.frames;
        let begins_alike = |frame: i32| frame > first || self.whole_run.agrees_before(first);
        let agrees = |&frame: &i32| aspects.iter().all(|it| self.whole_run.agrees(*it, frame)) && begins_alike(frame);
        let may_differ = |frame: &i32| !agrees(frame) || !self.whole_run.is_same(Aspect::State, *frame);
        let start = (from..=to).find(may_differ)?;
        // The checksums also skip frames that both clips have in full, such as those of a gap that has been filled.
        let is_checked = |frame: &i32| !may_differ(frame) || agrees(frame) && self.unsampled.contains(*frame);
        let only_gap_samples = is_checked(&start) && !self.other_has_gaps;
        let in_clips = if only_gap_samples { self.changes.was } else { self.changes.most() };
        let length = (changes * i64::from(to - first + 1) / in_clips.max(1)).clamp(1, most_frames.into());
        let frames = (start..=to).take(length as usize).take_while(|frame| !only_gap_samples || is_checked(frame));
        Some(Window { frames: (start, frames.filter(may_differ).last()?), only_gap_samples })
    }

    /// Searches the frames that both clips hold, a window at a time, until it finds a difference in state. It passes over the
    /// frames in which the checksums match.
    fn search(&self, nodes: &Nodes) -> Result<Found> {
        let first = self.frames.0;
        let (mut found, mut from, mut changes, mut most_frames) =
            (Found::default(), first, FIRST_WINDOW_CHANGES, i32::MAX);
        while found.state.is_empty() {
            let aspects = if found.layout.is_empty() { &[Aspect::State, Aspect::Layout][..] } else { &[Aspect::State] };
            let Some(window) = self.next_window(from, aspects, changes, most_frames) else { break };
            let (start, end) = window.frames;
            match self.rows(sql::REPLAY_DIVERGENCE, nodes, window) {
                Err(too_large) if too_large.code() == ErrorCode::LimitExceeded && start < end => {
                    most_frames = (end - start + 1) / 2;
                }
                rows => {
                    let (layout, state) = rows?.into_iter().partition(Divergence::layout_only);
                    found = Found { state, layout: if found.layout.is_empty() { layout } else { found.layout } };
                    (from, changes, most_frames) =
                        (end + 1, (changes * 2).min(MOST_CHANGES), most_frames.saturating_mul(2));
                }
            }
        }
        if found.state.is_empty() && nodes.is_all() {
            found.state.extend(self.whole_run.first_in_object().filter(|it| it.frame >= first));
        }
        Ok(found)
    }

    /// A difference that is first seen after frames that were not sampled in full may have begun in any of them.
    fn with_range(&self, seen: Divergence) -> Divergence {
        let start = self.unsampled.start_before(seen.frame);
        let start = if start == self.frames.0 { self.whole_run.start_of_gap(start) } else { start };
        let latest_frame = seen.latest_frame.or(Some(seen.frame).filter(|frame| *frame > start));
        Divergence { frame: start, latest_frame, ..seen }
    }

    /// The first difference, if it began before the frames that both clips hold.
    fn earlier_difference(&self, aspect: Aspect, found: &[Divergence]) -> Option<Divergence> {
        let from = self.frames.0;
        // The checksums may give a range of frames that reaches into the clips, where the exact frame can be seen.
        let is_found = |it: &Divergence| {
            found.first().is_some_and(|first| first.frame > from && Some(first.frame) <= it.latest_frame)
        };
        self.whole_run.first(aspect).filter(|it| it.frame < from && !is_found(it))
    }

    fn report(&self, project: &Project, found: &Found) -> Result<Replayed> {
        let (clip, (from, to)) = (self.clip, self.frames);
        let all_of = |aspect, found: &[Divergence]| -> Vec<_> {
            match (self.earlier_difference(aspect, found), found.split_first()) {
                (None, Some((first, later))) => [&[self.with_range(first.clone())], later].concat(),
                (earlier, _) => earlier.into_iter().chain(found.iter().cloned()).collect(),
            }
        };
        let (state, mut layout) = (all_of(Aspect::State, &found.state), all_of(Aspect::Layout, &found.layout));
        let is_layout_earlier = state.first().zip(layout.first()).is_some_and(|(state, it)| it.frame < state.frame);
        let earlier_layout_divergence = is_layout_earlier.then(|| layout.remove(0));
        let (same_state, unknown_until) = (state.is_empty(), state.first().map_or(from, |it| it.frame.min(from)) - 1);
        let mut differences = state.into_iter().chain(layout);
        let first_divergence = differences.next();

        let gaps: Gaps = clip.one(sql::REPLAY_GAPS, &[("to", to.into())])?;
        let mut notes = Vec::new();
        let (aspect, in_clips) =
            if same_state { (Aspect::Layout, &found.layout) } else { (Aspect::State, &found.state) };
        if self.earlier_difference(aspect, in_clips).is_some() {
            notes.extend(self.whole_run.doubt(aspect));
            let has_healed = in_clips.is_empty() && from <= to && self.unsampled.frame_count() == 0;
            notes.extend(has_healed.then(|| format!("That difference is gone in frames {from} to {to}.")));
        }
        notes.extend(self.whole_run.uncompared_note(unknown_until.min(to)));
        if same_state {
            notes.extend(self.uncompared_notes()?);
        }
        let causes = first_divergence.iter().flat_map(|first| causes(project, clip, &self.other, &gaps, first));
        Ok(Replayed {
            identical: Some(first_divergence.is_none()),
            same_state: Some(same_state),
            frame_range: vec![self.whole_run.first_compared_frame(to).map_or(from, |first| first.min(from)), to],
            likely_causes: causes.collect(),
            first_divergence,
            earlier_layout_divergence,
            later: differences.take(MOST_LATER).collect(),
            notes,
            source_clip_id: clip.info.clip_id.clone(),
            ..Replayed::default()
        })
    }

    /// Says what could not be compared in the frames that both clips hold.
    fn uncompared_notes(&self) -> Result<Vec<String>> {
        let mut notes = Vec::from_iter(self.unsampled.in_words().map(|ranges| {
            format!("These frames were not sampled in full, so only what was recorded in them was compared: {ranges}.")
        }));
        if self.last_shared_id.is_some() && !self.whole_run.is_compared(self.frames.1) {
            let Count { count } =
                self.clip.one(sql::REPLAY_UNSHARED_OBJECTS, &Nodes::default().parameters(self.frames))?;
            notes.extend((count > 0).then(|| {
                format!("{count} of the source's objects could not be recognised in the replay, and were not compared.")
            }));
        }
        Ok(notes)
    }

    fn add_furthest(&self, found: &Found, replayed: &mut Replayed) -> Result<()> {
        let Some(first) = found.state.iter().chain(&found.layout).next() else { return Ok(()) };
        let from = found.layout.iter().map(|it| it.frame).fold(first.frame, i32::min).max(self.frames.0);
        let mut nodes = Nodes::default();
        if self.changes.most() > MOST_CHANGES {
            nodes.path.clone_from(&first.node);
            replayed.notes.push(format!("So much changes in the clip that `furthest` covers only `{}`.", first.node));
        }
        match self.rows(sql::REPLAY_FURTHEST, &nodes, Window { frames: (from, self.frames.1), only_gap_samples: false })
        {
            Err(too_large) if too_large.code() == ErrorCode::LimitExceeded => {
                replayed.notes.push("The runs differ in too much to find where they are furthest apart.".into());
            }
            furthest => replayed.furthest = furthest?.pop(),
        }
        Ok(())
    }
}

fn layout_properties() -> Value {
    let pairs = LAYOUT_PROPERTIES.iter().flat_map(|(classes, names)| {
        classes.iter().flat_map(move |class| names.iter().map(move |name| json!({"class": class, "name": name})))
    });
    pairs.collect()
}

/// A regular expression that matches the mask and each remembered secret, in every form that a game masks, as it
/// appears in JSON.
fn secrets_pattern(remembered: Vec<String>) -> String {
    let mut forms = vec![SECRET_MASK.to_owned()];
    for text in remembered {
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
