//! Drives GDScript's compiler and its cache of scripts through the engine's public API.
//!
//! The cache holds a *shallow* script for each one that another names but that is not compiled yet. When that script is
//! needed later, the engine compiles the `source_code` that the shallow script has at that moment.

use std::sync::mpsc;
use std::thread;

use godot::classes::{Engine, GDScript, ResourceLoader};
use godot::global::Error as Outcome;
use godot::prelude::*;
use theatre_instrument::with_late_error;

use crate::globals::Local;

/// The compiler recurses through the scripts that a script names.
const STACK_BYTES: usize = 32 << 20;
const WORK_ADDRESS: &str = "theatre://work";

type Work = Box<dyn FnOnce()>;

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

/// Runs `work` while the engine keeps what it has parsed of these scripts, and of those that they name. The engine drops
/// that whenever no script is being compiled, so `work` runs in the middle of compiling one that preloads them all.
/// It must not call `forget`. This gives `None` if the engine did not get as far as `work`.
pub(super) fn while_parsed<T: 'static>(paths: &[&str], work: impl FnOnce() -> T + 'static) -> Option<T> {
    let (sender, result) = mpsc::channel();
    Local::WorkWhileParsed.set::<Work>(Box::new(move || _ = sender.send(work())));
    let preloads = paths.iter().chain([&WORK_ADDRESS]).enumerate();
    let lines = preloads
        .map(|(number, path)| format!("const C{number}: Resource = preload({})\n", serde_json::Value::from(*path)));
    scratch("", &lines.collect::<String>()).reload();
    Local::WorkWhileParsed.take::<Work>();
    result.try_recv().ok()
}

/// The loader calls this when the compiler asks about an address of Theatre's.
pub(super) fn address_requested(address: &str) {
    if address == WORK_ADDRESS
        && let Some(work) = Local::WorkWhileParsed.take::<Work>()
    {
        work();
    }
}

/// Drops the shallow script of `path` from the cache, and what has been parsed of its file.
pub(super) fn forget(path: &str) {
    scratch(path, "").set_path("");
}

/// Whether `text` parses and passes the type checks as the script at `path`. That loads what it preloads.
pub(super) fn accepts(path: &str, text: &str) -> bool {
    reaches_late_error(path, &with_late_error(text))
}

/// Does the same as `accepts`, for a text that already has its late error.
pub(super) fn reaches_late_error(path: &str, text: &str) -> bool {
    let mut script = scratch(path, text);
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
