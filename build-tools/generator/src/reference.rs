//! The reference pages and the command line's help.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Action, Field, Message, Schema, Shape, Tool};

const HEADER: &str = "<!-- Generated from schema/ by `cargo xtask codegen`. -->\n\n";

/// The messages that several actions or fields use. The reference prints each once, and links to it elsewhere.
#[derive(Default)]
pub(crate) struct SharedTypes<'a>(BTreeMap<&'a str, &'a Message>);

impl<'a> SharedTypes<'a> {
    pub(crate) fn of(schema: &'a Schema) -> Self {
        let mut users: BTreeMap<&str, (&Message, BTreeSet<String>)> = BTreeMap::new();
        let mut pending = Vec::new();
        let held_by = |owner: &str, fields: &'a [Field]| -> Vec<_> {
            let held = |field: &'a Field| Some((field.shape.message()?, format!("{owner}.{}", field.name)));
            fields.iter().filter_map(held).collect()
        };
        for action in schema.tools.iter().flat_map(|tool| &tool.actions) {
            pending.push((&action.result, action.rpc.method()));
            pending.extend(held_by(&action.rpc.request, &action.params));
        }
        while let Some((message, user)) = pending.pop() {
            users.entry(&message.name).or_insert((message, BTreeSet::new())).1.insert(user);
            pending.extend(held_by(&message.name, &message.fields));
        }
        let shared = users.into_iter().filter(|(_, (_, users))| users.len() > 1);
        Self(shared.map(|(name, (message, _))| (name, message)).collect())
    }

    fn link(&self, message: &Message) -> Option<String> {
        let (name, _) = self.0.get_key_value(message.name.as_str())?;
        Some(format!("[{name}](types.md#{})", name.replace('.', "").to_lowercase()))
    }
}

pub(crate) fn index(schema: &Schema) -> String {
    let mut page = format!(
        "{HEADER}# Reference\n\n[Shared types](types.md) · [Clip tables](tables.md) · [Causes](causes.md)\n\n## Tools\n\n| Tool | Actions |\n|---|---|\n"
    );
    for tool in &schema.tools {
        let actions = tool.actions.iter().filter(|_| !tool.selector.is_empty());
        let names: Vec<_> = actions.map(|action| action.name.as_str()).collect();
        page += &format!("| [`{0}`]({0}.md) | {1} |\n", tool.name, names.join(", "));
    }
    page += "\n## Common parameters\n\nEach action says which of these it takes.\n";
    page += &table("Parameter", &schema.common_params, &SharedTypes::default());
    page += "\n## Error codes\n\n| Code | Meaning |\n|---|---|\n";
    for (code, meaning) in &schema.error_codes {
        page += &format!("| `{code}` | {meaning} |\n");
    }
    page
}

pub(crate) fn tool(tool: &Tool, shared: &SharedTypes) -> String {
    let mut page = format!("{HEADER}# {}\n\n{}\n", tool.name, tool.description);
    for action in &tool.actions {
        if !tool.selector.is_empty() {
            page += &format!("\n## {}: {}\n\n{}\n", tool.selector, action.name, action.description);
        }
        if !action.aliases.is_empty() {
            page += &format!("\nAlso called `{}`.\n", action.aliases.join("`, `"));
        }
        page += &table("Parameter", &action.params, shared);
        if !action.common_params.is_empty() {
            let names: Vec<_> = action.common_params.iter().map(|param| param.name.as_str()).collect();
            page += &format!("\n[Also takes](README.md#common-parameters) `{}`.", names.join("`, `"));
            if action.budget > 0 {
                page += &format!(" The default budget is {} tokens.", action.budget);
            }
            page += "\n";
        }
        page += &match shared.link(&action.result) {
            Some(link) => format!("\nResult: {link}.\n"),
            None => table("Result key", &action.result.fields, shared),
        };
    }
    page
}

pub(crate) fn types(shared: &SharedTypes) -> String {
    let mut page = format!("{HEADER}# Shared types\n\nThe objects that several actions take or give.\n");
    for (name, message) in &shared.0 {
        page += &format!("\n## {name}\n");
        if !message.description.is_empty() {
            page += &format!("\n{}\n", message.description);
        }
        page += &table("Key", &message.fields, shared);
    }
    page
}

pub(crate) fn tables(schema: &Schema) -> String {
    let mut page = format!("{HEADER}# Clip tables\n\nThe views and macros over them are in [Clips](../clips.md).\n");
    for table in &schema.tables {
        page +=
            &format!("\n## {}\n\n{}\n\n| Column | Type | Meaning |\n|---|---|---|\n", table.name, table.description);
        for column in &table.columns {
            page += &format!("| `{}` | {} | {} |\n", column.name, column.sql_type, column.explained_in_full());
        }
    }
    page
}

pub(crate) fn help(action: &Action) -> String {
    let mut lines = vec![action.description.clone()];
    for params in [&action.params, &action.common_params] {
        for [name, kind, meaning] in rows("", params, &SharedTypes::default()) {
            lines.push(format!("  {name} ({kind}) {meaning}").trim_end().into());
        }
    }
    lines.join("\n")
}

fn table(heading: &str, fields: &[Field], shared: &SharedTypes) -> String {
    if fields.is_empty() {
        return String::new();
    }
    let lines: String = rows("", fields, shared)
        .into_iter()
        .map(|[name, kind, meaning]| format!("| `{name}` | {kind} | {} |\n", meaning.replace('|', "\\|")))
        .collect();
    format!("\n| {heading} | Type | Meaning |\n|---|---|---|\n{lines}")
}

fn rows(prefix: &str, fields: &[Field], shared: &SharedTypes) -> Vec<[String; 3]> {
    let mut all = Vec::new();
    for field in fields {
        let link = field.shape.message().and_then(|message| shared.link(message));
        let unlinked = field.shape.message().filter(|_| link.is_none());
        let kind = type_name(&field.shape, link.as_deref().unwrap_or("object"));
        if field.flattened {
            let meaning = format!("Its keys stand here. {}", field.explained_in_full());
            match unlinked {
                Some(message) => all.extend(rows(prefix, &message.fields, shared)),
                None => all.push([format!("{prefix}…"), kind, meaning.trim_end().into()]),
            }
            continue;
        }
        let name = format!("{prefix}{}", field.name);
        let required = if field.required { ", required" } else { "" };
        all.push([name.clone(), kind + required, field.explained_in_full()]);
        if let Some(message) = unlinked {
            let inner = match &field.shape {
                Shape::List(_) => format!("{name}[]."),
                Shape::Keyed(key, _) => format!("{name}.<{key}>."),
                _ => format!("{name}."),
            };
            all.extend(rows(&inner, &message.fields, shared));
        }
    }
    all
}

/// The name of a type in the reference. `object` is the text that stands for a message, such as a link to it.
fn type_name(shape: &Shape, object: &str) -> String {
    match shape {
        Shape::Boolean => "boolean".into(),
        Shape::Integer => "integer".into(),
        Shape::Number => "number".into(),
        Shape::Text => "string".into(),
        Shape::Choice(names) => names.join(" / "),
        Shape::Variant => "any".into(),
        Shape::Image => "image".into(),
        Shape::List(item) => format!("list of {}", type_name(item, object)),
        Shape::Object(_) => object.into(),
        Shape::Keyed(key, _) => format!("{object} by {key}"),
        Shape::Open => "object".into(),
    }
}
