//! Counts the places that hold each recorded object, to find the objects that nothing recorded holds any more.
//!
//! Every object has a rank, and nodes and scripts have the lowest. A holder with a lower rank *supports* an object. No
//! cycle can support itself, so an object that has support can be reached. When an object loses its last support, only
//! that object and those that depend on it have to be looked at.

use godot::prelude::InstanceId;
use rustc_hash::FxHashMap;

pub(super) type Rank = u64;
/// The rank of a node or a script.
pub(super) const ROOT: Rank = 0;
/// The rank of a holder that supports nothing.
const UNREACHABLE: Rank = Rank::MAX;

#[derive(Default)]
struct Vertex {
    rank: Rank,
    holders: u32,
    supports: u32,
    is_suspect: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    vertices: FxHashMap<InstanceId, Vertex>,
    last_rank: Rank,
    /// The objects that have lost their last support. Each may have found another since.
    suspects: Vec<InstanceId>,
}

impl Graph {
    /// Gives [`ROOT`] for anything but a recorded object.
    pub(super) fn rank(&self, holder: InstanceId) -> Rank {
        self.vertices.get(&holder).map_or(ROOT, |vertex| vertex.rank)
    }

    pub(super) fn hold(&mut self, holder: Rank, object: InstanceId) {
        self.last_rank += 1;
        let vertex = self.vertices.entry(object).or_insert(Vertex { rank: self.last_rank, ..Vertex::default() });
        vertex.holders += 1;
        vertex.supports += u32::from(holder < vertex.rank);
    }

    pub(super) fn let_go(&mut self, holder: Rank, object: InstanceId) {
        let Some(vertex) = self.vertices.get_mut(&object) else { return };
        vertex.holders -= 1;
        vertex.supports -= u32::from(holder < vertex.rank);
        if vertex.supports == 0 {
            self.suspect(object);
        }
    }

    pub(super) fn suspect(&mut self, object: InstanceId) {
        let Some(vertex) = self.vertices.get_mut(&object).filter(|vertex| !vertex.is_suspect) else { return };
        vertex.is_suspect = true;
        self.suspects.push(object);
        // A game that is never sampled in full leaves its freed objects here.
        if self.suspects.len() > 2 * self.vertices.len() {
            self.suspects.retain(|object| self.vertices.contains_key(object));
        }
    }

    pub(super) fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub(super) fn next_suspect(&mut self) -> Option<InstanceId> {
        let object = self.suspects.pop()?;
        self.vertices.entry(object).and_modify(|vertex| vertex.is_suspect = false);
        Some(object)
    }

    pub(super) fn is_unheld(&self, object: InstanceId) -> bool {
        self.vertices.get(&object).is_some_and(|vertex| vertex.holders == 0)
    }

    pub(super) fn is_unsupported(&self, object: InstanceId) -> bool {
        self.vertices.get(&object).is_some_and(|vertex| vertex.supports == 0)
    }

    /// Gives the rank with which the caller must let go of what the object held.
    pub(super) fn remove(&mut self, object: InstanceId) -> Rank {
        self.vertices.remove(&object).map_or(UNREACHABLE, |vertex| vertex.rank)
    }

    /// Gives those of the `suspects`, and of the objects that depend on them, that cannot be reached. The caller must
    /// remove them. `held_by` lists what an object holds, once for each place.
    pub(super) fn unreachable(
        &mut self,
        suspects: &[InstanceId],
        held_by: impl Fn(InstanceId) -> Vec<InstanceId>,
    ) -> Vec<InstanceId> {
        // Each doubtful object takes back its support, which may make others doubtful.
        let (mut doubtful, mut order) = (FxHashMap::<InstanceId, Vec<InstanceId>>::default(), Vec::new());
        let mut doubtful_holders = FxHashMap::<InstanceId, u32>::default();
        let mut waiting = suspects.to_vec();
        while let Some(object) = waiting.pop() {
            let Some(vertex) = self.vertices.get_mut(&object).filter(|vertex| vertex.supports == 0) else { continue };
            let rank = std::mem::replace(&mut vertex.rank, UNREACHABLE);
            if rank == UNREACHABLE {
                continue;
            }
            let held = held_by(object);
            for target in &held {
                *doubtful_holders.entry(*target).or_default() += 1;
                if let Some(vertex) = self.vertices.get_mut(target)
                    && (rank + 1..UNREACHABLE).contains(&vertex.rank)
                {
                    vertex.supports -= 1;
                    waiting.push(*target);
                }
            }
            doubtful.insert(object, held);
            order.push(object);
        }
        // One that has any other holder gets the highest rank, at which all those holders support it.
        waiting.extend(order.iter().rev());
        while let Some(object) = waiting.pop() {
            let Some(vertex) = self.vertices.get_mut(&object) else { continue };
            let others = vertex.holders - doubtful_holders.get(&object).unwrap_or(&0);
            if others > 0
                && let Some(held) = doubtful.remove(&object)
            {
                self.last_rank += 1;
                (vertex.rank, vertex.supports) = (self.last_rank, others);
                for target in held {
                    doubtful_holders.entry(target).and_modify(|count| *count -= 1);
                    waiting.push(target);
                }
            }
        }
        order.retain(|object| doubtful.contains_key(object));
        order
    }
}
