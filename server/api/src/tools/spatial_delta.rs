//! The `spatial_delta` tool.

use theatre_schema::tools::SpatialDeltaTool;
use theatre_schema::{Delta, DeltaRequest, Result};

use crate::held_games::HeldGames;
use crate::observing::Observing;

pub(super) struct Handler<'a> {
    pub(super) games: &'a HeldGames<'a>,
    pub(super) observing: &'a Observing,
    pub(super) is_later_page: bool,
}

impl SpatialDeltaTool for Handler<'_> {
    async fn compare(&self, request: DeltaRequest) -> Result<Delta> {
        self.observing.delta(self.games.meant().await?, request, self.is_later_page).await
    }
}
