//! Tells a teleport or a screen wrap from motion, for a node whose velocity is worked out from its positions.

use glam::Vec3;

/// A teleport is at least this many times as fast as the motion before it.
const SPEED_UP: f32 = 10.0;
/// The shortest distance in metres between two samples that counts as a teleport. `MIN_WRAP` applies when the node
/// reverses its direction, as in a screen wrap.
const MIN_TELEPORT: f32 = 2.0;
const MIN_WRAP: f32 = 0.2;
const PIXELS_PER_METRE: f32 = 50.0;

/// Remembers a node's last measured velocity, even that of a teleport, so that a node which stays that fast counts as
/// moving.
#[derive(Clone, Copy, Default)]
pub struct TeleportFilter {
    measured: Vec3,
}

impl TeleportFilter {
    /// Returns the velocity to record. For a teleport that is `before`, the velocity that was recorded last.
    #[inline]
    pub fn read(&mut self, measured: [f32; 3], before: [f32; 3], samples_per_second: f32, is_2d: bool) -> [f32; 3] {
        let (now, last) = (Vec3::from(measured), std::mem::replace(&mut self.measured, measured.into()));
        if now.length_squared() <= SPEED_UP * SPEED_UP * last.length_squared() {
            return measured;
        }
        let least = if now.dot(last) < 0.0 { MIN_WRAP } else { MIN_TELEPORT };
        let metre = if is_2d { PIXELS_PER_METRE } else { 1.0 };
        if now.is_finite() && now.length() > least * metre * samples_per_second { before } else { measured }
    }
}

/// Returns the length of the path through `places`, without its teleports.
pub fn path_length(places: &[Vec3], is_2d: bool) -> f32 {
    let mut teleport_filter = TeleportFilter::default();
    let length =
        |leg: &[Vec3]| Vec3::from(teleport_filter.read((leg[1] - leg[0]).into(), [0.0; 3], 1.0, is_2d)).length();
    places.windows(2).map(length).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the velocities in pixels a tick, for 2D positions along the x axis.
    fn velocities(places: &[f32]) -> Vec<f32> {
        let (mut teleport_filter, mut velocity) = (TeleportFilter::default(), [0.0; 3]);
        let read = |step: &[f32]| {
            velocity = teleport_filter.read([(step[1] - step[0]) * 60.0, 0.0, 0.0], velocity, 60.0, true);
            velocity[0] / 60.0
        };
        places.windows(2).map(read).collect()
    }

    #[test]
    fn a_wrap_or_a_teleport_is_no_velocity() {
        assert_eq!(velocities(&[60.0, 62.0, 64.0, 2.0, 4.0]), [2.0; 4]);
        assert_eq!(velocities(&[5.0, 5.0, 900.0, 900.0]), [0.0; 3]);
        assert_eq!(path_length(&[0.0, 500.0, 503.0, 507.0].map(|x| Vec3::X * x), true), 7.0);
    }

    #[test]
    fn a_bounce_a_dash_and_a_shot_are_velocities() {
        assert_eq!(velocities(&[0.0, 30.0, 0.0, 1.0, 41.0]), [30.0, -30.0, 1.0, 40.0]);
        assert_eq!(velocities(&[0.0, 0.0, 200.0, 400.0, 600.0]), [0.0, 0.0, 200.0, 200.0]);
    }
}
