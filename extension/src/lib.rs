//! The GDExtension. It answers "what does the engine say?" and does what it is told.

mod capture;
mod clock;
mod drive;
mod entry;
mod enums;
mod explore_events;
mod fixed_step;
mod game;
mod globals;
mod isolation;
mod observe;
mod paths;
mod probes;
mod replay;
mod script_events;
mod secrets;
mod stage;
mod startup;
