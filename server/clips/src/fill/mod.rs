//! Fills the gaps of a run's clip with the state that a replay has recorded.
//!
//! The replay's file holds far more rows than the run's, so it is the one that is rewritten. It then takes the place of
//! the run's clip.

mod draft;
mod needs;
mod reconcile;
mod running;
mod splice;
mod tables;

use std::path::Path;

use serde::Deserialize;
use theatre_schema::{Error, Result};

use self::draft::Draft;
pub use self::needs::Need;
pub use self::running::{FilledFrames, FilledLive};
use crate::database::{self, Cores};
use crate::reader::{self, unreadable};
use crate::{Info, Reader};

/// The first and the last of a range of frames.
pub type Frames = (i32, i32);

/// The reasons of the gaps in which state was sampled less often or not at all.
pub const SAMPLING_GAPS: [&str; 4] = ["budget", "interval", "overrun", "lost"];
/// The user asked for `interval`, and a replay has the same limits on signals and logs as its run.
pub const FILLABLE_GAPS: [&str; 3] = ["budget", "overrun", "lost"];

/// The reasons of the gaps in which a limit cut objects or signals. A filled frame has those of the replay.
const LIMIT_GAPS: [&str; 2] = ["objects", "events"];

/// Where a replay stopped being the same as its run.
pub struct Difference {
    /// The first frame in which the two are known to differ.
    pub frame: i32,
    pub message: String,
}

/// A clip with gaps that a replay may fill.
pub struct Unfilled {
    pub info: Info,
    /// The frames that the replay has to sample.
    pub frames: Frames,
}

/// Frames in which state was not sampled in full.
#[derive(Deserialize)]
pub struct SamplingGap {
    pub frame: i32,
    pub end_frame: i32,
    /// Why a replay could not fill it.
    pub unfilled: Option<String>,
    pub is_fillable: bool,
}

impl Unfilled {
    /// Returns `None` if the clip has nothing to fill.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let connection = database::open_empty().map_err(Error::internal)?;
        database::attach(&connection, path, "listed").map_err(unreadable(path))?;
        let info: Info = reader::clip_row(&connection, "FROM listed.clip", path)?;
        if !info.can_be_filled() {
            return Ok(None);
        }
        let mut gaps: Vec<SamplingGap> = reader::run(&connection, &gaps_query("listed."), &[])?.typed()?;
        gaps.retain(|gap| gap.is_fillable);
        let gaps = gaps.first().map(|gap| gap.frame).zip(gaps.iter().map(|gap| gap.end_frame).max());
        // The replay begins and ends in complete frames, where it joins the run. In the first frame after a gap, the
        // run has an average in place of a velocity.
        let frames = gaps.map(|(first, last)| ((first - 1).max(info.first_frame), (last + 2).min(info.last_frame)));
        Ok(frames.map(|frames| Self { info, frames }))
    }
}

impl Reader {
    /// The gaps of this clip, or else of the one that is attached as `other`, in order.
    pub fn sampling_gaps(&self, of_other: bool) -> Result<Vec<SamplingGap>> {
        reader::run(&self.connection, &gaps_query(if of_other { "other." } else { "" }), &[])?.typed()
    }
}

/// Rewrites the clip `replay` into the clip `run` with its gaps filled. If the two differ, the gaps after the last
/// complete frame in which they agree stay, and give the reason.
pub fn fill_from_replay(replay: &Path, run: &Path, difference: Option<&Difference>, cores: Cores) -> Result<()> {
    rewrite(replay, run, cores, |draft| {
        if let Some(Difference { frame, message }) = difference {
            let agreed = draft.number(&format!("SELECT max(complete) FROM completeness WHERE complete < {frame}"))?;
            draft.fill_only_to(agreed.unwrap_or(0));
            draft.note_difference(message)?;
        }
        draft.trim()?;
        draft.take_ids_of_run()?;
        draft.keep_recorded_values()
    })
}

/// Rewrites a filled clip into `run`, another clip of the same run, with the frames that both hold filled.
fn fill_from_earlier_fill(filled: &Path, run: &Path, cores: Cores) -> Result<()> {
    rewrite(filled, run, cores, |draft| draft.trim())
}

fn rewrite(
    path: &Path,
    run: &Path,
    cores: Cores,
    prepare: impl FnOnce(&mut Draft) -> duckdb::Result<()>,
) -> Result<()> {
    let rewritten = Draft::open(path, run, cores).and_then(|mut draft| {
        prepare(&mut draft)?;
        draft.add_rest_of_run()?;
        draft.finish()
    });
    rewritten.map_err(Error::io(path))
}

fn gaps_query(clip: &str) -> String {
    with_reasons(include_str!("../../sql/fill/sampling_gaps.sql")).replace("{clip}", clip)
}

fn with_reasons(sql: &str) -> String {
    let list = |reasons: &[&str]| format!("('{}')", reasons.join("', '"));
    sql.replace("{sampling_gaps}", &list(&SAMPLING_GAPS))
        .replace("{fillable_gaps}", &list(&FILLABLE_GAPS))
        .replace("{state_gaps}", &list(&[&SAMPLING_GAPS[..], &LIMIT_GAPS].concat()))
}
