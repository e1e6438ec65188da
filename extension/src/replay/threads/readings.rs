//! Records what tasks read from outside the game, and gives it back in a replay. Each task has its own sequence of
//! readings, because it does not keep in step with the frames.

use std::mem::discriminant;
use std::time::Duration;

use theatre_instrument::sources::{CLIPBOARD, TICKS_MSEC, TICKS_USEC, UNIX_TIME};
use theatre_storage::readings::Reading;
use theatre_storage::turns::TaskId;

use super::context::{current_id, current_task, with_context};
use super::points::{poll, wait_for};
use super::scheduler::{Scheduler, scheduler};
use super::waits::Wait;
use crate::replay::tape::{GAME_CLOCK_EPOCH, SECONDS_PER_READ};

/// Sources that no script names. Tapes store these numbers, and no id from `theatre_instrument::sources` is as large.
const IS_ACQUIRED: u32 = 1 << 21;
pub(super) const POOL_ID: u32 = IS_ACQUIRED + 1;
pub(super) const TASK_COUNT: u32 = IS_ACQUIRED + 2;
const MICROS: f64 = 1e6;

/// Returns the value that the script gets, where `real` is what the engine returned. Gives `None` outside a task.
pub(in crate::replay) fn read_on_task(source: u32, real: Reading) -> Option<Reading> {
    // A clip must not hold the clipboard.
    let id = current_task().filter(|_| source != CLIPBOARD)?;
    let mut state = scheduler();
    let taped = take_taped(&mut state, id, source).filter(|taped| discriminant(taped) == discriminant(&real));
    let value = match source {
        TICKS_MSEC | TICKS_USEC | UNIX_TIME => read_clock(&state, source, taped, real),
        _ => taped.unwrap_or(real),
    };
    record(&mut state, id, source, value.clone());
    Some(value)
}

pub(super) fn read_integer(source: u32, real: i64) -> i64 {
    let Some(id) = current_id() else { return real };
    let mut state = scheduler();
    let value = if let Some(Reading::Integer(taped)) = take_taped(&mut state, id, source) { taped } else { real };
    record(&mut state, id, source, Reading::Integer(value));
    value
}

/// Stands in for `try_lock` and `try_wait`. A call that failed in the recorded run is made to fail again, because in a
/// replay the mutex may be free sooner.
pub(super) fn try_acquire(wait: Wait) -> bool {
    let Some(id) = current_id() else { return wait.try_acquire() };
    poll(|state| {
        let is_acquired = take_taped(state, id, IS_ACQUIRED) != Some(Reading::Integer(0)) && wait.try_acquire();
        record(state, id, IS_ACQUIRED, Reading::Integer(is_acquired.into()));
        is_acquired
    })
}

/// A stepped task sleeps in game time, which may pass much faster than the real time. Its clocks still show the sleep.
pub(super) fn sleep(duration: Duration) {
    wait_for(Wait::Sleep(duration));
    let micros = duration.as_micros() as i64;
    with_context(|context| context.earliest_readings.iter_mut().flatten().for_each(|earliest| *earliest += micros));
}

fn take_taped(state: &mut Scheduler, id: TaskId, source: u32) -> Option<Reading> {
    state.playback.as_mut()?.readings.get_mut(&id)?.pop(source)
}

fn record(state: &mut Scheduler, id: TaskId, source: u32, value: Reading) {
    if state.recorder.is_some() {
        state.log.readings.entry(id).or_default().push(source, value);
    }
}

fn read_clock(state: &Scheduler, source: u32, taped: Option<Reading>, real: Reading) -> Reading {
    let (is_unix, unit) = (source == UNIX_TIME, if source == TICKS_MSEC { 1000 } else { 1 });
    let to_micros = |reading: &Reading| match reading {
        Reading::Integer(ticks) => ticks * unit,
        Reading::Real(seconds) => (seconds * MICROS) as i64,
        Reading::Other(_) => 0,
    };
    let from_micros = |micros: i64| match is_unix {
        true => Reading::Real(micros as f64 / MICROS),
        false => Reading::Integer(micros / unit),
    };
    let read = |earliest: &mut Option<i64>| {
        if let Some(taped) = taped {
            *earliest = Some(to_micros(&taped));
            return taped;
        }
        let game_time = state.now.as_micros() as i64 + if is_unix { (GAME_CLOCK_EPOCH * MICROS) as i64 } else { 0 };
        let now = if state.has_game_clock { game_time } else { to_micros(&real) };
        // Time passes between two readings, or a loop that waits for the clock would never end.
        let step =
            if state.has_game_clock || state.playback.is_some() { (SECONDS_PER_READ * MICROS) as i64 } else { 0 };
        let micros = *earliest.insert(earliest.map_or(now, |earliest| now.max(earliest + step)));
        if micros == to_micros(&real) { real.clone() } else { from_micros(micros) }
    };
    with_context(|context| read(&mut context.earliest_readings[usize::from(is_unix)])).unwrap_or(real)
}
