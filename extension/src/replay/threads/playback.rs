//! The part of a replay's tape that tells what the tasks did.

use std::collections::VecDeque;

use prost::Message;
use rustc_hash::FxHashMap;
use theatre_schema::{ReplayPlan, TapeEntry};
use theatre_storage::readings::Readings;
use theatre_storage::turns::{MAIN, TaskId, Turn, decode_turns};

use crate::clock;

/// The log leaves out up to this many points of the main thread at the end of a frame.
pub(super) const UNLOGGED_MAIN_POINTS: u32 = 64;

#[derive(Default)]
pub(super) struct Playback {
    /// Each turn with its process frame.
    turns: VecDeque<(i32, Turn)>,
    /// How many turns are left for each task that still follows the log.
    turns_left: FxHashMap<TaskId, usize>,
    pub(super) readings: FxHashMap<TaskId, Readings>,
    /// The code is that of the recorded run, and every task has done what the log says.
    pub(super) is_exact: bool,
    /// How many points the main thread has passed in this frame where the log has none.
    pub(super) unlogged_main_points: u32,
}

impl Playback {
    pub(super) fn of(plan: &ReplayPlan) -> Self {
        let mut playback = Self { is_exact: plan.is_same_code && !plan.tape.is_empty(), ..Self::default() };
        for row in &plan.tape {
            let entry = TapeEntry::decode(row.data.as_slice()).unwrap_or_default();
            for turn in decode_turns(&entry) {
                *playback.turns_left.entry(turn.task).or_default() += 1;
                playback.turns.push_back((row.process_frame, turn));
            }
            for task in entry.tasks.into_iter().filter(|task| !task.readings.is_empty()) {
                playback.readings.entry(task.task).or_default().extend(task.readings);
            }
        }
        playback
    }

    /// Takes the next turn that comes before the main thread's next point, or before the end of the frame.
    pub(super) fn next_turn(&mut self, is_frame_over: bool) -> Option<Turn> {
        loop {
            let due = self.turns.front_mut().filter(|(frame, _)| *frame <= clock::process_frame());
            let Some((_, turn)) = due else {
                self.unlogged_main_points = if is_frame_over { 0 } else { self.unlogged_main_points.saturating_add(1) };
                return None;
            };
            if turn.task == MAIN && !is_frame_over {
                turn.points -= 1;
                self.turns.pop_front_if(|(_, turn)| turn.points == 0);
                return None;
            }
            let (_, turn) = self.turns.pop_front()?;
            if let Some(left) = self.turns_left.get_mut(&turn.task).filter(|_| turn.task != MAIN) {
                *left -= 1;
                return Some(turn);
            }
        }
    }

    /// Makes the rest of a turn the next one. The main thread goes first, with a point that the log does not have here.
    pub(super) fn put_back(&mut self, turn: Turn) {
        self.unlogged_main_points = self.unlogged_main_points.saturating_add(1);
        *self.turns_left.entry(turn.task).or_default() += 1;
        self.turns.push_front((clock::process_frame(), turn));
    }

    /// Ignores the task's later turns, because it has done something other than the log says.
    pub(super) fn abandon(&mut self, task: TaskId) {
        self.turns_left.remove(&task);
        self.is_exact = false;
    }

    /// Whether the task runs only when the log says so. In an exact replay, a task with no turn left was still at its
    /// point when the recording ended.
    pub(super) fn controls(&self, task: TaskId) -> bool {
        self.is_exact || self.turns_left.get(&task).is_some_and(|left| *left > 0)
    }

    /// Whether the main thread has passed more points in this frame than it can have in the recorded run.
    pub(super) fn is_main_ahead(&self) -> bool {
        self.unlogged_main_points > UNLOGGED_MAIN_POINTS
    }
}
