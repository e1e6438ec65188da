//! Finds the Controls that receive a click at the mouse's position.

use godot::classes::control::MouseFilter;
use godot::classes::{BaseButton, CanvasItem, Control, Window};
use godot::prelude::*;
use theatre_schema::Click;
use theatre_schema::click::Receiver;

use crate::clock::frame;
use crate::paths::path_of;

/// The engine's classes that do something with a click.
const CLICKABLE: [&str; 13] = [
    "BaseButton",
    "Slider",
    "ScrollBar",
    "SpinBox",
    "LineEdit",
    "TextEdit",
    "ItemList",
    "Tree",
    "TabBar",
    "MenuBar",
    "GraphEdit",
    "GraphElement",
    "SubViewportContainer",
];

pub(super) fn describe(root: &Gd<Window>, target: Option<&Gd<Node>>, position: Vector2) -> Click {
    Click {
        frame: frame() + 1,
        position: position.to_array().into(),
        target: target.map_or(String::new(), path_of),
        target_is_control: target.is_some_and(|target| target.is_class("Control")),
        target_is_disabled: target.is_some_and(is_disabled),
        target_is_paused: target.is_some_and(|target| !target.can_process()),
        receivers: receivers(root, target),
    }
}

fn receivers(root: &Gd<Window>, target: Option<&Gd<Node>>) -> Vec<Receiver> {
    let is_in = |window: &Gd<Window>| target.is_some_and(|target| window.is_ancestor_of(target));
    let top_window = root.get_embedded_subwindows().back();
    if let Some(dialog) = top_window.filter(|window| window.is_exclusive() && !is_in(window)) {
        let is_outside = target.is_some() || dialog.gui_get_hovered_control().is_none();
        return vec![Receiver { stops: true, uses_clicks: !is_outside, ..receiver(&dialog.upcast()) }];
    }
    let in_own_viewport = target.and_then(|target| target.get_viewport()?.gui_get_hovered_control());
    let hovered = in_own_viewport.or_else(|| root.gui_get_hovered_control()).map(Gd::upcast::<CanvasItem>);
    let parent = |item: &Gd<CanvasItem>| item.get_parent().filter(|_| !item.is_set_as_top_level())?.try_cast().ok();
    let mut found = Vec::new();
    for control in std::iter::successors(hovered, parent).filter_map(|item| item.try_cast::<Control>().ok()) {
        let filter = control.get_mouse_filter_with_override();
        if filter != MouseFilter::IGNORE {
            found.push(Receiver { stops: filter == MouseFilter::STOP, ..receiver(&control.upcast()) });
        }
        if filter == MouseFilter::STOP {
            break;
        }
    }
    found
}

fn receiver(node: &Gd<Node>) -> Receiver {
    let is_scripted = ["_gui_input", "_get_drag_data"].into_iter().any(|method| node.has_method(method))
        || node.has_signal("gui_input") && node.has_connections("gui_input");
    let is_clickable = CLICKABLE.into_iter().any(|class| node.is_class(class)) && !is_disabled(node);
    Receiver {
        path: path_of(node),
        class: node.get_class().to_string(),
        uses_clicks: is_scripted || is_clickable,
        stops: false,
    }
}

fn is_disabled(node: &Gd<Node>) -> bool {
    node.clone().try_cast::<BaseButton>().is_ok_and(|button| button.is_disabled())
}
