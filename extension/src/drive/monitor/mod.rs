//! Plays a few ticks of input at a time, and reports what has changed. `explore` and scenarios both use it.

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
use theatre_schema::{Error, Gesture, NodeKind, Observation, PlayMovesRequest, Result, StartMonitorRequest};

use self::condition::ConditionCheck;
use self::registry::NodeRegistry;
use super::Driver;
use super::input::{Input, is_built_in_action};
use super::schedule::Schedule;
use crate::clock::{frame, tick_rate};
use crate::game_scripts::scripts_of;
use crate::{explore_events, paths, replay};

/// After a longer request, only about this many of the last ticks are reported.
const LONGEST_TRAJECTORY: usize = 4096;
const MAX_ERRORS: usize = 64;

pub(super) struct Monitor {
    tree: Gd<SceneTree>,
    registry: NodeRegistry,
    conditions: Vec<ConditionCheck>,
    held: Vec<(Gesture, Input)>,
    /// The last frame that was observed. A process frame without a tick is skipped.
    last_frame: i32,
    pending: Option<PendingMoves>,
    /// Everything that has been collected since the previous observation was sent.
    observation: Observation,
}

struct PendingMoves {
    last_frame: i32,
    ground_scan_step: f32,
    responder: Responder<Observation>,
}

impl Monitor {
    /// Collects the facts of the tick that has just ended, and returns whether the pending moves are finished.
    pub(super) fn observe(&mut self) -> bool {
        if std::mem::replace(&mut self.last_frame, frame()) == frame() {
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
        let Some(pending) = &self.pending else { return false };
        frame() >= pending.last_frame || is_blocked || pending.responder.is_cancelled()
    }

    fn collect_events(&mut self) {
        let explore_events::ExploreEvents { sites, errors, blocked_calls } = explore_events::take();
        self.observation.sites.extend(sites);
        self.observation.blocked_calls.extend(blocked_calls);
        for LogLine { message, file, line, from_script, .. } in errors {
            let (script, line) = if from_script { (file.unwrap_or_default(), line) } else { (String::new(), None) };
            let errors = &mut self.observation.errors;
            let is_known = errors.iter().any(|it| it.script == script && it.line == line && it.message == message);
            if !is_known && errors.len() < MAX_ERRORS {
                errors.push(GameError { frame: frame(), message, script, line });
            }
        }
    }

    /// Returns only what has been collected, without reading the tree, which is gone when the game quits.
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
        let registry = NodeRegistry::of(&tree, request.player.unwrap_or_default());
        let conditions = request.conditions.into_iter().map(ConditionCheck::new).collect();
        let (held, observation) = Default::default();
        let monitor = Monitor { tree, registry, conditions, held, last_frame: 0, pending: None, observation };
        let monitor = self.drive.monitor.insert(monitor);
        monitor.observe();
        let actions: Vec<_> = InputMap::singleton().get_actions().iter_shared().map(|it| it.to_string()).collect();
        let built_in_actions = actions.iter().filter(|action| is_built_in_action(action)).cloned().collect();
        let viewport = viewport.to_array().into();
        Ok(Observation { actions, built_in_actions, viewport, tick_rate: tick_rate(), ..monitor.report(0.0) })
    }

    fn play_moves(&mut self, request: PlayMovesRequest, responder: Responder<Observation>) {
        let Some(monitor) = &mut self.drive.monitor else {
            return responder.send(Err(Error::internal("The monitor has not been started.")));
        };
        if request.lists_movable_nodes {
            let movable_nodes = registry::movable_nodes();
            return responder.send(Ok(Observation { movable_nodes, ..Observation::default() }));
        } else if !request.player.is_empty() {
            monitor.registry.set_player(request.player);
        }
        let ticks: u32 = request.steps.iter().map(|step| step.ticks).sum();
        if ticks == 0 {
            return responder.send(Ok(monitor.report(request.ground_scan_step)));
        }
        match Schedule::of_input_steps(&request.steps, &mut monitor.held) {
            Ok(inputs) => self.drive.playback = Some(inputs),
            Err(error) => return responder.send(Err(error)),
        }
        let last_frame = frame() + ticks as i32;
        monitor.pending = Some(PendingMoves { last_frame, ground_scan_step: request.ground_scan_step, responder });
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

/// The global position of a Node2D or Node3D.
fn position_of(node: &Gd<Node>) -> Option<Vector3> {
    match node.clone().try_cast::<Node2D>() {
        Ok(node) => Some(to_3d(node.get_global_position())),
        Err(node) => node.try_cast::<Node3D>().ok().map(|node| node.get_global_position()),
    }
}

fn is_a<const N: usize>(node: &Gd<Node>, classes: [&str; N]) -> bool {
    classes.iter().any(|class| node.is_class(*class))
}

fn kind_of(node: &Gd<Node>) -> NodeKind {
    let kinds = [
        (["CharacterBody2D", "CharacterBody3D"], NodeKind::CharacterBody),
        (["RigidBody2D", "RigidBody3D"], NodeKind::RigidBody),
        (["Area2D", "Area3D"], NodeKind::Area),
    ];
    kinds.into_iter().find(|(classes, _)| is_a(node, *classes)).map_or(NodeKind::Other, |(_, kind)| kind)
}

/// The paths of a node's script and of the scripts that it extends.
fn script_paths(node: &Gd<Node>) -> impl Iterator<Item = String> + use<> {
    scripts_of(node).map(|script| script.get_path().to_string())
}

fn to_3d(point: Vector2) -> Vector3 {
    Vector3::new(point.x, point.y, 0.0)
}
