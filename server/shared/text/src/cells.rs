//! The cells of tile maps and grid maps, which a file packs into one line. A tile map is a grid one cell deep.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub type Cell = [i32; 3];
/// A number of cells along each axis.
type Size = [i32; 3];

const TILES: &str = "tile_map_data = PackedByteArray(";
const GRID: &str = "\"cells\": PackedInt32Array(";
/// A diff shows at most this many added boxes, and as many removed ones.
const MAX_BOXES: usize = 24;

/// Merges neighbouring cells with the same content into boxes, each with its start and its size.
pub fn merge_into_boxes<T: Copy + PartialEq>(cells: impl IntoIterator<Item = (Cell, T)>) -> Vec<(Cell, Size, T)> {
    let mut boxes: Vec<_> = cells.into_iter().map(|(start, content)| (start, [1; 3], content)).collect();
    for axis in 0..3 {
        let cross_section =
            |start: &Cell, size: &Size| [1, 2].map(|step| (axis + step) % 3).map(|other| (start[other], size[other]));
        boxes.sort_by_key(|(start, size, _)| (cross_section(start, size), start[axis]));
        boxes.dedup_by(|(next, next_size, next_content), (start, size, content)| {
            let joins = next_content == content
                && cross_section(next, next_size) == cross_section(start, size)
                && next[axis] == start[axis] + size[axis];
            size[axis] += if joins { next_size[axis] } else { 0 };
            joins
        });
    }
    boxes.sort_by_key(|([x, y, z], ..)| [*z, *y, *x]);
    boxes
}

pub(crate) fn is_cell_data(line: &str) -> bool {
    line.starts_with(TILES) || line.starts_with(GRID)
}

/// The lines of a diff for a hunk that changes one map's cells.
pub(crate) fn changes(removed: &[&str], added: &[&str]) -> Option<String> {
    let is_grid = removed.iter().chain(added).find(|line| is_cell_data(line))?.starts_with(GRID);
    let read = |lines: &[&str]| match lines.iter().filter(|line| is_cell_data(line)).collect::<Vec<_>>()[..] {
        [] => Some(BTreeMap::new()),
        [line] if is_grid => grid_cells(line),
        [line] => tile_cells(line),
        _ => None,
    };
    let (old, new) = (read(removed)?, read(added)?);
    let axes = if is_grid { 3 } else { 2 };
    let mut text = String::new();
    for (sign, side, other_side) in [('-', &old, &new), ('+', &new, &old)] {
        let differing = side.iter().filter(|(cell, content)| other_side.get(*cell) != Some(content));
        let boxes = merge_into_boxes(differing.map(|(cell, content)| (*cell, content.as_str())));
        for (start, size, content) in boxes.iter().take(MAX_BOXES) {
            let _ = match size {
                [1, 1, 1] => writeln!(text, "{sign}cell {:?}: {content}", &start[..axes]),
                _ => writeln!(text, "{sign}cells {:?} size {:?}: {content}", &start[..axes], &size[..axes]),
            };
        }
        let omitted: i32 = boxes.iter().skip(MAX_BOXES).map(|(_, size, _)| size.iter().product::<i32>()).sum();
        if omitted > 0 {
            let _ = writeln!(text, "{sign}… {omitted} more cells");
        }
    }
    Some(text).filter(|text| !text.is_empty())
}

fn numbers<T: std::str::FromStr>(list: &str) -> Option<Vec<T>> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| item.parse().ok()).collect()
}

/// After two bytes of version, each cell is six 16-bit numbers.
fn tile_cells(line: &str) -> Option<BTreeMap<Cell, String>> {
    let packed = line.strip_prefix(TILES)?.split(')').next()?;
    let is_base64 = packed.starts_with('"');
    let bytes = if is_base64 { BASE64_STANDARD.decode(packed.trim_matches('"')).ok()? } else { numbers(packed)? };
    let cell = |bytes: &[u8]| {
        let [x, y, source, column, row, alternative] =
            std::array::from_fn(|at| i32::from(i16::from_le_bytes([bytes[2 * at], bytes[2 * at + 1]])));
        let variant = if alternative == 0 { String::new() } else { format!(" alternative {alternative}") };
        ([x, y, 0], format!("source {source} tile [{column}, {row}]{variant}"))
    };
    Some(bytes.get(2..).unwrap_or_default().chunks_exact(12).map(cell).collect())
}

/// Each cell is three 32-bit words. Their low and high halves are x and y, z and nothing, and item and orientation.
fn grid_cells(line: &str) -> Option<BTreeMap<Cell, String>> {
    let words: Vec<i32> = numbers(line.strip_prefix(GRID)?.split(')').next()?)?;
    let cell = |words: &[i32]| {
        let (item, orientation) = (words[2] & 0xffff, words[2] >> 16 & 0x1f);
        let suffix = if orientation == 0 { String::new() } else { format!(" orientation {orientation}") };
        ([words[0], words[0] >> 16, words[1]].map(|low| i32::from(low as i16)), format!("item {item}{suffix}"))
    };
    Some(words.chunks_exact(3).map(cell).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tiles(cells: &[[i16; 6]]) -> String {
        let bytes: Vec<_> = [0].iter().chain(cells.as_flattened()).flat_map(|number| number.to_le_bytes()).collect();
        format!("{TILES}\"{}\")\n", BASE64_STANDARD.encode(bytes))
    }

    #[test]
    fn only_the_cells_that_differ_are_reported() {
        let kept = [5, 5, 0, 0, 0, 0];
        let (old, new) = ([kept, [-1, 2, 0, 1, 0, 0]], [kept, [-1, 2, 3, 1, 1, 0], [0, 2, 3, 1, 1, 0]]);
        assert_eq!(
            changes(&[&tiles(&old)], &[&tiles(&new)]).unwrap(),
            "-cell [-1, 2]: source 0 tile [1, 0]\n+cells [-1, 2] size [2, 1]: source 3 tile [1, 1]\n"
        );
    }

    #[test]
    fn a_grid_has_negative_coordinates_and_orientations() {
        let line = format!("{GRID}{}, 65533, {})\n", -2 << 16 | 1, 10 << 16 | 4);
        assert_eq!(changes(&[], &[&line]).unwrap(), "+cell [1, -2, -3]: item 4 orientation 10\n");
    }
}
