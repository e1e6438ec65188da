//! What a script declares.

use godot::classes::Script;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use theatre_gdscript::{Node, Syntax, Variable};
use theatre_schema::NodeType;

use crate::enums;
use crate::game_scripts::with_bases;
use crate::raw::Storage;

pub(crate) struct ScriptVariable {
    pub(crate) name: StringName,
    pub(crate) exported: bool,
    /// Its getter only returns a name or a literal.
    has_getter: bool,
}

impl ScriptVariable {
    pub(super) fn storage(&self, owner: InstanceId) -> Option<Storage> {
        Storage::of(owner, &self.name).filter(|_| !self.has_getter)
    }
}

/// Gives the fields of a type that depend on the script, and the script's variables. `classes` are the engine's class
/// of `owner` and its ancestors.
pub(super) fn declared_type(
    mut script: Option<Gd<Script>>,
    owner: &Object,
    classes: &[String],
) -> (NodeType, Vec<ScriptVariable>) {
    let class_names = with_bases(script.clone()).map(|script| script.get_global_name().to_string());
    let inherits = class_names.filter(|name| !name.is_empty()).chain(classes.iter().cloned()).collect();
    let Some(script) = &mut script else { return (NodeType { inherits, ..NodeType::default() }, Vec::new()) };
    let variables = variables(script, owner);
    let names: Vec<_> = variables.iter().map(|variable| variable.name.to_string()).collect();
    let declared = NodeType {
        script: Some(script.get_path().to_string()).filter(|path| !path.is_empty()),
        inherits,
        enumerations: enums::among(&script.get_script_property_list(), |name| names.iter().any(|it| it == name)),
        signals: script.get_script_signal_list().iter_shared().map(|signal| signal.at("name").to_string()).collect(),
        variables: names,
        ..NodeType::default()
    };
    (declared, variables)
}

/// Whether the script connects or disconnects a signal after its node is ready.
pub(super) fn rewires(script: &Gd<Script>) -> bool {
    sources(script).any(|it| it.engine_name_uses(&["connect", "disconnect"]).any(may_run_after_ready))
}

/// The script's variables, except those whose getter runs code, which may be slow, fail or change the game.
pub(crate) fn variables(script: &mut Gd<Script>, owner: &Object) -> Vec<ScriptVariable> {
    let sources: Vec<_> = sources(script).filter(|source| may_have_getter(source.source())).collect();
    let classes: Vec<_> = sources.iter().map(|source| source.root()).collect();
    let listed = script.get_script_property_list();
    let variables = listed.iter_shared().filter_map(|property| {
        let usage = property.at("usage").to::<i64>() as u64;
        let name = property.at("name").to_string();
        let exported = usage & PropertyUsageFlags::EDITOR.ord() != 0;
        // An inner class has no source of its own, but the engine names inline getters like this.
        let declared = classes.iter().find_map(|class| class.member(&name)?.as_variable());
        let has_getter = declared.is_some_and(|variable| variable.getter.is_some());
        let is_plain = match declared {
            // Only GDScript is understood here, and any property in C# may be computed.
            _ if !script.is_class("GDScript") => exported,
            Some(variable) => is_read_without_code(variable),
            None => !owner.has_method(&format!("@{name}_getter")),
        };
        (usage & PropertyUsageFlags::SCRIPT_VARIABLE.ord() != 0 && is_plain).then(|| ScriptVariable {
            name: (&name).into(),
            exported,
            has_getter,
        })
    });
    variables.collect()
}

/// The source of the script, and of each script that it extends.
pub(super) fn sources(script: &Gd<Script>) -> impl Iterator<Item = theatre_gdscript::Script> + use<> {
    with_bases(Some(script.clone())).map(|script| theatre_gdscript::Script::new("", script.get_source_code()))
}

/// Whether the node is in code that may run after the script's node is ready.
pub(super) fn may_run_after_ready(node: Node) -> bool {
    let is_set_up = |member: Node| {
        matches!(member.name(), Some("_init" | "_enter_tree" | "_ready"))
            && !member.descendants().skip(1).any(|it| matches!(it.syntax(), Syntax::Await(_) | Syntax::Function(_)))
    };
    !node.enclosing_member().is_some_and(is_set_up)
}

/// Whether the variable has no getter, or a getter that only returns a name or a literal.
pub(super) fn is_read_without_code(variable: Variable) -> bool {
    let Some(getter) = variable.getter else { return true };
    let named_function = || variable.node.parent()?.member(getter.children().next()?.name()?)?.as_function()?.body;
    let body = getter.as_function().and_then(|inline| inline.body).or_else(named_function);
    let is_plain = |value: Node| matches!(value.syntax(), Syntax::Name(_) | Syntax::Literal(_) | Syntax::SelfObject);
    let first = body.and_then(|body| body.children().next()).map(Node::syntax);
    matches!(first, Some(Syntax::Return(Some(value))) if is_plain(value))
}

/// A quick test that saves parsing most scripts while the game runs. A getter starts with `get:`, `get =` or `get()`.
fn may_have_getter(source: &str) -> bool {
    source.split("get").skip(1).any(|rest| {
        let rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == '\\');
        rest.starts_with([':', '=']) || rest.strip_prefix('(').is_some_and(|rest| rest.trim_start().starts_with(')'))
    })
}
