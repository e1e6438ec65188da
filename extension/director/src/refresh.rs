//! Brings what the editor holds in memory up to date with a file.

use godot::classes::resource::DeepDuplicateMode;
use godot::classes::resource_loader::CacheMode;
use godot::classes::{EditorFileSystem, EditorInterface, ResourceLoader, ResourceSaver, ResourceUid, Script};
use godot::prelude::*;
use theatre_schema::{Replacement, Result};
use theatre_shared::value::on_disk;
use theatre_text::Content;

use crate::pending::evict;
use crate::steps::stored_values;
use crate::{buses, open_editor, scratch, settings};

pub(crate) fn file_system() -> Gd<EditorFileSystem> {
    let files = EditorInterface::singleton().get_resource_filesystem();
    files.expect("a running editor has a file system")
}

pub(crate) fn is_scene(path: &str) -> bool {
    matches!(scratch::extension(path).as_str(), "tscn" | "scn")
}

/// Whether the editor holds the resource at `path`, with other contents than `on_disk`.
pub(crate) fn is_shown_otherwise(path: &str, on_disk: &Gd<Resource>) -> Result<bool> {
    // Serialising the person's own object would clear the mark by which their Ctrl+S saves it.
    let content = |resource: &Gd<Resource>| {
        let copy = resource.duplicate_resource_ex().deep(DeepDuplicateMode::INTERNAL).done();
        scratch::text_of(&copy).map(|text| Content::of(&text))
    };
    let shown = ResourceLoader::singleton().get_cached_ref(path);
    shown.map_or(Ok(false), |shown| Ok(content(&shown)? != content(on_disk)?))
}

/// After a write by Director. Only a person needs the file system dock redrawn for every one.
pub(crate) fn written(file: &Replacement, attended: bool) {
    if file.path == settings::PATH {
        let [before, after] = [&file.before, &file.after].map(|b| b.as_deref().unwrap_or_default());
        return settings::adopt(before, after);
    }
    let first_line =
        |bytes: &Option<Vec<u8>>| (bytes.as_ref()).map(|bytes| bytes.split(|b| *b == b'\n').next().map(<[u8]>::to_vec));
    if attended || first_line(&file.before) != first_line(&file.after) {
        file_system().update_file(&file.path);
    }
    reload(&file.path);
}

pub(crate) fn reload(path: &str) {
    if buses::is_layout(path) {
        buses::reload();
    }
    let mut loader = ResourceLoader::singleton();
    let cached = loader.get_cached_ref(path);
    if cached.is_none() && !is_scene(path) {
        return;
    }
    let Ok(bytes) = scratch::read(path) else {
        return evict(path);
    };
    match cached {
        // Instances compare themselves with the state that they came from, so that has to stay.
        _ if is_scene(path) => {
            evict(path);
            if open_editor::root_of(path).is_none()
                && let Ok(text) = scratch::parse(path, &bytes)
            {
                text.sub_resource_ids().for_each(|id| evict(&format!("{path}::{id}")));
            }
        }
        Some(script) if script.is_class("Script") => {
            let source = script.cast::<Script>().get_source_code().to_string();
            if source.as_bytes() != bytes {
                // For a script this compiles the file again into the same object.
                loader.load_ex(path).cache_mode(CacheMode::IGNORE).done();
            }
        }
        // The engine's own reload keeps a value that the file no longer has.
        Some(mut cached) if !on_disk(&format!("{path}.import")).exists() => match scratch::load_copy(path, &bytes) {
            Ok((fresh, _)) if fresh.get_class() == cached.get_class() => {
                cached.reset_state();
                for (name, value) in stored_values(&fresh.upcast()) {
                    cached.set(&name, &value);
                }
                cached.emit_changed();
            }
            _ => evict(path),
        },
        _ => {}
    }
}

/// After `path` has changed. A scan adds no uid from a changed `.uid` file, and forgets none that a file has given up.
pub(crate) fn uid(path: &str) {
    let source = path.strip_suffix(".uid").or(path.strip_suffix(".import")).unwrap_or(path);
    let known = ResourceSaver::singleton().get_resource_id_for_path(source);
    if known < 0 || !on_disk(source).is_file() {
        return;
    }
    let stated = ResourceLoader::singleton().get_resource_uid(source);
    if stated >= 0 && stated != known {
        file_system().update_file(source);
        let mut uids = ResourceUid::singleton();
        if uids.has_id(known) && uids.get_id_path(known) == source {
            uids.remove_id(known);
        }
    }
}
