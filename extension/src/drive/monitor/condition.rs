//! Looks after each tick for an expression to be true or untrue, or for the player to touch a node.

use godot::prelude::*;
use theatre_schema::Condition;
use theatre_schema::condition::Test;
use theatre_schema::observation::ConditionStatus;

use super::player::Player;
use super::position_of;
use crate::clock::frame;
use crate::drive::Formula;
use crate::paths;

pub(super) struct ConditionCheck {
    condition: Condition,
    /// The formulas are of this scene, since a name may be a member of one scene's root alone.
    scene: Option<InstanceId>,
    formula: Option<Formula>,
    distance_expression: Option<Formula>,
    /// As the node was last seen. What the player picks up is often gone by the end of the tick.
    path: Option<String>,
    was_evaluated: bool,
    status: ConditionStatus,
}

impl ConditionCheck {
    pub(super) fn new(condition: Condition) -> Self {
        let status = ConditionStatus::default();
        Self {
            condition,
            scene: None,
            formula: None,
            distance_expression: None,
            path: None,
            was_evaluated: false,
            status,
        }
    }

    pub(super) fn update(&mut self, player: Option<&Player>, touched: &[String]) {
        if frame() < self.condition.from_frame || self.status.found_in_frame.is_some() {
            return;
        }
        let (is_found, distance) = match self.condition.test.clone() {
            Some(Test::BecomesTrue(text)) => (self.test(&text), self.distance_expression.as_mut().and_then(number)),
            Some(Test::BecomesFalse(text)) => (self.test(&text).map(|holds| !holds), None),
            Some(Test::Node(path)) => self.approach(&path, player, touched),
            None => (None, None),
        };
        self.was_evaluated |= is_found.is_some();
        if is_found == Some(true) {
            self.status.found_in_frame = Some(frame());
        }
        if distance.is_some_and(|now| now.is_finite() && self.status.distance.is_none_or(|least| now < least)) {
            self.status.distance = distance;
            self.status.nearest = player.iter().flat_map(|player| player.position().to_array()).collect();
        }
    }

    fn test(&mut self, text: &str) -> Option<bool> {
        let scene = paths::origin().map(|scene| scene.instance_id());
        if std::mem::replace(&mut self.scene, scene) != scene {
            self.formula = Formula::parse(text, None).ok();
            self.distance_expression = Some(&self.condition.distance_expression)
                .filter(|it| !it.is_empty())
                .and_then(|it| Formula::parse(it, None).ok());
        }
        Some(self.formula.as_mut()?.try_evaluate()?.booleanize())
    }

    /// An area has to be entered. Anything else is reached from as far off as the player is tall.
    fn approach(&mut self, typed: &str, player: Option<&Player>, touched: &[String]) -> (Option<bool>, Option<f64>) {
        let node = paths::look_up(typed);
        self.path = node.as_ref().map(paths::path_of).or(self.path.take());
        let Some(path) = &self.path else { return (None, None) };
        let is_within =
            |other: &String| other.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let place = node.as_ref().and_then(position_of);
        self.status.position = place.iter().flat_map(|place| place.to_array()).collect();
        let gap = place.zip(player).map(|(place, player)| (place.distance_to(player.position()), player.size));
        let is_monitoring = node.is_some_and(|node| node.get("monitoring").booleanize());
        let is_near = gap.is_some_and(|(distance, size)| distance <= size * if is_monitoring { 0.25 } else { 1.0 });
        (Some(is_near || touched.iter().any(is_within)), gap.map(|(distance, _)| distance.into()))
    }

    /// Finds out why there has been no looking, which takes too long for every tick.
    pub(super) fn diagnose(&mut self) {
        if self.was_evaluated {
            self.status.error = None;
        } else if self.status.error.is_none() && frame() >= self.condition.from_frame {
            (self.status.error, self.status.missing_member) = match (&self.condition.test, &self.formula) {
                (Some(Test::Node(path)), _) => (paths::resolve(path).err(), None),
                (_, Some(formula)) => {
                    let members: Option<Vec<_>> = formula.slips().into_iter().map(|slip| slip.member).collect();
                    (Some(formula.failure()), members.and_then(|members| members.into_iter().next()))
                }
                (Some(Test::BecomesTrue(text) | Test::BecomesFalse(text)), None) => {
                    (Formula::parse(text, None).err(), Some(String::new()))
                }
                (None, _) => (None, None),
            };
        }
    }

    pub(super) fn take_status(&mut self) -> ConditionStatus {
        let status = self.status.clone();
        self.status.distance = None;
        status
    }
}

fn number(formula: &mut Formula) -> Option<f64> {
    formula.try_evaluate()?.try_to_relaxed().ok()
}
