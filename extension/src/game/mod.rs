//! The extension in a running game: its life, and the loop that serves requests between frames.

mod services;

use std::cell::RefCell;
use std::io;
use std::time::{Duration, Instant};

use godot::classes::{DisplayServer, Engine, Os, SceneTree};
use godot::prelude::*;
use theatre_background::{Link, LinkOptions, Note, Recorder, tether};
use theatre_schema::engine::dispatch_game;
use theatre_schema::run::{Boot, Role, StateDir, new_id, unix_ms};
use theatre_schema::settings::Settings;
use theatre_schema::spool::FORMAT_VERSION;
use theatre_schema::{ClipRow, SpoolHeader};
use theatre_shared::logger::{self, Listening};

use crate::capture::Capture;
use crate::clock::Clock;
use crate::drive::{Drive, Driver, Sandbox};
use crate::{observe, paths, stage, startup};

/// The longest that a running game serves requests before it gets on with the next frame.
const SERVING_SLICE: Duration = Duration::from_millis(8);

thread_local! {
    static PREPARED: RefCell<Option<Prepared>> = const { RefCell::new(None) };
    static GAME: RefCell<Option<Game>> = const { RefCell::new(None) };
}

/// What exists before the scene is loaded, so that its parse errors are heard.
struct Prepared {
    boot: Option<Boot>,
    recorder: Recorder,
    log: Listening,
    sandbox: Option<Sandbox>,
    seed: i64,
}

struct Game {
    tree: Gd<SceneTree>,
    recorder: Recorder,
    capture: Capture,
    clock: Clock,
    drive: Drive,
    /// Absent in a game that the user started.
    boot: Option<Boot>,
    headless: bool,
    had_clients: bool,
    paused_by_user: bool,
    _log: Listening,
    link: Link,
    _sandbox: Option<Sandbox>,
}

pub(crate) fn prepare() {
    let boot = startup::take_boot();
    if boot.is_some() || startup::is_stage_wanted() {
        // Now, since a script may hang before the first frame.
        if let Some(Err(cause)) = boot.as_ref().filter(|boot| boot.tethered).map(|_| tether()) {
            godot_warn!("This game will outlive its server: {cause}");
        }
        let recorder = Recorder::idle();
        let sink = recorder.clone();
        let log = logger::listen(move |line| sink.note(Note::Log(line)));
        stage::open(recorder.clone(), boot.is_some());
        let sandbox = boot.as_ref().and_then(|boot| Sandbox::enter(boot.user_data));
        let seed = boot.as_ref().map_or_else(startup::seed_anew, |boot| boot.seed);
        PREPARED.set(Some(Prepared { boot, recorder, log, sandbox, seed }));
    }
}

pub(crate) fn start() {
    if let (Some(prepared), Some(tree)) = (PREPARED.take(), paths::scene_tree()) {
        match Game::open(prepared, tree) {
            Ok(game) => GAME.set(Some(game)),
            Err(cause) => {
                stage::close();
                godot_warn!("Theatre is off, since it could not use the project's .theatre folder: {cause}");
            }
        }
    }
}

pub(crate) fn on_frame() {
    // A handler may make the engine run a frame inside it.
    GAME.with(|game| game.try_borrow_mut().ok().and_then(|mut game| game.as_mut().map(Game::between_frames)));
}

pub(crate) fn finish() {
    PREPARED.take();
    stage::close();
    if let Some(mut game) = GAME.take() {
        game.link.restore_run_file();
        game.recorder.finish();
        game.driver().exit();
    }
}

impl Game {
    fn open(
        Prepared { boot, recorder, log, sandbox: _sandbox, seed }: Prepared,
        tree: Gd<SceneTree>,
    ) -> io::Result<Self> {
        let project = startup::project_dir();
        let settings = Settings::load(&project).unwrap_or_else(|mistake| {
            godot_warn!("Theatre uses its default settings. {mistake}");
            Settings::default()
        });
        let state = StateDir::of(&project);
        let id = boot.as_ref().map_or_else(|| new_id("game"), |boot| boot.id.clone());
        let link = Link::open(LinkOptions {
            state: state.clone(),
            id: id.clone(),
            role: Role::Game,
            preferred_port: startup::preferred_port(&settings),
            boot: boot.clone(),
            recorder: Some(recorder.clone()),
        })?;
        let headless = DisplayServer::singleton().get_name() == "headless";
        let clock = Clock::new(boot.as_ref(), headless);
        let capture = Capture::start(&tree, recorder.clone(), &settings, boot.is_some());
        let root = tree.get_root().ok_or(io::ErrorKind::NotFound)?;
        let drive = Drive::new(&root, &recorder, headless, &settings.dashcam);
        let game = Self {
            tree,
            recorder,
            capture,
            clock,
            drive,
            boot,
            headless,
            had_clients: false,
            paused_by_user: false,
            _log: log,
            link,
            _sandbox,
        };
        game.recorder.start(state, game.spool_header(id, seed), settings)?;
        Ok(game)
    }

    fn spool_header(&self, game_id: String, seed: i64) -> SpoolHeader {
        let engine = Engine::singleton();
        let clip = ClipRow {
            format_version: FORMAT_VERSION,
            game_id,
            scene: paths::scene_file(),
            godot_version: engine.get_version_info().at("string").to_string(),
            tick_rate: engine.get_physics_ticks_per_second(),
            seed: Some(seed),
            args: Os::singleton().get_cmdline_user_args().as_slice().iter().map(GString::to_string).collect(),
            headless: self.headless,
            fixed_step: self.boot.is_some(),
            screen_width: observe::designed_screen_size().x,
            screen_height: observe::designed_screen_size().y,
            ..ClipRow::default()
        };
        SpoolHeader { clip: Some(clip), started_unix_ms: unix_ms(), ..SpoolHeader::default() }
    }

    /// Blocking here is what freezes a game: unlike `SceneTree.paused`, it stops everything.
    fn between_frames(&mut self) {
        self.capture.frame_ended();
        self.driver().frame_ended();
        let began = Instant::now();
        loop {
            self.recorder.beat();
            self.mind_clients();
            let wait = self.clock.time_to_next_frame();
            let job =
                if wait.is_zero() { self.link.inbox.try_recv().ok() } else { self.link.inbox.recv_timeout(wait).ok() };
            let idle = job.is_none();
            if let Some(job) = job {
                dispatch_game(self, job);
            }
            if self.clock.time_to_next_frame().is_zero()
                && (idle || began.elapsed() > SERVING_SLICE)
                && self.driver().frame_begins()
            {
                self.capture.frame_begins(self.clock.is_stepping());
                return self.clock.frame_begins();
            }
            if self.clock.is_frozen() {
                stage::attend_frozen();
                self.driver().attend_frozen();
            }
        }
    }

    /// A launched game goes with its server. One that the user started is handed back to them.
    fn mind_clients(&mut self) {
        let has_clients = self.link.lasting_clients() > 0;
        if self.link.is_orphaned() {
            self.leave();
        } else if self.boot.is_none() && self.had_clients && !has_clients {
            self.drive.let_go();
            self.clock.set_frozen(self.paused_by_user);
        }
        self.paused_by_user &= self.clock.is_frozen();
        self.had_clients = has_clients;
        if let Some(frozen) = stage::exchange(self.link.port, self.link.lasting_clients(), self.clock.is_frozen()) {
            self.clock.set_frozen(frozen);
            self.paused_by_user = frozen;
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
