//! All of a project's scripts, with their statements and functions numbered across them.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use theatre_gdscript::{Index, Node};
use theatre_instrument::{PROBE_CLASS, ProbeSelection, ProbedScript, Probing, string_hash};
use theatre_schema::probe_log::ScriptFailure;
use theatre_schema::{CodePlace, Error, ErrorCode, ProbeLog, Result, did_you_mean};
use theatre_storage::store::is_theatres_addon;
use theatre_text::{BUILT_IN_SCRIPT_MARK, Document};

use super::outline::{Function, Outline};
use super::shortened;

const TEXT_CHARS: usize = 120;

static CONNECTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^\[connection .* method="([^"]+)""#).expect("valid"));

#[derive(Default)]
pub struct Program {
    pub(super) scripts: Vec<Script>,
    /// Resolves the names in the scripts.
    pub(super) index: Index,
    /// The methods that a scene connects a signal to.
    pub(super) connected: HashSet<String>,
    /// The reason why a script has no probes, by the script's path.
    unprobed: BTreeMap<String, String>,
}

pub(super) struct Script {
    pub(super) path: String,
    pub(super) outline: Outline,
    pub(super) first_site: u32,
    pub(super) first_function: u32,
}

/// A statement of a script.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) script: &'a Script,
    pub(super) index: usize,
}

impl Script {
    pub(super) fn site(&self, index: usize) -> Site<'_> {
        Site { script: self, index }
    }

    pub(super) fn line_in_file(&self, line: u32) -> u32 {
        self.outline.tree.line_in_file(line as usize) as u32
    }

    pub(super) fn file(&self) -> &str {
        self.outline.tree.file()
    }
}

impl<'a> Site<'a> {
    pub(super) fn number(self) -> u32 {
        self.script.first_site + self.index as u32
    }

    pub(super) fn node(self) -> Node<'a> {
        self.script.outline.node(self.index)
    }

    pub(super) fn line(self) -> u32 {
        self.script.outline.line(self.index)
    }

    pub(super) fn text(self) -> String {
        shortened(&self.node().header_on_one_line(), TEXT_CHARS)
    }

    pub(super) fn function(self) -> &'a Function {
        &self.script.outline.functions[self.script.outline.statements[self.index].function]
    }

    pub(super) fn place(self) -> CodePlace {
        CodePlace { script: self.script.path.clone(), line: self.line(), text: self.text() }
    }

    /// The statement's place, such as `res://player.gd:12`.
    pub(super) fn address(self) -> String {
        format!("{}:{}", self.script.path, self.line())
    }
}

impl Program {
    /// The extensions of the files that `add` wants.
    pub const EXTENSIONS: [&str; 6] = ["gd", "tscn", "tres", "cs", "godot", "uid"];

    pub fn add(&mut self, path: &str, contents: Vec<u8>) {
        if is_theatres_addon(path) {
            return;
        }
        match String::from_utf8(contents) {
            _ if path.ends_with(".cs") => self.leave_unprobed(path, "it is C#".into()),
            Ok(mut text) => {
                // The engine skips a byte order mark, and so does the extension.
                if path.ends_with(".gd") && text.starts_with('\u{feff}') {
                    text.remove(0);
                }
                self.add_text(path, &text);
                self.index.add_file(path.into(), text);
            }
            Err(_) if path.ends_with(".gd") => self.leave_unprobed(path, "it is not UTF-8".into()),
            Err(_) => {}
        }
    }

    fn add_text(&mut self, path: &str, text: &str) {
        if !path.ends_with(".gd") {
            self.connected.extend(CONNECTED.captures_iter(text).map(|found| found[1].to_owned()));
        }
        let scripts = theatre_gdscript::Script::all_in_file(path, text);
        if scripts.is_empty()
            && text.contains(BUILT_IN_SCRIPT_MARK)
            && let Err(problem) = Document::parse(text)
        {
            self.leave_unprobed(path, problem.to_string());
        }
        scripts.into_iter().for_each(|script| self.add_script(script));
    }

    fn add_script(&mut self, tree: theatre_gdscript::Script) {
        let path = tree.path().to_owned();
        if let Some(error) = tree.error() {
            self.leave_unprobed(&path, format!("line {} could not be read", error.line));
        } else if tree.tokens().any(|token| token.text == PROBE_CLASS) {
            self.leave_unprobed(&path, format!("it uses the name {PROBE_CLASS}"));
        } else {
            let first_site = self.site_count();
            let first_function =
                self.scripts.last().map_or(0, |it| it.first_function + it.outline.functions.len() as u32);
            self.scripts.push(Script { path, outline: Outline::new(tree), first_site, first_function });
        }
    }

    /// Notes a script that a recorded node had. It has no probes unless it is among the files that were added.
    pub fn note_used(&mut self, path: &str) {
        let file = path.split_once("::").map_or(path, |(file, _)| file);
        let is_known = self.unprobed.contains_key(file) || self.scripts.iter().any(|script| script.path == path);
        if is_known || is_theatres_addon(path) {
            return;
        }
        match file.rsplit_once('.') {
            None => self.leave_unprobed("A script with no file", "the game made it while it ran".into()),
            Some((_, "scn" | "res")) => self.leave_unprobed(path, "it is built into a binary file".into()),
            Some(_) => self.leave_unprobed(
                path,
                "it is not among the project's scripts, as one in a pack or a linked or ignored folder is not".into(),
            ),
        }
    }

    /// Notes the scripts that a game turned out to run without probes.
    pub fn note_unprobed(&mut self, log: &ProbeLog) {
        log.bypassed.iter().for_each(|it| self.leave_unprobed(&it.script, it.message.clone()));
        log.node_scripts.iter().for_each(|script| self.note_used(script));
    }

    /// A sentence to put after a statement that something was not seen. It is empty if every script has probes.
    pub(super) fn blind_spot(&self) -> String {
        let mut paths = self.unprobed.keys();
        match (paths.next(), paths.len()) {
            (None, _) => String::new(),
            (Some(only), 0) => format!(" {only} has no probes, so what it did was not seen."),
            (Some(first), other_count) => {
                format!(" {first} and {other_count} more have no probes, so what they did was not seen.")
            }
        }
    }

    pub(super) fn is_all_probed(&self) -> bool {
        self.unprobed.is_empty()
    }

    fn leave_unprobed(&mut self, path: &str, reason: String) {
        self.unprobed.entry(path.into()).or_insert(reason);
    }

    /// Takes the probes out of the scripts that did not compile, and says whether that changed anything.
    /// The compiler checks a script against the files of those that it uses, so its errors are never due to their probes.
    pub fn exclude_uncompiled(&mut self, compile_errors: &[ScriptFailure]) -> bool {
        let count_before = self.unprobed.len();
        for ScriptFailure { script, line, message } in compile_errors {
            if self.scripts.iter().any(|known| known.path == *script) {
                self.leave_unprobed(script, format!("line {line} did not compile: {message}"));
            }
        }
        self.unprobed.len() > count_before
    }

    /// Each script that has no probes, with the reason.
    pub fn not_probed(&self) -> Vec<String> {
        self.unprobed.iter().map(|(path, reason)| format!("{path}: {reason}")).collect()
    }

    pub(super) fn probed_scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.iter().filter(|script| !self.unprobed.contains_key(&script.path))
    }

    /// Tells a game which scripts to put the probes into, and how their statements are numbered.
    pub fn selection(&self, probing: &Probing) -> ProbeSelection {
        let is_wanted = |script: &&Script| match probing {
            Probing::Lines { script: path } => *path == script.path,
            Probing::Values { site, .. } => *site < self.site_count() && self.site(*site).script.path == script.path,
            _ => !script.outline.functions.is_empty(),
        };
        let entry = |Script { path, outline, first_site, first_function }: &Script| {
            let hash = string_hash(outline.tree.source());
            (path.clone(), ProbedScript { first_site: *first_site, first_function: *first_function, hash })
        };
        let scripts = self.probed_scripts().filter(is_wanted).map(entry).collect();
        ProbeSelection { probing: probing.clone(), site_count: self.site_count(), scripts }
    }

    /// Finds a script by its path, with or without `res://`, by the end of its path, or by its `class_name`.
    pub(super) fn script(&self, typed: &str) -> Result<&Script> {
        let typed = typed.trim().replace('\\', "/");
        let relative = typed.trim_start_matches("res://").trim_start_matches("./");
        let (path, ending) = (format!("res://{relative}"), format!("/{relative}"));
        let is_like = |script: &&Script| {
            [&script.path, script.file()].iter().any(|name| name.ends_with(&ending))
                || script.outline.tree.root().name() == Some(relative)
        };
        let exact = self.scripts.iter().find(|script| script.path == path);
        let found: Vec<_> = exact.map_or_else(|| self.scripts.iter().filter(is_like).collect(), |script| vec![script]);
        let meant = if let [only] = found.as_slice() { &only.path } else { &path };
        // A script that could not be read is known only by its path, or by that of the file that holds it.
        let is_meant = |unprobed: &String| {
            let mut names = [unprobed, unprobed.split("::").next().unwrap_or(unprobed)].into_iter();
            let holds_it = path.split_once("::").is_some_and(|(file, _)| file == unprobed);
            unprobed == meant
                || found.is_empty() && (holds_it || names.any(|name| name.ends_with(&ending) || name == path))
        };
        if let Some((meant, reason)) = self.unprobed.iter().find(|(unprobed, _)| is_meant(unprobed)) {
            return Err(Error::new(ErrorCode::Unavailable, format!("{meant} cannot be probed: {reason}."))
                .suggest("`project_reload` checks that the scripts compile."));
        }
        match found.as_slice() {
            [only] => Ok(only),
            [] => {
                let hint = did_you_mean(&path, self.scripts.iter().map(|script| script.path.as_str()));
                Err(Error::new(ErrorCode::FileNotFound, format!("There is no script `{typed}`."))
                    .suggest(hint.unwrap_or("Give a path such as res://player.gd.".into())))
            }
            several => {
                let paths: Vec<_> = several.iter().map(|script| script.path.as_str()).collect();
                Err(Error::invalid(format!("`{typed}` could mean several scripts."))
                    .suggest(format!("Give one of {}.", paths.join(", "))))
            }
        }
    }

    pub(super) fn site_count(&self) -> u32 {
        self.scripts.last().map_or(0, |last| last.first_site + last.outline.statements.len() as u32)
    }

    /// `number` must come from a probe of this program.
    pub(super) fn site(&self, number: u32) -> Site<'_> {
        let script = &self.scripts[self.scripts.partition_point(|script| script.first_site <= number) - 1];
        script.site((number - script.first_site) as usize)
    }

    /// `number` must come from a probe of this program.
    pub(super) fn function(&self, number: u32) -> (&Script, &Function) {
        let script = &self.scripts[self.scripts.partition_point(|script| script.first_function <= number) - 1];
        (script, &script.outline.functions[(number - script.first_function) as usize])
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = (u32, &Script, &Function)> {
        self.scripts.iter().flat_map(|script| {
            (script.first_function..).zip(&script.outline.functions).map(move |(number, it)| (number, script, it))
        })
    }
}

pub(super) fn no_function<'a>(typed: &str, known: impl Iterator<Item = &'a Function>) -> Error {
    let hint = did_you_mean(typed, known.map(|function| function.name.as_str()));
    Error::invalid(format!("There is no function `{typed}`."))
        .suggest(hint.unwrap_or("Give a name such as `_ready`, `Inner.run` or `health.set`.".into()))
}

/// The statements that start on a line, outermost first. If none does, this gives the statement that continues on the
/// line, or the first one of the function or branch that the line opens.
pub(super) fn statements_at(script: &Script, line: u32) -> Result<Vec<usize>> {
    let outline = &script.outline;

    let first_executable = |body: &[usize]| body.iter().copied().find(|index| outline.is_executable(*index));
    let starting: Vec<_> = outline.executable().filter(|index| outline.line(*index) == line).collect();
    if !starting.is_empty() {
        return Ok(starting);
    }
    let mut all = 0..outline.statements.len();
    let around = all.rfind(|index| (outline.line(*index)..=outline.last_line(*index)).contains(&line));
    let declared = outline.functions.iter().find(|function| function.line == line);
    let meant = match around {
        Some(index) if outline.is_executable(index) => Some(index),
        Some(label) => first_executable(&outline.statements[label].body),
        None => declared.and_then(|function| first_executable(&function.body)),
    };
    meant.map(|index| vec![index]).ok_or_else(|| {
        let nearest = outline.executable().min_by_key(|index| outline.line(*index).abs_diff(line));
        let hint =
            nearest.map(|index| format!("The nearest is line {}: {}", outline.line(index), script.site(index).text()));
        Error::invalid(format!("Line {line} of {} has no statement of a function.", script.path))
            .suggest(hint.unwrap_or("The script has none.".into()))
    })
}
