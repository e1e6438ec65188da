//! What the recording says about a few nodes up to a frame. The queries are in `sql/explain/history/`.

use glam::Vec3;
use serde::Deserialize;
use serde_json::Value;
use theatre_schema::Finding;

use super::wording::FindingExt;
use crate::causes::Cause;
use crate::trace::next_calls::Suggestions;
use crate::world::{Node, World};

/// `events.sql` returns at most this many emissions of one signal.
pub(super) const MOST_EMISSIONS: usize = 300;
/// `values.sql` returns at most this many values of one property.
const MOST_SPANS: usize = 600;

/// Each list is in the order of frames, except `errors`, which has the latest first.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct History {
    pub(super) first_frame: i32,
    pub(super) frame: i32,
    pub(super) last_frame: i32,
    pub(super) tick_rate: i32,
    /// Whether the clip holds connections, sounds and buses, which the oldest formats do not.
    pub has_states: bool,
    /// Whether any frame up to `frame` was not recorded in full.
    has_gaps: bool,
    /// The variable and the id of an object that the nodes hold, and that has the signal in question.
    pub(super) held_emitter: Option<[String; 2]>,
    pub(super) is_paused: bool,
    pub(super) time_scale: Option<f32>,
    /// The last frame in which a key went to a secret field. The clip does not say which key.
    pub(super) secret_key_frame: Option<i32>,
    lifetimes: Vec<NodeLifetime>,
    pub values: Vec<ValueSpan>,
    pub events: Vec<Event>,
    pub states: Vec<State>,
    pub errors: Vec<LogEntry>,
    pub inputs: Vec<Press>,
    pub poses: Vec<Pose>,
}

#[derive(Deserialize)]
struct NodeLifetime {
    node_id: i32,
    last_frame: i32,
    signals: Vec<String>,
}

/// A range of frames in which an engine property kept one value.
#[derive(Deserialize)]
pub struct ValueSpan {
    node_id: i32,
    name: String,
    pub(super) frame: i32,
    pub(super) end_frame: i32,
    pub(super) number: Option<f64>,
    pub(super) text: Option<String>,
}

#[derive(Deserialize)]
pub struct Event {
    pub(super) frame: i32,
    pub(super) kind: String,
    pub(super) node_id: i32,
    pub(super) name: String,
    pub(super) other_id: Option<i32>,
    pub(super) data: Value,
    pub(super) listeners: Option<i32>,
}

#[derive(Deserialize)]
pub struct State {
    pub(super) frame: i32,
    pub(super) end_frame: i32,
    kind: String,
    pub(super) node_id: Option<i32>,
    pub(super) other_id: Option<i32>,
    pub(super) path: Option<String>,
    pub(super) other: Option<String>,
    pub(super) other_last_frame: Option<i32>,
    pub(super) name: String,
    pub(super) value: Value,
}

#[derive(Deserialize)]
pub struct LogEntry {
    pub(super) frame: i32,
    pub(super) is_error: bool,
    pub(super) message: String,
    pub(super) file: Option<String>,
    line: Option<i32>,
    pub(super) stack: Vec<String>,
}

#[derive(Deserialize)]
pub struct Press {
    pub(super) frame: i32,
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) pressed: bool,
    pub(super) actions: Vec<String>,
}

#[derive(Deserialize)]
pub struct Pose {
    pub(super) frame: i32,
    pub(super) end_frame: i32,
    position: [f32; 3],
    velocity: [f32; 3],
    pub(super) is_moved_by_agent: bool,
}

impl History {
    pub(super) fn spans(&self, node: &Node, name: &str) -> Vec<&ValueSpan> {
        self.values.iter().filter(|span| span.node_id == node.id && span.name == name).collect()
    }

    pub(super) fn emissions(&self, node: &Node, name: &str) -> Vec<&Event> {
        self.events.iter().filter(|event| event.node_id == node.id && event.name == name).collect()
    }

    pub(super) fn states(&self, kind: &str) -> impl Iterator<Item = &State> {
        self.states.iter().filter(move |state| state.kind == kind)
    }

    /// The node that has a role from the view `current_nodes`, such as `focus`.
    pub(super) fn current<'w>(&self, world: &'w World, role: &str) -> Option<&'w Node> {
        world.nodes.get(&self.states("current").find(|it| it.name == role)?.node_id?)
    }

    fn lifetime(&self, node: &Node) -> Option<&NodeLifetime> {
        self.lifetimes.iter().find(|lifetime| lifetime.node_id == node.id)
    }

    /// The node's signals whose emissions are recorded.
    pub(super) fn signals_of(&self, node: &Node) -> &[String] {
        self.lifetime(node).map_or(&[], |lifetime| &lifetime.signals)
    }

    /// The node's last frame, if it leaves the tree before the clip ends.
    pub(super) fn end_of(&self, node: &Node) -> Option<i32> {
        Some(self.lifetime(node)?.last_frame).filter(|last| *last < self.last_frame)
    }

    pub(super) fn range(&self) -> String {
        self.range_from(self.first_frame)
    }

    fn range_from(&self, first: i32) -> String {
        format!("{}frames {first} to {}", if self.has_gaps { "the recorded parts of " } else { "" }, self.frame)
    }

    /// The frames that these values of one property cover.
    pub(super) fn describe_frames(&self, spans: &[&ValueSpan]) -> String {
        self.range_from(if spans.len() < MOST_SPANS { self.first_frame } else { spans[0].frame })
    }

    pub(super) fn seconds(&self, ticks: i32) -> f32 {
        ticks as f32 / self.tick_rate.max(1) as f32
    }
}

impl LogEntry {
    /// `what` begins the evidence, which goes on with the frame, the line and the message.
    pub(super) fn finding(&self, cause: Cause, node: &Node, what: &str) -> Finding {
        let place = self.file.as_ref().zip(self.line).filter(|(file, _)| file.starts_with("res://"));
        let at = place.map_or(String::new(), |(file, line)| format!(", at {file}:{line}"));
        let found = cause.finding(&node.path, format!("{what} in frame {}{at}: {}", self.frame, self.message));
        let trace = place.and_then(|(file, line)| Suggestions::default().locals(file, line, self.frame));
        Finding { trace, ..found.with_frame(self.frame) }
    }
}

impl Pose {
    pub(super) fn position(&self) -> Vec3 {
        self.position.into()
    }

    pub(super) fn velocity(&self) -> Vec3 {
        self.velocity.into()
    }
}

/// The first frame and the length of the longest run of frames that are at most `NEAR` apart.
pub(super) fn longest_run(frames: impl IntoIterator<Item = i32>) -> (i32, usize) {
    const NEAR: i32 = 2;
    let mut frames: Vec<_> = frames.into_iter().collect();
    frames.dedup();
    frames.chunk_by(|a, b| b - a <= NEAR).map(|run| (run[0], run.len())).max_by_key(|run| run.1).unwrap_or_default()
}
