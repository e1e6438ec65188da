//! The tools `spatial_snapshot`, `spatial_delta` and `ui_snapshot`.

use theatre_core::snapshot::{Page, draft};
use theatre_schema::tools::{SpatialDeltaTool, SpatialSnapshotTool, UiSnapshotTool};
use theatre_schema::{Delta, DeltaRequest, Result, Snapshot, SnapshotRequest, Ui, UiRequest, UiSurveyRequest};

use super::Handler;

impl SpatialSnapshotTool for Handler<'_> {
    async fn snapshot(&self, mut request: SnapshotRequest) -> Result<Snapshot> {
        let game = self.games.selected().await?;
        // Most of the history is fetched from the recorder's thread while the main thread runs the survey.
        let paths = &mut [&mut request.focal_node];
        let (world, (), usage) = tokio::join!(game.survey_with_objects(paths), game.with_history(|_| ()), game.usage());
        let (mut world, page) = (world?, Page { usage: usage?, budget: self.budget, is_first: !self.is_later_page });
        world.recent_events = game.with_history(|history| history.before(&world)).await;
        let mut draft = draft(&world, &request, &self.configuration.tracking()?, &page)?;
        let (rays, wiring) = (draft.sight_lines.take(), draft.wiring.take());
        let (traced, wirings) = tokio::join!(game.ask_if(rays), game.ask_if(wiring));
        // If rays cannot be cast, the snapshot is returned without `occluded`.
        draft.take_occlusion(traced.unwrap_or_default());
        draft.take_wiring(wirings?);
        self.observing.set_baseline(game, world)?;
        Ok(draft.snapshot)
    }
}

impl SpatialDeltaTool for Handler<'_> {
    async fn compare(&self, request: DeltaRequest) -> Result<Delta> {
        self.observing.delta(self.games.selected().await?, request, self.is_later_page).await
    }
}

impl UiSnapshotTool for Handler<'_> {
    async fn show(&self, request: UiRequest) -> Result<Ui> {
        let survey = self.games.ask(UiSurveyRequest { node: request.node }).await?;
        Ok(theatre_core::ui::describe(survey, request.include_hidden))
    }
}
