//! Changes the ids of objects in the rows that a clip already has.

use duckdb::Connection;
use rustc_hash::FxHashMap;
use theatre_state::ObjectId;

const ID_COLUMNS: [(&str, &str); 6] = [
    ("objects", "object_id"),
    ("members", "object_id"),
    ("holders", "object_id"),
    ("holders", "holder_id"),
    ("object_paths", "object_id"),
    ("events", "object_id"),
];
const VALUE_TABLES: [&str; 2] = ["node_properties", "members"];
/// An object in JSON, or the target of a connection. The key of a dictionary has its quotes escaped.
const IN_JSON: &str = r#"\{\\*"object\\*":\\*"|"target":""#;
/// An object that is the key of a dictionary, as in `ranks:key#12`, or the value for that key.
const IN_NAME: &str = ":(?:key)?";
/// Each column that has ids inside its text, with a pattern for what comes before their `#`.
const TEXT_COLUMNS: [(&str, &str, &str); 7] = [
    ("node_properties", "json", IN_JSON),
    ("members", "json", IN_JSON),
    ("events", "data", IN_JSON),
    ("states", "value", IN_JSON),
    ("states", "source", "^"),
    ("holders", "name", IN_NAME),
    ("object_paths", "name", IN_NAME),
];

/// `new_ids` has the new id for each former one.
pub(crate) fn rewrite_ids(connection: &Connection, new_ids: &FxHashMap<ObjectId, ObjectId>) -> duckdb::Result<()> {
    if new_ids.is_empty() {
        return Ok(());
    }
    connection.execute_batch("CREATE TABLE new_ids (was INTEGER, becomes INTEGER)")?;
    let mut appender = connection.appender("new_ids")?;
    appender.append_rows(new_ids.iter().map(|(was, becomes)| [was, becomes]))?;
    appender.flush()?;
    drop(appender);
    let mut script = String::new();
    for (table, column) in ID_COLUMNS {
        script += &format!("UPDATE {table} SET {column} = becomes FROM new_ids WHERE {column} = was;");
    }
    for table in VALUE_TABLES {
        // A string has no `json`.
        script += &format!(
            "UPDATE {table} SET text = '#' || becomes FROM new_ids WHERE text = '#' || was AND json IS NOT NULL;"
        );
    }
    for (table, column, before) in TEXT_COLUMNS {
        let update = include_str!("../../sql/renumber_text.sql");
        script += &update.replace("{table}", table).replace("{column}", column).replace("{before}", before);
    }
    connection.execute_batch(&(script + "DROP TABLE new_ids"))
}
