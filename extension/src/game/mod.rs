//! Starts and ends the extension in a game, and serves requests between its frames.

mod services;

use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};
use std::{io, thread};

use godot::classes::object::ConnectFlags;
use godot::classes::{DisplayServer, Engine, Os, SceneTree};
use godot::prelude::*;
use theatre_background::{Link, LinkOptions, Note, Recorder, tether};
use theatre_engine::logger::{self, Listening};
use theatre_schema::engine::{Job, Rpc, dispatch_game};
use theatre_schema::launch::Mode;
use theatre_schema::{ClipRow, FreezeRequest, Launch, SpoolHeader, StepRequest};
use theatre_state::matching::Matcher;
use theatre_storage::run::Role;
use theatre_storage::settings::Settings;
use theatre_storage::spool::FORMAT_VERSION;
use theatre_storage::state_dir::StateDir;
use theatre_storage::time::unix_ms;

use crate::capture::{Capture, CodeHints, Policy};
use crate::clock::Clock;
use crate::drive::{Drive, Driver, Getters};
use crate::game_keys::GameKeys;
use crate::globals::{Local, SHARED};
use crate::replay::{self, InitialConditions, Replay};
use crate::{clock, explore_events, fixed_step, isolation, observe, paths, secrets, stage, startup};

/// The longest time for which a running game serves requests before its next frame.
const SERVING_SLICE: Duration = Duration::from_millis(8);
/// A frame number that no game reaches.
const NEVER: i32 = 1 << 30;

/// The parts that are set up before the first scene is loaded, so that its parse errors are logged.
struct Prepared {
    launch: Option<Launch>,
    recorder: Recorder,
    log: Listening,
    state: StateDir,
    settings: Settings,
    initial: InitialConditions,
    wait_for_hints: Box<dyn FnOnce() -> CodeHints>,
}

struct Game {
    tree: Gd<SceneTree>,
    recorder: Recorder,
    capture: Capture,
    clock: Clock,
    drive: Drive,
    replay: Replay,
    /// How the server launched the game. It is absent if the user started it.
    launch: Option<Launch>,
    headless: bool,
    had_clients: bool,
    paused_by_user: bool,
    /// A request that freezes the game, and the user's wish to do so. Each waits for a frame that is complete.
    freezing_job: Option<Job>,
    is_user_pausing: bool,
    _log: Listening,
    link: Link,
}

pub(crate) fn prepare() {
    let launch = startup::take_launch();
    if launch.is_some() || startup::is_stage_wanted() {
        // The tie to the server is made now, because a script may hang before the first frame.
        if let Some(Err(cause)) = launch.as_ref().filter(|launch| launch.tethered).map(|_| tether()) {
            godot_warn!("This game will outlive its server: {cause}");
        }
        secrets::open();
        let recorder = Recorder::idle();
        let sink = recorder.clone();
        let log = logger::listen(move |mut line| {
            isolation::downgrade_error(&mut line);
            explore_events::logged(&line);
            sink.note(Note::Log(line));
        });
        let project = startup::own_project(launch.as_ref());
        let mut settings = Settings::load(&project).unwrap_or_else(|mistake| {
            godot_warn!("Theatre uses its default settings. {mistake}");
            Settings::default()
        });
        if launch.as_ref().is_some_and(|launch| launch.is_exploration()) {
            settings.dashcam.enabled = false;
            explore_events::open();
        }
        #[cfg(target_os = "linux")]
        if settings.dashcam.enabled {
            fixed_step::restart_with_fixed_step();
        }
        stage::open(recorder.clone(), launch.is_some());
        launch.iter().flat_map(Launch::probes).for_each(crate::probes::prepare);
        let state = StateDir::of(&project);
        secrets::remember(launch.as_ref(), &state, &project);
        launch.iter().for_each(|launch| secrets::watch_output(&state, &launch.id));
        launch.iter().for_each(|launch| isolation::enter(launch, &state));
        let initial = InitialConditions::prepare(launch.as_ref(), &state, &recorder, settings.dashcam.enabled);
        let index = initial.script_index();
        let with_inner_classes = index.scripts().filter(|script| script.source().contains("class "));
        theatre_engine::script_classes::start(with_inner_classes.map(|script| script.path().into()));
        let wait_for_hints = CodeHints::read_ahead(index);
        Local::PreparedGame.set(Prepared { launch, recorder, log, state, settings, initial, wait_for_hints });
    }
}

pub(crate) fn start() {
    if let (Some(prepared), Some(tree)) = (Local::PreparedGame.take::<Prepared>(), paths::scene_tree()) {
        if prepared.launch.is_some() {
            startup::restore_main_loop(&tree);
        }
        match Game::open(prepared, tree) {
            Ok(game) => Local::Game.set(game),
            Err(cause) => {
                stage::close();
                godot_warn!("Theatre is off, since it could not use the project's .theatre folder: {cause}");
            }
        }
    }
}

pub(crate) fn on_frame() {
    with_game(Game::between_frames);
}

fn with_game(work: fn(&mut Game)) {
    // A handler may make the engine run a frame inside it. The game is borrowed then, and `work` is skipped.
    Local::Game.with(work);
}

pub(crate) fn finish() {
    Local::PreparedGame.take::<Prepared>();
    stage::close();
    replay::finish_outside_reads();
    if let Some(mut game) = Local::Game.take::<Game>() {
        game.link.restore_run_file();
        replay::flush();
        game.recorder.finish();
        game.driver().exit();
    }
    secrets::close();
}

impl Game {
    fn open(
        Prepared { launch, recorder, log, state, settings, mut initial, wait_for_hints }: Prepared,
        tree: Gd<SceneTree>,
    ) -> io::Result<Self> {
        let matcher = initial.sightings.take().map(Matcher::new);
        theatre_engine::object_ids::start(matcher.as_ref().map_or(1, Matcher::first_own_id));
        let id = initial.clip.game_id.clone();
        // A hidden game leaves the usual port to the games that somebody watches.
        let is_hidden = launch.as_ref().is_some_and(Launch::is_hidden);
        let link = Link::open(LinkOptions {
            state: state.clone(),
            id: id.clone(),
            role: Role::Game,
            preferred_port: if is_hidden { 0 } else { startup::preferred_port(&settings) },
            launch: launch.clone(),
            recorder: Some(recorder.clone()),
        })?;
        let headless = DisplayServer::singleton().get_name() == "headless";
        let clock = Clock::new(launch.as_ref(), headless);
        let mut root = tree.get_root().ok_or(io::ErrorKind::NotFound)?;
        let window_size = startup::size_window(&root, launch.as_ref(), headless);
        let run = ClipRow {
            game_id: id,
            mode: Some(launch.as_ref().map_or("play", Launch::mode_name).into()),
            window_width: window_size.x,
            window_height: window_size.y,
            fps: fixed_step::fps().map(|fps| fps as i32),
            fixed_step: fixed_step::fps() == Some(clock::tick_rate()),
            sampled_from: match launch.as_ref().and_then(|launch| launch.mode.as_ref()) {
                Some(Mode::Exploration(_)) => NEVER,
                Some(Mode::Replay(replay)) => replay.sampled_from.max(1),
                _ => 1,
            },
            ..initial.clip.clone()
        };
        secrets::follow(&tree);
        let mut drive = Drive::new(&root, &recorder, headless, &settings.dashcam);
        drive.getters = Getters::of(initial.script_index());
        if let Err(damage) = drive.play(std::mem::take(&mut initial.timed_inputs)) {
            startup::refuse(&format!("cannot play the clip, whose input log is damaged. {}", damage.message));
        }
        isolation::guard_links(&tree);
        let hints = wait_for_hints();
        let omits_internal_children =
            launch.as_ref().and_then(Launch::replay).is_some_and(|it| it.omits_internal_children);
        let policy = Policy { is_fillable: !is_hidden && initial.is_replayable(), omits_internal_children };
        let mode = launch.as_ref().and_then(|launch| launch.mode.as_ref());
        let refuses_ids = matches!(mode, Some(Mode::Scenario(_) | Mode::Exploration(_)));
        crate::objects::start(initial.script_index(), &hints.statics, refuses_ids);
        if !headless && startup::is_stage_wanted() {
            stage::set_game_keys(GameKeys::search(startup::project_dir(), std::mem::take(&mut initial.files)));
        }
        let replay = initial.start(&tree, headless);
        // The checksums need every frame to be sampled, although the recorder keeps only the later ones.
        let has_checksums = launch.as_ref().and_then(Launch::replay).is_some_and(|replay| replay.has_checksums);
        let sampled = ClipRow { sampled_from: if has_checksums { 1 } else { run.sampled_from }, ..run.clone() };
        let capture = Capture::start(&tree, recorder.clone(), &settings, &sampled, hints, policy);
        capture.match_objects(matcher);
        // Input may come before the first frame too.
        let first_input = Callable::from_fn("Theatre", |_| with_game(|game| game.driver().run_begins()));
        root.connect_flags("ready", &first_input, ConnectFlags::ONE_SHOT);
        let game = Self {
            tree,
            recorder,
            capture,
            clock,
            drive,
            replay,
            launch,
            headless,
            had_clients: false,
            paused_by_user: false,
            freezing_job: None,
            is_user_pausing: false,
            _log: log,
            link,
        };
        game.recorder.start(state, game.spool_header(run), settings)?;
        Ok(game)
    }

    fn spool_header(&self, run: ClipRow) -> SpoolHeader {
        let engine = Engine::singleton();
        let clip = ClipRow {
            format_version: FORMAT_VERSION,
            scene: paths::scene_file(),
            godot_version: engine.get_version_info().at("string").to_string(),
            tick_rate: engine.get_physics_ticks_per_second(),
            args: Os::singleton().get_cmdline_user_args().as_slice().iter().map(GString::to_string).collect(),
            headless: self.headless,
            screen_width: observe::designed_screen_size().x,
            screen_height: observe::designed_screen_size().y,
            ..run
        };
        SpoolHeader { clip: Some(clip), started_unix_ms: unix_ms(), ..SpoolHeader::default() }
    }

    /// Blocking here is what freezes a game: unlike `SceneTree.paused`, it stops everything.
    fn between_frames(&mut self) {
        self.replay.frame_ended();
        isolation::set_frame(clock::frame() + 1);
        secrets::frame_ended();
        let step_may_end = self.driver().evaluate_step();
        self.capture.frame_ended(step_may_end);
        SHARED.is_sample_due.store(false, Release);
        self.driver().frame_ended();
        secrets::frame_recorded();
        let began = Instant::now();
        loop {
            self.recorder.beat(self.clock.frozen);
            self.follow_clients();
            let job = self.next_job();
            let idle = job.is_none();
            if !idle {
                self.replay.request_arrived();
            }
            match job {
                Some(action) if action.method.starts_with("SpatialAction.") => {
                    replay::note_interference();
                    dispatch_game(self, action);
                    self.drive.action_ended();
                }
                Some(look) => replay::without_taping(|| dispatch_game(self, look)),
                None => {}
            }
            if self.clock.time_to_next_frame().is_zero()
                && (idle || began.elapsed() > SERVING_SLICE)
                && self.driver().frame_begins()
            {
                self.replay.frame_begins(self.clock.frozen);
                self.capture.frame_begins(self.clock.stepping);
                return replay::note_frame_length(self.clock.frame_begins(replay::taped_frame_length()));
            }
            if self.clock.frozen {
                stage::while_frozen();
                self.replay.while_frozen();
                self.driver().while_frozen();
            }
        }
    }

    /// Waits for a request until the next frame is due.
    fn next_job(&mut self) -> Option<Job> {
        let wait = self.clock.time_to_next_frame();
        let job = match wait {
            // Requests wait for the first tick, because there is no state to report before it.
            _ if clock::frame() == 0 => None,
            _ if self.freezing_job.is_some() => self.freezing_job.take(),
            Duration::ZERO => self.link.inbox.try_recv().ok(),
            _ => self.link.inbox.recv_timeout(wait).ok(),
        }?;
        if ![FreezeRequest::METHOD, StepRequest::METHOD].contains(&job.method.as_str()) || self.may_freeze() {
            return Some(job);
        }
        self.freezing_job = Some(job);
        thread::sleep(self.clock.time_to_next_frame());
        None
    }

    fn may_freeze(&self) -> bool {
        self.clock.frozen || self.capture.prepare_to_freeze()
    }

    /// A launched game quits when its server ends. A game that the user started returns to their control when the last
    /// client leaves.
    fn follow_clients(&mut self) {
        let has_clients = self.link.lasting_clients() > 0;
        if self.link.is_orphaned() {
            self.leave();
        } else if self.launch.is_none() && self.had_clients && !has_clients {
            self.drive.release_all();
            self.clock.frozen = self.paused_by_user;
        }
        self.paused_by_user &= self.clock.frozen;
        self.had_clients = has_clients;
        let is_shown_frozen = self.clock.frozen || self.is_user_pausing;
        let wish = stage::exchange(self.link.port, self.link.lasting_clients(), is_shown_frozen);
        if let Some(frozen) = wish.or(self.is_user_pausing.then_some(true)) {
            self.clock.frozen = frozen && self.may_freeze();
            self.is_user_pausing = frozen && !self.clock.frozen;
            self.paused_by_user = self.clock.frozen;
        }
    }

    fn leave(&mut self) {
        self.tree.quit();
        self.driver().exit();
    }

    fn driver(&mut self) -> Driver<'_> {
        Driver { drive: &mut self.drive, clock: &mut self.clock, capture: &self.capture }
    }
}
