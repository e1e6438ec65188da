//! `game_step`: turns the game's full log of a step into an answer that fits its budget.

mod events;
mod notes;
mod samples;
#[cfg(test)]
mod tests;

use prost::Message;
use theatre_schema::{Enumeration, StepLog, StepRequest, Stepped};

pub use self::notes::{click_note, click_notes};
use self::samples::Series;
use crate::budget::{HEADROOM, count_tokens};
use crate::json;
use crate::thinning::{Tally, without_parts};

/// The tokens that are reserved for the keys that every answer gets.
const FRAME_TOKENS: usize = 40;

/// Takes a step's log in parts, in bounded memory.
#[derive(Default)]
pub struct StepReport {
    series: Vec<Series>,
    events: Tally,
    dropped_events: u32,
    enumerations: Vec<Enumeration>,
    notes: Vec<String>,
}

impl StepReport {
    pub fn add(&mut self, log: StepLog) {
        notes::add(&mut self.notes, &log);
        for change in log.changes {
            let place = change.sample as usize;
            self.series.resize_with(self.series.len().max(place + 1), Series::default);
            self.series[place].add(change.frame, change.value.unwrap_or_default());
        }
        without_parts(log.events, |event| event).into_iter().for_each(|event| self.events.add(event));
        self.dropped_events += log.dropped_events;
        self.enumerations.extend(log.enumerations);
    }

    /// `budget` is in tokens.
    pub fn finish(mut self, request: &StepRequest, mut stepped: Stepped, budget: usize) -> Stepped {
        self.add(stepped.log.take().unwrap_or_default());
        stepped.notes = self.notes;
        if stepped.frames_run > request.frames {
            let note = "This game runs several ticks in a process frame, and stops only between two frames.";
            stepped.notes.push(note.into());
        }
        let room = ((budget as f64 * HEADROOM) as usize).saturating_sub(FRAME_TOKENS);
        if self.series.iter().any(Series::has_changed) {
            let free = room.saturating_sub(count_tokens(&printed(&stepped)));
            let for_samples = if self.events.entries.is_empty() { free * 3 / 4 } else { free / 2 };
            samples::fill(&mut stepped.samples, self.series, for_samples, budget);
        }
        stepped.samples.iter_mut().for_each(|trace| samples::name_values(trace, &self.enumerations));
        stepped.unlisted_events = self.dropped_events;
        let fits = |stepped: &Stepped| {
            let text = printed(stepped);
            text.len() <= room || count_tokens(&text) <= room
        };
        events::fill(stepped, &self.events, request, budget, fits)
    }
}

fn printed(stepped: &Stepped) -> String {
    json::print("Stepped", &stepped.encode_to_vec())
        .map_or(String::new(), |printed| printed.document.whole().to_string())
}
