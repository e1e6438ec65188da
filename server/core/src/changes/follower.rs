//! A copy of a game's state that is kept up to date with the records of its ring.

use std::collections::VecDeque;

use theatre_schema::record::Kind;
use theatre_schema::{PullRequest, Pulled, Record, Tick};
use theatre_storage::spool::read_framed;

use crate::world::World;

/// The kinds of gap in which a short change may go unseen.
const THINNING: [&str; 4] = ["budget", "interval", "overrun", "events"];
/// A follower of watches lasts as long as its game, so it forgets its oldest gaps.
const MOST_GAPS: usize = 10_000;

pub struct Follower {
    pub world: World,
    /// The first and last frames of each run of frames that were not recorded in full, in order.
    gaps: VecDeque<(i32, i32)>,
    /// The frames up to this one had left the ring before they were requested.
    pub lost_until: i32,
    request: PullRequest,
    unread: VecDeque<Kind>,
}

impl Follower {
    /// The follower starts at or before `frame`, if the ring reaches back that far.
    pub fn from_frame(frame: i32) -> Self {
        let request = PullRequest { from: None, from_frame: Some(frame), latest_events: 0 };
        Self { world: World::default(), gaps: VecDeque::new(), lost_until: 0, request, unread: VecDeque::new() }
    }

    pub fn request(&self) -> PullRequest {
        self.request
    }

    /// Queues the records that the game sent in answer to [`Self::request`].
    pub fn take(&mut self, pulled: &Pulled) {
        self.request.from = pulled.next;
        self.unread.extend(read_framed::<Record>(&pulled.records).filter_map(|record| record.kind));
    }

    /// Applies the queued records up to the frame `until`. `see` gets the world after each tick, which still has the
    /// nodes that the tick removed.
    pub fn advance(&mut self, until: i32, mut see: impl FnMut(&World, &Tick)) {
        let is_due = |kind: &mut Kind| frame_of(kind).is_none_or(|frame| frame <= until);
        while let Some(kind) = self.unread.pop_front_if(is_due) {
            match kind {
                Kind::Keyframe(tick) => {
                    let reached = self.world.frame.max(self.request.from_frame.unwrap_or(0));
                    self.world = World::from_keyframe(&tick);
                    if self.world.frame > reached {
                        self.lost_until = self.world.frame;
                    }
                }
                Kind::Tick(tick) => {
                    self.world.apply(&tick);
                    see(&self.world, &tick);
                    self.world.remove_departed(&tick);
                }
                Kind::Notes(notes) => {
                    let thinning = notes.gaps.iter().filter(|gap| THINNING.contains(&gap.reason.as_str()));
                    thinning.for_each(|gap| self.add_gap(gap.frame, gap.end_frame));
                }
            }
        }
    }

    fn add_gap(&mut self, first: i32, last: i32) {
        let is_full = self.gaps.len() >= MOST_GAPS;
        match self.gaps.back_mut() {
            Some(latest) if first <= latest.1 + 1 => *latest = (latest.0.min(first), latest.1.max(last)),
            _ => {
                self.gaps.pop_front_if(|_| is_full);
                self.gaps.push_back((first, last));
            }
        }
    }

    /// Says what a comparison of the frame `from` with the present cannot know because of gaps. `is_from_ring` says
    /// that the earlier state was rebuilt from the recording, and not read from the game.
    pub fn gap_note(&self, from: i32, is_from_ring: bool) -> Option<String> {
        let start = from + i32::from(!is_from_ring);
        let (first, last) = (self.gaps.iter().find(|gap| gap.1 >= start)?.0.max(start), self.gaps.back()?.1);
        let baseline = if first == from { " The old values may be from an earlier frame." } else { "" };
        Some(format!(
            "Some of the frames {first} to {last} were not sampled in full, so a short change may be missing, and the \
             frame in `between` or the position in `exited` may be off.{baseline} Use a watch or clips_sql to see every tick."
        ))
    }

    /// The frame of the first queued record.
    pub fn next_frame(&self) -> Option<i32> {
        frame_of(self.unread.front()?)
    }
}

fn frame_of(kind: &Kind) -> Option<i32> {
    match kind {
        Kind::Tick(tick) | Kind::Keyframe(tick) => Some(tick.frame.unwrap_or_default().frame),
        Kind::Notes(_) => None,
    }
}
