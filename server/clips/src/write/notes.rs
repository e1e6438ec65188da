//! Selects the logs, markers, inputs, screenshots, file accesses and gaps that belong in a clip.

use std::ops::RangeInclusive;

use theatre_schema::{ChecksumRow, GapRow, InputRow, Notes, TapeRow, decode};
use theatre_storage::spool::{CHECKSUMS, TAPE};

use super::rows::Rows;

pub(super) struct NoteFilter {
    wanted: RangeInclusive<i32>,
    next_input: i32,
    last_input_frame: i32,
    gaps: Vec<GapRow>,
}

impl NoteFilter {
    pub(super) fn new(wanted: RangeInclusive<i32>) -> Self {
        Self { wanted, next_input: 0, last_input_frame: 1, gaps: Vec::new() }
    }

    pub(super) fn take(&mut self, notes: Notes, rows: &mut Rows) {
        // A message that is logged after the last tick has the next frame's number, and often explains a crash.
        let logged = *self.wanted.start()..=self.wanted.end().saturating_add(1);
        rows.logs.extend(notes.logs.into_iter().filter(|log| logged.contains(&log.frame)));
        rows.markers.extend(notes.markers.into_iter().filter(|marker| self.wanted.contains(&marker.frame)));
        rows.screenshots.extend(notes.screenshots.into_iter().filter(|shot| self.wanted.contains(&shot.frame)));
        rows.file_accesses.extend(notes.file_accesses.into_iter().filter(|access| logged.contains(&access.frame)));
        notes.inputs.into_iter().for_each(|input| self.input(input, rows));
        notes.gaps.into_iter().for_each(|gap| self.gap(gap));
    }

    /// Adds an input once, although it is both in the input log and in the ring. Inputs before the clip are kept, since
    /// a replay needs them.
    pub(super) fn input(&mut self, input: InputRow, rows: &mut Rows) {
        if input.kind == CHECKSUMS {
            rows.checksums
                .extend(decode::<ChecksumRow>(&input.data).ok().filter(|row| row.frame <= *self.wanted.end()));
        } else if input.sequence >= self.next_input && input.frame <= *self.wanted.end() {
            if input.sequence > self.next_input {
                // Some inputs are missing, because the input log was deleted or cut short.
                let (end_frame, count) = (input.frame.max(*self.wanted.start()), input.sequence - self.next_input);
                let frame = self.last_input_frame;
                self.gap(GapRow { frame, end_frame, reason: "inputs".into(), count, ..GapRow::default() });
            }
            self.last_input_frame = input.frame;
            self.next_input = input.sequence.saturating_add(1);
            if input.kind == TAPE {
                let InputRow { frame, process_frame, data, sequence, .. } = input;
                rows.tape.push(TapeRow { frame, process_frame: process_frame.unwrap_or(0), data, sequence });
            } else {
                rows.inputs.push(input);
            }
        }
    }

    /// Merges a gap with the one before it if they touch, since the game reports one for each tick.
    pub(super) fn gap(&mut self, gap: GapRow) {
        if gap.end_frame < *self.wanted.start() || gap.frame > *self.wanted.end() {
            return;
        }
        // Samples at an interval leave one whole frame between their gaps.
        let reach = if gap.reason == "interval" { 2 } else { 1 };
        match self.gaps.iter_mut().rfind(|earlier| earlier.reason == gap.reason) {
            Some(earlier) if gap.frame <= earlier.end_frame.saturating_add(reach) => {
                earlier.frame = earlier.frame.min(gap.frame);
                earlier.end_frame = earlier.end_frame.max(gap.end_frame);
                earlier.active_stride = earlier.active_stride.max(gap.active_stride);
                earlier.quiet_stride = earlier.quiet_stride.max(gap.quiet_stride);
                earlier.count = earlier.count.saturating_add(gap.count);
            }
            _ => self.gaps.push(gap),
        }
    }

    pub(super) fn gaps_until(&self, last_frame: i32) -> Vec<GapRow> {
        let ended = |gap: &GapRow| GapRow { end_frame: gap.end_frame.min(last_frame).max(gap.frame), ..gap.clone() };
        self.gaps.iter().map(ended).collect()
    }
}
