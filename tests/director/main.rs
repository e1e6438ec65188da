//! Director, against a headless editor and an open one.

mod assets;
mod building;
mod checking;
mod checks;
mod editors;
mod every_class;
mod faults;
mod files;
mod filing;
mod fixtures;
mod leftovers;
mod level;
mod making;
mod nodes;
mod open_editor;
mod references;
mod resources;
mod settings;
mod studio;
mod truthful;
mod values;
mod writes;
