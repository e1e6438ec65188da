//! The places where the player has stood, and the ways by which it has got from one to another.
//! Points are in cells, with y upward.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::route::Held;

const MAX_EDGES: usize = 40;
/// Floors often lie on round numbers, where they would flicker between two cells.
const FLOOR_OFFSET: Vec3 = Vec3::new(0.0, 0.37, 0.0);
/// In seconds, for getting into place.
const FLIGHT_OVERHEAD: f32 = 0.6;

pub(crate) type Point = [f32; 3];
/// A place's number, in the order of their finding.
pub(crate) type PlaceId = usize;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct PlaceGraph {
    pub(crate) places: Vec<Place>,
    by_cell: FxHashMap<u64, PlaceId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The nearest to the cell's middle that the player has been.
    pub(crate) at: Point,
    #[serde(rename = "ways")]
    edges: Vec<Edge>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Edge {
    pub(crate) to: PlaceId,
    seconds: f32,
    /// Absent for a walk.
    #[serde(rename = "leap")]
    pub(crate) flight: Option<Flight>,
    wins: u32,
    fails: u32,
}

/// A jump, a drop or a teleport, as it was once made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Flight(pub(crate) Vec<FlightStep>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FlightStep {
    pub(crate) ticks: u32,
    /// Without the movers, which are steered anew.
    pub(crate) buttons: Held,
    pub(crate) heading: Point,
    /// Both at its start.
    pub(crate) position: Point,
    pub(crate) velocity: Point,
}

/// From one place: for each other, the seconds to get there, and the place before it.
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

    /// In the point's column, and at about its height.
    pub(crate) fn place_under(&self, point: Vec3) -> Option<PlaceId> {
        let column = [0, -1, 1].into_iter().filter_map(|rise| self.place_in(cell_of(point) + IVec3::Y * rise));
        column.into_iter().find(|place| (self.at(*place).y - point.y).abs() < 1.0)
    }

    /// With whether the place is new.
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

    /// A way that has let the player down gives place to any new one.
    pub(crate) fn link(&mut self, from: PlaceId, to: PlaceId, seconds: f32, flight: Option<&Flight>) {
        let seconds = seconds + if flight.is_some() { FLIGHT_OVERHEAD } else { 0.0 };
        let new = |fails| Edge { to, seconds, flight: flight.cloned(), wins: 0, fails };
        let is_level = |other: PlaceId| (self.at(other).y - self.at(from).y).abs() < 0.5;
        let edges = &self.places[from].edges;
        match edges.iter().position(|edge| edge.to == to) {
            Some(known)
                if seconds * 1.3 < edges[known].cost() && (flight.is_some() || edges[known].flight.is_some()) =>
            {
                self.places[from].edges[known] = new(0);
            }
            Some(_) => {}
            None if edges.len() < MAX_EDGES || flight.is_none() || !is_level(to) && edges.len() < 2 * MAX_EDGES => {
                self.places[from].edges.push(new(0));
            }
            None => {}
        }
    }

    pub(crate) fn judge(&mut self, from: PlaceId, to: PlaceId, has_worked: bool) {
        if let Some(edge) = self.places[from].edges.iter_mut().find(|edge| edge.to == to) {
            *(if has_worked { &mut edge.wins } else { &mut edge.fails }) += 1;
        }
    }

    /// By Dijkstra's method.
    pub(crate) fn paths_from(&self, start: PlaceId) -> Paths {
        let mut paths = vec![None; self.places.len()];
        paths[start] = Some((0.0, start));
        // The bits of positive floats are in their order.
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

    /// With both ends.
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
    fn a_path_takes_a_leap_until_that_has_failed_and_never_goes_up_a_drop() {
        let mut graph = PlaceGraph::default();
        let [a, b, c, pit] = [0.5, 1.5, 2.5, -9.5].map(|x| graph.stand(Vec3::X * x).0);
        assert_eq!(graph.stand(Vec3::X * 0.9), (a, false));
        graph.link(a, b, 1.0, None);
        graph.link(b, c, 1.0, None);
        [c, pit].into_iter().for_each(|to| graph.link(a, to, 0.2, Some(&Flight::default())));
        assert_eq!(graph.paths_from(a).to(c), Some(vec![a, c]));
        graph.judge(a, c, false);
        assert_eq!(graph.paths_from(a).to(c), Some(vec![a, b, c]));
        assert_eq!(graph.paths_from(pit).to(a), None);
    }
}
