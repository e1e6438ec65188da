//! Reduces the old and the new value of a write to the parts that show the change.

use theatre_schema::variant::Kind;
use theatre_schema::variant_map::Entry;
use theatre_schema::{ObjectRef, Property, Variant, VariantMap};

/// A container or an object with at most this many entries or members is shown whole.
const SMALL: usize = 6;

/// Reduces two large containers, or two states of a large object, to the parts in which they differ. Any other large
/// object in the values keeps its first few members.
pub(super) fn reduce(was: Option<&Variant>, now: &Variant) -> (Option<Variant>, Variant) {
    (was.map(|was| reduced(was, Some(now))), reduced(now, was))
}

/// `other` is what was in the same place before or after.
fn reduced(value: &Variant, other: Option<&Variant>) -> Variant {
    if let Some(Kind::Object(object)) = &value.kind {
        let other = match other.and_then(|other| other.kind.as_ref()) {
            Some(Kind::Object(other)) if other.id == object.id && other != object => Some(other),
            _ => None,
        };
        return Kind::Object(reduced_object(object, other)).into();
    }
    let Some(own) = entries(value) else { return value.clone() };
    let others = other.and_then(entries);
    let is_large = others.as_ref().is_some_and(|others| own.len().max(others.len()) > SMALL);
    let others = others.unwrap_or_default();
    let counterpart = |index: usize, key: &Option<Variant>| {
        others.get(index).into_iter().chain(&others).find(|other| other.0 == *key).map(|other| other.1)
    };
    let pairs = own.iter().enumerate().map(|(index, (key, item))| (key, *item, counterpart(index, key)));
    let mut kept = pairs
        .filter(|(_, item, other)| !is_large || Some(*item) != *other)
        .map(|(key, item, other)| Entry { key: key.clone(), value: Some(reduced(item, other)) });
    if !is_large && matches!(value.kind, Some(Kind::List(_))) {
        return Variant::list(kept.filter_map(|entry| entry.value));
    }
    let mut entries: Vec<_> = kept.by_ref().take(if is_large { SMALL } else { usize::MAX }).collect();
    let cut_note = kept.next().map(|_| Variant::text("more entries differ"));
    entries.extend(cut_note.map(|cut_note| Entry { key: Some(Variant::text("…")), value: Some(cut_note) }));
    Kind::Map(VariantMap { entries }).into()
}

/// `other` is a different state of the same object.
fn reduced_object(object: &ObjectRef, other: Option<&ObjectRef>) -> ObjectRef {
    let counterpart = |name: &str| other?.members.iter().find(|it| it.name == name)?.value.as_ref();
    let is_kept = |it: &&Property| object.members.len() <= SMALL || counterpart(&it.name) != it.value.as_ref();
    let member = |it: &Property| Some(Property::new(&it.name, reduced(it.value.as_ref()?, counterpart(&it.name))));
    ObjectRef {
        members: object.members.iter().filter(is_kept).take(SMALL).filter_map(member).collect(),
        ..object.clone()
    }
}

/// A list's keys are its indices.
fn entries(value: &Variant) -> Option<Vec<(Option<Variant>, &Variant)>> {
    match value.kind.as_ref()? {
        Kind::Map(map) => {
            Some(map.entries.iter().filter_map(|it| Some((it.key.clone(), it.value.as_ref()?))).collect())
        }
        Kind::List(list) => Some((0..).map(|index| Some(Kind::Integer(index).into())).zip(&list.items).collect()),
        _ => None,
    }
}
