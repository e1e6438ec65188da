//! Chooses the members that an answer shows of each object in a value.
//!
//! One name or id comes first. Then come the members that differ from the object's file, that have changed, that differ
//! among the value's objects of the same class, that differ from their defaults, and that the code uses most. Short
//! values are preferred. The more objects a value has, the fewer members each one gets, and objects of one class all
//! show the same members.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::variant::Kind;
use theatre_schema::{Enumeration, ObjectRef, Property, Variant};

use crate::ObjectId;
use crate::enumerations::named;

/// The objects of one value that come after this many get no members.
const MOST_OBJECTS: usize = 200;
/// An object inside a member gets members too, but those inside its members do not.
const LEVELS: usize = 2;
const LONGEST_TEXT: usize = 60;
/// A container of more than about this many tokens is only counted.
const LARGEST_CONTAINER: usize = 40;

/// A member of an object, with what is known about its value.
#[derive(Clone, Default)]
pub struct Member {
    pub name: Arc<str>,
    pub value: Variant,
    /// Whether it has the value that its script declares.
    pub is_default: bool,
    /// Whether it has changed since the object was first seen.
    pub has_changed: bool,
    pub differs_from_file: bool,
    /// How much the game's code makes of this name, from 0 to about 1.
    pub importance: f32,
}

impl Member {
    /// For a member of which only the value is known.
    pub fn new(name: impl Into<Arc<str>>, value: Variant) -> Self {
        // Scripts commonly use -1 for "none".
        let is_default = is_blank(&value) || value.as_number() == Some(-1.0);
        Self { name: name.into(), is_default, value, ..Self::default() }
    }

    /// Shows the value of an enum by its name.
    pub fn with_value_name(self, enumerations: &[Enumeration]) -> Self {
        Self { value: named(enumerations, &self.name, self.value), ..self }
    }
}

/// Gives the objects in `value` their most telling members. `read` gives all members of an object, in their declared
/// order. It is called at most once for each object, and an object that is in the value twice gets its members once.
pub fn add_members(value: &mut Variant, read: impl FnMut(ObjectId) -> Vec<Member>) {
    add_at_most(usize::MAX, value, read);
}

/// Like [`add_members`], with no more than `most` members for each object.
pub fn add_at_most(most: usize, value: &mut Variant, read: impl FnMut(ObjectId) -> Vec<Member>) {
    add_levels(LEVELS, most, value, read);
}

/// Like [`add_at_most`], but the objects inside members get none.
pub fn add_one_level(most: usize, value: &mut Variant, read: impl FnMut(ObjectId) -> Vec<Member>) {
    add_levels(1, most, value, read);
}

fn add_levels(levels: usize, most: usize, value: &mut Variant, mut read: impl FnMut(ObjectId) -> Vec<Member>) {
    let (mut keys, mut seen) = (Vec::new(), FxHashSet::default());
    add_to_objects(levels, most, objects_in(value), &mut seen, &mut read);
    // A key is printed as text, in which members are hard to read, so it gets only one.
    gather_keys(value, &mut keys);
    add_to_objects(1, 1, keys, &mut seen, &mut read);
}

fn add_to_objects(
    levels: usize,
    mut most: usize,
    mut objects: Vec<&mut ObjectRef>,
    seen: &mut FxHashSet<ObjectId>,
    read: &mut impl FnMut(ObjectId) -> Vec<Member>,
) {
    for _ in 0..levels {
        objects.retain(|object| seen.len() < MOST_OBJECTS && seen.insert(object.id));
        most = most.min(match objects.len() {
            0 => return,
            1 => 8,
            2..=4 => 5,
            5..=16 => 3,
            _ => 2,
        });
        let members: Vec<_> = objects.iter().map(|object| read(object.id)).collect();
        let mut by_class: FxHashMap<String, Vec<&[Member]>> = FxHashMap::default();
        for (object, members) in objects.iter().zip(&members) {
            by_class.entry(object.class.clone()).or_default().push(members);
        }
        let chosen: FxHashMap<_, _> = by_class.iter().map(|(class, alike)| (class, choose(alike, most))).collect();
        let mut inner = Vec::new();
        for (object, members) in objects.into_iter().zip(&members) {
            let names = &chosen[&object.class];
            let shown = members.iter().filter(|member| names.contains(&&*member.name));
            object.members = shown.map(|member| Property::new(&*member.name, shortened(&member.value))).collect();
            let differing = members.iter().filter(|member| member.differs_from_file);
            object.differs_from_file = differing.map(|member| member.name.to_string()).collect();
            object.members.iter_mut().flat_map(|member| &mut member.value).for_each(|value| gather(value, &mut inner));
        }
        (objects, most) = (inner, most / 3);
        if most == 0 {
            return;
        }
    }
}

fn gather<'v>(value: &'v mut Variant, objects: &mut Vec<&'v mut ObjectRef>) {
    match &mut value.kind {
        Some(Kind::Object(object)) if object.id != 0 => objects.push(object),
        Some(Kind::List(list)) => list.items.iter_mut().for_each(|item| gather(item, objects)),
        Some(Kind::Map(map)) => {
            map.entries.iter_mut().flat_map(|entry| &mut entry.value).for_each(|item| gather(item, objects))
        }
        _ => {}
    }
}

fn gather_keys<'v>(value: &'v mut Variant, keys: &mut Vec<&'v mut ObjectRef>) {
    match &mut value.kind {
        Some(Kind::List(list)) => list.items.iter_mut().for_each(|item| gather_keys(item, keys)),
        Some(Kind::Map(map)) => {
            for entry in &mut map.entries {
                entry.key.iter_mut().for_each(|key| gather(key, keys));
                entry.value.iter_mut().for_each(|item| gather_keys(item, keys));
            }
        }
        _ => {}
    }
}

/// Lists the objects that have an id in a value, without those that are keys or are in members.
pub fn objects_in(value: &mut Variant) -> Vec<&mut ObjectRef> {
    let mut objects = Vec::new();
    gather(value, &mut objects);
    objects
}

/// Visits each object that has an id in a value, and then those in its members.
pub fn visit_objects(value: &mut Variant, visit: &mut dyn FnMut(&mut ObjectRef)) {
    for object in objects_in(value) {
        visit(object);
        object.members.iter_mut().flat_map(|member| &mut member.value).for_each(|value| visit_objects(value, visit));
    }
}

/// Lists the ids of the objects in a value, without those in their members.
pub fn object_ids(value: &Variant) -> Vec<ObjectId> {
    match &value.kind {
        Some(Kind::Object(object)) if object.id != 0 => vec![object.id],
        Some(Kind::List(list)) => list.items.iter().flat_map(object_ids).collect(),
        Some(Kind::Map(map)) => {
            map.entries.iter().flat_map(|entry| entry.key.iter().chain(&entry.value)).flat_map(object_ids).collect()
        }
        _ => Vec::new(),
    }
}

/// `alike` has the members of each object of one class.
fn choose<'m>(alike: &[&'m [Member]], most: usize) -> Vec<&'m str> {
    let (mut columns, mut places): (Vec<Vec<&Member>>, FxHashMap<&str, usize>) = Default::default();
    for member in alike.iter().copied().flatten() {
        let place = *places.entry(&member.name).or_insert(columns.len());
        columns.resize_with(columns.len().max(place + 1), Vec::new);
        columns[place].push(member);
    }
    if columns.len() > most {
        let names = columns.iter().filter_map(|column| Some((naming(column)?, &column[0].name)));
        let name = names.min_by_key(|(rank, _)| *rank).map(|(_, name)| name.clone());
        columns.retain(|column| column.iter().any(|it| !it.is_default || it.has_changed || !is_blank(&it.value)));
        columns.sort_by_cached_key(|column| (name.as_ref() != Some(&column[0].name), Reverse(score(column))));
    }
    columns.into_iter().take(most).map(|column| &*column[0].name).collect()
}

fn varies(column: &[&Member]) -> bool {
    column.iter().any(|member| member.value != column[0].value)
}

/// How well a member names its objects, if it does. The lowest rank is the best.
fn naming(column: &[&Member]) -> Option<(bool, usize)> {
    let rank = column.iter().find_map(|member| rank_as_name(&member.name, &member.value))?;
    Some((!varies(column), rank))
}

fn rank_as_name(member: &str, value: &Variant) -> Option<usize> {
    const WORDS: [&str; 7] = ["name", "title", "id", "label", "key", "type", "kind"];
    let member = member.trim_start_matches('_').to_lowercase();
    let is_a_name = match &value.kind {
        Some(Kind::Text(text)) => !text.is_empty() && text.len() <= LONGEST_TEXT,
        Some(Kind::Integer(_)) => WORDS.contains(&member.as_str()),
        _ => false,
    };
    WORDS.iter().position(|word| is_a_name && member.rsplit('_').next() == Some(word))
}

/// Whether a member is an object's name or title. A member such as `owner_id` may name another object.
pub fn is_name(member: &str, value: &Variant) -> bool {
    rank_as_name(member, value).is_some_and(|rank| rank < 2)
}

fn score(column: &[&Member]) -> i32 {
    let any = |test: &dyn Fn(&Member) -> bool| i32::from(column.iter().any(|member| test(member)));
    let is_elsewhere = |member: &Member| match &member.value.kind {
        Some(Kind::Object(object)) => object.id == 0,
        Some(Kind::Text(text)) => text.contains("://"),
        _ => false,
    };
    let largest = column.iter().map(|member| size(&member.value)).max().unwrap_or(0);
    12 * any(&|member| member.differs_from_file)
        + 6 * any(&|member| member.has_changed)
        + 4 * i32::from(varies(column))
        + 3 * any(&|member| !member.is_default)
        + (8.0 * column[0].importance) as i32
        + any(&|member| member.value.as_number().is_some())
        - any(&|member| length(&member.value).is_some())
        - any(&|member| member.name.starts_with('_'))
        - 3 * any(&is_elsewhere)
        // The first name has been chosen already, and a second one says little more.
        - 3 * i32::from(naming(column).is_some())
        - (largest / 4).min(5) as i32
}

/// Whether a value is null, false, zero or empty.
pub fn is_blank(value: &Variant) -> bool {
    match &value.kind {
        None => true,
        Some(Kind::Boolean(flag)) => !flag,
        Some(Kind::Text(text)) => text.is_empty(),
        Some(Kind::List(list)) => list.items.is_empty(),
        Some(Kind::Map(map)) => map.entries.is_empty(),
        Some(Kind::Tuple(tuple)) => tuple.numbers.iter().all(|number| *number == 0.0),
        _ => value.as_number() == Some(0.0),
    }
}

/// Estimates the tokens that a value takes when it is printed.
pub fn size(value: &Variant) -> usize {
    let of_text = |text: &str| 1 + text.len() / 4;
    let of_part = |part: &Option<Variant>| part.as_ref().map_or(1, size);
    match &value.kind {
        None | Some(Kind::Boolean(_)) => 1,
        Some(Kind::Integer(number)) => 1 + number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize / 3,
        Some(Kind::Real(_)) => 3,
        Some(Kind::Text(text)) => of_text(text),
        Some(Kind::Cut(reason)) => 4 + of_text(reason),
        Some(Kind::Tuple(tuple)) => 3 * tuple.numbers.len(),
        Some(Kind::List(list)) => 1 + list.items.iter().map(|item| 1 + size(item)).sum::<usize>(),
        Some(Kind::Map(map)) => {
            1 + map.entries.iter().map(|it| 1 + of_part(&it.key) + of_part(&it.value)).sum::<usize>()
        }
        Some(Kind::Object(object)) if object.id == 0 => of_text(&object.path),
        Some(Kind::Object(object)) => {
            let members = object.members.iter().map(|member| 1 + of_text(&member.name) + of_part(&member.value));
            8 + of_text(&object.class) + of_text(&object.path) + members.sum::<usize>()
        }
    }
}

/// Counts a container's items, including those that were cut when it was read.
pub fn length(value: &Variant) -> Option<usize> {
    let (listed, last) = match value.kind.as_ref()? {
        Kind::List(list) => (list.items.len(), list.items.last()),
        Kind::Map(map) => (map.entries.len(), map.entries.last().and_then(|entry| entry.value.as_ref())),
        _ => return None,
    };
    let left_out = match last.and_then(|last| last.kind.as_ref()) {
        Some(Kind::Cut(reason)) => reason.split_once(" more ").and_then(|(count, _)| count.parse::<usize>().ok()),
        _ => None,
    };
    Some(left_out.map_or(listed, |left_out| listed - 1 + left_out))
}

/// Whether any item of a container, such as the row of a grid, was itself cut when it was read.
pub fn has_cut_item(value: &Variant) -> bool {
    fn items(value: &Variant) -> Vec<&Variant> {
        match &value.kind {
            Some(Kind::List(list)) => list.items.iter().collect(),
            Some(Kind::Map(map)) => map.entries.iter().flat_map(|entry| &entry.value).collect(),
            _ => Vec::new(),
        }
    }
    let has_cut = |item: &Variant| items(item).iter().any(|inner| matches!(inner.kind, Some(Kind::Cut(_))));
    items(value).into_iter().any(|item| has_cut(item) || has_cut_item(item))
}

/// A long text is cut, and a large container is replaced by the count of its items.
pub fn shortened(value: &Variant) -> Variant {
    match (&value.kind, length(value)) {
        (Some(Kind::Text(text)), _) if text.chars().count() > LONGEST_TEXT && !text.contains("://") => {
            Variant::text(text.chars().take(LONGEST_TEXT).chain("<cut: more>".chars()).collect::<String>())
        }
        (_, Some(count)) if size(value) > LARGEST_CONTAINER => counted(count),
        _ => value.clone(),
    }
}

/// Stands for a container with this many items.
pub fn counted(count: usize) -> Variant {
    Kind::Cut(format!("{count} item{}", if count == 1 { "" } else { "s" })).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(id: ObjectId) -> Variant {
        Kind::Object(ObjectRef { id, class: "Card".into(), ..ObjectRef::default() }).into()
    }

    fn read_card(id: ObjectId) -> Vec<Member> {
        let mut members: Vec<_> =
            (0..20).map(|at| Member::new(format!("flag_{at}"), Variant::boolean(false))).collect();
        members.extend([
            Member::new("text", Variant::text(format!("Card {id} does this. ").repeat(9))),
            Member::new("rarity", Kind::Integer(2).into()),
            Member::new("cost", Kind::Integer((id % 3).into()).into()),
            Member::new("card_name", Variant::text(format!("Card {id}"))),
            Member::new("next", card(id + 1)),
        ]);
        members
    }

    fn shown(mut value: Variant) -> Vec<Vec<String>> {
        add_members(&mut value, read_card);
        let mut objects = Vec::new();
        gather(&mut value, &mut objects);
        objects.iter().map(|object| object.members.iter().map(|member| member.name.clone()).collect()).collect()
    }

    #[test]
    fn a_long_list_shows_a_name_and_what_differs() {
        assert!(shown(Variant::list((1..=50).map(card))).iter().all(|names| *names == ["cost", "card_name"]));
    }

    #[test]
    fn one_object_shows_what_is_set_and_a_repeated_one_shows_it_once() {
        let names = shown(Variant::list([card(1), card(1)]));
        assert_eq!(names, [vec!["text", "rarity", "cost", "card_name", "next"], vec![]]);
    }

    #[test]
    fn a_key_shows_its_name() {
        let entry = theatre_schema::variant_map::Entry { key: Some(card(1)), value: Some(Variant::boolean(true)) };
        let mut set: Variant = Kind::Map(theatre_schema::VariantMap { entries: vec![entry] }).into();
        add_members(&mut set, read_card);
        let mut keys = Vec::new();
        gather_keys(&mut set, &mut keys);
        assert_eq!(keys[0].members, [Property::new("card_name", Variant::text("Card 1"))]);
    }

    #[test]
    fn an_endless_graph_is_read_only_in_part() {
        let mut read = 0;
        add_members(&mut Variant::list((0..10_000).map(|at| card(1 + 2 * at))), |id| {
            read += 1;
            read_card(id)
        });
        assert_eq!(read, MOST_OBJECTS);
    }
}
