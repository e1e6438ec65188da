//! The part of a game's isolation that runs inside the game: its private saves, the guards that its scripts call,
//! and the errors that a blocked call causes.

mod errors;
mod guard;
mod links;
mod saves;

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use godot::builtin::Variant;
use parking_lot::Mutex;
use theatre_background::secrets;
use theatre_instrument::Guards;
use theatre_schema::Launch;
use theatre_schema::launch::{Isolation, Permission};
use theatre_storage::attempts::{Action, Attempt, AttemptLog, Kind, Started};
use theatre_storage::isolation::CopyDir;
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::Store;

use self::errors::BlockedCalls;
pub(crate) use self::errors::downgrade_error;
pub(crate) use self::guard::{blocks, guarded_call, host_of, remember_process_id};
pub(crate) use self::links::guard_links;
use crate::globals::SHARED;
use crate::startup;

fn isolated() -> Option<&'static Isolated> {
    SHARED.isolation.get()?.downcast_ref()
}

struct Isolated {
    isolation: Isolation,
    copy: CopyDir,
    user_dir: PathBuf,
    log: Mutex<AttemptLog>,
    /// Only a game that is judged by its errors has this.
    blocked_calls: Option<Mutex<BlockedCalls>>,
    /// Keeps the copy from being given to another game.
    _lease: File,
}

/// Runs before the game's first script. It ends the process if it fails, since the game must then not run.
pub(crate) fn enter(launch: &Launch, state: &StateDir) {
    let Some(isolation) = &launch.isolation else { return };
    let enter = || -> std::io::Result<Isolated> {
        let copy = CopyDir::of(isolation);
        let lease = File::open(copy.lock_file())?;
        lease.lock_shared()?;
        let user_dir = saves::prepare(launch, isolation, &Store::of(state))?;
        let log = AttemptLog::of(state, &launch.id);
        let frame_address = SHARED.supervised_frame.as_ptr() as u64;
        log.set_started(&Started { pid: std::process::id(), frame_address, user_dir: user_dir.clone() })?;
        let blocked_calls = (launch.is_hidden() && launch.replay().is_none())
            .then(|| Mutex::new(BlockedCalls::new(launch.is_exploration())));
        let (isolation, log) = (isolation.clone(), Mutex::new(log));
        Ok(Isolated { isolation, copy, user_dir, log, blocked_calls, _lease: lease })
    };
    match enter() {
        Ok(isolated) => drop(SHARED.isolation.set(Box::new(isolated))),
        Err(cause) => startup::refuse(&format!("could not give the game a user:// folder of its own: {cause}")),
    }
}

pub(crate) fn set_frame(frame: i32) {
    SHARED.supervised_frame.store(frame, Relaxed);
}

/// Which calls of this game's scripts need a guard. A supervisor sees every write, so with one, files need no guard.
pub(crate) fn guards(launch: Option<&Launch>) -> Guards {
    let Some((launch, isolation)) = launch.and_then(|launch| Some((launch, launch.isolation.as_ref()?))) else {
        return Guards::default();
    };
    // `OS.kill` needs its guard also where programs are allowed.
    Guards {
        files: !isolation.is_supervised,
        network: !isolation.allows(Permission::Network),
        programs: launch.is_hidden(),
    }
}

/// Reports a script that may lack guards, unless a supervisor restricts the game anyway.
pub(crate) fn note_unguarded(script: &str) {
    if let Some(game) = isolated().filter(|game| !game.isolation.is_supervised) {
        game.note(Kind::Script, script.into(), Action::Unguarded);
    }
}

impl Isolated {
    fn note(&self, kind: Kind, target: String, action: Action) {
        self.note_call_on(&Variant::nil(), kind, target, action);
    }

    fn note_call_on(&self, receiver: &Variant, kind: Kind, target: String, action: Action) {
        let mut attempt = Attempt::new(kind, secrets::mask(target), action, SHARED.supervised_frame.load(Relaxed));
        if action == Action::Blocked && self.blocked_calls.is_some() {
            (attempt.stack, attempt.handlers) = (errors::running_stack(), errors::reply_handlers(receiver));
        }
        self.log.lock().append(&attempt);
    }
}
