//! A clip of an earlier release, under the tables and macros of a later one.

use std::fs;

use serde_json::{Value, json};
use theatre_schema::tables::{Column, TABLES, Table};

use super::{Clip, format_1, walk};
use crate::definitions::Definitions;
use crate::{Cores, Reader, database, reader, sql};

fn rows(clip: &Reader, query: &str) -> Value {
    clip.select(query, 100).unwrap().rows.into()
}

#[test]
fn format_1_answers_under_macros_that_came_after_it_and_stays_as_it_is() {
    let before = fs::read(format_1()).unwrap();
    let clip = Reader::open(&format_1(), None, None, Vec::new(), Cores::AllButOne).unwrap();
    assert_eq!(rows(&clip, "SELECT value_of('nan'::DOUBLE, NULL, NULL)"), json!([["NaN"]]), "its own says nan");
    assert_eq!(rows(&clip, "SELECT min(rowid) FROM nodes"), json!([[0]]));
    assert_eq!(rows(&clip, "SELECT count(*) FROM history('Player', 'value_type')"), json!([[0]]));
    assert_eq!(clip.too_old_for(), [""; 0]);
    let health = "SELECT value, value_type FROM properties_at(100) WHERE name = 'health'";
    assert_eq!(rows(&clip, health), json!([[70, null]]));
    assert_eq!(clip.too_old_for(), ["properties.value_type"]);
    drop(clip);
    assert!(fs::read(format_1()).unwrap() == before);
}

#[test]
fn format_1_can_be_the_other_clip() {
    let clip = Clip::with_other(&walk(), Some(&format_1()));
    assert_eq!(clip.sql("SELECT value FROM other.properties_at(100) WHERE name = 'health'"), json!([[70]]));
}

#[test]
fn a_table_that_comes_later_is_there_empty_and_said_to_be_too_new() {
    const COLUMNS: &[Column] = &[Column { name: "frame", sql_type: "INTEGER", since: 99 }];
    let tables = TABLES.iter().map(|table| Table { ..*table }).chain([Table {
        name: "echoes",
        stored_as: "echoes",
        columns: COLUMNS,
    }]);
    let views = format!(
        "{}\nCREATE MACRO silence() AS TABLE SELECT frame FROM frames ANTI JOIN echoes USING (frame);",
        sql::VIEWS
    );
    let later = Definitions { tables: Vec::from_iter(tables).leak(), views: views.leak() };
    let connection = database::open_to_read(&format_1(), Cores::AllButOne).unwrap();
    let missing = later.apply(&connection, 1, None).unwrap();
    let query = "SELECT count(*), (SELECT count(*) FROM echoes) FROM silence()";
    assert_eq!(json!(reader::run(&connection, query, &[]).unwrap().rows), json!([[311, 0]]));
    assert_eq!(missing.used_by_query("FROM silence()", true), ["echoes"]);
    assert_eq!(missing.used_by_query("FROM events WHERE name = 'echoes' -- echoes", true), [""; 0]);
}

#[test]
fn a_clip_made_today_from_an_old_spool_knows_what_its_game_did_not_record() {
    let mut run = walk();
    run.clip.format_version = 1;
    let clip = Clip::of(&run);
    clip.sql("SELECT has_unique_name, value_type FROM nodes JOIN properties USING (node_id)");
    assert_eq!(clip.too_old_for(), ["nodes.has_unique_name"]);
}
