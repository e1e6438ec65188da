//! The list of edits that every pass adds to.

use std::ops::Range;

#[derive(Clone, Default)]
pub(crate) struct Edits(Vec<Edit>);

#[derive(Clone)]
struct Edit {
    replaced: Range<usize>,
    /// Orders the edits that start at the same offset.
    order: (Part, isize, isize),
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Closing,
    Opening,
    Replacement,
}

impl Edits {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The range of the original text that each edit replaces, which is empty for an insertion.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().map(|edit| edit.replaced.clone())
    }

    /// Puts text before and after a range. Wrappings nest as their ranges do. If two have the same range, the one that
    /// was added first is outside.
    pub(crate) fn wrap(&mut self, range: Range<usize>, opening: impl Into<String>, closing: impl Into<String>) {
        let (length, number) = (range.len() as isize, self.0.len() as isize);
        let at = |offset: usize, order, text| Edit { replaced: offset..offset, order, text };
        self.0.push(at(range.start, (Part::Opening, -length, number), opening.into()));
        self.0.push(at(range.end, (Part::Closing, length, -number), closing.into()));
    }

    /// Replaces a token or a run of them, in which no other pass may have an edit.
    pub(crate) fn replace(&mut self, token: Range<usize>, text: impl Into<String>) {
        self.0.push(Edit { replaced: token, order: (Part::Replacement, 0, 0), text: text.into() });
    }

    pub(crate) fn is_replaced(&self, token: &Range<usize>) -> bool {
        self.0.iter().any(|edit| edit.replaced == *token)
    }

    pub(crate) fn apply(&self, source: &str) -> String {
        let mut edits: Vec<_> = self.0.iter().collect();
        edits.sort_by_key(|edit| (edit.replaced.start, edit.order));
        let (mut text, mut copied) = (String::new(), 0);
        for edit in edits {
            text.extend([&source[copied..edit.replaced.start], &edit.text]);
            copied = edit.replaced.end;
        }
        text + &source[copied..]
    }
}
