//! The actions of `clips` that mark, save and list clips.

use chrono::{DateTime, SecondsFormat};
use serde_json::json;
use theatre_clips::Summary;
use theatre_core::json::from_row;
use theatre_schema::clip_list::{Entry, Open};
use theatre_schema::{
    AddMarkerRequest, Claim, ClipList, ClipSaved, ClipStatus, KeepRequest, Keeping, MarkRequest, MarkerAdded,
    ReportRequest, Result,
};
use theatre_storage::settings::Settings;
use theatre_storage::spool::DELIBERATE;

use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::configuration::Configuration;
use crate::work::blocking;

pub(super) async fn status(games: &CallGames<'_>, configuration: &Configuration) -> Result<ClipStatus> {
    let config = |settings: &Settings| from_row("DashcamSettings", &json!(settings.dashcam)).map(Some);
    if !games.is_any_running()? && games.requested_id.is_none() {
        let settings = configuration.settings()?;
        let (dashcam_enabled, state) = (settings.dashcam.enabled, "no_game".into());
        return Ok(ClipStatus { dashcam_enabled, state, config: config(&settings)?, ..ClipStatus::default() });
    }
    let report = games.ask(ReportRequest {}).await?;
    let state = match (&report.recording, &report.open_clip) {
        _ if !report.enabled => "disabled",
        (Some(_), _) => "recording",
        (_, Some(_)) => "post_capture",
        _ => "buffering",
    };
    let held = Some([report.first_frame, report.last_frame]).filter(|_| report.enabled);
    Ok(ClipStatus {
        dashcam_enabled: report.enabled,
        state: state.into(),
        buffer_frames: held.map_or(0, |[first, last]| (last - first + 1) as u32),
        buffer_kb: report.ring_bytes.div_ceil(1024),
        screenshot_buffer_count: report.screenshot_count,
        screenshot_buffer_kb: report.screenshot_bytes.div_ceil(1024),
        frame_range: held.into_iter().flatten().collect(),
        tracked_nodes: report.tracked_nodes,
        spool_error: report.spool_error,
        config: config(&Settings::parse(report.settings)?)?,
    })
}

pub(super) async fn add_marker(games: &CallGames<'_>, request: AddMarkerRequest) -> Result<MarkerAdded> {
    let (label, source) = (request.marker_label, "agent".to_owned());
    let (tier, frame) = (DELIBERATE.into(), request.marker_frame);
    let marked = games.ask(MarkRequest { label: label.clone(), source: source.clone(), tier, frame }).await?;
    let dashcam_triggered = marked.clip.is_some();
    let Claim { tier: dashcam_tier, clip_id, last_frame: until_frame, .. } = marked.clip.unwrap_or_default();
    let frame = marked.frame;
    Ok(MarkerAdded { ok: true, frame, label, source, dashcam_triggered, dashcam_tier, clip_id, until_frame })
}

pub(super) async fn claim(games: &CallGames<'_>, what: Keeping, label: String) -> Result<Claim> {
    games.ask(KeepRequest { what: what.into(), label, reason: String::new() }).await
}

pub(super) async fn save(games: &CallGames<'_>, clips: Clips<'_>, label: String) -> Result<ClipSaved> {
    let clip_id = match games.ended_run().await? {
        Some(run) => clips.library()?.claim_ending(&run, &label)?,
        None => claim(games, Keeping::Ring, label).await?.clip_id,
    };
    saved(clips, clip_id).await
}

pub(super) async fn saved(clips: Clips<'_>, clip_id: String) -> Result<ClipSaved> {
    let Summary { clip_id, frames, tier, first_frame, last_frame, path, .. } = clips.collect_one(clip_id).await?;
    clips.fills.all.fill_later(path.clone());
    let (frame_range, path) = (vec![first_frame, last_frame], path.display().to_string());
    Ok(ClipSaved { result: "ok".into(), clip_id, frames, tier, frame_range, path })
}

pub(super) async fn list(clips: Clips<'_>) -> Result<ClipList> {
    let failures = clips.collect().await?;
    let library = clips.library()?;
    let open = library.open_claims().into_iter().rev().map(|(_, claim)| Open {
        clip_id: claim.clip_id,
        name: claim.name,
        tier: claim.tier,
        from_frame: claim.first_frame,
        until_frame: Some(claim.last_frame).filter(|last| *last < i32::MAX),
    });
    let open = open.collect();
    let listing = blocking(move || library.list()).await?;
    let problems = failures.iter().chain(&listing.unreadable).map(ToString::to_string).collect();
    Ok(ClipList { open, clips: listing.clips.into_iter().map(entry).collect(), problems })
}

fn entry(clip: Summary) -> Entry {
    let created = DateTime::from_timestamp_millis(clip.created_unix_ms).unwrap_or_default();
    let was_triggered = matches!(clip.reason.as_str(), "marker" | "error");
    Entry {
        trigger_label: if was_triggered { clip.name.clone() } else { String::new() },
        clip_id: clip.clip_id,
        name: clip.name,
        created_at: created.to_rfc3339_opts(SecondsFormat::Secs, true),
        duration_ms: clip.duration_ms,
        frame_range: vec![clip.first_frame, clip.last_frame],
        frames_captured: clip.frames,
        markers_count: clip.markers,
        size_kb: clip.bytes.div_ceil(1024),
        dashcam: clip.reason != "recording",
        tier: clip.tier,
        capture: clip.reason,
        path: clip.path.display().to_string(),
    }
}
