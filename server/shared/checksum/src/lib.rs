//! The checksums of a whole run. The recorder computes them, and the server compares two runs by them.
//!
//! A checksum is a sum of the hashes of changes, so it costs nothing for a node that stays as it is. The same hashes are
//! summed in two ways. The sum for each frame shows when two runs differ. The sum for each value over a *block* of
//! frames shows what differs, and lets a comparison leave values out.
//!
//! A frame that was not sampled in full is *skipped*, and its changes count towards the next frame that was. Its own
//! sum has only its events. A replay skips the same frames as the recorded run.

mod compare;
mod fields;
mod frame_sums;
mod hash;
mod layout;
mod log;
mod subject;
mod suspects;
#[cfg(test)]
mod tests;
mod writer;

pub use compare::{Comparison, Exclusions};
pub use layout::{Aspect, LAYOUT_PROPERTIES};
pub use log::Log;
pub use suspects::Difference;
pub use writer::{BLOCK_FRAMES, Writer};
