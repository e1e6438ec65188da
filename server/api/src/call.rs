//! The server's services, as one call uses them.

use theatre_schema::{CommonParams, Result};

use crate::clips::Clips;
use crate::editors::Editing;
use crate::held_games::HeldGames;
use crate::project::Project;
use crate::server::Server;
use crate::work::Progress;

pub struct Call<'a> {
    pub(crate) server: &'a Server,
    pub(crate) common: CommonParams,
    pub games: HeldGames<'a>,
    progress: Progress,
}

impl<'a> Call<'a> {
    pub fn new(server: &'a Server, common: CommonParams, progress: Progress) -> Self {
        let games = HeldGames::new(&server.games, &server.observing, common.game_id.clone(), progress.clone());
        Self { server, common, games, progress }
    }

    /// The one that `project_path` names, or the server's.
    pub fn project(&self) -> Result<Project> {
        match &self.common.project_path {
            Some(path) => Project::locate(Some(path.as_ref())),
            None => self.server.client.project(),
        }
    }

    pub fn clips(&self) -> Clips<'_> {
        let Server { client, configuration, live_clips, .. } = self.server;
        Clips { client, configuration, live: live_clips, games: &self.games, progress: &self.progress }
    }

    pub(crate) fn editing(&self) -> Editing<'_> {
        Editing {
            editors: &self.server.editors,
            project: self.project(),
            transient: self.server.client.transient,
            dry_run: self.common.dry_run,
            progress: &self.progress,
        }
    }
}
