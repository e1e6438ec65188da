//! The files that launched games have saved under `res://` in their private copy. A run's listing of saved data
//! holds them beside the files of `user://`, under names that start with `res://`.

use std::path::Path;
use std::{fs, io};

use super::{Entry, Listing, Store};
use crate::isolation::CopyDir;

const PREFIX: &str = "res://";

impl Store {
    /// Stores these files from `root`, and returns the digest of their listing, or `None` if `names` is empty.
    pub fn keep_project_saves(&self, root: &Path, names: &[String]) -> io::Result<Option<String>> {
        if names.is_empty() {
            return Ok(None);
        }
        let lock = self.lock()?;
        lock.lock_shared()?;
        let mut listing = Listing::default();
        for name in names {
            let entry = match root.join(name) {
                path if path.is_dir() => Entry::Folder,
                path if path.exists() => self.keep_file("", &fs::read(path)?)?,
                _ => Entry::Deleted,
            };
            listing.0.insert(format!("{PREFIX}{name}"), entry);
        }
        self.keep_listing(&listing).map(Some)
    }

    /// Merges two stored listings, and returns the digest of the result.
    pub fn join(&self, first: &str, second: &str) -> io::Result<String> {
        let mut joined = self.listing(first)?;
        joined.0.extend(self.listing(second)?.0);
        self.keep_listing(&joined)
    }

    /// Writes the files of `user://` that are in a listing of saved data.
    pub fn restore_user_saves(&self, mut listing: Listing, user_dir: &Path) -> io::Result<()> {
        listing.0.retain(|name, _| !name.starts_with(PREFIX));
        self.restore(&listing, user_dir)
    }

    /// Writes the files saved under `res://` into a private copy, except those since `edited` in the project.
    pub fn restore_project_saves(&self, listing: &Listing, edited: &[String], root: &Path) -> io::Result<()> {
        let saves = listing.0.iter().filter(|(name, _)| !edited.contains(name));
        self.replace(saves.filter_map(|(name, entry)| Some((name.strip_prefix(PREFIX)?, entry))), root)
    }

    /// Turns a private copy of the project as it is `now` into the project as it was `then`. Assets stay as they are.
    pub fn revert(&self, now: &Listing, then: &Listing, root: &Path) -> io::Result<()> {
        let added = now.0.iter().filter(|(name, entry)| entry.digest().is_some() && !then.0.contains_key(*name));
        let entries = added.map(|(name, _)| (name, &Entry::Deleted)).chain(then.files_to_restore(now));
        self.replace(entries.map(|(name, entry)| (name.as_str(), entry)), root)
    }

    /// Each file is deleted before it is written, since it may be a link to one that other copies share.
    fn replace<'a>(&self, entries: impl Iterator<Item = (&'a str, &'a Entry)>, root: &Path) -> io::Result<()> {
        for (name, entry) in entries {
            let (levels, inner) = CopyDir::split_levels_up(name);
            let folder = root.ancestors().nth(levels).unwrap_or(root);
            let path = super::within(folder, inner)?;
            let _ = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            self.restore(&Listing([(inner.to_owned(), entry.clone())].into()), folder)?;
        }
        Ok(())
    }
}
