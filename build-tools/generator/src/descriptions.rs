//! Finds the fields that the reference lists but that have no comment in the schema.

use std::collections::BTreeSet;

use crate::model::{Field, Schema};

pub(crate) fn missing(schema: &Schema) -> Vec<String> {
    let mut missing = BTreeSet::new();
    collect_missing("CommonParams", &schema.common_params, &mut missing);
    for action in schema.tools.iter().flat_map(|tool| &tool.actions) {
        collect_missing(&action.rpc.request, &action.params, &mut missing);
        collect_missing(&action.result.name, &action.result.fields, &mut missing);
    }
    for table in &schema.tables {
        let undescribed = table.columns.iter().filter(|column| has_no_comment(column));
        missing.extend(undescribed.map(|column| format!("{}.{}", table.message, column.name)));
    }
    missing.into_iter().collect()
}

fn collect_missing(owner: &str, fields: &[Field], missing: &mut BTreeSet<String>) {
    for field in fields {
        let message = field.shape.message();
        let is_replaced_by_its_fields = field.flattened && message.is_some();
        if has_no_comment(field) && !is_replaced_by_its_fields {
            missing.insert(format!("{owner}.{}", field.name));
        }
        if let Some(message) = message {
            collect_missing(&message.name, &message.fields, missing);
        }
    }
}

fn has_no_comment(field: &Field) -> bool {
    field.description.is_empty() && field.detail.is_empty()
}
