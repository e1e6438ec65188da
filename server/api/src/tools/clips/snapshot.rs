//! `clips snapshot_at`: `spatial_snapshot` on a recorded frame.

use theatre_clips::Reader;
use theatre_core::snapshot::{Page, draft};
use theatre_core::world::EntityIndex;
use theatre_schema::{ClipSnapshot, Result, SnapshotAtRequest, SnapshotRequest};
use theatre_storage::settings::Tracking;

use crate::clips::{context, moment};

pub(super) fn at(clip: &Reader, request: SnapshotAtRequest, tracking: &Tracking, page: &Page) -> Result<ClipSnapshot> {
    let frame = moment(clip, request.at_frame, request.at_time_ms)?;
    let SnapshotAtRequest { focal_node, detail, radius, include_offscreen, groups, class_filter, expand, .. } = request;
    let focal_node = if focal_node.is_empty() { focal_node } else { clip.resolve_node(&focal_node)? };
    let mut world = clip.world(frame, frame)?;
    world.recent_events = clip.recent_events(frame)?;
    let asked = SnapshotRequest {
        focal_node,
        detail,
        radius,
        include_offscreen,
        groups,
        class_filter,
        expand,
        ..SnapshotRequest::default()
    };
    let entities = EntityIndex::of(&world, &tracking.static_patterns);
    Ok(ClipSnapshot {
        clip_context: Some(context(clip, (frame, frame))?),
        source: "clip".into(),
        total_entities: entities.members.iter().filter(|member| member.is_entity && !member.is_static).count() as u32,
        snapshot: Some(draft(&world, &asked, tracking, page)?.snapshot),
    })
}
