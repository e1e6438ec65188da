//! Measures how much a project's code makes of each name, which tells a game's state from its settings and its wiring.
//! It reads only tokens, so variables of different classes that have the same name are counted together.

use std::collections::{HashMap, HashSet};

use crate::script::{Script, Token, TokenKind};

const UPDATES: [&str; 4] = ["+=", "-=", "*=", "/="];
const CONTAINER_UPDATES: [&str; 14] = [
    "append",
    "append_array",
    "push_back",
    "push_front",
    "pop_back",
    "pop_front",
    "pop_at",
    "erase",
    "clear",
    "insert",
    "remove_at",
    "assign",
    "shuffle",
    "merge",
];

#[derive(Default)]
pub struct Usage {
    names: HashMap<String, Uses>,
    /// For each word, the number of signals that have it in their names.
    signal_words: HashMap<String, u32>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    mentions: u32,
    scripts: u32,
    /// How many scripts declare a variable with this name.
    declarations: u32,
    write: Write,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Write {
    #[default]
    Never,
    Assigned,
    /// The new value builds on the old one, as that of a counter or a pile does.
    Updated,
}

impl Usage {
    pub fn of<'a>(scripts: impl Iterator<Item = &'a Script>) -> Self {
        let mut usage = Self::default();
        scripts.for_each(|script| usage.add(script));
        usage
    }

    fn add(&mut self, script: &Script) {
        let tokens: Vec<_> = script.tokens().collect();
        let is_in_class = |keyword: &Token| {
            !script.source()[..keyword.offset].rsplit('\n').next().unwrap_or_default().starts_with([' ', '\t'])
        };
        let declarations = tokens.windows(2).filter(|pair| pair[0].text == "var");
        // Tokens do not tell the variables of an inner class from those of a function.
        let has_inner_class = tokens.iter().any(|token| token.text == "class");
        let declared: HashSet<_> =
            declarations.filter(|pair| has_inner_class || is_in_class(&pair[0])).map(|pair| pair[1].text).collect();
        declared.iter().for_each(|name| self.uses(name).declarations += 1);
        let mut mentioned = HashSet::new();
        for (at, token) in tokens.iter().enumerate().skip(1).filter(|(_, token)| token.kind == TokenKind::Name) {
            let (before, after) = (tokens[at - 1].text, &tokens[at + 1..]);
            let is_call = after.first().is_some_and(|next| next.text == "(");
            let is_local =
                before != "." && !declared.contains(token.text) && !token.text.starts_with(char::is_uppercase);
            if before == "signal" {
                words(token.text).for_each(|word| *self.signal_words.entry(word.into()).or_default() += 1);
            } else if before != "var" && !is_call && !is_local {
                let uses = self.uses(token.text);
                uses.mentions += 1;
                uses.scripts += u32::from(mentioned.insert(token.text));
                uses.write = uses.write.max(write_in(after));
            }
        }
    }

    fn uses(&mut self, name: &str) -> &mut Uses {
        self.names.entry(name.into()).or_default()
    }

    /// From 0 to 1. A variable ranks high if many lines use it, if they change it, and if signals are named after it.
    pub fn importance(&self, variable: &str) -> f32 {
        let Uses { mentions, scripts, declarations, write } = self.names.get(variable).copied().unwrap_or_default();
        let used = share((mentions + 3 * scripts) as f32 / declarations.max(1) as f32, 100.0);
        let signals = words(variable).map(|word| share(self.signal_words.get(word).copied().unwrap_or(0) as f32, 4.0));
        let announced = signals.sum::<f32>() / words(variable).count().max(1) as f32;
        0.45 * used + 0.25 * announced + 0.15 * f32::from(write as u8)
    }

    /// From 0 to 1, by the number of scripts that name this class or autoload.
    pub fn popularity(&self, name: &str) -> f32 {
        share(self.names.get(name).map_or(0, |uses| uses.scripts) as f32, 30.0)
    }
}

/// A count on a logarithmic scale that ends at `most`.
fn share(count: f32, most: f32) -> f32 {
    (count.ln_1p() / most.ln()).min(1.0)
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split('_').filter(|word| !word.is_empty())
}

/// `after` are the tokens that follow a name.
fn write_in(after: &[Token]) -> Write {
    let mut depth = 0;
    let mut rest = after.iter().map(|token| token.text).skip_while(|text| {
        let was_inside = depth > 0;
        depth += i32::from(*text == "[") - i32::from(*text == "]");
        was_inside || depth > 0
    });
    match (rest.next(), rest.next()) {
        (Some("="), _) => Write::Assigned,
        (Some("."), Some(method)) if CONTAINER_UPDATES.contains(&method) => Write::Updated,
        (Some(operator), _) if UPDATES.contains(&operator) => Write::Updated,
        _ => Write::Never,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_changed_and_announced_ranks_above_what_is_only_read() {
        let source = "extends Node\nsignal gold_changed\nvar gold = 0\nvar piles = {}\nvar mode = 0\nvar price = 3\n\
                      var unused\nfunc buy():\n\tgold -= price\n\tpiles[piles.size()].append(1)\n\tmode = 1\n";
        let usage = Usage::of([Script::new("res://shop.gd", source)].iter());
        let ranked = ["gold", "piles", "mode", "price", "unused"].map(|name| usage.importance(name));
        assert!(ranked.windows(2).all(|pair| pair[0] > pair[1]), "{ranked:?}");
    }
}
