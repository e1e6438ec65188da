//! Surrounds the filled frames of a clip with the other frames of its run.

use super::draft::Draft;
use super::tables::{ClipTable, Shape};

impl Draft {
    /// Drops the state of the frames that are not among the filled ones.
    pub(super) fn trim(&self) -> duckdb::Result<()> {
        let (first, last) = self.filled;
        if self
            .number(&format!("SELECT min(1) FROM clip WHERE first_frame < {first} OR last_frame > {last}"))?
            .is_none()
        {
            return Ok(());
        }
        ClipTable::all().try_for_each(|table| match table.shape() {
            Shape::Series => self.run_on(
                table,
                "DELETE FROM {table} WHERE frame > {last} OR end_frame < {first} OR {first} > {last};
                UPDATE {table} SET frame = greatest(frame, {first}), end_frame = least(end_frame, {last})
                WHERE frame < {first} OR end_frame > {last}",
            ),
            Shape::Events => self.run_on(table, "DELETE FROM {table} WHERE frame NOT BETWEEN {first} AND {last}"),
            Shape::Lifetimes | Shape::OfTheRun => Ok(()),
        })
    }

    pub(super) fn add_rest_of_run(&self) -> duckdb::Result<()> {
        let (has_earlier, has_later) = (self.wanted.0 < self.filled.0, self.wanted.1 > self.filled.1);
        let complete =
            self.number(&format!("SELECT min(complete) FROM completeness WHERE frame > {}", self.filled.1))?;
        let after = include_str!("../../sql/fill/series_after.sql");
        let after = after.replace("{complete}", &complete.unwrap_or_default().to_string());
        for table in ClipTable::all() {
            let (before, after) = match table.shape() {
                Shape::Series => (include_str!("../../sql/fill/series_before.sql"), after.as_str()),
                Shape::Events => (
                    "CREATE OR REPLACE TEMP TABLE filled AS FROM {table};
                    DELETE FROM {table};
                    INSERT INTO {table} FROM run.{table} WHERE frame < {first};
                    INSERT INTO {table} FROM filled",
                    "INSERT INTO {table} FROM run.{table} WHERE frame > {last}",
                ),
                Shape::Lifetimes => {
                    self.run_on(table, include_str!("../../sql/fill/lifetimes.sql"))?;
                    continue;
                }
                Shape::OfTheRun if ["clip", "frames", "gaps"].contains(&table.name()) => continue,
                Shape::OfTheRun => {
                    self.run_on(table, "DELETE FROM {table}; INSERT INTO {table} FROM run.{table}")?;
                    continue;
                }
            };
            for (statements, is_needed) in [(before, has_earlier), (after, has_later)] {
                if is_needed {
                    self.run_on(table, statements)?;
                }
            }
        }
        self.run(include_str!("../../sql/fill/own_tables.sql"))
    }
}
