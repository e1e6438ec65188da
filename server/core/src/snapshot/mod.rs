//! `spatial_snapshot` and `clips snapshot_at`: a world as seen from one place.

mod clusters;
mod entity;
mod model;
#[cfg(test)]
mod tests;
mod weights;

use std::collections::BTreeMap;
use std::mem::take;

use prost::Message;
use rustc_hash::FxHashSet;
use theatre_gdscript::Usage;
use theatre_schema::snapshot::static_summary::Category;
use theatre_schema::snapshot::{LeftOut, StaticSummary, Viewpoint};
use theatre_schema::trace_request::Ray;
use theatre_schema::{
    Detail, PlacedNode, Property, RecentEvent, Result, Snapshot, SnapshotRequest, TraceRequest, Traced, Variant,
    WiringRequest, Wirings,
};
use theatre_state::parse_object_id;
use theatre_state::telling::visit_objects;
use theatre_storage::settings::Tracking;

pub(crate) use entity::shows_in_state;
pub use entity::state_of;

use crate::budget::{HEADROOM, count_tokens};
use crate::json;
use crate::world::{EntityIndex, Filter, Focus, HolderCounts, Member, Node, Observer, World, coordinates};

pub(crate) const RADIUS_IN_3D: f32 = 50.0;
/// The engine is asked about no more entities than this, so that a snapshot cannot stall a game.
const MOST_EXAMINED: usize = 500;
const NAMED_LEFT_OUT: usize = 3;
const MOST_CATEGORIES: usize = 8;
/// The tokens that are reserved for `budget`, `pagination` and what the game adds to a draft.
const RESERVED_TOKENS: usize = 80;
/// No page of a usual budget has more entities, or more pieces of scenery, than this.
const MOST_ON_A_PAGE: usize = 64;
/// The share of the budget that the model may take from the entities, in a game with moving bodies and in any other.
const MODEL_SHARES: [f64; 2] = [0.15, 0.55];

/// What decides how much a snapshot shows of objects and of the model.
pub struct Page<'a> {
    pub usage: &'a Usage,
    /// In tokens.
    pub budget: usize,
    /// Only the first page has the model.
    pub is_first: bool,
}

/// A snapshot, with the requests for the parts that only a running game can supply.
pub struct Draft {
    pub snapshot: Snapshot,
    /// The answer to this request goes to [`Draft::take_occlusion`].
    pub sight_lines: Option<TraceRequest>,
    /// The answer to this request goes to [`Draft::take_wiring`].
    pub wiring: Option<WiringRequest>,
}

#[derive(Clone, Copy)]
struct Sighting<'w> {
    node: &'w Node,
    distance: f32,
    is_static: bool,
    offscreen: bool,
}

pub fn default_budget(detail: Detail) -> u32 {
    match detail {
        Detail::Summary => 500,
        Detail::Standard => 1500,
        Detail::Full => 3000,
    }
}

/// The request's `focal_node` must already be in the form that the tools print.
pub fn draft(world: &World, request: &SnapshotRequest, tracking: &Tracking, page: &Page) -> Result<Draft> {
    let entities = EntityIndex::of(world, &tracking.static_patterns);
    let observer =
        Observer::new(&entities, Focus::new(request.perspective(), &request.focal_node, &request.focal_point)?)?;
    let filter = Filter { groups: &request.groups, classes: &request.class_filter };
    let radius = radius(request, &observer);
    let (sightings, left_out) = select_nodes(&entities, &observer, filter, radius, request.include_offscreen);
    let (scenery, things): (Vec<_>, Vec<_>) = sightings.iter().copied().partition(|sighting| sighting.is_static);
    let detail = request.detail();
    let mut snapshot = Snapshot {
        frame: world.frame,
        timestamp_ms: world.timestamp_ms(),
        perspective: Some(viewpoint(&observer)),
        left_out: Some(left_out).filter(|left_out| *left_out != LeftOut::default()),
        recent_events: latest(world, if detail == Detail::Summary { 2 } else { 4 }),
        note: note(&entities, &observer, filter),
        ..Snapshot::default()
    };
    let clustered = || clusters::gather(&things, &scenery, tracking.cluster_by, radius);
    let listed = match detail {
        _ if !request.expand.is_empty() => {
            snapshot.expand.clone_from(&request.expand);
            clusters::expand(clustered(), &request.expand)?
        }
        Detail::Summary => {
            let described = clustered().into_iter().map(|cluster| cluster.describe(&observer, tracking));
            snapshot.clusters = described.collect();
            snapshot.total_nodes_tracked = Some(world.nodes.len() as u32);
            snapshot.total_nodes_visible = Some(sightings.len() as u32);
            Vec::new()
        }
        Detail::Standard => {
            snapshot.static_summary = Some(summarise(&scenery));
            things
        }
        Detail::Full => {
            snapshot.static_nodes = scenery.iter().map(|sighting| placed(sighting.node)).collect();
            things
        }
    };
    let full = detail == Detail::Full;
    snapshot.entities =
        listed.iter().map(|seen| entity::describe(&entities, &observer, seen, tracking, full)).collect();
    entity::add_members(&mut snapshot.entities, world, page.usage);
    if !full {
        let tokens = page.budget.max(default_budget(Detail::Standard) as usize) / 5;
        for (entity, seen) in snapshot.entities.iter_mut().zip(&listed) {
            entity::shorten_state(entity, page.usage, (tokens as f32 * weights::of_entity(seen.node)) as usize);
        }
    }
    let holders = HolderCounts::of(world);
    if page.is_first && filter.is_empty() && request.expand.is_empty() {
        let ids: FxHashSet<_> = listed.iter().map(|seen| seen.node.id).collect();
        let nodes = weights::of_nodes(&entities, |node| ids.contains(&node.id), page.usage);
        let room = room_for_model(&mut snapshot, &entities, page.budget);
        snapshot.model = model::describe(world, &nodes, page.usage, &holders, tracking, room);
    }
    let mut object_ids = Vec::new();
    for value in values_of(&mut snapshot) {
        holders.add_to(value);
        visit_objects(value, &mut |object| object_ids.extend((!object.path.is_empty()).then_some(object.id)));
    }
    object_ids.truncate(MOST_EXAMINED);
    let examined = &listed[..listed.len().min(MOST_EXAMINED)];
    let instance_ids = examined.iter().filter(|_| full).map(|sighting| sighting.node.instance_id).collect();
    Ok(Draft {
        snapshot,
        sight_lines: sight_lines(&entities, &observer, examined),
        wiring: Some(WiringRequest { instance_ids, object_ids }).filter(|request| *request != WiringRequest::default()),
    })
}

/// The model gets what the rest of the first page leaves. It takes its share from the entries that can go on to later
/// pages, which are all but the first.
fn room_for_model(snapshot: &mut Snapshot, entities: &EntityIndex, budget: usize) -> model::Room {
    let (listed, scenery) = (take(&mut snapshot.entities), take(&mut snapshot.static_nodes));
    let [least, most] = [1, MOST_ON_A_PAGE].map(|count| {
        let page = Snapshot {
            entities: listed.iter().take(count).cloned().collect(),
            static_nodes: scenery.iter().take(count).cloned().collect(),
            clusters: snapshot.clusters.iter().take(count).cloned().collect(),
            ..snapshot.clone()
        };
        let printed = json::print("Snapshot", &page.encode_to_vec());
        let used = printed.map_or(0, |printed| count_tokens(&printed.document.whole().to_string()));
        // Each entity may still gain `occluded`.
        used + RESERVED_TOKENS + 6 * page.entities.len()
    });
    (snapshot.entities, snapshot.static_nodes) = (listed, scenery);
    let is_body = |node: &Node| {
        ["CharacterBody2D", "CharacterBody3D", "RigidBody2D", "RigidBody3D"].iter().any(|class| node.is(class))
    };
    let share = MODEL_SHARES[usize::from(!entities.members.iter().any(|member| is_body(member.node)))];
    let room = budget as f64 * HEADROOM;
    let spare = (room as usize).saturating_sub(most);
    model::Room { tokens: ((room * share) as usize).min((room as usize).saturating_sub(least)).max(spare), spare }
}

fn values_of(snapshot: &mut Snapshot) -> impl Iterator<Item = &mut Variant> {
    let states = snapshot.entities.iter_mut().flat_map(|entity| &mut entity.state);
    snapshot.model.iter_mut().chain(states).flat_map(|property| &mut property.value)
}

impl Draft {
    pub fn take_occlusion(&mut self, traced: Traced) {
        for (entity, hit) in self.snapshot.entities.iter_mut().zip(traced.hits) {
            entity.relative.get_or_insert_default().occluded = Some(!hit.position.is_empty());
        }
    }

    pub fn take_wiring(&mut self, wirings: Wirings) {
        for (entity, wiring) in self.snapshot.entities.iter_mut().zip(wirings.nodes) {
            entity.signals_connected = wiring.signals_connected;
            entity.all_exported_vars = wiring.exported;
        }
        for value in values_of(&mut self.snapshot).filter(|_| !wirings.edited.is_empty()) {
            visit_objects(value, &mut |object| {
                let Some(edited) = wirings.edited.iter().find(|edited| edited.id == object.id) else { return };
                object.differs_from_file.clone_from(&edited.differs_from_file);
                let is_shown = |member: &&Property| object.members.iter().any(|shown| shown.name == member.name);
                let missing: Vec<_> = edited.members.iter().filter(|member| !is_shown(member)).cloned().collect();
                object.members.extend(missing);
            });
        }
    }
}

fn radius(request: &SnapshotRequest, observer: &Observer) -> f32 {
    // In 2D the usual radius is the view, so keeping it would undo `include_offscreen`.
    let boundless = if observer.dimensions == 2 { request.include_offscreen } else { observer.lacks_camera() };
    request.radius.unwrap_or(if boundless { f32::INFINITY } else { observer.default_radius(RADIUS_IN_3D) })
}

/// Lists the nodes to show, the nearest first, and counts the others. A node whose position is NaN or infinite is
/// probably a bug, so it comes first, whatever the radius and the view.
fn select_nodes<'w>(
    entities: &EntityIndex<'w>,
    observer: &Observer<'w>,
    filter: Filter,
    radius: f32,
    include_offscreen: bool,
) -> (Vec<Sighting<'w>>, LeftOut) {
    let (mut sightings, mut unseen) = (Vec::new(), Vec::new());
    let mut left_out = LeftOut::default();
    let in_space = |member: &&Member| member.node.kind.dimensions == observer.dimensions && filter.selects(member);
    for member in entities.members.iter().filter(in_space) {
        let node = member.node;
        if observer.is_camera && filter.is_empty() && observer.node.is_some_and(|camera| camera.id == node.id) {
            continue;
        }
        let is_static = if filter.is_empty() { member.is_static } else { member.is_ignored };
        let distance = observer.distance_to(node.position);
        let is_not_finite = !node.position.is_finite();
        // Scenery is never counted as off screen, since the origin of a floor or a tile map says little about its
        // extent.
        let view = observer.view.filter(|_| observer.is_camera && !is_static && !is_not_finite && !member.is_overlay);
        let offscreen = view.is_some_and(|view| !view.shows(entities, node) && !is_at_camera(entities, observer, node));
        let count = match () {
            () if distance > radius && !is_not_finite => &mut left_out.beyond_radius,
            () if !node.visible && !include_offscreen => &mut left_out.hidden,
            () if offscreen && !include_offscreen => &mut left_out.offscreen,
            () => {
                sightings.push(Sighting { node, distance, is_static, offscreen });
                continue;
            }
        };
        if !is_static {
            *count += 1;
            unseen.push(Sighting { node, distance, is_static, offscreen });
        }
    }
    let rank = |sighting: &Sighting| if sighting.distance.is_finite() { sighting.distance } else { -1.0 };
    for list in [&mut sightings, &mut unseen] {
        list.sort_by(|a, b| rank(a).total_cmp(&rank(b)).then_with(|| a.node.path.cmp(&b.node.path)));
    }
    let named =
        |unseen: &Sighting| Property::new(&unseen.node.path, Variant::measure((unseen.distance * 10.0).round() / 10.0));
    left_out.nearest = unseen.iter().take(NAMED_LEFT_OUT).map(named).collect();
    (sightings, left_out)
}

/// Whether a node is the player of a first-person game, which is listed although the camera cannot see it.
fn is_at_camera(entities: &EntityIndex, observer: &Observer, node: &Node) -> bool {
    const BODY_HEIGHT: f32 = 2.5;
    let carries_it = node.path != "." && observer.node.is_some_and(|camera| entities.world.is_within(camera, node));
    let is_around_it = node.is("CharacterBody3D") && observer.distance_to(node.position) < BODY_HEIGHT;
    observer.dimensions == 3 && (carries_it || is_around_it)
}

/// The rays that test each target for occlusion. Nothing blocks a 2D camera's view, so its rays are empty.
fn sight_lines<'w>(
    entities: &EntityIndex<'w>,
    observer: &Observer<'w>,
    targets: &[Sighting<'w>],
) -> Option<TraceRequest> {
    let within = targets.first().filter(|_| !observer.lacks_camera())?.node.instance_id;
    let observer_bodies = observer.node.map_or(Vec::new(), |node| entities.bodies_of(node));
    let eye = observer.node.map_or(observer.position, |node| entities.ray_target(node));
    let ray = |target: &Sighting<'w>| match observer.is_camera && observer.dimensions == 2 {
        true => Ray::default(),
        false => Ray {
            from: eye.to_array().into(),
            to: entities.ray_target(target.node).to_array().into(),
            ignored: [observer_bodies.as_slice(), &entities.bodies_of(target.node)].concat(),
        },
    };
    Some(TraceRequest { within, rays: targets.iter().map(ray).collect(), collision_mask: None })
}

fn viewpoint(observer: &Observer) -> Viewpoint {
    Viewpoint {
        node: observer.node.map_or(String::new(), |node| node.path.clone()),
        position: coordinates(observer.position, observer.dimensions),
        facing: observer.compass().into(),
        facing_deg: observer.heading,
    }
}

fn note(entities: &EntityIndex, observer: &Observer, filter: Filter) -> String {
    match () {
        () if !filter.is_empty() => filter.unknown_name_note(entities.world),
        () if !entities.members.iter().any(|member| member.is_entity) => {
            "The scene has no 2D or 3D things. Try ui_snapshot or scene_tree.".into()
        }
        () if observer.lacks_camera() => "There is no camera, so this is seen from the origin.".into(),
        () => String::new(),
    }
}

fn summarise(scenery: &[Sighting]) -> StaticSummary {
    let mut counts = BTreeMap::new();
    for sighting in scenery {
        *counts.entry(sighting.node.kind.class.as_str()).or_insert(0) += 1;
    }
    let mut categories: Vec<_> =
        counts.into_iter().map(|(class, count)| Category { class: class.into(), count }).collect();
    categories.sort_by_key(|category| std::cmp::Reverse(category.count));
    if categories.len() > MOST_CATEGORIES {
        let count = categories.drain(MOST_CATEGORIES - 1..).map(|category| category.count).sum();
        categories.push(Category { class: "other".into(), count });
    }
    StaticSummary { count: scenery.len() as u32, categories }
}

pub(crate) fn placed(node: &Node) -> PlacedNode {
    PlacedNode { path: node.path.clone(), class: node.kind.class.clone(), position: node.place() }
}

/// The last few distinct events, without their data.
fn latest(world: &World, most: usize) -> Vec<RecentEvent> {
    let mut kept: Vec<RecentEvent> = Vec::new();
    for event in world.recent_events.iter().rev() {
        let alike =
            |other: &RecentEvent| (other.kind, &other.node, &other.name) == (event.kind, &event.node, &event.name);
        if kept.len() < most && !kept.iter().any(alike) {
            let class = parse_object_id(&event.node).and_then(|id| world.class_of(id));
            kept.push(RecentEvent { data: None, class: class.unwrap_or(event.class.clone()), ..event.clone() });
        }
    }
    kept.reverse();
    kept
}
