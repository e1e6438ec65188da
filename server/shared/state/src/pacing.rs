//! Chooses the length of each frame of a game that runs in real time. All times are in seconds.
//!
//! The lengths add up to the time that has really passed, and they change as rarely as that allows. So a steady game
//! has a steady delta, and its tape stays short.

use std::collections::VecDeque;

/// The steady length is estimated from this many frames.
const RECENT_FRAMES: usize = 15;
/// Game time may differ from real time by this share of a frame, up to `MAX_TOLERANCE`, before a frame corrects it.
/// The share is below 1, so that a missed refresh of the display is corrected at once.
const TOLERANCE: f64 = 0.75;
const MAX_TOLERANCE: f64 = 0.0125;
/// An estimate that is within this share of the usual or the limited length counts as that length.
const NEAR: f64 = 0.02;
/// This share of each frame's difference is dropped. Otherwise a 59.94 Hz display would need regular corrections.
const SLACK: f64 = 0.005;

pub struct Pacer {
    /// The length of the fixed step.
    usual: f64,
    /// No frame may be shorter than this, even to correct an error.
    shortest: f64,
    /// The time between frames that the game's settings ask for at least.
    period: f64,
    steady: f64,
    /// How much more real time than game time has passed.
    behind: f64,
    recent: VecDeque<f64>,
}

impl Pacer {
    pub fn new(usual: f64, shortest: f64) -> Self {
        Self { usual, shortest, period: usual, steady: usual, behind: 0.0, recent: VecDeque::new() }
    }

    /// Sets the least time between frames, and returns how long after the last frame's start the next one is due.
    pub fn interval(&mut self, period: f64) -> f64 {
        let period = period.max(self.shortest);
        if period != self.period {
            self.period = period;
            self.steady = self.estimate();
        }
        (period - self.behind.max(0.0)).max(0.0)
    }

    /// Returns the next frame's length. `elapsed` is the real time since the last frame began, and `was_early` says
    /// that the game spent some of it waiting for the interval to end. Time beyond `longest` is lost.
    pub fn next_length(&mut self, elapsed: f64, was_early: bool, longest: f64) -> f64 {
        self.recent.truncate(RECENT_FRAMES - 1);
        self.recent.push_front(if was_early { self.period } else { elapsed });
        self.behind += elapsed - self.steady;
        if !was_early {
            self.behind -= self.behind.clamp(-SLACK * self.steady, SLACK * self.steady);
        }
        if self.behind.abs() <= tolerance(self.steady) {
            return self.steady.min(longest);
        }
        let owed = self.steady + self.behind;
        self.behind = (owed - self.shortest).min(0.0);
        self.steady = self.estimate();
        owed.max(self.shortest).min(longest)
    }

    /// The mean time that the recent frames took, without the hitches among them.
    fn estimate(&self) -> f64 {
        let mut times = Vec::from(self.recent.clone());
        times.sort_by(f64::total_cmp);
        let Some(&median) = times.get(times.len().saturating_sub(1) / 2) else { return self.usual.max(self.period) };
        times.retain(|time| (time - median).abs() <= tolerance(median));
        match times.iter().sum::<f64>() / times.len() as f64 {
            mean if mean <= self.period * (1.0 + NEAR) => self.period,
            mean if (mean / self.usual - 1.0).abs() <= NEAR => self.usual,
            mean => mean,
        }
    }
}

fn tolerance(length: f64) -> f64 {
    (length * TOLERANCE).min(MAX_TOLERANCE)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const USUAL: f64 = 1.0 / 60.0;
    const SHORTEST: f64 = USUAL / 8.0;
    const LONGEST: f64 = USUAL * 8.0;

    /// Plays frames whose work takes these times. Returns their lengths and the real time that passed.
    fn play(period: f64, work: impl IntoIterator<Item = f64>) -> (Vec<f64>, f64) {
        let (mut pacer, mut real) = (Pacer::new(USUAL, SHORTEST), 0.0);
        let lengths = work.into_iter().map(|work| {
            let interval = pacer.interval(period);
            // A sleeping thread wakes a little late.
            let elapsed = if work < interval { interval + 0.0003 } else { work };
            real += elapsed;
            pacer.next_length(elapsed, work < interval, LONGEST)
        });
        (lengths.collect(), real)
    }

    /// Frames that begin up to a millisecond before or after their time.
    fn jittering(length: f64, count: u32) -> impl Iterator<Item = f64> {
        let offset = |frame: u32| f64::from(frame * frame).sin() / 1000.0;
        (0..count).map(move |frame| length + offset(frame + 1) - offset(frame))
    }

    fn changes(lengths: &[f64]) -> usize {
        lengths.windows(2).filter(|pair| pair[0] != pair[1]).count()
    }

    #[test]
    fn a_game_that_keeps_up_with_its_limit_or_the_display_has_one_delta() {
        assert_eq!(play(USUAL, jittering(0.005, 3000)).0, [USUAL; 3000]);
        assert_eq!(play(0.05, jittering(0.005, 3000)).0, [0.05; 3000]);
        assert_eq!(play(0.0, jittering(1.0 / 59.94, 3000)).0, [USUAL; 3000]);
    }

    #[test]
    fn a_steadily_slow_or_fast_game_rarely_changes_its_delta() {
        for length in [0.007, 0.021, 0.034] {
            let (lengths, real) = play(0.0, jittering(length, 3000));
            assert!(changes(&lengths) < 30, "{} changes at {length}", changes(&lengths));
            assert!((lengths.iter().sum::<f64>() / real - 1.0).abs() < 0.006);
        }
    }

    #[test]
    fn a_hitch_lengthens_one_frame_up_to_the_limit() {
        let (lengths, _) = play(USUAL, [0.005, 0.005, 0.1, 0.005, 0.005, 3.0, 0.005]);
        let milliseconds: Vec<_> = lengths.iter().map(|length| (length * 1000.0).round()).collect();
        assert_eq!(milliseconds, [17.0, 17.0, 100.0, 17.0, 17.0, 133.0, 17.0]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn game_time_follows_real_time(period in 0.0..0.1, work in prop::collection::vec(0.0..0.1, 1..200)) {
            let (lengths, real) = play(period, work);
            prop_assert!(lengths.iter().all(|length| (SHORTEST..=LONGEST).contains(length)));
            prop_assert!((lengths.iter().sum::<f64>() - real).abs() <= MAX_TOLERANCE + real * 3.0 * SLACK);
        }
    }
}
