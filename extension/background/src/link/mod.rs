//! The listening end of the link.

mod connection;
#[cfg(test)]
mod fuzz;
mod registration;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, process};

use theatre_schema::engine::{Job, place_of};
use theatre_schema::{Launch, Place};
use theatre_storage::run::{Role, RunFile};
use theatre_storage::state_dir::StateDir;
use theatre_storage::time::unix_ms;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::registration::Registration;
use crate::{Note, Recorder, tether};

const MAX_CONNECTIONS: usize = 128;
/// How often the run file is looked for.
const REGISTRATION_CHECK: Duration = Duration::from_millis(40);
/// How long the last answers may take to leave when the process quits.
const CLOSING_DEADLINE: Duration = Duration::from_millis(300);

pub struct LinkOptions {
    pub state: StateDir,
    pub id: String,
    pub role: Role,
    /// The port to try first, or 0 for any. Another port is used if this one is busy.
    pub preferred_port: u16,
    pub launch: Option<Launch>,
    pub recorder: Option<Recorder>,
}

/// Listens, and keeps the process's run file, until it is dropped.
pub struct Link {
    /// The requests for the main thread. The limit on each connection's pending requests bounds this queue.
    pub inbox: Receiver<Job>,
    pub port: u16,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    token: String,
    route: Box<dyn Fn(Job) + Send + Sync>,
    lasting_clients: AtomicUsize,
    registration: Registration,
    recorder: Option<Recorder>,
    closing: CancellationToken,
}

impl Link {
    pub fn open(options: LinkOptions) -> io::Result<Self> {
        let LinkOptions { state, id, role, preferred_port, launch, recorder } = options;
        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = bind(preferred_port).or_else(|_| bind(0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let token = format!("{:032x}", u128::from_le_bytes(secret));

        let (to_main, inbox) = mpsc::channel();
        let to_recorder = recorder.clone();
        let route = move |job: Job| match (place_of(&job.method), role, &to_recorder) {
            (Some(Place::Recorder), _, Some(recorder)) => recorder.submit(job),
            (Some(Place::Game), Role::Game, _) | (Some(Place::Editor), Role::Editor, _) => drop(to_main.send(job)),
            _ => job.refuse(),
        };
        let is_tethered = launch.as_ref().is_some_and(|launch| launch.tethered);
        let run =
            RunFile { id, role, pid: outward_pid(), port, token: token.clone(), started_unix_ms: unix_ms(), launch };
        let shared = Arc::new(Shared {
            token,
            route: Box::new(route),
            lasting_clients: AtomicUsize::new(0),
            registration: Registration::new(state, run)?,
            recorder,
            closing: CancellationToken::new(),
        });

        if is_tethered {
            let shared = Arc::downgrade(&shared);
            let has_servers = move || shared.upgrade().is_some_and(|it| it.lasting_clients.load(Ordering::Relaxed) > 0);
            tether::tether_unless(move || role == Role::Editor && has_servers())?;
        }

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(stay_registered(shared.clone()));
        let serving = accept(listener, shared.clone());
        let thread = thread::Builder::new().name("theatre-link".into()).spawn(move || runtime.block_on(serving))?;
        Ok(Self { inbox, port, shared, thread: Some(thread) })
    }

    /// Recreates the run file now if it has been deleted, without waiting for the periodic check.
    pub fn restore_run_file(&self) {
        self.shared.restore_run_file();
    }

    /// The connected clients that stay between calls.
    pub fn lasting_clients(&self) -> usize {
        self.shared.lasting_clients.load(Ordering::Relaxed)
    }

    /// Whether the server that this process is tethered to has gone, so that it should quit.
    pub fn is_orphaned(&self) -> bool {
        tether::is_orphaned()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shared.registration.withdraw();
        self.shared.closing.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn restore_run_file(&self) {
        if let (Err(cause), Some(recorder)) = (self.registration.restore(), &self.recorder) {
            recorder.note(Note::Fault(format!(
                "Theatre cannot write to .theatre/run, so no other client finds this game: {cause}."
            )));
        }
    }
}

async fn stay_registered(shared: Arc<Shared>) {
    let mut was_whole = true;
    loop {
        tokio::time::sleep(REGISTRATION_CHECK).await;
        // The file is restored one check late. Otherwise a deletion of the folder would find it refilled, and fail.
        if !was_whole {
            shared.restore_run_file();
        }
        was_whole = shared.registration.is_whole();
    }
}

async fn accept(listener: tokio::net::TcpListener, shared: Arc<Shared>) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Some(accepted) = shared.closing.run_until_cancelled(listener.accept()).await {
        let (Ok((socket, _)), Ok(permit)) = (accepted, room.clone().try_acquire_owned()) else {
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let shared = shared.clone();
        tokio::spawn(async move {
            // Whatever goes wrong with a client concerns that client alone.
            let _ = connection::serve(socket, &shared).await;
            drop(permit);
        });
    }
    let _ = tokio::time::timeout(CLOSING_DEADLINE, room.acquire_many(MAX_CONNECTIONS as u32)).await;
}

fn outward_pid() -> u32 {
    if std::path::Path::new("/.flatpak-info").exists() { 0 } else { process::id() }
}
