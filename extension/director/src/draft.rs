//! One file while it is being edited, and the checked contents that it ends up with.

use std::collections::HashSet;
use std::iter::successors;

use godot::classes::packed_scene::GenEditState;
use godot::classes::{ResourceLoader, ResourceUid};
use godot::prelude::*;
use theatre_engine::value::load;
use theatre_schema::{Error, ErrorCode, Replacement, Result};
use theatre_text::{Content, Document, Granularity, Holder, Moves, Place, Use, merge, unified_diff};

use crate::scratch::{self, is_text};
use crate::{compression, files, settings, stored, tree};

pub(crate) enum Subject {
    Scene(Scene),
    Resource(Gd<Resource>),
    Settings,
}

pub(crate) struct Scene {
    pub root: Gd<Node>,
    /// Whether the user has this tree open in the editor, in which case it must not be freed.
    pub live: bool,
    inherited: Option<HashSet<String>>,
}

impl Scene {
    pub fn new(root: Gd<Node>, live: bool) -> Self {
        Self { root, live, inherited: None }
    }

    pub fn instantiate(packed: &Gd<PackedScene>, state: GenEditState) -> Result<Self> {
        Ok(Self::new(scratch::instantiate(packed, state)?, false))
    }

    /// Whether the node at `path` comes from a scene that this one inherits.
    pub fn inherits(&mut self, path: &str) -> Result<bool> {
        if self.inherited.is_none() {
            let packed_state = scratch::pack(&self.root)?.get_state();
            let bases = successors(packed_state, |state| state.get_base_scene_state()).skip(1);
            self.inherited = Some(bases.flat_map(stored::node_paths).collect());
        }
        Ok(self.inherited.iter().any(|paths| paths.contains(path)))
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if !self.live {
            self.root.clone().free();
        }
    }
}

impl Subject {
    pub fn of(resource: Gd<Resource>) -> Result<Self> {
        Ok(match resource.try_cast::<PackedScene>() {
            Ok(packed) => Self::Scene(Scene::instantiate(&packed, GenEditState::MAIN)?),
            Err(resource) => Self::Resource(resource),
        })
    }

    pub fn resource(&self) -> Result<Gd<Resource>> {
        match self {
            Self::Scene(scene) => Ok(scratch::pack(&scene.root)?.upcast()),
            Self::Resource(resource) => Ok(resource.clone()),
            Self::Settings => Err(Error::invalid("project.godot is not a resource.")),
        }
    }

    fn text(&self) -> Result<Document> {
        match self {
            Self::Settings => settings::text(),
            _ => scratch::serialize(&self.resource()?),
        }
    }
}

/// The engine's text for the subject before the edit, and the path that each node had then.
struct Base {
    text: Document,
    paths: Vec<(Gd<Node>, String)>,
}

pub(crate) struct Draft {
    pub path: String,
    /// What the file held when it was read.
    pub on_disk: Option<Vec<u8>>,
    pub subject: Subject,
    /// The file's uid, or empty if it has none.
    pub uid: String,
    /// The text that the edit is merged into. A new or binary file has none, and is written whole.
    pub original: Option<Document>,
    base: Option<Base>,
    pub edited: bool,
}

#[derive(Default)]
pub(crate) struct Rendering {
    pub bytes: Vec<u8>,
    pub diff: String,
    pub notes: Vec<String>,
    /// The file as it loads from these bytes, ready for another edit.
    pub reloaded: Option<Draft>,
    /// The `.uid` files of the scripts and shaders that the file has begun to use.
    pub sidecars: Vec<Replacement>,
}

impl Draft {
    pub fn new(path: &str, on_disk: Option<Vec<u8>>, subject: Subject) -> Self {
        Self { path: path.to_owned(), on_disk, subject, uid: String::new(), original: None, base: None, edited: false }
    }

    pub fn scene(&mut self) -> Result<&mut Scene> {
        match &mut self.subject {
            Subject::Scene(scene) => Ok(scene),
            _ => Err(Error::invalid(format!("{} is not a scene.", self.path))),
        }
    }

    pub fn live_root(&self) -> Option<Gd<Node>> {
        match &self.subject {
            Subject::Scene(scene) if scene.live => Some(scene.root.clone()),
            _ => None,
        }
    }

    /// Call this before the first change to the subject.
    pub fn begin_edit(&mut self) -> Result<()> {
        if self.base.is_none() && !self.edited {
            self.set_base(self.subject.text()?);
        }
        self.edited = true;
        Ok(())
    }

    fn set_base(&mut self, text: Document) {
        self.base = Some(Base { text, paths: Vec::new() });
    }

    /// Call this before a node is renamed, moved or removed.
    pub fn note_paths(&mut self) {
        if let (Some(base), Subject::Scene(scene)) = (&mut self.base, &self.subject)
            && base.paths.is_empty()
        {
            let placed = |node: Gd<Node>| (node.clone(), tree::path_of(&scene.root, &node));
            base.paths = tree::scene_nodes(&scene.root).into_iter().map(placed).collect();
        }
    }

    /// The file's references to other files that fail to load. Nodes have the paths that they have on disk.
    pub fn unloaded(&self) -> Vec<Use> {
        self.original.iter().flat_map(|text| find_unloaded_uses(text, &self.path)).collect()
    }

    /// Finds a node of the file, which may have been renamed or moved since.
    pub fn follow(&self, holder: &Holder) -> Option<Gd<Node>> {
        let (Holder::Node(path), Subject::Scene(scene)) = (holder, &self.subject) else { return None };
        scene.root.get_node_or_null(&self.moves().follow(path)?)
    }

    /// Records that a property was set to null. If its old value failed to load, the engine would see no change.
    pub fn note_set(&mut self, object: &Gd<Object>, name: &str) {
        if !object.get(name).is_nil() {
            return;
        }
        let is_it = |holder: &Holder| match (holder, &self.subject) {
            (Holder::Main, Subject::Resource(main)) => main.instance_id() == object.instance_id(),
            (Holder::SubResource(id), _) => {
                object.clone().try_cast::<Resource>().is_ok_and(|it| it.get_scene_unique_id() == id.as_str())
            }
            _ => self.follow(holder).is_some_and(|node| node.instance_id() == object.instance_id()),
        };
        let found = self.unloaded().into_iter().find(|used| used.key == name && used.is_direct && is_it(&used.holder));
        if let (Some(used), Some(base), Some(original)) = (found, &mut self.base, &self.original) {
            base.text.restore_value(original, &used.holder, name);
        }
    }

    fn moves(&self) -> Moves {
        let (Some(base), Subject::Scene(Scene { root, .. })) = (&self.base, &self.subject) else {
            return Moves::default();
        };
        let moves = base.paths.iter().map(|(node, old)| {
            let present = node.is_instance_valid() && tree::contains(root, node);
            (old.clone(), if present { Some(tree::path_of(root, node)) } else { None })
        });
        Moves(moves.filter(|(old, new)| new.as_ref() != Some(old)).collect())
    }

    /// `uids` holds the path and uid of each file that is written together with this one.
    pub fn render(&self, uids: &[(String, String)]) -> Result<Rendering> {
        if !is_text(&self.path) {
            return self.render_binary();
        }
        let mut edited = self.subject.text()?;
        for (path, uid) in uids {
            edited.supply_uid(path, uid);
        }
        let known = self.original.as_ref().map(|text| text.dependencies(&self.path)).unwrap_or_default();
        let is_known = |path: &str| known.iter().any(|dependency| dependency.path == path);
        edited.drop_uids(|path| is_known(path) && files::lacks_sidecar(path));
        let new = edited.dependencies(&self.path).into_iter().filter(|used| files::lacks_sidecar(&used.path));
        let sidecars = new.filter_map(|used| Some(files::uid_file(&used.path, &used.uid?))).collect();
        Ok(Rendering { sidecars, ..self.render_text(edited)? })
    }

    fn render_text(&self, edited: Document) -> Result<Rendering> {
        let (Some(original), Some(base)) = (&self.original, &self.base) else {
            let mut whole = edited.clone();
            whole.set_uid(&self.uid);
            return self.verified(whole, &edited)?.map_err(|at| self.verification_error(&at));
        };
        let moves = self.moves();
        let attempt = |granularity| {
            let mut merged = merge(original, &base.text, &edited, &self.path, &moves, granularity);
            if original.uid().is_none() && !self.uid.is_empty() {
                merged.set_uid(&self.uid);
            }
            self.verified(merged, &edited)
        };
        match attempt(Granularity::Keys) {
            Ok(Ok(rendering)) => Ok(rendering),
            _ => attempt(Granularity::Sections)?.map_err(|place| self.verification_error(&place)),
        }
    }

    /// Loads `merged` back, and returns the first place where it differs from the engine's own save.
    fn verified(&self, merged: Document, edited: &Document) -> Result<Result<Rendering, Place>> {
        let text = merged.text();
        let before = String::from_utf8_lossy(self.on_disk.as_deref().unwrap_or_default());
        let mut rendering =
            Rendering { diff: unified_diff(&before, &text), bytes: text.into_bytes(), ..Rendering::default() };
        if let (Subject::Settings, Some(base)) = (&self.subject, &self.base) {
            return Ok(settings::verify(&merged, &base.text, edited)?.map_or(Ok(rendering), Err));
        }
        let reload = |text: &Document| -> Result<_> {
            let subject = Subject::of(scratch::load_text(&self.path, text)?)?;
            Ok((subject.text()?, subject))
        };
        let (again, subject) = reload(&merged)?;
        let (expected, actual) = (Content::of(edited), Content::of(&again));
        if expected != actual {
            // Loading can itself change a value, as a tool script does. The merge is not at fault for that.
            let reloaded = Content::of(&reload(edited)?.0);
            let base = self.base.as_ref().map(|base| Content::of(&base.text));
            let mut wrong = expected.differences(&actual);
            // An open scene differs from its file by what the editor previews, such as an animation.
            if let (Some(base), Some(original), Some(_)) = (&base, &self.original, self.live_root()) {
                let previewed = base.differences(&Content::of(&reload(original)?.0));
                let (touched, moved) = (base.differences(&expected), !self.moves().0.is_empty());
                let is_preview = |at: &Place| {
                    if moved {
                        previewed.iter().any(|(_, key)| *key == at.1)
                    } else {
                        previewed.contains(at) && !touched.contains(at)
                    }
                };
                wrong.retain(|at| !is_preview(at));
            }
            if let Some(place) = wrong.difference(&expected.differences(&reloaded)).next() {
                return Ok(Err(place.clone()));
            }
            let touched = base.map(|base| base.differences(&expected));
            let altered = wrong.iter().filter(|at| touched.as_ref().is_none_or(|t| t.contains(at)));
            let is_node_name = |(section, key): &&Place| key == "name" && section.starts_with("node ");
            if let Some((section, _)) = altered.clone().find(is_node_name) {
                let message = format!("Godot would drop {section} when it loads {}.", self.path);
                return Err(Error::new(ErrorCode::InvalidFile, message)
                    .suggest("Nothing was written. project_reload lists the errors in the project's files."));
            }
            let note =
                |(section, key): &Place| format!("Godot changes `{key}` of {section} when it loads {}.", self.path);
            rendering.notes = altered.take(3).map(note).collect();
        }
        let mut reloaded = Self::new(&self.path, Some(rendering.bytes.clone()), subject);
        reloaded.original = Some(merged);
        reloaded.set_base(again);
        rendering.reloaded = Some(reloaded);
        Ok(Ok(rendering))
    }

    /// Reloads the scene with another class for one node, because Godot cannot change a node's class in place.
    pub fn retyped(&self, rendering: &Rendering, node_path: &str, class: &str) -> Result<Self> {
        let has_text = is_text(&self.path);
        let mut text = if has_text { scratch::parse(&self.path, &rendering.bytes)? } else { self.subject.text()? };
        text.set_node_type(node_path, class);
        let text_path = if has_text { self.path.clone() } else { format!("{}.tscn", self.path) };
        let mut draft =
            Self::new(&self.path, self.on_disk.clone(), Subject::of(scratch::load_text(&text_path, &text)?)?);
        (draft.uid, draft.edited) = (self.uid.clone(), true);
        if has_text {
            draft.set_base(draft.subject.text()?);
            draft.original = Some(text);
        } else if let Some(base) = &self.base {
            draft.set_base(base.text.clone());
        }
        Ok(draft)
    }

    /// The edit as a diff of the engine's own text, for a file that is binary or has unsaved changes.
    pub fn preview(&self) -> Result<String> {
        let edited = self.subject.text()?;
        let Some(Base { text: base, .. }) = &self.base else {
            return Ok(unified_diff("", &edited.text()));
        };
        let merged = merge(base, base, &edited, &self.path, &self.moves(), Granularity::Keys);
        Ok(unified_diff(&base.text(), &merged.text()))
    }

    fn render_binary(&self) -> Result<Rendering> {
        let diff = self.preview()?;
        let id = match self.uid.as_str() {
            "" => ResourceLoader::singleton().get_resource_uid(&self.path),
            uid => ResourceUid::singleton().text_to_id(uid),
        };
        let is_compressed = self.on_disk.as_deref().is_some_and(compression::is_compressed);
        let bytes = scratch::save_binary(&self.subject.resource()?, &self.path, id, is_compressed)?;
        Subject::of(scratch::load_bytes(&self.path, &bytes)?)?;
        let bytes = self.on_disk.clone().filter(|_| diff.is_empty()).unwrap_or(bytes);
        Ok(Rendering { bytes, diff, ..Rendering::default() })
    }

    fn verification_error(&self, (section, key): &Place) -> Error {
        let path = &self.path;
        let message = format!("After this edit, `{key}` of {section} would not load from {path}.");
        Error::new(ErrorCode::InvalidFile, message)
            .suggest("Nothing was written. Save the file once in the Godot editor, and try again.")
    }
}

pub(crate) fn find_unloaded_uses(text: &Document, path: &str) -> Vec<Use> {
    text.uses(path, |file| load::<Resource>(file).is_err())
}

/// The error for a copy that would lack what `used` refers to.
pub(crate) fn incomplete_copy(of: &str, used: &Use) -> Error {
    let message = format!("A copy of {of} would lose its `{}`, since {} does not load.", used.key, used.file);
    Error::new(ErrorCode::InvalidFile, message)
        .suggest("Restore or fix that file first, or set the property to another value.")
}
