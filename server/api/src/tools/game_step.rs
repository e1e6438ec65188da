//! The `game_step` tool. The game logs every event of the step, and `theatre-core` summarises them.

use std::pin::pin;
use std::time::Duration;

use theatre_core::budget::Budget;
use theatre_core::step::StepReport;
use theatre_schema::tools::GameStepTool;
use theatre_schema::{Result, StepRequest, Stepped, TakeStepLogRequest};

use crate::call_games::CallGames;

/// The log is fetched during the step, because the game can hold only a limited amount of it.
const FETCH_PERIOD: Duration = Duration::from_millis(40);

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) budget: Budget,
}

impl GameStepTool for Handler<'_> {
    async fn step(&self, request: StepRequest) -> Result<Stepped> {
        let game = self.games.selected().await?;
        let mut stepping = pin!(game.ask(request.clone()));
        let (mut report, mut from_frame) = (StepReport::default(), None);
        let stepped = loop {
            if let Ok(stepped) = tokio::time::timeout(FETCH_PERIOD, &mut stepping).await {
                break stepped?;
            }
            // This cannot take the log of another client's step: the game answers in order, so it would have refused
            // our step by now. Any error here also fails the step, which reports it.
            let Ok(log) = game.ask(TakeStepLogRequest { from_frame }).await else { break stepping.await? };
            from_frame = from_frame.or(log.from_frame);
            report.add(log);
        };
        Ok(report.finish(&request, stepped, self.budget.limit as usize))
    }
}
