//! Records state that lasts for a range of frames and is not a node's property. Each reader replaces its own section
//! with all that is true now, and only the differences are written.

use std::collections::BTreeMap;

use theatre_schema::{State, Tick};

/// The owner id for state that belongs to no node.
pub(super) const GAME: i32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Groups,
    Connections,
    Sound,
    Cells,
    Buses,
    Current,
    /// One static variable, given by the indices of its script and of itself.
    Static(usize, usize),
    /// One timer or tween, given by its instance id.
    TimerOrTween(i64),
}

#[derive(Default)]
pub(super) struct States {
    /// The current states, by their section and the id of the node that owns them. An object's id is negated.
    current: BTreeMap<(i32, Section), Vec<State>>,
    begun: Vec<State>,
    ended: Vec<u32>,
    last_key: u32,
}

pub(super) fn state(kind: &str, node_id: Option<i32>, name: impl Into<String>) -> State {
    State { kind: kind.into(), node_id, name: name.into(), ..State::default() }
}

impl States {
    /// Replaces a section's states, and says whether anything has changed.
    pub(super) fn replace(&mut self, owner: i32, section: Section, mut now: Vec<State>) -> bool {
        let mut before = self.current.remove(&(owner, section)).unwrap_or_default();
        let begun = self.begun.len();
        for state in &mut now {
            let is_same = |old: &State| {
                state.key = old.key;
                state == old
            };
            if let Some(index) = before.iter().position(is_same) {
                before.remove(index);
            } else {
                self.last_key += 1;
                state.key = self.last_key;
                self.begun.push(state.clone());
            }
        }
        self.ended.extend(before.iter().map(|state| state.key));
        if !now.is_empty() {
            self.current.insert((owner, section), now);
        }
        !before.is_empty() || self.begun.len() > begun
    }

    pub(super) fn end_with(&mut self, owner: i32) {
        let removed = self.current.extract_if((owner, Section::Groups)..(owner + 1, Section::Groups), |_, _| true);
        self.ended.extend(removed.flat_map(|(_, states)| states).map(|state| state.key));
    }

    /// Writes the tick's changes. A state that both began and ended in this tick is ended in the next, so that it gets
    /// a row.
    pub(super) fn write(&mut self, tick: &mut Tick) {
        let first_new = self.begun.first().map_or(u32::MAX, |state| state.key);
        (tick.ended, self.ended) = self.ended.iter().partition(|key| **key < first_new);
        tick.begun = std::mem::take(&mut self.begun);
    }
}
