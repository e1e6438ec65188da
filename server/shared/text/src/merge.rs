//! Applies the difference between two saves by the engine to the file as it is on disk.

use std::collections::{HashMap, HashSet};

use crate::document::{Document, Field, Section};
use crate::moves::{Moves, identity};
use crate::resources::{is_resource, used_by};
use crate::scan::{quote, unquote, with_crlf};

/// How much of the original is replaced by the engine's text.
#[derive(Clone, Copy, PartialEq)]
pub enum Granularity {
    /// Only the keys that changed.
    Keys,
    /// The whole of each section that changed. This is needed where a section spells a property as an older Godot did.
    Sections,
}

/// Returns `original`, the file at `own_path`, with the changes that lead from `base` to `edited`.
pub fn merge(
    original: &Document,
    base: &Document,
    edited: &Document,
    own_path: &str,
    moves: &Moves,
    granularity: Granularity,
) -> Document {
    let (mut base, mut edited) = (base.clone(), edited.clone());
    let mut assigned = HashMap::new();
    for save in [&mut edited, &mut base] {
        save.adopt_ids(original, own_path, &mut assigned);
        if original.crlf {
            save.sections.iter_mut().for_each(use_crlf);
        }
    }
    let mut result = original.clone();
    let sections = std::mem::take(&mut result.sections).into_iter().enumerate();
    let slot = |(origin, section): (usize, Section)| {
        Some(Slot { identity: moves.identity(&section)?, origin: Some(origin), section })
    };
    let named = |section| Some((moves.identity(section)?, section));
    let mut merger = Merger {
        slots: sections.filter_map(slot).collect(),
        base: base.sections.iter().filter_map(named).collect(),
        edited: edited.sections.iter().map(|s| (identity(s), s)).collect(),
        granularity,
    };
    merger.follow_moves(moves);
    merger.apply_changes();
    merger.update_resource_list(original);
    merger.order_nodes();
    merger.order_sub_resources();
    result.sections = merger.finish(original.newline());
    recount_load_steps(original, &mut result);
    result
}

struct Slot {
    identity: String,
    /// The section's index in the original.
    origin: Option<usize>,
    section: Section,
}

struct Merger<'a> {
    slots: Vec<Slot>,
    base: Vec<(String, &'a Section)>,
    edited: Vec<(String, &'a Section)>,
    granularity: Granularity,
}

fn by_identity<'a>(sections: &[(String, &'a Section)]) -> HashMap<String, &'a Section> {
    sections.iter().cloned().collect()
}

impl Merger<'_> {
    fn position(&self, identity: &str) -> Option<usize> {
        self.slots.iter().position(|slot| slot.identity == identity)
    }

    /// Follows the moves in the sections that the engine would not write, which are therefore in neither save.
    fn follow_moves(&mut self, moves: &Moves) {
        if moves.0.is_empty() {
            return;
        }
        for Slot { section, .. } in &mut self.slots {
            let keys: &[&str] = match section.tag.as_str() {
                "node" => &["parent"],
                "connection" => &["from", "to"],
                _ => &[],
            };
            for key in keys {
                if let Some(old) = section.attribute(key)
                    && let Some(new) = moves.follow(&old).filter(|new| *new != old)
                {
                    section.set_attribute(key, quote(&new));
                }
            }
        }
    }

    fn apply_changes(&mut self) {
        let (base, edited) = (by_identity(&self.base), by_identity(&self.edited));
        let mut unlisted = HashSet::new();
        for index in 0..self.edited.len() {
            let (identity, new) = self.edited[index].clone();
            let old = base.get(&identity).copied();
            // The engine copies a resource that is local to an instanced scene into this one. If
            // the edit changes that copy, whatever uses it has to name it from now on.
            let changed = |old: Option<&Field>, new: &Field| {
                old.is_none_or(|old| old.value != new.value)
                    || !unlisted.is_empty() && used_by(new).any(|used| unlisted.contains(&used))
            };
            if new.tag == "ext_resource" || old.is_some_and(|old| same(old, new, changed)) {
                continue;
            }
            let Some(position) = self.position(&identity) else {
                self.insert(index);
                if old.is_some() && is_resource(new) {
                    unlisted.insert(identity);
                }
                continue;
            };
            let section = &mut self.slots[position].section;
            let nothing = Section::default();
            let old = old.unwrap_or(&nothing);
            let own_uid = |field: &Field| new.tag.starts_with("gd_") && field.key == "uid";
            patch(&mut section.attributes, &old.attributes, &new.attributes, |old, new| {
                !own_uid(new) && changed(old, new)
            });
            match self.granularity {
                Granularity::Keys => patch(&mut section.entries, &old.entries, &new.entries, changed),
                Granularity::Sections => section.entries = new.entries.clone(),
            }
        }
        self.slots.retain_mut(|slot| {
            let Some(old) = base.get(&slot.identity) else {
                return true;
            };
            if edited.contains_key(&slot.identity) || is_resource(old) {
                return true;
            }
            // The engine leaves out an override or a group of settings once it is all defaults.
            patch(&mut slot.section.entries, &old.entries, &[], |_, _| true);
            !slot.section.entries.is_empty()
        });
    }

    /// Puts a section of the edited save after the nearest of its kind that precedes it there.
    fn insert(&mut self, index: usize) {
        let (identity, section) = self.edited[index].clone();
        let kind = rank(section);
        let earlier = self.edited[..index].iter().rev();
        let mut earlier = earlier.take_while(|(_, other)| rank(other) == kind);
        let last_of = |kind| self.slots.iter().rposition(|s| rank(&s.section) <= kind);
        let after = match section.tag.as_str() {
            "ext_resource" => last_of(kind),
            _ => earlier.find_map(|(other, _)| self.position(other)),
        };
        let after = after.or_else(|| last_of(kind.saturating_sub(1)));
        let slot = Slot { identity, origin: None, section: section.clone() };
        self.slots.insert(after.map_or(0, |at| at + 1), slot);
    }

    /// Adds the resources that are now used, and drops those that the edit left unused.
    fn update_resource_list(&mut self, original: &Document) {
        let edited = by_identity(&self.edited);
        let mut released: HashSet<_> = by_identity(&self.base).into_keys().collect();
        // A resource whose file is missing is in neither save.
        released.extend(original.sections.iter().flat_map(Section::fields).flat_map(used_by));
        released.retain(|identity| !edited.contains_key(identity));
        loop {
            let fields = self.slots.iter().flat_map(|slot| slot.section.fields());
            let mut used: HashSet<String> = fields.flat_map(used_by).collect();
            let before = self.slots.len();
            self.slots.retain(|slot| {
                used.remove(&slot.identity) || !is_resource(&slot.section) || !released.contains(&slot.identity)
            });
            let mut settled = before == self.slots.len();
            for index in 0..self.edited.len() {
                if used.remove(&self.edited[index].0) {
                    self.insert(index);
                    settled = false;
                }
            }
            if settled {
                return;
            }
        }
    }

    /// The order of nodes in the file is their order in the tree.
    fn order_nodes(&mut self) {
        let nodes = self.edited.iter().filter(|(_, s)| s.tag == "node");
        let places: HashMap<_, _> = nodes.map(|(id, _)| id.clone()).zip(0..).collect();
        let earlier = self.base.iter().filter_map(|(id, _)| places.get(id));
        if self.granularity == Granularity::Keys && earlier.is_sorted() {
            return;
        }
        self.reorder("node", &places);
    }

    /// A sub-resource has to come before the first section that uses it.
    fn order_sub_resources(&mut self) {
        fn visit(id: &str, unseen: &mut HashMap<&str, &Section>, order: &mut Vec<String>) {
            if let Some(section) = unseen.remove(id) {
                for used in section.fields().flat_map(used_by) {
                    visit(&used, unseen, order);
                }
                order.push(id.to_owned());
            }
        }
        let subs = || self.slots.iter().filter(|s| s.section.tag == "sub_resource");
        let mut unseen = subs().map(|s| (&*s.identity, &s.section)).collect();
        let mut order = Vec::new();
        subs().for_each(|slot| visit(&slot.identity, &mut unseen, &mut order));
        let places: HashMap<_, _> = order.into_iter().zip(0..).collect();
        self.reorder("sub_resource", &places);
    }

    /// Sorts the sections from the first to the last with `tag`. One that `places` lacks stays after its predecessor.
    fn reorder(&mut self, tag: &str, places: &HashMap<String, usize>) {
        let tagged = |slot: &Slot| slot.section.tag == tag;
        let first = self.slots.iter().position(tagged).unwrap_or(0);
        let end = self.slots.iter().rposition(tagged).map_or(0, |at| at + 1);
        let mut last = 0;
        let placed = self.slots.drain(first..end).map(|slot| {
            last = places.get(&slot.identity).copied().unwrap_or(last);
            (last, slot)
        });
        let mut placed: Vec<_> = placed.collect();
        placed.sort_by_key(|(place, _)| *place);
        let sorted = placed.into_iter().map(|(_, slot)| slot);
        self.slots.splice(first..first, sorted);
    }

    /// Puts blank lines as the engine does between any two sections that have become neighbours.
    fn finish(mut self, newline: &str) -> Vec<Section> {
        for index in 2..self.slots.len() {
            let (before, after) = self.slots.split_at_mut(index);
            let (previous, slot) = (&before[index - 1], &mut after[0]);
            let are_new_neighbours = previous.origin.is_none_or(|at| slot.origin != Some(at + 1));
            if are_new_neighbours && slot.section.lead.trim().is_empty() {
                let tag = slot.section.tag.as_str();
                let listed = matches!(tag, "ext_resource" | "connection" | "editable");
                let joined = listed && previous.section.tag == tag;
                slot.section.lead = if joined { "" } else { newline }.to_owned();
            }
        }
        self.slots.into_iter().map(|slot| slot.section).collect()
    }
}

/// The order of the kinds of section in a file.
fn rank(section: &Section) -> u8 {
    match section.tag.as_str() {
        "" => 0,
        "gd_scene" | "gd_resource" => 1,
        "ext_resource" => 2,
        "sub_resource" => 3,
        "connection" => 5,
        "editable" => 6,
        _ => 4,
    }
}

fn same(old: &Section, new: &Section, changed: impl Fn(Option<&Field>, &Field) -> bool) -> bool {
    old.fields().count() == new.fields().count()
        && (old.fields().zip(new.fields())).all(|(old, new)| old.key == new.key && !changed(Some(old), new))
}

/// Applies the difference between `old` and `new` to `fields`.
fn patch(fields: &mut Vec<Field>, old: &[Field], new: &[Field], changed: impl Fn(Option<&Field>, &Field) -> bool) {
    let name = |field: &Field| unquote(&field.key);
    let mut old: HashMap<_, _> = old.iter().map(|field| (name(field), field)).collect();
    let places: HashMap<_, _> = fields.iter().map(name).zip(0..).collect();
    // In `project.godot` a blank line follows the header, whichever entry comes first.
    let blank = |field: &Field| Some(field.lead.clone()).filter(|lead| lead.trim().is_empty());
    let gap = fields.first_mut().and_then(|first| {
        let gap = blank(first).filter(|gap| gap.contains('\n'))?;
        first.lead.clear();
        Some(gap)
    });
    let mut added: HashMap<usize, Vec<Field>> = HashMap::new();
    let mut next = 0;
    for field in new {
        let changed = changed(old.remove(&name(field)), field);
        match places.get(&name(field)) {
            Some(&place) => {
                next = next.max(place + 1);
                if changed {
                    fields[place].value = field.value.clone();
                }
            }
            None if changed => {
                let mut field = field.clone();
                if !fields.is_empty() && field.lead.contains('\n') {
                    field.lead.clear();
                }
                added.entry(next).or_default().push(field);
            }
            None => {}
        }
    }
    let existing = std::mem::take(fields).into_iter().map(Some).chain([None]);
    for (place, field) in existing.enumerate() {
        fields.extend(added.remove(&place).unwrap_or_default());
        fields.extend(field.filter(|field| !old.contains_key(&name(field))));
    }
    if let (Some(gap), Some(first)) = (gap, fields.first_mut()) {
        first.lead.insert_str(0, &gap);
    }
}

fn use_crlf(section: &mut Section) {
    for text in [&mut section.lead, &mut section.close] {
        *text = with_crlf(text);
    }
    for field in section.fields_mut() {
        for text in [&mut field.lead, &mut field.value, &mut field.end] {
            *text = with_crlf(text);
        }
    }
}

/// Godot up to 4.5 counts a file's resources in its first line.
fn recount_load_steps(original: &Document, result: &mut Document) {
    let count = |document: &Document| document.sections.iter().filter(|s| is_resource(s)).count();
    let (before, after) = (count(original), count(result));
    if let Some(header) = result.sections.get_mut(1)
        && before != after
        && header.attribute("load_steps").is_some()
    {
        header.set_attribute("load_steps", (after + 1).to_string());
    }
}
