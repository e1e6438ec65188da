//! Draws a map to scale.

use glam::Vec2;
use plotters::prelude::*;

use super::canvas::Canvas;
use super::map_content::{MapContent, Role, Shape, Symbol};
use super::trails::Trail;
use super::{Area, DrawResult, FONT, GRID, MARKER, PALETTE, shortened, tick_label};

const BODY_WIDTH: f32 = 880.0;
const LEFT: u32 = 64;
const RIGHT: u32 = 16;
const TOP: u32 = 26;
const AXIS: u32 = 24;
const LEGEND_ROW: u32 = 17;
const LEGEND_COLUMNS: usize = 3;
const INK: RGBColor = RGBColor(40, 40, 40);
const DIM: RGBColor = RGBColor(85, 85, 85);
const GREY: RGBColor = RGBColor(120, 120, 120);
const AREA: RGBColor = RGBColor(20, 150, 70);
const WALKABLE: RGBColor = RGBColor(90, 190, 230);
const SCREEN: RGBColor = RGBColor(190, 170, 90);
/// More labels would hide the picture.
const MOST_LABELS: usize = 45;
const LABELS_PER_NAME: u32 = 3;
const FRAME_LABELS: usize = 8;
/// Samples that are at least this many pixels apart each get a dot, so that a jump through a wall looks like a jump.
const DOT_SPACING: f32 = 7.0;
const TELEPORT_PIXELS: f32 = 40.0;

fn body_size(content: &MapContent) -> Vec2 {
    let extent = (content.bounds[1] - content.bounds[0]).clamp(Vec2::splat(1e-6), Vec2::splat(1e30));
    Vec2::new(BODY_WIDTH, (BODY_WIDTH * extent.y / extent.x).clamp(360.0, 680.0).round())
}

pub(super) fn size(content: &MapContent) -> (u32, u32) {
    let body = body_size(content).as_uvec2();
    let rows = content.trails.len().min(PALETTE.len()).div_ceil(LEGEND_COLUMNS) as u32 + 1;
    (LEFT + body.x + RIGHT, TOP + body.y + AXIS + rows * LEGEND_ROW + 6)
}

pub(super) fn draw(area: &Area, content: &MapContent) -> DrawResult {
    let (body, [least, most]) = (body_size(content), content.bounds);
    let centre = least.midpoint(most).clamp(Vec2::splat(-1e30), Vec2::splat(1e30));
    // The scale has a lower limit, because far from the origin a float cannot distinguish the ends of a short axis.
    let per_pixel = ((most - least) / body).max_element().max(centre.abs().max_element() * 1e-6).min(1e30);
    let half = body * per_pixel / 2.0 * Vec2::new(1.0, if content.plane.grows_downward() { 1.0 } else { -1.0 });
    let (top_left, bottom_right) = (centre - half, centre + half);
    let [across, down] = content.plane.axes();
    let title = format!("{}   ({across} across, {down} {})", content.title, if half.y > 0.0 { "down" } else { "up" });
    area.draw_text(&title, &(FONT, 18).into(), (LEFT as i32, 6))?;
    let (upper, legend) = area.split_vertically(TOP + body.y as u32 + AXIS);
    let mut builder = ChartBuilder::on(&upper);
    builder.margin_top(TOP).margin_right(RIGHT).x_label_area_size(AXIS).y_label_area_size(LEFT);
    let [x, y] = [top_left.x..bottom_right.x, bottom_right.y..top_left.y]
        .map(|range| f64::from(range.start)..f64::from(range.end));
    let mut chart = builder.build_cartesian_2d(x, y)?;
    let label = |number: &f64| tick_label(*number);
    let mut mesh = chart.configure_mesh();
    mesh.label_style((FONT, 15))
        .max_light_lines(0)
        .bold_line_style(GRID)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .draw()?;

    let mut canvas = Canvas::new(chart.plotting_area().strip_coord_spec(), top_left, bottom_right);
    draw_shapes(&canvas, content)?;
    content.trails.iter().enumerate().rev().try_for_each(|(place, trail)| draw_trail(&canvas, trail, place))?;
    draw_points(&mut canvas, content)?;
    draw_legend(&legend, content)
}

fn colour_of(trail: usize) -> RGBColor {
    PALETTE.get(trail).copied().unwrap_or(GREY)
}

fn draw_shapes(canvas: &Canvas, content: &MapContent) -> DrawResult {
    let is_seen = |shape: &&Shape| {
        shape.role == Role::Solid && shape.outline.iter().any(|corner| canvas.visible_pixel(*corner).is_some())
    };
    let heights = content.shapes.iter().filter(is_seen).map(|shape| shape.height);
    let (lowest, highest) = (heights.clone().fold(f32::MAX, f32::min), heights.fold(f32::MIN, f32::max));
    for Shape { outline, role, height, trail } in &content.shapes {
        let base_colour = trail.map_or(INK, colour_of);
        let (fill, edge) = match role {
            Role::Solid => {
                // In 3D, a shape that is nearer to the viewer is darker, so that walls stand out from floors.
                let nearness =
                    if highest > lowest { ((height - lowest) / (highest - lowest)).clamp(0.0, 1.0) } else { 0.5 };
                let grey = (236.0 - nearness * 70.0) as u8;
                (Some(RGBColor(grey, grey, grey).to_rgba()), RGBColor(grey - 25, grey - 25, grey - 25).to_rgba())
            }
            Role::Walkable => (Some(WALKABLE.mix(0.18)), WALKABLE.mix(0.5)),
            Role::Outline => (None, base_colour.mix(0.45)),
            Role::Area => (Some(AREA.mix(0.12)), AREA.to_rgba()),
            Role::Body => (Some(base_colour.mix(0.25)), base_colour.to_rgba()),
            Role::Screen => (None, SCREEN.to_rgba()),
        };
        fill.map_or(Ok(()), |fill| canvas.fill(outline, fill))?;
        canvas.outline(outline, edge.stroke_width(1))?;
    }
    Ok(())
}

fn draw_trail(canvas: &Canvas, trail: &Trail, place: usize) -> DrawResult {
    let (colour, mut last) = (colour_of(place), trail.points[0].1);
    let style = colour.stroke_width(if place < PALETTE.len() { 2 } else { 1 });
    let dot = |point: Vec2, size: i32, style: ShapeStyle| {
        canvas.visible_pixel(point).map_or(Ok(()), |pixel| canvas.area.draw(&Circle::new(pixel, size, style)))
    };
    let segment_length = |first: usize| {
        trail.points.get(first..first + 2).map_or(0.0, |ends| canvas.pixel(ends[0].1).distance(canvas.pixel(ends[1].1)))
    };
    for (first, pair) in trail.points.windows(2).enumerate() {
        let (before, point) = (pair[0].1, pair[1].1);
        let apart = |from: Vec2| canvas.pixel(from).distance(canvas.pixel(point));
        // A segment that is much longer than its neighbours is a teleport, and is drawn faintly.
        let is_teleport = segment_length(first) > TELEPORT_PIXELS.max(5.0 * segment_length(first + 1))
            && first.checked_sub(1).is_none_or(|earlier| segment_length(first) > 5.0 * segment_length(earlier));
        if apart(last) >= 2.5 {
            canvas.line(last, point, if is_teleport { colour.mix(0.3).stroke_width(1) } else { style })?;
            last = point;
        }
        if apart(before) >= DOT_SPACING {
            [before, point].into_iter().try_for_each(|end| dot(end, 2, colour.filled()))?;
        }
    }
    dot(trail.points[0].1, 5, colour.stroke_width(1))?;
    Ok(dot(trail.at(i32::MAX), 4, colour.filled())?)
}

/// Draws the points and their labels. The most important labels are placed first, since a label is left out if its
/// space is taken.
fn draw_points(canvas: &mut Canvas, content: &MapContent) -> DrawResult {
    let centre =
        content.trails.first().map_or(content.bounds[0].midpoint(content.bounds[1]), |trail| trail.at(i32::MAX));
    let mut spots: Vec<_> =
        content.spots.iter().filter_map(|spot| Some((spot, canvas.visible_pixel(spot.place)?))).collect();
    spots.sort_by(|(a, _), (b, _)| {
        a.symbol.cmp(&b.symbol).then(a.place.distance(centre).total_cmp(&b.place.distance(centre)))
    });
    for (spot, pixel) in spots.iter().rev() {
        match spot.symbol {
            Symbol::Marker => canvas.area.draw(&TriangleMarker::new(*pixel, 7, MARKER.filled())),
            Symbol::QueryRow => canvas.area.draw(&Circle::new(*pixel, 3, MARKER.filled())),
            Symbol::Contact => canvas.area.draw(&Cross::new(*pixel, 3, BLACK.stroke_width(1))),
            Symbol::Camera => canvas.area.draw(&TriangleMarker::new(*pixel, 5, SCREEN.filled())),
            Symbol::Dynamic => canvas.area.draw(&Circle::new(*pixel, 2, INK.filled())),
            Symbol::Visited => canvas.area.draw(&Circle::new(*pixel, 2, PALETTE[0].filled())),
            Symbol::Static => canvas.area.draw(&Circle::new(*pixel, 1, GREY.filled())),
        }?;
    }
    for (trail, colour) in content.trails.iter().zip(PALETTE) {
        let gone = trail.node.gone_after.map_or(String::new(), |frame| format!(" (gone after f{frame})"));
        canvas.label(trail.at(i32::MAX), &(shortened(trail.node.name(), 22) + trail.suffix() + &gone), colour)?;
    }
    let (important, rest) = spots.split_at(spots.partition_point(|(spot, _)| spot.symbol <= Symbol::Contact));
    for (spot, _) in important.iter().filter(|(spot, _)| !spot.label.is_empty()).take(MOST_LABELS / 2) {
        let colour = if spot.symbol == Symbol::Contact { BLACK } else { MARKER };
        canvas.label(spot.place, &shortened(&spot.label, 30), colour)?;
    }
    content.trails.first().map_or(Ok(()), |trail| label_frames(canvas, trail))?;
    // Of many nodes with numbered names, such as Coin1 to Coin40, only the nearest few are labelled.
    let mut kinds = std::collections::HashMap::new();
    let mut needs_label = |label: &str| {
        let count = kinds.entry(label.trim_end_matches(|last: char| last.is_ascii_digit()).to_owned()).or_insert(0);
        *count += 1;
        *count <= LABELS_PER_NAME
    };
    let mut labelled = rest.iter().filter(|(spot, _)| needs_label(&spot.label)).take(MOST_LABELS / 2);
    labelled.try_for_each(|(spot, _)| canvas.label(spot.place, &shortened(&spot.label, 22), DIM))
}

/// Labels some frames along the visible part of the trail, and keeps the labels apart.
fn label_frames(canvas: &mut Canvas, trail: &Trail) -> DrawResult {
    let with_pixel = |&(frame, point): &(i32, Vec2)| Some((frame, point, canvas.visible_pixel(point)?));
    let seen: Vec<_> = trail.points.iter().filter_map(with_pixel).collect();
    let mut labelled: Vec<Vec2> = Vec::new();
    for (frame, point, pixel) in seen.iter().step_by(seen.len().div_ceil(FRAME_LABELS).max(1)) {
        if seen.len() > 1 && labelled.iter().all(|other| other.distance(canvas.pixel(*point)) > 30.0) {
            labelled.push(canvas.pixel(*point));
            canvas.area.draw(&Circle::new(*pixel, 3, PALETTE[0].filled()))?;
            canvas.label(*point, &format!("f{frame}"), PALETTE[0])?;
        }
    }
    Ok(())
}

fn draw_legend(area: &Area, content: &MapContent) -> DrawResult {
    area.draw_text(content.key, &(FONT, 15).into_font().color(&GREY), (LEFT as i32, 2))?;
    for (place, (trail, colour)) in content.trails.iter().zip(PALETTE).enumerate() {
        let x = LEFT as i32 + (place % LEGEND_COLUMNS) as i32 * BODY_WIDTH as i32 / LEGEND_COLUMNS as i32;
        let y = (place / LEGEND_COLUMNS + 1) as i32 * LEGEND_ROW as i32 + 8;
        area.draw(&PathElement::new([(x, y), (x + 16, y)], colour.stroke_width(3)))?;
        let label = shortened(&(trail.node.path.clone() + trail.suffix()), 36);
        area.draw_text(&label, &(FONT, 15).into(), (x + 21, y - 6))?;
    }
    Ok(())
}
