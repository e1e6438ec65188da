//! Measures how long the game has spent on physics and on `_process` since the last sample. The engine's own monitors
//! give the longest step of the previous second, and so would blame the wrong frames.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Physics,
    Process,
}

#[derive(Default)]
pub(super) struct Stopwatch {
    running: Option<(Phase, Instant)>,
    spent: [Duration; 2],
}

impl Stopwatch {
    /// Returns the phase that it leaves.
    pub(super) fn enter(&mut self, phase: Option<Phase>, now: Instant) -> Option<Phase> {
        let (left, since) = std::mem::replace(&mut self.running, phase.map(|phase| (phase, now)))?;
        self.spent[left as usize] += now - since;
        Some(left)
    }

    pub(super) fn take(&mut self, phase: Phase) -> Duration {
        std::mem::take(&mut self.spent[phase as usize])
    }
}
