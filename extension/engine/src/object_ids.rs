//! The short ids, such as `#12`, by which tools and recordings name the objects that are not nodes. An object gets its
//! id when it is first recorded or printed. The id does not keep it alive, and is never used again in the run.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use godot::prelude::InstanceId;

/// It is `None` in an editor, whose answers name no object by id. A signal may be encoded on any thread.
static IDS: Mutex<Option<Ids>> = Mutex::new(None);

/// The ids of freed objects are forgotten whenever the table has doubled, but not below this size.
const LEAST_PRUNED: usize = 4096;

#[derive(Default)]
struct Ids {
    by_instance: HashMap<InstanceId, i32>,
    instances: HashMap<i32, InstanceId>,
    last: i32,
    size_after_pruning: usize,
}

fn lock() -> MutexGuard<'static, Option<Ids>> {
    IDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts giving ids to objects.
pub fn start() {
    *lock() = Some(Ids::default());
}

/// Gives 0 if [`start`] has not been called.
pub fn id_of(instance: InstanceId) -> i32 {
    let mut ids = lock();
    let Some(ids) = &mut *ids else { return 0 };
    if let Some(id) = ids.by_instance.get(&instance) {
        return *id;
    }
    if ids.instances.len() >= LEAST_PRUNED.max(2 * ids.size_after_pruning) {
        ids.by_instance.retain(|instance, _| instance.lookup_validity());
        ids.instances.retain(|_, instance| ids.by_instance.contains_key(instance));
        ids.size_after_pruning = ids.instances.len();
    }
    ids.last += 1;
    ids.by_instance.insert(instance, ids.last);
    ids.instances.insert(ids.last, instance);
    ids.last
}

/// Finds the object with this id, if it has not been freed.
pub fn instance_of(id: i32) -> Option<InstanceId> {
    lock().as_ref()?.instances.get(&id).copied().filter(|instance| instance.lookup_validity())
}

/// Whether any object of this run has had this id.
pub fn was_given(id: i32) -> bool {
    lock().as_ref().is_some_and(|ids| (1..=ids.last).contains(&id))
}
