//! Runs each anomaly's macro on a clip.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use theatre_clips::{Reader, sql};
use theatre_core::causes::{Cause, HITCH, Need, ORPHAN_LEAK, Question, SCRIPT_ERROR, SLOW};
use theatre_core::explain::anomalies::Anomaly;
use theatre_core::explain::{Variable, anomalies, describe_gap, is_hidden_by};
use theatre_schema::{AnomaliesQuestion, ErrorCode, Explanation, Result};

use super::run_files::RunFiles;
use crate::clips;
use crate::project::Project;

/// These anomalies cannot always be laid to a node, so a question about one node does not rule them out.
const OF_THE_WHOLE_GAME: [Cause; 4] = [SCRIPT_ERROR, ORPHAN_LEAK, HITCH, SLOW];

pub(super) fn find(reader: &Reader, project: Project, question: &AnomaliesQuestion) -> Result<Explanation> {
    let info = &reader.info;
    let path = if question.node.is_empty() { ".".into() } else { reader.resolve_path(&question.node)? };
    let markers = match question.at_frame {
        Some(frame) => vec![reader.check_frame("at_frame", frame)?],
        None => {
            let rows = reader.table(sql::DELIBERATE_MARKERS, &[])?.rows;
            rows.iter().filter_map(|row| Some(row[0].as_i64()? as i32)).collect()
        }
    };
    let marked: Vec<_> = markers.iter().map(|marker| anomalies::marked_frames(*marker, info.tick_rate)).collect();
    let parameters = [("path", json!(path)), ("moment", json!(markers.last())), ("marked", json!(marked))];
    let variables: Vec<Variable> = reader.rows(sql::SUSPICIOUS_VARIABLES, &[])?;
    let scripts: BTreeSet<_> = variables.iter().map(|variable| variable.script.as_str()).collect();
    let files = || RunFiles::kept(project, info.code.as_deref());
    let code = if scripts.is_empty() { Default::default() } else { files().code(scripts.into_iter()) };
    let (mut found, mut not_checked, mut left_out, mut not_ruled_out) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for cause in Question::Anomalies.causes() {
        let query = anomalies::query(cause, &code, &variables);
        let rows: Vec<Anomaly> = match reader.rows(&sql::GROUPED.replace("FROM anomaly()", &query), &parameters) {
            Err(heavy) if matches!(heavy.code(), ErrorCode::Timeout | ErrorCode::LimitExceeded) => {
                not_checked.push(format!("{}: {}", cause.name, heavy.message));
                not_ruled_out.push(cause);
                Vec::new()
            }
            rows => rows?,
        };
        let (intended, rows): (Vec<_>, _) = rows.into_iter().partition(|row| row.is_left_out);
        if let Some(note) = anomalies::describe_left_out(cause, &intended) {
            left_out.push(note);
            not_ruled_out.push(cause);
        }
        found.push((query, rows));
    }
    not_checked.extend(code.doubt);
    let gaps = clips::context(reader, (info.first_frame, info.last_frame))?.gaps;
    let is_whole = gaps.is_empty() && not_checked.is_empty();
    not_checked.extend(gaps.iter().map(|gap| format!("What the recording skipped: {}", describe_gap(gap))));
    let mut findings = anomalies::rank(found, &markers, info.tick_rate);
    clips::trace_suggestions(reader).add_to(&mut findings);
    let range = format!("frames {} to {}", info.first_frame, info.last_frame);
    let verdict = match findings.as_slice() {
        [] if is_whole && !left_out.is_empty() => {
            format!("No anomaly was found in {range}, apart from what looks intended.")
        }
        [] if is_whole => format!("No anomaly was found in {range}."),
        [] => format!("No anomaly was found in {range}, but not everything could be checked."),
        [only] => format!("1 anomaly was found in {range}, at frame {}. {}", only.frame(), only.evidence),
        [first, ..] => {
            let count = findings.len();
            format!("{count} anomalies were found in {range}. Start at frame {}. {}", first.frame(), first.evidence)
        }
    };
    not_checked.extend(left_out);
    let mut explanation =
        Explanation { verdict, clip_id: info.clip_id.clone(), findings, not_checked, ..Explanation::default() };
    if explanation.findings.is_empty() {
        let seconds = (info.last_frame - info.first_frame + 1) as f32 / info.tick_rate as f32;
        let has_complex_shapes = reader.one::<Value>(sql::COMPLEX_SHAPES, &[])?["has_any"] == true;
        let why_unmet = |need: &Need| match *need {
            Need::Seconds(least) if seconds < least => Some("the clip is too short to show it"),
            need if is_hidden_by(need, &gaps) => Some("it may have happened in a gap"),
            Need::Objects if !info.has_states() => Some("the clip is too old to hold objects"),
            Need::SimpleShapes if has_complex_shapes => {
                Some("only `collision` finds it for a map, a mesh or a polygon")
            }
            _ => None,
        };
        let mut unchecked = BTreeMap::<_, Vec<_>>::new();
        for cause in Question::Anomalies.causes().filter(|cause| !not_ruled_out.contains(cause)) {
            let is_elsewhere = path != "." && OF_THE_WHOLE_GAME.contains(cause);
            match cause.needs.iter().find_map(why_unmet).or(is_elsewhere.then_some("ask without `node`")) {
                Some(why) => unchecked.entry(why).or_default().push(cause.name),
                None => explanation.ruled_out.push(cause.name.into()),
            }
        }
        explanation.not_checked.extend(unchecked.iter().map(|(why, names)| format!("{}: {why}.", names.join(", "))));
        explanation.ask_next = "Read `game` logs, and then ask the question that fits the symptom.".into();
    }
    Ok(explanation)
}
