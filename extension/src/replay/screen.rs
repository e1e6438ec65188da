//! Works out which visibility notifiers the renderer would find on screen. It ignores occlusion, physics interpolation
//! and clipping by Controls.

use std::cmp::{Ordering, Reverse};
use std::iter::successors;

use godot::classes::sub_viewport::UpdateMode;
use godot::classes::{
    CanvasItem, CanvasLayer, Node3D, SubViewport, Viewport, VisibleOnScreenNotifier2D, VisibleOnScreenNotifier3D,
    VisualInstance3D, Window, match_class,
};
use godot::prelude::*;
use rustc_hash::FxHashMap;

use crate::raw::{Returns, TypedGetter};

/// The renderer skips a canvas item whose `modulate`, multiplied with its ancestors', has less alpha than this.
const MIN_ALPHA: f32 = 0.007;

/// What is known about a notifier for as long as it stays in the tree.
pub(super) struct Placement {
    node: Gd<Node>,
    world: World,
    shape: Shape,
}

/// The same cameras see all notifiers that have the same value of this.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct World {
    viewport: InstanceId,
    canvas_layer: Option<InstanceId>,
    is_3d: bool,
}

enum Shape {
    /// `items` has the notifier first, and then the ancestors that it is drawn with.
    Rect {
        notifier: Gd<VisibleOnScreenNotifier2D>,
        items: Vec<Gd<CanvasItem>>,
    },
    Box {
        instance: Gd<VisualInstance3D>,
        spatial: Gd<Node3D>,
    },
}

/// What one viewport shows of a world.
enum View {
    Canvas { transform: Transform2D, rect: Rect2, mask: u64 },
    Camera { frustum: Vec<Plane>, mask: u64 },
}

pub(super) struct Screen {
    viewports: Vec<Gd<Viewport>>,
    /// A cache for the frame that is being drawn.
    views: FxHashMap<World, Vec<View>>,
    getters: Getters,
}

/// These are read for each notifier in each frame, so they are called directly.
struct Getters {
    is_inside_tree: TypedGetter<Node>,
    rect: TypedGetter<VisibleOnScreenNotifier2D>,
    transform_2d: TypedGetter<CanvasItem>,
    is_visible_2d: TypedGetter<CanvasItem>,
    modulate: TypedGetter<CanvasItem>,
    layers_2d: TypedGetter<CanvasItem>,
    aabb: TypedGetter<VisualInstance3D>,
    layers_3d: TypedGetter<VisualInstance3D>,
    transform_3d: TypedGetter<Node3D>,
    is_visible_3d: TypedGetter<Node3D>,
}

impl Placement {
    pub(super) fn of(node: Gd<Node>) -> Option<Self> {
        let (shape, canvas_layer) = match_class! { node.clone(),
            notifier @ VisibleOnScreenNotifier2D => {
                let parent = |item: &Gd<CanvasItem>| item.get_parent().filter(|_| !item.is_set_as_top_level())?.try_cast().ok();
                let items = successors(Some(notifier.clone().upcast()), parent).collect();
                let layer = notifier.get_canvas_layer_node().map(|layer| layer.instance_id());
                (Shape::Rect { notifier, items }, layer)
            },
            notifier @ VisibleOnScreenNotifier3D => {
                (Shape::Box { instance: notifier.clone().upcast(), spatial: notifier.upcast() }, None)
            },
            _ => return None,
        };
        let is_3d = matches!(shape, Shape::Box { .. });
        Some(Self { world: World { viewport: node.get_viewport()?.instance_id(), canvas_layer, is_3d }, node, shape })
    }

    pub(super) fn is_3d(&self) -> bool {
        self.world.is_3d
    }

    /// The renderer draws inner viewports first, then each canvas layer, and within a layer goes by the tree's order.
    pub(super) fn drawing_order(&self, other: &Self) -> Ordering {
        self.world
            .drawing_rank()
            .cmp(&other.world.drawing_rank())
            .then_with(|| self.node.is_greater_than(&other.node).cmp(&other.node.is_greater_than(&self.node)))
    }
}

impl Screen {
    pub(super) fn new() -> Self {
        let getters = Getters {
            is_inside_tree: TypedGetter::new("is_inside_tree", Returns::Bool),
            rect: TypedGetter::new("get_rect", Returns::Rect2),
            transform_2d: TypedGetter::new("get_global_transform", Returns::Transform2D),
            is_visible_2d: TypedGetter::new("is_visible_in_tree", Returns::Bool),
            modulate: TypedGetter::new("get_modulate", Returns::Color),
            layers_2d: TypedGetter::new("get_visibility_layer", Returns::Int),
            aabb: TypedGetter::new("get_aabb", Returns::Aabb),
            layers_3d: TypedGetter::new("get_layer_mask", Returns::Int),
            transform_3d: TypedGetter::new("get_global_transform", Returns::Transform3D),
            is_visible_3d: TypedGetter::new("is_visible_in_tree", Returns::Bool),
        };
        Self { viewports: Vec::new(), views: FxHashMap::default(), getters }
    }

    pub(super) fn add_viewport(&mut self, viewport: Gd<Viewport>) {
        self.viewports.retain(|known| known.is_instance_valid() && *known != viewport);
        self.viewports.push(viewport);
    }

    /// Forgets where the cameras were.
    pub(super) fn drawing_begins(&mut self) {
        self.views.clear();
    }

    pub(super) fn is_inside_tree(&self, placement: &Placement) -> bool {
        self.getters.is_inside_tree.read(&placement.node).word(0) != 0
    }

    /// The notifier must be in the tree.
    pub(super) fn shows(&mut self, placement: &Placement) -> bool {
        let Self { viewports, views, getters } = self;
        let views = views.entry(placement.world).or_insert_with(|| {
            let drawn = viewports.iter().filter(|viewport| viewport.is_instance_valid() && is_drawn(viewport));
            drawn.filter_map(|viewport| placement.world.view_from(viewport)).collect()
        });
        views.iter().any(|view| getters.is_in_view(&placement.shape, view))
    }
}

impl World {
    fn drawing_rank(self) -> (Reverse<usize>, i32) {
        let outer = |viewport: &Gd<Viewport>| viewport.get_parent()?.get_viewport();
        let depth = successors(Gd::try_from_instance_id(self.viewport).ok(), outer).count();
        let layer = self.canvas_layer.and_then(|layer| Gd::<CanvasLayer>::try_from_instance_id(layer).ok());
        (Reverse(depth), layer.map_or(0, |layer| layer.get_layer()))
    }

    /// Viewports can share a world, as those of a split screen do.
    fn view_from(self, viewport: &Gd<Viewport>) -> Option<View> {
        let home = Gd::<Viewport>::try_from_instance_id(self.viewport).ok()?;
        if self.is_3d {
            let is_seen = !viewport.is_3d_disabled() && viewport.find_world_3d() == home.find_world_3d();
            let camera = viewport.get_camera_3d().filter(|_| is_seen)?;
            let frustum = camera.get_frustum().iter_shared().collect();
            return Some(View::Camera { frustum, mask: camera.get_cull_mask().into() });
        }
        let canvas = match self.canvas_layer {
            Some(layer) => {
                let layer = Gd::<CanvasLayer>::try_from_instance_id(layer).ok()?;
                let target = layer.get_custom_viewport().map_or(self.viewport, |custom| custom.instance_id());
                (target == viewport.instance_id()).then(|| layer.get_final_transform())?
            }
            None => (viewport.find_world_2d() == home.find_world_2d()).then(|| viewport.get_canvas_transform())?,
        };
        let (rect, mask) = (viewport.get_visible_rect(), viewport.get_canvas_cull_mask().into());
        Some(View::Canvas { transform: viewport.get_global_canvas_transform() * canvas, rect, mask })
    }
}

impl Getters {
    fn is_in_view(&self, shape: &Shape, view: &View) -> bool {
        match (shape, view) {
            (Shape::Rect { notifier, items }, View::Canvas { transform, rect, mask }) => {
                let (area, global) = (self.rect.read(notifier), self.transform_2d.read(&items[0]));
                let global = Transform2D::from_cols(global.vector2(0), global.vector2(1), global.vector2(2));
                // The renderer extends the rectangle to the notifier's origin.
                let area = Rect2::new(area.vector2(0), area.vector2(1)).merge(Rect2::default());
                rect.intersects(*transform * global * area)
                    && self.is_visible_2d.read(&items[0]).word(0) != 0
                    && items.iter().all(|item| self.layers_2d.read(item).word(0) & mask != 0)
                    && items.iter().map(|item| self.modulate.read(item).0[3]).product::<f32>() >= MIN_ALPHA
            }
            (Shape::Box { instance, spatial }, View::Camera { frustum, mask }) => {
                let (aabb, global) = (self.aabb.read(instance), self.transform_3d.read(spatial));
                let basis = Basis::from_rows(global.vector3(0), global.vector3(1), global.vector3(2));
                let aabb = Aabb::new(aabb.vector3(0), aabb.vector3(1));
                let bounds = Transform3D::new(basis, global.vector3(3)) * aabb;
                frustum.iter().all(|side| side.distance_to(bounds.get_support(-side.normal)) < 0.0)
                    && aabb.has_surface()
                    && self.is_visible_3d.read(spatial).word(0) != 0
                    && self.layers_3d.read(instance).word(0) & mask != 0
            }
            _ => false,
        }
    }
}

/// A SubViewport that is drawn only when its texture is used counts as drawn.
fn is_drawn(viewport: &Gd<Viewport>) -> bool {
    viewport.is_inside_tree()
        && match_class! { viewport.clone(),
            window @ Window => window.is_visible(),
            viewport @ SubViewport => !matches!(viewport.get_update_mode(), UpdateMode::DISABLED | UpdateMode::ONCE),
            _ => false,
        }
}
