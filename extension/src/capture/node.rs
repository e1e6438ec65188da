//! Samples one recorded node, and remembers what was last read from it.
#![allow(unsafe_code)]

use std::rc::Rc;

use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_background::Pose;
use theatre_schema::variant::Kind;
use theatre_schema::{NodeRecord, Tuple, Variant as Value};
use theatre_state::TeleportFilter;

use super::cells::CellWatch;
use super::connections::KnownConnections;
use super::contacts::Contact;
use super::control_transform::ControlTransform;
use super::fingerprint::Fingerprint;
use super::objects::{Heap, Place};
use super::plan::{Field, Plan, Plans, Source, Spatial};
use super::slot::{Reading, Slot};
use super::sound::SoundWatch;
use super::states::{self, state};
use super::writer::{NodeRef, TickWriter};
use crate::paths;
use crate::raw::{Address, Getter, Handle, Returned, Returns};

pub(super) struct Tracked {
    /// The frames of its latest sample, of its latest pose and of its latest change. Each is 0 until the first.
    pub(super) sampled: i32,
    posed: i32,
    pub(super) changed: i32,
    /// Whether it is waiting in the active lane, and the last frame in which it had its turn there.
    pub(super) has_turn: bool,
    pub(super) turn_taken: i32,
    pub(super) node_id: i32,
    /// The plan is always for the class of the node in `handle`. The raw calls rely on that.
    plan: Rc<Plan>,
    handle: Handle,
    pub(super) pose: Pose,
    pub(super) control_transform: Option<Rc<ControlTransform>>,
    teleport_filter: TeleportFilter,
    slots: Box<[Slot]>,
    pub(super) contacts: Vec<Contact>,
    pub(super) details: Box<Details>,
}

/// The data that most samples do not need. It is boxed to keep `Tracked` small.
#[derive(Default)]
pub(super) struct Details {
    pub(super) path: Rc<str>,
    pub(super) parent: Option<NodeRef>,
    pub(super) groups: Vec<String>,
    /// Whether its connections have changed since it entered the tree, or one of them is one-shot.
    pub(super) has_changing_connections: bool,
    pub(super) connections: KnownConnections,
    sound: SoundWatch,
    cells: CellWatch,
}

/// How much of a node to read.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub(super) frame: i32,
    pub(super) tick_rate: f32,
    pub(super) properties: bool,
}

impl Tracked {
    pub(super) fn new(
        node: &Gd<Node>,
        node_id: i32,
        (path, parent): (Rc<str>, Option<NodeRef>),
        plans: &mut Plans,
        writer: &mut TickWriter,
    ) -> Self {
        let plan = plans.plain(node, writer);
        let details = Box::new(Details { path, parent, ..Details::default() });
        let (handle, pose, slots, contacts) = (Handle::of(node), Pose::default(), Box::default(), Vec::new());
        let teleport_filter = TeleportFilter::default();
        let mut tracked = Self {
            sampled: 0,
            posed: 0,
            changed: 0,
            has_turn: false,
            turn_taken: 0,
            node_id,
            plan,
            handle,
            pose,
            control_transform: None,
            teleport_filter,
            slots,
            contacts,
            details,
        };
        tracked.begin_plan(node);
        tracked
    }

    /// Whether no tick has recorded it yet.
    pub(super) fn is_new(&self) -> bool {
        self.posed == 0
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.handle
    }

    #[inline(always)]
    pub(super) fn prefetch(&self) {
        self.handle.prefetch();
        crate::raw::prefetch(&self.slots);
    }

    pub(super) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub(super) fn node_ref(&self) -> NodeRef {
        NodeRef { node_id: self.node_id, instance: self.handle.id, path: self.details.path.clone() }
    }

    pub(super) fn node(&self) -> Option<Gd<Node>> {
        self.handle.node()
    }

    fn begin_plan(&mut self, node: &Gd<Node>) {
        self.slots = self.plan.fields.iter().map(|_| Slot::default()).collect();
        let mut node = node.clone();
        for signal in &self.plan.signals {
            signal.listener(self.handle.id).listen(&mut node, &signal.name);
        }
    }

    /// Checks the node's groups and script, which seldom change and send no signal when they do.
    pub(super) fn review(&mut self, plans: &mut Plans, writer: &mut TickWriter) {
        let mut needs_record = self.is_new();
        let node = self.node();
        if let Some(node) = &node {
            self.plan.fields.iter().find_map(|field| field.storage).inspect(|it| it.review(self.handle.id));
            let groups = paths::groups_of(node);
            if groups != self.details.groups {
                let memberships = groups.iter().map(|group| state("group", Some(self.node_id), group)).collect();
                writer.states.replace(self.node_id, states::Section::Groups, memberships);
                (self.details.groups, needs_record) = (groups, true);
            }
            if let Some(plan) = plans.revised(&self.plan, node, &self.details.groups, writer) {
                self.end_fields_outside(&plan, &mut plans.objects.heap, writer);
                self.plan = plan;
                self.begin_plan(node);
                needs_record = true;
            }
        }
        if needs_record {
            let scene_root = node.as_ref().filter(|_| &*self.details.path == ".");
            writer.sample.tick.nodes.push(NodeRecord {
                node_id: self.node_id,
                parent_id: self.details.parent.as_ref().map(|parent| parent.node_id),
                path: self.details.path.to_string(),
                type_id: self.plan.type_id,
                instance_id: self.handle.id.to_i64(),
                groups: self.details.groups.clone(),
                scene_root_name: scene_root.map(|node| node.get_name().to_string()),
                has_unique_name: node.as_ref().is_some_and(|node| node.is_unique_name_in_owner()),
                scene: node.map(|node| node.get_scene_file_path().to_string()).filter(|file| !file.is_empty()),
            });
        }
    }

    fn end_fields_outside(&mut self, plan: &Plan, heap: &mut Heap, writer: &mut TickWriter) {
        for (field, slot) in self.plan.fields.iter().zip(&mut self.slots) {
            slot.end(Place { holder_id: self.node_id, holder: self.handle.id, name_id: field.name_id }, heap, writer);
            if slot.fingerprint != Fingerprint::UNREAD && plan.fields.iter().all(|kept| kept.name_id != field.name_id) {
                writer.value(self.node_id, field.name_id, Kind::Cut("no longer recorded".into()).into());
            }
        }
    }

    /// Ends the node's states. Its sound is read once more, because one may start in the tick in which its player is
    /// removed.
    pub(super) fn leave(&mut self, heap: &mut Heap, writer: &mut TickWriter) {
        heap.abandon_node(&mut self.slots);
        if let Some(player) = self.plan.is_playing.and_then(|_| self.node()) {
            self.details.sound.poll(player, self.node_id, &mut writer.states);
        }
        writer.states.end_with(self.node_id);
    }

    pub(super) fn forget_shapes(&mut self, shapes: &FxHashSet<InstanceId>) {
        let stale =
            self.slots.iter_mut().filter(|slot| slot.fingerprint.object().is_some_and(|id| shapes.contains(&id)));
        stale.for_each(|slot| slot.fingerprint = Fingerprint::UNREAD);
    }

    /// Samples the node. It returns true for a character body that touches something, or did in the previous sample.
    pub(super) fn sample(&mut self, pass: Pass, plans: &mut Plans, writer: &mut TickWriter) -> bool {
        let Some(address) = self.handle.address() else { return false };
        let is_first = self.sampled == 0;
        let has_contacts = self.has_contacts();
        // SAFETY: the plan is for this node's class, and the address is fresh.
        let is_playing = self.plan.is_playing.map(|getter| unsafe { address.call(getter) }.word(0) != 0);
        let mut changed = false;
        // SAFETY: as above. The engine's getters run no code of the game.
        unsafe { self.sample_pose_at(address, pass, writer) };
        if pass.properties || is_first {
            // SAFETY: as above.
            changed = unsafe { self.read_fields(address, &mut plans.objects.heap, writer) };
            if is_playing.is_some_and(|is_playing| is_playing || self.details.sound.is_playing()) {
                self.node().into_iter().for_each(|it| self.details.sound.poll(it, self.node_id, &mut writer.states));
            }
            if self.plan.has_cells
                && let Some(map) = self.node()
            {
                self.details.cells.poll(&map, self.node_id, pass.frame, plans.sets_cells, &mut writer.states);
            }
        }
        if changed && !is_first {
            self.changed = pass.frame;
        }
        self.sampled = pass.frame;
        has_contacts
    }

    /// Whether it is a character body that touches something, or did when it was last looked at.
    #[inline]
    pub(super) fn has_contacts(&self) -> bool {
        // SAFETY: the plan is for this node's class, and the address is fresh.
        let slides = |count| self.handle.address().is_some_and(|address| unsafe { address.call(count) }.word(0) > 0);
        self.plan.slide_count.is_some_and(|count| !self.contacts.is_empty() || slides(count))
    }

    /// Reads the pose of a node whose velocity is derived from its positions.
    #[inline]
    pub(super) fn follow_pose(&mut self, pass: Pass, writer: &mut TickWriter) {
        if self.plan.spatial.as_ref().is_some_and(|spatial| spatial.velocity.is_none()) {
            self.sample_pose(pass, writer);
        }
    }

    pub(super) fn sample_pose(&mut self, pass: Pass, writer: &mut TickWriter) {
        if let Some(address) = self.handle.address() {
            // SAFETY: the address is fresh.
            unsafe { self.sample_pose_at(address, pass, writer) };
        }
        self.posed = pass.frame;
    }

    /// # Safety
    /// `address` is this node's, and no code of the game has run since it was taken.
    #[inline(always)]
    unsafe fn sample_pose_at(&mut self, address: Address, pass: Pass, writer: &mut TickWriter) {
        let before = std::mem::replace(&mut self.posed, pass.frame);
        let Some(spatial) = self.plan.spatial.as_ref().filter(|_| before < pass.frame) else { return };
        let per_second = if before == 0 { 0.0 } else { pass.tick_rate / (pass.frame - before) as f32 };
        let computed = self.control_transform.as_ref().map(|transform| transform.read(pass.frame));
        // SAFETY: the plan is for this node's class, and the caller vouches for the address.
        let mut pose = unsafe { read_pose(address, spatial, computed, &self.pose, per_second) };
        if spatial.velocity.is_none() {
            let is_2d = spatial.transform.returns == Returns::Transform2D;
            pose.velocity = self.teleport_filter.read(pose.velocity, self.pose.velocity, per_second, is_2d);
        }
        if before == 0 || !pose.is_same(&self.pose) {
            self.pose = pose;
            writer.sample.poses.push((self.node_id, pose));
            self.changed = if before == 0 { 0 } else { pass.frame };
        }
    }

    /// # Safety
    /// `address` is this node's, and no code of the game has run since it was taken.
    unsafe fn read_fields(&mut self, address: Address, heap: &mut Heap, writer: &mut TickWriter) -> bool {
        let mut reading = Reading { node: &self.handle, node_id: self.node_id, heap, writer, changed: false };
        // Reading by name may run code of the game, after which the node is looked up again.
        let mut fresh = Some(address);
        for (field, slot) in self.plan.fields.iter().zip(&mut self.slots) {
            if let Source::Named(name) = &field.source {
                if let Some(storage) = field.storage {
                    fresh = fresh.or_else(|| self.handle.address());
                    // SAFETY: the address is fresh, and comparing runs no code of the game.
                    let stored = fresh.and_then(|address| unsafe { address.variable(storage) });
                    if stored.is_some_and(|value| slot.is_unchanged(value, reading.heap)) {
                        continue;
                    }
                }
                slot.read(field.name_id, name, &mut reading);
                fresh = None;
                continue;
            }
            let Some(address) = fresh.or_else(|| self.handle.address()) else { break };
            // SAFETY: the plan is for this node's class, and the address is fresh.
            fresh = unsafe { read_directly(address, field, slot, &mut reading) }.then_some(address);
        }
        reading.changed
    }
}

/// Reads one field. It returns true if it used only the engine's getters, so that no code of the game has run.
///
/// # Safety
/// `field` is of a plan for this node's class, and no code of the game has run since `node` was taken.
#[inline(always)]
unsafe fn read_directly(node: Address, field: &Field, slot: &mut Slot, reading: &mut Reading) -> bool {
    let mut note = |bits: [u64; 2], value: &dyn Fn() -> Value| {
        let fingerprint = Fingerprint::from_bits(bits);
        if fingerprint != slot.fingerprint {
            slot.fingerprint = fingerprint;
            reading.record(field.name_id, value());
        }
    };
    // SAFETY: the caller vouches for the node, and the engine's getters run no code of the game.
    unsafe {
        match &field.source {
            Source::Method(getter) => {
                let returned = node.call(*getter);
                note([returned.word(0), returned.word(1)], &|| value_of(getter.returns, &returned));
            }
            Source::Playhead { is_playing, position } => match read_playhead(node, *is_playing, *position) {
                Some(seconds) => note([seconds.to_bits(), 1], &|| Kind::Real(seconds).into()),
                None => note([0, 0], &Value::default),
            },
            Source::Resource(getter, name) => {
                let id = node.resource(*getter);
                if !slot.has_resource(id) {
                    slot.read_resource(field.name_id, name, id, reading);
                    return false;
                }
            }
            Source::Shape(getter, _) if slot.fingerprint.has_identity(node.resource(*getter)) => {}
            Source::Name(getter, _) if slot.fingerprint.has_identity(node.name(*getter)) => {}
            rare => {
                slot.read_rare(field.name_id, rare, reading);
                return false;
            }
        }
    }
    true
}

/// # Safety
/// The getters are of this node's class, and no code of the game has run since `node` was taken.
pub(super) unsafe fn read_playhead(node: Address, is_playing: Getter, position: Getter) -> Option<f64> {
    // SAFETY: the caller vouches for both.
    unsafe { (node.call(is_playing).word(0) != 0).then(|| f64::from_bits(node.call(position).word(0))) }
}

/// `per_second` turns the movement since `before` into a velocity. `computed` replaces the engine's global transform.
///
/// # Safety
/// `spatial` is of a plan for this node's class, and no code of the game has run since `node` was taken.
#[inline]
pub(super) unsafe fn read_pose(
    node: Address,
    spatial: &Spatial,
    computed: Option<Returned>,
    before: &Pose,
    per_second: f32,
) -> Pose {
    // SAFETY: the caller vouches for the node, and the engine's getters run no code of the game.
    let call = |getter| unsafe { node.call(getter) };
    let mut transform = computed.unwrap_or_else(|| call(spatial.transform)).0;
    if spatial.transform.returns == Returns::Transform2D {
        let [xx, xy, yx, yy, x, y, ..] = transform;
        transform = [xx, yx, 0.0, xy, yy, 0.0, 0.0, 0.0, 1.0, x, y, 0.0];
    }
    let velocity = match spatial.velocity.map(|getter| call(getter).0) {
        Some([x, y, z, ..]) => [x, y, z],
        // Adding 0 makes -0 into 0.
        None => [9, 10, 11].map(|axis| (transform[axis] - before.transform[axis]) * per_second + 0.0),
    };
    Pose { transform, velocity, visible: call(spatial.visible).word(0) != 0 }
}

pub(super) fn value_of(returns: Returns, returned: &Returned) -> Value {
    let tuple = |name: &str, length: usize| {
        let numbers = returned.0[..length].iter().copied().map(f64::from).collect();
        Kind::Tuple(Tuple { r#type: name.into(), numbers })
    };
    match returns {
        Returns::Bool => Kind::Boolean(returned.word(0) != 0),
        Returns::Int | Returns::ProcessMode | Returns::MouseFilter => Kind::Integer(returned.word(0) as i64),
        Returns::Float => Kind::Real(f64::from_bits(returned.word(0))),
        Returns::Vector2 => tuple("Vector2", 2),
        Returns::Vector3 => tuple("Vector3", 3),
        Returns::Rect2 => tuple("Rect2", 4),
        Returns::Aabb => tuple("AABB", 6),
        Returns::Color => tuple("Color", 4),
        Returns::Transform2D => tuple("Transform2D", 6),
        Returns::Transform3D => tuple("Transform3D", 12),
    }
    .into()
}
