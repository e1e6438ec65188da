//! What a thread may have to wait for at a synchronization point.

use std::time::Duration;

use godot::prelude::*;
use theatre_storage::turns::TaskId;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Wait {
    #[default]
    Nothing,
    Sleep(Duration),
    /// The end of the job with this id.
    Job(TaskId),
    Mutex(InstanceId),
    Semaphore(InstanceId),
}

impl Wait {
    /// Takes the mutex or the semaphore if that is possible at once. Any other wait has nothing to take.
    pub(super) fn try_acquire(self) -> bool {
        self.call("try_lock", "try_wait").is_none_or(|is_acquired| is_acquired.booleanize())
    }

    pub(super) fn acquire(self) {
        self.call("lock", "wait");
    }

    fn call(self, of_mutex: &str, of_semaphore: &str) -> Option<Variant> {
        let (id, method) = match self {
            Self::Mutex(id) => (id, of_mutex),
            Self::Semaphore(id) => (id, of_semaphore),
            _ => return None,
        };
        Some(Gd::<RefCounted>::try_from_instance_id(id).ok()?.call(method, &[]))
    }
}
