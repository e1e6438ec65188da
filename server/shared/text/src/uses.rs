//! Which values of a file refer to which other files. When the engine saves, it drops references that it could not load.

use std::collections::HashMap;

use crate::document::{Document, Section};
use crate::scan::{references, unquote};

/// The node or resource that holds a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Holder {
    /// A node, by its path.
    Node(String),
    /// A built-in resource, by its id.
    SubResource(String),
    /// The file's main resource.
    Main,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub holder: Holder,
    /// A property, or `instance`.
    pub key: String,
    pub file: String,
    /// The value is the reference itself, and not a list or a built-in resource that has it.
    pub is_direct: bool,
}

impl Holder {
    fn of(section: &Section) -> Option<Self> {
        match section.tag.as_str() {
            "node" => Some(Self::Node(section.node_path())),
            "sub_resource" => section.attribute("id").map(Self::SubResource),
            "resource" => Some(Self::Main),
            _ => None,
        }
    }
}

impl Document {
    /// Every direct or indirect use of the `wanted` files in this file, whose own path is `own_path`.
    pub fn uses(&self, own_path: &str, wanted: impl Fn(&str) -> bool) -> Vec<Use> {
        // The files that each resource leads to. The key is whether the resource is external, and its id.
        let mut files: HashMap<(bool, String), Vec<String>> = HashMap::new();
        for (section, dependency) in self.tagged("ext_resource").zip(self.dependencies(own_path)) {
            if wanted(dependency.uid.as_deref().unwrap_or(&dependency.path)) && wanted(&dependency.path) {
                files.insert((true, section.attribute("id").unwrap_or_default()), vec![dependency.path]);
            }
        }
        let mut uses = Vec::new();
        if files.is_empty() {
            return uses;
        }
        for (section, holder) in self.sections.iter().filter_map(|section| Some((section, Holder::of(section)?))) {
            let first = uses.len();
            for field in section.fields() {
                let reached = references(&field.value).into_iter().filter_map(|to| files.get(&(to.external, to.id)));
                let is_direct = field.value.starts_with("ExtResource(");
                let used = |file: &String| Use {
                    holder: holder.clone(),
                    key: unquote(&field.key),
                    file: file.clone(),
                    is_direct,
                };
                uses.extend(reached.flatten().map(used));
            }
            if let Holder::SubResource(id) = holder {
                let mut reached: Vec<_> = uses[first..].iter().map(|used| used.file.clone()).collect();
                reached.sort();
                reached.dedup();
                files.insert((false, id), reached);
            }
        }
        uses
    }

    /// Restores a value of `original` that the engine dropped from this save, so that an edit of it shows as a change.
    pub fn restore_value(&mut self, original: &Self, holder: &Holder, key: &str) {
        let is_it = |section: &Section| Holder::of(section).as_ref() == Some(holder);
        let Some(source) = original.sections.iter().find(|section| is_it(section)) else { return };
        let entries: Vec<_> = source.entries.iter().filter(|entry| unquote(&entry.key) == key).cloned().collect();
        match self.sections.iter_mut().find(|section| is_it(section)) {
            Some(section) => {
                section.entries.retain(|entry| unquote(&entry.key) != key);
                section.entries.extend(entries);
            }
            None => self.sections.push(Section { entries, ..source.clone() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Granularity, Moves, merge};

    const FILE: &str = "[gd_scene format=3]\n\n[ext_resource path=\"gone.png\" id=\"1\"]\n\
        [ext_resource path=\"res://gone.gd\" id=\"2\"]\n\n[sub_resource type=\"A\" id=\"a\"]\natlas = ExtResource(\"1\")\n\n\
        [node name=\"R\" type=\"N\"]\nicon = SubResource(\"a\")\nscript = ExtResource(\"2\")\n";

    #[test]
    fn a_file_is_found_through_the_resources_that_hold_it() {
        let uses = Document::parse(FILE).unwrap().uses("res://x/a.tscn", |path| path.ends_with(".png"));
        let used =
            |holder, key: &str, is_direct| Use { holder, key: key.into(), file: "res://x/gone.png".into(), is_direct };
        assert_eq!(
            uses,
            [used(Holder::SubResource("a".into()), "atlas", true), used(Holder::Node(".".into()), "icon", false)]
        );
    }

    #[test]
    fn a_value_that_did_not_load_goes_with_its_dependency() {
        let original = Document::parse(FILE).unwrap();
        let without = FILE
            .replace("[ext_resource path=\"res://gone.gd\" id=\"2\"]\n", "")
            .replace("script = ExtResource(\"2\")\n", "");
        let save = Document::parse(&without.replace("gone.png", "res://gone.png")).unwrap();
        let mut base = save.clone();
        base.restore_value(&original, &Holder::Node(".".into()), "script");
        assert_eq!(
            merge(&original, &base, &save, "res://a.tscn", &Moves::default(), Granularity::Keys).text(),
            without
        );
    }
}
