//! The recent past in memory, as segments that each decode by themselves.

use std::collections::VecDeque;

use theatre_schema::record::Kind;
use theatre_schema::{EventRecord, EventTick, Pulled, Record, RingCursor, Tick};
use theatre_storage::spool::{append_framed, read_framed};

/// The ring forgets a segment at a time, so it holds up to one segment more than its window.
const SEGMENTS_PER_RING: usize = 12;
/// A segment goes over the link in one piece.
const MAX_SEGMENT_BYTES: usize = 8 << 20;
/// A keyframe that is several times this size is made as many times less often, because each copies the whole state.
const CHEAP_KEYFRAME_BYTES: usize = 128 << 10;
const LONGEST_SEGMENT_FRAMES: i32 = 1200;

#[derive(Default)]
pub(super) struct Segment {
    /// It holds the ticks after this frame.
    pub(super) keyframe: i32,
    pub(super) bytes: Vec<u8>,
    /// How many of its bytes have been written to its spool file.
    pub(super) spooled: usize,
    pub(super) screenshots: (u32, u64),
    keyframe_bytes: usize,
    events: usize,
}

pub(super) struct Ring {
    pub(super) segments: VecDeque<Segment>,
    window_frames: i32,
    byte_cap: usize,
}

impl Ring {
    pub(super) fn new(window_frames: i32, byte_cap: usize, start: Tick) -> Self {
        let mut ring = Self { segments: VecDeque::new(), window_frames, byte_cap };
        ring.start_segment(start);
        ring
    }

    pub(super) fn first_frame(&self) -> i32 {
        self.segments[0].keyframe + 1
    }

    pub(super) fn bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.bytes.len()).sum()
    }

    pub(super) fn newest(&mut self) -> &mut Segment {
        self.segments.back_mut().expect("the ring always has a segment")
    }

    pub(super) fn append(&mut self, kind: Kind) {
        if let Kind::Tick(tick) = &kind {
            self.newest().events += tick.events.len();
        }
        append_framed(&mut self.newest().bytes, &Record { kind: Some(kind) });
    }

    /// Whether the newest segment has ticks up to `frame` and is full.
    pub(super) fn wants_keyframe(&mut self, frame: i32) -> bool {
        let shares = (self.newest().keyframe_bytes / CHEAP_KEYFRAME_BYTES).clamp(1, SEGMENTS_PER_RING / 2) as i32;
        let longest = (self.window_frames / SEGMENTS_PER_RING as i32).clamp(30, LONGEST_SEGMENT_FRAMES) * shares;
        let largest = (self.byte_cap / SEGMENTS_PER_RING).min(MAX_SEGMENT_BYTES);
        let newest = self.newest();
        let changes = newest.bytes.len() - newest.keyframe_bytes;
        let frames = frame - newest.keyframe;
        frames >= longest || (frames > 0 && changes >= largest.max(newest.keyframe_bytes))
    }

    pub(super) fn start_segment(&mut self, keyframe: Tick) {
        let frame = keyframe.frame.map_or(0, |row| row.frame);
        let expected = self.segments.back_mut().map_or(0, |full| {
            full.bytes.shrink_to_fit();
            full.bytes.len()
        });
        let mut bytes = Vec::with_capacity(expected + expected / 8);
        append_framed(&mut bytes, &Record { kind: Some(Kind::Keyframe(keyframe)) });
        let keyframe_bytes = bytes.len();
        self.segments.push_back(Segment { keyframe: frame, bytes, keyframe_bytes, ..Segment::default() });
    }

    /// Whether the oldest segment is past the window that ends at `frame`, or past the byte cap.
    pub(super) fn has_surplus(&self, frame: i32) -> bool {
        self.segments
            .get(1)
            .is_some_and(|next| next.keyframe <= frame - self.window_frames || self.bytes() > self.byte_cap)
    }

    /// The start of the segment from which the state at `frame` can be had.
    pub(super) fn place_of(&self, frame: i32) -> Option<RingCursor> {
        let segment = self.segments.iter().rfind(|segment| segment.keyframe <= frame)?;
        Some(RingCursor { segment: segment.keyframe, offset: 0 })
    }

    /// Works like [`Self::pull`], but gives only the events and what names them. It skips the segments that are older
    /// than the `latest` events.
    pub(super) fn pull_events(&self, from: Option<RingCursor>, latest: usize) -> Pulled {
        let mut events = 0;
        let needed = self.segments.iter().rev().find(|segment| {
            events += segment.events;
            events >= latest
        });
        let skip_to = needed.map(|segment| RingCursor { segment: segment.keyframe, offset: 0 });
        let pulled = self.pull(skip_to.filter(|start| from.is_none_or(|from| from.segment < start.segment)).or(from));
        let is_news = |tick: &EventTick| *tick != EventTick { frame: tick.frame, ..EventTick::default() };
        let mut records = Vec::new();
        for record in read_framed::<EventRecord>(&pulled.records) {
            if record.keyframe.is_some() || record.tick.as_ref().is_some_and(is_news) {
                append_framed(&mut records, &record);
            }
        }
        Pulled { records, ..pulled }
    }

    /// Gives the records from the cursor to the end of its segment.
    pub(super) fn pull(&self, from: Option<RingCursor>) -> Pulled {
        let found = from.and_then(|from| {
            let index = self.segments.iter().position(|segment| segment.keyframe == from.segment)?;
            Some((index, self.segments[index].bytes.get(from.offset as usize..)?))
        });
        let (index, records) = found.unwrap_or((0, &self.segments[0].bytes));
        let segment = &self.segments[index];
        let next = match self.segments.get(index + 1) {
            Some(next) => RingCursor { segment: next.keyframe, offset: next.keyframe_bytes as u64 },
            None => RingCursor { segment: segment.keyframe, offset: segment.bytes.len() as u64 },
        };
        Pulled {
            header: None,
            records: records.to_vec(),
            next: Some(next),
            restarted: found.is_none(),
            more: index + 1 < self.segments.len(),
            first_frame: self.first_frame(),
        }
    }
}

#[cfg(test)]
mod tests {
    use theatre_schema::FrameRow;

    use super::*;

    /// Records two windows of a game that stands still. Gives the number of keyframes, and the frames that are left.
    fn record(state_bytes: usize) -> (usize, i32) {
        const WINDOW: i32 = 3600;
        let state = |frame| {
            let frame = Some(FrameRow { frame, ..FrameRow::default() });
            Tick { frame, names: vec!["x".repeat(state_bytes)], ..Tick::default() }
        };
        let (mut ring, mut keyframes) = (Ring::new(WINDOW, 128 << 20, state(0)), 0);
        for frame in 1..=2 * WINDOW {
            if ring.wants_keyframe(frame) {
                ring.start_segment(state(frame));
                keyframes += 1;
            }
            while ring.has_surplus(frame) {
                ring.segments.pop_front();
            }
        }
        (keyframes, 2 * WINDOW + 1 - ring.first_frame())
    }

    #[test]
    fn a_large_state_gets_fewer_keyframes_so_that_the_whole_window_fits() {
        assert_eq!(record(1000), (24, 3600));
        assert_eq!(record(16 << 20), (4, 3600));
    }
}
