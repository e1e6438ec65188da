//! `.theatre/store/` holds a project's code and a player's saved data as each run found them. Each file is stored under
//! the digest of its contents, and so is each listing of a folder.

mod checked_scripts;
mod folders;
mod game_writes;
mod outside_reads;
mod project_saves;
mod remembered_secrets;
mod secrets;
mod sweep;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::checked_scripts::CheckedScripts;
pub use self::folders::{Folder, MAX_FILE_BYTES, MAX_SAVED_BYTES, is_engine_file, is_of_kept_kind, is_theatres_addon};
pub use self::game_writes::{GameWrites, file_state, names_in};
pub use self::outside_reads::{FILE_CONTENTS, has_contents};
use crate::owner_only;
use crate::state_dir::StateDir;

pub struct Store {
    state: StateDir,
    root: PathBuf,
}

/// A folder's files, by their paths in it.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing(pub BTreeMap<String, Entry>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// A stored file, by its digest.
    #[serde(rename = "kept")]
    File(String),
    /// A stored script, or a stored scene or resource that has a built-in script.
    Code(String),
    /// An asset, of which only the size and the time are known.
    #[serde(rename = "seen")]
    Asset(u64, u64),
    Folder,
    /// A file of the project that a launched game has deleted from its private copy.
    Deleted,
}

/// The size, time and entry of each file at the last scan, so that an unchanged file is not read again.
type Index = BTreeMap<String, ((u64, u64), Entry)>;

impl Entry {
    fn digest(&self) -> Option<&str> {
        match self {
            Self::File(digest) | Self::Code(digest) => Some(digest),
            Self::Asset(..) | Self::Folder | Self::Deleted => None,
        }
    }
}

impl Listing {
    pub fn code(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, entry)| matches!(entry, Entry::Code(_))).map(|(path, _)| path.as_str())
    }

    /// Returns the stored files that `later` lacks or has in another version.
    pub fn files_to_restore<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = (&'a String, &'a Entry)> {
        self.0.iter().filter(|(name, entry)| entry.digest().is_some() && later.0.get(*name) != Some(entry))
    }

    /// Returns the files that were changed, added or deleted, except those that Godot keeps for itself.
    pub fn changes(&self, later: &Self) -> Vec<String> {
        let added = later.0.keys().filter(|path| !self.0.contains_key(*path));
        let paths = self.0.keys().chain(added).filter(|path| self.0.get(*path) != later.0.get(*path));
        let is_new_sidecar = |path: &str| path.ends_with(".import") && !self.0.contains_key(path);
        let mut changes: Vec<_> = paths
            .filter(|path| !path.starts_with(".godot/") && !path.ends_with(".uid") && !is_new_sidecar(path))
            .cloned()
            .collect();
        changes.sort();
        changes
    }
}

impl Store {
    pub fn of(state: &StateDir) -> Self {
        Self { state: state.clone(), root: state.path("store") }
    }

    /// Whether any game has used the store yet.
    pub fn exists(&self) -> bool {
        self.root.exists()
    }

    /// Stores the files that `root` holds now, and returns their listing with its digest.
    pub fn keep(&self, folder: Folder, root: &Path) -> io::Result<(String, Listing)> {
        let (files, index_name) = match folder {
            Folder::Project => (folders::project_files(root), "project.json"),
            Folder::Saves => (folders::saves(root)?, "saves.json"),
        };
        let lock = self.lock()?;
        lock.lock_shared()?;
        let index_file = self.root.join(index_name);
        let known: Index = serde_json::from_slice(&fs::read(&index_file).unwrap_or_default()).unwrap_or_default();
        let indexed_at = nanoseconds(index_file.metadata().and_then(|file| file.modified()));
        // A copy that is newer than the index may be damaged, so it is compared with its original again.
        let is_intact = |entry: &Entry, length: u64| {
            let copy = entry.digest().and_then(|digest| self.object(digest).metadata().ok());
            copy.is_some_and(|copy| copy.len() == length && nanoseconds(copy.modified()) < indexed_at)
        };
        let (mut index, mut has_read) = (Index::new(), false);
        for file in files {
            let unchanged = known.get(&file.name).filter(|(stamp, _)| *stamp == file.stamp).map(|(_, entry)| entry);
            let entry = match unchanged.filter(|entry| is_intact(entry, file.stamp.0)) {
                _ if file.is_folder => Entry::Folder,
                _ if !file.is_kept => Entry::Asset(file.stamp.0, file.stamp.1),
                Some(entry) => entry.clone(),
                None => match fs::read(&file.path) {
                    // Another game may delete a save meanwhile.
                    Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                    contents => {
                        has_read = true;
                        self.keep_file(&file.name, &contents?)?
                    }
                },
            };
            index.insert(file.name, (file.stamp, entry));
        }
        if has_read || index != known {
            write_whole(&index_file, &serde_json::to_vec(&index)?)?;
        }
        let listing = Listing(index.into_iter().map(|(name, (_, entry))| (name, entry)).collect());
        Ok((self.keep_listing(&listing)?, listing))
    }

    fn keep_listing(&self, listing: &Listing) -> io::Result<String> {
        let bytes = serde_json::to_vec(listing)?;
        let digest = compute_digest(&bytes);
        let file = self.listing_file(&digest);
        // A recent modification time stops a sweep from deleting the listing before its run has a spool.
        match File::options().write(true).open(&file) {
            Ok(kept) if holds(&file, &bytes) => kept.set_modified(SystemTime::now())?,
            _ => write_whole(&file, &bytes)?,
        }
        Ok(digest)
    }

    pub fn listing(&self, digest: &str) -> io::Result<Listing> {
        Ok(serde_json::from_slice(&read_checked(&self.listing_file(digest), digest)?)?)
    }

    /// Reads a file of a listing. A damaged or missing copy is stored again if the project still has the same file.
    pub fn read(&self, listing: &Listing, name: &str) -> io::Result<Vec<u8>> {
        let digest = listing.0.get(name).and_then(Entry::digest).ok_or(io::ErrorKind::NotFound)?;
        let copy = self.object(digest);
        read_checked(&copy, digest).or_else(|cause| {
            let original = self.root.ancestors().nth(2).and_then(|root| read_checked(&root.join(name), digest).ok());
            if let Some(contents) = original {
                // The contents are right even if they cannot be kept now.
                let _ = write_whole(&copy, &contents);
                return Ok(contents);
            }
            if cause.kind() == io::ErrorKind::InvalidData {
                // The next run that has this file then keeps it again.
                let _ = fs::remove_file(&copy);
            }
            Err(io::Error::new(cause.kind(), format!("{name}: {cause}")))
        })
    }

    /// Writes a listing's folders and stored files into `root`.
    fn restore(&self, listing: &Listing, root: &Path) -> io::Result<()> {
        for (name, entry) in &listing.0 {
            let path = within(root, name)?;
            if *entry == Entry::Folder {
                fs::create_dir_all(path)?;
            } else if entry.digest().is_some() {
                let contents = self.read(listing, name)?;
                fs::create_dir_all(path.parent().unwrap_or(root))?;
                fs::write(path, contents)?;
            }
        }
        Ok(())
    }

    /// Returns the digest under which the contents are stored.
    fn keep_contents(&self, contents: &[u8]) -> io::Result<String> {
        let digest = compute_digest(contents);
        if !holds(&self.object(&digest), contents) {
            write_whole(&self.object(&digest), contents)?;
        }
        Ok(digest)
    }

    fn keep_file(&self, name: &str, contents: &[u8]) -> io::Result<Entry> {
        let digest = self.keep_contents(contents)?;
        let embeds_script =
            || str::from_utf8(contents).is_ok_and(|text| text.contains(theatre_text::BUILT_IN_SCRIPT_MARK));
        let is_code = name.ends_with(".gd") || (name.ends_with(".tscn") || name.ends_with(".tres")) && embeds_script();
        Ok(if is_code { Entry::Code(digest) } else { Entry::File(digest) })
    }

    fn lock(&self) -> io::Result<File> {
        owner_only::create(self.state.create("store")?.join("lock"))
    }

    fn object(&self, digest: &str) -> PathBuf {
        self.root.join("files").join(digest)
    }

    fn listing_file(&self, digest: &str) -> PathBuf {
        self.root.join("listings").join(digest)
    }
}

fn within(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let is_inside = !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    if is_inside { Ok(folder.join(name)) } else { Err(io::Error::other(format!("{name} is outside its folder"))) }
}

pub fn compute_digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn read_checked(file: &Path, digest: &str) -> io::Result<Vec<u8>> {
    let bytes = fs::read(file)?;
    if compute_digest(&bytes) != digest {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "its copy is damaged"));
    }
    Ok(bytes)
}

fn holds(file: &Path, contents: &[u8]) -> bool {
    fs::read(file).is_ok_and(|held| held == contents)
}

fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    owner_only::create_dir_all(path.parent().unwrap_or(path))?;
    owner_only::write_atomically(path, contents)
}

fn nanoseconds(time: io::Result<SystemTime>) -> u64 {
    time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_nanos() as u64)
}
