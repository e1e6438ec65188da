//! Lets a question name an object, such as `#12`, where it takes a node.

use std::collections::BTreeSet;

use theatre_schema::{Error, ErrorCode, Result};
use theatre_state::{Holder, Object, parse_object_id};

use crate::lists::first_few;
use crate::world::{Node, World};

const NAMED_HOLDERS: usize = 5;

/// Gives `None` if `name` is not an object's id.
fn find<'w>(world: &'w World, name: &str) -> Result<Option<&'w Object>> {
    let missing = || {
        Error::new(ErrorCode::NodeNotFound, format!("`{name}` is not recorded at frame {}.", world.frame))
            .suggest("The table `objects` has the frames in which each object was recorded.")
    };
    parse_object_id(name).map(|id| world.objects.get(&id).ok_or_else(missing)).transpose()
}

/// Adds the object to the world as a node outside the tree, so that the checks of signals treat the two alike. Its id is
/// the object's with a minus sign, as in the queries of the history. Any other name changes nothing.
pub fn add_as_node(world: &mut World, name: &str) -> Result<()> {
    if let Some(Object { id, kind, instance_id, .. }) = find(world, name)?.cloned() {
        world.nodes.insert(-id, Node { id: -id, path: format!("#{id}"), kind, instance_id, ..Node::default() });
    }
    Ok(())
}

/// Gives the path of the node that holds the object, itself or through other objects. A shape does not collide and a
/// material is not drawn by itself, so such a question is about that node. Any other name is returned as it is.
pub fn only_holding_node(world: &World, name: &str) -> Result<String> {
    let Some(object) = find(world, name)? else { return Ok(name.into()) };
    let (mut reached, mut paths) = (BTreeSet::from([object.id]), BTreeSet::new());
    let mut known = 0;
    while paths.is_empty() && reached.len() > known {
        known = reached.len();
        let holding = world.holdings.iter().filter(|(_, held)| held.values().any(|id| reached.contains(id)));
        for holder in Vec::from_iter(holding.map(|(holder, _)| *holder)) {
            match holder {
                Holder::Node(id) => paths.extend(world.nodes.get(&id).map(|node| node.path.clone())),
                Holder::Object(id) => _ = reached.insert(id),
                Holder::Static => {}
            }
        }
    }
    let refuse = |why: &str| Error::invalid(format!("This question is about a node, and {why} `{name}`."));
    match Vec::from_iter(paths).as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(refuse("no node holds").suggest("Name a node.")),
        several => Err(refuse("several nodes hold")
            .suggest(format!("Name one of: {}.", first_few(several.to_vec(), NAMED_HOLDERS).join(", ")))),
    }
}
