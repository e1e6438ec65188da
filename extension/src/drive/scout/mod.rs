//! The eyes of `explore`: plays a few ticks of input, and tells what has changed. Scenarios look through them too.

mod avatar;
mod census;
mod facts;
mod lookout;
mod sounding;

use std::mem::take;

use godot::classes::{InputMap, SceneTree};
use godot::prelude::*;
use theatre_background::LogLine;
use theatre_schema::engine::{Responder, ScoutingHandler};
use theatre_schema::sighting::Mishap;
use theatre_schema::{BriefRequest, Error, Gesture, Result, Sighting, WalkRequest};

use self::census::Census;
use self::lookout::Looking;
use super::Driver;
use super::input::Input;
use super::schedule::Schedule;
use crate::clock::{frame, tick_rate};
use crate::{paths, replay, tidings};

/// In ticks. Of a longer walk only the end is wanted.
const LONGEST_TRAIL: usize = 4096;
const MOST_MISHAPS: usize = 64;

pub(super) struct Scout {
    tree: Gd<SceneTree>,
    census: Census,
    lookouts: Vec<Looking>,
    down: Vec<(Gesture, Input)>,
    /// The last frame that was looked at. Not every process frame has a tick.
    seen: i32,
    walk: Option<Walk>,
    /// What has gathered since the last one.
    sighting: Sighting,
}

struct Walk {
    to: i32,
    sounding_step: f32,
    responder: Responder<Sighting>,
}

impl Scout {
    /// Whether a walk has come to its end.
    pub(super) fn observe(&mut self) -> bool {
        if std::mem::replace(&mut self.seen, frame()) == frame() {
            return false;
        }
        self.census.admit();
        let trail = &mut self.sighting.trail;
        match self.census.player() {
            Some(player) => {
                if trail.len() >= LONGEST_TRAIL * 8 {
                    trail.drain(..LONGEST_TRAIL * 4);
                }
                trail.extend(player.position().to_array());
                trail.push(f32::from(player.has_footing()));
            }
            None => trail.clear(),
        }
        let touched = self.census.take_touched();
        self.lookouts.iter_mut().for_each(|looking| looking.look(self.census.player(), &touched));
        for path in touched {
            if !self.sighting.touched.contains(&path) {
                self.sighting.touched.push(path);
            }
        }
        self.hear();
        let is_barred = !self.sighting.barred.is_empty();
        self.walk.as_ref().is_some_and(|walk| frame() >= walk.to || is_barred || walk.responder.is_cancelled())
    }

    fn hear(&mut self) {
        let tidings::Tidings { sites, errors, barred } = tidings::take();
        self.sighting.sites.extend(sites);
        self.sighting.barred.extend(barred);
        // What the engine says as it starts is about this machine.
        let is_the_games = |error: &LogLine| error.from_script || frame() > 1;
        for LogLine { message, file, line, from_script, .. } in errors.into_iter().filter(is_the_games) {
            let (script, line) = if from_script { (file.unwrap_or_default(), line) } else { (String::new(), None) };
            let mishaps = &mut self.sighting.mishaps;
            let is_known = mishaps.iter().any(|it| it.script == script && it.line == line && it.message == message);
            if !is_known && mishaps.len() < MOST_MISHAPS {
                mishaps.push(Mishap { frame: frame(), message, script, line, soundness: String::new() });
            }
        }
    }

    /// The tree may be gone, so this tells only of what has gathered.
    fn last_words(&mut self) -> Sighting {
        self.hear();
        let outlooks = self.lookouts.iter_mut().map(Looking::take_outlook).collect();
        Sighting { frame: frame(), outlooks, ..take(&mut self.sighting) }
    }

    fn report(&mut self, sounding_step: f32) -> Sighting {
        self.lookouts.iter_mut().for_each(Looking::explain);
        let mut sighting =
            Sighting { scene: paths::scene_file(), is_paused: self.tree.is_paused(), ..self.last_words() };
        self.census.report(&mut sighting);
        if let Some(player) = self.census.player().filter(|_| sounding_step > 0.0) {
            sighting.ledges = sounding::ledges(player, sounding_step).iter().flat_map(|it| it.to_array()).collect();
        }
        sighting
    }
}

impl ScoutingHandler for Driver<'_> {
    fn brief(&mut self, request: BriefRequest) -> Result<Sighting> {
        let tree = paths::scene_tree().ok_or_else(|| Error::node_not_found("/root", []))?;
        let viewport = tree.get_root().map(|root| root.get_visible_rect().size).unwrap_or_default();
        let census = Census::of(&tree, request.player);
        let lookouts = request.lookouts.into_iter().map(Looking::new).collect();
        let scout =
            Scout { tree, census, lookouts, down: Vec::new(), seen: 0, walk: None, sighting: Sighting::default() };
        let scout = self.drive.scout.insert(scout);
        scout.observe();
        let actions = InputMap::singleton().get_actions().iter_shared().map(|action| action.to_string()).collect();
        Ok(Sighting { actions, viewport: viewport.to_array().into(), tick_rate: tick_rate(), ..scout.report(0.0) })
    }

    fn walk(&mut self, request: WalkRequest, responder: Responder<Sighting>) {
        let Some(scout) = &mut self.drive.scout else {
            return responder.send(Err(Error::internal("The game has had no briefing.")));
        };
        let ticks: u32 = request.strides.iter().map(|stride| stride.ticks).sum();
        if ticks == 0 {
            return responder.send(Ok(scout.report(request.sounding_step)));
        }
        match Schedule::of_strides(&request.strides, &mut scout.down) {
            Ok(inputs) => self.drive.playback = Some(inputs),
            Err(error) => return responder.send(Err(error)),
        }
        scout.walk = Some(Walk { to: frame() + ticks as i32, sounding_step: request.sounding_step, responder });
        self.clock.begin_step();
    }
}

impl Driver<'_> {
    pub(super) fn end_walk(&mut self, has_quit: bool) {
        let Some(scout) = &mut self.drive.scout else { return };
        let Some(walk) = scout.walk.take() else { return };
        self.clock.end_step();
        let sighting = if has_quit { scout.last_words() } else { replay::unheard(|| scout.report(walk.sounding_step)) };
        let has_failed_input = !take(&mut self.drive.failed_inputs).is_empty();
        walk.responder.send(Ok(Sighting { has_quit, has_failed_input, ..sighting }));
    }
}

/// One that is still in the game.
fn living(id: InstanceId) -> Option<Gd<Node>> {
    Gd::<Node>::try_from_instance_id(id).ok().filter(|node| node.is_inside_tree())
}

/// `None` for a node that has no place in a world.
fn position_of(node: &Gd<Node>) -> Option<Vector3> {
    match node.clone().try_cast::<Node2D>() {
        Ok(flat) => Some(deepened(flat.get_global_position())),
        Err(node) => node.try_cast::<Node3D>().ok().map(|spatial| spatial.get_global_position()),
    }
}

fn deepened(point: Vector2) -> Vector3 {
    Vector3::new(point.x, point.y, 0.0)
}
