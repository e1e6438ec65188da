//! Writes a finding as a scenario, and accepts it only if a recorded game without probes reproduces it.

use std::fmt::Write;
use std::fs;

use serde::Deserialize;
use serde_json::json;
use theatre_clips::sql;
use theatre_explore::{Confirmation, Control, Finding, Setup, Symptom};
use theatre_schema::{Error, ErrorCode, Result};
use theatre_storage::files::replace_file;

use super::saved::SavedExploration;
use crate::call_games::CallGames;
use crate::clips::{Clips, read};
use crate::replay::export::toml;
use crate::replay::scenario::{SUFFIX, Scenario, ScenarioOutcome};

/// The scenario runs this many frames longer, because a late error or a click's release belongs to the next frame.
const FRAMES_AFTER: i32 = 2;

pub(super) struct Confirmer<'a> {
    games: &'a CallGames<'a>,
    clips: Clips<'a>,
    folder: String,
    setup: Setup,
    controls: Vec<Control>,
}

#[derive(Deserialize)]
struct LoggedError {
    frame: i32,
    message: String,
    file: Option<String>,
    line: Option<i32>,
}

impl<'a> Confirmer<'a> {
    pub(super) fn of(games: &'a CallGames<'a>, clips: Clips<'a>, saved: &SavedExploration, candidate: usize) -> Self {
        let exploration = &saved.exploration;
        let setup = Setup { player: exploration.player_of(candidate).into(), ..exploration.setup.clone() };
        let controls = exploration.input_space.controls.clone();
        Self { games, clips, folder: saved.folder(), setup, controls }
    }

    /// Returns the finding with its frame in the new clip, or `None` if the scenario did not reproduce it.
    pub(super) async fn confirm(
        &self,
        candidate: usize,
        mut finding: Finding,
        is_shrunk: bool,
    ) -> Result<Option<(Finding, Confirmation)>> {
        let kind = finding.symptom.kind().map_or("REACH", |kind| kind.as_str_name().trim_start_matches("FAULT_KIND_"));
        let scenario = format!("{}/{}_{}{SUFFIX}", self.folder, kind.to_lowercase(), candidate + 1);
        let file = self.games.project()?.root.join(&scenario);
        replace_file(&file, self.text(&finding).as_bytes()).map_err(Error::io(&file))?;
        let outcome = Scenario::load(&file, &self.games.project()?)?.run(self.games, self.clips).await?;
        if let Some(frame) = self.reproduced_at(&finding, &outcome).await? {
            finding.frame = frame;
            return Ok(Some((finding, Confirmation { clip_id: outcome.clip_id, scenario, is_shrunk })));
        }
        tracing::info!(finding.message, scenario, failures = ?outcome.failures, "not confirmed");
        fs::remove_file(&file).map_err(Error::io(&file))?;
        self.clips.library()?.delete(&outcome.clip_id).map(|()| None)
    }

    fn text(&self, finding: &Finding) -> String {
        let (Setup { scene, seed, player, .. }, route) = (&self.setup, finding.whole_route());
        let is_goal = finding.symptom.is_goal();
        let purpose = if is_goal { "It passes as long as these inputs reach the goal." } else { &finding.message };
        let mut text = format!(
            "# Found by `explore`. {}\n",
            purpose.lines().next().unwrap_or_default().replace(char::is_control, " ")
        );
        let frames =
            route.last_frame().max(finding.frame) + if finding.assertion().is_some() { 0 } else { FRAMES_AFTER };
        let settings = [
            ("scene", json!(scene), !scene.is_empty()),
            ("seed", json!(seed), true),
            ("frames", json!(frames), true),
            ("game_clock", json!(true), true),
            ("player", json!(player), !player.is_empty() && matches!(finding.symptom, Symptom::Touch(_))),
            // Errors are reported as separate findings, so they must not fail this scenario.
            ("allow_errors", json!(true), finding.symptom != Symptom::Error),
        ];
        for (key, value, _) in settings.iter().filter(|(.., is_wanted)| *is_wanted) {
            let _ = writeln!(text, "{key} = {}", toml(value));
        }
        let inputs: String =
            route.entries(&self.controls).iter().map(|entry| format!("  {},\n", toml(entry))).collect();
        let _ = writeln!(text, "\ninputs = [\n{inputs}]");
        if let Some(serde_json::Value::Object(assertion)) = finding.assertion() {
            text += "\n[[assert]]\n";
            assertion.iter().for_each(|(key, value)| _ = writeln!(text, "{key} = {}", toml(value)));
        }
        text
    }

    async fn reproduced_at(&self, finding: &Finding, outcome: &ScenarioOutcome) -> Result<Option<i32>> {
        if outcome.failures.iter().any(|failure| failure.name == "inputs") {
            return Ok(None);
        }
        let status = outcome.statuses.first().filter(|status| status.error.is_none());
        let last_frame = || Ok(self.clips.library()?.summary(&outcome.clip_id)?.last_frame);
        match (&finding.symptom, outcome.ending) {
            (Symptom::Crash, Some(ErrorCode::GameCrashed)) | (Symptom::Hang, Some(ErrorCode::GameHung)) => {
                last_frame().map(Some)
            }
            (Symptom::Error, _) => {
                let clip = self.clips.open(&outcome.clip_id).await?;
                let errors: Vec<LoggedError> = read(clip, |clip| clip.rows(sql::REPLAY_ALL_ERRORS, &[])).await?;
                let is_finding =
                    |it: &&LoggedError| finding.is_error(it.file.as_deref().unwrap_or_default(), it.line, &it.message);
                Ok(errors.iter().find(is_finding).map(|error| error.frame))
            }
            (Symptom::Trap { .. }, _) => Ok(status.filter(|it| it.found_in_frame.is_none()).map(|_| finding.frame)),
            _ => Ok(status.and_then(|status| status.found_in_frame)),
        }
    }
}
