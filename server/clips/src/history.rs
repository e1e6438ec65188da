//! Every change of some values of one node or object.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int32Type;
use theatre_core::trajectory::{History, Span, pose_value};
use theatre_schema::{Enumeration, Result, Variant};

use crate::columns::{column, poses, values};
use crate::values::enumerations;
use crate::{Reader, sql};

const MOST_NAMES: usize = 2000;

impl Reader {
    pub fn property_history(&self, path: &str, name: &str, (from, to): (i32, i32)) -> Result<History> {
        let parameters = [("path", path.into()), ("name", name.into()), ("from", from.into()), ("to", to.into())];
        let batches = self.batches(sql::TRAJECTORY_VALUES, &parameters)?;
        Ok(History::new(name, batches.iter().flat_map(|batch| spans(batch, values(batch)))))
    }

    /// Whether the node or object has ever had the property. The name may lead through objects.
    pub fn has_property(&self, path: &str, name: &str) -> Result<bool> {
        let parameters = [("path", path.into()), ("name", name.into())];
        Ok(!self.table("SELECT 1 FROM values_of($path, $name) LIMIT 1", &parameters)?.rows.is_empty())
    }

    /// Returns the names of the node's or object's properties, with its own before those of the objects that it holds.
    pub fn property_names(&self, path: &str) -> Result<Vec<String>> {
        let names = sql::PROPERTY_NAMES;
        let query =
            format!("SELECT DISTINCT name FROM ({names}) ORDER BY len(split(name, ':')), name LIMIT {MOST_NAMES}");
        let rows = self.table(&query, &[("path", path.into())])?.rows;
        Ok(rows.iter().filter_map(|row| row[0].as_str().map(String::from)).collect())
    }

    /// Returns the value names of each enum or flags variable of the node or object at `path`.
    pub fn enumerations(&self, path: &str) -> Result<Vec<Enumeration>> {
        let rows = self.table(sql::NODE_ENUMERATIONS, &[("path", path.into())])?.rows;
        Ok(enumerations(rows.first().and_then(|row| row[0].as_str())))
    }

    /// `names` are among `trajectory::POSE_NAMES`.
    pub fn pose_histories(
        &self,
        path: &str,
        names: &[&str],
        dimensions: i32,
        (from, to): (i32, i32),
    ) -> Result<Vec<History>> {
        let query = match names {
            [] => return Ok(Vec::new()),
            ["position"] => sql::TRAJECTORY_POSITIONS,
            _ => sql::TRAJECTORY,
        };
        let batches = self.batches(query, &[("path", path.into()), ("from", from.into()), ("to", to.into())])?;
        let history = |name: &&str| {
            let of_batch = |batch| {
                let pose = poses(batch);
                spans(batch, move |row| pose_value(&pose(row), name, dimensions))
            };
            History::new(name, batches.iter().flat_map(of_batch))
        };
        Ok(names.iter().map(history).collect())
    }
}

fn spans(batch: &RecordBatch, value: impl Fn(usize) -> Variant) -> impl Iterator<Item = Span> {
    let [first, last] = ["frame", "end_frame"].map(|name| column(batch, name).as_primitive::<Int32Type>());
    (0..batch.num_rows()).map(move |row| Span { first: first.value(row), last: last.value(row), value: value(row) })
}
