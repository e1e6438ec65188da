//! Which part of the extension handles which service of the schema.

use theatre_schema::engine::*;
use theatre_schema::{DescribeRequest, GameState, QuitRequest, Result};

use super::Game;
use crate::observe::Observer;
use crate::replay;
use crate::stage::Overlay;

impl GameServices for Game {
    fn lifecycle(&mut self) -> impl LifecycleHandler {
        self
    }

    fn overlay(&mut self) -> impl OverlayHandler {
        Overlay
    }

    fn sampling(&mut self) -> impl SamplingHandler {
        &self.capture
    }

    fn clock(&mut self) -> impl ClockHandler {
        self.driver()
    }

    fn game(&mut self) -> impl GameHandler {
        self.driver()
    }

    fn game_step(&mut self) -> impl GameStepHandler {
        self.driver()
    }

    fn monitoring(&mut self) -> impl MonitoringHandler {
        self.driver()
    }

    fn spatial_action(&mut self) -> impl SpatialActionHandler {
        self.driver()
    }

    fn examining(&mut self) -> impl ExaminingHandler {
        self.observer()
    }

    fn scene_tree(&mut self) -> impl SceneTreeHandler {
        self.observer()
    }

    fn spatial_inspect(&mut self) -> impl SpatialInspectHandler {
        self.observer()
    }

    fn surveying(&mut self) -> impl SurveyingHandler {
        self.observer()
    }

    fn terrain_surveying(&mut self) -> impl TerrainSurveyingHandler {
        self.observer()
    }

    fn ui_surveying(&mut self) -> impl UiSurveyingHandler {
        self.observer()
    }
}

impl Game {
    fn observer(&self) -> Observer<'_> {
        Observer { capture: &self.capture }
    }
}

impl LifecycleHandler for &mut Game {
    fn describe(&mut self, _: DescribeRequest) -> Result<GameState> {
        Ok(GameState {
            tape_mismatch: replay::tape_mismatch(),
            randomized: Some(replay::randomized()),
            unadapted_scripts: self.replay.unadapted_scripts(),
            ..self.clock.state()
        })
    }

    fn quit(&mut self, _: QuitRequest) -> Result<GameState> {
        self.leave();
        Ok(self.clock.state())
    }
}
