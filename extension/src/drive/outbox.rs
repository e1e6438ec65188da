//! Holds a step's reports in bounded memory until the server takes them.

use std::collections::VecDeque;

use prost::Message;

const MAX_BYTES: usize = 2 << 20;

/// A queue that drops its oldest items when it is full.
#[derive(Default)]
pub(super) struct Outbox<T> {
    items: VecDeque<T>,
    bytes: usize,
    dropped: u32,
}

impl<T: Message + Default> Outbox<T> {
    pub(super) fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.bytes += item.encoded_len();
            self.items.push_back(item);
        }
        while let Some(oldest) = self.items.pop_front_if(|_| self.bytes > MAX_BYTES) {
            self.bytes -= oldest.encoded_len();
            self.dropped += 1;
        }
    }

    /// Takes the items, and the count of those that were dropped.
    pub(super) fn take(&mut self) -> (Vec<T>, u32) {
        let Self { items, dropped, .. } = std::mem::take(self);
        (items.into(), dropped)
    }
}
