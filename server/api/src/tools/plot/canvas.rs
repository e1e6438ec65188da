//! Draws in a map's coordinates. Plotters moves a corner that is outside the picture onto its edge, which would bend a
//! wall, so shapes are clipped here first.

use glam::Vec2;
use plotters::prelude::*;

use super::{Area, DrawResult, FONT};

const TEXT_SIZE: i32 = 15;

pub(super) struct Canvas<'a> {
    pub(super) area: Area<'a>,
    /// The map position of the top left corner.
    origin: Vec2,
    /// Pixels per unit. It is negative for an axis that points up.
    scale: Vec2,
    size: Vec2,
    /// The corners of the labels that have been drawn.
    taken: Vec<[(i32, i32); 2]>,
}

impl<'a> Canvas<'a> {
    pub(super) fn new(area: Area<'a>, top_left: Vec2, bottom_right: Vec2) -> Self {
        let (width, height) = area.dim_in_pixel();
        let size = Vec2::new(width as f32 - 1.0, height as f32 - 1.0);
        Self { area, origin: top_left, scale: size / (bottom_right - top_left), size, taken: Vec::new() }
    }

    pub(super) fn pixel(&self, place: Vec2) -> Vec2 {
        (place - self.origin) * self.scale
    }

    /// The pixel of a position, if that is inside the picture.
    pub(super) fn visible_pixel(&self, place: Vec2) -> Option<(i32, i32)> {
        let pixel = self.pixel(place);
        (pixel.cmpge(Vec2::ZERO).all() && pixel.cmple(self.size).all()).then(|| rounded(pixel))
    }

    pub(super) fn fill(&self, outline: &[Vec2], colour: RGBAColor) -> DrawResult {
        let inside = self.clipped(outline);
        if inside.len() >= 3 {
            self.area.draw(&Polygon::new(inside, colour.filled()))?;
        }
        Ok(())
    }

    pub(super) fn outline(&self, outline: &[Vec2], style: ShapeStyle) -> DrawResult {
        outline.iter().zip(outline.iter().cycle().skip(1)).try_for_each(|(from, to)| self.line(*from, *to, style))
    }

    pub(super) fn line(&self, from: Vec2, to: Vec2, style: ShapeStyle) -> DrawResult {
        let mut inside = self.clipped(&[from, to]);
        inside.sort_unstable();
        if let [first, .., last] = inside[..] {
            self.area.draw(&PathElement::new([first, last], style))?;
        }
        Ok(())
    }

    /// Draws a label beside `place`, where it covers no earlier label. If there is no room, the label is left out.
    pub(super) fn label(&mut self, place: Vec2, text: &str, colour: RGBColor) -> DrawResult {
        let Some((x, y)) = self.visible_pixel(place).filter(|_| !text.is_empty()) else { return Ok(()) };
        let style = (FONT, TEXT_SIZE).into_font().color(&colour);
        let (width, height) = (self.area.estimate_text_size(text, &style)?.0 as i32, TEXT_SIZE);
        let offsets = [
            (7, -height - 3),
            (7, 4),
            (-7 - width, -height - 3),
            (-7 - width, 4),
            (-width / 2, -height * 2),
            (-width / 2, height),
        ];
        let boxes = offsets.map(|(right, down)| [(x + right, y + down), (x + right + width, y + down + height)]);
        let (right, bottom) = rounded(self.size);
        let is_free = |[a, b]: &[(i32, i32); 2]| {
            let is_apart = |[c, d]: &[(i32, i32); 2]| b.0 + 3 < c.0 || d.0 + 3 < a.0 || b.1 < c.1 || d.1 < a.1;
            a.0 >= 0 && a.1 >= 0 && b.0 <= right && b.1 <= bottom && self.taken.iter().all(is_apart)
        };
        if let Some(corners) = boxes.into_iter().find(is_free) {
            self.area.draw(&Rectangle::new(corners, WHITE.mix(0.7).filled()))?;
            self.area.draw_text(text, &style, (corners[0].0, corners[0].1 + 2))?;
            self.taken.push(corners);
        }
        Ok(())
    }

    /// Clips an outline to the picture with the Sutherland-Hodgman algorithm, and returns it in pixels.
    fn clipped(&self, outline: &[Vec2]) -> Vec<(i32, i32)> {
        let mut points: Vec<_> = outline.iter().map(|place| self.pixel(*place)).collect();
        for (inward, edge) in [(Vec2::X, 0.0), (Vec2::Y, 0.0), (Vec2::NEG_X, -self.size.x), (Vec2::NEG_Y, -self.size.y)]
        {
            let depth = |point: Vec2| point.dot(inward) - edge;
            let edges = points.iter().zip(points.iter().cycle().skip(1));
            let kept = edges.flat_map(|(from, to)| {
                let (a, b) = (depth(*from), depth(*to));
                [(a >= 0.0).then_some(*from), (a * b < 0.0).then(|| from.lerp(*to, a / (a - b)))]
            });
            points = kept.flatten().collect();
        }
        points.into_iter().map(|point| rounded(point.clamp(Vec2::ZERO, self.size))).collect()
    }
}

fn rounded(pixel: Vec2) -> (i32, i32) {
    (pixel.x.round() as i32, pixel.y.round() as i32)
}
