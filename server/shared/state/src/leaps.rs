//! Telling a wrap or a teleport from a motion, for a node whose velocity is worked out from its positions.

use glam::Vec3;

/// A leap is this many times as fast as the motion before it.
const SPEED_UP: f32 = 10.0;
/// In metres from one sample to the next: the least leap, and the least that goes against the motion before it, as a wrap does.
const LEAST_LEAP: f32 = 2.0;
const LEAST_WRAP: f32 = 0.2;
const PIXELS_A_METRE: f32 = 50.0;

/// What a node's last sample measured, leap or not, so that a node which goes on that fast is believed.
#[derive(Clone, Copy, Default)]
pub struct Speedometer {
    measured: Vec3,
}

impl Speedometer {
    /// The velocity to record. Over a leap, the one `before` it holds.
    #[inline]
    pub fn read(&mut self, measured: [f32; 3], before: [f32; 3], samples_a_second: f32, is_2d: bool) -> [f32; 3] {
        let (now, last) = (Vec3::from(measured), std::mem::replace(&mut self.measured, measured.into()));
        if now.length_squared() <= SPEED_UP * SPEED_UP * last.length_squared() {
            return measured;
        }
        let least = if now.dot(last) < 0.0 { LEAST_WRAP } else { LEAST_LEAP };
        let metre = if is_2d { PIXELS_A_METRE } else { 1.0 };
        if now.is_finite() && now.length() > least * metre * samples_a_second { before } else { measured }
    }
}

/// The length of the way through `places`, without its leaps.
pub fn way_travelled(places: &[Vec3], is_2d: bool) -> f32 {
    let mut speedometer = Speedometer::default();
    let length = |leg: &[Vec3]| Vec3::from(speedometer.read((leg[1] - leg[0]).into(), [0.0; 3], 1.0, is_2d)).length();
    places.windows(2).map(length).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In pixels a tick, from 2D positions along x.
    fn velocities(places: &[f32]) -> Vec<f32> {
        let (mut speedometer, mut velocity) = (Speedometer::default(), [0.0; 3]);
        let read = |step: &[f32]| {
            velocity = speedometer.read([(step[1] - step[0]) * 60.0, 0.0, 0.0], velocity, 60.0, true);
            velocity[0] / 60.0
        };
        places.windows(2).map(read).collect()
    }

    #[test]
    fn a_wrap_or_a_teleport_is_no_velocity() {
        assert_eq!(velocities(&[60.0, 62.0, 64.0, 2.0, 4.0]), [2.0; 4]);
        assert_eq!(velocities(&[5.0, 5.0, 900.0, 900.0]), [0.0; 3]);
        assert_eq!(way_travelled(&[0.0, 500.0, 503.0, 507.0].map(|x| Vec3::X * x), true), 7.0);
    }

    #[test]
    fn a_bounce_a_dash_and_a_shot_are() {
        assert_eq!(velocities(&[0.0, 30.0, 0.0, 1.0, 41.0]), [30.0, -30.0, 1.0, 40.0]);
        assert_eq!(velocities(&[0.0, 0.0, 200.0, 400.0, 600.0]), [0.0, 0.0, 200.0, 200.0]);
    }
}
