//! Tells a pass when to stop. Reading the clock costs as much as reading a member, so work is counted in between.

use std::time::Instant;

/// Work is counted in rough nanoseconds.
const WORK_PER_CLOCK_READ: usize = 3000;
pub(super) const SKIMMED_ITEM: usize = 2;
pub(super) const READ_VALUE: usize = 50;
pub(super) const WRITTEN_ROW: usize = 200;
pub(super) const FOUND_OBJECT: usize = WORK_PER_CLOCK_READ;

#[derive(Default)]
pub(super) struct Deadline {
    at: Option<Instant>,
    /// All the work so far.
    pub(super) work: usize,
    next_read: usize,
}

impl Deadline {
    /// Some work is allowed even if that moment has passed, so that every pass gets further.
    pub(super) fn set(&mut self, at: Option<Instant>) {
        self.at = at;
        self.next_read = if at.is_some() { self.work + WORK_PER_CLOCK_READ } else { usize::MAX };
    }

    #[inline(always)]
    pub(super) fn has_passed(&mut self) -> bool {
        if self.work < self.next_read {
            return false;
        }
        let has_passed = self.at.is_some_and(|at| Instant::now() >= at);
        if !has_passed {
            self.set(self.at);
        }
        has_passed
    }
}
