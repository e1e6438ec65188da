//! Writes a suspect as a scenario, and believes it only if that shows the same in a recorded game with no probes.

use std::fmt::Write;
use std::fs;

use serde::Deserialize;
use serde_json::json;
use theatre_clips::sql;
use theatre_explore::{Proof, Repertoire, Setup, Suspect, Symptom};
use theatre_schema::{Error, ErrorCode, Result};

use super::dossier::Dossier;
use crate::clips::{Clips, read};
use crate::replay::export::toml;
use crate::replay::scenario::{SUFFIX, Scenario, Verdict};
use theatre_storage::files::replace_file;

/// What is logged after a tick has the next one's number, and a click is let go a tick later.
const FRAMES_AFTER: i32 = 2;

pub(super) struct Prover<'a> {
    clips: Clips<'a>,
    folder: String,
    setup: Setup,
    repertoire: Repertoire,
}

#[derive(Deserialize)]
struct LoggedError {
    frame: i32,
    message: String,
    file: Option<String>,
    line: Option<i32>,
}

impl<'a> Prover<'a> {
    pub(super) fn of(clips: Clips<'a>, dossier: &Dossier) -> Self {
        let (setup, repertoire) = (dossier.exploration.setup.clone(), dossier.exploration.repertoire().clone());
        Self { clips, folder: dossier.folder(), setup, repertoire }
    }

    /// With the frame in which it shows in the clip.
    pub(super) async fn prove(
        &self,
        case: usize,
        suspect: Suspect,
        is_shrunk: bool,
    ) -> Result<Option<(Suspect, Proof)>> {
        let kind = suspect.symptom.kind().map_or("REACH", |kind| kind.as_str_name().trim_start_matches("FAULT_KIND_"));
        let scenario = format!("{}/{}_{}{SUFFIX}", self.folder, kind.to_lowercase(), case + 1);
        let file = self.clips.client.project()?.root.join(&scenario);
        replace_file(&file, self.text(&suspect).as_bytes()).map_err(Error::io(&file))?;
        let verdict = Scenario::load(&file, &self.clips.client.project()?)?.run(self.clips).await?;
        if let Some(frame) = self.shown(&suspect, &verdict).await? {
            let mut suspect = suspect;
            suspect.frame = frame;
            return Ok(Some((suspect, Proof { clip_id: verdict.clip_id, scenario, is_shrunk })));
        }
        tracing::info!(suspect.message, scenario, failures = ?verdict.failures, "not confirmed");
        fs::remove_file(&file).map_err(Error::io(&file))?;
        self.clips.library()?.delete(&verdict.clip_id).map(|()| None)
    }

    fn text(&self, suspect: &Suspect) -> String {
        let (Setup { scene, seed, player, .. }, route) = (&self.setup, suspect.whole_route());
        let is_goal = suspect.symptom.kind().is_none();
        let purpose = if is_goal { "It passes while these inputs get there." } else { &suspect.message };
        let mut text = format!(
            "# Found by `explore`. {}\n",
            purpose.lines().next().unwrap_or_default().replace(char::is_control, " ")
        );
        let frames =
            route.last_frame().max(suspect.frame) + if suspect.assertion().is_some() { 0 } else { FRAMES_AFTER };
        let settings = [
            ("scene", json!(scene), !scene.is_empty()),
            ("seed", json!(seed), true),
            ("frames", json!(frames), true),
            ("game_clock", json!(true), true),
            ("virtual_screen", json!(true), true),
            ("player", json!(player), !player.is_empty() && matches!(suspect.symptom, Symptom::Touch(_))),
            // They are findings of their own.
            ("allow_errors", json!(true), suspect.symptom != Symptom::Error),
        ];
        for (key, value, _) in settings.iter().filter(|(.., is_wanted)| *is_wanted) {
            let _ = writeln!(text, "{key} = {}", toml(value));
        }
        let inputs: String =
            self.repertoire.entries(&route).iter().map(|entry| format!("  {},\n", toml(entry))).collect();
        let _ = writeln!(text, "\ninputs = [\n{inputs}]");
        if let Some(serde_json::Value::Object(assertion)) = suspect.assertion() {
            text += "\n[[assert]]\n";
            assertion.iter().for_each(|(key, value)| _ = writeln!(text, "{key} = {}", toml(value)));
        }
        text
    }

    async fn shown(&self, suspect: &Suspect, verdict: &Verdict) -> Result<Option<i32>> {
        if verdict.failures.iter().any(|failure| failure.name == "inputs") {
            return Ok(None);
        }
        let outlook = verdict.outlooks.first().filter(|outlook| outlook.obstacle.is_none());
        let last_frame = || Ok(self.clips.library()?.summary(&verdict.clip_id)?.last_frame);
        match (&suspect.symptom, verdict.ending) {
            (Symptom::Crash, Some(ErrorCode::GameCrashed)) | (Symptom::Hang, Some(ErrorCode::GameHung)) => {
                last_frame().map(Some)
            }
            (Symptom::Error, _) => {
                let clip = self.clips.open(&verdict.clip_id).await?;
                let errors: Vec<LoggedError> = read(clip, |clip| clip.rows(sql::REPLAY_ALL_ERRORS, &[])).await?;
                let is_it =
                    |it: &&LoggedError| suspect.is_error(it.file.as_deref().unwrap_or_default(), it.line, &it.message);
                Ok(errors.iter().find(is_it).map(|error| error.frame))
            }
            (Symptom::Trap { .. }, _) => Ok(outlook.filter(|it| it.found_in_frame.is_none()).map(|_| suspect.frame)),
            _ => Ok(outlook.and_then(|outlook| outlook.found_in_frame)),
        }
    }
}
