//! Boxes of cells. A tile map is a grid one cell deep.

use godot::prelude::*;
use theatre_schema::{Error, ErrorCode, Result};
pub(super) use theatre_text::cells::Cell;
use theatre_text::cells::merge_into_boxes;

const MOST_CELLS: i64 = 1_000_000;
/// When a read finds more cells than this, it joins them into boxes.
const MOST_SINGLE_CELLS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub start: Cell,
    pub size: Cell,
}

/// Checks that the parameter `name` has `axes` numbers. `rest` fills the third axis of a 2D vector.
pub(super) fn vector(name: &str, numbers: &[i32], axes: usize, rest: i32) -> Result<Cell> {
    if numbers.len() != axes {
        return Err(Error::invalid(format!("`{name}` is {}.", if axes == 2 { "[x, y]" } else { "[x, y, z]" })));
    }
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(rest)))
}

pub(super) fn flat([x, y, _]: Cell) -> Vector2i {
    Vector2i::new(x, y)
}

impl Block {
    /// An empty `size` means one cell.
    pub fn new(name: &str, start: &[i32], size: &[i32], axes: usize) -> Result<Self> {
        let size = if size.is_empty() { [1; 3] } else { vector("size", size, axes, 1)? };
        if size.iter().any(|length| *length < 1) {
            return Err(Error::invalid("`size` is at least 1 on each axis."));
        }
        Ok(Self { start: vector(name, start, axes, 0)?, size })
    }

    pub fn contains(self, cell: Cell) -> bool {
        (0..3).all(|axis| (0..self.size[axis].into()).contains(&(i64::from(cell[axis]) - i64::from(self.start[axis]))))
    }

    /// Returns the block's cells, and adds their number to `count`.
    pub fn fill(self, count: &mut u32) -> Result<impl Iterator<Item = Cell> + use<>> {
        let volume = self.size.iter().fold(1_i64, |volume, length| volume.saturating_mul((*length).into()));
        if volume > MOST_CELLS - i64::from(*count) {
            let message = format!("One operation sets at most {MOST_CELLS} cells.");
            return Err(Error::new(ErrorCode::LimitExceeded, message).suggest("Fill a smaller area."));
        }
        let ends =
            (0..3).flat_map(|axis| [0, self.size[axis] - 1].map(|offset| self.start[axis].saturating_add(offset)));
        if ends.map(i16::try_from).any(|end| end.is_err()) {
            return Err(Error::invalid("Godot stores coordinates from -32768 to 32767."));
        }
        *count += volume as u32;
        let ([x, y, z], [width, height, _]) = (self.start, self.size);
        Ok((0..volume as i32).map(move |n| [x + n % width, y + n / width % height, z + n / (width * height)]))
    }

    /// The size to print, which is empty for a single cell.
    pub fn shown_size(self, axes: usize) -> Vec<i32> {
        if self.size == [1; 3] { Vec::new() } else { self.size[..axes].to_vec() }
    }
}

/// Sorts the cells by row. If there are many, neighbours with the same content are joined into boxes.
pub(super) fn blocks<T: Copy + PartialEq>(mut cells: Vec<(Cell, T)>) -> Vec<(Block, T)> {
    if cells.len() > MOST_SINGLE_CELLS {
        return merge_into_boxes(cells)
            .into_iter()
            .map(|(start, size, content)| (Block { start, size }, content))
            .collect();
    }
    cells.sort_by_key(|([x, y, z], _)| [*z, *y, *x]);
    cells.into_iter().map(|(start, content)| (Block { start, size: [1; 3] }, content)).collect()
}
