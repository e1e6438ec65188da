//! Carries the texts of secret fields from run to run. A game that saves a password may print it at its next start,
//! before any field has it.

use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use theatre_background::secrets;
use theatre_schema::{Launch, SavesMode};
use theatre_storage::id::new_id;
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::Store;

use super::with_fields;

/// Loads the secrets of earlier runs. Call it before the first script runs.
pub(crate) fn remember(launch: Option<&Launch>, state: &StateDir, project: &Path) {
    let hidden = launch.filter(|launch| launch.is_hidden());
    // Scenarios and `explore` start with no saves, and must give the same result on every machine.
    if hidden.is_some_and(|launch| launch.saves() == SavesMode::Empty) {
        return;
    }
    with_fields(|fields| {
        let texts = Store::of(state).read_secrets_not_in_source(project);
        texts.into_iter().for_each(|text| fields.known.add_remembered(text));
        secrets::enforce(&fields.known);
        // A hidden game keeps no saves, and its input may be what `explore` has made up.
        fields.writer = hidden.is_none().then(|| Writer { state: state.clone(), last: Vec::new(), thread: None });
    });
}

/// Writes the run's secrets to the store on a thread of its own, which starts with the first of them.
pub(super) struct Writer {
    state: StateDir,
    last: Vec<String>,
    thread: Option<(Sender<Vec<String>>, JoinHandle<()>)>,
}

impl Writer {
    /// Replaces the texts that were written before.
    pub(super) fn write(&mut self, texts: Vec<String>) {
        if texts == self.last {
            return;
        }
        self.last.clone_from(&texts);
        self.thread = self.thread.take().or_else(|| spawn(Store::of(&self.state)));
        if let Some((sender, _)) = &self.thread {
            let _ = sender.send(texts);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn spawn(store: Store) -> Option<(Sender<Vec<String>>, JoinHandle<()>)> {
    let ((sender, receiver), run) = (mpsc::channel::<Vec<String>>(), new_id("run"));
    let work = move || {
        while let Ok(texts) = receiver.recv() {
            // The recorder already reports a store that cannot be written, and the next text brings another try.
            let _ = store.remember_secrets(&run, &receiver.try_iter().last().unwrap_or(texts));
        }
    };
    Some((sender, thread::Builder::new().name("theatre-secrets".into()).spawn(work).ok()?))
}
