//! Where a Godot may be installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use regex::Regex;

const IN_STEAM: &str = "Steam/steamapps/common/Godot Engine";
const IN_FLATPAK: &str = "flatpak/exports/bin";

/// The executable in `GODOT_PATH` if that is set. Otherwise, those on `PATH` and then those in the usual folders.
pub(super) fn candidates() -> Vec<PathBuf> {
    if let Some(given) = env::var_os("GODOT_PATH").filter(|given| !given.is_empty()) {
        return vec![executable(which::which(&given).unwrap_or(given.into()))];
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let name = Regex::new(r"(?i)^(org\.godotengine\.)?godot(sharp|\d|[-_. ].*)?(\.exe)?$").expect("a valid pattern");
    let mut found = Vec::new();
    for folder in env::split_paths(&path).chain(usual_folders()) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let named = entries.filter(|entry| name.is_match(&entry.file_name().to_string_lossy()));
        let mut here: Vec<_> = named.filter_map(|entry| which::which(executable(entry.path())).ok()).collect();
        // Once reversed, this puts a plain `godot` first, and the others in descending order of name.
        here.sort_by_key(|path| {
            (path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("godot")), path.clone())
        });
        here.dedup();
        found.extend(here.into_iter().rev());
    }
    found
}

fn usual_folders() -> Vec<PathBuf> {
    let under = |base: Option<PathBuf>, folder: &str| base.map(|base| base.join(folder));
    let installed = [
        Some("/Applications".into()),
        under(dirs::home_dir(), "Applications"),
        under(dirs::data_dir(), IN_STEAM),
        under(env::var_os("ProgramFiles(x86)").map(PathBuf::from), IN_STEAM),
        under(dirs::data_dir(), IN_FLATPAK),
        under(Some("/var/lib".into()), IN_FLATPAK),
        // `cargo xtask` unpacks Debian's Godot here, and an official release in a folder named after its version.
        under(dirs::cache_dir(), "theatre/godot/root/usr/bin"),
    ];
    let cached = under(dirs::cache_dir(), "theatre").and_then(|cache| fs::read_dir(cache).ok()).into_iter().flatten();
    let releases = cached.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with("godot-4"));
    installed.into_iter().flatten().chain(releases.map(|entry| entry.path())).collect()
}

/// Resolves a macOS bundle or a Windows console wrapper to the engine's own executable. The wrapper would tie the
/// engine to its terminal, and has a different process id.
fn executable(path: PathBuf) -> PathBuf {
    if path.is_dir() {
        return path.join("Contents/MacOS/Godot");
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.strip_suffix("console.exe").map(|stem| stem.trim_end_matches(['_', '.', ' ']));
    stem.map(|stem| path.with_file_name(format!("{stem}.exe"))).filter(|engine| engine.is_file()).unwrap_or(path)
}

pub(super) fn is_flatpak(godot: &Path) -> bool {
    godot.file_name().is_some_and(|name| name.to_string_lossy().starts_with("org.godotengine."))
}

/// Advice to add to the error when this Godot fails to start. It is empty unless the Godot is a Flatpak.
pub(crate) fn sandbox_advice(godot: &Path) -> &'static str {
    if is_flatpak(godot) {
        " This Godot is a Flatpak, which sees only some folders, and not /tmp. Grant it the project's with \
         `flatpak override --user --filesystem=FOLDER`, or set GODOT_PATH to a Godot from godotengine.org."
    } else {
        ""
    }
}
