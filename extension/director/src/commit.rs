//! Ends a transaction: checks every file, writes them, and tells the editor.

use std::collections::BTreeMap;

use theatre_engine::value::{Aliases, set_aliases};
use theatre_schema::{Changes, LoggedWrite, Replacement, Response, Result, Transacted};
use theatre_text::unified_diff;

use crate::draft::{Draft, Subject};
use crate::history::Edit;
use crate::relocation::{Move, is_binned};
use crate::transaction::Transaction;
use crate::{buses, disk, open_editor};

const LONGEST_DIFF: usize = 3000;
/// A new file's diff is cut sooner, because it only repeats what was asked for.
const LONGEST_NEW_FILE: usize = 600;
const MOST_NOTES: usize = 10;

#[derive(Default)]
pub(crate) struct Committed {
    pub answer: Transacted,
    pub files: Vec<Replacement>,
    pub moves: Vec<Move>,
    /// The entries for the undo history of the user's editor.
    pub edits: Vec<Edit>,
    pub cached_draft: Option<Draft>,
}

impl Transaction {
    /// Dropping the transaction rolls everything back, unless this has succeeded and is not a dry run.
    pub fn commit(&mut self, request_id: String, results: Vec<Response>, dry_run: bool) -> Result<Committed> {
        set_aliases(Aliases::new());
        if self.drafts.len() > 1 {
            self.publish_scenes(None)?;
        }
        let uids = self.uids();
        let alone = self.drafts.len() == 1 && self.pending.count() == 0 && self.relocations.is_empty();
        let mut committed = Committed { moves: self.relocations.moves(), ..Committed::default() };
        let (mut diffs, mut unsaved) = (Vec::new(), Vec::new());
        for draft in self.drafts.iter().filter(|draft| draft.edited) {
            let live = draft.live_root().is_some();
            let path = draft.path.clone();
            if live && open_editor::is_unsaved(&path) {
                diffs.push((path.clone(), clipped(&draft.preview()?, LONGEST_DIFF)));
                unsaved.push(path);
                continue;
            }
            let rendering = draft.render(&uids)?;
            self.notes.extend(rendering.notes);
            self.sidecars.extend(rendering.sidecars);
            committed.cached_draft = rendering.reloaded.filter(|_| alone && !live && !dry_run);
            if draft.on_disk.as_ref() != Some(&rendering.bytes) {
                let limit = draft.on_disk.as_ref().map_or(LONGEST_NEW_FILE, |_| LONGEST_DIFF);
                diffs.push((path.clone(), clipped(&rendering.diff, limit)));
                committed.files.push(Replacement {
                    path,
                    before: draft.on_disk.clone(),
                    after: Some(rendering.bytes),
                    backdate: live || self.interactive && matches!(draft.subject, Subject::Settings),
                    ..Replacement::default()
                });
            }
        }
        let sidecars: BTreeMap<_, _> = self.sidecars.drain(..).map(|file| (file.path.clone(), file)).collect();
        for sidecar in sidecars.into_values().filter(|file| file.before != file.after) {
            let [before, after] = [sidecar.before(), sidecar.after()].map(String::from_utf8_lossy);
            let diff = if before.is_empty() { format!("+{after}") } else { unified_diff(&before, &after) };
            diffs.push((sidecar.path.clone(), diff));
            committed.files.push(sidecar);
        }
        if !self.relocations.is_empty() {
            committed.files = self.relocations.apply(committed.files, &mut diffs)?;
        }
        let note = |path| format!("{path} has unsaved changes in the editor, so the edit is there and not on disk.");
        self.notes.splice(0..0, unsaved.iter().filter(|_| !dry_run).map(note));
        diffs.retain(|(_, diff)| !diff.is_empty());
        let named = diffs.iter().map(|(path, diff)| format!("--- {}\n{diff}", self.relocations.place(path)));
        let moved = committed.moves.iter().map(|(from, to)| {
            if is_binned(to) { format!("deleted {from}\n") } else { format!("moved {from} to {to}\n") }
        });
        let diff = clipped(&moved.collect::<String>(), LONGEST_NEW_FILE) + &named.collect::<String>();
        self.notes.dedup();
        let changes = Changes {
            diff: clipped(&diff, LONGEST_DIFF + 200),
            saved: !dry_run && unsaved.is_empty(),
            undoable: !dry_run && self.interactive && !diff.is_empty(),
            notes: self.notes.drain(..).take(MOST_NOTES).collect(),
        };
        committed.answer = Transacted { results, changes: Some(changes), ..Transacted::default() };
        if dry_run {
            return Ok(Committed {
                answer: committed.answer,
                cached_draft: committed.cached_draft,
                ..Committed::default()
            });
        }
        if !committed.files.is_empty() {
            let (files, answer) = (committed.files.clone(), Some(committed.answer.clone()));
            disk::write(LoggedWrite { request_id, files, answer, ..LoggedWrite::default() }, &committed.moves)?;
        }
        self.pending.confirm();
        if self.interactive {
            // After a move the editor reloads the saved scenes, so their undo steps no longer apply.
            let is_kept = |path: &String| committed.moves.is_empty() || unsaved.contains(path);
            let changed = |path: &str| diffs.iter().any(|(changed, _)| changed == path && is_kept(changed));
            committed.edits = self.edits(&committed.files, changed);
            committed.edits.iter_mut().take(1).for_each(|edit| edit.moves = committed.moves.clone());
        }
        self.steps.clear();
        if alone && !self.drafts[0].edited && self.drafts[0].live_root().is_none() {
            committed.cached_draft = self.drafts.pop();
        }
        Ok(committed)
    }

    /// Returns one undo entry for each open scene. Files that are not open belong to the first entry.
    fn edits(&mut self, files: &[Replacement], changed: impl Fn(&str) -> bool) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut closed = files.to_vec();
        for (index, draft) in self.drafts.iter().enumerate() {
            if let Some(root) = draft.live_root().filter(|_| changed(&draft.path)) {
                closed.retain(|file| file.path != draft.path);
                let steps = self.steps.extract_if(.., |(at, _)| *at == index);
                edits.push(Edit { root: Some(root), steps: steps.map(|(_, step)| step).collect(), ..Edit::default() });
            }
        }
        if !closed.is_empty() {
            edits.resize_with(edits.len().max(1), Edit::default);
            edits[0].files = closed;
        }
        edits
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        set_aliases(Aliases::new());
        self.rewind(0);
        if self.has_draft_buses {
            buses::reload();
        }
    }
}

fn clipped(diff: &str, limit: usize) -> String {
    let mut length = 0;
    let shown = diff.split_inclusive('\n').take_while(|line| {
        length += line.len();
        length <= limit
    });
    let shown: String = shown.collect();
    match diff[shown.len()..].lines().count() {
        0 => shown,
        rest => format!("{shown}… {rest} more lines\n"),
    }
}
