//! What differs between two frames, node by node.

use theatre_clips::Reader;
use theatre_core::changes::diff_frames;
use theatre_schema::{DiffFramesRequest, FrameDiff, Result};

use super::markers;
use crate::clips::context;

pub(super) fn diff(clip: &Reader, request: DiffFramesRequest) -> Result<FrameDiff> {
    let (frame_a, frame_b) =
        (clip.check_frame("frame_a", request.frame_a)?, clip.check_frame("frame_b", request.frame_b)?);
    let (changes, nodes_unchanged) = diff_frames(&clip.world(frame_a, frame_a)?, &clip.world(frame_b, frame_b)?);
    let (from, to) = (frame_a.min(frame_b), frame_a.max(frame_b));
    Ok(FrameDiff {
        clip_context: Some(context(clip, (from, to))?),
        frame_a,
        frame_b,
        dt_ms: clip.timeline().map(|it| it.time_ms(frame_b) - it.time_ms(frame_a))?.round() as i64,
        changes,
        nodes_unchanged,
        markers_between: markers(clip, from, to)?,
    })
}
