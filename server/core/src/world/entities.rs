//! Divides nodes into entities, which a designer would name, such as a player or a wall, and their parts.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use theatre_schema::NodeType;
use theatre_state::PathPatterns;

use super::{Node, NodeId, World};

/// A node with this many entities below it is a level or a folder, and they are not its parts.
const CONTAINER_ENTITIES: u32 = 3;

pub struct EntityIndex<'w> {
    pub world: &'w World,
    /// This is 2 or 3, whichever most of the entities have.
    pub dimensions: i32,
    /// Every 2D or 3D node, with parents before their children.
    pub members: Vec<Member<'w>>,
    children: FxHashMap<NodeId, Vec<&'w Node>>,
    places: FxHashMap<NodeId, usize>,
}

#[derive(Clone, Copy)]
pub struct Member<'w> {
    pub node: &'w Node,
    /// Whether the node is an actor or a piece of scenery in its own right.
    pub is_entity: bool,
    /// Whether the node belongs to an entity above it.
    pub is_part: bool,
    /// Whether the node is scenery that has not changed, or is ignored.
    pub is_static: bool,
    /// Whether the node matches `static_patterns`.
    pub is_ignored: bool,
    /// Whether the node is drawn on the screen and not in the world, as a HUD or a backdrop is.
    pub is_overlay: bool,
    /// The nearest viewport above the node.
    pub viewport: Option<NodeId>,
}

/// The facts about a node that follow from its class.
#[derive(Clone, Copy)]
struct Traits {
    body: bool,
    mobile: bool,
    area: bool,
    terrain: bool,
    overlay: bool,
    viewport: bool,
    control: bool,
    folder: bool,
}

/// What a node passes down to its children.
#[derive(Clone, Copy, Default)]
struct Inherited {
    holder: Holder,
    overlay: bool,
    viewport: Option<NodeId>,
}

/// The kind of entity that a node is inside.
#[derive(Clone, Copy, Default, PartialEq)]
enum Holder {
    #[default]
    Nothing,
    Scenery,
    Actor,
}

impl Traits {
    fn of(node: &Node) -> Self {
        let any = |classes: &[&str]| classes.iter().any(|class| node.is(class));
        Self {
            body: any(&["CollisionObject2D", "CollisionObject3D", "SoftBody3D"]),
            mobile: any(&["CharacterBody2D", "CharacterBody3D", "RigidBody2D", "RigidBody3D", "SoftBody3D"]),
            area: any(&["Area2D", "Area3D"]),
            terrain: any(&["TileMapLayer", "TileMap", "GridMap", "NavigationRegion2D", "NavigationRegion3D"]),
            overlay: any(&["CanvasLayer", "Parallax2D"]),
            viewport: node.is("Viewport"),
            control: node.is("Control"),
            folder: matches!(node.kind.class.as_str(), "Node2D" | "Node3D"),
        }
    }

    /// Whether the node is an entity even inside another, as a bullet or a passenger is and a plain hitbox is not.
    fn stands_alone(self, node: &Node) -> bool {
        self.mobile || (self.body && (node.scene.is_some() || has_identity(node)))
    }

    fn is_notable(self, node: &Node) -> bool {
        node.kind.dimensions > 0 && !self.control && (self.body || node.scene.is_some() || has_identity(node))
    }
}

fn has_identity(node: &Node) -> bool {
    node.kind.script.is_some() || !node.groups.is_empty()
}

impl<'w> EntityIndex<'w> {
    pub fn of(world: &'w World, static_patterns: &[String]) -> Self {
        let mut children: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut ordered = Vec::with_capacity(world.nodes.len());
        let mut by_age: Vec<_> = world.nodes.values().collect();
        by_age.sort_unstable_by_key(|node| node.id);
        for node in by_age {
            match world.parent_of(node) {
                Some(parent) => children.entry(parent.id).or_default().push(node),
                None => ordered.push((node, None)),
            }
        }
        let mut next = 0;
        while let Some((node, _)) = ordered.get(next) {
            let below = children.get(&node.id).into_iter().flatten();
            ordered.extend(below.map(|child| (*child, Some(next))));
            next += 1;
        }
        let members = classify(&ordered, &PathPatterns::new(static_patterns));
        let count = |dimensions| {
            members.iter().filter(|member| member.is_entity && member.node.kind.dimensions == dimensions).count()
        };
        let dimensions = if count(3) > 0 && count(3) >= count(2) { 3 } else { 2 };
        let places = members.iter().enumerate().map(|(place, member)| (member.node.id, place)).collect();
        Self { world, dimensions, members, children, places }
    }

    pub fn member(&self, node: &Node) -> Option<&Member<'w>> {
        self.places.get(&node.id).map(|place| &self.members[*place])
    }

    pub fn children_of(&self, node: &Node) -> &[&'w Node] {
        self.children.get(&node.id).map_or(&[], Vec::as_slice)
    }

    /// The node and all its descendants.
    pub(crate) fn subtree_of(&self, node: &'w Node) -> Vec<&'w Node> {
        let mut subtree = vec![node];
        let mut next = 0;
        while let Some(member) = subtree.get(next) {
            subtree.extend(self.children_of(member));
            next += 1;
        }
        subtree
    }

    /// The point to aim a ray at. A character's origin is often at its feet, where the floor would stop the ray.
    pub(crate) fn ray_target(&self, node: &Node) -> glam::Vec3 {
        let is_shape = |child: &&&Node| child.is("CollisionShape2D") || child.is("CollisionShape3D");
        self.children_of(node).iter().find(is_shape).map_or(node.position, |shape| shape.position)
    }

    /// The instance ids that a ray from or to a node must ignore: the node's parts, and the bodies that carry it.
    pub(crate) fn bodies_of(&self, node: &'w Node) -> Vec<i64> {
        const MOST_PARTS: usize = 256;
        let carriers = self.world.lineage(node).skip(1).filter(|ancestor| Traits::of(ancestor).mobile);
        let parts = self.subtree_of(node).into_iter().take(MOST_PARTS).filter(|part| part.kind.dimensions > 0);
        parts.chain(carriers).map(|body| body.instance_id).collect()
    }
}

/// `ordered` has parents first, each node with its parent's index.
fn classify<'w>(ordered: &[(&'w Node, Option<usize>)], static_patterns: &PathPatterns) -> Vec<Member<'w>> {
    let mut known: FxHashMap<*const NodeType, Traits> = FxHashMap::default();
    let mut traits_of = |node: &Node| *known.entry(Arc::as_ptr(&node.kind)).or_insert_with(|| Traits::of(node));
    let traits: Vec<_> = ordered.iter().map(|(node, _)| traits_of(node)).collect();
    let mut entities_below = vec![0u32; ordered.len()];
    for (index, (node, parent)) in ordered.iter().enumerate().rev() {
        let node_traits = traits[index];
        let weight = match () {
            () if node_traits.mobile || node_traits.area => 1,
            () if node_traits.terrain => CONTAINER_ENTITIES,
            () => entities_below[index] + u32::from(node_traits.is_notable(node)),
        };
        parent.iter().for_each(|parent| entities_below[*parent] += weight);
    }
    let mut passed: Vec<Inherited> = Vec::with_capacity(ordered.len());
    let mut members = Vec::new();
    for (index, (node, parent)) in ordered.iter().enumerate() {
        let node_traits = traits[index];
        let inherited = parent.map_or_else(Inherited::default, |parent| passed[parent]);
        let is_root = node.path == ".";
        let contains =
            !(node_traits.mobile || node_traits.area) && (is_root || entities_below[index] >= CONTAINER_ENTITIES);
        let is_overlay = (inherited.overlay || node_traits.overlay) && !node_traits.body;
        let notable = node_traits.is_notable(node);
        let is_entity = match inherited.holder {
            _ if node.kind.dimensions == 0 || node_traits.control || is_overlay => false,
            _ if is_root => node_traits.body || (node.changed && entities_below[index] == 0),
            Holder::Actor => node_traits.stands_alone(node),
            _ if contains => has_identity(node) || !node_traits.folder,
            Holder::Scenery => notable,
            Holder::Nothing => notable || !node_traits.folder,
        };
        passed.push(Inherited {
            holder: match () {
                () if !is_entity => inherited.holder,
                () if contains => Holder::Nothing,
                () if notable => Holder::Actor,
                () => Holder::Scenery,
            },
            overlay: is_overlay && !node_traits.viewport,
            viewport: if node_traits.viewport { Some(node.id) } else { inherited.viewport },
        });
        if node.kind.dimensions > 0 {
            let is_ignored = static_patterns.matches(&node.path);
            let may_act = node_traits.mobile || node_traits.area || node.kind.script.is_some();
            let is_static = is_ignored || !(may_act || node.changed);
            let is_part = !is_entity && inherited.holder != Holder::Nothing;
            let viewport = inherited.viewport;
            members.push(Member { node, is_entity, is_part, is_static, is_ignored, is_overlay, viewport });
        }
    }
    members
}
