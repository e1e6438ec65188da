//! Evaluates an agent's expression with Godot's `Expression`, adding the names that GDScript knows. Unlike a script,
//! `Expression` fails without logging an error or stopping the game in the debugger.

use godot::classes::{ClassDb, Engine, Expression, ProjectSettings};
use godot::global::type_string;
use godot::obj::EngineEnum;
use godot::prelude::*;
use theatre_background::secrets::mask;
use theatre_engine::value::entry_name;
use theatre_gdscript::{Node as Code, Script, Syntax, TokenKind};
use theatre_instrument::{STAND_IN_CLASS, with_stand_ins};
use theatre_schema::step_log::ExpressionWarning;
use theatre_schema::{Enumeration, Error, ErrorCode, Result, did_you_mean};

use super::names::{Names, UnknownName, has, origin_of};
use super::references::References;
use super::{Program, eval_error};
use crate::game_scripts::global_class;
use crate::{enums, objects, paths, replay, secrets};

const BUILT_IN: [&str; 4] = ["PI", "TAU", "INF", "NAN"];
const ONLY_IN_SCRIPTS: [&str; 8] = ["if", "else", "is", "as", "func", "var", "await", "return"];
const USE_A_SCRIPT: &str = "For all of GDScript, use `spatial_action` eval with `script`.";
/// The engine's parser recurses, so a much longer expression could overflow the stack.
const MAX_LENGTH: usize = 2000;

pub(crate) struct Formula {
    /// The text in parentheses, so that it may have line breaks.
    script: Script,
    text: String,
    /// The node or object that names are relative to. `None` means whichever scene is current.
    base: Option<InstanceId>,
    references: References,
    /// The operands of `or`, each split at `and`. `Expression` by itself would always evaluate both sides.
    clauses: Vec<Vec<Gd<Expression>>>,
    inputs: Vec<Binding>,
    last_failure: String,
}

enum Binding {
    /// The path is looked up on each evaluation, and gives null while no node is there.
    Node(String),
    /// The same for a reference to an object, which is therefore not kept alive.
    Object(String),
    Value(Variant),
}

impl Formula {
    /// Like [`Self::parse`], but each object that the text names has to exist now.
    pub(crate) fn parse_for_now(text: &str, base: Option<Gd<Object>>) -> Result<Self> {
        let formula = Self::parse(text, base)?;
        formula.references.all().try_for_each(|(_, reference)| objects::find(reference).map(drop))?;
        Ok(formula)
    }

    pub(crate) fn parse(text: &str, base: Option<Gd<Object>>) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            let message = format!("An expression has at most {MAX_LENGTH} bytes.");
            return Err(Error::new(ErrorCode::LimitExceeded, message).suggest(USE_A_SCRIPT));
        }
        let (code, references) = References::take_from(text, true);
        let (script, base) = (Script::from_statements(format!("({code}\n)")), base.map(|base| base.instance_id()));
        whole_expression(&script, text)?;
        let rewritten = Script::from_statements(with_stand_ins(&script));
        let (clauses, inputs, last_failure) = Default::default();
        let mut formula = Self { script, text: text.into(), base, references, clauses, inputs, last_failure };
        let mut sources = Vec::new();
        for alternative in operands(whole_expression(&rewritten, text)?, "or") {
            let conditions = operands(alternative, "and").into_iter().map(|condition| formula.translate(condition));
            sources.push(conditions.collect::<Result<Vec<_>>>()?);
        }
        let names: PackedStringArray =
            (0..formula.inputs.len()).map(|index| GString::from(&format!("_{index}"))).collect();
        let compile = |source: &String| {
            let mut expression = Expression::new_gd();
            match expression.parse_ex(source).input_names(&names).done() {
                godot::global::Error::OK => Ok(expression),
                _ => Err(not_an_expression(text, expression.get_error_text())),
            }
        };
        formula.clauses = sources.iter().map(|clause| clause.iter().map(compile).collect()).collect::<Result<_>>()?;
        Ok(formula)
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn script(&self) -> &Script {
        &self.script
    }

    pub(crate) fn evaluate(&mut self) -> Result<Variant> {
        self.try_evaluate().ok_or_else(|| self.failure())
    }

    /// Evaluates without working out the reason for a failure, which is slow.
    pub(crate) fn try_evaluate(&mut self) -> Option<Variant> {
        secrets::prepare_for_code(&self.text);
        replay::prepare_sounds_for(&self.text);
        let base = self.base()?;
        let value = |binding: &Binding| match binding {
            Binding::Node(path) => origin_of(&base).and_then(|origin| paths::find(&origin, path)).to_variant(),
            Binding::Object(reference) => objects::find(reference).ok().to_variant(),
            Binding::Value(value) => value.clone(),
        };
        let inputs: VarArray = self.inputs.iter().map(value).collect();
        let is_single = matches!(self.clauses.as_slice(), [only] if only.len() == 1);
        'alternatives: for clause in &mut self.clauses {
            for condition in clause {
                let value = condition.execute_ex().inputs(&inputs).base_instance(&base).show_error(false).done();
                if condition.has_execute_failed() {
                    self.last_failure = condition.get_error_text().into();
                    return None;
                } else if is_single {
                    return Some(value);
                } else if !value.booleanize() {
                    continue 'alternatives;
                }
            }
            return Some(true.to_variant());
        }
        Some(false.to_variant())
    }

    /// Why the last evaluation failed.
    pub(crate) fn failure(&self) -> Error {
        if let Some(unknown) = self.unknown_names().into_iter().find(|unknown| unknown.is_fatal) {
            return unknown.error;
        }
        eval_error(format!("`{}` failed: {}.", self.text, self.last_failure.trim_end_matches([':', '.', ' '])))
            .suggest("Check its values' types and its calls' arguments. `spatial_inspect` lists a node's variables.")
    }

    /// The names in the expression that the game does not have now.
    pub(crate) fn unknown_names(&self) -> Vec<UnknownName> {
        self.base().map_or(Vec::new(), |base| Names::in_expression(&self.script, base, &self.references).unknown_names)
    }

    pub(crate) fn warning(&self, error: Error) -> ExpressionWarning {
        let error = Error { message: mask(error.message), ..error };
        ExpressionWarning { expression: mask(self.text.clone()), error: Some(error), ..ExpressionWarning::default() }
    }

    /// The names of the values, if the expression is a single property of an enum type.
    pub(crate) fn enumeration(&self) -> Option<Enumeration> {
        let (object, property) = Names::in_expression(&self.script, self.base()?, &self.references).whole_property?;
        Some(Enumeration { property: self.text.clone(), ..enums::at(&object, &property)? })
    }

    fn base(&self) -> Option<Gd<Object>> {
        self.base.map_or_else(|| paths::origin().map(Gd::upcast), |id| Gd::try_from_instance_id(id).ok())
    }

    /// Writes the code for `Expression`, with an input in place of each name that `Expression` does not know.
    fn translate(&mut self, code: Code) -> Result<String> {
        match code.syntax() {
            Syntax::GetNode(path) => return Ok(self.bind(Binding::Node(path))),
            Syntax::Name(name) => return self.translate_name(name),
            Syntax::Member { receiver, name } if is_constant(name) && is_engine_type(receiver.text()) => {
                return Ok(self.bind(Binding::Value(constant(&format!("{}.{name}", receiver.text()))?)));
            }
            _ => {}
        }
        let (mut parts, mut children, mut end) = (Vec::new(), code.children().peekable(), 0);
        for token in code.tokens() {
            if let Some(child) = children.next_if(|child| child.range().start == token.offset) {
                parts.push(self.translate(child)?);
                end = child.range().end;
            } else if token.offset >= end {
                // `Expression` has no prefixes for a `StringName` or a `NodePath`.
                let is_string = token.kind == TokenKind::String;
                parts.push(if is_string { token.text.trim_start_matches(['&', '^']) } else { token.text }.into());
            }
        }
        Ok(parts.join(" "))
    }

    fn bind(&mut self, binding: Binding) -> String {
        self.inputs.push(binding);
        format!("_{}", self.inputs.len() - 1)
    }

    fn translate_name(&mut self, name: &str) -> Result<String> {
        let base = self.base().ok_or_else(|| Error::node_not_found(".", []))?;
        let binding = if let Some(reference) = self.references.get(name) {
            Binding::Object(reference.into())
        } else if BUILT_IN.contains(&name) || has(&base.to_variant(), name) {
            return Ok(name.into());
        } else if name == STAND_IN_CLASS {
            Binding::Value(replay::stand_in_factory())
        } else if ProjectSettings::singleton().has_setting(&format!("autoload/{name}")) {
            Binding::Node(format!("/root/{name}"))
        } else if Engine::singleton().has_singleton(name) {
            Binding::Value(Engine::singleton().get_singleton(name).to_variant())
        } else if let Some(script) = global_class(name) {
            Binding::Value(script.to_variant())
        } else if is_variant_type(name) {
            // A value of a built-in type has the type's static methods.
            return Ok(format!("{name}()"));
        } else if is_constant(name) && !has_child(&base, name) {
            Binding::Value(constant(name)?)
        } else {
            return Err(unknown(name, &base));
        };
        Ok(self.bind(binding))
    }
}

/// The expression in the parentheses that [`Formula::parse`] has put around `text`.
fn whole_expression<'a>(script: &'a Script, text: &str) -> Result<Code<'a>> {
    if let Some(token) = script.tokens().find(|it| it.kind == TokenKind::Keyword && ONLY_IN_SCRIPTS.contains(&it.text))
    {
        return Err(eval_error(format!("An expression cannot have `{}`.", token.text)).suggest(USE_A_SCRIPT));
    }
    match (script.error(), script.expression().map(Code::syntax)) {
        (Some(error), _) => Err(not_an_expression(text, &error.message)),
        (None, Some(Syntax::Parenthesized(inner))) => Ok(inner),
        _ => {
            Err(eval_error(format!("`{text}` closes a bracket that it has not opened."))
                .suggest("Remove that bracket."))
        }
    }
}

fn not_an_expression(text: &str, reason: impl std::fmt::Display) -> Error {
    eval_error(format!("`{text}` is not an expression: {reason}")).suggest(USE_A_SCRIPT)
}

/// The operands of a chain such as `a or b or c`, or else the code itself.
fn operands<'a>(code: Code<'a>, joined_by: &str) -> Vec<Code<'a>> {
    match code.syntax() {
        Syntax::Binary { left, operator, right } if operator == joined_by => {
            [operands(left, joined_by), vec![right]].concat()
        }
        _ => vec![code],
    }
}

/// The engine writes the names of its constants in capitals.
fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

fn is_variant_type(name: &str) -> bool {
    (1..VariantType::MAX.ord()).any(|kind| type_string(kind.into()) == name)
}

fn is_engine_type(name: &str) -> bool {
    is_variant_type(name) || ClassDb::singleton().class_exists(name) && !Engine::singleton().has_singleton(name)
}

fn constant(name: &str) -> Result<Variant> {
    let value = Program::compile(&format!("return {name}"), None).and_then(|mut program| program.run());
    value.map_err(|_| eval_error(format!("There is no constant `{name}`.")).suggest("Check its spelling."))
}

fn has_child(base: &Gd<Object>, name: &str) -> bool {
    origin_of(base).is_some_and(|origin| origin.has_node(name))
}

fn unknown(word: &str, base: &Gd<Object>) -> Error {
    let names: Vec<_> = base.get_property_list().iter_shared().map(|info| entry_name(&info)).collect();
    let hint = if has_child(base, word) {
        Some(format!("Write the node as `${word}`."))
    } else if ClassDb::singleton().class_exists(word) {
        Some(USE_A_SCRIPT.into())
    } else {
        did_you_mean(word, names.iter().map(String::as_str))
    };
    eval_error(format!("`{word}` is not a member of `{}`, an autoload or a singleton.", objects::label(base)))
        .suggest(hint.unwrap_or("Write a node's member as `$Path.member`.".into()))
}
