//! What a call is after.

use theatre_schema::Condition;

use crate::finding::Symptom;

#[derive(Clone, PartialEq)]
pub enum Objective {
    Goal(String),
    Node(String),
    /// With the user's invariants.
    Faults(Vec<String>),
    Map,
}

#[derive(Clone)]
pub struct Search {
    pub objective: Objective,
    /// No outing may run a tick more than it was given.
    pub counts_ticks: bool,
    /// Plain random input, for the benchmark to compare with.
    pub is_random: bool,
    pub(crate) is_shrinking: bool,
}

impl Search {
    pub fn new(objective: Objective, counts_ticks: bool, is_random: bool) -> Self {
        Self { objective, counts_ticks, is_random, is_shrinking: false }
    }

    /// In the order of its lookouts.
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
