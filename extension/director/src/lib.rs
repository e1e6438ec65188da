//! Director's side of the extension, which runs in the user's editor or in a headless one.
//!
//! A request is a [`Transaction`]. Its operations change drafts in memory; its commit has the engine
//! serialise them, carries the difference over to the text on disk, checks that, and writes it.

mod buses;
mod commit;
mod compression;
mod disk;
mod draft;
mod files;
mod headless;
mod history;
mod inventory;
mod links;
mod log;
mod open_editor;
mod ops;
mod pending;
mod refresh;
mod relocation;
mod scratch;
mod settings;
mod staging;
mod steps;
mod stored;
mod symlinks;
mod transaction;
mod tree;
mod watch;
mod watchdog;

use std::cell::RefCell;
use std::sync::{Arc, mpsc};
use std::{env, io};

use godot::prelude::*;
use theatre_background::{Link, LinkOptions};
use theatre_engine::logger::Listening;
use theatre_engine::process;
use theatre_schema::engine::{EditorHandler, Job, dispatch_editor, dispatch_transaction};
use theatre_schema::{DismissRequest, Error, Launch, Nothing, Request, Response, Result, TransactRequest, Transacted};
use theatre_storage::id::new_id;
use theatre_storage::run::Role;
use theatre_storage::state_dir::StateDir;

use self::draft::Draft;
use self::headless::Headless;
use self::history::History;
use self::transaction::Transaction;
use self::watch::Watch;

thread_local! {
    static EDITOR: RefCell<Option<Editor>> = const { RefCell::new(None) };
}

struct Editor {
    /// `None` in the user's editor.
    headless: Option<Headless>,
    watch: Watch,
    history: History,
    /// The file of the last request, still loaded.
    cached_draft: Option<Draft>,
    _log: Listening,
    link: Link,
}

/// The class that `addons/director` calls.
#[derive(GodotClass)]
#[class(no_init, tool)]
struct TheatreDirector;

#[godot_api]
impl TheatreDirector {
    #[func]
    fn attach() {
        // An import or an export runs plugins too, with nobody there to see an edit.
        let is_import_or_export =
            env::args_os().any(|arg| arg == "--import" || arg.to_string_lossy().starts_with("--export-"));
        if !is_import_or_export && EDITOR.with(|editor| editor.try_borrow().is_ok_and(|editor| editor.is_none())) {
            start(None);
        }
    }

    #[func]
    fn detach() {
        EDITOR.with(|editor| editor.try_borrow_mut().map(|mut e| e.take_if(|e| e.headless.is_none())).ok());
    }
}

/// In an editor that the server started, this runs before the editor's own start.
pub fn prepare() {
    if let Some(launch) = process::take_launch() {
        start(Some(launch));
    }
}

fn start(launch: Option<Launch>) {
    match Editor::open(launch) {
        Ok(editor) => EDITOR.set(Some(editor)),
        Err(cause) => godot_error!("Director is off, since it could not use the project's .theatre folder: {cause}"),
    }
}

pub fn on_frame() {
    watchdog::heartbeat();
    // An import makes the engine run frames inside a handler.
    EDITOR.with(|slot| {
        if let Ok(mut slot) = slot.try_borrow_mut()
            && slot.as_mut().is_some_and(|editor| !editor.between_frames())
        {
            slot.take();
            headless::exit();
        }
    });
}

pub fn finish() {
    EDITOR.take();
}

impl Editor {
    fn open(launch: Option<Launch>) -> io::Result<Self> {
        Ok(Self {
            headless: launch.as_ref().map(|launch| Headless::begin(&launch.id)),
            watch: Watch::start(launch.is_none()),
            history: History::default(),
            cached_draft: None,
            _log: log::listen(),
            link: Link::open(LinkOptions {
                state: StateDir::of(&process::project_dir()),
                id: launch.as_ref().map_or_else(|| new_id("editor"), |launch| launch.id.clone()),
                role: Role::Editor,
                preferred_port: 0,
                launch,
                recorder: None,
            })?,
        })
    }

    /// Returns false once a headless editor should exit.
    fn between_frames(&mut self) -> bool {
        let working = self.watch.poll();
        let job = match &mut self.headless {
            Some(headless) => headless.next_job(&self.link, working),
            None => self.link.inbox.try_recv().ok(),
        };
        if let Some(job) = job {
            dispatch_editor(self, job);
            self.headless.iter_mut().for_each(Headless::touch);
        }
        self.history.flush();
        let leaving = self.headless.as_ref().is_some_and(|headless| headless.is_done() || self.link.is_orphaned());
        if leaving {
            self.watch.clean_up_after_scan();
        }
        !leaving
    }
}

impl EditorHandler for Editor {
    fn transact(&mut self, request: TransactRequest) -> Result<Transacted> {
        let interactive = self.headless.is_none();
        let busy = |with: &str| Ok(Transacted { busy: with.into(), ..Transacted::default() });
        if interactive && open_editor::is_busy() {
            return busy("The editor is saving or importing");
        }
        if self.headless.as_ref().is_some_and(|headless| !headless.is_ready()) || !self.watch.catch_up() {
            self.cached_draft = None;
            return busy("Scanning and importing the project's files");
        }
        let _running = watchdog::Running::start(&request.request_id);
        let mut transaction =
            Transaction::new(interactive, request.keep_going, request.revisions, self.cached_draft.take());
        let (mut results, title) = (Vec::new(), title(&request.operations));
        for operation in request.operations {
            watchdog::heartbeat();
            let succeeded = transaction.attempt(|transaction| {
                let response = run(transaction, operation);
                let succeeded = response.error.is_none();
                results.push(response);
                succeeded
            });
            if !succeeded && !request.keep_going {
                return Ok(Transacted { results, ..Transacted::default() });
            }
        }
        transaction.check_outcome()?;
        let committed = transaction.commit(request.request_id, results, request.dry_run)?;
        drop(transaction);
        for path in refresh::after_write(&committed.files, &committed.moves, interactive) {
            self.watch.accept(path);
        }
        self.cached_draft = committed.cached_draft;
        self.history.add(committed.edits, &title);
        Ok(committed.answer)
    }

    fn dismiss(&mut self, _: DismissRequest) -> Result<Nothing> {
        self.headless.as_mut().ok_or_else(|| Error::invalid("This editor is the user's to close."))?.dismiss();
        Ok(Nothing {})
    }
}

fn run(transaction: &mut Transaction, Request { id, method, body }: Request) -> Response {
    let (reply, answer) = mpsc::channel();
    dispatch_transaction(transaction, Job::new(method, body, Arc::default(), move |result| drop(reply.send(result))));
    match answer.try_recv().map_err(Error::internal).flatten() {
        Ok(body) => Response { id, body, error: None },
        Err(error) => Response { id, body: Vec::new(), error: Some(error) },
    }
}

/// The name of the edit in the editor's undo history.
fn title(operations: &[Request]) -> String {
    match operations {
        [only] => format!("Director: {}", GString::from(only.method.rsplit('.').next().unwrap_or("")).capitalize()),
        _ => format!("Director: {} Operations", operations.len()),
    }
}
