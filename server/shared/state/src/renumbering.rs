//! Gives the objects of a replay the ids that they have in the recorded run.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use theatre_schema::variant::Kind;
use theatre_schema::{Renumbering, Variant};

use crate::{Holder, ObjectId, World, with_ids_replaced};

impl World {
    /// Changes the ids of objects wherever they appear, also inside values.
    pub fn renumber(&mut self, renumbered: &[Renumbering]) {
        if renumbered.is_empty() {
            return;
        }
        for &Renumbering { from, to } in renumbered {
            if let Some(object) = self.objects.remove(&from) {
                self.objects.entry(to).insert_entry(object).get_mut().id = to;
            }
            if let Some(held) = self.holdings.remove(&Holder::Object(from)) {
                self.holdings.insert(Holder::Object(to), held);
            }
        }
        let new_ids: FxHashMap<_, _> = renumbered.iter().map(|change| (change.from, change.to)).collect();
        let new_id = |id: ObjectId| new_ids.get(&id).copied().unwrap_or(id);
        for held in self.holdings.values_mut() {
            held.values_mut().for_each(|id| *id = new_id(*id));
            renumber_keys(held, &new_ids);
        }
        let properties = self.nodes.values_mut().flat_map(|node| &mut node.properties);
        let members = self.objects.values_mut().flat_map(|object| &mut object.members);
        let of_states = self.states.values_mut().filter_map(|state| Arc::make_mut(state).value.as_mut());
        for value in properties.chain(members).map(|(_, value)| value).chain(of_states) {
            renumber_value(value, &new_id);
        }
    }
}

/// Changes the ids of the objects in a value, and of those in their members.
pub fn renumber_value(value: &mut Variant, new_id: &dyn Fn(ObjectId) -> ObjectId) {
    value.visit_mut(&mut |part: &mut Variant| {
        if let Some(Kind::Object(object)) = &mut part.kind {
            object.id = new_id(object.id);
            object.members.iter_mut().flat_map(|it| &mut it.value).for_each(|member| renumber_value(member, new_id));
        }
    });
}

/// Changes the ids in the places whose dictionary has an object as its key, which are named like `key#12` and `#12`.
pub fn renumber_keys<Variable: Ord, T>(
    places: &mut BTreeMap<(Variable, String), T>,
    new_ids: &FxHashMap<ObjectId, ObjectId>,
) {
    let with_ids: Vec<_> = places.extract_if(.., |(_, keys), _| keys.contains('#')).collect();
    for ((variable, keys), held) in with_ids {
        let keys = with_ids_replaced(&keys, |id| new_ids.get(&id).copied().unwrap_or(id));
        places.insert((variable, keys.into()), held);
    }
}
