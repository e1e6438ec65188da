//! The layout of a run's spool folder, and the framing of the records in its files.

use std::fs;
use std::path::PathBuf;

use prost::Message;
use theatre_schema::Claim;

use crate::files::list_folder;
use crate::state_dir::StateDir;

/// The version of both the spool and the clip.
pub const FORMAT_VERSION: i32 = 4;
pub const DELIBERATE: &str = "deliberate";
pub const SYSTEM: &str = "system";
pub const SILENT: &str = "silent";
/// The reason of a clip that a hidden game recorded for the call that started it.
pub const REPLAY: &str = "replay";
/// The kind of an `InputRow` that holds a row of `tape`, which shares the input log so that both keep their order.
pub const TAPE: &str = "tape";
/// The kind of an `InputRow` whose `data` is a `ChecksumRow`. It has no place in the order of the inputs.
pub const CHECKSUMS: &str = "checksums";
/// The kind of an `InputRow` that holds an agent's action.
pub const AGENT: &str = "agent";
/// The kind that a secret key or a paste has in a clip.
pub const SECRET: &str = "secret";
/// The kind that a paste has in the store. Its `data` is this word, a colon and the text.
pub const PASTE: &str = "paste";
/// This text replaces a secret in a text, and the `data` of an input that only the store has.
pub const SECRET_MASK: &str = "<secret>";

pub fn append_framed(bytes: &mut Vec<u8>, message: &impl Message) {
    let start = bytes.len();
    bytes.extend([0; 4]);
    message.encode(bytes).expect("a Vec grows as needed");
    let length = (bytes.len() - start - 4) as u32;
    bytes[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

/// Decodes the complete messages at the start of `bytes`. A crash may have cut off the last one.
pub fn read_framed<T: Message + Default>(mut bytes: &[u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        bytes = rest;
        // After a power cut a file may end in zeros.
        if body.is_empty() { None } else { T::decode(body).ok() }
    })
}

/// `.theatre/spool/<game_id>/`.
#[derive(Clone, Debug)]
pub struct SpoolDir {
    pub game_id: String,
    pub path: PathBuf,
}

impl SpoolDir {
    pub fn of(state: &StateDir, game_id: &str) -> Self {
        Self { game_id: game_id.into(), path: state.path("spool").join(game_id) }
    }

    /// Returns the folder of every run, the oldest first.
    pub fn all(state: &StateDir) -> Vec<Self> {
        let mut runs: Vec<_> = list_folder(state.path("spool"))
            .filter_map(|path| Some(Self::of(state, path.file_name()?.to_str()?)))
            .collect();
        runs.sort_by_cached_key(|run| run.header().map(|header| header.started_unix_ms));
        runs
    }

    pub fn header_file(&self) -> PathBuf {
        self.path.join("header")
    }

    pub fn header(&self) -> Option<theatre_schema::SpoolHeader> {
        Message::decode(fs::read(self.header_file()).ok()?.as_slice()).ok()
    }

    /// This file is written when the game quits normally, or once its crash has become a clip.
    pub fn end_file(&self) -> PathBuf {
        self.path.join("end")
    }

    /// This file holds `LogUpdate`s.
    pub fn log_file(&self) -> PathBuf {
        self.path.join("log")
    }

    /// This file holds every `InputRow` of the run, since a replay needs them long after the ring has wrapped.
    pub fn inputs_file(&self) -> PathBuf {
        self.path.join("inputs")
    }

    /// Whoever makes clips from this folder, or deletes it, holds a lock on this file.
    pub fn lock_file(&self) -> PathBuf {
        self.path.join("lock")
    }

    pub fn segment_file(&self, keyframe: i32) -> PathBuf {
        self.path.join(format!("{keyframe}.segment"))
    }

    /// Returns the frame of each segment's keyframe, in order.
    pub fn segments(&self) -> Vec<i32> {
        let stems = self.with_extension("segment").filter_map(|path| path.file_stem()?.to_str()?.parse().ok());
        let mut keyframes: Vec<_> = stems.collect();
        keyframes.sort_unstable();
        keyframes
    }

    pub fn claim_file(&self, clip_id: &str) -> PathBuf {
        self.path.join(format!("{clip_id}.claim"))
    }

    /// Returns the claims, the oldest first.
    pub fn claims(&self) -> Vec<Claim> {
        let read = |path: PathBuf| Claim::decode(fs::read(path).ok()?.as_slice()).ok();
        let whole = |claim: &Claim| !claim.clip_id.is_empty();
        let mut claims: Vec<_> = self.with_extension("claim").filter_map(read).filter(whole).collect();
        claims.sort_by_key(|claim| claim.created_unix_ms);
        claims
    }

    pub fn bytes(&self) -> u64 {
        list_folder(&self.path).filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    fn with_extension(&self, wanted: &'static str) -> impl Iterator<Item = PathBuf> {
        list_folder(&self.path).filter(move |path| path.extension().is_some_and(|extension| extension == wanted))
    }
}
