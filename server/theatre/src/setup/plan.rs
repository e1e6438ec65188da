//! Changes to a project's files. All are worked out first, so that a bad file stops the command
//! before anything is written.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::{fs, mem};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use theatre_api::Project;
use theatre_storage::files::replace_file;

const SAVED_EDITS: &str = "setup.json";

/// Removes Theatre's part from a file that it shares with the user. A file that is left empty is deleted.
pub(super) type Strip<'a> = &'a dyn Fn(&str) -> Result<String>;

pub(super) struct Plan {
    pub(super) project: Project,
    pub(super) confirmed: bool,
    /// The new contents of each file, by its path in the project. `None` deletes the file.
    files: BTreeMap<String, Option<Vec<u8>>>,
    lines: Vec<String>,
    saved_edits: BTreeMap<String, SavedEdit>,
    has_new_edits: bool,
}

/// A file's text before and after Theatre edited it. Parsers do not preserve all white space, so `remove` restores the
/// earlier text itself if the file has not changed since.
#[derive(Serialize, Deserialize)]
struct SavedEdit {
    before: Option<String>,
    after: String,
}

impl Plan {
    pub(super) fn new(project: Project, confirmed: bool) -> Self {
        let saved_edits = serde_json::from_slice(&fs::read(project.state.path(SAVED_EDITS)).unwrap_or_default());
        let saved_edits = saved_edits.unwrap_or_default();
        Self { project, confirmed, files: BTreeMap::new(), lines: Vec::new(), saved_edits, has_new_edits: false }
    }

    pub(super) fn describe(&mut self, subject: &str, what: &str) {
        self.lines.push(format!("  {subject:<18} {what}"));
    }

    pub(super) fn put(&mut self, path: &str, contents: Option<Vec<u8>>) {
        self.files.insert(path.into(), contents);
    }

    /// Changes a file that is shared with the user. `change` sees no BOM and no CRLF.
    pub(super) fn edit(
        &mut self,
        path: &str,
        what: &str,
        change: impl Fn(&str) -> Result<String>,
        strip: Strip,
    ) -> Result<()> {
        let now = self.read(path)?;
        let after = changed_text(path, now.as_deref().unwrap_or(""), change)?;
        if now.as_ref() != Some(&after) {
            let before = self.original(path, now, strip)?;
            self.saved_edits.insert(path.into(), SavedEdit { before, after: after.clone() });
            self.has_new_edits = true;
            self.put(path, Some(after.into()));
            self.describe(path, what);
        }
        Ok(())
    }

    pub(super) fn undo(&mut self, path: &str, what: &str, strip: Strip) -> Result<()> {
        // A file that does not mention Theatre is skipped unparsed, so that another tool's broken file does not stop
        // the command.
        let bytes = fs::read(self.project.root.join(path)).unwrap_or_default();
        let mentions = |word: &str| String::from_utf8_lossy(&bytes).contains(word);
        if !self.saved_edits.contains_key(path) && !["theatre", "addons/", "StageRuntime"].into_iter().any(mentions) {
            return Ok(());
        }
        let now = self.read(path)?;
        let before = self.original(path, now.clone(), strip)?;
        if before != now {
            self.describe(path, if before.is_some() { what } else { "delete" });
            self.put(path, before.map(String::into_bytes));
        }
        Ok(())
    }

    /// The file as it would be had Theatre never touched it.
    fn original(&self, path: &str, now: Option<String>, strip: Strip) -> Result<Option<String>> {
        let Some(now) = now else { return Ok(None) };
        if let Some(edit) = self.saved_edits.get(path).filter(|edit| edit.after == now) {
            return Ok(edit.before.clone());
        }
        let stripped = changed_text(path, &now, strip)?;
        Ok((stripped == now || !stripped.trim_start_matches('\u{feff}').trim().is_empty()).then_some(stripped))
    }

    /// Reads a file, or the planned contents of a file that does not exist yet.
    fn read(&self, path: &str) -> Result<Option<String>> {
        if let Some(Some(planned)) = self.files.get(path).filter(|_| !self.project.root.join(path).exists()) {
            return Ok(Some(String::from_utf8_lossy(planned).into()));
        }
        match fs::read_to_string(self.project.root.join(path)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            text => text.map(Some).with_context(|| format!("Nothing was changed, since {path} cannot be read")),
        }
    }

    pub(super) fn apply_and_say(mut self, next: &str) -> Result<()> {
        if self.apply()? {
            println!("\n{next}");
        }
        Ok(())
    }

    /// Returns whether there was anything to do.
    pub(super) fn apply(&mut self) -> Result<bool> {
        let root = &self.project.root;
        if self.files.is_empty() {
            println!("Nothing to change in {}.", root.display());
            return Ok(false);
        }
        for path in self.files.keys() {
            let locked = root.join(path).metadata().is_ok_and(|metadata| metadata.permissions().readonly());
            ensure!(!locked, "Nothing was changed, since {path} is read-only.");
        }
        println!("In {}:\n{}", root.display(), self.lines.join("\n"));
        if !self.confirmed && io::stdin().is_terminal() {
            ask()?;
        }
        if self.has_new_edits {
            replace_file(&self.project.state_folder("")?.join(SAVED_EDITS), &serde_json::to_vec(&self.saved_edits)?)?;
        }
        // Settings are added after the files that they refer to, and removed before those files.
        let mut files: Vec<_> = mem::take(&mut self.files).into_iter().collect();
        files.sort_by_key(|(path, contents)| (contents.is_none(), !path.starts_with("addons/")));
        for (path, contents) in files {
            let done = match contents {
                Some(contents) => replace_file(&root.join(&path), &contents),
                None => delete(root, &root.join(&path)),
            };
            done.with_context(|| format!("Cannot change {path}. Close Godot, and run this again"))?;
        }
        println!("Done.");
        Ok(true)
    }
}

fn ask() -> Result<()> {
    print!("Go ahead? [Y/n] ");
    io::stdout().flush()?;
    match io::stdin().lines().next().transpose()?.map(|answer| answer.trim().to_lowercase()).as_deref() {
        Some("" | "y" | "yes") => Ok(()),
        _ => bail!("Nothing was changed."),
    }
}

/// Applies `change` to the text of the file at `path`, and keeps its byte order mark and its line endings.
fn changed_text(path: &str, text: &str, change: impl Fn(&str) -> Result<String>) -> Result<String> {
    let change =
        |text: &str| change(text).with_context(|| format!("Nothing was changed, since {path} has to be fixed first"));
    let body = text.trim_start_matches('\u{feff}');
    let bom = &text[..text.len() - body.len()];
    if body.contains("\r\n") && body.matches("\r\n").count() == body.matches('\n').count() {
        return Ok(bom.to_owned() + &change(&body.replace("\r\n", "\n"))?.replace('\n', "\r\n"));
    }
    Ok(bom.to_owned() + &change(body)?)
}

/// Deletes a file, and the folders that this leaves empty.
fn delete(root: &Path, path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}
