//! Finds the project's script errors and broken references.

use godot::classes::packed_scene::GenEditState;
use godot::classes::resource_loader::CacheMode;
use godot::classes::{ResourceLoader, Shader};
use godot::prelude::*;
use theatre_schema::{Problem, ProjectReloadResult, Result};
use theatre_shared::value::{Class, on_disk, res_path};
use theatre_text::{Config, Dependency, Document};

use super::project::{autoloads, setting};
use crate::draft::Scene;
use crate::log::Mark;
use crate::scratch;
use crate::{files, settings, stored, watchdog};

/// The settings that name a file which the game cannot start without.
const NEEDED_FILES: [&str; 3] = ["application/run/main_scene", "gui/theme/custom", "gui/theme/custom_font"];

#[derive(Default)]
struct Findings {
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
}

pub(super) fn project() -> Result<ProjectReloadResult> {
    let mut findings = Findings::default();
    let scripts = files::files_in("res://", &["gd"])?;
    for path in scripts.iter().chain(&files::files_in("res://", &["gdshader"])?) {
        findings.compile(path);
    }
    for path in files::files_in("res://", &["tscn", "tres"])? {
        findings.check_file(&path)?;
    }
    findings.check_settings()?;
    let Findings { mut errors, warnings } = findings;
    errors.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
    errors.dedup();
    let result = if errors.is_empty() { "ok" } else { "errors" }.into();
    Ok(ProjectReloadResult { result, scripts_checked: scripts.len() as u32, autoloads: autoloads(), errors, warnings })
}

fn problem(file: &str, line: usize, message: String) -> Problem {
    Problem { file: file.into(), line: line as u32, message }
}

fn exists(path: &str) -> bool {
    res_path(path).is_ok_and(|path| on_disk(&path).exists())
}

impl Findings {
    /// Only the engine's log tells what is wrong.
    fn compile(&mut self, path: &str) {
        watchdog::turn_to(path);
        let mark = Mark::now();
        let loaded = ResourceLoader::singleton().load_ex(path).cache_mode(CacheMode::IGNORE).done();
        let shader = loaded.clone().and_then(|loaded| loaded.try_cast::<Shader>().ok());
        let is_shader = shader.map(|shader| shader.get_shader_uniform_list()).is_some();
        // An error with no line only says that one elsewhere has consequences here.
        let own = mark.errors().filter(|error| error.line > 0 && (error.file == path || is_shader));
        let own: Vec<_> = own.map(|error| Problem { file: path.into(), ..error }).collect();
        if own.is_empty() && loaded.is_none() {
            self.errors.extend(mark.errors().take(1).map(|error| problem(path, 0, error.message)));
        }
        self.errors.extend(own);
    }

    fn check_file(&mut self, path: &str) -> Result<()> {
        let bytes = scratch::read(path)?;
        let text = match Document::parse(&String::from_utf8_lossy(&bytes)) {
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
                    self.warnings.push(problem(
                        path,
                        line,
                        format!("The uid of {used} is out of date; Godot uses the path."),
                    ));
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
        // A built-in script's lines are its own.
        self.errors
            .extend(mark.errors().filter(|error| error.file.starts_with(&format!("{path}::")) && error.line > 0));
        match loaded.map(Gd::try_cast::<PackedScene>) {
            Ok(Ok(scene)) => self.check_connections(path, &text, &scene).unwrap_or_default(),
            Ok(Err(_)) => {}
            Err(error) => {
                let after = |mark: &str| {
                    error.message.split(mark).nth(1)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
                };
                self.errors.push(problem(path, after(&format!("{path}:")).unwrap_or(0), error.message.clone()));
            }
        }
        Ok(())
    }

    fn check_connections(&mut self, path: &str, text: &Document, scene: &Gd<PackedScene>) -> Option<()> {
        let connections = Some(stored::connections(&scene.get_state()?)).filter(|all| !all.is_empty())?;
        let scene = Scene::new(scratch::instantiate(scene, GenEditState::DISABLED).ok()?, false);
        for connection in connections {
            let (from, signal) = (connection.source_path.as_str(), connection.signal_name.as_str());
            let (to, method) = (connection.target_path.as_str(), connection.method_name.as_str());
            let lacks = |path: &str, what: String, has: &dyn Fn(&Gd<Node>) -> bool| match scene
                .root
                .get_node_or_null(path)
            {
                None => Some(format!("there is no node `{path}`")),
                // A script that does not compile has its own error, and nothing is known of its members.
                Some(node)
                    if Class::of(&node.clone().upcast()).scripts().any(|s| s.get_instance_base_type().is_empty()) =>
                {
                    None
                }
                Some(node) => (!has(&node)).then(|| format!("`{path}` has no {what}")),
            };
            let fault = lacks(from, format!("signal `{signal}`"), &|node| node.has_signal(signal))
                .or_else(|| lacks(to, format!("method `{method}`"), &|node| node.has_method(method)));
            let line = text.connection_line([signal, from, to, method]).unwrap_or(0);
            self.errors.extend(fault.map(|fault| problem(path, line, format!("Broken connection: {fault}."))));
        }
        Some(())
    }

    fn check_settings(&mut self) -> Result<()> {
        let file_settings =
            Config::parse(&String::from_utf8_lossy(&scratch::read(settings::PATH)?)).unwrap_or_default();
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
