//! A path such as `slots:3:item`, through objects, arrays, dictionaries and the parts of a value.

use godot::builtin::AnyDictionary;
use godot::global::type_string;
use godot::prelude::*;
use theatre_engine::value::{Target, name_in};
use theatre_schema::{Error, did_you_mean};

use crate::capture::raw;

pub(super) struct PropertyPath(Vec<(String, StringName)>);

/// Where a path stopped: `owner` has nothing by the name of the step at `index`.
pub(super) struct DeadEnd {
    pub(super) index: usize,
    owner: Variant,
}

impl PropertyPath {
    pub(super) fn new(path: &str) -> Self {
        Self(path.split(':').filter(|step| !step.is_empty()).map(|step| (step.into(), step.into())).collect())
    }

    pub(super) fn read(&self, node: &Gd<Node>) -> Result<Variant, DeadEnd> {
        let mut owner = node.to_variant();
        for (index, (text, name)) in self.0.iter().enumerate() {
            let part = match owner.get_type() {
                VariantType::DICTIONARY => raw::with_member(&owner, name, Variant::clone).or_else(|| {
                    let dictionary = owner.to::<AnyDictionary>();
                    dictionary.iter_shared().find(|(key, _)| key.to_string() == *text).map(|(_, value)| value)
                }),
                kind if is_list(kind) => text.parse().ok().and_then(|at| raw::with_item(&owner, at, Variant::clone)),
                _ => raw::with_member(&owner, name, Variant::clone),
            };
            owner = part.ok_or(DeadEnd { index, owner })?;
        }
        Ok(owner)
    }

    /// For a path that never led further on the node at `node_path`.
    pub(super) fn failure(&self, node_path: &str, DeadEnd { index, owner }: &DeadEnd) -> Error {
        let steps: Vec<_> = self.0.iter().map(|(text, _)| text.as_str()).collect();
        let (path, above, name) = (steps.join(":"), steps[..*index].join(":"), steps[*index]);
        if let Ok(object) = owner.try_to::<Gd<Object>>() {
            let listed = object.get_property_list();
            let known = listed.iter_shared().filter(|info| !Target::from_info(info).is_heading());
            let known: Vec<_> = known.map(|info| name_in(&info)).collect();
            let hint = did_you_mean(name, known.iter().map(String::as_str));
            return Error::invalid(format!("`{node_path}` has no property `{path}`."))
                .suggest(hint.unwrap_or("`spatial_inspect` lists a node's variables.".into()));
        }
        let reason = match owner.get_type() {
            VariantType::NIL | VariantType::OBJECT => "held nothing".into(),
            kind if kind == VariantType::DICTIONARY || is_list(kind) => format!("had no entry `{name}`"),
            kind => {
                return Error::invalid(format!("`{path}` leads to nothing in a {}.", type_string(kind.ord.into())))
                    .suggest("Name a part of it, such as `position:y`.");
            }
        };
        Error::invalid(format!("`{path}` of `{node_path}` had no value in these frames, since `{above}` {reason}."))
            .suggest(format!("Trace `{above}`."))
    }
}

fn is_list(kind: VariantType) -> bool {
    kind.ord >= VariantType::ARRAY.ord
}
