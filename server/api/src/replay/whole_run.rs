//! Compares two runs by their checksums, which reach back to their first frame, and puts the result into words.

use theatre_checksum::{Aspect, Comparison, Difference, Exclusions, Log};
use theatre_clips::Reader;
use theatre_core::lists::first_few_in_words;
use theatre_schema::variant::Kind;
use theatre_schema::{Divergence, Result};

use super::frame_ranges::FrameRanges;

const MOST_NAMED: usize = 3;

pub(super) struct WholeRun {
    state: Comparison,
    layout: Comparison,
    logs: [Log; 2],
    last: i32,
    exclusions: Exclusions,
}

impl WholeRun {
    /// Compares `clip` with its `other` up to frame `last`. Both clips hold the frames from `first` on.
    pub(super) fn of(clip: &Reader, (first, last): (i32, i32), exclusions: Exclusions) -> Result<Self> {
        let (was, now) = (clip.checksums("checksums", last)?, clip.checksums("other.checksums", last)?);
        let logs = [was, now].map(Log::of);
        let [state, layout] =
            [Aspect::State, Aspect::Layout].map(|it| Comparison::of(logs.each_ref(), (first, last), it, &exclusions));
        Ok(Self { state, layout, logs, last, exclusions })
    }

    fn of_aspect(&self, aspect: Aspect) -> &Comparison {
        if aspect == Aspect::State { &self.state } else { &self.layout }
    }

    /// Whether the same things changed in this frame of both runs.
    pub(super) fn is_same(&self, aspect: Aspect, frame: i32) -> bool {
        self.of_aspect(aspect).is_same(frame)
    }

    /// Whether the checksums of this frame agree. In a gap they cover only the events.
    pub(super) fn agrees(&self, aspect: Aspect, frame: i32) -> bool {
        self.of_aspect(aspect).agrees(frame)
    }

    pub(super) fn agrees_before(&self, frame: i32) -> bool {
        self.state.agrees_before(frame) && self.layout.agrees_before(frame)
    }

    pub(super) fn is_compared(&self, frame: i32) -> bool {
        self.state.is_compared(frame)
    }

    /// The first of the frames just before `frame` that one of the runs skipped, or else `frame`.
    pub(super) fn start_of_gap(&self, frame: i32) -> i32 {
        self.state.start_of_gap(frame)
    }

    pub(super) fn first_compared_frame(&self, last: i32) -> Option<i32> {
        (1..=last).find(|frame| self.state.is_compared(*frame))
    }

    pub(super) fn first(&self, aspect: Aspect) -> Option<Divergence> {
        self.of_aspect(aspect).first.as_ref().map(|first| divergence(first, aspect))
    }

    /// The first difference in state, if it is in an object. The checksums cover every object, even one that has no
    /// counterpart in the other clip.
    pub(super) fn first_in_object(&self) -> Option<Divergence> {
        self.state.first.as_ref()?;
        let named = Comparison::of(self.logs.each_ref(), (i32::MAX, self.last), Aspect::State, &self.exclusions);
        named.first.filter(|first| first.is_of_object).map(|first| divergence(&first, Aspect::State))
    }

    /// Says what the checksums leave open about the first difference.
    pub(super) fn doubt(&self, aspect: Aspect) -> Option<String> {
        let first = self.of_aspect(aspect).first.as_ref()?;
        if first.value.0.is_empty() {
            return Some("The checksums show when the runs began to differ, but not in which value.".into());
        }
        let others = first.alternatives.iter().map(|(node, property)| format!("`{property}` of `{node}`"));
        let others = first_few_in_words(others.collect(), MOST_NAMED)?;
        Some(format!("These values differ at about the same time, and one of them may have been the first: {others}."))
    }

    /// Names the frames up to `last` that the checksums say nothing about.
    pub(super) fn uncompared_note(&self, last: i32) -> Option<String> {
        let is_compared = |frame: &i32| self.state.is_compared(*frame) && self.layout.is_compared(*frame);
        let frames = FrameRanges::of((1..=last).filter(|frame| !is_compared(frame)).map(|frame| (frame, frame)));
        let ranges = frames.in_words()?;
        Some(match self.first_compared_frame(last) {
            None => format!("These frames were not compared, because one of the clips has no checksums: {ranges}."),
            Some(_) => format!(
                "{} of the first {last} frames could not be compared in full by their checksums, for example because \
                 they were not sampled in full: {ranges}.",
                frames.frame_count()
            ),
        })
    }
}

fn divergence(difference: &Difference, aspect: Aspect) -> Divergence {
    let Difference { frames: (frame, latest), value: (node, property), .. } = difference;
    let unknown = || Some(Kind::Cut("only a checksum was kept".into()).into());
    Divergence {
        frame: *frame,
        latest_frame: Some(*latest).filter(|latest| latest > frame),
        node: node.clone(),
        property: property.clone(),
        was: unknown(),
        now: unknown(),
        layout_only: (aspect == Aspect::Layout).then_some(true),
        ..Divergence::default()
    }
}
