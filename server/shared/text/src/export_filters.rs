//! The wildcards in `export_presets.cfg` that say which files are exported or encrypted.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::mentions::Template;

const INCLUDE: &str = "include_filter";
const KEYS: [&str; 4] = [INCLUDE, "exclude_filter", "encryption_include_filters", "encryption_exclude_filters"];

/// The filters under one key of one preset.
pub struct FilterList<'a> {
    pub line: usize,
    key: &'a str,
    text: &'a str,
    span: Range<usize>,
}

/// Files and folders that have moved, as pairs of the old and the new `res://` path.
pub struct Moved<'a> {
    pub files: &'a [(String, String)],
    /// The folders, in the order in which they moved.
    pub folders: &'a [(String, String)],
}

pub fn lists(presets: &str) -> Vec<FilterList<'_>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (whole, line) in presets.split_inclusive('\n').zip(1..) {
        if let Some((key, rest)) = whole.split_once("=\"").filter(|(key, _)| KEYS.contains(key))
            && let Some(text) = rest.trim_end().strip_suffix('"')
        {
            let first = start + whole.len() - rest.len();
            found.push(FilterList { line, key, text, span: first..first + text.len() });
        }
        start += whole.len();
    }
    found
}

/// Returns `presets` with each list changed so that it still matches the moved files that it matched.
pub fn follow(presets: &str, moved: &Moved) -> String {
    let mut text = presets.to_owned();
    lists(presets).iter().rev().for_each(|list| text.replace_range(list.span.clone(), &list.followed(moved)));
    text
}

fn split_filters(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|filter| !filter.is_empty())
}

fn matcher(list: &str) -> impl Fn(&str) -> bool + use<> {
    let templates: Vec<_> = split_filters(list).map(Template::of_wildcard).collect();
    move |path| templates.iter().any(|template| template.matches(path))
}

/// A comma would end the filter, so it becomes a wildcard.
fn as_filter(path: &str) -> String {
    path.trim_start_matches("res://").replace(',', "?")
}

/// What follows `path` in a filter that starts with that whole file or folder.
fn after<'a>(filter: &'a str, path: &str) -> Option<&'a str> {
    let (filter, path) = (filter.trim_start_matches("res://"), as_filter(path));
    let (start, rest) = filter.split_at_checked(path.len())?;
    (start.to_lowercase() == path.to_lowercase() && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
}

impl FilterList<'_> {
    pub fn filters(&self) -> impl Iterator<Item = &str> {
        split_filters(self.text)
    }

    /// Whether the list adds files to an export, which shows that the game needs them.
    pub fn is_inclusion(&self) -> bool {
        self.key == INCLUDE
    }

    /// The filters that match a moved file only in its new place. A list has no way to make an exception.
    pub fn newly_matching(&self, moved: &Moved) -> Vec<String> {
        let (followed, matched) = (self.followed(moved), matcher(self.text));
        let others: Vec<_> = moved.files.iter().filter(|(from, _)| !matched(from)).collect();
        let is_new = |filter: &&str| {
            let matches = matcher(filter);
            others.iter().any(|(_, to)| matches(to))
        };
        split_filters(&followed).filter(is_new).map(String::from).collect()
    }

    fn followed(&self, moved: &Moved) -> String {
        let renamed = |filter: &str, (from, to): &(String, String)| {
            let scheme = if filter.starts_with("res://") { "res://" } else { "" };
            Some(format!("{scheme}{}{}", as_filter(to), after(filter, from)?))
        };
        let follow = |written: &str| {
            let filter = written.trim();
            let in_folder = |filter: String, folder| renamed(&filter, folder).unwrap_or(filter);
            let new = moved.files.iter().find_map(|file| renamed(filter, file));
            written.replacen(filter, &new.unwrap_or_else(|| moved.folders.iter().fold(filter.into(), in_folder)), 1)
        };
        let mut list = self.text.split(',').map(follow).collect::<Vec<_>>().join(",");
        let (matched, matches) = (matcher(self.text), matcher(&list));
        let is_inside = |path: &str, folder: &str| after(&as_filter(path), folder).is_some();
        let is_whole = |folder: &&String| moved.files.iter().all(|(from, to)| !is_inside(to, folder) || matched(from));
        let whole_folders: Vec<_> = moved.folders.iter().map(|(_, to)| to).filter(is_whole).collect();
        let filter_for = |file: &String| match whole_folders.iter().find(|folder| is_inside(file, folder)) {
            Some(folder) => as_filter(folder) + "/*",
            None => as_filter(file),
        };
        let lost = moved.files.iter().filter(|(from, to)| matched(from) && !matches(to));
        for filter in lost.map(|(_, to)| filter_for(to)).collect::<BTreeSet<_>>() {
            list += &format!(", {filter}");
        }
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the list after the move, and the filters that match a file only since the move.
    fn check(list: &str, files: &[(&str, &str)], folders: &[(&str, &str)]) -> (String, Vec<String>) {
        let [files, folders] = [files, folders].map(|moves| {
            Vec::from_iter(moves.iter().map(|(from, to)| (format!("res://{from}"), format!("res://{to}"))))
        });
        let moved = Moved { files: &files, folders: &folders };
        let presets = format!("[preset.0]\r\nexclude_filter=\"{list}\"\r\nname=\"dev/*\"\r\n");
        let followed = follow(&presets, &moved);
        assert!(followed.ends_with("\"\r\nname=\"dev/*\"\r\n"));
        (lists(&followed)[0].text.into(), lists(&presets)[0].newly_matching(&moved))
    }

    #[test]
    fn a_filter_follows_its_folder() {
        let after =
            |list| check(list, &[("dev/a.gd", "x/tools/a.gd"), ("dev/b.md", "x/tools/b.md")], &[("dev", "x/tools")]);
        assert_eq!(after("*.md,  Dev/*, devil/*"), ("*.md,  x/tools/*, devil/*".into(), vec![]));
        assert_eq!(after("res://dev/a.gd").0, "res://x/tools/a.gd");
        assert_eq!(after("*dev*").0, "*dev*, x/tools/*");
        assert_eq!(after("*/d?v/*.gd").0, "*/d?v/*.gd, x/tools/a.gd");
    }

    #[test]
    fn a_moved_file_stays_matched_and_a_new_match_is_reported() {
        assert_eq!(check("dev/*", &[("dev/a.gd", "a,b.gd")], &[]), ("dev/*, a?b.gd".into(), vec![]));
        assert_eq!(check("dev/*", &[("a.gd", "dev/a.gd")], &[]), ("dev/*".into(), vec!["dev/*".into()]));
        assert_eq!(check("", &[("a.gd", "b.gd")], &[]), (String::new(), vec![]));
    }
}
