//! What a step has to tell and the server has not yet taken, in bounded memory.

use std::collections::VecDeque;

use prost::Message;

const MAX_BYTES: usize = 2 << 20;

/// When it is full, the oldest go.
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

    /// With the count of those that have gone.
    pub(super) fn take(&mut self) -> (Vec<T>, u32) {
        let Self { items, dropped, .. } = std::mem::take(self);
        (items.into(), dropped)
    }
}
