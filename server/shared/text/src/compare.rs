//! The content of a file that the engine saved, without the ids that differ from one save to the next.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::document::{Document, Field};
use crate::moves::identity;
use crate::scan::{Reference, rename_references};

/// A section, such as `node Player`, and a key in it.
pub type Place = (String, String);

#[derive(PartialEq)]
pub struct Content(HashMap<Place, String>);

impl Content {
    pub fn of(save: &Document) -> Self {
        // Each reference is replaced by the path of its file, or by a digest of its sub-resource.
        let mut meanings = HashMap::new();
        let mut places = HashMap::new();
        let mut previous_node = String::new();
        for section in &save.sections {
            let meaning = |field: &Field| {
                let lookup = |to: &Reference| meanings.get(&(to.external, to.id.clone())).cloned();
                rename_references(&field.value, lookup)
            };
            let fields = section.fields().filter(|field| !is_id(&field.key));
            let text = |key| section.attribute(key).unwrap_or_default();
            match section.tag.as_str() {
                "gd_scene" | "gd_resource" => {}
                "ext_resource" => drop(meanings.insert((true, text("id")), text("path"))),
                "sub_resource" => {
                    let mut digest = DefaultHasher::new();
                    text("type").hash(&mut digest);
                    for entry in &section.entries {
                        (&entry.key, meaning(entry)).hash(&mut digest);
                    }
                    meanings.insert((false, text("id")), digest.finish().to_string());
                }
                tag => {
                    let name = identity(section);
                    for field in fields {
                        places.insert((name.clone(), field.key.clone()), meaning(field));
                    }
                    if tag == "node" {
                        let previous = std::mem::replace(&mut previous_node, name.clone());
                        places.insert((name, "place in the tree".to_owned()), previous);
                    }
                }
            }
        }
        Self(places)
    }

    pub fn differences(&self, other: &Self) -> BTreeSet<Place> {
        let places = self.0.keys().chain(other.0.keys());
        let differing = places.filter(|place| self.0.get(place) != other.0.get(place));
        differing.cloned().collect()
    }
}

/// Godot 4.6 gives a node from an older file random values for these keys.
fn is_id(key: &str) -> bool {
    matches!(key, "unique_id" | "parent_id_path" | "owner_uid_path" | "from_uid_path" | "to_uid_path")
}
