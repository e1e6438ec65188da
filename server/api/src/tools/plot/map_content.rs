//! Collects what a map shows, projected onto the picture's plane: shapes, trails and labelled points.

use std::collections::{HashMap, HashSet};

use glam::{Vec2, Vec3, Vec3Swizzles};
use rstar::RTree;
use rstar::primitives::GeomWithData;
use theatre_clips::{Reader, posed, sql};
use theatre_core::world::{EntityIndex, Member, Node, Solid, View, World, coordinates, hull};
use theatre_schema::{Error, MapPlotRequest, MapView, Result, Terrain, plotted};
use theatre_state::path_length;

use super::plane::{Plane, bounding_box};
use super::series::{chosen_nodes, real};
use super::trails::{Contact, Trail, movers};
use super::{Frames, PALETTE, PoseRow, markers, of_other, query_rows};

const KEY: &str = "o start   f = frame   × contact   grey solid   green area   pale blue navigation mesh   gold screen";
const MOST_TRAILS: usize = 40;
const MOST_QUERY_ROWS: usize = 2000;
/// Half of the smallest width of a 3D map.
const LEAST_REACH_IN_3D: f32 = 7.0;
/// A 3D map that names no nodes includes the moving nodes within this distance of the camera.
const CAMERA_REACH_IN_3D: f32 = 50.0;
/// A view from above leaves out solids that are more than this far above the trails, since they would hide them.
const HEADROOM: f32 = 1.5;
/// A side view shows only the slice that the trails run through, and bodies and areas up to this far outside it.
const SLICE_MARGIN: f32 = 2.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Solid,
    Walkable,
    /// A shape that is disabled or gone, or of which only the bounds are known.
    Outline,
    Area,
    Body,
    Screen,
}

pub(super) struct Shape {
    pub(super) outline: Vec<Vec2>,
    pub(super) role: Role,
    /// The depth of the shape's nearest point, measured towards the viewer.
    pub(super) height: f32,
    /// The index of the trail whose colour the shape has.
    pub(super) trail: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Symbol {
    Marker,
    QueryRow,
    Contact,
    Dynamic,
    Camera,
    Static,
    /// A place where the player stood during an exploration.
    Visited,
}

pub(super) struct Point {
    pub(super) place: Vec2,
    pub(super) symbol: Symbol,
    pub(super) label: String,
    /// The depth towards the viewer. A point without one is shown whatever the slice.
    depth: Option<f32>,
}

impl Point {
    pub(super) fn new(place: Vec2, symbol: Symbol, label: impl Into<String>) -> Self {
        Self { place, symbol, label: label.into(), depth: None }
    }
}

pub(super) struct MapContent {
    pub(super) title: String,
    pub(super) key: &'static str,
    pub(super) plane: Plane,
    /// The corners of the area that the picture must include.
    pub(super) bounds: [Vec2; 2],
    /// The shapes in drawing order.
    pub(super) shapes: Vec<Shape>,
    pub(super) trails: Vec<Trail>,
    pub(super) spots: Vec<Point>,
    pub(super) notes: Vec<String>,
}

impl MapContent {
    pub(super) fn blank(title: String, plane: Plane) -> Self {
        let (bounds, shapes, trails, spots, notes) = Default::default();
        Self { title, key: KEY, plane, bounds, shapes, trails, spots, notes }
    }

    pub(super) fn gather(
        clip: &Reader,
        other: Option<&Reader>,
        request: &MapPlotRequest,
        frames: Frames,
        terrain: Option<Terrain>,
    ) -> Result<Self> {
        let world = clip.world(frames.0, frames.1)?;
        let entities = EntityIndex::of(&world, &[]);
        let mut ids = chosen_nodes(clip, &world, &request.nodes)?;
        let dimensions = ids.first().map_or(entities.dimensions, |id| world.nodes[id].kind.dimensions);
        if let Some(node) = ids.iter().map(|id| &world.nodes[id]).find(|node| node.kind.dimensions != dimensions.max(2))
        {
            return Err(Error::invalid(format!("`{}` has no position on this map.", node.path))
                .suggest("Name 2D nodes, or 3D nodes."));
        }
        if dimensions == 2 && request.view() != MapView::Top {
            return Err(Error::invalid("A 2D game has one view.").suggest("Leave out `view`."));
        }
        let title = format!("{}, frames {} to {}", clip.info.clip_id, frames.0, frames.1);
        let plane = Plane { view: request.view(), dimensions };
        let mut content = Self::blank(title, plane);
        let view = View::of(&entities, dimensions);
        if ids.is_empty() {
            ids = movers(clip, &entities, view, frames)?;
        }
        let most = if other.is_some() { PALETTE.len() / 2 } else { MOST_TRAILS };
        if let count @ 1.. = ids.drain(ids.len().min(most)..).count() {
            content.notes.push(format!("{count} more trails are not drawn; name `nodes`."));
        }
        content.add_trails(clip, &world, &ids, frames, false)?;
        // If the call names no nodes, only the first trail gets its contacts, since more would be unreadable.
        let with_contacts = ids.len().min(if request.nodes.is_empty() { 1 } else { PALETTE.len() });
        content.add_contacts_and_markers(clip, &ids[..with_contacts], frames)?;
        if let Some(other) = other {
            content.add_other_trails(other, request).map_err(of_other)?;
        }
        if !request.sql.trim().is_empty() {
            content.add_query_rows(clip, &request.sql)?;
        }
        content.add_world(&entities, view, terrain.filter(|_| clip.info.dimensions == dimensions));
        content.bounds = content.choose_bounds(request, &entities, view);
        Ok(content)
    }

    /// Adds the other clip's trails, for the node paths that already have a trail.
    fn add_other_trails(&mut self, other: &Reader, request: &MapPlotRequest) -> Result<()> {
        let frames = other.frame_range(request.from_frame, request.to_frame)?;
        let (world, mut ids) = (other.world(frames.0, frames.1)?, Vec::new());
        for Trail { node, .. } in &self.trails {
            let namesakes =
                world.nodes.values().filter(|candidate| candidate.path == node.path && !ids.contains(&candidate.id));
            match namesakes.map(|candidate| candidate.id).min() {
                Some(id) => ids.push(id),
                None => self.notes.push(format!("The other clip has no `{}`.", node.path)),
            }
        }
        self.title += &format!(", and {}", other.info.clip_id);
        self.add_trails(other, &world, &ids, frames, true)
    }

    fn add_trails(&mut self, clip: &Reader, world: &World, ids: &[i32], frames: Frames, is_other: bool) -> Result<()> {
        let rows: Vec<PoseRow> = query_rows(clip, sql::PLOT_POSES, ids, frames, "")?;
        for id in ids {
            let places =
                rows.iter().filter(|row| row.node_id == *id).map(|row| (row.frame, posed(&row.pose, true).position));
            let (places, non_finite): (Vec<_>, Vec<_>) = places.partition(|(_, place)| place.is_finite());
            let node = world.nodes[id].clone();
            self.notes.extend(
                non_finite.first().map(|(frame, _)| format!("`{}` is at NaN or infinity in frame {frame}.", node.path)),
            );
            let points = places.iter().map(|(frame, place)| (*frame, self.plane.project(*place))).collect();
            if !places.is_empty() {
                self.trails.push(Trail { node, is_other, points, places: places.iter().map(|(_, at)| *at).collect() });
            }
        }
        Ok(())
    }

    fn add_contacts_and_markers(&mut self, clip: &Reader, named: &[i32], frames: Frames) -> Result<()> {
        let mut met = HashSet::new();
        for contact in query_rows::<Contact>(clip, sql::PLOT_CONTACTS, named, frames, "")? {
            let Contact { frame, node_id, other, .. } = &contact;
            let Some(trail) = self.trails.iter().find(|trail| trail.node.id == *node_id) else { continue };
            // Only the first contact with each node is labelled, since a walking body touches the floor repeatedly.
            let is_new = met.insert((*node_id, other.clone()));
            let name = other.rsplit('/').next().unwrap_or_default();
            let label = if is_new { format!("{name} f{frame}") } else { String::new() };
            self.spots.push(Point::new(contact.place(trail, self.plane), Symbol::Contact, label));
        }
        for marker in markers(clip, frames)? {
            let label = format!("{} f{}", marker.label, marker.frame);
            self.spots
                .extend(self.trails.first().map(|trail| Point::new(trail.at(marker.frame), Symbol::Marker, label)));
        }
        Ok(())
    }

    fn add_query_rows(&mut self, clip: &Reader, sql: &str) -> Result<()> {
        let table = clip.select(sql, MOST_QUERY_ROWS + 1)?;
        let column = |name: &str| table.columns.iter().position(|column| column.eq_ignore_ascii_case(name));
        if let Some(missing) = self.plane.axes().into_iter().find(|axis| column(axis).is_none()) {
            return Err(Error::invalid(format!("The query has no column `{missing}`."))
                .suggest("Select x, y and z, and if you like a label: SELECT x, y, z, frame AS label FROM motion WHERE speed > 50."));
        }
        if table.rows.is_empty() {
            self.notes.push("No rows of the query are drawn.".into());
        } else if table.rows.len() > MOST_QUERY_ROWS {
            self.notes.push(format!("Only {MOST_QUERY_ROWS} rows of the query are drawn."));
        }
        for row in table.rows.iter().take(MOST_QUERY_ROWS) {
            let place =
                Vec2::from_array(self.plane.axes().map(|axis| column(axis).map_or(0.0, |at| real(&row[at]) as f32)));
            let label = column("label").map(|at| row[at].as_str().map_or_else(|| row[at].to_string(), String::from));
            if place.is_finite() {
                self.spots.push(Point::new(place, Symbol::QueryRow, label.unwrap_or_default()));
            }
        }
        Ok(())
    }

    fn choose_bounds(&self, request: &MapPlotRequest, entities: &EntityIndex, view: Option<View>) -> [Vec2; 2] {
        let eye = view.map_or(Vec3::ZERO, |view| view.position);
        if let Some(radius) = request.radius {
            let centre = self.trails.first().map_or(self.plane.project(eye), |trail| trail.at(i32::MAX));
            return [centre - radius, centre + radius];
        }
        let marks = self.spots.iter().filter(|spot| spot.symbol == Symbol::QueryRow).map(|spot| spot.place);
        let mut points: Vec<_> =
            self.trails.iter().flat_map(|trail| &trail.points).map(|(_, point)| *point).chain(marks).collect();
        // Without trails or query rows, the map shows the whole level.
        if points.is_empty() {
            points.extend(self.shapes.iter().filter(|shape| shape.role < Role::Area).flat_map(|shape| &shape.outline));
        }
        if request.nodes.is_empty() {
            let moving = entities.members.iter().filter(|member| self.shows(member) && !member.is_static);
            let near = moving.map(|member| member.node.position).filter(|place| {
                view.is_none() || self.plane.dimensions == 3 && place.distance(eye) < CAMERA_REACH_IN_3D
            });
            let screen = view.and_then(|view| view.corners()).into_iter().flatten();
            points.extend(near.chain(screen).chain([eye]).map(|place| self.plane.project(place)));
        }
        let [least, most] = bounding_box(points.into_iter().filter(|point| point.is_finite()));
        let least_reach = view.and_then(|view| view.reach()).map_or(LEAST_REACH_IN_3D, |reach| reach / 3.0);
        let reach = ((most - least) * 0.5 + (most - least).max_element() * 0.08).max(Vec2::splat(least_reach));
        [least.midpoint(most) - reach, least.midpoint(most) + reach]
    }

    fn shows(&self, member: &Member) -> bool {
        member.is_entity && member.node.kind.dimensions == self.plane.dimensions && member.node.gone_after.is_none()
    }

    pub(super) fn add_world(&mut self, entities: &EntityIndex, view: Option<View>, terrain: Option<Terrain>) {
        let own_trails = self.trails.iter().filter(|trail| !trail.is_other);
        let colours: HashMap<_, _> = own_trails.map(|trail| trail.node.id).zip(0..).collect();
        let mut solids = Vec::new();
        for member in entities.members.iter().filter(|member| member.node.kind.dimensions == self.plane.dimensions) {
            let node = member.node;
            let is_any = |node: &Node, kinds: &[&str]| {
                kinds.iter().any(|kind| node.is(&format!("{kind}{}D", node.kind.dimensions)))
            };
            if let Some((solid, body)) = Solid::of(node).zip(entities.world.parent_of(node)) {
                let trail = colours.get(&body.id).copied();
                let role = match () {
                    () if node.gone_after.is_some() && trail.is_none() => continue,
                    () if node.flag("disabled") || solid.is_bounds_only || node.gone_after.is_some() => Role::Outline,
                    () if trail.is_some() || is_any(body, &["CharacterBody", "RigidBody", "AnimatableBody"]) => {
                        Role::Body
                    }
                    () if is_any(body, &["Area"]) => Role::Area,
                    () => Role::Solid,
                };
                solids.push((solid.points, role, trail));
            }
            let is_named = self.shows(member) && (!member.is_static || is_any(node, &["CollisionObject", "Marker"]));
            if is_named && !colours.contains_key(&node.id) && !is_any(node, &["Camera"]) {
                let symbol = if member.is_static { Symbol::Static } else { Symbol::Dynamic };
                let at = self.plane.to_view_space(node.position);
                if at.is_finite() {
                    self.spots.push(Point { depth: Some(at.z), ..Point::new(at.xy(), symbol, node.name()) });
                }
            }
        }
        let is_tiled =
            entities.members.iter().any(|member| member.node.is("TileMapLayer") || member.node.is("GridMap"));
        match &terrain {
            None if is_tiled => {
                self.notes.push("Tiles and grid cells are not drawn, since the scene could not be run.".into())
            }
            Some(terrain) if terrain.cut => {
                self.notes.push("The level is too large for all its tiles to be drawn.".into())
            }
            _ => {}
        }
        for patch in terrain.unwrap_or_default().patches {
            let role = if patch.walkable { Role::Walkable } else { Role::Solid };
            solids.push((patch.points.chunks_exact(3).map(Vec3::from_slice).collect(), role, None));
        }
        solids.extend(view.and_then(|view| view.corners()).map(|corners| (corners.into(), Role::Screen, None)));
        let eye = view.filter(|_| self.plane.dimensions == 3).map(|view| self.plane.project(view.position));
        self.spots.extend(eye.map(|place| Point::new(place, Symbol::Camera, "camera")));
        self.add_solids(solids);
    }

    /// Adds the shapes. A view from above leaves out ceilings, and a side view keeps only the slice that the trails run
    /// through.
    fn add_solids(&mut self, solids: Vec<(Vec<Vec3>, Role, Option<usize>)>) {
        let plane = self.plane;
        let visited = self.trails.iter().flat_map(|trail| &trail.places).map(|place| plane.to_view_space(*place));
        let visited =
            RTree::bulk_load(visited.map(|place| GeomWithData::new(place.xy().to_array(), place.z)).collect());
        let depth_at = |place: Vec2| visited.nearest_neighbor(place.to_array()).map(|nearest| nearest.data);
        let is_cut = |role: Role, place: Vec2, far: f32, near: f32| {
            let slack = if role > Role::Outline { SLICE_MARGIN } else { 0.0 };
            depth_at(place).is_some_and(|depth| match plane.view {
                MapView::Top => role <= Role::Outline && far > depth + HEADROOM,
                _ => !(far - slack..=near + slack).contains(&depth),
            })
        };
        for (points, role, trail) in solids {
            let points: Vec<_> = points.into_iter().map(|point| plane.to_view_space(point)).collect();
            let least = points.iter().copied().fold(Vec3::INFINITY, Vec3::min);
            let most = points.iter().copied().fold(Vec3::NEG_INFINITY, Vec3::max);
            let is_drawable = (least + most).is_finite() && points.iter().all(|point| point.is_finite());
            if is_drawable && (trail.is_some() || !is_cut(role, least.midpoint(most).xy(), least.z, most.z)) {
                let outline = points.iter().map(|point| point.xy()).collect();
                let outline = if plane.dimensions == 3 { hull(outline) } else { outline };
                self.shapes.push(Shape { outline, role, height: most.z, trail });
            }
        }
        self.spots.retain(|spot| spot.depth.is_none_or(|depth| !is_cut(Role::Body, spot.place, depth, depth)));
        self.shapes.sort_by(|a, b| a.role.cmp(&b.role).then(a.height.total_cmp(&b.height)));
    }

    pub(super) fn summary(&self) -> Vec<plotted::Trail> {
        let describe = |Trail { node, places, is_other, .. }: &Trail| plotted::Trail {
            other: *is_other,
            path: node.path.clone(),
            from: coordinates(places[0], self.plane.dimensions),
            to: coordinates(places[places.len() - 1], self.plane.dimensions),
            length: path_length(places, self.plane.dimensions == 2),
            gone_after: node.gone_after,
        };
        self.trails.iter().take(PALETTE.len()).map(describe).collect()
    }
}
