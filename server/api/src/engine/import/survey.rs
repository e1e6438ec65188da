//! Compares a project with what was last imported, whether by Godot's editor or by Theatre. The bodies of scripts and
//! scenes do not count, because an agent edits those before most launches and they need no import.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use theatre_gdscript::Script;
use theatre_storage::files::replace_file;

use super::assets::{Asset, AssetState, md5};
use super::binary_uid::read_binary_uid;
use super::editor_cache::EditorCache;
use super::files::{extension, files};
use crate::engine::caches::{self, Class, uid_number};
use crate::engine::sources::read_uid;
use crate::project::Project;

/// The record is in `.godot`, so deleting that folder causes a new import.
const RECORD: &str = ".godot/theatre_import";
/// The endings of the files that Godot always imports.
const ASSET_KINDS: &str = "bmp csv dae escn exr fnt font glb glsl gltf hdr jpeg jpg mp3 obj ogg otc otf pfb pfm png svg tga ttc ttf wav webp woff woff2";
/// Godot imports these if its settings allow it.
const OPTIONAL_KINDS: &str = "blend fbx mp1 mp2";
/// A file of these kinds counts as an asset only if another of its kind has been imported.
const OTHER_KINDS: &str = "a bat cfg cs csproj dll dylib gdshader gdshaderinc godot icns ico import json log md py sh sln so tmp toml txt wasm xml yaml yml";
/// A script adds an importer by extending one of these.
const IMPORTER_CLASSES: [&str; 3] = ["EditorImportPlugin", "EditorSceneFormatImporter", "ImageFormatLoaderExtension"];

/// What the last launch found to need no import. That includes whatever an import has tried and failed on.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// The engine, if the project has assets.
    godot: Option<PathBuf>,
    /// The enabled plugins, if the project has importers of its own.
    plugins: Option<String>,
    /// A checksum of the classes and extensions, if Godot's lists of them differed from Theatre's after an import.
    unlisted: Option<String>,
    assets: BTreeMap<String, AssetState>,
}

pub(super) struct Survey {
    /// The assets that need an import.
    pub(super) stale: Vec<String>,
    known: Record,
    contents: Contents,
    are_lists_current: bool,
}

#[derive(Default)]
struct Contents {
    assets: Vec<Asset>,
    classes: BTreeSet<Class>,
    extensions: BTreeSet<String>,
    /// The uids that files declare, each with the file's path.
    uids: Vec<(u64, String)>,
    /// As in [`Record`].
    plugins: Option<String>,
}

/// What one file means for an import.
enum Found {
    Asset(Asset),
    Script {
        class: Option<Class>,
        is_importer: bool,
    },
    Uid(u64, String),
    Extension(String),
    /// A file of a kind that Godot itself does not import.
    Other(String),
}

impl Survey {
    pub(super) fn of(project: &Project) -> Self {
        let (root, contents) = (&project.root, Contents::of(project));
        let known: Record =
            serde_json::from_slice(&fs::read(root.join(RECORD)).unwrap_or_default()).unwrap_or_default();
        let cache = LazyLock::new(|| EditorCache::read(root));
        let is_stale = |asset: &&Asset| {
            let may_lack_importer = !asset.state.is_complete && !is_of_kind(&asset.name, ASSET_KINDS);
            let is_ignored = || may_lack_importer && cache.has_ignored(&asset.name);
            !(asset.is_current(root, known.assets.get(&asset.name), || &cache) || is_ignored())
        };
        let stale = contents.assets.par_iter().filter(is_stale).map(|asset| asset.name.clone()).collect();
        let are_lists_current = contents.unlisted(root).is_none_or(|unlisted| known.unlisted == Some(unlisted));
        Self { stale, known, contents, are_lists_current }
    }

    pub(super) fn needs_import(&self, godot: &Path) -> bool {
        let has_other_importers =
            self.known.godot.as_ref().is_some_and(|it| it != godot || self.known.plugins != self.contents.plugins);
        !self.stale.is_empty() || !self.are_lists_current || has_other_importers
    }

    /// Notes that the project needs no import, so that the next launch reads no asset to find that out.
    pub(super) fn save_as_current(self, root: &Path, godot: &Path) -> io::Result<()> {
        caches::add_uids(root, &self.contents.uids)?;
        let record = self.contents.into_record(godot, self.known.unlisted.clone());
        if record == self.known { Ok(()) } else { record.save(root) }
    }

    /// Notes the results of an import of the project as this survey found it. The user may have changed the project
    /// since. `moved` has the files that the import has put into it.
    pub(super) fn save_after_import(self, project: &Project, godot: &Path, moved: &HashSet<String>) -> io::Result<()> {
        let unlisted = self.contents.unlisted(&project.root);
        let mut record = self.contents.into_record(godot, unlisted);
        let extracted = moved.iter().filter_map(|name| name.strip_suffix(".import"));
        let names: BTreeSet<_> = record.assets.keys().map(String::as_str).chain(extracted).collect();
        let assets: Vec<_> = names.into_par_iter().map(|name| Asset::read(&project.root, name)).collect();
        for Asset { name, mut state, .. } in assets {
            if let Some(before) = record.assets.remove(&name) {
                state.source = before.source;
                if !moved.contains(&format!("{name}.import")) {
                    state.settings = before.settings;
                }
            }
            record.assets.insert(name, state);
        }
        record.save(&project.root)
    }
}

impl Record {
    fn save(&self, root: &Path) -> io::Result<()> {
        replace_file(&root.join(RECORD), &serde_json::to_vec(self)?)
    }
}

impl Contents {
    fn of(project: &Project) -> Self {
        let names: BTreeSet<_> = files(&project.root, false).map(|(name, _)| name).collect();
        let found: Vec<_> = names.par_iter().filter_map(|name| examine(project, name, &names)).collect();
        let (mut contents, mut others, mut has_importers) = (Self::default(), Vec::new(), project.uses_csharp());
        let plugins = project.setting("editor_plugins/enabled").unwrap_or_default();
        // Only an editor plugin that is enabled adds a script's importer to the editor.
        let has_plugins = plugins.contains('"');
        for found in found {
            match found {
                Found::Asset(asset) => {
                    let uid = asset.uid.as_deref().and_then(uid_number);
                    contents.uids.extend(uid.map(|uid| (uid, format!("res://{}", asset.name))));
                    contents.assets.push(asset);
                }
                Found::Script { class, is_importer } => {
                    contents.classes.extend(class);
                    has_importers |= is_importer && has_plugins;
                }
                Found::Uid(uid, path) => contents.uids.push((uid, path)),
                Found::Extension(path) => _ = contents.extensions.insert(path),
                Found::Other(name) => others.push(name),
            }
        }
        has_importers |= !contents.extensions.is_empty();
        contents.plugins = has_importers.then_some(plugins);
        let imported = contents.assets.iter().filter(|asset| asset.state.is_complete);
        let imported_kinds: HashSet<_> = imported.map(|asset| extension(&asset.name).to_owned()).collect();
        others
            .retain(|name| imported_kinds.contains(extension(name)) || has_importers && !is_of_kind(name, OTHER_KINDS));
        // A `.import` file may be left from an importer that the project no longer has.
        contents.assets.retain(|Asset { name, .. }| {
            has_importers
                || imported_kinds.contains(extension(name))
                || is_of_kind(name, ASSET_KINDS)
                || is_of_kind(name, OPTIONAL_KINDS)
        });
        contents.assets.extend(others.iter().map(|name| Asset::read(&project.root, name)));
        contents
    }

    /// A checksum of the classes and the extensions, unless Godot's lists have exactly these.
    fn unlisted(&self, root: &Path) -> Option<String> {
        let are_listed =
            caches::class_cache_matches(root, &self.classes) && caches::extension_list_matches(root, &self.extensions);
        (!are_listed).then(|| md5(&format!("{:?}{:?}", self.classes, self.extensions)))
    }

    fn into_record(self, godot: &Path, unlisted: Option<String>) -> Record {
        let godot = (!self.assets.is_empty()).then(|| godot.into());
        let assets = self.assets.into_iter().map(|asset| (asset.name, asset.state)).collect();
        Record { godot, plugins: self.plugins, unlisted, assets }
    }
}

fn examine(project: &Project, name: &str, names: &BTreeSet<String>) -> Option<Found> {
    if names.contains(&format!("{name}.import")) || is_of_kind(name, ASSET_KINDS) || is_of_kind(name, OPTIONAL_KINDS) {
        return Some(Found::Asset(Asset::read(&project.root, name)));
    }
    let (path, file) = (format!("res://{name}"), project.root.join(name));
    Some(match extension(name) {
        "gd" => {
            let source = project.read(name);
            let class = Class::declared(&path, &source, |base| project.read(base));
            let is_importer = IMPORTER_CLASSES.iter().any(|class| source.contains(class))
                && Script::new("", source).tokens().any(|token| IMPORTER_CLASSES.contains(&token.text));
            Found::Script { class, is_importer }
        }
        "tscn" | "tres" => Found::Uid(uid_number(&read_uid(&file)?)?, path),
        "uid" => {
            let owner = name.strip_suffix(".uid").filter(|owner| names.contains(*owner))?;
            Found::Uid(uid_number(project.read(name).trim())?, format!("res://{owner}"))
        }
        "gdextension" => Found::Extension(path),
        "" => return None,
        _ if is_of_kind(name, OTHER_KINDS) => Found::Other(name.into()),
        _ => match read_binary_uid(&file) {
            Some(uid) => Found::Uid(uid?, path),
            None => Found::Other(name.into()),
        },
    })
}

fn is_of_kind(name: &str, kinds: &str) -> bool {
    let ending = extension(name);
    kinds.split(' ').any(|kind| kind.eq_ignore_ascii_case(ending))
}
