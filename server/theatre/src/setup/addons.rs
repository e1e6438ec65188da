//! The addons that the binary carries, and their copies in a project.

use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs;

use anyhow::{Result, ensure};
use include_dir::{Dir, DirEntry, include_dir};
use theatre_api::Project;
use theatre_api::installation::EXTENSION_LIBRARY;
use theatre_schema::VERSION;

use super::plan::Plan;
use super::project_file::Plugin;

static ADDONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../addons");

/// The libraries of all platforms are in this one folder, so that a team can share it.
const LIBRARIES: &str = "addons/stage/bin";

pub(super) fn plugins() -> Vec<Plugin> {
    Plugin::ALL.into_iter().filter(|plugin| ADDONS.contains(plugin.name())).collect()
}

/// The files of the addons, each with its path in a project.
fn files() -> Vec<(String, &'static [u8])> {
    let mut files = vec![(format!("{LIBRARIES}/theatre.{OS}.{ARCH}{DLL_SUFFIX}"), EXTENSION_LIBRARY)];
    let mut waiting: Vec<_> = ADDONS.entries().iter().collect();
    while let Some(entry) = waiting.pop() {
        match entry {
            DirEntry::Dir(folder) => waiting.extend(folder.entries()),
            DirEntry::File(file) => files.push((format!("addons/{}", file.path().display()), file.contents())),
        }
    }
    files
}

/// The files that the project lacks, or has in another version. Line ends do not count, as git changes them.
pub(super) fn outdated(project: &Project) -> Vec<(String, &'static [u8])> {
    let is_current = |there: Vec<u8>, ours: &[u8]| {
        there == ours
            || matches!((str::from_utf8(&there), str::from_utf8(ours)), (Ok(a), Ok(b)) if a.lines().eq(b.lines()))
    };
    let mut files = files();
    files.retain(|(path, ours)| !fs::read(project.root.join(path)).is_ok_and(|there| is_current(there, ours)));
    files
}

/// Whether another addon is in the plugin's folder. The addons of Theatre 0.3 count as foreign, since their old library
/// would keep loading.
pub(super) fn is_foreign(project: &Project, plugin: Plugin) -> bool {
    let manifest = fs::read(project.root.join(plugin.folder()).join("plugin.cfg"));
    manifest.is_ok_and(|manifest| !String::from_utf8_lossy(&manifest).contains("author=\"Theatre\""))
}

pub(super) fn deploy(plan: &mut Plan) -> Result<()> {
    let outdated = outdated(&plan.project);
    for plugin in plugins() {
        let folder = plugin.folder();
        ensure!(
            !is_foreign(&plan.project, plugin),
            "Nothing was changed, since {folder} holds another addon. Move that away first. \
             Your agent can do without the addons: `theatre mcp` is all that it needs."
        );
        let plugin_files: Vec<_> = outdated.iter().filter(|(path, _)| path.starts_with(&folder)).collect();
        plugin_files.iter().for_each(|(path, contents)| plan.put(path, Some(contents.to_vec())));
        if !plugin_files.is_empty() {
            let verb = if plan.project.root.join(&folder).exists() { "update to" } else { "add" };
            let plural = if plugin_files.len() == 1 { "" } else { "s" };
            plan.describe(&folder, &format!("{verb} version {VERSION} ({} file{plural})", plugin_files.len()));
        }
    }
    Ok(())
}

/// Deletes Theatre's files and the `.uid` and `.import` files that Godot made for them. The user's own files stay.
pub(super) fn remove(plan: &mut Plan) {
    let project = plan.project.clone();
    let libraries = fs::read_dir(project.root.join(LIBRARIES)).into_iter().flatten().flatten();
    let libraries = libraries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut paths: Vec<_> =
        libraries.filter(|name| name.contains("theatre.")).map(|name| format!("{LIBRARIES}/{name}")).collect();
    paths.extend(files().iter().flat_map(|(path, _)| ["", ".uid", ".import"].map(|end| format!("{path}{end}"))));
    paths.retain(|path| project.root.join(path).is_file());
    for plugin in plugins().into_iter().filter(|plugin| !is_foreign(&project, *plugin)) {
        let plugin_files: Vec<_> = paths.iter().filter(|path| path.starts_with(&plugin.folder())).collect();
        plugin_files.iter().for_each(|path| plan.put(path, None));
        if !plugin_files.is_empty() {
            plan.describe(&plugin.folder(), "delete");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(path: &str) -> &'static str {
        ADDONS.get_file(path).and_then(|file| file.contents_utf8()).unwrap()
    }

    #[test]
    fn each_plugin_names_theatre_and_this_version() {
        for plugin in plugins() {
            let manifest = text(&format!("{}/plugin.cfg", plugin.name()));
            assert!(
                manifest.contains("author=\"Theatre\"") && manifest.contains(&format!("version=\"{VERSION}\"")),
                "{manifest}"
            );
        }
    }

    #[test]
    fn the_manifest_lists_this_platforms_library() {
        let name = files()[0].0.rsplit('/').next().unwrap().to_owned();
        assert!(text("stage/bin/theatre.gdextension").contains(&format!("\"{name}\"")));
    }
}
