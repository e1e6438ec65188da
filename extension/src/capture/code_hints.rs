//! What the project's code does that the engine gives no notice of. Only that is worth looking for in every tick.
//!
//! Three kinds of change cannot be predicted from the code: a group that no `add_to_group` or `remove_from_group` names
//! by a string or a constant, a connection to a node whose own script does not connect after `_ready`, and cells in a project whose
//! GDScript sets none. The first such change is seen within 240 ticks, and later ones in their own tick.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use theatre_gdscript::{Index, Node};

use super::script;
use crate::script_variables::static_names;

const CELL_SETTERS: [&str; 8] = [
    "set_cell",
    "set_cell_item",
    "set_cells_terrain_connect",
    "set_cells_terrain_path",
    "erase_cell",
    "set_pattern",
    "tile_map_data",
    "set_tile_map_data_from_array",
];

#[derive(Default)]
pub(crate) struct CodeHints {
    pub(super) sets_cells: bool,
    /// Whether a script may run on another thread while the game is sampled.
    pub(super) has_threads: bool,
    /// The groups that a node may join or leave after it is ready.
    pub(super) groups: BTreeSet<String>,
    /// The path of each script that has static variables, and their names.
    pub(crate) statics: Vec<(String, Vec<String>)>,
}

impl CodeHints {
    /// Reads the scripts on another thread, while the engine loads the first scene. The result waits for the hints.
    pub(crate) fn read_ahead(index: Arc<Index>) -> Box<dyn FnOnce() -> Self> {
        let shared = index.clone();
        let reading = thread::Builder::new().name("theatre-hints".into()).spawn(move || Self::of(&shared));
        Box::new(move || reading.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| Self::of(&index)))
    }

    fn of(index: &Index) -> Self {
        let mut hints = Self::default();
        for script in index.scripts().filter(|script| script.path().ends_with(".gd")) {
            hints.sets_cells = hints.sets_cells || script.uses_engine_name(&CELL_SETTERS);
            hints.has_threads = hints.has_threads || script.uses_engine_name(&["Thread", "WorkerThreadPool"]);
            let changes = script.engine_name_uses(&["add_to_group", "remove_from_group"]);
            let calls = changes.filter(|node| script::may_run_after_ready(*node)).filter_map(Node::as_call);
            hints.groups.extend(calls.filter_map(|call| index.constant_string(*call.arguments.first()?)));
            if script.source().split("static").skip(1).any(|rest| rest.trim_start().starts_with("var")) {
                let names = static_names(script.root());
                hints.statics.extend((!names.is_empty()).then(|| (script.path().into(), names)));
            }
        }
        hints
    }
}
