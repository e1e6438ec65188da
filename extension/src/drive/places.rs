//! Where nodes are on the screen, in the coordinates of the root viewport.

use godot::classes::{CanvasItem, Control, GeometryInstance3D, Sprite2D, Window};
use godot::prelude::*;
use theatre_schema::{Error, Result};

use crate::paths::{descendants, path_of};

/// The middle of a control, or the origin of any other node.
pub(super) fn point_of(node: &Gd<Node>, root: &Gd<Window>) -> Result<Vector2> {
    let to_root = to_root(node, root)?;
    let refusal = |why: &str| Error::invalid(format!("`{}` {why}.", path_of(node)));
    let point = if let Ok(item) = node.clone().try_cast::<CanvasItem>() {
        let size = item.clone().try_cast::<Control>().map_or(Vector2::ZERO, |control| control.get_size());
        item.get_global_transform_with_canvas() * (size / 2.0)
    } else if let Ok(spatial) = node.clone().try_cast::<Node3D>() {
        project(node, spatial.get_global_position()).ok_or_else(|| refusal("is not in front of a camera"))?
    } else {
        return Err(refusal("has no place on the screen").suggest("Name a Control, a Node2D or a Node3D."));
    };
    Ok(to_root * point)
}

/// Gives the bounds of the node and its visible descendants. They are a single point if no size is known.
pub(super) fn bounds_of(node: &Gd<Node>, root: &Gd<Window>) -> Result<Rect2> {
    let to_root = to_root(node, root)?;
    let parts = if node.is_class("Control") { vec![node.clone()] } else { descendants(node) };
    let drawn =
        parts.iter().filter(|part| *part == node || is_shown(part) && part.get_viewport() == node.get_viewport());
    let corners: Vec<_> = drawn.flat_map(corners).map(|corner| to_root * corner).collect();
    let first = corners.first().copied().map_or_else(|| point_of(node, root), Ok)?;
    Ok(corners.into_iter().fold(Rect2::new(first, Vector2::ZERO), |bounds, corner| bounds.expand(corner)))
}

pub(super) fn is_shown(node: &Gd<Node>) -> bool {
    match node.clone().try_cast::<CanvasItem>() {
        Ok(item) => item.is_visible_in_tree(),
        Err(node) => node.try_cast::<Node3D>().ok().is_none_or(|spatial| spatial.is_visible_in_tree()),
    }
}

fn corners(node: &Gd<Node>) -> Vec<Vector2> {
    if let Ok(geometry) = node.clone().try_cast::<GeometryInstance3D>() {
        let (transform, bounds) = (geometry.get_global_transform(), geometry.get_aabb());
        return (0..8).filter_map(|corner| project(node, transform * bounds.get_corner(corner))).collect();
    }
    let Ok(item) = node.clone().try_cast::<CanvasItem>() else { return Vec::new() };
    let rect = match (item.clone().try_cast::<Control>(), item.clone().try_cast::<Sprite2D>()) {
        (Ok(control), _) => Rect2::new(Vector2::ZERO, control.get_size()),
        (_, Ok(sprite)) => sprite.get_rect(),
        _ => Rect2::default(),
    };
    let shares = [Vector2::ZERO, Vector2::RIGHT, Vector2::DOWN, Vector2::ONE];
    shares.map(|share| item.get_global_transform_with_canvas() * (rect.position + rect.size * share)).into()
}

fn project(node: &Gd<Node>, point: Vector3) -> Option<Vector2> {
    let camera = node.get_viewport()?.get_camera_3d()?;
    if camera.is_position_behind(point) { None } else { Some(camera.unproject_position(point)) }
}

/// Gives the transform from the coordinates of the node's own viewport to those of the root.
fn to_root(node: &Gd<Node>, root: &Gd<Window>) -> Result<Transform2D> {
    let is_in_root = |window: Gd<Window>| window == *root || window.is_embedded();
    let is_displayed = |viewport: &Gd<godot::classes::Viewport>| {
        viewport.is_class("Window")
            || viewport.get_parent().is_some_and(|parent| parent.is_class("SubViewportContainer"))
    };
    match node.get_viewport().filter(is_displayed).filter(|_| node.get_window().is_some_and(is_in_root)) {
        Some(viewport) => Ok(root.get_final_transform().affine_inverse() * viewport.get_screen_transform()),
        None => Err(Error::invalid(format!("`{}` is not drawn straight into the main window.", path_of(node)))
            .suggest("It is in a window of its own, or in a SubViewport that has no container.")),
    }
}
