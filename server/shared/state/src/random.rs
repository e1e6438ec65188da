//! The arithmetic of Godot's global random generator, which is PCG32. The engine has no call that reads or sets its
//! state, so the state is worked out from the numbers that it gives, and set by working out a seed.

const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
/// The inverse modulo 2^64.
const INVERSE_OF_MULTIPLIER: u64 = 13_877_824_140_714_322_085;
const INCREMENT: u64 = (1_442_695_040_888_963_407 << 1) | 1;
/// A number reveals all but this many of the low bits of its state, once its rotation has been guessed.
const HIDDEN_BITS: u32 = 27;
/// The first coordinates of a reduced basis of the lattice of the pairs `(x, x * MULTIPLIER mod 2^64)`.
const LATTICE_BASIS: [i128; 2] = [2_316_313_811, -2_627_121_436];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub u64);

impl State {
    pub fn after_seed(seed: i64) -> Self {
        Self(INCREMENT.wrapping_add(seed as u64)).next()
    }

    /// The argument of `seed()` that leaves the generator in this state.
    pub fn seed(self) -> i64 {
        self.0.wrapping_sub(INCREMENT).wrapping_mul(INVERSE_OF_MULTIPLIER).wrapping_sub(INCREMENT) as i64
    }

    /// Returns the state in which `randi()` gives these three numbers next.
    pub fn giving(numbers: [u32; 3]) -> Option<Self> {
        let [firsts, seconds] = [numbers[0], numbers[1]].map(Self::high_bits);
        let pairs = firsts.into_iter().flat_map(|first| seconds.map(|second| (first, second)));
        let mut candidates = pairs.map(|(first, second)| {
            // The hidden bits of the two states are the lattice point nearest to `(0, -gap)`. Rounding finds it,
            // because they are far smaller than the basis vectors.
            let gap = i128::from(Self(first).next().0.wrapping_sub(second));
            let [a, b] = LATTICE_BASIS.map(|coordinate| (gap * coordinate + (1 << 63)) >> 64);
            Self(first.wrapping_add((b * LATTICE_BASIS[0] - a * LATTICE_BASIS[1]) as u64))
        });
        candidates.find(|state| {
            state.next().next().number() == numbers[2] && [state.number(), state.next().number()] == numbers[..2]
        })
    }

    /// Returns the revealed bits of the states that give `number`, for each of the 32 rotations.
    fn high_bits(number: u32) -> [u64; 32] {
        std::array::from_fn(|rotation| {
            let mixed = (rotation as u64) << 59 | u64::from(number.rotate_left(rotation as u32)) << HIDDEN_BITS;
            (mixed ^ mixed >> 18 ^ mixed >> 36) >> HIDDEN_BITS << HIDDEN_BITS
        })
    }

    /// Returns how many numbers the generator gives on its way from this state to `later`.
    pub fn draws_until(self, later: Self) -> u64 {
        let (mut state, mut multiplier, mut increment, mut draws) = (self.0, MULTIPLIER, INCREMENT, 0);
        // A jump of 2^n draws flips bit n of the state, and leaves the lower bits as they are.
        for bit in (0..64).map(|place| 1 << place) {
            if (state ^ later.0) & bit != 0 {
                (state, draws) = (state.wrapping_mul(multiplier).wrapping_add(increment), draws | bit);
            }
            increment = increment.wrapping_mul(multiplier.wrapping_add(1));
            multiplier = multiplier.wrapping_mul(multiplier);
        }
        draws
    }

    /// Returns the `count`-th seed that follows from a run's `seed`, for which no generator has to give a number.
    pub fn derived_seed(seed: i64, count: u64) -> i64 {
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
            prop_assert_eq!(State::giving([later.number(), later.next().number(), later.next().next().number()]), Some(later));
            prop_assert_eq!(start.draws_until(later), draws as u64);
            prop_assert_eq!(State::after_seed(later.seed()), later);
        }
    }
}
