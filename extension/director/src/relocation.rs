//! The files that a request moves or deletes. Other operations keep using each file's path on disk, and the moves are
//! applied to their output at the end.

use std::collections::{BTreeMap, BTreeSet};

use theatre_engine::value::{Aliases, on_disk};
use theatre_gdscript::mentions::{self, Mention, Role, Syntax};
use theatre_schema::{Error, ErrorCode, Replacement, Result};
use theatre_text::binary::BinaryResource;
use theatre_text::export_filters::{self, Moved};
use theatre_text::unified_diff;

use crate::files::{SIDECARS, below, import_base, owner_of};
use crate::{compression, links, scratch, symlinks, watchdog};

pub(crate) const BIN: &str = "res://.theatre/bin/";

/// The old path and the new path.
pub(crate) type Move = (String, String);

#[derive(Clone, Default)]
pub(crate) struct Relocations {
    /// Maps each file's path on disk to its new path. Sidecars move with their files.
    pub files: BTreeMap<String, String>,
    /// The moved folders, in the order of the operations.
    pub folders: Vec<Move>,
    /// The files with paths that have to change.
    pub rewritten: BTreeSet<String>,
    /// The symbolic links that have to lead elsewhere.
    pub relinked: BTreeSet<String>,
    /// Maps another spelling of a moved file's path, as some file uses it, to the real path.
    pub other_names: BTreeMap<String, String>,
}

pub(crate) fn is_binned(path: &str) -> bool {
    path.starts_with(BIN)
}

impl Relocations {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.folders.is_empty()
    }

    /// Where a file or a folder that is on disk at `path` ends up.
    pub fn place(&self, path: &str) -> String {
        let owner = owner_of(path);
        let known =
            self.files.get(path).cloned().or_else(|| Some(self.files.get(owner)?.clone() + &path[owner.len()..]));
        let follow =
            |path: String, (from, to): &Move| below(&path, from).map_or(path.clone(), |rest| to.clone() + rest);
        known.unwrap_or_else(|| self.folders.iter().fold(path.into(), follow))
    }

    fn place_unless_deleted(&self, path: &str) -> String {
        Some(self.place(path)).filter(|place| !is_binned(place)).unwrap_or(path.into())
    }

    /// The new text for a mention of `target` in `file`. A mention of a deleted file is unchanged.
    pub fn spelling(&self, file: &str, mention: &Mention, target: &str) -> String {
        let place = self.place_unless_deleted(target);
        let slash = if mention.text.ends_with('/') && !place.ends_with('/') { "/" } else { "" };
        mention.format_path(&self.place(file), &place) + slash
    }

    pub fn moves(&self) -> Vec<Move> {
        self.files.iter().filter(|(from, to)| from != to).map(|(from, to)| (from.clone(), to.clone())).collect()
    }

    /// Runs `work` on the moves that export filters have to follow. The bin is never exported.
    pub fn for_exports<T>(&self, work: impl FnOnce(&Moved) -> T) -> T {
        let is_exported = |(from, to): &Move| !is_binned(from) && !is_binned(to) && !crate::files::is_folder(from);
        let files: Vec<_> = self.moves().into_iter().filter(is_exported).collect();
        work(&Moved { files: &files, folders: &self.folders })
    }

    /// The new target of the symlink at `path`. A symlink to or in the bin is unchanged, so that restoring works.
    pub fn link_contents(&self, path: &str) -> Option<String> {
        let place = |path: &str| self.place_unless_deleted(path);
        let follows = !is_binned(path) && !is_binned(&self.place(path));
        follows.then(|| symlinks::contents_after(path, place)).flatten().or_else(|| symlinks::contents(path))
    }

    pub fn aliases(&self) -> Aliases {
        let mut aliases = Aliases::new();
        let taken: BTreeSet<_> = self.files.values().collect();
        for (from, to) in self.files.iter().filter(|(from, to)| from != to) {
            if taken.contains(from) {
                let message = format!("{from} names one file before this batch and another after it.");
                let error = Error::new(ErrorCode::Conflict, message).suggest("Edit those files in another call.");
                aliases.extend([from, to].map(|path| (path.clone(), Err(error.clone()))));
            } else if is_binned(to) {
                let message = format!("An earlier step has deleted {from}.");
                let error = Error::new(ErrorCode::FileNotFound, message).suggest("Use that path in another call.");
                aliases.insert(from.clone(), Err(error));
            } else {
                aliases.entry(to.clone()).or_insert(Ok(from.clone()));
            }
        }
        aliases
    }

    /// Returns every write to make, given the files `written` by other operations. Adds diffs for rewritten paths.
    pub fn apply(&self, written: Vec<Replacement>, diffs: &mut Vec<(String, String)>) -> Result<Vec<Replacement>> {
        let mut written: BTreeMap<_, _> = written.into_iter().map(|file| (file.path.clone(), file)).collect();
        let sidecars = self.files.keys().flat_map(|path| SIDECARS.map(|ending| format!("{path}{ending}")));
        let mut paths: BTreeSet<_> = sidecars.filter(|path| on_disk(path).is_file()).collect();
        paths.extend(self.files.keys().chain(&self.rewritten).chain(&self.relinked).chain(written.keys()).cloned());
        let places: BTreeSet<_> = paths.iter().map(|path| self.place(path)).collect();
        let (mut moved, mut changed) = (Vec::new(), BTreeMap::<String, Replacement>::new());
        for path in &paths {
            watchdog::set_current_file(path);
            let (place, draft) = (self.place(path), written.remove(path));
            let may_change = draft.is_some() || self.rewritten.contains(path) || path.ends_with(".import");
            // If one file leaves a path and another takes it, atomic renames cannot do that, so the contents are
            // copied.
            let is_plain_move = place != *path && !places.contains(path) && !paths.contains(&place);
            let is_symlink = (place != *path || self.relinked.contains(path)) && on_disk(path).is_symlink();
            let mut contents = None;
            if is_symlink {
                if draft.is_some() || self.rewritten.contains(path) || place != *path && !is_plain_move {
                    let message = format!("{path} is a symbolic link, which cannot move and change at once.");
                    return Err(
                        Error::new(ErrorCode::Conflict, message).suggest("Make that move in a call of its own.")
                    );
                }
                let [before, after] =
                    [symlinks::contents(path), self.link_contents(path)].map(|it| it.map(String::into_bytes));
                contents =
                    after.filter(|after| !is_plain_move || before.as_ref() != Some(after)).map(|after| (before, after));
            } else if may_change || !is_plain_move {
                let (before, now) = match draft {
                    Some(draft) => (draft.before, draft.after.unwrap_or_default()),
                    None => scratch::read(path).map(|bytes| (Some(bytes.clone()), bytes))?,
                };
                let after = if may_change && !is_binned(&place) { self.rewrite(path, &now)? } else { now.clone() };
                if after != now && !links::is_binary(&now) && !path.ends_with(".import") {
                    let diff = unified_diff(&String::from_utf8_lossy(&now), &String::from_utf8_lossy(&after));
                    diffs.push((path.clone(), diff));
                }
                contents =
                    Some((before, after)).filter(|(before, after)| !is_plain_move || before.as_ref() != Some(after));
            }
            match contents {
                Some((before, after)) => {
                    let blank = || Replacement { is_symlink, ..Replacement::default() };
                    changed.entry(path.clone()).or_insert_with(blank).before = before;
                    changed.entry(place).or_insert_with(blank).after = Some(after);
                }
                None => moved.push(Replacement { path: place, moved_from: path.clone(), ..Replacement::default() }),
            }
        }
        let changed = changed.into_iter().filter(|(_, file)| file.before != file.after);
        Ok(changed.map(|(path, file)| Replacement { path, ..file }).chain(moved).collect())
    }

    fn rewrite(&self, path: &str, contents: &[u8]) -> Result<Vec<u8>> {
        let unreadable =
            |problem: &str| Error::new(ErrorCode::InvalidFile, format!("{path} names what is moved, and {problem}."));
        if links::is_binary(contents) {
            let damaged = || unreadable("is damaged");
            let plain = compression::decompress(contents).ok_or_else(damaged)?;
            let resource = BinaryResource::parse(&plain).ok_or_else(damaged)?;
            let texts = resource.strings.iter().map(|string| self.rewrite_text(path, string.syntax, string.text));
            let after = resource.with_strings(&texts.collect::<Result<Vec<_>>>()?);
            return if *plain == after {
                Ok(contents.into())
            } else {
                compression::stored_like(contents, after).ok_or_else(damaged)
            };
        }
        let source = str::from_utf8(contents)
            .map_err(|_| unreadable("is not UTF-8").suggest("Save it as UTF-8, which Godot needs too."))?;
        let mut text = self.rewrite_text(path, links::syntax_of(path), source)?;
        if let Some(asset) = path.strip_suffix(".import") {
            text = text.replace(&import_base(asset), &import_base(&self.place(asset)));
        } else if path == links::EXPORT_PRESETS {
            text = self.for_exports(|moved| export_filters::follow(&text, moved));
        }
        Ok(text.into())
    }

    fn rewrite_text(&self, file: &str, syntax: Syntax, source: &str) -> Result<String> {
        let rewritten = mentions::rewritten(syntax, source, |mention| {
            let written = mention.path(file);
            let target = self.other_names.get(&written).filter(|_| self.place(&written) == written).unwrap_or(&written);
            // Relative text is a path only if there is such a file, or it is made to name one.
            let is_path = mention.is_whole_path()
                && (!mention.is_ambiguous() || self.files.contains_key(target) || mention.is_format_string());
            let starts_elsewhere =
                mention.is_relative() && mention.role == Role::NearbyPath && self.place(file) != file;
            (is_path && (self.place(target) != *target || starts_elsewhere))
                .then(|| self.spelling(file, mention, target))
        });
        rewritten.ok_or_else(|| {
            Error::invalid(format!("{file} names what is moved, and would not read the new path as one."))
                .suggest("Choose a path without spaces and punctuation, or put the old one in quotes there.")
        })
    }
}
