//! Finding the rows of the reference that would have no meaning.

use std::collections::BTreeSet;

use crate::model::{Field, Schema};

pub(crate) fn missing(schema: &Schema) -> Vec<String> {
    let mut missing = BTreeSet::new();
    gather("CommonParams", &schema.common_params, &mut missing);
    for action in schema.tools.iter().flat_map(|tool| &tool.actions) {
        gather(&action.rpc.request, &action.params, &mut missing);
        gather(&action.result.name, &action.result.fields, &mut missing);
    }
    for table in &schema.tables {
        let bare = table.columns.iter().filter(|column| is_bare(column));
        missing.extend(bare.map(|column| format!("{}.{}", table.message, column.name)));
    }
    missing.into_iter().collect()
}

fn gather(owner: &str, fields: &[Field], missing: &mut BTreeSet<String>) {
    for field in fields {
        let message = field.shape.message();
        let is_only_its_keys = field.flattened && message.is_some();
        if is_bare(field) && !is_only_its_keys {
            missing.insert(format!("{owner}.{}", field.name));
        }
        if let Some(message) = message {
            gather(&message.name, &message.fields, missing);
        }
    }
}

fn is_bare(field: &Field) -> bool {
    field.description.is_empty() && field.detail.is_empty()
}
