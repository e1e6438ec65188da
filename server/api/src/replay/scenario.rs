//! Reads and runs a scenario file, which holds a scene, a seed, inputs and assertions.

use std::fs;
use std::num::NonZeroU32;
use std::path::Path;

use prost::Message;
use serde::Deserialize;
use serde_json::{Map, Value};
use theatre_clips::{Reader, Table, sql};
use theatre_core::catalog::Invocation;
use theatre_core::json;
use theatre_explore::ProjectFacts;
use theatre_gdscript::Index;
use theatre_schema::condition::Test;
use theatre_schema::launch::{self, Mode, Permission, ProbeFiles};
use theatre_schema::observation::ConditionStatus;
use theatre_schema::timed_input::What;
use theatre_schema::{
    Condition, Error, ErrorCode, FrameLength, Launch, Place, PlayMovesRequest, PlaybackRequest, Request, Result,
    ScenarioFailure, StartMonitorRequest, TimedInput, decode,
};
use theatre_storage::spool::PASTE;
use theatre_storage::store::Store;
use toml::Spanned;

use super::assertions::{check, failure, unknown_names};
use super::conditions;
use super::playback::Playback;
use super::secrets::ScenarioSecrets;
use crate::call_games::CallGames;
use crate::clips::{Clips, read};
use crate::games::window_size;
use crate::project::Project;
use crate::sources::Sources;
use crate::work::blocking;

pub(crate) const SUFFIX: &str = ".scenario.toml";
/// A launched game has run its first tick before it can be given input.
pub(super) const FIRST_INPUT_FRAME: i32 = 2;
const MAX_FRAMES: u32 = 10_000_000;
const MAX_FRAME_USEC: u32 = 60_000_000;
const MAX_FPS: u32 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    scene: String,
    #[serde(default)]
    seed: i64,
    frames: NonZeroU32,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    window_size: Vec<u32>,
    fps: Option<u32>,
    /// Each pair is a process frame, and the microseconds that frames take from then on.
    #[serde(default)]
    frame_lengths: Vec<(i32, u32)>,
    #[serde(default)]
    game_clock: bool,
    virtual_screen: Option<bool>,
    #[serde(default)]
    player: String,
    #[serde(default)]
    allow_errors: bool,
    #[serde(default)]
    allow: Vec<Permission>,
    #[serde(default)]
    inputs: Vec<Spanned<toml::Table>>,
    #[serde(default, rename = "assert")]
    assertions: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Assertion {
    name: Option<String>,
    sql: Option<String>,
    #[serde(default)]
    allow_missing: bool,
    always: Option<String>,
    eventually: Option<String>,
    reaches: Option<String>,
    from_frame: Option<i32>,
}

pub(crate) struct Scenario {
    name: String,
    file: File,
    timed_inputs: Vec<TimedInput>,
    secrets: ScenarioSecrets,
}

pub(crate) struct ScenarioOutcome {
    pub(crate) clip_id: String,
    pub(crate) failures: Vec<ScenarioFailure>,
    pub(crate) notes: Vec<String>,
    /// How the game ended, if that was early.
    pub(crate) ending: Option<ErrorCode>,
    /// The state of each assertion that the game itself tests.
    pub(crate) statuses: Vec<ConditionStatus>,
}

impl Scenario {
    pub(crate) fn load(path: &Path, project: &Project) -> Result<Self> {
        let text = fs::read_to_string(path).map_err(Error::io(path))?;
        let mistake = |cause: String| Error::new(ErrorCode::InvalidFile, cause.trim_end());
        let file: File = toml::from_str(&text).map_err(|cause| mistake(cause.to_string()))?;
        if file.frames.get() > MAX_FRAMES {
            return Err(Error::new(ErrorCode::LimitExceeded, format!("`frames` is more than {MAX_FRAMES}.")));
        }
        window_size(&file.window_size)?;
        if file.fps.is_some_and(|fps| !(1..=MAX_FPS).contains(&fps)) {
            return Err(mistake(format!("`fps` is not from 1 to {MAX_FPS}.")));
        }
        if !file.frame_lengths.is_sorted_by_key(|(process_frame, _)| *process_frame) {
            return Err(mistake("`frame_lengths` is not in the order of its process frames.".into()));
        }
        if file.frame_lengths.iter().any(|(_, usec)| *usec > MAX_FRAME_USEC) {
            return Err(mistake(format!("`frame_lengths` has a frame of more than {MAX_FRAME_USEC} microseconds.")));
        }
        if let Some(why) = file.assertions.iter().find_map(|assertion| assertion.mistake(file.frames.get() as i32)) {
            return Err(mistake(why.into()));
        }
        if !file.player.is_empty() && file.assertions.iter().all(|assertion| assertion.reaches.is_none()) {
            return Err(mistake("`player` is only for an assertion with `reaches`.".into()));
        }
        let (mut secrets, store) = (ScenarioSecrets::default(), Store::of(&project.state));
        let timed_input = |entry: &Spanned<toml::Table>| {
            let mut filled = serde_json::to_value(entry.get_ref()).map_err(Error::invalid)?;
            let parsed = secrets.fill(&mut filled, &store).and_then(|()| timed_input(filled, file.frames.get() as i32));
            parsed.map_err(|error| {
                let line = text[..entry.span().start].matches('\n').count() + 1;
                mistake(format!("Line {line}: {}", secrets.mask(&error.message))).suggest(error.suggestion)
            })
        };
        let timed_inputs = file.inputs.iter().map(timed_input).collect::<Result<_>>()?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(SUFFIX).into();
        Ok(Self { name, file, timed_inputs, secrets })
    }

    pub(crate) fn last_frame(&self) -> i32 {
        self.file.frames.get() as i32
    }

    /// Runs the scenario headless and without saved data, so that it behaves the same on any machine.
    pub(crate) async fn run(self, games: &CallGames<'_>, clips: Clips<'_>) -> Result<ScenarioOutcome> {
        self.run_with_probes(games, clips, None).await
    }

    pub(crate) async fn run_with_probes(
        self,
        games: &CallGames<'_>,
        clips: Clips<'_>,
        probes: Option<ProbeFiles>,
    ) -> Result<ScenarioOutcome> {
        let (last_frame, window_size) = (self.last_frame(), window_size(&self.file.window_size)?);
        let File { scene, seed, args, fps, game_clock, virtual_screen, .. } = self.file;
        let virtual_screen = virtual_screen.unwrap_or(true);
        let allow = self.file.allow.into_iter().map(i32::from).collect();
        let mode = Some(Mode::Scenario(launch::Scenario { game_clock, virtual_screen, allow, probes }));
        let launch = Launch { scene, seed, args, fps, window_size, mode, ..Launch::default() };
        let File { player, allow_errors, assertions, .. } = self.file;
        let lengths = self.file.frame_lengths.iter().map(|&(process_frame, usec)| FrameLength { process_frame, usec });
        let played = PlaybackRequest { timed_inputs: self.timed_inputs, frame_lengths: lengths.collect() };
        let mut playback = Playback::begin(games, launch, played).await?;
        let conditions: Vec<_> = assertions.iter().filter_map(Assertion::condition).collect();
        let is_watched = !conditions.is_empty();
        let needs_player = assertions.iter().any(|assertion| assertion.reaches.is_some());
        let sources = Sources::current(games.project()?);
        let select = move || Ok(ProjectFacts::of(&Index::new(sources.game_files())).player_selector(&player));
        let player = if needs_player { Some(blocking(select).await?) } else { None };
        playback.game.ask_if(Some(StartMonitorRequest { player, conditions }).filter(|_| is_watched)).await?;
        let clip_id = playback.record(clips, &self.name, 1, last_frame).await?;
        let ending = playback.ending.as_ref().map(Error::code);
        let last_report = Some(PlayMovesRequest::default()).filter(|_| is_watched && ending.is_none());
        let statuses = playback.game.ask_if(last_report).await?.statuses;
        playback.end().await?;
        let plain = |name: &str, message: String| failure(name, message, Table::default());
        let mut failures: Vec<_> =
            playback.failed_inputs.drain(..).map(|message| plain("inputs", self.secrets.mask(&message))).collect();
        failures.extend(playback.ending.take().map(|ending| plain("frames", ending.message)));
        let mut notes = std::mem::take(&mut playback.notes);
        read(clips.open(&clip_id).await?, move |clip| {
            let errors = clip.table(sql::REPLAY_ERRORS, &[])?;
            if !allow_errors && !errors.rows.is_empty() {
                let message = "The game logged errors; `allow_errors = true` lets them pass.";
                failures.push(failure("errors", message.into(), errors));
            }
            let mut seen = statuses.iter();
            for (assertion, number) in assertions.iter().zip(1..) {
                let name = assertion.name.clone().unwrap_or(format!("assertion {number}"));
                failures.extend(match assertion.condition() {
                    Some(condition) => conditions::judge(&condition, seen.next()).map(|message| plain(&name, message)),
                    None => assertion
                        .judge(clip, &name, &mut notes)
                        .unwrap_or_else(|error| Some(plain(&name, error.message))),
                });
            }
            Ok(ScenarioOutcome { clip_id, failures, notes, ending, statuses })
        })
        .await
    }
}

impl Assertion {
    fn mistake(&self, last_frame: i32) -> Option<&'static str> {
        let forms = [&self.sql, &self.always, &self.eventually, &self.reaches];
        Some(if forms.into_iter().flatten().count() != 1 {
            "An assertion has just one of `sql`, `always`, `eventually` and `reaches`."
        } else if self.sql.is_some() && self.from_frame.is_some() {
            "`from_frame` does not go with `sql`, which can name its frames."
        } else if self.sql.is_none() && self.allow_missing {
            "`allow_missing` goes with `sql` alone."
        } else if self.from_frame.is_some_and(|frame| !(1..=last_frame).contains(&frame)) {
            "`from_frame` is not from 1 to `frames`."
        } else {
            return None;
        })
    }

    fn condition(&self) -> Option<Condition> {
        let truth = self.eventually.clone().map(Test::BecomesTrue);
        let test = truth.or(self.always.clone().map(Test::BecomesFalse)).or(self.reaches.clone().map(Test::Node))?;
        Some(Condition { test: Some(test), from_frame: self.from_frame.unwrap_or(0), ..Condition::default() })
    }

    fn judge(&self, clip: &Reader, name: &str, notes: &mut Vec<String>) -> Result<Option<ScenarioFailure>> {
        let query = self.sql.as_deref().unwrap_or_default();
        let outcome = check(clip, name, query)?;
        let unknown_names = if self.allow_missing { Vec::new() } else { unknown_names(clip, query)? };
        if outcome.is_some() || unknown_names.is_empty() {
            notes.extend(unknown_names);
            return Ok(outcome);
        }
        let message =
            format!("{} If it is meant never to appear, add `allow_missing = true`.", unknown_names.join(" "));
        Ok(Some(failure(name, message, Table::default())))
    }
}

fn timed_input(entry: Value, last_frame: i32) -> Result<TimedInput> {
    let mut entry: Map<String, Value> = serde_json::from_value(entry).map_err(Error::invalid)?;
    let frame = entry.shift_remove("frame").and_then(|frame| i32::try_from(frame.as_i64()?).ok());
    let frame = frame
        .filter(|frame| (FIRST_INPUT_FRAME..=last_frame).contains(frame))
        .ok_or_else(|| Error::invalid(format!("An input needs a `frame` from {FIRST_INPUT_FRAME} to {last_frame}.")))?;
    let what = match (entry.get("event"), entry.get("spatial_action")) {
        _ if entry.contains_key(PASTE) => match &entry[PASTE] {
            Value::String(text) if entry.len() == 1 => What::Event(format!("{PASTE}:{text}")),
            _ => return Err(Error::invalid("`paste` is a string, alone beside `frame`.")),
        },
        (None, None) => {
            What::Gesture(decode(&json::parse("Gesture", entry, &["event", "spatial_action"])?.encode_to_vec())?)
        }
        (Some(Value::String(text)), _) if entry.len() == 1 => What::Event(text.clone()),
        (_, Some(Value::Object(arguments))) if entry.len() == 1 => {
            let invocation = Invocation::resolve("spatial_action", arguments.clone())?;
            if invocation.action.place != Place::Game {
                let action = invocation.action.name;
                return Err(Error::invalid(format!("A scenario runs by itself, and so cannot {action}.")));
            }
            What::Action(Request { id: 0, method: invocation.action.method.into(), body: invocation.request()? })
        }
        _ => {
            return Err(Error::invalid("`event` is a string and `spatial_action` a table, each alone beside `frame`."));
        }
    };
    Ok(TimedInput { frame, what: Some(what), process_frame: None, queued: true })
}
