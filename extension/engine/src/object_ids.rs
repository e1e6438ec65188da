//! The short ids, such as `#12`, by which tools and recordings name the objects that are not nodes. An object gets its
//! id when it is first recorded or printed. The id does not keep it alive, and is never used again in the run. A
//! replay gives ids from a range of its own, until it has found which object of the recorded run each one is.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use godot::prelude::InstanceId;
use theatre_schema::Renumbering;
use theatre_state::matching::REPLAY_IDS;

/// It is `None` in an editor, whose answers name no object by id. A signal may be encoded on any thread.
static IDS: Mutex<Option<Ids>> = Mutex::new(None);

/// The ids of freed objects are forgotten whenever the table has doubled, but not below this size.
const LEAST_PRUNED: usize = 4096;

#[derive(Default)]
struct Ids {
    by_instance: HashMap<InstanceId, i32>,
    instances: HashMap<i32, InstanceId>,
    first: i32,
    next: i32,
    size_after_pruning: usize,
    renumbered: Vec<Renumbering>,
}

fn lock() -> MutexGuard<'static, Option<Ids>> {
    IDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts giving ids to objects.
pub fn start(first: i32) {
    *lock() = Some(Ids { first, next: first, ..Ids::default() });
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
    let id = ids.next;
    ids.next = if id + 1 == REPLAY_IDS.start { REPLAY_IDS.end } else { id + 1 };
    ids.by_instance.insert(instance, id);
    ids.instances.insert(id, instance);
    id
}

/// The former ids still find their objects, since an answer may have shown them.
pub fn renumber(renumbered: &[Renumbering]) {
    let Some(ids) = &mut *lock() else { return };
    for &Renumbering { from, to } in renumbered {
        if let Some(&instance) = ids.instances.get(&from) {
            ids.by_instance.insert(instance, to);
            ids.instances.insert(to, instance);
        }
    }
    ids.renumbered.extend_from_slice(renumbered);
}

/// Gives the changes of ids since the last call.
pub fn take_renumbered() -> Vec<Renumbering> {
    lock().as_mut().map(|ids| std::mem::take(&mut ids.renumbered)).unwrap_or_default()
}

/// Gives the id that an object has now, for one that it had earlier.
pub fn current(id: i32) -> i32 {
    lock().as_ref().and_then(|ids| ids.by_instance.get(ids.instances.get(&id)?).copied()).unwrap_or(id)
}

/// Finds the object with this id, if it has not been freed.
pub fn instance_of(id: i32) -> Option<InstanceId> {
    lock().as_ref()?.instances.get(&id).copied().filter(|instance| instance.lookup_validity())
}

/// Whether any object of this run has had this id.
pub fn was_given(id: i32) -> bool {
    lock().as_ref().is_some_and(|ids| (ids.first..ids.next).contains(&id) || ids.instances.contains_key(&id))
}
