//! The GDExtension that Godot loads. It reports what the engine says, and carries out the server's requests.

mod capture;
mod children;
mod clock;
mod drive;
mod entry;
mod enums;
mod explore_events;
mod fixed_step;
mod game;
mod game_keys;
mod game_scripts;
mod globals;
mod isolation;
mod objects;
mod observe;
mod pace;
mod paths;
mod probes;
mod raw;
mod replay;
mod script_events;
mod script_variables;
mod secrets;
mod stage;
mod startup;
