//! The nodes, groups, actions and files that a script names in literals.

use crate::node::Node;
use crate::script::Script;
use crate::syntax::{Call, Syntax};

const GROUP_QUERIES: [&str; 7] = [
    "get_nodes_in_group",
    "get_first_node_in_group",
    "get_node_count_in_group",
    "is_in_group",
    "call_group",
    "notify_group",
    "set_group",
];
/// The methods of `Input` and `InputEvent` that take actions, each with the number of its leading arguments that are actions.
const ACTION_QUERIES: [(&str, usize); 11] = [
    ("is_action", 1),
    ("is_action_pressed", 1),
    ("is_action_released", 1),
    ("is_action_just_pressed", 1),
    ("is_action_just_released", 1),
    ("get_action_strength", 1),
    ("get_action_raw_strength", 1),
    ("action_press", 1),
    ("action_release", 1),
    ("get_axis", 2),
    ("get_vector", 4),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Usage {
    /// A path from the script's own node, which has to lead to a node when the scene starts.
    NodeAtStart,
    /// A path from the script's own node that is used at some later time.
    Node,
    /// A path that the script tests, so the node may be missing.
    OptionalNode,
    /// A name that the script gives to a node.
    NameGiven,
    GroupQueried,
    GroupJoined,
    ActionQueried,
    ActionAdded,
    FileLoaded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NameUse {
    pub usage: Usage,
    /// `None` if the name is computed while the game runs.
    pub name: Option<String>,
    pub line: usize,
}

pub fn find_name_uses(script: &Script) -> Vec<NameUse> {
    let mut found = Vec::new();
    for node in script.nodes() {
        let mut add = |usage: Option<Usage>, name| {
            let line = node.name_token().map_or(node.line(), |token| script.line_at(token.offset));
            found.extend(usage.map(|usage| NameUse { usage, name, line }));
        };
        match node.syntax() {
            Syntax::GetNode(path) => add(own_node_usage(node), Some(path)),
            Syntax::Assignment(assignment) if assignment.target.name() == Some("name") => {
                add(Some(Usage::NameGiven), assignment.value.as_string().filter(|_| assignment.operator == "="));
            }
            Syntax::Variable(variable)
                if node.has_annotation("export_file") || node.has_annotation("export_file_path") =>
            {
                add(Some(Usage::FileLoaded), variable.value.and_then(Node::as_string));
            }
            Syntax::Call(call) => {
                let (usage, count) = argument_usage(&call);
                call.arguments.iter().take(count).for_each(|argument| add(usage, argument.as_string()));
            }
            _ => {}
        }
    }
    found
}

/// `None` in an inner class, whose objects are not the nodes that have the script.
fn own_node_usage(node: Node) -> Option<Usage> {
    let is_onready = node.enclosing_function().is_none() && node.enclosing_member()?.has_annotation("onready");
    let usage = if is_onready { Usage::NodeAtStart } else { Usage::Node };
    node.enclosing_class()?.parent().is_none().then_some(usage)
}

/// What a call's leading arguments name, and how many of them do.
fn argument_usage(call: &Call) -> (Option<Usage>, usize) {
    let receiver = call.receiver.map_or("self", Node::text);
    let actions = ACTION_QUERIES.iter().find(|(method, _)| *method == call.name).map(|(_, count)| *count);
    let usage = match (call.name, actions) {
        ("get_node", _) if receiver == "self" => return (own_node_usage(call.node), 1),
        (_, Some(count)) if receiver == "Input" || count == 1 && receiver != "self" => {
            return (Some(Usage::ActionQueried), count);
        }
        ("has_node" | "get_node_or_null", _) => Usage::OptionalNode,
        ("set_name", _) => Usage::NameGiven,
        ("add_to_group", _) => Usage::GroupJoined,
        ("add_action" | "has_action", _) => Usage::ActionAdded,
        ("change_scene_to_file", _) => Usage::FileLoaded,
        ("load", _) if matches!(receiver, "self" | "ResourceLoader") => Usage::FileLoaded,
        (method, _) if GROUP_QUERIES.contains(&method) => Usage::GroupQueried,
        _ => return (None, 0),
    };
    (Some(usage), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_literals_are_names() {
        let source = "@onready var a = $A/B\nfunc f():\n\tget_node(^\"C\").get_node(\"D\")\n\t\
                      Input.get_axis(&\"left\", side + \"x\")\n\tadd_to_group(\"t%d\" % 1)\nclass Inner:\n\tvar e = $E\n";
        let found: Vec<_> =
            find_name_uses(&Script::new("", source)).into_iter().map(|it| (it.usage, it.name, it.line)).collect();
        let name = |text: &str| Some(text.to_owned());
        assert_eq!(
            found,
            [
                (Usage::NodeAtStart, name("A/B"), 1),
                (Usage::Node, name("C"), 3),
                (Usage::ActionQueried, name("left"), 4),
                (Usage::ActionQueried, None, 4),
                (Usage::GroupJoined, None, 5),
            ]
        );
    }
}
