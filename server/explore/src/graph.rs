//! A graph of the places where the player has stood. Its edges are the walks and flights that connect them.
//! A cell is a cube of about the player's size. Points are measured in cells, and y points up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::route::Held;

const MAX_EDGES: usize = 40;
/// Shifts the grid, because floors often lie on round numbers, where a player would flicker between two cells.
const FLOOR_OFFSET: Vec3 = Vec3::new(0.0, 0.37, 0.0);
/// The seconds that it takes to line up for a flight.
const FLIGHT_OVERHEAD: f32 = 0.6;

pub(crate) type Point = [f32; 3];
/// Places are numbered in the order of their discovery, so the player starts at place 0.
pub(crate) type PlaceId = usize;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct PlaceGraph {
    pub(crate) places: Vec<Place>,
    by_cell: FxHashMap<u64, PlaceId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The position nearest to the cell's middle at which the player has stood.
    pub(crate) at: Point,
    #[serde(rename = "ways")]
    edges: Vec<Edge>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Edge {
    pub(crate) to: PlaceId,
    seconds: f32,
    /// The recorded flight, or `None` if the player can walk this edge.
    #[serde(rename = "leap")]
    pub(crate) flight: Option<Flight>,
    wins: u32,
    fails: u32,
}

/// The recording of a jump, a drop or a teleport, from which the bot can repeat it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Flight(pub(crate) Vec<FlightStep>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FlightStep {
    pub(crate) ticks: u32,
    /// The controls that were held, except the movement controls, which the bot chooses again on each repeat.
    pub(crate) buttons: Held,
    pub(crate) heading: Point,
    /// The position and velocity are those at the start of the step.
    pub(crate) position: Point,
    pub(crate) velocity: Point,
}

/// The shortest paths from one place. Each entry holds the seconds to reach a place, and the place before it.
pub(crate) struct Paths(Vec<Option<(f32, PlaceId)>>);

pub(crate) fn cell_of(point: Vec3) -> IVec3 {
    (point + FLOOR_OFFSET).floor().as_ivec3()
}

pub(crate) fn middle_of(cell: IVec3) -> Vec3 {
    cell.as_vec3() + 0.5 - FLOOR_OFFSET
}

pub(crate) fn key_of(cell: IVec3) -> u64 {
    cell.to_array().into_iter().fold(0, |key, along| key << 21 | u64::from(along as u32 & 0x1f_ffff))
}

impl PlaceGraph {
    pub(crate) fn at(&self, place: PlaceId) -> Vec3 {
        self.places[place].at.into()
    }

    pub(crate) fn place_in(&self, cell: IVec3) -> Option<PlaceId> {
        self.by_cell.get(&key_of(cell)).copied()
    }

    /// Finds a place in the point's column that is less than a cell above or below it.
    pub(crate) fn place_under(&self, point: Vec3) -> Option<PlaceId> {
        let mut column = [0, -1, 1].into_iter().filter_map(|rise| self.place_in(cell_of(point) + IVec3::Y * rise));
        column.find(|place| (self.at(*place).y - point.y).abs() < 1.0)
    }

    /// Records that the player stood at a point, and returns the place and whether it is new.
    pub(crate) fn stand(&mut self, point: Vec3) -> (PlaceId, bool) {
        let (cell, next) = (cell_of(point), self.places.len());
        let place = *self.by_cell.entry(key_of(cell)).or_insert(next);
        if place == next {
            self.places.push(Place { at: point.into(), edges: Vec::new() });
        } else if point.distance(middle_of(cell)) < self.at(place).distance(middle_of(cell)) {
            self.places[place].at = point.into();
        }
        (place, place == next)
    }

    pub(crate) fn edge(&self, from: PlaceId, to: PlaceId) -> Option<&Edge> {
        self.places[from].edges.iter().find(|edge| edge.to == to)
    }

    /// Adds an edge, or replaces an existing one that is much slower or has often failed.
    pub(crate) fn link(&mut self, from: PlaceId, to: PlaceId, seconds: f32, flight: Option<&Flight>) {
        let seconds = seconds + if flight.is_some() { FLIGHT_OVERHEAD } else { 0.0 };
        let new = || Edge { to, seconds, flight: flight.cloned(), wins: 0, fails: 0 };
        let is_level = (self.at(to).y - self.at(from).y).abs() < 0.5;
        let edges = &mut self.places[from].edges;
        if let Some(known) = edges.iter_mut().find(|edge| edge.to == to) {
            if seconds * 1.3 < known.cost() && (flight.is_some() || known.flight.is_some()) {
                *known = new();
            }
        } else if edges.len() < MAX_EDGES || flight.is_none() || !is_level && edges.len() < 2 * MAX_EDGES {
            edges.push(new());
        }
    }

    pub(crate) fn record_crossing(&mut self, from: PlaceId, to: PlaceId, has_worked: bool) {
        if let Some(edge) = self.places[from].edges.iter_mut().find(|edge| edge.to == to) {
            *(if has_worked { &mut edge.wins } else { &mut edge.fails }) += 1;
        }
    }

    /// Finds the shortest paths with Dijkstra's algorithm.
    pub(crate) fn shortest_paths(&self, start: PlaceId) -> Paths {
        let mut paths = vec![None; self.places.len()];
        paths[start] = Some((0.0, start));
        // The heap holds the bits of each cost, which for positive floats sort in the same order as the floats.
        let mut waiting = BinaryHeap::from([Reverse((0, start))]);
        while let Some(Reverse((bits, place))) = waiting.pop() {
            let so_far = f32::from_bits(bits);
            if paths[place].is_some_and(|(least, _)| least < so_far) {
                continue;
            }
            for edge in self.places[place].edges.iter().filter(|edge| edge.fails < 4 + 4 * edge.wins) {
                let seconds = so_far + edge.cost();
                if paths[edge.to].is_none_or(|(least, _)| seconds < least) {
                    paths[edge.to] = Some((seconds, place));
                    waiting.push(Reverse((seconds.to_bits(), edge.to)));
                }
            }
        }
        Paths(paths)
    }
}

impl Edge {
    fn cost(&self) -> f32 {
        let trust = if self.flight.is_some() && self.wins == 0 { 1.5 } else { 1.0 };
        self.seconds * trust + 4.0 * self.fails as f32 / (1.0 + self.wins as f32)
    }
}

impl Paths {
    pub(crate) fn seconds_to(&self, place: PlaceId) -> Option<f32> {
        Some((*self.0.get(place)?)?.0)
    }

    pub(crate) fn reachable(&self) -> impl Iterator<Item = (PlaceId, f32)> {
        self.0.iter().enumerate().filter_map(|(place, path)| Some((place, (*path)?.0)))
    }

    /// The places on the path to `end`, including the first and the last.
    pub(crate) fn to(&self, end: PlaceId) -> Option<Vec<PlaceId>> {
        self.seconds_to(end)?;
        let before = |place: &PlaceId| self.0[*place].map(|(_, before)| before).filter(|before| before != place);
        let mut path: Vec<_> = std::iter::successors(Some(end), before).collect();
        path.reverse();
        Some(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_uses_a_flight_until_it_fails_and_never_goes_up_a_drop() {
        let mut graph = PlaceGraph::default();
        let [a, b, c, pit] = [0.5, 1.5, 2.5, -9.5].map(|x| graph.stand(Vec3::X * x).0);
        assert_eq!(graph.stand(Vec3::X * 0.9), (a, false));
        graph.link(a, b, 1.0, None);
        graph.link(b, c, 1.0, None);
        [c, pit].into_iter().for_each(|to| graph.link(a, to, 0.2, Some(&Flight::default())));
        assert_eq!(graph.shortest_paths(a).to(c), Some(vec![a, c]));
        graph.record_crossing(a, c, false);
        assert_eq!(graph.shortest_paths(a).to(c), Some(vec![a, b, c]));
        assert_eq!(graph.shortest_paths(pit).to(a), None);
    }
}
