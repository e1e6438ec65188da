//! A scenario's assertions that the game itself tests after each tick.

use theatre_schema::Lookout;
use theatre_schema::lookout::Sought;
use theatre_schema::sighting::Outlook;

/// Why the assertion fails, if it does. With no outlook, the game ended before it could be asked.
pub(super) fn judge(lookout: &Lookout, outlook: Option<&Outlook>) -> Option<String> {
    let Some(outlook) = outlook else { return Some("The game ended early, so this is not known.".into()) };
    if let Some(obstacle) = &outlook.obstacle {
        return Some(format!("It could never be tested: {} {}", obstacle.message, obstacle.suggestion));
    }
    match (lookout.sought.as_ref()?, outlook.found_in_frame) {
        (Sought::Untruth(text), Some(frame)) => Some(format!("`{text}` is false in frame {frame}.")),
        (Sought::Truth(text), None) => Some(format!("`{text}` never came true.")),
        (Sought::Node(node), None) => Some(format!("The player never got to `{node}`.")),
        _ => None,
    }
}
