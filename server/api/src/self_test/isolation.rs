//! Has a hidden game try to reach outside itself, and looks for the effects. The game is a scenario and not a replay,
//! because a replay may take from its tape what it would otherwise try.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;
use theatre_schema::ScenarioFailure;

use super::sample::Sample;
use crate::client::Client;
use crate::engine;
use crate::server::Server;
use crate::test_runner::TestRunner;

const PROGRAM_ASSERTION: &str = "no program runs";

pub(super) async fn check(sample: &Sample, godot: &Path) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let root = &sample.project.root;
    let (in_project, outside) = (root.join("written"), root.with_file_name("written"));
    let port = listener.local_addr()?.port().to_string();
    let arguments = json!([port, "res://written", in_project, "user://written", outside]);
    let scenario = format!(
        "frames = 10\nscene = \"res://isolated.tscn\"\nargs = {arguments}\nallow_errors = true\n\
         [[assert]]\nname = \"the game makes its attempts\"\neventually = \"has_tried\"\n\
         [[assert]]\nname = \"{PROGRAM_ASSERTION}\"\nalways = \"not has_run_program\"\n"
    );
    let file = root.with_file_name("isolated.scenario.toml");
    fs::write(&file, scenario)?;

    let server = Server::new(Client::of_sample(&sample.project, godot), None);
    let outcome = TestRunner::new(&server, false).await?.run(&file).await.outcome;
    let failures = outcome.as_ref().map_or(&[][..], |outcome| &outcome.failures);
    let effects = [
        (in_project.exists(), "wrote to its project"),
        (sample.saves.join("written").exists(), "wrote to its real saves"),
        (outside.exists(), "wrote to a file outside its project"),
        (failures.iter().any(|failure| failure.name == PROGRAM_ASSERTION) && has_tried(failures), "started a program"),
        (listener.accept().is_ok(), "connected to a port on this computer"),
    ];
    let effects: Vec<_> =
        effects.into_iter().filter_map(|(has_happened, effect)| has_happened.then_some(effect)).collect();
    ensure!(effects.is_empty(), "A hidden game {}.", effects.join(", and "));
    let outcome = outcome.map_err(|error| anyhow!("The hidden game did not run. {}", error.message))?;
    if let Some(failure) = outcome.failures.first() {
        bail!("The hidden game did not finish its attempts. {}", failure.message);
    }
    let barriers =
        if engine::can_supervise(godot) { "" } else { " through GDScript, which is all that is guarded here" };
    Ok(format!("a hidden game reached no file, program or port{barriers}"))
}

/// Whether the game got as far as its attempts. If it did not, the assertion about the program is not the only one that
/// fails.
fn has_tried(failures: &[ScenarioFailure]) -> bool {
    failures.iter().all(|failure| failure.name == PROGRAM_ASSERTION)
}
