//! The objects and containers that variables hold directly. What is recorded of one is worked out once for all those
//! variables, and again only after something in it has changed.

use std::cell::Ref;

use godot::prelude::*;

use super::by_identity::{ByIdentity, Shared};
use super::fingerprint::Fingerprint;
use super::heap::Heap;
use super::listing::Listing;
use super::reader::{Dependencies, Found, Reader};

#[derive(Default)]
pub(super) struct Roots {
    pub(super) heap: Heap,
    known: ByIdentity<Root>,
}

/// The object or container that one variable held when it was last read.
#[derive(Default)]
pub(super) struct RootLink(Option<(Fingerprint, Shared<Root>)>);

struct Root {
    content: Fingerprint,
    content_dependencies: Dependencies,
    listing: Option<Box<Listing>>,
    /// The last samples that checked the content and the listing.
    content_checked_in: u64,
    listing_checked_in: u64,
}

impl RootLink {
    /// Gives the fingerprint of as much of a value as is recorded. `identity` is the value's own fingerprint.
    pub(super) fn content(&mut self, identity: Fingerprint, value: &Variant, roots: &mut Roots) -> Fingerprint {
        if !identity.has_items() {
            return identity;
        }
        let root = &mut *self.link(identity, roots).borrow_mut();
        if let Some(start) = start_check(&mut root.content_checked_in, identity, value, &mut roots.heap)
            && root.content_dependencies.have_changed(&mut roots.heap, start.held)
        {
            let mut reader = Reader::new(&mut roots.heap);
            root.content = reader.content(start).0;
            root.content_dependencies = reader.dependencies;
        }
        root.content
    }

    /// Gives `None` for a value in which nothing can be nested.
    pub(super) fn listing(
        &mut self,
        identity: Fingerprint,
        value: &Variant,
        roots: &mut Roots,
    ) -> Option<Ref<'_, Listing>> {
        if !self.is_linked_to(identity) && !identity.has_items() && roots.heap.members_of(identity).is_none() {
            self.0 = None;
            return None;
        }
        let root = self.link(identity, roots);
        {
            let Root { listing, listing_checked_in, .. } = &mut *root.borrow_mut();
            let listing = listing.get_or_insert_default();
            if let Some(start) = start_check(listing_checked_in, identity, value, &mut roots.heap)
                && listing.dependencies.have_changed(&mut roots.heap, start.held)
            {
                listing.renew(start, &mut roots.heap);
            }
        }
        Ref::filter_map(root.borrow(), |root| root.listing.as_deref()).ok()
    }

    fn is_linked_to(&self, identity: Fingerprint) -> bool {
        matches!(&self.0, Some((known, _)) if *known == identity)
    }

    fn link(&mut self, identity: Fingerprint, roots: &mut Roots) -> &Shared<Root> {
        if !self.is_linked_to(identity) {
            self.0 = None;
        }
        let find_or_add = || {
            let root = roots.known.find(identity).unwrap_or_else(|| {
                let (content_dependencies, listing, content_checked_in, listing_checked_in) = Default::default();
                let content = Fingerprint::UNREAD;
                let root = Root { content, content_dependencies, listing, content_checked_in, listing_checked_in };
                roots.known.add(identity, root)
            });
            (identity, root)
        };
        &self.0.get_or_insert_with(find_or_add).1
    }
}

/// Marks a check as made in this sample, and returns the value to check. Returns `None` if it was already made.
fn start_check(checked_in: &mut u64, identity: Fingerprint, value: &Variant, heap: &mut Heap) -> Option<Found> {
    let is_due = std::mem::replace(checked_in, heap.sample) != heap.sample;
    is_due.then(|| Found { fingerprint: identity, held: heap.hold(value), place: None })
}
