//! Compares two runs by their checksums.

use std::ops::RangeInclusive;

use globset::{GlobBuilder, GlobSet};
use theatre_schema::ChecksumRow;
use theatre_schema::value_checksum::Origin;
use theatre_state::without_counters;

use crate::fields::is_property;
use crate::frame_sums::FrameSums;
use crate::layout::Aspect;
use crate::log::Log;
use crate::suspects::{Difference, Suspect, first_of, suspects};

/// What may differ between two runs without counting as a difference.
pub struct Exclusions {
    nodes: GlobSet,
    names: GlobSet,
    /// Whether one run may have masked a secret that the other did not know yet.
    has_secrets: bool,
}

impl Exclusions {
    /// `ignore` has globs of node paths and property names, which mean the same as with DuckDB's `GLOB`.
    pub fn new(ignore: &[String], has_secrets: bool) -> Self {
        let set = |forms: fn(&str) -> [String; 2]| {
            let globs = ignore.iter().flat_map(|pattern| forms(pattern)).filter_map(|glob| {
                let mut glob = glob.replace('{', "[{]").replace('}', "[}]");
                while glob.contains("**") {
                    glob = glob.replace("**", "*");
                }
                GlobBuilder::new(&glob).backslash_escape(true).build().ok()
            });
            GlobSet::new(globs).unwrap_or_default()
        };
        let nodes = set(|path| ["", "/*"].map(|below| format!("{}{below}", without_counters(path))));
        Self { nodes, names: set(|name| [name.into(), format!("signal {name}")]), has_secrets }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// The same things changed in both runs. In a skipped frame, this says only that their events were the same.
    Same,
    Differs,
    Unknown,
}

/// What the checksums show about one aspect of two runs.
pub struct Comparison {
    pub first: Option<Difference>,
    /// A verdict for frame 1 and each of the following frames.
    verdicts: Vec<Verdict>,
    /// For the same frames, whether one of the runs skipped the frame.
    skipped: Vec<bool>,
}

impl Comparison {
    /// Compares the frames up to `last`. The caller has both runs' values from frame `values_from` on, so a difference
    /// that begins there is given without its name, and may turn out not to count.
    pub fn of(logs: [&Log; 2], (values_from, last): (i32, i32), aspect: Aspect, exclusions: &Exclusions) -> Self {
        let verdicts = verdicts(logs, last, aspect);
        let is_skipped = |frame| logs.iter().any(|log| log.sums(frame).is_some_and(FrameSums::is_skipped));
        let mut comparison =
            Self { first: None, skipped: (1..=verdicts.len() as i32).map(is_skipped).collect(), verdicts };
        let [was, now] = logs.map(|log| &log.coverage);
        let in_one_run: Vec<_> = was.lacked_of(now).chain(now.lacked_of(was)).collect();
        let excludes_nothing = exclusions.names.is_empty() && !exclusions.has_secrets && in_one_run.is_empty();
        // An object is identified by the variable in which it is first found, so both runs must have the same variables.
        let knows_objects = in_one_run.iter().all(|name| name.contains(':'));
        let (spans, mut next) = (common_spans(logs, last), 1);
        while let Some(frame) = comparison.find(next..=last, Verdict::Differs).filter(|_| comparison.first.is_none()) {
            let span = spans.get(spans.partition_point(|(frames, _)| *frames.end() < frame));
            let span = span.filter(|(frames, _)| frames.contains(&frame));
            let frames = span.map_or(frame..=frame, |(frames, _)| frames.clone());
            let is_comparable = comparison.find(frames.clone(), Verdict::Unknown).is_none();
            next = frames.end() + 1;
            let is_left_to_caller = exclusions.names.is_empty() && comparison.start_of_gap(frame) >= values_from;
            match span.filter(|_| is_comparable && !is_left_to_caller).and_then(|(_, blocks)| suspects(*blocks)) {
                Some(mut suspects) => {
                    suspects.retain(|suspect| suspect.value.is_layout == (aspect == Aspect::Layout));
                    let doubtful = suspects.iter_mut().filter(|suspect| suspect.is_of_object() && !knows_objects);
                    doubtful.for_each(|suspect| suspect.value.is_masked = true);
                    comparison.judge(logs, frames, suspects, aspect, exclusions);
                }
                None if excludes_nothing || is_left_to_caller => {
                    let frames = (comparison.start_of_gap(frame), frame);
                    comparison.first = Some(Difference { frames, ..Difference::default() });
                }
                None => comparison.replace_differs(frames, Verdict::Unknown),
            }
        }
        comparison
    }

    /// Decides whether the frames of a span differ in anything that counts.
    fn judge(
        &mut self,
        logs: [&Log; 2],
        frames: RangeInclusive<i32>,
        mut suspects: Vec<Suspect>,
        aspect: Aspect,
        exclusions: &Exclusions,
    ) {
        let all = suspects.len();
        suspects.retain(|suspect @ Suspect { path, node_type, value, .. }| {
            let is_in_one_run =
                is_property(value.origin()) && logs.iter().any(|log| log.coverage.lacks(node_type, &value.name));
            !is_in_one_run && !exclusions.nodes.is_match(path) && !exclusions.names.is_match(suspect.name())
        });
        let masked = suspects.extract_if(.., |suspect| suspect.value.is_masked).count();
        let earliest = suspects.iter().map(|suspect| suspect.value.first_change).min();
        let Some(frame) = earliest.and_then(|earliest| self.find(earliest..=*frames.end(), Verdict::Differs)) else {
            let is_explained = all > 0 && masked == 0 && suspects.is_empty();
            return self.replace_differs(frames, if is_explained { Verdict::Same } else { Verdict::Unknown });
        };
        // The sums of a frame include the excluded values, so the first that differs may not be the one that counts.
        let is_exact = suspects.len() == all;
        let latest = suspects.iter().map(|suspect| suspect.differs_by).min().filter(|_| !is_exact);
        let sums = logs[0].sums(frame).zip(logs[1].sums(frame)).filter(|_| is_exact && aspect == Aspect::State);
        let is_event = |it: &Suspect| matches!(it.value.origin(), Origin::Existence | Origin::Signal);
        if self.is_skipped(frame) && suspects.iter().any(|it| is_event(it) && it.value.first_change <= frame) {
            suspects.retain(is_event);
        }
        let frames = (self.start_of_gap(frame), latest.unwrap_or(frame).max(frame));
        self.first = Some(first_of(suspects, frames, sums.map(Into::into)));
    }

    fn verdict(&self, frame: i32) -> Verdict {
        let index = usize::try_from(frame - 1).ok();
        index.and_then(|index| self.verdicts.get(index)).copied().unwrap_or(Verdict::Unknown)
    }

    fn find(&self, mut frames: RangeInclusive<i32>, verdict: Verdict) -> Option<i32> {
        frames.find(|frame| self.verdict(*frame) == verdict)
    }

    /// The first of the skipped frames just before `frame`, or `frame` itself if there are none.
    pub fn start_of_gap(&self, frame: i32) -> i32 {
        (1..frame).rev().take_while(|earlier| self.is_skipped(*earlier)).last().unwrap_or(frame)
    }

    fn is_skipped(&self, frame: i32) -> bool {
        usize::try_from(frame - 1).is_ok_and(|index| self.skipped.get(index) == Some(&true))
    }

    fn replace_differs(&mut self, frames: RangeInclusive<i32>, verdict: Verdict) {
        let verdicts = &mut self.verdicts[*frames.start() as usize - 1..*frames.end() as usize];
        verdicts.iter_mut().filter(|it| **it == Verdict::Differs).for_each(|it| *it = verdict);
    }

    /// Whether the checksums show that the same things changed in this frame of both runs.
    pub fn is_same(&self, frame: i32) -> bool {
        self.agrees(frame) && !self.is_skipped(frame)
    }

    /// Whether the checksums of this frame agree. Those of a skipped frame cover only its events.
    pub fn agrees(&self, frame: i32) -> bool {
        self.verdict(frame) == Verdict::Same
    }

    /// Whether the same things changed in all frames before this one, as far as they were sampled.
    pub fn agrees_before(&self, frame: i32) -> bool {
        (1..frame).all(|earlier| self.agrees(earlier))
    }

    /// Whether the checksums cover the state in this frame.
    pub fn is_compared(&self, frame: i32) -> bool {
        self.verdict(frame) != Verdict::Unknown && !self.is_skipped(frame)
    }
}

fn verdicts(logs: [&Log; 2], last: i32, aspect: Aspect) -> Vec<Verdict> {
    // Whether both runs have skipped the same frames since the last one that neither skipped.
    let mut is_aligned = true;
    let verdict = |frame: i32| {
        let [Some(was), Some(now)] = logs.map(|log| log.sums(frame)) else { return Verdict::Unknown };
        match [was, now].map(FrameSums::is_skipped) {
            [true, true] if !is_aligned => Verdict::Unknown,
            [false, false] if !std::mem::replace(&mut is_aligned, true) => Verdict::Unknown,
            [false, false] | [true, true] if was.differs(now, aspect) => Verdict::Differs,
            [false, false] | [true, true] => Verdict::Same,
            _ => {
                is_aligned = false;
                Verdict::Unknown
            }
        }
    };
    (1..=last.min(logs[0].last_frame()).min(logs[1].last_frame())).map(verdict).collect()
}

/// A range of frames, with the blocks of each run that cover exactly those frames.
type Span<'a> = (RangeInclusive<i32>, [&'a [ChecksumRow]; 2]);

/// The runs' blocks may end at different frames, so a span reaches from one end that they share to the next.
fn common_spans(logs: [&Log; 2], last: i32) -> Vec<Span<'_>> {
    let last = last.min(logs[0].last_frame()).min(logs[1].last_frame());
    let (mut spans, mut starts) = (Vec::new(), [0, 0]);
    for (index, block) in logs[0].blocks.iter().enumerate().filter(|(_, block)| block.end_frame <= last) {
        let Some(count) = logs[1].blocks[starts[1]..].binary_search_by_key(&block.end_frame, |it| it.end_frame).ok()
        else {
            continue;
        };
        let ends = [index + 1, starts[1] + count + 1];
        let blocks = [0, 1].map(|side| &logs[side].blocks[starts[side]..ends[side]]);
        let frames = blocks[0][0].frame..=block.end_frame;
        let is_whole = |rows: &&[ChecksumRow]| {
            rows[0].frame == *frames.start() && rows.is_sorted_by(|a, b| a.end_frame.checked_add(1) == Some(b.frame))
        };
        if *frames.start() >= 1 && !frames.is_empty() && blocks.iter().all(is_whole) {
            spans.push((frames, blocks));
        }
        starts = ends;
    }
    spans
}
