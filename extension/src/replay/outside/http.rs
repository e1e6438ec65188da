//! Logs the replies to `HTTPRequest` nodes. In a replay, a recorded request is never sent, and its reply arrives after
//! the same number of frames, in the same part of the frame.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs;

use godot::builtin::RustCallable;
use godot::classes::http_request::Result as Outcome;
use godot::classes::object::ConnectFlags;
use godot::classes::scene_tree::GroupCallFlags;
use godot::classes::{Engine, HttpRequest, Timer};
use godot::global::{Error, bytes_to_var};
use godot::prelude::*;
use theatre_instrument::files::WRITE;
use theatre_schema::OutsideRead;
use theatre_schema::launch::Permission;
use theatre_storage::store::file_state;

use super::log::{self, MAX_RESULT_BYTES, Order};
use super::places::{Place, RES};
use super::{files, streams};
use crate::globals::{Guard, SHARED};
use crate::{clock, isolation, paths, script_events};

const COMPLETED: &str = "request_completed";
const BUSY: &str = "HTTPRequest is processing a request. Wait for completion or cancel it before attempting a new one.";

// The engine emits the signal by a deferred call, so a reply arrives at one of these points.
const AFTER_PHYSICS: i32 = 0;
const BEFORE_PROCESS: i32 = 1;
const AFTER_PROCESS: i32 = 2;

#[derive(Default)]
struct Requests {
    pending: BTreeMap<InstanceId, Pending>,
    /// The number and the process frame of each node's latest request.
    latest: BTreeMap<InstanceId, (i64, i32)>,
    follows_frames: bool,
}

struct Pending {
    /// The request's number, under which its reply and its progress are logged.
    number: i64,
    process_frame: i32,
    tick: i32,
    /// The request's host and the line that made it, if it was really sent.
    description: Option<String>,
    /// The recorded reply, until its delivery is scheduled.
    reply: Option<Reply>,
    /// The recorded reply's entry in the log, which names the body.
    recorded: Option<OutsideRead>,
}

/// When a reply arrives, counted from its request. The log has these numbers after the reply's result, code and
/// headers.
#[derive(Clone, Copy)]
struct Reply {
    frames_later: i32,
    ticks_later: i32,
    point: i32,
    /// Replies that arrive at the same point are delivered in this order.
    order: i32,
}

fn requests() -> Guard<Requests> {
    SHARED.http_requests.lock()
}

pub(crate) fn pending_requests() -> Vec<String> {
    forget_cancelled();
    requests().pending.values().filter_map(|pending| pending.description.clone()).collect()
}

/// A node cancels its request when it leaves the tree.
pub(super) fn forget_cancelled() {
    requests().pending.retain(|id, _| node_of(*id).is_some_and(|node| node.is_inside_tree()));
}

pub(super) fn is_pending(node: &Gd<HttpRequest>) -> bool {
    requests().pending.contains_key(&node.instance_id())
}

pub(super) fn cancel(node: &Gd<HttpRequest>) {
    requests().pending.remove(&node.instance_id());
}

pub(super) fn progress(node: &Gd<HttpRequest>, method: &str, real: impl FnOnce() -> Variant) -> Variant {
    let latest = requests().latest.get(&node.instance_id()).copied();
    let Some((number, process_frame)) = latest else { return real() };
    log::read(method, &number.to_string(), Order::ByTime(process_frame), real)
}

/// Handles `request` and `request_raw`. `send` makes the real call.
pub(super) fn request(node: &Gd<HttpRequest>, arguments: &[Variant], send: impl Fn() -> Variant) -> Variant {
    let (id, busy) = (node.instance_id(), Error::ERR_BUSY.to_variant());
    let Some((run_files, url)) = files::run_files().zip(arguments.first()).filter(|_| node.is_inside_tree()) else {
        return send();
    };
    let was_sent = requests().pending.get(&id).map(|pending| pending.description.is_some());
    // The earlier request may have been cancelled by a call that Theatre does not see.
    let sent = (was_sent == Some(true)).then(&send);
    if was_sent == Some(false) {
        godot_error!("{BUSY}");
    }
    if was_sent == Some(false) || sent.as_ref() == Some(&busy) {
        return busy;
    }
    let call = log::call_to("HTTPRequest.request", &url.to_string(), &run_files.places.digest(&arguments[1..]));
    let recorded = call.recorded_value().and_then(|value| value.try_to::<PackedInt64Array>().ok());
    let recorded = recorded.filter(|it| it.len() == 2 && sent.is_none()).map(|it| (it[0], it[1]));
    let reply = recorded.and_then(|(_, number)| log::call(COMPLETED, &number.to_string(), Order::Consumed).recorded);
    let (error, number) = match recorded {
        // The engine refuses the address, and reports that, before it connects.
        Some((error, _)) if error == i64::from(Error::ERR_INVALID_PARAMETER.ord()) => {
            return node.clone().request(&url.stringify()).to_variant();
        }
        Some(recorded) => recorded,
        None if isolation::blocks(Permission::Network) => return sent.unwrap_or_else(send),
        // A call with an argument of the wrong type has no result.
        None => (sent.unwrap_or_else(send).try_to().unwrap_or(Error::FAILED.ord().into()), streams::new_number()),
    };
    call.log_value(&PackedInt64Array::from([error, number]).to_variant(), None);
    if ![Error::OK, Error::ERR_CANT_CONNECT].iter().any(|started| i64::from(started.ord()) == error) {
        return error.to_variant();
    }

    let (process_frame, tick) = (clock::process_frame(), clock::frame());
    let description = recorded.is_none().then(|| describe(node, &url.to_string()));
    // The node's own timer repeats a timeout.
    let is_timeout = |value: &VarArray| value.at(0) == Outcome::TIMEOUT.to_variant() && node.get_timeout() > 0.0;
    let timing = reply.as_deref().and_then(value_of).filter(|value| !is_timeout(value)).map(|value| {
        let [frames_later, ticks_later, point, order] = [3, 4, 5, 6].map(|place| value.at(place).try_to().unwrap_or(0));
        Reply { frames_later, ticks_later, point, order }
    });
    let pending =
        Pending { number, process_frame, tick, description, reply: timing, recorded: reply.as_deref().cloned() };
    requests().pending.insert(id, pending);
    requests().latest.retain(|id, _| id.lookup_validity());
    requests().latest.insert(id, (number, process_frame));
    listen_first(node.clone());
    follow_frames();
    if recorded.is_some() {
        start_timer(node.clone());
        let is_in_physics = Engine::singleton().is_in_physics_frame();
        let is_at_once =
            |it: Reply| (it.frames_later, it.ticks_later) == (0, 0) && (it.point == AFTER_PHYSICS || !is_in_physics);
        if timing.is_some_and(is_at_once) {
            deliver(id, false);
        }
    }
    error.to_variant()
}

fn describe(node: &Gd<HttpRequest>, url: &str) -> String {
    let line = Some(script_events::running_line()).filter(|line| !line.is_empty());
    let origin = line.map_or_else(|| format!("by {}", node.get_path()), |line| format!("at {line}"));
    theatre_background::secrets::mask(format!("an HTTP request to {} made {origin}", isolation::host_of(url)))
}

fn start_timer(node: Gd<HttpRequest>) {
    let timer =
        node.get_children_ex().include_internal(true).done().iter_shared().find_map(|it| it.try_cast::<Timer>().ok());
    if let Some(mut timer) = timer.filter(|_| node.get_timeout() > 0.0) {
        timer.start_ex().time_sec(node.get_timeout()).done();
    }
}

/// The listener has to run before the game's handlers, which may read the download or make the next request.
fn listen_first(mut node: Gd<HttpRequest>) {
    let listener = Callable::from_custom(Listener(node.instance_id()));
    if node.is_connected(COMPLETED, &listener) {
        return;
    }
    let connections = node.get_signal_connection_list(COMPLETED);
    node.connect_flags(COMPLETED, &listener, ConnectFlags::ONE_SHOT);
    for connection in connections.iter_shared() {
        let (signal, callable) = (COMPLETED.to_variant(), connection.get_or_nil("callable"));
        if callable.try_to::<Callable>().is_ok_and(|callable| callable.is_valid()) {
            node.call("disconnect", &[signal.clone(), callable.clone()]);
            node.call("connect", &[signal, callable, connection.get_or_nil("flags")]);
        }
    }
}

fn follow_frames() {
    if let Some(mut tree) = paths::scene_tree().filter(|_| !std::mem::replace(&mut requests().follows_frames, true)) {
        tree.connect("physics_frame", &Callable::from_fn("Theatre", |_| step_begins(true)));
        tree.connect("process_frame", &Callable::from_fn("Theatre", |_| step_begins(false)));
    }
}

/// Schedules the replies that are due in this physics tick or process step.
fn step_begins(is_physics: bool) {
    let (process_frame, tick) = (clock::process_frame(), clock::frame());
    let mut steps: Vec<_> =
        requests().pending.iter().map(|(id, it)| (*id, it.reply, it.process_frame, it.tick)).collect();
    steps.sort_by_key(|(_, reply, ..)| reply.map(|reply| reply.order));
    for (id, reply, made_in_frame, made_in_tick) in steps {
        let is_due = |it: &Reply| match it.point {
            AFTER_PHYSICS => is_physics && tick >= made_in_tick + it.ticks_later,
            _ => !is_physics && process_frame >= made_in_frame + it.frames_later,
        };
        if let Some(reply) = reply.filter(is_due) {
            deliver(id, reply.point == AFTER_PROCESS);
        }
        // A node that is still in its group when the reply arrives has not been processed in this frame.
        if let Some(node) = node_of(id).filter(|node| !is_physics && node.is_using_threads()) {
            call_after_process(node, "remove_from_group", &[group_of(id).to_variant()]);
        }
    }
}

fn deliver(id: InstanceId, is_after_process: bool) -> Option<()> {
    let recorded =
        requests().pending.get_mut(&id).and_then(|pending| pending.reply.take().and(pending.recorded.clone()))?;
    let (mut node, value) = (node_of(id)?, value_of(&recorded)?);
    let body = files::run_files()?.store.contents_of(&recorded).ok().filter(|_| node.get_download_file().is_empty());
    let body = PackedByteArray::from(body.unwrap_or_default()).to_variant();
    let emission = ["emit_signal".to_variant(), COMPLETED.to_variant(), value.at(0), value.at(1), value.at(2), body];
    if is_after_process {
        call_after_process(node, "call_deferred", &emission);
    } else {
        node.call("call_deferred", &emission);
    }
    Some(())
}

/// Calls a method right after `_process`, before the deferred calls. That is when the tree makes its unique group
/// calls.
fn call_after_process(mut node: Gd<HttpRequest>, method: &str, arguments: &[Variant]) {
    let (group, flags) = (group_of(node.instance_id()), GroupCallFlags::DEFERRED | GroupCallFlags::UNIQUE);
    node.add_to_group(&group);
    paths::scene_tree().into_iter().for_each(|mut tree| tree.call_group_flags(flags, &group, method, arguments));
}

/// The name starts with an underscore, like those of the engine's internal groups.
fn group_of(node: InstanceId) -> String {
    format!("_theatre_request_{node}")
}

/// Takes the arguments of `request_completed`, and logs them.
fn completed(id: InstanceId, arguments: &[&Variant]) -> Option<()> {
    let (mut node, &[result, code, headers, body]) = (node_of(id)?, arguments) else { return None };
    let is_before_process = node.is_in_group(&group_of(id)) && node.is_using_threads();
    if node.is_in_group(&group_of(id)) {
        node.remove_from_group(&group_of(id));
    }
    let (pending, run_files) = (requests().pending.remove(&id)?, files::run_files()?);
    let download = files::find(&RES.into(), &node.get_download_file());
    if pending.description.is_none() {
        // This stops the timer.
        node.cancel_request();
    }
    let contents = match (&download, &pending.recorded) {
        (Some(place), Some(recorded)) => {
            run_files.store.contents_of(recorded).ok().inspect(|it| save_download(place, it))
        }
        (Some(place), None) => {
            let is_whole = *result == Outcome::SUCCESS.to_variant() && file_state(&place.path).bytes < MAX_RESULT_BYTES;
            is_whole.then(|| fs::read(&place.path).ok()).flatten()
        }
        (None, _) => body.try_to::<PackedByteArray>().ok().filter(|body| !body.is_empty()).map(|body| body.to_vec()),
    };
    download.iter().for_each(|place| drop(files::prepare(place, WRITE)));
    let point = match is_before_process {
        _ if Engine::singleton().is_in_physics_frame() => AFTER_PHYSICS,
        true => BEFORE_PROCESS,
        false => AFTER_PROCESS,
    };
    let timing =
        [clock::process_frame() - pending.process_frame, clock::frame() - pending.tick, point, log::count() as i32];
    let value: VarArray =
        [result, code, headers].into_iter().cloned().chain(timing.map(|it| it.to_variant())).collect();
    log::call(COMPLETED, &pending.number.to_string(), Order::Consumed).log_value(&value.to_variant(), contents);
    Some(())
}

/// A download to a file outside the private copy is not written. The game gets it when it reads the file.
fn save_download(place: &Place, contents: &[u8]) {
    if files::run_files().and_then(|run_files| run_files.places.writable(&place.path)).as_ref() == Some(&place.path) {
        let _ = files::replace_file(&place.path, contents);
    }
}

fn value_of(reply: &OutsideRead) -> Option<VarArray> {
    bytes_to_var(&reply.value.as_slice().into()).try_to::<VarArray>().ok().filter(|value| value.len() == 7)
}

fn node_of(id: InstanceId) -> Option<Gd<HttpRequest>> {
    Gd::try_from_instance_id(id).ok()
}

#[derive(PartialEq, Hash)]
struct Listener(InstanceId);

impl Display for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Theatre")
    }
}

impl RustCallable for Listener {
    fn invoke(&mut self, arguments: &[&Variant]) -> Variant {
        completed(self.0, arguments);
        Variant::nil()
    }
}
