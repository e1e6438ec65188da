//! Writes or checks the generated files that are kept in git.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use theatre_fetch::files;
use theatre_generator::{OUTPUT_FOLDERS, committed_outputs, undescribed_fields};

/// A test of `server/core` generates this page, because its source is the catalogue of causes and not the schema.
const CAUSES_PAGE: &str = "docs/reference/causes.md";

pub(crate) fn run(check: bool) -> Result<()> {
    let root = crate::root();
    let outputs = committed_outputs(&root)?;
    let mut outdated = Vec::new();
    for folder in OUTPUT_FOLDERS.iter().filter(|folder| root.join(folder).exists()) {
        let present = files::list(&root.join(folder))?.into_iter().map(|file| Path::new(folder).join(file));
        for orphan in present.filter(|file| !outputs.contains_key(file) && file != Path::new(CAUSES_PAGE)) {
            if !check {
                fs::remove_file(root.join(&orphan))?;
            }
            outdated.push(format!("{} (orphaned)", orphan.display()));
        }
    }
    for (file, contents) in
        outputs.iter().filter(|(file, contents)| fs::read(root.join(file)).ok().as_ref() != Some(contents))
    {
        if !check {
            files::write(&root.join(file), contents)?;
        }
        outdated.push(file.display().to_string());
    }
    ensure!(!check || outdated.is_empty(), "run `cargo xtask codegen`; these are out of date: {}", outdated.join(", "));
    outdated.iter().for_each(|file| println!("Updated {file}"));
    let undescribed = undescribed_fields(&root)?;
    ensure!(
        undescribed.is_empty(),
        "these fields of schema/ need a comment, for the reference: {}",
        undescribed.join(", ")
    );
    Ok(())
}
