//! Reads the table `checksums`.

use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use theatre_schema::{ChecksumRow, Result};

use crate::Reader;

/// The checksums of a long run would exceed the limit on the size of one result.
const FRAMES_PER_QUERY: i32 = 1 << 20;

impl Reader {
    /// Returns the rows that begin by frame `last`, in order. `table` is `checksums` or `other.checksums`.
    pub fn checksums(&self, table: &str, last: i32) -> Result<Vec<ChecksumRow>> {
        let sql = format!(
            "SELECT frame, end_frame, is_by_value, data FROM {table} WHERE frame BETWEEN $from AND $to ORDER BY frame"
        );
        let mut rows = Vec::new();
        for from in (1..=last).step_by(FRAMES_PER_QUERY as usize) {
            let to = last.min(from.saturating_add(FRAMES_PER_QUERY - 1));
            for batch in self.batches(&sql, &[("from", from.into()), ("to", to.into())])? {
                let [frames, end_frames] = [0, 1].map(|column| batch.column(column).as_primitive::<Int32Type>());
                rows.extend((0..batch.num_rows()).map(|row| ChecksumRow {
                    frame: frames.value(row),
                    end_frame: end_frames.value(row),
                    is_by_value: batch.column(2).as_boolean().value(row),
                    data: batch.column(3).as_binary::<i32>().value(row).into(),
                }));
            }
        }
        Ok(rows)
    }
}
