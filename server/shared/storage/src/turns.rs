//! Encodes and decodes, for the tape, the order in which a game's threads passed their synchronization points.

use std::collections::{BTreeMap, HashMap};

use theatre_schema::{TapeEntry, TaskReadings};

use crate::readings::Readings;

/// Identifies the main thread, a `Thread` or a worker task. It is the same in a run and in its replay.
pub type TaskId = u64;
pub const MAIN: TaskId = 0;

/// The points that one task passed in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    pub task: TaskId,
    /// The points are accesses to shared variables. They are counted apart, because most edits of a script move them.
    pub is_access: bool,
    pub points: u32,
}

/// What the tasks did in one frame.
#[derive(Default)]
pub struct TaskLog {
    pub turns: Vec<Turn>,
    pub readings: BTreeMap<TaskId, Readings>,
}

impl TaskLog {
    pub fn add_point(&mut self, task: TaskId, is_access: bool) {
        match self.turns.last_mut() {
            Some(last) if (last.task, last.is_access) == (task, is_access) && last.points < u32::MAX => {
                last.points += 1
            }
            _ => self.turns.push(Turn { task, is_access, points: 1 }),
        }
    }

    pub fn write_to(self, entry: &mut TapeEntry) {
        let encode = |(task, mut readings): (TaskId, Readings)| TaskReadings { task, readings: readings.take() };
        entry.tasks = self.readings.into_iter().map(encode).collect();
        let mut places: HashMap<_, u32> = entry.tasks.iter().map(|it| it.task).zip(0..).collect();
        for Turn { task, is_access, points } in self.turns {
            let place = *places.entry(task).or_insert_with(|| {
                entry.tasks.push(TaskReadings { task, readings: Vec::new() });
                entry.tasks.len() as u32 - 1
            });
            entry.task_turns.extend([place * 2 + u32::from(is_access), points]);
        }
    }
}

/// Leaves out any turn of a damaged entry that names no task or has no points.
pub fn decode_turns(entry: &TapeEntry) -> impl Iterator<Item = Turn> {
    entry.task_turns.as_chunks().0.iter().filter_map(|&[code, points]| {
        let task = entry.tasks.get(code as usize / 2)?.task;
        (points > 0).then_some(Turn { task, is_access: code % 2 == 1, points })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::readings::Reading;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn points_come_back_in_order(points in prop::collection::vec((0..4_u64, any::<bool>()), 0..40), reader in 0..6_u64) {
            let (mut log, mut entry) = (TaskLog::default(), TapeEntry::default());
            points.iter().for_each(|(task, is_access)| log.add_point(*task, *is_access));
            log.readings.entry(reader).or_default().push(1, Reading::Integer(7));
            log.write_to(&mut entry);
            let repeat = |turn: Turn| vec![(turn.task, turn.is_access); turn.points as usize];
            prop_assert_eq!(decode_turns(&entry).flat_map(repeat).collect::<Vec<_>>(), points);
            let readers = entry.tasks.iter().filter(|it| !it.readings.is_empty()).map(|it| it.task);
            prop_assert_eq!(readers.collect::<Vec<_>>(), [reader]);
        }
    }
}
