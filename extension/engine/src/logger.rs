//! Receives the engine's prints, warnings and errors, on whichever thread they arise.

use std::cell::RefCell;

use godot::classes::logger::ErrorType;
use godot::classes::{ILogger, Os, ScriptBacktrace};
use godot::prelude::*;
use theatre_background::{ErrorSource, LogLine, secrets};
use theatre_schema::LogLevel;

use crate::masking;

const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_STACK_FRAMES: i32 = 12;
/// An error comes from headless mode if the path of its engine source file contains one of these.
const HEADLESS_PARTS: [&str; 3] = ["display_server", "dummy", "rendering_device"];

thread_local! {
    static DIVERTED: RefCell<Option<Vec<LogLine>>> = const { RefCell::new(None) };
}

#[derive(GodotClass)]
#[class(base = Logger, no_init, tool, internal)]
struct TheatreLogger {
    sink: Box<dyn Fn(LogLine) + Send + Sync>,
}

/// Passes the log on until it is dropped.
pub struct Listening(Gd<TheatreLogger>);

/// `sink` must not log.
pub fn listen(sink: impl Fn(LogLine) + Send + Sync + 'static) -> Listening {
    let sink = move |line| {
        secrets::mask_output();
        let mut line = Some(line);
        // A thread may log while it ends.
        let _ = DIVERTED.try_with(|lines| lines.borrow_mut().as_mut().map(|lines| lines.extend(line.take())));
        line.into_iter().for_each(&sink);
    };
    let logger = Gd::from_object(TheatreLogger { sink: Box::new(sink) });
    Os::singleton().add_logger(&logger);
    Listening(logger)
}

/// Returns what `work` logs on this thread, in place of passing it on.
pub fn divert<T>(work: impl FnOnce() -> T) -> (T, Vec<LogLine>) {
    let outer = DIVERTED.replace(Some(Vec::new()));
    (work(), DIVERTED.replace(outer).unwrap_or_default())
}

impl Drop for Listening {
    fn drop(&mut self) {
        Os::singleton().remove_logger(&self.0);
    }
}

#[godot_api]
impl ILogger for TheatreLogger {
    fn log_error(
        &mut self,
        function: GString,
        file: GString,
        line: i32,
        code: GString,
        rationale: GString,
        _editor_notify: bool,
        error_type: i32,
        script_backtraces: Array<Gd<ScriptBacktrace>>,
    ) {
        let trace = script_backtraces.iter_shared().find(|trace| !trace.is_empty());
        let in_script = error_type == ErrorType::SCRIPT.ord() || error_type == ErrorType::SHADER.ord();
        let from_parser = if error_type == ErrorType::SCRIPT.ord() {
            function == "GDScript::reload" && file.begins_with("res://")
        } else {
            // The text format's failures to open or write a file have a rationale, and its parse errors do not.
            error_type == ErrorType::ERROR.ord() && file.ends_with("resource_format_text.cpp") && rationale.is_empty()
        };
        let is_pushed = function == "push_error" || file.ends_with("variant_utility.cpp");
        let from_headless = !in_script && HEADLESS_PARTS.iter().any(|part| file.to_string().contains(part));
        // Any other error names a line of the engine, and the script's call says more.
        let (file, line) = match &trace {
            Some(trace) if !in_script => (trace.get_frame_file(0), trace.get_frame_line(0)),
            _ => (file, line),
        };
        let level = if error_type == ErrorType::WARNING.ord() { LogLevel::Warning } else { LogLevel::Error };
        (self.sink)(LogLine {
            level,
            message: bounded(if rationale.is_empty() { &code } else { &rationale }),
            file: (!file.is_empty()).then(|| file.to_string()),
            line: (line > 0).then_some(line),
            stack: trace.iter().flat_map(stack_of).collect(),
            source: match in_script {
                true => ErrorSource::Script,
                false if is_pushed => ErrorSource::PushError,
                false => ErrorSource::Engine,
            },
            from_script: level == LogLevel::Error && (in_script || trace.is_some()),
            from_parser,
            from_headless,
        });
    }

    fn log_message(&mut self, message: GString, error: bool) {
        let level = if error { LogLevel::Warning } else { LogLevel::Info };
        (self.sink)(LogLine { level, message: bounded(&message), ..LogLine::default() });
    }
}

/// The innermost calls, each as `file:line in function`.
pub fn stack_of(trace: &Gd<ScriptBacktrace>) -> Vec<String> {
    let entry = |depth| {
        let (file, line) = (trace.get_frame_file(depth), trace.get_frame_line(depth));
        format!("{file}:{line} in {}", trace.get_frame_function(depth))
    };
    (0..trace.get_frame_count().min(MAX_STACK_FRAMES)).map(entry).collect()
}

fn bounded(message: &GString) -> String {
    masking::masked_and_cut(message, MAX_MESSAGE_CHARS).trim_end().into()
}
