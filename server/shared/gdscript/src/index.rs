//! A project's scripts, and the names by which they refer to each other.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use theatre_text::{Config, Document, absolute_path};

use crate::node::Node;
use crate::script::Script;

/// Building an index parses no `.gd` file. A query parses only the scripts that it has to look at.
#[derive(Default)]
pub struct Index {
    scripts: BTreeMap<String, Script>,
    /// The text of each scene and resource.
    resources: HashMap<String, String>,
    paths_by_uid: HashMap<String, String>,
    /// The path or uid of each autoload, by its name.
    autoloads: BTreeMap<String, String>,
    /// The paths of the scripts in which a word follows `class_name`, by that word.
    class_name_candidates: OnceLock<HashMap<String, Vec<String>>>,
}

impl Index {
    /// Takes the `res://` path and the text of each file. It reads `.gd`, `.tscn` and `.tres` files for scripts,
    /// `res://project.godot` for autoloads, and `.uid` files for references by uid. It ignores other files.
    pub fn new(files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let mut index = Self::default();
        files.into_iter().for_each(|(path, text)| index.add_file(path.into(), text.into()));
        index
    }

    /// Adds one more file of the kinds that [`Index::new`] reads.
    pub fn add_file(&mut self, path: String, text: String) {
        self.class_name_candidates.take();
        match path.rsplit_once('.') {
            Some((_, "gd")) => _ = self.scripts.insert(path.clone(), Script::new(path, text)),
            Some((file, "uid")) => _ = self.paths_by_uid.insert(text.trim().into(), file.into()),
            Some((_, "tscn" | "tres")) => {
                let built_in = Script::all_in_file(&path, &text);
                self.scripts.extend(built_in.into_iter().map(|script| (script.path().into(), script)));
                let header = Document::parse(text.lines().next().unwrap_or_default()).ok();
                self.paths_by_uid.extend(header.and_then(|header| header.uid()).map(|uid| (uid, path.clone())));
                self.resources.insert(path, text);
            }
            Some(("res://project", "godot")) => {
                for setting in Config::parse(&text).unwrap_or_default().settings() {
                    if let Some(name) = setting.key.strip_prefix("autoload/") {
                        self.autoloads.insert(name.into(), setting.text().trim_start_matches('*').into());
                    }
                }
            }
            _ => {}
        }
    }

    /// Every script, built-in scripts included, in the order of their paths.
    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.values()
    }

    pub fn script(&self, path: &str) -> Option<&Script> {
        self.scripts.get(path)
    }

    /// The scripts that have a syntax error, so that answers about them may be incomplete. This parses every script.
    pub fn scripts_with_errors(&self) -> impl Iterator<Item = &Script> {
        self.scripts().filter(|script| script.error().is_some())
    }

    /// Every node of every script. This parses every script.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.scripts().flat_map(Script::nodes)
    }

    /// The nodes whose [`Node::name`] this is: declarations of every kind, references and annotations.
    pub fn nodes_named<'a>(&'a self, name: &str) -> impl Iterator<Item = Node<'a>> {
        let scripts = self.scripts().filter(move |script| script.source().contains(name));
        scripts.flat_map(Script::nodes).filter(move |node| node.name() == Some(name))
    }

    /// Whether a variable with this name has a getter, in any class.
    pub fn has_getter_named(&self, name: &str) -> bool {
        self.members_named(name).filter_map(Node::as_variable).any(|variable| variable.getter.is_some())
    }

    /// The members with this name, in any class: methods, variables, signals and so on.
    pub fn members_named<'a>(&'a self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.nodes_named(name).filter(|node| node.parent().is_some_and(Node::is_class) && !node.text().starts_with('@'))
    }

    /// The root of the script with this `class_name`.
    pub fn global_class(&self, name: &str) -> Option<Node<'_>> {
        let candidates = self.class_name_candidates.get_or_init(|| {
            let mut candidates = HashMap::<_, Vec<_>>::new();
            for (path, script) in &self.scripts {
                for after in script.source().split("class_name").skip(1) {
                    let word =
                        after.split(|it: char| it.is_whitespace() || "#;\\".contains(it)).find(|it| !it.is_empty());
                    candidates.entry(word.unwrap_or_default().to_owned()).or_default().push(path.clone());
                }
            }
            candidates
        });
        candidates.get(name)?.iter().map(|path| self.scripts[path].root()).find(|root| root.name() == Some(name))
    }

    /// The path of the script or scene of the autoload with this name.
    pub(crate) fn autoload(&self, name: &str) -> Option<&str> {
        self.autoloads.get(name).map(|path| self.paths_by_uid.get(path).unwrap_or(path).as_str())
    }

    /// The `res://` path that a script means by a path, a relative path or a uid. An unknown uid stays as it is.
    pub fn resolve_path(&self, from: &Script, written: &str) -> String {
        self.paths_by_uid.get(written).cloned().unwrap_or_else(|| absolute_path(from.file(), written))
    }

    /// The script at this path or, for a scene or a resource, the script of its root.
    pub fn script_of(&self, path: &str) -> Option<&Script> {
        let mut path = path.to_owned();
        // The bound ends the search among scenes that inherit each other.
        for _ in 0..self.resources.len() {
            let Some(text) = self.resources.get(&path) else { break };
            let document = Document::parse(text).ok()?;
            path = document.root_script(&path).or_else(|| document.base_scene(&path))?;
        }
        self.script(&path)
    }
}
