//! The state of one call, from which each handler is given the services that it needs.

use theatre_schema::{CommonParams, Result};

use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::editors::Editing;
use crate::filling::CallFills;
use crate::project::Project;
use crate::server::Server;
use crate::work::Progress;

pub(crate) struct CallContext<'a> {
    pub(crate) server: &'a Server,
    pub(crate) common: CommonParams,
    pub(crate) games: CallGames<'a>,
    pub(crate) fills: CallFills,
    pub(crate) progress: Progress,
}

impl<'a> CallContext<'a> {
    pub(crate) fn new(server: &'a Server, common: CommonParams, progress: Progress) -> Self {
        let games = CallGames::new(&server.games, &server.observing, common.game_id.clone(), progress.clone());
        let fills = CallFills::new(server.fills.clone(), common.fill != Some(false));
        Self { server, common, games, fills, progress }
    }

    /// The project that `project_path` names, or else the server's own.
    pub(crate) fn project(&self) -> Result<Project> {
        match &self.common.project_path {
            Some(path) => Project::locate(Some(path.as_ref())),
            None => self.server.client.project(),
        }
    }

    pub(crate) fn clips(&self) -> Clips<'_> {
        let Self { server, games, fills, progress, .. } = self;
        Clips { configuration: &server.configuration, live: &server.live_clips, games, fills, progress }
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
