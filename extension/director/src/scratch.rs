//! Lets the engine save and load without touching the project's files.

use std::fs;
use std::path::{Path, PathBuf};

use godot::classes::packed_scene::GenEditState;
use godot::classes::resource_loader::CacheMode;
use godot::classes::resource_saver::SaverFlags;
use godot::classes::{ProjectSettings, ResourceLoader, ResourceSaver};
use godot::global::Error as Status;
use godot::prelude::*;
use theatre_engine::value::{file_not_found, on_disk, unloadable};
use theatre_schema::{Error, ErrorCode, Result};
use theatre_storage::state_dir::StateDir;
use theatre_text::Document;

use crate::log::{self, Mark};
use crate::watchdog;

const FOLDER: &str = "scratch";

/// A file under `.theatre/`, which is deleted when this is dropped.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn new(extension: &str) -> Result<Self> {
        let folder = StateDir::of(&on_disk("res://")).create(FOLDER);
        let folder = folder.map_err(Error::io(".theatre"))?;
        Ok(Self(folder.join(format!("{}.{extension}", std::process::id()))))
    }

    /// The path is absolute, because the editor adds whatever is saved to `res://` to its file system.
    pub fn path(&self) -> String {
        self.0.to_string_lossy().replace('\\', "/")
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        fs::read(&self.0).map_err(Error::io(&self.0))
    }

    /// Whether a resource with this path was loaded from a scratch file.
    pub fn is_scratch_resource(path: &str) -> bool {
        path.contains(&format!(".theatre/{FOLDER}/"))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub(crate) fn extension(path: &str) -> String {
    let extension = Path::new(path).extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

pub(crate) fn is_text(path: &str) -> bool {
    matches!(extension(path).as_str(), "tscn" | "tres" | "godot")
}

pub(crate) fn parse(path: &str, bytes: &[u8]) -> Result<Document> {
    let invalid = |problem: &dyn std::fmt::Display| {
        Error::new(ErrorCode::InvalidFile, format!("{path}, {problem}."))
            .suggest("Repair the file as text, or restore it.")
    };
    let text = str::from_utf8(bytes).map_err(|_| invalid(&"is not UTF-8"))?;
    Document::parse(text).map_err(|problem| invalid(&problem))
}

pub(crate) fn check(status: Status, doing: &str, mark: Mark) -> Result<()> {
    match status {
        Status::OK => Ok(()),
        _ => Err(mark.explain(Error::new(ErrorCode::InvalidFile, format!("Godot could not {doing} ({status:?}).")))),
    }
}

fn save(resource: &Gd<Resource>, extension: &str, flags: SaverFlags) -> Result<Scratch> {
    let (scratch, mark) = (Scratch::new(extension)?, Mark::now());
    let mut saver = ResourceSaver::singleton();
    let status = saver.save_ex(resource).path(&scratch.path()).flags(flags).done();
    check(status, "save it", mark).map(|()| scratch)
}

/// The contents of a binary file at `path`, with this uid.
pub(crate) fn save_binary(resource: &Gd<Resource>, path: &str, uid: i64, is_compressed: bool) -> Result<Vec<u8>> {
    let saved = save(resource, &extension(path), if is_compressed { SaverFlags::COMPRESS } else { SaverFlags::NONE })?;
    check(ResourceSaver::singleton().set_uid(&saved.path(), uid), "set its uid", Mark::now())?;
    saved.read()
}

/// The engine's own text for a resource or a packed scene.
pub(crate) fn serialize(resource: &Gd<Resource>) -> Result<Document> {
    let extension = if resource.is_class("PackedScene") { "tscn" } else { "tres" };
    parse("the engine's save", &save(resource, extension, SaverFlags::NONE)?.read()?)
}

pub(crate) fn pack(root: &Gd<Node>) -> Result<Gd<PackedScene>> {
    let (mut packed, mark) = (PackedScene::new_gd(), Mark::now());
    check(packed.pack(root), "pack the scene", mark).map(|()| packed)
}

pub(crate) fn instantiate(packed: &Gd<PackedScene>, state: GenEditState) -> Result<Gd<Node>> {
    let mark = Mark::now();
    let root = packed.instantiate_ex().edit_state(state).done();
    root.ok_or_else(|| mark.explain(unloadable(&log::with_original_path(&packed.get_path().to_string()))))
}

fn load_uncached(source: &str, path: &str) -> Result<Gd<Resource>> {
    watchdog::set_current_file(path);
    let (mut loader, mark) = (ResourceLoader::singleton(), Mark::now());
    let resource = loader.load_ex(source).cache_mode(CacheMode::IGNORE).done();
    resource.ok_or_else(|| mark.explain(unloadable(path)))
}

/// Loads a private copy of the file `path` as if it held `bytes`.
pub(crate) fn load_bytes(path: &str, bytes: &[u8]) -> Result<Gd<Resource>> {
    let scratch = Scratch::new(&extension(path))?;
    fs::write(&scratch.0, bytes).map_err(Error::io(&scratch.0))?;
    let local = ProjectSettings::singleton().localize_path(&scratch.path()).to_string();
    log::note_scratch_copy(vec![scratch.path(), local], path);
    load_uncached(&scratch.path(), path)
}

pub(crate) fn load_text(path: &str, text: &Document) -> Result<Gd<Resource>> {
    load_bytes(path, text.relocated(path).as_bytes())
}

pub(crate) fn read(path: &str) -> Result<Vec<u8>> {
    let file = on_disk(path);
    match fs::read(&file) {
        Err(_) if !file.is_file() => Err(file_not_found(path)),
        bytes => bytes.map_err(Error::io(path)),
    }
}

/// Loads a private copy of a file, and also returns its text unless it is binary.
pub(crate) fn load_copy(path: &str, bytes: &[u8]) -> Result<(Gd<Resource>, Option<Document>)> {
    if !is_text(path) {
        return Ok((load_uncached(path, path)?, None));
    }
    let text = parse(path, bytes)?;
    Ok((load_text(path, &text)?, Some(text)))
}

/// The file's text, with any bytes that are not UTF-8 replaced.
pub(crate) fn read_text(path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into_owned())
}

pub(crate) fn parse_file(path: &str) -> Result<Document> {
    parse(path, &read(path)?)
}

/// A private copy of the resource as it is on disk.
pub(crate) fn load_file(path: &str) -> Result<Gd<Resource>> {
    Ok(load_copy(path, &read(path)?)?.0)
}
