//! Changes that can be undone: after a failure, in a dry run, and by the editor's undo.

use godot::classes::ProjectSettings;
use godot::prelude::*;
use theatre_engine::value::stored_values;

use crate::tree::{Connection, descendants};

const BLEND_SPACES: [&str; 2] = ["AnimationNodeBlendSpace1D", "AnimationNodeBlendSpace2D"];

/// The stored properties of an object, in the order that they load in.
pub(crate) type Values = Vec<(StringName, Variant)>;

/// Where a node is in its scene.
#[derive(Clone)]
pub(crate) struct Position {
    pub parent: Gd<Node>,
    pub index: i32,
}

impl Position {
    pub fn of(node: &Gd<Node>) -> Option<Self> {
        Some(Self { parent: node.get_parent()?, index: node.get_index() })
    }

    pub fn last_in(parent: &Gd<Node>) -> Self {
        Self { parent: parent.clone(), index: -1 }
    }
}

/// Each pair holds the state before the step and the state after it.
pub(crate) enum Step {
    Values(Gd<Object>, [Values; 2]),
    Name(Gd<Node>, [StringName; 2]),
    Place(Placement),
    Group(Gd<Node>, StringName, [bool; 2]),
    Editable(Gd<Node>, Gd<Node>),
    Connect(Connection),
    Disconnect(Connection),
    Setting(String, [Variant; 2]),
}

pub(crate) struct Placement {
    root: Gd<Node>,
    node: Gd<Node>,
    /// The nodes of the subtree that the scene stores. They lose their owner when they leave the tree.
    owned: Vec<Gd<Node>>,
    positions: [Option<Position>; 2],
    detached: bool,
}

impl Step {
    /// Moves or, with no `position`, removes a node.
    pub fn place(root: &Gd<Node>, node: &Gd<Node>, position: Option<Position>) -> Self {
        let mut owned = descendants(node);
        owned.retain(|node| node.get_owner().as_ref() == Some(root));
        let positions = [Position::of(node), position];
        Self::Place(Placement { root: root.clone(), node: node.clone(), owned, positions, detached: false })
    }

    /// Adds `owned[0]`. Descendants that are not in `owned`, such as a tool script's helpers, are not stored.
    pub fn add(root: &Gd<Node>, owned: &[Gd<Node>], position: Position) -> Self {
        let (root, node) = (root.clone(), owned[0].clone());
        Self::Place(Placement { root, node, owned: owned.into(), positions: [None, Some(position)], detached: true })
    }

    /// What has changed in `object` since it had the values `before`.
    pub fn values(object: Gd<Object>, before: Values) -> Self {
        let after = stored_values(&object);
        if is_rebuilt(&object) {
            return Self::Values(object, [before, after]);
        }
        // A new script starts with its defaults, so its variables are set again even if unchanged.
        let script = |values: &Values| values.iter().find(|(name, _)| *name == "script").cloned();
        let same_script = script(&before) == script(&after);
        let only_in = |side: &Values, other_side: &Values| {
            let differing = side.iter().filter(|value| !same_script || !other_side.contains(value));
            let gone = other_side.iter().filter(|(name, _)| side.iter().all(|(n, _)| n != name));
            let gone = gone.map(|(name, _)| (name.clone(), Variant::nil()));
            gone.chain(differing.cloned()).collect()
        };
        Self::Values(object, [only_in(&before, &after), only_in(&after, &before)])
    }

    pub fn moves_a_node(&self) -> bool {
        matches!(self, Self::Place(placement) if placement.positions[0].is_some())
    }

    pub fn apply(&mut self, forward: bool) {
        let side = usize::from(forward);
        match self {
            Self::Values(object, values) if object.is_instance_valid() && is_rebuilt(object) => {
                reset(&mut object.clone().cast());
                values[side].iter().for_each(|(name, value)| object.set(name, value));
            }
            Self::Values(object, values) if object.is_instance_valid() => {
                for (name, value) in &values[side] {
                    if object.get(name) != *value {
                        object.set(name, value);
                    }
                }
            }
            Self::Name(node, names) if node.is_instance_valid() => node.set_name(&names[side]),
            Self::Place(placement) if placement.node.is_instance_valid() => placement.move_to(side),
            Self::Group(node, group, member) if node.is_instance_valid() && member[side] => {
                node.add_to_group_ex(&*group).persistent(true).done();
            }
            Self::Group(node, group, _) if node.is_instance_valid() => node.remove_from_group(&*group),
            Self::Editable(root, instance) if instance.is_instance_valid() => {
                root.set_editable_instance(&*instance, forward);
            }
            Self::Connect(connection) => connection.set_connected(forward),
            Self::Disconnect(connection) => connection.set_connected(!forward),
            Self::Setting(key, values) => ProjectSettings::singleton().set_setting(&*key, &values[side]),
            _ => {}
        }
    }
}

/// Whether the object must be reset before a restore, because setting its properties only ever adds items.
fn is_rebuilt(object: &Gd<Object>) -> bool {
    let graphs = ["AnimationNodeStateMachine", "AnimationNodeBlendTree"];
    ["Animation", "Theme"].iter().chain(&graphs).chain(&BLEND_SPACES).any(|class| object.is_class(*class))
}

/// Empties a resource before all its values are set again.
pub(crate) fn reset(resource: &mut Gd<Resource>) {
    resource.reset_state();
    if BLEND_SPACES.iter().any(|class| resource.is_class(*class)) {
        for index in (0..resource.call("get_blend_point_count", &[]).to::<i64>()).rev() {
            resource.call("remove_blend_point", &[index.to_variant()]);
        }
    }
}

impl Placement {
    fn move_to(&mut self, side: usize) {
        let position = self.positions[side].clone();
        let parent = self.node.get_parent();
        if parent != position.as_ref().map(|position| position.parent.clone()) {
            self.owned.retain(Gd::is_instance_valid);
            if let Some(mut parent) = parent {
                for node in &mut self.owned {
                    node.set_owner(Gd::null_arg());
                }
                parent.remove_child(&self.node);
            }
            if let Some(Position { mut parent, .. }) = position.clone() {
                parent.add_child(&self.node);
                for node in &mut self.owned {
                    node.set_owner(&self.root);
                }
            }
        }
        self.detached = position.is_none();
        if let Some(Position { mut parent, index }) = position {
            parent.move_child(&self.node, index);
        }
    }
}

impl Drop for Placement {
    fn drop(&mut self) {
        if self.detached && self.node.is_instance_valid() && self.node.get_parent().is_none() {
            self.node.clone().free();
        }
    }
}
