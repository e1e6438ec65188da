//! Finds the node of a replay that a sighting names.

use rustc_hash::FxHashMap;
use theatre_schema::{SightedNode, Tick};

use crate::{NodeId, without_counters};

/// A path without the numbers of unnamed nodes, and the first frame of the clip that has the node.
type Arrival = (String, i32);

#[derive(Default)]
pub(super) struct Arrivals {
    present: FxHashMap<NodeId, Arrival>,
    /// The ids are in ascending order.
    together: FxHashMap<Arrival, Vec<NodeId>>,
}

impl Arrivals {
    /// For a tick before the clip, `frame` is the clip's first frame.
    pub(super) fn follow(&mut self, frame: i32, tick: &Tick) {
        for record in &tick.nodes {
            self.present.entry(record.node_id).or_insert_with(|| {
                let arrival = (without_counters(&record.path).into_owned(), frame);
                let ids = self.together.entry(arrival.clone()).or_default();
                ids.insert(ids.partition_point(|id| *id < record.node_id), record.node_id);
                arrival
            });
        }
        for id in &tick.removed {
            // Such a node is in no frame of the clip.
            let unseen = self.present.remove(id).filter(|(_, arrived)| *arrived == frame);
            if let Some(ids) = unseen.and_then(|arrival| self.together.get_mut(&arrival)) {
                ids.retain(|other| other != id);
            }
        }
    }

    pub(super) fn find(&self, node: &SightedNode) -> Option<NodeId> {
        self.together.get(&(without_counters(&node.path).into(), node.first_frame))?.get(node.index as usize).copied()
    }
}
