//! A texture that is cut into cells of one size, for tiles or for a sprite's frames.

use std::collections::HashMap;

use godot::classes::{AtlasTexture, Image, SpriteFrames, Texture2D};
use godot::prelude::*;
use theatre_engine::value::load;
use theatre_schema::{Error, ErrorCode, Result, SheetAnimation};

use super::cells::{flat, vector};

const MOST_CELLS: i64 = 16_384;

pub(super) struct Sheet {
    pub texture: Gd<Texture2D>,
    pub cell_size: Vector2i,
    /// How many columns and rows it has.
    pub grid: Vector2i,
    /// `None` if the pixels cannot be read.
    image: Option<Gd<Image>>,
}

impl Sheet {
    /// `name` is the parameter that gave the size.
    pub fn cut(texture: &str, name: &str, size: &[i32]) -> Result<Self> {
        let (texture, cell_size) = (load::<Texture2D>(texture)?, flat(vector(name, size, 2, 0)?));
        let (width, height) = (texture.get_width(), texture.get_height());
        if !(1..=width).contains(&cell_size.x) || !(1..=height).contains(&cell_size.y) {
            let message = format!("A `{name}` of {cell_size} does not fit a texture of ({width}, {height}).");
            return Err(Error::invalid(message));
        }
        let grid = Vector2i::new(width, height) / cell_size;
        if i64::from(grid.x) * i64::from(grid.y) > MOST_CELLS {
            let message = format!("A texture is cut into at most {MOST_CELLS} tiles or frames.");
            return Err(Error::new(ErrorCode::LimitExceeded, message).suggest(format!("`{name}` is in pixels.")));
        }
        let mut image = texture.get_image().map(|image| image.duplicate_resource());
        image.take_if(|image| image.is_compressed() && image.decompress() != godot::global::Error::OK);
        Ok(Self { texture, cell_size, grid, image })
    }

    /// Returns the cells row by row.
    pub fn cells(&self) -> impl Iterator<Item = Vector2i> + use<> {
        let grid = self.grid;
        (0..grid.x * grid.y).map(move |index| Vector2i::new(index % grid.x, index / grid.x))
    }

    fn region(&self, cell: Vector2i) -> Rect2i {
        Rect2i::new(cell * self.cell_size, self.cell_size)
    }

    pub fn is_blank(&self, cell: Vector2i) -> bool {
        let part = self.image.as_ref().and_then(|image| image.get_region(self.region(cell)));
        part.is_some_and(|part| part.is_invisible())
    }

    /// Adds a note on each animation that shows a blank cell.
    pub fn sprite_frames(&self, animations: &[SheetAnimation], notes: &mut Vec<String>) -> Result<Gd<SpriteFrames>> {
        if animations.is_empty() {
            return Err(
                Error::invalid("`animations` is empty.").suggest(r#"Give some, as {"name":"run","frames":[0,1]}."#)
            );
        }
        let (mut sprite, mut parts, cells) = (SpriteFrames::new_gd(), HashMap::new(), Vec::from_iter(self.cells()));
        sprite.remove_animation("default");
        for animation @ SheetAnimation { name, frames, .. } in animations {
            if name.trim().is_empty() || sprite.has_animation(name) || frames.is_empty() {
                return Err(Error::invalid(format!("`{name}`: each animation needs a name of its own, and a frame.")));
            }
            sprite.add_animation(name);
            sprite.set_animation_speed(name, animation.fps());
            sprite.set_animation_loop(name, animation.r#loop());
            for frame in frames {
                let cell = *cells.get(*frame as usize).ok_or_else(|| {
                    let hint = format!("It has {} in a row, and they are 0 to {}.", self.grid.x, cells.len() - 1);
                    Error::invalid(format!("`{name}`: the sheet has no frame {frame}.")).suggest(hint)
                })?;
                if self.is_blank(cell) {
                    notes.push(format!("Frame {frame} of the sheet, in `{name}`, is wholly transparent."));
                }
                sprite.add_frame(name, &*parts.entry(frame).or_insert_with(|| self.part(cell)));
            }
        }
        Ok(sprite)
    }

    fn part(&self, cell: Vector2i) -> Gd<AtlasTexture> {
        let mut part = AtlasTexture::new_gd();
        part.set_atlas(&self.texture);
        part.set_region(self.region(cell).to_rect2());
        part
    }
}
