//! Lets one step of a batch use a file that an earlier step has made or changed only in memory.

use godot::classes::{ResourceLoader, ResourceUid};
use godot::prelude::*;

/// Stand-ins in the engine's resource cache. Dropping this puts back what was there.
#[derive(Default)]
pub(crate) struct Pending {
    stand_ins: Vec<StandIn>,
    uids: Vec<i64>,
}

struct StandIn {
    path: String,
    resource: Gd<Resource>,
    displaced: Option<Gd<Resource>>,
}

/// Makes `resource` the one that loading `path` gives. The one before it still goes by that path,
/// or whatever holds it would embed it at the next save.
fn take_over(resource: &mut Gd<Resource>, path: &str) -> Option<Gd<Resource>> {
    let mut displaced = ResourceLoader::singleton().get_cached_ref(path);
    resource.set_path_cache("");
    resource.take_over_path(path);
    if let Some(displaced) = &mut displaced {
        displaced.set_path_cache(path);
    }
    displaced
}

/// Has the next load of `path` read the disk.
pub(crate) fn evict(path: &str) {
    if let Some(mut cached) = ResourceLoader::singleton().get_cached_ref(path) {
        cached.set_path("");
        cached.set_path_cache(path);
    }
}

impl Pending {
    pub fn publish(&mut self, path: &str, mut resource: Gd<Resource>) {
        let displaced = take_over(&mut resource, path);
        self.stand_ins.push(StandIn { path: path.to_owned(), resource, displaced });
    }

    /// The uid that the file has, or else a new one.
    pub fn uid_for(&mut self, path: &str, exists: bool) -> String {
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
        self.stand_ins.len()
    }

    /// Takes back all but the first `count`.
    pub fn withdraw(&mut self, count: usize) {
        for mut stand_in in self.stand_ins.drain(count..).rev() {
            match &mut stand_in.displaced {
                Some(displaced) => drop(take_over(displaced, &stand_in.path)),
                None => evict(&stand_in.path),
            }
        }
    }

    /// The files are on disk now. A new resource stays cached, since an open scene may hold it.
    pub fn confirm(&mut self) {
        self.uids.clear();
        let is_scene = |stand_in: &StandIn| stand_in.resource.is_class("PackedScene");
        self.stand_ins.retain(|s| s.displaced.is_some() || is_scene(s));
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
