//! Brings a private copy up to date with the project. Files are compared by size and time, so none is read.

use std::fs::{self, File};
use std::path::PathBuf;
use std::{io, thread};

use rayon::prelude::*;
use theatre_storage::files::replace_file;
use theatre_storage::isolation::{CopyDir, copy_with_time};
use walkdir::WalkDir;

use super::shared_files::SharedFiles;
use super::wanted::{Item, Tree, wanted};
use crate::project::Project;

/// A smaller file is not worth sharing among the copies.
const SHARED_FROM_BYTES: u64 = 64 << 10;

pub(super) struct Mirror<'a> {
    pub(super) project: &'a Project,
    pub(super) copy: &'a CopyDir,
    pub(super) is_supervised: bool,
}

/// The manifest lists the project's files as they were at the last update. If it is missing, the next update discards
/// every change that games made in the copy.
pub(super) fn manifest_file(copy: &CopyDir) -> PathBuf {
    copy.path.join("manifest")
}

impl Mirror<'_> {
    /// Updates the copy. With `keeps_saves`, a file that a game has written or deleted is left that way until it
    /// changes in the project. Returns the names of those files.
    pub(super) fn update(&self, keeps_saves: bool) -> io::Result<Vec<String>> {
        fs::create_dir_all(&self.copy.root)?;
        let lock = File::create(self.copy.path.join("updating"))?;
        lock.lock()?;
        let (wanted, found, manifest) = thread::scope(|scope| {
            let wanted = scope.spawn(|| wanted(&self.project.root));
            let (found, manifest) = (self.found(), keeps_saves.then(|| self.manifest()).flatten());
            wanted.join().map(|wanted| (wanted, found, manifest)).map_err(|_| io::Error::other("listing it failed"))
        })?;
        // A copy without project.godot was damaged from outside, so its other missing files do not count as deleted by
        // a game.
        let manifest = manifest.filter(|_| found.contains_key("project.godot"));
        let extra = found.keys().filter(|name| !wanted.contains_key(*name));
        let missing = wanted.iter().filter(|(name, item)| found.get(*name) != Some(item)).map(|(name, _)| name);
        let is_save = |name: &&String| {
            // A link that a game has made could lead the next update into the user's own files.
            let is_linked = |(end, _)| found.get(&name[..end]) == Some(&Item::Link);
            !(name.starts_with(".godot/") || name.match_indices('/').chain([(name.len(), "")]).any(is_linked))
                && manifest.as_ref().is_some_and(|then| then.get(*name) == wanted.get(*name))
        };
        let (mut saves, mut stale): (Vec<_>, Vec<_>) = extra.chain(missing).partition(is_save);
        saves.sort();
        stale.sort();

        for name in stale.iter().rev() {
            let path = self.copy.root.join(name);
            match found.get(*name) {
                Some(Item::File(..)) => fs::remove_file(&path).map_err(with_file_name(name))?,
                Some(Item::Link) => fs::remove_dir_all(&path).map_err(with_file_name(name))?,
                // A folder that holds a game's saves stays.
                Some(Item::Folder) => drop(fs::remove_dir(&path)),
                None => {}
            }
        }
        let added = stale.iter().filter_map(|name| Some((name.as_str(), *wanted.get(*name)?)));
        let (folders, files): (Vec<_>, Vec<_>) = added.partition(|(_, item)| *item == Item::Folder);
        for (name, _) in folders {
            fs::create_dir_all(self.copy.root.join(name)).map_err(with_file_name(name))?;
        }
        let shared = SharedFiles::of(self.project);
        // The pool's threads must not wait for this lock, because the update that holds it needs them too.
        if files.iter().any(|(_, item)| is_large(*item)) {
            shared.lock()?;
        }
        files.into_par_iter().try_for_each(|(name, item)| match self.add_file(name, item, &wanted, &shared) {
            // The user has deleted the file meanwhile, or cannot read it either.
            Err(_) if File::open(self.project.root.join(name)).is_err() => Ok(()),
            outcome => outcome.map_err(with_file_name(name)),
        })?;
        if !stale.is_empty() {
            shared.delete_all_but(&wanted);
        }
        if keeps_saves && manifest.as_ref() != Some(&wanted) {
            replace_file(&manifest_file(self.copy), &serde_json::to_vec(&wanted)?)?;
        }
        Ok(saves.into_iter().cloned().collect())
    }

    fn add_file(&self, name: &str, item: Item, wanted: &Tree, shared: &SharedFiles) -> io::Result<()> {
        let (source, target) = (self.project.root.join(name), self.copy.root.join(name));
        target.parent().filter(|folder| !folder.is_dir()).map(fs::create_dir_all).transpose()?;
        // A supervisor copies a shared file before any write to it, but a guard sees only the writes of scripts. So
        // without a supervisor only imported assets are shared, since few games write to those.
        let is_asset = name.starts_with(".godot/imported/") || wanted.contains_key(&format!("{name}.import"));
        if is_large(item) && (self.is_supervised || is_asset) {
            shared.link(name, item, &source, &target)
        } else {
            copy_with_time(&source, &target)
        }
    }

    fn found(&self) -> Tree {
        let shaders = self.copy.root.join(".godot/shader_cache");
        let entries = WalkDir::new(self.copy.top()).into_iter().filter_entry(|entry| entry.path() != shaders).flatten();
        let below = entries
            .filter(|entry| !(entry.depth() <= CopyDir::LEVELS_ABOVE_ROOT && self.copy.root.starts_with(entry.path())));
        below.filter_map(|entry| Some((self.copy.relative(entry.path())?, Item::of(&entry.metadata().ok()?)))).collect()
    }

    fn manifest(&self) -> Option<Tree> {
        serde_json::from_slice(&fs::read(manifest_file(self.copy)).ok()?).ok()
    }
}

fn is_large(item: Item) -> bool {
    matches!(item, Item::File(size, _) if size >= SHARED_FROM_BYTES)
}

fn with_file_name(name: &str) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("res://{name}: {cause}"))
}
