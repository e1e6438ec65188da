//! Names the threads that may have raced with the main thread in a recorded run.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use serde::Deserialize;
use theatre_clips::{Reader, sql};
use theatre_schema::{Divergence, ParallelCode, TapeEntry};

const MAX_THREADS: usize = 3;
/// A tape entry has the last tick of its process frame, which may have several. A thread may also change a variable after
/// the entry is written and before the frame is sampled. So an access can be logged up to this many ticks late.
const LATE_TICKS: i32 = 8;

#[derive(Deserialize)]
struct Row {
    frame: i32,
    process_frame: i32,
    /// An encoded `TapeEntry`, in Base64.
    data: String,
}

/// The possible causes among the threads that ran in parallel up to the first difference, the likeliest first.
#[derive(Default)]
pub(super) struct Races {
    /// The threads that ran at the difference or just before it, and those that used a shared variable.
    pub(super) likely: Vec<String>,
    pub(super) unlikely: Vec<String>,
}

/// Returns `None` if the run's threads were not followed.
pub(super) fn racing_threads(clip: &Reader, first: &Divergence) -> Option<Races> {
    let rows: Vec<Row> = clip.rows(sql::REPLAY_TAPE, &[("to", (first.frame + LATE_TICKS).into())]).ok()?;
    let decode = |row: &Row| TapeEntry::decode(BASE64_STANDARD.decode(&row.data).ok()?.as_slice()).ok();
    let entries: Vec<_> = rows.iter().filter_map(|row| Some((row, decode(row)?))).collect();
    entries.iter().any(|(_, entry)| entry.follows_tasks).then_some(())?;
    let is_differing = |it: &ParallelCode| first.property.split([':', '.']).any(|name| name == it.variable);
    let process_frame = rows.iter().find(|row| row.frame >= first.frame).map(|row| row.process_frame);
    let (mut code, mut last_frames) = (Vec::new(), HashMap::new());
    for (row, entry) in entries {
        let is_in_time = row.frame <= first.frame || Some(row.process_frame) == process_frame;
        for it in entry.parallel_code.into_iter().filter(|it| is_in_time || is_differing(it)) {
            let earlier = last_frames.insert(it.started_at.clone(), row.frame.min(first.frame));
            if earlier.is_none() || !it.place.is_empty() {
                code.push(it);
            }
        }
    }
    let age = |it: &ParallelCode| first.frame - last_frames[&it.started_at];
    // Among equals, what began closest to the difference comes first.
    code.reverse();
    code.sort_by_key(|it| (age(it) > LATE_TICKS, !is_differing(it), age(it), it.place.is_empty()));
    let mut named = HashSet::new();
    code.retain(|it| named.insert(it.started_at.clone()));
    let (likely, unlikely): (Vec<_>, _) =
        code.iter().take(MAX_THREADS).partition(|it| age(it) <= LATE_TICKS || !it.place.is_empty());
    let [likely, unlikely] = [likely, unlikely].map(|code| code.into_iter().map(describe).collect());
    Some(Races { likely, unlikely })
}

fn describe(ParallelCode { started_at, place, variable }: &ParallelCode) -> String {
    let thread = format!("The thread or worker task that was started at {started_at}");
    if place.is_empty() {
        format!("{thread} ran in parallel with the main thread, and may share memory with it.")
    } else {
        format!("{thread} used `{variable}` at {place} while the main thread was running too.")
    }
}
