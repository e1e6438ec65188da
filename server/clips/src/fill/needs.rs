//! Says which frames' state a question reads, and so whether a gap is in its way.

use serde_json::Value;
use theatre_schema::Result;
use theatre_state::parse_object_id;

use super::Frames;
use super::tables::{ClipTable, Shape};
use crate::syntax_tree::{arguments, children, literal_of, source_name, word};
use crate::{Reader, definitions};

const ALL_FRAMES: Frames = (i32::MIN, i32::MAX);
/// These macros read only the frames that are their arguments.
const OF_SINGLE_FRAMES: [&str; 4] = ["state_at", "properties_at", "members_at", "diff_frames"];
/// These functions take the names of tables as text.
const OF_ANY_TABLE: [&str; 2] = ["query", "query_table"];

/// The frames whose sampled state a question reads.
#[derive(Clone)]
pub enum Need {
    /// The question reads only what is recorded in every frame, such as nodes, inputs, logs, markers and timings.
    Nothing,
    /// The frames from one to another, which default to the clip's ends.
    Range(Option<i32>, Option<i32>),
    Frames(Vec<i32>),
    /// The frame at this game time, in milliseconds.
    Time(f64),
    /// Whatever these queries of a user read.
    Queries(Vec<String>),
}

impl Need {
    pub const EVERYTHING: Self = Self::Range(None, None);

    /// What it takes to find nodes and objects by these names. An object may be known only from the frames in a gap.
    pub fn names<const N: usize>(names: [&str; N]) -> Self {
        let is_of_object = |name: &str| parse_object_id(name).is_some() || name.contains(':');
        if names.into_iter().any(is_of_object) { Self::EVERYTHING } else { Self::Nothing }
    }

    /// What it takes to find the changes in a range. A change in its first frame is one from the frame before.
    pub fn changes(from: Option<i32>, to: Option<i32>) -> Self {
        Self::Range(from.map(|from| from.saturating_sub(1)), to)
    }

    /// The frames that are needed of `clip`, or else of the clip that is attached to it as `other`. A frame that the
    /// clip lacks or a query with a mistake needs nothing, since the answer is an error.
    pub fn frames(&self, clip: &Reader, of_other: bool) -> Result<Vec<Frames>> {
        Ok(match self {
            Self::Nothing => Vec::new(),
            Self::Range(from, to) => vec![(from.unwrap_or(ALL_FRAMES.0), to.unwrap_or(ALL_FRAMES.1))],
            Self::Frames(frames) => frames.iter().map(|frame| (*frame, *frame)).collect(),
            Self::Time(time) => clip.timeline().map(|it| it.frame_at(*time)).map(|frame| vec![(frame, frame)])?,
            Self::Queries(queries) => {
                let mut frames = Vec::new();
                for query in queries.iter().filter(|query| clip.select(query, 0).is_ok()) {
                    add_frames(&clip.syntax_tree(query)?, of_other, &mut frames);
                }
                frames
            }
        })
    }
}

fn add_frames(part: &Value, of_other: bool, frames: &mut Vec<Frames>) {
    if word(&part["show_type"]) == "describe" {
        return;
    }
    if part["error"] == true {
        return frames.push(ALL_FRAMES);
    }
    if let Some(source) = source_name(part) {
        let (name, is_of_other) = source.strip_prefix("other.").map_or((source.as_str(), false), |name| (name, true));
        if OF_ANY_TABLE.contains(&name) {
            frames.push(ALL_FRAMES);
        } else if is_of_other == of_other && reads_sampled_state(name) {
            let frame = |(_, argument)| literal_of(argument, "INTEGER")?.parse().ok().map(|frame| (frame, frame));
            let single: Option<Vec<Frames>> = arguments(&part["function"]).map(frame).collect();
            frames.extend(single.filter(|_| OF_SINGLE_FRAMES.contains(&name)).unwrap_or(vec![ALL_FRAMES]));
        }
    }
    children(part).for_each(|child| add_frames(child, of_other, frames));
}

/// Nodes are recorded as they come and go, in every frame.
fn reads_sampled_state(source: &str) -> bool {
    let named = definitions::names_used_by(source, crate::sql::VIEWS, |_, _| true);
    let mut sampled = ClipTable::all().filter(|table| table.shape() != Shape::OfTheRun && table.name() != "nodes");
    sampled.any(|table| named.contains(table.name()))
}
