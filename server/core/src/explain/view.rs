//! How much of a node lies within the camera's view, and within the Controls that clip it.

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use theatre_schema::Finding;

use super::context::Context;
use super::nodes::{fact, is};
use super::wording::{finding, name, point};
use crate::causes::{CLIPPED, MOSTLY_CLIPPED, MOSTLY_OFF_SCREEN, OFF_CAMERA};
use crate::world::{Node, View};

/// The extent of nodes of these classes is not known, and is usually large.
const UNBOUNDED: [&str; 4] = ["TileMapLayer", "TileMap", "GridMap", "Line2D"];
pub(super) const VIEW_UNKNOWN: &str = ", but whether it is in view is not known";
/// A Control is misplaced if a smaller share of it than this can be seen.
const LEAST_FIT: f32 = 0.5;
const WHOLE_FIT: f32 = 0.99;
/// Where a node is if it lies beyond each plane of a frustum, in Godot's order of the planes.
const SIDES: [&str; 6] = [
    "behind",
    "beyond the far plane of",
    "left of the view of",
    "above the view of",
    "right of the view of",
    "below the view of",
];

#[derive(Clone, Copy)]
struct Rect {
    min: Vec2,
    max: Vec2,
}

impl Rect {
    fn new(corner: Vec2, size: Vec2) -> Self {
        Self { min: corner.min(corner + size), max: corner.max(corner + size) }
    }

    fn size(self) -> Vec2 {
        (self.max - self.min).max(Vec2::ZERO)
    }

    fn within(self, frame: Self) -> Self {
        Self { min: self.min.max(frame.min), max: self.max.min(frame.max) }
    }

    fn is_apart_from(self, frame: Self) -> bool {
        let shared = self.within(frame);
        !shared.min.cmple(shared.max).all()
    }

    /// The share of this rect that the frame shows, out of what the frame has room for. A large backdrop gives 1.
    fn fit(self, frame: Self) -> f32 {
        let room = self.size().min(frame.size()).element_product();
        if room > 0.0 { self.within(frame).size().element_product() / room } else { 1.0 }
    }

    fn percent_in(self, frame: Self) -> f32 {
        (100.0 * self.within(frame).size().element_product() / self.size().element_product()).round()
    }
}

fn pair(node: &Node, name: &str) -> Option<Vec2> {
    node.numbers(name)?.try_into().ok().map(Vec2::from_array)
}

/// The bounds of an examined 2D node, in the coordinates of its viewport.
fn bounds(node: &Node) -> Option<Rect> {
    let [x, y, width, height] = node.numbers("bounds")?.try_into().ok()?;
    Some(Rect::new(Vec2::new(x, y), Vec2::new(width, height)))
}

fn screen(node: &Node) -> Option<Rect> {
    Some(Rect::new(Vec2::ZERO, pair(node, "screen")?))
}

/// The ancestors that clip the node, the nearest first.
fn clippers<'w>(context: &Context<'w>, node: &'w Node) -> Vec<(&'w Node, Rect)> {
    let branch: Vec<_> = context.spatial_ancestors(node).collect();
    let attached = branch.windows(2).take_while(|link| !link[0].flag("top_level")).map(|link| link[1]);
    attached.filter(|up| up.flag("clip_contents")).filter_map(|up| Some((up, bounds(up)?))).collect()
}

fn is_overlay(context: &Context, node: &Node) -> bool {
    context.ancestors(node).any(|up| up.is("CanvasLayer") || is(up, "Parallax"))
}

pub(super) fn clipped(context: &Context, node: &Node) -> Option<Finding> {
    let extent = bounds(node)?;
    let (clipper, _) = clippers(context, node).into_iter().find(|(_, frame)| extent.is_apart_from(*frame))?;
    Some(finding(CLIPPED, node, format!("lies outside {}, which clips its contents.", name(clipper))))
}

/// Checks only Controls, because sprites and meshes cross the edge of the screen all the time.
pub(super) fn mostly_outside(context: &Context, node: &Node) -> Option<Finding> {
    let (extent, screen) = (bounds(node).filter(|_| node.is("Control"))?, screen(node)?);
    if extent.is_apart_from(screen) || clipped(context, node).is_some() {
        return None;
    }
    let rect = format!(
        "reaches from {} to {}, and is only",
        point(extent.min.extend(0.0), 2),
        point(extent.max.extend(0.0), 2)
    );
    let mut shown = extent;
    for (clipper, frame) in clippers(context, node) {
        if shown.fit(frame) < LEAST_FIT {
            let predicate = format!("{rect} {}% inside {}, which clips it.", extent.percent_in(frame), name(clipper));
            return Some(finding(MOSTLY_CLIPPED, node, predicate));
        }
        shown = shown.within(frame);
    }
    if shown.fit(screen) >= LEAST_FIT {
        return None;
    }
    let Vec2 { x, y } = screen.max;
    Some(finding(
        MOSTLY_OFF_SCREEN,
        node,
        format!("{rect} {}% inside a screen of {x} by {y}.", extent.percent_in(screen)),
    ))
}

pub(super) fn off_camera(context: &Context, node: &Node) -> Option<Finding> {
    if UNBOUNDED.iter().any(|class| node.is(class)) {
        return None;
    }
    let at = point(node.position, node.kind.dimensions);
    let predicate = match node.kind.dimensions {
        _ if !node.position.is_finite() => format!("has the position {at}."),
        2 if context.is_live => {
            let (origin, screen) = (pair(node, "screen_position")?, screen(node)?);
            if !bounds(node).unwrap_or(Rect::new(origin, Vec2::ZERO)).is_apart_from(screen) {
                return None;
            }
            let caveat = if bounds(node).is_some() { "" } else { " Its extent is not known." };
            let (origin, Vec2 { x, y }) = (point(origin.extend(0.0), 2), screen.max);
            format!("is at {at}, which is {origin} on a screen of {x} by {y}.{caveat}")
        }
        _ if context.is_live => {
            let (_, side) = plane_distances(node)?.into_iter().zip(SIDES).find(|((nearest, _), _)| *nearest > 0.0)?;
            format!("is at {at}, {side} {}.", fact(node, "camera")?.as_str()?)
        }
        dimensions => {
            let view = View::of(&context.entities, dimensions).filter(|_| !is_overlay(context, node))?;
            let is_in_view = match recorded_rects(context, node) {
                Some((extent, screen)) => !extent.is_apart_from(screen),
                None => view.contains(node.position),
            };
            if is_in_view {
                return None;
            }
            let from = point(view.position, dimensions);
            format!("has its origin at {at}, outside the view from {from}. A clip does not hold its extent.")
        }
    };
    Some(finding(OFF_CAMERA, node, predicate))
}

/// For each plane of the frustum, how far beyond it the nearest and the farthest corner of a 3D node's bounds are.
fn plane_distances(node: &Node) -> Option<Vec<(f32, f32)>> {
    let planes: Vec<[f32; 4]> = serde_json::from_value(fact(node, "frustum")?).ok()?;
    let (corner, size) = node
        .numbers("bounds")
        .map_or((node.position, Vec3::ZERO), |bounds| (Vec3::from_slice(&bounds), Vec3::from_slice(&bounds[3..])));
    let distances = |plane: Vec4| {
        let (middle, reach) = (plane.xyz().dot(corner + size / 2.0) - plane.w, plane.xyz().abs().dot(size / 2.0));
        (middle - reach, middle + reach)
    };
    Some(planes.into_iter().map(Vec4::from_array).map(distances).collect())
}

/// The rects of a recorded Control and of the screen, in the coordinates of the Control's canvas.
fn recorded_rects(context: &Context, node: &Node) -> Option<(Rect, Rect)> {
    let size = pair(node, "size").filter(|_| node.is("Control"))? * node.scale.truncate();
    let turn = Vec2::from_angle(node.rotation.z.to_radians());
    let corners = [Vec2::ZERO, size.with_x(0.0), size.with_y(0.0), size].map(|corner| turn.rotate(corner));
    let extent = bounding_rect(corners.map(|corner| corner + node.position.truncate()));
    if !is_overlay(context, node) {
        return Some((extent, bounding_rect(View::of(&context.entities, 2)?.corners()?.map(Vec3::truncate))));
    }
    let screen = context.entities.world.screen_size;
    let is_elsewhere = |up: &Node| is(up, "Parallax") || up.is("Viewport") && up.parent.is_some();
    if screen.min_element() <= 0.0 || context.ancestors(node).any(is_elsewhere) {
        return None;
    }
    Some((extent, Rect::new(Vec2::ZERO, screen)))
}

fn bounding_rect(corners: [Vec2; 4]) -> Rect {
    let widen = |rect: Rect, corner: Vec2| Rect { min: rect.min.min(corner), max: rect.max.max(corner) };
    corners.into_iter().fold(Rect::new(corners[0], Vec2::ZERO), widen)
}

/// Ends a sentence that begins "It is drawn", for a node that passed every check.
pub(super) fn how_much_is_seen(context: &Context, node: &Node) -> String {
    let by_share = |extent: Rect, frame: Rect| {
        if extent.fit(frame) >= WHOLE_FIT {
            ", and in view".to_owned()
        } else {
            format!(", but only {}% of it is in view", extent.percent_in(frame))
        }
    };
    if UNBOUNDED.iter().any(|class| node.is(class)) {
        return VIEW_UNKNOWN.into();
    }
    if let Some((extent, screen)) = bounds(node).zip(screen(node)) {
        return by_share(extent, clippers(context, node).into_iter().fold(screen, |all, (_, frame)| all.within(frame)));
    }
    if let Some(plane_distances) = plane_distances(node).filter(|_| node.property("bounds").is_some()) {
        let is_whole = plane_distances.iter().all(|(_, farthest)| *farthest <= 0.0);
        return if is_whole { ", and in view" } else { ", and its bounds are partly in view" }.into();
    }
    match recorded_rects(context, node).filter(|_| !context.is_live) {
        Some((extent, screen)) if is_overlay(context, node) => {
            by_share(extent, screen) + ", if the window has the project's size and its CanvasLayer is not moved"
        }
        Some((extent, screen)) => by_share(extent, screen),
        None if !context.is_live && is_overlay(context, node) => VIEW_UNKNOWN.into(),
        None => ", and its origin is in view".into(),
    }
}
