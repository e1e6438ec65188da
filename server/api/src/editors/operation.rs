//! One of Director's actions, as an editor is asked for it.

use prost::Message;
use serde_json::Value;
use theatre_core::catalog::Invocation;
use theatre_core::scene_diff;
use theatre_schema::engine::Rpc;
use theatre_schema::tools::Action;
use theatre_schema::{Place, ReadScenePairRequest, Request, Response, Result, SceneDiffRequest, ScenePair, decode};

use crate::engine;
use crate::project::Project;

/// The parameters that name a file which is loaded.
const FILE_PARAMETERS: [&str; 8] =
    ["scene_path", "resource_path", "source_path", "script_path", "instance_scene", "inherits", "scene_a", "scene_b"];

pub(crate) struct Operation {
    pub(crate) action: &'static Action,
    /// It replaces a file, whatever that holds.
    pub(crate) overwrites: bool,
    /// It asks for a new headless editor.
    pub(super) restarts: bool,
    pub(super) request: Request,
    pub(super) files: Vec<String>,
}

impl Operation {
    pub(crate) fn is_for_an_editor(action: &Action) -> bool {
        action.place == Place::Transaction || is_scene_diff(action)
    }

    /// `body` is the action's encoded request.
    pub(crate) fn new(invocation: &Invocation, mut body: Vec<u8>) -> Result<Self> {
        let action = invocation.action;
        let overwrites = theatre_core::json::has_flag(action.request, &body, "overwrite");
        let restarts = theatre_core::json::has_flag(action.request, &body, "restart");
        let mut method = action.method;
        if is_scene_diff(action) {
            let SceneDiffRequest { scene_a, scene_b } = decode(&body)?;
            method = ReadScenePairRequest::METHOD;
            body = ReadScenePairRequest { a: scene_a, b: scene_b }.encode_to_vec();
        }
        let named = FILE_PARAMETERS.iter().filter_map(|key| invocation.arguments.get(*key).and_then(Value::as_str));
        let files = named.filter_map(file_in).collect();
        Ok(Self { action, overwrites, restarts, request: Request { id: 0, method: method.into(), body }, files })
    }

    /// The editor would refuse a merge conflict too, but may take long to start.
    pub(crate) fn check_merged(&self, project: &Project) -> Result<()> {
        let mut texts = self.files.iter().filter(|path| !self.overwrites && engine::is_text_resource(path));
        texts.try_for_each(|path| project.check_merged(path))
    }

    /// The action's encoded result, from what the editor answered.
    pub(crate) fn result(&self, response: Response) -> Result<Vec<u8>> {
        if let Some(error) = response.error {
            return Err(error);
        }
        if !is_scene_diff(self.action) {
            return Ok(response.body);
        }
        let ScenePair { a, b } = decode(&response.body)?;
        Ok(scene_diff::between(&a.unwrap_or_default(), &b.unwrap_or_default()).encode_to_vec())
    }
}

fn is_scene_diff(action: &Action) -> bool {
    action.request == "SceneDiffRequest"
}

/// Only a plain path inside the project, or a uid. The editor knows the other forms.
fn file_in(typed: &str) -> Option<String> {
    let file = typed.trim().split("::").next()?;
    if file.starts_with("uid://") {
        return Some(file.into());
    }
    let relative = file.trim_start_matches("res://");
    if relative.contains([':', '\\']) || relative.split('/').any(|part| part.is_empty() || part == "..") {
        return None;
    }
    Some(format!("res://{relative}"))
}
