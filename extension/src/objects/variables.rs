//! Remembers the variables that each script declares. It holds none of the engine's values, so any thread may use it.

use std::sync::{Arc, OnceLock};

use godot::classes::Script;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::script_classes::loaded_script;
use theatre_engine::value::entry_name;
use theatre_gdscript::{Index, Usage};
use theatre_schema::Enumeration;

use super::defaults::{self, DefaultValue};
use crate::enums;
use crate::globals::{Guard, SHARED};
use crate::script_variables::{self, ScriptVariable};

pub(super) struct Variable {
    pub(super) name: Arc<str>,
    pub(super) exported: bool,
    /// It is `NIL` if the variable has no type.
    pub(super) kind: VariantType,
}

/// The variables of one script and its bases that can be read without running the game's code.
pub(super) struct Variables {
    pub(super) list: Vec<Variable>,
    pub(super) enumerations: Vec<Enumeration>,
    defaults: OnceLock<Vec<DefaultValue>>,
}

#[derive(Default)]
struct Known {
    by_script: FxHashMap<InstanceId, Arc<Variables>>,
    /// The path of each script that has static variables, and their names.
    statics: Arc<[(String, Vec<String>)]>,
    index: Arc<Index>,
    usage: Option<Arc<Usage>>,
}

fn known() -> Guard<Known> {
    SHARED.script_variables.lock()
}

pub(super) fn start(index: Arc<Index>, statics: &[(String, Vec<String>)]) {
    *known() = Known { index, statics: statics.into(), ..Known::default() };
}

/// The first call reads all of the project's scripts.
pub(super) fn usage() -> Arc<Usage> {
    let Known { index, usage, .. } = &mut *known();
    usage.get_or_insert_with(|| Arc::new(Usage::of(index.scripts()))).clone()
}

/// Lists each loaded script that has static variables, with its path and their names.
pub(super) fn loaded_statics() -> Vec<(Gd<Script>, String, Vec<String>)> {
    let statics = known().statics.clone();
    statics.iter().filter_map(|(path, names)| Some((loaded_script(path)?, path.clone(), names.clone()))).collect()
}

/// `owner` is any object that has this script.
pub(super) fn of(script: &Gd<Script>, owner: &Object) -> Arc<Variables> {
    if let Some(variables) = known().by_script.get(&script.instance_id()) {
        return variables.clone();
    }
    let listed = script.get_script_property_list();
    let kinds: FxHashMap<_, _> =
        listed.iter_shared().map(|info| (entry_name(&info), info.at("type").to::<i32>())).collect();
    let variable = |found: ScriptVariable| {
        let name = found.name.to_string();
        let kind = VariantType::from_ord(kinds.get(&name).copied().unwrap_or_default());
        Variable { name: name.into(), exported: found.exported, kind }
    };
    let list = script_variables::variables(&mut script.clone(), owner).into_iter().map(variable).collect();
    let variables =
        Arc::new(Variables { list, enumerations: enums::among(&listed, |_| true), defaults: OnceLock::new() });
    known().by_script.insert(script.instance_id(), variables.clone());
    variables
}

impl Variables {
    /// Gives one default for each variable. The first call parses the script.
    pub(super) fn defaults(&self, script: &Gd<Script>) -> &[DefaultValue] {
        self.defaults.get_or_init(|| defaults::of(script, self.list.iter().map(|it| (&*it.name, it.kind))))
    }
}
