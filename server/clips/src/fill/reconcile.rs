//! Makes the state of a replay that of its run: it gets the run's ids, and gives way to whatever the run recorded.

use rustc_hash::FxHashMap;
use theatre_state::matching::REPLAY_IDS;

use super::draft::Draft;
use super::tables::{ClipTable, Shape};
use crate::write::rewrite_ids;

/// A regular expression in SQL, whose group is the id of an object in JSON or of a connection's emitter. The key of a
/// dictionary has its quotes escaped.
const ID_IN_TEXT: &str = r##"'(?:^|"target":"|"object\\*":\\*")#(\d+)'"##;

impl Draft {
    pub(super) fn take_ids_of_run(&self) -> duckdb::Result<()> {
        self.run(include_str!("../../sql/fill/pair_nodes.sql"))?;
        let is_renumbered = self.number("SELECT min(replay_id) FROM node_pairs WHERE replay_id <> run_id")?.is_some();
        for table in ClipTable::all().filter(|table| table.shape() != Shape::OfTheRun) {
            for column in table.node_id_columns().filter(|_| is_renumbered) {
                let pairs = "(FROM node_pairs WHERE replay_id <> run_id)";
                let update = format!("UPDATE {{table}} SET {column} = run_id FROM {pairs} WHERE {column} = replay_id");
                self.run_on(table, &update)?;
            }
            if table.has("value_type") {
                self.run_on(table, include_str!("../../sql/fill/rename_in_values.sql"))?;
            }
            if table.has("instance_id") && !table.has("node_id") {
                let of_run = "SELECT r.instance_id FROM run.{table} r WHERE r.{key} = t.{key}";
                self.run_on(table, &format!("UPDATE {{table}} t SET instance_id = coalesce(({of_run}), instance_id)"))?;
            }
        }
        self.run(include_str!("../../sql/fill/pair_states.sql"))?;
        self.take_ids_of_objects()
    }

    /// The replay has given the run's id to each object that it found where the run had it. This pairs the others.
    fn take_ids_of_objects(&self) -> duckdb::Result<()> {
        let query = self
            .with_frames(include_str!("../../sql/fill/pair_objects.sql"))
            .replace("{id}", ID_IN_TEXT)
            .replace("{first_own}", &REPLAY_IDS.start.to_string())
            .replace("{last_own}", &(REPLAY_IDS.end - 1).to_string());
        // The members and signals of an object can be paired only once the object has been.
        loop {
            self.run(include_str!("../../sql/fill/pair_signals.sql"))?;
            let mut statement = self.connection.prepare(&query)?;
            let pairs = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let new_ids: FxHashMap<_, _> = pairs.collect::<duckdb::Result<_>>()?;
            if new_ids.is_empty() {
                return Ok(());
            }
            rewrite_ids(&self.connection, &new_ids)?;
        }
    }

    /// A replay that agrees with its run in state may still differ in layout, or in a value that holds an id or a folder.
    pub(super) fn keep_recorded_values(&self) -> duckdb::Result<()> {
        self.run("CREATE TEMP TABLE unrepeated (node_id INTEGER, name VARCHAR, frame INTEGER, end_frame INTEGER)")?;
        for table in ClipTable::all().filter(|table| table.shape() == Shape::Series && !table.values().is_empty()) {
            let label = match table.name() {
                "transforms" => "{'node_id': node_id, 'name': 'transform'}",
                "states" => "{'node_id': node_id, 'name': trim(kind || ' ' || name)}",
                _ if table.has("node_id") => "{'node_id': node_id, 'name': name}",
                _ => "{'node_id': NULL::INTEGER, 'name': '#' || object_id || ':' || name}",
            };
            // Godot gives no notice of groups and connections.
            let (is_exact, may_be_late) =
                if table.name() == "states" { ("false", "kind IN ('group', 'connection')") } else { ("true", "false") };
            let owner = match table.name() {
                "members" => "object_id",
                "holders" => "holder_id",
                _ => "NULL::INTEGER",
            };
            let statements =
                include_str!("../../sql/fill/keep_recorded.sql").replace("{label}", label).replace("{owner}", owner);
            self.run_on(table, &statements.replace("{is_exact}", is_exact).replace("{may_be_late}", may_be_late))?;
        }
        self.run("UPDATE events SET data = recorded FROM signal_pairs WHERE events.rowid = place")?;
        self.run(include_str!("../../sql/fill/remaining_gaps.sql"))
    }
}
