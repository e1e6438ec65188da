//! `trace`: numbers a project's statements for the probes, and turns what the probes saw into answers.

mod blame;
pub mod calls;
pub mod coverage;
mod difference;
pub mod flame;
pub mod hits;
pub mod lines;
mod logged_values;
pub mod next_calls;
mod outline;
mod program;
pub mod reliability;
#[cfg(test)]
mod tests;
pub mod times;
mod value_summary;
pub mod waits;
pub mod writes;

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::Value;
pub use theatre_instrument::Probing;
use theatre_schema::probe_log::Tally;
use theatre_schema::{ProbeLog, Variant};

pub use self::logged_values::use_ids_of_clip;
pub use self::program::Program;
use crate::json::variant_to_json;

/// Up to this many similar entries are listed one by one. More are folded into one entry.
const UNFOLDED: usize = 3;
const VERDICT_VALUE_CHARS: usize = 60;

pub struct Answer<'a, T> {
    pub verdict: String,
    /// The result, whose `summary` the caller fills in.
    pub result: T,
    pub tables: Vec<Rows<'a>>,
}

/// Rows for a table of `sql/trace/tables.sql`, with cells in the order of its columns. A JSON column's cell is JSON
/// text.
pub struct Rows<'a> {
    pub table: &'static str,
    /// Each row is made as it is saved, because all of them together may take gigabytes.
    pub rows: Box<dyn Iterator<Item = Vec<Value>> + 'a>,
}

impl<'a> Rows<'a> {
    pub fn new(table: &'static str, rows: impl IntoIterator<Item = Vec<Value>, IntoIter: 'a>) -> Self {
        Self { table, rows: Box::new(rows.into_iter()) }
    }
}

/// Groups the items by kind. The groups are in the order in which their first items came.
fn grouped<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, kind: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let place = *places.entry(kind(&item)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(item);
    }
    groups
}

/// Groups the items like `grouped`, but a kind with only a few items gets one group for each item.
fn folded<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, kind: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut folded = Vec::new();
    for group in grouped(items.into_iter().enumerate(), |(_, item)| kind(item)) {
        if group.len() > UNFOLDED {
            folded.push(group);
        } else {
            folded.extend(group.into_iter().map(|item| vec![item]));
        }
    }
    folded.sort_by_key(|group| group[0].0);
    folded.into_iter().map(|group| group.into_iter().map(|(_, item)| item).collect()).collect()
}

/// Gives an entry's `count` and `last_frame`. An entry that is not folded leaves both out.
fn repeats(count: usize, last_frame: i32) -> (u32, Option<i32>) {
    if count > 1 { (count as u32, Some(last_frame)) } else { (0, None) }
}

fn totals(log: &ProbeLog) -> HashMap<u32, Tally> {
    let mut totals = HashMap::<u32, Tally>::new();
    log.tallies.iter().for_each(|tally| totals.entry(tally.site).or_default().add(tally));
    totals
}

fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), noun) {
        (1, "time") => "once".into(),
        (1, _) => format!("1 {noun}"),
        (count, _) => format!("{count} {noun}s"),
    }
}

/// Gives the words to put before a count, which is a lower bound if the log left entries out.
fn at_least(log: &ProbeLog) -> &'static str {
    if log.full_at_frame.or(log.skipped_from_frame).is_some() { "at least " } else { "" }
}

/// Gives sentences that name what the probes could not see, to follow a claim about everything that ran.
fn blind_spots(program: &Program, log: &ProbeLog) -> String {
    let threads = if log.other_threads { " Scripts also ran on other threads, which are not followed." } else { "" };
    program.blind_spot() + threads
}

fn in_frames(first: i32, last: i32) -> String {
    if first == last { format!("in frame {first}") } else { format!("in frames {first} to {last}") }
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into(),
    }
}

fn brief_json(value: &Variant) -> String {
    shortened(&variant_to_json(value, Some(3)).to_string(), VERDICT_VALUE_CHARS)
}

fn json_cell(value: Option<&Variant>) -> Value {
    value.map(|value| variant_to_json(value, None).to_string()).into()
}

fn text_cell(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}
