//! `cargo xtask soak`: the long form of the soak test, which also watches a server's memory.

use std::process::ExitCode;

use clap::Parser;

/// How much more the second half of the run may peak at than the first.
const MOST_GROWTH: f64 = 1.25;

/// Kills servers, games and editors at random, and fails if a file is torn, a clip is lost or damaged, a process
/// stays, or memory grows.
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Go on until this many processes have been killed
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u32).range(2..))]
    kills: u32,
    /// Run this many rounds instead, of which most have a kill
    #[arg(long, conflicts_with = "kills", value_parser = clap::value_parser!(u32).range(2..))]
    rounds: Option<u32>,
}

fn main() -> ExitCode {
    let Options { seed, kills, rounds } = Options::parse();
    let soaked = theatre_harness::soak(seed, |so_far| match rounds {
        Some(rounds) => so_far.rounds >= rounds,
        None => so_far.kills >= kills,
    });
    soaked.tally.iter().for_each(|(what, count)| println!("{count:5} {what}"));
    println!(
        "{} kills in {} rounds; {} caught an edit half written.",
        soaked.kills, soaked.rounds, soaked.caught_writing
    );
    let (early, late) = soaked.server_memory.split_at(soaked.server_memory.len() / 2);
    let [early, late] = [early, late].map(|half| half.iter().max().map_or(0.0, |bytes| *bytes as f64 / 1e6));
    println!("{} clips, all whole. The lasting server peaked at {early:.0} MB, then at {late:.0} MB.", soaked.clips);
    if late <= early * MOST_GROWTH { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
