//! Reads DuckDB's own syntax tree of a query.

use serde_json::Value;
use theatre_schema::Result;

use crate::{Reader, reader};

impl Reader {
    pub(crate) fn syntax_tree(&self, query: &str) -> Result<Value> {
        let parse = "SELECT json_serialize_sql($sql::VARCHAR, skip_null := true, skip_empty := true)";
        let parsed = reader::run(&self.connection, parse, &[("sql", query.trim_start_matches('\u{feff}').into())])?;
        Ok(parsed.rows.into_iter().flatten().next().unwrap_or_default())
    }
}

pub(crate) fn children(part: &Value) -> impl Iterator<Item = &Value> {
    part.as_array().into_iter().flatten().chain(part.as_object().into_iter().flat_map(|members| members.values()))
}

/// An identifier, which SQL takes in any letter case.
pub(crate) fn word(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_lowercase()
}

pub(crate) fn source_name(source: &Value) -> Option<String> {
    let named = match source["type"].as_str()? {
        "BASE_TABLE" => source,
        "TABLE_FUNCTION" => &source["function"],
        _ => return None,
    };
    let names: Vec<_> = children(&named["qualified_name"]["path"]).map(word).collect();
    Some(format!("{}{}", if names.first()? == "other" { "other." } else { "" }, names.last()?))
}

pub(crate) fn literal_of(expression: &Value, kind: &str) -> Option<String> {
    let literal = &expression["literal"];
    literal["text"].as_str().filter(|_| literal["kind"] == kind).map(String::from)
}

/// Returns a function's arguments, each with its name if it was given by name.
pub(crate) fn arguments(function: &Value) -> impl Iterator<Item = (String, &Value)> {
    children(&function["arguments"]).map(|argument| (word(&argument["name"]), &argument["expression"]))
}
