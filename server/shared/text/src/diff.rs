//! A short diff of a change to a file.

use std::fmt::Write;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

use crate::cells;

/// Longer lines are cut, because a packed array puts a whole tile map or mesh on one line.
const LONGEST_LINE: usize = 240;

/// The lines removed and added. In place of context, each hunk names its line and its section.
pub fn unified_diff(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let mut text = String::new();
    for change in diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal) {
        let (removed, added) = (&old[change.old_range()], &new[change.new_range()]);
        let start = change.new_range().start;
        let first = removed.iter().chain(added).find(|line| !line.trim().is_empty());
        let starts_with_header = first.is_some_and(|line| line.starts_with('['));
        let section = new[..start].iter().rfind(|line| line.starts_with('[')).filter(|_| !starts_with_header);
        let heading = format!("@@ {} {}", start + 1, section.map_or("", |s| name_of(s)));
        let _ = writeln!(text, "{}", heading.trim_end());
        let in_cells = cells::changes(removed, added);
        for (sign, lines) in [('-', removed), ('+', added)] {
            for line in lines.iter().filter(|line| in_cells.is_none() || !cells::is_cell_data(line)) {
                let line = line.trim_end_matches(['\r', '\n']);
                let _ = match line.char_indices().nth(LONGEST_LINE) {
                    Some((at, _)) => writeln!(text, "{sign}{}… ({} bytes)", &line[..at], line.len()),
                    None => writeln!(text, "{sign}{line}"),
                };
            }
        }
        text.extend(in_cells);
    }
    text
}

/// A section's header, cut before the attributes that do not help to identify the section.
fn name_of(header: &str) -> &str {
    let header = header.trim().trim_start_matches('[').trim_end_matches(']');
    let noise = [" unique_id=", " parent_id_path=", " instance=", " groups="];
    let end = noise.iter().filter_map(|key| header.find(key)).min();
    &header[..end.unwrap_or(header.len())]
}
