//! Finds the scripts that compile as they were written but not once adapted, before the game loads any.
//!
//! A script that has passed is not checked again until it, `project.godot` or the engine changes.

use godot::classes::Engine;
use godot::prelude::*;
use theatre_instrument::adapt::ScriptText;
use theatre_instrument::adapt::for_compiler::with_preload;
use theatre_storage::store::Store;

use super::{compiler, placeholders, read_text};

pub(super) struct Candidate<'a> {
    pub(super) path: &'a str,
    pub(super) original: &'a str,
    pub(super) adapted: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Accepted,
    Refused,
    /// The original fails too. It has an error of its own, or needs what only the running game has.
    Unknown,
}

/// The paths of those that have to run as they were written. `scripts` are all of the project's, and `code` their digest.
/// Verdicts are remembered only if `has_own_warnings`, since a traced game has its warnings turned off.
pub(super) fn refused(
    candidates: &[Candidate],
    scripts: &[ScriptText],
    store: &Store,
    code: Option<&str>,
    has_own_warnings: bool,
) -> Vec<String> {
    let version = Engine::singleton().get_version_info().at("string");
    let settings = format!("{version}\n{}", read_text("res://project.godot").unwrap_or_default());
    // An unknown verdict may change with any other file.
    let grounds = |verdict| if verdict == Verdict::Accepted { &settings } else { code.unwrap_or_default() };
    let mut checks = store.checks();
    let is_due = |it: &&Candidate| {
        ![Verdict::Accepted, Verdict::Unknown].iter().any(|known| checks.has(&[grounds(*known), it.path, &it.adapted]))
    };
    let due: Vec<_> = candidates.iter().filter(is_due).collect();
    if due.is_empty() {
        return Vec::new();
    }

    let mut refused = Vec::new();
    for (candidate, verdict) in due.iter().zip(judge_unloaded(&due, scripts)) {
        match verdict {
            Verdict::Refused => refused.push(candidate.path.to_owned()),
            _ => checks.add(&[grounds(verdict), candidate.path, &candidate.adapted]),
        }
    }
    if has_own_warnings {
        // If they cannot be saved, the next start checks again.
        let _ = checks.save();
    }
    refused
}

/// Loading what these scripts preload would run the game's code early, so the compiler gets placeholders. It keeps them
/// in what it has parsed, and so it has to forget all of that afterwards.
fn judge_unloaded(candidates: &[&Candidate], scripts: &[ScriptText]) -> Vec<Verdict> {
    let unloaded: Vec<_> =
        scripts.iter().map(|script| &script.path).filter(|path| !compiler::is_loaded(path)).collect();
    let judge_one = |candidate: &&Candidate| {
        // A script that names its own classes finds them in its shallow script.
        if candidate.path.ends_with(".gd") {
            compiler::shallow(candidate.path);
        }
        judge(candidate)
    };
    let verdicts = compiler::quietly(|| {
        let verdicts = placeholders::with_placeholders(|| candidates.iter().map(judge_one).collect());
        unloaded.iter().for_each(|path| compiler::forget(path));
        verdicts
    });
    verdicts.unwrap_or_default()
}

/// To be called inside `compiler::quietly`.
pub(super) fn judge(Candidate { path, original, adapted }: &Candidate) -> Verdict {
    if compiler::accepts(path, &with_preload(adapted, &placeholders::address(None))) {
        Verdict::Accepted
    } else if compiler::accepts(path, original) {
        Verdict::Refused
    } else {
        Verdict::Unknown
    }
}
