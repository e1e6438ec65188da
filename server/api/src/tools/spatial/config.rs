//! The `spatial_config` tool.

use theatre_core::json::from_row;
use theatre_schema::tools::SpatialConfigTool;
use theatre_schema::{ConfigRequest, Configured, Error, Result};

use super::Handler;

impl SpatialConfigTool for Handler<'_> {
    async fn configure(&self, request: ConfigRequest) -> Result<Configured> {
        let ends_with_command = self.is_transient && request != ConfigRequest::default();
        self.configuration.apply(request, |name| self.arguments.contains_key(name));
        // Selecting a game applies the settings to it. A later game gets them from the first call that uses it.
        if !self.is_transient && self.games.is_any_running()? {
            let _ = self.games.selected().await;
        }
        let settings = self.configuration.settings()?;
        let mut config = serde_json::to_value(settings.tracking).map_err(Error::internal)?;
        config["dashcam"] = serde_json::to_value(settings.dashcam).map_err(Error::internal)?;
        let warning = "This ends with the command. To keep it, put it under [tracking] in stage.toml.";
        let note = if ends_with_command { warning } else { "" };
        Ok(Configured { result: "ok".into(), config: Some(from_row("TrackingSettings", &config)?), note: note.into() })
    }
}
