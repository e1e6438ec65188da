//! Finds the project's script errors and broken references, and what will go wrong once it runs.
//!
//! Godot gives GDScript's own warnings only to its script editor and debugger, so they cannot be listed here. For the
//! Scene dock's warnings, `@tool` scripts run only in a scene where one has `_get_configuration_warnings`.

mod names;
mod stored_paths;

use std::collections::HashMap;

use godot::classes::packed_scene::GenEditState;
use godot::classes::resource_loader::CacheMode;
use godot::classes::{ResourceLoader, Shader};
use godot::prelude::*;
use theatre_engine::value::{Class, on_disk, res_path};
use theatre_schema::{Problem, ProjectReloadResult, Result, StoredConnection, did_you_mean};
use theatre_text::{Config, Dependency, Document};

use self::names::ScriptNames;
use super::loaded_settings::{autoloads, setting};
use crate::draft::Scene;
use crate::log::Mark;
use crate::scratch;
use crate::staging::{Dock, Staged};
use crate::{files, settings, stored, tree, watchdog};

/// The settings that name a file which the game cannot start without.
const NEEDED_FILES: [&str; 3] = ["application/run/main_scene", "gui/theme/custom", "gui/theme/custom_font"];

#[derive(Default)]
struct Findings {
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    /// Outdated uids are harmless, so these warnings do not affect the result.
    old_uids: Vec<Problem>,
    names: ScriptNames,
    dock: Option<Dock>,
}

pub(super) fn project() -> Result<ProjectReloadResult> {
    let mut findings = Findings { dock: Dock::find(), ..Findings::default() };
    let scripts = files::list_files("res://", &["gd"])?;
    for path in scripts.iter().chain(&files::list_files("res://", &["gdshader"])?) {
        findings.compile(path);
    }
    for path in &scripts {
        findings.names.read(path, &scratch::read_text(path)?);
    }
    for path in files::list_files("res://", &["tscn", "tres"])? {
        findings.check_file(&path)?;
    }
    for path in files::list_files("res://", &["scn"])? {
        let scene = scratch::load_copy(&path, &[]).ok().and_then(|(scene, _)| scene.try_cast().ok());
        scene.inspect(|scene| findings.check_scene(&path, &Document::default(), scene));
    }
    findings.check_settings()?;
    let Findings { mut errors, mut warnings, old_uids, names, .. } = findings;
    warnings.extend(names.faults(!files::list_files("res://", &["cs"])?.is_empty()));
    // Warnings in an addon are for its author to fix.
    warnings.retain(|warning| !warning.file.starts_with("res://addons/"));
    for problems in [&mut errors, &mut warnings] {
        problems.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
        problems.dedup();
    }
    let result = match (errors.len(), warnings.len()) {
        (0, 0) => "ok",
        (0, _) => "warnings",
        _ => "errors",
    };
    let (result, warnings) = (result.into(), [warnings, old_uids].concat());
    Ok(ProjectReloadResult { result, scripts_checked: scripts.len() as u32, autoloads: autoloads(), errors, warnings })
}

fn problem(file: &str, line: usize, message: String) -> Problem {
    Problem { file: file.into(), line: line as u32, message }
}

/// A "Did you mean" sentence to append to a message, or nothing.
fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    did_you_mean(name, known.into_iter().map(String::as_str)).map_or(String::new(), |near| format!(" {near}"))
}

/// Where a node path leads when its scene is loaded alone.
enum PathTarget {
    Found(Gd<Node>),
    /// The path leaves the scene, so the answer depends on where the scene is instanced.
    Outside,
    /// The path ends at this node, which has no child of this name.
    Missing(Gd<Node>, String),
}

impl PathTarget {
    fn of(start: &Gd<Node>, path: &str) -> Self {
        let mut node = start.clone();
        let names = path.split(':').next().unwrap_or_default().split('/').filter(|name| !name.is_empty());
        for name in names {
            node = match node.get_node_or_null(name) {
                _ if path.starts_with('/') || node.is_class("InstancePlaceholder") => return Self::Outside,
                Some(next) => next,
                None if name == ".." => return Self::Outside,
                None => return Self::Missing(node, name.into()),
            };
        }
        Self::Found(node)
    }
}

/// Suggests what `name`, which `parent` lacks, may have meant.
fn hint_below(parent: &Gd<Node>, name: &str) -> String {
    let Some(unique) = name.strip_prefix('%') else {
        return hint(name, &Vec::from_iter(tree::children(parent).iter().map(|child| child.get_name().to_string())));
    };
    let owner = parent.get_owner().filter(|_| parent.get_scene_file_path().is_empty());
    let nodes = tree::descendants(owner.as_ref().unwrap_or(parent));
    if nodes.iter().any(|node| node.get_name() == unique && !node.is_unique_name_in_owner()) {
        return format!(" Set `unique_name_in_owner` on {unique}.");
    }
    let marked = nodes.iter().filter(|node| node.is_unique_name_in_owner());
    hint(name, &Vec::from_iter(marked.map(|node| format!("%{}", node.get_name()))))
}

/// Says what is wrong if there is no node at `path`, or if that node lacks `member`.
fn connection_end_fault(scene: &Scene, path: &str, member: &str, has: impl Fn(&Node) -> bool) -> Option<String> {
    let Some(node) = scene.root.get_node_or_null(path) else { return Some(format!("there is no node `{path}`")) };
    // A script that does not compile has its own error, and nothing is known of its members.
    let is_broken = Class::of(&node).scripts().any(|script| script.get_instance_base_type().is_empty());
    (!is_broken && !has(&node)).then(|| format!("`{path}` has no {member}"))
}

fn exists(path: &str) -> bool {
    res_path(path).is_ok_and(|path| on_disk(&path).exists())
}

impl Findings {
    /// The engine reports compile errors only in its log.
    fn compile(&mut self, path: &str) {
        watchdog::set_current_file(path);
        let mark = Mark::now();
        let loaded = ResourceLoader::singleton().load_ex(path).cache_mode(CacheMode::IGNORE).done();
        let shader = loaded.clone().and_then(|loaded| loaded.try_cast::<Shader>().ok());
        let is_shader = shader.map(|shader| shader.get_shader_uniform_list()).is_some();
        // An error without a line is only a consequence of an error in another file.
        let file_errors = mark.errors().filter(|error| error.line > 0 && (error.file == path || is_shader));
        let file_errors: Vec<_> = file_errors.map(|error| Problem { file: path.into(), ..error }).collect();
        if file_errors.is_empty() && loaded.is_none() {
            self.errors.extend(mark.errors().take(1).map(|error| problem(path, 0, error.message)));
        }
        self.errors.extend(file_errors);
    }

    fn check_file(&mut self, path: &str) -> Result<()> {
        let text = match Document::parse(&scratch::read_text(path)?) {
            Ok(text) => text,
            Err(error) => {
                self.errors.push(problem(path, error.line, format!("Cannot be read: {}.", error.problem)));
                return Ok(());
            }
        };
        let known = self.errors.len();
        for Dependency { path: used, uid, line } in text.dependencies(path) {
            match (uid.as_deref().map(exists), exists(&used)) {
                (Some(false), true) if !files::lacks_sidecar(&used) => {
                    let message = format!("The uid of {used} is out of date; Godot uses the path.");
                    self.old_uids.push(problem(path, line, message));
                }
                (Some(false) | None, false) => self.errors.push(problem(path, line, format!("{used} does not exist."))),
                _ => {}
            }
        }
        if self.errors.len() > known {
            return Ok(());
        }
        let mark = Mark::now();
        let loaded = scratch::load_text(path, &text);
        // Errors in a built-in script have line numbers within that script.
        self.errors
            .extend(mark.errors().filter(|error| error.file.starts_with(&format!("{path}::")) && error.line > 0));
        match loaded.map(Gd::try_cast::<PackedScene>) {
            Ok(Ok(scene)) => self.check_scene(path, &text, &scene),
            Ok(Err(resource)) => self.warnings.extend(stored_paths::of_resource(path, &text, &resource)),
            Err(error) => {
                let after = |mark: &str| {
                    error.message.split(mark).nth(1)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
                };
                self.errors.push(problem(path, after(&format!("{path}:")).unwrap_or(0), error.message.clone()));
            }
        }
        Ok(())
    }

    /// A binary scene has an empty `text`.
    fn check_scene(&mut self, path: &str, text: &Document, packed: &Gd<PackedScene>) {
        let (Some(state), Ok(scene)) = (packed.get_state(), Scene::instantiate(packed, GenEditState::DISABLED)) else {
            return;
        };
        self.check_connections(path, text, &scene, stored::connections(&state));
        self.names.check_scene_paths(path, &scene.root);
        self.warnings.extend(stored_paths::of_scene(path, text, &state, &scene.root));
        if let Some(dock) = self.dock.as_mut().filter(|_| !path.starts_with("res://addons/")) {
            let lines: HashMap<_, _> = text.node_lines().collect();
            let name = scene.root.get_name();
            for (node, warning) in dock.warnings(Staged::for_warnings(scene)) {
                // A node that is stored only in another scene's file is reported for that file.
                let line = lines.get(&node).copied().or(Some(0).filter(|_| lines.is_empty()));
                let node = if node == "." { name.to_string() } else { node };
                self.warnings.extend(line.map(|line| problem(path, line, format!("`{node}`: {warning}"))));
            }
        }
    }

    fn check_connections(&mut self, path: &str, text: &Document, scene: &Scene, connections: Vec<StoredConnection>) {
        for connection in connections {
            let (from, signal) = (connection.source_path.as_str(), connection.signal_name.as_str());
            let (to, method) = (connection.target_path.as_str(), connection.method_name.as_str());
            let fault =
                connection_end_fault(scene, from, &format!("signal `{signal}`"), |node| node.has_signal(signal))
                    .or_else(|| {
                        connection_end_fault(scene, to, &format!("method `{method}`"), |node| node.has_method(method))
                    });
            let line = text.connection_line([signal, from, to, method]).unwrap_or(0);
            self.errors.extend(fault.map(|fault| problem(path, line, format!("Broken connection: {fault}."))));
        }
    }

    fn check_settings(&mut self) -> Result<()> {
        let file_settings = Config::parse(&scratch::read_text(settings::PATH)?).unwrap_or_default();
        let autoloads = autoloads().into_iter().map(|autoload| format!("autoload/{}", autoload.name));
        for key in NEEDED_FILES.map(String::from).into_iter().chain(autoloads) {
            let value = setting(&key).to_string();
            let file = value.trim_start_matches('*');
            if !file.is_empty() && !exists(file) {
                let line = file_settings.get(&key).map_or(0, |stated| stated.line);
                self.errors.push(problem(settings::PATH, line, format!("{key} names {file}, which does not exist.")));
            }
        }
        Ok(())
    }
}
