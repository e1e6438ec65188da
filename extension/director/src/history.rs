//! Director's edits in the undo history of the user's editor.

use godot::classes::EditorInterface;
use godot::prelude::*;
use theatre_schema::{LoggedWrite, Replacement};

use crate::relocation::Move;
use crate::steps::Step;
use crate::{disk, refresh};

/// One entry of the undo history.
#[derive(GodotClass, Default)]
#[class(no_init, tool, internal, rename = TheatreEdit)]
pub(crate) struct Edit {
    /// The open scene that `steps` changed.
    pub root: Option<Gd<Node>>,
    pub steps: Vec<Step>,
    /// Files that are not open as scenes.
    pub files: Vec<Replacement>,
    /// The moves among `files`.
    pub moves: Vec<Move>,
    pub title: String,
}

#[godot_api]
impl Edit {
    #[func]
    fn play(&mut self, forward: bool) {
        let files = if forward { self.files.clone() } else { self.files.iter().map(Replacement::reversed).collect() };
        let turned = |(from, to): Move| if forward { (from, to) } else { (to, from) };
        let moves: Vec<_> = self.moves.iter().cloned().map(turned).collect();
        match disk::write(LoggedWrite { files: files.clone(), ..LoggedWrite::default() }, &moves) {
            Ok(()) => drop(refresh::after_write(&files, &moves, true)),
            Err(error) => godot_warn!("Director: {error}"),
        }
        if forward {
            self.steps.iter_mut().for_each(|step| step.apply(true));
        } else {
            self.steps.iter_mut().rev().for_each(|step| step.apply(false));
        }
        if self.root.is_some() {
            EditorInterface::singleton().mark_scene_as_unsaved();
        }
    }
}

/// Edits waiting to enter the undo history, which accepts an edit only for the active scene. The user cannot change
/// another scene without activating it first.
#[derive(Default)]
pub(crate) struct History(Vec<Edit>);

impl History {
    pub fn add(&mut self, edits: Vec<Edit>, title: &str) {
        self.0.extend(edits.into_iter().map(|edit| Edit { title: title.into(), ..edit }));
    }

    pub fn flush(&mut self) {
        if self.0.is_empty() {
            return;
        }
        let editor = EditorInterface::singleton();
        let Some(mut history) = editor.get_editor_undo_redo() else { return };
        self.0.retain(|edit| edit.root.as_ref().is_none_or(Gd::is_instance_valid));
        let front = editor.get_edited_scene_root();
        for edit in self.0.extract_if(.., |edit| edit.root.is_none() || edit.root == front) {
            let context = match &edit.root {
                Some(root) => root.clone().upcast::<Object>(),
                None => editor.clone().upcast(),
            };
            // The edit was saved, unless the scene is marked as unsaved already.
            let action = history.create_action_ex(&edit.title);
            action.custom_context(&context).mark_unsaved(false).done();
            history.force_fixed_history();
            let edit = Gd::from_object(edit);
            history.add_do_method(&edit, "play", &[true.to_variant()]);
            history.add_undo_method(&edit, "play", &[false.to_variant()]);
            history.commit_action_ex().execute(false).done();
        }
    }
}
