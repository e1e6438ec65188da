//! Reads the places by which a replay recognises the objects of a clip.

use arrow::array::{Array, AsArray};
use arrow::datatypes::Int32Type;
use serde::Deserialize;
use theatre_schema::sighting::Holder;
use theatre_schema::{Result, SightedNode, Sighting, Sightings};
use theatre_state::matching::REPLAY_IDS;

use crate::Reader;

const SOURCE: &str = "SELECT clip_id, (
    SELECT coalesce(max(object_id) + 1, $first) FROM objects WHERE object_id >= $first AND object_id < $end
) AS first_own_id FROM clip";

#[derive(Deserialize)]
struct Source {
    clip_id: String,
    first_own_id: i32,
}

impl Reader {
    /// Returns `None` for a clip from before objects had ids.
    pub fn sightings(&self) -> Result<Option<Sightings>> {
        if !self.info.has_objects() {
            return Ok(None);
        }
        let mut sightings = Vec::new();
        for batch in self.batches(include_str!("../sql/replay/sightings.sql"), &[])? {
            let [frame, end_frame, object, holder, arrived, index] =
                [0, 1, 2, 3, 4, 5].map(|column| batch.column(column).as_primitive::<Int32Type>());
            let [place, path] = [6, 7].map(|column| batch.column(column).as_string::<i32>());
            let node = |row| SightedNode {
                path: path.value(row).into(),
                first_frame: arrived.value(row),
                index: index.value(row) as u32,
            };
            sightings.extend((0..batch.num_rows()).map(|row| Sighting {
                frame: frame.value(row),
                end_frame: end_frame.value(row),
                object_id: object.value(row),
                place: place.value(row).into(),
                holder: match holder.is_valid(row) {
                    true => Some(Holder::HolderId(holder.value(row))),
                    false => path.is_valid(row).then(|| Holder::Node(node(row))),
                },
            }));
        }
        let range = [("first", REPLAY_IDS.start.into()), ("end", REPLAY_IDS.end.into())];
        let Source { clip_id, first_own_id } = self.one(SOURCE, &range)?;
        Ok(Some(Sightings { first_frame: self.info.first_frame, first_own_id, sightings, clip_id }))
    }
}
