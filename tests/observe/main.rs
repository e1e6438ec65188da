//! The tools that look at a game: snapshots, queries, deltas, watches and plots.

mod arena;
mod config;
mod crowd;
mod delta;
mod inspect;
mod objects;
mod physics;
mod players;
mod plot;
mod query;
mod snapshot;
mod ui;
mod watch;
