//! SQL from an agent, from the command line and from DuckDB's own CLI.

use std::fs;
use std::process::Command;
use std::time::Duration;

use theatre_harness::{Project, Value, json, tool};

use crate::{save, walk_the_yard};

fn duckdb(database: &str, sql: &str) -> Value {
    let output = Command::new(tool("duckdb_cli")).args(["-json", database, sql]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_clip_that_was_just_read_can_be_changed_in_the_duckdb_cli_and_deleted() {
    let (_project, agent) = walk_the_yard();
    let clip = save(&agent);
    let (id, path) = (&clip["clip_id"], clip["path"].as_str().unwrap());
    let names = || {
        let listed = agent.call("clips", json!({"action": "list"}))["clips"][0]["name"].take();
        [agent.sql_on(id, "SELECT name FROM clip")[0][0].take(), listed]
    };
    assert_ne!(names()[0], "changed");
    assert_ne!(names()[1], "changed");
    duckdb(path, "UPDATE clip SET name = 'changed' RETURNING name");
    assert_eq!(names(), ["changed", "changed"]);
    let outside = json!({"clip_id": id, "sql": "FROM read_text('project.godot')"});
    assert!(agent.fail("clips_sql", outside)["message"].as_str().unwrap().contains("disabled by configuration"));

    agent.call("clips", json!({"action": "delete", "clip_id": id}));
    assert!(!fs::exists(path).unwrap());
    assert_eq!(agent.fail("clips_sql", json!({"clip_id": id, "sql": "FROM clip"}))["code"], "clip_not_found");
}

#[test]
fn one_query_works_live_on_a_clip_on_the_command_line_and_in_the_duckdb_cli() {
    let (project, agent) = walk_the_yard();
    let query =
        "SELECT frame, x::INTEGER AS x, (SELECT count(*) FROM diff_frames(1, 100) WHERE path = 'Player') AS changes,
            (SELECT min(number)::INTEGER FROM history('Player', 'health')) AS health,
            (SELECT min(distance)::INTEGER FROM distance('Player', 'Wall')) AS nearest,
            (SELECT class FROM state_at(100) WHERE path = 'Player') AS class
        FROM motion WHERE path = 'Player' AND frame = 100";
    let row = json!({"frame": 100, "x": 263, "changes": 6, "health": 70, "nearest": 29, "class": "CharacterBody2D"});
    let cells: Value = row.as_object().unwrap().values().cloned().collect();
    assert_eq!(agent.sql(query), json!([cells]));
    let clip = save(&agent);
    let (id, path) = (clip["clip_id"].as_str().unwrap(), clip["path"].as_str().unwrap());
    assert_eq!(agent.sql_on(&clip["clip_id"], query), json!([cells]));
    assert_eq!(duckdb(path, query), json!([row]));
    let macros = duckdb(
        path,
        "SELECT function_name AS name, len(parameters) AS count FROM duckdb_functions() WHERE function_type = 'table_macro' AND NOT internal",
    );
    assert!(macros.as_array().unwrap().len() > 10);
    for stored in macros.as_array().unwrap() {
        let arguments = vec!["NULL"; stored["count"].as_u64().unwrap() as usize].join(", ");
        duckdb(path, &format!("SELECT count(*) FROM {}({arguments})", stored["name"].as_str().unwrap()));
    }
    assert_eq!(project.cli_text(&["sql", path, query, "--format", "json"]), format!("[{row}]\n"));
    assert_eq!(
        project.cli_text(&["sql", "SELECT 'a,b' AS t, NULL AS n, [1] AS l", "--format", "csv"]),
        "t,n,l\n\"a,b\",,[1]\n"
    );
    assert_eq!(
        project.cli_text(&["sql", id, "SELECT tick_rate FROM clip;"]),
        "| tick_rate |\n|-----------|\n| 60        |\n"
    );

    agent.step(100);
    let both = "SELECT (SELECT max(frame) FROM motion), (SELECT max(frame) FROM other.motion), (SELECT count(*) FROM other.frames),
        (SELECT count(*) FROM other.state_at(400)), (SELECT max(frame) FROM other.distance('Player', 'Wall'))";
    assert_eq!(
        agent.call("clips_sql", json!({"sql": both, "other_clip_id": id}))["rows"],
        json!([[411, 311, 311, 0, 311]])
    );

    let later = save(&agent);
    project.cli_text(&["export", id, later["path"].as_str().unwrap(), "../it's parquet"]);
    let folder = project.scratch().join("it''s parquet");
    let exported = format!(
        "SELECT count(*) AS frames FROM read_parquet('{0}/frames/*/*.parquet') f JOIN read_parquet('{0}/clip/*/*.parquet') c USING (clip_id)
         GROUP BY clip_id ORDER BY 1",
        folder.display()
    );
    assert_eq!(duckdb(":memory:", &exported), json!([{"frames": 311}, {"frames": 411}]));
}

#[test]
fn an_agents_sql_can_only_read_and_has_limits() {
    let project = Project::scripted("extends Node\n");
    let agent = project.agent();
    agent.launch();
    let clip = save(&agent);
    let path = clip["path"].as_str().unwrap();
    let before = (fs::read(path).unwrap(), project.files());
    let quoted = path.replace('\'', "''");
    let refusal = |sql: &str| agent.fail("clips_sql", json!({"sql": sql, "clip_id": clip["clip_id"]}));
    for sql in [
        "DROP TABLE nodes",
        "SELECT 1; DELETE FROM nodes",
        &format!("COPY (SELECT 1) TO '{quoted}' (USE_TMP_FILE false)"),
        "FROM read_text('project.godot')",
        "ATTACH 'new.duckdb'",
        "SET enable_external_access = true",
        "INSTALL httpfs",
        "",
    ] {
        assert_eq!(refusal(sql)["code"], "sql_error", "{sql}");
    }
    assert_eq!((fs::read(path).unwrap(), project.files()), before);

    let mistake = refusal("SELECT pth FROM nodes");
    assert!(mistake["message"].as_str().unwrap().contains("\"path\""), "{mistake}");
    assert!(mistake["suggestion"].as_str().unwrap().contains("transforms, properties"), "{mistake}");
    let select = |sql: &str| agent.call("clips_sql", json!({"sql": sql}));
    assert_eq!(select("FROM motion WHERE path = 'Nope'")["note"].as_str().unwrap()[..24], *"There is no node `Nope`.");
    let kinds = "SELECT 0.1::FLOAT, 1 / 3, 1e-9, 'nan'::DOUBLE, 1.50, sum(2), DATE '2020-01-02', {a: [1]}, MAP {1: 2}, '[1]'::JSON, '[1]', 'ab'::BLOB -- end";
    assert_eq!(
        select(kinds)["rows"],
        json!([[0.1, 0.3333333, 1e-9, "NaN", 1.5, 2, "2020-01-02", {"a": [1]}, {"1": 2}, [1], "[1]", "<2 bytes>"]])
    );

    let many = select("FROM range(1000000000000)");
    assert!(many["row_count"] == 10_000 && many["note"].as_str().unwrap().contains("first 10000"), "{many}");
    for sql in [
        &format!("SELECT 1{}", " ".repeat(100_000)),
        "SELECT list(range) FROM range(1000000000)",
        "SELECT repeat('x', 100000) FROM range(2000)",
    ] {
        assert_eq!(refusal(sql)["code"], "limit_exceeded");
    }
    let endless = "SELECT count(*) FROM range(1000000000000000) WHERE range % 7 = 9";
    assert!(agent.reply_within("clips_sql", json!({"sql": endless}), Duration::from_millis(500)).is_none());
    assert_eq!(refusal(endless)["code"], "timeout");
    assert_eq!(select("SELECT 1")["rows"], json!([[1]]));
}
