//! The files that a request works on. Operations change them in memory, through this.

use std::collections::HashSet;
use std::rc::Rc;

use godot::prelude::*;
use theatre_engine::value::{on_disk, res_path, stored_values};
use theatre_schema::{Error, ErrorCode, Replacement, Result, Revision};

use crate::draft::{Draft, Scene, Subject};
use crate::links::Links;
use crate::pending::Pending;
use crate::relocation::Relocations;
use crate::scratch::{self, extension, is_text};
use crate::steps::{Step, Values};
use crate::{disk, files, open_editor, refresh, settings, tree, watchdog};

#[derive(Default)]
pub(crate) struct Transaction {
    /// Whether this is the user's editor, and not a headless one.
    pub interactive: bool,
    /// Whether a failed operation is rolled back alone, and the others are kept.
    pub keep_going: bool,
    pub revisions: Vec<Revision>,
    pub notes: Vec<String>,
    /// Each step, with the index of the draft that it changed. The steps must be dropped before the drafts.
    pub steps: Vec<(usize, Step)>,
    pub drafts: Vec<Draft>,
    /// The `.uid` and `.import` files to write. If two have the same path, the later one counts.
    pub sidecars: Vec<Replacement>,
    pub relocations: Relocations,
    /// The references between files, which are computed when an operation first needs them.
    pub links: Option<Rc<Links>>,
    /// The files that have been edited since `links` was computed.
    pub edited_since_links: HashSet<String>,
    /// The file of the previous request, still loaded.
    pub cached_draft: Option<Draft>,
    pub pending: Pending,
    /// The nodes whose `autoplay` has been set.
    pub autoplaying: Vec<Gd<Node>>,
    /// Whether the editor's audio buses come from a draft, and so have to be reloaded at the end.
    pub has_draft_buses: bool,
    /// The draft that the running operation changes.
    current: usize,
    /// The objects that the running operation has changed, with their former values.
    touched: Vec<(usize, Gd<Object>, Values)>,
    /// The draft that the running operation has replaced, which is restored if the operation fails.
    replaced: Option<(usize, Draft)>,
    /// Scenes with changes that the other drafts cannot see yet.
    unpublished: HashSet<usize>,
    /// Scenes that hold instances of an earlier state of another draft.
    outdated: HashSet<usize>,
}

impl Transaction {
    pub fn new(interactive: bool, keep_going: bool, revisions: Vec<Revision>, cached_draft: Option<Draft>) -> Self {
        let mut transaction = Self::default();
        transaction.interactive = interactive;
        transaction.keep_going = keep_going;
        transaction.revisions = revisions;
        transaction.cached_draft = cached_draft;
        transaction
    }

    /// Runs one operation, and rolls it back unless it succeeds.
    pub fn attempt(&mut self, operation: impl FnOnce(&mut Self) -> bool) -> bool {
        let (steps, drafts) = (self.steps.len(), self.drafts.len());
        let (notes, published, sidecars) = (self.notes.len(), self.pending.count(), self.sidecars.len());
        let succeeded = operation(self);
        self.record_touched();
        let replaced = self.replaced.take();
        if !succeeded {
            self.rewind(steps);
            replaced.into_iter().for_each(|(index, draft)| self.drafts[index] = draft);
            self.sidecars.truncate(sidecars);
            self.notes.truncate(notes);
            self.drafts.truncate(drafts);
            self.pending.withdraw(published);
            self.links = None;
            self.unpublished = (0..drafts).filter(|at| self.drafts[*at].edited).collect();
        }
        succeeded
    }

    pub fn rewind(&mut self, steps: usize) {
        for (_, mut step) in self.steps.drain(steps..).rev() {
            step.apply(false);
        }
    }

    pub fn apply(&mut self, mut step: Step) {
        self.record_touched();
        if matches!(step, Step::Name(..)) || step.moves_a_node() {
            self.drafts[self.current].note_paths();
        }
        step.apply(true);
        self.steps.push((self.current, step));
    }

    /// Call this before any change to the properties of `object`, so that the change can be undone.
    pub fn touch<T: Inherits<Object>>(&mut self, object: &Gd<T>) {
        let object = object.clone().upcast::<Object>();
        // Any other draft is simply thrown away when something fails.
        let reversible = self.keep_going || self.drafts[self.current].live_root().is_some();
        if reversible && self.touched.iter().all(|(_, known, _)| *known != object) {
            let values = stored_values(&object);
            self.touched.push((self.current, object, values));
        }
    }

    fn record_touched(&mut self) {
        let touched = self.touched.drain(..);
        let steps = touched.map(|(draft, object, before)| (draft, Step::values(object, before)));
        self.steps.extend(steps);
    }

    pub fn current(&mut self) -> &mut Draft {
        &mut self.drafts[self.current]
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.drafts.iter().position(|draft| draft.path == path)
    }

    /// Whether the file is on disk, or an earlier operation has created it.
    pub fn has_file(&self, path: &str) -> bool {
        on_disk(path).exists() || self.position(path).is_some()
    }

    /// Makes later loads see the changes in every scene but `except`.
    pub fn publish_scenes(&mut self, except: Option<usize>) -> Result<()> {
        let changed = self.unpublished.extract_if(|index| Some(*index) != except);
        for index in changed.collect::<Vec<_>>() {
            let Draft { path, subject: subject @ Subject::Scene(_), .. } = &self.drafts[index] else { continue };
            self.pending.publish(path, subject.resource()?);
            let users = self.drafts.iter().enumerate();
            let users = users.filter(|(at, draft)| *at != index && instances(draft, path));
            self.outdated.extend(users.map(|(at, _)| at));
        }
        Ok(())
    }

    fn open(&mut self, typed: &str) -> Result<&mut Draft> {
        let path = res_path(typed)?;
        watchdog::set_current_file(&path);
        let known = self.position(&path);
        self.publish_scenes(known)?;
        self.current = known.unwrap_or(self.drafts.len());
        match known {
            None => {
                let draft = self.load(&path)?;
                self.drafts.push(draft);
            }
            Some(index) if self.outdated.remove(&index) => self.reload_current()?,
            Some(_) => {}
        }
        Ok(self.current())
    }

    fn load(&mut self, path: &str) -> Result<Draft> {
        let bytes = scratch::read(path)?;
        let fresh =
            |cached_draft: &mut Draft| cached_draft.path == path && cached_draft.on_disk.as_ref() == Some(&bytes);
        let (subject, original) = if path == settings::PATH {
            (Subject::Settings, Some(scratch::parse(path, &bytes)?))
        } else if let Some(root) = open_editor::root_of(path).filter(|_| self.interactive) {
            let text = if is_text(path) { Some(scratch::parse(path, &bytes)?) } else { None };
            (Subject::Scene(Scene::new(root, true)), text)
        } else if let Some(cached_draft) = self.cached_draft.take_if(fresh).filter(|_| self.pending.count() == 0) {
            return Ok(cached_draft);
        } else {
            let (resource, text) = scratch::load_copy(path, &bytes)?;
            (Subject::of(resource)?, text)
        };
        let mut draft = Draft::new(path, Some(bytes), subject);
        draft.original = original;
        Ok(draft)
    }

    fn reload_current(&mut self) -> Result<()> {
        let uids = self.uids();
        let draft = &mut self.drafts[self.current];
        if draft.live_root().is_none() {
            let edited = draft.edited;
            draft.begin_edit()?;
            let rendering = draft.render(&uids)?;
            self.sidecars.extend(rendering.sidecars);
            if let Some(mut reloaded) = rendering.reloaded {
                reloaded.on_disk = draft.on_disk.take();
                reloaded.uid = draft.uid.clone();
                *draft = reloaded;
            }
            draft.edited = edited;
        }
        Ok(())
    }

    pub fn uids(&self) -> Vec<(String, String)> {
        let named = self.drafts.iter().filter(|draft| !draft.uid.is_empty());
        named.map(|draft| (draft.path.clone(), draft.uid.clone())).collect()
    }

    /// Opens a scene or resource that is about to change.
    pub fn edit(&mut self, typed: &str) -> Result<&mut Draft> {
        let draft = self.open(typed)?;
        if !draft.edited {
            disk::check_writable(&draft.path)?;
            if files::is_imported(&draft.path)
                || matches!(extension(&draft.path).as_str(), "gd" | "cs" | "gdshader" | "json")
            {
                return Err(Error::invalid(format!("{} is not a file that Godot saves.", draft.path))
                    .suggest("Edit a scene that inherits it, or a copy from resource_duplicate."));
            }
        }
        draft.begin_edit()?;
        Ok(self.changing())
    }

    fn changing(&mut self) -> &mut Draft {
        self.unpublished.insert(self.current);
        self.edited_since_links.insert(self.drafts[self.current].path.clone());
        self.current()
    }

    /// Replaces the current draft. The former one is restored if the operation fails.
    pub fn replace_current(&mut self, draft: Draft) {
        self.record_touched();
        let former = std::mem::replace(&mut self.drafts[self.current], draft);
        self.replaced = Some((self.current, former));
    }

    pub fn read_scene(&mut self, typed: &str) -> Result<Gd<Node>> {
        Ok(self.open(typed)?.scene()?.root.clone())
    }

    pub fn edit_scene(&mut self, typed: &str) -> Result<Gd<Node>> {
        Ok(self.edit(typed)?.scene()?.root.clone())
    }

    /// The root of a scene, and a node of it whose changes will be stored.
    pub fn edit_node(&mut self, scene: &str, node: &str) -> Result<(Gd<Node>, Gd<Node>)> {
        let root = self.edit_scene(scene)?;
        let node = tree::find(&root, node)?;
        self.make_editable(&root, &node);
        Ok((root, node))
    }

    /// Turns on "Editable Children" for each instance that `node` is inside of.
    pub fn make_editable(&mut self, root: &Gd<Node>, node: &Gd<Node>) {
        let owners = std::iter::successors(node.get_owner(), |owner| owner.get_owner());
        for instance in owners.take_while(|owner| node != root && owner != root) {
            if !root.is_editable_instance(&instance) {
                self.apply(Step::Editable(root.clone(), instance));
            }
        }
    }

    pub fn edit_resource(&mut self, typed: &str) -> Result<Gd<Resource>> {
        let interactive = self.interactive;
        let first = !self.open(typed)?.edited;
        let Draft { path, subject, .. } = self.edit(typed)?;
        let Subject::Resource(resource) = subject else {
            return Err(Error::invalid(format!("{path} is not a resource file."))
                .suggest("The node and project tools edit scenes and settings."));
        };
        let (path, resource) = (path.clone(), resource.clone());
        if first {
            if interactive {
                refuse_unsaved(&path, &resource)?;
            }
            self.pending.publish(&path, resource.clone());
        }
        Ok(resource)
    }

    /// Starts a file that will hold `subject`.
    pub fn create(&mut self, typed: &str, subject: Subject, overwrite: bool) -> Result<&Draft> {
        let path = res_path(typed)?;
        let (text, binary) = if matches!(subject, Subject::Scene(_)) { ("tscn", "scn") } else { ("tres", "res") };
        if ![text, binary].contains(&extension(&path).as_str()) {
            return Err(Error::invalid(format!("{path} has to end in .{text} or .{binary}.")));
        }
        disk::check_writable(&path)?;
        if self.relocations.place(&path) != path {
            let message = format!("An earlier step has moved a file to or from `{typed}`.");
            return Err(Error::new(ErrorCode::Conflict, message).suggest("Make the new file in another call."));
        }
        let (exists, known) = (on_disk(&path).exists(), self.position(&path));
        if !overwrite && (exists || known.is_some()) {
            return Err(Error::new(ErrorCode::Conflict, format!("{path} exists already."))
                .suggest("Pass overwrite: true to replace it."));
        }
        if self.interactive && open_editor::root_of(&path).is_some() {
            return Err(Error::new(ErrorCode::Conflict, format!("{path} is open in the editor."))
                .suggest("Have it closed there first, or edit its nodes."));
        }
        if self.interactive && exists && matches!(subject, Subject::Resource(_)) && known.is_none() {
            refuse_unsaved(&path, &scratch::load_file(&path)?)?;
        }
        if let Subject::Resource(resource) = &subject {
            self.pending.publish(&path, resource.clone());
        }
        let on_disk = if exists { Some(scratch::read(&path)?) } else { None };
        let mut draft = Draft::new(&path, on_disk, subject);
        draft.uid = self.pending.existing_or_new_uid(&path, exists);
        draft.edited = true;
        self.current = known.unwrap_or(self.drafts.len());
        match known {
            Some(_) => self.replace_current(draft),
            None => self.drafts.push(draft),
        }
        Ok(self.changing())
    }

    /// A file as this request has left it so far, for reading or copying.
    pub fn snapshot(&mut self, typed: &str) -> Result<Gd<Resource>> {
        let path = res_path(typed)?;
        let open = open_editor::root_of(&path).filter(|_| self.interactive);
        match (self.position(&path), open) {
            (Some(index), _) => self.drafts[index].subject.resource(),
            (None, Some(root)) => Ok(scratch::pack(&root)?.upcast()),
            (None, None) => {
                self.publish_scenes(None)?;
                scratch::load_file(&path)
            }
        }
    }
}

fn instances(draft: &Draft, path: &str) -> bool {
    let Subject::Scene(scene) = &draft.subject else { return false };
    let mut listed = draft.original.iter().flat_map(|text| text.dependencies(&draft.path));
    listed.any(|dependency| dependency.path == path)
        || (tree::descendants(&scene.root).iter()).any(|node| node.get_scene_file_path() == path)
}

fn refuse_unsaved(path: &str, on_disk: &Gd<Resource>) -> Result<()> {
    if refresh::differs_in_editor(path, on_disk)? {
        return Err(open_editor::unsaved(path));
    }
    Ok(())
}
