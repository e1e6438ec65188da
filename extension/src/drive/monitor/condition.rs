//! Tests after each tick whether an expression is true or false, or whether the player touches a node.

use godot::prelude::*;
use theatre_schema::condition::Test;
use theatre_schema::observation::ConditionStatus;
use theatre_schema::{Condition, Error};

use super::player::Player;
use super::position_of;
use crate::clock::frame;
use crate::drive::Formula;
use crate::paths;

#[derive(Default)]
pub(super) struct ConditionCheck {
    condition: Condition,
    /// The scene for which the formulas were parsed. Another scene needs a new parse, since its root differs.
    scene: Option<InstanceId>,
    formula: Option<Formula>,
    distance_expression: Option<Formula>,
    /// The last known path of the condition's node. A pickup is often freed in the tick in which it is touched.
    path: Option<String>,
    was_evaluated: bool,
    status: ConditionStatus,
}

impl ConditionCheck {
    pub(super) fn new(condition: Condition) -> Self {
        Self { condition, ..Self::default() }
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
            let distance = Some(&self.condition.distance_expression).filter(|text| !text.is_empty());
            self.distance_expression = distance.and_then(|text| Formula::parse(text, None).ok());
        }
        Some(self.formula.as_mut()?.try_evaluate()?.booleanize())
    }

    /// Tests whether the player has reached a node. It must enter an area, or come within its own size of another node.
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
        let is_reached = is_near || touched.iter().any(is_within);
        (Some(is_reached).filter(|_| is_reached || player.is_some()), gap.map(|(distance, _)| distance.into()))
    }

    /// Finds out why the condition could not be evaluated. This is too slow to do in every tick.
    pub(super) fn diagnose(&mut self) {
        if self.was_evaluated {
            self.status.error = None;
        } else if self.status.error.is_none() && frame() >= self.condition.from_frame {
            (self.status.error, self.status.missing_member) = match (&self.condition.test, &self.formula) {
                (Some(Test::Node(path)), _) => {
                    let no_player = Error::invalid("No player was found.").suggest("Give its path as `player`.");
                    (paths::resolve(path).err().or(Some(no_player)), None)
                }
                (_, Some(formula)) => {
                    let members: Option<Vec<_>> =
                        formula.unknown_names().into_iter().map(|unknown| unknown.member).collect();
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
