//! Answers `scene_tree`.

use std::collections::BTreeSet;

use godot::prelude::*;
use theatre_schema::engine::SceneTreeHandler;
use theatre_schema::{
    Result, Subtree, SubtreeRequest, TreeAncestors, TreeAncestorsRequest, TreeBranch, TreeChildren,
    TreeChildrenRequest, TreeEntry, TreeFact, TreeFacts, TreeFindBy, TreeFindRequest, TreeMatches, TreeRoots,
    TreeRootsRequest, did_you_mean,
};

use super::{Observer, groups_of};
use crate::children::children;
use crate::game_scripts::scripts_of;
use crate::paths::{self, path_of, resolve};

const PROCESS_MODES: [&str; 5] = ["inherit", "pausable", "when_paused", "always", "disabled"];

struct Include(Vec<TreeFact>);

impl Include {
    fn new(asked: impl Iterator<Item = TreeFact>) -> Self {
        let asked: Vec<_> = asked.collect();
        Self(if asked.is_empty() { vec![TreeFact::Class, TreeFact::Groups] } else { asked })
    }

    fn facts(&self, node: &Gd<Node>) -> Option<TreeFacts> {
        let mut facts = TreeFacts::default();
        for fact in &self.0 {
            match fact {
                TreeFact::Class => facts.class = node.get_class().to_string(),
                TreeFact::Groups => facts.groups = groups_of(node),
                TreeFact::Script => {
                    facts.script = node.get_script().map_or(String::new(), |it| it.get_path().to_string())
                }
                TreeFact::Visible if node.has_method("is_visible_in_tree") => {
                    facts.visible = node.clone().call("is_visible_in_tree", &[]).try_to().ok();
                }
                TreeFact::Visible => facts.visible = node.get("visible").try_to().ok(),
                TreeFact::ProcessMode => {
                    facts.process_mode =
                        PROCESS_MODES[node.get_process_mode().ord() as usize % PROCESS_MODES.len()].into();
                }
            }
        }
        Some(facts)
    }

    fn entry(&self, node: &Gd<Node>) -> TreeEntry {
        TreeEntry { name: node.get_name().to_string(), facts: self.facts(node), ..TreeEntry::default() }
    }

    fn with_count(&self, node: &Gd<Node>) -> TreeEntry {
        TreeEntry { child_count: children(node).len() as u32, ..self.entry(node) }
    }

    fn with_path(&self, node: &Gd<Node>) -> TreeEntry {
        TreeEntry { path: path_of(node), ..self.entry(node) }
    }

    fn branch(&self, node: &Gd<Node>, depth: u32, deepest: u32, totals: &mut Subtree) -> TreeBranch {
        totals.total_nodes += 1;
        totals.depth_reached = totals.depth_reached.max(depth);
        let mut branch =
            TreeBranch { name: node.get_name().to_string(), facts: self.facts(node), ..Default::default() };
        if depth < deepest {
            branch.children =
                children(node).iter().map(|child| self.branch(child, depth + 1, deepest, totals)).collect();
        } else {
            branch.child_count = children(node).len() as u32;
        }
        branch
    }
}

impl SceneTreeHandler for Observer<'_> {
    fn roots(&mut self, request: TreeRootsRequest) -> Result<TreeRoots> {
        let include = Include::new(request.include());
        let entry = |node: Gd<Node>| TreeEntry { path: path_of(&node), ..include.with_count(&node) };
        Ok(TreeRoots { roots: children(&resolve("/root")?).into_iter().map(entry).collect() })
    }

    fn children(&mut self, request: TreeChildrenRequest) -> Result<TreeChildren> {
        let (node, include) = (resolve(&request.node)?, Include::new(request.include()));
        let children = children(&node).iter().map(|child| include.with_count(child)).collect();
        Ok(TreeChildren { node: path_of(&node), children })
    }

    fn subtree(&mut self, request: SubtreeRequest) -> Result<Subtree> {
        let node = resolve(&request.node)?;
        let mut subtree = Subtree { root: path_of(&node), ..Subtree::default() };
        subtree.tree = Some(Include::new(request.include()).branch(&node, 0, request.depth, &mut subtree));
        Ok(subtree)
    }

    fn ancestors(&mut self, request: TreeAncestorsRequest) -> Result<TreeAncestors> {
        let (node, include) = (resolve(&request.node)?, Include::new(request.include()));
        let lineage = std::iter::successors(Some(node.clone()), |node| node.get_parent());
        Ok(TreeAncestors { node: path_of(&node), ancestors: lineage.map(|node| include.with_path(&node)).collect() })
    }

    fn find(&mut self, request: TreeFindRequest) -> Result<TreeMatches> {
        let (by, include) = (request.find_by(), Include::new(request.include()));
        let nodes = paths::descendants(&resolve(if request.node.is_empty() { "/root" } else { &request.node })?);
        let wanted = request.find_value.as_str();
        let lower = wanted.to_lowercase();
        let fits = |label: &String| match by {
            TreeFindBy::Name | TreeFindBy::Script => label.to_lowercase().contains(&lower),
            TreeFindBy::Class | TreeFindBy::Group => label == wanted,
        };
        let is_match =
            |node: &&Gd<Node>| by == TreeFindBy::Class && node.is_class(wanted) || labels(node, by).iter().any(fits);
        let results: Vec<_> = nodes.iter().filter(is_match).map(|node| include.with_path(node)).collect();
        let hint = if results.is_empty() {
            let known: BTreeSet<_> = nodes.iter().flat_map(|node| labels(node, by)).collect();
            did_you_mean(wanted, known.iter().map(String::as_str))
        } else {
            None
        };
        Ok(TreeMatches { find_by: by.into(), find_value: wanted.into(), results, note: hint.unwrap_or_default() })
    }
}

/// Gives the node's texts that a search of this kind compares with.
fn labels(node: &Gd<Node>, by: TreeFindBy) -> Vec<String> {
    match by {
        TreeFindBy::Name => vec![node.get_name().to_string()],
        TreeFindBy::Group => node.get_groups().iter_shared().map(|group| group.to_string()).collect(),
        TreeFindBy::Script => scripts_of(node).map(|script| script.get_path().to_string()).collect(),
        TreeFindBy::Class => {
            let named = scripts_of(node).map(|script| script.get_global_name().to_string());
            named.filter(|name| !name.is_empty()).chain([node.get_class().to_string()]).collect()
        }
    }
}
