//! The `spatial_config` tool.

use serde_json::{Map, Value};
use theatre_core::json::from_row;
use theatre_schema::tools::SpatialConfigTool;
use theatre_schema::{ConfigRequest, Configured, Error, Result};

use crate::call_games::CallGames;
use crate::client::Client;
use crate::configuration::Configuration;

pub(super) struct Handler<'a> {
    pub(super) client: &'a Client,
    pub(super) configuration: &'a Configuration,
    pub(super) games: &'a CallGames<'a>,
    /// The raw arguments, in which an empty list differs from a missing one.
    pub(super) arguments: &'a Map<String, Value>,
}

impl SpatialConfigTool for Handler<'_> {
    async fn configure(&self, request: ConfigRequest) -> Result<Configured> {
        let ends_with_command = self.client.transient && request != ConfigRequest::default();
        self.configuration.apply(request, |name| self.arguments.contains_key(name));
        // Selecting a game applies the settings to it. A game that starts later gets them from the first call that uses
        // it.
        if !self.client.transient && self.games.is_any_running()? {
            let _ = self.games.selected().await;
        }
        let settings = self.configuration.settings()?;
        let mut config = serde_json::to_value(settings.tracking).map_err(Error::internal)?;
        config["dashcam"] = serde_json::to_value(settings.dashcam).map_err(Error::internal)?;
        let note = if ends_with_command {
            "This ends with the command. To keep it, put it under [tracking] in stage.toml."
        } else {
            ""
        };
        Ok(Configured { result: "ok".into(), config: Some(from_row("TrackingSettings", &config)?), note: note.into() })
    }
}
