//! Completes the game's answer to `spatial_inspect` with enum names and recorded signals.

use theatre_schema::inspection::Signals;
use theatre_schema::{Inspection, RecentEvent};

use crate::thinning::thin_events;
use crate::value_names::value_names;

const MOST_EMISSIONS: usize = 5;
const MOST_TARGETS: usize = 20;

/// `recorded` are the node's events in the recording, the oldest first.
pub fn finish(inspection: &mut Inspection, recorded: Vec<RecentEvent>) {
    let state = inspection.state.iter().flat_map(|state| [&state.exported, &state.variables, &state.engine]);
    let shown = inspection.properties.iter().chain(&inspection.physics).chain(state.flatten());
    inspection.value_names = value_names(&inspection.enumerations, shown);
    if let Some(signals) = &mut inspection.signals {
        add_emissions(signals, recorded);
        for targets in signals.connected.iter_mut().map(|connected| &mut connected.targets) {
            if targets.len() > MOST_TARGETS {
                let omitted = targets.split_off(MOST_TARGETS).len();
                targets.push(format!("<cut: {omitted} more>"));
            }
        }
    }
}

fn add_emissions(signals: &mut Signals, mut events: Vec<RecentEvent>) {
    // A running game may have recorded these events since it answered, so the recorded copies are dropped.
    let unrecorded = std::mem::take(&mut signals.recent_emissions);
    events.retain(|event| unrecorded.first().is_none_or(|first| event.frame < first.frame));
    events.extend(unrecorded);
    events.retain(|event| !event.name.is_empty());
    let all = events.len();
    let mut latest: Vec<RecentEvent> = Vec::new();
    for event in events.into_iter().rev() {
        let alike = latest.iter().filter(|later| (later.kind, &later.name) == (event.kind, &event.name));
        if alike.count() < MOST_EMISSIONS {
            latest.push(event);
        }
    }
    latest.reverse();
    thin_events(&mut latest, MOST_EMISSIONS, |event| event);
    latest.iter_mut().for_each(|event| event.node.clear());
    (signals.unlisted_emissions, signals.recent_emissions) = ((all - latest.len()) as u32, latest);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(recorded: Vec<RecentEvent>, unrecorded: Vec<RecentEvent>) -> (Vec<i32>, u32) {
        let mut signals = Signals { recent_emissions: unrecorded, ..Signals::default() };
        add_emissions(&mut signals, recorded);
        (signals.recent_emissions.iter().map(|event| event.frame).collect(), signals.unlisted_emissions)
    }

    fn signal(name: &str, frame: i32) -> RecentEvent {
        RecentEvent { frame, node: "Player".into(), name: name.into(), ..RecentEvent::default() }
    }

    #[test]
    fn the_latest_emissions_are_shown_and_chatter_hides_no_other_signal() {
        let steps = || (10..=100).map(|frame| signal("stepped", frame));
        assert_eq!(shown(steps().collect(), vec![signal("stepped", 100)]), (vec![96, 97, 98, 99, 100], 86));
        let (frames, unlisted) = shown([signal("died", 3)].into_iter().chain(steps()).collect(), Vec::new());
        assert_eq!((frames[0], frames[4], unlisted), (3, 100, 87));
    }
}
