//! Symbolic links inside the project.

use std::path::{Component, Path, PathBuf};

use theatre_engine::value::on_disk;

fn root() -> Option<PathBuf> {
    on_disk("res://").canonicalize().ok()
}

fn in_project(path: &Path) -> Option<String> {
    let inside = path.strip_prefix(root()?).ok()?.to_str()?.replace('\\', "/");
    Some(format!("res://{inside}"))
}

/// The path with all symlinks resolved, if that is in the project.
pub(crate) fn real_path(path: &str) -> Option<String> {
    in_project(&on_disk(path).canonicalize().ok()?)
}

/// Like `real_path`, but a symlink at the end of the path is not resolved.
pub(crate) fn in_real_folder(path: &str) -> Option<String> {
    let file = on_disk(path);
    in_project(&file.parent()?.canonicalize().ok()?.join(file.file_name()?))
}

/// The path that the link at `path` holds. `None` for any other file.
pub(crate) fn contents(path: &str) -> Option<String> {
    on_disk(path).read_link().ok()?.to_str().map(String::from)
}

fn absolute_target(link: &str) -> Option<PathBuf> {
    let target = on_disk(link).parent()?.join(contents(link)?);
    match target.file_name() {
        Some(name) => Some(target.parent()?.canonicalize().ok()?.join(name)),
        None => target.canonicalize().ok(),
    }
}

/// The direct target of a symlink, if that is in the project.
pub(crate) fn target(link: &str) -> Option<String> {
    in_project(&absolute_target(link)?)
}

/// The path that a symlink must hold once `place` has moved each file. `None` if the symlink is broken.
pub(crate) fn contents_after(link: &str, place: impl Fn(&str) -> String) -> Option<String> {
    let (root, target, held) = (root()?, absolute_target(link)?, contents(link)?);
    let placed =
        |path: &str| place(path).trim_start_matches("res://").split('/').fold(root.clone(), |it, name| it.join(name));
    let new_target = in_project(&target).map_or(target.clone(), |target| placed(&target));
    let is_absolute = Path::new(&held).is_absolute();
    if new_target == target && (is_absolute || place(link) == link) {
        return Some(held);
    }
    let new_link = placed(link);
    let folder = new_link.parent()?;
    let shared = folder.components().zip(new_target.components()).take_while(|(a, b)| a == b).count();
    let new_path =
        folder.components().skip(shared).map(|_| Component::ParentDir).chain(new_target.components().skip(shared));
    let new_path: PathBuf = if is_absolute { new_target.clone() } else { new_path.collect() };
    new_path.to_str().map(|new_path| if new_path.is_empty() { ".".into() } else { new_path.into() })
}
