//! The explorer's model of one scene, including the targets that the player has yet to reach.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use fastrand::Rng;
use glam::{IVec3, Vec3};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use theatre_schema::observation::Player;

use crate::control_model::ControlModel;
use crate::graph::{Paths, PlaceGraph, PlaceId, Point, cell_of, key_of, middle_of};
use crate::random::{best, between};

const GOAL: u64 = u64::MAX;
const MAX_LANDMARKS: usize = 1000;
const MAX_TARGETS: usize = 20_000;
/// The ground is scanned once for each block of this many cells on a side.
const SCAN_BLOCK: i32 = 5;
/// The bot does not try a target whose `difficulty` is above this.
const MAX_DIFFICULTY: f32 = 16.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Level {
    pub(crate) player: String,
    /// The size of a cell in the game's units, which is the power of two nearest to the player's size.
    pub(crate) cell: f32,
    #[serde(rename = "is_flat")]
    pub(crate) is_2d: bool,
    #[serde(rename = "has_weight")]
    pub(crate) has_gravity: bool,
    #[serde(rename = "handling")]
    pub(crate) controls: ControlModel,
    #[serde(rename = "ways")]
    pub(crate) graph: PlaceGraph,
    #[serde(rename = "things")]
    pub(crate) landmarks: BTreeMap<String, Landmark>,
    /// The positions at which something new has happened.
    #[serde(rename = "haunts")]
    pub(crate) novelty_spots: Vec<Point>,
    /// The point that the search is drawn to: the goal's node, or else where the goal was closest to true.
    #[serde(rename = "lure")]
    pub(crate) attractor: Option<Point>,
    /// The player's highest jump so far, or `None` in a level without gravity.
    #[serde(rename = "lift")]
    jump_height: Option<f32>,
    targets: FxHashMap<u64, Target>,
    #[serde(rename = "sounded")]
    scanned_blocks: FxHashSet<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Landmark {
    pub(crate) at: Point,
    pub(crate) is_area: bool,
    pub(crate) is_touched: bool,
}

/// Ground that the player has not stood on, or a landmark that it has not touched.
#[derive(Clone, Serialize, Deserialize)]
struct Target {
    at: Point,
    #[serde(rename = "prize")]
    reward: f32,
    /// The place from which the target is easiest to reach. `difficulty` is measured from there.
    from: PlaceId,
    #[serde(rename = "hardness")]
    difficulty: f32,
    tries: u32,
}

/// A plan to get from a known place to a point.
#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(crate) from: PlaceId,
    pub(crate) to: Vec3,
    pub(crate) tries: u32,
}

impl Level {
    pub(crate) fn of(player: &Player, controls: usize) -> Self {
        Self {
            player: player.path.clone(),
            cell: player.size.log2().round().exp2(),
            is_2d: player.dimensions == 2,
            has_gravity: player.has_gravity,
            controls: ControlModel::of(controls),
            jump_height: player.has_gravity.then_some(0.0),
            ..Self::default()
        }
    }

    /// Treats the level as top-down. This is valid only while the level has no places.
    pub(crate) fn disable_gravity(&mut self) {
        (self.has_gravity, self.jump_height) = (false, None);
        self.controls.forget();
    }

    pub(crate) fn in_cells(&self, point: &[f32]) -> Vec3 {
        self.flip_y(Vec3::from_slice(point)) / self.cell
    }

    pub(crate) fn in_world(&self, point: Vec3) -> Vec3 {
        self.flip_y(point) * self.cell
    }

    fn flip_y(&self, point: Vec3) -> Vec3 {
        if self.is_2d { point.with_y(-point.y) } else { point }
    }

    /// The part of an offset that the movement controls can change. Under gravity, that excludes height.
    pub(crate) fn steerable_part(&self, offset: Vec3) -> Vec3 {
        if self.has_gravity { offset.with_y(0.0) } else { offset }
    }

    pub(crate) fn stand(&mut self, point: Vec3) -> PlaceId {
        let (place, is_new) = self.graph.stand(point);
        if !is_new {
            return place;
        }
        for rise in -1..=1 {
            let key = key_of(cell_of(point) + IVec3::Y * rise);
            let is_here = |ground: &Target| rise == 0 || self.has_gravity && (ground.at[1] - point.y).abs() < 1.0;
            if self.targets.get(&key).is_some_and(is_here) {
                self.targets.remove(&key);
            }
        }
        let jump_height = self.jump_height;
        for target in self.targets.values_mut() {
            let difficulty = difficulty(jump_height, point, target.at.into());
            if difficulty < target.difficulty {
                // Earlier failures say little once a much nearer starting place is known.
                target.tries /= if difficulty < target.difficulty - 1.5 { 2 } else { 1 };
                (target.from, target.difficulty) = (place, difficulty);
            }
        }
        if !self.has_gravity {
            let second = if self.is_2d { IVec3::Y } else { IVec3::Z };
            for cell in [IVec3::X, -IVec3::X, second, -second].map(|step| cell_of(point) + step) {
                let middle = middle_of(cell);
                self.add_ground(if self.is_2d { middle.with_z(0.0) } else { middle.with_y(point.y) });
            }
        }
        place
    }

    pub(crate) fn add_ground(&mut self, point: Vec3) {
        let known = if self.has_gravity { self.graph.place_under(point) } else { self.graph.place_in(cell_of(point)) };
        if known.is_none() {
            self.add_target(key_of(cell_of(point)), point, 1.0);
        }
    }

    pub(crate) fn add_landmark(&mut self, path: &str, at: Vec3, is_area: bool) {
        // A name with `@` was generated for a spawned node, which may have another name or position in the next game.
        let is_new = !path.contains('@') && !self.landmarks.contains_key(path);
        if is_new && self.landmarks.len() < MAX_LANDMARKS && at.is_finite() {
            self.landmarks.insert(path.into(), Landmark { at: at.into(), is_area, is_touched: false });
            self.add_target(key_of_landmark(path), at - self.touch_height(), if is_area { 3.0 } else { 0.0 });
        }
    }

    /// Marks a landmark as touched, and returns whether this was the first time.
    pub(crate) fn touch(&mut self, path: &str) -> bool {
        self.targets.remove(&key_of_landmark(path));
        self.landmarks.get_mut(path).is_some_and(|landmark| !std::mem::replace(&mut landmark.is_touched, true))
    }

    pub(crate) fn set_goal(&mut self, at: Option<Vec3>) {
        if self.targets.get(&GOAL).is_some_and(|goal| at.is_none_or(|at| at.distance(goal.at.into()) > 1.5)) {
            self.targets.remove(&GOAL);
        }
        self.attractor = at.map(Into::into);
        at.into_iter().for_each(|at| self.add_target(GOAL, at - self.touch_height(), 100.0));
    }

    /// How far below a landmark the player can be and still touch it.
    fn touch_height(&self) -> Vec3 {
        Vec3::Y * if self.has_gravity { 0.4 } else { 0.0 }
    }

    fn add_target(&mut self, key: u64, at: Vec3, reward: f32) {
        if reward > 0.0 && self.targets.len() < MAX_TARGETS && !self.targets.contains_key(&key) {
            let (from, difficulty) = easiest(&self.graph, self.jump_height, at);
            self.targets.insert(key, Target { at: at.into(), reward, from, difficulty, tries: 0 });
        }
    }

    pub(crate) fn count_rise(&mut self, rise: f32) {
        if self.jump_height.is_some_and(|jump_height| rise > jump_height * 1.1 + 0.05) {
            self.jump_height = Some(rise);
            for target in self.targets.values_mut() {
                (target.from, target.difficulty) = easiest(&self.graph, self.jump_height, target.at.into());
            }
        }
    }

    pub(crate) fn needs_ground_scan(&self, point: Vec3) -> bool {
        self.has_gravity && !self.scanned_blocks.contains(&block_of(point))
    }

    pub(crate) fn mark_scanned(&mut self, point: Vec3) {
        self.scanned_blocks.insert(block_of(point));
    }

    pub(crate) fn count_try(&mut self, key: u64) {
        self.targets.get_mut(&key).into_iter().for_each(|target| target.tries += 1);
    }

    pub(crate) fn is_target(&self, key: u64) -> bool {
        self.targets.contains_key(&key)
    }

    fn value(&self, target: &Target) -> f32 {
        let distance = self.attractor.map(|attractor| Vec3::from(attractor).distance(target.at.into()));
        let pull = distance.map_or(1.0, |distance| 0.1 + 30.0 / (3.0 + distance).powf(1.5));
        let odds = 1.0 / ((1.0 + target.tries as f32).powi(2) * (1.0 + (target.difficulty / 5.0).powi(4)));
        if target.difficulty > MAX_DIFFICULTY { 0.0 } else { target.reward * pull * odds }
    }

    /// The value of each target, with the place from which it is easiest to reach.
    pub(crate) fn target_values(&self) -> impl Iterator<Item = (PlaceId, f32)> {
        self.targets.values().map(|target| (target.from, self.value(target))).filter(|(_, value)| *value > 0.0)
    }

    /// Chooses the target with the best value for its travel time, and returns its key and value. `course` is the
    /// player's current direction.
    pub(crate) fn next_target(&self, paths: &Paths, course: Vec3, rng: &mut Rng) -> Option<(u64, Attempt, f32)> {
        let lag = self.controls.pace().1;
        let rate = |(key, target): (&u64, &Target)| {
            let (seconds, value) = (paths.seconds_to(target.from)?, self.value(target));
            let heading = self.steerable_part(Vec3::from(target.at) - self.graph.at(target.from)).normalize_or_zero();
            let turning = (0.1 + 3.0 * lag) * (1.0 - heading.dot(course));
            (value > 0.0).then(|| (*key, value / (0.8 + seconds + turning) * between(rng, 0.9, 1.1)))
        };
        let (key, _) = best(self.targets.iter().filter_map(rate))?;
        let target = &self.targets[&key];
        let attempt = self.attempt(target.at.into(), target.tries, paths, rng)?;
        Some((key, attempt, self.value(target)))
    }

    /// Chooses the place to start from. After more failed tries, it picks more freely among the places nearby.
    pub(crate) fn attempt(&self, to: Vec3, tries: u32, paths: &Paths, rng: &mut Rng) -> Option<Attempt> {
        let leeway = (tries as f32 * 2.0).min(6.0);
        let ease = |(place, seconds): (PlaceId, f32)| {
            let difficulty = difficulty(self.jump_height, self.graph.at(place), to);
            (place, leeway * rng.f32() - seconds.min(1.0) * 2.0 - difficulty)
        };
        let (from, _) = best(paths.reachable().map(ease)).filter(|(_, ease)| *ease > -MAX_DIFFICULTY - 2.0)?;
        Some(Attempt { from, to, tries })
    }
}

fn easiest(graph: &PlaceGraph, jump_height: Option<f32>, to: Vec3) -> (PlaceId, f32) {
    let ease = |place| (place, -difficulty(jump_height, graph.at(place), to));
    best((0..graph.places.len()).map(ease)).map_or((0, f32::MAX), |(place, ease)| (place, -ease))
}

/// Estimates how hard a move is. Rising costs more than going sideways, and far more above the jump height.
fn difficulty(jump_height: Option<f32>, from: Vec3, to: Vec3) -> f32 {
    let Some(jump_height) = jump_height else { return from.distance(to) };
    let (along, rise) = ((to - from).with_y(0.0).length(), to.y - from.y);
    // A point straight above or below usually has a floor in between, which the player must go around.
    let detour = if rise.abs() > 1.5 { (2.0 - along).max(0.0) * 2.0 } else { 0.0 };
    along + detour + if rise > 0.0 { rise + 8.0 * (rise - jump_height).clamp(0.0, 1.2) } else { -0.5 * rise }
}

fn key_of_landmark(path: &str) -> u64 {
    FxBuildHasher.hash_one(path) | 1 << 63
}

fn block_of(point: Vec3) -> u64 {
    key_of(cell_of(point).div_euclid(IVec3::splat(SCAN_BLOCK)))
}
