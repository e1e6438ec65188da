//! The current state of the game that an episode plays, built from its observations.

use std::collections::VecDeque;

use glam::Vec3;
use rustc_hash::FxHashMap;
use theatre_schema::{NodeKind, Observation};

use crate::graph::{Flight, FlightStep, PlaceId, Point, cell_of};
use crate::level::Level;
use crate::route::{Held, Move};

/// A player that moves more cells than this in one tick was teleported. Top-down games may move by whole tiles.
const TELEPORT: f32 = 0.8;
const TOP_DOWN_TELEPORT: f32 = 3.0;
const LONGEST_FLIGHT: usize = 80;
/// A player that leaves the ground for at most this many ticks is still walking.
const MAX_BUMP_TICKS: u32 = 3;
/// A player that has never stood, and keeps its height in the air for this many seconds, is in a top-down game.
const GLIDE_SECONDS: f32 = 0.15;
const REMEMBERED_MOVES: usize = 2000;

#[derive(Default)]
pub(crate) struct GameState {
    pub(crate) frame: i32,
    pub(crate) scene: String,
    pub(crate) is_paused: bool,
    pub(crate) buttons: Vec<String>,
    pub(crate) values: FxHashMap<u64, i64>,
    pub(crate) body: Option<PlayerState>,
    pub(crate) held: Held,
    /// The last new press or click, with its frame and the player's position at that time.
    pub(crate) input: Move,
    pub(crate) input_frame: i32,
    pub(crate) input_position: Option<Point>,
    /// The last frame in which a label's wording or the set of buttons changed.
    pub(crate) ui_changed_at: i32,
}

/// The player's motion. Lengths are in cells, and y points up.
#[derive(Clone, Default)]
pub(crate) struct PlayerState {
    pub(crate) path: String,
    pub(crate) position: Vec3,
    /// The velocity is in cells per second.
    pub(crate) velocity: Vec3,
    pub(crate) is_active: bool,
    /// The place where the player stands, or `None` in the air.
    pub(crate) place: Option<PlaceId>,
    /// Whether the player was teleported during the last move.
    pub(crate) has_teleported: bool,
    /// The player's greatest height during the last move.
    pub(crate) peak: f32,
    pub(crate) ticks_airborne: u32,
    pub(crate) ticks_falling: u32,
    ticks_gliding: u32,
    /// The frame and the player's position after each recent move.
    pub(crate) past: VecDeque<(i32, Vec3)>,
    right: Vec3,
    /// The height at which the player last stood, or `None` after a teleport.
    took_off_at: Option<f32>,
    last_place: Option<PlaceId>,
    /// The moves since the player last stood, and the place where they began.
    current_flight: Option<(PlaceId, Flight)>,
}

/// A move, with the direction in which the bot meant to steer the player.
#[derive(Clone, Default)]
pub(crate) struct SteeredMove {
    pub(crate) step: Move,
    pub(crate) heading: Vec3,
}

impl PlayerState {
    /// Converts a direction from world space to camera space, in which most 3D games apply their controls.
    pub(crate) fn to_camera_space(&self, direction: Vec3) -> Vec3 {
        let right = self.right.with_y(0.0).normalize_or(Vec3::X);
        Vec3::new(direction.dot(right), direction.y, direction.dot(right.cross(Vec3::Y)))
    }

    /// The player's positions from `first_frame` on, the latest first.
    pub(crate) fn positions_since(&self, first_frame: i32) -> impl Iterator<Item = Vec3> {
        self.past.iter().rev().take_while(move |(frame, _)| *frame >= first_frame).map(|(_, at)| *at)
    }

    pub(crate) fn new(path: &str, position: Vec3) -> Self {
        Self { path: path.into(), position, ..Self::default() }
    }

    /// Follows the player through one move, and adds the places and edges that it used to the level.
    pub(crate) fn follow(&mut self, level: &mut Level, steered: &SteeredMove, observation: &Observation, rate: f32) {
        self.record_flight_step(level, steered);
        (self.has_teleported, self.peak) = (false, self.position.y);
        let furthest = if level.has_gravity { TELEPORT } else { TOP_DOWN_TELEPORT };
        // A platformer's player may hang in the air until the level begins, but its scripts then test for the floor.
        let may_hover = observation.player.as_ref().is_some_and(|player| {
            level.is_2d && player.kind() == NodeKind::CharacterBody && player.is_active && !player.uses_floor
        });
        for tick in observation.trajectory.chunks_exact(4) {
            let position = level.in_cells(tick);
            let is_teleport = position.distance(self.position + self.velocity / rate) > furthest;
            self.velocity = if is_teleport { Vec3::ZERO } else { (position - self.position) * rate };
            (self.position, self.peak) = (position, self.peak.max(position.y));
            self.has_teleported |= is_teleport;
            let is_airborne = tick[3] == 0.0 && level.has_gravity;
            self.ticks_falling = if is_airborne && self.velocity.y < 0.0 { self.ticks_falling + 1 } else { 0 };
            let is_gliding = is_airborne && self.velocity.y == 0.0 && (may_hover || self.velocity != Vec3::ZERO);
            self.ticks_gliding = if is_gliding { self.ticks_gliding + 1 } else { 0 };
            if self.ticks_gliding as f32 > GLIDE_SECONDS * rate && level.graph.places.is_empty() {
                level.disable_gravity();
            }
            // A body still reports the floor for one tick after a teleport, so that tick counts as airborne.
            if is_airborne || is_teleport {
                (self.place, self.took_off_at) = (None, self.took_off_at.filter(|_| !is_teleport));
                self.ticks_airborne += if is_teleport { MAX_BUMP_TICKS + 1 } else { 1 };
                continue;
            }
            let place = level.stand(position);
            self.arrive(level, place, rate);
        }
        if let Some(height) = self.took_off_at.filter(|_| steered.step.held & level.controls.jumps() != 0) {
            level.count_rise(self.peak - height);
        }
        if let Some(player) = &observation.player {
            (self.right, self.is_active) = (Vec3::from_slice(&player.right), player.is_active);
        }
        self.past.push_back((observation.frame, self.position));
        self.past.drain(..self.past.len().saturating_sub(REMEMBERED_MOVES));
    }

    fn record_flight_step(&mut self, level: &Level, SteeredMove { step, heading }: &SteeredMove) {
        if let Some(place) = self.place {
            self.current_flight = Some((place, Flight::default()));
        }
        self.current_flight.take_if(|(_, flight)| flight.0.len() >= LONGEST_FLIGHT || step.mouse.is_some());
        let movement = if *heading == Vec3::ZERO { 0 } else { level.controls.movement() };
        let [heading, position, velocity] = [*heading, self.position, self.velocity].map(Vec3::into);
        let (ticks, buttons) = (step.ticks, step.held & !movement);
        if let Some((_, flight)) = &mut self.current_flight {
            flight.0.push(FlightStep { ticks, buttons, heading, position, velocity });
        }
    }

    fn arrive(&mut self, level: &mut Level, place: PlaceId, rate: f32) {
        let ticks_airborne = std::mem::take(&mut self.ticks_airborne);
        let last = self.last_place.replace(place).filter(|last| *last != place);
        (self.place, self.took_off_at) = (Some(place), Some(self.position.y));
        let is_beside =
            |last: &PlaceId| (cell_of(level.graph.at(*last)) - cell_of(self.position)).abs().max_element() <= 1;
        if let Some(last) = last.filter(|_| ticks_airborne <= MAX_BUMP_TICKS).filter(is_beside) {
            let seconds = (1.0 / self.velocity.length()).clamp(0.05, 0.3);
            level.graph.link(last, place, seconds, None);
            level.graph.link(place, last, seconds, None);
        } else if let Some((from, flight)) =
            self.current_flight.as_ref().filter(|(from, _)| ticks_airborne > 0 && *from != place)
        {
            let ticks: u32 = flight.0.iter().map(|step| step.ticks).sum();
            level.graph.link(*from, place, ticks as f32 / rate, Some(flight));
        }
    }
}

#[cfg(test)]
mod tests {
    use theatre_schema::observation::Player;

    use super::*;

    /// Whether the level still has gravity after half a second off the floor, at this many pixels a tick.
    fn keeps_gravity(velocity: [f32; 2], uses_floor: bool) -> bool {
        let kind = NodeKind::CharacterBody.into();
        let player = Player {
            kind,
            dimensions: 2,
            size: 32.0,
            has_gravity: true,
            is_active: true,
            uses_floor,
            right: vec![1.0, 0.0, 0.0],
            ..Player::default()
        };
        let mut level = Level::of(&player, 0);
        let trajectory =
            (1..30u8).map(f32::from).flat_map(|tick| [velocity[0] * tick, velocity[1] * tick, 0.0, 0.0]).collect();
        let observation = Observation { player: Some(player), trajectory, ..Observation::default() };
        PlayerState::default().follow(&mut level, &SteeredMove::default(), &observation, 60.0);
        level.has_gravity
    }

    #[test]
    fn a_player_that_hovers_or_glides_is_in_a_top_down_game_unless_it_waits_for_a_floor() {
        assert_eq!([keeps_gravity([0.0, 0.0], false), keeps_gravity([2.0, 0.0], true)], [false; 2]);
        assert_eq!([keeps_gravity([0.0, 0.0], true), keeps_gravity([0.0, 2.0], false)], [true; 2]);
    }
}
