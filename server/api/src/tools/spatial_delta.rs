//! The `spatial_delta` tool.

use theatre_schema::tools::SpatialDeltaTool;
use theatre_schema::{Delta, DeltaRequest, Result};

use crate::call_games::CallGames;
use crate::observing::Observing;

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) observing: &'a Observing,
    pub(super) is_later_page: bool,
}

impl SpatialDeltaTool for Handler<'_> {
    async fn compare(&self, request: DeltaRequest) -> Result<Delta> {
        self.observing.delta(self.games.selected().await?, request, self.is_later_page).await
    }
}
