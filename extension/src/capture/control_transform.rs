//! Computes the global transform of a Control, and of what is below one, from the local transforms.
//!
//! Godot caches a global transform when it is read, and keeps that cache when a Control moves by only a tiny distance, as
//! at the end of a tween. Reading it would therefore change what the game reads later, and a replay samples other frames
//! than its run.

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::{CanvasItem, Control};
use godot::prelude::*;

use crate::raw::{Returned, Returns, TypedGetter};

pub(super) struct ControlTransform {
    item: Gd<CanvasItem>,
    parent: Parent,
    getters: Rc<Getters>,
    /// The latest result and its frame, which the children share.
    latest: Cell<(i32, Transform2D)>,
}

enum Parent {
    None,
    /// It is neither a Control nor below one, so its cache is right.
    Cached(Gd<CanvasItem>),
    Computed(Rc<ControlTransform>),
}

struct Getters {
    local: TypedGetter<CanvasItem>,
    global: TypedGetter<CanvasItem>,
    is_top_level: TypedGetter<CanvasItem>,
}

impl ControlTransform {
    /// Gives `None` for a node whose global transform can be read from the engine.
    pub(super) fn of(node: &Gd<Node>, of_parent: Option<Rc<Self>>) -> Option<Rc<Self>> {
        let (item, parent, getters) = match of_parent {
            Some(parent) => (node.clone().try_cast().ok()?, Parent::Computed(parent.clone()), parent.getters.clone()),
            None => {
                let control = node.clone().try_cast::<Control>().ok()?;
                let parent = node.get_parent().and_then(|parent| parent.try_cast().ok());
                let getters = Getters {
                    local: TypedGetter::new("get_transform", Returns::Transform2D),
                    global: TypedGetter::new("get_global_transform", Returns::Transform2D),
                    is_top_level: TypedGetter::new("is_set_as_top_level", Returns::Bool),
                };
                (control.upcast::<CanvasItem>(), parent.map_or(Parent::None, Parent::Cached), Rc::new(getters))
            }
        };
        Some(Rc::new(Self { item, parent, getters, latest: Cell::new((0, Transform2D::IDENTITY)) }))
    }

    /// The result has the form in which the engine gives it.
    pub(super) fn read(&self, frame: i32) -> Returned {
        let Transform2D { a, b, origin } = self.global(frame);
        Returned([a.x, a.y, b.x, b.y, origin.x, origin.y, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    }

    fn global(&self, frame: i32) -> Transform2D {
        let (computed_in, latest) = self.latest.get();
        if computed_in == frame {
            return latest;
        }
        let transform = |it: Returned| Transform2D::from_cols(it.vector2(0), it.vector2(1), it.vector2(2));
        let local = transform(self.getters.local.read(&self.item));
        let global = match &self.parent {
            Parent::None => local,
            _ if self.getters.is_top_level.read(&self.item).word(0) != 0 => local,
            Parent::Cached(parent) => transform(self.getters.global.read(parent)) * local,
            Parent::Computed(parent) => parent.global(frame) * local,
        };
        self.latest.set((frame, global));
        global
    }
}
