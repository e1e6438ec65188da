//! Computes deltas: what has changed in a game since the client's last snapshot or delta, which is the baseline.

use std::sync::Arc;

use theatre_core::changes::{Follower, Interval, compare};
use theatre_core::world::World;
use theatre_schema::{Delta, DeltaRequest, Error, ErrorCode, Result};

use super::{Baseline, Observing};
use crate::games::{Game, GameHandle};

/// A follower that is further behind than this starts again from a keyframe.
const LONGEST_CATCH_UP: i32 = 300;

impl Observing {
    /// Makes `world` the baseline of the next delta.
    pub(crate) fn set_baseline(&self, game: &Game, world: World) -> Result<()> {
        let running = self.games.running()?;
        {
            let mut state = self.state();
            state.games.retain(|id, _| running.iter().any(|run| run.id == *id));
            let observed = state.of_game(&game.run.id);
            observed.previous_baseline =
                observed.baseline.replace(Baseline::Surveyed(Arc::new(world))).map(|baseline| baseline.frame());
        }
        self.save_for_next_command(Some(&game.run.id))
    }

    /// Takes a baseline if there is none, before an action whose delta is wanted. Otherwise that delta would cover the
    /// whole ring.
    pub(crate) async fn ensure_baseline(&self, game: &GameHandle) -> Result<()> {
        let has_looked = matches!(self.state().of_game(&game.run.id).baseline, Some(Baseline::Surveyed(_)));
        if has_looked { Ok(()) } else { self.set_baseline(game, game.survey_with_objects(&mut []).await?) }
    }

    /// A later page of a delta uses the same baseline as the first page, and sets no new one.
    pub(crate) async fn delta(
        &self,
        game: &GameHandle,
        mut request: DeltaRequest,
        is_later_page: bool,
    ) -> Result<Delta> {
        let mut now = game.survey_with_objects(&mut [&mut request.focal_node]).await?;
        let (tracking, usage) = (self.configuration.tracking()?, game.usage().await?);
        let (baseline, kept) = {
            let mut state = self.state();
            let observed = state.of_game(&game.run.id);
            let asked = request.since_frame.or(observed.previous_baseline.filter(|_| is_later_page));
            let baseline = asked.map(Baseline::Frame).or(observed.baseline.clone()).unwrap_or(Baseline::Frame(0));
            (baseline, observed.follower.take())
        };
        let from = baseline.frame().max(1);
        if from > now.frame {
            return Err(Error::invalid(format!("Frame {from} has not come yet."))
                .suggest(format!("The game is at frame {}.", now.frame)));
        }
        let is_close = |follower: &Follower| (from - LONGEST_CATCH_UP..=from).contains(&follower.world.frame);
        let mut follower = kept.filter(is_close).unwrap_or_else(|| Follower::from_frame(from));
        let is_from_ring = matches!(baseline, Baseline::Frame(_));
        let before = match baseline {
            Baseline::Surveyed(mut world) => {
                let is_followed = game.follow(&mut follower, world.frame, |_, _| {}).await.is_ok();
                if is_followed && follower.world.objects.keys().any(|id| !world.objects.contains_key(id)) {
                    Arc::make_mut(&mut world).add_missing_objects(&follower.world);
                }
                world
            }
            Baseline::Frame(_) => {
                Arc::new(world_at(game, &mut follower, from, request.since_frame.is_some(), &now).await?)
            }
        };
        let mut between = Interval::after(&before);
        let mut notes = Vec::new();
        match game.follow(&mut follower, now.frame, |world, tick| between.see(world, tick)).await {
            Err(off) if off.code() == ErrorCode::Unavailable => {
                notes.push("The dashcam is off, so only the two ends are compared.".into())
            }
            outcome => outcome?,
        }
        now.add_missing_objects(&follower.world);
        if follower.lost_until > before.frame {
            notes.push(format!("What came and went up to frame {} has left the ring.", follower.lost_until));
        }
        notes.extend(follower.gap_note(before.frame, is_from_ring));
        let mut delta = compare(between, &now, &request, &tracking, usage)?;
        if !is_later_page {
            let (triggers, trigger_notes) = self.take_triggers(game, &now).await?;
            delta.watch_triggers = triggers;
            notes.extend(trigger_notes);
            self.state().of_game(&game.run.id).follower = Some(follower);
            self.set_baseline(game, now)?;
        }
        delta.note = [delta.note].into_iter().chain(notes).collect::<Vec<String>>().join(" ").trim().into();
        Ok(delta)
    }
}

/// Rebuilds the world at `frame` from the ring. If the ring no longer has that frame, this fails when `exact` is set,
/// and uses the ring's first frame otherwise.
async fn world_at(game: &GameHandle, follower: &mut Follower, frame: i32, exact: bool, now: &World) -> Result<World> {
    game.follow(follower, frame, |_, _| {}).await?;
    if let Some(oldest) = follower.next_frame().filter(|_| follower.world.frame < frame) {
        if exact {
            return Err(Error::invalid(format!("Frame {frame} has left the ring."))
                .suggest(format!("It holds frames {oldest} to {}.", now.frame)));
        }
        follower.advance(oldest, |_, _| {});
    }
    let mut world = follower.world.clone();
    world.copy_changed_flags(now);
    Ok(world)
}
