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

const RECEIPTS: &str = "setup.json";

/// Takes Theatre's part out of a file that it shares with the user. A file that is left empty goes.
pub(super) type Strip<'a> = &'a dyn Fn(&str) -> Result<String>;

pub(super) struct Plan {
    pub(super) project: Project,
    pub(super) confirmed: bool,
    /// By path in the project. `None` deletes.
    files: BTreeMap<String, Option<Vec<u8>>>,
    lines: Vec<String>,
    receipts: BTreeMap<String, Receipt>,
    receipts_changed: bool,
}

/// Parsers do not put back every space, so `remove` prefers the text itself while it still applies.
#[derive(Serialize, Deserialize)]
struct Receipt {
    before: Option<String>,
    after: String,
}

impl Plan {
    pub(super) fn new(project: Project, confirmed: bool) -> Self {
        let receipts = serde_json::from_slice(&fs::read(project.state.path(RECEIPTS)).unwrap_or_default());
        let receipts = receipts.unwrap_or_default();
        Self { project, confirmed, files: BTreeMap::new(), lines: Vec::new(), receipts, receipts_changed: false }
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
        let unreadable = || format!("Nothing was changed, since {path} needs mending first");
        let after = keeping_form(now.as_deref().unwrap_or(""), change).with_context(unreadable)?;
        if now.as_ref() != Some(&after) {
            let before = self.original(path, now, strip)?;
            self.receipts.insert(path.into(), Receipt { before, after: after.clone() });
            self.receipts_changed = true;
            self.put(path, Some(after.into()));
            self.describe(path, what);
        }
        Ok(())
    }

    pub(super) fn undo(&mut self, path: &str, what: &str, strip: Strip) -> Result<()> {
        // Another tool's file may be in any state, and need not hold up the rest.
        let bytes = fs::read(self.project.root.join(path)).unwrap_or_default();
        let mentions = |word: &str| String::from_utf8_lossy(&bytes).contains(word);
        if !self.receipts.contains_key(path) && !["theatre", "addons/", "StageRuntime"].into_iter().any(mentions) {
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
        if let Some(receipt) = self.receipts.get(path).filter(|receipt| receipt.after == now) {
            return Ok(receipt.before.clone());
        }
        let unreadable = || format!("Nothing was changed, since {path} needs mending first");
        let stripped = keeping_form(&now, strip).with_context(unreadable)?;
        Ok((stripped == now || !stripped.trim_start_matches('\u{feff}').trim().is_empty()).then_some(stripped))
    }

    /// As the plan has it so far.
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
        if self.receipts_changed {
            replace_file(&self.project.state_folder("")?.join(RECEIPTS), &serde_json::to_vec(&self.receipts)?)?;
        }
        // Settings go on after the files that they name, and come off before them.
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

fn keeping_form(text: &str, change: impl Fn(&str) -> Result<String>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let bom = &text[..text.len() - body.len()];
    if body.contains("\r\n") && body.matches("\r\n").count() == body.matches('\n').count() {
        return Ok(bom.to_owned() + &change(&body.replace("\r\n", "\n"))?.replace('\n', "\r\n"));
    }
    Ok(bom.to_owned() + &change(body)?)
}

/// Along with the folders that it leaves empty.
fn delete(root: &Path, path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}
