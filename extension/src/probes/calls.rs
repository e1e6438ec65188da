//! Lists calls with their arguments and results.

use godot::classes::ClassDb;
use godot::prelude::*;
use godot::register::info::MethodFlags;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_engine::value::entry_name;
use theatre_schema::probe_log::{Call, Emission};
use theatre_schema::probe_plan::Calls;

use super::named_object::NamedObject;
use super::stack::{ActiveCall, Tracer};
use super::{log, values};

const MAX_SIGNALS: usize = 8;

#[derive(Default)]
pub(super) struct CallTracer {
    plan: Calls,
    object: Option<NamedObject>,
    functions: FxHashSet<u32>,
    handlers: FxHashSet<u32>,
    /// For each function that has been called, whether it overrides a virtual method.
    callbacks: FxHashMap<u32, bool>,
    /// The names of each engine class's virtual methods. Listing them takes about a millisecond.
    virtual_methods: FxHashMap<String, Vec<String>>,
    /// An item for each running call. It is `None` for a call that is not logged.
    open: Vec<Option<Call>>,
    last_id: u32,
}

impl CallTracer {
    pub(super) fn new(plan: Calls) -> Self {
        let [functions, handlers] = [&plan.functions, &plan.handlers].map(|list| list.iter().copied().collect());
        Self { object: NamedObject::new(&plan.node), plan, functions, handlers, ..Self::default() }
    }

    fn innermost(&mut self) -> Option<&mut Call> {
        self.open.last_mut()?.as_mut()
    }

    fn start_entry(&mut self, calls: &[ActiveCall], signal: Option<Emission>) -> Option<Call> {
        let ([.., call], frame) = (calls, log::frame()) else { return None };
        let parent = self.innermost().map_or(0, |parent| parent.id);
        if !log::is_wanted(frame) || parent == 0 && !self.is_root(call) || !log::reserve_entry() {
            return None;
        }
        self.last_id += 1;
        Some(Call {
            id: self.last_id,
            parent,
            frame,
            function: call.function,
            caller_site: calls.iter().rev().nth(1).and_then(|caller| caller.site),
            owner: log::value_index(&values::owner(call.owner)),
            signals: if call.is_resumed { Vec::from_iter(signal) } else { self.connected(call) },
            resumed_at: call.site.filter(|_| call.is_resumed),
            is_callback: !call.is_resumed && self.is_callback(call),
            ..Call::default()
        })
    }

    fn is_root(&mut self, call: &ActiveCall) -> bool {
        (self.functions.is_empty() || self.functions.contains(&call.function))
            && match self.object.as_mut().map(NamedObject::instance_id) {
                None => self.plan.node.is_empty() || values::path_of(call.owner) == self.plan.node,
                Some(Some(object)) => call.owner == Some(object),
                // Any object may yet turn out to be the one. The server leaves out the calls of the others.
                Some(None) => call.owner.is_some() && values::path_of(call.owner).is_empty(),
            }
    }

    fn is_callback(&mut self, call: &ActiveCall) -> bool {
        *self.callbacks.entry(call.function).or_insert_with(|| {
            let owner = call.owner.and_then(|owner| Gd::<Object>::try_from_instance_id(owner).ok());
            let class = owner.map_or("Object".into(), |owner| owner.get_class().to_string());
            let methods = self.virtual_methods.entry(class).or_insert_with_key(|class| virtual_methods(class));
            self.plan.names.get(call.function as usize).is_some_and(|name| methods.contains(name))
        })
    }

    fn connected(&self, call: &ActiveCall) -> Vec<Emission> {
        let name = self.plan.names.get(call.function as usize).filter(|_| self.handlers.contains(&call.function));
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

/// GDScript calls `_static_init` by itself, although no class declares it.
fn virtual_methods(class: &str) -> Vec<String> {
    let flags = |method: &VarDictionary| method.at("flags").to::<i64>() as u64;
    let methods = ClassDb::singleton().class_get_method_list(class);
    let virtuals = methods.iter_shared().filter(|method| flags(method) & MethodFlags::VIRTUAL.ord() != 0);
    virtuals.map(|method| entry_name(&method)).chain(["_static_init".into()]).collect()
}

impl Tracer for CallTracer {
    fn call_began(&mut self, calls: &[ActiveCall], signal: Option<Emission>) {
        let entry = self.start_entry(calls, signal);
        self.open.push(entry);
    }

    fn call_ended(&mut self, _: &ActiveCall, suspended: bool) {
        if let Some(call) = self.open.pop().flatten() {
            log::write(|log| log.calls.push(Call { suspended, ..call }));
        }
    }

    fn frame_ended(&mut self, _: i32) {
        self.object.as_mut().map(NamedObject::instance_id);
    }

    fn arguments(&mut self, arguments: &VarArray) {
        if let Some(call) = self.innermost() {
            call.arguments =
                arguments.iter_shared().map(|argument| log::value_index(&values::brief(&argument))).collect();
        }
    }

    fn result(&mut self, result: &Variant) {
        if let Some(call) = self.innermost() {
            call.result = Some(log::value_index(&values::brief(result)));
        }
    }
}
