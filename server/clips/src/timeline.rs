//! Converts between frames and game time, also when the tick rate changes during a clip.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{Float64Type, Int32Type};
use theatre_schema::Result;

use crate::Reader;
use crate::columns::column;

pub struct Timeline {
    /// Each frame with its time, in order.
    times: Arc<[(i32, f64)]>,
    /// The length of a tick, for frames outside `times`.
    tick_ms: f64,
}

impl Reader {
    pub fn timeline(&self) -> Result<Timeline> {
        let times = self.times.get().cloned().map_or_else(|| self.read_times(), Ok)?;
        let times = self.times.get_or_init(|| times).clone();
        Ok(Timeline { times, tick_ms: 1000.0 / f64::from(self.info.tick_rate.max(1)) })
    }

    fn read_times(&self) -> Result<Arc<[(i32, f64)]>> {
        let mut times = Vec::new();
        for batch in self.batches("SELECT frame, time_ms FROM frames", &[])? {
            let frames = column(&batch, "frame").as_primitive::<Int32Type>().values().iter().copied();
            times.extend(frames.zip(column(&batch, "time_ms").as_primitive::<Float64Type>().values().iter().copied()));
        }
        times.sort_by_key(|(frame, _)| *frame);
        Ok(times.into())
    }
}

impl Timeline {
    pub fn time_ms(&self, frame: i32) -> f64 {
        let (known, time) = self.entry_before(self.times.partition_point(|(known, _)| *known <= frame));
        time + f64::from(frame - known) * self.tick_ms
    }

    pub fn rounded_ms(&self, frame: i32) -> i64 {
        self.time_ms(frame).round() as i64
    }

    /// Returns the frame that is nearest to this time.
    pub fn frame_at(&self, time_ms: f64) -> i32 {
        let (frame, time) = self.entry_before(self.times.partition_point(|(_, time)| *time <= time_ms));
        let tick_ms = self.time_ms(frame + 1) - time;
        frame.saturating_add(((time_ms - time) / tick_ms).round() as i32)
    }

    /// Returns the entry before `index`, or the first entry if `index` is 0.
    fn entry_before(&self, index: usize) -> (i32, f64) {
        self.times.get(index.saturating_sub(1)).copied().unwrap_or_default()
    }
}
