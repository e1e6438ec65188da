//! Finding what uses a file, and the files that nothing uses.
//!
//! A file that only an unused file names is not listed as unused.

use std::collections::BTreeSet;

use godot::classes::ResourceLoader;
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::{FileLine, FileReferencesResult, Result};

use super::file_moves::{Selection, describe_link, sorted};
use crate::buses;
use crate::files::{self, owner_of};
use crate::links::{Link, LinkKind};
use crate::relocation::is_binned;
use crate::transaction::Transaction;

impl Transaction {
    pub(super) fn find_references(&mut self, typed: &str) -> Result<FileReferencesResult> {
        let (_, selected) = self.select(typed)?;
        let used_by = self.find_referring_lines(&selected, |link| {
            link.is_dependency() || matches!(link.kind, LinkKind::Filter { .. })
        })?;
        let links = self.links()?;
        let outgoing = links.by_file.iter().filter(|(file, _)| selected.contains_key(owner_of(file)));
        let targets = outgoing.flat_map(|(_, links)| links).filter_map(|link| link.target.as_ref());
        let others = targets.filter(|target| links.is_file(target) && !selected.contains_key(*target));
        let uses = Vec::from_iter(others.map(|target| self.relocations.place(target)).collect::<BTreeSet<_>>());
        Ok(FileReferencesResult { count: used_by.len() as u32, used_by, uses, unused: Vec::new() })
    }

    /// A file that the game may find by a string which it puts together counts as used.
    pub(super) fn unused_files(&mut self) -> Result<FileReferencesResult> {
        let links = self.links()?;
        let place = |file: &str| self.relocations.place(file);
        let (mut used, mut templates) = (BTreeSet::from([buses::layout_path()]), FxHashSet::default());
        for (file, file_links) in links.by_file.iter().filter(|(file, _)| !is_binned(&place(file))) {
            for link in file_links.iter().filter(|link| link.is_dependency()) {
                used.extend(link.target.clone().filter(|target| target != file));
                templates.extend(&link.template);
            }
        }
        let is_used = |file: &str| used.contains(file) || templates.iter().any(|template| template.matches(file));
        // A CSV table is used through its imported translations, which are generated and so never listed.
        let made = links.inventory.files.iter().filter_map(|file| Some((file, files::find_source_table(file)?)));
        let spared: FxHashSet<_> =
            made.flat_map(|(file, table)| [is_used(file).then_some(table), Some(file.clone())]).flatten().collect();
        let is_candidate = |file: &&String| {
            !file.starts_with("res://addons/") && !links.inventory.ignored.contains(*file) && !spared.contains(*file)
        };
        let is_loadable =
            |file: &&String| ResourceLoader::singleton().exists(*file) || links.is_file(&format!("{file}.import"));
        let unused =
            links.inventory.files.iter().filter(is_candidate).filter(is_loadable).filter(|file| !is_used(file));
        let unused =
            Vec::from_iter(unused.map(|file| place(file)).filter(|file| !is_binned(file)).collect::<BTreeSet<_>>());
        Ok(FileReferencesResult { count: unused.len() as u32, unused, ..FileReferencesResult::default() })
    }

    /// Returns each line of another file that names one of the selected files, or may build its path.
    pub(super) fn find_referring_lines(
        &mut self,
        selected: &Selection,
        counts: impl Fn(&Link) -> bool,
    ) -> Result<Vec<FileLine>> {
        let links = self.links()?;
        let is_outside =
            |file: &str| !selected.contains_key(owner_of(file)) && !is_binned(&self.relocations.place(file));
        let mut users = Vec::new();
        for (file, file_links) in links.by_file.iter().filter(|(file, _)| is_outside(file)) {
            for link in file_links.iter().filter(|link| counts(link)) {
                // A path uses a selected symlink to a folder if it starts with the symlink's path.
                let is_chosen = |target: &String| {
                    let folders = target.match_indices('/').map(|(at, _)| &target[..at]);
                    folders.chain([&**target]).any(|path| selected.contains_key(path))
                };
                let is_named = link.target.as_ref().is_some_and(is_chosen);
                if is_named || selected.keys().any(|path| link.may_lead_to(path)) {
                    users.push(describe_link(&self.relocations, file, link, !is_named));
                }
            }
        }
        sorted(&mut users);
        Ok(users)
    }
}
