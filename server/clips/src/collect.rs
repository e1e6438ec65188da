//! Turns the spool's claims into clips. A claim is a request to save a range of frames. Each step can be repeated, so a
//! server may be killed at any point, and a run's lock keeps two servers apart.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use prost::Message;
use theatre_schema::record::Kind;
use theatre_schema::{Claim, ClipRow, Error, ErrorCode, Record, Result, SpoolHeader};
use theatre_storage::id::new_id;
use theatre_storage::owner_only;
use theatre_storage::spool::{DELIBERATE, SYSTEM, SpoolDir, read_framed};
use theatre_storage::store::Store;
use theatre_storage::time::unix_ms;

use crate::old_formats::check_version;
use crate::write::{Writer, read_inputs, timestamp};
use crate::{Cores, Frames, Library, is_scratch_run};

#[derive(Debug, Default)]
pub struct Collected {
    /// The id and the file of each new clip that someone asked for.
    pub deliberate: Vec<(String, PathBuf)>,
    pub failures: Vec<Error>,
}

impl Library {
    /// Makes a clip of every finished claim. A run that fails keeps its claims for a retry. A scratch run is left to
    /// its own call, which names one of its clips as `wanted`.
    pub fn collect(&self, wanted: Option<&str>, cores: Cores, progress: &dyn Fn(String)) -> Collected {
        let (abandoned, mut runs) = (self.clear_scratch_runs(), SpoolDir::all(&self.state));
        let is_wanted = |run: &SpoolDir| wanted.is_some_and(|clip_id| run.claim_file(clip_id).exists());
        runs.retain(|run| {
            !abandoned.contains(&run.game_id) && (!is_scratch_run(&self.state, &run.game_id) || is_wanted(run))
        });
        let due: Vec<_> = runs.iter().filter(|run| self.has_crashed(run) || !self.due_claims(run).is_empty()).collect();
        let mut deliberate = Vec::new();
        let failures =
            due.iter().filter_map(|run| self.collect_run(run, cores, progress, &mut deliberate).err()).collect();
        if !due.is_empty() {
            self.keep_under_cap();
        }
        Collected { deliberate, failures }
    }

    /// Returns the claims that running games are still recording, each with its game's id.
    pub fn open_claims(&self) -> Vec<(String, Claim)> {
        let running = SpoolDir::all(&self.state).into_iter().filter(|run| self.state.is_alive(&run.game_id));
        let running = running.filter(|run| !is_scratch_run(&self.state, &run.game_id));
        let claims = running.flat_map(|run| run.claims().into_iter().map(move |claim| (run.game_id.clone(), claim)));
        claims.filter(|(_, claim)| !claim.closed).collect()
    }

    /// Claims the last frames of a run that has ended, and returns the id of their clip.
    pub fn claim_ending(&self, run: &SpoolDir, name: &str) -> Result<String> {
        let claim = ending(run).ok_or_else(|| {
            Error::new(ErrorCode::Unavailable, format!("Nothing of {} was recorded.", run.game_id))
                .suggest("Start the game with `game` launch.")
        })?;
        let (reason, tier) = ("exit".into(), DELIBERATE.into());
        let claim =
            Claim { clip_id: new_id("clip"), name: name.into(), reason, tier, created_unix_ms: unix_ms(), ..claim };
        write_claim(run, &claim).map(|()| claim.clip_id)
    }

    fn has_crashed(&self, run: &SpoolDir) -> bool {
        // The lock is tested first, since a game writes `end` before it releases its lock.
        !self.state.is_alive(&run.game_id) && !run.end_file().exists() && run.header_file().exists()
    }

    fn due_claims(&self, run: &SpoolDir) -> Vec<Claim> {
        let has_ended = !self.state.is_alive(&run.game_id);
        run.claims().into_iter().filter(|claim| claim.closed || has_ended).collect()
    }

    fn collect_run(
        &self,
        run: &SpoolDir,
        cores: Cores,
        progress: &dyn Fn(String),
        deliberate: &mut Vec<(String, PathBuf)>,
    ) -> Result<()> {
        let lock = owner_only::create(run.lock_file()).map_err(Error::io(run.lock_file()))?;
        lock.lock().map_err(Error::io(run.lock_file()))?;
        let header = run.header().ok_or_else(|| Error::io(run.header_file())("missing or damaged"))?;
        check_version(header.clip.as_ref().map_or(0, |clip| clip.format_version), &run.path)?;
        if self.has_crashed(run) {
            claim_crash(run)?;
        }
        for claim in self.due_claims(run) {
            if !self.file(&claim.clip_id).exists() {
                progress(format!("Saving {}", claim.clip_id));
                self.make_clip(run, &header, &claim, cores)?;
                deliberate
                    .extend((claim.tier == DELIBERATE).then(|| (claim.clip_id.clone(), self.file(&claim.clip_id))));
            }
            remove_claim(run, &claim)?;
        }
        Ok(())
    }

    fn make_clip(&self, run: &SpoolDir, header: &SpoolHeader, claim: &Claim, cores: Cores) -> Result<()> {
        let Claim { clip_id, name, reason, tier, first_frame, last_frame, .. } = claim.clone();
        let name = if name.is_empty() { reason.clone() } else { name };
        let created_at = timestamp(claim.created_unix_ms);
        let of_run = header.clip.clone().unwrap_or_default();
        let clip = ClipRow { clip_id, name, reason, tier, first_frame, last_frame, created_at, ..of_run };
        Store::of(&self.state).hold(&clip).map_err(Error::io(self.state.path("store")))?;
        self.state.create("clips").map_err(Error::io(self.folder()))?;
        let file = self.file(&claim.clip_id);
        let partial = file.with_extension("partial");
        let clear = || [&partial, &file.with_extension("partial.wal")].map(fs::remove_file);
        let _ = clear();
        let outcome = write_from_spool(run, clip, &partial, cores)
            .and_then(|frames| frames.map_or(Ok(()), |_| fs::rename(&partial, &file).map_err(Error::io(&file))));
        let _ = clear();
        outcome
    }
}

/// Writes the frames that `clip` names to a file, and returns the first and last of them that the spool had.
pub(crate) fn write_from_spool(run: &SpoolDir, clip: ClipRow, file: &Path, cores: Cores) -> Result<Option<Frames>> {
    let ClipRow { first_frame, last_frame, .. } = clip;
    let mut writer = Writer::new(clip, &read_inputs(run)?);

    let keyframes = run.segments();
    let first = keyframes.iter().rposition(|keyframe| *keyframe < first_frame).unwrap_or(0);
    let wanted = keyframes[first..].iter().take_while(|keyframe| **keyframe <= last_frame);
    // A missing segment becomes a gap. An unreadable one may be readable later, so the claim is kept.
    let mut readable = Ok(());
    let chunks = wanted
        .map(|keyframe| run.segment_file(*keyframe))
        .filter(|file| file.exists())
        .map(|file| fs::read(&file).map_err(|cause| readable = Err(Error::io(&file)(cause))).unwrap_or_default());

    writer.write(file, chunks, cores.threads()).map_err(Error::io(file)).and(readable).map(|()| writer.frames())
}

/// Claims the frames before a crash, and absorbs an open claim that an error had started. If a user's claim on the same
/// frames is still open, as after F9 and then Stop, it becomes the crash's clip and keeps its id, name and tier.
fn claim_crash(run: &SpoolDir) -> Result<()> {
    if let Some(ending) = ending(run) {
        let clip_id = run.game_id.replacen("game", "clip", 1);
        let (name, reason, tier) = ("crashed or was killed".into(), "crash".into(), SYSTEM.into());
        let mut crash = Claim { clip_id, name, reason, tier, ..ending };
        let open = run.claims().into_iter().filter(|claim| !claim.closed);
        // A replay's claim has the system tier too, but no last frame. It stays, because a call waits for its id.
        let (superseded, asked_for): (Vec<_>, Vec<_>) =
            open.partition(|claim| claim.tier == SYSTEM && claim.last_frame < i32::MAX);
        // A recording that began within the crash's window stays separate, since the user asked for fewer frames.
        let is_alike = |claim: &&Claim| claim.last_frame < i32::MAX || claim.first_frame <= crash.first_frame;
        if let Some(earliest) = asked_for.iter().filter(is_alike).min_by_key(|claim| claim.last_frame) {
            // It stays open, so that it is found again if this is interrupted.
            let Claim { clip_id, name, tier, first_frame, .. } = earliest.clone();
            crash =
                Claim { clip_id, name, tier, first_frame: first_frame.min(crash.first_frame), closed: false, ..crash };
        }
        crash.first_frame = superseded.iter().map(|open| open.first_frame).fold(crash.first_frame, i32::min);
        write_claim(run, &crash)?;
        superseded.iter().try_for_each(|open| remove_claim(run, open))?;
    }
    // The file must never be empty, since an empty one says that the game quit normally.
    write_whole(&run.end_file(), b"crashed")
}

/// Returns a claim on the frames before a run's last complete tick, if it has one.
fn ending(run: &SpoolDir) -> Option<Claim> {
    let window = run.header()?.crash_window_frames.max(1);
    run.segments().into_iter().rev().find_map(|keyframe| {
        let file = run.segment_file(keyframe);
        let bytes = fs::read(&file).ok()?;
        let ticks = read_framed::<Record>(&bytes).filter_map(|record| match record.kind? {
            Kind::Tick(tick) => tick.frame,
            _ => None,
        });
        let first_frame = (ticks.last()?.frame.saturating_sub(window - 1)).max(1);
        let written = file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        let created_unix_ms = written.as_millis() as i64;
        Some(Claim { first_frame, last_frame: i32::MAX, closed: true, created_unix_ms, ..Claim::default() })
    })
}

fn write_claim(run: &SpoolDir, claim: &Claim) -> Result<()> {
    write_whole(&run.claim_file(&claim.clip_id), &claim.encode_to_vec())
}

fn remove_claim(run: &SpoolDir, claim: &Claim) -> Result<()> {
    let file = run.claim_file(&claim.clip_id);
    fs::remove_file(&file).map_err(Error::io(file))
}

fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    owner_only::write_atomically(path, contents).map_err(Error::io(path))
}
