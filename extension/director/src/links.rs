//! Which files name which others. Paths are those on disk, whatever the running batch has moved.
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
/// The game finds no file through these, and the commonest assets need not be opened to see that.
const UNREAD: [&str; 14] =
    ["uid", "md", "rst", "log", "patch", "html", "svg", "dae", "png", "jpg", "webp", "wav", "ogg", "mp3"];
/// So much of a file says whether it is text.
const SAMPLE_BYTES: u64 = 512;

pub(crate) enum How {
    /// In a string that a move rewrites.
    Written(Mention),
    /// In a string that a move has to leave as it is.
    Unwritable(Mention),
    /// By a uid or a class, which goes where the file goes.
    Named,
    /// By the path alone, in what an import has made.
    Imported,
    Symlink,
    /// By a filter of an export preset.
    Filter {
        is_inclusion: bool,
    },
}

pub(crate) struct Link {
    /// A file or a folder. A string that the game works on may have none.
    pub target: Option<String>,
    /// The other files that it may mean.
    pub template: Option<Template>,
    pub text: String,
    pub line: usize,
    pub how: How,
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
        links.by_file = found.filter(|(_, own)| !own.is_empty()).map(|(path, own)| (path.clone(), own)).collect();
        for link in &links.inventory.symlinks {
            let target = symlinks::target(link).map(|target| Link::to(target, How::Symlink));
            links.by_file.entry(link.clone()).or_default().extend(target);
        }
        links
    }

    /// The file at `path` is going to hold `contents`.
    pub fn update(&mut self, path: &str, contents: &[u8]) {
        self.inventory.files.insert(path.into());
        self.by_file.insert(path.into(), self.in_contents(path, contents));
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.inventory.files.contains(path)
    }

    fn on_disk(&self, path: &str) -> Vec<Link> {
        watchdog::beat();
        let (ending, is_ignored) = (extension(path), self.inventory.ignored.contains(path));
        let is_read = Syntax::of(&ending).is_some() || !UNREAD.contains(&&*ending) && may_have_paths(path, is_ignored);
        let mut links =
            if is_read { self.in_contents(path, &scratch::read(path).unwrap_or_default()) } else { Vec::new() };
        if MODELS.contains(&&*ending) && !is_ignored {
            links.extend(dependencies(path));
        }
        // A sidecar names its own asset, and what is made of it.
        let (owner, is_sidecar) = (files::owner_of(path), ending == "import");
        let is_own = |target: &String| {
            target == owner || target.starts_with("res://.godot/") || files::is_made_from(target, owner)
        };
        links.retain(|link| !is_sidecar || !link.target.as_ref().is_some_and(is_own));
        if self.inventory.is_duplicate(path) {
            // The real file answers for all but the paths that start at this one's folder.
            let nearby = links.into_iter().filter_map(|link| match link.how {
                How::Written(mention) if mention.is_relative() && mention.role == Role::NearbyPath => {
                    Some(Link { how: How::Unwritable(mention), ..link })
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
                let (template, how) =
                    (Template::of_wildcard(filter), How::Filter { is_inclusion: list.is_inclusion() });
                links.push(Link { target: None, template: Some(template), text: filter.into(), line: list.line, how });
            }
        }
        links
    }

    fn in_binary(&self, path: &str, file: &[u8]) -> Option<Vec<Link>> {
        let contents = compression::contents_of(file)?;
        let resource = BinaryResource::parse(&contents)?;
        let written = resource.strings.iter().flat_map(|string| self.in_text(path, string.syntax, string.text, true));
        let uids = resource.uids.iter().map(|id| Link::by_uid(ResourceUid::singleton().id_to_text(*id).into(), 0));
        Some(written.map(|link| Link { line: 0, ..link }).chain(uids).collect())
    }

    fn in_text(&self, path: &str, syntax: Syntax, source: &str, is_utf8: bool) -> Vec<Link> {
        let mut links = Vec::new();
        for mention in mentions::mentions(syntax, source) {
            links.extend(self.links_of(path, &mention, is_utf8));
        }
        let classes = if syntax == Syntax::CSharp { &self.csharp_classes } else { &self.classes };
        for (name, line) in mentions::class_names(syntax, source, &|word| classes.contains_key(word)) {
            links.push(Link { line, text: name.clone(), ..Link::to(classes[&name].clone(), How::Named) });
        }
        links
    }

    /// One for the path as it is written, and one more if the file goes by another.
    fn links_of(&self, file: &str, mention: &Mention, is_utf8: bool) -> Vec<Link> {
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
                how: if is_whole && is_utf8 { How::Written(reading) } else { How::Unwritable(reading) },
            }
        };
        let other = target.as_ref().and_then(|target| self.inventory.other_name(target));
        [link(target)].into_iter().chain(other.map(|name| link(Some(name)))).collect()
    }
}

impl Link {
    fn to(target: String, how: How) -> Self {
        Self { text: target.clone(), target: Some(target), template: None, line: 0, how }
    }

    fn by_uid(text: String, line: usize) -> Self {
        Self { target: named_path(&text).ok(), template: None, text, line, how: How::Named }
    }

    /// Whether the game may work `path` out from it.
    pub fn may_lead_to(&self, path: &str) -> bool {
        self.template.as_ref().is_some_and(|template| template.matches(path))
    }

    /// Whether the project needs what it names. A folder's colour and an exclusion do not.
    pub fn is_need(&self) -> bool {
        match &self.how {
            How::Written(mention) | How::Unwritable(mention) => mention.role != Role::Annotation,
            How::Filter { is_inclusion } => *is_inclusion,
            _ => true,
        }
    }
}

pub(crate) fn syntax_of(path: &str) -> Syntax {
    Syntax::of(&extension(path)).unwrap_or(Syntax::Quoted)
}

/// Binary resources have many endings, such as `.scn` and `.theme`, and so do the texts of addons, such as dialogues.
/// Other text in an ignored folder is mostly the source of native code.
fn may_have_paths(path: &str, is_ignored: bool) -> bool {
    let mut sample = Vec::new();
    let _ = File::open(on_disk(path)).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut sample));
    let is_text = !sample.contains(&0) && str::from_utf8(&sample).err().is_none_or(|it| it.error_len().is_none());
    is_binary(&sample) || is_text && !is_ignored
}

pub(crate) fn is_binary(contents: &[u8]) -> bool {
    contents.starts_with(binary::MAGIC) || compression::is_compressed(contents)
}

/// The engine lists one as a path, or as `uid::type::path`.
fn dependencies(path: &str) -> impl Iterator<Item = Link> {
    let listed = ResourceLoader::singleton().get_dependencies(path).to_vec().into_iter().map(String::from);
    listed.map(|entry| match entry.split_once("::").and_then(|(uid, _)| named_path(uid).ok()) {
        Some(target) => Link::to(target, if entry.starts_with("uid://") { How::Named } else { How::Imported }),
        None => Link::to(entry.rsplit("::").next().unwrap_or_default().to_owned(), How::Imported),
    })
}
