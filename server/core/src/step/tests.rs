use serde_json::{Value, json};
use theatre_schema::click::Receiver;
use theatre_schema::step_log::Change;
use theatre_schema::variant::Kind;
use theatre_schema::{Click, RecentEvent, SampleTrace, Variant};

use super::*;

fn integer(number: i32) -> Variant {
    Kind::Integer(number.into()).into()
}

/// Of a step with the one sample `it`.
fn answer(logs: Vec<StepLog>, budget: usize) -> Value {
    let mut report = StepReport::default();
    logs.into_iter().for_each(|log| report.add(log));
    let samples = vec![SampleTrace { expression: "it".into(), ..SampleTrace::default() }];
    let stepped = Stepped { frame: 100_000, samples, log: Some(StepLog::default()), ..Stepped::default() };
    let text = printed(&report.finish(&StepRequest::default(), stepped, budget));
    assert!(count_tokens(&text) + FRAME_TOKENS / 2 <= budget, "{text}");
    serde_json::from_str(&text).unwrap()
}

fn changes(points: impl Iterator<Item = (i32, Variant)>) -> StepLog {
    StepLog {
        changes: points.map(|(frame, value)| Change { sample: 0, frame, value: Some(value) }).collect(),
        ..StepLog::default()
    }
}

#[test]
fn a_small_budget_still_shows_every_change_of_a_boolean() {
    let flips = changes((0..7).map(|nth| (nth * 10, Variant::boolean(nth % 2 == 0))));
    assert_eq!(
        answer(vec![flips], 200)["samples"]["it"],
        json!({"value": null, "series": [[0, true], [10, false], [20, true], [30, false], [40, true], [50, false], [60, true]]})
    );
}

#[test]
fn a_spike_early_in_a_long_step_is_kept_and_every_change_is_counted() {
    let value = |frame: i32| (frame, integer(if frame == 777 { -500 } else { frame }));
    let logs = (0..4).map(|part| changes((part * 10_000..(part + 1) * 10_000).map(value))).collect();
    let trace = answer(logs, 300)["samples"]["it"].take();
    assert_eq!((&trace["changes"], &trace["min"], &trace["max"]), (&json!(39_999), &json!(-500), &json!(39_999)));
    assert!(trace["series"].as_array().unwrap().contains(&json!([777, -500])), "{trace}");
}

#[test]
fn events_fit_the_page_and_those_left_out_are_counted_by_name() {
    let signal = |name: &str, frame: i32| {
        let data = Some(Variant::list([integer(frame)]));
        RecentEvent { frame, node: "Player".into(), name: name.into(), data, ..RecentEvent::default() }
    };
    let events = (2..21_000).map(|frame| signal(if frame == 450 { "died" } else { "moved" }, frame)).collect();
    let answer = answer(vec![StepLog { events, ..StepLog::default() }], 400);
    let listed = answer["events"].as_array().unwrap();
    assert!(listed.len() > 8 && listed.iter().any(|event| event["name"] == "died"), "{answer}");
    assert!(listed.is_sorted_by_key(|event| event["frame"].as_i64()));
    let unlisted = json!(20_998 - listed.len());
    assert_eq!((&answer["unlisted_events"], &answer["unlisted_by_name"]["moved"]), (&unlisted, &unlisted));
}

#[test]
fn a_click_that_went_astray_names_what_took_it() {
    // A receiver's class says whether it uses clicks. The last one stops it.
    let note = |target: &str, path_to_top: &[(&str, &str)]| {
        let receiver = |(nth, (path, class)): (usize, &(&str, &str))| Receiver {
            path: (*path).into(),
            class: (*class).into(),
            uses_clicks: *class == "Button",
            stops: nth + 1 == path_to_top.len(),
        };
        let receivers = path_to_top.iter().enumerate().map(receiver).collect();
        let (position, target_is_control) = (vec![5.0, 6.0], target.starts_with("UI"));
        click_note(&Click { target: target.into(), target_is_control, position, receivers, ..Click::default() })
    };
    assert_eq!(note("UI/Go", &[("UI/Go", "Button")]), None);
    assert_eq!(note("UI/Go/Label", &[("UI/Go", "Button")]), None);
    assert_eq!(note("UI/Go", &[("UI/Go/Icon", "TextureRect"), ("UI/Go", "Button")]), None);
    assert_eq!(note("", &[("UI/Go", "Button")]), None);
    assert_eq!(note("Crate", &[]), None);
    assert_eq!(note("UI/Go", &[("UI/Go/Tint", "ColorRect")]).unwrap(), "The click on `UI/Go` landed on `UI/Go/Tint`.");
    assert_eq!(
        note("Crate", &[("UI/Box", "VBoxContainer"), ("UI", "Panel")]).unwrap(),
        "The click on `Crate` landed on `UI`."
    );
    assert_eq!(note("UI/Go", &[("UI", "Panel")]).unwrap(), "`UI/Go` does not take the mouse; see its mouse_filter.");
    assert!(note("", &[("UI", "Panel")]).unwrap().starts_with("The click at [5, 6] was swallowed by `UI` (Panel)"));
}

#[test]
fn the_note_on_dropped_events_does_not_assume_the_dashcams_settings() {
    let answer = answer(vec![StepLog { dropped_events: 7, ..StepLog::default() }], 400);
    let note = "Events came too fast to look at them all. If the dashcam is on, `clips_sql` has the events of the \
                frames that it still holds.";
    assert_eq!((&answer["notes"], &answer["unlisted_events"]), (&json!([note]), &json!(7)));
}
