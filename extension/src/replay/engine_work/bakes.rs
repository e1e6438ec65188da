//! Bakes navigation meshes in the background in place of the engine, which has no way to hold a finished bake back.
//!
//! A thread bakes a copy of the mesh. At the end of a frame the result goes into the game's mesh, with the callback
//! and the signal that the engine would give it. The threads are not the pool's, where map builds would wait for them.

use std::collections::{HashMap, VecDeque};
use std::thread;
use std::time::Instant;

use godot::classes::{ClassDb, ProjectSettings};
use godot::global::{push_error, var_to_bytes};
use godot::init::is_main_thread;
use godot::prelude::*;

use super::schedule::{self, Key, Kind, LONGEST_WAIT};
use super::servers::Server;
use crate::globals::{Guard, SHARED};
use crate::script_events;

fn bakes() -> Guard<Bakes> {
    SHARED.navigation_bakes.lock()
}

#[derive(Default)]
struct Bakes {
    is_open: bool,
    /// The bakes whose results have not reached the game.
    pending: Vec<Pending>,
    /// The jobs that no thread has begun.
    queue: VecDeque<InstanceId>,
    threads: usize,
    /// How many bakes have been started, for each `origin` that their keys are made from.
    counts: HashMap<u32, u32>,
}

#[derive(Clone)]
struct Pending {
    key: Key,
    job: InstanceId,
    mesh: InstanceId,
    started_at: String,
    is_baked: bool,
    /// No frame has ended since it was started.
    is_new: bool,
}

/// The engine's values of one bake. They are in an object, because only its id can be passed between threads.
#[derive(GodotClass, Clone)]
#[class(no_init, internal, base = Object)]
struct TheatreBakeJob {
    server: Server,
    mesh: Gd<Resource>,
    copy: Gd<Resource>,
    geometry: Variant,
    callback: Callable,
}

pub(super) fn open() {
    let setting = "navigation/baking/thread_model/baking_use_multiple_threads";
    bakes().is_open = ProjectSettings::singleton().get_setting_with_override(setting).booleanize();
}

/// Waits for the bakes that are running, as the engine does when it quits.
pub(super) fn close() {
    bakes().is_open = false;
    bakes().queue.clear();
    while bakes().threads > 0 {
        schedule::pause();
    }
    let pending = std::mem::take(&mut bakes().pending);
    pending.into_iter().for_each(|bake| _ = take_job(bake.job));
}

pub(super) fn new_geometry(server: Server) -> Variant {
    let class = server.choose("NavigationMeshSourceGeometryData2D", "NavigationMeshSourceGeometryData3D");
    ClassDb::singleton().instantiate(class)
}

pub(super) fn is_baking(server: Server, mesh: &Variant) -> bool {
    let method = server.choose("is_baking_navigation_polygon", "is_baking_navigation_mesh");
    let is_pending = |id| bakes().pending.iter().any(|bake| bake.mesh == id);
    mesh.object_id_unchecked().is_some_and(is_pending) || server.call(method, std::slice::from_ref(mesh)).booleanize()
}

/// Does what `bake_from_source_geometry_data` or, if `on_thread` is set, its asynchronous form does.
pub(super) fn bake(server: Server, mesh: Variant, geometry: Variant, callback: Callable, on_thread: bool) {
    let has_work = |(mesh, geometry): &(Gd<Resource>, Gd<Resource>)| {
        let has_outlines =
            || mesh.has_method("get_outline_count") && mesh.clone().call("get_outline_count", &[]).booleanize();
        geometry.has_method("has_data") && geometry.clone().call("has_data", &[]).booleanize() || has_outlines()
    };
    let work = mesh.try_to().ok().zip(geometry.try_to().ok()).filter(has_work);
    if work.is_some() && is_baking(server, &mesh) {
        let class = server.choose("NavigationPolygon", "NavigationMesh");
        return push_error(&[format!("{class} is already baking. Wait for current bake to finish.").to_variant()]);
    }
    match work.filter(|_| on_thread && bakes().is_open) {
        Some((mesh, _)) => start(server, mesh, &geometry, callback),
        None => {
            let method =
                if on_thread { "bake_from_source_geometry_data_async" } else { "bake_from_source_geometry_data" };
            server.call(method, &[mesh, geometry, callback.to_variant()]);
        }
    }
}

fn start(server: Server, mesh: Gd<Resource>, given_geometry: &Variant, callback: Callable) {
    let geometry = new_geometry(server);
    geometry.call("merge", std::slice::from_ref(given_geometry));
    // Other threads may start their bakes in any order, so such a bake is identified by its geometry.
    let (kind, origin) = if is_main_thread() {
        (Kind::Bake, 0)
    } else {
        let shape = geometry.call(server.choose("get_obstruction_outlines", "get_vertices"), &[]);
        (Kind::BakeOfOtherThread, var_to_bytes(&shape).to_variant().hash_u32() | 1)
    };
    let (mesh_id, copy, started_at) = (mesh.instance_id(), mesh.duplicate_resource(), script_events::running_line());
    let job = Gd::from_object(TheatreBakeJob { server, mesh, copy, geometry, callback }).instance_id();

    let mut bakes = bakes();
    let count = bakes.counts.entry(origin).or_default();
    *count += 1;
    let key = Key::new(kind, origin, *count);
    bakes.pending.push(Pending { key, job, mesh: mesh_id, started_at, is_baked: false, is_new: true });
    bakes.queue.push_back(job);
    if bakes.threads < thread::available_parallelism().map_or(1, usize::from) {
        bakes.threads += 1;
        drop(bakes);
        if thread::Builder::new().name("theatre-bake".into()).spawn(bake_queued).is_err() {
            bake_queued();
        }
    }
}

fn bake_queued() {
    let next_job = || {
        let mut bakes = bakes();
        let job = bakes.queue.pop_front();
        bakes.threads -= usize::from(job.is_none());
        job
    };
    while let Some(id) = next_job() {
        {
            let job = Gd::<TheatreBakeJob>::from_instance_id(id);
            let job = job.bind();
            job.server.call("bake_from_source_geometry_data", &[job.copy.to_variant(), job.geometry.clone()]);
        }
        bakes().pending.iter_mut().filter(|bake| bake.job == id).for_each(|bake| bake.is_baked = true);
    }
}

pub(super) fn frame_ended() {
    if schedule::is_same_code() {
        // The thread that starts such a bake may be slower than it was in the recorded run.
        for key in schedule::delivered_now(Kind::BakeOfOtherThread) {
            schedule::wait_until(Instant::now() + LONGEST_WAIT, || bakes().pending.iter().any(|bake| bake.key == key));
        }
    }
    let mut pending = {
        let mut bakes = bakes();
        let before = bakes.pending.clone();
        bakes.pending.iter_mut().for_each(|bake| bake.is_new = false);
        before
    };
    pending.sort_by_key(|bake| bake.key);
    for bake in pending {
        if bake.is_new {
            bake.key.note_held();
        }
        let is_due = match bake.key.recorded() {
            Some(recorded) => recorded.is_due(),
            // A script may rely on a bake taking more than the rest of its frame.
            None if schedule::waits_for_work() => !bake.is_new,
            None => bake.is_baked,
        };
        if is_due {
            deliver(&bake);
        }
    }
}

fn deliver(bake: &Pending) {
    while bakes().pending.iter().any(|it| it.job == bake.job && !it.is_baked) {
        schedule::pause();
    }
    bake.key.note_delivered();
    let TheatreBakeJob { mut mesh, copy, callback, .. } = take_job(bake.job);
    for property in ["vertices", "polygons"] {
        mesh.set(property, &copy.get(property));
    }
    bakes().pending.retain(|it| it.job != bake.job);
    if callback.is_valid() {
        callback.call(&[]);
    }
    mesh.emit_changed();
}

fn take_job(id: InstanceId) -> TheatreBakeJob {
    let object = Gd::<TheatreBakeJob>::from_instance_id(id);
    let job = object.bind().clone();
    object.free();
    job
}

pub(super) fn unfinished() -> Vec<String> {
    let describe = |bake: &Pending| match bake.started_at.as_str() {
        "" => "a navigation bake".into(),
        line => format!("a navigation bake started at {line}"),
    };
    bakes().pending.iter().map(describe).collect()
}
