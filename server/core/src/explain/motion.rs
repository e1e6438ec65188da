//! Why a body does not move, or sticks, slides or jitters.

use std::collections::BTreeMap;

use glam::Vec3;
use serde_json::json;
use theatre_schema::{Explanation, Finding, Result};

use super::anomalies::jitter_evidence;
use super::context::{Context, Outcome};
use super::history::{History, Press, longest_run};
use super::nodes::{bits, is};
use super::processing::{callback_off, time_not_passing};
use super::wording::{FindingExt, finding, name, no_position, point};
use crate::causes::*;
use crate::world::Node;

/// How far back the checks look.
const WINDOW_SECONDS: i32 = 5;
/// A state that lasts for fewer ticks than this is an ordinary bump or turn.
const LEAST_TICKS: usize = 15;
/// A body that is slower than this, in metres per second, barely moves.
const LEAST_SPEED: f32 = 0.25;
const FRAME_CALLBACKS: [&str; 2] = ["_physics_process", "_process"];

struct Tick {
    frame: i32,
    /// How far the body really moved in this tick, per second.
    moved: Vec3,
    velocity: Vec3,
}

struct Motion<'a> {
    context: &'a Context<'a>,
    history: &'a History,
    body: &'a Node,
    ticks: Vec<Tick>,
}

/// The node if it is a body, or else the body that it is a part of, or else the node if it has a position.
pub fn mover<'w>(context: &Context<'w>, node: &'w Node) -> Result<&'w Node> {
    let moves = |node: &&Node| is(node, "CharacterBody") || is(node, "RigidBody");
    let is_part = node.kind.script.is_none() && !is(node, "CollisionObject") && !is(node, "Camera");
    let mut nearby =
        context.subtree(node).into_iter().chain(context.ancestors(node)).filter(|it| is_part || it.id == node.id);
    nearby.find(moves).or(Some(node).filter(|node| node.kind.dimensions > 0)).ok_or_else(|| no_position(node))
}

/// `history` must have the poses of `body`.
pub fn explain(context: &Context, history: &History, body: &Node) -> Explanation {
    let motion = Motion { context, history, body, ticks: ticks(history) };
    let checks = [
        Motion::not_running,
        Motion::script_error,
        Motion::jitter,
        Motion::velocity_without_movement,
        Motion::against_a_wall,
        Motion::no_floor,
        Motion::too_slow,
        Motion::keeps_velocity,
        Motion::position_set,
        Motion::at_rest,
    ];
    let (first, dimensions) = (motion.ticks.first().map_or(history.frame, |tick| tick.frame), body.kind.dimensions);
    let distance =
        length(history.seconds(1) * motion.ticks.iter().map(|tick| tick.moved.length()).sum::<f32>(), dimensions);
    let (position, velocity) = (point(body.position, dimensions), point(body.velocity, dimensions));
    let outcome = Outcome {
        question: Question::Motion,
        node: body,
        findings: Vec::from_iter(checks.iter().find_map(|check| check(&motion))),
        problem: "",
        all_clear: &format!(
            "Since frame {first}, {} has moved {distance}. It is at {position}, with a velocity of {velocity}.",
            name(body)
        ),
        not_checked: &[
            "Whether this is the intended motion, and how a camera or the display's refresh rate makes it look.",
        ],
        ask_next: "`trace` writes for its `velocity` or `global_position`, or `plot` series for its speed.",
    };
    context.answer(outcome, |need| match need {
        Need::ProcessModes => body.property("process_mode").is_some(),
        Need::TimeScale => history.time_scale.is_some(),
        Need::Seconds(seconds) => history.seconds(motion.ticks.len() as i32) >= seconds,
        _ => false,
    })
}

fn ticks(history: &History) -> Vec<Tick> {
    let (first, mut ticks) = (history.frame - WINDOW_SECONDS * history.tick_rate, Vec::new());
    for (index, pose) in history.poses.iter().enumerate() {
        let (before, velocity) = (history.poses[index.saturating_sub(1)].position(), pose.velocity());
        let step =
            if pose.is_moved_by_agent { velocity } else { (pose.position() - before) * history.tick_rate as f32 };
        for frame in pose.frame.max(first)..=pose.end_frame.min(history.frame) {
            ticks.push(Tick { frame, moved: if frame == pose.frame { step } else { Vec3::ZERO }, velocity });
        }
    }
    ticks
}

impl Motion<'_> {
    fn is_character(&self) -> bool {
        is(self.body, "CharacterBody")
    }

    fn metres_per_second(&self, velocity: Vec3) -> f32 {
        velocity.length() / metre(self.body.kind.dimensions)
    }

    /// The longest stretch in which `holds` is true, if it has `LEAST_TICKS`: a tick within it, and its seconds.
    fn longest_stretch(&self, holds: impl Fn(&Tick) -> bool) -> Option<(&Tick, f32)> {
        let (first, count) = longest_run(self.ticks.iter().filter(|tick| holds(tick)).map(|tick| tick.frame));
        let tick = self.ticks.iter().filter(|tick| tick.frame >= first).nth(LEAST_TICKS - 1)?;
        (count >= LEAST_TICKS).then(|| (tick, self.history.seconds(count as i32)))
    }

    fn trace_writes(&self, property: &str, frame: i32, finding: Finding) -> Finding {
        let traced = frame.max(1); // `trace` refuses frame 0.
        let call = json!({"action": "writes", "node": self.body.path, "property": property, "from_frame": traced, "to_frame": traced});
        finding.with_frame(frame).with_trace(call)
    }

    fn has_stopped(&self) -> bool {
        self.ticks.last().is_none_or(|tick| tick.moved == Vec3::ZERO)
    }

    fn not_running(&self) -> Option<Finding> {
        let is_frozen = is(self.body, "RigidBody") && self.body.flag("freeze");
        time_not_passing(self.context, self.history, self.body)
            .or(is_frozen.then(|| finding(FROZEN, self.body, "has freeze set to true.").with_property("freeze")))
            .or_else(|| FRAME_CALLBACKS.iter().find_map(|callback| callback_off(self.body, callback)))
            .filter(|_| self.has_stopped())
    }

    fn script_error(&self) -> Option<Finding> {
        let mut errors = self.history.errors.iter().filter(|it| it.is_error && it.frame >= self.history.frame - 1);
        let error =
            errors.find(|it| it.file.as_ref().is_some_and(|file| self.context.code.is_run_by(file, self.body)))?;
        self.has_stopped()
            .then(|| error.finding(SCRIPT_ERROR, self.body, &format!("The script of {} failed", name(self.body))))
    }

    fn jitter(&self) -> Option<Finding> {
        let reverses = |pair: &&[Tick]| {
            pair[0].moved.dot(pair[1].moved) < 0.0 && self.metres_per_second(pair[1].moved) > LEAST_SPEED
        };
        let (frame, count) = longest_run(self.ticks.windows(2).filter(reverses).map(|pair| pair[1].frame));
        let seconds = self.history.seconds(count as i32);
        let found = JITTER.finding(&self.body.path, jitter_evidence(name(self.body), seconds, frame));
        (seconds >= JITTER_SECONDS).then(|| self.trace_writes("global_position", frame, found))
    }

    /// The nodes that the body touches at a frame, each with the normal of the contact when it began.
    fn contacts(&self, frame: i32) -> Vec<(&str, Vec3)> {
        let mut touching = BTreeMap::new();
        for event in self.history.events.iter().filter(|it| it.node_id == self.body.id && it.frame <= frame) {
            let normal =
                Vec3::from_array([0, 1, 2].map(|axis| event.data["normal"][axis].as_f64().unwrap_or(0.0) as f32));
            match event.kind.as_str() {
                "collision" => drop(touching.insert(event.other_id, normal)),
                "collision_end" => drop(touching.remove(&event.other_id)),
                _ => {}
            }
        }
        let other =
            |id: Option<i32>| id.and_then(|id| self.context.entities.world.nodes.get(&id)).map_or("a body", name);
        touching.into_iter().map(|(id, normal)| (other(id), normal)).collect()
    }

    fn velocity_without_movement(&self) -> Option<Finding> {
        let stays = |tick: &Tick| {
            self.metres_per_second(tick.velocity) > LEAST_SPEED && tick.moved.length() < 0.1 * tick.velocity.length()
        };
        let (tick, seconds) = self.longest_stretch(stays).filter(|_| self.is_character())?;
        let velocity = point(tick.velocity, self.body.kind.dimensions);
        let found = |cause, why: &str| {
            let predicate =
                format!("did not move for {seconds:.1} s, although it had a velocity such as {velocity}. {why}");
            finding(cause, self.body, predicate).with_frame(tick.frame)
        };
        let contacts = self.contacts(tick.frame);
        Some(match contacts.iter().find(|(_, normal)| normal.dot(tick.velocity) < 0.0) {
            Some((other, _)) => found(BLOCKED, &format!("It was pushing against {other}.")),
            None if self.context.code.never_calls(self.body, &["move_and_slide", "move_and_collide"]) => {
                found(NEVER_MOVED, "No script calls move_and_slide on it.")
            }
            None => self.trace_writes("global_position", tick.frame, found(OVERRIDDEN, "Nothing was in its way.")),
        })
    }

    /// This is a check of its own because `move_and_slide` sets the velocity into a wall to zero.
    fn against_a_wall(&self) -> Option<Finding> {
        let spans = self.history.spans(self.body, "on_wall");
        let is_on_wall =
            |frame| spans.iter().any(|it| it.number == Some(1.0) && (it.frame..=it.end_frame).contains(&frame));
        let (tick, seconds) =
            self.longest_stretch(|tick| is_on_wall(tick.frame) && self.metres_per_second(tick.moved) < LEAST_SPEED)?;
        let contacts = self.contacts(tick.frame);
        let (wall, _) = contacts.iter().min_by(|a, b| a.1.y.abs().total_cmp(&b.1.y.abs()))?;
        let is_standing = contacts.iter().all(|(_, normal)| self.points_up(normal.y));
        let found =
            finding(BLOCKED, self.body, format!("pushed against {wall} for {seconds:.1} s, and treats it as a wall."));
        (!is_standing || self.body.flag("on_floor")).then(|| found.with_frame(tick.frame))
    }

    /// Whether a unit vector with this y points upwards, to within 45 degrees.
    fn points_up(&self, y: f32) -> bool {
        0.7 < if self.body.kind.dimensions == 2 { -y } else { y }
    }

    fn no_floor(&self) -> Option<Finding> {
        const FLOATING: u32 = 1;
        let (ground, _) = self.contacts(self.history.frame).into_iter().find(|(_, normal)| self.points_up(normal.y))?;
        let spans = self.history.spans(self.body, "on_floor");
        if spans.is_empty() || spans.iter().any(|span| span.number == Some(1.0)) {
            return None;
        }
        let line = *self.context.code.own_uses(self.body, &["is_on_floor"]).first()?;
        let predicate = format!("stands on {ground}, but is_on_floor() at {line} has never been true.");
        let found = finding(NO_FLOOR, self.body, predicate);
        let is_upright = self.body.numbers("up_direction").map(|up| up.get(1).is_some_and(|y| self.points_up(*y)));
        Some(match (bits(self.body, "motion_mode")?, is_upright?) {
            (FLOATING, _) => found.with_property("motion_mode").with_fix("Set motion_mode to Grounded (0)."),
            (_, false) => found.with_property("up_direction").with_fix("Set up_direction to its default."),
            _ => found,
        })
    }

    fn too_slow(&self) -> Option<Finding> {
        let velocity = |tick: &Tick| if self.body.flag("on_floor") { tick.velocity.with_y(0.0) } else { tick.velocity };
        let speed = |tick: &Tick| self.metres_per_second(velocity(tick));
        let (tick, _) = self.longest_stretch(|tick| (0.001..LEAST_SPEED).contains(&speed(tick)))?;
        let predicate =
            format!("moves at only about {}/s.", length(velocity(tick).length(), self.body.kind.dimensions));
        (self.is_character() && self.ticks.iter().all(|tick| speed(tick) < LEAST_SPEED))
            .then(|| self.trace_writes("velocity", tick.frame, finding(TOO_SLOW, self.body, predicate)))
    }

    /// Detects a body that was at rest until a press, and has kept one horizontal velocity since the release.
    fn keeps_velocity(&self) -> Option<Finding> {
        let inputs = &self.history.inputs;
        let release = inputs.last().filter(|last| !last.pressed && self.is_character())?;
        let pressed = inputs.iter().rfind(|it| it.pressed && it.name == release.name)?;
        let is_held = |press: &Press| inputs.iter().rfind(|it| it.name == press.name).is_some_and(|it| it.pressed);
        let horizontal = |tick: &Tick| tick.velocity.with_y(0.0);
        let before = self.ticks.iter().rfind(|tick| tick.frame < pressed.frame)?;
        let since: Vec<_> = self.ticks.iter().filter(|tick| tick.frame > release.frame).collect();
        let kept = horizontal(since.first()?);
        let is_steady =
            since.len() as i32 >= self.history.tick_rate / 2 && since.iter().all(|tick| horizontal(tick) == kept);
        let code = self.context.code;
        if !is_steady
            || self.metres_per_second(kept) < LEAST_SPEED
            || horizontal(before) != Vec3::ZERO
            || inputs.iter().any(is_held)
            || code.with_nodes(&code.global_uses("Input"), &[self.body]).is_empty()
        {
            return None;
        }
        let predicate =
            format!("has kept the same velocity since {} was released at frame {}.", release.name, release.frame);
        Some(self.trace_writes("velocity", release.frame - 1, finding(KEEPS_VELOCITY, self.body, predicate)))
    }

    fn position_set(&self) -> Option<Finding> {
        if !is(self.body, "RigidBody") || self.body.flag("freeze") {
            return None;
        }
        let writes = self.context.code.own_writes(self.body, &["position", "global_position"]);
        let line = writes.iter().find(|line| FRAME_CALLBACKS.contains(&line.function))?;
        let predicate = format!("is a rigid body, which physics moves, but {line} also sets its position.");
        Some(self.trace_writes("global_position", self.history.frame, finding(POSITION_SET, self.body, predicate)))
    }

    fn at_rest(&self) -> Option<Finding> {
        let is_at_rest =
            self.ticks.iter().rev().take(2 * self.history.tick_rate as usize).all(|tick| tick.moved == Vec3::ZERO);
        let first = self.ticks.first().filter(|_| is_at_rest && !is(self.body, "RigidBody"))?.frame;
        let since = self.ticks.iter().rfind(|tick| tick.moved != Vec3::ZERO).map_or(first, |tick| tick.frame);
        // Only a character's contacts show what it pushes against.
        let (property, remark) =
            if self.is_character() { ("velocity", ", and nothing is in its way") } else { ("global_position", "") };
        let fix = match self.history.inputs.iter().rfind(|press| press.pressed && press.frame >= first) {
            Some(press) => format!("See what sets its {property}, and ask `explain` input about {}.", press.name),
            None => format!("No key or button was pressed in that time. See what sets its {property}."),
        };
        let found = finding(AT_REST, self.body, format!("has not moved since frame {since}{remark}.")).with_fix(fix);
        Some(found.with_trace(json!({"action": "writes", "node": self.body.path, "property": property})))
    }
}
