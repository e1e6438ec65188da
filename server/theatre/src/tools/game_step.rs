//! The `game_step` tool: the game reports everything, and this makes it brief.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use theatre_core::budget::Budget;
use theatre_schema::tools::GameStepTool;
use theatre_schema::variant::Kind;
use theatre_schema::{EventKind, Result, SampleTrace, StepEvent, StepRequest, Stepped};

use crate::held_games::HeldGames;

/// Samples get about half of the budget, at some 14 tokens for a point with a vector.
const BUDGET_PER_POINT: usize = 28;
/// More would say little more, unless the budget has been raised for them.
const BUDGET_PER_POINT_OF_ONE: usize = 120;

/// With more events than the budget has this for, those that are beside the point are left out.
const BUDGET_PER_EVENT: usize = 120;
const ROUTINE_SIGNALS: [&str; 5] =
    ["timeout", "animation_started", "animation_finished", "screen_entered", "screen_exited"];

static NODE_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[$%](?:["']([^"']+)|([\w/%@]+))"#).expect("valid"));
static AUTOMATIC_NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"@\d+").expect("valid"));

pub(super) struct Handler<'a> {
    pub(super) games: &'a HeldGames<'a>,
    pub(super) budget: Budget,
}

impl GameStepTool for Handler<'_> {
    async fn step(&self, request: StepRequest) -> Result<Stepped> {
        let subjects = subjects(&request);
        let mut stepped = self.games.ask(request).await?;
        let share = (BUDGET_PER_POINT * stepped.samples.len()).max(BUDGET_PER_POINT_OF_ONE);
        let points = (self.budget.limit as usize / share).max(2);
        stepped.samples.iter_mut().for_each(|trace| thin(trace, points));
        stepped.events = merged(stepped.events);
        let listed = stepped.events.len();
        if !subjects.is_empty() && listed * BUDGET_PER_EVENT > self.budget.limit as usize {
            stepped.events.retain(|event| is_news(event, &subjects, stepped.frame));
            stepped.unlisted_events = (listed - stepped.events.len()) as u32;
        }
        Ok(stepped)
    }
}

fn thin(trace: &mut SampleTrace, points: usize) {
    let all = std::mem::take(&mut trace.series);
    let kept = points.min(all.len());
    trace.series = (0..kept).map(|index| all[index * (all.len() - 1) / (kept - 1).max(1)].clone()).collect();
    if trace.changes as usize + 1 == kept {
        (trace.changes, trace.min, trace.max) = (0, None, None);
    }
}

/// The names of the nodes that the call's expressions are about.
fn subjects(request: &StepRequest) -> Vec<String> {
    let paths =
        request.sample.iter().chain([&request.until]).flat_map(|expression| NODE_PATH.captures_iter(expression));
    paths.filter_map(|path| Some(path.get(1).or(path.get(2))?.as_str().rsplit(['/', '%']).next()?.into())).collect()
}

fn is_news(event: &StepEvent, subjects: &[String], last_frame: i32) -> bool {
    let names = event.node.split('/').chain(event.other.split('/'));
    match event.kind() {
        _ if event.last_frame.unwrap_or(event.frame) >= last_frame => true,
        EventKind::Signal if !ROUTINE_SIGNALS.contains(&event.name.as_str()) => true,
        EventKind::SceneChanged => true,
        _ => names.into_iter().any(|name| subjects.iter().any(|subject| subject == name)),
    }
}

/// An event that comes again is counted with its first time, as are unnamed nodes that come or go.
fn merged(events: Vec<StepEvent>) -> Vec<StepEvent> {
    let mut merged: Vec<StepEvent> = Vec::new();
    let mut places = HashMap::new();
    for mut event in events {
        let node = match event.kind() {
            EventKind::NodeAdded | EventKind::NodeRemoved => AUTOMATIC_NUMBER.replace_all(&event.node, "@*").into(),
            _ => event.node.clone(),
        };
        // The name of a contact only says how it was noticed.
        if event.kind() != EventKind::Signal {
            event.name.clear();
        }
        let key = (event.kind, node.clone(), event.name.clone(), event.other.clone());
        let place = *places.entry(key).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(first) => {
                (first.node, first.count, first.last_frame) =
                    (node, Some(first.count.unwrap_or(1) + 1), Some(event.frame));
            }
            None => {
                event.data.take_if(|data| matches!(&data.kind, Some(Kind::List(list)) if list.items.is_empty()));
                merged.push(event);
            }
        }
    }
    merged
}
