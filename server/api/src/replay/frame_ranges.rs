//! Sets of frames, such as those that one of two compared clips did not sample in full.

use serde::Deserialize;
use theatre_clips::{Reader, sql};
use theatre_core::lists::first_few_in_words;
use theatre_schema::Result;

const MOST_NAMED: usize = 3;

#[derive(Deserialize)]
struct Gap {
    frame: i32,
    end_frame: i32,
    is_of_other: bool,
}

/// The ranges are in order, and do not touch.
#[derive(Default)]
pub(super) struct FrameRanges(Vec<(i32, i32)>);

impl FrameRanges {
    /// Gives the frames that `clip` or its `other` did not sample in full, and says whether `other` has any of them.
    pub(super) fn unsampled(clip: &Reader, (from, to): (i32, i32)) -> Result<(Self, bool)> {
        let gaps: Vec<Gap> = clip.rows(sql::REPLAY_UNSAMPLED, &[("from", from.into()), ("to", to.into())])?;
        let ranges = gaps.iter().map(|gap| (gap.frame, gap.end_frame)).filter(|(first, last)| first <= last);
        Ok((Self::of(ranges), gaps.iter().any(|gap| gap.is_of_other)))
    }

    /// The ranges must be in the order of their first frames.
    pub(super) fn of(ranges: impl Iterator<Item = (i32, i32)>) -> Self {
        let mut merged: Vec<(i32, i32)> = Vec::new();
        for (first, last) in ranges {
            match merged.last_mut() {
                Some((_, end)) if first <= *end + 1 => *end = last.max(*end),
                _ => merged.push((first, last)),
            }
        }
        Self(merged)
    }

    pub(super) fn frame_count(&self) -> i32 {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    fn range_with(&self, frame: i32) -> Option<&(i32, i32)> {
        self.0.get(self.0.partition_point(|(_, last)| *last < frame)).filter(|(first, _)| *first <= frame)
    }

    pub(super) fn contains(&self, frame: i32) -> bool {
        self.range_with(frame).is_some()
    }

    /// The first frame of the range that has the frame before `frame`, or `frame` itself if none has it.
    pub(super) fn start_before(&self, frame: i32) -> i32 {
        self.range_with(frame - 1).map_or(frame, |(first, _)| *first)
    }

    /// Returns `None` if there are no frames.
    pub(super) fn in_words(&self) -> Option<String> {
        let words =
            |&(first, last): &(i32, i32)| if first < last { format!("{first} to {last}") } else { first.to_string() };
        first_few_in_words(self.0.iter().map(words).collect(), MOST_NAMED)
    }
}
