//! The values that the game's variables and labels have had, and the inputs that changed one value into the next.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::graph::Point;
use crate::random::weighted;
use crate::route::Move;

/// A variable with this many values is a clock or a counter, so its further values do not count as new.
const MAX_VALUES: usize = 40;
const MAX_VARIABLES: usize = 5000;
const MAX_TRANSITIONS: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ValueHistory(BTreeMap<u64, Variable>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Variable {
    /// The transitions that led from each value to a new one.
    values: BTreeMap<i64, Vec<Transition>>,
    /// How often the bot has tried to advance the variable since it last had a new value.
    #[serde(rename = "pursuits")]
    attempts: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Transition {
    gives: i64,
    #[serde(rename = "deed")]
    pub(crate) input: Move,
    pub(crate) at: Option<Point>,
}

impl ValueHistory {
    /// Records a change that followed `input` at the position `at`. It returns the value's novelty, or 0 if it has none.
    pub(crate) fn learn(&mut self, key: u64, (was, is): (Option<i64>, i64), input: &Move, at: Option<Point>) -> f32 {
        if self.0.len() >= MAX_VARIABLES && !self.0.contains_key(&key) {
            return 0.0;
        }
        let variable = self.0.entry(key).or_default();
        let is_new = variable.values.len() < MAX_VALUES && !variable.values.contains_key(&is);
        if let Some(transitions) = was.and_then(|was| variable.values.get_mut(&was)) {
            let transition = || Transition { gives: is, input: input.clone(), at };
            match transitions.iter().position(|known| known.gives == is) {
                // The latest cause replaces the earlier one, which may have been a coincidence.
                Some(known) => transitions[known] = transition(),
                None if is_new && transitions.len() < MAX_TRANSITIONS => transitions.push(transition()),
                None => {}
            }
        }
        if is_new {
            variable.values.insert(is, Vec::new());
            variable.attempts = 0;
        }
        if is_new && was.is_some() { 2.0 / variable.values.len() as f32 } else { 0.0 }
    }

    /// Picks a variable that is known to change, preferring those with few failed attempts.
    pub(crate) fn pick_changing(&self, is_present: impl Fn(u64) -> bool, rng: &mut Rng) -> Option<u64> {
        let changing = self.0.iter().filter(|(key, variable)| variable.values.len() > 1 && is_present(**key));
        weighted(rng, changing.map(|(key, variable)| (*key, 1.0 / (2.0 + variable.attempts as f32))))
    }

    pub(crate) fn count_attempt(&mut self, key: u64) {
        self.0.get_mut(&key).into_iter().for_each(|variable| variable.attempts += 1);
    }

    pub(crate) fn pick_transition(&self, key: u64, value: i64, rng: &mut Rng) -> Option<Transition> {
        rng.choice(self.0.get(&key)?.values.get(&value)?).cloned()
    }
}
