//! Godot's global generator, PCG32, whose state a game can neither read nor set. It can be found by
//! walking on from a known state to the numbers that come next, and set by working out its seed.

const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
/// Modulo 2 to the 64th.
const INVERSE_OF_MULTIPLIER: u64 = 13_877_824_140_714_322_085;
const INCREMENT: u64 = (1_442_695_040_888_963_407 << 1) | 1;
/// More than a frame can draw, and a few hundredths of a second to walk.
const LONGEST_WALK: usize = 1 << 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State(pub u64);

impl State {
    pub fn after_seed(seed: i64) -> Self {
        Self(INCREMENT.wrapping_add(seed as u64)).next()
    }

    /// The argument of `seed()` that leaves the generator in this state.
    pub fn seed(self) -> i64 {
        self.0.wrapping_sub(INCREMENT).wrapping_mul(INVERSE_OF_MULTIPLIER).wrapping_sub(INCREMENT) as i64
    }

    /// The state, this one or a later, in which `randi()` gives these two numbers.
    pub fn walk_to(self, numbers: [u32; 2]) -> Option<Self> {
        let mut state = self;
        for _ in 0..LONGEST_WALK {
            let next = state.next();
            if state.number() == numbers[0] && next.number() == numbers[1] {
                return Some(state);
            }
            state = next;
        }
        None
    }

    /// The seed for the `count`-th generator of a run, which is taken from no other generator.
    pub fn offshoot(seed: i64, count: u64) -> i64 {
        let state = Self::after_seed(seed ^ count.wrapping_add(1).wrapping_mul(MULTIPLIER) as i64).next();
        (u64::from(state.number()) << 32 | u64::from(state.next().number())) as i64
    }

    fn next(self) -> Self {
        Self(self.0.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT))
    }

    fn number(self) -> u32 {
        ((((self.0 >> 18) ^ self.0) >> 27) as u32).rotate_right((self.0 >> 59) as u32)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_state_is_found_by_its_numbers_and_set_by_its_seed(seed: i64, draws in 0..500) {
            let start = State::after_seed(seed);
            let later = (0..draws).fold(start, |state, _| state.next());
            prop_assert_eq!(start.walk_to([later.number(), later.next().number()]), Some(later));
            prop_assert_eq!(State::after_seed(later.seed()), later);
        }
    }
}
