//! All the mutable state that the extension keeps between the engine's calls into it.
//!
//! The engine and the game's scripts call the extension with no argument that could carry state, from any thread, and
//! often while another such call is still running. Each part therefore has a cell or a lock of its own. [`SHARED`] has
//! the parts that any thread may use, and [`Local`] names those that stay on one thread.
//!
//! This module imports no other, so a part whose type belongs to another module is stored as `dyn Any`. Only the
//! module that is named in the part's comment uses it.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicUsize};

use godot::obj::InstanceId;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

const ONE_TYPE: &str = "a part of the globals always holds the same type";

/// The parts that any thread may use. Each lasts as long as the process, unless its comment says otherwise.
pub(crate) struct Shared {
    /// `clock`: the process frame that is running or, between two frames, the next one.
    pub(crate) process_frame: AtomicI32,
    /// `pace`: whether the running process frame is longer than the fixed step. `clock` reads it.
    pub(crate) is_frame_long: AtomicBool,
    /// `replay` sets this at the end of a tick or a frame, and `capture` clears it when it has taken the sample. Tasks wait
    /// for that before they use a shared variable.
    pub(crate) is_sample_due: AtomicBool,
    /// `raw` counts the values that it reads by name or by index, and `capture` takes that as the work of a sample.
    pub(crate) reads: AtomicUsize,
    /// `replay`: whether the editor has reloaded a script, after which the run does not replay. `capture` reads it.
    pub(crate) has_reloaded_script: AtomicBool,
    /// Whether a reloaded script has been found to keep its variables in other places than before.
    pub(crate) has_reordered_script: AtomicBool,
    /// `pace`: the vsync mode that the game has asked for, or -1 until it is known.
    pub(crate) wanted_vsync: AtomicI32,
    /// `stage`: what the addon shows and asks for. It is emptied when the game ends.
    pub(crate) addon_status: Locked,
    /// `capture`: the signals and tree changes that the sampler has not taken yet.
    pub(crate) notifications: Locked,
    /// `script_events`: the timers, tweens and collisions that the sampler has not taken yet.
    pub(crate) script_events: Locked,
    /// `objects`: the variables that each script declares, and what else is known of the project's code.
    pub(crate) script_variables: Locked,
    /// `objects`: a cache of the values that files store of resources.
    pub(crate) resource_files: Locked,
    /// `objects`: whether this run is a scenario or an exploration, whose ids no agent has seen.
    pub(crate) refuses_object_ids: AtomicBool,
    /// `probes`: the writer of a traced game's log. It is emptied when the game ends.
    pub(crate) probe_log: Locked,
    /// `probes`: the first and the last frame to log. They are outside the lock, because every probe reads them.
    pub(crate) probed_frames: (AtomicI32, AtomicI32),
    /// `probes`: the last frame that has ended.
    pub(crate) last_ended_frame: AtomicI32,
    /// Whether `explore` is playing this game.
    pub(crate) is_explored: AtomicBool,
    /// Whether each coverage probe of an explored game has run.
    pub(crate) covered_sites: Mutex<Vec<bool>>,
    /// The new coverage, errors and blocked calls of an explored game, until the server collects them.
    pub(crate) exploration_events: Locked,
    /// `isolation`: the game's permissions and its log of attempts. It is set before the first script runs.
    pub(crate) isolation: OnceLock<Box<dyn Any + Send + Sync>>,
    /// `isolation`: the frame that is running or the next one. The supervisor reads it from this process's memory.
    pub(crate) supervised_frame: AtomicI32,
    /// `isolation`: the process id that scripts were given. In a replay it is the recorded game's.
    pub(crate) reported_process_id: AtomicI64,
    /// `replay`: the run's seed, and whether the game has seeded the global random generator.
    pub(crate) random: Locked,
    /// `replay`: the mouse's mode and position, as the game knows them.
    pub(crate) pointer: Locked,
    /// `replay`: the window that a headless game is told about.
    pub(crate) virtual_window: Locked,
    /// `replay`: the game's threads and worker tasks, and the order in which they run.
    pub(crate) scheduler: Locked,
    /// `replay`: the navigation bakes that have not reached the game. It is emptied when the game ends.
    pub(crate) navigation_bakes: Locked,
    /// `replay`: the objects that scripts call in place of navigation regions and servers, until the game ends.
    pub(crate) navigation_stand_ins: Locked,
    /// `replay`: the threaded loads that may not have ended.
    pub(crate) threaded_loads: Locked,
    /// `replay`: the input events that the game's own scripts have sent, and that have not arrived yet.
    pub(crate) scripted_inputs: Mutex<VecDeque<InstanceId>>,
    /// `replay`: the rewritten scripts, and how far the engine has got with compiling each.
    pub(crate) rewritten_scripts: Locked,
    /// `replay`: the log of what the game has read from outside, and that of the recorded run.
    pub(crate) outside_reads: Locked,
    /// `replay`: where the game's folders are, and what it has written.
    pub(crate) outside_files: Locked,
    /// `replay`: where the recorded version of each file now is.
    pub(crate) restored_files: Locked,
    /// `replay`: the recorded entries that each `DirAccess` has yet to list.
    pub(crate) folder_listings: Locked,
    /// `replay`: the HTTP clients and the pipes whose reads are logged.
    pub(crate) outside_streams: Locked,
    /// `replay`: the requests that have no reply yet.
    pub(crate) http_requests: Locked,
    /// `replay`: the programs that the game has started.
    pub(crate) started_programs: Locked,
    /// `replay`: the files that the engine is loading past its cache at this moment.
    pub(crate) uncached_loads: Mutex<Vec<String>>,
    /// `replay`: what to call, with a path and a reason, when a script runs without its rewriting.
    pub(crate) bypass_listener: OnceLock<fn(&str, &str)>,
}

pub(crate) static SHARED: Shared = Shared {
    process_frame: AtomicI32::new(1),
    is_frame_long: AtomicBool::new(false),
    is_sample_due: AtomicBool::new(false),
    reads: AtomicUsize::new(0),
    has_reloaded_script: AtomicBool::new(false),
    has_reordered_script: AtomicBool::new(false),
    wanted_vsync: AtomicI32::new(-1),
    addon_status: Locked::new(),
    notifications: Locked::new(),
    script_events: Locked::new(),
    script_variables: Locked::new(),
    resource_files: Locked::new(),
    refuses_object_ids: AtomicBool::new(false),
    probe_log: Locked::new(),
    probed_frames: (AtomicI32::new(i32::MAX), AtomicI32::new(0)),
    last_ended_frame: AtomicI32::new(0),
    is_explored: AtomicBool::new(false),
    covered_sites: Mutex::new(Vec::new()),
    exploration_events: Locked::new(),
    isolation: OnceLock::new(),
    supervised_frame: AtomicI32::new(1),
    reported_process_id: AtomicI64::new(-1),
    random: Locked::new(),
    pointer: Locked::new(),
    virtual_window: Locked::new(),
    scheduler: Locked::new(),
    navigation_bakes: Locked::new(),
    navigation_stand_ins: Locked::new(),
    threaded_loads: Locked::new(),
    scripted_inputs: Mutex::new(VecDeque::new()),
    rewritten_scripts: Locked::new(),
    outside_reads: Locked::new(),
    outside_files: Locked::new(),
    restored_files: Locked::new(),
    folder_listings: Locked::new(),
    outside_streams: Locked::new(),
    http_requests: Locked::new(),
    started_programs: Locked::new(),
    uncached_loads: Mutex::new(Vec::new()),
    bypass_listener: OnceLock::new(),
};

/// The parts that stay on one thread. Those down to `NodePaths` are the main thread's, and other threads find them
/// empty. A part that holds one of the engine's values must be taken before the engine shuts down.
#[derive(Clone, Copy)]
pub(crate) enum Local {
    /// `game`: the settings and the recorder, from the loading of the library until the main loop starts.
    PreparedGame,
    /// `game`: the link, the clock and all else that serves requests, while the main loop runs.
    Game,
    /// `capture`: the recorded nodes. It lasts as long as `Game`, but signals reach it while `Game` is borrowed.
    Sampler,
    /// `stage`: the addon's callbacks and the focus changes that it has reported, until the game ends.
    Addon,
    /// `secrets`: the text fields that may hold a secret, until the game ends.
    SecretFields,
    /// `replay`: the tape, until the game ends. What other threads read has no order that a replay could keep.
    Tape,
    /// `replay`: the nodes whose signals the renderer or the sound card times, for as long as the process runs.
    SignalSources,
    /// `replay`: the count of the random generator's checkpoints, in a project that may have GPU particles.
    RandomCheckpoints,
    /// `replay`: a cache of the classes that have no such signal.
    ClassesWithoutTimedSignals,
    /// `replay`: the visibility notifiers, until the game ends.
    Notifiers,
    /// `replay`: the audio players and their sounds, until the game ends.
    Sounds,
    /// `replay`: the game's callbacks for the next drawn frame, until the game ends.
    Drawing,
    /// `replay`: the object that adapted scripts use in place of some singletons, until the game ends.
    SingletonStandIn,
    /// `replay`: whether to wait for the engine's threads, and when the recorded run got their results, until the game ends.
    EngineWorkSchedule,
    /// `replay`: the builds of navigation maps, until the game ends.
    MapBuilds,
    /// `replay`: the noise textures that scripts use, until the game ends.
    NoiseTextures,
    /// `probes`: the call stack and the tracer, until the game ends.
    Probes,
    /// `probes`: a cache of nodes' paths, until the tree next changes.
    NodePaths,
    /// `probes`: whether this thread is evaluating an agent's expression.
    IsEvaluating,
    /// `game_scripts`: a cache of whether a script's source uses some of the engine's names.
    ApiUsage,
    /// `isolation`: the paths that this thread is about to open, until the guard of each call's mode takes them.
    PathsToOpen,
    /// `replay`: what this thread is asking the engine about a path, until the answer comes.
    Question,
    /// `isolation`: the receivers that this thread has evaluated for a guard, until their calls take them.
    HeldReceivers,
    /// `replay`: whether the member that a script is about to read on this thread goes on the tape.
    IsReceiverTaped,
    /// `replay`: the task that runs on this thread, until it ends. The main thread counts as one until the game ends.
    Task,
    /// `replay`: what this thread is to do while the compiler keeps the scripts that it has parsed.
    WorkWhileParsed,
    /// `replay`: the empty resources that this thread's loads give, while it checks whether a script compiles.
    Placeholders,
}

type Slot = RefCell<Option<Box<dyn Any>>>;
/// One more than the last variant of [`Local`].
const LOCAL_PARTS: usize = Local::Placeholders as usize + 1;

thread_local! {
    static LOCAL: [Slot; LOCAL_PARTS] = const { [const { RefCell::new(None) }; LOCAL_PARTS] };
}

impl Local {
    pub(crate) fn set<P: Any>(self, part: P) {
        LOCAL.with(|slots| slots[self as usize].replace(Some(Box::new(part))));
    }

    pub(crate) fn take<P: Any>(self) -> Option<P> {
        let part = LOCAL.try_with(|slots| slots[self as usize].take()).ok()??;
        Some(*part.downcast().expect(ONE_TYPE))
    }

    /// Gives `None` if the part is empty, or if a call further up this thread's stack is using it.
    #[inline]
    pub(crate) fn with<P: Any, T>(self, work: impl FnOnce(&mut P) -> T) -> Option<T> {
        let use_slot = |slot: &Slot| Some(work(slot.try_borrow_mut().ok()?.as_mut()?.downcast_mut().expect(ONE_TYPE)));
        LOCAL.try_with(|slots| use_slot(&slots[self as usize])).ok()?
    }

    /// Makes the part on its first use. `work` must not call anything that uses the same part.
    #[inline]
    pub(crate) fn with_default<P: Any + Default, T>(self, work: impl FnOnce(&mut P) -> T) -> T {
        LOCAL.with(|slots| {
            let mut slot = slots[self as usize].borrow_mut();
            work(slot.get_or_insert_with(|| Box::new(P::default())).downcast_mut().expect(ONE_TYPE))
        })
    }
}

/// A shared part of another module's type. It starts with that type's default value.
pub(crate) struct Locked(Mutex<Option<Box<dyn Any + Send>>>);

pub(crate) type Guard<P> = MappedMutexGuard<'static, P>;

impl Locked {
    const fn new() -> Self {
        Self(Mutex::new(None))
    }

    #[inline]
    pub(crate) fn lock<P: Any + Default + Send>(&'static self) -> Guard<P> {
        MutexGuard::map(self.0.lock(), |part| {
            part.get_or_insert_with(|| Box::new(P::default())).downcast_mut().expect(ONE_TYPE)
        })
    }
}
