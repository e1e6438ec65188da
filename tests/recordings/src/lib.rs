//! Hand-made recordings, for the tests that need no engine. Say what happens in a frame, and end it
//! with `tick`. The scene's root is a `Node2D` named Main, and a second has 60 frames.

mod objects;
mod values;

use std::collections::HashMap;

use theatre_schema::record::Kind;
use theatre_schema::{
    ClipRow, Event, EventKind, FrameRow, NodeRecord, NodeType, Notes, ObjectRef, Pulled, Record, Tick, Variant, Vectors,
};
use theatre_state::{NodeId, ObjectId, World, node_path};
use theatre_storage::spool::{FORMAT_VERSION, append_framed};

pub use values::{Literal, object, reference};

const TICK_RATE: i32 = 60;
/// The ancestry that the code under test asks about. `?` is 2 or 3.
const PARENT_CLASSES: [(&str, &str); 8] = [
    ("CharacterBody?D", "PhysicsBody?D"),
    ("RigidBody?D", "PhysicsBody?D"),
    ("StaticBody?D", "PhysicsBody?D"),
    ("PhysicsBody?D", "CollisionObject?D"),
    ("Area?D", "CollisionObject?D"),
    ("Label", "Control"),
    ("Button", "Control"),
    ("ColorRect", "Control"),
];

pub struct Recording {
    /// The row that its clip gets.
    pub clip: ClipRow,
    /// The monitors of the frames to come.
    pub monitors: FrameRow,
    records: Vec<u8>,
    /// With the nodes that have come in the unfinished tick.
    world: World,
    tick: Tick,
    names: Vec<String>,
    objects: HashMap<ObjectId, ObjectRef>,
    types: u32,
    nodes: NodeId,
    frame: i32,
}

impl Default for Recording {
    fn default() -> Self {
        let clip = ClipRow {
            format_version: FORMAT_VERSION,
            clip_id: "clip_test".into(),
            created_at: "2000-01-01 00:00:00".into(),
            tick_rate: TICK_RATE,
            first_frame: 1,
            last_frame: i32::MAX,
            ..ClipRow::default()
        };
        let (monitors, records, world, tick, names, objects) = Default::default();
        let mut recording = Self { clip, monitors, records, world, tick, names, objects, types: 0, nodes: 0, frame: 1 };
        recording.append(Kind::Keyframe(Tick { frame: Some(FrameRow::default()), ..Tick::default() }));
        recording.add_with(".", "Node2D", |record, _| record.scene_root_name = Some("Main".into()));
        recording
    }
}

impl Recording {
    /// The frame that is being made.
    pub fn frame(&self) -> i32 {
        self.frame
    }

    pub fn id(&self, path: &str) -> NodeId {
        self.world.find(path).unwrap().id
    }

    /// Visible, and at the origin.
    pub fn add(&mut self, path: &str, class: &str) -> &mut Self {
        self.add_with(path, class, |_, _| {})
    }

    pub fn add_scripted(&mut self, path: &str, class: &str, variables: &[&str], signals: &[&str]) -> &mut Self {
        self.add_with(path, class, |_, kind| {
            kind.script = Some(format!("res://{}.gd", path.to_lowercase()));
            kind.variables = variables.iter().map(|name| name.to_string()).collect();
            kind.signals = signals.iter().map(|name| name.to_string()).collect();
        })
    }

    pub fn add_with(
        &mut self,
        path: &str,
        class: &str,
        adjust: impl FnOnce(&mut NodeRecord, &mut NodeType),
    ) -> &mut Self {
        self.types += 1;
        self.nodes += 1;
        let node_id = self.nodes;
        let parent_id = node_path::parent(path).and_then(|parent| self.world.find(parent).ok()).map(|node| node.id);
        let (type_id, instance_id) = (self.types - 1, node_id.into());
        let mut record =
            NodeRecord { node_id, parent_id, path: path.into(), type_id, instance_id, ..NodeRecord::default() };
        let mut kind = node_type(class);
        adjust(&mut record, &mut kind);
        let is_spatial = kind.dimensions > 0;
        self.world.add_nodes(&Tick { nodes: vec![record.clone()], ..Tick::default() });
        self.tick.types.push(kind);
        self.tick.nodes.push(record);
        if is_spatial {
            self.scale(path, &[1.0; 3]).show(path, true);
        }
        self.event(EventKind::NodeAdded, path, "", "", None)
    }

    pub fn remove(&mut self, path: &str) -> &mut Self {
        self.tick.removed.push(self.id(path));
        self.event(EventKind::NodeRemoved, path, "", "", None)
    }

    /// Global, as all vectors are. Children do not follow.
    pub fn place(&mut self, path: &str, position: &[f32]) -> &mut Self {
        self.vector(path, position, |tick| &mut tick.positions)
    }

    pub fn turn(&mut self, path: &str, degrees: &[f32]) -> &mut Self {
        self.vector(path, degrees, |tick| &mut tick.rotations)
    }

    pub fn scale(&mut self, path: &str, scale: &[f32]) -> &mut Self {
        self.vector(path, scale, |tick| &mut tick.scales)
    }

    pub fn velocity(&mut self, path: &str, velocity: &[f32]) -> &mut Self {
        self.vector(path, velocity, |tick| &mut tick.velocities)
    }

    pub fn show(&mut self, path: &str, visible: bool) -> &mut Self {
        let id = self.id(path);
        let flips = if visible { &mut self.tick.shown } else { &mut self.tick.hidden };
        flips.push(id);
        self
    }

    pub fn set(&mut self, path: &str, name: &str, value: impl Literal) -> &mut Self {
        let (id, name) = (self.id(path), self.name_id(name));
        let changes = self.tick.properties.get_or_insert_default();
        changes.node_ids.push(id);
        changes.name_ids.push(name);
        changes.values.push(value.variant());
        self
    }

    pub fn emit(&mut self, path: &str, signal: &str, arguments: &[i64]) -> &mut Self {
        let data = Variant::list(arguments.iter().map(|argument| argument.variant()));
        self.event(EventKind::Signal, path, signal, "", Some(data).filter(|_| !arguments.is_empty()))
    }

    /// `name` and `other` may be empty.
    pub fn event(&mut self, kind: EventKind, path: &str, name: &str, other: &str, data: Option<Variant>) -> &mut Self {
        let name_id = if name.is_empty() { None } else { Some(self.name_id(name)) };
        let other_id = if other.is_empty() { None } else { Some(self.id(other)) };
        self.tick.events.push(Event {
            kind: kind.into(),
            node_id: Some(self.id(path)),
            name_id,
            other_id,
            data,
            ..Event::default()
        });
        self
    }

    /// Logs, markers, inputs, screenshots or gaps. `fill` is given the frame that is being made.
    pub fn note(&mut self, fill: impl FnOnce(&mut Notes, i32)) -> &mut Self {
        let mut notes = Notes::default();
        fill(&mut notes, self.frame);
        self.append(Kind::Notes(notes));
        self
    }

    pub fn tick(&mut self) -> &mut Self {
        let time_ms = f64::from(self.frame) * 1000.0 / f64::from(TICK_RATE);
        let frame = Some(FrameRow { frame: self.frame, time_ms, wall_ms: time_ms, ..self.monitors });
        let tick = Tick { frame, ..std::mem::take(&mut self.tick) };
        self.world.remove_departed(&tick);
        self.append(Kind::Tick(tick));
        self.frame += 1;
        self
    }

    /// Ends frames until `frame` is the one that is being made.
    pub fn skip_to(&mut self, frame: i32) -> &mut Self {
        while self.frame < frame {
            self.tick();
        }
        self
    }

    /// As a ring or a spool holds them.
    pub fn records(&self) -> Vec<u8> {
        self.records.clone()
    }

    /// All of it, as a game gives its ring.
    pub fn pulled(&self) -> Pulled {
        Pulled { records: self.records(), first_frame: 1, ..Pulled::default() }
    }

    fn vector(&mut self, path: &str, vector: &[f32], column: fn(&mut Tick) -> &mut Option<Vectors>) -> &mut Self {
        let id = self.id(path);
        let column = column(&mut self.tick).get_or_insert_default();
        column.node_ids.push(id);
        column.values.extend(vector.iter().chain(&[0.0; 3]).take(3));
        self
    }

    fn name_id(&mut self, name: &str) -> u32 {
        let known = self.names.iter().position(|known| known == name);
        known.unwrap_or_else(|| {
            self.names.push(name.into());
            self.tick.names.push(name.into());
            self.names.len() - 1
        }) as u32
    }

    fn append(&mut self, kind: Kind) {
        append_framed(&mut self.records, &Record { kind: Some(kind) });
    }
}

fn node_type(class: &str) -> NodeType {
    let digit = if class.ends_with("3D") { "3" } else { "2" };
    let parent = |class: &String| {
        let found = PARENT_CLASSES.iter().find(|(child, _)| child.replace('?', digit) == *class);
        found.map(|(_, parent)| parent.replace('?', digit))
    };
    let inherits: Vec<_> = std::iter::successors(Some(class.to_owned()), parent).collect();
    let is_spatial = class.ends_with('D') || inherits.iter().any(|class| class == "Control");
    let dimensions = if is_spatial { digit.parse().unwrap() } else { 0 };
    NodeType { class: class.into(), inherits, dimensions, ..NodeType::default() }
}
