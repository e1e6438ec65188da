//! What differs between two frames, node by node.

use theatre_clips::{Reader, sql};
use theatre_core::changes::diff_frames;
use theatre_schema::{DiffFramesRequest, FrameDiff, Result};

use super::{MOST_HOLDERS, NAMING_MEMBERS, markers};
use crate::clips::context;

pub(super) fn diff(clip: &Reader, request: DiffFramesRequest) -> Result<FrameDiff> {
    let (frame_a, frame_b) =
        (clip.check_frame("frame_a", request.frame_a)?, clip.check_frame("frame_b", request.frame_b)?);
    let parameters = [("a", frame_a.into()), ("b", frame_b.into()), ("most_holders", MOST_HOLDERS.into())];
    let places = clip.rows(sql::OBJECTS_CHANGED, &parameters)?;
    let (mut changes, nodes_unchanged) =
        diff_frames(&clip.world(frame_a, frame_a)?, &clip.world(frame_b, frame_b)?, &places);
    let pairs = changes.iter_mut().flat_map(|change| &mut change.state);
    let values = pairs.flat_map(|pair| [(frame_a, &mut pair.a), (frame_b, &mut pair.b)]);
    clip.add_members(usize::MAX, values.filter_map(|(frame, value)| Some((frame, value.as_mut()?))))?;
    let objects = changes.iter_mut().flat_map(|change| &mut change.objects).flat_map(|object| &mut object.value);
    clip.add_members(NAMING_MEMBERS, objects.map(|object| (frame_b, object)))?;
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
