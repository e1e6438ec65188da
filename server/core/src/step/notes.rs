//! Notes about the parts of a step that may not have done what the caller meant.

use theatre_schema::step_log::ExpressionWarning;
use theatre_schema::{Click, ErrorCode, StepLog};

const MOST_CLICK_NOTES: usize = 5;

/// Notes about the clicks of a replayed step that probably missed their targets.
pub fn click_notes(log: &StepLog) -> impl Iterator<Item = String> {
    log.clicks.iter().filter_map(click_note).take(MOST_CLICK_NOTES)
}

pub(super) fn add(notes: &mut Vec<String>, log: &StepLog) {
    let mut say = |note: String, room: usize| {
        if notes.len() < room && !notes.contains(&note) {
            notes.push(note);
        }
    };
    let always = usize::MAX;
    if log.until_was_true {
        say("`until` was true before the first tick.".into(), always);
    }
    log.clicks.iter().filter_map(click_note).for_each(|note| say(note, MOST_CLICK_NOTES));
    if log.inputs_unsent {
        say("The step ended before every input was sent.".into(), always);
    }
    log.warnings.iter().for_each(|warning| say(warning_note(warning), always));
    if log.dropped_events > 0 {
        let note = "Events came too fast to look at them all. If the dashcam is on, `clips_sql` has the events of the \
                    frames that it still holds.";
        say(note.into(), always);
    }
    if log.dropped_changes > 0 {
        say("Samples changed too fast to follow, so `series`, `changes`, `min` and `max` miss some.".into(), always);
    }
}

fn warning_note(ExpressionWarning { expression, error, at_start, null_at_frame }: &ExpressionWarning) -> String {
    let error = error.clone().unwrap_or_default();
    match null_at_frame {
        // The node existed when the step began, so the path is not misspelt and needs no suggestion.
        Some(frame) if error.code() == ErrorCode::NodeNotFound => {
            format!("`{expression}` is null at frame {frame}: {}", error.message)
        }
        Some(frame) => format!("`{expression}` is null at frame {frame}: {error}"),
        None if *at_start => format!("When the step began: {error}"),
        None => format!("In `{expression}`: {error}"),
    }
}

/// Explains why a click probably did not do what was meant. Returns `None` if nothing suggests that.
pub fn click_note(click: &Click) -> Option<String> {
    let Click { target, receivers, .. } = click;
    let is_used = receivers.iter().any(|receiver| receiver.uses_clicks);
    let stopper = receivers.last().filter(|receiver| receiver.stops);
    let landed = |on: &str| Some(format!("The click on `{target}` landed on `{on}`."));
    if target.is_empty() {
        let (stopper, [x, y]) = (stopper.filter(|_| !is_used)?, click.position.first_chunk()?);
        return Some(format!(
            "The click at [{x:.0}, {y:.0}] was swallowed by `{}` ({}): `_unhandled_input` and physics picking did not see it.",
            stopper.path, stopper.class
        ));
    }
    if !click.target_is_control {
        if let Some(stopper) = stopper {
            return landed(&stopper.path);
        }
    } else if receivers.iter().all(|receiver| receiver.path != *target) {
        let Some(first) = receivers.first() else { return Some(takes_no_mouse(target)) };
        let (is_around, is_inside) = (is_below(target, &first.path), is_below(&first.path, target));
        // A label in a button, or a container around one, stands for that button.
        if !(is_used && (is_around || is_inside)) {
            return if is_around { Some(takes_no_mouse(target)) } else { landed(&stopper.unwrap_or(first).path) };
        }
    }
    if click.target_is_disabled {
        Some(format!("`{target}` is disabled."))
    } else if click.target_is_paused {
        Some(format!("`{target}` is paused, and so takes no input."))
    } else {
        None
    }
}

fn takes_no_mouse(target: &str) -> String {
    format!("`{target}` does not take the mouse; see its mouse_filter.")
}

fn is_below(path: &str, ancestor: &str) -> bool {
    let is_in_scene = ancestor == "." && !path.starts_with('/');
    is_in_scene || path.strip_prefix(ancestor).is_some_and(|rest| rest.starts_with('/'))
}
