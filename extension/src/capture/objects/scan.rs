//! Looks through the containers in one variable, and records which objects they hold now. Each container in one that is
//! too large for its row gets a row of its own, as a *piece*. A scan can stop at any item, and go on in a later sample.

use std::hash::BuildHasher;
use std::ops::ControlFlow::{self, Break, Continue};

use godot::prelude::*;
use rustc_hash::FxBuildHasher;
use theatre_schema::variant::Kind;

use super::deadline;
use super::heap::Heap;
use super::place::Place;
use super::tree::{Allowance, Branch, Child, Contents, Cursor, Entries, Entry, Key, Path, Piece, Scanned, label};
use crate::capture::fingerprint::Fingerprint;
use crate::capture::writer::{TickWriter, brief};
use crate::raw::{self, type_of};

/// The limits on one variable: how deep its containers are followed, and how many containers in each are pieces.
const DEEPEST: usize = 24;
const DEEPEST_PIECE: usize = 6;
const MOST_PIECES: usize = 256;
/// One variable may reach a container by countless ways. The objects on all but the first way count toward this limit.
const MOST_REPEATED: usize = 20_000;
/// Names are limited, because a game may make up keys without end and every keyframe repeats all names.
const MOST_PIECE_NAMES: usize = 20_000;
const SKIMMED_AT_ONCE: usize = 512;
/// Scanning a container again costs less than remembering it, if it took less work than this.
const LEAST_REMEMBERED_WORK: usize = 16 * deadline::READ_VALUE;
/// The digest of a scan that took several samples. It equals no other.
const UNKNOWN_DIGEST: u64 = u64::MAX;

pub(super) struct Outcome {
    pub(super) is_finished: bool,
    pub(super) has_changed: bool,
}

/// The deadline has passed.
struct Interrupted;

struct Scan<'a> {
    heap: &'a mut Heap,
    writer: &'a mut TickWriter,
    place: Place,
    left: Allowance,
    /// The addresses of the containers that the current path leads through.
    open: [u64; DEEPEST],
    depth: usize,
    /// The product of their lengths.
    fan_out: usize,
    objects: usize,
    cuts: usize,
    has_changed: bool,
    /// Whether it goes on with a scan that the deadline interrupted.
    is_resumed: bool,
}

impl Contents {
    /// `value` is what the variable holds now, which need not be a container.
    pub(super) fn scan(&mut self, value: &Variant, heap: &mut Heap, writer: &mut TickWriter) -> Outcome {
        if !self.is_interrupted() {
            (self.left, self.is_cut) = (Allowance { pieces: MOST_PIECES, repeated: MOST_REPEATED }, false);
        }
        // The table of properties has no place for the pieces of a static variable.
        let has_pieces = self.key.is_some() && self.place.holder_id != 0 && is_nesting(value);
        let has_pieces = has_pieces && !heap.content(value).is_whole;
        let mut scan = self.start(heap, writer);
        let is_finished = scan.container(&mut self.root, value, &Path::Variable, has_pieces).is_continue();
        (self.left, self.is_cut) = (scan.left, self.is_cut || scan.cuts > 0);
        Outcome { is_finished, has_changed: scan.has_changed }
    }

    /// Ends all of its rows.
    pub(super) fn end(&mut self, heap: &mut Heap, writer: &mut TickWriter) {
        self.start(heap, writer).end_branch(std::mem::take(&mut self.root), &Path::Variable);
    }

    fn start<'a>(&self, heap: &'a mut Heap, writer: &'a mut TickWriter) -> Scan<'a> {
        let Self { place, left, .. } = *self;
        Scan {
            heap,
            writer,
            place,
            left,
            open: [0; DEEPEST],
            depth: 0,
            fan_out: 1,
            objects: 0,
            cuts: 0,
            has_changed: false,
            is_resumed: self.is_interrupted(),
        }
    }
}

/// Whether the value is a container that can hold objects and other containers.
#[inline(always)]
pub(super) fn is_nesting(value: &Variant) -> bool {
    matches!(VariantType { ord: type_of(value) }, VariantType::ARRAY | VariantType::DICTIONARY)
}

#[inline(always)]
fn mix(digest: u64, position: u64, child: u64) -> u64 {
    FxBuildHasher.hash_one((digest, position, child))
}

impl Child {
    fn digest(&self) -> u64 {
        match self {
            Self::Empty => 0,
            Self::Object(held) => held.instance.to_i64() as u64,
            Self::Branch(branch) => FxBuildHasher.hash_one((branch.digest, branch.piece.map(|it| it.fingerprint))),
        }
    }
}

impl Scan<'_> {
    /// A container that this sample has scanned is scanned again only for a variable whose rows are out of date.
    fn container(
        &mut self,
        branch: &mut Branch,
        value: &Variant,
        path: &Path,
        has_pieces: bool,
    ) -> ControlFlow<Interrupted> {
        let address = raw::identity_bits(value);
        let is_cycle = self.open[..self.depth].contains(&address);
        if is_cycle || self.depth == DEEPEST || !is_nesting(value) {
            self.cuts += usize::from(!is_cycle && is_nesting(value));
            return self.empty(branch, path);
        }
        let pieces = if has_pieces { 1 + self.depth + DEEPEST * self.left.pieces } else { 0 };
        let (key, variable) = ((address, pieces), (self.place.holder_id, self.place.name_id));
        if let Some((scanned, _)) = self.heap.scanned.get(&key).filter(|_| branch.cursor.is_none()) {
            let scanned = *scanned;
            let repeated = if scanned.variable == variable { scanned.objects } else { 0 };
            let Some(left) = self.left.repeated.checked_sub(repeated) else {
                self.cuts += 1;
                return self.empty(branch, path);
            };
            self.left.repeated = left;
            if scanned.digest == branch.digest {
                self.left.pieces -= scanned.pieces;
                (self.objects, self.cuts) = (self.objects + scanned.objects, self.cuts + usize::from(scanned.is_cut));
                return Continue(());
            }
        }

        let is_resumed = branch.cursor.is_some();
        let (work, pieces, objects, cuts) = (self.heap.deadline.work, self.left.pieces, self.objects, self.cuts);
        self.open[self.depth] = address;
        self.depth += 1;
        let fan_out = self.fan_out;
        self.fan_out = fan_out.saturating_mul(raw::length(value));
        let digest = match type_of(value) == VariantType::ARRAY.ord {
            true => self.array(branch, value, path, has_pieces),
            false => self.dictionary(branch, value, path, has_pieces),
        };
        (self.depth, self.fan_out) = (self.depth - 1, fan_out);
        branch.digest = UNKNOWN_DIGEST;
        let digest = digest?;
        if !is_resumed {
            branch.digest = digest;
            if self.heap.deadline.work - work >= LEAST_REMEMBERED_WORK {
                let (pieces, objects) = (pieces - self.left.pieces, self.objects - objects);
                let scanned = Scanned { digest, variable, pieces, objects, is_cut: self.cuts > cuts };
                self.heap.scanned.insert(key, (scanned, value.clone()));
            }
        }
        Continue(())
    }

    /// Gives the digest.
    fn array(
        &mut self,
        branch: &mut Branch,
        array: &Variant,
        path: &Path,
        has_pieces: bool,
    ) -> ControlFlow<Interrupted, u64> {
        let length = if raw::has_only_plain_items(array) { 0 } else { raw::length(array) };
        self.heap.deadline.work += deadline::READ_VALUE;
        if branch.entries.is_some() {
            self.empty(branch, path)?;
        }
        let mut index = branch.cursor.take().map_or(0, |cursor| cursor.index);
        let scanned = match self.shorten(&mut branch.items, length, path) {
            Continue(()) => self.items(&mut branch.items, (array, length), &mut index, path, has_pieces),
            Break(interrupted) => Break(interrupted),
        };
        if scanned.is_break() {
            branch.cursor = Some(Box::new(Cursor { index, ..Cursor::default() }));
        }
        while branch.items.pop_if(|last| last.is_empty()).is_some() {}
        scanned
    }

    fn items(
        &mut self,
        items: &mut Vec<Child>,
        (array, length): (&Variant, usize),
        index: &mut usize,
        path: &Path,
        has_pieces: bool,
    ) -> ControlFlow<Interrupted, u64> {
        let mut digest = 0;
        while *index < length {
            let is_unchanged = |index: usize, item: raw::Glimpse| match items.get(index) {
                None | Some(Child::Empty) => item.kind() < VariantType::OBJECT.ord,
                Some(Child::Object(held)) => {
                    let bits = held.instance.to_i64() as u64;
                    let is_same = item.kind() == VariantType::OBJECT.ord
                        && item.identity_bits() == bits
                        && (held.id == 0 || held.instance.is_ref_counted());
                    if is_same {
                        (digest, self.objects) = (mix(digest, index as u64, bits), self.objects + 1);
                    }
                    is_same
                }
                Some(Child::Branch(_)) => false,
            };
            let most = SKIMMED_AT_ONCE.min(length - *index);
            let skimmed = raw::skim(array, *index, most, is_unchanged);
            *index += skimmed;
            self.heap.deadline.work += skimmed * deadline::SKIMMED_ITEM;
            if skimmed < most {
                let mut child = items.get_mut(*index).map(std::mem::take).unwrap_or_default();
                let (path, is_piece) = (Path::Index(path, *index), has_pieces && *index < MOST_PIECES);
                let scanned = raw::with_item(array, *index, |item| self.child(&mut child, item, &path, is_piece));
                if !child.is_empty() {
                    digest = mix(digest, *index as u64, child.digest());
                    if items.len() <= *index {
                        items.resize_with(*index + 1, Child::default);
                    }
                    items[*index] = child;
                }
                scanned.unwrap_or(Continue(()))?;
                *index += 1;
            }
            if *index < length {
                self.check_deadline()?;
            }
        }
        Continue(digest)
    }

    /// Gives the digest.
    fn dictionary(
        &mut self,
        branch: &mut Branch,
        dictionary: &Variant,
        path: &Path,
        has_pieces: bool,
    ) -> ControlFlow<Interrupted, u64> {
        if !branch.items.is_empty() {
            self.empty(branch, path)?;
        }
        let address = raw::identity_bits(dictionary);
        let resumed = branch.cursor.take().map(|cursor| *cursor);
        // A key of another dictionary may not fit this one's type, which the engine would report as an error.
        let is_replaced = resumed.as_ref().is_some_and(|cursor| cursor.address != address);
        let (is_resumed, mut cursor) = (resumed.is_some(), resumed.unwrap_or(Cursor { address, ..Cursor::default() }));
        if let Some(entries) = branch.entries.as_mut().filter(|_| !is_resumed) {
            entries.scan = entries.scan.wrapping_add(1);
        }
        let mut scanned = Continue(0);
        if !cursor.is_sweeping {
            let from = if is_replaced { None } else { cursor.key.within(dictionary) };
            scanned = self.entries(&mut branch.entries, (dictionary, from), &mut cursor, path, has_pieces);
            if scanned.is_continue() {
                (cursor.index, cursor.is_sweeping) = (0, true);
            }
        }
        if let Some(entries) = branch.entries.as_mut().filter(|_| cursor.is_sweeping && !is_replaced) {
            // A scan that took several samples may have missed a key that moved meanwhile.
            let is_kept = |entry: &Entry| is_resumed && entry.key.within(dictionary).is_some();
            if self.sweep(entries, &mut cursor.index, is_kept, path).is_break() {
                scanned = Break(Interrupted);
            }
        }
        branch.entries.take_if(|entries| entries.list.is_empty());
        if scanned.is_break() {
            branch.cursor = Some(Box::new(cursor));
        }
        scanned
    }

    /// Starts at the key `from`, or else at the cursor's index.
    fn entries(
        &mut self,
        entries: &mut Option<Box<Entries>>,
        (dictionary, from): (&Variant, Option<Variant>),
        cursor: &mut Cursor,
        path: &Path,
        has_pieces: bool,
    ) -> ControlFlow<Interrupted, u64> {
        let (start, mut skipped) = (cursor.index, if from.is_some() { 0 } else { cursor.index });
        let (mut digest, mut expected) = (0, 0);
        self.heap.dictionary_access().visit(dictionary, from.as_ref(), |key, value| {
            if skipped > 0 {
                skipped -= 1;
                return Continue(());
            }
            let mut scanned = if cursor.index > start { self.check_deadline() } else { Continue(()) };
            self.heap.deadline.work += deadline::READ_VALUE;
            for (item, is_key_itself) in [(key, true), (value, false)] {
                let kind = type_of(item);
                let is_wanted =
                    kind == VariantType::OBJECT.ord || kind >= VariantType::DICTIONARY.ord && !is_key_itself;
                if is_wanted && scanned.is_continue() {
                    let is_piece = has_pieces && cursor.index < MOST_PIECES;
                    let found = (key, is_key_itself, item);
                    scanned = self.entry(entries, found, (&mut expected, &mut digest), path, is_piece);
                }
            }
            match scanned {
                Continue(()) => cursor.index += 1,
                Break(_) => cursor.key = Key::of(key),
            }
            scanned
        })?;
        Continue(digest)
    }

    fn entry(
        &mut self,
        entries: &mut Option<Box<Entries>>,
        (key, is_key_itself, item): (&Variant, bool, &Variant),
        (expected, digest): (&mut usize, &mut u64),
        path: &Path,
        is_piece: bool,
    ) -> ControlFlow<Interrupted> {
        let id = |heap: &mut Heap| match type_of(key) >= VariantType::DICTIONARY.ord {
            true => (heap.content(key).fingerprint, is_key_itself),
            false => (Fingerprint::of_key(key), is_key_itself),
        };
        let mut add_to_digest = |entry: &Entry| {
            *digest = mix(*digest, FxBuildHasher.hash_one(entry.id), entry.child.digest());
        };
        if let Some(entries) = entries
            && let Some(index) = entries.find(id(self.heap), *expected)
        {
            let entry = &mut entries.list[index];
            let scanned = self.child(&mut entry.child, item, &Path::Label(path, &entry.label), is_piece);
            (entry.scan, *expected) = (entries.scan, index + 1);
            if !entry.child.is_empty() {
                add_to_digest(entry);
            }
            return scanned;
        }
        let mut child = Child::Empty;
        let scanned = self.child(&mut child, item, &Path::Key(path, key, is_key_itself), is_piece);
        if !child.is_empty() {
            let (entries, label) = (entries.get_or_insert_default(), label(key, is_key_itself).into());
            let entry = Entry { id: id(self.heap), key: Key::of(key), label, child, scan: entries.scan };
            add_to_digest(&entry);
            entries.add(entry);
            self.heap.deadline.work += deadline::WRITTEN_ROW;
        }
        scanned
    }

    /// Ends the entries from `index` on that the latest scan has not found, unless they are kept.
    fn sweep(
        &mut self,
        entries: &mut Entries,
        index: &mut usize,
        is_kept: impl Fn(&Entry) -> bool,
        path: &Path,
    ) -> ControlFlow<Interrupted> {
        while let Some(entry) = entries.list.get(*index) {
            self.heap.deadline.work += deadline::SKIMMED_ITEM;
            if !entry.child.is_empty() && (entry.scan == entries.scan || is_kept(entry)) {
                *index += 1;
            } else {
                let gone = entries.remove(*index);
                self.end(gone.child, &Path::Label(path, &gone.label));
            }
            if *index < entries.list.len() {
                self.check_deadline()?;
            }
        }
        Continue(())
    }

    fn child(
        &mut self,
        child: &mut Child,
        item: &Variant,
        path: &Path,
        may_be_piece: bool,
    ) -> ControlFlow<Interrupted> {
        self.heap.deadline.work += deadline::READ_VALUE;
        if type_of(item) < VariantType::DICTIONARY.ord {
            let object = (type_of(item) == VariantType::OBJECT.ord).then(|| Fingerprint::of(item).object()).flatten();
            self.object(child, object, path);
            return Continue(());
        }
        if let Child::Branch(branch) = child {
            let scanned = self.branch(branch, item, path, may_be_piece);
            if branch.is_empty() {
                *child = Child::Empty;
            }
            return scanned;
        }
        self.object(child, None, path);
        let mut branch = Branch::default();
        let scanned = self.branch(&mut branch, item, path, may_be_piece);
        if !branch.is_empty() {
            *child = Child::Branch(Box::new(branch));
        }
        scanned
    }

    fn object(&mut self, child: &mut Child, now: Option<InstanceId>, path: &Path) {
        self.objects += usize::from(now.is_some());
        let before = match std::mem::take(child) {
            Child::Empty => None,
            Child::Object(held) => Some(held),
            Child::Branch(branch) => {
                self.end_branch(*branch, path);
                None
            }
        };
        let mut held = before;
        if before.map(|held| held.instance) != now {
            held = self.heap.replace((self.place, || path.keys(), self.fan_out), before, now, self.writer);
            self.has_changed = true;
        }
        *child = held.map_or(Child::Empty, Child::Object);
    }

    fn branch(
        &mut self,
        branch: &mut Branch,
        value: &Variant,
        path: &Path,
        may_be_piece: bool,
    ) -> ControlFlow<Interrupted> {
        // An earlier scan may have stopped in this container and never come back, because the container had moved.
        branch.cursor.take_if(|_| !self.is_resumed);
        let is_piece = match branch.cursor {
            Some(_) => may_be_piece && branch.piece.is_some(),
            None => may_be_piece && self.allow_piece(),
        };
        if !is_piece {
            self.end_piece(branch);
            return self.container(branch, value, path, false);
        }
        let content = self.heap.content(value);
        if branch.piece.is_none_or(|piece| piece.fingerprint != content.fingerprint) {
            let name_id = branch.piece.and_then(|piece| piece.name_id).or_else(|| self.name_piece(path));
            name_id.inspect(|name_id| self.writer.value(self.place.holder_id, *name_id, brief(value)));
            self.heap.deadline.work += 10 * deadline::WRITTEN_ROW;
            branch.piece = Some(Piece { name_id, fingerprint: content.fingerprint });
            self.has_changed = true;
        }
        self.cuts += usize::from(branch.piece.is_some_and(|piece| piece.name_id.is_none()));
        if content.is_whole && !content.has_objects {
            return self.empty(branch, path);
        }
        self.container(branch, value, path, !content.is_whole)
    }

    /// The variable's own items never run short, so that the rows of a grid cannot crowd out the item after the grid.
    fn allow_piece(&mut self) -> bool {
        let is_allowed_below = (2..=DEEPEST_PIECE).contains(&self.depth) && self.left.pieces > 0;
        self.left.pieces -= usize::from(is_allowed_below);
        is_allowed_below || self.depth == 1
    }

    fn name_piece(&mut self, path: &Path) -> Option<u32> {
        let name = format!("{}:{}", self.writer.names[self.place.name_id as usize], path.keys());
        self.writer.known_name_id(&name).or_else(|| {
            self.heap.piece_names += 1;
            (self.heap.piece_names <= MOST_PIECE_NAMES).then(|| self.writer.name_id(&name))
        })
    }

    /// Ends the rows of all that is in the container.
    fn empty(&mut self, branch: &mut Branch, path: &Path) -> ControlFlow<Interrupted> {
        let mut scanned = self.shorten(&mut branch.items, 0, path);
        if let Some(entries) = &mut branch.entries {
            entries.scan = entries.scan.wrapping_add(1);
            scanned = self.sweep(entries, &mut 0, |_| false, path);
            branch.entries.take_if(|entries| entries.list.is_empty());
        }
        (branch.digest, branch.cursor) = match scanned {
            Continue(()) => (0, None),
            Break(_) => (UNKNOWN_DIGEST, Some(Box::default())),
        };
        scanned
    }

    fn shorten(&mut self, items: &mut Vec<Child>, length: usize, path: &Path) -> ControlFlow<Interrupted> {
        while items.len() > length {
            let last = items.pop().unwrap_or_default();
            self.end(last, &Path::Index(path, items.len()));
            if items.len() > length {
                self.check_deadline()?;
            }
        }
        Continue(())
    }

    fn end(&mut self, mut child: Child, path: &Path) {
        self.object(&mut child, None, path);
    }

    fn end_branch(&mut self, mut branch: Branch, path: &Path) {
        self.end_piece(&mut branch);
        for (index, child) in branch.items.into_iter().enumerate() {
            self.end(child, &Path::Index(path, index));
        }
        for entry in branch.entries.into_iter().flat_map(|entries| entries.list) {
            self.end(entry.child, &Path::Label(path, &entry.label));
        }
    }

    fn end_piece(&mut self, branch: &mut Branch) {
        if let Some(name_id) = branch.piece.take().and_then(|piece| piece.name_id) {
            self.writer.value(self.place.holder_id, name_id, Kind::Cut("no longer held".into()).into());
            self.has_changed = true;
        }
    }

    #[inline(always)]
    fn check_deadline(&mut self) -> ControlFlow<Interrupted> {
        if self.heap.deadline.has_passed() { Break(Interrupted) } else { Continue(()) }
    }
}
