//! Records what a run takes from outside besides its input, such as clocks and seeds, and gives it back in a replay.

mod checksums;
mod draws;
mod engine_random;
mod engine_work;
mod hover;
mod notifiers;
mod outside;
mod picking;
mod playback;
pub(crate) mod pointer;
mod random;
mod random_checkpoints;
mod recorded_signals;
mod screen;
mod script_calls;
mod scripts;
mod signal_sources;
mod sounds;
mod stand_ins;
mod tape;
mod threads;
mod virtual_window;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use godot::classes::{ClassDb, Os, SceneTree};
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_gdscript::Index;
use theatre_instrument::{Passes, sources};
use theatre_schema::{ClipRow, Launch, ReplayPlan, Sightings, TimedInput, decode};
use theatre_storage::id::new_id;
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::{Folder, Listing, Store};

pub(crate) use self::draws::draw_without_signals;
use self::engine_work::EngineWork;
pub(crate) use self::engine_work::unfinished_engine_work;
use self::outside::OutsideReads;
pub(crate) use self::outside::{finish_outside_reads, note_interference, pending_requests, running_programs};
pub(crate) use self::random::randomized;
use self::recorded_signals::RecordedSignals;
pub(crate) use self::script_calls::was_made_by_the_game;
use self::scripts::Scripts;
pub(crate) use self::scripts::listen_for_bypasses;
pub(crate) use self::sounds::prepare_sounds_for;
pub(crate) use self::stand_ins::stand_in_factory;
pub(crate) use self::tape::{flush, leave_tape, note_frame_length, tape_mismatch, taped_frame_length, without_taping};
use self::threads::Threads;
pub(crate) use self::threads::unfinished_jobs;
use crate::{clock, fixed_step, isolation, startup};

/// What a run starts from. It is prepared before the game's first script is loaded.
pub(crate) struct InitialConditions {
    /// The columns of the table `clip` that a replay needs in order to start in the same way.
    pub(crate) clip: ClipRow,
    pub(crate) timed_inputs: Vec<TimedInput>,
    /// Where the run that this game replays had its objects.
    pub(crate) sightings: Option<Sightings>,
    /// The paths of all the project's files.
    pub(crate) files: Vec<String>,
    scripts: Scripts,
    threads: Option<Threads>,
    engine_work: Option<EngineWork>,
    outside: OutsideReads,
    starts_frozen: bool,
    is_launched: bool,
    may_skip_sounds: bool,
}

/// Records or plays the tape until this value is dropped.
pub(crate) struct Replay {
    scripts: Scripts,
    threads: Option<Threads>,
    outside: OutsideReads,
    signals: RecordedSignals,
    /// It is absent if the scripts are not adapted.
    engine_work: Option<EngineWork>,
}

impl InitialConditions {
    pub(crate) fn prepare(launch: Option<&Launch>, state: &StateDir, recorder: &Recorder, is_recorded: bool) -> Self {
        let replay = launch.and_then(Launch::replay);
        let seed = launch.map_or_else(|| fastrand::u32(..).into(), |launch| launch.seed);
        let mut plan = replay.map(|replay| read_plan(replay.plan.as_ref()));
        let mut clip = ClipRow { seed: Some(seed), reseeds_from_global: true, ..ClipRow::default() };
        clip.game_id = launch.map_or_else(|| new_id("game"), |launch| launch.id.clone());
        let timed_inputs = plan.as_mut().map(|plan| std::mem::take(&mut plan.timed_inputs)).unwrap_or_default();
        let sightings = plan.as_mut().and_then(|plan| plan.sightings.take());
        (clip.object_ids_from, clip.first_own_object_id) =
            sightings.as_ref().map(|it| (it.clip_id.clone(), it.first_own_id)).unzip();
        checksums::start(launch, plan.as_mut().and_then(|plan| plan.checksums.take()), recorder);

        let store = Store::of(state);
        let is_wanted = is_recorded || launch.is_some();
        let mut listing = Listing::default();
        if is_wanted {
            let known = replay.map(|replay| Ok((replay.code.clone(), store.listing(&replay.code)?)));
            match known.unwrap_or_else(|| store.keep(Folder::Project, &startup::own_project(launch))) {
                Ok((digest, kept)) => (clip.code, listing) = (Some(digest), kept),
                Err(cause) => clip.replay_doubts.push(format!("Its code could not be kept: {cause}.")),
            }
        }
        clip.saved_data = replay.and_then(|replay| replay.saved_data.clone());
        if is_recorded && clip.saved_data.is_none() {
            let saves = PathBuf::from(Os::singleton().get_user_data_dir().to_string());
            let project_saves = launch.and_then(|launch| launch.isolation.as_ref()?.project_saves.as_ref());
            let joined =
                |(digest, _): (String, _)| project_saves.map_or(Ok(digest.clone()), |it| store.join(&digest, it));
            match store.keep(Folder::Saves, &saves).and_then(joined) {
                Ok(digest) => clip.saved_data = Some(digest),
                Err(cause) => clip.replay_doubts.push(format!("Its user:// could not be kept, since {cause}.")),
            }
        }
        // A sweep that fails only leaves unneeded files behind, and the next run tries again.
        let swept = Store::of(state);
        let _ = thread::Builder::new().name("theatre-sweep".into()).spawn(move || swept.sweep());

        let (guards, has_game_clock) = (isolation::guards(launch), launch.is_some_and(Launch::has_game_clock));
        clip.scripts_adapted =
            clip.code.is_some() && (has_game_clock || startup::project_setting("replay/adapt_scripts").unwrap_or(true));
        let code: Vec<_> = listing.code().filter_map(scripts::read).collect();
        let taped_sources = plan.as_ref().map(tape::decode_sources).unwrap_or_default();
        let plays_old_tape = taped_sources.iter().any(|source| sources::is_old_tape_source(*source));
        let follows_threads = threads::can_follow(plan.as_ref());
        // Binary scenes and C# are not searched.
        let has_unread_code = listing.0.keys().any(|path| path.ends_with(".scn") || path.ends_with(".cs"));
        let random_checkpoints = has_unread_code
            || code.iter().any(|(_, text)| text.contains("GPUParticles") || text.contains("particles_create"));
        if random_checkpoints {
            random_checkpoints::open();
        }
        let may_skip_sounds =
            !code.is_empty() && !has_unread_code && !code.iter().any(|(_, text)| sounds::reads_position(text));
        let passes = Passes {
            recording: clip.scripts_adapted,
            plays_old_tape,
            random_checkpoints,
            follows_threads,
            guards,
            probes: None,
        };
        let scripts = Scripts::rewrite(&code, launch, passes, &store, &mut clip);
        if guards.are_only_barrier() && (clip.code.is_none() || scripts.has_failed) {
            startup::refuse(&format!("cannot guard the calls of a hidden game. {}", clip.replay_doubts.join(" ")));
        }
        let has_readings = clip.scripts_adapted && replay.is_some_and(|replay| replay.scripts_adapted);
        let starts_frozen = launch.is_some_and(Launch::starts_frozen);
        let threads = (follows_threads && clip.scripts_adapted)
            .then(|| Threads::new(recorder, plan.as_ref(), starts_frozen, has_game_clock));
        outside::open(launch, state, recorder, is_recorded.then(|| clip.game_id.clone()), plan.as_ref());
        tape::open(recorder, plan, taped_sources, has_readings, has_game_clock);
        tape::with_tape(|tape| tape.written.follows_tasks = threads.is_some());
        let outside = OutsideReads::begin();
        random::open(seed, launch.is_none() && startup::have_scripts_run());
        let files = listing.0.keys().cloned().collect();
        pointer::open(launch.is_some());
        virtual_window::open(launch);
        let engine_work = clip.scripts_adapted.then(|| EngineWork::open(recorder, starts_frozen, &code));
        Self {
            clip,
            timed_inputs,
            sightings,
            files,
            scripts,
            threads,
            engine_work,
            outside,
            starts_frozen,
            is_launched: launch.is_some(),
            may_skip_sounds,
        }
    }

    /// Whether nothing is known that would keep the run from replaying.
    pub(crate) fn is_replayable(&self) -> bool {
        let has_csharp =
            ClassDb::singleton().class_exists("CSharpScript") && self.files.iter().any(|path| path.ends_with(".cs"));
        self.clip.replay_doubts.is_empty() && self.clip.scripts_adapted && fixed_step::fps().is_some() && !has_csharp
    }

    /// The project's scripts as they were written.
    pub(crate) fn script_index(&self) -> Arc<Index> {
        self.scripts.index.clone()
    }

    /// Call this when the first scenes have been instantiated, before they enter the tree.
    pub(crate) fn start(self, tree: &Gd<SceneTree>, headless: bool) -> Replay {
        // Saved scenarios rely on this: in a launched game that calls `randomize()`, the seed starts over here.
        random::begin_run(self.is_launched && self.scripts.randomizes);
        tape::advance();
        stand_ins::open();
        let signals = RecordedSignals::listen(tree, headless, self.starts_frozen, self.may_skip_sounds);
        self.threads.iter().for_each(|threads| threads.listen(tree));
        self.engine_work.iter().for_each(|work| work.listen(tree));
        picking::listen(tree, headless);
        hover::listen(tree, headless);
        scripts::follow_reloads(tree);
        self.outside.listen(tree);
        Replay {
            scripts: self.scripts,
            outside: self.outside,
            threads: self.threads,
            signals,
            engine_work: self.engine_work,
        }
    }
}

impl Replay {
    /// Call this before the frame is sampled.
    pub(crate) fn frame_ended(&mut self) {
        // A window has drawn by now, so the tasks' log of this frame includes what the signals of drawing have caused.
        self.signals.frame_ended();
        self.threads.iter().for_each(Threads::frame_ended);
        if let Some(engine_work) = &self.engine_work {
            random::frame_ended();
            engine_work.frame_ended();
        }
        self.outside.frame_ended();
        flush();
        clock::count_process_frame();
        tape::advance();
        scripts::frame_ended();
    }

    /// `is_frozen` is true for the frames of a step.
    pub(crate) fn frame_begins(&self, is_frozen: bool) {
        sounds::resume();
        sounds::follow_game_time(is_frozen);
        pointer::frame_begins(is_frozen);
        self.threads.iter().for_each(|threads| threads.frame_begins(is_frozen));
        engine_work::set_stepped(is_frozen);
    }

    pub(crate) fn while_frozen(&self) {
        sounds::follow_game_time(true);
        sounds::pause();
        pointer::while_frozen();
    }

    pub(crate) fn request_arrived(&self) {
        sounds::resume();
    }

    pub(crate) fn unadapted_scripts(&self) -> Vec<String> {
        self.scripts.unadapted.clone()
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        flush();
        tape::close();
        stand_ins::close();
    }
}

/// Takes the changes that the game has made to its virtual window's size and to its pointer, of which a window would now
/// tell it. A tape's run was told too, so its input log has those events already.
pub(crate) fn take_window_changes() -> (Option<Vector2i>, bool) {
    let changes = (virtual_window::take_requested_size(), pointer::take_warp());
    if tape::is_playing_tape() { (None, false) } else { changes }
}

fn read_plan(file: &Path) -> ReplayPlan {
    let plan = fs::read(file).map_err(|cause| cause.to_string());
    let plan = plan.and_then(|bytes| decode(&bytes).map_err(|error| error.message));
    plan.unwrap_or_else(|cause| startup::refuse(&format!("could not read {}: {cause}", file.display())))
}
