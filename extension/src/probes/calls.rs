//! Lists calls with their arguments and results.

use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::probe_log::{Call, Emission};
use theatre_schema::probe_plan::Calls;

use super::stack::{Follower, Running};
use super::{log, values};

const MAX_SIGNALS: usize = 8;

pub(super) struct Lister {
    plan: Calls,
    functions: FxHashSet<u32>,
    /// One for each running call; `None` for one that is not listed.
    open: Vec<Option<Call>>,
    last_id: u32,
}

impl Lister {
    pub(super) fn new(plan: Calls) -> Self {
        Self { functions: plan.functions.iter().copied().collect(), plan, open: Vec::new(), last_id: 0 }
    }

    fn innermost(&mut self) -> Option<&mut Call> {
        self.open.last_mut()?.as_mut()
    }

    fn listing(&mut self, calls: &[Running], signal: Option<Emission>) -> Option<Call> {
        let ([.., call], frame) = (calls, log::frame()) else { return None };
        let parent = self.innermost().map_or(0, |parent| parent.id);
        if !log::is_wanted(frame) || parent == 0 && !self.is_root(call) || !log::take_room() {
            return None;
        }
        self.last_id += 1;
        Some(Call {
            id: self.last_id,
            parent,
            frame,
            function: call.function,
            caller_site: calls.iter().rev().nth(1).and_then(|caller| caller.site),
            node: values::describe(call.owner),
            signals: if call.is_resumed { Vec::from_iter(signal) } else { self.connected(call) },
            resumed_at: call.site.filter(|_| call.is_resumed),
            ..Call::default()
        })
    }

    fn is_root(&self, call: &Running) -> bool {
        (self.functions.is_empty() || self.functions.contains(&call.function))
            && (self.plan.node.is_empty() || values::describe(call.owner) == self.plan.node)
    }

    fn connected(&self, call: &Running) -> Vec<Emission> {
        let name = self.plan.handlers.get(call.function as usize).filter(|name| !name.is_empty());
        let owner = name.and(call.owner).and_then(|owner| Gd::<Object>::try_from_instance_id(owner).ok());
        let (Some(name), Some(owner)) = (name, owner) else { return Vec::new() };
        let name = StringName::from(name);
        let signal = |connection: VarDictionary| {
            let method = connection.get("callable")?.try_to::<Callable>().ok()?.method_name()?;
            connection.get("signal")?.try_to::<Signal>().ok().filter(|_| method == name)
        };
        let connections = owner.get_incoming_connections();
        connections.iter_shared().filter_map(signal).take(MAX_SIGNALS).map(|signal| values::emission(&signal)).collect()
    }
}

impl Follower for Lister {
    fn began(&mut self, calls: &[Running], signal: Option<Emission>) {
        let listing = self.listing(calls, signal);
        self.open.push(listing);
    }

    fn ended(&mut self, _: &Running, suspended: bool) {
        if let Some(call) = self.open.pop().flatten() {
            log::write(|log| log.calls.push(Call { suspended, ..call }));
        }
    }

    fn arguments(&mut self, arguments: &VarArray) {
        if let Some(call) = self.innermost() {
            call.arguments = arguments.iter_shared().map(|argument| values::brief(&argument)).collect();
        }
    }

    fn result(&mut self, result: &Variant) {
        if let Some(call) = self.innermost() {
            call.result = Some(values::brief(result));
        }
    }
}
