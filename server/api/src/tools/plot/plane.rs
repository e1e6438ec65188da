//! The two axes of the world that a map shows.

use glam::{Vec2, Vec3, Vec3Swizzles};
use theatre_schema::MapView;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) view: MapView,
    pub(super) dimensions: i32,
}

impl Plane {
    /// Reorders a point's axes into the picture's: horizontal, vertical, and towards the viewer.
    pub(super) fn to_view_space(self, point: Vec3) -> Vec3 {
        match self.view {
            MapView::Top if self.dimensions == 3 => point.xzy(),
            MapView::Side => Vec3::new(point.z, point.y, -point.x),
            _ => point,
        }
    }

    pub(super) fn project(self, point: Vec3) -> Vec2 {
        self.to_view_space(point).xy()
    }

    pub(super) fn axes(self) -> [&'static str; 2] {
        match self.view {
            MapView::Top if self.dimensions == 3 => ["x", "z"],
            MapView::Side => ["z", "y"],
            _ => ["x", "y"],
        }
    }

    pub(super) fn grows_downward(self) -> bool {
        self.view == MapView::Top
    }
}

/// The least and the greatest corner of the box around `points`.
pub(super) fn bounding_box(points: impl Iterator<Item = Vec2>) -> [Vec2; 2] {
    points.map(|point| [point, point]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
}
