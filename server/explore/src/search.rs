//! What one call of `explore` searches for.

use std::sync::Arc;

use theatre_schema::Condition;

use crate::finding::Symptom;
use crate::project_facts::ProjectFacts;

#[derive(Clone, PartialEq)]
pub enum Objective {
    Goal(String),
    Node(String),
    /// The strings are the user's invariants.
    Faults(Vec<String>),
    Map,
}

#[derive(Clone)]
pub struct Search {
    pub objective: Objective,
    /// The path that the user gave for the player. It may be empty.
    pub player: String,
    pub facts: Arc<ProjectFacts>,
    /// The budget is in ticks, so no episode may run longer than it was planned to.
    pub counts_ticks: bool,
    /// The bot gives only random input, which is the benchmark's baseline.
    pub is_random: bool,
}

impl Search {
    /// Whether the search cares more about new ground than about new values of variables.
    pub(crate) fn wants_places(&self) -> bool {
        matches!(self.objective, Objective::Map | Objective::Node(_))
    }

    /// The symptoms that the game tests for, in the same order as `conditions`.
    pub fn symptoms(&self) -> Vec<Symptom> {
        match &self.objective {
            Objective::Goal(goal) => vec![Symptom::Goal(goal.clone())],
            Objective::Node(node) => vec![Symptom::Touch(node.clone())],
            Objective::Faults(invariants) => invariants.iter().cloned().map(Symptom::BrokenInvariant).collect(),
            Objective::Map => Vec::new(),
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        self.symptoms().iter().filter_map(|symptom| symptom.condition(0)).collect()
    }
}
