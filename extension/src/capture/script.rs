//! What a script declares.

use godot::classes::Script;
use godot::prelude::*;
use theatre_gdscript::{Node, Syntax};
use theatre_schema::NodeType;

use crate::enums;
use crate::game_scripts::{ClassSource, with_bases};
use crate::script_variables::{ScriptVariable, variables};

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
    let in_class = |class: Node| {
        let mut uses = class.script().engine_name_uses(&["connect", "disconnect"]);
        uses.any(|it| class.contains(it) && may_run_after_ready(it))
    };
    let mut sources = with_bases(Some(script.clone())).filter_map(|it| ClassSource::of(&it));
    sources.any(|source| source.text().contains("connect") && source.class().is_some_and(in_class))
}

/// Whether the node is in code that may run after the script's node is ready.
pub(super) fn may_run_after_ready(node: Node) -> bool {
    let is_set_up = |member: Node| {
        matches!(member.name(), Some("_init" | "_enter_tree" | "_ready"))
            && !member.descendants().skip(1).any(|it| matches!(it.syntax(), Syntax::Await(_) | Syntax::Function(_)))
    };
    !node.enclosing_member().is_some_and(is_set_up)
}
