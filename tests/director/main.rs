//! Director, against a headless editor and an open one.

mod checking;
mod editors;
mod every_class;
mod faults;
mod files;
mod fixtures;
mod leftovers;
mod level;
mod nodes;
mod open_editor;
mod resources;
mod settings;
mod studio;
mod truthful;
mod values;
mod writes;
