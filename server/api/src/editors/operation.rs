//! One of Director's actions, in the form in which it is sent to an editor.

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
    /// Whether the operation replaces a file without reading it.
    pub(crate) overwrites: bool,
    /// Whether the operation asks for a new headless editor.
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
        let files = named.filter_map(parse_file_path).collect();
        Ok(Self { action, overwrites, restarts, request: Request { id: 0, method: method.into(), body }, files })
    }

    /// Refuses a file that has a merge conflict. The editor would refuse it too, but may take long to start.
    pub(crate) fn check_merged(&self, project: &Project) -> Result<()> {
        let mut texts = self.files.iter().filter(|path| !self.overwrites && engine::is_text_resource(path));
        texts.try_for_each(|path| project.check_merged(path))
    }

    /// Turns the editor's response into the action's encoded result.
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

/// The file that a parameter names, if it is a uid or a plain path inside the project. Other forms are left to the
/// editor.
fn parse_file_path(typed: &str) -> Option<String> {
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
