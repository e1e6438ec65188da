//! Requires that every game prints the same output and errors with Theatre as in plain Godot.

use std::path::{Path, PathBuf};

use theatre_harness::route::Route;
use theatre_harness::{Display, Likeness, PlainComparison, compare_with_plain};

pub fn check(projects: &[PathBuf]) -> usize {
    let (mut same, mut faults) = (0, 0);
    for source in projects {
        let name = source.display();
        match compare(source) {
            Err(why) => {
                faults += 1;
                println!("{name}: FAULT: it was not compared, since {why}");
            }
            Ok((PlainComparison { lines, launched, with_addon }, place)) => {
                let is_same = [&launched, &with_addon].iter().all(|it| !matches!(it, Likeness::Different(_)));
                *if is_same { &mut same } else { &mut faults } += 1;
                let (launched, with_addon) = (in_words(launched), in_words(with_addon));
                println!("{name}: {lines} lines {place}; launched: {launched}; with the addon: {with_addon}");
            }
        }
    }
    println!("Plain: {same} of {} games print the same with Theatre as without.", projects.len());
    faults
}

/// Some games get into play in plain Godot only if they are drawn.
fn compare(source: &Path) -> Result<(PlainComparison, &'static str), String> {
    let steps = Route::steps_of(source);
    compare_with_plain(source, &steps, None).map(|found| (found, "headless")).or_else(|why| {
        let in_window = compare_with_plain(source, &steps, Some(&Display::start()));
        in_window.map(|found| (found, "in a window")).map_err(|again| format!("{why}, and in a window {again}"))
    })
}

fn in_words(likeness: Likeness) -> String {
    match likeness {
        Likeness::Same => "the same".into(),
        Likeness::SameMessages => "the same messages, which vary in plain Godot too".into(),
        Likeness::Different(lines) => format!("FAULT:\n{lines}\n"),
    }
}
