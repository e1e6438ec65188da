//! `clips trajectory`: the values of one node or object over time.

use prost::Message;
use serde::Deserialize;
use theatre_clips::{Reader, sql};
use theatre_core::budget::count_tokens;
use theatre_core::json::{self, variant_to_json};
use theatre_core::trajectory::{History, POSE_NAMES, samples, select_frames};
use theatre_schema::variant::Kind;
use theatre_schema::{
    ClipTrajectory, Error, ErrorCode, ObjectRef, Property, Result, TrajectoryRequest, TrajectorySample, Variant,
    did_you_mean,
};
use theatre_state::parse_object_id;

use crate::clips::{MAY_BE_IN_GAP, context};

const MAX_SAMPLES: u32 = 20_000;
const LISTED_NAMES: usize = 60;
/// How many samples are measured to estimate the tokens of one.
const TRIAL_SAMPLES: usize = 12;
/// The tokens that the result takes besides its samples.
const OVERHEAD_TOKENS: usize = 140;

#[derive(Deserialize)]
pub(super) struct RecordedNode {
    first_frame: i32,
    last_frame: i32,
    pub(super) dimensions: i32,
}

impl RecordedNode {
    pub(super) fn of(clip: &Reader, path: &str) -> Result<Self> {
        clip.one(sql::NODE_LIFE, &[("path", path.into())])
    }
}

pub(super) fn unknown_property(clip: &Reader, path: &str, name: &str, also: &[&str]) -> Result<Error> {
    let names = clip.property_names(path)?;
    let known: Vec<_> = also.iter().copied().chain(names.iter().map(String::as_str)).collect();
    let listed = || format!("It has: {}.", known[..known.len().min(LISTED_NAMES)].join(", "));
    let hint = did_you_mean(name, known.clone()).unwrap_or_else(listed);
    let doubt = if clip.reads_gaps { format!(" {MAY_BE_IN_GAP}") } else { String::new() };
    Ok(Error::invalid(format!("The clip has no `{name}` of `{path}`.{doubt}"))
        .suggest(format!("{hint} `state_properties` in spatial_config records more.")))
}

/// Returns the object that `path` names, if it is an id.
pub(super) fn described_object(clip: &Reader, path: &str, frame: i32) -> Result<Option<ObjectRef>> {
    parse_object_id(path).map(|id| clip.object_at(id, frame)).transpose()
}

pub(super) fn trajectory(clip: &Reader, request: TrajectoryRequest, tokens: usize) -> Result<ClipTrajectory> {
    let path = clip.resolve_path(&request.node)?;
    let node = RecordedNode::of(clip, &path)?;
    let (from, to) = clip.frame_range(request.from_frame, request.to_frame)?;
    let (from, to) = (from.max(node.first_frame), to.min(node.last_frame));
    let object = described_object(clip, &path, to)?;
    let wanted = match &object {
        _ if !request.properties.is_empty() => request.properties,
        Some(object) => object.members.iter().map(|member| member.name.clone()).collect(),
        None => vec!["position".into()],
    };
    let spatial = if node.dimensions > 0 { &POSE_NAMES[..] } else { &[] };
    let (mut named, mut posed) = (Vec::new(), Vec::new());
    for name in wanted.iter().map(String::as_str) {
        // A script's own `speed` or `velocity` is the one that its author means.
        let is_recorded = (wanted != ["position"] || spatial.is_empty()) && clip.has_property(&path, name)?;
        if is_recorded { &mut named } else { &mut posed }.push(name);
    }
    if let Some(unknown) = posed.iter().find(|name| !spatial.contains(name)) {
        return Err(unknown_property(clip, &path, unknown, spatial)?);
    }
    if from > to {
        let message = format!("`{path}` is not in those frames.");
        let hint = match node.last_frame - node.first_frame {
            0.. => format!("It is in frames {} to {}.", node.first_frame, node.last_frame),
            _ => format!("It came and went within frame {}.", node.first_frame),
        };
        return Err(Error::invalid(message).suggest(hint));
    }
    let length = (to - from + 1) as u32;
    if request.sample_interval.is_some_and(|interval| length / interval > MAX_SAMPLES) {
        return Err(Error::new(ErrorCode::LimitExceeded, format!("That is more than {MAX_SAMPLES} samples."))
            .suggest("Raise `sample_interval`, or narrow the frames."));
    }
    let mut histories = clip.pose_histories(&path, &posed, node.dimensions, (from, to))?;
    let enumerations = if named.is_empty() { Vec::new() } else { clip.enumerations(&path)? };
    for name in named {
        histories.push(clip.property_history(&path, name, (from, to))?);
    }
    let object = object.map(|object| Variant::from(Kind::Object(object)));
    let (frames, sample_interval) = match request.sample_interval {
        Some(interval) => ((from..=to).step_by(interval as usize).collect(), interval),
        None => {
            let of_object =
                object.iter().map(|it| count_tokens(&variant_to_json(it, Some(3)).to_string())).sum::<usize>();
            frames_within(clip, (tokens * 9 / 10).saturating_sub(OVERHEAD_TOKENS + of_object), &histories, (from, to))?
        }
    };
    let left_out = |history: &History| {
        let count = Some(history.changes_left_out(&frames)).filter(|count| *count > 0)?;
        Some(Property::new(&history.name, Kind::Integer(count as i64)))
    };
    let timeline = clip.timeline()?;
    Ok(ClipTrajectory {
        clip_context: Some(context(clip, (from, to))?),
        node: path,
        from_frame: from,
        to_frame: to,
        sample_interval,
        samples: with_members(clip, samples(&histories, &frames, |frame| timeline.rounded_ms(frame)))?,
        samples_returned: 0,
        total_frames_in_range: length,
        changes_left_out: histories.iter().filter_map(left_out).collect(),
        value_names: histories.iter().filter_map(|history| history.value_names(&enumerations, &frames)).collect(),
        object,
    })
}

fn with_members(clip: &Reader, mut samples: Vec<TrajectorySample>) -> Result<Vec<TrajectorySample>> {
    let values = samples.iter_mut().flat_map(|TrajectorySample { frame, values, .. }| {
        values.iter_mut().filter_map(move |property| Some((*frame, property.value.as_mut()?)))
    });
    clip.add_members(usize::MAX, values)?;
    Ok(samples)
}

/// Chooses as many frames as fit in `tokens`, assuming that each sample is as long as the longest of a few trial
/// samples.
fn frames_within(
    clip: &Reader,
    tokens: usize,
    histories: &[History],
    (from, to): (i32, i32),
) -> Result<(Vec<i32>, u32)> {
    let trial: Vec<_> = (from..=to).rev().step_by(((to - from + 1) as usize).div_ceil(TRIAL_SAMPLES)).collect();
    let mut longest = 1;
    for sample in with_members(clip, samples(histories, &trial, |frame| i64::from(frame) * 100))? {
        let printed = json::print("TrajectorySample", &sample.encode_to_vec())?.document.whole();
        longest = longest.max(count_tokens(&printed.to_string()));
    }
    Ok(select_frames(histories, (from, to), (tokens / longest).max(2)))
}
