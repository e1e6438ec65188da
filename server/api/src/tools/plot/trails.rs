//! The paths that nodes took across a map, and what they touched.

use glam::{Vec2, Vec3};
use serde::Deserialize;
use theatre_clips::{Reader, Real, posed, sql};
use theatre_core::world::{EntityIndex, Node, View};
use theatre_schema::Result;

use super::plane::Plane;
use super::series::real;
use super::{Frames, OTHER};

pub(super) struct Trail {
    pub(super) node: Node,
    /// Whether the trail is from the other clip, whose node ids are unrelated to this clip's.
    pub(super) is_other: bool,
    pub(super) points: Vec<(i32, Vec2)>,
    pub(super) places: Vec<Vec3>,
}

#[derive(Deserialize)]
pub(super) struct Contact {
    pub(super) frame: i32,
    pub(super) node_id: i32,
    pub(super) other: String,
    pub(super) position: Option<Vec<Real>>,
}

impl Contact {
    /// Where to draw the contact. Godot reports it one tick late, and a handler may have moved the body by then, so
    /// without a recorded position this uses the previous frame.
    pub(super) fn place(&self, trail: &Trail, plane: Plane) -> Vec2 {
        self.position.as_ref().map_or(trail.at(self.frame - 1), |at| plane.project(posed(at, true).position))
    }
}

impl Trail {
    pub(super) fn suffix(&self) -> &'static str {
        if self.is_other { OTHER } else { "" }
    }

    pub(super) fn at(&self, frame: i32) -> Vec2 {
        self.points[self.points.partition_point(|(from, _)| *from <= frame).saturating_sub(1)].1
    }
}

/// The nodes that have moved. The one that carries the camera comes first, then the characters, and then the rest.
/// Nodes of the same rank are ordered by the distance that they covered.
pub(super) fn movers(
    clip: &Reader,
    entities: &EntityIndex,
    view: Option<View>,
    (from, to): Frames,
) -> Result<Vec<i32>> {
    let table = clip.table(sql::PLOT_TRAVEL, &[("from", from.into()), ("to", to.into())])?;
    let node_of = |id: Option<i64>| entities.world.nodes.get(&(id? as i32));
    let travels = table.rows.iter().filter_map(|row| Some((node_of(row[0].as_i64())?, real(&row[1]))));
    let is_shown = |node: &Node| {
        entities.member(node).is_some_and(|member| member.is_entity) && !node.is("Camera2D") && !node.is("Camera3D")
    };
    let mut travels: Vec<_> =
        travels.filter(|(node, _)| node.kind.dimensions == entities.dimensions && is_shown(node)).collect();
    let camera = view.and_then(|view| view.camera);
    let has_camera = |node: &Node| camera.is_some_and(|camera| entities.world.is_within(camera, node));
    let rank = |node: &Node| (has_camera(node), node.is("CharacterBody2D") || node.is("CharacterBody3D"));
    travels.sort_by(|a, b| rank(b.0).cmp(&rank(a.0)).then(b.1.total_cmp(&a.1)).then(a.0.id.cmp(&b.0.id)));
    Ok(travels.into_iter().map(|(node, _)| node.id).collect())
}

#[cfg(test)]
mod tests {
    use theatre_schema::MapView;

    use super::*;

    #[test]
    fn a_contact_is_drawn_where_it_happened_and_not_where_its_handler_put_the_body() {
        let points = vec![(9, Vec2::new(300.0, 50.0)), (10, Vec2::ZERO)];
        let trail = Trail { node: Node::default(), is_other: false, points, places: Vec::new() };
        let plane = Plane { view: MapView::Top, dimensions: 2 };
        let place = |position| Contact { frame: 10, node_id: 0, other: "Spikes".into(), position }.place(&trail, plane);
        assert_eq!(place(None), Vec2::new(300.0, 50.0));
        assert_eq!(place(Some(vec![Real(310.0), Real(55.0)])), Vec2::new(310.0, 55.0));
    }
}
