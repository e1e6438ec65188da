//! A finding is a fault or a reached goal, together with the inputs that led to it.

use glam::Vec3;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use theatre_schema::condition::Test;
use theatre_schema::observation::GameError;
use theatre_schema::{Condition, FaultKind, Observation};

use crate::branch_distance::branch_distance;
use crate::graph::Point;
use crate::launcher::{GameFailure, SourceLine};
use crate::route::Route;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symptom {
    Error,
    Crash,
    Hang,
    /// This variant and the next two hold an expression that turns false when the fault occurs.
    NotANumber(String),
    Fall(String),
    #[serde(rename = "Breach")]
    BrokenInvariant(String),
    /// `escape_check` stays false while the finding's tail plays. `corners` bound the trap, in cells.
    Trap {
        #[serde(rename = "freedom")]
        escape_check: String,
        corners: [Point; 2],
    },
    Goal(String),
    Touch(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub symptom: Symptom,
    pub message: String,
    pub script: String,
    pub line: Option<i32>,
    /// The frame in which the symptom appears.
    pub frame: i32,
    pub(crate) route: Route,
    /// Inputs that follow the route to expose the symptom, such as waiting out a fall. They are never shrunk.
    pub(crate) tail: Route,
    pub(crate) scene: String,
    /// The player's position, in cells.
    pub(crate) at: Option<Point>,
}

impl Symptom {
    /// The kind of fault, or `None` for a reached goal.
    pub fn kind(&self) -> Option<FaultKind> {
        Some(match self {
            Self::Error => FaultKind::ScriptError,
            Self::Crash => FaultKind::Crash,
            Self::Hang => FaultKind::Hang,
            Self::NotANumber(_) => FaultKind::Nan,
            Self::Fall(_) => FaultKind::FellOut,
            Self::Trap { .. } => FaultKind::Stuck,
            Self::BrokenInvariant(_) => FaultKind::Invariant,
            Self::Goal(_) | Self::Touch(_) => return None,
        })
    }

    pub fn is_goal(&self) -> bool {
        self.kind().is_none()
    }

    pub(crate) fn condition(&self, from_frame: i32) -> Option<Condition> {
        let (test, distance_expression, from_frame) = match self.clone() {
            Self::Error | Self::Crash | Self::Hang => return None,
            Self::NotANumber(text) | Self::Fall(text) | Self::BrokenInvariant(text) => {
                (Test::BecomesFalse(text), String::new(), 0)
            }
            Self::Trap { escape_check, .. } => (Test::BecomesTrue(escape_check), String::new(), from_frame),
            Self::Goal(goal) => (Test::BecomesTrue(goal.clone()), branch_distance(&goal), 0),
            Self::Touch(node) => (Test::Node(node), String::new(), 0),
        };
        Some(Condition { test: Some(test), distance_expression, from_frame })
    }
}

impl Finding {
    pub(crate) fn locate(&mut self, origin: &Option<SourceLine>) {
        (self.script, self.line) = origin.clone().map_or((String::new(), None), |(script, line)| (script, Some(line)));
    }

    /// Whether two findings are probably the same bug.
    pub(crate) fn has_same_cause(&self, other: &Self) -> bool {
        match (&self.symptom, &other.symptom) {
            (Symptom::Error, Symptom::Error) => self.is_error(&other.script, other.line, &other.message),
            (Symptom::Crash, Symptom::Crash) => (&self.script, self.line) == (&other.script, other.line),
            // An endless loop can be interrupted at any of its lines, so nearby lines count as one.
            (Symptom::Hang, Symptom::Hang) => {
                self.script == other.script && self.line.unwrap_or(0).abs_diff(other.line.unwrap_or(0)) < 6
            }
            (Symptom::NotANumber(first), Symptom::NotANumber(second)) => {
                without_digits(first) == without_digits(second)
            }
            // Falls from different edges of one scene share a cause: nothing catches the player.
            (Symptom::Fall(_), Symptom::Fall(_)) => self.scene == other.scene,
            (Symptom::Trap { .. }, Symptom::Trap { .. }) => {
                other.at.is_some_and(|at| self.is_trap_at(&other.scene, at.into()))
            }
            (first, second) => first == second,
        }
    }

    pub(crate) fn is_trap_at(&self, scene: &str, point: Vec3) -> bool {
        let is_within = |[least, most]: [Point; 2]| point.cmpge(least.into()).all() && point.cmple(most.into()).all();
        matches!(self.symptom, Symptom::Trap { corners, .. } if self.scene == scene && is_within(corners))
    }

    /// Whether a logged error is this finding. Script errors match by line, and engine errors by their text.
    pub fn is_error(&self, script: &str, line: Option<i32>, message: &str) -> bool {
        match self.line {
            Some(_) => self.script == script && self.line == line,
            None => without_digits(&self.message) == without_digits(message),
        }
    }

    pub fn whole_route(&self) -> Route {
        self.route.then(&self.tail.0)
    }

    /// The frame in which a fresh game reproduced this finding, given the game's first and last observations.
    pub(crate) fn reproduced_at(
        &self,
        route: &Route,
        first: &Observation,
        last: &Result<Observation, GameFailure>,
    ) -> Option<i32> {
        let end = route.then(&self.tail.0).last_frame();
        let is_from = |origin: &Option<SourceLine>| {
            let mut other = self.clone();
            other.locate(origin);
            self.has_same_cause(&other)
        };
        match (&self.symptom, last) {
            (Symptom::Crash, Err(GameFailure::Crash(origin))) if is_from(origin) => Some(end),
            (Symptom::Hang, Err(GameFailure::Hang(origin, frame))) if is_from(origin) => Some(*frame),
            (Symptom::Crash | Symptom::Hang, _) | (_, Err(_)) => None,
            (_, Ok(last)) if last.has_failed_input => None,
            (Symptom::Error, Ok(last)) => {
                let mut errors = game_errors(first).chain(game_errors(last));
                errors.find(|it| self.is_error(&it.script, it.line, &it.message)).map(|error| error.frame)
            }
            (Symptom::Trap { .. }, Ok(last)) => {
                let is_held = last.statuses.iter().all(|it| it.found_in_frame.is_none() && it.error.is_none());
                (is_held && last.frame == end).then_some(route.last_frame())
            }
            (_, Ok(last)) => last.statuses.first()?.found_in_frame,
        }
    }

    /// The `[[assert]]` table of this finding's scenario. Errors, crashes and hangs fail a scenario without one.
    pub fn assertion(&self) -> Option<Value> {
        Some(match &self.symptom {
            Symptom::Error | Symptom::Crash | Symptom::Hang => return None,
            Symptom::NotANumber(text) => json!({"name": "the value stays finite", "always": text}),
            Symptom::Fall(text) => json!({"name": "the player stays in the world", "always": text}),
            Symptom::BrokenInvariant(text) => json!({"name": "the invariant holds", "always": text}),
            Symptom::Trap { escape_check, .. } => {
                json!({"name": "the player can get away", "eventually": escape_check, "from_frame": self.route.last_frame()})
            }
            Symptom::Goal(goal) => json!({"name": "the goal is met", "eventually": goal}),
            Symptom::Touch(node) => json!({"name": "the player reaches the node", "reaches": node}),
        })
    }
}

/// Leaves out the engine's errors from before the first tick, which concern the computer and not the game.
pub(crate) fn game_errors(observation: &Observation) -> impl Iterator<Item = &GameError> {
    observation.errors.iter().filter(|error| !error.script.is_empty() || error.frame > 1)
}

fn without_digits(text: &str) -> String {
    text.replace(|it: char| it.is_ascii_digit(), "")
}

#[cfg(test)]
mod tests {
    use theatre_core::causes::Question;

    use super::*;

    #[test]
    fn the_kinds_of_fault_are_those_of_the_catalogue() {
        let kinds = (0..).map_while(|number| FaultKind::try_from(number).ok());
        let mut kinds: Vec<_> =
            kinds.map(|kind| kind.as_str_name().replace("FAULT_KIND_", "").to_lowercase()).collect();
        let mut causes: Vec<_> = Question::Faults.causes().map(|cause| cause.name).collect();
        kinds.sort();
        causes.sort_unstable();
        assert_eq!(kinds, causes);
    }
}
