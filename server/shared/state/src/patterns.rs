//! Globs of node paths.

use globset::{GlobBuilder, GlobSet};

/// `*` stands for any part of one name and, as the whole last name, for the rest of the path. No
/// other character is special, since a node's name may have `[`, `{` or `?`.
#[derive(Clone, Default)]
pub struct PathPatterns(GlobSet);

impl PathPatterns {
    pub fn new(patterns: &[impl AsRef<str>]) -> Self {
        let globs = patterns.iter().map(|pattern| {
            let glob = to_glob(pattern.as_ref());
            GlobBuilder::new(&glob).literal_separator(true).backslash_escape(false).build()
        });
        // Escaped text always parses. A set that is too large to compile matches nothing.
        Self(GlobSet::new(globs.flatten()).unwrap_or_default())
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

fn to_glob(pattern: &str) -> String {
    let of_name = |name: &str| name.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
    let mut names: Vec<_> = pattern.split('/').map(of_name).collect();
    for name in &mut names {
        while name.contains("**") {
            *name = name.replace("**", "*");
        }
    }
    if let Some(last) = names.last_mut().filter(|last| *last == "*") {
        last.push('*');
    }
    names.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_part_of_one_name_or_all_that_is_below() {
        for (pattern, path, fits) in [
            ("Walls/*", "Walls/North", true),
            ("Walls/*", "Walls/North/Shape", true),
            ("Walls/*", "Walls", false),
            ("Walls/**", "Walls/North/Shape", true),
            ("Coin*", "Coin12", true),
            ("Coin*", "Coin12/Shape", false),
            ("*/Shape", "Coin/Shape", true),
            ("**/Shape", "Coins/Coin/Shape", false),
            ("*oi*1", "Coin1", true),
            ("*", ".", true),
            ("*", "/root/Game", true),
            ("/root/Game", "/root/Game", true),
            ("@*@2", "@Area2D@2", true),
            ("Slot[1]", "Slot[1]", true),
            ("Slot[1]", "Slot1", false),
            ("{a,b}*?", "{a,b} who?", true),
            ("coin", "Coin", false),
        ] {
            assert_eq!(PathPatterns::new(&[pattern]).matches(path), fits, "{pattern} on {path}");
        }
    }
}
