//! Lets one step of a batch use a file that an earlier step has made or changed only in memory.

use godot::classes::{ResourceLoader, ResourceUid};
use godot::prelude::*;

/// Temporary entries in the engine's resource cache. Dropping this restores the former entries.
#[derive(Default)]
pub(crate) struct Pending {
    entries: Vec<CacheEntry>,
    uids: Vec<i64>,
}

struct CacheEntry {
    path: String,
    resource: Gd<Resource>,
    displaced: Option<Gd<Resource>>,
}

/// Makes loading `path` return `resource`. The former resource keeps the path too, or whatever holds it would embed it
/// at the next save.
fn take_over(resource: &mut Gd<Resource>, path: &str) -> Option<Gd<Resource>> {
    let mut displaced = ResourceLoader::singleton().get_cached_ref(path);
    resource.set_path_cache("");
    resource.take_over_path(path);
    if let Some(displaced) = &mut displaced {
        displaced.set_path_cache(path);
    }
    displaced
}

/// Makes the next load of `path` read the disk.
pub(crate) fn evict(path: &str) {
    if let Some(mut cached) = ResourceLoader::singleton().get_cached_ref(path) {
        cached.set_path("");
        cached.set_path_cache(path);
    }
}

impl Pending {
    pub fn publish(&mut self, path: &str, mut resource: Gd<Resource>) {
        let displaced = take_over(&mut resource, path);
        self.entries.push(CacheEntry { path: path.to_owned(), resource, displaced });
    }

    /// The uid that the file has, or else a new one.
    pub fn existing_or_new_uid(&mut self, path: &str, exists: bool) -> String {
        let mut uids = ResourceUid::singleton();
        let mut id =
            if exists { ResourceLoader::singleton().get_resource_uid(path) } else { ResourceUid::INVALID_ID.into() };
        if id < 0 {
            id = uids.create_id();
            uids.add_id(id, path);
            self.uids.push(id);
        }
        uids.id_to_text(id).to_string()
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Removes all but the first `count` entries from the cache.
    pub fn withdraw(&mut self, count: usize) {
        for mut entry in self.entries.drain(count..).rev() {
            match &mut entry.displaced {
                Some(displaced) => drop(take_over(displaced, &entry.path)),
                None => evict(&entry.path),
            }
        }
    }

    /// Call this once the files are on disk. A new resource stays cached, since an open scene may hold it.
    pub fn confirm(&mut self) {
        self.uids.clear();
        let is_scene = |entry: &CacheEntry| entry.resource.is_class("PackedScene");
        self.entries.retain(|s| s.displaced.is_some() || is_scene(s));
        self.withdraw(0);
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.withdraw(0);
        for id in &self.uids {
            ResourceUid::singleton().remove_id(*id);
        }
    }
}
