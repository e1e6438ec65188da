//! Decides whether the import of one asset is up to date. If a file's time has changed, its contents are compared, so a
//! copy or a checkout that changes only the times causes no import.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use theatre_text::{Config, Setting, unquote};

use super::editor_cache::{EditorCache, modified};

const READ_BYTES: usize = 128 << 10;

/// What Theatre remembers of an asset that needed no import, or that an import has just dealt with.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct AssetState {
    /// The size and the time of the source file.
    pub(super) source: Option<(u64, SystemTime)>,
    /// A checksum of the importer's name and its settings. Empty if the asset has no `.import` file.
    pub(super) settings: String,
    /// The text of the `.md5` file, in which each import notes the checksums of its source and its results.
    checksums: String,
    /// The files that the import has made are all there, or Godot has given up on the asset.
    pub(super) is_complete: bool,
}

pub(super) struct Asset {
    /// The path relative to the project.
    pub(super) name: String,
    pub(super) state: AssetState,
    pub(super) uid: Option<String>,
    sidecar_md5: String,
    /// The user has told Godot not to import this file.
    is_excluded: bool,
}

impl Asset {
    pub(super) fn read(root: &Path, name: &str) -> Self {
        let file = root.join(name);
        let text = fs::read_to_string(sidecar_of(&file)).unwrap_or_default();
        let sidecar = Config::parse(&text).unwrap_or_default();
        let all: Vec<_> = sidecar.settings().collect();
        let get = |key: &str| all.iter().find(|setting| setting.key == key).map(Setting::text);
        let settings = all.iter().filter(|it| it.key == "remap/importer" || it.key.starts_with("params/"));
        let settings: String = settings.flat_map(|it| [it.key.as_str(), "=", it.value, "\n"]).collect();
        let is_for_this_file = get("deps/source_file").is_some_and(|source| source == format!("res://{name}"));
        let has_failed = get("remap/valid").is_some_and(|valid| valid == "false");
        let state = AssetState {
            source: file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok(),
            settings: if settings.is_empty() { settings } else { md5(&settings) },
            checksums: fs::read_to_string(checksum_file(root, name)).unwrap_or_default(),
            is_complete: is_for_this_file && (has_failed || has_results(root, &all)),
        };
        let is_excluded = matches!(get("remap/importer").as_deref(), Some("keep" | "skip"));
        Self { name: name.into(), state, uid: get("remap/uid"), sidecar_md5: md5(&text), is_excluded }
    }

    /// `known` is the asset's state at the last launch. `cache` reads the editor's cache, which few launches need.
    pub(super) fn is_current<'a>(
        &self,
        root: &Path,
        known: Option<&AssetState>,
        cache: impl FnOnce() -> &'a EditorCache,
    ) -> bool {
        if self.is_excluded || known == Some(&self.state) {
            return true;
        }
        if !self.state.is_complete {
            return false;
        }
        // The editor's cache knows nothing of Theatre's imports, so it counts only if the asset was imported since.
        if let Some(known) = known.filter(|known| known.checksums == self.state.checksums) {
            return known.settings == self.state.settings && self.has_imported_source(root);
        }
        let imported = modified(&checksum_file(root, &self.name));
        match cache().file(&self.name) {
            Some(cached) => {
                let is_untouched = |(_, time)| cached.has_time(time) && Some(time) < imported;
                cached.has_sidecar(&self.sidecar_md5)
                    && (self.state.source.is_some_and(is_untouched) || self.has_imported_source(root))
            }
            // An import writes the `.import` file and then the checksums, so a later `.import` file has been edited.
            None => modified(&sidecar_of(&root.join(&self.name))) <= imported && self.has_imported_source(root),
        }
    }

    fn has_imported_source(&self, root: &Path) -> bool {
        let mut hasher = Md5::new();
        let hashed = File::open(root.join(&self.name))
            .and_then(|file| io::copy(&mut BufReader::with_capacity(READ_BYTES, file), &mut hasher));
        let line = format!("source_md5=\"{:x}\"", hasher.finalize());
        hashed.is_ok() && self.state.checksums.lines().any(|noted| noted == line)
    }
}

/// Whether the files that a `.import` file names exist, and include one that this computer can load.
fn has_results(root: &Path, sidecar: &[Setting]) -> bool {
    let remaps: Vec<_> = sidecar.iter().filter(|it| it.key.starts_with("remap/path")).collect();
    let listed = sidecar.iter().filter(|it| it.key == "deps/dest_files").flat_map(Setting::strings).map(unquote);
    let mut results: Vec<_> = remaps.iter().map(|it| it.text()).chain(listed).collect();
    results.dedup();
    // An import on an ARM computer may have compressed a texture only in formats that an x86 computer cannot load.
    let is_only_for_arm =
        !remaps.is_empty() && remaps.iter().all(|it| it.key.ends_with(".etc2") || it.key.ends_with(".astc"));
    !(results.is_empty() || is_only_for_arm && cfg!(target_arch = "x86_64"))
        && results.iter().all(|path| root.join(path.trim_start_matches("res://")).exists())
}

pub(super) fn sidecar_of(asset: &Path) -> PathBuf {
    asset.with_added_extension("import")
}

pub(super) fn read_sidecar(path: &Path) -> Config {
    Config::parse(&fs::read_to_string(path).unwrap_or_default()).unwrap_or_default()
}

pub(super) fn checksum_file(root: &Path, name: &str) -> PathBuf {
    let file_name = name.rsplit('/').next().unwrap_or(name);
    root.join(format!(".godot/imported/{file_name}-{}.md5", md5(&format!("res://{name}"))))
}

pub(super) fn md5(text: &str) -> String {
    format!("{:x}", Md5::digest(text))
}
