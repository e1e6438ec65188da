//! Encodes and decodes the values that scripts read from outside the game, for the tape.

use std::collections::VecDeque;

use theatre_schema::ReadingRuns;

#[derive(Clone, Debug)]
pub enum Reading {
    Integer(i64),
    Real(f64),
    /// Any other value, encoded by `var_to_bytes`.
    Other(Vec<u8>),
}

impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Integer(one), Self::Integer(other)) => one == other,
            (Self::Real(one), Self::Real(other)) => one.to_bits() == other.to_bits(),
            (Self::Other(one), Self::Other(other)) => one == other,
            _ => false,
        }
    }
}

/// The readings of one frame, in order for each source. A source gives readings of one kind.
#[derive(Default)]
pub struct Readings(Vec<(u32, VecDeque<(Reading, u32)>)>);

impl Readings {
    pub fn push(&mut self, source: u32, reading: Reading) {
        self.push_run(source, reading, 1);
    }

    pub fn pop(&mut self, source: u32) -> Option<Reading> {
        let (_, runs) = self.0.iter_mut().find(|(id, _)| *id == source)?;
        let (reading, count) = runs.front_mut()?;
        if *count > 1 {
            *count -= 1;
            return Some(reading.clone());
        }
        runs.pop_front().map(|(reading, _)| reading)
    }

    /// Returns a source that still has readings which nobody has taken.
    pub fn unread_source(&self) -> Option<u32> {
        self.0.iter().find(|(_, runs)| !runs.is_empty()).map(|(source, _)| *source)
    }

    pub fn take(&mut self) -> Vec<ReadingRuns> {
        let encode = |(source, runs): (u32, VecDeque<(Reading, u32)>)| {
            let (mut encoded, mut last) = (ReadingRuns { source, ..ReadingRuns::default() }, 0);
            for (reading, count) in runs {
                encoded.counts.push(count);
                match reading {
                    Reading::Integer(integer) => {
                        encoded.steps.push(integer.wrapping_sub(std::mem::replace(&mut last, integer)))
                    }
                    Reading::Real(real) => encoded.reals.push(real),
                    Reading::Other(bytes) => encoded.others.push(bytes),
                }
            }
            encoded
        };
        self.0.drain(..).map(encode).collect()
    }

    pub fn extend(&mut self, encoded: Vec<ReadingRuns>) {
        for ReadingRuns { source, counts, steps, reals, others } in encoded {
            let integers = steps.into_iter().scan(0, |last: &mut i64, step| {
                *last = last.wrapping_add(step);
                Some(Reading::Integer(*last))
            });
            let readings =
                integers.chain(reals.into_iter().map(Reading::Real)).chain(others.into_iter().map(Reading::Other));
            readings.zip(counts).for_each(|(reading, count)| self.push_run(source, reading, count));
        }
    }

    fn push_run(&mut self, source: u32, reading: Reading, count: u32) {
        let Some((_, runs)) = self.0.iter_mut().find(|(id, _)| *id == source) else {
            return self.0.push((source, [(reading, count)].into()));
        };
        match runs.back_mut() {
            Some((last, repeats)) if *last == reading => *repeats = repeats.saturating_add(count),
            _ => runs.push_back((reading, count)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn reading() -> impl Strategy<Value = (u32, Reading)> {
        prop_oneof![
            prop_oneof![0..2_i64, any::<i64>()].prop_map(|integer| (0, Reading::Integer(integer))),
            any::<u64>().prop_map(|bits| (1, Reading::Real(f64::from_bits(bits)))),
            prop::collection::vec(0..2_u8, 0..2).prop_map(|bytes| (2, Reading::Other(bytes))),
        ]
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn readings_come_back_in_order_however_they_were_cut(pieces in prop::collection::vec(prop::collection::vec(reading(), 0..20), 0..4)) {
            let (mut written, mut read) = (Readings::default(), Readings::default());
            for piece in &pieces {
                piece.iter().for_each(|(source, reading)| written.push(*source, reading.clone()));
                read.extend(written.take());
            }
            for (source, reading) in pieces.concat() {
                prop_assert_eq!(read.pop(source), Some(reading));
            }
            prop_assert_eq!(read.unread_source(), None);
        }
    }
}
