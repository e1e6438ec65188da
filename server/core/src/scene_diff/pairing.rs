//! Finds which node of the newer scene corresponds to each node of the older one.

use std::collections::{BTreeMap, HashMap};

use theatre_schema::{NodeContents, Variant};

/// Every node has `type` and `groups`.
const BARE_VALUES: usize = 2;

pub(super) struct Node<'a> {
    pub(super) facts: &'a NodeContents,
    /// The printed value and the digest of each stored property, which are what is compared.
    pub(super) stored: BTreeMap<&'a str, (&'a Option<Variant>, u32)>,
}

impl<'a> Node<'a> {
    pub(super) fn new(facts: &'a NodeContents) -> Self {
        let stored = facts.values.iter().filter(|value| value.is_stored);
        Self { facts, stored: stored.map(|value| (value.property.as_str(), (&value.value, value.digest))).collect() }
    }

    pub(super) fn path(&self) -> &str {
        &self.facts.path
    }

    pub(super) fn parent(&self) -> &str {
        self.path().rsplit_once('/').map_or(".", |(parent, _)| parent)
    }

    /// A property's value, and the value's name if it is an enum. The value is null if the node has no such property.
    pub(super) fn shown(&self, property: &str) -> (Variant, String) {
        let Some(found) = self.facts.values.iter().find(|value| value.property == property) else {
            return Default::default();
        };
        (found.opened.clone().or(found.value.clone()).unwrap_or_default(), found.name.clone())
    }

    fn name(&self) -> &str {
        self.path().rsplit('/').next().unwrap_or_default()
    }

    /// Two nodes of one class with no properties or children are no evidence of a rename.
    fn has_contents(&self) -> bool {
        self.stored.len() > BARE_VALUES || self.facts.has_children
    }
}

/// The new node for each old path.
pub(super) struct Pairs<'a>(HashMap<&'a str, &'a Node<'a>>);

impl<'a> Pairs<'a> {
    /// Nodes are paired by their path, or failing that by their name, or failing that by their contents.
    pub(super) fn of(old: &'a [Node], new: &'a [Node]) -> Self {
        let mut free: BTreeMap<_, _> = new.iter().map(|node| (node.path(), node)).collect();
        let mut pairs = Self(old.iter().filter_map(|was| Some((was.path(), free.remove(was.path())?))).collect());
        for was in old {
            if pairs.0.contains_key(was.path()) {
                continue;
            }
            let expected = pairs.expected_path(was).unwrap_or_default();
            let only = |test: &dyn Fn(&Node) -> bool| {
                let mut candidates = free.values().filter(|now| now.facts.class == was.facts.class && test(now));
                candidates.next().copied().filter(|_| candidates.next().is_none())
            };
            let now = only(&|now| now.path() == expected)
                .or_else(|| only(&|now| now.name() == was.name()))
                .or_else(|| only(&|now| was.has_contents() && now.stored == was.stored));
            if let Some(now) = now {
                free.remove(now.path());
                pairs.0.insert(was.path(), now);
            }
        }
        pairs
    }

    pub(super) fn get(&self, old_path: &str) -> Option<&'a Node<'a>> {
        self.0.get(old_path).copied()
    }

    /// The path that a node would have if only its parent had moved.
    pub(super) fn expected_path(&self, was: &Node) -> Option<String> {
        match was.path().rsplit_once('/') {
            Some((parent, name)) => Some(format!("{}/{name}", self.get(parent)?.path())),
            None => Some(was.path().into()),
        }
    }
}
