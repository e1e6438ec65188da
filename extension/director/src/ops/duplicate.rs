//! Copies a branch. `Node.duplicate` forgets which values an instance has from its own scene, so
//! the copy is cut from a second instance of the whole scene.

use godot::classes::packed_scene::GenEditState;
use godot::prelude::*;
use theatre_engine::value::stored_values;
use theatre_schema::{Error, Result};

use super::references::rewrite;
use crate::draft::{Scene, incomplete_copy};
use crate::scratch;
use crate::steps::{Position, Step};
use crate::transaction::Transaction;
use crate::tree::{self, Connection};

pub(super) fn copy_branch(
    transaction: &mut Transaction,
    root: &Gd<Node>,
    node: &Gd<Node>,
    name: &str,
) -> Result<Gd<Node>> {
    let draft = transaction.current();
    for used in draft.unloaded() {
        let still_lacks = |user: &Gd<Node>| !used.is_direct || user.get(&used.key).is_nil();
        if let Some(user) = draft.follow(&used.holder).filter(|user| tree::contains(node, user) && still_lacks(user)) {
            return Err(incomplete_copy(&format!("`{}`", tree::path_of(root, &user)), &used));
        }
    }
    let second_instance = Scene::instantiate(&scratch::pack(root)?, GenEditState::MAIN)?;
    let copy = tree::find(&second_instance.root, &tree::path_of(root, node))?;
    // Maps a node of the second instance that is outside the copy to the same node of the real scene.
    let real = |object: Option<Gd<Object>>| {
        let outside = object?
            .try_cast()
            .ok()
            .filter(|n| tree::contains(&second_instance.root, n) && !tree::contains(&copy, n))?;
        root.get_node_or_null(&second_instance.root.get_path_to(&outside))
    };
    let mut connections = Vec::new();
    for mut inner in tree::descendants(&copy) {
        for (name, value) in stored_values(&inner) {
            if let Some(value) = rewrite(&value, 0, &mut |leaf| real(leaf.try_to().ok()).map(Variant::from)) {
                inner.set(&name, &value);
            }
        }
        for Connection { signal, callable, flags } in Connection::from(&inner) {
            if let Some((target, method)) = real(callable.object()).zip(callable.method_name()) {
                let binds = callable.to_variant().call("get_bound_arguments", &[]).to();
                let unbinds = callable.to_variant().call("get_unbound_arguments_count", &[]).to::<u32>();
                let callable = tree::callable(&target, &method.to_string(), &binds, unbinds as usize);
                connections.push(Step::Connect(Connection { signal, callable, flags }));
            }
        }
    }
    let mut owned = tree::descendants(&copy);
    owned.retain(|inner| inner.get_owner().as_ref() == Some(&second_instance.root));
    for inner in &mut owned {
        inner.set_unique_name_in_owner(false);
        inner.set_owner(Gd::null_arg());
    }
    let (Some(mut from), Some(Position { parent, index })) = (copy.get_parent(), Position::of(node)) else {
        return Err(Error::internal("A node other than the root has no parent."));
    };
    from.remove_child(&copy);
    drop(second_instance);
    let name = if name.is_empty() { tree::free_name(&node.get_name().to_string(), &parent) } else { name.to_owned() };
    transaction.add_branch(root, Position { parent, index: index + 1 }, &owned, &name)?;
    connections.into_iter().for_each(|step| transaction.apply(step));
    Ok(copy)
}
