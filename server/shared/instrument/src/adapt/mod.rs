//! Makes scripts go through Theatre for what would differ in another run. Types and line numbers stay.

mod accesses;
mod embedded;
pub mod for_compiler;
pub mod guards;
pub mod sources;
mod statements;
#[cfg(test)]
mod tests;
mod unseen;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use self::accesses::Access;
pub(crate) use self::accesses::Script;
pub use self::embedded::{ScriptText, preloaded_holders, scripts_in};
use self::guards::Guards;
use self::sources::{Asked, SOURCES};
use self::unseen::Bodies;

/// The extension's class.
const OUTSIDE: &str = "TheatreOutside";
const GENERATOR: &str = "RandomNumberGenerator";

static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let read = SOURCES.iter().flat_map(|(_, _, names)| names.iter().copied());
    read.chain(["randomize", "seed", "new", "parse_input_event"]).chain(unseen::NAMES).chain(guards::names()).collect()
});

/// Knows the names that a project has taken for functions of its own.
#[derive(Clone, Default)]
pub struct Adapter {
    own_functions: HashSet<String>,
    bodies: Bodies,
    guards: Guards,
    has_only_guards: bool,
}

#[derive(Default)]
pub struct Adapted {
    pub text: String,
    /// A replay rests on it.
    pub is_needed: bool,
    /// It has `randomize()` as a statement.
    pub randomizes: bool,
}

/// Replaces `range` or, if that is empty, adds text. Of those in one place, the lowest `rank` comes first.
struct Edit {
    range: Range<usize>,
    rank: isize,
    text: String,
}

impl Adapter {
    /// `sources` are those of all the project's scripts.
    pub fn of<'a>(sources: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut own_functions, mut bodies) = (HashSet::new(), Bodies::default());
        for source in sources {
            let script = Script::new(source);
            bodies.learn(&script);
            let functions = script.declared().filter(|(by, name)| *by == "func" && NAMES.contains(name));
            own_functions.extend(functions.map(|(_, name)| name.to_owned()));
        }
        Self { own_functions, bodies, ..Self::default() }
    }

    /// With `has_only_guards`, nothing else is changed, as the setting `replay/adapt_scripts` asks when it is off.
    pub fn guarding(self, guards: Guards, has_only_guards: bool) -> Self {
        Self { guards, has_only_guards, ..self }
    }

    /// `None` if there is nothing to change.
    pub fn adapt(&self, source: &str) -> Option<Adapted> {
        let mut adapted = Adapted::default();
        let edits = self.edits(&Script::new(source), &mut adapted);
        if edits.is_empty() { None } else { Some(Adapted { text: apply(source, edits), ..adapted }) }
    }

    fn edits(&self, script: &Script, adapted: &mut Adapted) -> Vec<Edit> {
        let declared: HashSet<_> = script.declared().collect();
        let mut edits = Vec::new();
        for access in script.accesses(|name| NAMES.contains(name)) {
            let receiver = access.receiver.unwrap_or_default();
            let is_shadowed = receiver.starts_with(char::is_uppercase)
                && ["var", "const", "class"].iter().any(|by| declared.contains(&(by, receiver)));
            if is_shadowed || receiver.is_empty() && declared.contains(&("func", access.name.text)) {
                continue;
            }
            edits.extend(self.guard(&access, script).into_iter().flatten());
            if self.has_only_guards {
                continue;
            }
            let needed = self.reading(&access, script).or_else(|| self.action(&access));
            if needed.is_some() {
                let line = script.source[..access.whole.start].rsplit('\n').next().unwrap_or_default();
                adapted.is_needed = true;
                adapted.randomizes |= access.name.text == "randomize" && line.trim().is_empty();
            }
            edits.extend(needed.or_else(|| self.watching(&access, script)).into_iter().flatten());
        }
        edits
    }

    fn reading(&self, access: &Access, script: &Script) -> Option<Vec<Edit>> {
        let (name, is_call) = (access.name.text, access.arguments.is_some());
        let is_meant = |asked: Asked| match asked {
            Asked::Singleton(owner) => is_call && access.receiver == Some(owner),
            Asked::Property(owner) => !is_call && !access.is_assigned && access.receiver == Some(owner),
            Asked::Method => is_call && !self.own_functions.contains(name),
            Asked::Condition(words) => {
                let receiver = access.receiver.unwrap_or_default().to_lowercase();
                access.is_condition && words.iter().any(|word| receiver.contains(word))
            }
        };
        let (asked, gives, _) = SOURCES.iter().find(|(asked, _, names)| names.contains(&name) && is_meant(*asked))?;
        let id = sources::id(asked.owner(), name);
        let is_enum = gives.starts_with(char::is_uppercase);
        let opening = format!("{OUTSIDE}.read_{}({id}, ", if is_enum { "int" } else { gives });
        Some(match asked {
            Asked::Method => wrap_keeping_type(access, script, opening),
            // A cast whose result is not used is a warning, which a project may count as an error.
            _ if is_enum && !access.is_statement => {
                wrap(&access.whole, format!("({opening}"), format!(") as {gives})"))
            }
            _ => wrap(&access.whole, opening, ")".into()),
        })
    }

    fn action(&self, access: &Access) -> Option<Vec<Edit>> {
        let replace = |range: Range<usize>, text: String| Some(vec![Edit { range, rank: isize::MAX, text }]);
        let name = access.name.span();
        match (access.receiver, access.name.text, access.arguments.as_deref()?) {
            (None, own @ "randomize", []) | (None, own @ "seed", [_]) if !self.own_functions.contains(own) => {
                replace(name, format!("{OUTSIDE}.{own}"))
            }
            // The receiver may be a generator or one of the project's own objects, which is known only when it runs.
            (Some(receiver), "randomize", []) if self.own_functions.contains("randomize") => {
                let receiver = access.whole.start..access.whole.start + receiver.len();
                access.is_statement.then(|| wrap(&receiver, format!("{OUTSIDE}.reseeded("), ")".into()))
            }
            (Some(_), "randomize", []) => {
                let mut edits = replace(name, "set_seed".into())?;
                edits.extend(replace(access.whole.end - 1..access.whole.end, format!("{OUTSIDE}.fresh_seed())"))?);
                Some(edits)
            }
            (Some(GENERATOR), "new", []) => {
                let mut edits = replace(access.whole.start..access.whole.start + GENERATOR.len(), OUTSIDE.into())?;
                edits.extend(replace(name, "generator".into())?);
                Some(edits)
            }
            (Some("Input"), "parse_input_event", [event]) => Some(wrap(event, format!("{OUTSIDE}.own("), ")".into())),
            _ => None,
        }
    }
}

/// What to say of a script that runs as it was written, since it did not compile once adapted.
pub fn not_adapted(path: &str) -> String {
    format!(
        "{path} runs as it was written, since it did not compile with Theatre's changes. \
         Its clock readings, random seeds, timers and tweens are not recorded."
    )
}

/// Passes a method's result through a function of the extension, and leaves it the static type that it had.
///
/// The result has no type if the receiver has none, and the compiler then accepts code that it would refuse for the
/// function's type. A conditional expression has a type only if both branches have one, so the call is repeated in a
/// branch that never runs.
fn wrap_keeping_type(access: &Access, script: &Script, opening: String) -> Vec<Edit> {
    let may_lack_type = !access.is_statement && !matches!(access.receiver, None | Some("get_tree()"));
    match script.on_one_line(&access.whole).filter(|_| may_lack_type) {
        Some(call) => wrap(&access.whole, format!("({opening}"), format!(") if true else {call})")),
        None => wrap(&access.whole, opening, ")".into()),
    }
}

/// The longer of two wrappings is the outer, and of two alike the earlier.
fn wrap(range: &Range<usize>, before: String, after: String) -> Vec<Edit> {
    let length = range.len() as isize;
    vec![
        Edit { range: range.start..range.start, rank: -length, text: before },
        Edit { range: range.end..range.end, rank: isize::MIN + length, text: after },
    ]
}

fn apply(source: &str, edits: Vec<Edit>) -> String {
    let mut edits: Vec<_> = edits.into_iter().zip(0..).collect();
    let is_closing = |edit: &Edit| edit.rank < isize::MIN / 2;
    edits.sort_by_key(|(edit, order): &(Edit, isize)| {
        (edit.range.start, edit.rank, if is_closing(edit) { -order } else { *order })
    });
    let (mut text, mut done) = (String::new(), 0);
    for (edit, _) in edits {
        text += &source[done..edit.range.start];
        text += &edit.text;
        done = edit.range.end;
    }
    text + &source[done..]
}
