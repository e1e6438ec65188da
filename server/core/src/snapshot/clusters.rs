//! Groups the entities into the clusters that a `summary` snapshot lists.

use std::collections::HashMap;

use rstar::RTree;
use rstar::primitives::GeomWithData;
use theatre_schema::snapshot::{self, cluster::Nearest};
use theatre_schema::{Error, Result, did_you_mean};
use theatre_storage::settings::{ClusterBy, Tracking};

use super::Sighting;
use super::entity::is_moving;
use crate::world::Observer;

const SCENERY: &str = "static_geometry";
const UNGROUPED: &str = "other";
/// A cluster by proximity extends this share of the snapshot's radius from its nearest member.
const PROXIMITY: f32 = 0.2;

pub(super) struct Cluster<'w> {
    label: String,
    /// The members are sorted by distance, and there is at least one.
    members: Vec<Sighting<'w>>,
}

/// The clusters are in the order of their nearest members, and the scenery comes last.
pub(super) fn gather<'w>(
    things: &[Sighting<'w>],
    scenery: &[Sighting<'w>],
    by: ClusterBy,
    radius: f32,
) -> Vec<Cluster<'w>> {
    let each = |label: fn(&Sighting) -> String| things.iter().map(label).collect::<Vec<_>>();
    let labels = match by {
        ClusterBy::Group => each(|thing| thing.node.groups.first().map_or(UNGROUPED.into(), String::clone)),
        ClusterBy::Class => each(|thing| thing.node.kind.class.clone()),
        ClusterBy::None => each(|thing| thing.node.path.clone()),
        ClusterBy::Proximity => by_proximity(things, radius),
    };
    let mut clusters: Vec<Cluster> = Vec::new();
    let mut places = HashMap::new();
    let scenery = scenery.iter().map(|piece| (SCENERY.to_owned(), piece));
    for (label, sighting) in labels.into_iter().zip(things).chain(scenery) {
        let place = *places.entry(label.clone()).or_insert_with(|| {
            clusters.push(Cluster { label, members: Vec::new() });
            clusters.len() - 1
        });
        clusters[place].members.push(*sighting);
    }
    clusters
}

fn by_proximity(things: &[Sighting], radius: f32) -> Vec<String> {
    let farthest = things.last().map_or(0.0, |thing| thing.distance);
    let reach = PROXIMITY * if radius.is_finite() { radius } else { farthest };
    let points = things.iter().enumerate().filter(|(_, thing)| thing.distance.is_finite());
    let tree =
        RTree::bulk_load(points.map(|(at, thing)| GeomWithData::new(thing.node.position.to_array(), at)).collect());
    let mut labels = vec![String::new(); things.len()];
    for (at, seed) in things.iter().enumerate() {
        if !labels[at].is_empty() {
            continue;
        }
        labels[at] = format!("near {}", seed.node.path);
        for near in tree.locate_within_distance(seed.node.position.to_array(), reach * reach) {
            if labels[near.data].is_empty() {
                labels[near.data] = labels[at].clone();
            }
        }
    }
    labels
}

pub(super) fn expand<'w>(mut clusters: Vec<Cluster<'w>>, label: &str) -> Result<Vec<Sighting<'w>>> {
    if let Some(place) = clusters.iter().position(|cluster| cluster.label == label) {
        return Ok(clusters.swap_remove(place).members);
    }
    let labels = || clusters.iter().map(|cluster| cluster.label.as_str());
    let all = || format!("This view has: {}.", labels().take(12).collect::<Vec<_>>().join(", "));
    let hint = if clusters.is_empty() { "This view is empty; widen it.".into() } else { all() };
    Err(Error::invalid(format!("There is no cluster `{label}`."))
        .suggest(did_you_mean(label, labels()).unwrap_or(hint)))
}

impl Cluster<'_> {
    pub(super) fn describe(self, observer: &Observer, tracking: &Tracking) -> snapshot::Cluster {
        let nearest = self.members[0];
        let moving = self.members.iter().filter(|member| is_moving(member.node)).count();
        snapshot::Cluster {
            label: self.label,
            count: self.members.len() as u32,
            nearest: Some(Nearest {
                node: nearest.node.path.clone(),
                distance: nearest.distance,
                bearing: Some(observer.bearing_to(nearest.node.position, tracking.bearing_format)),
            }),
            farthest_dist: self.members[self.members.len() - 1].distance,
            note: if moving > 0 { format!("{moving} moving") } else { String::new() },
        }
    }
}
