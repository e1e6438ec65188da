//! Has the engine compile scripts from the text that `theatre_instrument` makes of them.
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

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use godot::classes::{ClassDb, EngineDebugger, FileAccess, SceneTree};
use godot::prelude::*;
use theatre_gdscript::{Index, Script};
use theatre_instrument::{Instrumenter, Passes, ProbeSelection, not_adapted, string_hash};
use theatre_schema::launch::ProbeFiles;
use theatre_schema::{ClipRow, Launch};
use theatre_storage::store::Store;
use theatre_text::Document;

pub(crate) use self::bypass::listen_for_bypasses;
use self::check::Candidate;
use self::loader::Installed;
pub(super) use self::registry::{frame_ended, pack_loaded};
use crate::{isolation, startup};

/// The engine compiles scripts from their rewritten text until this is dropped.
pub(super) struct Scripts {
    /// Some script of the game has a line that starts with a call of `randomize()`.
    pub(super) randomizes: bool,
    /// The engine could not be made to compile any rewritten text.
    pub(super) has_failed: bool,
    /// The paths of the scripts that Theatre could not parse, or that did not compile once adapted.
    pub(super) unadapted: Vec<String>,
    /// The project's scripts as they were written. Others use this index too, so that no script is parsed twice.
    pub(super) index: Arc<Index>,
    _loader: Installed,
}

impl Scripts {
    /// `files` are the paths and texts of the scripts, and of the scenes and resources that hold one.
    pub(super) fn rewrite(
        files: &[(String, String)],
        launch: Option<&Launch>,
        passes: Passes<'static>,
        store: &Store,
        clip: &mut ClipRow,
    ) -> Self {
        let _loader = Installed::new();
        let mut probes = launch.and_then(Launch::probes).map(read_probe_selection);
        let shared_index = Arc::new(build_index(files, probes.as_ref()));
        let (instrumenter, index) = (Instrumenter::new(shared_index.clone(), class_ancestry), &*shared_index);

        let (mut randomizes, mut candidates) = (false, Vec::new());
        for (script, rewritten) in instrumenter.instrument_all(&Vec::from_iter(index.scripts()), passes) {
            let path = script.path();
            randomizes |= rewritten.randomizes && path.ends_with(".gd") && !path.starts_with("res://addons/");
            if !compiler::is_loaded(path) {
                candidates.push(Candidate { script, rewritten });
            } else if rewritten.affects_replay {
                clip.replay_doubts.push(format!(
                    "{path} was loaded before Theatre, so its clock readings and random seeds were not recorded. \
                     Make StageRuntime the first autoload."
                ));
            }
        }
        let take_refused =
            |candidates: &mut _| check::take_refused(candidates, index, store, clip.code.as_deref(), probes.is_none());
        let refused = take_refused(&mut candidates);
        let unadapted: Vec<_> = refused.iter().map(|it| it.script.path().to_owned()).collect();
        let only_guards = Passes { recording: false, ..passes };
        candidates.extend(with_only_guards(&refused, &instrumenter, only_guards, take_refused));

        let mut rewritten: registry::Rewritten =
            candidates.into_iter().map(|it| (it.script.path().to_owned(), it.rewritten)).collect();
        if let Some(probes) = &mut probes {
            probes.scripts.retain(|path, probed| can_be_probed(path, probed.hash, index));
            // The check has shown which of the other passes each script compiles with.
            let (rest, adapted): (Vec<_>, Vec<_>) = index
                .scripts()
                .filter(|script| probes.scripts.contains_key(script.path()))
                .partition(|script| unadapted.iter().any(|path| path == script.path()));
            let (guarded, plain): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| rewritten.contains_key(it.path()));
            for (scripts, passes) in [(adapted, passes), (guarded, only_guards), (plain, Passes::default())] {
                let probed = instrumenter.instrument_all(&scripts, Passes { probes: Some(probes), ..passes });
                rewritten.extend(probed.into_iter().map(|(script, probed)| (script.path().to_owned(), probed)));
            }
        }
        let preloaded = preloaded_scenes_and_resources(files, index);
        let reloading = EngineDebugger::singleton().is_active().then_some((instrumenter, passes));
        let has_failed = !registry::open(rewritten, preloaded, reloading);
        if has_failed {
            if probes.is_some() {
                startup::refuse("cannot put probes into scripts with this version of Godot.");
            }
            clip.scripts_adapted = false;
            clip.replay_doubts.push("Its scripts could not be adapted with this version of Godot.".into());
        }
        clip.replay_doubts.extend(unadapted.iter().map(|path| not_adapted(path)));
        Self { randomizes, has_failed, unadapted, index: shared_index, _loader }
    }
}

/// A script that cannot be adapted keeps its guards if it compiles with them. Where they are a hidden game's only
/// barrier, it keeps them in any case, unless the parser could not read it and so may have put them in the wrong places.
fn with_only_guards<'a>(
    refused: &[Candidate<'a>],
    instrumenter: &Instrumenter,
    passes: Passes,
    take_refused: impl Fn(&mut Vec<Candidate<'a>>) -> Vec<Candidate<'a>>,
) -> Vec<Candidate<'a>> {
    let (mut guarded, mut optional) = (Vec::new(), Vec::new());
    for script in refused.iter().map(|it| it.script) {
        let Some(mut rewritten) = instrumenter.instrument(script, passes) else { continue };
        let has_syntax_error = std::mem::take(&mut rewritten.has_syntax_error);
        if has_syntax_error {
            isolation::note_unguarded(script.path());
        }
        let list = if passes.guards.are_only_barrier() && !has_syntax_error { &mut guarded } else { &mut optional };
        list.push(Candidate { script, rewritten });
    }
    let unguarded = take_refused(&mut optional).into_iter().filter(|it| it.script.error().is_none());
    unguarded.for_each(|it| isolation::note_unguarded(it.script.path()));
    guarded.into_iter().chain(optional).collect()
}

/// Whether the game can still get probes into the text that the server has numbered. If not, this reports the reason.
fn can_be_probed(path: &str, hash: u32, index: &Index) -> bool {
    let reason = match index.script(path) {
        _ if compiler::is_loaded(path) => "it was loaded before Theatre",
        Some(script) if string_hash(script.source()) == hash => return true,
        _ => bypass::REPLACED,
    };
    bypass::report(path, reason);
    false
}

/// Indexes the files, the project's autoloads, and any script with probes that is not among the files.
fn build_index(files: &[(String, String)], probes: Option<&ProbeSelection>) -> Index {
    let listed: HashSet<_> = files.iter().map(|(path, _)| path.as_str()).collect();
    let probed = probes.iter().flat_map(|it| it.scripts.keys()).map(|path| file_of(path).trim_start_matches("res://"));
    let unlisted = probed.chain(["project.godot"]).filter(|path| !listed.contains(path)).filter_map(read);
    let all = files.iter().cloned().chain(unlisted);
    Index::new(all.map(|(path, text)| (format!("res://{path}"), without_byte_order_mark(text))))
}

fn class_ancestry(class: &str) -> Vec<String> {
    let classes = ClassDb::singleton();
    let first = Some(StringName::from(class)).filter(|class| classes.class_exists(class));
    let parent = |class: &StringName| Some(classes.get_parent_class(class)).filter(|parent| !parent.is_empty());
    std::iter::successors(first, parent).map(|class| class.to_string()).collect()
}

/// The scenes and resources with a built-in script that some script may preload, by their file name or their uid.
fn preloaded_scenes_and_resources(files: &[(String, String)], index: &Index) -> HashSet<String> {
    let is_preloaded = |(path, text): &&(String, String)| {
        let uid = Document::parse_head(text).ok().and_then(|head| head.uid());
        path.rsplit('/').next().into_iter().chain(uid.as_deref()).any(|name| {
            let nodes = index.scripts().filter(|script| script.source().contains(name)).flat_map(Script::nodes);
            let mut preloads = nodes.filter_map(|node| node.as_call()).filter(|call| call.name == "preload");
            preloads.any(|call| {
                call.arguments.iter().any(|it| index.constant_string(*it).is_some_and(|it| it.ends_with(name)))
            })
        })
    };
    let holders = files.iter().filter(|(path, _)| !path.ends_with(".gd"));
    holders.filter(is_preloaded).map(|(path, _)| format!("res://{path}")).collect()
}

/// The editor makes a running game reload scripts between two frames. This adapts them again before the next frame.
pub(super) fn follow_reloads(tree: &Gd<SceneTree>) {
    if EngineDebugger::singleton().is_active() {
        for signal in ["physics_frame", "process_frame"] {
            tree.clone().connect(signal, &Callable::from_fn("Theatre", |_| registry::adapt_reloaded()));
        }
    }
}

/// Takes a path relative to the project, and returns it with the file's text.
pub(super) fn read(path: &str) -> Option<(String, String)> {
    Some((path.to_owned(), read_text(&format!("res://{path}"))?))
}

/// Reads through the engine, because the game may have mounted a pack.
fn read_text(path: &str) -> Option<String> {
    let bytes = FileAccess::file_exists(path).then(|| FileAccess::get_file_as_bytes(path))?;
    String::from_utf8(bytes.to_vec()).ok()
}

/// The engine skips a byte order mark when it reads a script.
fn without_byte_order_mark(text: String) -> String {
    text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text)
}

fn read_probe_selection(files: &ProbeFiles) -> ProbeSelection {
    let read = fs::read(&files.selection).and_then(|json| Ok(serde_json::from_slice(&json)?));
    // Without its probes, the game would seem to have run no code.
    read.unwrap_or_else(|cause| startup::refuse(&format!("could not read its probes: {cause}")))
}

/// The file that is the script, or that holds it.
fn file_of(script: &str) -> &str {
    script.split_once("::").map_or(script, |(file, _)| file)
}
