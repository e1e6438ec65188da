//! Finds the names that a query expects to exist, in DuckDB's own syntax tree of it.

use std::collections::HashMap;

use serde_json::Value;

use crate::syntax_tree::{arguments, children, literal_of, source_name, word};

/// Macros that take names or frames, each with its parameters and the column that they stand for.
const MACROS: [(&str, &[(&str, &str)]); 6] = [
    ("history", &[("node_path", "path"), ("property", "name")]),
    ("distance", &[("path_a", "path"), ("path_b", "path")]),
    ("state_at", &[("at_frame", FRAME_ARGUMENT)]),
    ("properties_at", &[("at_frame", FRAME_ARGUMENT)]),
    ("members_at", &[("at_frame", FRAME_ARGUMENT)]),
    ("diff_frames", &[("frame_a", FRAME_ARGUMENT), ("frame_b", FRAME_ARGUMENT)]),
];
/// Stands for a macro's frame argument. It is not `frame`, because queries often compare that column with a frame
/// outside the clip.
pub(super) const FRAME_ARGUMENT: &str = "the frame of a macro";
/// DuckDB's names of the functions that match a text to a pattern. `~~` is LIKE, `~~*` ILIKE and `~~~` GLOB.
const MATCHERS: [&str; 10] = [
    "~~",
    "~~*",
    "~~~",
    "starts_with",
    "prefix",
    "ends_with",
    "suffix",
    "contains",
    "regexp_matches",
    "regexp_full_match",
];
const MEMBERSHIPS: [&str; 4] = ["contains", "list_contains", "list_has", "array_contains"];
const EQUALITIES: [&str; 6] = [
    "COMPARE_EQUAL",
    "COMPARE_NOTEQUAL",
    "COMPARE_IN",
    "COMPARE_NOT_IN",
    "COMPARE_DISTINCT_FROM",
    "COMPARE_NOT_DISTINCT_FROM",
];

/// A text that a column is compared with.
#[derive(PartialEq)]
pub(super) struct Mention {
    pub(super) column: String,
    pub(super) text: String,
    /// The matching function, such as LIKE, if the text is a pattern and not a whole value.
    pub(super) matcher: Option<&'static str>,
    /// The tables and macros that the column may be from.
    pub(super) sources: Vec<String>,
    /// The one node that the rows are narrowed to.
    pub(super) node: Option<String>,
}

pub(super) struct Query {
    pub(super) mentions: Vec<Mention>,
    /// Every table and macro that it reads, with `other.` before those of the second clip.
    pub(super) sources: Vec<String>,
    /// The column that each alias stands for, or `None` if it stands for a longer expression.
    aliases: HashMap<String, Option<String>>,
    common_tables: Vec<String>,
    /// Whether the query uses `other_id` or `parent_id`, so that a path in it may belong to either of two nodes.
    has_links: bool,
}

/// What one SELECT reads.
#[derive(Default)]
struct Scope {
    /// The alias and the name of each source. A subquery or a common table has no name.
    sources: Vec<(String, Option<String>)>,
    node: Option<String>,
}

impl Query {
    /// `tree` is from `json_serialize_sql`.
    pub(super) fn of(tree: &Value) -> Self {
        let parts = parts_of(tree);
        let common = parts.iter().filter_map(|part| part["cte_map"]["map"].as_array()).flatten();
        let common_tables: Vec<_> = common.map(|table| word(&table["key"])).collect();
        let mut sources: Vec<_> = parts.iter().filter_map(|part| source_name(part)).collect();
        sources.retain(|source| !common_tables.contains(source));
        let selected = parts.iter().filter_map(|part| part["select_list"].as_array()).flatten();
        let aliases = selected.map(|item| (word(&item["alias"]), column_of(item).map(|(_, column)| column))).collect();
        let is_link = |name: &Value| matches!(word(name).as_str(), "other_id" | "parent_id");
        let has_links = parts.iter().filter_map(|part| part["column_names"].as_array()).flatten().any(is_link);
        let mut query = Self { mentions: Vec::new(), sources, aliases, common_tables, has_links };
        query.visit(tree, &Scope::default(), false);
        query
    }

    fn visit(&mut self, part: &Value, scope: &Scope, is_negated: bool) {
        let inner_scope = if part["type"] == "SELECT_NODE" { Some(self.scope_of(part)) } else { None };
        let is_negated = inner_scope.is_none() && is_negated != (part["type"] == "OPERATOR_NOT");
        let scope = inner_scope.as_ref().unwrap_or(scope);
        let function = word(&part["function_name"]);
        let arguments: Vec<_> = arguments(part).map(|(_, argument)| argument).collect();
        // A negated pattern may well match nothing, so it is not checked.
        let matcher = MATCHERS.into_iter().find(|matcher| *matcher == function && !is_negated);
        match arguments.as_slice() {
            _ if part["type"] == "TABLE_FUNCTION" => self.note_macro(part),
            _ if EQUALITIES.iter().any(|equality| part["type"] == *equality) => self.note(&operands(part), None, scope),
            [column, _] if matcher.is_some() && self.column(column).is_some_and(|(_, name)| name == "path") => {
                self.note(&arguments, matcher, scope);
            }
            [list, item] if MEMBERSHIPS.contains(&function.as_str()) => {
                let is_list_column = column_of(list).is_some_and(|(_, name)| name == "groups" || name == "inherits");
                let items =
                    arguments_of_list(list).unwrap_or_else(|| Vec::from_iter(Some(*list).filter(|_| is_list_column)));
                self.note(&[items, vec![*item]].concat(), None, scope);
            }
            _ => {}
        }
        children(part).for_each(|child| self.visit(child, scope, is_negated));
    }

    fn scope_of(&self, select: &Value) -> Scope {
        let (mut sources, mut waiting) = (Vec::new(), vec![&select["from_table"]]);
        while let Some(source) = waiting.pop() {
            if source["type"] == "JOIN" {
                waiting.extend([&source["left"], &source["right"]]);
                continue;
            }
            let name = source_name(source);
            let alias = Some(word(&source["alias"])).filter(|alias| !alias.is_empty()).or(name.clone());
            sources.push((alias.unwrap_or_default(), name.filter(|name| !self.common_tables.contains(name))));
        }
        let filter = &select["where_clause"];
        let conditions = if filter["type"] == "CONJUNCTION_AND" { operands(filter) } else { vec![filter] };
        let path_in = |condition: &&Value| {
            let sides = operands(condition);
            let is_of_path = sides.iter().any(|side| self.column(side).is_some_and(|(_, name)| name == "path"));
            sides.into_iter().find_map(text_of).filter(|_| is_of_path && condition["type"] == "COMPARE_EQUAL")
        };
        let mut paths: Vec<_> = conditions.iter().filter_map(path_in).collect();
        // If more than one table is joined to `nodes`, the path may filter another table than the one with the name.
        let node = paths.pop().filter(|_| paths.is_empty() && !self.has_links && sources.len() <= 2);
        Scope { sources, node }
    }

    /// Returns the alias of a column's table, which may be empty, and the column's real name.
    fn column(&self, expression: &Value) -> Option<(String, String)> {
        let (table, name) = column_of(expression)?;
        Some((table, self.aliases.get(&name).cloned().unwrap_or(Some(name))?))
    }

    fn note(&mut self, operands: &[&Value], matcher: Option<&'static str>, scope: &Scope) {
        let columns: Vec<_> = operands.iter().filter_map(|operand| self.column(operand)).collect();
        for (table, column) in columns {
            let meant = scope.sources.iter().filter(|(alias, _)| table.is_empty() || *alias == table);
            let known: Option<Vec<_>> = meant.map(|(_, name)| name.clone()).collect();
            let sources = known.filter(|known| !known.is_empty()).unwrap_or_else(|| self.sources.clone());
            for text in operands.iter().filter_map(|operand| text_of(operand)) {
                let (column, sources, node) = (column.clone(), sources.clone(), scope.node.clone());
                self.add(Mention { column, text, matcher, sources, node });
            }
        }
    }

    fn note_macro(&mut self, source: &Value) {
        let name = source_name(source).unwrap_or_default();
        let Some((_, parameters)) = MACROS.iter().find(|(known, _)| *known == name) else { return };
        let given: Vec<_> = arguments(&source["function"]).collect();
        let mut previous_argument = None;
        for (place, (parameter, column)) in parameters.iter().enumerate() {
            let positional = given.get(place).filter(|(name, _)| name.is_empty());
            let Some((_, argument)) = given.iter().find(|(name, _)| name == parameter).or(positional) else { continue };
            let Some(text) = text_of(argument).or_else(|| literal_of(argument, "INTEGER")) else { continue };
            let node = previous_argument.replace(text.clone());
            self.add(Mention { column: column.to_string(), text, matcher: None, sources: vec![name.clone()], node });
        }
    }

    fn add(&mut self, mention: Mention) {
        if !self.mentions.contains(&mention) {
            self.mentions.push(mention);
        }
    }
}

fn parts_of(tree: &Value) -> Vec<&Value> {
    [vec![tree], children(tree).flat_map(parts_of).collect()].concat()
}

fn column_of(expression: &Value) -> Option<(String, String)> {
    let mut names = children(&expression["column_names"]).map(word).collect::<Vec<_>>().into_iter().rev();
    let column = names.next()?;
    Some((names.next().unwrap_or_default(), column))
}

fn text_of(expression: &Value) -> Option<String> {
    if expression["class"] == "CAST" { text_of(&expression["child"]) } else { literal_of(expression, "STRING") }
}

fn operands(expression: &Value) -> Vec<&Value> {
    [&expression["left"], &expression["right"]].into_iter().chain(children(&expression["children"])).collect()
}

fn arguments_of_list(list: &Value) -> Option<Vec<&Value>> {
    Some(arguments(list).map(|(_, item)| item).collect()).filter(|_| list["function_name"] == "list_value")
}
