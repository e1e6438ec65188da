//! The user's editor and its open scenes.

use std::collections::VecDeque;

use godot::classes::{EditorInterface, TabBar};
use godot::prelude::*;
use theatre_schema::{Error, ErrorCode};

use crate::tree::{children, descendants};

pub(crate) fn open_scenes() -> Vec<String> {
    let paths = EditorInterface::singleton().get_open_scenes().to_vec();
    paths.iter().map(String::from).filter(|path| !path.is_empty()).collect()
}

pub(crate) fn root_of(path: &str) -> Option<Gd<Node>> {
    let roots = EditorInterface::singleton().get_open_scene_roots();
    roots.iter_shared().find(|root| root.get_scene_file_path() == path)
}

/// The first node of this class in the editor's own interface.
pub(crate) fn find_control(class: &str) -> Option<Gd<Node>> {
    let mut waiting = VecDeque::from([EditorInterface::singleton().get_base_control()?.upcast::<Node>()]);
    while let Some(node) = waiting.pop_front() {
        if node.is_class(class) {
            return Some(node);
        }
        waiting.extend(node.get_children().iter_shared());
    }
    None
}

/// The editor runs frames in the middle of a save or an import, behind its progress dialog.
pub(crate) fn is_busy() -> bool {
    let windows = theatre_engine::nodes::root().into_iter().flat_map(|root| children(&root));
    let near_the_top = windows.flat_map(|node| children(&node).into_iter().chain([node]));
    let mut dialogs = near_the_top.filter(|node| node.is_class("ProgressDialog"));
    dialogs.any(|dialog| dialog.get("visible").booleanize())
}

pub(crate) fn unsaved(path: &str) -> Error {
    Error::new(ErrorCode::Conflict, format!("{path} has unsaved changes in the editor."))
        .suggest("Have it saved there first.")
}

/// Reloads an open scene from its file, unless it has unsaved changes.
pub(crate) fn reload(path: &str) {
    if root_of(path).is_some() && !is_unsaved(path) {
        EditorInterface::singleton().reload_scene_from_path(path);
    }
}

/// Before Godot 4.7 only the title of a scene's tab shows this. When in doubt, the scene counts as unsaved.
pub(crate) fn is_unsaved(path: &str) -> bool {
    let mut editor = EditorInterface::singleton();
    if editor.has_method("get_unsaved_scenes") {
        let unsaved = editor.call("get_unsaved_scenes", &[]);
        return unsaved.to::<PackedStringArray>().contains(path);
    }
    let inside = find_control("EditorSceneTabs").map(|tabs| descendants(&tabs));
    let Some(tabs) = inside.into_iter().flatten().find_map(|n| n.try_cast::<TabBar>().ok()) else { return true };
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let titles = (0..tabs.get_tab_count()).map(|tab| tabs.get_tab_title(tab).to_string());
    let unsaved_flags = titles.filter_map(|title| {
        let name = format!("/{}", title.trim_end_matches("(*)"));
        (stem.ends_with(&name) || path.ends_with(&name)).then(|| title.ends_with("(*)"))
    });
    unsaved_flags.reduce(|a, b| a || b).unwrap_or(true)
}
