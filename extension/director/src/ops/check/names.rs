//! The nodes, groups, actions and files that scripts name in literals and that the project does not have.

use std::collections::{BTreeMap, BTreeSet};

use godot::classes::ProjectSettings;
use godot::prelude::*;
use theatre_engine::nodes::groups_of;
use theatre_engine::value::{Class, name_in};
use theatre_schema::Problem;
use theatre_text::script_names::{Named, Usage, names_in};

use super::{Lead, exists, hint, hint_below, problem};
use crate::scratch::Scratch;
use crate::tree;

#[derive(Default)]
pub(super) struct ScriptNames {
    scripts: BTreeMap<String, Script>,
    /// Those that a scene puts a node in.
    groups: BTreeSet<String>,
    /// The names of the scenes' roots, which a node has when a script adds it.
    roots: BTreeSet<String>,
}

struct Script {
    named: Vec<Named>,
    adds_nodes: bool,
    /// For each node path that has been tried, what is missing, or `None` once one scene may have it.
    paths: BTreeMap<String, Option<Missing>>,
}

struct Missing {
    scene: String,
    name: String,
    hint: String,
    /// The script of the node that lacks it adds nodes.
    parent_adds: bool,
}

impl ScriptNames {
    pub fn read(&mut self, path: &str, source: &str) {
        let adds_nodes = adds_nodes(source);
        self.scripts.insert(path.into(), Script { named: names_in(source), adds_nodes, paths: BTreeMap::new() });
    }

    /// Follows the paths of every script in a scene, also of those in its instances.
    pub fn try_in(&mut self, scene: &str, root: &Gd<Node>) {
        self.roots.insert(root.get_name().to_string());
        for node in tree::scene_nodes(root) {
            self.groups.extend(groups_of(&node));
            for script in Class::of(&node.clone().upcast()).scripts() {
                let mut path = script.get_path().to_string();
                if let Some((_, id)) = path.split_once("::").filter(|(file, _)| Scratch::is_source_of(file)) {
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
        let settings = ProjectSettings::singleton().get_property_list();
        let keys: Vec<_> = settings.iter_shared().map(|info| name_in(&info)).collect();
        let under =
            |prefix: &'static str| keys.iter().filter_map(move |key| key.strip_prefix(prefix).map(String::from));
        let groups =
            Known::of(self, Usage::GroupJoined, under("global_group/").chain(self.groups.clone()), has_other_code);
        let actions = Known::of(self, Usage::ActionAdded, under("input/"), has_other_code);
        let given = Known::of(self, Usage::NameGiven, std::iter::empty(), false);
        let mut faults = Vec::new();
        for (path, script) in &self.scripts {
            for Named { usage, name, line } in &script.named {
                let Some(name) = name.as_ref().filter(|name| !name.is_empty()) else { continue };
                let fault = match usage {
                    Usage::Node | Usage::NodeAtStart => self.node_fault(script, name, *usage, &given),
                    Usage::GroupAsked => {
                        groups.lacks(name).map(|hint| format!("No node joins the group `{name}`.{hint}"))
                    }
                    Usage::ActionAsked => {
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

    fn node_fault(&self, script: &Script, path: &str, usage: Usage, given: &Known) -> Option<String> {
        let Missing { scene, name, hint, parent_adds } = script.paths.get(path)?.as_ref()?;
        let is_asked = |it: &Named| {
            it.usage == Usage::OptionalNode && it.name.as_ref().is_none_or(|asked| path.starts_with(asked))
        };
        let is_added_later = usage == Usage::Node
            && (script.adds_nodes || *parent_adds)
            && (self.roots.contains(name) || given.is_open && hint.is_empty());
        if given.names.contains(name) || is_added_later || script.named.iter().any(is_asked) {
            return None;
        }
        Some(format!("No scene with this script has `{path}`; {scene} is one.{hint}"))
    }

    fn all(&self, usage: Usage) -> impl Iterator<Item = &Option<String>> {
        self.scripts.values().flat_map(|script| &script.named).filter(move |it| it.usage == usage).map(|it| &it.name)
    }
}

impl Script {
    fn try_on(&mut self, scene: &str, node: &Gd<Node>) {
        let needed = self.named.iter().filter(|it| matches!(it.usage, Usage::Node | Usage::NodeAtStart));
        for path in needed.filter_map(|it| it.name.as_ref()) {
            match Lead::of(node, path) {
                Lead::Nowhere(parent, name) => {
                    let mut scripts = Class::of(&parent.clone().upcast()).scripts();
                    let parent_adds = scripts.any(|script| adds_nodes(&script.get_source_code().to_string()));
                    let missing =
                        || Some(Missing { scene: scene.into(), hint: hint_below(&parent, &name), name, parent_adds });
                    self.paths.entry(path.clone()).or_insert_with(missing);
                }
                _ => drop(self.paths.insert(path.clone(), None)),
            }
        }
    }
}

fn adds_nodes(source: &str) -> bool {
    ["add_child", "add_sibling", "reparent", "instantiate"].iter().any(|call| source.contains(call))
}

struct Known {
    names: BTreeSet<String>,
    /// A script works out more of them as the game runs.
    is_open: bool,
}

impl Known {
    fn of(scripts: &ScriptNames, adding: Usage, declared: impl Iterator<Item = String>, is_open: bool) -> Self {
        Self {
            names: declared.chain(scripts.all(adding).flatten().cloned()).collect(),
            is_open: is_open || scripts.all(adding).any(Option::is_none),
        }
    }

    /// A hint, if `name` is none of them. Where there may be more, only a slip of the finger counts.
    fn lacks(&self, name: &str) -> Option<String> {
        let letters = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_slip =
            || self.names.iter().any(|known| strsim::damerau_levenshtein(&letters(known), &letters(name)) == 1);
        if self.names.contains(name) || self.is_open && !is_slip() {
            return None;
        }
        Some(hint(name, &self.names))
    }
}
