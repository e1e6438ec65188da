//! Has the engine compile scripts from rewritten text: adapted, and with probes in a traced game.
//!
//! No file changes, and a script's `source_code` is the rewritten text only until the compiler has parsed it. So
//! whatever a game reads, copies or saves is the text as it was written.
//!
//! A pack of rewritten files would be simpler, but mounting one changes what `res://` answers. So Theatre uses
//! GDScript's own cache. It has the engine create each file's uncompiled script object, and sets the rewritten text as
//! its source. That text preloads an address that only Theatre's loader knows. The engine requests the address as soon
//! as it has parsed the text, and the loader then restores the original source.
//!
//! A script whose file changes, or that a pack replaces, between the game's start and the script's load runs as
//! written. So does one that the game compiles itself, as `reload()` and `duplicate()` do.

mod built_in;
mod bypass;
mod check;
mod compiler;
mod loader;
mod placeholders;
mod registry;

use std::collections::HashMap;
use std::fs;

use godot::classes::{EngineDebugger, FileAccess, SceneTree};
use godot::prelude::*;
use theatre_instrument::adapt::guards::Guards;
use theatre_instrument::adapt::{Adapter, ScriptText, not_adapted, preloaded_holders, scripts_in};
use theatre_schema::launch::ProbeFiles;
use theatre_schema::{ClipRow, Launch};
use theatre_storage::store::Store;

pub(crate) use self::bypass::listen_for_bypasses;
use self::check::Candidate;
use self::loader::Installed;
pub(super) use self::registry::{frame_ended, pack_mounted};
use crate::startup;

/// Scripts are rewritten until it is dropped.
pub(super) struct Scripts {
    pub(super) randomizes: bool,
    /// The engine could not be made to compile any rewritten text.
    pub(super) has_failed: bool,
    /// The paths of those that did not compile once adapted.
    pub(super) unadapted: Vec<String>,
    _loader: Installed,
}

impl Scripts {
    /// `files` are the paths and texts of the scripts, and of the scenes and resources that hold one.
    pub(super) fn rewrite(
        files: &[(String, String)],
        launch: Option<&Launch>,
        guards: Guards,
        store: &Store,
        clip: &mut ClipRow,
    ) -> Self {
        let _loader = Installed::new();
        let probes = launch.and_then(|launch| launch.probes());
        let mut scripts: Vec<_> =
            files.iter().flat_map(|(path, text)| scripts_in(&format!("res://{path}"), text)).collect();
        let mut probed = probes.map(|files| read_probed(files, &mut scripts)).unwrap_or_default();
        let adapter = Adapter::of(scripts.iter().map(|it| it.source.as_str())).guarding(guards, !clip.scripts_adapted);

        let (mut randomizes, mut candidates) = (false, Vec::new());
        for ScriptText { path, source, .. } in &scripts {
            let Some(adapted) = adapter.adapt(source) else { continue };
            randomizes |= adapted.randomizes && path.ends_with(".gd") && !path.starts_with("res://addons/");
            if !compiler::is_loaded(path) {
                candidates.push(Candidate { path, original: source, adapted: adapted.text });
            } else if adapted.is_needed {
                clip.replay_doubts.push(format!(
                    "{path} was loaded before Theatre, so its clock and its chance were not recorded. \
                     Make StageRuntime the first autoload."
                ));
            }
        }
        let refused = |candidates: &[Candidate]| {
            check::refused(candidates, &scripts, store, clip.code.as_deref(), probes.is_none())
        };
        let unadapted = refused(&candidates);

        // A script that does not compile once adapted keeps its guards, if it compiles with them or must not run without.
        let guarding = adapter.clone().guarding(guards, true);
        let (failed, mut candidates): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|it| unadapted.iter().any(|path| path == it.path));
        let guarded: Vec<_> = failed
            .into_iter()
            .filter_map(|it| Some(Candidate { adapted: guarding.adapt(it.original)?.text, ..it }))
            .collect();
        let unguarded = if guards.are_only_barrier() { Vec::new() } else { refused(&guarded) };
        candidates.extend(guarded.into_iter().filter(|it| unguarded.iter().all(|path| path != it.path)));

        for path in probed.keys().filter(|path| compiler::is_loaded(path)) {
            bypass::report(path, "it was loaded before Theatre");
        }
        let mut adapted: HashMap<_, _> = candidates.into_iter().map(|it| (it.path.to_owned(), it.adapted)).collect();
        let rewrite = |script: ScriptText| {
            let adapter = if unadapted.contains(&script.path) { &guarding } else { &adapter };
            let text = match (adapted.remove(&script.path), probed.remove(&script.path)) {
                (Some(_), Some(probed)) => adapter.adapt(&probed).map_or(probed, |adapted| adapted.text),
                (adapted, probed) => adapted.or(probed)?,
            };
            Some((script, text))
        };
        let preloaded = preloaded_holders(files, &scripts).map(|path| format!("res://{path}")).collect();
        let rewritten = scripts.into_iter().filter(|script| !compiler::is_loaded(&script.path)).filter_map(rewrite);
        let has_failed = !registry::open(rewritten.collect(), preloaded, adapter.clone());
        if has_failed {
            if probes.is_some() {
                startup::refuse("cannot put probes into scripts with this version of Godot.");
            }
            clip.scripts_adapted = false;
            clip.replay_doubts.push("Its scripts could not be adapted with this version of Godot.".into());
        }
        clip.replay_doubts.extend(unadapted.iter().map(|path| not_adapted(path)));
        Self { randomizes, has_failed, unadapted, _loader }
    }
}

/// The editor has scripts reloaded from their files between two frames. They are adapted again before the next one.
pub(super) fn follow_reloads(tree: &Gd<SceneTree>) {
    if EngineDebugger::singleton().is_active() {
        for signal in ["physics_frame", "process_frame"] {
            tree.clone().connect(signal, &Callable::from_fn("Theatre", |_| registry::adapt_reloaded()));
        }
    }
}

/// Reads a file of the project, by its path there.
pub(super) fn read(path: &str) -> Option<(String, String)> {
    Some((path.to_owned(), read_text(&format!("res://{path}"))?))
}

/// Through the engine, since the game may have mounted a pack.
fn read_text(path: &str) -> Option<String> {
    let bytes = FileAccess::file_exists(path).then(|| FileAccess::get_file_as_bytes(path))?;
    String::from_utf8(bytes.to_vec()).ok()
}

/// The texts with probes, by their scripts' paths. Adds to `scripts` those of them that it lacks.
fn read_probed(files: &ProbeFiles, scripts: &mut Vec<ScriptText>) -> HashMap<String, String> {
    let read = fs::read(&files.sources).and_then(|json| Ok(serde_json::from_slice::<HashMap<String, String>>(&json)?));
    // Without its probes, the game would seem to have run no code.
    let texts = read.unwrap_or_else(|cause| startup::refuse(&format!("could not read its probes: {cause}")));
    let probed = texts.iter().flat_map(|(path, text)| scripts_in(path, text));
    let probed = probed.map(|script| (script.path, script.source)).collect();
    for path in texts.keys() {
        if !scripts.iter().any(|script| file_of(&script.path) == path) {
            scripts.extend(read_text(path).iter().flat_map(|text| scripts_in(path, text)));
        }
    }
    probed
}

/// The file that is the script, or that holds it.
fn file_of(script: &str) -> &str {
    script.split_once("::").map_or(script, |(file, _)| file)
}
