//! Adding, removing and moving nodes.

use godot::prelude::*;
use theatre_schema::{Error, Result};

use super::mentions;
use super::references::References;
use crate::steps::{Position, Step};
use crate::transaction::Transaction;
use crate::tree::{self, Connection};

impl Transaction {
    /// Returns the scene's root and a node that the scene itself adds. `done` is the verb for the error, such as
    /// "moved".
    pub(super) fn own_node(&mut self, scene: &str, typed: &str, done: &str) -> Result<(Gd<Node>, Gd<Node>)> {
        let root = self.edit_scene(scene)?;
        let node = tree::find(&root, typed)?;
        let path = tree::path_of(&root, &node);
        let (why, instead) = match node.get_owner() {
            _ if node == root => ("it is the scene's root".into(), "Make another scene with scene_create.".into()),
            Some(owner) if owner != root => {
                let source = owner.get_scene_file_path();
                let why = format!("it is part of the instanced scene {source}");
                (why, format!("Edit {source}, or hide the node here."))
            }
            _ if self.current().scene()?.inherits(&path)? => {
                ("it is part of the inherited scene".to_owned(), "Edit that scene, or hide the node here.".to_owned())
            }
            _ => return Ok((root, node)),
        };
        Err(Error::invalid(format!("`{path}` cannot be {done}: {why}.")).suggest(instead))
    }

    /// Like `own_node`, but the node may also be the scene's root.
    pub(super) fn own_node_or_root(&mut self, scene: &str, typed: &str, done: &str) -> Result<(Gd<Node>, Gd<Node>)> {
        let root = self.edit_scene(scene)?;
        if tree::find(&root, typed)? == root { Ok((root.clone(), root)) } else { self.own_node(scene, typed, done) }
    }

    /// Adds a new node to the scene. The node is freed if its name is refused.
    pub(super) fn add_node(&mut self, root: &Gd<Node>, position: Position, node: &Gd<Node>, name: &str) -> Result<()> {
        self.add_branch(root, position, std::slice::from_ref(node), name)
    }

    /// Adds `owned[0]` to the scene in the same way. The rest of `owned` are its descendants that the scene stores.
    pub(super) fn add_branch(
        &mut self,
        root: &Gd<Node>,
        position: Position,
        owned: &[Gd<Node>],
        name: &str,
    ) -> Result<()> {
        let node = &owned[0];
        tree::check_name(name, Some(&position.parent), node).inspect_err(|_| node.clone().free())?;
        node.clone().set_name(name);
        self.apply(Step::add(root, owned, position));
        Ok(())
    }

    pub(super) fn remove(&mut self, root: &Gd<Node>, node: &Gd<Node>) -> Result<()> {
        let references = References::gather(root);
        mentions::note(self, root, node)?;
        let is_inside = |object: Option<Gd<Object>>| {
            object.and_then(|object| object.try_cast().ok()).is_some_and(|end| tree::contains(node, &end))
        };
        for inner in tree::descendants(node) {
            for connection in Connection::from(&inner).into_iter().chain(Connection::to(&inner)) {
                if is_inside(connection.signal.object()) != is_inside(connection.callable.object()) {
                    self.apply(Step::Disconnect(connection));
                }
            }
        }
        self.apply(Step::place(root, node, None));
        references.repair(self)
    }

    /// Renames a node, gives it another parent, or both.
    pub(super) fn relocate(
        &mut self,
        root: &Gd<Node>,
        node: &Gd<Node>,
        to: Option<Gd<Node>>,
        name: &str,
    ) -> Result<()> {
        let parent = node.get_parent().filter(|_| node != root);
        let to = to.filter(|to| Some(to) != parent.as_ref());
        tree::check_name(name, to.as_ref().or(parent.as_ref()), node)?;
        let unique = root.get_node_or_null(&format!("%{name}"));
        if node.is_unique_name_in_owner() && unique.is_some_and(|other| other != *node) {
            return Err(Error::invalid(format!("Another node has the unique name %{name}.")));
        }
        let references = References::gather(root);
        if node != root && (to.is_some() || node.get_name() != name) {
            mentions::note(self, root, node)?;
        }
        if let Some(to) = to {
            // The old name may be taken under the new parent and the new name under the old one, so a third is used.
            self.apply(Step::Name(node.clone(), [node.get_name(), (&format!("_{}", node.instance_id())).into()]));
            self.apply(Step::place(root, node, Some(Position::last_in(&to))));
        }
        self.apply(Step::Name(node.clone(), [node.get_name(), name.into()]));
        references.repair(self)
    }
}
