//! The watches, and the background task that checks them against each new frame of the games.

use std::sync::{Arc, Weak};
use std::time::Duration;

use theatre_core::changes::{Watcher, describe, is_readable, members, names_an_object, no_match_note};
use theatre_core::world::World;
use theatre_schema::{
    Error, ErrorCode, InspectRequest, InspectSection, Result, StateSelection, Watch, WatchEntry, WatchSpec,
    WatchTrigger,
};
use theatre_state::node_path;

use super::{Observing, State, applies_to};
use crate::arguments::without_strings;
use crate::games::{Game, GameHandle};

const MOST_WATCHES: usize = 64;
/// The period is short because a stepped game can overwrite its whole ring in a second.
const FOLLOW_PERIOD: Duration = Duration::from_millis(100);
const PULL_DEADLINE: Duration = Duration::from_secs(10);

impl Observing {
    /// Without a game, the node and the properties that the watch names are not checked.
    pub(crate) async fn add_watch(
        self: &Arc<Self>,
        game: Option<&GameHandle>,
        mut spec: WatchSpec,
    ) -> Result<WatchEntry> {
        if self.state().watches.len() >= MOST_WATCHES {
            return Err(Error::new(ErrorCode::LimitExceeded, format!("There are {MOST_WATCHES} watches already."))
                .suggest("Remove some, or watch a group."));
        }
        let Some(game) = game else {
            if node_path::needs_tree(&spec.node) || names_an_object(&spec.node) {
                let message = format!("`{}` can only be looked up in a running game.", spec.node);
                return Err(Error::new(ErrorCode::NotConnected, message)
                    .suggest("Launch the game first, or give a path from the scene's root."));
            }
            let note = "No game is running, so its names are not checked.".into();
            let entry = WatchEntry { note, ..self.register(spec, None, None) };
            return self.save_for_next_command(None).map(|()| entry);
        };
        let game_id = names_an_object(&spec.node).then(|| game.run.id.clone());
        let world = if game_id.is_some() {
            survey_held_object(game, &mut spec.node).await?
        } else {
            let mut path = Some(&mut spec.node).filter(|node| !node.starts_with("group:"));
            game.survey_with_objects(path.as_mut_slice()).await?
        };
        let needs = unrecorded_properties(game, &spec, &world).await?;
        let note = no_match_note(&world, &spec).unwrap_or_default();
        // In a gap the recording may hold an old value, so the watch starts only once its nodes are read on every tick.
        self.tune_for(game, Some(&spec.node)).await;
        let mut object = game_id.as_ref().map(|_| spec.node.clone());
        let world = match &mut object {
            Some(object) => game.survey_object(object).await?,
            None => game.survey_with_objects(&mut []).await?,
        };
        {
            // The first watch starts at the current frame, and ignores the earlier frames in the ring.
            let mut state = self.state();
            if state.watches.is_empty() {
                state.of_game(&game.run.id).watcher = Some(Watcher::after(world.frame, Vec::new()));
            }
        }
        self.catch_up(game, world.frame).await?;
        let is_retuned = needs.is_some();
        let entry = WatchEntry { note, ..self.register(spec, needs, game_id) };
        self.tune(game).await;
        let world = if is_retuned { game.survey_with_objects(&mut []).await? } else { world };
        self.catch_up(game, world.frame).await?;
        self.check(game, &world)?;
        self.save_for_next_command(Some(&game.run.id)).map(|()| entry)
    }

    pub(crate) fn watches(&self) -> Vec<WatchEntry> {
        self.state().watches.iter().map(describe).collect()
    }

    /// One line for each watch, for the editor's dock.
    pub(crate) fn watch_lines(&self) -> Vec<String> {
        let line =
            |entry: WatchEntry| format!("{} {}: {}", entry.watch_id, entry.node, without_strings(&entry.conditions));
        self.watches().into_iter().map(line).collect()
    }

    /// The watches that have fired since the last delta, and notes about any that may have been missed.
    pub(super) async fn take_triggers(&self, game: &Game, now: &World) -> Result<(Vec<WatchTrigger>, Vec<String>)> {
        if self.state().watches.is_empty() {
            return Ok(Default::default());
        }
        match self.catch_up(game, now.frame).await {
            Err(off) if off.code() == ErrorCode::Unavailable => {}
            outcome => outcome?,
        }
        self.check(game, now)?;
        let tracking = self.configuration.tracking()?;
        let (triggers, mut notes) = self.with_watcher(game, |watcher, watches| watcher.report(now, watches, &tracking));
        let note = |watch: &Watch| format!("{} watches an object of another game.", watch.id);
        notes.extend(self.state().watches.iter().filter(|watch| !applies_to(watch, game)).map(note));
        Ok((triggers, notes))
    }

    fn register(
        self: &Arc<Self>,
        spec: WatchSpec,
        needs: Option<StateSelection>,
        game_id: Option<String>,
    ) -> WatchEntry {
        let mut state = self.state();
        state.watches_made += 1;
        let watch = Watch { id: format!("w_{:03}", state.watches_made), spec: Some(spec), needs, game_id };
        state.watches.push(watch.clone());
        if !self.client.transient && !std::mem::replace(&mut state.is_following, true) {
            tokio::spawn(follow_games(Arc::downgrade(self)));
        }
        describe(&watch)
    }

    pub(crate) fn remove_watches(&self, is_removed: impl Fn(&Watch) -> bool) -> Result<u32> {
        let removed = {
            let mut state = self.state();
            let removed = state.watches.extract_if(.., |watch| is_removed(watch)).count();
            if state.watches.is_empty() {
                state.games.values_mut().for_each(|observed| observed.watcher = None);
            }
            removed
        };
        self.save_for_next_command(None).map(|()| removed as u32)
    }

    fn with_watcher<T>(&self, game: &Game, work: impl FnOnce(&mut Watcher, &[Watch]) -> T) -> T {
        let State { games, watches, .. } = &mut *self.state();
        let watches: Vec<_> = watches.iter().filter(|watch| applies_to(watch, game)).cloned().collect();
        work(games.entry(game.run.id.clone()).or_default().watcher(), &watches)
    }

    fn check(&self, game: &Game, survey: &World) -> Result<()> {
        let tracking = self.configuration.tracking()?;
        self.with_watcher(game, |watcher, watches| watcher.check(survey, watches, &tracking));
        Ok(())
    }

    async fn catch_up(&self, game: &Game, until: i32) -> Result<()> {
        let tracking = self.configuration.tracking()?;
        loop {
            let request = self.with_watcher(game, |watcher, _| watcher.follower.request());
            let pulled = game.ask_within(request, PULL_DEADLINE).await?;
            let is_done = self.with_watcher(game, |watcher, watches| {
                // The background task and a call may both have pulled these records, and only one may apply them.
                let is_fresh = watcher.follower.request() == request;
                if is_fresh {
                    watcher.follower.take(&pulled);
                }
                watcher.advance(until, watches, &tracking);
                (is_fresh && !pulled.more) || watcher.follower.world.frame >= until
            });
            if is_done {
                return Ok(());
            }
        }
    }
}

/// Only an object that a variable leads to is recorded, and so can be watched.
async fn survey_held_object(game: &GameHandle, object: &mut String) -> Result<World> {
    let world = game.survey_object(object).await?;
    let include = vec![InspectSection::State.into()];
    let inspection = game.ask(InspectRequest { node: object.clone(), include, properties: Vec::new() }).await?;
    if inspection.held_by.is_empty() {
        return Err(Error::invalid(format!("{object} cannot be watched. {}", inspection.note))
            .suggest("`game_step` can `sample` its members."));
    }
    Ok(world)
}

/// The watched properties that the game does not record yet. A property that the nodes do not have is an error.
async fn unrecorded_properties(game: &GameHandle, spec: &WatchSpec, world: &World) -> Result<Option<StateSelection>> {
    let nodes = members(world, spec);
    let Some(first) = nodes.first() else { return Ok(None) };
    let mut names = Vec::new();
    for condition in &spec.conditions {
        if !nodes
            .iter()
            .map(|node| is_readable(world, node, condition))
            .find(|it| *it != Ok(false))
            .unwrap_or(Ok(false))?
        {
            let properties = vec![condition.property.clone()];
            game.ask(InspectRequest { node: first.path.clone(), include: Vec::new(), properties }).await?;
            names.extend(condition.property.split('.').next().map(String::from));
        }
    }
    let selector = spec.node.strip_prefix("group:").unwrap_or(&first.kind.class).into();
    Ok(Some(StateSelection { selector, names }).filter(|needs| !needs.names.is_empty() && !names_an_object(&spec.node)))
}

/// Keeps reading the games' rings. Without it, a watch would miss events whenever the agent waits for longer than the
/// ring lasts.
async fn follow_games(observing: Weak<Observing>) {
    while let Some(observing) = observing.upgrade() {
        let mut runs = observing.games.running().unwrap_or_default();
        {
            let mut state = observing.state();
            if state.watches.is_empty() {
                state.is_following = false;
                return;
            }
            // A launched game is followed once a call has used it. Connecting sooner would race its launch.
            let users_game =
                observing.games.choose(None, &runs).filter(|run| run.launch.is_none()).map(|run| run.id.clone());
            let is_followed = |id: &String| state.games.get(id).is_some_and(|observed| observed.watcher.is_some());
            runs.retain(|run| is_followed(&run.id) || Some(&run.id) == users_game.as_ref());
        }
        for run in &runs {
            // The next delta reports whatever is wrong with the game.
            if let Ok(game) = observing.games.connect(run, None).await {
                observing.tune(&game).await;
                if let Err(error) = observing.catch_up(&game, i32::MAX).await {
                    tracing::debug!(game_id = run.id, "The watches could not follow the game: {error}");
                }
            }
        }
        drop(observing);
        tokio::time::sleep(FOLLOW_PERIOD).await;
    }
}
