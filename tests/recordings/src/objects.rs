//! Objects that are not nodes. A holder is a node's path, an object's id such as `#12`, or a static variable's script.

use theatre_schema::variant::Kind;
use theatre_schema::{Event, NodeType, ObjectRecord, ObjectRef, Renumbering, Variant};
use theatre_state::{Holder, ObjectId, parse_object_id};

use crate::{Literal, Recording};

impl Recording {
    /// Adds an object whose script has these variables. They have no values yet.
    pub fn add_object(&mut self, id: ObjectId, class: &str, variables: &[&str]) -> &mut Self {
        self.add_object_with(id, class, |_, kind| kind.variables = variables.iter().map(|it| it.to_string()).collect())
    }

    pub fn add_object_with(
        &mut self,
        object_id: ObjectId,
        class: &str,
        adjust: impl FnOnce(&mut ObjectRecord, &mut NodeType),
    ) -> &mut Self {
        let instance_id = -i64::from(object_id);
        let mut record = ObjectRecord { object_id, type_id: self.types, instance_id, resource_path: None };
        let (script, inherits) = (format!("res://{}.gd", class.to_lowercase()), [class, "RefCounted", "Object"]);
        let (script, inherits) = (Some(script), inherits.map(String::from).into());
        let mut kind = NodeType { class: class.into(), script, inherits, ..NodeType::default() };
        adjust(&mut record, &mut kind);
        let path = record.resource_path.clone().unwrap_or_default();
        self.objects.insert(object_id, ObjectRef { id: object_id, class: class.into(), path, ..ObjectRef::default() });
        self.types += 1;
        self.tick.types.push(kind);
        self.tick.objects.push(record);
        self
    }

    pub fn set_member(&mut self, id: ObjectId, name: &str, value: impl Literal) -> &mut Self {
        let name = self.name_id(name);
        let changes = self.tick.members.get_or_insert_default();
        changes.node_ids.push(id);
        changes.name_ids.push(name);
        changes.values.push(value.variant());
        self
    }

    /// Puts an object, or with 0 none, in a place such as `stats` or `slots:3`. A plain variable gets it as its value too.
    pub fn hold(&mut self, holder: &str, place: &str, object: ObjectId) -> &mut Self {
        let (variable, keys) = place.split_once(':').unwrap_or((place, ""));
        let (kind, name) = match parse_object_id(holder) {
            Some(id) => (Holder::Object(id), self.name_id(variable)),
            None if holder.starts_with("res://") => (Holder::Static, self.name_id(&format!("{holder}:{variable}"))),
            None => (Holder::Node(self.id(holder)), self.name_id(variable)),
        };
        let holdings = self.tick.holdings.get_or_insert_default();
        holdings.holder_ids.push(kind.id());
        holdings.name_ids.push(name);
        holdings.keys.push(keys.into());
        holdings.object_ids.push(object);
        let value = Variant { kind: self.objects.get(&object).cloned().map(Kind::Object) };
        match kind {
            Holder::Node(_) if keys.is_empty() => self.set(holder, variable, value),
            Holder::Object(id) if keys.is_empty() => self.set_member(id, variable, value),
            _ => self,
        }
    }

    pub fn release(&mut self, id: ObjectId) -> &mut Self {
        self.tick.released.push(id);
        self
    }

    pub fn emit_from(&mut self, id: ObjectId, signal: &str, arguments: Vec<Variant>) -> &mut Self {
        let (name_id, data) = (Some(self.name_id(signal)), (!arguments.is_empty()).then(|| Variant::list(arguments)));
        self.tick.events.push(Event { object_id: Some(id), name_id, data, ..Event::default() });
        self
    }

    /// This applies before everything else in the frame.
    pub fn renumber(&mut self, from: ObjectId, to: ObjectId) -> &mut Self {
        self.objects.remove(&from).and_then(|object| self.objects.insert(to, ObjectRef { id: to, ..object }));
        self.tick.renumbered.push(Renumbering { from, to });
        self
    }
}
