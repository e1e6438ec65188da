//! Compares the contents of two scenes.

mod pairing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};

use theatre_schema::{ChangedValue, DiffedNode, MovedNode, SceneContents, SceneDiffResult, StoredConnection};

use self::pairing::{Node, Pairs};

pub fn between(a: &SceneContents, b: &SceneContents) -> SceneDiffResult {
    let [old, new] = [a, b].map(|scene| scene.nodes.iter().map(Node::new).collect::<Vec<_>>());
    let pairs = Pairs::of(&old, &new);
    let listed = |node: &Node| DiffedNode { node_path: node.path().into(), r#type: node.facts.r#type.clone() };
    let kept: Vec<_> = old.iter().filter_map(|was| Some((was, pairs.get(was.path())?))).collect();
    let paired: HashSet<_> = kept.iter().map(|(_, now)| now.path()).collect();
    let follow = |path: &str| pairs.get(path).map_or(path, Node::path).to_owned();
    let followed = |old: &StoredConnection| StoredConnection {
        source_path: follow(&old.source_path),
        target_path: follow(&old.target_path),
        ..old.clone()
    };
    let expected: Vec<_> = a.connections.iter().map(followed).collect();
    let gone = a.connections.iter().filter(|old| !b.connections.contains(&followed(old)));
    SceneDiffResult {
        added: new.iter().filter(|now| !paired.contains(now.path())).map(listed).collect(),
        removed: old.iter().filter(|was| pairs.get(was.path()).is_none()).map(listed).collect(),
        moved: moves(&kept, &pairs),
        changed: kept.iter().flat_map(|(was, now)| changes(was, now)).collect(),
        connections_added: b.connections.iter().filter(|new| !expected.contains(new)).cloned().collect(),
        connections_removed: gone.cloned().collect(),
    }
}

fn moves(kept: &[(&Node, &Node)], pairs: &Pairs) -> Vec<MovedNode> {
    let stays = |was: &Node, now: &Node| pairs.expected_path(was).as_deref() == Some(now.path());
    // Order is compared only among the siblings that both scenes have, so that adding a node moves no other.
    let mut siblings: HashMap<&str, Vec<u32>> = HashMap::new();
    for (was, now) in kept.iter().filter(|(was, now)| was.path() != "." && stays(was, now)) {
        siblings.entry(was.parent()).or_default().push(now.facts.index);
    }
    let mut moves = Vec::new();
    for (was, now) in kept.iter().filter(|(was, _)| was.path() != ".") {
        let moved = MovedNode { old_path: was.path().into(), new_path: now.path().into(), ..MovedNode::default() };
        if !stays(was, now) {
            moves.push(moved);
            continue;
        }
        let (order, index) = (&siblings[was.parent()], now.facts.index);
        if order.iter().position(|at| *at == index) != Some(order.iter().filter(|at| **at < index).count()) {
            moves.push(MovedNode { old_index: Some(was.facts.index), new_index: Some(index), ..moved });
        }
    }
    moves
}

fn changes(was: &Node, now: &Node) -> Vec<ChangedValue> {
    let differs = |property: &str| was.stored.get(property) != now.stored.get(property);
    // A resource that has been replaced is one change, and not one for each of its properties.
    let is_own_change = |property: &str| property.rsplit_once(':').is_none_or(|(holder, _)| !differs(holder));
    let properties: BTreeSet<_> = was.stored.keys().chain(now.stored.keys()).copied().collect();
    let change = |property: &str| {
        let [(old_value, old_name), (new_value, new_name)] = [was, now].map(|node| node.shown(property));
        let (old_value, new_value) = (Some(old_value), Some(new_value));
        let (node_path, property) = (now.path().into(), property.into());
        ChangedValue { node_path, property, old_value, new_value, old_name, new_name }
    };
    properties.into_iter().filter(|property| differs(property) && is_own_change(property)).map(change).collect()
}
