//! Answers `trace waiting`: which coroutines are suspended, and whether they can ever resume.

use std::collections::HashMap;

use serde_json::Value;
use theatre_schema::traced_waits::Wait;
use theatre_schema::{ProbeLog, TracedWaits, probe_log};

use super::logged_values::owner_name;
use super::program::Program;
use super::{Answer, Rows, blind_spots, counted, folded, text_cell};

pub fn answer<'a>(program: &Program, log: &ProbeLog, frame: i32) -> Answer<'a, TracedWaits> {
    let by_id: HashMap<_, _> = log.waits.iter().map(|wait| (wait.id, wait)).collect();
    // The engine ends a coroutine when its object is freed.
    let mut living: Vec<_> = log.waits.iter().filter(|wait| !wait.is_orphan).collect();
    living.sort_by_key(|wait| (wait.since_frame, wait.id));
    let mut waits: Vec<_> = living.into_iter().map(|wait| entry(program, log, wait, &by_id)).collect();
    let is_stuck = |wait: &Wait| wait.emitter_alive == Some(false);
    waits.sort_by_key(|wait| !is_stuck(wait));
    let blind_spots = blind_spots(program, log);
    let verdict = match waits.first() {
        None if !blind_spots.is_empty() => format!("No coroutine was seen to be suspended at frame {frame}."),
        None => format!("No coroutine is suspended at frame {frame}."),
        Some(first) => {
            let all = format!("{} suspended at frame {frame}", counted(waits.len(), "coroutine"));
            let place = first.place.as_ref().map_or(String::new(), |place| format!("{}:{}", place.script, place.line));
            let what = if first.signal.is_empty() {
                "a call".into()
            } else {
                format!("`{}` of `{}`", first.signal, first.emitter)
            };
            let description = format!("{place} has waited since frame {} for {what}", first.since_frame);
            match waits.iter().filter(|wait| is_stuck(wait)).count() {
                0 => format!("{all}. The oldest: {description}."),
                stuck => format!("{all}, and {stuck} can never resume: {description}, which has been freed."),
            }
        }
    };
    let rows: Vec<_> = waits.iter().map(row).collect();
    let kind =
        |wait: &Wait| (wait.place.clone().map(|it| (it.script, it.line)), wait.signal.clone(), wait.emitter_alive);
    let fold =
        |group: Vec<Wait>| Wait { count: if group.len() > 1 { group.len() as u32 } else { 0 }, ..group[0].clone() };
    let result = TracedWaits { summary: None, waiting: folded(waits, kind).into_iter().map(fold).collect() };
    Answer { verdict: verdict + &blind_spots, result, tables: vec![Rows::new("waiting", rows)] }
}

fn entry(program: &Program, log: &ProbeLog, wait: &probe_log::Wait, by_id: &HashMap<i64, &probe_log::Wait>) -> Wait {
    let site = program.site(wait.site);
    let mut entry = Wait {
        place: Some(site.place()),
        function: site.function().name.clone(),
        node: owner_name(log, wait.owner),
        since_frame: wait.since_frame,
        through: by_id.get(&wait.callee).map_or(String::new(), |callee| program.site(callee.site).address()),
        ..Wait::default()
    };
    let chain = std::iter::successors(Some(wait), |wait| by_id.get(&wait.callee).copied());
    for link in chain.take(by_id.len()) {
        if link.is_orphan {
            let function = &program.site(link.site).function().name;
            (entry.signal, entry.emitter, entry.emitter_alive) =
                (format!("{function}()"), owner_name(log, link.owner), Some(false));
            break;
        } else if let Some(emission) = link.signal.clone() {
            (entry.signal, entry.emitter, entry.emitter_alive) =
                (emission.signal, owner_name(log, emission.emitter), Some(link.emitter_alive));
        }
    }
    entry
}

fn row(wait: &Wait) -> Vec<Value> {
    let place = wait.place.clone().unwrap_or_default();
    vec![
        place.script.into(),
        place.line.into(),
        place.text.into(),
        wait.function.as_str().into(),
        text_cell(&wait.node),
        wait.since_frame.into(),
        text_cell(&wait.signal),
        text_cell(&wait.emitter),
        wait.emitter_alive.into(),
    ]
}
