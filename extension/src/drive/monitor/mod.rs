//! The eyes of `explore`: plays a few ticks of input, and tells what has changed. Scenarios look through them too.

mod condition;
mod ground;
mod player;
mod registry;
mod values;

use std::mem::take;

use godot::classes::{InputMap, SceneTree};
use godot::prelude::*;
use theatre_background::LogLine;
use theatre_schema::engine::{MonitoringHandler, Responder};
use theatre_schema::observation::GameError;
use theatre_schema::{Error, Gesture, Observation, PlayMovesRequest, Result, StartMonitorRequest};

use self::condition::ConditionCheck;
use self::registry::NodeRegistry;
use super::Driver;
use super::input::Input;
use super::schedule::Schedule;
use crate::clock::{frame, tick_rate};
use crate::{explore_events, paths, replay};

/// In ticks. Of a longer walk only the end is wanted.
const LONGEST_TRAJECTORY: usize = 4096;
const MAX_ERRORS: usize = 64;

pub(super) struct Monitor {
    tree: Gd<SceneTree>,
    registry: NodeRegistry,
    conditions: Vec<ConditionCheck>,
    down: Vec<(Gesture, Input)>,
    /// The last frame that was looked at. Not every process frame has a tick.
    seen: i32,
    pending: Option<PendingMoves>,
    /// What has gathered since the last one.
    observation: Observation,
}

struct PendingMoves {
    to: i32,
    ground_scan_step: f32,
    responder: Responder<Observation>,
}

impl Monitor {
    /// Whether a walk has come to its end.
    pub(super) fn observe(&mut self) -> bool {
        if std::mem::replace(&mut self.seen, frame()) == frame() {
            return false;
        }
        self.registry.register_new_nodes();
        let trajectory = &mut self.observation.trajectory;
        match self.registry.player() {
            Some(player) => {
                if trajectory.len() >= LONGEST_TRAJECTORY * 8 {
                    trajectory.drain(..LONGEST_TRAJECTORY * 4);
                }
                trajectory.extend(player.position().to_array());
                trajectory.push(f32::from(player.is_on_ground()));
            }
            None => trajectory.clear(),
        }
        let touched = self.registry.take_touched();
        self.conditions.iter_mut().for_each(|check| check.update(self.registry.player(), &touched));
        for path in touched {
            if !self.observation.touched.contains(&path) {
                self.observation.touched.push(path);
            }
        }
        self.collect_events();
        let is_blocked = !self.observation.blocked_calls.is_empty();
        self.pending
            .as_ref()
            .is_some_and(|pending| frame() >= pending.to || is_blocked || pending.responder.is_cancelled())
    }

    fn collect_events(&mut self) {
        let explore_events::ExploreEvents { sites, errors, blocked_calls } = explore_events::take();
        self.observation.sites.extend(sites);
        self.observation.blocked_calls.extend(blocked_calls);
        // What the engine says as it starts is about this machine.
        let is_the_games = |error: &LogLine| error.from_script || frame() > 1;
        for LogLine { message, file, line, from_script, .. } in errors.into_iter().filter(is_the_games) {
            let (script, line) = if from_script { (file.unwrap_or_default(), line) } else { (String::new(), None) };
            let errors = &mut self.observation.errors;
            let is_known = errors.iter().any(|it| it.script == script && it.line == line && it.message == message);
            if !is_known && errors.len() < MAX_ERRORS {
                errors.push(GameError { frame: frame(), message, script, line, finite_check: String::new() });
            }
        }
    }

    /// The tree may be gone, so this tells only of what has gathered.
    fn take_observation(&mut self) -> Observation {
        self.collect_events();
        let statuses = self.conditions.iter_mut().map(ConditionCheck::take_status).collect();
        Observation { frame: frame(), statuses, ..take(&mut self.observation) }
    }

    fn report(&mut self, ground_scan_step: f32) -> Observation {
        self.conditions.iter_mut().for_each(ConditionCheck::diagnose);
        let mut observation =
            Observation { scene: paths::scene_file(), is_paused: self.tree.is_paused(), ..self.take_observation() };
        self.registry.report(&mut observation);
        if let Some(player) = self.registry.player().filter(|_| ground_scan_step > 0.0) {
            observation.ground_points =
                ground::ground_points(player, ground_scan_step).iter().flat_map(|it| it.to_array()).collect();
        }
        observation
    }
}

impl MonitoringHandler for Driver<'_> {
    fn start_monitor(&mut self, request: StartMonitorRequest) -> Result<Observation> {
        let tree = paths::scene_tree().ok_or_else(|| Error::node_not_found("/root", []))?;
        let viewport = tree.get_root().map(|root| root.get_visible_rect().size).unwrap_or_default();
        let registry = NodeRegistry::of(&tree, request.player);
        let conditions = request.conditions.into_iter().map(ConditionCheck::new).collect();
        let monitor = Monitor {
            tree,
            registry,
            conditions,
            down: Vec::new(),
            seen: 0,
            pending: None,
            observation: Observation::default(),
        };
        let monitor = self.drive.monitor.insert(monitor);
        monitor.observe();
        let actions = InputMap::singleton().get_actions().iter_shared().map(|action| action.to_string()).collect();
        Ok(Observation { actions, viewport: viewport.to_array().into(), tick_rate: tick_rate(), ..monitor.report(0.0) })
    }

    fn play_moves(&mut self, request: PlayMovesRequest, responder: Responder<Observation>) {
        let Some(monitor) = &mut self.drive.monitor else {
            return responder.send(Err(Error::internal("The game has had no briefing.")));
        };
        let ticks: u32 = request.steps.iter().map(|step| step.ticks).sum();
        if ticks == 0 {
            return responder.send(Ok(monitor.report(request.ground_scan_step)));
        }
        match Schedule::of_input_steps(&request.steps, &mut monitor.down) {
            Ok(inputs) => self.drive.playback = Some(inputs),
            Err(error) => return responder.send(Err(error)),
        }
        monitor.pending =
            Some(PendingMoves { to: frame() + ticks as i32, ground_scan_step: request.ground_scan_step, responder });
        self.clock.begin_step();
    }
}

impl Driver<'_> {
    pub(super) fn end_moves(&mut self, has_quit: bool) {
        let Some(monitor) = &mut self.drive.monitor else { return };
        let Some(pending) = monitor.pending.take() else { return };
        self.clock.end_step();
        let observation = if has_quit {
            monitor.take_observation()
        } else {
            replay::without_taping(|| monitor.report(pending.ground_scan_step))
        };
        let has_failed_input = !take(&mut self.drive.failed_inputs).is_empty();
        pending.responder.send(Ok(Observation { has_quit, has_failed_input, ..observation }));
    }
}

/// One that is still in the game.
fn node_in_tree(id: InstanceId) -> Option<Gd<Node>> {
    Gd::<Node>::try_from_instance_id(id).ok().filter(|node| node.is_inside_tree())
}

/// `None` for a node that has no place in a world.
fn position_of(node: &Gd<Node>) -> Option<Vector3> {
    match node.clone().try_cast::<Node2D>() {
        Ok(flat) => Some(to_3d(flat.get_global_position())),
        Err(node) => node.try_cast::<Node3D>().ok().map(|spatial| spatial.get_global_position()),
    }
}

fn to_3d(point: Vector2) -> Vector3 {
    Vector3::new(point.x, point.y, 0.0)
}
