//! The `game` tool's logs and performance.

use std::collections::BTreeMap;
use std::fs;

use theatre_clips::{Need, sql};
use theatre_schema::{
    DescribeRequest, GameLogs, GamePerformance, LogEntries, LogUpdate, LogsRequest, PerformanceRequest, ReadLogRequest,
    Result,
};
use theatre_storage::spool::{SpoolDir, read_framed};

use crate::call_games::CallGames;
use crate::clips::{Clips, LIVE, context, entries, read};

pub(super) async fn logs(games: &CallGames<'_>, request: LogsRequest) -> Result<GameLogs> {
    let (game_id, running, log) = match games.ended_run().await? {
        Some(run) => (run.game_id.clone(), false, spooled_log(&run)),
        None => {
            let game = games.selected().await?;
            // This marks the errors as seen. They are in the logs, and need not be repeated in `engine_errors`.
            game.new_errors(&games.client().name).await;
            (game.run.id.clone(), true, games.ask(ReadLogRequest::default()).await?)
        }
    };
    let LogEntries { mut entries, forgotten, .. } = log;
    let since = request.since_frame.unwrap_or(0);
    entries.retain(|entry| entry.level >= request.level && entry.last_frame.unwrap_or(entry.frame) >= since);
    Ok(GameLogs { game_id, running, entries, forgotten })
}

fn spooled_log(run: &SpoolDir) -> LogEntries {
    let bytes = fs::read(run.log_file()).unwrap_or_default();
    let latest: BTreeMap<_, _> = read_framed::<LogUpdate>(&bytes).map(|update| (update.id, update.entry)).collect();
    let forgotten = latest.last_key_value().map_or(0, |(id, _)| id.saturating_add(1) - latest.len() as u64);
    LogEntries { entries: latest.into_values().flatten().collect(), forgotten, ..LogEntries::default() }
}

pub(super) async fn performance(
    games: &CallGames<'_>,
    clips: Clips<'_>,
    request: PerformanceRequest,
) -> Result<GamePerformance> {
    let state = games.ask(DescribeRequest {}).await?;
    read(clips.open_for(LIVE, Need::Nothing).await?, move |clip| {
        let (from, to) = clip.frame_range(request.from_frame, request.to_frame)?;
        let range = [("from", from.into()), ("to", to.into())];
        Ok(GamePerformance {
            tick_budget_ms: 1000.0 / f64::from(state.tick_rate),
            summary: entries("PerformanceSummary", clip.rows(sql::PERFORMANCE, &range)?)?.pop(),
            worst_frames: entries("SlowFrame", clip.rows(sql::WORST_FRAMES, &range)?)?,
            gaps: context(clip, (request.from_frame.unwrap_or(0), request.to_frame.unwrap_or(i32::MAX)))?.gaps,
        })
    })
    .await
}
