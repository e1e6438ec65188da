//! Answers `trace ran`: which statements ran, and why the others did not.

use std::collections::HashMap;

use serde_json::Value;
use theatre_gdscript::{FunctionKind, Node};
use theatre_instrument::statements::{awaited, condition_operands};
use theatre_schema::probe_log::{Operand, Tally};
use theatre_schema::traced_lines::{Never, Obstacle, Ran};
use theatre_schema::{Error, ProbeLog, Property, Result, TraceRanRequest, TracedLines, Variant};

use super::outline::{Form, Outline};
use super::program::{Program, Script, Site, no_function, statements_at};
use super::value_summary::list_values;
use super::{Answer, Probing, Rows, capitalised, counted, in_frames, totals};

pub struct Question {
    pub script: String,
    statements: Vec<usize>,
    /// What was asked about, in words.
    subject: String,
}

/// Why a statement never ran, and the statement that is to blame.
#[derive(Clone, PartialEq)]
struct Reason(String, Option<usize>);

impl Question {
    pub fn new(program: &Program, request: &TraceRanRequest) -> Result<Self> {
        let script = program.script(&request.script)?;
        let outline = &script.outline;
        let mut statements: Vec<_> = outline.executable().collect();
        let (mut subject, name) = (script.path.clone(), request.function.trim().trim_end_matches("()"));
        if !name.is_empty() {
            let named: Vec<_> = outline.functions.iter().filter(|function| function.is_named(name)).collect();
            named.first().ok_or_else(|| no_function(name, outline.functions.iter()))?;
            statements.retain(|index| named.iter().any(|it| it.statements.contains(index)));
            subject = format!("`{name}`");
        }
        if let Some(line) = request.line {
            let on_line = statements_at(script, line)?;
            statements.retain(|index| on_line.contains(index));
            if statements.is_empty() {
                let message = format!("Line {line} is not in {subject}.");
                return Err(Error::invalid(message).suggest("Give just one of the two."));
            }
            subject = format!("line {line}");
        }
        Ok(Self { script: script.path.clone(), statements, subject })
    }

    pub fn probing(&self) -> Probing {
        Probing::Lines { script: self.script.clone() }
    }

    pub fn answer<'a>(
        &self,
        program: &Program,
        log: &ProbeLog,
        (from, to): (i32, i32),
    ) -> Result<Answer<'a, TracedLines>> {
        let script = program.script(&self.script)?;
        let operands = log.operands.iter().map(|operand| (operand.id, operand)).collect();
        let run =
            Run { script, outline: &script.outline, tallies: totals(log), operands, site_count: program.site_count() };
        let (mut lines, mut never) = (Vec::new(), Vec::new());
        let outcome = |index: &usize| match run.tally(*index) {
            Some(tally) => Ok((tally.count, tally.first_frame, tally.last_frame)),
            None => Err(run.reason(*index)),
        };
        let function = |index: &usize| script.outline.statements[*index].function;
        for group in self.statements.chunk_by(|a, b| function(a) == function(b) && outcome(a) == outcome(b)) {
            let (first, last) = (script.site(group[0]), script.site(group[group.len() - 1]));
            let (line, last_line) = (first.line(), Some(last.line()).filter(|last| *last > first.line()));
            match outcome(&first.index) {
                Ok((count, first_frame, last_frame)) => {
                    lines.push(Ran { line, last_line, count, first_frame, last_frame })
                }
                Err(Reason(why, blamed)) => {
                    let stopped_by = blamed.map(|blamed| run.obstacle(blamed));
                    never.push(Never { line, last_line, text: first.text(), why, stopped_by });
                }
            }
        }
        let ran = self.statements.iter().filter(|index| run.tally(**index).is_some()).count();
        let verdict = self.verdict(ran, &lines, &never, in_frames(from, to));
        let rows: Vec<_> =
            self.statements.iter().map(|index| row(script.site(*index), run.tally(*index), false)).collect();
        let result = TracedLines { summary: None, script: script.path.clone(), never, lines };
        Ok(Answer { verdict, result, tables: vec![Rows::new("lines", rows)] })
    }

    fn verdict(&self, ran: usize, lines: &[Ran], never: &[Never], range: String) -> String {
        let subject = if self.subject == self.script { self.script.clone() } else { capitalised(&self.subject) };
        let all = self.statements.len();
        match (lines, never) {
            ([Ran { count, first_frame, last_frame, .. }], []) => {
                format!("{subject} ran {}, {}.", counted(*count, "time"), in_frames(*first_frame, *last_frame))
            }
            ([], []) => format!("{subject} has no statements."),
            (_, []) => format!("All {all} statements of {} ran {range}.", self.subject),
            ([], [first, ..]) => format!("{subject} never ran {range}: {}.", first.why),
            (_, [first, ..]) => format!(
                "{ran} of the {all} statements of {} ran {range}. The first that did not is on line {}: {}.",
                self.subject, first.line, first.why
            ),
        }
    }
}

/// Gives a row of the table `lines`.
pub(super) fn row(site: Site, tally: Option<&Tally>, is_timed: bool) -> Vec<Value> {
    let milliseconds =
        |pick: fn(&Tally) -> f64| tally.filter(|_| is_timed).map(|tally| pick(tally).max(0.0) / 1e6).into();
    vec![
        site.script.path.as_str().into(),
        site.line().into(),
        site.text().into(),
        site.function().name.as_str().into(),
        tally.map_or(0, |tally| tally.count).into(),
        tally.map(|tally| tally.first_frame).into(),
        tally.map(|tally| tally.last_frame).into(),
        milliseconds(|tally| tally.self_ns),
        milliseconds(|tally| tally.total_ns),
    ]
}

struct Run<'a> {
    script: &'a Script,
    outline: &'a Outline,
    tallies: HashMap<u32, Tally>,
    operands: HashMap<u32, &'a Operand>,
    site_count: u32,
}

impl Run<'_> {
    fn tally(&self, statement: usize) -> Option<&Tally> {
        self.tallies.get(&self.script.site(statement).number())
    }

    /// An `else` or a `match` pattern has no probe, so it counts as run if its body has run.
    fn has_run(&self, statement: usize) -> bool {
        self.tally(statement).is_some() || self.outline.statements[statement].body.iter().any(|it| self.has_run(*it))
    }

    fn blame(&self, statement: usize, what: &str) -> Reason {
        Reason(format!("line {} {what}", self.outline.line(statement)), Some(statement))
    }

    fn reason(&self, statement: usize) -> Reason {
        let (this, earlier) = (&self.outline.statements[statement], self.outline.earlier(statement));
        if let Some(last) = earlier.iter().rposition(|sibling| self.has_run(*sibling)) {
            let is_branch = |index: &usize| self.outline.statements[*index].form == Form::Alternative;
            let is_same_choice = earlier[last + 1..].iter().chain([&statement]).all(is_branch);
            return match this.form {
                Form::Arm => self.blame(this.parent.unwrap_or(statement), "never matched this branch"),
                _ if is_same_choice => self.blame(earlier[last], "was always true"),
                _ => self.why_block_was_left(&earlier[..=last]),
            };
        }
        let Some(parent) = this.parent else { return self.why_not_called(this.function) };
        match self.outline.statements[parent].form {
            _ if !self.has_run(parent) => self.reason(parent),
            Form::Match => self.blame(parent, "never matched this branch"),
            Form::For => self.blame(parent, "had nothing to iterate over"),
            _ => self.blame(parent, "was never true"),
        }
    }

    /// Explains why execution left the block after the last of `statements`, which did run.
    fn why_block_was_left(&self, statements: &[usize]) -> Reason {
        let outline = self.outline;
        let is_first_branch = |index: &usize| outline.statements[*index].form != Form::Alternative;
        let choice = &statements[statements.iter().rposition(is_first_branch).unwrap_or(0)..];
        let inside = choice.iter().flat_map(|index| [*index].into_iter().chain(outline.descendants(*index)));
        let ran: Vec<_> = inside.filter(|index| self.tally(*index).is_some()).collect();
        // A `break` or `continue` inside a nested loop does not leave this block.
        let leaves = |index: &&usize| match outline.statements[**index].form {
            Form::Jump => !self
                .enclosing(**index)
                .any(|it| it >= choice[0] && matches!(outline.statements[it].form, Form::For | Form::While)),
            form => form == Form::Return,
        };
        if let Some(exit) = ran.iter().rfind(leaves) {
            let keyword = outline.node(*exit).tokens().next().map_or("", |token| token.text);
            let guard =
                self.enclosing(*exit).skip(1).find(|index| *index >= choice[0] && outline.is_executable(*index));
            let why = format!("the `{keyword}` on line {} came first", outline.line(*exit));
            return Reason(why, Some(guard.unwrap_or(*exit)));
        }
        match ran.iter().rfind(|index| awaited(outline.node(**index)).next().is_some()) {
            Some(waiting) => self.blame(*waiting, "was never resumed"),
            None => self.blame(*ran.last().unwrap_or(&choice[0]), "never ended, or raised an error"),
        }
    }

    fn enclosing(&self, statement: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(statement), |index| self.outline.statements[*index].parent)
    }

    fn why_not_called(&self, index: usize) -> Reason {
        let function = &self.outline.functions[index];
        let has_begun = self.tallies.contains_key(&(self.site_count + self.script.first_function + index as u32));
        match function.made_in {
            _ if has_begun => Reason(format!("`{}` never got that far", function.name), None),
            Some(maker) if self.tally(maker).is_none() => self.reason(maker),
            _ if function.kind == FunctionKind::Lambda => {
                Reason(format!("nothing called the lambda on line {}", function.line), None)
            }
            _ => Reason(format!("nothing called `{}`", function.name), None),
        }
    }

    fn obstacle(&self, statement: usize) -> Obstacle {
        let seen = |operand: Node| {
            Some(Property::new(operand.text_on_one_line(), summary(self.operands.get(&(operand.id() as u32))?)))
        };
        let site = self.script.site(statement);
        let values = condition_operands(site.node()).into_iter().filter_map(seen).collect();
        Obstacle { line: site.line(), text: site.text(), values }
    }
}

fn summary(operand: &Operand) -> Variant {
    match (operand.values.as_slice(), operand.min.clone().zip(operand.max.clone())) {
        ([only], _) => only.clone(),
        (_, Some((min, max))) if operand.has_more => {
            Variant::map([Property::new("min", min), Property::new("max", max)])
        }
        (values, _) => list_values(values.iter().cloned(), operand.has_more),
    }
}
