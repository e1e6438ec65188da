//! A resource loader in front of the engine's own. It sees every load, and leaves nearly all of them to the engine.

use godot::classes::resource_loader::CacheMode;
use godot::classes::{IResourceFormatLoader, ResourceFormatLoader, ResourceLoader};
use godot::prelude::*;

use super::placeholders::{SCHEME, expect_load, placeholder};
use super::{built_in, compiler, registry};

/// The loader is removed when this is dropped.
pub(super) struct Installed(Gd<ResourceFormatLoader>);

#[derive(GodotClass)]
#[class(init, tool, internal, base = ResourceFormatLoader)]
struct TheatreScriptLoader;

impl Installed {
    pub(super) fn new() -> Self {
        let loader = TheatreScriptLoader::new_gd().upcast();
        ResourceLoader::singleton().add_resource_format_loader_ex(&loader).at_front(true).done();
        Self(loader)
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        registry::close();
        ResourceLoader::singleton().remove_resource_format_loader(&self.0);
    }
}

#[godot_api]
impl IResourceFormatLoader for TheatreScriptLoader {
    fn recognize_path(&self, path: GString, class: StringName) -> bool {
        let is_placeholder = expect_load(class);
        let path = path.to_string();
        is_placeholder || path.starts_with(SCHEME) || registry::is_wanted(&path)
    }

    fn exists(&self, path: GString) -> bool {
        path.begins_with(SCHEME)
    }

    fn get_resource_type(&self, path: GString) -> GString {
        let path = path.to_string();
        let Some(number) = path.strip_prefix(SCHEME) else { return GString::new() };
        if let Ok(number) = number.parse() {
            registry::restore_source(number);
        }
        compiler::address_requested(&path);
        "Resource".into()
    }

    fn get_resource_uid(&self, _path: GString) -> i64 {
        -1
    }

    /// If this returns null, the engine asks its next loader.
    fn load(&self, path: GString, _original_path: GString, _use_sub_threads: bool, cache_mode: i32) -> Variant {
        let (path, mode) = (path.to_string(), CacheMode::from_ord(cache_mode));
        let ignores_cache = mode == CacheMode::IGNORE || mode == CacheMode::IGNORE_DEEP;
        let loaded = if path.starts_with(SCHEME) {
            Some(Resource::new_gd())
        } else if let Some(placeholder) = placeholder() {
            Some(placeholder)
        } else if path.ends_with(".gd") {
            registry::load_file(&path, ignores_cache).map(Gd::upcast)
        } else if ignores_cache {
            built_in::load_uncached(&path, mode)
        } else {
            if mode == CacheMode::REUSE {
                built_in::compile_ahead(&path);
            }
            None
        };
        loaded.to_variant()
    }
}
