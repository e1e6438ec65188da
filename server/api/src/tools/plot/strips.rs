//! Draws a series plot, with one strip for each property over a shared axis.

use std::ops::Range;

use plotters::prelude::*;

use super::series::{Chart, Line, Panel};
use super::{Area, DrawResult, FONT, GRID, MARKER, PALETTE, shortened, tick_label};

const WIDTH: u32 = 960;
const LEGEND_WIDTH: u32 = 210;
const AXIS_HEIGHT: u32 = 22;
/// Values are clamped to this, since the axis arithmetic overflows near the largest floats.
const LARGEST: f64 = 1e30;

pub(super) fn size(chart: &Chart) -> (u32, u32) {
    (WIDTH, (chart.panels.len() as u32 * 150).max(380) + AXIS_HEIGHT)
}

pub(super) fn draw(area: &Area, chart: &Chart) -> DrawResult {
    let lines = || chart.panels.iter().flat_map(|panel| &panel.lines);
    let across = span(lines().flat_map(|line| &line.points).map(|(x, _)| *x), 0.0);
    let (strips, foot) = area.split_vertically(size(chart).1 - AXIS_HEIGHT);
    foot.draw_text(&chart.x_name, &(FONT, 16).into(), ((WIDTH - LEGEND_WIDTH) as i32 / 2, 0))?;
    for (place, (strip, panel)) in strips.split_evenly((chart.panels.len(), 1)).iter().zip(&chart.panels).enumerate() {
        let (strip, legend) = strip.split_horizontally(WIDTH - LEGEND_WIDTH);
        draw_panel(&strip, panel, across.clone(), chart, place == 0)?;
        let labelled = panel.lines.iter().zip(PALETTE).filter(|(line, _)| !line.label.is_empty());
        for (row, (line, colour)) in labelled.enumerate() {
            let y = 30 + row as i32 * 15;
            legend.draw(&PathElement::new([(0, y), (14, y)], colour.stroke_width(3)))?;
            legend.draw_text(&shortened(&line.label, 26), &(FONT, 15).into(), (19, y - 6))?;
        }
    }
    Ok(())
}

fn draw_panel(area: &Area, panel: &Panel, across: Range<f64>, chart: &Chart, names_markers: bool) -> DrawResult {
    let levels = panel.categories.len();
    let values = panel.lines.iter().flat_map(|line| &line.points).map(|(_, y)| *y);
    let up = if levels > 0 { -0.5..levels as f64 - 0.5 } else { span(values, 0.06) };
    area.draw_text(&shortened(&panel.title, 60), &(FONT, 18).into(), (96, 5))?;
    let mut builder = ChartBuilder::on(area);
    builder.margin_top(22).margin_right(14).x_label_area_size(22).y_label_area_size(96);
    let mut plot = builder.build_cartesian_2d(across.clone(), up.clone())?;
    let y_label = |y: &f64| match panel.categories.get(y.round() as usize) {
        _ if levels == 0 => tick_label(*y),
        Some(name) if (y - y.round()).abs() < 1e-6 => shortened(name, 12),
        _ => String::new(),
    };
    plot.configure_mesh()
        .label_style((FONT, 15))
        .y_labels(if levels > 0 { levels + 1 } else { 7 })
        .max_light_lines(0)
        .bold_line_style(GRID)
        .x_label_formatter(&|x| tick_label(*x))
        .y_label_formatter(&y_label)
        .draw()?;
    let markers = chart.markers.iter().filter(|marker| (across.start..=across.end).contains(&marker.frame.into()));
    for (row, marker) in markers.enumerate() {
        let x = f64::from(marker.frame);
        plot.draw_series([PathElement::new([(x, up.start), (x, up.end)], MARKER)])?;
        if names_markers {
            let style = (FONT, 15).into_font().color(&MARKER);
            let text = Text::new(shortened(&marker.label, 24), (3, 2 + row as i32 % 4 * 15), style);
            plot.draw_series([EmptyElement::at((x, up.end)) + text])?;
        }
    }
    for (line, colour) in panel.lines.iter().zip(PALETTE).rev() {
        let style = colour.stroke_width(2);
        // The line is drawn one segment at a time, because a thick path gets spikes at sharp turns.
        let points = thinned(line, &across);
        let segments = points.windows(2).filter(|segment| (segment[0].1 + segment[1].1).is_finite());
        plot.draw_series(segments.map(|segment| PathElement::new(segment, style)))?;
        let dots = points.iter().filter(|(_, y)| y.is_finite() && points.len() <= 60);
        plot.draw_series(dots.map(|point| Circle::new(*point, 2, colour.filled())))?;
    }
    Ok(())
}

/// Keeps, for each column of pixels, only the points that affect the picture: the first, the last and the extremes.
fn thinned(line: &Line, across: &Range<f64>) -> Vec<(f64, f64)> {
    let column = |x: f64| ((x - across.start) / (across.end - across.start) * f64::from(WIDTH)) as i64;
    let columns = line.points.chunk_by(|a, b| column(a.0) == column(b.0) && a.1.is_finite() == b.1.is_finite());
    let shown = columns.flat_map(|points| match points {
        [first, _, _, _, .., last] => {
            let extreme = |pick: fn(f64, f64) -> f64| (first.0, points.iter().map(|(_, y)| *y).fold(first.1, pick));
            vec![*first, extreme(f64::min), extreme(f64::max), *last]
        }
        few => few.into(),
    });
    shown
        .map(|(x, y)| (x.clamp(-LARGEST, LARGEST), if y.is_finite() { y.clamp(-LARGEST, LARGEST) } else { f64::NAN }))
        .collect()
}

/// The range of an axis. It is never empty, and never so narrow that rounding noise fills it.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let finite = values.filter(|value| value.is_finite()).map(|value| value.clamp(-LARGEST, LARGEST));
    let (least, most) =
        finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let is_flat = most - least < (most.abs() * 1e-6).max(1e-3);
    let pad = if is_flat { (most.abs() * 0.01).max(1.0) } else { (most - least) * margin };
    least - pad..most + pad
}
