//! The `spatial_snapshot` tool.

use theatre_core::snapshot::draft;
use theatre_schema::tools::SpatialSnapshotTool;
use theatre_schema::{Result, Snapshot, SnapshotRequest};

use crate::call_games::CallGames;
use crate::configuration::Configuration;
use crate::observing::Observing;

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) observing: &'a Observing,
    pub(super) configuration: &'a Configuration,
}

impl SpatialSnapshotTool for Handler<'_> {
    async fn snapshot(&self, mut request: SnapshotRequest) -> Result<Snapshot> {
        let game = self.games.selected().await?;
        // Most of the history is fetched from the recorder's thread while the main thread runs the survey.
        let paths = &mut [&mut request.focal_node];
        let mut world = tokio::join!(game.survey(paths), game.with_history(|_| ())).0?;
        world.recent_events = game.with_history(|history| history.before(&world)).await;
        let mut draft = draft(&world, &request, &self.configuration.tracking()?)?;
        let (rays, wiring) = (draft.sight_lines.take(), draft.wiring.take());
        let (traced, wirings) = tokio::join!(game.ask_if(rays), game.ask_if(wiring));
        // If rays cannot be cast, the snapshot is returned without `occluded`.
        draft.take_occlusion(traced.unwrap_or_default());
        draft.take_wiring(wirings?);
        self.observing.set_baseline(game, world)?;
        Ok(draft.snapshot)
    }
}
