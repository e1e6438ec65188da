//! The map of an exploration: where the player has stood, and what it never touched.

use theatre_core::world::{EntityIndex, World};
use theatre_explore::SceneMap;
use theatre_schema::{Image, MapView, Result, Terrain};

use super::map_content::{MapContent, Point, Role, Symbol};
use super::plane::{Plane, bounding_box};
use super::{map, picture};

const KEY: &str = "blue: the player stood here   magenta: an area never touched   grey solid   green area";

pub(in crate::tools) fn reach_map(world: &World, terrain: Terrain, scene_map: &SceneMap) -> Result<Image> {
    let plane = Plane { view: MapView::Top, dimensions: scene_map.dimensions };
    let mut content = MapContent::blank(format!("{}, {} places", scene_map.scene, scene_map.places.len()), plane);
    content.add_world(&EntityIndex::of(world, &[]), None, Some(terrain));
    content.shapes.retain(|shape| shape.role != Role::Body);
    let places = scene_map.places.iter().map(|place| (*place, Symbol::Visited, ""));
    let untouched =
        scene_map.untouched.iter().map(|(path, at)| (*at, Symbol::Marker, path.rsplit('/').next().unwrap_or_default()));
    let spot = |(at, symbol, label): (_, _, &str)| Point::new(plane.project(at), symbol, label);
    (content.spots, content.key) = (places.chain(untouched).map(spot).collect(), KEY);

    // The bounds include the nearby solids, so that the map also shows what lies just beyond the player's reach.
    let [least, most] = bounding_box(content.spots.iter().map(|spot| spot.place));
    let width = (most - least).max_element().max(if scene_map.dimensions == 2 { 300.0 } else { 10.0 });
    let corners = content.shapes.iter().flat_map(|shape| &shape.outline);
    let nearby = corners.map(|corner| corner.clamp(least - width / 2.0, most + width / 2.0));
    let [least, most] = bounding_box(nearby.chain([least, most]));
    content.bounds = [least - width * 0.04, most + width * 0.04];
    picture(map::size(&content), |area| map::draw(area, &content))
}
