//! The game's latest state, kept here so that keyframes cost the main thread nothing.

use glam::{EulerRot, Mat3, Vec3};
use rustc_hash::FxHashMap;
use theatre_schema::{FrameRow, Tick};
use theatre_state::{NodeId, World};

use super::Pose;

#[derive(Default)]
pub(super) struct Mirror {
    pub(super) frame: FrameRow,
    world: World,
    /// The bits of each node's basis, since splitting one that has not changed would be wasted work.
    bases: FxHashMap<NodeId, [u32; 9]>,
}

impl Mirror {
    pub(super) fn node_count(&self) -> usize {
        self.world.nodes.len()
    }

    /// Takes in a tick, and gives it the vector columns that `poses` change.
    pub(super) fn apply(&mut self, tick: &mut Tick, poses: &[(NodeId, Pose)]) {
        self.frame = tick.frame.unwrap_or_default();
        self.world.add_nodes(tick);
        for (id, pose) in poses {
            let Some(node) = self.world.nodes.get(id) else { continue };
            let [basis @ .., x, y, z] = pose.transform;
            let bits = basis.map(f32::to_bits);
            let (rotation, scale) = if self.bases.insert(*id, bits) == Some(bits) {
                (node.rotation.into(), node.scale.into())
            } else {
                rotation_and_scale(&basis)
            };
            node.write_move(*id, [[x, y, z], rotation, scale, pose.velocity], pose.visible, tick);
        }
        self.world.change(tick);
        self.world.remove_departed(tick);
        for id in &tick.removed {
            self.bases.remove(id);
        }
    }

    pub(super) fn keyframe(&self) -> Tick {
        self.world.keyframe(self.frame)
    }
}

/// Splits a basis as Godot does. A mirrored basis has a negative y scale in 2D, and three negative scales in 3D.
pub fn rotation_and_scale(rows: &[f32; 9]) -> ([f32; 3], [f32; 3]) {
    let basis = Mat3::from_cols_array(rows).transpose();
    let lengths = Vec3::new(basis.x_axis.length(), basis.y_axis.length(), basis.z_axis.length());
    let flat = basis.z_axis == Vec3::Z && basis.x_axis.z == 0.0 && basis.y_axis.z == 0.0;
    let sign = if basis.determinant() < 0.0 { -1.0 } else { 1.0 };
    let (radians, scale) = if flat {
        (Vec3::Z * basis.x_axis.y.atan2(basis.x_axis.x), lengths * Vec3::new(1.0, sign, 1.0))
    } else {
        let unit = |axis: Vec3, fallback: Vec3| if axis == Vec3::ZERO { fallback } else { axis.normalize() * sign };
        let turn =
            Mat3::from_cols(unit(basis.x_axis, Vec3::X), unit(basis.y_axis, Vec3::Y), unit(basis.z_axis, Vec3::Z));
        let (y, x, z) = turn.to_euler(EulerRot::YXZ);
        (Vec3::new(x, y, z), lengths * sign)
    };
    // Turning leaves noise in the last bits of the lengths, which is no change of scale; adding 0 makes -0 into 0.
    let steady = |length: f32| if length.abs() > 0.01 { (length * 1e4).round() / 1e4 } else { length };
    (radians.to_array().map(|angle| angle.to_degrees() + 0.0), scale.to_array().map(steady))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_basis_splits_into_the_angles_and_scale_that_made_it(
            x in -85f32..85.0, y in -179f32..179.0, z in -179f32..179.0,
            scale in prop::array::uniform3(0.1f32..20.0),
        ) {
            let turn = Mat3::from_euler(EulerRot::YXZ, y.to_radians(), x.to_radians(), z.to_radians());
            let rows = (turn * Mat3::from_diagonal(scale.into())).transpose().to_cols_array();
            let (angles, lengths) = rotation_and_scale(&rows);
            prop_assert!(Vec3::from(angles).abs_diff_eq(Vec3::new(x, y, z), 0.01));
            prop_assert!(Vec3::from(lengths).abs_diff_eq(scale.into(), 0.001));
        }
    }

    #[test]
    fn a_flipped_sprite_is_turned_and_mirrored_as_godot_reports_it() {
        let flipped = [-1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        assert_eq!(rotation_and_scale(&flipped), ([0.0, 0.0, 180.0], [1.0, -1.0, 1.0]));
    }
}
