//! Which statements are running and which coroutines are suspended, as far as the probes can tell.

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::probe_log::{Emission, Phase, Wait};

use super::{log, values};

pub(super) struct Running {
    id: i64,
    pub(super) function: u32,
    pub(super) owner: Option<InstanceId>,
    /// Absent until its first probed statement.
    pub(super) site: Option<u32>,
    awaits_call: bool,
    pub(super) is_resumed: bool,
    /// It was resumed by the end of the call that now seems to be its caller.
    pub(super) follows_call: bool,
}

struct Suspended {
    call: Running,
    /// As it was then, since it may be gone when anyone asks.
    node: String,
    since_frame: i32,
    awaited: Awaited,
}

enum Awaited {
    Signal(Emission, Option<InstanceId>),
    Call(i64),
    /// A call of something without probes, or one that gave a signal.
    Unknown,
}

pub(super) enum Reach {
    Statement(u32),
    AwaitedCall(u32),
    /// Further on in the same statement.
    Onward,
}

/// What one kind of trace makes of the game's way through its code. `calls` has the outermost first.
pub(super) trait Follower {
    /// A probe has been reached. Since the last, the innermost of `calls` has run, or else the engine.
    fn passed(&mut self, _calls: &[Running], _next_function: Option<u32>) {}
    /// The last of `calls` begins or, on `signal` or after a call, resumes.
    fn began(&mut self, _calls: &[Running], _signal: Option<Emission>) {}
    /// The innermost call starts a statement.
    fn moved(&mut self, _site: u32) {}
    fn ended(&mut self, _call: &Running, _is_suspended: bool) {}
    /// The probe's work is done.
    fn carry_on(&mut self) {}
    fn arguments(&mut self, _arguments: &VarArray) {}
    fn result(&mut self, _result: &Variant) {}
    fn tweened(&mut self, _site: u32, _object: InstanceId, _property: String) {}
    fn tween_part(&mut self, _site: u32, _part: &Variant) {}
    fn tweener_finished(&mut self, _calls: &[Running], _tweener: InstanceId) {}
    fn tree_changed(&mut self, _calls: &[Running], _node: &Gd<Node>) {}
    fn entered_phase(&mut self, _phase: Phase) {}
    fn frame_ended(&mut self, _frame: i32) {}
    fn is_timed(&self) -> bool {
        false
    }
    /// What passes between two probes that follow each other at once.
    fn calibrated(&mut self, _gap_ns: f64) {}
}

impl Follower for () {}

pub(super) struct Stack {
    pub(super) follower: Box<dyn Follower>,
    calls: Vec<Running>,
    /// One that the engine has given up, as when its signal's object was freed, stays.
    suspended: FxHashMap<i64, Suspended>,
    last_id: i64,
    tweened: Option<InstanceId>,
}

impl Stack {
    pub(super) fn new(follower: Box<dyn Follower>) -> Self {
        Self { follower, calls: Vec::new(), suspended: FxHashMap::default(), last_id: 0, tweened: None }
    }

    pub(super) fn enter(&mut self, function: u32, owner: Option<InstanceId>) -> i64 {
        self.follower.passed(&self.calls, Some(function));
        self.last_id += 1;
        let id = self.last_id;
        let (awaits_call, is_resumed, follows_call) = Default::default();
        self.calls.push(Running { id, function, owner, site: None, awaits_call, is_resumed, follows_call });
        self.follower.began(&self.calls, None);
        id
    }

    pub(super) fn reach(&mut self, id: i64, reach: Reach) {
        if self.return_to(id)
            && let Some(call) = self.calls.last_mut()
        {
            call.awaits_call = matches!(reach, Reach::AwaitedCall(_));
            if let Reach::Statement(site) | Reach::AwaitedCall(site) = reach {
                call.site = Some(site);
                self.follower.moved(site);
            }
        }
        self.follower.carry_on();
    }

    pub(super) fn suspend(&mut self, id: i64, signal: &Signal) {
        if self.return_to(id) {
            let mut awaited = Awaited::Signal(values::emission(signal), signal.object_id());
            // Those that await the call are suspended with it. They were already, if it has been resumed.
            while let Some(call) = self.suspend_innermost(awaited) {
                let is_awaited = self.calls.last().is_some_and(|caller| caller.awaits_call);
                if self.suspended[&call].call.is_resumed || !is_awaited {
                    break;
                }
                awaited = Awaited::Call(call);
            }
        }
        self.follower.carry_on();
    }

    pub(super) fn leave(&mut self, id: i64) {
        let is_given_up = self.suspended.get(&id).is_some_and(|waiting| match &waiting.awaited {
            Awaited::Signal(..) => true,
            Awaited::Call(callee) => self.suspended.contains_key(callee),
            Awaited::Unknown => false,
        });
        if !is_given_up
            && self.return_to(id)
            && let Some(call) = self.calls.pop()
        {
            self.follower.ended(&call, false);
        }
        self.follower.carry_on();
    }

    /// Takes the object and the property by turns.
    pub(super) fn tween(&mut self, argument: &Variant) {
        if argument.get_type() == VariantType::OBJECT {
            self.tweened = argument.object_id_unchecked();
        } else if let (Some(object), Some(site)) = (self.tweened.take(), self.calls.last().and_then(|call| call.site)) {
            self.follower.tweened(site, object, argument.to_string());
        }
    }

    pub(super) fn tween_part(&mut self, part: &Variant) {
        if let Some(site) = self.calls.last().and_then(|call| call.site) {
            self.follower.tween_part(site, part);
        }
    }

    pub(super) fn tweener_finished(&mut self, tweener: InstanceId) {
        self.follower.tweener_finished(&self.calls, tweener);
    }

    pub(super) fn tree_changed(&mut self, node: &Gd<Node>) {
        self.follower.tree_changed(&self.calls, node);
    }

    /// No script is running then, so any that seems to be has been suspended unseen.
    pub(super) fn enter_phase(&mut self, phase: Phase) {
        self.suspend_above(0);
        self.follower.passed(&self.calls, None);
        self.follower.entered_phase(phase);
    }

    pub(super) fn waits(&self) -> Vec<Wait> {
        let wait = |Suspended { call, node, since_frame, awaited }: &Suspended| {
            let mut wait = Wait {
                id: call.id,
                site: call.site?,
                node: node.clone(),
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

    /// Makes the call the innermost, and tells the follower what has run. False if it is not known.
    fn return_to(&mut self, id: i64) -> bool {
        if let Some(index) = self.calls.iter().rposition(|call| call.id == id) {
            self.suspend_above(index + 1);
            self.follower.passed(&self.calls, None);
            return true;
        }
        let Some(Suspended { call, awaited, .. }) = self.suspended.remove(&id) else { return false };
        let signal = if let Awaited::Signal(emission, _) = awaited { Some(emission) } else { None };
        // After a signal a probe comes at once. After a call, the rest of the statement has run by now.
        let is_prompt = signal.is_some();
        if is_prompt {
            self.follower.passed(&self.calls, None);
        }
        self.calls.push(Running { is_resumed: true, awaits_call: false, follows_call: !is_prompt, ..call });
        self.follower.began(&self.calls, signal);
        if !is_prompt {
            self.follower.passed(&self.calls, None);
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
        self.follower.ended(&call, true);
        let (id, node) = (call.id, values::describe(call.owner));
        self.suspended.insert(id, Suspended { call, node, since_frame: log::frame(), awaited });
        Some(id)
    }
}
