//! Turns the rows of a clip's `anomaly_*` macros into ranked findings.

use std::cmp::Reverse;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use theatre_schema::Finding;

use super::code::Code;
use super::variables::{Variable, speed_operands};
use crate::causes::*;
use crate::data_flow::members_that_receive;
use crate::trace::next_calls::{Suggestions, for_anomaly};
use crate::trace::shortened;

/// A person presses the marker key within about this long after seeing a bug.
const REACTION_SECONDS: i32 = 10;
/// A finding that is near a marker moves up by this many places in the order of the causes.
const MARKER_BONUS: usize = 3;
/// An error that no script led to moves down by this many places.
const ENGINE_PENALTY: usize = 10;
const MESSAGE_CHARS: usize = 300;

/// A row of one of the macros. Each macro's comment says what its columns mean.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Anomaly {
    pub frame: i32,
    path: Option<String>,
    other: Option<String>,
    #[serde(deserialize_with = "any_float")]
    amount: Option<f32>,
    #[serde(deserialize_with = "any_float")]
    extent: Option<f32>,
    seconds: Option<f32>,
    dimensions: Option<i32>,
    object_id: Option<i32>,
    class: Option<String>,
    member: Option<String>,
    file: Option<String>,
    line: Option<i32>,
    stack: Option<Vec<String>>,
    /// How many rows the macro has for nodes or objects of this kind, or how often an error was logged.
    count: u32,
    /// Whether it looks intended, and nobody has pointed at it.
    pub is_left_out: bool,
}

/// JSON holds NaN and infinity as text.
fn any_float<'de, D: Deserializer<'de>>(cell: D) -> Result<Option<f32>, D::Error> {
    let cell = Value::deserialize(cell)?;
    Ok(cell.as_f64().or_else(|| cell.as_str()?.parse().ok()).map(|number| number as f32))
}

/// The query for one anomaly. A clip does not show what a variable is for, so four macros take that in arguments.
pub fn query(cause: &Cause, code: &Code, variables: &[Variable]) -> String {
    let listed = |suffix: &str, is_listed: &dyn Fn(&&Variable) -> bool| -> Vec<_> {
        let quoted = |it: &Variable| format!("'{}:{}{suffix}'", it.script.replace('\'', "''"), it.name);
        variables.iter().filter(is_listed).map(quoted).collect()
    };
    let arguments = match *cause {
        NAN => {
            let storing = |constant: &str| {
                let members = members_that_receive(&code.index, constant);
                listed(&format!("={constant}"), &|it| it.is_among(code, &members))
            };
            vec![("intended", [storing("NAN"), storing("INF")].concat())]
        }
        POOL_DRAINS => vec![("pools", listed("", &|it| it.is_pool(code)))],
        SHARED_RESOURCE => vec![
            ("templates", listed("", &|it| it.is_keeper && it.is_template(code))),
            ("private", listed("", &|it| it.is_shared && it.is_private(code))),
        ],
        ONLY_GROWS => {
            let operands = speed_operands(code);
            vec![("speeds", listed("", &|it| it.is_speed(code, &operands)))]
        }
        _ => Vec::new(),
    };
    let given = arguments.iter().filter(|(_, list)| !list.is_empty());
    let arguments: Vec<_> = given.map(|(parameter, list)| format!("{parameter} := [{}]", list.join(", "))).collect();
    format!("FROM anomaly_{}({})", cause.name, arguments.join(", "))
}

pub(super) fn jitter_evidence(node: &str, seconds: f32, frame: i32) -> String {
    format!("{node} reversed its direction on every tick for {seconds:.1} s, from frame {frame}.")
}

impl Anomaly {
    fn finding(&self, cause: &Cause, sql: &str) -> Finding {
        let (path, other) = (self.path.as_deref().unwrap_or_default(), self.other.as_deref().unwrap_or_default());
        let (mut evidence, fix) = self.describe(cause, path, other);
        let object = self.object_id.map(|id| format!("#{id}"));
        if let Some((object, class)) = object.as_ref().zip(self.class.as_ref()) {
            evidence += &format!(" The object is {object} ({class}).");
        }
        let trace = match (object.zip(self.member.as_ref()), self.file.as_ref().zip(self.line)) {
            (_, Some((file, line))) => Suggestions::default().locals(file, line, self.frame),
            (Some((object, member)), _) => for_anomaly(cause.name, &object, member, self.frame),
            _ => for_anomaly(cause.name, path, other, self.frame),
        };
        Finding {
            frame: Some(self.frame),
            count: if self.count > 1 { self.count } else { 0 },
            fix: fix.unwrap_or(cause.fix).into(),
            sql: sql.into(),
            trace,
            ..cause.finding(path, evidence)
        }
    }

    pub(super) fn tunnelling(self, dimensions: i32) -> Finding {
        Self { dimensions: Some(dimensions), ..self }.finding(&TUNNELLING, "")
    }

    fn error_evidence(&self, message: &str) -> String {
        let place =
            self.file.as_ref().zip(self.line).map_or("The engine".into(), |(file, line)| format!("{file}:{line}"));
        let caller = self.stack.iter().flatten().nth(1).map_or(String::new(), |call| format!(", called from {call},"));
        let when = match self.count {
            0 | 1 => format!("in frame {}", self.frame),
            count => format!("{count} times, first in frame {}", self.frame),
        };
        let others = if self.amount > Some(1.0) { ", along with others" } else { "" };
        format!("{place}{caller} raised an error {when}{others}: {}", shortened(message, MESSAGE_CHARS))
    }

    /// The evidence, and a fix if the cause's usual one does not suit this row.
    fn describe(&self, cause: &Cause, path: &str, other: &str) -> (String, Option<&'static str>) {
        let [amount, extent, seconds] = [self.amount, self.extent, self.seconds].map(Option::unwrap_or_default);
        let (node, frame, dimensions) = (subject(path), self.frame, self.dimensions.unwrap_or(3));
        let (distance, [now, before]) = (length(amount, dimensions), [amount, extent].map(figure));
        let fall = || Fall { seconds, depth: amount, dimensions }.evidence(path);
        let mut fix = None;
        let evidence = match *cause {
            NAN => NonFinite { property: other, is_nan: !amount.is_infinite(), is_initial: false, is_assigned: false }
                .evidence(path),
            SCRIPT_ERROR => {
                fix = Some(
                    "Fix the cause that the message names. After a script's own error, the rest of its function does not run.",
                );
                self.error_evidence(other)
            }
            TUNNELLING => {
                let (obstacle, thickness) = (subject(other), length(extent, dimensions));
                format!("{node} moved {distance} in frame {frame}, through {obstacle}, which is {thickness} thick.")
            }
            FELL_OUT if other.is_empty() => fall(),
            FELL_OUT => {
                fix = Some("Put the body above a floor. If there was one, ask `explain` collision about the two.");
                format!("{} An agent's {other} put it in the air.", fall())
            }
            STUCK if other.is_empty() => {
                FailedMove { seconds, attempt: Attempt::Velocity { speed: amount, dimensions } }.evidence(path)
            }
            STUCK => {
                fix = Some(
                    "Bake the navigation mesh with that wall in it, and with an agent_radius as large as the body.",
                );
                FailedMove { seconds, attempt: Attempt::Navigation { agent: other } }.evidence(path)
            }
            JITTER => format!("{} Each step was about {distance}.", jitter_evidence(node, seconds, frame)),
            FIGHT => format!("`{other}` of {node} alternated between two values on every tick for {seconds:.1} s."),
            SHARED_RESOURCE if self.extent.is_some() => {
                fix = Some(
                    "To give each entry its own object, create one for each. Array.fill puts the same object in every entry.",
                );
                format!("`{other}` of {node} changed in {extent} entries at once, because they hold the same object.")
            }
            SHARED_RESOURCE => format!(
                "`{other}` changed for {amount} instances at once, including {node}, because they hold the same object."
            ),
            POOL_DRAINS if other.is_empty() => {
                format!("All {amount} hidden children of {node} were shown, and none was hidden again.")
            }
            POOL_DRAINS => format!("All {amount} items were taken from `{other}` of {node}, and none was returned."),
            NODE_LEAK => {
                format!("{node} gained {amount} children of the kind {other} in {seconds:.1} s, and lost {extent}.")
            }
            ORPHAN_LEAK => format!("The number of nodes outside the tree grew by {amount} in {seconds:.1} s."),
            TELEPORT => format!("{node} jumped {distance} in frame {frame}."),
            ONLY_GROWS => {
                format!("`{other}` of {node} grew from {before} to {now} in {seconds:.1} s, and never decreased.")
            }
            HITCH if self.seconds.is_none() => format!("The tick took {now} ms, where {before} is usual."),
            HITCH => {
                fix = Some(
                    "Look in the events of those frames for a timer, a save or a spawn that they share. A busy computer has the same effect.",
                );
                format!("The tick took {now} ms, where {before} is usual. Such ticks come about every {seconds:.1} s.")
            }
            SLOW => format!("For {seconds:.1} s the usual tick took {now} ms, where real time allows {before}."),
            _ => cause.rule(),
        };
        (evidence, fix)
    }
}

/// The frames in which a person may have seen what made them set a marker.
pub fn marked_frames(marker: i32, tick_rate: i32) -> [i32; 2] {
    [marker - REACTION_SECONDS * tick_rate, marker + tick_rate]
}

/// `found` has the query and the rows of each anomaly, in the catalogue's order. `markers` are frames to favour.
pub fn rank(found: Vec<(String, Vec<Anomaly>)>, markers: &[i32], tick_rate: i32) -> Vec<Finding> {
    let is_near_a_marker = |frame: i32| {
        markers.iter().map(|marker| marked_frames(*marker, tick_rate)).any(|[from, to]| (from..=to).contains(&frame))
    };
    let (mut ranked, count) = (Vec::new(), found.len());
    for (place, (cause, (sql, anomalies))) in Question::Anomalies.causes().zip(found).enumerate() {
        for anomaly in anomalies {
            let is_engines =
                *cause == SCRIPT_ERROR && !anomaly.file.as_ref().is_some_and(|it| it.starts_with("res://"));
            let bonus = if is_near_a_marker(anomaly.frame) { MARKER_BONUS } else { 0 };
            let score = count - place + bonus - if is_engines { ENGINE_PENALTY } else { 0 };
            ranked.push(((Reverse(score), anomaly.frame, Reverse(place)), anomaly.finding(cause, &sql)));
        }
    }
    ranked.sort_by_key(|(order, _)| *order);
    ranked.into_iter().map(|(_, finding)| finding).collect()
}

/// Says which rows of an anomaly are not listed because they look intended.
pub fn describe_left_out(cause: &Cause, left_out: &[Anomaly]) -> Option<String> {
    let (name, first, count) = (cause.name, left_out.first()?.frame, left_out.iter().map(|it| it.count).sum::<u32>());
    let which = if count == 1 { "1 looks intended," } else { &format!("{count} look intended, such as the one") };
    Some(format!("{name}: {which} at frame {first}. Give that frame as `at_frame` to see it."))
}
