//! The state of the one game that is being played, as its sightings have shown it.

use std::collections::VecDeque;

use glam::Vec3;
use rustc_hash::FxHashMap;
use theatre_schema::Observation;

use crate::graph::{Flight, FlightStep, PlaceId, Point, cell_of};
use crate::level::Level;
use crate::route::{Held, Move};

/// In cells. A player that goes further in a tick has been put there. One with no weight may go a tile at a time.
const TELEPORT: f32 = 0.8;
const TOP_DOWN_TELEPORT: f32 = 3.0;
const LONGEST_FLIGHT: usize = 80;
/// In ticks. So short a time off the ground is a bump.
const BUMP: u32 = 3;
/// In seconds. A player that has never stood, and goes along the air for so long, is seen from above.
const GLIDE: f32 = 0.15;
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
    /// The last move that pressed or clicked anything: just what it added, its frame, and where the player was.
    pub(crate) input: (Move, i32, Option<Point>),
    /// The last frame in which a label or the buttons changed.
    pub(crate) ui_changed_at: i32,
}

/// Lengths are in cells, and y is upward.
#[derive(Clone, Default)]
pub(crate) struct PlayerState {
    pub(crate) path: String,
    pub(crate) position: Vec3,
    /// A second.
    pub(crate) velocity: Vec3,
    pub(crate) is_active: bool,
    /// Where it stands, unless it is in the air.
    pub(crate) place: Option<PlaceId>,
    /// Whether the last move has put it somewhere else at a stroke.
    pub(crate) has_teleported: bool,
    /// The highest that it got in the last move.
    pub(crate) peak: f32,
    pub(crate) ticks_airborne: u32,
    pub(crate) ticks_falling: u32,
    ticks_gliding: u32,
    /// The frame and the position after each of the last moves.
    pub(crate) past: VecDeque<(i32, Vec3)>,
    right: Vec3,
    /// The height at which it last stood, unless it has been put elsewhere since.
    took_off_at: Option<f32>,
    last_place: Option<PlaceId>,
    /// From the place where its first move began.
    current_flight: Option<(PlaceId, Flight)>,
}

/// What the pilot meant by a move.
#[derive(Clone, Default)]
pub(crate) struct SteeredMove {
    pub(crate) step: Move,
    pub(crate) heading: Vec3,
}

impl PlayerState {
    /// From the world's axes to the camera's.
    pub(crate) fn to_camera_space(&self, direction: Vec3) -> Vec3 {
        let right = self.right.with_y(0.0).normalize_or(Vec3::X);
        Vec3::new(direction.dot(right), direction.y, direction.dot(right.cross(Vec3::Y)))
    }

    pub(crate) fn appear(path: &str, position: Vec3) -> Self {
        Self { path: path.into(), position, ..Self::default() }
    }

    /// Adds the places and the ways of a move's trail to the level.
    pub(crate) fn follow(&mut self, level: &mut Level, steered: &SteeredMove, observation: &Observation, rate: f32) {
        self.record_flight_step(level, steered);
        (self.has_teleported, self.peak) = (false, self.position.y);
        let furthest = if level.has_gravity { TELEPORT } else { TOP_DOWN_TELEPORT };
        for tick in observation.trajectory.chunks_exact(4) {
            let position = level.in_cells(tick);
            let is_teleport = position.distance(self.position + self.velocity / rate) > furthest;
            self.velocity = if is_teleport { Vec3::ZERO } else { (position - self.position) * rate };
            (self.position, self.peak) = (position, self.peak.max(position.y));
            self.has_teleported |= is_teleport;
            let is_airborne = tick[3] == 0.0 && level.has_gravity;
            self.ticks_falling = if is_airborne && self.velocity.y < 0.0 { self.ticks_falling + 1 } else { 0 };
            let is_gliding = is_airborne && self.velocity.y == 0.0 && self.velocity != Vec3::ZERO;
            self.ticks_gliding = if is_gliding { self.ticks_gliding + 1 } else { 0 };
            if self.ticks_gliding as f32 > GLIDE * rate && level.graph.places.is_empty() {
                level.disable_gravity();
            }
            // For a tick after a teleport, a body still says that it is on the floor.
            if is_airborne || is_teleport {
                (self.place, self.took_off_at) = (None, self.took_off_at.filter(|_| !is_teleport));
                self.ticks_airborne += if is_teleport { BUMP + 1 } else { 1 };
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
        if let Some((_, flight)) = &mut self.current_flight {
            flight.0.push(FlightStep {
                ticks: step.ticks,
                buttons: step.held & !movement,
                heading,
                position,
                velocity,
            });
        }
    }

    fn arrive(&mut self, level: &mut Level, place: PlaceId, rate: f32) {
        let ticks_airborne = std::mem::take(&mut self.ticks_airborne);
        let last = self.last_place.replace(place).filter(|last| *last != place);
        (self.place, self.took_off_at) = (Some(place), Some(self.position.y));
        let is_beside =
            |last: &PlaceId| (cell_of(level.graph.at(*last)) - cell_of(self.position)).abs().max_element() <= 1;
        if let Some(last) = last.filter(|_| ticks_airborne <= BUMP).filter(is_beside) {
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
