//! Casts rays and finds paths. It calls the engine's methods by name, so that 2D and 3D share the code.

use godot::classes::{Engine, Node3D, PhysicsRayQueryParameters2D, PhysicsRayQueryParameters3D, ProjectSettings};
use godot::prelude::*;
use theatre_schema::navigated::Region;
use theatre_schema::trace_request::Ray;
use theatre_schema::traced::Hit;
use theatre_schema::{
    Error, ErrorCode, NavigateRequest, Navigated, Result, RouteRequest, Routed, SweepRequest, Swept, TraceRequest,
    Traced,
};

use super::by_instance_id;
use super::cells::{self, Cell};
use super::moved_bodies::{MovedBody, moved_bodies};
use crate::paths::path_of;

/// A hit within this distance of a ray's end does not count, because the ray has reached its target.
const ARRIVED: f32 = 0.01;
const MOST_BODIES_PASSED: usize = 64;

struct Space {
    is_3d: bool,
    /// A World2D or a World3D.
    world: Gd<Object>,
}

struct Physics {
    state: Gd<Object>,
    query: Gd<Object>,
}

impl Space {
    fn around(instance_id: i64) -> Result<Self> {
        let gone = || unavailable("The node has just left the tree.", "Ask again.");
        let mut node = by_instance_id(instance_id).ok_or_else(gone)?;
        let is_3d = node.clone().try_cast::<Node3D>().is_ok();
        let world = node.call(if is_3d { "get_world_3d" } else { "get_world_2d" }, &[]).try_to().map_err(|_| gone())?;
        Ok(Self { is_3d, world })
    }

    fn dimensions(&self) -> u8 {
        if self.is_3d { 3 } else { 2 }
    }

    fn value(&self, point: Vector3) -> Variant {
        if self.is_3d { point.to_variant() } else { Vector2::new(point.x, point.y).to_variant() }
    }

    fn navigation_server(&self) -> Option<Gd<Object>> {
        Engine::singleton().get_singleton(&format!("NavigationServer{}D", self.dimensions()))
    }

    /// Gives the ray's first hit, as if each `moved` body were where its node is now.
    fn cast(&self, physics: &mut Physics, ray: &Ray, moved: &[MovedBody]) -> Option<Hit> {
        let (from, to) = (point(&ray.from)?, point(&ray.to)?);
        if !(from.distance_to(to) > ARRIVED && from.is_finite() && to.is_finite()) {
            return None;
        }
        let is_in_place = |id: i64| !ray.ignored.contains(&id) && moved.iter().all(|body| body.id != id);
        let in_place = self.first(physics, [from, to], is_in_place);
        let of_moved = moved.iter().filter(|body| !ray.ignored.contains(&body.id)).filter_map(|body| {
            let (id, position) =
                self.first(physics, [from, to].map(|end| body.to_physics * end), |id| id == body.id)?;
            Some((id, body.to_physics.affine_inverse() * position))
        });
        let hits = of_moved.chain(in_place).filter(|(_, stop)| stop.distance_to(to) > ARRIVED);
        let (id, position) = hits.min_by(|a, b| a.1.distance_to(from).total_cmp(&b.1.distance_to(from)))?;
        let path = by_instance_id(id).map_or("<a body with no node>".into(), |node| path_of(&node));
        Some(Hit { path, position: position.to_array().into() })
    }

    fn first(&self, physics: &mut Physics, ends: [Vector3; 2], counts: impl Fn(i64) -> bool) -> Option<(i64, Vector3)> {
        let Physics { state, query } = physics;
        query.set("from", &self.value(ends[0]));
        query.set("to", &self.value(ends[1]));
        // A tile map or a CSG shape does not expose its bodies, so unwanted bodies are excluded as the ray hits them.
        let mut excluded = Array::<Rid>::new();
        for _ in 0..MOST_BODIES_PASSED {
            query.set("exclude", &excluded.to_variant());
            let hit: VarDictionary = state.call("intersect_ray", &[query.to_variant()]).try_to().ok()?;
            let collider: i64 = hit.get("collider_id")?.try_to().ok()?;
            if counts(collider) {
                return Some((collider, point_3d(&hit.get("position")?)?));
            }
            excluded.push(hit.get("rid")?.try_to::<Rid>().ok()?);
        }
        None
    }
}

pub(super) fn trace(request: &TraceRequest) -> Result<Traced> {
    let space = Space::around(request.within)?;
    let (mut physics, moved) = (physics(&space, request.collision_mask)?, moved_bodies(space.is_3d));
    let hits = request.rays.iter().map(|ray| space.cast(&mut physics, ray, &moved).unwrap_or_default());
    Ok(Traced { hits: hits.collect() })
}

pub(super) fn sweep(request: &SweepRequest) -> Result<Swept> {
    let (space, mut swept) = (Space::around(request.obstacle)?, Swept::default());
    let (mut physics, obstacle) = (physics(&space, None)?, by_instance_id(request.obstacle));
    physics.query.set("collide_with_areas", &true.to_variant());
    let cell_at = |point| obstacle.as_ref().map_or(Cell::Other, |map| cells::at(map, point));
    for (step, place) in request.steps.chunks_exact(6).zip(0..) {
        let ends = [&step[..3], &step[3..]].map(|end| point(end).unwrap_or_default());
        let Some(direction) = (ends[1] - ends[0]).try_normalized() else { continue };
        let hit = space.first(&mut physics, ends, |id| id == request.obstacle);
        let is_let_through = |at: Vector3| direction.y <= 0.0 && matches!(cell_at(at + direction * 0.5), Cell::OneWay);
        if hit.is_some_and(|(_, at)| !is_let_through(at)) {
            swept.crossing = Some(place);
            break;
        }
        if swept.shapeless_step.is_none()
            && let Cell::Shapeless(cell) = cell_at(ends[1])
        {
            (swept.shapeless_step, swept.shapeless_cell) = (Some(place), cell);
        }
    }
    Ok(swept)
}

fn physics(space: &Space, mask: Option<u32>) -> Result<Physics> {
    let setting = format!("physics/{}d/run_on_separate_thread", space.dimensions());
    let is_threaded = ProjectSettings::singleton().get_setting(&setting).booleanize();
    let state = if is_threaded { None } else { space.world.get("direct_space_state").try_to().ok() };
    let state = state.ok_or_else(|| {
        unavailable("Physics on a thread of its own cannot be asked between ticks.", &format!("Turn off {setting}."))
    })?;
    let mut query: Gd<Object> = if space.is_3d {
        PhysicsRayQueryParameters3D::new_gd().upcast()
    } else {
        PhysicsRayQueryParameters2D::new_gd().upcast()
    };
    query.set("collision_mask", &mask.unwrap_or(u32::MAX).to_variant());
    Ok(Physics { state, query })
}

pub(super) fn route(request: &RouteRequest) -> Result<Routed> {
    let space = Space::around(request.within)?;
    let no_mesh = || {
        let advice = format!("Add a NavigationRegion{}D with a baked mesh, or use `raycast`.", space.dimensions());
        unavailable("The scene has no navigation mesh.", &advice)
    };
    let mut server = space.navigation_server().ok_or_else(no_mesh)?;
    let map = space.world.get("navigation_map");
    if !server.call("map_get_regions", vslice![map]).booleanize() {
        return Err(no_mesh());
    }
    let [from, to] = [&request.from, &request.to].map(|end| space.value(point(end).unwrap_or_default()));
    if !is_built(&mut server, &map, &to) {
        return Err(unavailable(
            "The navigation map is empty. Godot builds it in the background during the first frames.",
            "Run `game_step` for 10 frames and ask again. If it stays empty, bake the mesh.",
        ));
    }
    let nearest = point_3d(&server.call("map_get_closest_point", vslice![map, to])).unwrap_or_default();
    let points = path_points(&server.call("map_get_path", vslice![map, from, to, true, u32::MAX]));
    Ok(Routed { points: points.concat(), nearest_to_target: nearest.to_array().into() })
}

fn is_built(server: &mut Gd<Object>, map: &Variant, point: &Variant) -> bool {
    server.call("map_get_iteration_id", vslice![*map]).booleanize()
        && server
            .call("map_get_closest_point_owner", vslice![*map, *point])
            .try_to()
            .is_ok_and(|rid: Rid| rid.is_valid())
}

fn path_points(path: &Variant) -> Vec<[f32; 3]> {
    if path.get_type() == VariantType::PACKED_VECTOR3_ARRAY {
        path.to::<PackedVector3Array>().as_slice().iter().map(|point| point.to_array()).collect()
    } else {
        path.to::<PackedVector2Array>().as_slice().iter().map(|point| [point.x, point.y, 0.0]).collect()
    }
}

fn point(numbers: &[f32]) -> Option<Vector3> {
    numbers.try_into().ok().map(Vector3::from_array)
}

fn point_3d(value: &Variant) -> Option<Vector3> {
    value.try_to().ok().or_else(|| value.try_to::<Vector2>().ok().map(|flat| Vector3::new(flat.x, flat.y, 0.0)))
}

fn unavailable(message: &str, advice: &str) -> Error {
    Error::new(ErrorCode::Unavailable, message).suggest(advice)
}

pub(super) fn navigate(request: &NavigateRequest) -> Result<Navigated> {
    let space = Space::around(request.traveller)?;
    let Some(mut server) = space.navigation_server() else { return Ok(Navigated::default()) };
    let mut agent = request.agent.and_then(by_instance_id);
    let map = agent.as_mut().map_or_else(|| space.world.get("navigation_map"), |it| it.call("get_navigation_map", &[]));
    let layers = agent.map_or(1.to_variant(), |agent| agent.get("navigation_layers"));
    let listed = |value: &Variant| point_3d(value).map_or(Vec::new(), |point| point.to_array().into());
    let mut found = Navigated::default();
    for id in server.call("map_get_regions", vslice![map]).try_to::<Array<Rid>>().unwrap_or_default().iter_shared() {
        let mut about = |method: &str| server.call(method, vslice![id]);
        let owner = about("region_get_owner_id").try_to().ok().and_then(by_instance_id);
        let source = owner.as_ref().filter(|node| node.is_class(&format!("NavigationRegion{}D", space.dimensions())));
        let mesh = source.map(|node| node.get(if space.is_3d { "navigation_mesh" } else { "navigation_polygon" }));
        let bounds = about("region_get_bounds");
        let corners = bounds.try_to::<Aabb>().map(|it| [it.position, it.end()].map(|corner| corner.to_variant()));
        let corners = corners
            .or_else(|_| bounds.try_to::<Rect2>().map(|it| [it.position, it.end()].map(|corner| corner.to_variant())));
        let [min, max] = corners.unwrap_or_default().map(|corner| listed(&corner));
        found.regions.push(Region {
            path: owner.as_ref().map_or(String::new(), path_of),
            enabled: about("region_get_enabled").booleanize(),
            layers: about("region_get_navigation_layers").try_to().unwrap_or_default(),
            polygons: mesh.map(|mesh| if mesh.booleanize() { mesh.call("get_polygon_count", &[]).to() } else { 0 }),
            min,
            max,
        });
    }
    let [from, to] = [&request.from, &request.to].map(|end| space.value(point(end).unwrap_or_default()));
    if is_built(&mut server, &map, &from) {
        found.nearest_to_start = listed(&server.call("map_get_closest_point", vslice![map, from]));
        found.nearest_to_target = listed(&server.call("map_get_closest_point", vslice![map, to]));
        [found.end, found.end_on_any_layer] = [layers, u32::MAX.to_variant()].map(|layers| {
            let path = server.call("map_get_path", vslice![map, from, to, true, layers]);
            path_points(&path).pop().map_or(Vec::new(), Vec::from)
        });
    }
    Ok(found)
}
