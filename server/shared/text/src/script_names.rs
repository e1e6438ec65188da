//! The nodes, groups, actions and files that a script names in literals.

use crate::gdscript::{Kind, Token, tokens};

const GROUP_QUERIES: [&str; 7] = [
    "get_nodes_in_group",
    "get_first_node_in_group",
    "get_node_count_in_group",
    "is_in_group",
    "call_group",
    "notify_group",
    "set_group",
];
/// The methods of `Input` and of its events, each with how many of its first arguments are actions.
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
    /// A path from the script's own node, which has to lead somewhere as the scene starts.
    NodeAtStart,
    /// The same, at some later time.
    Node,
    /// A path that the script asks about, and so does not count on.
    OptionalNode,
    /// A name that the script gives to something.
    NameGiven,
    GroupAsked,
    GroupJoined,
    ActionAsked,
    ActionAdded,
    FileLoaded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub usage: Usage,
    /// `None` for one that is worked out as the game runs.
    pub name: Option<String>,
    pub line: usize,
}

pub fn names_in(source: &str) -> Vec<Named> {
    let code: Vec<_> = tokens(source).filter(|token| token.is_code() || token.kind == Kind::Newline).collect();
    let (mut found, mut is_in_inner_class) = (Vec::new(), false);
    for statement in code.split(|token| token.kind == Kind::Newline).filter(|statement| !statement.is_empty()) {
        let before = &source[..statement[0].offset];
        if before.is_empty() || before.ends_with(['\n', '\u{feff}']) {
            is_in_inner_class = statement.iter().take(3).any(|token| token.text == "class");
        }
        let statement: Vec<_> = statement.iter().copied().filter(|token| token.kind != Kind::Sigil).collect();
        let named = (0..statement.len()).flat_map(|at| named_at(&statement, at));
        // The nodes of an inner class are not those that have the script.
        found.extend(named.filter(|it| !is_in_inner_class || !matches!(it.usage, Usage::Node | Usage::NodeAtStart)));
    }
    found
}

fn named_at(statement: &[Token], at: usize) -> Vec<Named> {
    let text = |at: Option<usize>| at.and_then(|at| statement.get(at)).map_or("", |token| token.text);
    let (token, rest) = (statement[at], &statement[at + 1..]);
    let named = |usage, name| Named { usage, name, line: token.line };
    let needed = if statement.iter().take(2).any(|it| it.text == "onready") { Usage::NodeAtStart } else { Usage::Node };
    if token.kind == Kind::Node {
        return vec![named(needed, Some(token.path()))];
    }
    if token.text == "name" && text(Some(at + 1)) == "=" && text(Some(at + 2)) != "=" {
        return vec![named(Usage::NameGiven, literal(&rest[1..]))];
    }
    if token.text.starts_with("export_file") {
        let value = rest.iter().position(|it| it.text == "=").and_then(|equals| literal(&rest[equals + 1..]));
        return Vec::from_iter(value.map(|path| named(Usage::FileLoaded, Some(path))));
    }
    if token.kind != Kind::Word || text(Some(at + 1)) != "(" || text(at.checked_sub(1)) == "func" {
        return Vec::new();
    }
    let receiver = if text(at.checked_sub(1)) == "." { text(at.checked_sub(2)) } else { "self" };
    let actions = ACTION_QUERIES.iter().find(|(method, _)| *method == token.text).map(|(_, count)| *count);
    let (usage, count) = match (token.text, actions) {
        ("get_node", _) if receiver == "self" => (needed, 1),
        ("has_node" | "get_node_or_null", _) => (Usage::OptionalNode, 1),
        ("set_name", _) => (Usage::NameGiven, 1),
        ("add_to_group", _) => (Usage::GroupJoined, 1),
        ("add_action" | "has_action", _) => (Usage::ActionAdded, 1),
        ("change_scene_to_file", _) => (Usage::FileLoaded, 1),
        ("load", _) if matches!(receiver, "self" | "ResourceLoader") => (Usage::FileLoaded, 1),
        (method, _) if GROUP_QUERIES.contains(&method) => (Usage::GroupAsked, 1),
        (_, Some(count)) if receiver == "Input" || count == 1 && receiver != "self" => (Usage::ActionAsked, count),
        _ => return Vec::new(),
    };
    arguments(&rest[1..]).into_iter().take(count).map(|argument| named(usage, literal(argument))).collect()
}

/// Those of the call whose opening bracket comes before `rest`.
fn arguments<'a>(rest: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in rest.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth > 0 => depth -= 1,
            "," | ")" if depth == 0 => {
                found.push(&rest[std::mem::replace(&mut start, at + 1)..at]);
                if token.text == ")" {
                    break;
                }
            }
            _ => {}
        }
    }
    found
}

fn literal(expression: &[Token]) -> Option<String> {
    match expression {
        [only] if only.kind == Kind::String && !only.text.contains('\\') => {
            let quote = only.text.chars().next_back()?;
            Some(only.text.trim_start_matches('r').trim_matches(quote).into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_literals_are_names() {
        let source = "@onready var a = $A/B\nfunc f():\n\tget_node(^\"C\").get_node(\"D\")\n\t\
                      Input.get_axis(&\"left\", side + \"x\")\n\tadd_to_group(\"t%d\" % 1)\nclass Inner:\n\tvar e = $E\n";
        let found: Vec<_> = names_in(source).into_iter().map(|it| (it.usage, it.name, it.line)).collect();
        let name = |text: &str| Some(text.to_owned());
        assert_eq!(
            found,
            [
                (Usage::NodeAtStart, name("A/B"), 1),
                (Usage::Node, name("C"), 3),
                (Usage::ActionAsked, name("left"), 4),
                (Usage::ActionAsked, None, 4),
                (Usage::GroupJoined, None, 5),
            ]
        );
    }
}
