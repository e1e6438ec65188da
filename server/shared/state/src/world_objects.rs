//! The part of a [`World`] that is about objects and static variables.

use std::sync::Arc;

use theatre_schema::{Holdings, NodeType, ObjectRecord, PropertyChanges, Tick, Variant};

use crate::object::set_value;
use crate::{Holder, ObjectId, World, holding_changes, member_changes};

impl World {
    /// Gives the value of a property or a member. The name may lead through objects, as `bag:0:count` does.
    pub fn value(&self, holder: Holder, name: &str) -> Option<&Variant> {
        let own = match holder {
            Holder::Node(id) => &self.nodes.get(&id)?.properties,
            Holder::Object(id) => &self.objects.get(&id)?.members,
            Holder::Static => return None,
        };
        own.iter().find(|(known, _)| **known == *name).map(|(_, value)| value).or_else(|| {
            let (variable, rest) = name.split_once(':')?;
            let held = self.holdings.get(&holder)?;
            let with_keys = rest.match_indices(':').map(|(at, _)| (&rest[..at], &rest[at + 1..]));
            std::iter::once(("", rest)).chain(with_keys).find_map(|(keys, member)| {
                self.value(Holder::Object(*held.get(&(variable.into(), keys.into()))?), member)
            })
        })
    }

    pub fn class_of(&self, id: ObjectId) -> Option<String> {
        self.objects.get(&id).map(|object| object.kind.class.clone())
    }

    /// Completes a survey, which has only the nearest objects, with the others that the recording has.
    pub fn add_missing_objects(&mut self, recorded: &Self) {
        for (id, object) in &recorded.objects {
            self.objects.entry(*id).or_insert_with(|| object.clone());
        }
        self.holdings.clone_from(&recorded.holdings);
    }

    /// Lists each static variable as its script's path, its name and its value, ordered by script.
    pub fn statics(&self) -> Vec<(&str, &str, &Variant)> {
        let statics = self.states.values().filter(|state| state.kind == "static");
        let mut statics: Vec<_> = statics.filter_map(|it| Some((&*it.source, &*it.name, it.value.as_ref()?))).collect();
        statics.sort_unstable_by_key(|(script, name, _)| (*script, *name));
        statics
    }

    pub(crate) fn change_objects(&mut self, tick: &Tick) {
        for record in &tick.objects {
            let object = self.objects.entry(record.object_id).or_default();
            (object.id, object.instance_id) = (record.object_id, record.instance_id);
            object.kind = self.types.get(record.type_id as usize).cloned().unwrap_or_default();
            object.resource_path.clone_from(&record.resource_path);
        }
        for (id, name, value) in member_changes(tick) {
            if let Some((object, name)) = self.objects.get_mut(&id).zip(self.names.get(name as usize)) {
                set_value(&mut object.members, name, value);
            }
        }
        for (holder, name, keys, object) in holding_changes(tick) {
            let Some(name) = self.names.get(name as usize) else { continue };
            let (held, place) = (self.holdings.entry(holder).or_default(), (name.clone(), keys.into()));
            match object {
                Some(object) => held.insert(place, object),
                None => held.remove(&place),
            };
        }
    }

    pub(crate) fn write_objects(
        &self,
        tick: &mut Tick,
        name_id: impl Fn(&Arc<str>) -> u32,
        type_id: impl Fn(&Arc<NodeType>) -> u32,
    ) {
        let mut objects: Vec<_> = self.objects.values().collect();
        objects.sort_unstable_by_key(|object| object.id);
        for object in objects {
            tick.objects.push(ObjectRecord {
                object_id: object.id,
                type_id: type_id(&object.kind),
                instance_id: object.instance_id,
                resource_path: object.resource_path.clone(),
            });
            for (name, value) in &object.members {
                let members: &mut PropertyChanges = tick.members.get_or_insert_default();
                members.node_ids.push(object.id);
                members.name_ids.push(name_id(name));
                members.values.push(value.clone());
            }
        }
        let mut holders: Vec<_> = self.holdings.iter().collect();
        holders.sort_unstable_by_key(|(holder, _)| **holder);
        for (holder, held) in holders {
            for ((name, keys), object) in held {
                let holdings: &mut Holdings = tick.holdings.get_or_insert_default();
                holdings.holder_ids.push(holder.id());
                holdings.name_ids.push(name_id(name));
                holdings.keys.push(keys.clone());
                holdings.object_ids.push(*object);
            }
        }
    }
}
