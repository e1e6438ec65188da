//! The `clips` tool.

mod diff;
mod range;
mod saving;
mod snapshot;
mod trajectory;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value};
use theatre_clips::{Need, Reader, sql};
use theatre_core::budget::Budget;
use theatre_core::snapshot::Page;
use theatre_schema::find_event_request::EventType;
use theatre_schema::tools::ClipsTool;
use theatre_schema::*;

use crate::call_games::CallGames;
use crate::clips::{Clips, context, entries, moment, read, trace_suggestions};
use crate::configuration::Configuration;
use crate::sources::Sources;
use crate::work::blocking;

/// The most entries that a search gives, over all of its pages. Its total counts the rest.
const MAX_MATCHES: usize = 2000;
/// The changes of an object that more variables hold are listed under only one of them.
const MOST_HOLDERS: usize = 8;
/// How many members tell which object a change or a signal is about.
const NAMING_MEMBERS: usize = 2;

type Row = Map<String, Value>;

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) clips: Clips<'a>,
    pub(super) configuration: &'a Configuration,
    pub(super) budget: Budget,
    pub(super) is_later_page: bool,
}

impl ClipsTool for Handler<'_> {
    async fn status(&self, _: ClipStatusRequest) -> Result<ClipStatus> {
        saving::status(self.games, self.configuration).await
    }

    async fn add_marker(&self, request: AddMarkerRequest) -> Result<MarkerAdded> {
        saving::add_marker(self.games, request).await
    }

    async fn save(&self, request: SaveClipRequest) -> Result<ClipSaved> {
        saving::save(self.games, self.clips, request.marker_label).await
    }

    async fn start(&self, request: SaveClipRequest) -> Result<RecordingStarted> {
        let claim = saving::claim(self.games, Keeping::Start, request.marker_label).await?;
        Ok(RecordingStarted { result: "ok".into(), clip_id: claim.clip_id, frame: claim.first_frame })
    }

    async fn stop(&self, request: SaveClipRequest) -> Result<ClipSaved> {
        saving::saved(self.clips, saving::claim(self.games, Keeping::Stop, request.marker_label).await?.clip_id).await
    }

    async fn list(&self, _: ListClipsRequest) -> Result<ClipList> {
        saving::list(self.clips).await
    }

    async fn delete(&self, DeleteClipRequest { clip_id }: DeleteClipRequest) -> Result<ClipDeleted> {
        self.clips.collect().await?;
        let library = self.clips.library()?;
        blocking(move || library.delete(&clip_id).map(|()| ClipDeleted { result: "ok".into(), clip_id })).await
    }

    async fn markers(&self, request: WholeClipRequest) -> Result<ClipMarkers> {
        read(self.clips.open_for(&request.clip_id, Need::Nothing).await?, |clip| {
            let error = entries::<FoundEvent>("FoundEvent", clip.rows(sql::FIRST_ERROR, &[])?)?.pop();
            let trace = error.and_then(|error| trace_suggestions(clip).locals(error.file(), error.line(), error.frame));
            Ok(ClipMarkers { clip_id: clip.info.clip_id.clone(), markers: markers(clip, 0, i32::MAX)?, trace })
        })
        .await
    }

    async fn snapshot_at(&self, request: SnapshotAtRequest) -> Result<ClipSnapshot> {
        let tracking = self.configuration.tracking()?;
        let (sources, budget) = (Sources::current(self.games.project()?), self.budget.limit as usize);
        let is_first = !self.is_later_page;
        let need = request.at_time_ms.map_or(Need::Frames(Vec::from_iter(request.at_frame)), Need::Time);
        read(self.clips.open_for(&request.clip_id, need).await?, move |clip| {
            snapshot::at(clip, request, &tracking, &Page { usage: &sources.usage(), budget, is_first })
        })
        .await
    }

    async fn trajectory(&self, request: TrajectoryRequest) -> Result<ClipTrajectory> {
        let tokens = self.budget.limit as usize;
        let need = Need::Range(request.from_frame, request.to_frame);
        read(self.clips.open_for(&request.clip_id, need).await?, move |clip| {
            trajectory::trajectory(clip, request, tokens)
        })
        .await
    }

    async fn query_range(&self, request: QueryRangeRequest) -> Result<RangeMatches> {
        let need = Need::changes(request.from_frame, request.to_frame);
        read(self.clips.open_for(&request.clip_id, need).await?, |clip| range::query(clip, request)).await
    }

    async fn diff_frames(&self, request: DiffFramesRequest) -> Result<FrameDiff> {
        let need = Need::Frames(vec![request.frame_a, request.frame_b]);
        read(self.clips.open_for(&request.clip_id, need).await?, |clip| diff::diff(clip, request)).await
    }

    async fn find_event(&self, request: FindEventRequest) -> Result<FoundEvents> {
        let need = match request.event_type() {
            EventType::Marker | EventType::Input | EventType::Log | EventType::NodeAdded | EventType::NodeRemoved => {
                Need::Nothing
            }
            _ => Need::changes(request.from_frame, request.to_frame),
        };
        read(self.clips.open_for(&request.clip_id, need).await?, |clip| find_event(clip, request)).await
    }

    async fn screenshots(&self, request: WholeClipRequest) -> Result<ClipScreenshots> {
        read(self.clips.open_for(&request.clip_id, Need::Nothing).await?, |clip| {
            let screenshots = entries("ScreenshotEntry", clip.rows(sql::SCREENSHOTS, &[])?)?;
            Ok(ClipScreenshots { clip_id: clip.info.clip_id.clone(), total: screenshots.len() as u32, screenshots })
        })
        .await
    }

    async fn screenshot_at(&self, request: ScreenshotAtRequest) -> Result<ClipScreenshot> {
        read(self.clips.open_for(&request.clip_id, Need::Nothing).await?, |clip| screenshot_at(clip, request)).await
    }
}

fn markers(clip: &Reader, from: i32, to: i32) -> Result<Vec<Marker>> {
    entries("Marker", clip.rows(sql::MARKERS, &[("from", from.into()), ("to", to.into())])?)
}

/// Converts the rows of a search into messages, and returns them with the total that each row has in its column
/// `total`.
fn entries_and_total<T: prost::Message + Default>(message: &str, mut rows: Vec<Row>) -> Result<(Vec<T>, u32)> {
    let total = rows.iter_mut().filter_map(|row| row.shift_remove("total")?.as_u64()).max().unwrap_or(0);
    Ok((entries(message, rows.into_iter().map(Value::Object).collect())?, total as u32))
}

fn find_event(clip: &Reader, request: FindEventRequest) -> Result<FoundEvents> {
    let (from, to) = clip.frame_range(request.from_frame, request.to_frame)?;
    let kind = request.event_type().as_str_name().trim_start_matches("EVENT_TYPE_").to_lowercase();
    let filter = request.event_filter;
    let parameters = [
        ("type", kind.as_str().into()),
        ("filter", filter.as_str().into()),
        ("from", from.into()),
        ("to", to.into()),
        ("most", MAX_MATCHES.into()),
        ("most_holders", MOST_HOLDERS.into()),
    ];
    let (mut events, total_events) =
        entries_and_total::<FoundEvent>("FoundEvent", clip.rows(sql::FIND_EVENT, &parameters)?)?;
    let values = events
        .iter_mut()
        .flat_map(|it| [(it.frame - 1, &mut it.old), (it.frame, &mut it.new), (it.frame, &mut it.data)]);
    clip.add_members(usize::MAX, values.filter_map(|(frame, value)| Some((frame, value.as_mut()?))))?;
    clip.add_members(NAMING_MEMBERS, events.iter_mut().filter_map(|it| Some((it.frame, it.object.as_mut()?))))?;
    let (clip_context, clip_id) = (Some(context(clip, (from, to))?), clip.info.clip_id.clone());
    let trace = events.iter().find_map(|event| trace_suggestions(clip).for_event(&kind, event));
    let event_type = request.event_type;
    Ok(FoundEvents { clip_context, clip_id, event_type, filter, events, showing: 0, total_events, trace })
}

fn screenshot_at(clip: &Reader, request: ScreenshotAtRequest) -> Result<ClipScreenshot> {
    #[derive(Deserialize)]
    struct Screenshot {
        frame: i32,
        width: i32,
        height: i32,
        jpeg: String,
    }
    let wanted = moment(clip, request.at_frame, request.at_time_ms)?;
    let Screenshot { frame, width, height, jpeg } =
        clip.rows(sql::SCREENSHOT_AT, &[("frame", wanted.into())])?.pop().ok_or_else(|| {
            let why = if clip.info.headless { "its game ran headless" } else { "none was taken in its frames" };
            Error::new(ErrorCode::NoScreenshots, format!("The clip has no screenshots: {why}."))
                .suggest("`plot` draws a map of any clip.")
        })?;
    let data = BASE64_STANDARD.decode(jpeg).map_err(Error::internal)?;
    Ok(ClipScreenshot {
        clip_id: clip.info.clip_id.clone(),
        frame,
        timestamp_ms: clip.timeline()?.rounded_ms(frame),
        width,
        height,
        size_bytes: data.len() as u32,
        image: Some(Image { data, mime_type: "image/jpeg".into() }),
    })
}
