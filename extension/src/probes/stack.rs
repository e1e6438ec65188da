//! Rebuilds the call stack and the list of suspended coroutines from the probes that the game passes.

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::probe_log::{Emission, Phase, Wait};

use super::{log, values};

#[derive(Default)]
pub(super) struct ActiveCall {
    id: i64,
    pub(super) function: u32,
    pub(super) owner: Option<InstanceId>,
    /// The running statement. It is absent until the call reaches its first probed one.
    pub(super) site: Option<u32>,
    awaits_call: bool,
    pub(super) is_resumed: bool,
    /// Whether the end of an awaited call resumed it. That call is still on the stack, and only seems to be its caller.
    pub(super) follows_call: bool,
}

struct Suspended {
    call: ActiveCall,
    /// The owner's index among the log's values, from when the call was suspended, since the owner may be freed later.
    owner: u32,
    since_frame: i32,
    awaited: Awaited,
}

enum Awaited {
    Signal(Emission, Option<InstanceId>),
    Call(i64),
    /// The call awaits a function that has no probes, or a signal that a function returned.
    Unknown,
}

pub(super) enum Position {
    Statement(u32),
    AwaitedCall(u32),
    /// A later point in the statement that is already running.
    SameStatement,
}

/// Receives the game's progress through its code. Each action of `trace` has its own tracer. `calls` has the outermost
/// call first.
pub(super) trait Tracer {
    /// Since the previous probe, the innermost of `calls` has been running. If there is none, only the engine has.
    fn probe_reached(&mut self, _calls: &[ActiveCall], _next_function: Option<u32>) {}
    /// The last of `calls` begins, or resumes after `signal` or after an awaited call.
    fn call_began(&mut self, _calls: &[ActiveCall], _signal: Option<Emission>) {}
    /// The innermost call starts a statement.
    fn statement_began(&mut self, _site: u32) {}
    fn call_ended(&mut self, _call: &ActiveCall, _is_suspended: bool) {}
    /// The probe is about to return to the game's code.
    fn probe_done(&mut self) {}
    fn arguments(&mut self, _arguments: &VarArray) {}
    fn result(&mut self, _result: &Variant) {}
    fn tweened(&mut self, _site: u32, _object: InstanceId, _property: String) {}
    fn tween_or_tweener(&mut self, _site: u32, _part: &Variant) {}
    fn tweener_finished(&mut self, _calls: &[ActiveCall], _tweener: InstanceId) {}
    fn tree_changed(&mut self, _calls: &[ActiveCall], _node: &Gd<Node>) {}
    fn entered_phase(&mut self, _phase: Phase) {}
    fn frame_ended(&mut self, _frame: i32) {}
    /// Receives the time that passes between two probes with no code between them.
    fn calibrated(&mut self, _gap_ns: f64) {}
}

impl Tracer for () {}

pub(super) struct Stack {
    pub(super) tracer: Box<dyn Tracer>,
    pub(super) calls: Vec<ActiveCall>,
    /// A coroutine stays here even if it can never resume, as when its signal's object has been freed.
    suspended: FxHashMap<i64, Suspended>,
    last_id: i64,
    tweened: Option<InstanceId>,
}

impl Stack {
    pub(super) fn new(tracer: Box<dyn Tracer>) -> Self {
        Self { tracer, calls: Vec::new(), suspended: FxHashMap::default(), last_id: 0, tweened: None }
    }

    pub(super) fn enter(&mut self, function: u32, owner: Option<InstanceId>) -> i64 {
        self.tracer.probe_reached(&self.calls, Some(function));
        self.last_id += 1;
        let id = self.last_id;
        self.calls.push(ActiveCall { id, function, owner, ..ActiveCall::default() });
        self.tracer.call_began(&self.calls, None);
        id
    }

    pub(super) fn reach(&mut self, id: i64, reach: Position) {
        if self.return_to(id)
            && let Some(call) = self.calls.last_mut()
        {
            call.awaits_call = matches!(reach, Position::AwaitedCall(_));
            if let Position::Statement(site) | Position::AwaitedCall(site) = reach {
                call.site = Some(site);
                self.tracer.statement_began(site);
            }
        }
        self.tracer.probe_done();
    }

    pub(super) fn suspend(&mut self, id: i64, signal: &Signal) {
        if self.return_to(id) {
            let mut awaited = Awaited::Signal(values::emission(signal), signal.object_id());
            // The callers that await this call are suspended with it. If it had been resumed, they already are.
            while let Some(call) = self.suspend_innermost(awaited) {
                let is_awaited = self.calls.last().is_some_and(|caller| caller.awaits_call);
                if self.suspended[&call].call.is_resumed || !is_awaited {
                    break;
                }
                awaited = Awaited::Call(call);
            }
        }
        self.tracer.probe_done();
    }

    pub(super) fn leave(&mut self, id: i64) {
        let is_abandoned = self.suspended.get(&id).is_some_and(|waiting| match &waiting.awaited {
            Awaited::Signal(..) => true,
            Awaited::Call(callee) => self.suspended.contains_key(callee),
            Awaited::Unknown => false,
        });
        if !is_abandoned
            && self.return_to(id)
            && let Some(call) = self.calls.pop()
        {
            self.tracer.call_ended(&call, false);
        }
        self.tracer.probe_done();
    }

    /// Receives the first two arguments of `tween_property`: the object in one call, and the property in the next.
    pub(super) fn tween(&mut self, argument: &Variant) {
        if argument.get_type() == VariantType::OBJECT {
            self.tweened = argument.object_id_unchecked();
        } else if let (Some(object), Some(site)) = (self.tweened.take(), self.calls.last().and_then(|call| call.site)) {
            self.tracer.tweened(site, object, argument.to_string());
        }
    }

    pub(super) fn tween_or_tweener(&mut self, part: &Variant) {
        if let Some(site) = self.calls.last().and_then(|call| call.site) {
            self.tracer.tween_or_tweener(site, part);
        }
    }

    /// No script runs as a phase begins, so any call that is still on the stack was suspended unseen.
    pub(super) fn enter_phase(&mut self, phase: Phase) {
        self.suspend_above(0);
        self.tracer.probe_reached(&self.calls, None);
        self.tracer.entered_phase(phase);
    }

    pub(super) fn waits(&self) -> Vec<Wait> {
        let wait = |Suspended { call, owner, since_frame, awaited }: &Suspended| {
            let mut wait = Wait {
                id: call.id,
                site: call.site?,
                owner: *owner,
                is_orphan: call.owner.is_some_and(|owner| !owner.lookup_validity()),
                since_frame: *since_frame,
                ..Wait::default()
            };
            match awaited {
                Awaited::Signal(emission, emitter) => {
                    wait.signal = Some(emission.clone());
                    wait.emitter_alive = emitter.is_some_and(|emitter| emitter.lookup_validity());
                }
                Awaited::Call(callee) => wait.callee = *callee,
                Awaited::Unknown => {}
            }
            Some(wait)
        };
        self.suspended.values().filter_map(wait).collect()
    }

    /// Makes the call the innermost one, and tells the tracer what has run. It gives false for an unknown call.
    fn return_to(&mut self, id: i64) -> bool {
        if let Some(index) = self.calls.iter().rposition(|call| call.id == id) {
            self.suspend_above(index + 1);
            self.tracer.probe_reached(&self.calls, None);
            return true;
        }
        let Some(Suspended { call, awaited, .. }) = self.suspended.remove(&id) else { return false };
        let signal = if let Awaited::Signal(emission, _) = awaited { Some(emission) } else { None };
        // After a signal, a probe runs before any other code. After an awaited call, the rest of the statement has
        // already run.
        let is_after_signal = signal.is_some();
        if is_after_signal {
            self.tracer.probe_reached(&self.calls, None);
        }
        self.calls.push(ActiveCall { is_resumed: true, awaits_call: false, follows_call: !is_after_signal, ..call });
        self.tracer.call_began(&self.calls, signal);
        if !is_after_signal {
            self.tracer.probe_reached(&self.calls, None);
        }
        true
    }

    fn suspend_above(&mut self, depth: usize) {
        let mut awaited = Awaited::Unknown;
        while self.calls.len() > depth
            && let Some(call) = self.suspend_innermost(awaited)
        {
            awaited = Awaited::Call(call);
        }
    }

    fn suspend_innermost(&mut self, awaited: Awaited) -> Option<i64> {
        let call = self.calls.pop()?;
        self.tracer.call_ended(&call, true);
        let (id, owner) = (call.id, log::value_index(&values::owner(call.owner)));
        self.suspended.insert(id, Suspended { call, owner, since_frame: log::frame(), awaited });
        Some(id)
    }
}
