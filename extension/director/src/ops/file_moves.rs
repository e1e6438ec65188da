//! Moving and deleting files.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use godot::prelude::*;
use theatre_engine::value::{file_not_found, named_path, on_disk, set_aliases, siblings};
use theatre_schema::{
    Error, ErrorCode, FileDeleteRequest, FileDeleteResult, FileLine, FileMoveRequest, FileMoveResult, Result,
};
use theatre_storage::time::unix_ms;
use theatre_storage::write_ahead_log::check_inside;
use theatre_text::export_filters;

use crate::files::{self, below, owner_of};
use crate::links::{EXPORT_PRESETS, Link, LinkKind, Links};
use crate::relocation::{BIN, Relocations, is_binned};
use crate::scratch::{self, extension};
use crate::transaction::Transaction;
use crate::{buses, disk, open_editor, settings, symlinks};

const MOST_LISTED: usize = 40;
const LONGEST_TEXT: usize = 120;
/// Godot refuses them in a name, as some file systems do.
const FORBIDDEN: [char; 8] = ['*', '?', '"', '|', '%', '<', '>', '\n'];

/// The files that an operation acts on. Maps each path on disk to the file's path at this step of the batch.
pub(super) type Selection = BTreeMap<String, String>;

impl Transaction {
    pub(super) fn move_files(&mut self, request: &FileMoveRequest) -> Result<FileMoveResult> {
        let (source, selected) = self.select_to_change(&request.source_path)?;
        let is_folder = !selected.values().any(|path| *path == source);
        let path = self.destination(&source, is_folder, &request.dest_path)?;
        let mut next = self.relocations.clone();
        for (file, now) in &selected {
            let place = match below(now, &source) {
                Some(rest) => format!("{path}{rest}"),
                // A translation is named after its table.
                None => self.vacant(format!("{}{}", stem(&path), &now[stem(&source).len()..]))?,
            };
            next.files.insert(file.clone(), place);
        }
        // A symlink to a folder moves as one file, but the paths through it change as well.
        if is_folder || on_disk(&source).is_dir() {
            next.folders.push((source.clone(), path.clone()));
        }
        let links = self.links()?;
        let (mut updated, mut not_followed) = follow_links(&links, &selected, &self.relocations, &mut next);
        let is_relinked = |link: &&String| next.link_contents(link) != self.relocations.link_contents(link);
        let relinked: Vec<_> = links.inventory.symlinks.iter().filter(is_relinked).cloned().collect();
        if self.follow_export_filters(&next, &mut not_followed) {
            updated.insert(EXPORT_PRESETS.into());
        }
        self.refuse_unsaved(selected.keys().chain(&updated))?;
        updated.iter().try_for_each(|file| disk::check_writable(file))?;
        // Unless the setting is given, Godot looks for the bus layout only at its default path.
        if let Some(layout) = next.files.get(&buses::layout_path()).filter(|_| buses::has_default_path()) {
            self.set_setting(buses::SETTING, layout.to_variant())?;
        }
        let mut shown: Vec<_> = updated.iter().chain(&relinked).map(|file| next.place(file)).collect();
        next.relinked.extend(relinked);
        next.rewritten.extend(updated);
        self.relocate_files(next);
        let (updated_omitted, not_followed_omitted) = (cut(&mut shown), cut(sorted(&mut not_followed)));
        let (updated, moved) = (shown, selected.keys().filter(|file| !files::is_folder(file)).count() as u32);
        Ok(FileMoveResult { path, moved, updated, updated_omitted, not_followed, not_followed_omitted, changes: None })
    }

    pub(super) fn delete_files(&mut self, request: &FileDeleteRequest) -> Result<FileDeleteResult> {
        let (deleted, selected) = self.select_to_change(&request.file_path)?;
        if is_binned(&deleted) {
            return Err(Error::invalid(format!("{deleted} is in the bin already.")));
        }
        if let Some(open) =
            open_editor::open_scenes().iter().find(|scene| self.interactive && selected.contains_key(*scene))
        {
            return Err(Error::new(ErrorCode::Conflict, format!("{open} is open in the editor."))
                .suggest("Have it closed there first."));
        }
        let mut broken = self.find_referring_lines(&selected, Link::is_dependency)?;
        if !broken.is_empty() && !request.force {
            let place = |it: &FileLine| {
                let line = if it.line == 0 { String::new() } else { format!(":{}", it.line) };
                format!("{}{line}{}", it.file, if it.partial { format!(" (\"{}\")", it.text) } else { String::new() })
            };
            let mut places: Vec<_> = broken.iter().take(5).map(place).collect();
            places.dedup();
            let state = if broken[0].partial { "may be in use" } else { "is in use" };
            return Err(Error::new(ErrorCode::Conflict, format!("{deleted} {state}, as at {}.", places.join(", ")))
                .suggest("file_references lists every use. Pass force: true to delete it all the same."));
        }
        let bin = format!("{BIN}{}/", unix_ms());
        let mut next = self.relocations.clone();
        next.files.extend(selected.into_iter().map(|(file, now)| (file, now.replacen("res://", &bin, 1))));
        self.relocate_files(next);
        let (kept_at, broken_omitted) = (deleted.replacen("res://", &bin, 1), cut(&mut broken));
        Ok(FileDeleteResult { deleted, kept_at, broken, broken_omitted, changes: None })
    }

    /// Returns whether the presets must change. Filters that begin to match a moved file go into `not_followed`.
    fn follow_export_filters(&mut self, next: &Relocations, not_followed: &mut Vec<FileLine>) -> bool {
        let Some(presets) = scratch::read(EXPORT_PRESETS).ok().and_then(|bytes| String::from_utf8(bytes).ok()) else {
            return false;
        };
        let steps = [&self.relocations, next];
        for list in export_filters::lists(&presets) {
            let [known, all] = steps.map(|step| step.for_exports(|moved| list.newly_matching(moved)));
            for text in all.into_iter().filter(|filter| !known.contains(filter)) {
                self.notes.push(format!("The export filter `{text}` now matches a moved file that it did not before."));
                let (file, line) = (EXPORT_PRESETS.into(), list.line as u32);
                not_followed.push(FileLine { file, line, text, partial: true });
            }
        }
        let [before, after] = steps.map(|step| step.for_exports(|moved| export_filters::follow(&presets, moved)));
        before != after
    }

    /// The references between files, as the operations so far have left them.
    pub(super) fn links(&mut self) -> Result<Rc<Links>> {
        let kept = self.links.take().and_then(Rc::into_inner);
        let changed = std::mem::take(&mut self.edited_since_links);
        let is_due = |path: &String| kept.is_none() || changed.contains(path);
        let due: Vec<_> =
            (0..self.drafts.len()).filter(|at| self.drafts[*at].edited && is_due(&self.drafts[*at].path)).collect();
        let mut links = kept.unwrap_or_else(Links::of_project);
        if !due.is_empty() {
            self.publish_scenes(None)?;
        }
        for draft in due.into_iter().map(|at| &self.drafts[at]) {
            links.update(&draft.path, &draft.render(&self.uids())?.bytes);
        }
        Ok(self.links.insert(Rc::new(links)).clone())
    }

    fn relocate_files(&mut self, relocations: Relocations) {
        set_aliases(relocations.aliases());
        self.relocations = relocations;
    }

    /// The files at or below `path`, without their sidecars.
    fn files_at(&self, path: &str) -> Selection {
        let made = self.drafts.iter().filter(|draft| draft.on_disk.is_none()).map(|draft| draft.path.clone());
        let mut found: Selection = files::all_below(path).into_iter().chain(made).map(|it| (it.clone(), it)).collect();
        found.retain(|file, _| owner_of(file) == file || !on_disk(owner_of(file)).is_file());
        let moved = self.relocations.files.iter().filter(|(from, to)| below(from, path).or(below(to, path)).is_some());
        found.extend(moved.map(|(from, to)| (from.clone(), to.clone())));
        found.retain(|_, now| below(now, path).is_some());
        found
    }

    fn select_to_change(&self, typed: &str) -> Result<(String, Selection)> {
        let (path, selected) = self.select(typed)?;
        match files::find_source_table(&path) {
            Some(table) => Err(Error::invalid(format!("Godot makes {path} from its table, and would make it again."))
                .suggest(format!("Name {table}."))),
            None => Ok((path, selected)),
        }
    }

    /// Selects the files at a path. A CSV table is selected together with the translations imported from it.
    pub(super) fn select(&self, typed: &str) -> Result<(String, Selection)> {
        let mut path = named_path(typed)?;
        path = symlinks::in_real_folder(&path).unwrap_or(path);
        if typed.trim().starts_with("uid://") {
            path = self.relocations.place(&path);
        }
        if path == "res://" || path == settings::PATH {
            return Err(
                Error::invalid(format!("{path} is the project itself.")).suggest("Name a file or a folder in it.")
            );
        }
        let owner = owner_of(&path);
        if owner != path && on_disk(owner).is_file() {
            return Err(Error::invalid(format!("{path} goes with its file.")).suggest(format!("Name {owner}.")));
        }
        if is_binned(&path) { check_inside(&on_disk("res://"), &path) } else { disk::check_writable(&path) }?;
        let mut selected = self.files_at(&path);
        if selected.is_empty() && !on_disk(&path).is_dir() {
            return Err(file_not_found(&path));
        }
        if selected.keys().all(|file| files::is_folder(file)) {
            return Err(Error::invalid(format!("There is no file in {path}.")));
        }
        if let Some((table, _)) = selected.iter().find(|(_, now)| **now == path) {
            let made = siblings(table).map(|file| (file.clone(), self.relocations.place(&file)));
            selected.extend(made.filter(|(_, now)| files::is_imported_translation(now, &path)).collect::<Vec<_>>());
        }
        Ok((path, selected))
    }

    fn destination(&self, source: &str, is_folder: bool, typed: &str) -> Result<String> {
        let mut path = named_path(typed)?;
        let holds_files = |path: &str| self.files_at(path).values().any(|file| file != path);
        let is_vacated = self.relocations.place(&path) != path;
        if typed.trim().ends_with(['/', '\\']) || on_disk(&path).is_dir() && !is_vacated || holds_files(&path) {
            let name = source.rsplit('/').next().unwrap_or_default();
            path = format!("{}/{name}", path.strip_suffix('/').unwrap_or(&path));
        }
        disk::check_writable(&path)?;
        if path.contains(FORBIDDEN) {
            return Err(Error::invalid(format!("`{path}` cannot name a file.")).suggest("Leave out * ? \" | % < and >"));
        }
        if below(&path, source).is_some() {
            return Err(Error::invalid(format!("{source} is there already, or would go inside itself.")));
        }
        if !is_folder && extension(&path) != extension(source) {
            return Err(Error::invalid(format!("{path} has another ending than {source}."))
                .suggest("Keep the ending. To move the file into a new folder, end that with a slash."));
        }
        self.vacant(path)
    }

    fn vacant(&self, path: String) -> Result<String> {
        if self.files_at(&path).keys().any(|file| !files::is_folder(file)) {
            return Err(Error::new(ErrorCode::Conflict, format!("{path} exists already."))
                .suggest("Move that away, or use file_delete first."));
        }
        Ok(path)
    }

    /// The editor reloads these scenes after a move, which would lose their unsaved changes.
    fn refuse_unsaved<'a>(&self, mut files: impl Iterator<Item = &'a String>) -> Result<()> {
        let open = if self.interactive { open_editor::open_scenes() } else { Vec::new() };
        let unsaved = files.find(|file| open.contains(file) && open_editor::is_unsaved(file));
        unsaved.map_or(Ok(()), |scene| Err(open_editor::unsaved(scene)))
    }
}

fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// Returns the files to rewrite for the move from `before` to `next`, and the references that cannot be rewritten.
fn follow_links(
    links: &Links,
    selected: &Selection,
    before: &Relocations,
    next: &mut Relocations,
) -> (BTreeSet<String>, Vec<FileLine>) {
    let (mut updated, mut not_followed) = (BTreeSet::new(), Vec::new());
    let moves_a_folder = next.folders.len() > before.folders.len();
    let is_near = |path: &String| moves_a_folder || selected.contains_key(owner_of(path));
    let is_followed = |file: &String| !is_binned(&before.place(file)) || selected.contains_key(file);
    for (file, file_links) in links.by_file.iter().filter(|(file, _)| is_followed(file)) {
        for link in file_links.iter().filter(|link| !matches!(link.kind, LinkKind::Filter { .. })) {
            let breaks =
                (is_near(file) || link.target.as_ref().is_some_and(is_near)) && breaks(file, link, before, next);
            match (&link.kind, &link.target) {
                (LinkKind::Written(mention), Some(target)) if breaks => {
                    updated.insert(file.clone());
                    next.other_names
                        .extend((mention.path(file) != *target).then(|| (mention.path(file), target.clone())));
                }
                _ if breaks || selected.keys().any(|old| link.may_lead_to(old)) => {
                    not_followed.push(describe_link(next, file, link, !breaks));
                }
                _ => {}
            }
        }
    }
    (updated, not_followed)
}

/// Whether a link that was right after one step is wrong after the next.
fn breaks(file: &str, link: &Link, before: &Relocations, after: &Relocations) -> bool {
    let Some(target) = &link.target else { return false };
    match &link.kind {
        LinkKind::Named | LinkKind::Symlink | LinkKind::Filter { .. } => false,
        LinkKind::Imported => before.place(target) != after.place(target),
        LinkKind::Written(mention) | LinkKind::Unwritable(mention) => {
            before.spelling(file, mention, target) != after.spelling(file, mention, target)
        }
    }
}

pub(super) fn describe_link(relocations: &Relocations, file: &str, link: &Link, partial: bool) -> FileLine {
    let text = link.text.chars().take(LONGEST_TEXT).collect();
    FileLine { file: relocations.place(file), line: link.line as u32, text, partial }
}

/// Sorts the lines, with certain references before possible ones, and removes duplicates.
pub(super) fn sorted(lines: &mut Vec<FileLine>) -> &mut Vec<FileLine> {
    let key = |it: &FileLine| (it.partial, it.file.clone(), it.line, it.text.starts_with("uid://"), it.text.clone());
    lines.sort_by_cached_key(key);
    // A dependency has both a uid and a path on one line.
    lines.dedup_by(|next, first| {
        (&next.file, next.line) == (&first.file, first.line)
            && (next.text.starts_with("uid://") || next.text == first.text)
    });
    lines
}

/// Truncates the list, and returns how many items were dropped.
fn cut<T>(list: &mut Vec<T>) -> u32 {
    list.drain(list.len().min(MOST_LISTED)..).count() as u32
}
