//! The clip tables as DDL and as Arrow batches.

use crate::model::{Field, Schema, Table};

pub(crate) fn ddl(schema: &Schema) -> String {
    let tables: Vec<_> = schema.tables.iter().map(table_ddl).collect();
    format!("-- Generated from schema/ by `cargo xtask codegen`.\n\n{}", tables.join("\n"))
}

fn table_ddl(table: &Table) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let name = &table.stored_as;
    let columns: Vec<_> =
        table.columns.iter().map(|column| format!("    \"{}\" {}", column.name, column.sql_type)).collect();
    let mut sql = format!("CREATE TABLE {name} (\n{}\n);\n", columns.join(",\n"));
    sql += &format!("COMMENT ON TABLE {name} IS {};\n", quoted(&table.description));
    for column in table.columns.iter().filter(|column| !column.description.is_empty()) {
        sql += &format!("COMMENT ON COLUMN {name}.\"{}\" IS {};\n", column.name, quoted(&column.description));
    }
    sql
}

pub(crate) fn rust(schema: &Schema) -> String {
    let names: Vec<_> = schema.tables.iter().map(|table| &table.name).collect();
    let mut code = format!("pub const DDL: &str = {:?};\npub const NAMES: &[&str] = &{names:?};\n", ddl(schema));
    code += "pub const TABLES: &[Table] = &[\n";
    for table in &schema.tables {
        let column = |Field { name, sql_type, since, .. }: &Field| {
            format!("Column {{ name: {name:?}, sql_type: {sql_type:?}, since: {since} }},\n")
        };
        let columns: String = table.columns.iter().map(column).collect();
        let Table { name, stored_as, .. } = table;
        code += &format!("Table {{ name: {name:?}, stored_as: {stored_as:?}, columns: &[\n{columns}] }},\n");
    }
    code += "];\n";
    for table in &schema.tables {
        let cell =
            |Field { name, .. }: &Field| format!("({name:?}, Cell::column(rows.iter().map(|row| &row.r#{name}))),\n");
        let columns: String = table.columns.iter().map(cell).collect();
        code += &format!(
            "impl Row for crate::{} {{\nconst TABLE: &str = {:?};\n\
             fn batch(rows: &[Self]) -> RecordBatch {{ batch([\n{columns}]) }}\n}}\n",
            table.message, table.stored_as
        );
    }
    code
}
