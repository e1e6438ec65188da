//! Finds the files that Godot loads with a scene, by following the references in text scenes and resources.

use std::cell::LazyCell;
use std::collections::HashMap;

use theatre_schema::Result;
use theatre_text::Document;

use super::{read_uid, sources};
use crate::project::Project;

/// Lists `roots`, the autoloads and every file that they refer to, nearest first. A root may be given by its uid.
pub(crate) fn loaded_with(project: &Project, roots: &[String]) -> Vec<String> {
    let by_uid = LazyCell::new(|| {
        let texts =
            sources(project, &["tscn", "tres"]).into_iter().filter_map(|(path, file)| Some((read_uid(&file)?, path)));
        let sidecars = sources(project, &["uid"])
            .into_iter()
            .map(|(path, _)| (project.read(&path).trim().to_owned(), path.trim_end_matches(".uid").to_owned()));
        texts.chain(sidecars).collect::<HashMap<_, _>>()
    });
    let mut files = Vec::new();
    let add = |files: &mut Vec<String>, named: &str| {
        let path = if named.starts_with("uid://") { by_uid.get(named).cloned() } else { Some(named.to_owned()) };
        files.extend(path.filter(|path| !files.contains(path)));
    };
    for root in roots.iter().chain(project.settings().texts_under("autoload/").values()) {
        add(&mut files, root.trim_start_matches('*'));
    }
    let mut next = 0;
    while let Some(path) = files.get(next).cloned() {
        next += 1;
        if is_text_resource(&path) {
            let text = Document::parse_head(&project.read(&path)).unwrap_or_default();
            text.dependencies(&path).iter().for_each(|dependency| add(&mut files, &dependency.path));
        }
    }
    files
}

/// Fails if the scene, or a file that it loads, has a merge conflict.
pub(crate) fn check_scene_merged(project: &Project, scene: &str) -> Result<()> {
    let files = loaded_with(project, &[scene.into()]);
    files.iter().filter(|path| is_text_resource(path)).try_for_each(|path| project.check_merged(path))
}

pub(crate) fn is_text_resource(path: &str) -> bool {
    path.ends_with(".tscn") || path.ends_with(".tres")
}
