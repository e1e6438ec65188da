//! Times statements and calls, on a clock that stands still while a probe or only the engine runs.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use godot::classes::GDScript;
use godot::prelude::*;
use theatre_schema::probe_log::{Emission, FrameTimes, Phase, Span, Tally};

use super::log::{self, entry_at};
use super::stack::{ActiveCall, Tracer};
use super::with_stack;

const CALIBRATION: &str = "static func run() -> void:
	var call: int = TheatreProbe.enter(0, null)
	var _guard: Callable = TheatreProbe.guard(call)
	for _round: int in 500:
		TheatreProbe.at(call, 0); TheatreProbe.at(call, 0); TheatreProbe.at(call, 0); TheatreProbe.at(call, 0)
";

/// The count and the time of one function or statement in the current frame.
#[derive(Default)]
struct Timing {
    count: u32,
    self_ns: f64,
    total_ns: f64,
    /// How many running calls are in it. Only the outermost adds to its total.
    depth: u32,
    is_touched: bool,
}

#[derive(Default)]
struct Timings {
    all: Vec<Timing>,
    touched: Vec<u32>,
}

impl Timings {
    fn of(&mut self, index: u32) -> &mut Timing {
        let timing = entry_at(&mut self.all, index);
        if !std::mem::replace(&mut timing.is_touched, true) {
            self.touched.push(index);
        }
        timing
    }

    fn open(&mut self, index: u32, is_new: bool) {
        let timing = self.of(index);
        timing.count += u32::from(is_new);
        timing.depth += 1;
    }

    fn close(&mut self, index: u32, elapsed_ns: f64) {
        let timing = self.of(index);
        timing.depth -= 1;
        if timing.depth == 0 {
            timing.total_ns += elapsed_ns;
        }
    }

    fn take_frame(&mut self) -> Vec<(u32, Timing)> {
        let take = |index: u32| {
            let timing = &mut self.all[index as usize];
            (index, std::mem::replace(timing, Timing { depth: timing.depth, ..Timing::default() }))
        };
        self.touched.drain(..).map(take).collect()
    }
}

/// A running call, with the times at which it and its current statement began.
struct TimedCall {
    function: u32,
    began_ns: f64,
    statement: Option<(u32, f64)>,
}

#[derive(Default)]
pub(super) struct Profiler {
    wants_spans: bool,
    gap_ns: f64,
    /// When the game's code last took over. It is absent while a probe runs.
    running_since: Option<Instant>,
    clock_ns: f64,
    /// The frame that these timings belong to.
    frame: i32,
    open: Vec<TimedCall>,
    functions: Timings,
    sites: Timings,
}

impl Profiler {
    pub(super) fn new(wants_spans: bool) -> Self {
        Self { wants_spans, frame: 1, ..Self::default() }
    }

    fn stop_clock(&mut self) {
        let (Some(since), Some(call)) = (self.running_since.take(), self.open.last()) else { return };
        // The result may be negative, but such errors cancel out in a sum.
        let elapsed_ns = since.elapsed().as_nanos() as f64 - self.gap_ns;
        self.clock_ns += elapsed_ns;
        self.functions.of(call.function).self_ns += elapsed_ns;
        if let Some((site, _)) = call.statement {
            self.sites.of(site).self_ns += elapsed_ns;
        }
    }

    fn start_statement(&mut self, site: Option<u32>, is_new: bool) {
        let Some(call) = self.open.last_mut() else { return };
        if let Some((finished, began_ns)) =
            std::mem::replace(&mut call.statement, site.map(|site| (site, self.clock_ns)))
        {
            self.sites.close(finished, self.clock_ns - began_ns);
        }
        site.into_iter().for_each(|site| self.sites.open(site, is_new));
    }
}

impl Tracer for Profiler {
    fn probe_reached(&mut self, _: &[ActiveCall], _: Option<u32>) {
        self.stop_clock();
    }

    fn call_began(&mut self, calls: &[ActiveCall], _: Option<Emission>) {
        let [.., call] = calls else { return };
        self.stop_clock();
        self.functions.open(call.function, !call.is_resumed);
        self.open.push(TimedCall { function: call.function, began_ns: self.clock_ns, statement: None });
        self.start_statement(call.site, false);
    }

    fn statement_began(&mut self, site: u32) {
        self.start_statement(Some(site), true);
    }

    fn call_ended(&mut self, _: &ActiveCall, _: bool) {
        // If the clock still runs, no probe saw the call being suspended, so the time since then is not its own.
        self.running_since = None;
        self.start_statement(None, false);
        let Some(TimedCall { function, began_ns, .. }) = self.open.pop() else { return };
        self.functions.close(function, self.clock_ns - began_ns);
        if self.wants_spans && log::is_logging() && log::reserve_entry() {
            let (begin_ns, end_ns) = (began_ns as u64, self.clock_ns as u64);
            let span = Span { function, frame: log::frame(), begin_ns, end_ns, depth: self.open.len() as u32 };
            log::write(|log| log.spans.push(span));
        }
    }

    fn probe_done(&mut self) {
        self.running_since = if self.open.is_empty() { None } else { Some(Instant::now()) };
    }

    /// One drawn frame may contain several ticks, and each tick gets its own timings.
    fn entered_phase(&mut self, _: Phase) {
        let earlier = std::mem::replace(&mut self.frame, log::frame());
        if earlier != self.frame {
            self.frame_ended(earlier);
        }
    }

    fn frame_ended(&mut self, frame: i32) {
        let (functions, sites) = (self.functions.take_frame(), self.sites.take_frame());
        if functions.is_empty() || !log::is_wanted(frame) {
            return;
        }
        let worst = sites.iter().max_by(|a, b| a.1.self_ns.total_cmp(&b.1.self_ns));
        let (worst_site, worst_ns) = worst.map_or((0, 0.0), |(site, timing)| (*site, timing.self_ns as f32));
        let mut times = FrameTimes { frame, worst_site, worst_ns, ..FrameTimes::default() };
        for (function, timing) in functions {
            times.functions.push(function);
            times.counts.push(timing.count);
            times.self_ns.push(timing.self_ns as f32);
            times.total_ns.push(timing.total_ns as f32);
        }
        log::write(|log| log.frame_times.push(times));
        log::add_tallies(sites.into_iter().map(|(site, Timing { count, self_ns, total_ns, .. })| Tally {
            site,
            count: count.into(),
            first_frame: frame,
            last_frame: frame,
            self_ns,
            total_ns,
        }));
    }

    fn calibrated(&mut self, gap_ns: f64) {
        self.gap_ns = gap_ns;
    }
}

/// Collects the times between probes in the same way as the profiler reads them.
struct Calibrator {
    since: Option<Instant>,
    gaps_ns: Rc<RefCell<Vec<f64>>>,
}

impl Tracer for Calibrator {
    fn probe_reached(&mut self, _: &[ActiveCall], _: Option<u32>) {
        let gap_ns = self.since.take().map(|since| since.elapsed().as_nanos() as f64);
        self.gaps_ns.borrow_mut().extend(gap_ns);
    }

    fn probe_done(&mut self) {
        self.since = Some(Instant::now());
    }
}

/// Measures what it costs to enter and leave a probe. A probe cannot time that itself, so the profiler subtracts this
/// figure.
pub(super) fn calibrate() {
    let gaps_ns = Rc::new(RefCell::new(Vec::new()));
    let calibrator = Box::new(Calibrator { since: None, gaps_ns: gaps_ns.clone() });
    let Some(mut profiler) = with_stack(|stack| std::mem::replace(&mut stack.tracer, calibrator)) else { return };
    let mut script = GDScript::new_gd();
    script.set_source_code(CALIBRATION);
    script.reload();
    script.call("run", &[]);
    let mut gaps_ns = gaps_ns.take();
    gaps_ns.sort_by(f64::total_cmp);
    profiler.calibrated(gaps_ns.get(gaps_ns.len() / 2).copied().unwrap_or(0.0));
    with_stack(|stack| stack.tracer = profiler);
}
