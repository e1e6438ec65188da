//! The rewritten scripts of this game, and how far the engine has got with each. Any thread may load one, so the lock is
//! never held during a call that may load or compile.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use godot::classes::GDScript;
use godot::global::Error as Outcome;
use godot::prelude::*;
use theatre_gdscript::Script;
use theatre_instrument::{Instrumented, Instrumenter, Passes};

use super::bypass;
use super::check::{self, Candidate, Verdict};
use super::{compiler, file_of, placeholders, read_text, without_byte_order_mark};
use crate::globals::{Guard, SHARED};
use crate::startup;

/// The rewritten scripts by their paths.
pub(super) type Rewritten = BTreeMap<String, Instrumented>;

fn registry() -> Guard<Registry> {
    SHARED.rewritten_scripts.lock()
}

#[derive(Default)]
struct Registry {
    /// A script's number is its place here.
    entries: Vec<Entry>,
    numbers: HashMap<String, usize>,
    /// The files that are a rewritten script, or hold one.
    files: HashSet<String>,
    /// The scenes and resources with a script in them that some script preloads.
    preloaded: HashSet<String>,
    /// Only a game under the editor's debugger needs these, for the scripts that the editor reloads.
    reloading: Option<(Instrumenter, Passes<'static>)>,
    root: PathBuf,
    has_looked_for_changes: bool,
}

struct Entry {
    path: String,
    rewritten: Instrumented,
    /// The size and the time of the file, when it last had the original text.
    stamp: Option<(u64, SystemTime)>,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    /// The engine has no script object with the rewritten text.
    Idle,
    /// This script has the rewritten text as its source, which the compiler has yet to parse.
    Waiting(InstanceId),
    /// This script has its original source back, at this address. A reload from the file gives it another address.
    Compiled(InstanceId, usize),
}

/// Gives each rewritten text to the shallow script of its file. Returns false if the engine has no shallow script for
/// any script that it accepts, which means that this method does not work in its version.
pub(super) fn open(
    scripts: Rewritten,
    preloaded: HashSet<String>,
    reloading: Option<(Instrumenter, Passes<'static>)>,
) -> bool {
    let paths: Vec<_> = scripts.keys().cloned().collect();
    let entry = |(path, rewritten)| Entry { path, rewritten, stamp: None, state: State::Idle };
    *registry() = Registry {
        entries: scripts.into_iter().map(entry).collect(),
        numbers: paths.iter().cloned().zip(0..).collect(),
        files: paths.iter().map(|path| file_of(path).to_owned()).collect(),
        preloaded,
        reloading,
        root: startup::project_dir(),
        has_looked_for_changes: true,
    };
    let give_texts = || {
        let (mut has_any, mut without) = (false, Vec::new());
        for (number, path) in paths.iter().enumerate().filter(|(_, path)| path.ends_with(".gd")) {
            match compiler::shallow(path) {
                Some(mut script) => {
                    give_rewritten_source(number, &mut script);
                    has_any = true;
                }
                None => {
                    compiler::forget(path);
                    without.push(number);
                }
            }
        }
        let compiles = |number: &usize| {
            let original = registry().entries[*number].rewritten.original.clone();
            let is_accepted = placeholders::with_placeholders(|| compiler::accepts(&paths[*number], &original));
            compiler::forget(&paths[*number]);
            is_accepted
        };
        has_any || !without.iter().any(compiles)
    };
    compiler::without_error_log(give_texts).unwrap_or(false)
}

/// Restores every original source, because a script that is still waiting would not compile without the loader.
pub(super) fn close() {
    let count = registry().entries.len();
    (0..count).for_each(restore_source);
}

/// Whether the loader has to handle a load of this file. Any script may need one that is waiting, so the first load of
/// a script in each frame also looks for files that have changed.
pub(super) fn is_wanted(path: &str) -> bool {
    let (is_rewritten, is_due) = {
        let mut registry = registry();
        let is_rewritten = registry.files.contains(path);
        let may_compile = is_rewritten || path.ends_with(".gd");
        (is_rewritten, may_compile && !std::mem::replace(&mut registry.has_looked_for_changes, true))
    };
    if is_due {
        drop_changed(|entry, stamp| std::mem::replace(&mut entry.stamp, stamp) != stamp || stamp.is_none());
    }
    is_rewritten
}

pub(in crate::replay) fn frame_ended() {
    registry().has_looked_for_changes = false;
}

pub(in crate::replay) fn pack_loaded() {
    drop_changed(|_, _| true);
}

pub(super) fn is_preloaded(file: &str) -> bool {
    registry().preloaded.contains(file)
}

/// The number of the script at `path`, if it has been rewritten from this very source.
pub(super) fn find_script_number(path: &str, source: &str) -> Option<usize> {
    let registry = registry();
    registry.numbers.get(path).copied().filter(|number| registry.entries[*number].rewritten.original == source)
}

/// Runs before the engine loads a script's file. A load that ignores the cache would compile the file's text, so this
/// function does such a load itself.
pub(super) fn load_file(path: &str, ignores_cache: bool) -> Option<Gd<GDScript>> {
    let number = *registry().numbers.get(path)?;
    if !is_unchanged(number) || !ignores_cache {
        return None;
    }
    let state = registry().entries[number].state;
    let (State::Waiting(id) | State::Compiled(id, _)) = state else { return None };
    let mut script = Gd::try_from_instance_id(id).ok()?;
    let is_compiled = compile(number, &mut script);
    if !compiler::is_loaded(path) {
        script.set_path_cache("");
        script.take_over_path(path);
    }
    is_compiled.then_some(script)
}

/// Compiles `script` from the rewritten text now, and says whether that worked.
pub(super) fn compile(number: usize, script: &mut Gd<GDScript>) -> bool {
    give_rewritten_source(number, script);
    let outcome = script.reload_ex().keep_state(true).done();
    restore_source(number);
    outcome == Outcome::OK
}

/// Recompiles a script that is not the one in the engine's cache, unless that would run its static initializer again.
pub(super) fn compile_copy(number: usize, script: &mut Gd<GDScript>) {
    let (original, rewritten) = (script.get_source_code(), registry().entries[number].rewritten.clone());
    if rewritten.has_static_initializer {
        return;
    }
    script.set_source_code(&rewritten.text());
    script.reload_ex().keep_state(true).done();
    script.set_source_code(&original);
}

pub(super) fn restore_source(number: usize) {
    let mut registry = registry();
    if let Some(entry) = registry.entries.get_mut(number)
        && let State::Waiting(id) = entry.state
        && let Ok(mut script) = Gd::<GDScript>::try_from_instance_id(id)
    {
        script.set_source_code(&entry.rewritten.original);
        entry.state = State::Compiled(id, source_address(&script));
    }
}

/// Adapts the scripts that the editor has reloaded. It skips one with a static initializer, which would run again.
pub(super) fn adapt_reloaded() {
    let reloaded = |(number, entry): (usize, &mut Entry)| {
        let State::Compiled(id, address) = entry.state else { return None };
        let script = Gd::<GDScript>::try_from_instance_id(id).ok().filter(|it| source_address(it) != address)?;
        entry.state = State::Compiled(id, source_address(&script));
        Some((number, entry.path.clone(), script))
    };
    let reloaded: Vec<_> = registry().entries.iter_mut().enumerate().filter_map(reloaded).collect();
    for (number, path, mut script) in reloaded {
        SHARED.has_reloaded_script.store(true, Relaxed);
        let original = Script::new(&path, script.get_source_code().to_string());
        // The game may have set a source of its own, which it has not asked to be compiled.
        let is_of_file = !path.ends_with(".gd") || read_source(&path).as_deref() == Some(original.source());
        let rewritten = registry().reloading.as_ref().and_then(|(it, passes)| it.instrument(&original, *passes));
        let Some(rewritten) = rewritten.filter(|it| is_of_file && !it.has_static_initializer) else { continue };
        let candidate = Candidate { script: &original, rewritten };
        if compiler::without_error_log(|| check::judge(&candidate)) == Some(Verdict::Accepted) {
            registry().entries[number].rewritten = candidate.rewritten;
            compile(number, &mut script);
        }
    }
}

fn give_rewritten_source(number: usize, script: &mut Gd<GDScript>) {
    let entry = &mut registry().entries[number];
    script.set_source_code(&entry.rewritten.text_for_cache(&placeholders::address(Some(number))));
    entry.state = State::Waiting(script.instance_id());
}

/// Drops the rewritten text of each waiting script whose file has changed. It reads a file only if `may_differ`, which
/// is given the file's size and time, returns true.
fn drop_changed(may_differ: impl Fn(&mut Entry, Option<(u64, SystemTime)>) -> bool) {
    let mut registry = registry();
    let (root, mut numbers) = (registry.root.clone(), Vec::new());
    for (number, entry) in registry.entries.iter_mut().enumerate() {
        if matches!(entry.state, State::Waiting(_)) && entry.path.ends_with(".gd") {
            let file = root.join(entry.path.trim_start_matches("res://")).metadata();
            if may_differ(entry, file.and_then(|file| Ok((file.len(), file.modified()?))).ok()) {
                numbers.push(number);
            }
        }
    }
    drop(registry);
    numbers.into_iter().for_each(|number| _ = is_unchanged(number));
}

/// Whether the file still has the text that was rewritten. If not, a script that is waiting runs as the file has it.
fn is_unchanged(number: usize) -> bool {
    let path = registry().entries[number].path.clone();
    let (source, mut registry) = (read_source(&path), registry());
    let entry = &mut registry.entries[number];
    if source.as_ref() == Some(&entry.rewritten.original) {
        return true;
    }
    bypass::report(&path, bypass::REPLACED);
    if let State::Waiting(id) = entry.state {
        entry.state = State::Idle;
        drop(registry);
        match Gd::<GDScript>::try_from_instance_id(id) {
            // The cache and this function hold two references. A third comes from a script that is being compiled.
            Ok(mut script) if script.get_reference_count() > 2 => script.set_source_code(&source.unwrap_or_default()),
            _ => compiler::forget(&path),
        }
    }
    false
}

fn read_source(path: &str) -> Option<String> {
    read_text(path).map(without_byte_order_mark)
}

/// The engine's strings share their characters, so each copy of a source has the same address.
fn source_address(script: &Gd<GDScript>) -> usize {
    script.get_source_code().chars().as_ptr().addr()
}
