//! Opens clips for a question, after filling the gaps that it needs.

use std::path::PathBuf;
use std::sync::Arc;

use theatre_clips::{Frames, Info, LiveFile, Need, Reader};
use theatre_schema::{Error, Result};

use super::results::gap_warnings;
use super::{Clips, Located};
use crate::filling::{Target, Waited};
use crate::work::blocking;

/// One of the clips of a question.
struct Side {
    clip: Located,
    /// Whether no further fill is to be tried.
    is_settled: bool,
    /// Why the gaps that the question needs were not filled.
    unfilled: Option<String>,
}

impl Clips<'_> {
    /// Opens a clip with all of its gaps filled. `clip_id` may be `live`. An empty one means the newest clip, or the
    /// running game if there are no clips.
    pub(crate) async fn open(self, clip_id: &str) -> Result<Reader> {
        self.open_for(clip_id, Need::EVERYTHING).await
    }

    /// Opens a clip, and first fills its gaps if one of them is in the way.
    pub(crate) async fn open_for(self, clip_id: &str, need: Need) -> Result<Reader> {
        self.open_with_trace(clip_id, "", None, need).await
    }

    /// Opens a clip as it is, and attaches a second one as `other` unless `other_id` is empty.
    pub(crate) async fn open_with_other(self, clip_id: &str, other_id: &str) -> Result<Reader> {
        self.open_with_trace(clip_id, other_id, None, Need::Nothing).await
    }

    /// Opens a clip, attaches a second one as `other` unless `other_id` is empty, and attaches a trace as `trace`.
    pub(crate) async fn open_with_trace(
        self,
        clip_id: &str,
        other_id: &str,
        trace: Option<PathBuf>,
        need: Need,
    ) -> Result<Reader> {
        let mut sides = Vec::new();
        for id in [clip_id].into_iter().chain(Some(other_id).filter(|id| !id.is_empty())) {
            sides.push(Side { clip: self.locate(id).await?, is_settled: false, unfilled: None });
        }
        if sides.get(1).is_some_and(|other| other.clip.path == sides[0].clip.path) {
            return Err(Error::invalid("`other_clip_id` names the same clip as `clip_id`.").suggest("Name two clips."));
        }
        loop {
            let (reader, lacking) = self.open_as_they_are(&sides, trace.clone(), need.clone()).await?;
            let next = sides
                .iter_mut()
                .zip(lacking)
                .find_map(|(side, info)| Some((side, info?)).filter(|it| !it.0.is_settled));
            let Some((side, Info { game_id, first_frame, last_frame, .. })) = next else { return Ok(reader) };
            // Windows cannot replace a file that is open.
            drop(reader);
            let live = side.clip.live.as_ref().map(|live| live.file.clone());
            let target = Target { path: side.clip.path.clone(), game_id, frames: (first_frame, last_frame), live };
            (side.is_settled, side.unfilled) = match self.fills.wait(&target, self.progress).await? {
                Waited::Done => (true, None),
                Waited::Unfilled(reason) => (true, Some(reason)),
                // A game that goes on playing has new gaps after every fill.
                Waited::ForAnother if target.live.is_some() && self.games.all.is_any_playing().await => {
                    (true, Some("The game played these frames while the earlier ones were being filled.".into()))
                }
                Waited::ForAnother => (false, None),
            };
        }
    }

    /// The file from which a saved clip is read, and the gaps that it has, as sentences.
    pub(crate) async fn filled_file(self, clip: PathBuf) -> Result<(PathBuf, Vec<String>)> {
        let reader = self.open(&clip.display().to_string()).await?;
        let warnings = blocking(move || gap_warnings(&reader)).await?;
        Ok((self.fills.all.copy_of(&clip).unwrap_or(clip), warnings))
    }

    /// Also returns, for each side, its description if it has a gap that the question needs and a replay may fill.
    async fn open_as_they_are(
        self,
        sides: &[Side],
        trace: Option<PathBuf>,
        need: Need,
    ) -> Result<(Reader, Vec<Option<Info>>)> {
        let (cores, mut paths, mut live_files) = (self.cores().await, Vec::new(), Vec::<Arc<LiveFile>>::new());
        for Side { clip, .. } in sides {
            paths.push(match &clip.live {
                Some(live) => {
                    let file = self.live.with_filled_frames(&self.games.project()?.state, live, cores).await?;
                    live_files.push(file.clone());
                    file.path().into()
                }
                None => self.fills.all.copy_of(&clip.path).unwrap_or(clip.path.clone()),
            });
        }
        let Side { clip: main, unfilled, .. } = &sides[0];
        let (named, problem, unfilled) = (main.path.clone(), main.problem.clone(), unfilled.clone());
        let other_unfilled = sides.get(1).and_then(|other| other.unfilled.clone());
        blocking(move || {
            let other = paths.get(1).map(PathBuf::as_path);
            let mut reader = Reader::open(&paths[0], other, trace.as_deref(), live_files, cores)?;
            reader.name_after(&named);
            reader.problems.extend(problem.map(|problem| problem.to_string()));
            reader.unfilled = unfilled;
            let mut lacking = Vec::new();
            for of_other in [false, true].into_iter().take(paths.len()) {
                lacking.push(check_gaps(&mut reader, &need, of_other, other_unfilled.as_deref())?);
            }
            Ok((reader, lacking))
        })
        .await
    }
}

/// Notes in `reader` which gaps concern the question, and returns the clip's description if one of them may be filled.
fn check_gaps(reader: &mut Reader, need: &Need, of_other: bool, other_unfilled: Option<&str>) -> Result<Option<Info>> {
    let mut gaps = if matches!(need, Need::Nothing) { Vec::new() } else { reader.sampling_gaps(of_other)? };
    // Reading a query takes time, which a clip with no gaps does not need.
    let needed: Vec<Frames> = if gaps.is_empty() { Vec::new() } else { need.frames(reader, of_other)? };
    gaps.retain(|gap| needed.iter().any(|(first, last)| gap.frame <= *last && gap.end_frame >= *first));
    if !of_other {
        reader.reads_gaps = !gaps.is_empty();
    } else if let Some((first, last)) = gaps.first().zip(gaps.last()) {
        let why = last.unfilled.as_deref().or(other_unfilled).unwrap_or_default();
        let problem = format!("The other clip has gaps in frames {} to {}. {why}", first.frame, last.end_frame);
        reader.problems.push(problem.trim_end().into());
    }
    if !gaps.iter().any(|gap| gap.is_fillable) {
        return Ok(None);
    }
    let info = if of_other { reader.one("FROM other.clip", &[])? } else { reader.info.clone() };
    Ok(Some(info).filter(Info::can_be_filled))
}
