//! Gives the objects in an answer their most telling members.

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::value::{Limits, encode};
use theatre_schema::{ObjectRef, Property, Variant as Value};
use theatre_state::ObjectId;
use theatre_state::telling::{self, Member};

use super::files::differences_from_file;
use super::{by_id, places, variables};
use crate::raw;

/// For a member of an object that is printed inside a value.
const MEMBER_LIMITS: Limits = Limits { items: 8, depth: 2, characters: 256 };
const MOST_SHOWN_OF_AN_ARGUMENT: usize = 4;
const MOST_REMEMBERED: usize = 4096;

/// How much is found out about each member besides its value.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Compare {
    /// For use while the game runs, since it parses no script and reads no file.
    Nothing,
    WithCode,
    WithFile,
}

/// Remembers the first values of objects' members, so that a series of values shows the members that change.
#[derive(Default)]
pub(crate) struct Changes(FxHashMap<ObjectId, Vec<Member>>);

/// Encodes a value for an answer.
pub(crate) fn describe(value: &Variant, limits: Limits) -> Value {
    let mut value = encode(value, limits);
    telling::add_members(&mut value, |id| members_of(id, Compare::WithFile));
    value
}

/// Adds members to the arguments of a signal or a call that is under way, and takes the number that it reads from `allowance`.
pub(crate) fn describe_arguments(arguments: &mut Value, allowance: &mut usize) {
    telling::add_at_most(MOST_SHOWN_OF_AN_ARGUMENT, arguments, |id| {
        let members = if *allowance > 0 { members_of(id, Compare::Nothing) } else { Vec::new() };
        *allowance = allowance.saturating_sub(members.len());
        members
    });
}

impl Changes {
    /// Only the last value of a series is compared with files.
    pub(crate) fn with_members(&mut self, mut value: Value, is_last: bool) -> Value {
        if self.0.len() > MOST_REMEMBERED {
            self.0.clear();
        }
        telling::add_members(&mut value, |id| {
            let mut members = members_of(id, if is_last { Compare::WithFile } else { Compare::WithCode });
            for (first, member) in self.0.entry(id).or_insert_with(|| members.clone()).iter_mut().zip(&mut members) {
                first.has_changed |= first.value != member.value;
                member.has_changed = first.has_changed;
            }
            members
        });
        value
    }
}

/// Sets the `holders` of each object in the values.
pub(crate) fn add_holder_counts(mut values: Vec<&mut Value>) {
    let mut objects = Vec::new();
    for value in &mut values {
        telling::visit_objects(value, &mut |object| objects.extend(by_id(object.id)));
    }
    if !objects.is_empty() {
        let counts = places::count_holders(&objects);
        for value in values {
            telling::visit_objects(value, &mut |object| object.holders = counts.get(&object.id).copied().unwrap_or(0));
        }
    }
}

/// Gives the members in which a resource differs from its file, if it does.
pub(crate) fn edited_resource(id: ObjectId) -> Option<ObjectRef> {
    let differing = members_of(id, Compare::WithFile).into_iter().filter(|member| member.differs_from_file);
    let members: Vec<_> = differing.map(|it| Property::new(&*it.name, telling::shortened(&it.value))).collect();
    let differs_from_file: Vec<_> = members.iter().map(|member| member.name.clone()).collect();
    (!members.is_empty()).then(|| ObjectRef { id, members, differs_from_file, ..ObjectRef::default() })
}

/// Reads the script variables that have no getter, in their declared order, each with whether it is exported.
pub(crate) fn read_variables(object: &Gd<Object>) -> Vec<(String, bool, Variant)> {
    let declared = object.get_script().map(|script| variables::of(&script, object));
    let read = |it: &variables::Variable| (it.name.to_string(), it.exported, object.get(&*it.name));
    declared.iter().flat_map(|declared| &declared.list).map(read).collect()
}

fn members_of(id: ObjectId, compare: Compare) -> Vec<Member> {
    let Some((script, object)) = by_id(id).and_then(|object| Some((object.get_script()?, object))) else {
        return Vec::new();
    };
    let (declared, holder) = (variables::of(&script, &object), object.to_variant());
    let usage = (compare >= Compare::WithCode).then(variables::usage);
    let defaults = if compare >= Compare::WithCode { declared.defaults(&script) } else { &[] };
    let differing = if compare >= Compare::WithFile { differences_from_file(&object) } else { Vec::new() };
    let read = |(index, variable): (usize, &variables::Variable)| {
        let name = &*variable.name;
        let value = raw::with_member(&holder, &StringName::from(name), |value| encode(value, MEMBER_LIMITS))?;
        let is_default = defaults.get(index).and_then(|default| default.matches(&value));
        let member = Member::new(variable.name.clone(), value).with_value_name(&declared.enumerations);
        Some(Member {
            is_default: is_default.unwrap_or(member.is_default),
            differs_from_file: differing.iter().any(|stored| stored.name == name),
            importance: usage.as_ref().map_or(0.0, |usage| usage.importance(name)),
            ..member
        })
    };
    declared.list.iter().enumerate().filter_map(read).collect()
}
