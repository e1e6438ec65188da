//! Go-Explore's archive: the moments that are worth returning to, and the inputs that lead to each from the start.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::graph::PlaceId;
use crate::model::{GameModel, Novelty};
use crate::random::weighted;
use crate::route::{Move, Route};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Archive {
    /// The route of each episode, by the episode's number.
    routes: BTreeMap<u64, Route>,
    novelties: Vec<(Moment, f32)>,
    /// The earliest arrival at each place, by scene.
    arrivals: BTreeMap<String, BTreeMap<PlaceId, Moment>>,
    nearest: Option<Moment>,
}

/// A point in an episode, given by the moves and ticks before it. `returns` counts how often it has been chosen.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Moment {
    #[serde(rename = "outing")]
    pub(crate) episode: u64,
    pub(crate) moves: usize,
    pub(crate) ticks: u32,
    pub(crate) returns: u32,
}

/// The settings with which the archive chooses a moment to return to.
pub(crate) struct SelectionWeights {
    /// The share of returns that aim at new ground. The others aim at new values of variables.
    pub(crate) place_share: f32,
    pub(crate) max_ticks: u32,
    /// A moment that takes this many ticks to return to is worth half as much as one that takes none.
    pub(crate) half_value_ticks: u32,
}

impl Archive {
    pub(crate) fn offer(&mut self, moment: Moment, novelty: &Novelty, scene: &str, place: Option<PlaceId>) {
        if novelty.weight > 0.0 && moment.moves > 0 {
            self.novelties.push((moment, novelty.weight.min(3.0)));
        }
        if novelty.is_nearest {
            self.nearest = Some(moment);
        }
        if let Some(place) = place {
            let known = self.arrivals.entry(scene.into()).or_default().entry(place).or_insert(moment);
            if moment.ticks < known.ticks {
                *known = Moment { returns: known.returns, ..moment };
            }
        }
    }

    /// Stores an episode's route once its moments have been offered, and drops the moves that no moment needs.
    pub(crate) fn keep(&mut self, episode: u64, route: Route) {
        self.routes.insert(episode, route);
        let mut needed = BTreeMap::<u64, usize>::new();
        let arrivals = self.arrivals.values().flat_map(BTreeMap::values);
        for moment in self.novelties.iter().map(|(moment, _)| moment).chain(arrivals).chain(&self.nearest) {
            needed.entry(moment.episode).and_modify(|most| *most = moment.moves.max(*most)).or_insert(moment.moves);
        }
        self.routes.retain(|episode, route| needed.get(episode).map(|moves| route.0.truncate(*moves)).is_some());
    }

    pub(crate) fn forget_goal(&mut self) {
        self.nearest = None;
    }

    /// The shortest known route after which the player stands in the scene.
    pub(crate) fn route_into(&self, scene: &str) -> Option<Route> {
        Some(self.route_to(*self.arrivals.get(scene)?.values().min_by_key(|moment| moment.ticks)?))
    }

    pub(crate) fn choose(&mut self, model: &GameModel, weights: &SelectionWeights, rng: &mut Rng) -> Option<Route> {
        let weight_of = |moment: &Moment, value: f32| {
            let cost =
                (1.0 + moment.returns as f32).powi(2) * (1.0 + moment.ticks as f32 / weights.half_value_ticks as f32);
            if moment.ticks > weights.max_ticks { 0.0 } else { value / cost }
        };
        let is_for_places = rng.f32() < weights.place_share;
        let moment = match self.nearest.as_mut().filter(|nearest| rng.f32() < weight_of(nearest, 0.8)) {
            Some(nearest) => nearest,
            None if is_for_places && !model.levels.is_empty() => {
                let target_values = model.levels.iter().flat_map(|(scene, level)| {
                    let (known, values) = (self.arrivals.get(scene), level.target_values());
                    values.filter_map(move |(place, value)| Some(((scene, place), known?.get(&place)?, value)))
                });
                let (scene, place) =
                    weighted(rng, target_values.map(|(key, moment, value)| (key, weight_of(moment, value))))?;
                self.arrivals.get_mut(scene)?.get_mut(&place)?
            }
            None => {
                let choices = self.novelties.iter().map(|(moment, value)| weight_of(moment, *value));
                let index = weighted(rng, choices.enumerate())?;
                &mut self.novelties[index].0
            }
        };
        moment.returns += 1;
        let moment = *moment;
        Some(self.route_to(moment))
    }

    fn route_to(&self, moment: Moment) -> Route {
        let moves: &[Move] = self.routes.get(&moment.episode).map_or(&[], |route| &route.0[..moment.moves]);
        Route(moves.into()).joined()
    }
}
