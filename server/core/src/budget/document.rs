//! A result's JSON, with the places where it can be split into pages.

use std::ops::Range;
use std::sync::LazyLock;

use serde_json::Value;

pub enum Document {
    Plain(Value),
    /// A value that is computed only if a page shows it.
    Deferred(Box<LazyLock<Value, Box<dyn FnOnce() -> Value + Send>>>),
    /// The number of paged entries on the page.
    PageLength,
    Object(Vec<(String, Document)>),
    /// An object if `keyed`, or else an array. A page with none of its entries leaves it out, unless `always` is set.
    Collection {
        keyed: bool,
        paged: bool,
        always: bool,
        entries: Vec<(String, Document)>,
    },
}

/// The state of a pre-order walk, which numbers the paged entries and keeps the wanted ones.
struct Window {
    wanted: Range<usize>,
    next: usize,
    length: usize,
}

impl Document {
    pub(crate) fn deferred(make: impl FnOnce() -> Value + Send + 'static) -> Self {
        Self::Deferred(Box::new(LazyLock::new(Box::new(make))))
    }

    pub fn whole(&self) -> Value {
        self.render(0..usize::MAX, self.paged_entries())
    }

    /// Adds a key to a result.
    pub fn insert(&mut self, key: &str, value: Value) {
        if let Self::Object(members) = self {
            members.push((key.into(), Self::Plain(value)));
        }
    }

    pub(super) fn paged_entries(&self) -> usize {
        let direct = if self.is_paged() { self.children().len() } else { 0 };
        direct + self.children().iter().map(|(_, child)| child.paged_entries()).sum::<usize>()
    }

    /// Renders the wanted paged entries, and the entries that enclose them.
    pub(super) fn render(&self, wanted: Range<usize>, length: usize) -> Value {
        self.walk(&mut Window { wanted, next: 0, length }).unwrap_or_default()
    }

    /// The distance that the paged entry at `index` reports, if it has one.
    pub(super) fn distance_of(&self, mut index: usize) -> Option<Value> {
        for (_, list) in self.children().iter().filter(|(_, member)| member.is_paged()) {
            if let Some((_, entry)) = list.children().get(index) {
                let entry = entry.whole();
                return entry.pointer("/relative/distance").or(entry.get("distance")).cloned();
            }
            index -= list.children().len();
        }
        None
    }

    fn is_paged(&self) -> bool {
        matches!(self, Self::Collection { paged: true, .. })
    }

    fn children(&self) -> &[(String, Self)] {
        match self {
            Self::Object(children) | Self::Collection { entries: children, .. } => children,
            Self::Plain(_) | Self::Deferred(_) | Self::PageLength => &[],
        }
    }

    fn walk(&self, window: &mut Window) -> Option<Value> {
        let (keyed, always) = match self {
            Self::Plain(value) => return Some(value.clone()),
            Self::Deferred(value) => return Some(Value::clone(value)),
            Self::PageLength => return Some(window.length.into()),
            Self::Object(_) => (true, true),
            Self::Collection { keyed, always, paged, .. } => (*keyed, *always || !paged),
        };
        let mut shown = Vec::new();
        for (key, child) in self.children() {
            if self.is_paged() {
                if window.next >= window.wanted.end {
                    break;
                }
                window.next += 1;
                let after = window.next + child.paged_entries();
                if after <= window.wanted.start {
                    window.next = after;
                    continue;
                }
            }
            shown.extend(child.walk(window).map(|value| (key, value)));
        }
        if shown.is_empty() && !always {
            return None;
        }
        Some(if keyed {
            Value::Object(shown.into_iter().map(|(key, value)| (key.clone(), value)).collect())
        } else {
            shown.into_iter().map(|(_, value)| value).collect()
        })
    }
}
