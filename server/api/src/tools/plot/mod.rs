//! The `plot` tool: pictures of a recording, drawn here so that they need no window.

mod canvas;
mod map;
mod map_content;
mod plane;
mod reach;
mod series;
mod strips;
mod trails;

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use theatre_clips::{Info, Need, Reader, Real, sql};
use theatre_schema::launch::{self, Mode};
use theatre_schema::tools::PlotTool;
use theatre_schema::{
    Error, Image, Launch, MapPlotRequest, Plotted, Result, SeriesPlotRequest, Terrain, TerrainRequest,
};

pub(super) use self::reach::reach_map;
use crate::call_games::CallGames;
use crate::clips::{Clips, context, gap_warnings, read};
use crate::replay::playback::Playback;
use crate::work::blocking;

const FONT: &str = "sans-serif";
/// The Tableau 10 colours, without grey, which the level's shapes use.
const PALETTE: [RGBColor; 9] = [
    RGBColor(31, 119, 180),
    RGBColor(214, 39, 40),
    RGBColor(255, 127, 14),
    RGBColor(148, 103, 189),
    RGBColor(23, 170, 190),
    RGBColor(227, 119, 194),
    RGBColor(140, 86, 75),
    RGBColor(160, 160, 20),
    RGBColor(44, 130, 44),
];
const GRID: RGBColor = RGBColor(232, 232, 232);
const MARKER: RGBColor = RGBColor(200, 0, 160);
/// The suffix of a label that belongs to the other clip.
const OTHER: &str = " (other)";
const MOST_SQL_ROWS: usize = 50_000;

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type DrawResult = Result<(), Box<dyn std::error::Error>>;
type Frames = (i32, i32);

#[derive(Deserialize)]
struct Marker {
    frame: i32,
    label: String,
}

#[derive(Deserialize)]
struct PoseRow {
    node_id: i32,
    frame: i32,
    end_frame: i32,
    visible: bool,
    pose: Vec<Real>,
}

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) clips: Clips<'a>,
}

impl PlotTool for Handler<'_> {
    async fn map(&self, request: MapPlotRequest) -> Result<Plotted> {
        let need =
            if request.sql.is_empty() { Need::Range(request.from_frame, request.to_frame) } else { Need::EVERYTHING };
        let (clip, other) = self.open(&request.clip_id, &request.other_clip_id, need).await?;
        let (clip, terrain) = self.terrain(clip).await?;
        read(clip, move |clip| {
            let frames = clip.frame_range(request.from_frame, request.to_frame)?;
            let content = map_content::MapContent::gather(clip, other.as_ref(), &request, frames, terrain)?;
            let image = picture(map::size(&content), |area| map::draw(area, &content))?;
            Ok(Plotted { trails: content.summary(), note: content.notes.join(" "), ..plotted(clip, frames, image)? })
        })
        .await
    }

    async fn series(&self, request: SeriesPlotRequest) -> Result<Plotted> {
        let need = match request.sql.trim() {
            "" => Need::Range(request.from_frame, request.to_frame),
            query => Need::Queries(vec![query.into()]),
        };
        let (clip, other) = self.open(&request.clip_id, &request.other_clip_id, need).await?;
        read(clip, move |clip| {
            let frames = clip.frame_range(request.from_frame, request.to_frame)?;
            let mut chart = series::Chart::gather(clip, &request, frames)?;
            if let Some(other) = &other {
                let frames = other.frame_range(request.from_frame, request.to_frame);
                let other_chart = frames.and_then(|frames| series::Chart::gather(other, &request, frames));
                chart.add_other(other_chart.map_err(of_other)?);
            }
            let image = picture(strips::size(&chart), |area| strips::draw(area, &chart))?;
            Ok(Plotted { lines: chart.summary(), note: chart.notes.join(" "), ..plotted(clip, frames, image)? })
        })
        .await
    }
}

impl Handler<'_> {
    async fn open(&self, clip_id: &str, other_id: &str, need: Need) -> Result<(Reader, Option<Reader>)> {
        let mut clip = self.clips.open_for(self.clips.live_by_default(clip_id)?, need.clone()).await?;
        if other_id.is_empty() {
            return Ok((clip, None));
        }
        let other = self.clips.open_for(other_id, need).await?;
        let (warnings, other) = blocking(move || Ok((gap_warnings(&other)?, other))).await?;
        clip.problems.extend(warnings);
        Ok((clip, Some(other)))
    }

    /// Gets the level's tiles and navigation meshes from a game that runs the clip's scene, and starts one if
    /// necessary. If that fails, as when the game is stuck or no longer starts, the map is drawn without them.
    async fn terrain(&self, clip: Reader) -> Result<(Reader, Option<Terrain>)> {
        let (asked, is_live) = (TerrainRequest { dimensions: clip.info.dimensions }, clip.info.reason == "live");
        let running = if self.games.is_any_running()? { self.games.ask(asked).await.ok() } else { None };
        let running = running.filter(|terrain| is_live || terrain.scene == clip.info.scene);
        if is_live || running.is_some() || clip.info.scene.is_empty() {
            return Ok((clip, running));
        }
        let checking = move || Ok((clip.one::<Value>(sql::PLOT_TERRAIN, &[])?["has_terrain"] == true, clip));
        let (has_terrain, clip) = blocking(checking).await?;
        if !has_terrain {
            return Ok((clip, None));
        }
        let Info { scene, seed, args, .. } = &clip.info;
        let (scene, seed, args) = (scene.clone(), seed.unwrap_or(0), args.clone());
        let launch = Launch { scene, seed, args, mode: Some(Mode::Terrain(launch::Terrain {})), ..Launch::default() };
        let Ok(mut playback) = Playback::begin(self.games, launch, Default::default()).await else {
            return Ok((clip, None));
        };
        let terrain = playback.game.ask(asked).await.ok();
        playback.end().await?;
        Ok((clip, terrain))
    }
}

fn of_other(error: Error) -> Error {
    error.with_prefix("In the other clip:")
}

fn plotted(clip: &Reader, frames: Frames, image: Image) -> Result<Plotted> {
    let clip_context = Some(context(clip, frames)?);
    Ok(Plotted { clip_context, from_frame: frames.0, to_frame: frames.1, image: Some(image), ..Plotted::default() })
}

fn markers(clip: &Reader, (from, to): Frames) -> Result<Vec<Marker>> {
    clip.rows(sql::PLOT_MARKERS, &[("from", from.into()), ("to", to.into())])
}

/// Runs a query about some nodes in some frames. `name` is the property's name, for the queries that take one.
fn query_rows<T: serde::de::DeserializeOwned>(
    clip: &Reader,
    sql: &str,
    ids: &[i32],
    (from, to): Frames,
    name: &str,
) -> Result<Vec<T>> {
    clip.rows(sql, &[("ids", ids.into()), ("from", from.into()), ("to", to.into()), ("name", name.into())])
}

fn picture((width, height): (u32, u32), draw: impl FnOnce(&Area) -> DrawResult) -> Result<Image> {
    static FONTS: Once = Once::new();
    FONTS.call_once(|| _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular()));
    let mut pixels = vec![u8::MAX; (width * height * 3) as usize];
    draw(&BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area()).map_err(Error::internal)?;
    let mut data = Vec::new();
    let mut encoder = png::Encoder::new(&mut data, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).map_err(Error::internal)?;
    Ok(Image { data, mime_type: "image/png".into() })
}

/// Formats a number for an axis, without rounding noise.
fn tick_label(number: f64) -> String {
    match number.abs() {
        1e7.. => format!("{number:.2e}"),
        _ => theatre_core::json::rounded_number(number, 4).to_string(),
    }
}

/// Shortens a long name or path to its end, which identifies it best.
fn shortened(text: &str, most: usize) -> String {
    let text = text.replace(char::is_control, " ");
    match text.chars().count().checked_sub(most + 1) {
        Some(over) => format!("…{}", text.chars().skip(over + 2).collect::<String>()),
        None => text,
    }
}
