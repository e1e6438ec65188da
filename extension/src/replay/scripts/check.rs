//! Finds the scripts that compile as they were written but not once adapted, before the game loads any.
//!
//! A script that has passed is not checked again until it, `project.godot` or the engine changes.

use godot::classes::Engine;
use godot::prelude::*;
use theatre_gdscript::{Index, Script};
use theatre_instrument::Instrumented;
use theatre_storage::store::Store;

use super::{compiler, placeholders, read_text};

pub(super) struct Candidate<'a> {
    pub(super) script: &'a Script,
    pub(super) rewritten: Instrumented,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Accepted,
    /// The original compiles, but the rewritten text does not, or Theatre could not parse the script.
    Refused,
    /// The original fails too. It has an error of its own, or needs what only the running game has.
    Unknown,
}

/// Removes the candidates that are refused, and returns them. `code` is the digest of the project's files.
/// Verdicts are remembered only if `has_own_warnings`, because a traced game has its warnings turned off.
pub(super) fn take_refused<'a>(
    candidates: &mut Vec<Candidate<'a>>,
    index: &Index,
    store: &Store,
    code: Option<&str>,
    has_own_warnings: bool,
) -> Vec<Candidate<'a>> {
    let version = Engine::singleton().get_version_info().at("string");
    let settings = format!("{version}\n{}", read_text("res://project.godot").unwrap_or_default());
    // An unknown verdict may change with any other file.
    let depends_on = |verdict| if verdict == Verdict::Accepted { &settings } else { code.unwrap_or_default() };
    let mut checks = store.checked_scripts();
    let is_due = |(it, text): &(&Candidate, String)| {
        let is_known = |verdict| checks.contains(&[depends_on(verdict), it.script.path(), text]);
        !(is_known(Verdict::Unknown) || !it.rewritten.has_syntax_error && is_known(Verdict::Accepted))
    };
    let (due, texts): (Vec<_>, Vec<_>) = candidates.iter().map(|it| (it, it.rewritten.text())).filter(is_due).unzip();
    if due.is_empty() {
        return Vec::new();
    }

    let mut refused = Vec::new();
    for ((candidate, text), verdict) in due.iter().zip(texts).zip(judge_unloaded(&due, index)) {
        match verdict {
            Verdict::Refused => refused.push(candidate.script.path()),
            _ => checks.add(&[depends_on(verdict), candidate.script.path(), &text]),
        }
    }
    if has_own_warnings {
        // If they cannot be saved, the next start checks again.
        let _ = checks.save();
    }
    candidates.extract_if(.., |it| refused.contains(&it.script.path())).collect()
}

/// Loading what these scripts preload would run the game's code early, so the compiler gets placeholders. It keeps them
/// in what it has parsed, and so it has to forget all of that afterwards.
fn judge_unloaded(candidates: &[&Candidate], index: &Index) -> Vec<Verdict> {
    let unloaded: Vec<_> = index.scripts().map(Script::path).filter(|path| !compiler::is_loaded(path)).collect();
    let forget_all = || unloaded.iter().for_each(|path| compiler::forget(path));
    let judge_one = |(candidate, is_accepted): (&&Candidate, bool)| {
        if is_accepted {
            return Verdict::Accepted;
        }
        make_shallow(candidate.script.path());
        judge(candidate)
    };
    let verdicts = compiler::without_error_log(|| {
        let accepted = placeholders::with_placeholders(|| check_quickly(candidates));
        forget_all();
        let verdicts = placeholders::with_placeholders(|| candidates.iter().zip(accepted).map(judge_one).collect());
        forget_all();
        verdicts
    });
    verdicts.unwrap_or_default()
}

/// Says of each candidate whether it is certain to be accepted. Nearly all are, and this takes a third of the time that
/// `judge` would, which a project's first game has to wait for.
fn check_quickly(candidates: &[&Candidate]) -> Vec<bool> {
    let shorten = |Candidate { script, rewritten }: &&Candidate| {
        let text = || rewritten.text_for_quick_check(script, &placeholders::address(None));
        (!rewritten.has_syntax_error).then(|| (script.path().to_owned(), text()))
    };
    let texts: Vec<_> = candidates.iter().map(shorten).collect();
    let is_accepted = |(path, text): (String, String)| {
        make_shallow(&path);
        compiler::reaches_late_error(&path, &text)
    };
    let files: Vec<_> = candidates.iter().map(|it| it.script.path()).filter(|path| path.ends_with(".gd")).collect();
    compiler::while_parsed(&files, move || texts.into_iter().map(|text| text.is_some_and(is_accepted)).collect())
        .unwrap_or_else(|| vec![false; candidates.len()])
}

/// A script that names its own classes finds them in its shallow script.
fn make_shallow(path: &str) {
    if path.ends_with(".gd") {
        compiler::shallow(path);
    }
}

/// Call this inside `compiler::without_error_log`.
pub(super) fn judge(Candidate { script, rewritten }: &Candidate) -> Verdict {
    if !rewritten.has_syntax_error
        && compiler::accepts(script.path(), &rewritten.text_with_preload(&placeholders::address(None)))
    {
        Verdict::Accepted
    } else if compiler::accepts(script.path(), script.source()) {
        Verdict::Refused
    } else {
        Verdict::Unknown
    }
}
