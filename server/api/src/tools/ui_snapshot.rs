//! The `ui_snapshot` tool.

use theatre_schema::tools::UiSnapshotTool;
use theatre_schema::{Result, Ui, UiRequest, UiSurveyRequest};

use crate::call_games::CallGames;

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
}

impl UiSnapshotTool for Handler<'_> {
    async fn show(&self, request: UiRequest) -> Result<Ui> {
        let survey = self.games.ask(UiSurveyRequest { node: request.node }).await?;
        Ok(theatre_core::ui::describe(survey, request.include_hidden))
    }
}
