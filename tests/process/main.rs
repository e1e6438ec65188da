//! Games and servers as processes: starting, ending, and the link between them.

mod launching;
mod limits;
mod logging;
mod losses;
mod syntax;
