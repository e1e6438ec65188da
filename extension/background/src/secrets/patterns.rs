//! Finds secrets in a text.

use std::ops::Range;

use theatre_storage::spool::SECRET_MASK;

/// Where an occurrence of a text is taken for the secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Anywhere,
    /// The occurrence is not part of a longer word or number.
    Word,
    /// Like `Word`, but not where the game's own text has the word with the same characters around it.
    UnfamiliarWord,
    /// It is the whole text.
    Whole,
}

/// How many characters on each side of a word tell whether the game's own text has it.
const CONTEXT: usize = 2;

pub(super) struct Patterns {
    pub(super) sought: Vec<(String, Extent)>,
    pub(super) public_text: String,
}

impl Patterns {
    /// The ranges are in order, and those that overlap are joined.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (sought, extent) in &self.sought {
            let is_familiar = |range: &Range<usize>| {
                *extent == Extent::UnfamiliarWord && self.public_text.contains(with_context(text, range))
            };
            found.extend(occurrences(text, sought, *extent).filter(|range| !is_familiar(range)));
        }
        if found.is_empty() {
            return found;
        }
        // A text may be masked twice, and the secret may be a part of the mask.
        let masks: Vec<_> = occurrences(text, SECRET_MASK, Extent::Anywhere).collect();
        found.retain(|range| !masks.iter().any(|mask| mask.start <= range.start && range.end <= mask.end));
        found.sort_by_key(|range| range.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        found
    }

    /// `None` if nothing is found.
    pub(super) fn replace(&self, text: &str, mask: &str) -> Option<String> {
        let (mut masked, mut copied) = (String::new(), 0);
        for range in self.find(text) {
            masked.extend([&text[copied..range.start], mask]);
            copied = range.end;
        }
        (copied > 0).then(|| masked + &text[copied..])
    }
}

pub(super) fn occurrences(text: &str, sought: &str, extent: Extent) -> impl Iterator<Item = Range<usize>> {
    let ranges = text.match_indices(sought).map(|(start, found)| start..start + found.len());
    ranges.filter(move |range| match extent {
        Extent::Anywhere => true,
        Extent::Word | Extent::UnfamiliarWord => !is_within_word(text, range.start) && !is_within_word(text, range.end),
        Extent::Whole => text.trim() == sought,
    })
}

fn with_context<'a>(text: &'a str, range: &Range<usize>) -> &'a str {
    let before: usize = text[..range.start].chars().rev().take(CONTEXT).map(char::len_utf8).sum();
    let after: usize = text[range.end..].chars().take(CONTEXT).map(char::len_utf8).sum();
    &text[range.start - before..range.end + after]
}

fn is_within_word(text: &str, index: usize) -> bool {
    text[..index].chars().next_back().zip(text[index..].chars().next()).is_some_and(|(before, after)| {
        before.is_alphabetic() && after.is_alphabetic() || before.is_numeric() && after.is_numeric()
    })
}
