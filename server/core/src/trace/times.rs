//! Answers `trace profile`: where the scripts spent their time.

use std::collections::BTreeMap;

use serde_json::Value;
use theatre_schema::probe_log::FrameTimes;
use theatre_schema::traced_times::{Frame, Function, Line};
use theatre_schema::{ProbeLog, TracedTimes};

use super::program::Program;
use super::{Answer, Rows, blind_spots, in_frames, lines, totals};

const WORST_FRAMES: usize = 3;
const WORST_LINES: usize = 5;

/// Subtracting the probes' cost can make a short time negative, so the result is clamped at zero.
fn milliseconds(nanoseconds: impl Into<f64>) -> f64 {
    nanoseconds.into().max(0.0) / 1e6
}

/// A frame has several parts if the game draws more often than it ticks.
fn script_ms(parts: &[FrameTimes]) -> f64 {
    milliseconds(parts.iter().flat_map(|part| &part.self_ns).sum::<f32>())
}

pub fn answer<'a>(program: &'a Program, log: &'a ProbeLog, (from, to): (i32, i32)) -> Answer<'a, TracedTimes> {
    let timings = log.frame_times.iter().flat_map(|times| {
        let timings = times.functions.iter().zip(&times.counts).zip(times.self_ns.iter().zip(&times.total_ns));
        timings.map(|((number, count), (self_ns, total_ns))| (times.frame, *number, *count, *self_ns, *total_ns))
    });
    let mut sums = BTreeMap::<u32, (u64, f64, f64)>::new();
    for (_, number, count, self_ns, total_ns) in timings.clone() {
        let sum = sums.entry(number).or_default();
        *sum = (sum.0 + u64::from(count), sum.1 + f64::from(self_ns), sum.2 + f64::from(total_ns));
    }
    let rows = timings.map(|(frame, number, count, self_ns, total_ns)| -> Vec<Value> {
        let (script, function) = program.function(number);
        vec![
            frame.into(),
            function.name.as_str().into(),
            script.path.as_str().into(),
            function.line.into(),
            count.into(),
            milliseconds(self_ns).into(),
            milliseconds(total_ns).into(),
        ]
    });
    let entry = |(number, (count, self_ns, total_ns)): (u32, (u64, f64, f64))| {
        let (script, function) = program.function(number);
        let (self_ms, total_ms) = (milliseconds(self_ns), milliseconds(total_ns.max(self_ns)));
        let (function, script, line) = (function.name.clone(), script.path.clone(), function.line);
        Function { function, script, line, self_ms, total_ms, count }
    };
    let mut functions: Vec<_> = sums.into_iter().map(entry).collect();
    functions.sort_by(|a, b| b.self_ms.total_cmp(&a.self_ms));

    let mut tallies: Vec<_> = totals(log).into_values().collect();
    tallies.sort_by(|a, b| b.self_ns.total_cmp(&a.self_ns).then(a.site.cmp(&b.site)));
    let line_rows: Vec<_> =
        tallies.iter().map(|tally| lines::row(program.site(tally.site), Some(tally), true)).collect();
    let lines = tallies.iter().take(WORST_LINES).map(|tally| Line {
        place: Some(program.site(tally.site).place()),
        self_ms: milliseconds(tally.self_ns),
        total_ms: milliseconds(tally.total_ns.max(tally.self_ns)),
        count: tally.count,
    });

    let mut frames: Vec<_> = log.frame_times.chunk_by(|a, b| a.frame == b.frame).collect();
    frames.sort_by(|a, b| script_ms(b).total_cmp(&script_ms(a)));
    let worst_frames = frames.iter().take(WORST_FRAMES).map(|parts| {
        let times = parts.iter().max_by(|a, b| a.worst_ns.total_cmp(&b.worst_ns)).unwrap_or(&parts[0]);
        let site = program.site(times.worst_site);
        let (function, self_ms) = (site.function().name.clone(), milliseconds(times.worst_ns));
        Frame { frame: times.frame, script_ms: script_ms(parts), function, place: Some(site.place()), self_ms }
    });
    let result = TracedTimes {
        script_ms: functions.iter().map(|function| function.self_ms).sum(),
        median_frame_ms: frames.get((to - from + 1) as usize / 2).map_or(0.0, |times| script_ms(times)),
        worst_frames: worst_frames.collect(),
        lines: lines.collect(),
        functions,
        ..TracedTimes::default()
    };
    let tables = vec![Rows::new("times", rows), Rows::new("lines", line_rows)];
    let blind_spots = blind_spots(program, log);
    let none = if blind_spots.is_empty() { "No script ran" } else { "No script was seen to run" };
    Answer { verdict: verdict(&result, none, &in_frames(from, to)) + &blind_spots, result, tables }
}

fn verdict(times: &TracedTimes, none: &str, range: &str) -> String {
    let (Some(top), Some(worst)) = (times.functions.first(), times.worst_frames.first()) else {
        return format!("{none} {range}.");
    };
    let share = 100.0 * top.self_ms / times.script_ms.max(f64::MIN_POSITIVE);
    format!(
        "Scripts took {:.1} ms {range}, {share:.0}% of it in `{}` ({}:{}). The worst frame was {}, with {:.2} ms.",
        times.script_ms, top.function, top.script, top.line, worst.frame, worst.script_ms
    )
}
