//! Works out what the renderer would report as on screen, so that a headless game can behave as it does in a window.

use godot::classes::{VisibleOnScreenNotifier2D, VisibleOnScreenNotifier3D, match_class};
use godot::prelude::*;

/// Returns false for a node that is not a visibility notifier. Occlusion is ignored.
pub(super) fn is_on_screen(node: &Gd<Node>) -> bool {
    let Some(viewport) = node.is_inside_tree().then(|| node.get_viewport()).flatten() else { return false };
    match_class! { node.clone(),
        notifier @ VisibleOnScreenNotifier2D => {
            let rect = notifier.get_global_transform_with_canvas() * notifier.get_rect();
            notifier.is_visible_in_tree() && rect.intersects(viewport.get_visible_rect())
        },
        notifier @ VisibleOnScreenNotifier3D => {
            let bounds = notifier.get_global_transform() * notifier.get_aabb();
            let is_beyond = |side: Plane| side.is_point_over(bounds.get_support(-side.normal));
            let sides = viewport.get_camera_3d().map(|camera| camera.get_frustum());
            notifier.is_visible_in_tree() && sides.is_some_and(|sides| !sides.iter_shared().any(is_beyond))
        },
        _ => false,
    }
}
