//! Each cause on hand-made facts, with no engine.

mod anomalies;
mod click;
mod code;
mod collision;
mod gaps;
mod navigation;
mod scene_files;
mod visibility;

use std::sync::Arc;

use glam::Vec3;
use serde_json::Value;
use theatre_schema::{Explanation, NodeType};

use super::{Code, Context, LayerNames};
use crate::json::json_to_variant;
use crate::world::{Node, World};

/// The base classes that the rules ask after.
const BASES: [(&str, &str); 7] = [
    ("Area2D", "CollisionObject2D"),
    ("StaticBody2D", "CollisionObject2D"),
    ("CharacterBody2D", "CollisionObject2D"),
    ("RigidBody2D", "CollisionObject2D"),
    ("Button", "BaseButton Control"),
    ("VBoxContainer", "Container Control"),
    ("MeshInstance3D", "GeometryInstance3D VisualInstance3D"),
];
const CONTROLS: [&str; 5] = ["Control", "Button", "Panel", "Label", "VBoxContainer"];

#[derive(Clone)]
struct Fixture {
    world: World,
    is_live: bool,
    code: Arc<Code>,
}

impl Fixture {
    fn live() -> Self {
        let mut world = World::default();
        (world.frame, world.screen_size) = (60, [800.0, 600.0].into());
        Self { world, is_live: true, code: Arc::default() }.with(".", "Node", Value::Null)
    }

    fn recorded() -> Self {
        Self { is_live: false, ..Self::live() }
    }

    /// Adds a node, or replaces the one at that path.
    fn with(mut self, path: &str, class: &str, facts: Value) -> Self {
        let is_control = CONTROLS.contains(&class);
        let is_flat = is_control || class.ends_with("2D") || class == "TileMapLayer";
        let dimensions = if is_flat { 2 } else { 3 * i32::from(class.ends_with("3D")) };
        let bases = BASES.iter().filter(|(known, _)| *known == class).flat_map(|(_, bases)| bases.split(' '));
        let inherits = bases.chain(Some("Control").filter(|_| is_control)).map(String::from).collect();
        let parent = path.rsplit_once('/').map_or(".", |(parent, _)| parent);
        let node = Node {
            id: self.world.find(path).map_or(self.world.nodes.len() as i32, |node| node.id),
            parent: self.world.find(parent).ok().map(|parent| parent.id),
            path: path.into(),
            kind: Arc::new(NodeType { class: class.into(), inherits, dimensions, ..NodeType::default() }),
            scale: Vec3::ONE,
            visible: true,
            ..Node::default()
        };
        self.world.nodes.insert(node.id, node);
        self.set(path, facts)
    }

    fn set(self, path: &str, facts: Value) -> Self {
        let facts =
            facts.as_object().into_iter().flatten().map(|(name, value)| (name.as_str().into(), json_to_variant(value)));
        self.change(path, |node| drop(node.properties.splice(..0, facts)))
    }

    fn change(mut self, path: &str, change: impl FnOnce(&mut Node)) -> Self {
        let id = self.node(path).id;
        change(self.world.nodes.get_mut(&id).unwrap());
        self
    }

    /// Gives the node at `path` the first of the scripts.
    fn with_scripts(self, path: &str, scripts: &[(&str, &str)]) -> Self {
        let files = scripts.iter().map(|(path, source)| ((*path).to_owned(), (*source).to_owned())).collect();
        let code = Arc::new(Code::new(files, [scripts[0].0].into_iter()));
        Self { code, ..self }.change(path, |node| Arc::make_mut(&mut node.kind).script = Some(scripts[0].0.into()))
    }

    fn node(&self, path: &str) -> &Node {
        self.world.find(path).unwrap()
    }

    fn context(&self) -> Context<'_> {
        Context::new(&self.world, &self.code, LayerNames::default(), self.is_live)
    }
}

/// Each finding as `cause node.property`.
fn summary(explanation: &Explanation) -> String {
    let findings = explanation.findings.iter().map(|it| format!("{} {}.{}", it.cause, it.node, it.property));
    findings.map(|text| text.trim_end_matches('.').to_owned()).collect::<Vec<_>>().join(", ")
}
