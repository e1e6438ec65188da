//! GDScript statements, compiled as the body of a function.

use godot::classes::GDScript;
use godot::prelude::*;
use theatre_background::LogLine;
use theatre_engine::logger;
use theatre_gdscript::{Script, TokenKind};
use theatre_instrument::with_stand_ins;
use theatre_schema::{Error, LogLevel, Result};

use super::eval_error;
use super::references::References;
use crate::{objects, paths, replay, secrets};

/// The preamble turns off common warnings, because a project may treat any warning as an error.
const PREAMBLE: &str = r#"extends RefCounted
@warning_ignore_start("untyped_declaration", "inferred_declaration", "inference_on_variant", "unsafe_method_access", "unsafe_property_access", "unsafe_call_argument", "unsafe_cast", "return_value_discarded", "unused_variable", "integer_division")
var _theatre_origin: Node
func get_node(path: NodePath) -> Node: return _theatre_origin.get_node(path)
func get_tree() -> SceneTree: return Engine.get_main_loop() as SceneTree
func run():
"#;
const MAX_OUTPUT_LINES: usize = 200;

pub(crate) struct Program {
    script: Gd<GDScript>,
    /// The value of `node`, and of each name that stands for an object.
    variables: Vec<(String, Variant)>,
    /// The lines that the last run printed.
    pub(crate) output: Vec<String>,
}

impl Program {
    /// `base` is the value of `node`. It defaults to the scene's root.
    pub(crate) fn compile(statements: &str, base: Option<Gd<Object>>) -> Result<Self> {
        secrets::prepare_for_code(statements);
        replay::prepare_sounds_for(statements);
        let (statements, references) = References::take_from(statements, false);
        let base = base.or_else(|| paths::origin().map(Gd::upcast));
        let node = base.clone().and_then(|base| base.try_cast::<Node>().ok());
        let mut declarations = format!("var node: {}\n", if node.is_some() { "Node" } else { "Object" });
        let origin = node.or_else(paths::origin).to_variant();
        let mut variables = vec![("node".into(), base.to_variant()), ("_theatre_origin".into(), origin)];
        for (name, reference) in references.all() {
            declarations += &format!("var {name}: Object\n");
            variables.push((name, objects::find(reference)?.to_variant()));
        }
        let mut body = with_stand_ins(&Script::from_statements(statements.trim_start_matches('\u{feff}')));
        for token in Script::from_statements(body.clone()).tokens().rev() {
            match token.kind {
                TokenKind::NodePath => {
                    body.replace_range(token.range(), &format!("get_node(\"{}\")", token.node_path()))
                }
                TokenKind::Keyword if token.text == "await" => {
                    return Err(eval_error("A script runs between two frames, and cannot `await`.")
                        .suggest("Wait with `game_step` and `until`."));
                }
                _ => {}
            }
        }
        // GDScript takes tabs or spaces, but not both.
        let indent = if body.lines().any(|line| line.starts_with(' ')) { " " } else { "\t" };
        let body: String = body.lines().map(|line| format!("{indent}{line}\n")).collect();
        let mut script = GDScript::new_gd();
        script.set_source_code(&format!("{PREAMBLE}{body}{declarations}"));
        // On the main thread, a parse error would stop the game in the user's debugger.
        let id = script.instance_id();
        let compiling = std::thread::spawn(move || logger::divert(|| Gd::<GDScript>::from_instance_id(id).reload()));
        let (outcome, lines) = compiling.join().map_err(|_| Error::internal("The compiler panicked."))?;
        match outcome {
            godot::global::Error::OK => Ok(Self { script, variables, output: Vec::new() }),
            _ => Err(eval_error(first_error(&lines).unwrap_or("The script does not compile.".into()))
                .suggest("Write statements as in a function. `node` is the node, and `return` gives the value.")),
        }
    }

    pub(crate) fn run(&mut self) -> Result<Variant> {
        let mut instance: Gd<RefCounted> = self.script.call("new", &[]).to();
        self.variables.drain(..).for_each(|(name, value)| instance.set(&name, &value));
        let (value, lines) = logger::divert(|| instance.try_call("run", &[]).unwrap_or_default());
        let printed = lines.iter().filter(|line| line.level != LogLevel::Error);
        self.output = printed.take(MAX_OUTPUT_LINES).map(|line| line.message.clone()).collect();
        match first_error(&lines) {
            None => Ok(value),
            Some(message) => Err(eval_error(message).suggest("What came before that line has taken effect.")),
        }
    }
}

fn first_error(lines: &[LogLine]) -> Option<String> {
    let LogLine { message, file, line, .. } = lines.iter().find(|line| line.level == LogLevel::Error)?;
    Some(match (file, line) {
        (Some(file), Some(line)) if file.starts_with("res://") => format!("{file}:{line}: {message}"),
        (_, Some(line)) => format!("Line {}: {message}", line - PREAMBLE.lines().count() as i32),
        _ => message.clone(),
    })
}
