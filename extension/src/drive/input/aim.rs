//! Turns a mouse-look camera towards a node. A small test movement first measures how far a pixel turns the camera.

use std::cell::RefCell;
use std::f32::consts::{PI, TAU};
use std::rc::Rc;

use godot::prelude::*;
use theatre_schema::{Error, Result};

use crate::paths::resolve;

/// The most ticks that a `look_at` without `hold` may take.
const MOST_TICKS: u32 = 90;
/// The test movements, in pixels. The second is for a camera that cannot turn further in the first one's direction.
const PROBES: [f32; 2] = [8.0, -16.0];
/// How many ticks a game may take to begin to turn.
const LAG: u32 = 3;
/// A camera that eases has arrived once a tick adds less than this share of the turn.
const SETTLED: f32 = 0.02;
const NO_TURN: f32 = 1e-5;
const ON_TARGET: f32 = 0.5 * PI / 180.0;
/// A camera that turns further than this in a tick may only be passing the node.
const AT_REST: f32 = ON_TARGET / 20.0;
const MISSED: f32 = 3.0 * PI / 180.0;

/// One tick's part of a `look_at`.
pub(crate) struct AimTick {
    aim: Rc<RefCell<Aim>>,
    is_last: bool,
}

/// The state of one `look_at`. Its angles are yaw and pitch, in radians.
#[derive(Default)]
struct Aim {
    node: String,
    follows: bool,
    is_done: bool,
    has_seen_it: bool,
    probes: usize,
    /// How far one pixel turns the camera along each axis. It is zero for an axis that has no effect.
    gain: Vector2,
    turning: Option<Turn>,
    last_facing: Vector2,
}

struct Turn {
    pixels: Vector2,
    is_probe: bool,
    from: Vector2,
    latest: Vector2,
    ticks: u32,
}

pub(super) fn aim_ticks(node: &str, hold: Option<u32>) -> impl Iterator<Item = (u32, AimTick)> {
    let aim = Rc::new(RefCell::new(Aim { node: node.into(), follows: hold.is_some(), ..Aim::default() }));
    let ticks = hold.unwrap_or(MOST_TICKS);
    (0..ticks).map(move |tick| (tick, AimTick { aim: aim.clone(), is_last: tick + 1 == ticks }))
}

impl AimTick {
    /// Gives the mouse movement for this tick. After a failure, the remaining ticks do nothing.
    pub(super) fn movement(&self) -> Result<Option<Vector2>> {
        let mut aim = self.aim.borrow_mut();
        if aim.is_done {
            return Ok(None);
        }
        aim.next(self.is_last).inspect_err(|_| aim.is_done = true)
    }
}

impl Aim {
    fn next(&mut self, is_last: bool) -> Result<Option<Vector2>> {
        let (facing, wanted) = match view_angles(&self.node) {
            // The game may have removed the node since, for example because it was shot.
            Err(_) if self.has_seen_it => return Ok(None),
            view_angles => view_angles?,
        };
        self.has_seen_it = true;
        let is_at_rest = between(std::mem::replace(&mut self.last_facing, facing), facing).length() < AT_REST;
        let has_settled = self.observe(facing);
        let steered = Vector2::new(f32::from(self.gain.x != 0.0), f32::from(self.gain.y != 0.0));
        let way = between(facing, wanted);
        let miss = if steered == Vector2::ZERO { way.length() } else { (way * steered).length() };
        if is_last && miss > MISSED {
            let message = format!("The camera is still {:.0}° off `{}`.", miss.to_degrees(), self.node);
            return Err(Error::invalid(message).suggest("It may not turn that far, or need a longer `hold`."));
        }
        if !has_settled || is_last {
            return Ok(None);
        }
        let is_probe = self.probes < PROBES.len() && steered != Vector2::ONE && way.length() >= ON_TARGET;
        let pixels = if is_probe {
            self.probes += 1;
            (Vector2::ONE - steered) * PROBES[self.probes - 1]
        } else if miss < ON_TARGET {
            self.is_done = is_at_rest && !self.follows;
            return Ok(None);
        } else if steered == Vector2::ZERO {
            return Err(Error::invalid("The mouse does not turn the camera.")
                .suggest("The game may be paused, or want the mouse captured or a button held."));
        } else {
            way * steered / (self.gain + Vector2::ONE - steered)
        };
        self.turning = Some(Turn { pixels, is_probe, from: facing, latest: facing, ticks: 0 });
        Ok(Some(pixels))
    }

    /// Whether the last movement has had all its effect.
    fn observe(&mut self, facing: Vector2) -> bool {
        let Some(turn) = &mut self.turning else { return true };
        let (whole, latest) = (between(turn.from, facing), between(turn.latest, facing).length());
        (turn.latest, turn.ticks) = (facing, turn.ticks + 1);
        let is_under_way = if whole.length() < NO_TURN { turn.ticks <= LAG } else { latest > whole.length() * SETTLED };
        if is_under_way {
            return false;
        }
        let learnt = |known: f32, turned: f32, pixels: f32| {
            if turn.is_probe && pixels != 0.0 && turned.abs() >= NO_TURN { turned / pixels } else { known }
        };
        self.gain =
            Vector2::new(learnt(self.gain.x, whole.x, turn.pixels.x), learnt(self.gain.y, whole.y, turn.pixels.y));
        self.turning = None;
        true
    }
}

/// Gives the direction in which the camera faces, and the direction from the camera to the node.
fn view_angles(path: &str) -> Result<(Vector2, Vector2)> {
    let node = resolve(path)?.try_cast::<Node3D>().map_err(|_| {
        Error::invalid(format!("`{path}` is not a Node3D."))
            .suggest("In 2D, put the mouse there with `position` or `click`.")
    })?;
    let camera = node.get_viewport().and_then(|viewport| viewport.get_camera_3d());
    let eye =
        camera.ok_or_else(|| Error::invalid(format!("No camera shows the world of `{path}`.")))?.get_global_transform();
    let angles = |way: Vector3| Vector2::new(way.x.atan2(-way.z), way.y.atan2(way.x.hypot(way.z)));
    Ok((angles(-eye.basis.col_c()), angles(node.get_global_position() - eye.origin)))
}

/// Gives the turn between two directions, the shorter way round.
fn between(from: Vector2, to: Vector2) -> Vector2 {
    Vector2::new((to.x - from.x + PI).rem_euclid(TAU) - PI, to.y - from.y)
}
