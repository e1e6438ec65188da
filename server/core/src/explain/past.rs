//! What the recording says of a few nodes up to a frame, from the queries in `sql/explain/past/`.

use glam::Vec3;
use serde::Deserialize;
use serde_json::Value;
use theatre_schema::Finding;

use super::{at, finding};
use crate::trace::next_calls::Source;
use crate::world::{Node, World};

/// `events.sql` gives no more emissions of one signal.
pub(super) const MOST_EMISSIONS: usize = 300;
/// `values.sql` gives no more values of one property.
const MOST_STAYS: usize = 600;

/// Each list is in order, but for the errors.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Past {
    pub(super) first_frame: i32,
    pub(super) frame: i32,
    pub(super) last_frame: i32,
    pub(super) tick_rate: i32,
    /// False for a clip that is too old to have the table `states`.
    pub has_states: bool,
    pub(super) is_paused: bool,
    pub(super) time_scale: Option<f32>,
    /// The last frame in which a key went to a secret field. The clip does not say which key.
    pub(super) secret_key_frame: Option<i32>,
    lives: Vec<Life>,
    pub values: Vec<Stay>,
    pub events: Vec<Event>,
    pub states: Vec<State>,
    pub errors: Vec<Logged>,
    pub inputs: Vec<Press>,
    pub poses: Vec<Pose>,
}

#[derive(Deserialize)]
struct Life {
    node_id: i32,
    last_frame: i32,
    signals: Vec<String>,
}

#[derive(Deserialize)]
pub struct Stay {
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
pub struct Logged {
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
    pub(super) is_put: bool,
}

impl Past {
    pub(super) fn stays(&self, node: &Node, name: &str) -> Vec<&Stay> {
        self.values.iter().filter(|stay| stay.node_id == node.id && stay.name == name).collect()
    }

    pub(super) fn emissions(&self, node: &Node, name: &str) -> Vec<&Event> {
        self.events.iter().filter(|event| event.node_id == node.id && event.name == name).collect()
    }

    pub(super) fn states(&self, kind: &str) -> impl Iterator<Item = &State> {
        self.states.iter().filter(move |state| state.kind == kind)
    }

    /// The node that has the focus, or another role of `current_nodes`.
    pub(super) fn current<'w>(&self, world: &'w World, role: &str) -> Option<&'w Node> {
        world.nodes.get(&self.states("current").find(|it| it.name == role)?.node_id?)
    }

    /// The signals that `events` would have.
    pub(super) fn signals_of(&self, node: &Node) -> &[String] {
        self.lives.iter().find(|life| life.node_id == node.id).map_or(&[], |life| &life.signals)
    }

    /// Its last frame, if it goes before the clip ends.
    pub(super) fn end_of(&self, node: &Node) -> Option<i32> {
        self.lives
            .iter()
            .find(|life| life.node_id == node.id)
            .map(|life| life.last_frame)
            .filter(|last| *last < self.last_frame)
    }

    pub(super) fn range(&self) -> String {
        format!("frames {} to {}", self.first_frame, self.frame)
    }

    /// The frames that these values of one property cover.
    pub(super) fn range_of(&self, stays: &[&Stay]) -> String {
        let first = if stays.len() < MOST_STAYS { self.first_frame } else { stays[0].frame };
        format!("frames {first} to {}", self.frame)
    }

    pub(super) fn seconds(&self, ticks: i32) -> f32 {
        ticks as f32 / self.tick_rate.max(1) as f32
    }
}

impl Logged {
    pub(super) fn blame(&self, cause: &str, node: &Node, fix: &str) -> Finding {
        let place = self.file.as_ref().zip(self.line).filter(|(file, _)| file.starts_with("res://"));
        let evidence =
            format!("{}{}", place.map_or(String::new(), |(file, line)| format!("{file}:{line}: ")), self.message);
        let trace = place.and_then(|(file, line)| Source("").locals(file, line, self.frame));
        Finding { trace, ..at(self.frame, finding(cause, node, evidence, fix)) }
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

/// The longest run of frames that follow each other closely, as its first frame and its count.
pub(super) fn longest_run(frames: impl IntoIterator<Item = i32>) -> (i32, usize) {
    const NEAR: i32 = 2;
    let mut frames: Vec<_> = frames.into_iter().collect();
    frames.dedup();
    frames.chunk_by(|a, b| b - a <= NEAR).map(|run| (run[0], run.len())).max_by_key(|run| run.1).unwrap_or_default()
}
