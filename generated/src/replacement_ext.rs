//! Conveniences for the `Replacement` message.

use crate::Replacement;

impl Replacement {
    pub fn reversed(&self) -> Self {
        let mut reversed = self.clone();
        std::mem::swap(&mut reversed.before, &mut reversed.after);
        if self.is_move() {
            std::mem::swap(&mut reversed.path, &mut reversed.moved_from);
        }
        reversed
    }

    pub fn is_move(&self) -> bool {
        !self.moved_from.is_empty()
    }
}
