//! Writes calls in the Trace Event format, which Perfetto and speedscope open.

use serde_json::json;
use theatre_schema::ProbeLog;

use super::program::Program;

/// The first bytes of a Trace Event file.
pub const OPENING: &str = "{\"traceEvents\":[";

/// Frames follow each other without a gap, since the clock runs only while scripts do.
pub fn trace_events(program: &Program, log: &ProbeLog) -> String {
    let mut events = Vec::new();
    let mut add = |phase: &str, name: &str, nanoseconds: u64| {
        let event = json!({"name": name, "ph": phase, "ts": nanoseconds as f64 / 1000.0, "pid": 1, "tid": 1});
        events.push(event.to_string());
    };
    // Subtracting the probes' cost can set the clock back a little, and viewers reject times that decrease.
    let mut clock = 0;
    for spans in log.spans.chunk_by(|a, b| a.frame == b.frame) {
        // Spans are logged as they end, so in reverse order a call comes before the calls that it made. The marks are
        // therefore built last first.
        let (mut marks, mut open) = (Vec::new(), Vec::new());
        for span in spans.iter().rev() {
            while open.len() > span.depth as usize {
                marks.extend(open.pop());
            }
            marks.push(("E", span.function, span.end_ns));
            open.push(("B", span.function, span.begin_ns));
        }
        marks.extend(open.into_iter().rev());
        let frame = format!("frame {}", spans[0].frame);
        clock = marks.last().map_or(clock, |(.., begin_ns)| clock.max(*begin_ns));
        add("B", &frame, clock);
        for (phase, number, nanoseconds) in marks.into_iter().rev() {
            let (script, function) = program.function(number);
            clock = clock.max(nanoseconds);
            add(phase, &format!("{} ({}:{})", function.name, script.path, function.line), clock);
        }
        add("E", &frame, clock);
    }
    format!("{OPENING}\n{}\n]}}\n", events.join(",\n"))
}
