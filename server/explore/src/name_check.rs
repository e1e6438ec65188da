//! Refuses a search at once if it names a node or a member that the game can never have, which is usually a typo.

use theatre_gdscript::{Index, Node, Syntax};
use theatre_schema::observation::ConditionStatus;
use theatre_schema::{Error, ErrorCode, Observation, Result};
use theatre_text::Document;

use crate::finding::Symptom;
use crate::search::Search;

const SCENE_CHANGES: [&str; 3] = ["change_scene_to_file", "change_scene_to_packed", "change_scene_to_node"];

/// `first` is a game's first observation, and `files` are the paths and texts from which `index` was built.
pub fn check_names(search: &Search, first: &Observation, index: &Index, files: &[(String, String)]) -> Result<()> {
    let has_unread_code =
        || files.iter().any(|(path, _)| path.ends_with(".cs")) || index.scripts_with_errors().next().is_some();
    let may_appear = |path: &str| has_unread_code() || node_paths(index, files).any(|it| has_same_stem(&it, path));
    if !search.player.is_empty() && first.player.is_none() && !may_appear(&search.player) {
        let error = Error::node_not_found(&search.player, []);
        return Err(error.suggest("Give the path of a Node2D or a Node3D as `player`."));
    }
    let may_change_scene = || SCENE_CHANGES.iter().any(|name| index.nodes_named(name).next().is_some());
    let may_gain = |member: &str| has_unread_code() || may_change_scene() && index.nodes_named(member).next().is_some();
    for (symptom, ConditionStatus { error, missing_member, .. }) in search.symptoms().iter().zip(&first.statuses) {
        let is_permanent = |error: &&Error| match (symptom, missing_member) {
            (Symptom::Touch(node), _) => error.code() == ErrorCode::NodeNotFound && !may_appear(node),
            (_, Some(member)) => member.is_empty() || !may_gain(member),
            (_, None) => !error.missing_node.is_empty() && !may_appear(&error.missing_node),
        };
        error.as_ref().filter(is_permanent).cloned().map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// Everything that could name a node: the nodes of scenes, and the strings, node paths and new classes of scripts.
fn node_paths<'a>(index: &'a Index, files: &'a [(String, String)]) -> impl Iterator<Item = String> {
    let in_script = |node: Node| match node.syntax() {
        Syntax::GetNode(path) => Some(path),
        Syntax::Call(call) if call.name == "new" => Some(call.receiver?.text().into()),
        _ => node.as_string(),
    };
    let scenes =
        files.iter().filter(|(path, _)| path.ends_with(".tscn")).filter_map(|(_, text)| Document::parse(text).ok());
    let in_scenes = scenes.flat_map(|scene| Vec::from_iter(scene.node_lines().map(|(path, _)| path)));
    index.nodes().filter_map(in_script).chain(in_scenes)
}

/// Compares the last name of `wanted` with each name of `known`. Numbers are ignored, because games and the engine add
/// them to the names of spawned nodes.
fn has_same_stem(known: &str, wanted: &str) -> bool {
    fn stem(name: &str) -> Option<&str> {
        name.trim_start_matches(['$', '%', '@']).split(|it: char| it.is_ascii_digit() || "%{@".contains(it)).next()
    }
    known.split('/').any(|name| stem(name) == wanted.rsplit('/').next().and_then(stem))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::search::Objective;

    #[test]
    fn a_missing_node_is_refused_unless_a_scene_or_a_script_can_create_it() {
        let script =
            "extends Node\nvar Door # Ghost\nfunc f(n):\n\tname = 'Coin%d' % n\n\tadd_child(Timer.new(), true)\n";
        let scene = "[gd_scene format=3]\n\n[node name=\"Cave\" type=\"Node\"]\n\n[node name=\"Flag\" type=\"Node\" parent=\".\"]\n";
        let files =
            [("res://a.gd", script), ("res://b.tscn", scene)].map(|(path, text)| (path.to_owned(), text.to_owned()));
        let is_accepted = |node: &str| {
            let status = ConditionStatus { error: Some(Error::node_not_found(node, [])), ..ConditionStatus::default() };
            let first = Observation { statuses: vec![status], ..Observation::default() };
            let (objective, player, facts) = (Objective::Node(node.into()), String::new(), Arc::default());
            let search = Search { objective, player, facts, counts_ticks: false, is_random: false };
            check_names(&search, &first, &Index::new(files.clone()), &files).is_ok()
        };
        assert_eq!(["Flag", "Items/Coin12", "Timer2"].map(is_accepted), [true; 3]);
        assert_eq!(["Fla", "Ghost", "Door"].map(is_accepted), [false; 3]);
    }
}
