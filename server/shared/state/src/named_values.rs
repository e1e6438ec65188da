//! Looks up a node's values by the names that watches and plots accept.

use theatre_schema::Variant;
use theatre_schema::variant::Kind;

use crate::{Holder, Node, ObjectId, World, coordinates};

impl World {
    /// Like [`Node::read`], and the parts may be members of objects, as in `stats.health`.
    pub fn read(&self, node: &Node, property: &str) -> Option<Variant> {
        let member = |id, name: &str| self.value(Holder::Object(id), name).cloned();
        // A variable's value has only the first items of a long container.
        let by_holdings = || self.value(Holder::from_id(node.id), &property.replace('.', ":")).cloned();
        node.read_with(property, member).or_else(by_holdings)
    }
}

impl Node {
    /// Returns a recorded property, a value of the transform, or a part of either such as `position.y`.
    pub fn read(&self, property: &str) -> Option<Variant> {
        self.read_with(property, |_, _| None)
    }

    fn read_with(&self, property: &str, member: impl Fn(ObjectId, &str) -> Option<Variant>) -> Option<Variant> {
        let mut steps = property.split('.');
        let name = steps.next()?;
        let vector = |vector| Variant::vector(&coordinates(vector, self.kind.dimensions));
        let whole = match name {
            _ if self.property(name).is_some() || self.kind.dimensions == 0 => self.property(name)?.clone(),
            "position" | "global_position" => vector(self.position),
            "velocity" | "linear_velocity" => vector(self.velocity),
            "scale" => vector(self.scale),
            "speed" => Variant::measure(self.velocity.length()),
            "rotation_deg" | "rotation_y_deg" => Variant::measure(self.yaw()),
            "visible" => Variant::boolean(self.visible),
            _ => return None,
        };
        let axis =
            |step: &str| ["xr", "yg", "zb", "wa"].iter().position(|letters| step.len() == 1 && letters.contains(step));
        steps.try_fold(whole, |value, step| match value.kind? {
            Kind::Object(object) => member(object.id, step),
            Kind::Map(map) => map.entries.into_iter().find(|entry| entry.key == Some(Variant::text(step)))?.value,
            // A clip gives a vector inside a container back as a list.
            Kind::List(list) => list.items.into_iter().nth(step.parse().ok().or(axis(step))?),
            Kind::Tuple(tuple) => Some(Variant::measure(*tuple.numbers.get(axis(step)?)? as f32)),
            _ => None,
        })
    }
}
