//! `spatial_query`: finds the nodes near a place, and interprets the engine's raycasts and navigation paths.

use glam::Vec3;
use rstar::RTree;
use rstar::primitives::GeomWithData;
use theatre_schema::inspection::SpatialContext;
use theatre_schema::trace_request::Ray;
use theatre_schema::traced::Hit;
use theatre_schema::variant::Kind;
use theatre_schema::{
    Error, ErrorCode, Neighbour, Result, RouteRequest, Routed, TraceRequest, Variant, path_answer, raycast_answer,
    relationship_answer,
};
use theatre_storage::settings::BearingFormat;

use crate::json::variant_to_json;
use crate::world::{EntityIndex, Filter, Focus, Member, Node, Observer, coordinates};

/// How far off the navigation mesh an end of a path may lie. A mesh keeps an agent's radius from
/// walls, and a node's origin may be at head height.
const OFF_MESH_IN_3D: Vec3 = Vec3::new(1.5, 3.0, 1.5);
const OFF_MESH_IN_2D: Vec3 = Vec3::splat(48.0);
const NEARBY_IN_CONTEXT: usize = 5;

/// The value of `from` or `to`.
pub enum Location {
    Node(String),
    Point(Vec<f32>),
}

impl Location {
    /// A position may be `[1,2]`, `{"x":1,"y":2}` or `Vector2(1,2)`, also inside a string.
    pub fn parse(name: &str, value: &Variant) -> Result<Self> {
        let json = variant_to_json(value, None);
        let is_path =
            |text: &str| !text.starts_with(['[', '{', '(']) && !text.starts_with("Vector") || !text.contains(',');
        if let Some(Kind::Text(text)) = &value.kind
            && !text.trim().is_empty()
            && is_path(text.trim())
        {
            return Ok(Self::Node(text.clone()));
        }
        let arguments = serde_json::Map::from_iter([("focal_point".into(), json.clone())]);
        let parsed = crate::json::parse("SnapshotRequest", arguments, &[]).ok();
        let point = parsed.and_then(|request| request.transcode_to::<theatre_schema::SnapshotRequest>().ok());
        point.map(|request| request.focal_point).filter(|point| !point.is_empty()).map(Self::Point).ok_or_else(|| {
            Error::invalid(format!("`{name}` is {json}, which is neither a node path nor a position."))
                .suggest("Give a path such as \"Player\", or a position such as [1, 0, 2].")
        })
    }

    pub fn path_mut(&mut self) -> Option<&mut String> {
        if let Self::Node(path) = self { Some(path) } else { None }
    }

    pub fn focus(&self) -> Focus<'_> {
        match self {
            Self::Node(path) => Focus::Node(path),
            Self::Point(point) => Focus::Point(point),
        }
    }

    pub fn echo(&self) -> Variant {
        match self {
            Self::Node(path) => Variant::text(path),
            Self::Point(point) => Variant::vector(point),
        }
    }
}

/// Lists the nearest nodes first. It leaves out the observer's own node with its parts and ancestors. Without a filter,
/// it also leaves out scenery that nothing can collide with.
pub fn neighbours(
    entities: &EntityIndex,
    from: &Observer,
    filter: Filter,
    (most, radius): (usize, f32),
    format: BearingFormat,
) -> Vec<Neighbour> {
    let world = entities.world;
    let is_solid = |node: &Node| node.is("CollisionObject2D") || node.is("CollisionObject3D");
    let candidates = entities.members.iter().filter(|member: &&Member| {
        let node = member.node;
        node.kind.dimensions == from.dimensions
            && from.distance_to(node.position).is_finite()
            && filter.selects(member)
            && (!filter.is_empty() || !member.is_static || (is_solid(node) && !member.is_ignored))
    });
    let points = candidates.map(|member| GeomWithData::new(member.node.position.to_array(), member.node));
    let tree = RTree::bulk_load(points.collect());
    // Every node is below the scene's root, but those nodes are not its parts.
    let origin_entity = from.node.filter(|origin_entity| {
        entities.member(origin_entity).is_some_and(|member| member.is_entity || member.is_part)
    });
    let is_related = |node: &Node| {
        from.node.is_some_and(|from| world.is_within(from, node))
            || origin_entity.is_some_and(|origin_entity| world.is_within(node, origin_entity))
    };
    let near = tree.nearest_neighbor_iter(from.position.to_array()).map(|point| point.data);
    let near = near.take_while(|node| from.distance_to(node.position) <= radius).filter(|node| !is_related(node));
    let neighbour = |node: &Node| Neighbour {
        path: node.path.clone(),
        class: node.kind.class.clone(),
        distance: from.distance_to(node.position),
        bearing: Some(from.bearing_to(node.position, format)),
        hidden: !node.visible,
    };
    let mut found: Vec<_> = near.take(most).map(neighbour).collect();
    found.sort_by(|a, b| a.distance.total_cmp(&b.distance).then_with(|| a.path.cmp(&b.path)));
    found
}

/// The `spatial_context` of `spatial_inspect`, without `in_areas`. A node outside the game's space has none.
pub fn context(entities: &EntityIndex, path: &str, format: BearingFormat) -> Option<SpatialContext> {
    let member = entities.member(entities.world.find(path).ok()?)?;
    let node = Some(member.node).filter(|node| !member.is_overlay && !node.is("Control"))?;
    let from = Observer::new(entities, Focus::Node(path)).ok()?;
    Some(SpatialContext {
        nearby_entities: neighbours(entities, &from, Filter::default(), (NEARBY_IN_CONTEXT, f32::INFINITY), format),
        in_areas: Vec::new(),
        camera_visible: from.view.map(|view| node.visible && view.shows(entities, node)),
        camera_distance: from.view.map(|view| view.position.distance(node.position)),
    })
}

/// The two ends of a query, which are both 2D or both 3D.
pub struct Pair<'a, 'w> {
    entities: &'a EntityIndex<'w>,
    from: Observer<'w>,
    to: Observer<'w>,
    within: i64,
}

impl<'a, 'w> Pair<'a, 'w> {
    pub fn new(entities: &'a EntityIndex<'w>, from: &Location, to: &Location) -> Result<Self> {
        let (from, to) = (Observer::new(entities, from.focus())?, Observer::new(entities, to.focus())?);
        if from.dimensions != to.dimensions {
            return Err(Error::invalid("One end is in 2D and the other in 3D.").suggest("Give both in 2D, or in 3D."));
        }
        if !(from.position.is_finite() && to.position.is_finite()) {
            return Err(Error::new(ErrorCode::Unavailable, "One end's position is NaN or infinite.")
                .suggest("spatial_inspect shows which."));
        }
        let in_space = |member: &&Member| member.node.kind.dimensions == from.dimensions && !member.is_overlay;
        let any =
            entities.members.iter().filter(in_space).min_by_key(|member| !member.is_entity).map(|member| member.node);
        let within = from.node.or(to.node).or(any).ok_or_else(|| {
            Error::new(ErrorCode::Unavailable, "The scene has no 2D or 3D nodes.").suggest("Try ui_snapshot.")
        })?;
        Ok(Self { entities, from, to, within: within.instance_id })
    }

    fn aims(&self) -> [Vec3; 2] {
        [self.from, self.to].map(|end| end.node.map_or(end.position, |node| self.entities.ray_target(node)))
    }

    pub fn ray(&self, collision_mask: Option<u32>) -> TraceRequest {
        let [from, to] = self.aims().map(|aim| aim.to_array().into());
        let ends = [self.from.node, self.to.node].into_iter().flatten().filter(|node| node.path != ".");
        let ignored = ends.flat_map(|node| self.entities.bodies_of(node)).collect();
        TraceRequest { within: self.within, rays: vec![Ray { from, to, ignored }], collision_mask }
    }

    pub fn raycast(&self, hit: Hit) -> raycast_answer::Result {
        let [from, to] = self.aims();
        let stop = point(&hit.position);
        raycast_answer::Result {
            clear: stop.is_none(),
            blocked_by: hit.path,
            blocked_at: stop.map_or(Vec::new(), |stop| coordinates(stop, self.from.dimensions)),
            clear_distance: from.distance(stop.unwrap_or(to)),
            total_distance: from.distance(to),
        }
    }

    pub fn relationship(&self, hit: Hit, format: BearingFormat) -> relationship_answer::Result {
        let there = self.from.bearing_to(self.to.position, format);
        let back = self.to.bearing_to(self.from.position, format);
        relationship_answer::Result {
            distance: self.from.distance_to(self.to.position),
            bearing_from_a: there.bearing,
            bearing_from_a_deg: there.bearing_deg,
            bearing_from_b: back.bearing,
            bearing_from_b_deg: back.bearing_deg,
            elevation_diff: (self.from.dimensions == 3).then_some(self.to.position.y - self.from.position.y),
            line_of_sight: hit.position.is_empty(),
            occluder: hit.path,
        }
    }

    pub fn route(&self) -> RouteRequest {
        let [from, to] = [self.from, self.to].map(|end| end.position.to_array().into());
        RouteRequest { within: self.within, from, to }
    }

    /// The engine always gives a path, to the nearest place that it can reach, so its ends are checked.
    pub fn path(&self, routed: &Routed) -> path_answer::Result {
        let points: Vec<_> = routed.points.chunks(3).filter_map(point).collect();
        let (from, to, dimensions) = (self.from.position, self.to.position, self.from.dimensions);
        let slack = if dimensions == 3 { OFF_MESH_IN_3D } else { OFF_MESH_IN_2D };
        let is_near = |a: Vec3, b: Vec3, slack: Vec3| (a - b).abs().cmple(slack).all();
        let off = |name: &str, distance: f32| format!("`{name}` is {distance:.1} off the navigation mesh.");
        let goal = point(&routed.nearest_to_target).unwrap_or(to);
        let reason = match points.first().zip(points.last()) {
            None => "The navigation mesh has no path from here.".into(),
            Some((start, _)) if !is_near(*start, from, slack) => off("from", start.distance(from)),
            _ if !is_near(goal, to, slack) => off("to", goal.distance(to)),
            Some((_, end)) if !is_near(*end, goal, slack / 10.0) => "The navigation mesh does not connect them.".into(),
            _ => String::new(),
        };
        let traversable = reason.is_empty();
        let length: f32 = points.windows(2).map(|leg| leg[0].distance(leg[1])).sum();
        let straight_distance = from.distance(to);
        let end = points.last().filter(|_| !traversable);
        path_answer::Result {
            nav_distance: traversable.then_some(length),
            straight_distance,
            path_ratio: (traversable && straight_distance > 0.0).then_some(length / straight_distance),
            path_points: points.len() as u32,
            traversable,
            reason,
            ends_at: end.map_or(Vec::new(), |end| coordinates(*end, dimensions)),
        }
    }
}

fn point(numbers: &[f32]) -> Option<Vec3> {
    numbers.try_into().ok().map(Vec3::from_array)
}
