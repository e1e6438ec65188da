//! Answers `trace line`: the values at one line, each time that it ran.

use std::collections::HashMap;

use serde_json::Value;
use theatre_gdscript::{Definition, Index, Node, Script, Syntax};
use theatre_schema::probe_plan::Statement;
use theatre_schema::traced_hits::Hit;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, ErrorCode, ProbeLog, Property, Result, TraceLineRequest, TracedHits, Variant, probe_log};

use super::logged_values::{owner_name, value};
use super::outline::Outline;
use super::program::{Program, statements_at};
use super::{Answer, Probing, Rows, at_least, counted, in_frames, json_cell, repeats, text_cell};

/// An answer lists this many entries from the start, and as many from the end. The SQL table has all of them.
const LISTED_AT_EACH_END: usize = 2500;

pub struct Question {
    site: u32,
    /// The expressions as the agent typed them.
    names: Vec<String>,
    has_condition: bool,
    pub probing: Probing,
    pub statement: Statement,
}

impl Question {
    pub fn new(program: &Program, request: &TraceLineRequest) -> Result<Self> {
        let script = program.script(&request.script)?;
        let outline = &script.outline;
        let expressions = request.expressions.iter().map(|typed| one_line(typed)).collect::<Result<Vec<_>>>()?;
        let condition = if request.condition.trim().is_empty() { String::new() } else { one_line(&request.condition)? };
        // If a statement and a lambda share the line, this picks the one that can see more of the variables asked for.
        let asked: Vec<_> = expressions.iter().chain([&condition]).map(Script::from_statements).collect();
        let is_asked =
            |name: &&String| asked.iter().flat_map(Script::nodes).any(|it| it.syntax() == Syntax::Name(name));
        let visible = |index: &usize| outline.locals(*index).iter().filter(is_asked).count();
        let statement = statements_at(script, request.line)?.into_iter().rev().max_by_key(visible).unwrap_or_default();
        let are_names = expressions.is_empty();
        let values = if are_names { default_values(outline, statement) } else { expressions };
        let names =
            if are_names { values.clone() } else { request.expressions.iter().map(|it| it.trim().into()).collect() };
        let (first_line, last_line) = (outline.line(statement) as i32, outline.last_line(statement) as i32);
        let site = script.site(statement).number();
        Ok(Self {
            site,
            names,
            has_condition: !condition.is_empty(),
            probing: Probing::Values { site, values, are_names, condition },
            statement: Statement { script: script.path.clone(), first_line, last_line },
        })
    }

    /// Gives the error for an expression that did not compile. The probe is the only new code in the script, so a
    /// compile error on its line comes from an expression.
    pub fn expression_error(&self, log: &ProbeLog) -> Option<Error> {
        let is_here =
            |it: &&probe_log::ScriptFailure| it.script == self.statement.script && it.line == self.statement.first_line;
        let failure = log.compile_errors.iter().find(is_here)?;
        let message = format!("That does not compile at {}:{}. {}", failure.script, failure.line, failure.message);
        Some(Error::new(ErrorCode::EvalError, message).suggest(
            "Expressions are evaluated before the line runs, so a variable that it declares is there from the next one on.",
        ))
    }

    pub fn answer<'a>(
        self,
        program: &Program,
        log: &'a ProbeLog,
        (from, to): (i32, i32),
    ) -> Result<Answer<'a, TracedHits>> {
        // This fails if the script did not compile with its probe.
        program.script(&self.statement.script)?;
        let site = program.site(self.site);
        let entry = |run: &Vec<&probe_log::Hit>| {
            let (count, last_frame) = repeats(run.len(), run[run.len() - 1].frame);
            let (frame, node, error) = (run[0].frame, owner_name(log, run[0].owner), run[0].error.clone());
            Hit { frame, node, values: self.values(log, run[0]), error, count, last_frame }
        };
        let mut runs = runs(&log.hits);
        runs.sort_by_key(|run| run[0].error.is_empty());
        let mut verdict = self.verdict(&format!("Line {}", site.line()), log, in_frames(from, to));
        if runs.len() > 2 * LISTED_AT_EACH_END {
            let unlisted = runs.drain(LISTED_AT_EACH_END..runs.len() - LISTED_AT_EACH_END).count();
            verdict += &format!(" {unlisted} entries in the middle are not listed; the table `trace.hits` has them.");
        }
        let hits = runs.iter().map(entry).collect();
        let row = move |(sequence, hit): (usize, &probe_log::Hit)| -> Vec<Value> {
            let (node, values) = (owner_name(log, hit.owner), json_cell(Some(&Variant::map(self.values(log, hit)))));
            vec![sequence.into(), hit.frame.into(), text_cell(&node), values, text_cell(&hit.error)]
        };
        Ok(Answer {
            verdict,
            result: TracedHits { summary: None, place: Some(site.place()), count: log.hits.len() as u32, hits },
            tables: vec![Rows::new("hits", log.hits.iter().enumerate().map(row))],
        })
    }

    fn values(&self, log: &ProbeLog, hit: &probe_log::Hit) -> Vec<Property> {
        self.names.iter().zip(&hit.values).map(|(name, index)| Property::new(name, shown(value(log, *index)))).collect()
    }

    fn verdict(&self, line: &str, log: &ProbeLog, range: String) -> String {
        let hits = &log.hits;
        let how = if self.has_condition { " with the condition true" } else { "" };
        let (Some(first), Some(last)) = (hits.first(), hits.last()) else {
            let advice = if self.has_condition { "" } else { " `trace` ran says why." };
            return format!("{line} never ran{how} {range}.{advice}");
        };
        let (times, frames) = (counted(hits.len(), "time"), in_frames(first.frame, last.frame));
        let mut verdict = format!("{line} ran {}{times}{how}, {frames}.", at_least(log));
        let failed: Vec<_> = hits.iter().filter(|hit| !hit.error.is_empty()).collect();
        if let Some(first) = failed.first() {
            let times = counted(failed.len(), "time");
            verdict += &format!(" It raised an error {times}, first at frame {}: {}", first.frame, first.error);
        }
        let reasons =
            (0..log.values.len() as u32).filter_map(|index| Some((index, failure(&value(log, index))?.into())));
        let reasons: HashMap<_, String> = reasons.collect();
        let failures: Vec<_> = hits.iter().filter_map(|hit| hit.values.iter().find_map(|it| reasons.get(it))).collect();
        if let Some(why) = failures.first() {
            verdict += &format!(" In {} of them an expression {why}", failures.len());
        }
        verdict
    }
}

/// Gives the reason why an expression failed. The extension logs a failure as a value that is cut as a whole.
fn failure(value: &Variant) -> Option<&str> {
    if let Some(Kind::Cut(why)) = &value.kind { Some(why) } else { None }
}

fn shown(value: Variant) -> Variant {
    failure(&value).map(|why| Variant::text(format!("<{why}>"))).unwrap_or(value)
}

/// Groups each owner's consecutive hits that have the same values and the same error.
fn runs(hits: &[probe_log::Hit]) -> Vec<Vec<&probe_log::Hit>> {
    let (mut runs, mut latest) = (Vec::<Vec<&probe_log::Hit>>::new(), HashMap::new());
    for hit in hits {
        let is_alike = |run: &&usize| runs[**run][0].values == hit.values && runs[**run][0].error == hit.error;
        match latest.get(&hit.owner).filter(is_alike) {
            Some(run) => runs[*run].push(hit),
            None => {
                latest.insert(hit.owner, runs.len());
                runs.push(vec![hit]);
            }
        }
    }
    runs
}

/// The statement's locals, and the script's variables that it uses. A variable with a getter is left out, because
/// reading it would run the game's code.
fn default_values(outline: &Outline, statement: usize) -> Vec<String> {
    let (mut names, index) = (outline.locals(statement), Index::default());
    let used = outline.node(statement).own_nodes().filter(|node| matches!(node.syntax(), Syntax::Name(_)));
    let members = used.filter_map(|node| match index.definition(node) {
        Definition::Member(member) => member.as_variable().filter(|it| !it.is_constant && it.getter.is_none()),
        _ => None,
    });
    let mut members: Vec<_> = members.collect();
    members.sort_by_key(|member| member.node.id());
    members.dedup();
    names.extend(members.into_iter().map(|member| member.name.to_owned()));
    names
}

/// Checks that the text is one expression that can stand in a probe, and puts it on one line.
fn one_line(typed: &str) -> Result<String> {
    let refuse = |why: &str| {
        Error::new(ErrorCode::EvalError, format!("`{typed}` {why}.")).suggest("Give one GDScript expression.")
    };
    // The parentheses let the expression span several lines.
    let script = Script::from_statements(format!("({typed}\n)"));
    let Some(Syntax::Parenthesized(expression)) = script.expression().map(Node::syntax) else {
        return Err(refuse("is not a valid expression"));
    };
    let text = expression.text_on_one_line();
    if text.contains('\n') || expression.descendants().any(|node| matches!(node.syntax(), Syntax::Await(_))) {
        return Err(refuse("has an `await` or a string of several lines"));
    }
    Ok(text)
}
