//! Brings what the editor holds in memory up to date with a file.

use std::fs;

use godot::classes::object::ConnectFlags;
use godot::classes::resource::DeepDuplicateMode;
use godot::classes::resource_loader::CacheMode;
use godot::classes::{
    EditorExportPlatformExtension, EditorFileSystem, EditorInterface, EditorPlugin, ResourceLoader, ResourceSaver,
    ResourceUid, Script,
};
use godot::prelude::*;
use theatre_engine::value::{on_disk, stored_values};
use theatre_schema::{Replacement, Result};
use theatre_text::Content;

use crate::pending::evict;
use crate::relocation::{Move, is_binned};
use crate::steps::reset;
use crate::{buses, files, links, open_editor, scratch, settings};

pub(crate) fn file_system() -> Gd<EditorFileSystem> {
    let files = EditorInterface::singleton().get_resource_filesystem();
    files.expect("a running editor has a file system")
}

/// Starts a scan. `done` runs once the editor has also imported what it found, which is after the scan's own end.
pub(crate) fn scan_then(done: impl Fn() + 'static) {
    let done = Callable::from_fn("scanned", move |_| done());
    file_system().connect_flags("sources_changed", &done, ConnectFlags::ONE_SHOT);
    file_system().scan();
}

pub(crate) fn is_scene(path: &str) -> bool {
    matches!(scratch::extension(path).as_str(), "tscn" | "scn")
}

/// Whether the editor holds the resource at `path`, with other contents than `on_disk`.
pub(crate) fn differs_in_editor(path: &str, on_disk: &Gd<Resource>) -> Result<bool> {
    // Serialising the editor's own object would clear its edited flag, and the user's next save would skip it.
    let content = |resource: &Gd<Resource>| {
        let copy = resource.duplicate_resource_ex().deep(DeepDuplicateMode::INTERNAL).done();
        scratch::serialize(&copy).map(|text| Content::of(&text))
    };
    let shown = ResourceLoader::singleton().get_cached_ref(path);
    shown.map_or(Ok(false), |shown| Ok(content(&shown)? != content(on_disk)?))
}

/// Updates the editor after Director has written files. Returns those that need no scan.
pub(crate) fn after_write<'a>(files: &'a [Replacement], moves: &[Move], interactive: bool) -> Vec<&'a str> {
    let is_shown_stale = |file: &&Replacement| interactive && is_scene(&file.path) && !file.backdate;
    let scenes: Vec<_> = files.iter().filter(is_shown_stale).map(|file| file.path.clone()).collect();
    let reload_scenes = move || scenes.iter().for_each(|scene| open_editor::reload(scene));
    if moves.is_empty() {
        files.iter().for_each(|file| written(file, interactive));
        reload_scenes();
        return files.iter().map(|file| file.path.as_str()).collect();
    }
    // No script may be loaded until all the new places of classes and autoloads are known, which takes a scan.
    follow(moves);
    for file in files.iter().filter(|file| file.path == settings::PATH) {
        settings::apply_changed_values(file.before(), file.after());
    }
    if interactive && files.iter().any(|file| file.path == links::EXPORT_PRESETS) {
        reload_export_presets();
    }
    if interactive {
        scan_then(reload_scenes);
    }
    Vec::new()
}

/// The editor would export with its old filters, and save them again. It reads the presets anew only when its list of
/// platforms has changed, and removing one that it does not have counts as a change.
fn reload_export_presets() {
    let mut plugin = EditorPlugin::new_alloc();
    plugin.remove_export_platform(&EditorExportPlatformExtension::new_gd());
    plugin.free();
}

/// Gives the editor's loaded copies of the moved files their new paths, as the FileSystem dock does.
fn follow(moves: &[Move]) {
    let (loader, mut uids) = (ResourceLoader::singleton(), ResourceUid::singleton());
    let id_of = |path: &String| ResourceSaver::singleton().get_resource_id_for_path(path);
    // All files are looked up first, since one may take the path of another.
    let held: Vec<_> =
        moves.iter().map(|(from, _)| (loader.get_cached_ref(from), open_editor::root_of(from), id_of(from))).collect();
    let imported = files::all_below("res://.godot/imported");
    for ((from, to), (cached, root, id)) in moves.iter().zip(held) {
        if is_binned(to) {
            cached.iter().filter(|it| loader.get_cached_ref(from).as_ref() == Some(it)).for_each(|_| evict(from));
            if uids.has_id(id) {
                uids.remove_id(id);
            }
            continue;
        }
        if uids.has_id(id) {
            uids.set_id(id, to);
        }
        cached.into_iter().for_each(|mut resource| resource.take_over_path(to));
        root.into_iter().for_each(|mut root| root.set_scene_file_path(to));
        // A compiled script keeps its old path as its name, so the next load has to make another.
        if is_scene(to) || scratch::extension(to) == "gd" {
            evict(to);
        }
        // The imported output is still valid, so it is renamed to save an import.
        let [old, new] = [from, to].map(|asset| files::import_base(asset));
        for (path, ending) in imported.iter().filter_map(|path| Some((path, path.strip_prefix(&old)?))) {
            let _ = fs::rename(on_disk(path), on_disk(&format!("{new}{ending}")));
        }
    }
}

/// A headless editor updates its file list only if the header, which has the uid, has changed.
fn written(file: &Replacement, interactive: bool) {
    if let Some(asset) = file.path.strip_suffix(".import") {
        return file_system().reimport_files(&[GString::from(asset)].into());
    }
    if file.path.ends_with(".uid") {
        return;
    }
    if file.path == settings::PATH {
        return settings::apply_changes(file.before(), file.after());
    }
    let first_line =
        |bytes: &Option<Vec<u8>>| (bytes.as_ref()).map(|bytes| bytes.split(|b| *b == b'\n').next().map(<[u8]>::to_vec));
    if interactive || first_line(&file.before) != first_line(&file.after) {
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
    let Ok(bytes) = scratch::read(path) else { return evict(path) };
    match cached {
        // Instances compare themselves with the scene state that they came from, so it must not change in place.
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
        Some(mut cached) if !files::is_imported(path) => match scratch::load_copy(path, &bytes) {
            Ok((fresh, _)) if fresh.get_class() == cached.get_class() => {
                reset(&mut cached);
                for (name, value) in stored_values(&fresh) {
                    cached.set(&name, &value);
                }
                cached.emit_changed();
            }
            _ => evict(path),
        },
        _ => {}
    }
}

/// Updates the uid of a changed file. A scan neither reads a changed `.uid` file nor forgets a former uid.
pub(crate) fn update_uid(path: &str) {
    let source = files::owner_of(path);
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
