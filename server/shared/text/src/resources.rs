//! The resources that a file refers to by id.

use std::collections::{HashMap, HashSet};

use crate::document::{Document, Field, Section};
use crate::scan::{quote, references, rename_references};

/// An `[ext_resource]`.
#[derive(Debug, PartialEq)]
pub struct Dependency {
    pub path: String,
    pub uid: Option<String>,
    pub line: usize,
}

impl Document {
    /// The files that this one, at `own_path`, refers to.
    pub fn dependencies(&self, own_path: &str) -> Vec<Dependency> {
        let dependency = |section: &Section| Dependency {
            path: absolute_path(own_path, &section.attribute("path").unwrap_or_default()),
            uid: section.attribute("uid"),
            line: section.line,
        };
        self.tagged("ext_resource").map(dependency).collect()
    }

    pub fn node_count(&self) -> usize {
        self.tagged("node").count()
    }

    /// The class of the root node. An inherited scene does not state one.
    pub fn root_type(&self) -> Option<String> {
        self.tagged("node").next()?.attribute("type")
    }

    /// The scene that this one, at `own_path`, inherits.
    pub fn base_scene(&self, own_path: &str) -> Option<String> {
        self.external_path(own_path, &self.tagged("node").next()?.attribute("instance")?)
    }

    /// The path of the file that an `ExtResource(..)` value refers to.
    pub(crate) fn external_path(&self, own_path: &str, value: &str) -> Option<String> {
        let id = references(value).pop()?.id;
        let file = self.tagged("ext_resource").find(|section| section.attribute("id").as_ref() == Some(&id))?;
        Some(absolute_path(own_path, &file.attribute("path")?))
    }

    /// The path of the script of the root node, or of the main resource, of this file at `own_path`.
    pub fn root_script(&self, own_path: &str) -> Option<String> {
        let root = self.sections.iter().find(|section| matches!(section.tag.as_str(), "node" | "resource"))?;
        let value = &root.entries.iter().find(|entry| entry.key == "script")?.value;
        if value.trim_start().starts_with("SubResource") {
            return Some(format!("{own_path}::{}", references(value).pop()?.id));
        }
        self.external_path(own_path, value)
    }

    /// The keys of a sub-resource, each with the text of its value.
    pub fn sub_resource_entries(&self, id: &str) -> Vec<(&str, &str)> {
        let sections = self.tagged("sub_resource").filter(|section| section.attribute("id").as_deref() == Some(id));
        let entries = sections.flat_map(|section| &section.entries);
        entries.map(|entry| (entry.key.as_str(), entry.value.as_str())).collect()
    }

    pub fn sub_resource_ids(&self) -> impl Iterator<Item = String> {
        self.tagged("sub_resource").filter_map(|section| section.attribute("id"))
    }

    /// The text of this file, at `own_path`, in a form that loads from any other folder.
    pub fn relocated(&self, own_path: &str) -> String {
        let relative = |s: &Section| s.attribute("path").filter(|path| !path.contains("://"));
        if !self.tagged("ext_resource").any(|section| relative(section).is_some()) {
            return self.body();
        }
        let mut copy = self.clone();
        for section in copy.tagged_mut("ext_resource") {
            if let Some(path) = relative(section) {
                section.set_attribute("path", quote(&absolute_path(own_path, &path)));
            }
        }
        copy.body()
    }

    /// Names the uid of a dependency that the engine could not look up, as it is not on disk yet.
    pub fn supply_uid(&mut self, path: &str, uid: &str) {
        for section in self.tagged_mut("ext_resource") {
            if section.attribute("path").as_deref() == Some(path) && section.attribute("uid").is_none() {
                section.attributes.insert(1, Field::attribute("uid", quote(uid)));
            }
        }
    }

    /// Removes the uids of these dependencies, so that the engine finds them by their paths.
    pub fn drop_uids(&mut self, of: impl Fn(&str) -> bool) {
        let is_chosen = |section: &&mut Section| section.attribute("path").is_some_and(|path| of(&path));
        for section in self.tagged_mut("ext_resource").filter(is_chosen) {
            section.attributes.retain(|attribute| attribute.key != "uid");
        }
    }

    /// The engine numbers dependencies afresh in each save. This gives them the ids that they have
    /// in `original`. A new dependency gets an id that is free there, which `assigned` remembers by path.
    pub(crate) fn adopt_ids(&mut self, original: &Self, own_path: &str, assigned: &mut HashMap<String, String>) {
        let mut known = HashMap::new();
        let mut taken: HashSet<String> = assigned.values().cloned().collect();
        for (section, dependency) in original.tagged("ext_resource").zip(original.dependencies(own_path)) {
            let id = section.attribute("id").unwrap_or_default();
            for name in dependency.uid.into_iter().chain([dependency.path]) {
                known.entry(name).or_insert(id.clone());
            }
            taken.insert(id);
        }
        let mut renamed = HashMap::new();
        for section in self.tagged_mut("ext_resource") {
            let [id, uid, path] = ["id", "uid", "path"].map(|key| section.attribute(key).unwrap_or_default());
            let adopted = match known.get(&uid).or(known.get(&path)) {
                Some(adopted) => adopted,
                None => assigned.entry(path).or_insert_with(|| {
                    let suffix = id.rsplit('_').next().unwrap_or_default();
                    let mut free = (taken.len() + 1..).map(|number| format!("{number}_{suffix}"));
                    free.find(|id| taken.insert(id.clone())).unwrap_or_default()
                }),
            };
            section.set_attribute("id", quote(adopted));
            renamed.insert(id, adopted.clone());
        }
        for field in self.sections.iter_mut().flat_map(Section::fields_mut) {
            if field.value.contains("ExtResource(") {
                field.value = rename_references(&field.value, |reference| {
                    renamed.get(&reference.id).filter(|_| reference.external).cloned()
                });
            }
        }
    }
}

/// The `res://` path that the file at `own_path` means by `path`, which may be relative.
pub fn absolute_path(own_path: &str, path: &str) -> String {
    if path.contains("://") {
        return path.to_owned();
    }
    let mut parts: Vec<_> = own_path.trim_start_matches("res://").split('/').collect();
    parts.pop();
    for part in path.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("res://{}", parts.join("/"))
}

pub(crate) fn is_resource(section: &Section) -> bool {
    matches!(section.tag.as_str(), "ext_resource" | "sub_resource")
}

/// The identities of the sections that a value refers to.
pub(crate) fn used_by(field: &Field) -> impl Iterator<Item = String> + use<> {
    references(&field.value).into_iter().map(|reference| {
        let tag = if reference.external { "ext_resource" } else { "sub_resource" };
        format!("{tag} {}", reference.id)
    })
}
