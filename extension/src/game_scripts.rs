//! Looks up the game's scripts, and finds out which of the engine's methods or properties they use.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use godot::classes::{ProjectSettings, Script};
use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_engine::script_classes::{declaration, loaded_script};

use crate::globals::Local;
use crate::paths::{descendants, root};

/// Gives the script, and then each script that it extends.
pub(crate) fn with_bases(script: Option<Gd<Script>>) -> impl Iterator<Item = Gd<Script>> {
    std::iter::successors(script, |script| script.get_base_script())
}

pub(crate) fn scripts_of(node: &Gd<Node>) -> impl Iterator<Item = Gd<Script>> + use<> {
    with_bases(node.get_script())
}

/// Loads the script that has this `class_name`.
pub(crate) fn global_class(name: &str) -> Option<Gd<Script>> {
    let classes = ProjectSettings::singleton().get_global_class_list();
    let class = classes.iter_shared().find(|class| class.get_or_nil("class").to_string() == name)?;
    try_load(&class.get_or_nil("path").to_string()).ok()
}

/// Whether the script, or one that it extends, uses one of the engine's `names`, which are spelt as in GDScript.
pub(crate) fn script_uses(script: &Gd<Script>, names: &[&str]) -> bool {
    with_bases(Some(script.clone())).any(|script| {
        let source = script.get_source_code().to_string();
        if script.is_class("GDScript") {
            // The key is the text and not the script, because a script can be reloaded.
            let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((&source, names));
            let parse = || theatre_gdscript::Script::new("", source).uses_engine_name(names);
            return Local::ApiUsage
                .with_default(|cache: &mut FxHashMap<u64, bool>| *cache.entry(key).or_insert_with(parse));
        }
        // Theatre has no parser for C#, so it looks for whole words outside line comments.
        let names: Vec<_> = names.iter().map(|name| GString::from(*name).to_pascal_case().to_string()).collect();
        let code = source.lines().filter_map(|line| line.split("//").next());
        let mut words = code.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'));
        words.any(|word| names.iter().any(|name| name == word))
    })
}

/// Whether the script of any node in the tree uses one of the engine's `names`.
pub(crate) fn any_script_uses(names: &[&str]) -> bool {
    let (nodes, mut seen) = (root().as_ref().map_or(Vec::new(), descendants), FxHashSet::default());
    let scripts = nodes.iter().filter_map(|node| node.get_script());
    scripts.filter(|script| seen.insert(script.instance_id())).any(|script| script_uses(&script, names))
}

/// The source of one class, which may be an inner class of its file.
pub(crate) struct ClassSource {
    file: theatre_gdscript::Script,
    inner: Vec<String>,
}

impl ClassSource {
    pub(crate) fn of(script: &Gd<Script>) -> Option<Self> {
        let declared = declaration(script);
        let file = if declared.inner.is_empty() { script.clone() } else { loaded_script(&declared.path)? };
        let file = file.is_class("GDScript").then(|| theatre_gdscript::Script::new("", file.get_source_code()))?;
        Some(Self { file, inner: declared.inner.clone() })
    }

    /// The text of the whole file.
    pub(crate) fn text(&self) -> &str {
        self.file.source()
    }

    pub(crate) fn class(&self) -> Option<theatre_gdscript::Node<'_>> {
        self.inner.iter().try_fold(self.file.root(), |class, name| class.member(name))
    }
}
