//! Decides whether a node has moved, and whether only its parent's motion has moved it.

use glam::{Affine3A, Quat};
use theatre_schema::delta::Move;

use super::{LEAST_MOVE, LEAST_TURN_DEG};
use crate::world::{Node, coordinates};

#[derive(Clone, Copy)]
pub(super) struct Motion<'w> {
    pub(super) old: &'w Node,
    pub(super) new: &'w Node,
    /// The node's greatest distance from its old position at any time between the two states.
    pub(super) farthest: f32,
}

impl<'w> Motion<'w> {
    /// A motion of which only the two ends are known.
    pub(super) fn between(old: &'w Node, new: &'w Node) -> Self {
        Self { old, new, farthest: 0.0 }
    }

    pub(super) fn is_significant(self) -> bool {
        let was_lost_or_found = self.old.position.is_finite() != self.new.position.is_finite();
        was_lost_or_found || self.distance().max(self.farthest) >= LEAST_MOVE || self.turned().abs() >= LEAST_TURN_DEG
    }

    /// Whether the node's position and rotation relative to `carrier` are unchanged.
    pub(super) fn is_carried_by(self, carrier: Motion) -> bool {
        let frame =
            |node: &Node| Affine3A::from_scale_rotation_translation(node.scale, node.orientation(), node.position);
        let carried = (frame(carrier.new) * frame(carrier.old).inverse()).transform_point3(self.old.position);
        // Far from the origin or from the carrier, 32-bit floats are coarser than the threshold.
        let slack =
            LEAST_MOVE + self.new.position.length() * 1e-5 + self.new.position.distance(carrier.new.position) * 2e-4;
        let own_turn = |node: &Node, carrier: &Node| carrier.orientation().inverse() * node.orientation();
        carried.distance(self.new.position) < slack
            && degrees_between(own_turn(self.old, carrier.old), own_turn(self.new, carrier.new)) < LEAST_TURN_DEG
    }

    pub(super) fn describe(self) -> Move {
        let turned = self.turned();
        Move {
            path: self.new.path.clone(),
            pos: self.new.place(),
            delta_pos: coordinates(self.new.position - self.old.position, self.new.kind.dimensions),
            turned_deg: Some(turned).filter(|turned| turned.abs() >= LEAST_TURN_DEG),
            farthest: Some(self.farthest).filter(|farthest| *farthest > self.distance() * 1.25 + LEAST_MOVE),
        }
    }

    fn distance(self) -> f32 {
        self.old.position.distance(self.new.position)
    }

    fn turned(self) -> f32 {
        match self.new.kind.dimensions {
            _ if self.old.rotation == self.new.rotation => 0.0,
            3 => degrees_between(self.old.orientation(), self.new.orientation()),
            _ => (self.new.yaw() - self.old.yaw() + 180.0).rem_euclid(360.0) - 180.0,
        }
    }
}

/// This uses the sine, because a cosine near 1 is too coarse to show a tenth of a degree.
fn degrees_between(a: Quat, b: Quat) -> f32 {
    let step = a.inverse() * b;
    (step.xyz().length().atan2(step.w.abs()) * 2.0).to_degrees()
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn at(position: Vec3, rotation: Vec3) -> Node {
        Node { position, rotation, scale: Vec3::ONE, ..Node::default() }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_child_rides_unless_it_also_moves_by_itself(
            places in prop::array::uniform2(prop::array::uniform3(-500f32..500.0)),
            turns in prop::array::uniform2(prop::array::uniform3(-180f32..180.0)),
            arm in prop::array::uniform3(-20f32..20.0),
        ) {
            let [old, new] = [0, 1].map(|when| at(places[when].into(), turns[when].into()));
            let child = |parent: &Node, arm: Vec3| at(parent.position + parent.orientation() * arm, parent.rotation);
            let rides = |shift: Vec3| {
                let (before, after) = (child(&old, arm.into()), child(&new, Vec3::from(arm) + shift));
                Motion { old: &before, new: &after, farthest: 0.0 }.is_carried_by(Motion { old: &old, new: &new, farthest: 0.0 })
            };
            prop_assert!(rides(Vec3::ZERO));
            prop_assert!(!rides(Vec3::X * 0.05));
        }
    }
}
