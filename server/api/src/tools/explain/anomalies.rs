//! Runs each anomaly's macro on a clip.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use theatre_clips::{Reader, sql};
use theatre_core::explain::anomalies;
use theatre_schema::{AnomaliesQuestion, ErrorCode, Explanation, Result};

use crate::clips;

pub(super) fn find(reader: &Reader, question: &AnomaliesQuestion) -> Result<Explanation> {
    let info = &reader.info;
    let path = if question.node.is_empty() { ".".into() } else { reader.resolve_path(&question.node)? };
    let moments = match question.at_frame {
        Some(frame) => vec![reader.check_frame("at_frame", frame)?],
        None => {
            reader.table(sql::POINTED_AT, &[])?.rows.iter().filter_map(|row| Some(row[0].as_i64()? as i32)).collect()
        }
    };
    let parameters = [("path", json!(path)), ("moment", json!(moments.last()))];
    let (mut found, mut not_checked) = (Vec::new(), Vec::new());
    for kind in &anomalies::KINDS {
        found.push(match reader.rows(&sql::GROUPED.replace("FROM anomaly()", &kind.query()), &parameters) {
            Err(heavy) if matches!(heavy.code(), ErrorCode::Timeout | ErrorCode::LimitExceeded) => {
                not_checked.push(format!("{}: {}", kind.name, heavy.message));
                Vec::new()
            }
            rows => rows?,
        });
    }
    let has_gaps = !clips::context(reader, (info.first_frame, info.last_frame))?.gaps.is_empty();
    let is_whole = !has_gaps && not_checked.is_empty();
    if has_gaps {
        not_checked.push("What the recording skipped: see the table `gaps`.".into());
    }
    let mut findings = anomalies::rank(found, &moments, info.tick_rate);
    clips::trace_source(reader).point(&mut findings);
    let range = format!("frames {} to {}", info.first_frame, info.last_frame);
    let verdict = match findings.first() {
        None if is_whole => format!("Nothing odd in {range}."),
        None => format!("Nothing odd was found in {range}, but not all of it could be checked."),
        Some(first) => format!(
            "{} found in {range}. Look first at the {} at frame {}.",
            findings.len(),
            first.cause,
            first.frame()
        ),
    };
    let mut explanation =
        Explanation { verdict, clip_id: info.clip_id.clone(), findings, not_checked, ..Explanation::default() };
    if explanation.findings.is_empty() {
        let seconds = (info.last_frame - info.first_frame + 1) as f32 / info.tick_rate as f32;
        let has_complex_shapes = reader.one::<Value>(sql::COMPLEX_SHAPES, &[])?["has_any"] == true;
        let mut unchecked = BTreeMap::<_, Vec<_>>::new();
        for kind in &anomalies::KINDS {
            let obstacle = match kind.name {
                name if explanation.not_checked.iter().any(|left| left.starts_with(name)) => continue,
                _ if seconds < kind.least_seconds() => "the clip is too short to show it",
                _ if has_gaps && kind.needs_every_tick() => "it may have happened in a gap",
                "shared_resource" if !info.has_states() => "the clip is too old to hold objects",
                "tunnelling" if has_complex_shapes => "only `collision` finds it for a map, a mesh or a polygon",
                name => {
                    explanation.ruled_out.push(name.into());
                    continue;
                }
            };
            unchecked.entry(obstacle).or_default().push(kind.name);
        }
        explanation.not_checked.extend(unchecked.iter().map(|(why, names)| format!("{}: {why}.", names.join(", "))));
        explanation.ask_next = "`game` logs, and then the question that fits what was seen.".into();
    }
    Ok(explanation)
}
