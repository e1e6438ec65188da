//! The children that belong to the game. They include the internal children that its scripts add, and not those from which
//! the engine builds a node, such as a list's scroll bars.

use godot::prelude::*;

/// The classes that give themselves internal children.
const COMPOSITE_CLASSES: [&str; 20] = [
    "AcceptDialog",
    "BaseButton",
    "ColorPicker",
    "FoldableContainer",
    "GraphEdit",
    "GraphFrame",
    "GraphNode",
    "ItemList",
    "LineEdit",
    "MenuBar",
    "Popup",
    "RichTextLabel",
    "ScrollContainer",
    "Skeleton3D",
    "SpinBox",
    "SplitContainer",
    "TabBar",
    "TabContainer",
    "TextEdit",
    "Tree",
];

pub(crate) fn all_children(node: &Gd<Node>) -> Vec<Gd<Node>> {
    let count = node.get_child_count_ex().include_internal(true).done();
    (0..count).filter_map(|index| node.get_child_ex(index).include_internal(true).done()).collect()
}

pub(crate) fn children(node: &Gd<Node>) -> Vec<Gd<Node>> {
    let mut children = all_children(node);
    if children.len() != node.get_child_count() as usize {
        children.retain(|child| !is_engine_part(child, node));
    }
    children
}

/// Returns `node` and its descendants in tree order.
pub(crate) fn descendants(node: &Gd<Node>) -> Vec<Gd<Node>> {
    theatre_engine::nodes::walk(node, children)
}

pub(crate) fn is_internal(node: &Gd<Node>, parent: &Gd<Node>) -> bool {
    let public = parent.get_child_count();
    let index = || node.get_index_ex().include_internal(true).done();
    let first_public = || parent.get_child(0).map_or(0, |first| first.get_index_ex().include_internal(true).done());
    public != parent.get_child_count_ex().include_internal(true).done()
        && (public == 0 || !(0..public).contains(&(index() - first_public())))
}

/// Godot does not say who added a child. Its own have no script, and a generated name or one with a leading underscore.
pub(crate) fn is_engine_part(node: &Gd<Node>, parent: &Gd<Node>) -> bool {
    is_internal(node, parent)
        && node.get_script().is_none()
        && node.get_name().to_string().starts_with(['@', '_'])
        && COMPOSITE_CLASSES.iter().any(|class| parent.is_class(*class))
}
