//! Records the cells of a tile map or a grid map, which the engine changes without a signal.

use std::collections::BTreeMap;

use godot::prelude::*;
use theatre_schema::{State, Variant as Value};

use super::states::{Section, States, state};

const MOST_CELLS: usize = 100_000;
/// Checking this many cells costs about as much as sampling a hundred nodes.
const CELLS_PER_TICK: usize = 2048;
const QUIET_TICKS: i32 = 240;
/// Cells are stored in chunks, so that a change rewrites only its own chunk.
const CHUNK_BITS: u32 = 5;

/// A cell's z, y and x, and then its source, atlas coordinates and alternative. In a GridMap the source is the item,
/// and the alternative is the orientation.
pub(crate) type Cell = ([i32; 3], [i32; 4]);

#[derive(Default)]
pub(super) struct CellWatch {
    hash: Option<u32>,
    due: i32,
    has_changed: bool,
}

impl CellWatch {
    /// Checks the map for changes. It does so seldom, unless the project's code `may_change` cells or this map has
    /// changed before.
    pub(super) fn poll(&mut self, map: &Gd<Node>, node_id: i32, frame: i32, may_change: bool, states: &mut States) {
        if frame < self.due {
            return;
        }
        let bytes = stored(map);
        let (count, hash) = (bytes.len() / 12, Some(bytes.to_variant().hash_u32()));
        if count > MOST_CELLS {
            self.due = i32::MAX;
            states.replace(node_id, Section::Cells, Vec::new());
            return;
        }
        if hash != self.hash {
            self.has_changed = std::mem::replace(&mut self.hash, hash).is_some();
            states.replace(node_id, Section::Cells, chunks(node_id, decode(map, &bytes)));
        }
        let stride = 1 + (count / CELLS_PER_TICK) as i32;
        self.due = frame + if may_change || self.has_changed { stride } else { QUIET_TICKS };
    }
}

/// Gives the cells packed as in a scene file, twelve bytes each. Asking for each cell would take twenty times as long.
pub(crate) fn stored(map: &Gd<Node>) -> PackedByteArray {
    if !map.is_class("GridMap") {
        return map.get("tile_map_data").try_to().unwrap_or_default();
    }
    let cells = map.get("data").try_to::<VarDictionary>().ok().and_then(|data| data.get("cells"));
    cells.and_then(|cells| cells.try_to::<PackedInt32Array>().ok()).unwrap_or_default().to_byte_array()
}

/// Unpacks what [`stored`] gives, or the bytes of one layer of a TileMap.
pub(crate) fn decode(map: &Gd<Node>, bytes: &PackedByteArray) -> Vec<Cell> {
    let number = |cell: &[u8], index: usize| i32::from(i16::from_le_bytes([cell[2 * index], cell[2 * index + 1]]));
    let version_bytes = if map.is_class("TileMapLayer") { 2 } else { 0 };
    let cells = bytes.as_slice().get(version_bytes..).unwrap_or_default().chunks_exact(12);
    let cells = cells.map(|cell| -> [i32; 6] { std::array::from_fn(|index| number(cell, index)) });
    if map.is_class("GridMap") {
        return cells.map(|[x, y, z, _, item, turn]| ([z, y, x], [item & 0xffff, 0, 0, turn & 31])).collect();
    }
    // An erased tile stays until the end of its frame, with the source -1.
    cells.filter(|cell| cell[2] != -1).map(|[x, y, tile @ ..]| ([0, y, x], tile)).collect()
}

/// Encodes each chunk as JSON text of runs along x: `[x, y, z, length, source, atlas_x, atlas_y, alternative]`.
fn chunks(node_id: i32, mut cells: Vec<Cell>) -> Vec<State> {
    cells.sort_unstable();
    let chunk_of = |(place, _): &Cell| place.map(|axis| axis >> CHUNK_BITS);
    let follows = |a: &Cell, b: &Cell| *b == ([a.0[0], a.0[1], a.0[2] + 1], a.1) && chunk_of(a) == chunk_of(b);
    let mut chunks = BTreeMap::<_, Vec<_>>::new();
    for run in cells.chunk_by(follows) {
        let ([z, y, x], [source, atlas_x, atlas_y, alternative]) = run[0];
        let encoded = [x, y, z, run.len() as i32, source, atlas_x, atlas_y, alternative];
        chunks.entry(chunk_of(&run[0])).or_default().push(encoded);
    }
    let chunk = |([z, y, x], runs): ([i32; 3], Vec<[i32; 8]>)| {
        let value = Some(Value::text(serde_json::to_string(&runs).unwrap_or_default()));
        State { value, ..state("cells", Some(node_id), format!("{x},{y},{z}")) }
    };
    chunks.into_iter().map(chunk).collect()
}
