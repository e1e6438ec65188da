//! The schema's messages and services, with a few conveniences for them.

pub mod engine;
mod error;
mod job;
mod launch_ext;
mod replacement_ext;
#[cfg(feature = "server")]
pub mod tables;
mod tally_ext;
#[cfg(feature = "server")]
pub mod tools;
mod variant_ext;

#[allow(clippy::large_enum_variant, clippy::doc_lazy_continuation)]
mod messages {
    include!(concat!(env!("OUT_DIR"), "/theatre.rs"));
}

pub use error::{Result, did_you_mean};
pub use messages::*;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Raise this in each release that changes a link message. The two ends refuse each other unless theirs are equal.
pub const PROTOCOL: u32 = 2;
pub const MAX_FRAME_BYTES: usize = 64 << 20;

/// Reads a message that came over the link.
pub fn decode<T: prost::Message + Default>(bytes: &[u8]) -> Result<T> {
    T::decode(bytes).map_err(Error::internal)
}
