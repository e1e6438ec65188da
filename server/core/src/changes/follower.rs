//! A copy of a game's state that is kept up to date with the records of its ring.

use std::collections::VecDeque;

use theatre_schema::record::Kind;
use theatre_schema::{PullRequest, Pulled, Record, Tick};
use theatre_storage::spool::read_framed;

use crate::world::World;

/// The kinds of gap in which a short change may go unseen.
const THINNING: [&str; 4] = ["budget", "interval", "overrun", "events"];

pub struct Follower {
    pub world: World,
    /// The latest frame that was not recorded in full.
    pub thinned_at: i32,
    /// The frames up to this one had left the ring before they were requested.
    pub lost_until: i32,
    request: PullRequest,
    unread: VecDeque<Kind>,
}

impl Follower {
    /// The follower starts at or before `frame`, if the ring reaches back that far.
    pub fn from_frame(frame: i32) -> Self {
        let request = PullRequest { from: None, from_frame: Some(frame), latest_events: 0 };
        Self { world: World::default(), thinned_at: 0, lost_until: 0, request, unread: VecDeque::new() }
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
                    self.thinned_at = thinning.map(|gap| gap.end_frame).fold(self.thinned_at, i32::max);
                }
            }
        }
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
