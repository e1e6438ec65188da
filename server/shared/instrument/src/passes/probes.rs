//! Puts probes into a script, for `trace`, `explore` and coverage. `extension/src/probes/class.rs` has what they call.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use theatre_gdscript::{Function, FunctionKind, Index, Node, Script, Syntax};

use super::wrapping::is_in_inferred_initializer;
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};
use crate::statements::{awaited, calls, changes_only_locals, condition_operands, ends_in_lambda, is_executable};
use crate::statements::{numbered_functions, numbered_statements};

pub const PROBE_CLASS: &str = "TheatreProbe";
/// A loop of up to this many statements is timed as a whole, because probes in it would take longer than it does.
const SHORT_LOOP: usize = 4;

/// What the probes are to find out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Probing {
    /// Counts the statements and functions of every script.
    Coverage,
    /// Counts the statements and functions of one script, and records the values in its conditions.
    Lines {
        script: String,
    },
    /// Records values at one statement. They are plain names if `are_names` is set, or else expressions that may fail.
    Values {
        site: u32,
        values: Vec<String>,
        are_names: bool,
        condition: String,
    },
    /// Follows the statements that may change a value.
    Writes,
    Calls,
    Times,
    /// Follows coroutines.
    Waits,
}

/// The server's instructions for the probes of one game. Statements, which the log calls sites, and functions are
/// numbered across the project.
#[derive(Serialize, Deserialize)]
pub struct ProbeSelection {
    pub probing: Probing,
    /// The number of statements in the project. The counters of functions are numbered from there.
    pub site_count: u32,
    /// The scripts that get probes, by their paths.
    pub scripts: BTreeMap<String, ProbedScript>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ProbedScript {
    pub first_site: u32,
    pub first_function: u32,
    /// The `string_hash` of the text that the server has numbered.
    pub hash: u32,
}

/// `returning` gives a `return` statement for an agent's expression.
pub(crate) fn add(
    script: &Script,
    selection: &ProbeSelection,
    resolver: &Resolver,
    returning: &dyn Fn(&str) -> String,
    edits: &mut Edits,
) {
    let ProbedScript { first_site, first_function, .. } = selection.scripts[script.path()];
    let mut sites_by_function = HashMap::<_, Vec<_>>::new();
    for (number, statement) in (first_site..).zip(numbered_statements(script)).filter(|(_, it)| is_executable(*it)) {
        let function = statement.enclosing_function().map(|function| function.node.id());
        sites_by_function.entry(function).or_default().push(Site { number, statement });
    }
    for (number, function) in (first_function..).zip(numbered_functions(script)) {
        let sites = sites_by_function.remove(&Some(function.node.id())).unwrap_or_default();
        let mut writer = Writer { function, number, probing: &selection.probing, resolver, edits };
        match &selection.probing {
            Probing::Coverage | Probing::Lines { .. } => writer.count(&sites, selection.site_count),
            Probing::Values { site, values, are_names, condition } => {
                let Some(site) = sites.iter().find(|it| it.number == *site) else { continue };
                let lambda = |expression: &str| format!("(func(): {})", returning(&format!("({expression})")));
                let values: Vec<_> = values.iter().map(|it| if *are_names { it.clone() } else { lambda(it) }).collect();
                let condition = if condition.is_empty() { "null".into() } else { lambda(condition) };
                let arguments = format!("{}, {condition}, [{}], {}", writer.owner(), values.join(", "), !are_names);
                let probe = format!("({PROBE_CLASS}.is_idle() or {PROBE_CLASS}.look({arguments}))");
                writer.before(site.statement, &probe, true);
            }
            Probing::Writes | Probing::Calls | Probing::Times | Probing::Waits => writer.follow(&sites),
        }
    }
}

#[derive(Clone, Copy)]
struct Site<'a> {
    number: u32,
    statement: Node<'a>,
}

/// Writes the probes of one function.
struct Writer<'a> {
    function: Function<'a>,
    number: u32,
    probing: &'a Probing,
    resolver: &'a Resolver,
    edits: &'a mut Edits,
}

impl Writer<'_> {
    /// Makes the range the last argument of a probe, whose text up to there is `opening`.
    fn pass_through(&mut self, range: Range<usize>, opening: &str) {
        self.edits.wrap(range, format!(" {PROBE_CLASS}.{opening}"), ")");
    }

    /// Inserts `probe`, which returns true, before the statement. No statement can stand before an `elif`, so
    /// there the probe joins the condition. With `at_each_test`, it does so in a `while` too.
    fn before(&mut self, statement: Node, probe: &str, at_each_test: bool) {
        match (statement.syntax(), at_each_test) {
            (Syntax::Elif { condition, .. }, _) | (Syntax::While { condition, .. }, true) => {
                self.edits.wrap(condition.range(), format!(" {probe} and ("), ")");
            }
            _ => self.edits.wrap(statement.range(), format!("{probe}; "), ""),
        }
    }

    fn at_start(&mut self, text: String) {
        if let Some(first) = self.function.body.and_then(|body| body.children().find(|it| it.is_statement())) {
            self.edits.wrap(first.range(), text, "");
        }
    }

    /// A lambda that uses `self` keeps its object alive, so a probe may use it only if the lambda already does.
    fn owner(&self) -> &'static str {
        let Function { node, kind, .. } = self.function;
        let has_self = kind != FunctionKind::Lambda || node.descendants().any(|it| uses_self(it, &self.resolver.index));
        if has_self && !node.is_static() { "self" } else { "null" }
    }

    /// The local variable that holds the number of the running call.
    fn call(&self) -> String {
        format!("_theatre_{}", self.number)
    }

    fn count(&mut self, sites: &[Site], site_count: u32) {
        self.at_start(format!("{PROBE_CLASS}.count({}); ", site_count + self.number));
        for Site { number, statement } in sites {
            self.before(*statement, &format!("{PROBE_CLASS}.count({number})"), true);
            if *self.probing != Probing::Coverage {
                for operand in condition_operands(*statement) {
                    self.pass_through(operand.range(), &format!("saw({}, ", operand.id()));
                }
            }
        }
    }

    fn follow(&mut self, sites: &[Site]) {
        let probing = self.probing;
        let is_coroutine = sites.iter().any(|site| awaited(site.statement).next().is_some());
        let is_probed = |site: &Site| match probing {
            Probing::Times => !is_in_tight_loop(site.statement),
            _ => !changes_only_locals(site.statement),
        };
        if *probing == Probing::Writes && !sites.iter().any(is_probed) || *probing == Probing::Waits && !is_coroutine {
            return;
        }
        let call = self.call();
        self.at_start(format!("var {call}: int = {PROBE_CLASS}.enter({}, {}); ", self.number, self.owner()));
        self.at_start(format!("var {call}_guard: Callable = {PROBE_CLASS}.guard({call}); "));
        let parameters: Vec<_> = self.function.parameters.iter().filter_map(|it| it.name()).collect();
        if *probing == Probing::Calls && !parameters.is_empty() {
            self.at_start(format!("{PROBE_CLASS}.arguments({call}, [{}]); ", parameters.join(", ")));
        }
        for site in sites {
            if is_probed(site) {
                self.follow_statement(*site, is_coroutine);
            }
            if *probing == Probing::Calls {
                self.take_result(*site);
            }
        }
    }

    fn follow_statement(&mut self, Site { number, statement }: Site, is_in_coroutine: bool) {
        let (call, is_for_writes) = (self.call(), *self.probing == Probing::Writes);
        // A coroutine's call has to follow its `await` directly, so only a signal can pass through a probe.
        let (calls, signals): (Vec<_>, Vec<_>) =
            awaited(statement).partition(|(_, operand)| operand.without_parentheses().as_call().is_some());
        let probe = format!("{PROBE_CLASS}.{}({call}, {number})", if calls.is_empty() { "at" } else { "awaits" });
        self.before(statement, &probe, *self.probing != Probing::Times || !is_tight_loop(statement));
        // The caller of a coroutine resumes before the coroutine's guard is freed. Without `done`, the caller's
        // changes would be attributed to the coroutine's last statement.
        let is_simple = matches!(
            statement.syntax(),
            Syntax::ExpressionStatement(_) | Syntax::Assignment(_) | Syntax::Variable(_) | Syntax::Assert
        );
        if (!calls.is_empty() || is_in_coroutine && is_for_writes) && is_simple && !ends_in_lambda(statement) {
            self.edits.wrap(statement.range(), "", format!("; {PROBE_CLASS}.done({call})"));
        }
        if is_for_writes && calls.is_empty() && signals.is_empty() {
            self.follow_tweens(statement);
        }
        for (expression, signal) in signals {
            self.pass_through(expression.range(), &format!("resumed({call}, "));
            self.pass_through(signal.range(), &format!("suspends({call}, "));
        }
    }

    /// Passes the tween, the object, the property and the result of each `tween_property` through a probe.
    fn follow_tweens(&mut self, statement: Node) {
        let call = self.call();
        for tweening in calls(statement).filter(|it| it.name == "tween_property") {
            let Some(tween) = tweening.receiver else { continue };
            // A probe returns a Variant, from which `:=` can infer no type.
            let refers = self.resolver.refers_to(tweening.node, Member::unique(&["Tween"]));
            let (opening, closing) = match (refers, is_in_inferred_initializer(tweening.node)) {
                (Refers::Yes, true) => (" (", ") as PropertyTweener)"),
                (Refers::Yes | Refers::Maybe, false) => (" ", ")"),
                _ => continue,
            };
            self.edits.wrap(tweening.node.range(), format!("{opening}{PROBE_CLASS}.tweening({call}, "), closing);
            self.pass_through(tween.range(), &format!("tweening({call}, "));
            for argument in tweening.arguments.iter().take(2) {
                self.pass_through(argument.range(), &format!("tweens({call}, "));
            }
        }
    }

    /// Stores the result in a local variable of the function's type, which converts a value just as `return` does.
    fn take_result(&mut self, Site { number, statement }: Site) {
        if matches!(statement.syntax(), Syntax::Return(Some(_)))
            && !ends_in_lambda(statement)
            && let Some((keyword, result_type)) = statement.tokens().next().zip(result_type(&self.function))
        {
            let (call, result) = (self.call(), format!("_theatre_result_{number}"));
            self.edits.replace(keyword.range(), format!("var {result}: {result_type} ="));
            let closing = format!("; {PROBE_CLASS}.result({call}, {result}); return {result}");
            self.edits.wrap(statement.range(), "", closing);
        }
    }
}

/// The type that the function's result is converted to. It is `None` if there is no result or the type is inferred.
fn result_type(function: &Function) -> Option<String> {
    let declared = match function.kind {
        FunctionKind::Getter => function.node.parent()?.as_variable().filter(|it| !it.infers_type)?.declared_type,
        FunctionKind::Setter => return None,
        FunctionKind::Method | FunctionKind::Lambda => function.return_type,
    };
    Some(declared.map_or("Variant".into(), Node::text_on_one_line)).filter(|name| name != "void")
}

fn uses_self(node: Node, index: &Index) -> bool {
    let is_of_object = |declaration: Node| {
        let is_variable = declaration.as_variable().is_some_and(|variable| !variable.is_constant);
        let is_member = declaration.enclosing_member() == Some(declaration);
        is_member && (is_variable || declaration.as_function().is_some()) && !declaration.is_static()
    };
    match node.syntax() {
        Syntax::SelfObject | Syntax::GetNode(_) => true,
        _ if node.is_reference() && node.receiver().is_none() => {
            index.definition(node).declaration().map_or(node.name() == Some("get_tree"), is_of_object)
        }
        _ => false,
    }
}

fn is_loop(node: Node) -> bool {
    matches!(node.syntax(), Syntax::For { .. } | Syntax::While { .. })
}

/// Whether the node is a loop that is timed as a whole: a short one, or one that only computes local variables.
fn is_tight_loop(node: Node) -> bool {
    if !is_loop(node) || awaited(node).next().is_some() {
        return false;
    }
    let function = node.enclosing_function();
    let is_inside = |it: &Node| is_executable(*it) && it.enclosing_function() == function;
    let inside = || node.descendants().skip(1).filter(is_inside);
    let is_short =
        inside().nth(SHORT_LOOP).is_none() && inside().all(|it| !is_loop(it) && awaited(it).next().is_none());
    is_short || inside().all(changes_only_locals)
}

fn is_in_tight_loop(statement: Node) -> bool {
    statement.ancestors().skip(1).take_while(|node| node.as_function().is_none()).any(is_tight_loop)
}
