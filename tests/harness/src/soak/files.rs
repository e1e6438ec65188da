//! What the project's files must hold, worked out with no help from Director.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::Project;

const ROOMS: usize = 24;
const FOLDER: &str = "rooms";
const SETTINGS: &str = "project.godot";
const PALETTE: &str = "rooms/palette.tres";

type Contents = BTreeMap<String, Vec<u8>>;

/// Each file that is edited has the number of its last edit, as `"turn 7"`.
pub(super) struct Files {
    project: Project,
    settled: Contents,
    turn: u32,
}

/// A call, and the files as they are once it has been saved.
pub(super) struct Edit {
    pub(super) tool: &'static str,
    pub(super) arguments: Value,
    changed: Contents,
    /// A file that it makes. Its uid cannot be known, so only its ending is.
    made: Option<(String, String)>,
}

impl Files {
    pub(super) fn lay_out(project: &Project) -> Self {
        for room in (0..ROOMS).map(room) {
            let root = "[node name=\"Room\" type=\"Node2D\"]\neditor_description = \"turn 0\"\n";
            project.write(
                room,
                format!("[gd_scene format=3]\n\n{root}\n[node name=\"Door\" type=\"Area2D\" parent=\".\"]\n"),
            );
        }
        project.write(PALETTE, "[gd_resource type=\"Gradient\" format=3]\n\n[resource]\nresource_name = \"turn 0\"\n");
        project.write(SETTINGS, project.read(SETTINGS) + "\n[soak]\n\nlast=\"turn 0\"\n");
        Self { project: project.clone(), settled: project.files(), turn: 0 }
    }

    pub(super) fn any_scene() -> String {
        room(0)
    }

    pub(super) fn single_edit(&mut self, random: &mut fastrand::Rng) -> Edit {
        self.turn += 1;
        let path = random.choice([room(0), room(1), PALETTE.into(), SETTINGS.into()]).unwrap();
        let (tool, arguments) = self.operation(&path);
        Edit { tool, arguments, changed: self.rewritten([path]), made: None }
    }

    /// Of some scenes, a resource, the settings and now and then a new file, whose uid costs the next start an import.
    pub(super) fn batch(&mut self, random: &mut fastrand::Rng) -> Edit {
        self.turn += 1;
        let paths: Vec<_> = (0..random.usize(2..=ROOMS)).map(room).chain([PALETTE.into(), SETTINGS.into()]).collect();
        let step = |(operation, params)| json!({"operation": operation, "params": params});
        let mut operations: Vec<_> = paths.iter().map(|path| step(self.operation(path))).collect();
        let (made, mark) = (format!("{FOLDER}/made_{}.tres", self.turn), self.mark());
        let creation =
            json!({"resource_path": made, "resource_type": "Gradient", "properties": {"resource_name": mark}});
        let made = Some((made, format!("[resource]\nresource_name = \"{mark}\"\n"))).filter(|_| random.u32(0..4) == 0);
        if made.is_some() {
            operations.insert(random.usize(1..operations.len()), step(("resource_create", creation)));
        }
        Edit { tool: "batch", arguments: json!({"operations": operations}), changed: self.rewritten(paths), made }
    }

    fn mark(&self) -> String {
        format!("turn {}", self.turn)
    }

    fn operation(&self, path: &str) -> (&'static str, Value) {
        let mark = self.mark();
        match path {
            SETTINGS => ("project_settings_set", json!({"settings": {"soak/last": mark}})),
            PALETTE => {
                ("resource_set_properties", json!({"resource_path": path, "properties": {"resource_name": mark}}))
            }
            _ => (
                "node_set_properties",
                json!({"scene_path": path, "node_path": ".", "properties": {"editor_description": mark}}),
            ),
        }
    }

    fn rewritten(&self, paths: impl IntoIterator<Item = String>) -> Contents {
        let rewrite = |path: String| {
            let text = String::from_utf8_lossy(&self.settled[&path]).into_owned();
            let (head, rest) = text.split_once("\"turn ").unwrap();
            (path, format!("{head}\"{}\"{}", self.mark(), rest.split_once('"').unwrap().1).into_bytes())
        };
        paths.into_iter().map(rewrite).collect()
    }

    /// Holds at any moment: each file is wholly old or wholly new. Gives how many of the edit's are new, how many
    /// it has in all, and the files that should not stay.
    fn survey(&self, edit: Option<&Edit>, now: &Contents) -> (usize, usize, Vec<String>) {
        let mut new = 0;
        for (path, old) in &self.settled {
            let found = now.get(path).unwrap_or_else(|| panic!("{path} is gone"));
            let is_new = edit.and_then(|edit| edit.changed.get(path)) == Some(found);
            assert!(is_new || found == old, "{path} is neither old nor new:\n{}", String::from_utf8_lossy(found));
            new += usize::from(is_new);
        }
        let made = edit.and_then(|edit| edit.made.as_ref());
        if let Some((found, (path, ending))) = made.and_then(|made| Some((now.get(&made.0)?, made))) {
            assert!(found.starts_with(b"[gd_resource ") && found.ends_with(ending.as_bytes()), "{path} is not whole");
            new += 1;
        }
        let is_known = |path: &String| self.settled.contains_key(path) || made.is_some_and(|made| made.0 == *path);
        let all = edit.map_or(0, |edit| edit.changed.len() + edit.made.iter().len());
        (new, all, now.keys().filter(|path| !is_known(path)).cloned().collect())
    }

    /// Right after a kill. Gives whether it caught the edit half written.
    pub(super) fn check_whole(&self, edit: &Edit) -> bool {
        let (new, all, strays) = self.survey(Some(edit), &self.project.files());
        (1..all).contains(&new) || !strays.is_empty()
    }

    /// Once the next call has run: all or nothing, all if it was promised, and no other file.
    pub(super) fn settle(&mut self, edit: Option<&Edit>, was_promised: bool) {
        let now = self.project.files();
        let (new, all, strays) = self.survey(edit, &now);
        assert!(new == all || new == 0 && !was_promised, "{new} of the {all} files of an edit are new");
        assert_eq!(strays, [""; 0], "these files were left in the project");
        self.settled = now;
    }

    /// A value that changes when a write begins or, with `landed`, when the first file has been replaced.
    pub(super) fn sign_of_writing(&self, landed: bool) -> impl PartialEq + use<> {
        let path = self.project.root().join(if landed { room(0) } else { FOLDER.into() });
        path.metadata().and_then(|metadata| metadata.modified()).ok()
    }
}

fn room(index: usize) -> String {
    format!("{FOLDER}/room_{index:02}.tscn")
}
