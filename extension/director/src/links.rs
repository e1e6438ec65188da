//! Which files refer to which others. Paths are those on disk, even if the running batch has moved a file.
//!
//! A string without `res://` counts as a path if it has a folder and leads from the project's folder to a file. Data
//! and scripts in a folder with a `.gdignore` are searched, because the game can read them.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;

use godot::classes::{ProjectSettings, ResourceLoader, ResourceUid};
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::value::{named_path, on_disk};
use theatre_gdscript::mentions::{self, Mention, Role, Syntax, Template};
use theatre_text::binary::{self, BinaryResource};
use theatre_text::export_filters;

use crate::inventory::Inventory;
use crate::scratch::{self, extension};
use crate::{compression, files, symlinks, watchdog};

pub(crate) const EXPORT_PRESETS: &str = "res://export_presets.cfg";
/// The imported files that can use others.
const MODELS: [&str; 6] = ["glb", "gltf", "fbx", "blend", "obj", "dae"];
/// Files with these extensions hold no paths that the game uses, so they are never opened.
const UNREAD: [&str; 14] =
    ["uid", "md", "rst", "log", "patch", "html", "svg", "dae", "png", "jpg", "webp", "wav", "ogg", "mp3"];
/// How much of a file is read to decide whether it is text.
const SAMPLE_BYTES: u64 = 512;

pub(crate) enum LinkKind {
    /// The path is in a string that a move rewrites.
    Written(Mention),
    /// The path is in a string that a move cannot rewrite.
    Unwritable(Mention),
    /// The reference is a uid or a class name, which follows the file when it moves.
    Named,
    /// The path is inside the output of an import.
    Imported,
    Symlink,
    /// The reference is a filter of an export preset.
    Filter {
        is_inclusion: bool,
    },
}

pub(crate) struct Link {
    /// The file or folder that is referred to. A string from which the game builds a path may have none.
    pub target: Option<String>,
    /// The pattern of the other files that the string may refer to.
    pub template: Option<Template>,
    pub text: String,
    pub line: usize,
    pub kind: LinkKind,
}

pub(crate) struct Links {
    pub by_file: FxHashMap<String, Vec<Link>>,
    pub inventory: Inventory,
    /// The script of each `class_name`.
    classes: FxHashMap<String, String>,
    /// C# needs no registration, and names a file after its class.
    csharp_classes: FxHashMap<String, String>,
}

impl Links {
    pub fn of_project() -> Self {
        let globals = ProjectSettings::singleton().get_global_class_list();
        let entry = |class: VarDictionary| ["class", "path"].map(|key| class.get_or_nil(key).to_string()).into();
        let (classes, inventory) = (globals.iter_shared().map(entry).collect(), Inventory::of_project());
        let stem = |path: &String| Some((path.strip_suffix(".cs")?.rsplit('/').next()?.to_owned(), path.clone()));
        let csharp_classes = inventory.files.iter().filter_map(stem).collect();
        let mut links = Self { by_file: FxHashMap::default(), inventory, classes, csharp_classes };
        let found = links.inventory.files.iter().map(|path| (path, links.on_disk(path)));
        links.by_file = found
            .filter(|(_, file_links)| !file_links.is_empty())
            .map(|(path, file_links)| (path.clone(), file_links))
            .collect();
        for link in &links.inventory.symlinks {
            let target = symlinks::target(link).map(|target| Link::to(target, LinkKind::Symlink));
            links.by_file.entry(link.clone()).or_default().extend(target);
        }
        links
    }

    /// Records the contents that the file at `path` is about to have.
    pub fn update(&mut self, path: &str, contents: &[u8]) {
        self.inventory.files.insert(path.into());
        self.by_file.insert(path.into(), self.in_contents(path, contents));
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.inventory.files.contains(path)
    }

    fn on_disk(&self, path: &str) -> Vec<Link> {
        watchdog::heartbeat();
        let (ending, is_ignored) = (extension(path), self.inventory.ignored.contains(path));
        let is_read = Syntax::of(&ending).is_some() || !UNREAD.contains(&&*ending) && may_have_paths(path, is_ignored);
        let mut links =
            if is_read { self.in_contents(path, &scratch::read(path).unwrap_or_default()) } else { Vec::new() };
        if MODELS.contains(&&*ending) && !is_ignored {
            links.extend(dependencies(path));
        }
        // An `.import` file names its own asset and the imported output, which do not count as references.
        let (owner, is_sidecar) = (files::owner_of(path), ending == "import");
        let is_own = |target: &String| {
            target == owner || target.starts_with("res://.godot/") || files::is_imported_translation(target, owner)
        };
        links.retain(|link| !is_sidecar || !link.target.as_ref().is_some_and(is_own));
        if self.inventory.is_duplicate(path) {
            // The real file has the same references, except for those that are relative to this file's folder.
            let nearby = links.into_iter().filter_map(|link| match link.kind {
                LinkKind::Written(mention) if mention.is_relative() && mention.role == Role::NearbyPath => {
                    Some(Link { kind: LinkKind::Unwritable(mention), ..link })
                }
                _ => None,
            });
            return nearby.collect();
        }
        links
    }

    fn in_contents(&self, path: &str, contents: &[u8]) -> Vec<Link> {
        if is_binary(contents) {
            return self.in_binary(path, contents).unwrap_or_else(|| dependencies(path).collect());
        }
        let source = String::from_utf8_lossy(contents);
        let mut links = self.in_text(path, syntax_of(path), &source, matches!(source, Cow::Borrowed(_)));
        for list in if path == EXPORT_PRESETS { export_filters::lists(&source) } else { Vec::new() } {
            // A filter such as `*.json` is about a kind of file, and names none.
            for filter in list.filters().filter(|filter| filter.contains('/') || !filter.starts_with('*')) {
                let (template, kind) =
                    (Template::of_wildcard(filter), LinkKind::Filter { is_inclusion: list.is_inclusion() });
                links.push(Link { target: None, template: Some(template), text: filter.into(), line: list.line, kind });
            }
        }
        links
    }

    fn in_binary(&self, path: &str, file: &[u8]) -> Option<Vec<Link>> {
        let contents = compression::decompress(file)?;
        let resource = BinaryResource::parse(&contents)?;
        let written = resource.strings.iter().flat_map(|string| self.in_text(path, string.syntax, string.text, true));
        let uids = resource.uids.iter().map(|id| Link::by_uid(ResourceUid::singleton().id_to_text(*id).into(), 0));
        Some(written.map(|link| Link { line: 0, ..link }).chain(uids).collect())
    }

    fn in_text(&self, path: &str, syntax: Syntax, source: &str, is_utf8: bool) -> Vec<Link> {
        let mut links = Vec::new();
        for mention in mentions::mentions(syntax, source) {
            links.extend(self.resolve_mention(path, &mention, is_utf8));
        }
        let classes = if syntax == Syntax::CSharp { &self.csharp_classes } else { &self.classes };
        for (name, line) in mentions::class_names(syntax, source, &|word| classes.contains_key(word)) {
            links.push(Link { line, text: name.clone(), ..Link::to(classes[&name].clone(), LinkKind::Named) });
        }
        links
    }

    /// Returns a link for the path as written, and a second one if the file's real path differs.
    fn resolve_mention(&self, file: &str, mention: &Mention, is_utf8: bool) -> Vec<Link> {
        if mention.text.starts_with("uid://") {
            return vec![Link::by_uid(mention.text.clone(), mention.line)];
        }
        let reading = match mention.is_ambiguous() && !(mention.is_format_string() && mention.is_whole_path()) {
            true => [Role::Path, Role::NearbyPath]
                .map(|role| mention.with_role(role))
                .into_iter()
                .find(|reading| self.inventory.has(&reading.path(file))),
            false => Some(mention.clone()),
        };
        let target = reading.as_ref().map(|reading| reading.path(file));
        let is_whole = mention.is_whole_path() && target == Some(mention.path(file));
        let names_a_file = is_whole && target.as_ref().is_some_and(|target| self.inventory.has(target));
        let link = |target: Option<String>| {
            let reading = reading.clone().unwrap_or_else(|| mention.clone());
            Link {
                target,
                template: if names_a_file { None } else { mention.template() },
                text: mention.text.clone(),
                line: mention.line,
                kind: if is_whole && is_utf8 { LinkKind::Written(reading) } else { LinkKind::Unwritable(reading) },
            }
        };
        let other = target.as_ref().and_then(|target| self.inventory.other_name(target));
        [link(target)].into_iter().chain(other.map(|name| link(Some(name)))).collect()
    }
}

impl Link {
    fn to(target: String, kind: LinkKind) -> Self {
        Self { text: target.clone(), target: Some(target), template: None, line: 0, kind }
    }

    fn by_uid(text: String, line: usize) -> Self {
        Self { target: named_path(&text).ok(), template: None, text, line, kind: LinkKind::Named }
    }

    /// Whether the game may build `path` from this string.
    pub fn may_lead_to(&self, path: &str) -> bool {
        self.template.as_ref().is_some_and(|template| template.matches(path))
    }

    /// Whether the project depends on the target. A folder's colour and an export exclusion are no dependencies.
    pub fn is_dependency(&self) -> bool {
        match &self.kind {
            LinkKind::Written(mention) | LinkKind::Unwritable(mention) => mention.role != Role::Annotation,
            LinkKind::Filter { is_inclusion } => *is_inclusion,
            _ => true,
        }
    }
}

pub(crate) fn syntax_of(path: &str) -> Syntax {
    Syntax::of(&extension(path)).unwrap_or(Syntax::Quoted)
}

/// Looks at the contents, because binary resources (`.scn`, `.theme`) and addons' texts have many extensions. Other
/// text in an ignored folder is mostly the source of native code.
fn may_have_paths(path: &str, is_ignored: bool) -> bool {
    let mut sample = Vec::new();
    let _ = File::open(on_disk(path)).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut sample));
    let is_text = !sample.contains(&0) && str::from_utf8(&sample).err().is_none_or(|it| it.error_len().is_none());
    is_binary(&sample) || is_text && !is_ignored
}

pub(crate) fn is_binary(contents: &[u8]) -> bool {
    contents.starts_with(binary::MAGIC) || compression::is_compressed(contents)
}

/// The engine lists each dependency as a path, or as `uid::type::path`.
fn dependencies(path: &str) -> impl Iterator<Item = Link> {
    let listed = ResourceLoader::singleton().get_dependencies(path).to_vec().into_iter().map(String::from);
    listed.map(|entry| match entry.split_once("::").and_then(|(uid, _)| named_path(uid).ok()) {
        Some(target) => {
            Link::to(target, if entry.starts_with("uid://") { LinkKind::Named } else { LinkKind::Imported })
        }
        None => Link::to(entry.rsplit("::").next().unwrap_or_default().to_owned(), LinkKind::Imported),
    })
}
