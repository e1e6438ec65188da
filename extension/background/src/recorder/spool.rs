//! The ring's bytes on disk, where they outlive a crash. A write that fails is tried again later.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use prost::Message;
use theatre_schema::{Claim, SpoolHeader};
use theatre_storage::owner_only::{self, write_atomically};
use theatre_storage::spool::{DELIBERATE, SpoolDir};
use theatre_storage::state_dir::StateDir;

use super::ring::Segment;
use super::run_log::RunLog;

/// Past this much growth the log file is written anew, with each entry once.
const LOG_GROWTH_BYTES: usize = 2 << 20;

pub(super) struct Spool {
    state: StateDir,
    dir: SpoolDir,
    disk_cap: u64,
    header: SpoolHeader,
    is_created: bool,
    /// The log file's size when it was last written whole, and its growth since. `None` if it must be rewritten.
    log_growth: Option<(usize, usize)>,
    inputs_bytes: usize,
    /// An open handle keeps the inputs readable after their file is deleted. A replay needs all of them.
    inputs_reader: Option<File>,
}

impl Spool {
    pub(super) fn new(state: &StateDir, game_id: &str, header: SpoolHeader, disk_cap: u64) -> Self {
        let dir = SpoolDir::of(state, game_id);
        Self {
            state: state.clone(),
            dir,
            disk_cap,
            header,
            is_created: false,
            log_growth: None,
            inputs_bytes: 0,
            inputs_reader: None,
        }
    }

    pub(super) fn create(&mut self) -> io::Result<()> {
        if !self.is_created {
            self.state.create("spool")?;
            self.clear_ended_runs();
            owner_only::create_dir_all(&self.dir.path)?;
            write_atomically(&self.dir.header_file(), &self.header.encode_to_vec())?;
            self.is_created = true;
        }
        Ok(())
    }

    pub(super) fn is_deleted(&self) -> bool {
        self.is_created && !self.dir.header_file().exists()
    }

    /// Restores the inputs after the folder has been deleted. The caller must write everything else again.
    pub(super) fn start_again(&mut self) -> io::Result<()> {
        // Without the run's lock, a server would mistake the folder for that of a crashed game.
        if !self.state.is_alive(&self.dir.game_id) {
            return Err(io::Error::other("the folder has been deleted"));
        }
        if let Some(reader) = &mut self.inputs_reader {
            let mut inputs = vec![0; self.inputs_bytes];
            reader.rewind()?;
            reader.read_exact(&mut inputs)?;
            owner_only::create_dir_all(&self.dir.path)?;
            write_atomically(&self.dir.inputs_file(), &inputs)?;
            *reader = File::open(self.dir.inputs_file())?;
        }
        (self.is_created, self.log_growth) = (false, None);
        Ok(())
    }

    pub(super) fn write_segment(&self, segment: &mut Segment) -> io::Result<()> {
        write_at(&self.dir.segment_file(segment.keyframe), segment.spooled, &segment.bytes[segment.spooled..])?;
        segment.spooled = segment.bytes.len();
        Ok(())
    }

    pub(super) fn write_claim(&self, claim: &Claim) -> io::Result<()> {
        write_atomically(&self.dir.claim_file(&claim.clip_id), &claim.encode_to_vec())
    }

    pub(super) fn write_inputs(&mut self, inputs: &mut Vec<u8>) -> io::Result<()> {
        write_at(&self.dir.inputs_file(), self.inputs_bytes, inputs)?;
        if self.inputs_reader.is_none() && !inputs.is_empty() {
            self.inputs_reader = Some(File::open(self.dir.inputs_file())?);
        }
        self.inputs_bytes += inputs.len();
        inputs.clear();
        Ok(())
    }

    pub(super) fn write_log(&mut self, run_log: &mut RunLog) -> io::Result<()> {
        let path = self.dir.log_file();
        self.log_growth = Some(match self.log_growth.take() {
            Some((base, grown)) if grown < LOG_GROWTH_BYTES => {
                let updates = run_log.updates(false);
                write_at(&path, base + grown, &updates)?;
                (base, grown + updates.len())
            }
            _ => {
                let updates = run_log.updates(true);
                write_atomically(&path, &updates)?;
                (updates.len(), 0)
            }
        });
        Ok(())
    }

    pub(super) fn write_end(&self) -> io::Result<()> {
        owner_only::create(self.dir.end_file()).map(drop)
    }

    /// Deletes the segments before the ring's that no claim needs. With no server to collect
    /// them, claims pile up, so past the disk cap the oldest that nobody asked for is given up.
    pub(super) fn prune(&self, ring_start: i32, unwritten: &[Claim]) {
        // A server that is reading them holds the lock; the next segment brings another try.
        let Some(_lock) = try_lock(&self.dir) else { return };
        let mut claims = self.dir.claims();
        if self.dir.bytes() > self.disk_cap
            && let Some(index) = claims.iter().position(|claim| claim.closed && claim.tier != DELIBERATE)
        {
            let _ = fs::remove_file(self.dir.claim_file(&claims.remove(index).clip_id));
        }
        for pair in self.dir.segments().windows(2).take_while(|pair| pair[0] < ring_start) {
            let needs = |claim: &Claim| pair[0] <= claim.last_frame && pair[1] >= claim.first_frame;
            if !claims.iter().chain(unwritten).any(needs) {
                let _ = fs::remove_file(self.dir.segment_file(pair[0]));
            }
        }
    }

    /// Keeps the run before this one, every run with a clip that someone asked for and, as far as
    /// the disk cap allows, those with a crash or another clip that no server has collected yet.
    fn clear_ended_runs(&self) {
        let ended = SpoolDir::all(&self.state).into_iter().rev().filter(|run| !self.state.is_alive(&run.game_id));
        let mut kept_bytes = 0;
        for (age, run) in ended.enumerate() {
            let claims = run.claims();
            let bytes = run.bytes();
            let of_interest = age == 0 || !claims.is_empty() || !run.end_file().exists();
            if claims.iter().any(|claim| claim.tier == DELIBERATE)
                || (of_interest && kept_bytes + bytes <= self.disk_cap)
            {
                kept_bytes += bytes;
            } else if let Some(_lock) = try_lock(&run) {
                let _ = fs::remove_dir_all(&run.path);
            }
        }
    }
}

fn try_lock(run: &SpoolDir) -> Option<File> {
    owner_only::create(run.lock_file()).ok().filter(|file| file.try_lock().is_ok())
}

/// Writes at a known offset, so that whatever a failed write left behind is overwritten.
pub(super) fn write_at(path: &Path, offset: usize, bytes: &[u8]) -> io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let mut file = owner_only::options().open(path)?;
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(bytes)
}
