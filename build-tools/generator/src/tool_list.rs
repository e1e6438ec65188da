//! Generates a tool's entry in `tools/list`. Its input schema is flat, and uses only keywords that every client accepts.

use anyhow::{Result, ensure};
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, json_schema};
use serde_json::{Map, Value, json};

use crate::model::{Action, Field, Message, Shape, Tool};

pub(crate) fn listing(tool: &Tool) -> Result<Value> {
    let any = |test: fn(&Action) -> bool| tool.actions.iter().any(test);
    Ok(json!({
        "name": tool.name,
        "description": description(tool),
        "inputSchema": input_schema(tool)?,
        "annotations": {
            "readOnlyHint": !any(|action| action.writes),
            "destructiveHint": any(|action| action.destroys),
            "openWorldHint": false,
        },
    }))
}

/// A flat schema cannot say which parameters go with which action, so the description lists them.
/// It leaves out the optional parameters that every action takes.
fn description(tool: &Tool) -> String {
    let mut lines = vec![tool.description.clone()];
    let is_option_of_all = |param: &&Field| {
        let takes = |action: &Action| action.params.iter().any(|other| other.name == param.name && !other.required);
        tool.actions.len() > 1 && tool.actions.iter().all(takes)
    };
    for action in tool.actions.iter().filter(|_| !tool.selector.is_empty()) {
        let listed = action.params.iter().filter(|param| !is_option_of_all(param));
        let names = listed.map(|param| format!("{}{}", param.name, if param.required { "*" } else { "" }));
        let signature = format!("{}({})", action.name, names.collect::<Vec<_>>().join(","));
        lines.push(format!("{signature} {}", action.description).trim_end().into());
    }
    lines.join("\n")
}

fn input_schema(tool: &Tool) -> Result<Schema> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    if !tool.selector.is_empty() {
        let names = tool.actions.iter().flat_map(|action| [&action.name].into_iter().chain(&action.aliases));
        properties.insert(tool.selector.clone(), json!({"type": "string", "enum": names.collect::<Vec<_>>()}));
        required.push(tool.selector.clone());
    }
    let specific = tool.actions.iter().flat_map(|action| action.params.iter().map(move |param| (action, param)));
    let common = tool.actions.iter().flat_map(|action| action.common_params.iter().map(move |param| (action, param)));
    let all: Vec<_> = specific.chain(common).collect();
    for (_, param) in &all {
        if properties.contains_key(&param.name) {
            continue;
        }
        let uses: Vec<_> = all.iter().copied().filter(|(_, other)| other.name == param.name).collect();
        let mut schema = shape_schema(&param.shape);
        ensure!(
            uses.iter().all(|(_, other)| shape_schema(&other.shape).get("type") == schema.get("type")),
            "`{}` has different types in the actions of `{}`",
            param.name,
            tool.name
        );
        uses.iter().for_each(|(_, other)| widen_items(&mut schema, &shape_schema(&other.shape)));
        schema.insert("description".into(), merged_description(&uses).into());
        properties.insert(param.name.clone(), schema.into());
        if uses.len() == tool.actions.len() && uses.iter().all(|(_, other)| other.required) {
            required.push(param.name.clone());
        }
    }
    let mut schema = json_schema!({"type": "object", "properties": properties, "required": required});
    RecursiveTransform(drop_empty_keywords).transform(&mut schema);
    Ok(schema)
}

/// Where two actions take lists of different objects under one name, the schema has to allow both.
fn widen_items(schema: &mut Schema, other: &Schema) {
    let (Some(Value::Object(theirs)), Some(items)) = (other.pointer("/items/properties"), schema.get_mut("items"))
    else {
        return;
    };
    for (name, property) in theirs {
        if items["properties"].get(name).is_none() {
            items["properties"][name] = property.clone();
            items["required"] = json!([]);
        }
    }
}

fn merged_description(uses: &[(&Action, &Field)]) -> String {
    let mut texts: Vec<(String, Vec<&str>)> = Vec::new();
    for (action, param) in uses {
        let text = param.explained();
        match texts.iter_mut().find(|(known, _)| *known == text) {
            Some((_, actions)) => actions.push(&action.name),
            None if text.is_empty() => {}
            None => texts.push((text, vec![&action.name])),
        }
    }
    if let [(only, _)] = texts.as_slice() {
        return only.clone();
    }
    let labelled = texts.iter().map(|(text, actions)| format!("{}: {text}", actions.join(",")));
    labelled.collect::<Vec<_>>().join("; ")
}

fn shape_schema(shape: &Shape) -> Schema {
    match shape {
        Shape::Boolean => json_schema!({"type": "boolean"}),
        Shape::Integer => json_schema!({"type": "integer"}),
        Shape::Number => json_schema!({"type": "number"}),
        Shape::Text | Shape::Variant | Shape::Image => json_schema!({"type": "string"}),
        Shape::Choice(names) => json_schema!({"type": "string", "enum": names}),
        Shape::List(item) => json_schema!({"type": "array", "items": shape_schema(item)}),
        Shape::Open | Shape::Keyed(..) => json_schema!({"type": "object"}),
        Shape::Object(Message { fields, .. }) => {
            let mut properties = Map::new();
            for field in fields {
                let mut schema = shape_schema(&field.shape);
                schema.insert("description".into(), field.explained().into());
                properties.insert(field.name.clone(), schema.into());
            }
            let required: Vec<_> = fields.iter().filter(|field| field.required).map(|field| &field.name).collect();
            json_schema!({"type": "object", "properties": properties, "required": required})
        }
    }
}

fn drop_empty_keywords(schema: &mut Schema) {
    schema.ensure_object().retain(|_, value| *value != json!("") && *value != json!([]));
}
