//! The recorder thread when things go wrong.

use std::sync::mpsc;

use theatre_schema::engine::Rpc;
use theatre_schema::{ClipRow, FrameRow, PullRequest, ReadLogRequest, ReportRequest, Result, decode};

use super::*;

fn started(project: &std::path::Path) -> Recorder {
    let clip = ClipRow { game_id: "game_1".into(), tick_rate: 60, ..ClipRow::default() };
    let (recorder, header) = (Recorder::idle(), SpoolHeader { clip: Some(clip), ..SpoolHeader::default() });
    recorder.start(StateDir::of(project), header, Settings::default()).unwrap();
    recorder
}

fn tick(recorder: &Recorder, frame: i32) {
    let tick = Tick { frame: Some(FrameRow { frame, ..FrameRow::default() }), ..Tick::default() };
    recorder.record(Sample { tick, ..Sample::default() }, super::Speed::Step);
}

fn ask<R: Rpc>(recorder: &Recorder, request: R) -> Result<R::Reply> {
    let (answered, answer) = mpsc::channel();
    let reply = move |outcome| answered.send(outcome).unwrap();
    recorder.submit(Job::new(R::METHOD.into(), request.encode_to_vec(), Arc::default(), reply));
    decode(&answer.recv().unwrap()?)
}

fn new_errors(recorder: &Recorder) -> Vec<String> {
    let reported = ask(recorder, ReadLogRequest { new_errors_for: "client".into() }).unwrap();
    reported.entries.into_iter().map(|entry| entry.message).collect()
}

#[test]
fn a_panic_is_reported_first_and_the_thread_still_answers() {
    let folder = tempfile::tempdir().unwrap();
    let recorder = started(folder.path());
    tick(&recorder, 1);
    recorder.note(Note::Log(LogLine { level: LogLevel::Error, message: "the game's".into(), ..LogLine::default() }));
    recorder.submit(Job::new(ReportRequest::METHOD.into(), Vec::new(), Arc::default(), |_| panic!("on purpose")));
    (2..=50).for_each(|frame| tick(&recorder, frame));

    let cause = "Theatre's recorder panicked, and has recorded nothing after frame 1: on purpose";
    assert_eq!(new_errors(&recorder), [cause, "the game's"]);
    assert_eq!(ask(&recorder, PullRequest::default()).unwrap_err().message, cause);
    let report = ask(&recorder, ReportRequest {}).unwrap();
    assert_eq!((report.last_frame, report.spool_error.as_str()), (50, cause));
    recorder.finish();
}

#[test]
fn a_spool_that_cannot_be_written_is_reported_once() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".theatre"), "a file where the folder should be").unwrap();
    let recorder = started(folder.path());
    tick(&recorder, 1);
    let reported = new_errors(&recorder);
    assert!(
        matches!(&reported[..], [only] if only.starts_with("Theatre cannot write to .theatre/spool")),
        "{reported:?}"
    );
    tick(&recorder, 2);
    assert_eq!(new_errors(&recorder), [""; 0]);
    recorder.finish();
}
