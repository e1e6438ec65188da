//! Proves that recording, replay, trace and isolation work with the user's own engine and system, by trying each on a
//! small sample game.

mod isolation;
mod recording;
mod sample;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};

use self::sample::Sample;
use crate::client::Client;
use crate::engine;
use crate::installation::check_godot;
use crate::project::Project;
use crate::server::Server;

const PART_DEADLINE: Duration = Duration::from_secs(300);
const REPORT_IT: &str = "Please report this output to Theatre's makers.";

/// The sample game in a temporary folder.
pub struct SelfTest {
    sample: Sample,
}

pub enum Outcome {
    /// The text says what was shown.
    Passed(String),
    /// The text says what went wrong, and what the user can do.
    Failed(String),
    /// The part needs this other part, which has failed.
    Needs(&'static str),
}

impl SelfTest {
    /// The folder is in the user's `project` if there is one. That tests the file system on which their games will run,
    /// and a Godot from Flatpak cannot see the system's temporary folder.
    pub fn new(project: Option<&Project>) -> Result<Self> {
        Ok(Self { sample: Sample::create(project)? })
    }

    /// Gives `report` the name and the outcome of each part. It uses the engine that would run the user's `project`.
    pub async fn run(&self, project: Option<&Project>, mut report: impl FnMut(&str, Outcome)) {
        let godot = match self.find_working_godot(project).await {
            Ok((godot, description)) => {
                report("Godot", Outcome::Passed(description));
                godot
            }
            Err(problem) => {
                report("Godot", Outcome::Failed(format!("{problem:#}")));
                return ["Record", "Replay", "Trace", "Pace", "Isolation"]
                    .into_iter()
                    .for_each(|part| report(part, Outcome::Needs("Godot")));
            }
        };
        let isolation = outcome(isolation::check(&self.sample, &godot), "A hidden game may not be safe to run here.");
        let ([record, replay, trace, pace], isolation) = tokio::join!(self.check_recording(&godot), isolation);
        for (part, outcome) in
            [("Record", record), ("Replay", replay), ("Trace", trace), ("Pace", pace), ("Isolation", isolation)]
        {
            report(part, outcome);
        }
    }

    /// Ends the sample's games, and deletes its files.
    pub async fn remove(self) -> Result<()> {
        self.sample.remove().await
    }

    async fn find_working_godot(&self, project: Option<&Project>) -> Result<(PathBuf, String)> {
        let godot = engine::find(project.unwrap_or(&self.sample.project)).await?;
        let description = check_godot(&godot, &self.sample.project).await?;
        Ok((godot, description))
    }

    async fn check_recording(&self, godot: &Path) -> [Outcome; 4] {
        let server = Server::new(Client::of_sample(&self.sample.project, godot), None);
        let record = outcome(recording::record(&server), "Theatre cannot record games here.").await;
        if !matches!(record, Outcome::Passed(_)) {
            return [record, Outcome::Needs("Record"), Outcome::Needs("Record"), Outcome::Needs("Record")];
        }
        let (replay, trace) = tokio::join!(
            outcome(recording::replay(&server), "Do not rely on `replay` here."),
            outcome(recording::trace(&server), "Do not rely on `trace` here."),
        );
        let slow_motion = "A slow game runs in slow motion here, unless you turn `replay/fixed_step` off.";
        [record, replay, trace, outcome(recording::pace(&server), slow_motion).await]
    }
}

/// `consequence` says what a failure of this part means for the user.
async fn outcome(part: impl Future<Output = Result<String>>, consequence: &str) -> Outcome {
    let too_slow = |_| Err(anyhow!("It did not finish in {} s.", PART_DEADLINE.as_secs()));
    match tokio::time::timeout(PART_DEADLINE, part).await.unwrap_or_else(too_slow) {
        Ok(shown) => Outcome::Passed(shown),
        Err(problem) => Outcome::Failed(format!("{problem:#}\n{consequence} {REPORT_IT}")),
    }
}
