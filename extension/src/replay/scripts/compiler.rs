//! Drives GDScript's compiler and its cache of scripts through the engine's public API.
//!
//! The cache holds a *shallow* script for each one that another names but that is not compiled yet. When that script is
//! needed later, the engine compiles the `source_code` that the shallow script has at that moment.

use std::thread;

use godot::classes::{Engine, GDScript, ResourceLoader};
use godot::global::Error as Outcome;
use godot::prelude::*;
use theatre_instrument::with_late_error;

/// The compiler recurses through the scripts that a script names.
const STACK_BYTES: usize = 32 << 20;

pub(super) fn is_loaded(path: &str) -> bool {
    ResourceLoader::singleton().has_cached(path)
}

/// Runs `work` while errors are not logged, and on a thread of its own, where a parse error does not stop the game in
/// the editor's debugger. It must not be called while a script is being compiled, since it waits for that thread.
pub(super) fn without_error_log<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    let mut engine = Engine::singleton();
    let was_printing = engine.is_printing_error_messages();
    engine.set_print_error_messages(false);
    let builder = thread::Builder::new().name("theatre-scripts".into()).stack_size(STACK_BYTES);
    let result = thread::scope(|scope| builder.spawn_scoped(scope, work).ok()?.join().ok());
    engine.set_print_error_messages(was_printing);
    result
}

/// The shallow script of a file. `None` if the file does not parse, or if its base class is not found.
pub(super) fn shallow(path: &str) -> Option<Gd<GDScript>> {
    // The engine compiles what a script preloads, unless that script has no path.
    let mut holder = scratch("", &format!("const SCRIPT: GDScript = preload({})", serde_json::Value::from(path)));
    holder.reload();
    let mut script: Gd<GDScript> = holder.get_script_constant_map().get("SCRIPT")?.try_to().ok()?;
    if is_loaded(path) {
        // An engine that lists a shallow script among the loaded resources would hand it to the game uncompiled.
        Resource::new_gd().take_over_path(path);
        script.set_path_cache(path);
    }
    Some(script)
}

/// Drops the shallow script of `path` from the cache, and what has been parsed of its file.
pub(super) fn forget(path: &str) {
    scratch(path, "").set_path("");
}

/// Whether `text` parses and passes the type checks as the script at `path`. That loads what it preloads.
pub(super) fn accepts(path: &str, text: &str) -> bool {
    let mut script = scratch(path, &with_late_error(text));
    let outcome = script.reload();
    script.set_path_cache("");
    outcome == Outcome::ERR_COMPILATION_FAILED
}

/// A script that is not among the loaded resources, though it has a path.
fn scratch(path: &str, source: &str) -> Gd<GDScript> {
    let mut script = GDScript::new_gd();
    script.set_path_cache(path);
    script.set_source_code(source);
    script
}
