//! Reads `schema/` once into a plain model, and hands that to one emitter for each output.

mod bindings;
mod descriptions;
mod model;
mod reference;
mod tables;
#[cfg(test)]
mod tests;
mod tool_list;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::model::Schema;
use crate::reference::SharedTypes;

/// These folders of the repository hold only the files of [`committed_outputs`].
pub const OUTPUT_FOLDERS: &[&str] = &["generated/out", "docs/reference"];

/// Writes the Rust that the bindings crate compiles.
pub fn write_bindings(schema_dir: &Path, out_dir: &Path) -> Result<()> {
    let commented = compile(schema_dir, true)?;
    let schema = Schema::read(&commented.descriptor_pool())?;
    prost_build::Config::new()
        .out_dir(out_dir)
        .btree_map(["."])
        // A launch is written as JSON, in an environment variable and in the run file.
        .type_attribute(
            ".theatre.Launch",
            "#[derive(serde::Serialize, serde::Deserialize)] #[serde(rename_all = \"snake_case\")]",
        )
        .compile_fds(commented.file_descriptor_set())?;
    for (name, contents) in [
        ("descriptors.bin", descriptor_set(schema_dir)?),
        ("engine.rs", bindings::engine(&schema).into()),
        ("tools.rs", bindings::tools(&schema)?.into()),
        ("tables.rs", tables::rust(&schema).into()),
    ] {
        fs::write(out_dir.join(name), contents)?;
    }
    Ok(())
}

/// The generated files that are kept in git, by their paths relative to the repository.
pub fn committed_outputs(repo_root: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let schema_dir = repo_root.join("schema");
    let schema = Schema::read(&compile(&schema_dir, true)?.descriptor_pool())?;
    let mut outputs = BTreeMap::new();
    let mut add = |path: &str, contents: Vec<u8>| outputs.insert(PathBuf::from(path), contents);
    add("generated/out/descriptors.bin", descriptor_set(&schema_dir)?);
    add("generated/out/clip.sql", tables::ddl(&schema).into());
    add("docs/reference/tables.md", reference::tables(&schema).into());
    add("docs/reference/README.md", reference::index(&schema).into());
    let shared = SharedTypes::of(&schema);
    add("docs/reference/types.md", reference::types(&shared).into());
    for tool in &schema.tools {
        let listing = format!("{:#}\n", tool_list::listing(tool)?);
        add(&format!("generated/out/tools/{}.json", tool.name), listing.into());
        add(&format!("docs/reference/{}.md", tool.name), reference::tool(tool, &shared).into());
    }
    Ok(outputs)
}

/// The fields, as `Message.field`, that the reference prints and no comment describes.
pub fn undescribed_fields(repo_root: &Path) -> Result<Vec<String>> {
    let schema = Schema::read(&compile(&repo_root.join("schema"), true)?.descriptor_pool())?;
    Ok(descriptions::missing(&schema))
}

/// The schema's descriptors, encoded. protox keeps the custom options only in this form.
fn descriptor_set(schema_dir: &Path) -> Result<Vec<u8>> {
    Ok(compile(schema_dir, false)?.encode_file_descriptor_set())
}

fn compile(schema_dir: &Path, comments: bool) -> Result<protox::Compiler> {
    let mut files = Vec::new();
    for entry in fs::read_dir(schema_dir).with_context(|| schema_dir.display().to_string())? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "proto") {
            files.push(path);
        }
    }
    files.sort();
    let mut compiler = protox::Compiler::new([schema_dir])?;
    compiler
        .include_imports(true)
        .include_source_info(comments)
        .open_files(files)
        // Only the error's debug format names the file and the line.
        .map_err(|error| anyhow!("{error:?}"))?;
    Ok(compiler)
}
