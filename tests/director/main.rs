//! Director, against a headless editor and an open one.

mod assets;
mod building;
mod checks;
mod editors;
mod every_class;
mod faults;
mod file_moves;
mod files;
mod fixtures;
mod level;
mod nested_data;
mod nodes;
mod open_editor;
mod project_check;
mod references;
mod resources;
mod rollback;
mod session;
mod settings;
mod stored_values;
mod values;
mod writes;
