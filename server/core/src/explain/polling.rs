//! Finds the lines that ask a node for its state instead of listening to its signals.

use theatre_schema::variant::Kind;

use super::code::{Place, Receiver};
use super::context::Context;
use super::nodes::variable;
use crate::world::Node;

pub(super) enum Polling<'w> {
    /// This line asks this very node.
    Certain(Place<'w>),
    /// These lines ask some node, and the code does not show which. There may be none.
    Possible(Vec<Place<'w>>),
}

/// Looks for a use of one of the engine's `members` on `target`.
pub(super) fn find_polling<'w>(context: &Context<'w>, target: &Node, members: &[&str]) -> Polling<'w> {
    let mut possible = Vec::new();
    for (place, receiver) in context.code.member_uses(members) {
        let owners = context.entities.world.nodes.values().filter(|node| context.code.is_run_by(place.script, node));
        let asked: Vec<_> = owners.map(|owner| resolve(context, owner, &receiver)).collect();
        if asked.iter().flatten().any(|node| node.id == target.id) {
            return Polling::Certain(place);
        }
        // A script that no node has may still run in a plain object, which cannot follow a node path.
        if asked.iter().any(Option::is_none) || asked.is_empty() && !matches!(receiver, Receiver::Path(_)) {
            possible.push(place);
        }
    }
    Polling::Possible(possible)
}

fn resolve<'w>(context: &Context<'w>, owner: &'w Node, receiver: &Receiver) -> Option<&'w Node> {
    let world = context.entities.world;
    match receiver {
        Receiver::Path(path) => path.split('/').try_fold(owner, |node, step| match step {
            "." => Some(node),
            ".." => world.parent_of(node),
            name => context.entities.children_of(node).iter().copied().find(|child| child.name() == name),
        }),
        Receiver::Variable(name) => match variable(owner, name)?.kind.as_ref()? {
            Kind::Object(object) => world.find(&object.path).ok(),
            _ => None,
        },
        Receiver::Unknown => None,
    }
}
