//! Files of the project, however their paths are typed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use godot::classes::{ProjectSettings, ResourceLoader, ResourceUid};
use godot::prelude::*;
use theatre_schema::{Error, ErrorCode, Result, did_you_mean};

/// For each path that the running batch has changed, where its file is until the batch is saved, or why it has none.
pub type Aliases = HashMap<String, Result<String>>;

thread_local! {
    static ALIASES: RefCell<Aliases> = RefCell::default();
}

pub fn set_aliases(aliases: Aliases) {
    ALIASES.set(aliases);
}

/// The `res://` path at which the engine finds a file.
pub fn res_path(typed: &str) -> Result<String> {
    let path = named_path(typed)?;
    ALIASES.with_borrow(|aliases| aliases.get(&path).cloned()).unwrap_or(Ok(path))
}

/// The `res://` form of a path that has it already, is relative or absolute, or is a `uid://`.
pub fn named_path(typed: &str) -> Result<String> {
    let path = typed.trim().replace('\\', "/");
    if path.starts_with("uid://") {
        let uids = ResourceUid::singleton();
        let id = uids.text_to_id(&path);
        if !uids.has_id(id) {
            return Err(Error::new(ErrorCode::FileNotFound, format!("No file has {path}.")));
        }
        return Ok(uids.get_id_path(id).to_string());
    }
    let outside = || {
        Error::invalid(format!("`{typed}` is outside the project."))
            .suggest("Give a path such as res://levels/one.tscn.")
    };
    let local = if Path::new(&path).has_root() { localized(&path) } else { path };
    let relative = local.strip_prefix("res://").unwrap_or(&local);
    let file = relative.split("::").next().unwrap_or_default();
    if local.starts_with('/') || file.contains([':', '\0']) {
        return Err(outside());
    }
    let mut parts = Vec::new();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            _ => parts.push(part),
        }
    }
    let relative = parts.join("/");
    Ok(format!("res://{}", with_case_on_disk(&relative).unwrap_or(relative)))
}

/// Converts an absolute path to `res://`, unless it is outside the project. It may go through a symlink.
fn localized(path: &str) -> String {
    let project = on_disk("res://").canonicalize().ok();
    let folder =
        Path::new(path).ancestors().filter(|folder| project.is_some() && folder.canonicalize().ok() == project).last();
    match folder.and_then(|folder| Path::new(path).strip_prefix(folder).ok()) {
        Some(inside) => format!("res://{}", inside.to_string_lossy().replace('\\', "/")),
        None => ProjectSettings::singleton().localize_path(path).into(),
    }
}

/// Windows and macOS open a file in any letter case, but the editor and an export compare paths as text.
fn with_case_on_disk(relative: &str) -> Option<String> {
    if !cfg!(any(windows, target_os = "macos")) {
        return None;
    }
    let real = on_disk("res://").join(relative).canonicalize().ok()?;
    let real = real.to_string_lossy().replace('\\', "/");
    let tail = real.get(real.len().checked_sub(relative.len())?..)?;
    (tail.to_lowercase() == relative.to_lowercase()).then(|| tail.into())
}

pub fn on_disk(res_path: &str) -> PathBuf {
    String::from(ProjectSettings::singleton().globalize_path(res_path)).into()
}

/// Every entry of the folder that `path` is in.
pub fn siblings(path: &str) -> impl Iterator<Item = String> {
    let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
    let entries = on_disk(folder).read_dir().into_iter().flatten().flatten();
    entries.map(move |entry| format!("{folder}{}", entry.file_name().display()))
}

pub fn file_not_found(path: &str) -> Error {
    let siblings: Vec<_> = siblings(path).collect();
    let files = siblings.iter().map(String::as_str);
    let files = files.filter(|file| !file.ends_with(".import") && !file.ends_with(".uid"));
    Error::new(ErrorCode::FileNotFound, format!("There is no file {path}."))
        .suggest(did_you_mean(path, files).unwrap_or("Paths start at project.godot.".into()))
}

/// The engine's shared copy of a resource.
pub fn load<T: Inherits<Resource>>(typed: &str) -> Result<Gd<T>> {
    let path = res_path(typed)?;
    let mut loader = ResourceLoader::singleton();
    let resource = match loader.get_cached_ref(&path) {
        None if loader.exists(&path) => loader.load(&path),
        None if !on_disk(&path).is_file() => return Err(file_not_found(&path)),
        cached => cached,
    };
    cast_resource(resource.ok_or_else(|| unloadable(&path))?, &path)
}

pub fn cast_resource<T: Inherits<Resource>>(resource: Gd<Resource>, path: &str) -> Result<Gd<T>> {
    let wrong_class = |other: Gd<Resource>| format!("{path} is a {}, not a {}.", other.get_class(), T::class_id());
    resource.try_cast().map_err(|other| Error::invalid(wrong_class(other)))
}

pub fn unloadable(path: &str) -> Error {
    Error::new(ErrorCode::InvalidFile, format!("Godot cannot load {path}."))
        .suggest("project_reload lists the errors in the project's files.")
}
