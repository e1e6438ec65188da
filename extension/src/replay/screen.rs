//! What the renderer would say is on screen, for a headless game that is to play as it does in a window.

use godot::classes::{VisibleOnScreenNotifier2D, VisibleOnScreenNotifier3D, match_class};
use godot::prelude::*;

/// False for anything but a visibility notifier. Nothing counts as hiding it.
pub(super) fn shows(node: &Gd<Node>) -> bool {
    let Some(viewport) = node.is_inside_tree().then(|| node.get_viewport()).flatten() else { return false };
    match_class! { node.clone(),
        flat @ VisibleOnScreenNotifier2D => {
            let rect = flat.get_global_transform_with_canvas() * flat.get_rect();
            flat.is_visible_in_tree() && rect.intersects(viewport.get_visible_rect())
        },
        solid @ VisibleOnScreenNotifier3D => {
            let bounds = solid.get_global_transform() * solid.get_aabb();
            let is_beyond = |side: Plane| side.is_point_over(bounds.get_support(-side.normal));
            let sides = viewport.get_camera_3d().map(|camera| camera.get_frustum());
            solid.is_visible_in_tree() && sides.is_some_and(|sides| !sides.iter_shared().any(is_beyond))
        },
        _ => false,
    }
}
