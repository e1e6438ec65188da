//! Finding a clip's nodes by what a user typed.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use theatre_schema::{Error, Result};
use theatre_state::{ObjectId, PathPatterns, node_path, parse_object_id};

use crate::{Reader, reader, sql};

#[derive(Deserialize)]
struct Node {
    node_id: i32,
    path: String,
    is_scene_root: bool,
    scene_root_name: Option<String>,
    has_unique_name: bool,
}

/// Every path that a clip has had.
struct Tree {
    nodes: Vec<Node>,
    /// The clip is too old to know the name of the scene's root, and which names are unique.
    lacks_name_columns: bool,
}

impl Reader {
    /// Converts a path, in any form that a running game accepts, into the form that the clip stores. An object's id,
    /// and a place such as `Bag:slots:3`, become an id such as `#12`.
    pub fn resolve_path(&self, typed: &str) -> Result<String> {
        self.resolve_object(typed)?.map_or_else(|| self.resolve_node(typed), |id| Ok(format!("#{id}")))
    }

    /// Returns `None` if `typed` is neither an id nor a place.
    pub fn resolve_object(&self, typed: &str) -> Result<Option<ObjectId>> {
        if let Some(id) = parse_object_id(typed) {
            return Ok(Some(self.object(id)?.id));
        }
        let scheme = if typed.starts_with("res://") { "res://".len() } else { 0 };
        // The name of a node cannot have a colon.
        let Some(colon) = typed[scheme..].find(':').map(|at| scheme + at) else { return Ok(None) };
        let holder = if scheme > 0 { typed[..colon].into() } else { self.resolve_path(&typed[..colon])? };
        self.object_in(&holder, &typed[colon + 1..]).map(Some)
    }

    /// Works like [`Self::resolve_path`] where only a node will do.
    pub fn resolve_node(&self, typed: &str) -> Result<String> {
        let path = node_path::plain(typed);
        let as_printed = "SELECT 1 FROM nodes WHERE path = $path AND first_frame <= last_frame LIMIT 1";
        if !self.table(as_printed, &[("path", path.as_str().into())])?.rows.is_empty() {
            return Ok(path);
        }
        self.tree()?.resolve(typed)
    }

    /// Returns the ids of the nodes at a path or, for a pattern with `*`, of the topmost nodes that match it.
    pub fn node_ids(&self, pattern: &str, except: &str) -> Result<Vec<i32>> {
        let tree = self.tree()?;
        let ids_where = |is_chosen: &dyn Fn(&str) -> bool| -> Vec<i32> {
            let chosen = tree.nodes.iter().filter(|node| node.path != except && is_chosen(&node.path));
            chosen.map(|node| node.node_id).collect()
        };
        if !pattern.contains('*') {
            let exact = tree.resolve(pattern)?;
            let ids = ids_where(&|path| path == exact);
            return if ids.is_empty() { Err(tree.not_found(pattern)) } else { Ok(ids) };
        }
        for candidate in tree.candidates(pattern) {
            let glob = PathPatterns::new(&[&candidate]);
            let is_topmost = |path: &str| path.rsplit_once('/').is_none_or(|(parent, _)| !glob.matches(parent));
            let is_root_or_autoload = |path: &str| path == "." || path.starts_with('/') && !candidate.starts_with('/');
            let ids = ids_where(&|path| glob.matches(path) && is_topmost(path) && !is_root_or_autoload(path));
            if !ids.is_empty() {
                return Ok(ids);
            }
        }
        Err(tree.not_found(pattern))
    }

    /// This module copes with the columns that an old clip lacks, so the query does not report them in `too_old_for`.
    fn tree(&self) -> Result<Tree> {
        let nodes = reader::run(&self.connection, sql::NODE_PATHS, &[])?.typed()?;
        Ok(Tree { nodes, lacks_name_columns: self.missing.has("nodes", "has_unique_name") })
    }
}

impl Tree {
    fn resolve(&self, typed: &str) -> Result<String> {
        let paths: HashSet<_> = self.nodes.iter().map(|node| node.path.as_str()).collect();
        for candidate in self.candidates(typed) {
            if let Some(path) = self.follow(&candidate)?.filter(|path| paths.contains(path.as_str())) {
                return Ok(path);
            }
        }
        Err(self.not_found(typed))
    }

    /// Returns the paths that `typed` may mean. A game that changes its scene has had several roots to try.
    fn candidates(&self, typed: &str) -> Vec<String> {
        let mut roots: BTreeSet<_> = self.nodes.iter().filter_map(|node| node.scene_root_name.clone()).collect();
        let path = node_path::plain(typed);
        if self.lacks_name_columns {
            // A child of `/root` that is not an autoload can only be the scene's root.
            let below_root = path.strip_prefix("/root/").and_then(|rest| rest.split('/').next());
            let is_known = |name: &&str| self.nodes.iter().any(|node| node.path.strip_prefix("/root/") == Some(name));
            roots.extend(below_root.filter(|name| !is_known(name)).map(String::from));
        }
        let mut candidates: Vec<_> = roots.iter().flat_map(|root| node_path::candidates(typed, Some(root))).collect();
        candidates.extend(node_path::candidates(typed, None));
        candidates.sort_by_key(|candidate| candidate.starts_with('/'));
        candidates
    }

    /// Returns the path with each `%Name` and `..` resolved.
    fn follow(&self, candidate: &str) -> Result<Option<String>> {
        let (mut place, rest) = match candidate.strip_prefix("/root") {
            Some(rest) => ("/root".to_owned(), rest),
            None => (".".to_owned(), candidate),
        };
        for name in rest.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let next = match name.strip_prefix('%') {
                Some(unique) => self.unique(&place, unique)?,
                None if name == ".." => node_path::parent(&place).map(String::from),
                None => Some(node_path::child(&place, name)),
            };
            let Some(next) = next else { return Ok(None) };
            place = next;
        }
        Ok(Some(place))
    }

    /// Finds a unique name as the engine does: in the scene whose root is `from`, and then in the scene around it.
    fn unique(&self, from: &str, name: &str) -> Result<Option<String>> {
        let roots: HashSet<_> =
            self.nodes.iter().filter(|node| node.is_scene_root).map(|node| node.path.as_str()).collect();
        let scene_of = |path: &'_ str| -> Option<String> {
            let mut above = std::iter::successors(node_path::parent(path), |path| node_path::parent(path));
            above.find(|path| *path == "." || roots.contains(path)).map(String::from)
        };
        let named = self.nodes.iter().filter(|node| node.path.rsplit('/').next() == Some(name));
        let all: BTreeSet<_> =
            named.filter(|node| node.has_unique_name || self.lacks_name_columns).map(|node| &node.path).collect();
        let of_scene =
            |scene: Option<String>| all.iter().copied().filter(|path| scene_of(path) == scene).collect::<Vec<_>>();
        // A node may belong to a scene further up, as one that was added to an instance does.
        let searches = [of_scene(Some(from.into())), of_scene(scene_of(from)), all.iter().copied().collect()];
        match searches.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            None => Ok(None),
            Some([only]) => Ok(Some((*only).clone())),
            Some(several) => {
                let why =
                    if self.lacks_name_columns { " The clip is too old to know which name is unique." } else { "" };
                let paths: Vec<_> = several.iter().take(5).map(|path| path.as_str()).collect();
                let error = Error::node_not_found(&format!("%{name}"), []);
                Err(Error { message: error.message + why, ..error }
                    .suggest(format!("Name one of: {}.", paths.join(", "))))
            }
        }
    }

    fn not_found(&self, typed: &str) -> Error {
        if parse_object_id(typed).is_some() {
            return Error::invalid(format!("`{typed}` is an object, which has no position.")).suggest("Name a node.");
        }
        Error::node_not_found(typed, self.nodes.iter().map(|node| node.path.as_str()))
    }
}
