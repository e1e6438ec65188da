//! Judges which of the errors and non-finite values that a game reports are faults.

use serde_json::Value;
use theatre_core::causes::NonFinite;
use theatre_schema::Observation;
use theatre_schema::observation::{GameError, NonFiniteValue};

use crate::finding::{Symptom, game_errors};
use crate::project_facts::ProjectFacts;

/// One NaN soon spreads to other values and makes the engine complain, so only a game's first is a fault.
pub(crate) fn judge(
    observation: &Observation,
    facts: &ProjectFacts,
    has_seen_nan: &mut bool,
) -> Vec<(Symptom, GameError)> {
    let as_fault = |value: &NonFiniteValue| {
        let NonFiniteValue { path, property, is_nan, is_initial, .. } = value;
        let rule = NonFinite { property, is_nan: *is_nan, is_initial: *is_initial, is_assigned: facts.assigns(value) };
        let read = format!("{}.{property}", node_expression(path));
        let check = if value.is_vector { format!("{read}.is_finite()") } else { format!("is_finite({read})") };
        let script = value.scripts.first().cloned().unwrap_or_default();
        let error = GameError { frame: observation.frame, message: rule.evidence(path), script, line: None };
        rule.is_fault().then_some((Symptom::NotANumber(check), error))
    };
    let nan = observation.non_finite.iter().find_map(as_fault).filter(|_| !*has_seen_nan);
    *has_seen_nan |= nan.is_some();
    let errors = game_errors(observation).filter(|error| !*has_seen_nan || error.line.is_some());
    errors.map(|error| (Symptom::Error, error.clone())).chain(nan).collect()
}

pub(crate) fn node_expression(path: &str) -> String {
    format!("${}", Value::from(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(observation: Observation, has_seen_nan: &mut bool) -> Vec<String> {
        let facts =
            ProjectFacts::of_scripts(&[("a.gd", "extends Node\nvar best\nvar speed\nfunc f():\n\tbest = INF\n")]);
        judge(&observation, &facts, has_seen_nan).into_iter().map(|(_, error)| error.message).collect()
    }

    fn infinite(property: &str, is_initial: bool) -> NonFiniteValue {
        let (path, property, scripts) = ("Ship".into(), property.into(), vec!["res://a.gd".into()]);
        NonFiniteValue { path, property, scripts, is_initial, ..NonFiniteValue::default() }
    }

    fn engine_error(frame: i32) -> GameError {
        GameError { frame, message: format!("in frame {frame}"), ..GameError::default() }
    }

    #[test]
    fn only_the_first_unintended_infinity_is_a_fault_and_it_hides_the_engine_errors_that_follow() {
        let non_finite =
            vec![infinite("best", false), infinite("limit", true), infinite("speed", false), infinite("x", false)];
        let observation = Observation { non_finite, errors: vec![engine_error(5)], ..Observation::default() };
        let mut has_seen_nan = false;
        assert_eq!(messages(observation.clone(), &mut has_seen_nan), ["`speed` of Ship became infinite."]);
        assert_eq!(messages(observation, &mut has_seen_nan), [""; 0]);
    }

    #[test]
    fn what_the_engine_logs_as_it_starts_is_not_a_fault() {
        let observation = Observation { errors: vec![engine_error(1), engine_error(2)], ..Observation::default() };
        assert_eq!(messages(observation, &mut false), ["in frame 2"]);
    }
}
