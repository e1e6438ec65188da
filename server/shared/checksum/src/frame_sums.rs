//! The checksums of one frame.

use theatre_schema::value_checksum::Origin;

use crate::hash;
use crate::layout::Aspect;

pub(crate) const FRAME_BYTES: usize = 10;

/// `by_node` and `by_name` sum the same hashes as `state`, each times a weight for its node or its name. If two runs
/// differ in only one node, or in only one name, the ratio of the sums' differences is that weight.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct FrameSums {
    state: u32,
    by_node: u16,
    by_name: u16,
    layout: u16,
}

pub(crate) fn node_weight(plain_path: &str) -> u16 {
    hash::of_text(plain_path) as u16
}

/// The parts of a transform share a weight, because they tend to differ together.
pub(crate) fn name_weight(name: &str, origin: Origin) -> u16 {
    hash::of_text(if origin == Origin::Transform { "transform" } else { name }) as u16
}

impl FrameSums {
    /// Marks the sums of a frame that was not sampled in full, which are those of its events.
    pub(crate) fn as_skipped(self) -> Self {
        Self { state: self.state, by_node: u16::MAX, by_name: u16::MAX, layout: u16::MAX }
    }

    pub(crate) fn is_skipped(self) -> bool {
        self == self.as_skipped()
    }

    #[inline]
    pub(crate) fn add(&mut self, change: u32, is_layout: bool, [node, name]: [u16; 2]) {
        if is_layout {
            self.layout = self.layout.wrapping_add(change as u16);
        } else {
            self.state = self.state.wrapping_add(change);
            self.by_node = self.by_node.wrapping_add(node.wrapping_mul(change as u16));
            self.by_name = self.by_name.wrapping_add(name.wrapping_mul(change as u16));
        }
    }

    pub(crate) fn differs(self, other: Self, aspect: Aspect) -> bool {
        if aspect == Aspect::Layout { self.layout != other.layout } else { self.state != other.state }
    }

    /// Returns whether the two states differ only in the node with the weight `node`, and whether they differ only in
    /// the name with the weight `name`.
    pub(crate) fn differs_only_in(self, other: Self, [node, name]: [u16; 2]) -> [bool; 2] {
        let apart = self.state.wrapping_sub(other.state) as u16;
        let fits = |weight: u16, own: u16, others: u16| own.wrapping_sub(others) == weight.wrapping_mul(apart);
        [fits(node, self.by_node, other.by_node), fits(name, self.by_name, other.by_name)]
    }

    pub(crate) fn write(self, bytes: &mut Vec<u8>) {
        bytes.extend(self.state.to_le_bytes());
        bytes.extend([self.by_node, self.by_name, self.layout].map(u16::to_le_bytes).as_flattened());
    }

    pub(crate) fn read(&[a, b, c, d, e, f, g, h, i, j]: &[u8; FRAME_BYTES]) -> Self {
        let [by_node, by_name, layout] = [[e, f], [g, h], [i, j]].map(u16::from_le_bytes);
        Self { state: u32::from_le_bytes([a, b, c, d]), by_node, by_name, layout }
    }
}
