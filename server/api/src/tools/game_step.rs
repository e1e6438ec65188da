//! The `game_step` tool: the game logs everything, and `theatre-core` makes it brief.

use std::pin::pin;
use std::time::Duration;

use theatre_core::budget::Budget;
use theatre_core::step::StepReport;
use theatre_schema::tools::GameStepTool;
use theatre_schema::{Result, StepRequest, Stepped, TakeStepLogRequest};

use crate::call_games::CallGames;

/// The game holds only so much of its log.
const TAKING_PERIOD: Duration = Duration::from_millis(40);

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
            if let Ok(stepped) = tokio::time::timeout(TAKING_PERIOD, &mut stepping).await {
                break stepped?;
            }
            // The game answers in order, so if the step under way is another client's, ours has been refused
            // by now. Whatever makes this fail makes the step fail too.
            let Ok(log) = game.ask(TakeStepLogRequest { from_frame }).await else { break stepping.await? };
            from_frame = from_frame.or(log.from_frame);
            report.add(log);
        };
        Ok(report.finish(&request, stepped, self.budget.limit as usize))
    }
}
