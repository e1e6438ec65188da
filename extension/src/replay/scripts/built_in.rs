//! Compiles the scripts that are built into a text scene or resource from their rewritten text.
//!
//! A built-in script runs as written if it is loaded with `CACHE_MODE_REPLACE`, or with `CACHE_MODE_IGNORE` when it has
//! static variables. It also runs as written if a threaded load reaches its scene first and some script preloads that
//! scene.

use std::collections::HashSet;

use godot::classes::resource_loader::CacheMode;
use godot::classes::{GDScript, ResourceLoader, WorkerThreadPool};
use godot::global::str_to_var;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use theatre_text::Document;

use super::{compiler, read_text, registry};
use crate::globals::SHARED;

/// Compiles the file's scripts just before the engine loads it. The engine then uses them, since they are already loaded.
pub(super) fn compile_ahead(file: &str) {
    let Some(document) = read_text(file).and_then(|text| Document::parse(&text).ok()) else { return };
    // The engine also loads the file's external scripts first. One that preloads this file can get it only during this load.
    let mut loader = ResourceLoader::singleton();
    for path in document.dependencies(file).into_iter().map(|dependency| dependency.path) {
        if path.ends_with(".gd") && !compiler::is_loaded(&path) && loader.exists(&path) {
            if would_wait_for_itself(file) {
                return;
            }
            loader.load(&path);
        }
    }
    for built_in in document.built_in_scripts() {
        let path = format!("{file}::{}", built_in.id);
        let Some(number) = registry::find_script_number(&path, &built_in.source) else { continue };
        let mut properties = document.sub_resource_entries(&built_in.id);
        properties.retain(|(key, _)| *key != "script/source");
        // Only the engine's loader can resolve a value that is another resource of the file.
        if compiler::is_loaded(&path) || properties.iter().any(|(_, value)| value.contains("Resource(")) {
            continue;
        }
        let mut script = GDScript::new_gd();
        script.set_path(&path);
        script.set_scene_unique_id(&built_in.id);
        registry::compile(number, &mut script);
        for (key, value) in properties {
            script.set(key, &str_to_var(value));
        }
    }
}

/// A load that ignores the cache makes new scripts, which can only be compiled again afterwards.
pub(super) fn load_uncached(file: &str, mode: CacheMode) -> Option<Gd<Resource>> {
    if SHARED.uncached_loads.lock().iter().any(|passed| passed == file) || would_wait_for_itself(file) {
        return None;
    }
    SHARED.uncached_loads.lock().push(file.into());
    let loaded = ResourceLoader::singleton().load_ex(file).cache_mode(mode).done();
    SHARED.uncached_loads.lock().retain(|passed| passed != file);
    recompile_within(&loaded.to_variant(), file, &mut HashSet::new());
    loaded
}

/// In a threaded load, a load that Theatre asks for is a task of its own. If a script in that task preloads `file`, the
/// engine takes that for a cycle and fails.
fn would_wait_for_itself(file: &str) -> bool {
    WorkerThreadPool::singleton().get_caller_task_id() >= 0 && registry::is_preloaded(file)
}

fn recompile_within(value: &Variant, file: &str, seen: &mut HashSet<InstanceId>) {
    let mut visit = |item: Variant| recompile_within(&item, file, seen);
    match value.get_type() {
        VariantType::ARRAY => value.to::<AnyArray>().iter_shared().for_each(visit),
        VariantType::DICTIONARY => visit(value.call("values", &[])),
        VariantType::OBJECT => {
            let Ok(resource) = value.try_to::<Gd<Resource>>() else { return };
            let path = resource.get_path().to_string();
            if !(path.is_empty() || super::file_of(&path) == file) || !seen.insert(resource.instance_id()) {
                return;
            }
            match resource.try_cast::<GDScript>() {
                Ok(mut script) => {
                    if let Some(number) = registry::find_script_number(&path, &script.get_source_code().to_string()) {
                        registry::compile_copy(number, &mut script);
                    }
                }
                Err(resource) => stored_values(&resource).iter().for_each(|it| recompile_within(it, file, seen)),
            }
        }
        _ => {}
    }
}

/// A script's own variables are left out, since reading one may run its getter.
fn stored_values(resource: &Gd<Resource>) -> Vec<Variant> {
    let is_stored = |property: &VarDictionary| {
        let has = |flag: PropertyUsageFlags| property.at("usage").to::<i64>() as u64 & flag.ord() != 0;
        has(PropertyUsageFlags::STORAGE) && !has(PropertyUsageFlags::SCRIPT_VARIABLE)
    };
    let properties = resource.get_property_list();
    properties.iter_shared().filter(is_stored).map(|it| resource.get(&it.at("name").to_string())).collect()
}
