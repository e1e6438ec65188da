//! The services that last from one call to the next.

use std::sync::Arc;

use theatre_schema::Suite;

use crate::client::Client;
use crate::clips::LiveClips;
use crate::configuration::Configuration;
use crate::editors::Editors;
use crate::games::Games;
use crate::observing::Observing;
use crate::pages::Pages;

pub struct Server {
    pub client: Arc<Client>,
    /// The one suite that is offered, if not both.
    pub only: Option<Suite>,
    pub(crate) configuration: Arc<Configuration>,
    pub(crate) games: Arc<Games>,
    pub(crate) observing: Arc<Observing>,
    pub(crate) editors: Editors,
    pub(crate) live_clips: LiveClips,
    pub(crate) pages: Pages,
}

impl Server {
    pub fn new(client: Client, only: Option<Suite>) -> Self {
        let client = Arc::new(client);
        let configuration = Arc::new(Configuration::new(client.clone()));
        let games = Arc::new(Games::new(client.clone()));
        let observing = Arc::new(Observing::new(client.clone(), configuration.clone(), games.clone()));
        let (editors, live_clips, pages) = Default::default();
        Self { client, only, configuration, games, observing, editors, live_clips, pages }
    }
}
