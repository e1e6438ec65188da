//! How Theatre plays a game by itself. It follows Go-Explore: keep what has been reached, return to something
//! promising, and try something new from there. The caller supplies the games through [`GameLauncher`].
//!
//! A Godot game cannot be saved and restored, so returning to a place means playing its inputs again. That costs ticks,
//! which is why near places are preferred. Random input seldom lands a series of jumps, so the explorer also finds
//! the ground with rays and steers towards ground that it has not stood on. When the budget is given in ticks, results
//! are merged in a fixed order, so that a seed gives the same result on any number of cores.

mod archive;
mod bot;
mod branch_distance;
mod control_model;
mod exploration;
mod finding;
mod game_state;
mod graph;
mod input_space;
mod launcher;
mod level;
mod model;
mod name_check;
mod player;
mod project_facts;
mod random;
mod route;
mod search;
mod shrink;
mod value_faults;
mod value_history;

pub use bot::{Episode, EpisodeReport};
pub use exploration::{Candidate, Confirmation, Exploration, SceneMap, Setup, Status};
pub use finding::{Finding, Symptom};
pub use input_space::InputSpace;
pub use launcher::{Game, GameFailure, GameLauncher, SourceLine};
pub use name_check::check_names;
pub use project_facts::ProjectFacts;
pub use route::{Control, Route};
pub use search::{Objective, Search};
pub use shrink::ShrinkJob;
