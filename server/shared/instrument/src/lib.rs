//! Rewrites a game's scripts so that Theatre can record, replay, isolate and trace them.
//!
//! A script is parsed once, as the user wrote it. Each pass reads that tree and adds to one list of edits, and the list
//! is then applied to the original text. No edit adds a line break, so every line keeps its number.

mod edits;
mod passes;
mod resolver;
pub mod sources;
pub mod statements;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use theatre_gdscript::{Index, Node, Script};

use self::edits::Edits;
pub use self::passes::compiler::{string_hash, with_late_error};
pub use self::passes::files;
pub use self::passes::guards::{self, Guards};
pub use self::passes::probes::{PROBE_CLASS, ProbeSelection, ProbedScript, Probing};
use self::passes::shared_variables::ThreadUse;
pub use self::passes::stand_ins::{STAND_IN_CLASS, with_stand_ins};
use self::passes::{
    checkpoints, compiler, engine_work, hooks, old_tapes, outside, probes, random, shared_variables, stand_ins, tape,
    threads,
};
pub use self::resolver::ClassAncestry;
use self::resolver::Resolver;

/// No pass looks for a shorter name, so shorter words need no lookup.
const MIN_NAME_LENGTH: usize = 3;

/// Which passes to run.
#[derive(Clone, Copy, Default)]
pub struct Passes<'a> {
    /// Runs the passes that a recording needs: the tape, the random seeds and the hooks for timers and tweens.
    pub recording: bool,
    /// The game replays a tape from an earlier release, which chose some calls to record by their receiver's name.
    pub plays_old_tape: bool,
    /// A recording also has checkpoints for the global random generator, which a game with GPU particles needs.
    pub random_checkpoints: bool,
    /// A recording also follows the game's threads, if the project has any.
    pub follows_threads: bool,
    pub guards: Guards,
    pub probes: Option<&'a ProbeSelection>,
}

pub struct Instrumenter {
    resolver: Resolver,
    thread_use: OnceLock<Option<ThreadUse>>,
}

/// A script's original text, with the edits that the passes have made to it.
#[derive(Clone)]
pub struct Instrumented {
    pub original: String,
    edits: Edits,
    /// The offset of the first member's declaration, which is where `text_with_preload` puts its annotation.
    first_member: Option<usize>,
    /// The parser could not read all of the script, so it has only the guards that could be placed.
    pub has_syntax_error: bool,
    /// The script uses the tape or a random seed, so a replay may differ unless these edits are in effect.
    pub affects_replay: bool,
    /// A line starts with `randomize()`. Saved scenarios rely on exactly this test to decide whether to seed again.
    pub randomizes: bool,
    /// Compiling the script runs some of its code.
    pub has_static_initializer: bool,
}

impl Instrumenter {
    pub fn new(index: impl Into<Arc<Index>>, ancestry: ClassAncestry) -> Self {
        Self { resolver: Resolver::new(index.into(), ancestry), thread_use: OnceLock::new() }
    }

    pub fn index(&self) -> &Index {
        &self.resolver.index
    }

    /// Returns `None` if the script needs no change. The script does not have to be in the index.
    pub fn instrument(&self, script: &Script, passes: Passes) -> Option<Instrumented> {
        let names = self.names(passes);
        let probes = passes.probes.filter(|probes| probes.scripts.contains_key(script.path()));
        // Most scripts use no name that a pass looks for, and leaving them unparsed makes a game start sooner.
        let mut words = script.source().split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        if probes.is_none() && !words.any(|word| word.len() >= MIN_NAME_LENGTH && names.contains(word)) {
            return None;
        }
        let (mut edits, has_syntax_error) = (Edits::default(), script.error().is_some());
        if let Some(probes) = probes.filter(|_| !has_syntax_error) {
            let adapt = |expression: &str| self.instrument_expression(expression, passes);
            probes::add(script, probes, &self.resolver, &adapt, &mut edits);
        }
        let passes = Passes { recording: passes.recording && !has_syntax_error, ..passes };
        if let Some(thread_use) = self.thread_use(passes) {
            shared_variables::add(script, thread_use, &self.resolver, &mut edits);
        }
        let recorded_references = self.rewrite_references(script, passes, &mut edits);
        let uses_engine_work = passes.recording && engine_work::add(script, &self.resolver, &mut edits);
        (has_syntax_error || !edits.is_empty()).then(|| Instrumented {
            original: script.source().into(),
            edits,
            first_member: compiler::first_member(script),
            has_syntax_error,
            affects_replay: uses_engine_work || !recorded_references.is_empty(),
            randomizes: recorded_references.into_iter().any(random::randomizes_at_line_start),
            has_static_initializer: compiler::has_static_initializer(script),
        })
    }

    /// Instruments the scripts on all cores, because the game's start waits for this. Returns those that changed.
    pub fn instrument_all<'a>(&self, scripts: &[&'a Script], passes: Passes) -> Vec<(&'a Script, Instrumented)> {
        let next = AtomicUsize::new(0);
        let work = || -> Vec<_> {
            let taken = std::iter::from_fn(|| scripts.get(next.fetch_add(1, Ordering::Relaxed)));
            taken.filter_map(|script| Some((*script, self.instrument(script, passes)?))).collect()
        };
        let mut changed = thread::scope(|scope| {
            let count = thread::available_parallelism().map_or(1, usize::from).min(scripts.len());
            let helpers: Vec<_> = (1..count).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
            let from_this_thread = work();
            let others = helpers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
            Vec::from_iter(others.chain(from_this_thread))
        });
        changed.sort_by_key(|(script, _)| script.path());
        changed
    }

    /// An agent's expression in a probe runs in the game, so it needs the same guards and the same clock.
    fn instrument_expression(&self, expression: &str, passes: Passes) -> String {
        let (script, mut edits) = (Script::from_statements(format!("return {expression}")), Edits::default());
        self.rewrite_references(&script, passes, &mut edits);
        edits.apply(script.source())
    }

    /// Runs the passes that work on single calls and properties. Returns the references that a replay depends on.
    fn rewrite_references<'a>(&self, script: &'a Script, passes: Passes, edits: &mut Edits) -> Vec<Node<'a>> {
        let (resolver, names, mut recorded_references) = (&self.resolver, self.names(passes), Vec::new());
        if passes.recording {
            stand_ins::add(script, resolver, edits);
        }
        // In `RandomNumberGenerator.new()`, the call to rewrite is named `new`.
        let is_wanted = |node: &Node| node.name().is_some_and(|name| name == "new" || names.contains(name));
        for reference in script.nodes().filter(is_wanted).filter(|node| node.is_reference()) {
            if passes.recording && outside::add(reference, resolver, edits).is_some() {
                recorded_references.push(reference);
                continue;
            }
            guards::add(reference, passes.guards, resolver, edits);
            if !passes.recording {
                continue;
            }
            if passes.random_checkpoints {
                checkpoints::add(reference, resolver, edits);
            }
            // Whether a task has ended needs no reading on the tape if its end is there.
            let is_followed = self.thread_use(passes).and_then(|_| threads::add(reference, resolver, edits)).is_some();
            let add_reading = if passes.plays_old_tape { old_tapes::add } else { tape::add };
            let reading = if is_followed { None } else { add_reading(reference, resolver, edits) };
            if reading.or_else(|| random::add(reference, resolver, edits)).is_some() {
                recorded_references.push(reference);
            }
            hooks::add(reference, resolver, edits);
            files::add(reference, resolver, edits);
        }
        recorded_references
    }

    /// Returns `None` if the passes for threads do not run.
    fn thread_use(&self, passes: Passes) -> Option<&ThreadUse> {
        (passes.recording && passes.follows_threads).then_some(())?;
        self.thread_use.get_or_init(|| ThreadUse::find(&self.resolver)).as_ref()
    }

    /// The names that the passes look for in this project.
    fn names(&self, passes: Passes) -> HashSet<&str> {
        let mut names: HashSet<&str> = passes.names();
        if let Some(thread_use) = self.thread_use(passes) {
            names.extend(HashSet::<&str>::from_iter(threads::names()));
            names.extend(thread_use.names());
        }
        names
    }
}

impl Passes<'_> {
    /// The names of the engine's functions, properties and classes that these passes look for.
    fn names(self) -> HashSet<&'static str> {
        let recorded =
            tape::names().chain(stand_ins::names()).chain(random::NAMES).chain(hooks::NAMES).filter(|_| self.recording);
        let recorded = recorded.chain(engine_work::names().filter(|_| self.recording));
        let recorded = recorded.chain(files::names().chain(outside::names()).filter(|_| self.recording));
        let draws = checkpoints::NAMES.into_iter().filter(|_| self.recording && self.random_checkpoints);
        recorded.chain(draws).chain(guards::names(self.guards)).collect()
    }
}

impl Instrumented {
    pub fn text(&self) -> String {
        self.edits.apply(&self.original)
    }

    /// The rewritten text with a preload of `address`, which tells the extension when the engine has parsed it.
    pub fn text_with_preload(&self, address: &str) -> String {
        let mut edits = self.edits.clone();
        self.first_member.into_iter().for_each(|offset| compiler::add_preload(offset, address, &mut edits));
        edits.apply(&self.original)
    }

    /// A text that is much quicker to check than `text_with_preload`, because it leaves out the methods that the edits
    /// cannot affect. If the compiler accepts it, the edits add no error to `script`, from which they were made. If it does
    /// not, that shows nothing. The text has the late error of [`with_late_error`].
    pub fn text_for_quick_check(&self, script: &Script, address: &str) -> String {
        let mut shortened = self.clone();
        compiler::empty_unedited_methods(script, &mut shortened.edits);
        compiler::pad_to_same_hash(&with_late_error(&shortened.text_with_preload(address)), &self.original)
    }

    /// The text of `text_with_preload`, padded to the original's hash so that the engine keeps its cached declarations.
    pub fn text_for_cache(&self, address: &str) -> String {
        compiler::pad_to_same_hash(&self.text_with_preload(address), &self.original)
    }
}

/// The note about a script that runs without the passes for recording.
pub fn not_adapted(path: &str) -> String {
    format!(
        "{path} runs as it was written, because Theatre could not parse it or it did not compile with Theatre's changes. \
         Its clock readings, random seeds, timers and tweens are not recorded."
    )
}
