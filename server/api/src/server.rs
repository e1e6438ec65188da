//! The state that lasts from one call to the next.

use std::sync::Arc;

use theatre_core::budget::count_tokens;
use theatre_schema::tools::{TOOLS, Tool};
use theatre_schema::{Result, Suite};

use crate::client::Client;
use crate::clips::LiveClips;
use crate::configuration::Configuration;
use crate::editors::Editors;
use crate::filling::{Fill, Fills};
use crate::games::Games;
use crate::observing::Observing;
use crate::pages::Pages;
use crate::project::Project;

/// Theatre for one client: its connections to games and editors, its settings and its watches.
pub struct Server {
    pub(crate) client: Arc<Client>,
    /// The only suite of tools that is offered. `None` offers both.
    pub(crate) only: Option<Suite>,
    pub(crate) configuration: Arc<Configuration>,
    pub(crate) games: Arc<Games>,
    pub(crate) observing: Arc<Observing>,
    pub(crate) editors: Editors,
    pub(crate) live_clips: LiveClips,
    pub(crate) fills: Arc<Fills>,
    pub(crate) pages: Pages,
}

impl Server {
    /// With `only`, the server offers just that suite of tools.
    pub fn new(client: Client, only: Option<Suite>) -> Arc<Self> {
        if !client.transient {
            // Loading the tokenizer now spares the first call that wait.
            std::thread::spawn(|| count_tokens(""));
        }
        let client = Arc::new(client);
        let configuration = Arc::new(Configuration::new(client.clone()));
        let games = Arc::new(Games::new(client.clone()));
        let observing = Arc::new(Observing::new(client.clone(), configuration.clone(), games.clone()));
        let fill: Fill = |fills, job, target| Box::pin(crate::replay::fill::fill(fills, job, target));
        let fills = Arc::new(Fills::new(configuration.clone(), games.clone(), observing.clone(), fill));
        let (editors, live_clips, pages) = Default::default();
        Arc::new(Self { client, only, configuration, games, observing, editors, live_clips, fills, pages })
    }

    pub fn project(&self) -> Result<Project> {
        self.client.project()
    }

    /// The tools that this server offers.
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.only.is_none_or(|only| only == tool.suite))
    }
}
