//! The `project` tool.

use godot::classes::{ClassDb, EditorInterface, ProjectSettings, ResourceLoader, ResourceSaver, ResourceUid};
use godot::prelude::*;
use godot::register::info::PropertyHint;
use theatre_engine::value::{
    Class, Target, decode_plain, file_not_found, load, on_disk, print_exact, res_path, value_names, within,
};
use theatre_schema::engine::DirectorProjectHandler;
use theatre_schema::variant::Kind;
use theatre_schema::{
    AudioBusSetRequest, AudioBusSetResult, AutoloadAddRequest, AutoloadAddResult, AutoloadRemoveRequest,
    AutoloadRemoveResult, ClassDescribeRequest, ClassDescribeResult, EditorStatusRequest, EditorStatusResult, Error,
    ErrorCode, FileDeleteRequest, FileDeleteResult, FileMoveRequest, FileMoveResult, FileReferencesRequest,
    FileReferencesResult, ImportSettingsSetRequest, ImportSettingsSetResult, InputActionSetRequest,
    InputActionSetResult, LogLevel, PhysicsSetLayerNamesRequest, PhysicsSetLayerNamesResult, ProjectReloadRequest,
    ProjectReloadResult, ProjectSettingsGetRequest, ProjectSettingsGetResult, ProjectSettingsSetRequest,
    ProjectSettingsSetResult, Property, Result, UidGetRequest, UidGetResult, UidUpdateProjectRequest,
    UidUpdateProjectResult, did_you_mean,
};

use super::loaded_settings::{all_keys, autoloads, setting};
use super::{check, describe, input, names};
use crate::log::{self, Mark};
use crate::steps::Step;
use crate::transaction::Transaction;
use crate::{files, open_editor, scratch, settings};

const DEFAULT_DEADZONE: f64 = 0.2;
const RECENT_LINES: usize = 20;

impl Transaction {
    /// Checks that the file which a setting names exists, and returns its path with `res://`.
    fn file_setting(&self, typed: &str) -> Result<Variant> {
        let Ok(path) = res_path(typed) else { return Ok(typed.to_variant()) };
        if !self.has_file(&path) {
            return Err(file_not_found(&path));
        }
        Ok(if typed.starts_with("uid://") { typed } else { &path }.to_variant())
    }

    /// Null removes a custom setting, and resets one of the engine's settings to its default.
    pub(super) fn set_setting(&mut self, key: &str, value: Variant) -> Result<()> {
        self.edit(settings::PATH)?;
        let value = if value.is_nil() { settings::default_of(key) } else { value };
        self.apply(Step::Setting(key.into(), [setting(key), value]));
        Ok(())
    }
}

impl DirectorProjectHandler for Transaction {
    fn project_reload(&mut self, _: ProjectReloadRequest) -> Result<ProjectReloadResult> {
        check::project()
    }

    fn project_settings_get(&mut self, request: ProjectSettingsGetRequest) -> Result<ProjectSettingsGetResult> {
        let mut keys = request.keys;
        if let Some(unknown) = keys.iter().find(|key| !ProjectSettings::singleton().has_setting(*key)) {
            return Err(no_setting(unknown, &all_keys("")));
        }
        if !request.prefix.is_empty() {
            keys.extend(all_keys(&request.prefix));
        } else if keys.is_empty() {
            keys.extend(settings::values(&scratch::read_text(settings::PATH)?)?.into_keys());
        }
        let print = |key: &String| Property::new(key, print_exact(&setting(key), is_engine_setting(key)));
        let values: Vec<_> = keys.iter().map(|key| setting(key)).collect();
        let value_names = value_names(&ProjectSettings::singleton(), keys.iter().map(String::as_str).zip(&values), 0);
        Ok(ProjectSettingsGetResult { settings: keys.iter().map(print).collect(), value_names })
    }

    fn project_settings_set(&mut self, request: ProjectSettingsSetRequest) -> Result<ProjectSettingsSetResult> {
        for Property { name, value } in &request.settings {
            let target = setting_target(name)?;
            let value = value.as_ref().filter(|value| value.kind.is_some());
            let value = value.map(|value| decode_plain(value, &target)).transpose().map_err(within(name))?;
            let value = match value.unwrap_or_default() {
                file if target.hint == PropertyHint::FILE && file.booleanize() => {
                    self.file_setting(&file.to_string())?
                }
                value => value,
            };
            self.set_setting(name, value)?;
        }
        Ok(ProjectSettingsSetResult { keys_set: names(&request.settings), changes: None })
    }

    fn input_action_set(&mut self, request: InputActionSetRequest) -> Result<InputActionSetResult> {
        let (name, key) = (request.name.clone(), format!("input/{}", request.name));
        if name.trim().is_empty() || name.contains(['/', ':', '=', '\\', '"', '\n']) {
            return Err(Error::invalid(format!("`{name}` cannot name an action.")).suggest("Leave out / : = \\ and \""));
        }
        let old = setting(&key).try_to::<AnyDictionary>().ok();
        if request.events.is_empty() && old.is_none() {
            return Err(no_setting(&key, &all_keys("input/")));
        }
        let mut events = VarArray::new();
        for (index, event) in request.events.iter().enumerate() {
            events.push(&input::event(event).map_err(within(format!("events[{index}]")))?.to_variant());
        }
        let kept = || old.and_then(|old| old.get(&"deadzone".to_variant()));
        let deadzone = request.deadzone.map(Variant::from).or_else(kept).unwrap_or(DEFAULT_DEADZONE.to_variant());
        let mut action = VarDictionary::new();
        action.set("deadzone", &deadzone);
        action.set("events", &events.to_variant());
        // A built-in action cannot be removed, but it can be left without events.
        let removes = events.is_empty() && !is_engine_setting(&key);
        self.set_setting(&key, if removes { Variant::nil() } else { action.to_variant() })?;
        Ok(InputActionSetResult { name, changes: None })
    }

    fn autoload_add(&mut self, request: AutoloadAddRequest) -> Result<AutoloadAddResult> {
        let (name, enabled) = (request.name.clone(), request.enabled());
        if !GString::from(&name).is_valid_identifier() || Class::find(&name).is_ok() {
            return Err(Error::invalid(format!("`{name}` cannot name an autoload."))
                .suggest("It has to be an identifier, and not the name of a class."));
        }
        self.publish_scenes(None)?;
        let script_path = res_path(&request.script_path)?;
        let source = load::<Resource>(&script_path)?;
        // A script that uses its own autoload does not compile until the autoload exists.
        let base = source.clone().try_cast::<godot::classes::Script>().map(|script| script.get_instance_base_type());
        let is_node = base.is_ok_and(|base| base.is_empty() || ClassDb::singleton().is_parent_class(&base, "Node"));
        if !is_node && !source.is_class("PackedScene") {
            return Err(Error::invalid(format!("{script_path} is neither a scene nor a script that extends Node.")));
        }
        let value = format!("{}{script_path}", if enabled { "*" } else { "" });
        let former = setting(&format!("autoload/{name}")).try_to::<String>().unwrap_or_default();
        let former_path = former.trim_start_matches('*');
        if res_path(former_path).is_ok_and(|path| !former.is_empty() && path != script_path) {
            return Err(Error::new(ErrorCode::Conflict, format!("The autoload `{name}` is {former_path}."))
                .suggest("Choose another name, or use autoload_remove first."));
        }
        self.set_setting(&format!("autoload/{name}"), value.to_variant())?;
        Ok(AutoloadAddResult { name, script_path, enabled, changes: None })
    }

    fn autoload_remove(&mut self, request: AutoloadRemoveRequest) -> Result<AutoloadRemoveResult> {
        let key = format!("autoload/{}", request.name);
        if setting(&key).is_nil() {
            return Err(no_setting(&key, &all_keys("autoload/")));
        }
        self.set_setting(&key, Variant::nil())?;
        Ok(AutoloadRemoveResult { name: request.name, changes: None })
    }

    fn physics_set_layer_names(&mut self, request: PhysicsSetLayerNamesRequest) -> Result<PhysicsSetLayerNamesResult> {
        let kind = request.layer_type().as_str_name().trim_start_matches("LAYER_KIND_").to_lowercase();
        for Property { name: number, value } in &request.layers {
            let key = format!("layer_names/{kind}/layer_{}", number.trim());
            if !is_engine_setting(&key) {
                let count = all_keys(&format!("layer_names/{kind}/")).len();
                return Err(
                    Error::invalid(format!("There is no layer `{number}`.")).suggest(format!("They are 1 to {count}."))
                );
            }
            let name = value.clone().filter(|name| name.kind.is_some()).unwrap_or(Kind::Text(String::new()).into());
            self.set_setting(&key, decode_plain(&name, &Target::of(VariantType::STRING))?)?;
        }
        let layers_set = request.layers.len() as u32;
        Ok(PhysicsSetLayerNamesResult { layer_type: request.layer_type, layers_set, changes: None })
    }

    fn uid_get(&mut self, request: UidGetRequest) -> Result<UidGetResult> {
        let file_path = res_path(&request.file_path)?;
        if let Some((_, uid)) = self.uids().into_iter().find(|(path, _)| *path == file_path) {
            return Ok(UidGetResult { file_path, uid });
        }
        if !on_disk(&file_path).is_file() {
            return Err(file_not_found(&file_path));
        }
        match stored_uid(&file_path) {
            Some(uid) => Ok(UidGetResult { file_path, uid }),
            None => Err(Error::new(ErrorCode::Unavailable, format!("{file_path} has no uid."))
                .suggest("uid_update_project gives one to each scene, resource, script and shader.")),
        }
    }

    fn uid_update_project(&mut self, request: UidUpdateProjectRequest) -> Result<UidUpdateProjectResult> {
        let files = files::list_files(&request.directory, &[&files::WITH_SIDECARS[..], &["tscn", "tres"]].concat())?;
        let is_due = |path: &&String| {
            stored_uid(path).is_none() && self.sidecars.iter().all(|s| s.path != format!("{path}.uid"))
        };
        let due: Vec<_> = files.iter().filter(is_due).collect();
        for path in &due {
            if scratch::is_text(path) {
                if self.edit(path)?.uid.is_empty() {
                    self.current().uid = self.pending.existing_or_new_uid(path, false);
                }
                continue;
            }
            // The editor's scan may have assigned a uid already.
            let uid = match ResourceSaver::singleton().get_resource_id_for_path(*path) {
                ..0 => self.pending.existing_or_new_uid(path, false),
                id => ResourceUid::singleton().id_to_text(id).to_string(),
            };
            self.sidecars.push(files::uid_file(path, &uid));
        }
        let (files_scanned, uids_registered) = (files.len() as u32, due.len() as u32);
        Ok(UidUpdateProjectResult { files_scanned, uids_registered, changes: None })
    }

    fn editor_status(&mut self, request: EditorStatusRequest) -> Result<EditorStatusResult> {
        // The server restarts a headless editor itself, before this request arrives.
        if request.restart && self.interactive {
            return Err(Error::invalid("This editor is the user's to restart.")
                .suggest("Ask them to choose Project > Reload Current Project."));
        }
        let mut status =
            EditorStatusResult { editor_connected: self.interactive, autoloads: autoloads(), ..Default::default() };
        if !self.interactive {
            return Ok(status);
        }
        let editor = EditorInterface::singleton();
        status.active_scene =
            editor.get_edited_scene_root().map(|root| root.get_scene_file_path()).unwrap_or_default().into();
        status.open_scenes = open_editor::open_scenes();
        status.unsaved_scenes =
            status.open_scenes.iter().filter(|path| open_editor::is_unsaved(path)).cloned().collect();
        status.game_running = editor.is_playing_scene();
        let entries = Mark::default().entries();
        let recent = &entries[entries.len().saturating_sub(RECENT_LINES)..];
        status.recent_log = recent.iter().map(|entry| log::one_line(&entry.problem)).collect();
        for entry in entries.into_iter().rev().filter(|entry| entry.level != LogLevel::Info) {
            let list = if entry.level == LogLevel::Error { &mut status.errors } else { &mut status.warnings };
            if list.len() < RECENT_LINES && !list.contains(&entry.problem) {
                list.push(entry.problem);
            }
        }
        Ok(status)
    }

    fn class_describe(&mut self, request: ClassDescribeRequest) -> Result<ClassDescribeResult> {
        describe::class(&request)
    }

    fn file_move(&mut self, request: FileMoveRequest) -> Result<FileMoveResult> {
        self.move_files(&request)
    }

    fn file_references(&mut self, request: FileReferencesRequest) -> Result<FileReferencesResult> {
        if request.file_path.is_empty() { self.unused_files() } else { self.find_references(&request.file_path) }
    }

    fn file_delete(&mut self, request: FileDeleteRequest) -> Result<FileDeleteResult> {
        self.delete_files(&request)
    }

    fn import_settings_set(&mut self, request: ImportSettingsSetRequest) -> Result<ImportSettingsSetResult> {
        let file_path = self.set_import_settings(&request.file_path, &request.settings)?;
        Ok(ImportSettingsSetResult { file_path, keys_set: names(&request.settings), changes: None })
    }

    fn audio_bus_set(&mut self, request: AudioBusSetRequest) -> Result<AudioBusSetResult> {
        Ok(AudioBusSetResult { buses: self.set_bus(&request)?, changes: None })
    }
}

fn is_engine_setting(key: &str) -> bool {
    !settings::default_of(key).is_nil()
}

fn no_setting(key: &str, known: &[String]) -> Error {
    Error::invalid(format!("There is no setting `{key}`.")).suggest(
        did_you_mean(key, known.iter().map(String::as_str)).unwrap_or("project_settings_get lists them.".into()),
    )
}

/// A project may have settings of its own, so only a near miss of one of the engine's is refused.
fn setting_target(key: &str) -> Result<Target> {
    const MOST_TYPOS: usize = 2;
    if !key.split_once('/').is_some_and(|(section, name)| !section.is_empty() && !name.is_empty())
        || key.contains(['[', ']', '=', '"', '\n'])
    {
        return Err(no_setting(key, &all_keys("")).suggest("A key is `section/name`, such as application/config/name."));
    }
    // `key.mobile` overrides `key` on one platform.
    let plain = key.split('.').next().unwrap_or(key);
    let declared = |key| Target::named(&ProjectSettings::singleton(), key).filter(|_| is_engine_setting(key));
    // A platform may have choices of its own.
    if let Some(target) =
        declared(key).filter(|declaration| declaration.hint != PropertyHint::NONE).or_else(|| declared(plain))
    {
        return Ok(target);
    }
    let mut near = all_keys("");
    near.retain(|known| strsim::damerau_levenshtein(known, plain) <= MOST_TYPOS && is_engine_setting(known));
    if !near.is_empty() && !key.starts_with("input/") && setting(key).is_nil() {
        return Err(no_setting(key, &near));
    }
    Ok(Target { current: setting(key), ..Target::any() })
}

fn stored_uid(path: &str) -> Option<String> {
    let id = ResourceLoader::singleton().get_resource_uid(path);
    (id >= 0 && !files::lacks_sidecar(path)).then(|| ResourceUid::singleton().id_to_text(id).to_string())
}
