//! Finds a player that the scripts do not reveal, by comparing the game with a twin that gets no input.

use theatre_schema::PlayMovesRequest;
use theatre_schema::observation::PlacedNode;

use super::{Bot, EpisodeEnd, Played};
use crate::game_state::SteeredMove;
use crate::launcher::{Game, GameLauncher};
use crate::model::ModelUpdate;
use crate::player::moved_node;
use crate::route::{Move, Route};

/// The seconds for which each control is held.
const HOLD: f32 = 0.2;

impl<S: GameLauncher> Bot<'_, S> {
    /// Starting the twin is slow and many scenes have no player, so later episodes search less and less often.
    pub(super) async fn search_for_player(&mut self) -> Played {
        let is_due = self.episode.number <= 4 || self.episode.number.is_power_of_two();
        // A scene whose player has died needs no search.
        let has_player =
            !self.episode.search.player.is_empty() || self.episode.model.levels.contains_key(&self.state.scene);
        if !is_due || has_player || self.state.is_paused || self.episode.input_space.controls.is_empty() {
            return Ok(());
        }
        if !self.searched_scenes.insert(self.state.scene.clone()) || movable_nodes(&mut self.game).await.is_empty() {
            return Ok(());
        }
        let started = self.launcher.start(self.episode.monitor(Vec::new())).await;
        let (mut twin, _) = started.map_err(|error| EpisodeEnd(Some(error)))?;
        let found = self.compare_with(&mut twin).await;
        twin.end().await;
        let Some(player) = found? else { return Ok(()) };
        self.learn(ModelUpdate::PlayerFound(player.clone()));
        let observation = self.game.play(PlayMovesRequest { player, ..PlayMovesRequest::default() }).await;
        self.observe(SteeredMove::default(), observation.map_err(|_| EpisodeEnd(None))?)?;
        self.hold(0, 0.0).await
    }

    async fn compare_with(&mut self, twin: &mut S::Game) -> Played<Option<String>> {
        let (controls, scene) = (self.episode.input_space.controls.clone(), self.state.scene.clone());
        let mut twin_moves = self.report.route.clone();
        for control in 0..controls.len() {
            self.hold(1 << control, HOLD).await?;
            // The episode's budget may have cut that move short.
            twin_moves.0.extend(self.report.route.0.last().map(|last| Move::holding(0, last.ticks)));
            let has_played = twin.play(twin_moves.request(&controls)).await.is_ok();
            twin_moves = Route::default();
            // After a pause or a change of scene, everything that moves by itself differs too.
            if !has_played || self.state.is_paused || self.state.scene != scene || self.state.body.is_some() {
                break;
            }
            if let Some(path) = moved_node(&movable_nodes(&mut self.game).await, &movable_nodes(twin).await) {
                return Ok(Some(path.into()));
            }
        }
        Ok(None)
    }
}

async fn movable_nodes(game: &mut impl Game) -> Vec<PlacedNode> {
    let request = PlayMovesRequest { lists_movable_nodes: true, ..PlayMovesRequest::default() };
    game.play(request).await.map(|observation| observation.movable_nodes).unwrap_or_default()
}
