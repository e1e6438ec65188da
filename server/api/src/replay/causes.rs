//! Lists the possible reasons why two runs differ.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use theatre_clips::{Info, Reader, sql};
use theatre_core::lists::first_few_in_words;
use theatre_core::nondeterminism::{self, Source};
use theatre_schema::{Divergence, TapeMismatch};
use theatre_storage::spool::SpoolDir;
use theatre_storage::store::{Store, is_theatres_addon};

use super::outside_reads::edits_between;
use super::races::racing_threads;
use super::recorded::{Gaps, frame_lengths};
use crate::engine::sources;
use crate::project::Project;
use crate::sources::Sources;

const NAMED_FILES: usize = 3;
const MOST_SOURCES: usize = 3;

pub(crate) const NO_CAUSE: &str = "No cause was found. The text of the scripts was searched for threads, the network and \
    other known sources. Scripts in binary files or in packs, and what the engine does on its own threads, were not seen.";

#[derive(Deserialize)]
struct NodeScript {
    script: String,
}

/// The possible causes of the first difference between two clips, the likeliest first.
pub(super) fn causes(project: &Project, clip: &Reader, other: &Info, gaps: &Gaps, first: &Divergence) -> Vec<String> {
    let info = &clip.info;
    let mut causes = Vec::new();
    let changed = changed_files(project, info, other);
    causes.extend(changed.map(|files| format!("Changed since the source's run began: {files}.")));
    if info.scene != other.scene {
        causes.push(format!("The scenes are {} and {}.", info.scene, other.scene));
    }
    if info.seed != other.seed {
        causes.push("The runs did not have the same seed.".into());
    }
    match [info, other].map(fps_of) {
        [Some(was), Some(now)] if was != now => causes.push(format!("One ran {was} frames a second and the other {now}.")),
        [Some(_), Some(_)] => causes.extend(other_frame_lengths(clip, first.frame)),
        _ => causes.push(
            "One run had no fixed step, so `_process`, timers and tweens followed the real clock. A game gets one from the \
             editor, or with `--fixed-fps`."
                .into(),
        ),
    }
    if info.headless != other.headless && info.scripts_adapted != Some(true) {
        let [was, now] = [info, other].map(|run| if run.headless { "headless" } else { "in a window" });
        causes.push(format!("One ran {was} and the other {now}, which changes visibility notifiers and the mouse."));
    }
    if info.godot_version != other.godot_version {
        causes.push(format!("Godot was {} and is {}.", info.godot_version, other.godot_version));
    }
    causes.extend(gaps.inputs.map(|frame| format!("The source clip lacks its input from frame {frame} on.")));
    let doubts = info.replay_doubts.iter().flatten();
    causes.extend(doubts.map(|doubt| format!("The recorded run may not be repeatable: {doubt}")));
    if causes.is_empty() {
        let edited = edited_meanwhile(project, info);
        causes.extend(edited.map(|files| format!("These files were edited while the recorded game ran: {files}.")));
        let races = racing_threads(clip, first);
        let follows_threads = races.is_some();
        let races = races.unwrap_or_default();
        causes.extend(races.likely);
        causes.extend(unrepeatable_code(project, clip, other, first, follows_threads));
        causes.extend(races.unlikely);
        causes.extend(unsearched_code(project, info));
    }
    causes
}

pub(crate) fn mismatch_cause(TapeMismatch { frame, source, place }: &TapeMismatch) -> String {
    match (source.as_str(), place.as_str()) {
        ("", _) => {
            format!("By frame {frame}, the global random generator had been called a different number of times.")
        }
        (_, "") => format!("At frame {frame}, the recorded run had asked for `{source}` more often."),
        _ => format!("At frame {frame}, {place} asked for `{source}` more often than in the recorded run."),
    }
}

/// A replay repeats the lengths of its clip's frames, but two separate runs may differ in them.
fn other_frame_lengths(clip: &Reader, last: i32) -> Option<String> {
    let lengths = |query| Some(frame_lengths(&clip.rows(query, &[("to", last.into())]).ok()?, last));
    (lengths(sql::REPLAY_TAPE)? != lengths(sql::REPLAY_OTHER_TAPE)?).then(|| {
        "The runs' frames had different lengths, so `_process`, timers and tweens got different deltas. The lengths of a \
         game that runs in real time depend on the machine."
            .into()
    })
}

fn fps_of(run: &Info) -> Option<u32> {
    run.fps.or(Some(run.tick_rate as u32).filter(|_| run.fixed_step))
}

fn changed_files(project: &Project, info: &Info, other: &Info) -> Option<String> {
    let listing = |run: &Info| Store::of(&project.state).listing(run.code.as_ref()?).ok();
    if let Some((then, now)) = listing(info).zip(listing(other)) {
        let mut changed = edits_between(project, info, other);
        changed.extend(then.changes(&now).iter().map(|path| format!("res://{path}")));
        return listed(changed.into_iter().collect());
    }
    let since = run_started_at(project, info).or_else(|| clip_saved_at(project, info))?;
    files_written(project, |time| time > since)
}

/// The files that were edited during the run. The editor makes a running game reload such files.
fn edited_meanwhile(project: &Project, info: &Info) -> Option<String> {
    let (run_started_at, clip_saved_at) = run_started_at(project, info).zip(clip_saved_at(project, info))?;
    files_written(project, |time| run_started_at < time && time < clip_saved_at)
}

fn run_started_at(project: &Project, info: &Info) -> Option<Duration> {
    Some(Duration::from_millis(SpoolDir::of(&project.state, &info.game_id).header()?.started_unix_ms as u64))
}

fn clip_saved_at(project: &Project, info: &Info) -> Option<Duration> {
    modified_at(&project.state.path("clips").join(format!("{}.duckdb", info.clip_id)))
}

fn modified_at(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

fn files_written(project: &Project, is_in_period: impl Fn(Duration) -> bool) -> Option<String> {
    let files = sources(project, &["gd", "cs", "tscn", "scn", "tres", "res", "godot"]).into_iter();
    let by_games = Store::of(&project.state).game_writes();
    let files = files.filter(|(name, _)| !by_games.covers(&project.root, name.trim_start_matches("res://")));
    listed(files.filter(|(_, path)| modified_at(path).is_some_and(&is_in_period)).map(|(name, _)| name).collect())
}

/// Names the code that may have caused the difference, but that Theatre could not search.
fn unsearched_code(project: &Project, info: &Info) -> Vec<String> {
    let mut libraries = Sources::current(project.clone()).paths(&["gdextension"]);
    libraries.retain(|path| !is_theatres_addon(path));
    let native = listed(libraries).map(|files| format!("Native code, which cannot be searched, is in {files}."));
    let is_kept = Sources::of_run(project.clone(), info.code.as_deref()).is_recorded();
    let unkept =
        (!is_kept).then(|| "The source's code is not in the store, so it may not be the code that ran now.".into());
    native.into_iter().chain(unkept).collect()
}

/// Names the places in the code that may behave differently in each run. The scripts of the differing node and of its
/// ancestors come first. An addon's script that no node used comes last, since it may be only for the editor.
fn unrepeatable_code(
    project: &Project,
    clip: &Reader,
    other: &Info,
    first: &Divergence,
    follows_threads: bool,
) -> Vec<String> {
    let near: Vec<NodeScript> =
        clip.rows(sql::REPLAY_SCRIPTS, &[("path", first.node.as_str().into())]).unwrap_or_default();
    let distance = |path: &str| near.iter().position(|near| near.script.split("::").next() == Some(path));
    let used = clip.used_scripts().unwrap_or_default();
    let rank = |path: &str| {
        let is_used = used.iter().any(|script| script.split("::").next() == Some(path));
        distance(path).unwrap_or(near.len() + usize::from(path.starts_with("res://addons/") && !is_used))
    };
    let has_same_saves = clip.info.saved_data.is_some() && clip.info.saved_data == other.saved_data;
    let has_reads = !Store::of(&project.state).outside_reads(&clip.info.game_id).is_empty();
    let mut places: BTreeMap<Source, Vec<_>> = BTreeMap::new();
    let files = Sources::of_run(project.clone(), other.code.as_deref()).game_files();
    for ((path, source), line) in nondeterminism::find(&files) {
        let is_adapted = clip.info.scripts_adapted == Some(true) && !path.ends_with(".cs");
        let is_repeatable = source.is_replayed() && is_adapted || source == Source::SavedData && has_same_saves;
        let is_followed = source == Source::GameThread && is_adapted && follows_threads;
        let is_given_back = source.is_read_from_outside() && is_adapted && has_reads;
        if !is_repeatable && !is_followed && !is_given_back {
            places.entry(source).or_default().push((rank(&path), format!("{path}:{line}")));
        }
    }
    let mut found: Vec<_> = places.into_iter().collect();
    found.iter_mut().for_each(|(_, places)| places.sort());
    found.sort_by_key(|(_, places)| places[0].0);
    let cause = |(source, places): (Source, Vec<(usize, String)>)| {
        Some(format!("{} {}.", source.wording(), listed(places.into_iter().map(|(_, place)| place).collect())?))
    };
    found.into_iter().take(MOST_SOURCES).filter_map(cause).collect()
}

pub(super) fn listed(names: Vec<String>) -> Option<String> {
    first_few_in_words(names, NAMED_FILES)
}
