//! The frames in which a condition holds for one node.

use theatre_clips::{Reader, sql};
use theatre_schema::range_condition::Type;
use theatre_schema::{Error, QueryRangeRequest, RangeCondition, RangeMatch, RangeMatches, Result};

use super::trajectory::RecordedNode;
use super::{MAX_MATCHES, entries_and_total};
use crate::clips::{context, trace_suggestions};

pub(super) fn query(clip: &Reader, request: QueryRangeRequest) -> Result<RangeMatches> {
    let condition = request.condition.unwrap_or_default();
    let path = clip.resolve_path(&request.node)?;
    let node = RecordedNode::of(clip, &path, !condition.property.is_empty())?;
    let (from, to) = clip.frame_range(request.from_frame, request.to_frame)?;
    let (query, kind, default_threshold, own_key) = match condition.r#type() {
        Type::Moved => (sql::RANGE_MOVED, "", Some(0.01), ""),
        Type::Proximity => (sql::RANGE_PROXIMITY, "", Some(1.0), "target"),
        Type::VelocitySpike => (sql::RANGE_VELOCITY_SPIKE, "", Some(5.0), ""),
        Type::PropertyChange | Type::StateTransition => (sql::RANGE_PROPERTY, "", None, "property"),
        Type::SignalEmitted => (sql::RANGE_EVENTS, "signal", None, "signal"),
        Type::EnteredArea => (sql::RANGE_EVENTS, "area_enter", None, ""),
        Type::Collision => (sql::RANGE_EVENTS, "collision", None, ""),
        Type::Unspecified => return Err(Error::invalid("The condition needs a `type`.")),
    };
    refuse_unused_keys(&condition, own_key, default_threshold.is_some())?;
    let RangeCondition { target, property, signal, .. } = condition.clone();
    if default_threshold.is_some() && node.dimensions == 0 {
        return Err(Error::invalid(format!("`{path}` has no position.")).suggest("Name a 2D or 3D node."));
    }
    if !property.is_empty() && !node.names.contains(&property) {
        return Err(node.unknown_property(&path, &property, &[]));
    }
    let targets = match condition.r#type() {
        Type::Proximity if target.is_empty() => {
            return Err(
                Error::invalid("`proximity` needs a `target`.").suggest("Give a path, or a glob such as `Enemies/*`.")
            );
        }
        Type::Proximity => clip.node_ids(&target, &path)?,
        _ => Vec::new(),
    };
    let threshold = condition.threshold.or(default_threshold);
    let parameters = [
        ("path", path.as_str().into()),
        ("from", from.into()),
        ("to", to.into()),
        ("dimensions", node.dimensions.into()),
        ("most", MAX_MATCHES.into()),
        ("threshold", threshold.into()),
        ("target", target.as_str().into()),
        ("targets", targets.into()),
        ("kind", kind.into()),
        ("name", format!("{property}{signal}").into()),
    ];
    let (results, frames_matching) = entries_and_total("RangeMatch", clip.rows(query, &parameters)?)?;
    let changed = match condition.r#type() {
        Type::PropertyChange | Type::StateTransition => Some(property.as_str()),
        Type::Moved => Some("global_position"),
        _ => None,
    };
    let frames = results.first().zip(results.last()).map(|(first, last): (&RangeMatch, _)| (first.frame, last.frame));
    let trace = changed.filter(|_| frames.is_some()).map(|name| trace_suggestions(clip).writes(&path, name, frames));
    Ok(RangeMatches {
        trace,
        clip_context: Some(context(clip, (from, to))?),
        query: condition.r#type,
        node: path,
        target,
        threshold,
        results,
        frames_matching,
        total_frames_in_range: (to - from + 1) as u32,
    })
}

/// Refuses a key that this type of condition would ignore.
fn refuse_unused_keys(condition: &RangeCondition, own_key: &str, has_threshold: bool) -> Result<()> {
    let given = [("target", &condition.target), ("property", &condition.property), ("signal", &condition.signal)];
    let extra = given.into_iter().find(|(key, value)| !value.is_empty() && *key != own_key).map(|(key, _)| key);
    let threshold = condition.threshold.filter(|_| !has_threshold).map(|_| "threshold");
    match extra.or(threshold) {
        Some(key) => Err(Error::invalid(format!("This type of condition takes no `{key}`."))
            .suggest("Leave it out. clips_sql can ask anything.")),
        None => Ok(()),
    }
}
