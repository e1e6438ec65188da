//! What holds for a while and is no property of a node. Whoever reads some of it says all that holds now in a
//! place of its own, and the differences are written.

use std::collections::BTreeMap;

use theatre_schema::{State, Tick};

/// The owner of what belongs to no node.
pub(super) const GAME: i32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Groups,
    Connections,
    Sound,
    Cells,
    Buses,
    Current,
    /// By the id of the variable's name.
    HeldObjects(u32),
    /// By the places of the script and the variable.
    Static(usize, usize),
    /// By its instance id.
    TimerOrTween(i64),
}

#[derive(Default)]
pub(super) struct States {
    /// By the id of the node with which they end.
    current: BTreeMap<(i32, Section), Vec<State>>,
    begun: Vec<State>,
    ended: Vec<u32>,
    last_key: u32,
}

pub(super) fn state(kind: &str, node_id: Option<i32>, name: impl Into<String>) -> State {
    State { kind: kind.into(), node_id, name: name.into(), ..State::default() }
}

impl States {
    /// Whether that is a change.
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
        let own = self.current.extract_if((owner, Section::Groups)..(owner + 1, Section::Groups), |_, _| true);
        self.ended.extend(own.flat_map(|(_, states)| states).map(|state| state.key));
    }

    /// One that has begun and ended within the tick lasts for it, or it would have no row.
    pub(super) fn write(&mut self, tick: &mut Tick) {
        let first_new = self.begun.first().map_or(u32::MAX, |state| state.key);
        (tick.ended, self.ended) = self.ended.iter().partition(|key| **key < first_new);
        tick.begun = std::mem::take(&mut self.begun);
    }
}
