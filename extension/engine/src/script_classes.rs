//! Names the class of an object that is not a node, and finds where a script is declared. Godot tells neither the name
//! nor the file of an inner class.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use godot::classes::{ResourceLoader, Script};
use godot::prelude::*;

static CLASSES: Mutex<Option<Classes>> = Mutex::new(None);

#[derive(Default)]
struct Classes {
    outer_paths: Arc<[String]>,
    by_script: HashMap<InstanceId, Arc<Declaration>>,
}

#[derive(Default)]
pub struct Declaration {
    /// The script's file. It is empty for a script that the game has made from text.
    pub path: String,
    /// The names that lead to an inner class, the outermost first.
    pub inner: Vec<String>,
    /// The `class_name`, the name of an inner class, or else the name of the file, such as `slot.gd`.
    pub name: Option<String>,
}

fn lock() -> MutexGuard<'static, Option<Classes>> {
    CLASSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `outer_paths` are the scripts in which inner classes are looked for.
pub fn start(outer_paths: impl Iterator<Item = String>) {
    *lock() = Some(Classes { outer_paths: outer_paths.collect(), ..Classes::default() });
}

/// The name of the object's script, or else the engine's class.
pub fn class_name(object: &Object) -> String {
    let own = object.get_script().and_then(|script| declaration(&script).name.clone());
    own.unwrap_or_else(|| object.get_class().to_string())
}

pub fn declaration(script: &Gd<Script>) -> Arc<Declaration> {
    let outer_paths = match &*lock() {
        Some(classes) => match classes.by_script.get(&script.instance_id()) {
            Some(known) => return known.clone(),
            None => classes.outer_paths.clone(),
        },
        None => Arc::default(),
    };
    let found = Arc::new(look_up(script, &outer_paths));
    if let Some(classes) = &mut *lock() {
        classes.by_script.insert(script.instance_id(), found.clone());
    }
    found
}

/// Gives a script once it is loaded. A script that another thread is still compiling must not be touched.
pub fn loaded_script(path: &str) -> Option<Gd<Script>> {
    let script = ResourceLoader::singleton().get_cached_ref(path)?.try_cast::<Script>().ok()?;
    script.can_instantiate().then_some(script)
}

fn look_up(script: &Gd<Script>, outer_paths: &[String]) -> Declaration {
    let path = script.get_path().to_string();
    if path.is_empty() && !script.has_source_code() {
        let in_file = |path: &String| {
            let outer = loaded_script(path)?;
            let inner = names_of_inner_class(script, &outer, &outer, 0)?;
            Some(Declaration { path: path.clone(), name: inner.last().cloned(), inner })
        };
        return outer_paths.iter().find_map(in_file).unwrap_or_default();
    }
    let file = path.rsplit('/').next().filter(|file| !file.is_empty() && !file.contains("::")).map(String::from);
    let name = Some(script.get_global_name().to_string()).filter(|name| !name.is_empty()).or(file);
    Declaration { path, inner: Vec::new(), name }
}

/// An inner class is a constant of the class around it. So is another name for it, which the source tells apart.
fn names_of_inner_class(
    wanted: &Gd<Script>,
    around: &Gd<Script>,
    file: &Gd<Script>,
    depth: usize,
) -> Option<Vec<String>> {
    const DEEPEST: usize = 4;
    around.clone().get_script_constant_map().iter_shared().find_map(|(name, value)| {
        let class = value.try_to::<Gd<Script>>().ok().filter(|class| class.get_path().is_empty() && depth < DEEPEST)?;
        let rest = if class == *wanted { Vec::new() } else { names_of_inner_class(wanted, &class, file, depth + 1)? };
        let (name, source) = (name.to_string(), file.get_source_code().to_string());
        let words: Vec<_> =
            source.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty()).collect();
        words.windows(2).any(|pair| pair == ["class", name.as_str()]).then(|| [vec![name], rest].concat())
    })
}
