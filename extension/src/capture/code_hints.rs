//! What the project's code does that the engine gives no notice of. Only that is worth looking for in every tick.
//!
//! Three kinds of change cannot be predicted from the code: a group that no `add_to_group` or `remove_from_group` names
//! in quotes, a connection to a node whose own script does not connect after `_ready`, and cells in a project whose
//! GDScript sets none. The first such change is seen within 240 ticks, and later ones in their own tick.

use std::collections::BTreeSet;

use super::script;

const CELL_SETTERS: [&str; 4] = ["set_cell", "erase_cell", "set_pattern", "tile_map_data"];

#[derive(Default)]
pub(crate) struct CodeHints {
    pub(super) sets_cells: bool,
    /// Those that a node may join or leave after it is ready.
    pub(super) groups: BTreeSet<String>,
    /// Scripts, each with its static variables.
    pub(super) statics: Vec<(String, Vec<String>)>,
}

impl CodeHints {
    /// `code` has the paths and texts of the scripts and scenes.
    pub(crate) fn of(code: &[(String, String)]) -> Self {
        let mut habits = Self::default();
        for (path, source) in code.iter().filter(|(path, _)| path.ends_with(".gd")) {
            habits.sets_cells |= CELL_SETTERS.iter().any(|name| source.contains(name));
            if source.contains("_group") {
                habits.groups.extend(script::later_code(source).windows(4).filter_map(group_named));
            }
            if source.contains("static var") {
                let names = script::static_variables(source).into_iter().map(String::from).collect();
                habits.statics.push((format!("res://{path}"), names));
            }
        }
        habits
    }
}

fn group_named(words: &[&str]) -> Option<String> {
    let (["add_to_group" | "remove_from_group", "(", "&", name] | ["add_to_group" | "remove_from_group", "(", name, _]) =
        words
    else {
        return None;
    };
    Some(name.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?.into())
}
