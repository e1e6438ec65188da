//! Detects changes in a watched value and in the members of the objects inside it. The engine's hash of a container
//! covers only which objects it holds.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use godot::builtin::{AnyArray, AnyDictionary};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags as Usage;
use rustc_hash::{FxHashMap, FxHasher};
use theatre_engine::object_ids;
use theatre_engine::value::{Limits, encode, entry_name};
use theatre_schema::variant::Kind;
use theatre_schema::variant_map::Entry;
use theatre_schema::{ObjectRef, Property, Variant as Value, VariantMap};
use theatre_state::renumber_value;

/// These limits are large enough for the server to find the changed entry in a container of any usual size.
const LIMITS: Limits = Limits { items: 2000, depth: 4, characters: 256 };
/// The number of objects is limited, because each one is read at every probe.
const MOST_OBJECTS: usize = 256;
const MOST_SEARCHED_ENTRIES: usize = 10_000;
const DEEPEST_SHOWN: usize = 6;

#[derive(Default)]
pub(super) struct Contents {
    fingerprint: Option<u64>,
    /// Each object with the fingerprint of its members. An object comes after the one that holds it.
    objects: Vec<(InstanceId, u64)>,
    member_names: FxHashMap<InstanceId, Vec<StringName>>,
    /// Whether the value may hold objects that are not among `objects`.
    pub(super) is_truncated: bool,
    /// Once the value has been too large to show whole, this has the fingerprint and the members of each object.
    apart: Option<FxHashMap<InstanceId, (u64, Vec<Value>)>>,
}

impl Contents {
    /// Stops at the first difference, so that it never touches an object that its holder has released and that is being
    /// deleted.
    pub(super) fn has_changed(&self, value: &Variant) -> bool {
        self.fingerprint != Some(fingerprint([value]))
            || self.objects.iter().any(|(id, known)| fingerprint(&self.members(*id)) != *known)
    }

    /// Remembers the value as it is now, and encodes it. A value that is too large to show whole is given without the
    /// objects inside it. If only those have changed, their old and new members come with it.
    pub(super) fn remember(&mut self, value: &Variant) -> (Value, Option<(Value, Value)>) {
        let (earlier, apart) = (self.fingerprint, self.apart.take());
        self.find_objects(value);
        if self.objects.is_empty() {
            return (encode(value, LIMITS), None);
        }
        if apart.is_none() {
            let mut room = LIMITS.items;
            let whole = self.expanded(value, &mut Vec::new(), &mut room);
            if room > 0 {
                return (whole, None);
            }
        }
        let changes = self.remember_apart(apart.unwrap_or_default()).filter(|_| earlier == self.fingerprint);
        (self.expanded(value, &mut Vec::new(), &mut { LIMITS.items }), changes)
    }

    /// Gives the old and the new values of the members that have changed, by names such as `#12:money`.
    fn remember_apart(&mut self, mut known: FxHashMap<InstanceId, (u64, Vec<Value>)>) -> Option<(Value, Value)> {
        let (mut apart, mut was, mut now) = (FxHashMap::default(), Vec::new(), Vec::new());
        for &(id, print) in &self.objects {
            let members = match known.remove(&id) {
                Some((same, members)) if same == print => members,
                earlier => {
                    let members: Vec<_> = self.members(id).iter().map(|member| encode(member, LIMITS)).collect();
                    let mut old = earlier.map(|(_, old)| old).unwrap_or_default();
                    old.iter_mut().for_each(|member| renumber_value(member, &object_ids::current));
                    let pairs = old.into_iter().zip(&members).zip(&self.member_names[&id]);
                    for ((old, new), name) in pairs.filter(|((old, new), _)| old != *new) {
                        let name = format!("#{}:{name}", object_ids::id_of(id));
                        was.push(Property::new(&name, old));
                        now.push(Property::new(name, new.clone()));
                    }
                    members
                }
            };
            apart.insert(id, (print, members));
        }
        self.apart = Some(apart);
        (!now.is_empty()).then(|| (Value::map(was), Value::map(now)))
    }

    fn find_objects(&mut self, value: &Variant) {
        let mut known_names = std::mem::take(&mut self.member_names);
        *self = Self { fingerprint: Some(fingerprint([value])), ..Self::default() };
        let (mut queue, mut room) = (VecDeque::from([value.clone()]), MOST_SEARCHED_ENTRIES);
        while let Some(next) = queue.pop_front() {
            let mut parts = match next.get_type() {
                VariantType::ARRAY => next.to::<AnyArray>().iter_shared().take(room + 1).collect(),
                VariantType::DICTIONARY => {
                    next.to::<AnyDictionary>().iter_shared().take(room + 1).map(|(_, value)| value).collect()
                }
                VariantType::OBJECT => self.follow(&next, &mut known_names).unwrap_or_default(),
                _ => continue,
            };
            self.is_truncated |= parts.len() > room;
            parts.truncate(room);
            room -= parts.len();
            queue.extend(parts);
        }
    }

    /// Starts to watch an object, and gives its members. It skips nodes, whose members are not part of the value.
    fn follow(
        &mut self,
        value: &Variant,
        known_names: &mut FxHashMap<InstanceId, Vec<StringName>>,
    ) -> Option<Vec<Variant>> {
        let id = value.object_id_unchecked().filter(|id| !self.member_names.contains_key(id))?;
        let object = Gd::<Object>::try_from_instance_id(id).ok().filter(|object| !object.is_class("Node"))?;
        if self.objects.len() == MOST_OBJECTS {
            self.is_truncated = true;
            return None;
        }
        self.member_names.insert(id, known_names.remove(&id).unwrap_or_else(|| member_names(&object)));
        let members = self.members(id);
        self.objects.push((id, fingerprint(&members)));
        Some(members)
    }

    fn members(&self, id: InstanceId) -> Vec<Variant> {
        let Ok(object) = Gd::<Object>::try_from_instance_id(id) else { return Vec::new() };
        self.member_names[&id].iter().map(|name| object.get(name)).collect()
    }

    /// Encodes the value with all the members of each object. `above` has an item for each container or object that the value is in.
    fn expanded(&self, value: &Variant, above: &mut Vec<Option<InstanceId>>, room: &mut usize) -> Value {
        *room = room.saturating_sub(1);
        let id = if value.get_type() == VariantType::OBJECT { value.object_id_unchecked() } else { None };
        let is_shown_elsewhere = above.contains(&id) || self.apart.is_some() && !above.is_empty();
        if *room == 0 || above.len() >= DEEPEST_SHOWN || id.is_some() && is_shown_elsewhere {
            return encode(value, Limits { depth: 0, ..LIMITS });
        }
        above.push(id);
        let (names, most) = (id.and_then(|id| self.member_names.get(&id)).filter(|names| !names.is_empty()), *room);
        let mut part = |part: &Variant| self.expanded(part, above, room);
        let shown = match (value.get_type(), id.zip(names)) {
            (_, Some((id, names))) => {
                let members = names.iter().zip(self.members(id));
                let members = members.map(|(name, member)| Property::new(name.to_string(), part(&member))).collect();
                match encode(value, LIMITS).kind {
                    Some(Kind::Object(object)) if object.id != 0 => {
                        Kind::Object(ObjectRef { members, ..object }).into()
                    }
                    _ => Value::map(members),
                }
            }
            (VariantType::ARRAY, _) => {
                let items = value.to::<AnyArray>();
                let cut_note =
                    (items.len() > most).then(|| Kind::Cut(format!("{} more items", items.len() - most)).into());
                Value::list(items.iter_shared().take(most).map(|item| part(&item)).chain(cut_note))
            }
            (VariantType::DICTIONARY, _) => {
                let dictionary = value.to::<AnyDictionary>();
                let entry = |(key, item)| Entry { key: Some(encode(&key, Limits::BRIEF)), value: Some(part(&item)) };
                let mut entries: Vec<_> = dictionary.iter_shared().take(most).map(entry).collect();
                let omitted = dictionary.len() - entries.len();
                let cut_note = (omitted > 0).then(|| Kind::Cut(format!("{omitted} more keys")).into());
                entries.extend(cut_note.map(|cut_note| Entry { key: Some(Value::text("…")), value: Some(cut_note) }));
                Kind::Map(VariantMap { entries }).into()
            }
            _ => encode(value, Limits { items: most, ..LIMITS }),
        };
        above.pop();
        shown
    }
}

fn fingerprint<'a>(values: impl IntoIterator<Item = &'a Variant>) -> u64 {
    let mut hasher = FxHasher::default();
    values.into_iter().for_each(|value| (value.get_type().ord, value.hash_u32()).hash(&mut hasher));
    hasher.finish()
}

/// Lists an object's script variables or, if it has none, its stored properties. Stored containers and objects are left
/// out, because an image's or a mesh's data is too large to read at every probe.
fn member_names(object: &Gd<Object>) -> Vec<StringName> {
    let listed = object.get_property_list();
    let with = |flag: Usage| -> Vec<StringName> {
        let is_wanted = |info: &VarDictionary| {
            let usage = info.get_or_nil("usage").try_to::<i64>().unwrap_or(0) as u64;
            let is_bulky = info.get_or_nil("type").try_to::<i32>().unwrap_or(0) >= VariantType::OBJECT.ord;
            let is_noise = is_bulky || entry_name(info).starts_with("resource_");
            usage & flag.ord() != 0 && (flag == Usage::SCRIPT_VARIABLE || !is_noise)
        };
        listed.iter_shared().filter(is_wanted).map(|info| StringName::from(&entry_name(&info))).collect()
    };
    Some(with(Usage::SCRIPT_VARIABLE)).filter(|names| !names.is_empty()).unwrap_or_else(|| with(Usage::STORAGE))
}
