//! Times statements and calls, on a clock that stands still while a probe or only the engine runs.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use godot::classes::GDScript;
use godot::prelude::*;
use theatre_schema::probe_log::{Emission, FrameTimes, Phase, Span, Tally};

use super::log::{self, slot};
use super::stack::{Follower, Running};
use super::with_stack;

const CALIBRATION: &str = "static func run() -> void:
	var call: int = TheatreProbe.enter(0, null)
	var _guard: Callable = TheatreProbe.guard(call)
	for _round: int in 500:
		TheatreProbe.at(call, 0); TheatreProbe.at(call, 0); TheatreProbe.at(call, 0); TheatreProbe.at(call, 0)
";

/// Of a function or a statement, in the frame so far.
#[derive(Default)]
struct Account {
    count: u32,
    self_ns: f64,
    total_ns: f64,
    /// How many running calls are in it. Only the outermost adds to its total.
    depth: u32,
    is_touched: bool,
}

#[derive(Default)]
struct Accounts {
    all: Vec<Account>,
    touched: Vec<u32>,
}

impl Accounts {
    fn of(&mut self, index: u32) -> &mut Account {
        let account = slot(&mut self.all, index);
        if !std::mem::replace(&mut account.is_touched, true) {
            self.touched.push(index);
        }
        account
    }

    fn open(&mut self, index: u32, is_new: bool) {
        let account = self.of(index);
        account.count += u32::from(is_new);
        account.depth += 1;
    }

    fn close(&mut self, index: u32, elapsed_ns: f64) {
        let account = self.of(index);
        account.depth -= 1;
        if account.depth == 0 {
            account.total_ns += elapsed_ns;
        }
    }

    fn settle(&mut self) -> Vec<(u32, Account)> {
        let take = |index: u32| {
            let account = &mut self.all[index as usize];
            (index, std::mem::replace(account, Account { depth: account.depth, ..Account::default() }))
        };
        self.touched.drain(..).map(take).collect()
    }
}

/// A running call, with when it and its statement began.
struct Open {
    function: u32,
    began_ns: f64,
    statement: Option<(u32, f64)>,
}

pub(super) struct Timekeeper {
    wants_spans: bool,
    gap_ns: f64,
    /// Absent while a probe is at work.
    running_since: Option<Instant>,
    clock_ns: f64,
    /// That the accounts are of.
    frame: i32,
    open: Vec<Open>,
    functions: Accounts,
    sites: Accounts,
}

impl Timekeeper {
    pub(super) fn new(wants_spans: bool) -> Self {
        let (open, functions, sites) = Default::default();
        Self { wants_spans, gap_ns: 0.0, running_since: None, clock_ns: 0.0, frame: 1, open, functions, sites }
    }

    fn stop_clock(&mut self) {
        let (Some(since), Some(call)) = (self.running_since.take(), self.open.last()) else { return };
        // It may be negative, which evens out.
        let elapsed_ns = since.elapsed().as_nanos() as f64 - self.gap_ns;
        self.clock_ns += elapsed_ns;
        self.functions.of(call.function).self_ns += elapsed_ns;
        if let Some((site, _)) = call.statement {
            self.sites.of(site).self_ns += elapsed_ns;
        }
    }

    fn start_statement(&mut self, site: Option<u32>, is_new: bool) {
        let Some(call) = self.open.last_mut() else { return };
        if let Some((ended, began_ns)) = std::mem::replace(&mut call.statement, site.map(|site| (site, self.clock_ns)))
        {
            self.sites.close(ended, self.clock_ns - began_ns);
        }
        site.into_iter().for_each(|site| self.sites.open(site, is_new));
    }
}

impl Follower for Timekeeper {
    fn passed(&mut self, _: &[Running], _: Option<u32>) {
        self.stop_clock();
    }

    fn began(&mut self, calls: &[Running], _: Option<Emission>) {
        let [.., call] = calls else { return };
        self.stop_clock();
        self.functions.open(call.function, !call.is_resumed);
        self.open.push(Open { function: call.function, began_ns: self.clock_ns, statement: None });
        self.start_statement(call.site, false);
    }

    fn moved(&mut self, site: u32) {
        self.start_statement(Some(site), true);
    }

    fn ended(&mut self, _: &Running, _: bool) {
        // If the clock still runs, the call was suspended unseen, and the time since is not its own.
        self.running_since = None;
        self.start_statement(None, false);
        let Some(Open { function, began_ns, .. }) = self.open.pop() else { return };
        self.functions.close(function, self.clock_ns - began_ns);
        if self.wants_spans && log::is_open() && log::take_room() {
            let (begin_ns, end_ns) = (began_ns as u64, self.clock_ns as u64);
            let span = Span { function, frame: log::frame(), begin_ns, end_ns, depth: self.open.len() as u32 };
            log::write(|log| log.spans.push(span));
        }
    }

    fn carry_on(&mut self) {
        self.running_since = if self.open.is_empty() { None } else { Some(Instant::now()) };
    }

    /// A drawn frame may have several ticks.
    fn entered_phase(&mut self, _: Phase) {
        let earlier = std::mem::replace(&mut self.frame, log::frame());
        if earlier != self.frame {
            self.frame_ended(earlier);
        }
    }

    fn frame_ended(&mut self, frame: i32) {
        let (functions, sites) = (self.functions.settle(), self.sites.settle());
        if functions.is_empty() || !log::is_wanted(frame) {
            return;
        }
        let worst = sites.iter().max_by(|a, b| a.1.self_ns.total_cmp(&b.1.self_ns));
        let (worst_site, worst_ns) = worst.map_or((0, 0.0), |(site, account)| (*site, account.self_ns as f32));
        let mut times = FrameTimes { frame, worst_site, worst_ns, ..FrameTimes::default() };
        for (function, account) in functions {
            times.functions.push(function);
            times.counts.push(account.count);
            times.self_ns.push(account.self_ns as f32);
            times.total_ns.push(account.total_ns as f32);
        }
        log::write(|log| log.frame_times.push(times));
        log::add_tallies(sites.into_iter().map(|(site, Account { count, self_ns, total_ns, .. })| Tally {
            site,
            count: count.into(),
            first_frame: frame,
            last_frame: frame,
            self_ns,
            total_ns,
        }));
    }

    fn is_timed(&self) -> bool {
        true
    }

    fn calibrated(&mut self, gap_ns: f64) {
        self.gap_ns = gap_ns;
    }
}

/// Collects the times between probes, as the timekeeper would read them.
struct Gaps {
    since: Option<Instant>,
    gaps_ns: Rc<RefCell<Vec<f64>>>,
}

impl Follower for Gaps {
    fn passed(&mut self, _: &[Running], _: Option<u32>) {
        let gap_ns = self.since.take().map(|since| since.elapsed().as_nanos() as f64);
        self.gaps_ns.borrow_mut().extend(gap_ns);
    }

    fn carry_on(&mut self) {
        self.since = Some(Instant::now());
    }
}

/// The way from a script into a probe and back cannot be timed from within, so it is measured once and taken off.
pub(super) fn calibrate() {
    let gaps_ns = Rc::new(RefCell::new(Vec::new()));
    let gaps = Box::new(Gaps { since: None, gaps_ns: gaps_ns.clone() });
    let Some(mut timekeeper) = with_stack(|stack| std::mem::replace(&mut stack.follower, gaps)) else { return };
    let mut script = GDScript::new_gd();
    script.set_source_code(CALIBRATION);
    script.reload();
    script.call("run", &[]);
    let mut gaps_ns = gaps_ns.take();
    gaps_ns.sort_by(f64::total_cmp);
    timekeeper.calibrated(gaps_ns.get(gaps_ns.len() / 2).copied().unwrap_or(0.0));
    with_stack(|stack| stack.follower = timekeeper);
}
