//! Reads a path such as `slots:3:item` through objects, arrays, dictionaries and the components of a value.

use godot::builtin::AnyDictionary;
use godot::global::type_string;
use godot::prelude::*;
use theatre_engine::value::{Target, entry_name};
use theatre_schema::probe_log::MissingStep;

use crate::capture::read_pseudo_property;
use crate::raw;

#[derive(Default)]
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

    pub(super) fn read(&self, mut owner: Variant) -> Result<Variant, DeadEnd> {
        for (index, (text, name)) in self.0.iter().enumerate() {
            let part = match owner.get_type() {
                VariantType::DICTIONARY => raw::with_member(&owner, name, Variant::clone).or_else(|| {
                    let dictionary = owner.to::<AnyDictionary>();
                    dictionary.iter_shared().find(|(key, _)| key.to_string() == *text).map(|(_, value)| value)
                }),
                kind if is_list(kind) => text.parse().ok().and_then(|at| raw::with_item(&owner, at, Variant::clone)),
                _ => raw::with_member(&owner, name, Variant::clone),
            };
            let part =
                part.or_else(|| if index == 0 { read_pseudo_property(&owner.try_to().ok()?, text) } else { None });
            owner = part.ok_or(DeadEnd { index, owner })?;
        }
        Ok(owner)
    }
}

impl DeadEnd {
    pub(super) fn logged(&self) -> MissingStep {
        let object = self.owner.try_to::<Gd<Object>>().ok();
        let is_freed = object.is_none() && self.owner.get_type() == VariantType::OBJECT;
        let owner_type = if is_freed { VariantType::NIL } else { self.owner.get_type() };
        let listed = object.map(|object| object.get_property_list()).unwrap_or_default();
        let properties = listed.iter_shared().filter(|info| !Target::from_info(info).is_heading());
        MissingStep {
            index: self.index as u32,
            owner_type: type_string(owner_type.ord.into()).to_string(),
            properties: properties.map(|info| entry_name(&info)).collect(),
        }
    }
}

fn is_list(kind: VariantType) -> bool {
    kind.ord >= VariantType::ARRAY.ord
}
