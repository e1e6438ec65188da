//! Logs and gives back what is read piece by piece from an `HTTPClient` or from a program's pipe.

use std::collections::HashMap;

use godot::global::Error;
use godot::prelude::*;
use theatre_schema::launch::Permission;

use super::files;
use super::log::{self, Order};
use crate::globals::{Guard, SHARED};
use crate::isolation;

/// These methods return the same value again if nothing has happened. The others take what they return.
#[rustfmt::skip]
const STATES: [&str; 12] = [
    "poll", "get_status", "has_response", "is_response_chunked", "get_response_code", "get_response_body_length",
    "get_response_headers", "get_response_headers_as_dictionary", "get_length", "is_open", "eof_reached", "get_error",
];

#[derive(Clone)]
struct Stream {
    /// The stream's number, under which its reads are logged.
    number: i64,
    is_given_back: bool,
    /// A client's host and port.
    address: Vec<String>,
}

fn streams() -> Guard<HashMap<InstanceId, Stream>> {
    SHARED.outside_streams.lock()
}

/// A number for a new request or stream. It is random, so that it differs from those of a recorded run too.
pub(super) fn new_number() -> i64 {
    fastrand::i64(0..)
}

pub(super) fn add_pipe(pipe: InstanceId, number: i64, is_given_back: bool) {
    add(pipe, Stream { number, is_given_back, address: Vec::new() });
}

fn add(id: InstanceId, stream: Stream) {
    let mut streams = streams();
    streams.retain(|id, _| id.lookup_validity());
    streams.insert(id, stream);
}

pub(super) fn read(object: &Gd<Object>, method: &str, real: impl FnOnce() -> Variant) -> Variant {
    let Some(number) = streams().get(&object.instance_id()).map(|stream| stream.number) else { return real() };
    let order = if STATES.contains(&method) { Order::ByCount } else { Order::Consumed };
    log::read(method, &number.to_string(), order, real)
}

/// Handles an `HTTPClient`'s `connect_to_host`, `request` and `request_raw`. Each starts a new stream.
pub(super) fn begin_exchange(client: &Gd<Object>, method: &str, arguments: &[Variant]) -> Variant {
    let (real, id) = (|| isolation::guarded_call(client, method, arguments), client.instance_id());
    let before = streams().remove(&id).filter(|_| method != "connect_to_host");
    let Some(run_files) = files::run_files().filter(|_| before.is_some() || method == "connect_to_host") else {
        return real();
    };
    let first_two: Vec<_> = arguments.iter().take(2).map(Variant::to_string).collect();
    let address = before.as_ref().map_or(first_two.clone(), |stream| stream.address.clone());
    let rest = if before.is_some() { &arguments[first_two.len()..] } else { &[] };
    let target = [address.as_slice(), &first_two].concat().join(" ");
    let call = log::call_to(&format!("HTTPClient.{method}"), &target, &run_files.places.digest(rest));

    let recorded = call.recorded_value().and_then(|value| value.try_to::<PackedInt64Array>().ok());
    let (error, number) = match recorded.as_ref().map(PackedInt64Array::as_slice) {
        Some(&[error, number]) => (error, number),
        // The client was never connected. Trying that now reports the blocked attempt, or lets the game try again.
        _ if before.is_some_and(|stream| stream.is_given_back) => {
            let port = address.get(1).and_then(|port| port.parse().ok()).unwrap_or(-1_i64);
            isolation::guarded_call(client, "connect_to_host", &[address[0].to_variant(), port.to_variant()]);
            return Error::ERR_CONNECTION_ERROR.to_variant();
        }
        _ if isolation::blocks(Permission::Network) => return real(),
        _ => (real().try_to().unwrap_or_default(), new_number()),
    };
    add(id, Stream { number, is_given_back: recorded.is_some(), address });
    call.log_value(&PackedInt64Array::from([error, number]).to_variant(), None);
    error.to_variant()
}
