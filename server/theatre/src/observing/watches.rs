//! The `spatial_watch` tool, and the task that keeps the watches up with the games.

use std::sync::{Arc, Weak};
use std::time::Duration;

use theatre_core::changes::{Watcher, describe, is_readable, members, prepare};
use theatre_core::world::World;
use theatre_schema::tools::SpatialWatchTool;
use theatre_schema::{
    AddWatchRequest, ClearWatchesRequest, CommonParams, Error, ErrorCode, InspectRequest, ListWatchesRequest,
    RemoveWatchRequest, Result, StateSelection, Watch, WatchEntry, WatchList, WatchRemoved, WatchSpec, WatchTrigger,
    WatchesCleared,
};

use super::State;
use crate::call::Call;
use crate::games::Game;
use crate::server::Server;

const MOST_WATCHES: usize = 64;
/// A stepped game may run through its whole ring in a second.
const PATROL_PERIOD: Duration = Duration::from_millis(100);
const PULL_DEADLINE: Duration = Duration::from_secs(10);

impl SpatialWatchTool for Call {
    async fn add(&self, request: AddWatchRequest) -> Result<WatchEntry> {
        let mut spec = prepare(request.watch.unwrap_or_default())?;
        if self.observed().watches.len() >= MOST_WATCHES {
            return Err(Error::new(ErrorCode::LimitExceeded, format!("There are {MOST_WATCHES} watches already."))
                .suggest("Remove some, or watch a group."));
        }
        if self.common.game_id.is_none() && self.server.games.running(self)?.is_empty() {
            if spec.node.starts_with(['%', '/']) {
                return Err(Error::new(
                    ErrorCode::NotConnected,
                    format!("`{}` can only be looked up in a running game.", spec.node),
                )
                .suggest("Launch the game first, or give a path from the scene's root."));
            }
            let note = "No game is running, so its names are not checked.".into();
            let entry = WatchEntry { note, ..self.post(spec, None) };
            return self.remember(None).map(|()| entry);
        }
        let game = self.game().await?;
        let mut path = Some(&mut spec.node).filter(|node| !node.starts_with("group:"));
        let world = self.survey(path.as_mut_slice()).await?;
        let needs = self.needs_of(&spec, &world).await?;
        let note = if members(&world, &spec).is_empty() { "No node is in that group yet." } else { "" };
        {
            // The ring's earlier frames are no concern of a first watch.
            let mut state = self.observed();
            if state.watches.is_empty() {
                state.trail(&game.run.id).watcher = Some(Watcher::after(world.frame, Vec::new()));
            }
        }
        self.catch_up(&game, world.frame).await?;
        let is_retuned = needs.is_some();
        let entry = WatchEntry { note: note.into(), ..self.post(spec, needs) };
        self.tune(&game).await;
        let world = if is_retuned { self.survey(&mut []).await? } else { world };
        self.catch_up(&game, world.frame).await?;
        self.check(&game, &world)?;
        self.remember(Some(&game.run.id)).map(|()| entry)
    }

    async fn remove(&self, RemoveWatchRequest { watch_id }: RemoveWatchRequest) -> Result<WatchRemoved> {
        let result = if self.drop_watches(|watch| watch.id == watch_id.trim())? > 0 { "ok" } else { "not_found" };
        Ok(WatchRemoved { result: result.into(), watch_id })
    }

    async fn list(&self, _: ListWatchesRequest) -> Result<WatchList> {
        Ok(WatchList { watches: self.observed().watches.iter().map(describe).collect() })
    }

    async fn clear(&self, _: ClearWatchesRequest) -> Result<WatchesCleared> {
        Ok(WatchesCleared { result: "ok".into(), removed: self.drop_watches(|_| true)? })
    }
}

impl Call {
    /// One line for each, for the editor's dock.
    pub(crate) fn watch_lines(&self) -> Vec<String> {
        let line = |entry: WatchEntry| format!("{} {}: {}", entry.watch_id, entry.node, entry.conditions);
        self.observed().watches.iter().map(describe).map(line).collect()
    }

    /// What has fired since the last delta, and a note if that may not be all.
    pub(super) async fn take_triggers(&self, game: &Game, now: &World) -> Result<(Vec<WatchTrigger>, Option<String>)> {
        if self.observed().watches.is_empty() {
            return Ok(Default::default());
        }
        match self.catch_up(game, now.frame).await {
            Err(off) if off.code() == ErrorCode::Unavailable => {}
            outcome => outcome?,
        }
        self.check(game, now)?;
        Ok(self.with_watcher(game, |watcher, watches| watcher.report(watches)))
    }

    fn post(&self, spec: WatchSpec, needs: Option<StateSelection>) -> WatchEntry {
        let mut state = self.observed();
        state.watches_made += 1;
        let watch = Watch { id: format!("w_{:03}", state.watches_made), spec: Some(spec), needs };
        state.watches.push(watch.clone());
        if !self.server.transient && !std::mem::replace(&mut state.is_patrolled, true) {
            tokio::spawn(patrol(Arc::downgrade(&self.server)));
        }
        describe(&watch)
    }

    fn drop_watches(&self, goes: impl Fn(&Watch) -> bool) -> Result<u32> {
        let dropped = {
            let mut state = self.observed();
            let dropped = state.watches.extract_if(.., |watch| goes(watch)).count();
            if state.watches.is_empty() {
                state.trails.values_mut().for_each(|trail| trail.watcher = None);
            }
            dropped
        };
        self.remember(None).map(|()| dropped as u32)
    }

    /// The properties that the nodes have and the recording lacks. One that they do not have is an error.
    async fn needs_of(&self, spec: &WatchSpec, world: &World) -> Result<Option<StateSelection>> {
        let nodes = members(world, spec);
        let Some(first) = nodes.first() else { return Ok(None) };
        let mut names = Vec::new();
        for condition in &spec.conditions {
            if !nodes
                .iter()
                .map(|node| is_readable(node, condition))
                .find(|it| *it != Ok(false))
                .unwrap_or(Ok(false))?
            {
                let properties = vec![condition.property.clone()];
                self.ask(InspectRequest { node: first.path.clone(), include: Vec::new(), properties }).await?;
                names.extend(condition.property.split('.').next().map(String::from));
            }
        }
        let selector = spec.node.strip_prefix("group:").unwrap_or(&first.kind.class).into();
        Ok((!names.is_empty()).then_some(StateSelection { selector, names }))
    }

    fn with_watcher<T>(&self, game: &Game, work: impl FnOnce(&mut Watcher, &[Watch]) -> T) -> T {
        let State { trails, watches, .. } = &mut *self.observed();
        work(trails.entry(game.run.id.clone()).or_default().watcher(), watches)
    }

    fn check(&self, game: &Game, survey: &World) -> Result<()> {
        let tracking = self.server.settings()?.tracking;
        self.with_watcher(game, |watcher, watches| watcher.check(survey, watches, &tracking));
        Ok(())
    }

    async fn catch_up(&self, game: &Game, until: i32) -> Result<()> {
        let tracking = self.server.settings()?.tracking;
        loop {
            let request = self.with_watcher(game, |watcher, _| watcher.follower.request());
            let pulled = game.ask_within(request, PULL_DEADLINE).await?;
            let is_done = self.with_watcher(game, |watcher, watches| {
                // The patrol and a call may both have asked for these records.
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

/// Without this, what happens while an agent thinks for longer than the ring lasts would be missed.
async fn patrol(server: Weak<Server>) {
    while let Some(server) = server.upgrade() {
        let call = Call::new(server, CommonParams::default(), Arc::new(|_| {}));
        let mut runs = call.server.games.running(&call).unwrap_or_default();
        {
            let mut state = call.observed();
            if state.watches.is_empty() {
                state.is_patrolled = false;
                return;
            }
            // A launched game is followed once a call has used it. Connecting sooner would race its launch.
            let users = call.server.games.default_of(&runs).filter(|run| run.boot.is_none()).map(|run| run.id.clone());
            let is_followed = |id: &String| state.trails.get(id).is_some_and(|trail| trail.watcher.is_some());
            runs.retain(|run| is_followed(&run.id) || Some(&run.id) == users.as_ref());
        }
        for run in &runs {
            // The next delta reports whatever is wrong with the game.
            if let Ok(game) = call.server.games.connect(&call, run, None).await {
                call.tune(&game).await;
                let _ = call.catch_up(&game, i32::MAX).await;
            }
        }
        drop(call);
        tokio::time::sleep(PATROL_PERIOD).await;
    }
}
