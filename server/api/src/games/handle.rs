//! A game together with the progress callback of one call, so that long requests report how far they have come.

use std::ops::Deref;
use std::sync::Arc;

use theatre_core::world::World;
use theatre_gdscript::Usage;
use theatre_schema::engine::Rpc;
use theatre_schema::{Result, SurveyRequest, decode};

use super::Game;
use crate::sources::Sources;
use crate::work::{Progress, blocking};

#[derive(Clone)]
pub(crate) struct GameHandle {
    game: Arc<Game>,
    pub(super) progress: Progress,
}

impl GameHandle {
    pub(crate) fn new(game: Arc<Game>, progress: Progress) -> Self {
        Self { game, progress }
    }

    pub(crate) async fn ask<R: Rpc>(&self, request: R) -> Result<R::Reply> {
        decode(&self.forward(R::METHOD, request.encode_to_vec()).await?)
    }

    /// Sends the request if there is one, and returns an empty reply otherwise.
    pub(crate) async fn ask_if<R: Rpc>(&self, request: Option<R>) -> Result<R::Reply> {
        match request {
            Some(request) => self.ask(request).await,
            None => Ok(R::Reply::default()),
        }
    }

    pub(crate) async fn forward(&self, method: &str, body: Vec<u8>) -> Result<Vec<u8>> {
        match self.game.send(method, body, &self.progress).await {
            Err(error) if !error.missing_node.is_empty() => Err(self.with_departure_note(error).await),
            outcome => outcome,
        }
    }

    pub(crate) async fn read_world(&self) -> Result<World> {
        self.survey(&mut []).await
    }

    /// Reads the game's current state. Each of `paths` that is not empty is replaced by the node's canonical path.
    pub(crate) async fn survey(&self, paths: &mut [&mut String]) -> Result<World> {
        self.survey_as(SurveyRequest::default(), paths).await
    }

    /// Like [`Self::survey`], with the static variables and the nearest objects.
    pub(crate) async fn survey_with_objects(&self, paths: &mut [&mut String]) -> Result<World> {
        self.survey_as(SurveyRequest { with_objects: true, ..SurveyRequest::default() }, paths).await
    }

    /// Like [`Self::survey_with_objects`], and `object` is among them. It is replaced by its id.
    pub(crate) async fn survey_object(&self, object: &mut String) -> Result<World> {
        let surveyed =
            self.ask(SurveyRequest { with_objects: true, object: object.clone(), resolve: Vec::new() }).await?;
        *object = format!("#{}", surveyed.object_id);
        Ok(World::surveyed(surveyed))
    }

    /// How much the project's code makes of each name. It is worked out once for a game.
    pub(crate) async fn usage(&self) -> Result<&Usage> {
        let sources = Sources::current(self.project.clone());
        self.game.usage.get_or_try_init(|| blocking(move || Ok(sources.usage()))).await
    }

    async fn survey_as(&self, request: SurveyRequest, paths: &mut [&mut String]) -> Result<World> {
        let resolve = paths.iter().filter(|path| !path.is_empty()).map(|path| path.to_string()).collect();
        let mut surveyed = self.ask(SurveyRequest { resolve, ..request }).await?;
        let resolved = std::mem::take(&mut surveyed.resolved);
        let world = World::surveyed(surveyed);
        for (path, id) in paths.iter_mut().filter(|path| !path.is_empty()).zip(resolved) {
            if let Some(node) = world.nodes.get(&id) {
                path.clone_from(&node.path);
            }
        }
        Ok(world)
    }
}

impl Deref for GameHandle {
    type Target = Arc<Game>;

    fn deref(&self) -> &Arc<Game> {
        &self.game
    }
}
