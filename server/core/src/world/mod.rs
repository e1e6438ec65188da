//! Interprets a `World`: its entities, the observer and camera that they are seen from, and their outlines.

mod entities;
mod filter;
mod objects;
mod observer;
mod outline;
mod view;

pub use entities::{EntityIndex, Member};
pub use filter::Filter;
pub(crate) use objects::{HolderCounts, describe_few, members_of};
pub use observer::{Focus, Observer, position};
pub use outline::{Solid, hull};
pub use theatre_state::{Node, NodeId, World, coordinates, numbers};
pub use view::View;
