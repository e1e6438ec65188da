//! Reads from a clip everything that is needed to replay its run.

use std::io::Write;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use serde::Deserialize;
use theatre_checksum::Log;
use theatre_clips::{Info, Need, Reader, sql};
use theatre_schema::launch::WindowSize;
use theatre_schema::timed_input::What;
use theatre_schema::{
    ChecksumPlan, Error, ErrorCode, KeepRequest, Launch, ReplayPlan, Result, Sightings, TapeEntry, TapeRow, TimedInput,
    decode,
};
use theatre_storage::owner_only;
use theatre_storage::spool::{AGENT, SECRET_MASK};
use theatre_storage::store::Store;

use super::ClipPair;
use crate::call_games::CallGames;
use crate::clips::{Clips, LIVE, read};
use crate::work::blocking;

pub(crate) struct RecordedRun {
    /// The id or file by which the clip can be opened again.
    pub(crate) source: String,
    pub(crate) info: Info,
    pub(crate) inputs: Vec<RecordedInput>,
    tape: Vec<RecordedTape>,
    checksums: Option<ChecksumPlan>,
    sightings: Option<Sightings>,
    /// The first frame from which the input log is incomplete.
    incomplete_from: Option<i32>,
    /// The frame of the first secret input that the store does not have.
    missing_secret_frame: Option<i32>,
    pub(super) has_secrets: bool,
}

#[derive(Deserialize)]
pub(crate) struct RecordedInput {
    pub(crate) frame: i32,
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) pressed: bool,
    pub(crate) x: Option<f64>,
    pub(crate) y: Option<f64>,
    pub(crate) strength: Option<f64>,
    pub(crate) process_frame: Option<i32>,
    queued: bool,
    sequence: i32,
    /// Whether the input came from the store's secrets, and so must not be written anywhere else.
    #[serde(skip)]
    pub(super) is_secret: bool,
    /// The event's text or the action's encoded request, in Base64.
    data: String,
}

#[derive(Deserialize)]
pub(super) struct RecordedTape {
    frame: i32,
    process_frame: i32,
    sequence: i32,
    /// An encoded `TapeEntry`, in Base64.
    data: String,
}

#[derive(Deserialize)]
pub(super) struct Gaps {
    /// The first frame from which the input log is incomplete.
    pub(super) inputs: Option<i32>,
}

impl RecordedTape {
    /// Returns `None` if the entry is damaged or masked.
    fn decoded(&self) -> Option<(Vec<u8>, TapeEntry)> {
        let data = BASE64_STANDARD.decode(&self.data).ok()?;
        decode(&data).ok().map(|entry| (data, entry))
    }
}

/// Each change of the frames' length up to frame `last`, as a process frame and microseconds.
pub(super) fn frame_lengths(tape: &[RecordedTape], last: i32) -> Vec<(i32, u32)> {
    let change = |row: &RecordedTape| Some((row.process_frame, row.decoded()?.1.frame_usec?));
    tape.iter().filter(|row| row.frame <= last).filter_map(change).collect()
}

impl RecordedInput {
    pub(crate) fn what(&self) -> Result<What> {
        let data = BASE64_STANDARD.decode(&self.data).map_err(Error::internal)?;
        Ok(if self.kind == AGENT {
            What::Action(decode(&data)?)
        } else {
            What::Event(String::from_utf8_lossy(&data).into())
        })
    }
}

impl RecordedRun {
    /// A running game is first saved as a clip, because its ring lacks the earliest inputs and keeps changing.
    pub(crate) async fn open(games: &CallGames<'_>, clips: Clips<'_>, clip_id: &str) -> Result<Self> {
        let mut source = default_source(games, clips, clip_id).await?;
        let running = if source.trim().eq_ignore_ascii_case(LIVE) {
            Some(games.selected().await?.clone())
        } else {
            let info = clips.open_for(&source, Need::Nothing).await?.info;
            if info.reason == LIVE { Some(games.by_id(&info.game_id).await?) } else { None }
        };
        if let Some(game) = running {
            source = game.ask(KeepRequest::default()).await?.clip_id;
            clips.collect_one(source.clone()).await?;
        }
        let store = Store::of(&games.project()?.state);
        read(clips.open_for(&source, Need::Nothing).await?, move |clip| Self::of(clip, source, &store)).await
    }

    /// Fills the gaps up to frame `last`, and reads the clip again, so that a replay recognises the objects in them too.
    pub(crate) async fn filled(&self, games: &CallGames<'_>, clips: Clips<'_>, last: i32) -> Result<Self> {
        clips.open_for(&self.source, Need::Range(None, Some(last))).await?;
        Self::open(games, clips, &self.source).await
    }

    /// `source` is the id or the file of `clip`.
    pub(crate) fn of(clip: &Reader, source: String, store: &Store) -> Result<Self> {
        let whole = [("to", clip.info.last_frame.into())];
        let (inputs, tape) = (clip.rows(sql::REPLAY_INPUTS, &whole)?, clip.rows(sql::REPLAY_TAPE, &whole)?);
        let incomplete_from = clip.one::<Gaps>(sql::REPLAY_GAPS, &whole)?.inputs;
        let info = clip.info.clone();
        let checksums = Log::of(clip.checksums("checksums", info.last_frame)?).plan();
        let mut recorded = Self {
            source,
            info,
            inputs,
            tape,
            checksums,
            sightings: clip.sightings()?,
            incomplete_from,
            missing_secret_frame: None,
            has_secrets: false,
        };
        recorded.restore_secrets(store);
        Ok(recorded)
    }

    /// Replaces each masked input and tape entry with the real one from the store, and drops those that the store
    /// lacks.
    fn restore_secrets(&mut self, store: &Store) {
        let (masked, mut kept) = (BASE64_STANDARD.encode(SECRET_MASK), store.secret_inputs(&self.info.game_id));
        let mut take = |sequence: i32, frame: i32| {
            let row = kept.remove(&sequence).filter(|row| row.frame == frame);
            self.has_secrets = true;
            if row.is_none() {
                self.missing_secret_frame = Some(self.missing_secret_frame.unwrap_or(frame).min(frame));
            }
            row
        };
        for input in self.inputs.iter_mut().filter(|input| input.data == masked) {
            if let Some(row) = take(input.sequence, input.frame) {
                (input.kind, input.name, input.data) = (row.kind, row.name, BASE64_STANDARD.encode(row.data));
                input.is_secret = true;
            }
        }
        for entry in self.tape.iter_mut().filter(|entry| entry.data == masked) {
            if let Some(row) = take(entry.sequence, entry.frame) {
                entry.data = BASE64_STANDARD.encode(row.data);
            }
        }
        self.inputs.retain(|input| input.data != masked);
        self.tape.retain(|entry| entry.data != masked);
    }

    /// Fails if the run received a secret, up to frame `last`, that the store does not have.
    pub(super) fn require_secrets(&self, last: i32) -> Result<()> {
        let Some(frame) = self.missing_secret_frame.filter(|frame| *frame <= last) else { return Ok(()) };
        let message = format!(
            "The run of `{}` took a secret text or the clipboard in frame {frame}. No clip holds those, and this \
            project's .theatre/store lacks them: the clip has been moved without it, or that was deleted.",
            self.info.clip_id
        );
        let earlier = if frame > 1 { format!(", or give `to_frame` {} or less", frame - 1) } else { String::new() };
        Err(Error::new(ErrorCode::Unavailable, message).suggest(format!(
            "Replay it in the project that recorded it{earlier}. `clips` and `clips_sql` still read the clip."
        )))
    }

    pub(super) fn frame_lengths(&self, last: i32) -> Vec<(i32, u32)> {
        frame_lengths(&self.tape, last)
    }

    /// Whether a replay can be compared with the run before the clip's first frame.
    pub(crate) fn has_checksums(&self) -> bool {
        self.checksums.is_some()
    }

    /// Pairs the clip with the clip of one of its replays.
    pub(crate) fn with_replay<'a>(&'a self, replay: &'a str) -> ClipPair<'a> {
        ClipPair { was: &self.source, now: replay }
    }

    /// How many reads from outside the run had logged by frame `last`.
    pub(crate) fn outside_read_count(&self, last: i32) -> usize {
        let rows = self.tape.iter().rev().filter(|row| row.frame <= last);
        rows.filter_map(RecordedTape::decoded).find_map(|(_, entry)| entry.outside_reads).unwrap_or(0) as usize
    }

    pub(crate) fn window_size(&self) -> Option<WindowSize> {
        Some(WindowSize { width: self.info.window_width?, height: self.info.window_height? })
    }

    pub(super) fn write_plan(
        &self,
        file: &Path,
        last: i32,
        is_same_code: bool,
        edited_files: Vec<String>,
    ) -> Result<()> {
        let bytes = ReplayPlan { edited_files, ..self.plan(last, is_same_code)? }.encode_to_vec();
        let written = file.parent().map(owner_only::create_dir_all).transpose().and_then(|_| owner_only::create(file));
        written.and_then(|mut created| created.write_all(&bytes)).map_err(Error::io(file))
    }

    /// Fails if the input log is incomplete up to frame `last`.
    fn plan(&self, last: i32, is_same_code: bool) -> Result<ReplayPlan> {
        let damaged = |frame: i32, what: &str| {
            let message = format!(
                "The input log of `{}` {what} from frame {frame} on, so its run cannot be replayed past that.",
                self.info.clip_id
            );
            let earlier = if frame > 1 { format!("Give `to_frame` {} or less. ", frame - 1) } else { String::new() };
            Error::new(ErrorCode::InvalidFile, message)
                .suggest(earlier + "`clips` and `clips_sql` still read the clip.")
        };
        if let Some(frame) = self.incomplete_from.filter(|frame| *frame <= last && self.info.has_tape()) {
            return Err(damaged(frame, "is missing or incomplete"));
        }
        self.require_secrets(last)?;
        let timed_input = |input: &RecordedInput| {
            let what = Some(input.what().map_err(|_| damaged(input.frame, "is damaged"))?);
            Ok(TimedInput { frame: input.frame, what, process_frame: input.process_frame, queued: input.queued })
        };
        let row = |row: &RecordedTape| {
            let (data, _) = row.decoded().ok_or_else(|| damaged(row.frame, "is damaged"))?;
            Ok(TapeRow { frame: row.frame, process_frame: row.process_frame, data, sequence: 0 })
        };
        Ok(ReplayPlan {
            timed_inputs: self.inputs.iter().map(timed_input).collect::<Result<_>>()?,
            tape: self.tape.iter().map(row).collect::<Result<_>>()?,
            last_frame: self.info.last_frame,
            is_same_code,
            checksums: self.checksums.clone(),
            sightings: self.sightings.clone(),
            game_id: self.info.game_id.clone(),
            edited_files: Vec::new(),
        })
    }

    /// Checks `to_frame`, and returns it or else the clip's last frame.
    pub(crate) fn end(&self, to_frame: Option<i32>) -> Result<i32> {
        let Info { clip_id, last_frame, .. } = &self.info;
        match to_frame {
            Some(frame) if !(1..=*last_frame).contains(&frame) => {
                Err(Error::invalid(format!("`to_frame` is {frame}, and the run of `{clip_id}` lacks it."))
                    .suggest(format!("Give 1 to {last_frame}.")))
            }
            frame => Ok(frame.unwrap_or(*last_frame)),
        }
    }
}

/// Returns `clip_id` or, if that is empty, the running game or the newest clip. The default is never a replay, because
/// after a change to the code that would only be compared with itself.
pub(crate) async fn default_source(games: &CallGames<'_>, clips: Clips<'_>, clip_id: &str) -> Result<String> {
    if !clip_id.is_empty() {
        return Ok(clip_id.into());
    }
    let runs = games.all.running()?;
    if games.all.choose(None, &runs).is_some_and(|run| !run.launch.as_ref().is_some_and(Launch::is_hidden)) {
        return Ok(LIVE.into());
    }
    clips.collect().await?;
    let library = clips.library()?;
    let clips = blocking(move || library.list()).await?.clips;
    clips.into_iter().find(|clip| clip.was_played()).map(|clip| clip.clip_id).ok_or_else(|| {
        Error::new(ErrorCode::ClipNotFound, "There is no clip to replay, and no game is running.")
            .suggest("Play first with `game` launch. `clips` save keeps the end of a game that has quit.")
    })
}
