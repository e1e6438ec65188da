//! The frames in which a condition holds for one node or object.

use serde_json::Value;
use theatre_clips::{Reader, sql};
use theatre_core::json::{json_to_variant, variant_to_json};
use theatre_schema::range_condition::Type;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, QueryRangeRequest, RangeCondition, RangeMatch, RangeMatches, Result, Variant};

use super::trajectory::{RecordedNode, described_object, unknown_property};
use super::{MAX_MATCHES, Row, entries_and_total};
use crate::clips::{context, trace_suggestions};

pub(super) fn query(clip: &Reader, request: QueryRangeRequest) -> Result<RangeMatches> {
    let condition = request.condition.unwrap_or_default();
    let path = clip.resolve_path(&request.node)?;
    let node = RecordedNode::of(clip, &path)?;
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
    let object = described_object(clip, &path, to)?;
    let is_contact = matches!(condition.r#type(), Type::EnteredArea | Type::Collision);
    if default_threshold.is_some() && node.dimensions == 0 || is_contact && object.is_some() {
        return Err(Error::invalid(format!("`{path}` has no position.")).suggest("Name a 2D or 3D node."));
    }
    if !property.is_empty() && !clip.has_property(&path, &property)? {
        return Err(unknown_property(clip, &path, &property, &[])?);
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
    let (results, frames_matching) = matches_and_total(clip, clip.rows(query, &parameters)?)?;
    let changed = match condition.r#type() {
        Type::PropertyChange | Type::StateTransition => Some(property.as_str()),
        Type::Moved => Some("global_position"),
        _ => None,
    };
    let frames = results.first().zip(results.last()).map(|(first, last)| (first.frame, last.frame));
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
        object: object.map(|object| Kind::Object(object).into()),
    })
}

/// Ends each note with the row's `shown`, which holds a signal's arguments, or the values before and after a change.
fn matches_and_total(clip: &Reader, mut rows: Vec<Row>) -> Result<(Vec<RangeMatch>, u32)> {
    let take_values = |row: &mut Row| -> Vec<Variant> {
        row.shift_remove("shown").iter().filter_map(Value::as_array).flatten().map(json_to_variant).collect()
    };
    let mut shown: Vec<_> = rows.iter_mut().map(take_values).collect();
    let (mut matches, total) = entries_and_total::<RangeMatch>("RangeMatch", rows)?;
    let values = matches
        .iter()
        .zip(&mut shown)
        .flat_map(|(found, values)| [found.frame, found.frame - 1].into_iter().zip(values.iter_mut().rev()));
    clip.add_members(usize::MAX, values)?;
    for (found, values) in matches.iter_mut().zip(&shown).filter(|(_, values)| !values.is_empty()) {
        let printed: Vec<_> = values.iter().map(|value| variant_to_json(value, None).to_string()).collect();
        found.note = Some(format!("{} {}", found.note(), printed.join(" -> ")));
    }
    Ok((matches, total))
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
