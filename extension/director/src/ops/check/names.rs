//! The nodes, groups, actions and files that scripts name in literals and that the project does not have.

use std::collections::{BTreeMap, BTreeSet};

use godot::prelude::*;
use theatre_engine::nodes::groups_of;
use theatre_engine::value::Class;
use theatre_gdscript::Script;
use theatre_gdscript::script_names::{NameUse, Usage, find_name_uses};
use theatre_schema::Problem;

use super::{PathTarget, exists, hint, hint_below, problem};
use crate::ops::loaded_settings::all_keys;
use crate::scratch::Scratch;
use crate::tree;

#[derive(Default)]
pub(super) struct ScriptNames {
    scripts: BTreeMap<String, CheckedScript>,
    /// The groups that a scene puts a node in.
    groups: BTreeSet<String>,
    /// The names of the scenes' roots, which a node has when a script adds it.
    roots: BTreeSet<String>,
}

struct CheckedScript {
    uses: Vec<NameUse>,
    adds_nodes: bool,
    /// For each node path that was tried, what is missing, or `None` once any scene may have the node.
    paths: BTreeMap<String, Option<MissingNode>>,
}

struct MissingNode {
    scene: String,
    name: String,
    hint: String,
    /// Whether the script of the node that lacks this child adds nodes.
    parent_adds_nodes: bool,
}

impl ScriptNames {
    pub fn read(&mut self, path: &str, source: &str) {
        let script = Script::new(path, source);
        let checked =
            CheckedScript { uses: find_name_uses(&script), adds_nodes: adds_nodes(&script), paths: BTreeMap::new() };
        self.scripts.insert(path.into(), checked);
    }

    /// Follows the paths of every script in a scene, including the scripts in the scenes that it instances.
    pub fn check_scene_paths(&mut self, scene: &str, root: &Gd<Node>) {
        self.roots.insert(root.get_name().to_string());
        for node in tree::scene_nodes(root) {
            self.groups.extend(groups_of(&node));
            for script in Class::of(&node).scripts() {
                let mut path = script.get_path().to_string();
                if let Some((_, id)) = path.split_once("::").filter(|(file, _)| Scratch::is_scratch_resource(file)) {
                    path = format!("{scene}::{id}");
                }
                if script.is_built_in() && !self.scripts.contains_key(&path) {
                    self.read(&path, &script.get_source_code().to_string());
                }
                self.scripts.get_mut(&path).into_iter().for_each(|script| script.try_on(scene, &node));
            }
        }
    }

    /// With `has_other_code`, scripts that are not read here may add groups and actions.
    pub fn faults(&self, has_other_code: bool) -> Vec<Problem> {
        let under = |prefix: &'static str| all_keys(prefix).into_iter().map(move |key| key[prefix.len()..].to_owned());
        let groups =
            KnownNames::of(self, Usage::GroupJoined, under("global_group/").chain(self.groups.clone()), has_other_code);
        let actions = KnownNames::of(self, Usage::ActionAdded, under("input/"), has_other_code);
        let given = KnownNames::of(self, Usage::NameGiven, std::iter::empty(), false);
        let mut faults = Vec::new();
        for (path, script) in &self.scripts {
            for NameUse { usage, name, line } in &script.uses {
                let Some(name) = name.as_ref().filter(|name| !name.is_empty()) else { continue };
                let fault = match usage {
                    Usage::Node | Usage::NodeAtStart => self.node_fault(script, name, *usage, &given),
                    Usage::GroupQueried => {
                        groups.lacks(name).map(|hint| format!("No node joins the group `{name}`.{hint}"))
                    }
                    Usage::ActionQueried => {
                        actions.lacks(name).map(|hint| format!("There is no input action `{name}`.{hint}"))
                    }
                    Usage::FileLoaded if name.starts_with("res://") || name.starts_with("uid://") => {
                        Some(format!("{name} does not exist.")).filter(|_| !exists(name))
                    }
                    _ => None,
                };
                faults.extend(fault.map(|fault| problem(path, *line, fault)));
            }
        }
        faults
    }

    fn node_fault(&self, script: &CheckedScript, path: &str, usage: Usage, given: &KnownNames) -> Option<String> {
        let MissingNode { scene, name, hint, parent_adds_nodes } = script.paths.get(path)?.as_ref()?;
        let is_tested = |it: &NameUse| {
            it.usage == Usage::OptionalNode && it.name.as_ref().is_none_or(|tested| path.starts_with(tested))
        };
        let is_added_later = usage == Usage::Node
            && (script.adds_nodes || *parent_adds_nodes)
            && (self.roots.contains(name) || given.is_incomplete && hint.is_empty());
        if given.names.contains(name) || is_added_later || script.uses.iter().any(is_tested) {
            return None;
        }
        Some(format!("No scene with this script has `{path}`; {scene} is one.{hint}"))
    }

    fn all(&self, usage: Usage) -> impl Iterator<Item = &Option<String>> {
        self.scripts.values().flat_map(|script| &script.uses).filter(move |it| it.usage == usage).map(|it| &it.name)
    }
}

impl CheckedScript {
    fn try_on(&mut self, scene: &str, node: &Gd<Node>) {
        let needed = self.uses.iter().filter(|it| matches!(it.usage, Usage::Node | Usage::NodeAtStart));
        for path in needed.filter_map(|it| it.name.as_ref()) {
            match PathTarget::of(node, path) {
                PathTarget::Missing(parent, name) => {
                    let mut scripts = Class::of(&parent).scripts();
                    let parent_adds_nodes =
                        scripts.any(|script| adds_nodes(&Script::new("", script.get_source_code())));
                    self.paths.entry(path.clone()).or_insert_with(|| {
                        let hint = hint_below(&parent, &name);
                        Some(MissingNode { scene: scene.into(), name, hint, parent_adds_nodes })
                    });
                }
                _ => drop(self.paths.insert(path.clone(), None)),
            }
        }
    }
}

fn adds_nodes(script: &Script) -> bool {
    script.uses_engine_name(&["add_child", "add_sibling", "reparent", "instantiate"])
}

struct KnownNames {
    names: BTreeSet<String>,
    /// A script computes more names while the game runs.
    is_incomplete: bool,
}

impl KnownNames {
    fn of(scripts: &ScriptNames, adding: Usage, declared: impl Iterator<Item = String>, is_incomplete: bool) -> Self {
        Self {
            names: declared.chain(scripts.all(adding).flatten().cloned()).collect(),
            is_incomplete: is_incomplete || scripts.all(adding).any(Option::is_none),
        }
    }

    /// Returns a hint if `name` is not known. If the list is incomplete, only a likely typo counts as unknown.
    fn lacks(&self, name: &str) -> Option<String> {
        let letters = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_typo =
            || self.names.iter().any(|known| strsim::damerau_levenshtein(&letters(known), &letters(name)) == 1);
        if self.names.contains(name) || self.is_incomplete && !is_typo() {
            return None;
        }
        Some(hint(name, &self.names))
    }
}
