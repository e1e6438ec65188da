//! `cargo xtask bench`: what Theatre costs, mostly as ratios from one run.
//!
//! The three `explore` suites take about 75 minutes, and most others under ten.

mod capture;
mod clips;
mod day;
mod editing;
mod exploring;
mod filing;
mod folders;
mod isolation;
mod launching;
mod live;
mod objects;
mod real_games;
mod replay;
mod report;
mod stepping;
mod traces;

use clap::Parser;

use crate::report::Report;

type Suite = fn(&mut Report);

const SUITES: &[(&str, Suite)] = &[
    ("capture", capture::run),
    ("real-time", capture::in_real_time),
    ("clips", clips::run),
    ("day", day::run),
    ("folders", folders::run),
    ("editing", editing::run),
    ("filing", filing::run),
    ("launch", launching::run),
    ("live", live::run),
    ("objects", objects::run),
    ("real-games", real_games::run),
    ("real-replays", real_games::comparing),
    ("real-tools", real_games::tools),
    ("stepping", stepping::run),
    ("replay", stepping::replays),
    ("replay", replay::run),
    ("isolation", isolation::run),
    ("trace", traces::run),
    ("explore-places", exploring::covering),
    ("explore-reach", exploring::reaching),
    ("explore-faults", exploring::finding),
];

/// Measures Theatre, and prints the rows that docs/performance.md quotes. Leave the machine idle.
#[derive(Parser)]
struct Options {
    /// The suites to run [default: all]
    #[arg(value_parser = SUITES.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    suites: Vec<String>,
}

fn main() {
    let Options { suites } = Options::parse();
    let mut report = Report::begin();
    for (name, suite) in SUITES {
        if suites.is_empty() || suites.iter().any(|wanted| wanted == name) {
            suite(&mut report);
        }
    }
    println!("\n{} targets missed.", report.missed);
}
