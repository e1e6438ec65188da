//! The copy of the project that Godot imports, and what comes back from it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use theatre_text::Config;

use super::assets::{checksum_file, read_sidecar, sidecar_of};
use super::editor_cache::modified;
use super::files::{extension, files};

/// Godot never writes to a source asset, so a large one is linked and not copied.
const LINK_FROM_BYTES: u64 = 256 << 10;

/// Copies the project, in such a way that Godot imports the `stale` assets again.
pub(super) fn prepare(root: &Path, copy: &Path, stale: &[String]) -> io::Result<()> {
    copy_project(root, copy)?;
    remove_main_scene(copy)?;
    stale.iter().try_for_each(|asset| invalidate(copy, asset))
}

/// Removes the main scene from the copy's settings, because the editor would open that scene and run its tool scripts.
fn remove_main_scene(copy: &Path) -> io::Result<()> {
    let file = copy.join("project.godot");
    let mut settings = Config::parse(&String::from_utf8_lossy(&fs::read(&file)?)).map_err(io::Error::other)?;
    settings.remove("application/run/main_scene");
    fs::write(file, settings.text())
}

/// Without the editor's cache, Godot does not notice new settings, but it does import an asset that has no checksum. It
/// never tries an asset again that is marked as invalid.
fn invalidate(copy: &Path, asset: &str) -> io::Result<()> {
    let checksums = checksum_file(copy, asset);
    if checksums.exists() {
        fs::remove_file(checksums)?;
    }
    let file = sidecar_of(&copy.join(asset));
    let mut sidecar = read_sidecar(&file);
    if sidecar.get("remap/valid").is_some() {
        sidecar.remove("remap/valid");
        fs::write(file, sidecar.text())?;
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
/// replaced only if the game could not find the imported asset through it. Returns the files that it has moved.
pub(super) fn copy_back(copy: &Path, root: &Path) -> io::Result<HashSet<String>> {
    let destinations = |sidecar: &Path| {
        let sidecar = read_sidecar(sidecar);
        let paths = sidecar.settings().filter(|setting| setting.key.starts_with("remap/path"));
        paths.map(|setting| (setting.text(), setting.key)).collect::<Vec<_>>()
    };
    let made: Vec<_> = files(copy, true).collect();
    let mut moved = HashSet::new();
    for (path, entry) in made {
        let target = root.join(&path);
        let wanted = match extension(&path) {
            _ if path.starts_with(".godot/") => modified(entry.path()) != modified(&target),
            "import" => !target.exists() || destinations(&target).iter().ne(&destinations(entry.path())),
            "translation" => modified(entry.path()) > modified(&target),
            // Any other new file with an `.import` file is an asset that the import extracted, such as a model's
            // texture.
            _ => !target.exists() && sidecar_of(entry.path()).exists(),
        };
        if wanted {
            fs::create_dir_all(target.parent().unwrap_or(root))?;
            fs::rename(entry.path(), target)?;
            moved.insert(path);
        }
    }
    Ok(moved)
}
