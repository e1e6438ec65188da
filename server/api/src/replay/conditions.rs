//! Judges the assertions of a scenario that the game itself tests after each tick.

use theatre_schema::Condition;
use theatre_schema::condition::Test;
use theatre_schema::observation::ConditionStatus;

/// Returns the reason if the assertion has failed. There is no status if the game ended too early to report one.
pub(super) fn judge(condition: &Condition, status: Option<&ConditionStatus>) -> Option<String> {
    let Some(status) = status else {
        return Some("The game ended early, so this assertion could not be tested.".into());
    };
    if let Some(error) = &status.error {
        return Some(format!("The assertion could never be tested: {} {}", error.message, error.suggestion));
    }
    match (condition.test.as_ref()?, status.found_in_frame) {
        (Test::BecomesFalse(text), Some(frame)) => Some(format!("`{text}` is false in frame {frame}.")),
        (Test::BecomesTrue(text), None) => Some(format!("`{text}` never came true.")),
        (Test::Node(node), None) => Some(format!("The player never got to `{node}`.")),
        _ => None,
    }
}
