//! `scene_diff`, the one action of the `scene` tool whose result the server computes.

use prost::Message;
use theatre_core::catalog::Invocation;
use theatre_schema::tools::DirectorSceneTool;
use theatre_schema::{Result, SceneDiffRequest, SceneDiffResult, decode};

use crate::editors::{Editing, Operation};

pub(super) struct Handler<'a> {
    pub(super) editing: Editing<'a>,
    pub(super) invocation: &'a Invocation,
}

impl DirectorSceneTool for Handler<'_> {
    async fn scene_diff(&self, request: SceneDiffRequest) -> Result<SceneDiffResult> {
        decode(&self.editing.run(&Operation::new(self.invocation, request.encode_to_vec())?).await?)
    }
}
