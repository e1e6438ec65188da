//! Plays recorded or written input in a new game, and checks the result.

pub(crate) mod assertions;
pub(crate) mod causes;
pub(crate) mod compare;
mod conditions;
pub(crate) mod coverage;
pub(crate) mod export;
pub(crate) mod fill;
mod frame_ranges;
mod outside_reads;
pub(crate) mod playback;
mod races;
pub(crate) mod recorded;
pub(crate) mod scenario;
mod secrets;
pub(crate) mod setup;
mod typing;
mod whole_run;

/// The ids or files of two clips to compare.
#[derive(Clone, Copy)]
pub(crate) struct ClipPair<'a> {
    pub(crate) was: &'a str,
    pub(crate) now: &'a str,
}
