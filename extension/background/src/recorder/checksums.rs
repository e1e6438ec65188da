//! The run's checksums. They are written to the input log, which outlasts the ring, but have a size limit of their own.

use prost::Message;
use theatre_checksum::Writer;
use theatre_schema::{GapRow, InputRow, Tick};
use theatre_storage::spool::{CHECKSUMS, append_framed};

const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Checksums {
    /// The writer is absent until the main thread has sent it, and after the size limit has been reached.
    pub(super) writer: Option<Box<Writer>>,
    bytes: usize,
}

impl Checksums {
    pub(super) fn add(&mut self, tick: &Tick, gaps: &[GapRow]) {
        let frame = tick.frame.map_or(0, |row| row.frame);
        // A gap that ends before this frame only says how long some nodes had waited for their sample.
        let is_sampled_in_full = gaps.iter().all(|gap| gap.end_frame < frame);
        self.writer.iter_mut().for_each(|writer| writer.add(tick, is_sampled_in_full));
    }

    /// Makes rows of all the frames so far, because a clip is about to end.
    pub(super) fn flush(&mut self) {
        self.writer.iter_mut().for_each(|writer| writer.flush());
    }

    pub(super) fn append_rows(&mut self, input_log: &mut Vec<u8>) {
        for row in self.writer.iter_mut().flat_map(|writer| writer.take_rows()) {
            self.bytes += row.data.len();
            append_framed(
                input_log,
                &InputRow { kind: CHECKSUMS.into(), data: row.encode_to_vec(), ..InputRow::default() },
            );
        }
        self.writer.take_if(|_| self.bytes > MAX_BYTES);
    }
}
