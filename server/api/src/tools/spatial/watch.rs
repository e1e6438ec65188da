//! The `spatial_watch` tool.

use theatre_core::changes::prepare;
use theatre_schema::tools::SpatialWatchTool;
use theatre_schema::{
    AddWatchRequest, ClearWatchesRequest, ListWatchesRequest, RemoveWatchRequest, Result, WatchEntry, WatchList,
    WatchRemoved, WatchesCleared,
};

use super::Handler;

impl SpatialWatchTool for Handler<'_> {
    async fn add(&self, request: AddWatchRequest) -> Result<WatchEntry> {
        let spec = prepare(request.watch.unwrap_or_default())?;
        let has_game = self.games.requested_id.is_some() || self.games.is_any_running()?;
        let game = if has_game { Some(self.games.selected().await?) } else { None };
        self.observing.add_watch(game, spec).await
    }

    async fn remove(&self, RemoveWatchRequest { watch_id }: RemoveWatchRequest) -> Result<WatchRemoved> {
        let removed = self.observing.remove_watches(|watch| watch.id == watch_id.trim())?;
        Ok(WatchRemoved { result: if removed > 0 { "ok" } else { "not_found" }.into(), watch_id })
    }

    async fn list(&self, _: ListWatchesRequest) -> Result<WatchList> {
        Ok(WatchList { watches: self.observing.watches() })
    }

    async fn clear(&self, _: ClearWatchesRequest) -> Result<WatchesCleared> {
        Ok(WatchesCleared { result: "ok".into(), removed: self.observing.remove_watches(|_| true)? })
    }
}
