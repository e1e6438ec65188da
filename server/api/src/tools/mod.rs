//! The tools' handlers. Each tool that does any work in the server has a handler, which is given its services
//! here. Calls to the other tools are forwarded to the engine unchanged.

mod batch;
mod clips;
mod clips_sql;
mod explain;
mod explore;
mod game;
mod game_step;
mod plot;
mod project;
mod replay;
mod scene;
mod spatial;
mod trace;

use std::path::Path;

use theatre_core::budget::Budget;
use theatre_core::catalog::Invocation;
use theatre_core::{json, snapshot};
use theatre_schema::tools::{self, Action, Handlers};
use theatre_schema::{BatchResult, ErrorCode, Place, Result, SnapshotAtRequest, SnapshotRequest, decode};

use crate::call::CallContext;
use crate::editors::Operation;
use crate::exploring::Services;

const BUDGET_WITH_DELTA: u32 = 1500;

struct Router<'a> {
    call: &'a CallContext<'a>,
    invocation: &'a Invocation,
    budget: Budget,
    spatial: spatial::Handler<'a>,
}

/// Runs an action on its encoded request, and encodes its result.
pub(crate) async fn dispatch(
    call: &CallContext<'_>,
    invocation: &Invocation,
    budget: Budget,
    request: Vec<u8>,
) -> Result<Vec<u8>> {
    let spatial = spatial::Handler {
        games: &call.games,
        observing: &call.server.observing,
        configuration: &call.server.configuration,
        arguments: &invocation.arguments,
        budget: budget.limit as usize,
        is_later_page: call.common.cursor.as_ref().is_some_and(|cursor| !cursor.is_empty()),
        is_transient: call.server.client.transient,
    };
    tools::dispatch(&Router { call, invocation, budget, spatial }, invocation.action, request).await
}

/// The token budget of a call that gives none. For some actions it depends on the request.
pub(crate) fn default_budget(action: &Action, request: &[u8]) -> Result<u32> {
    Ok(match action.request {
        "SnapshotRequest" => snapshot::default_budget(decode::<SnapshotRequest>(request)?.detail()),
        "SnapshotAtRequest" => snapshot::default_budget(decode::<SnapshotAtRequest>(request)?.detail()),
        _ if json::has_flag(action.request, request, "return_delta") => BUDGET_WITH_DELTA,
        _ => action.budget,
    })
}

/// The error code of a batch that failed. Such a batch still has a result, which holds the error.
pub(crate) fn failure_within(action: &Action, response: &[u8]) -> Result<Option<ErrorCode>> {
    if action.response != "BatchResult" {
        return Ok(None);
    }
    Ok(decode::<BatchResult>(response)?.error.map(|error| error.code()))
}

impl Handlers for Router<'_> {
    async fn forward(&self, action: &'static Action, body: Vec<u8>) -> Result<Vec<u8>> {
        if action.place == Place::Transaction {
            return self.call.editing().run(&Operation::new(self.invocation, body)?).await;
        }
        self.call.games.selected().await?.forward(action.method, body).await
    }

    fn batch(&self) -> impl tools::DirectorBatchTool {
        batch::Handler { editing: self.call.editing(), hard_cap: self.budget.hard_cap }
    }

    fn clips(&self) -> impl tools::ClipsTool {
        let CallContext { server, games, .. } = self.call;
        clips::Handler {
            games,
            clips: self.call.clips(),
            configuration: &server.configuration,
            budget: self.budget,
            is_later_page: self.spatial.is_later_page,
        }
    }

    fn clips_sql(&self) -> impl tools::ClipsSqlTool {
        clips_sql::Handler { client: &self.call.server.client, clips: self.call.clips() }
    }

    fn explain(&self) -> impl tools::ExplainTool {
        let CallContext { server, games, progress, .. } = self.call;
        explain::Handler { client: &server.client, games, clips: self.call.clips(), progress }
    }

    fn explore(&self) -> impl tools::ExploreTool {
        let CallContext { server, games, progress, .. } = self.call;
        let services = Services { games, clips: self.call.clips(), configuration: &server.configuration, progress };
        explore::Handler { services }
    }

    fn game(&self) -> impl tools::GameTool {
        game::Handler { games: &self.call.games, clips: self.call.clips() }
    }

    fn game_step(&self) -> impl tools::GameStepTool {
        game_step::Handler { games: &self.call.games, budget: self.budget }
    }

    fn plot(&self) -> impl tools::PlotTool {
        plot::Handler { games: &self.call.games, clips: self.call.clips() }
    }

    fn project(&self) -> impl tools::DirectorProjectTool {
        let CallContext { server, common, .. } = self.call;
        let folder = common.project_path.as_deref().map(Path::new).or(server.client.project_dir.as_deref());
        project::Handler { folder, dry_run: common.dry_run }
    }

    fn replay(&self) -> impl tools::ReplayTool {
        replay::Handler { games: &self.call.games, clips: self.call.clips() }
    }

    fn scene(&self) -> impl tools::DirectorSceneTool {
        scene::Handler { editing: self.call.editing(), invocation: self.invocation }
    }

    fn spatial_action(&self) -> impl tools::SpatialActionTool {
        self.spatial
    }

    fn spatial_config(&self) -> impl tools::SpatialConfigTool {
        self.spatial
    }

    fn spatial_delta(&self) -> impl tools::SpatialDeltaTool {
        self.spatial
    }

    fn spatial_inspect(&self) -> impl tools::SpatialInspectTool {
        self.spatial
    }

    fn spatial_query(&self) -> impl tools::SpatialQueryTool {
        self.spatial
    }

    fn spatial_snapshot(&self) -> impl tools::SpatialSnapshotTool {
        self.spatial
    }

    fn spatial_watch(&self) -> impl tools::SpatialWatchTool {
        self.spatial
    }

    fn trace(&self) -> impl tools::TraceTool {
        trace::Handler { games: &self.call.games, clips: self.call.clips(), progress: &self.call.progress }
    }

    fn ui_snapshot(&self) -> impl tools::UiSnapshotTool {
        self.spatial
    }
}
