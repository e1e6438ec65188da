//! A cache with one value for each object or container. It keeps a value only while something else holds it.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::fingerprint::Fingerprint;

const LEAST_CLEANED: usize = 1024;

pub(super) type Shared<T> = Rc<RefCell<T>>;

pub(super) struct ByIdentity<T> {
    known: FxHashMap<Fingerprint, Weak<RefCell<T>>>,
    /// When the map reaches this size, the keys of dropped values are removed.
    cleaned_at: usize,
}

impl<T> Default for ByIdentity<T> {
    fn default() -> Self {
        Self { known: FxHashMap::default(), cleaned_at: LEAST_CLEANED }
    }
}

impl<T> ByIdentity<T> {
    pub(super) fn find(&self, identity: Fingerprint) -> Option<Shared<T>> {
        self.known.get(&identity)?.upgrade()
    }

    pub(super) fn add(&mut self, identity: Fingerprint, value: T) -> Shared<T> {
        if self.known.len() >= self.cleaned_at {
            self.known.retain(|_, value| value.strong_count() > 0);
            self.cleaned_at = LEAST_CLEANED.max(2 * self.known.len());
        }
        let value = Rc::new(RefCell::new(value));
        self.known.insert(identity, Rc::downgrade(&value));
        value
    }
}
