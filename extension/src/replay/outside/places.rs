//! Gives each path a name that is the same in a run and in its replay, although they run from different folders.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use godot::classes::{Os, ProjectSettings};
use godot::global::var_to_bytes;
use godot::prelude::*;
use theatre_schema::OutsideRead;
use theatre_schema::launch::Isolation;
use theatre_storage::isolation::CopyDir;
use theatre_storage::store::compute_digest;

pub(super) const RES: &str = "res://";
/// This replaces the colon of a Windows drive, which a file's name cannot contain.
const COLON: &str = "%3A";

#[derive(Default)]
pub(super) struct Places {
    /// The user's own project.
    pub(super) project: PathBuf,
    pub(super) copy: Option<CopyDir>,
    /// The prefix of each name, and the folder that it stands for.
    roots: Vec<(&'static str, String)>,
    /// The names that the recorded run gave to absolute paths.
    recorded_names: HashMap<String, String>,
}

pub(super) struct Place {
    pub(super) name: String,
    pub(super) path: PathBuf,
    /// The path as the game gave it, if that was absolute and the name is not.
    pub(super) absolute_path: String,
}

impl Places {
    pub(super) fn new(project: PathBuf, isolation: Option<&Isolation>, recorded: &[OutsideRead]) -> Self {
        let folders = [("user://", "user://".into()), (RES, RES.into()), ("temp://", Os::singleton().get_temp_dir())];
        let renamed = recorded.iter().filter(|read| !read.absolute_path.is_empty());
        let copy = isolation.map(CopyDir::of);
        // An earlier replay may have used this copy.
        copy.iter().map(stand_ins).filter(|folder| folder.exists()).for_each(|folder| _ = fs::remove_dir_all(folder));
        Self {
            project,
            copy,
            roots: folders.into_iter().map(|(prefix, folder)| (prefix, globalized(&folder))).collect(),
            recorded_names: renamed.map(|read| (read.absolute_path.clone(), read.subject.clone())).collect(),
        }
    }

    /// A relative path starts from `folder`. Returns `None` if the path is not in the file system, as with `uid://`.
    pub(super) fn find(&self, folder: &GString, typed: &GString) -> Option<Place> {
        let whole = if typed.is_absolute_path() { typed.clone() } else { folder.path_join(typed) };
        let scheme = whole.to_string().split_once("://").map(|(scheme, _)| scheme.to_owned());
        if scheme.as_ref().is_some_and(|scheme| scheme != "res" && scheme != "user") {
            return None;
        }
        let global = globalized(&whole);
        let original = self.original(&global).unwrap_or_else(|| global.clone());
        let name = self.recorded_names.get(&original).cloned().unwrap_or_else(|| self.name(&original));
        let absolute_path = if scheme.is_none() && name != original { original } else { String::new() };
        Some(Place { name, path: global.into(), absolute_path })
    }

    fn name(&self, global: &str) -> String {
        let within = |(prefix, root): &(&str, String)| {
            let rest = global.strip_prefix(root.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(format!("{prefix}{}", rest.trim_start_matches('/')))
        };
        self.roots.iter().find_map(within).unwrap_or_else(|| global.into())
    }

    /// Returns the real path that `global` stands for, if it lies beside a private copy's `res://` or among the
    /// stand-ins, which are the recorded versions of files outside the copy.
    fn original(&self, global: &str) -> Option<String> {
        let copy = self.copy.as_ref()?;
        if let Ok(rest) = Path::new(global).strip_prefix(stand_ins(copy)) {
            let rest = rest.to_str()?;
            return Some(if rest.contains(COLON) { rest.replacen(COLON, ":", 1) } else { format!("/{rest}") });
        }
        let beside = copy.relative(global.as_ref()).filter(|name| name.starts_with("../"))?;
        Some(globalized(&self.project.join(beside).to_str()?.into()))
    }

    /// Where a replay may put the recorded version of a file. That is the file itself only within its private copy.
    pub(super) fn writable(&self, path: &Path) -> Option<PathBuf> {
        let copy = self.copy.as_ref()?;
        if path.starts_with(&copy.path) {
            return Some(path.into());
        }
        let name = path.to_str()?.trim_start_matches('/').replace(':', COLON);
        (!name.split('/').any(|part| part == "..")).then(|| stand_ins(copy).join(name))
    }

    /// A digest of a call's arguments that does not depend on the folder from which the game runs.
    pub(super) fn digest(&self, arguments: &[Variant]) -> String {
        let bytes = |argument: &Variant| match argument.get_type() {
            VariantType::PACKED_BYTE_ARRAY => var_to_bytes(argument).to_vec(),
            _ => self.without_roots(argument.to_string()).into_bytes(),
        };
        compute_digest(&arguments.iter().map(bytes).collect::<Vec<_>>().join(&0))
    }

    pub(super) fn without_roots(&self, text: String) -> String {
        self.roots.iter().take(2).fold(text, |text, (prefix, root)| text.replace(root, prefix))
    }
}

/// The folder in which a replay has the recorded versions of files outside its copy.
fn stand_ins(copy: &CopyDir) -> PathBuf {
    copy.path.join("recorded")
}

fn globalized(path: &GString) -> String {
    ProjectSettings::singleton().globalize_path(path).simplify_path().to_string()
}
