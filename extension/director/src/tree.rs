//! Helpers for the nodes and connections of a scene that is being edited.

use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use theatre_engine::nodes;
use theatre_engine::value::{Class, entry_name};
use theatre_schema::{Error, Result};
use theatre_state::node_path;

pub(crate) fn children(node: &Gd<Node>) -> Vec<Gd<Node>> {
    node.get_children().iter_shared().collect()
}

/// Returns `node` and its descendants in tree order, without internal children, which no scene stores.
pub(crate) fn descendants(node: &Gd<Node>) -> Vec<Gd<Node>> {
    nodes::walk(node, children)
}

pub(crate) fn children_of<T: Inherits<Node>>(node: &Node) -> impl Iterator<Item = Gd<T>> + use<T> {
    Vec::from_iter(node.get_children().iter_shared()).into_iter().filter_map(|child| child.try_cast().ok())
}

/// The root and the nodes that it owns, without those inside instanced scenes.
pub(crate) fn own_nodes(root: &Gd<Node>) -> Vec<Gd<Node>> {
    let mut nodes = descendants(root);
    nodes.retain(|node| node == root || node.get_owner().as_ref() == Some(root));
    nodes
}

/// Leaves out the helpers that nodes and tool scripts make for themselves.
pub(crate) fn scene_nodes(root: &Gd<Node>) -> Vec<Gd<Node>> {
    let mut nodes = descendants(root);
    nodes.retain(|node| node == root || node.get_owner().is_some());
    nodes
}

pub(crate) fn path_of(root: &Gd<Node>, node: &Gd<Node>) -> String {
    root.get_path_to(node).to_string()
}

pub(crate) fn contains(ancestor: &Gd<Node>, node: &Gd<Node>) -> bool {
    ancestor == node || ancestor.is_ancestor_of(node)
}

/// The node that a relative path leads to from `start`, unless it leaves the scene.
pub(crate) fn follow(root: &Gd<Node>, start: &Gd<Node>, path: &NodePath) -> Option<Gd<Node>> {
    if path.is_empty() || path.is_absolute() {
        return None;
    }
    start.get_node_or_null(path).filter(|node| contains(root, node))
}

/// Accepts every form that `node_path` reads. An edited scene is in no tree, so `/root` may also mean its root.
pub(crate) fn find(root: &Gd<Node>, typed: &str) -> Result<Gd<Node>> {
    let path = Some(node_path::plain(typed)).filter(|path| !path.is_empty()).unwrap_or(".".into());
    let name = root.get_name().to_string();
    let spellings = [Some(path.as_str()), path.strip_prefix("/root/")].into_iter().flatten();
    let mut readings =
        spellings.flat_map(|path| node_path::candidates(path, Some(&name))).filter(|it| !it.starts_with('/'));
    let found = readings.find_map(|path| nodes::find(root, &path).filter(|node| contains(root, node)));
    let found = found.filter(|node| node == root || node.get_owner().is_some());
    found.ok_or_else(|| {
        let paths: Vec<_> = scene_nodes(root).iter().map(|n| path_of(root, n)).collect();
        let mut error = Error::node_not_found(typed, paths.iter().map(String::as_str));
        error.suggestion = error.suggestion.replace("scene_tree", "scene_read");
        error
    })
}

pub(crate) fn cast<T: Inherits<Node>>(node: Gd<Node>) -> Result<Gd<T>> {
    let wrong_class =
        |node: Gd<Node>| format!("{} is a {}, not a {}.", node.get_name(), node.get_class(), T::class_id());
    node.try_cast().map_err(|node| Error::invalid(wrong_class(node)))
}

pub(crate) fn type_of(object: &Object) -> String {
    Class::of(object).name()
}

/// Refuses a name that Godot would alter, or that a child of `parent` other than `node` has.
pub(crate) fn check_name(name: &str, parent: Option<&Gd<Node>>, node: &Gd<Node>) -> Result<()> {
    if name.trim().is_empty() || name.contains(['.', ':', '@', '/', '"', '%', '\n', '\r', '\t']) {
        return Err(Error::invalid(format!("`{name}` cannot name a node."))
            .suggest("A name is not empty, and has none of . : @ / \" %"));
    }
    match parent.and_then(|parent| parent.get_node_or_null(name).zip(Some(parent))) {
        Some((other, parent)) if other != *node => {
            let message = format!("{} already has a child named {name}.", parent.get_name());
            Err(Error::invalid(message).suggest(format!("`{}` is free.", free_name(name, parent))))
        }
        _ => Ok(()),
    }
}

/// Returns `name` if it is free under `parent`, or else the first free name with a number at its end.
pub(crate) fn free_name(name: &str, parent: &Gd<Node>) -> String {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let series = (2..).map(|number| format!("{stem}{number}"));
    let mut names = [name.to_owned()].into_iter().chain(series);
    names.find(|name| !parent.has_node(name)).unwrap_or_default()
}

/// A connection that is stored in a scene.
pub(crate) struct Connection {
    pub signal: Signal,
    pub callable: Callable,
    pub flags: i64,
}

impl Connection {
    /// The engine sets this flag on a connection that comes from an instanced or inherited scene.
    const INHERITED: i64 = 32;

    fn stored(list: Array<VarDictionary>) -> Vec<Self> {
        let read = |info: VarDictionary| {
            Some(Self {
                signal: info.get("signal")?.try_to().ok()?,
                callable: info.get("callable")?.try_to().ok()?,
                flags: info.get("flags")?.try_to().ok()?,
            })
        };
        let persists = |found: &Self| found.flags & ConnectFlags::PERSIST.ord() as i64 != 0;
        list.iter_shared().filter_map(read).filter(persists).collect()
    }

    pub fn from(node: &Gd<Node>) -> Vec<Self> {
        let signals = node.get_signal_list();
        let lists = signals.iter_shared().map(|s| node.get_signal_connection_list(&entry_name(&s)));
        lists.flat_map(Self::stored).collect()
    }

    pub fn to(node: &Gd<Node>) -> Vec<Self> {
        Self::stored(node.get_incoming_connections())
    }

    pub fn set_connected(&self, is_connected: bool) {
        if is_connected {
            self.signal.to_variant().call("connect", &[self.callable.to_variant(), self.flags.to_variant()]);
        } else {
            self.signal.disconnect(&self.callable);
        }
    }

    pub fn is_inherited(&self) -> bool {
        self.flags & Self::INHERITED != 0
    }
}

/// Binds and unbinds in the same order as loading a scene does, so that the callables are equal.
pub(crate) fn callable(target: &Gd<Node>, method: &str, binds: &VarArray, unbinds: usize) -> Callable {
    let plain = Callable::from_object_method(target, method);
    let bound = if binds.is_empty() { plain } else { plain.bindv(binds) };
    if unbinds == 0 { bound } else { bound.unbind(unbinds) }
}
