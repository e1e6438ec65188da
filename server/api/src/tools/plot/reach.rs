//! The map of an exploration: where the player has stood, and what it never touched.

use glam::Vec2;
use theatre_core::world::{EntityIndex, World};
use theatre_explore::SceneMap;
use theatre_schema::{Image, MapView, Result, Terrain};

use super::atlas::{Atlas, Role, Sign, Spot};
use super::plane::Plane;
use super::{map, picture};

const KEY: &str = "blue: the player stood here   magenta: an area never touched   grey solid   green area";

pub(in crate::tools) fn reach_map(world: &World, terrain: Terrain, scene_map: &SceneMap) -> Result<Image> {
    let plane = Plane { view: MapView::Top, dimensions: scene_map.dimensions };
    let mut atlas = Atlas::blank(format!("{}, {} places", scene_map.scene, scene_map.places.len()), plane);
    atlas.add_world(&EntityIndex::of(world, &[]), None, Some(terrain));
    atlas.shapes.retain(|shape| shape.role != Role::Body);
    let places = scene_map.places.iter().map(|place| (*place, Sign::Place, ""));
    let untouched =
        scene_map.untouched.iter().map(|(path, at)| (*at, Sign::Marker, path.rsplit('/').next().unwrap_or_default()));
    let spot =
        |(at, sign, label): (_, _, &str)| Spot { place: plane.project(at), sign, label: label.into(), depth: None };
    (atlas.spots, atlas.key) = (places.chain(untouched).map(spot).collect(), KEY);

    // With the solids around it, so that what lies beyond the player's reach shows too.
    let enclose = |points: &mut dyn Iterator<Item = Vec2>| {
        points.map(|it| [it, it]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    };
    let [least, most] = enclose(&mut atlas.spots.iter().map(|spot| spot.place)).unwrap_or_default();
    let width = (most - least).max_element().max(if scene_map.dimensions == 2 { 300.0 } else { 10.0 });
    let corners = atlas
        .shapes
        .iter()
        .flat_map(|shape| &shape.outline)
        .map(|it| it.clamp(least - width / 2.0, most + width / 2.0));
    let [least, most] = enclose(&mut corners.chain([least, most])).unwrap_or_default();
    atlas.bounds = [least - width * 0.04, most + width * 0.04];
    picture(map::size(&atlas), |area| map::draw(area, &atlas))
}
