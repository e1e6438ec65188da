//! Reports how often statements ran, as an LCOV file and as a list of the lines that never ran.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use theatre_schema::ProbeLog;

use super::program::{Program, Script};
use super::totals;

#[derive(Default)]
pub struct Coverage {
    pub lcov: String,
    pub lines: usize,
    pub lines_run: usize,
}

#[derive(Default)]
struct Record {
    /// Each function's line, name and number of calls.
    functions: Vec<(u32, String, u64)>,
    lines: BTreeMap<u32, u64>,
}

/// Paths are relative to the project. A script in a scene counts by the lines of that file.
pub fn coverage(program: &Program, log: &ProbeLog) -> Coverage {
    let tallies = totals(log);
    let count = |number: u32| tallies.get(&number).map_or(0, |tally| tally.count);
    let mut records = BTreeMap::<&str, Record>::new();
    for script in program.probed_scripts().filter(|script| !script.outline.statements.is_empty()) {
        let (record, outline) = (records.entry(script.file()).or_default(), &script.outline);
        for (number, function) in (program.site_count() + script.first_function..).zip(&outline.functions) {
            record.functions.push((script.line_in_file(function.line), function.name.clone(), count(number)));
        }
        for site in outline.executable().map(|it| script.site(it)) {
            // Of several statements on one line, the one that ran most often counts.
            let runs = record.lines.entry(script.line_in_file(site.line())).or_default();
            *runs = count(site.number()).max(*runs);
        }
    }
    let mut coverage = Coverage::default();
    for (file, Record { mut functions, lines }) in records {
        let (text, mut names) = (&mut coverage.lcov, HashSet::new());
        let _ = writeln!(text, "SF:{}", file.trim_start_matches("res://"));
        for (line, name, _) in &mut functions {
            // LCOV identifies a function by its name, so the names must be unique.
            while !names.insert(name.clone()) {
                *name = format!("{name}@{line}");
            }
            let _ = writeln!(text, "FN:{line},{name}");
        }
        functions.iter().for_each(|(_, name, count)| _ = writeln!(text, "FNDA:{count},{name}"));
        let called = functions.iter().filter(|(.., count)| *count > 0).count();
        let _ = writeln!(text, "FNF:{}\nFNH:{called}", functions.len());
        lines.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        let run = lines.values().filter(|count| **count > 0).count();
        let _ = writeln!(text, "LF:{}\nLH:{run}\nend_of_record", lines.len());
        coverage.lines += lines.len();
        coverage.lines_run += run;
    }
    coverage
}

/// Lists for each script the lines on which no statement ran, as in `12-15, 20`. A range contains no line that ran.
pub fn never_run(program: &Program, has_run: impl Fn(u32) -> bool) -> Vec<(String, String)> {
    let of_script = |script: &Script| {
        let (outline, mut lines) = (&script.outline, BTreeMap::<u32, bool>::new());
        for site in outline.executable().map(|it| script.site(it)) {
            *lines.entry(site.line()).or_default() |= has_run(site.number());
        }
        let lines: Vec<_> = lines.into_iter().collect();
        let range = |run: &[(u32, bool)]| match run {
            [(only, _)] => only.to_string(),
            _ => format!("{}-{}", run[0].0, run[run.len() - 1].0),
        };
        let ranges: Vec<_> = lines.split(|(_, has_run)| *has_run).filter(|run| !run.is_empty()).map(range).collect();
        (!ranges.is_empty()).then(|| (script.path.clone(), ranges.join(", ")))
    };
    program.probed_scripts().filter_map(of_script).collect()
}

/// Gives the script and the line of a counter, which belongs to a statement or to a function.
pub fn line_of(program: &Program, counter: u32) -> (String, u32) {
    match counter.checked_sub(program.site_count()) {
        Some(function) => {
            let (script, function) = program.function(function);
            (script.path.clone(), function.line)
        }
        None => (program.site(counter).script.path.clone(), program.site(counter).line()),
    }
}
