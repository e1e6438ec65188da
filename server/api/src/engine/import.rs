//! Imports a project's assets, without which a game logs hundreds of errors.
//!
//! `godot --import` rewrites `project.godot` and sidecar files, and runs editor plugins. So it runs
//! on a copy, and only what the game needs comes back. However it ends, the user's files are as they were.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use theatre_schema::{Error, ErrorCode, Result};
use theatre_storage::isolation::CopyDir;
use theatre_storage::time::editor_hang_timeout;
use theatre_text::Config;
use walkdir::{DirEntry, WalkDir};

use super::caches::{self, Class};
use super::sources::is_seen_by_godot;
use super::{OutputFile, hang_suspects, import_isolation, loaded_with, read_uid, sandbox_advice, tool_scripts};
use crate::project::Project;
use crate::work::{Progress, blocking};

const FOLDER: &str = "import";
const COPY: &str = "project";
const LOCK: &str = "lock";
/// The stamps say what was last imported. They are in `.godot`, so deleting that folder causes a new import.
const ASSET_STAMP: &str = ".godot/theatre_import";
const CLASS_STAMP: &str = ".godot/theatre_classes";
const DEADLINE: Duration = Duration::from_secs(1800);
const REPORT_PERIOD: Duration = Duration::from_secs(5);
/// An import may be silent for this many times as long as a headless editor before it counts as hung.
const SILENCE_FACTOR: u32 = 3;
/// Godot never writes to a source asset, so a large one is linked and not copied.
const LINK_FROM_BYTES: u64 = 256 << 10;

/// The import continues if the call is cancelled. Otherwise an import that outlasts a client's timeout could never
/// finish.
pub(crate) async fn import_if_stale(godot: &Path, project: &Project, progress: &Progress) -> Result<()> {
    let (godot, project, progress) = (godot.to_owned(), project.clone(), progress.clone());
    tokio::spawn(async move { import(&godot, &project, &progress).await }).await.map_err(Error::internal)?
}

/// Removes the copy that an import left because it failed or its server was killed. An import that is still running
/// holds the lock.
pub(crate) async fn remove_abandoned_import(project: &Project) -> Result<()> {
    let folder = project.state.path(FOLDER);
    if !folder.join(COPY).exists() {
        return Ok(());
    }
    blocking(move || {
        if let Some(_lock) = File::create(folder.join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok()) {
            delete_copy(&folder);
        }
        Ok(())
    })
    .await
}

fn delete_copy(folder: &Path) {
    let copy = CopyDir { path: folder.into(), root: folder.join(COPY) };
    let _ = [copy.home(), copy.root].map(fs::remove_dir_all);
}

async fn import(godot: &Path, project: &Project, progress: &Progress) -> Result<()> {
    let folder = project.state_folder(FOLDER)?;
    let (root, copy) = (project.root.clone(), folder.join(COPY));
    let preparing = {
        let (root, copy, godot) = (root.clone(), copy.clone(), godot.to_owned());
        blocking(move || prepare_copy(&root, &copy, &godot).map_err(Error::io(&copy)))
    };
    let Some((lock, wanted)) = preparing.await? else { return Ok(()) };
    run_import(godot, project, &copy, progress).await?;
    blocking(move || {
        copy_back(&copy, &root).map_err(Error::io(&root))?;
        // The stamp prevents a new import at each launch when Godot's list of classes differs from Theatre's.
        let classes =
            if caches::class_cache_matches(&root, &wanted.classes) { String::new() } else { digest(&wanted.classes) };
        fs::write(root.join(CLASS_STAMP), classes).map_err(Error::io(&root))?;
        fs::write(root.join(ASSET_STAMP), wanted.assets + &import_settings(&root)).map_err(Error::io(&root))?;
        delete_copy(&folder);
        drop(lock);
        Ok(())
    })
    .await
}

/// Takes the import's lock and copies the project to `copy`. Returns `None` if no import is needed.
fn prepare_copy(root: &Path, copy: &Path, godot: &Path) -> io::Result<Option<(File, ImportInputs)>> {
    let lock = File::create(copy.with_file_name(LOCK))?;
    lock.lock()?;
    let wanted = ImportInputs::of(root, godot);
    // A project of plain scripts and scenes has no stamp, and runs with no import at all.
    let before = fs::read_to_string(root.join(ASSET_STAMP)).unwrap_or_default();
    let now = wanted.assets.clone() + &import_settings(root);
    let were_imported = fs::read_to_string(root.join(CLASS_STAMP)).is_ok_and(|known| known == digest(&wanted.classes));
    if before == now && (caches::class_cache_matches(root, &wanted.classes) || were_imported) {
        return caches::add_uids(root, &wanted.uids).map(|()| None);
    }
    copy_project(root, copy)?;
    remove_main_scene(copy)?;
    invalidate_changed_assets(copy, &before, &now)?;
    Ok(Some((lock, wanted)))
}

async fn run_import(godot: &Path, project: &Project, copy: &Path, progress: &Progress) -> Result<()> {
    let output = OutputFile::of(project, "import");
    let mut command = import_isolation::command(godot, project, copy).map_err(Error::io(godot))?;
    command.args(["--headless", "--import", "--path"]).arg(copy);
    output.attach(project, &mut command)?;
    let mut child = command.spawn().map_err(Error::io(godot))?;
    let _tether = child.stdin.take();
    let began = Instant::now();
    let (mut printed, mut last_output) = (0, began);
    while began.elapsed() < DEADLINE {
        let length = output.0.metadata().map_or(0, |metadata| metadata.len());
        if std::mem::replace(&mut printed, length) != length {
            last_output = Instant::now();
        } else if last_output.elapsed() > editor_hang_timeout().saturating_mul(SILENCE_FACTOR) {
            check_autoloads(project, last_output.elapsed())?;
        }
        progress(format!("Importing the project's assets ({} s)", began.elapsed().as_secs()));
        // The editor may crash as it quits, with its work done, so the result counts and not the status.
        if tokio::time::timeout(REPORT_PERIOD, child.wait()).await.is_ok() {
            if copy.join(caches::CLASS_CACHE).exists() {
                return Ok(());
            }
            break;
        }
    }
    Err(Error::new(ErrorCode::LaunchFailed, format!("Godot could not import the project:\n{}", output.error_excerpt()))
        .suggest(format!("Open the project in the editor once, and fix what it reports.{}", sandbox_advice(godot))))
}

/// One large asset can keep an import silent for long, so silence counts as a hang only if an autoload's tool script
/// has a loop.
fn check_autoloads(project: &Project, silence: Duration) -> Result<()> {
    let mut scripts = tool_scripts(project, loaded_with(project, &[]));
    scripts.retain(|script| !script.loops.is_empty());
    if scripts.is_empty() {
        return Ok(());
    }
    let (seconds, suspects) = (silence.as_secs(), hang_suspects(&scripts));
    let message = format!("Godot's import was silent for {seconds} s, and was ended. {suspects}");
    Err(Error::new(ErrorCode::Timeout, message).suggest(
        "Fix the script, or remove its @tool. If the import just takes longer, raise THEATRE_EDITOR_HANG_SEC.",
    ))
}

/// Removes the main scene from the copy's settings, because the editor would open that scene and run its tool scripts.
fn remove_main_scene(copy: &Path) -> io::Result<()> {
    let file = copy.join("project.godot");
    let mut settings = Config::parse(&String::from_utf8_lossy(&fs::read(&file)?)).map_err(io::Error::other)?;
    settings.remove("application/run/main_scene");
    fs::write(file, settings.text())
}

/// The files that Godot looks at, relative to `root`.
fn files(root: &Path, with_cache: bool) -> impl Iterator<Item = (PathBuf, DirEntry)> {
    let seen = move |entry: &DirEntry| {
        let cache = entry.depth() == 1 && entry.file_name() == ".godot";
        let editor_state =
            ["editor", "shader_cache"].iter().any(|name| entry.path().ends_with(Path::new(".godot").join(name)));
        (cache && with_cache) || (is_seen_by_godot(entry) && !editor_state)
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(seen).flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(move |entry| Some((entry.path().strip_prefix(root).ok()?.into(), entry)))
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or("")
}

/// Everything that an import depends on. It leaves out the bodies of scripts and scenes, because an agent edits those
/// before most launches and they need no import.
#[derive(Default)]
struct ImportInputs {
    /// A fingerprint of all assets. Empty if there are none.
    assets: String,
    classes: BTreeSet<Class>,
    /// The uids that files declare in their text, each with the file's path.
    uids: Vec<(String, String)>,
}

impl ImportInputs {
    fn of(root: &Path, godot: &Path) -> Self {
        let (mut wanted, mut assets) = (Self::default(), Vec::new());
        for (path, entry) in files(root, false) {
            let name = format!("res://{}", path.to_string_lossy().replace('\\', "/"));
            let text = || fs::read_to_string(entry.path()).unwrap_or_default();
            match extension(&path) {
                "gd" => wanted.classes.extend(Class::declared(name, &text())),
                "tscn" | "tres" => wanted.uids.extend(read_uid(entry.path()).map(|uid| (uid, name))),
                "uid" if entry.path().with_extension("").exists() => {
                    wanted.uids.push((text().trim().into(), name.trim_end_matches(".uid").into()));
                }
                // The import writes `.import` and `.uid` files itself, and the other kinds are not assets.
                "import" | "uid" | "translation" | "godot" | "cfg" | "toml" | "json" | "md" | "txt" | "log" | "xml"
                | "gdshader" | "cs" | "" => {}
                _ => assets.push((path, entry.metadata().ok().map(|it| (it.len(), it.modified().ok())))),
            }
        }
        if !assets.is_empty() {
            wanted.assets = digest(&(assets, godot));
        }
        wanted
    }
}

fn digest(value: &impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}

/// One line for each asset, with a hash of its import settings. These are not part of the assets' fingerprint, since
/// the import itself writes the settings of new assets.
fn import_settings(root: &Path) -> String {
    let line = |(path, entry): (PathBuf, DirEntry)| {
        let (sidecar, mut hasher) = (read_sidecar(entry.path()), DefaultHasher::new());
        for setting in sidecar.settings().filter(|setting| setting.key.starts_with("params/")) {
            (setting.key, setting.value).hash(&mut hasher);
        }
        format!("\n{:016x} {}", hasher.finish(), path.file_stem().unwrap_or_default().display())
    };
    files(root, false).filter(|(path, _)| extension(path) == "import").map(line).collect()
}

fn read_sidecar(path: &Path) -> Config {
    Config::parse(&fs::read_to_string(path).unwrap_or_default()).unwrap_or_default()
}

/// Deletes the checksum of each asset whose import settings have changed. Without the editor's cache, Godot does not
/// notice new settings, but it does import an asset that has no checksum.
fn invalidate_changed_assets(copy: &Path, before: &str, now: &str) -> io::Result<()> {
    let kept: HashSet<_> = now.lines().collect();
    let changed = before.lines().filter(|line| !kept.contains(line));
    let assets: HashSet<_> = changed.filter_map(|line| Some(line.split_once(' ')?.1)).collect();
    for file in fs::read_dir(copy.join(".godot/imported")).into_iter().flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if name.ends_with(".md5") && name.rsplit_once('-').is_some_and(|(asset, _)| assets.contains(asset)) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}

fn copy_project(root: &Path, copy: &Path) -> io::Result<()> {
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    for (path, entry) in files(root, true) {
        let target = copy.join(&path);
        fs::create_dir_all(target.parent().unwrap_or(copy))?;
        let metadata = entry.metadata()?;
        let rewritable =
            matches!(extension(&path), "tscn" | "tres" | "scn" | "res" | "gd" | "godot" | "import" | "translation");
        if rewritable || metadata.len() < LINK_FROM_BYTES || fs::hard_link(entry.path(), &target).is_err() {
            let mut file = File::create(&target)?;
            io::copy(&mut File::open(entry.path())?, &mut file)?;
            file.set_modified(metadata.modified()?)?;
        }
    }
    Ok(())
}

/// Moves `.godot/` and the files that the import made beside new assets into the project. An existing `.import` file is
/// replaced only if the game could not find the imported asset through it.
fn copy_back(copy: &Path, root: &Path) -> io::Result<()> {
    let destinations = |sidecar: &Path| {
        let sidecar = read_sidecar(sidecar);
        let paths = sidecar.settings().filter(|setting| setting.key.starts_with("remap/path"));
        paths.map(|setting| (setting.text(), setting.key)).collect::<Vec<_>>()
    };
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let made: Vec<_> = files(copy, true).collect();
    for (path, entry) in made {
        let target = root.join(&path);
        let wanted = match extension(&path) {
            _ if path.starts_with(".godot") => modified(entry.path()) != modified(&target),
            "import" => !target.exists() || destinations(&target).iter().ne(&destinations(entry.path())),
            "translation" => modified(entry.path()) > modified(&target),
            // Any other new file with an `.import` file is an asset that the import extracted, such as a model's
            // texture.
            other => !target.exists() && entry.path().with_extension(format!("{other}.import")).exists(),
        };
        if wanted {
            fs::create_dir_all(target.parent().unwrap_or(root))?;
            fs::rename(entry.path(), target)?;
        }
    }
    Ok(())
}
