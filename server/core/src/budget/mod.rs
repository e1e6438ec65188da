//! Fitting a result into a number of tokens.

mod document;
mod shrink;

use serde_json::{Value, json};

pub use document::Document;

/// The share of a budget that a page may fill. Theatre counts with cl100k, and other tokenizers need a little more.
pub(crate) const HEADROOM: f64 = 0.95;
/// Text with more bytes than this for each token of the budget cannot fit, so its tokens are not counted.
const MOST_BYTES_PER_TOKEN: usize = 12;
/// Leaving out `pagination` frees room for fewer entries than this. If no more are left, the whole result is tried.
const FEW_ENTRIES: usize = 128;

#[derive(Clone, Copy)]
pub struct Budget {
    pub limit: u32,
    pub hard_cap: u32,
}

/// A page that is within its budget.
struct Fit {
    page: Value,
    count: usize,
    tokens: usize,
}

/// The first call loads the vocabulary, which takes a moment.
pub fn count_tokens(text: &str) -> usize {
    tiktoken_rs::cl100k_base_singleton().encode_ordinary(text).len()
}

impl Budget {
    /// Returns a page with as many entries from `offset` on as fit. It has the key `budget`, and `pagination` if any
    /// entries are left. `cursor` names the page that starts at an offset.
    pub fn page(self, document: &Document, offset: usize, cursor: impl Fn(usize) -> String) -> Value {
        let total = document.paged_entries();
        let available = total.saturating_sub(offset);
        let body = |count: usize| document.render(offset..offset + count, count);
        let framed = |mut page: Value, count: usize, shrunk: bool| {
            if count < available || shrunk {
                page["pagination"] = json!({"truncated": true, "showing": count, "total": total});
            }
            if count < available {
                page["pagination"]["cursor"] = cursor(offset + count).into();
                if let Some(distance) = document.distance_of(offset + count) {
                    page["pagination"]["omitted_nearest_distance"] = distance;
                }
            }
            page["budget"] = json!({"used": self.limit, "limit": self.limit, "hard_cap": self.hard_cap});
            page
        };
        let attempt = |count: usize| {
            let page = framed(body(count), count, false);
            self.tokens_if_fits(&page).map(|tokens| Fit { page, count, tokens })
        };
        // One entry is always shown, even if it has to be cut short, so that paging makes progress.
        let least = available.min(1);
        let whole = || attempt(available);
        let part = || attempt(least).map(|first| self.largest(first, available, attempt));
        let fit = if available <= FEW_ENTRIES {
            whole().or_else(part)
        } else {
            part().map(|part| if available - part.count <= FEW_ENTRIES { whole().unwrap_or(part) } else { part })
        };
        let (tokens, mut page) = match fit {
            Some(fit) => (fit.tokens, fit.page),
            None => {
                let fits = |page: &Value| self.tokens_if_fits(page).is_some();
                let page = shrink::until(&body(least), |smaller| framed(smaller, least, true), fits);
                (count_tokens(&page.to_string()), page)
            }
        };
        page["budget"]["used"] = tokens.into();
        page
    }

    fn allowed(self) -> usize {
        (f64::from(self.limit) * HEADROOM) as usize
    }

    fn tokens_if_fits(self, page: &Value) -> Option<usize> {
        let text = page.to_string();
        if text.len() > self.allowed() * MOST_BYTES_PER_TOKEN {
            return None;
        }
        Some(count_tokens(&text)).filter(|tokens| *tokens <= self.allowed())
    }

    /// Finds the fullest page with fewer than `failing` entries. An attempt takes time in proportion to its entries, so
    /// each count is estimated from the size of the entries that were added last.
    fn largest(self, mut best: Fit, mut failing: usize, attempt: impl Fn(usize) -> Option<Fit>) -> Fit {
        let mut increment = 3;
        while best.count + 1 < failing {
            let count = (best.count + increment).min(best.count.midpoint(failing));
            let Some(fit) = attempt(count) else {
                failing = count;
                continue;
            };
            let added_tokens = fit.tokens.saturating_sub(best.tokens).max(1);
            increment = ((self.allowed() - fit.tokens) * (count - best.count) / added_tokens).max(1);
            best = fit;
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn listing(items: &[String]) -> Document {
        let entries = items.iter().map(|item| (String::new(), Document::Plain(item.as_str().into())));
        let list = Document::Collection { keyed: false, paged: true, always: true, entries: entries.collect() };
        Document::Object(vec![("items".into(), list)])
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pages_hold_their_budget_and_give_every_entry_once(
            items in prop::collection::vec("[a-zé世0-9 ]{0,12}", 0..150),
            limit in 100u32..400,
        ) {
            let document = listing(&items);
            let mut seen = Vec::new();
            loop {
                let page = Budget { limit, hard_cap: 5000 }.page(&document, seen.len(), |offset| offset.to_string());
                prop_assert!(count_tokens(&page.to_string()) <= limit as usize);
                seen.extend(page["items"].as_array().unwrap().iter().map(|item| item.as_str().unwrap().to_owned()));
                match page["pagination"]["cursor"].as_str() {
                    Some(cursor) => prop_assert_eq!(cursor, seen.len().to_string()),
                    None => break,
                }
            }
            prop_assert_eq!(seen, items);
        }
    }

    #[test]
    fn an_entry_larger_than_the_budget_is_cut_with_a_mark() {
        let document = listing(&["word ".repeat(5000), "next".into()]);
        let page = Budget { limit: 100, hard_cap: 5000 }.page(&document, 0, |offset| offset.to_string());
        assert!(count_tokens(&page.to_string()) <= 100);
        assert!(page["items"][0].as_str().unwrap().ends_with("more characters>"));
        assert_eq!(page["pagination"]["cursor"], "1");
    }
}
