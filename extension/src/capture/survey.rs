//! Reads the recorded nodes as they are at this moment. It uses the same plans as a sample, so that the present has the
//! same form as a clip's past.
#![allow(unsafe_code)]

use godot::prelude::*;
use theatre_background::{Pose, rotation_and_scale};
use theatre_schema::variant::Kind;
use theatre_schema::{FrameRow, NodeRecord, PropertyChanges, Surveyed, Tick, Vectors};

use super::node::{read_playhead, read_pose, value_of};
use super::plan::{Plan, Source};
use super::registry::{OWN_AUTOLOAD, Registry};
use super::writer::brief;
use super::{Capture, with_sampler};
use crate::children::children;
use crate::paths::groups_of;
use crate::raw::Handle;
use crate::{clock, paths};

impl Capture {
    /// Fills only the result's `state` and `changed`.
    pub(crate) fn survey(&self) -> Surveyed {
        let surveyed = with_sampler(|sampler| {
            let time_ms = sampler.time_ms(clock::frame());
            let registry = &mut sampler.registry;
            registry.catch_up();
            let frame = FrameRow { frame: clock::frame(), time_ms, ..FrameRow::default() };
            let mut tick = Tick { frame: Some(frame), ..Tick::default() };
            if registry.nodes.is_empty() {
                walk(registry, &mut tick)
            } else {
                list(registry, &mut tick)
            }
            (tick.names, tick.types) = (registry.writer.names.clone(), registry.writer.types.clone());
            let changed = registry.nodes.iter().filter(|tracked| tracked.changed > 0).map(|tracked| tracked.node_id);
            Surveyed { state: Some(tick), changed: changed.collect(), ..Surveyed::default() }
        });
        surveyed.unwrap_or_default()
    }
}

fn list(registry: &Registry, tick: &mut Tick) {
    for tracked in &registry.nodes {
        let Some(node) = tracked.node() else { continue };
        let parent_id = tracked.details.parent.as_ref().map(|parent| parent.node_id);
        let path = tracked.details.path.to_string();
        let record = NodeRecord { node_id: tracked.node_id, parent_id, path, ..identity(&node) };
        // SAFETY: a tracked node's plan is for its class.
        unsafe { read(record, tracked.handle(), tracked.plan(), tracked.pose.velocity, tick) };
    }
}

/// Walks the tree, because no node is registered while the dashcam is off.
fn walk(registry: &mut Registry, tick: &mut Tick) {
    let tops = paths::root().map_or(Vec::new(), |root| root.get_children().iter_shared().collect());
    let mut waiting: Vec<_> = tops.into_iter().rev().map(|top| (top, None)).collect();
    while let Some((node, parent_id)) = waiting.pop() {
        let node_id = tick.nodes.len() as i32 + 1;
        let record = NodeRecord { node_id, parent_id, path: paths::path_of(&node), ..identity(&node) };
        if record.path != OWN_AUTOLOAD {
            let plain = registry.plans.plain(&node, &mut registry.writer);
            let plan = registry.plans.revised(&plain, &node, &record.groups, &mut registry.writer).unwrap_or(plain);
            // SAFETY: the plan was made for this node.
            unsafe { read(record, &Handle::of(&node), &plan, [0.0; 3], tick) };
            waiting.extend(children(&node).into_iter().rev().map(|child| (child, Some(node_id))));
        }
    }
}

fn identity(node: &Gd<Node>) -> NodeRecord {
    let scene = Some(node.get_scene_file_path()).filter(|file| !file.is_empty()).map(|file| file.to_string());
    NodeRecord { instance_id: node.instance_id().to_i64(), groups: groups_of(node), scene, ..NodeRecord::default() }
}

/// `last_velocity` is used for a node that is not a physics body.
///
/// # Safety
/// `plan` is for the class of the node in `handle`.
unsafe fn read(record: NodeRecord, handle: &Handle, plan: &Plan, last_velocity: [f32; 3], tick: &mut Tick) {
    let id = record.node_id;
    tick.nodes.push(NodeRecord { type_id: plan.type_id, ..record });
    if let Some((spatial, address)) = plan.spatial.as_ref().zip(handle.address()) {
        // SAFETY: the caller vouches for the plan, and the address is fresh.
        let Pose { transform: [basis @ .., x, y, z], velocity, visible } =
            unsafe { read_pose(address, spatial, None, &Pose::default(), 0.0) };
        let (rotation, scale) = rotation_and_scale(&basis);
        let velocity = if spatial.velocity.is_some() { velocity } else { last_velocity };
        let columns = [&mut tick.positions, &mut tick.rotations, &mut tick.scales, &mut tick.velocities];
        for (column, value) in columns.into_iter().zip([[x, y, z], rotation, scale, velocity]) {
            let column: &mut Vectors = column.get_or_insert_default();
            column.node_ids.push(id);
            column.values.extend(value);
        }
        if visible {
            tick.shown.push(id);
        }
    }
    let properties: &mut PropertyChanges = tick.properties.get_or_insert_default();
    for field in &plan.fields {
        let value = match &field.source {
            Source::Method(getter) => {
                // SAFETY: as above.
                handle.address().map(|address| value_of(getter.returns, &unsafe { address.call(*getter) }))
            }
            Source::Playhead { is_playing, position } => handle.address().map(|address| {
                // SAFETY: as above.
                let position = unsafe { read_playhead(address, *is_playing, *position) };
                position.map(|seconds| Kind::Real(seconds).into()).unwrap_or_default()
            }),
            Source::Named(name) | Source::Name(_, name) | Source::Resource(_, name) => handle.with_value(name, brief),
            Source::Computed(work) => handle.node().map(|node| brief(&work(node))),
            Source::Shape(..) | Source::Polygon(_) | Source::Parameters => None,
        };
        if let Some(value) = value {
            properties.node_ids.push(id);
            properties.name_ids.push(field.name_id);
            properties.values.push(value);
        }
    }
}
