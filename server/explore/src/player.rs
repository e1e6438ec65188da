//! Decides which node is the player, from what each node is and does. The names of nodes and groups play no part.

use std::cmp::Reverse;

use glam::Vec3;
use theatre_schema::observation::PlacedNode;
use theatre_schema::{NodeKind, NodeTraits, PlayerSelector};

use crate::project_facts::ProjectFacts;

/// A node with a lower score is not taken for the player, unless it is seen to follow the input.
const MIN_SCORE: i32 = 4;

impl ProjectFacts {
    /// Selects the `named` node or, if that is empty, the node with the best score.
    pub fn player_selector(&self, named: &str) -> PlayerSelector {
        let (paths, ranking) =
            if named.is_empty() { (Vec::new(), ranking()) } else { (vec![named.into()], Vec::new()) };
        PlayerSelector { paths, ranking, scripts: self.scripts.clone() }
    }
}

fn score(node: &NodeTraits) -> i32 {
    let points = |fact: bool, points: i32| if fact { points } else { 0 };
    let body = match node.kind() {
        // A level or a manager often reads input too, but it stays where it is.
        NodeKind::Other => return points(node.reads_input && node.moves_itself && !node.is_scene_root, MIN_SCORE),
        NodeKind::Area => points(node.moves_itself, 1),
        NodeKind::RigidBody => 2,
        NodeKind::CharacterBody => 3,
    };
    body + points(node.reads_input, 4) + points(node.has_input_child, 2) + points(node.has_camera, 2)
}

/// Every combination of traits that scores enough, with the best first.
fn ranking() -> Vec<NodeTraits> {
    let kinds = [NodeKind::CharacterBody, NodeKind::RigidBody, NodeKind::Area, NodeKind::Other];
    let combination = |kind: NodeKind, bits: u8| {
        let [reads_input, moves_itself, is_scene_root, has_input_child, has_camera] =
            [1, 2, 4, 8, 16].map(|bit| bits & bit != 0);
        NodeTraits { kind: kind.into(), reads_input, moves_itself, is_scene_root, has_input_child, has_camera }
    };
    let all = kinds.into_iter().flat_map(|kind| (0..32).rev().map(move |bits| combination(kind, bits)));
    let mut ranking: Vec<_> = all.filter(|traits| score(traits) >= MIN_SCORE).collect();
    ranking.sort_by_key(|traits| Reverse(score(traits)));
    ranking
}

/// Compares two games that differ only in one input, and returns the node that the input has moved.
/// Of several, it prefers a body, and then the first in the tree, because a node carries its children along.
pub(crate) fn moved_node<'a>(with_input: &'a [PlacedNode], without: &[PlacedNode]) -> Option<&'a str> {
    let positions: rustc_hash::FxHashMap<_, _> = without.iter().map(|node| (&node.path, &node.position)).collect();
    let has_moved = |node: &&PlacedNode| {
        positions
            .get(&node.path)
            .is_some_and(|at| Vec3::from_slice(at).distance(Vec3::from_slice(&node.position)) > 0.01)
    };
    with_input.iter().filter(has_moved).min_by_key(|node| Reverse(node.kind)).map(|node| node.path.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(kind: NodeKind) -> NodeTraits {
        NodeTraits { kind: kind.into(), ..NodeTraits::default() }
    }

    #[test]
    fn a_body_that_reads_input_comes_first_and_enemies_and_managers_are_not_ranked() {
        let ranking = ProjectFacts::default().player_selector("").ranking;
        let rank = |traits| ranking.iter().position(|ranked| *ranked == traits);
        let sprite = NodeTraits { reads_input: true, moves_itself: true, ..node(NodeKind::Other) };
        let best_first = [
            NodeTraits { reads_input: true, ..node(NodeKind::CharacterBody) },
            NodeTraits { reads_input: true, ..node(NodeKind::RigidBody) },
            NodeTraits { has_input_child: true, ..node(NodeKind::CharacterBody) },
            NodeTraits { has_camera: true, ..node(NodeKind::RigidBody) },
            sprite,
        ];
        assert!(best_first.map(|traits| rank(traits).unwrap()).is_sorted());
        let (manager, level) =
            (NodeTraits { moves_itself: false, ..sprite }, NodeTraits { is_scene_root: true, ..sprite });
        assert_eq!([node(NodeKind::CharacterBody), manager, level].map(rank), [None; 3]);
    }

    #[test]
    fn a_named_player_is_the_only_choice() {
        let selector = ProjectFacts::default().player_selector("Ship");
        assert_eq!((selector.paths, selector.ranking), (vec!["Ship".into()], Vec::new()));
    }

    #[test]
    fn the_body_that_only_the_input_moves_is_the_player() {
        let placed = |path: &str, kind: NodeKind, x| PlacedNode {
            path: path.into(),
            kind: kind.into(),
            position: vec![x, 0.0, 0.0],
        };
        let game = |x: f32| {
            let body = NodeKind::CharacterBody;
            vec![
                placed("Player", body, 5.0),
                placed("Sky", NodeKind::Other, x),
                placed("B", body, x),
                placed("B/C", body, x),
            ]
        };
        assert_eq!(moved_node(&game(9.0), &game(0.0)), Some("B"));
        assert_eq!(moved_node(&game(0.0), &game(0.0)), None);
    }
}
