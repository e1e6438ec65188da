//! Tells games which properties to record, as the settings and the watches require.

use std::time::Duration;

use theatre_schema::TuneRequest;
use theatre_schema::tune_request::StateProperties;
use theatre_storage::settings::Tracking;

use super::{Observing, applies_to};
use crate::games::Game;

/// A stuck game must not hold up a call that does not need its main thread.
const TUNE_DEADLINE: Duration = Duration::from_secs(2);

impl Observing {
    /// Applies the settings and the watches to a game. It sends a request only if what the game should record has
    /// changed.
    pub(crate) async fn tune(&self, game: &Game) {
        self.tune_for(game, None).await;
    }

    /// `coming` is what a watch names that is about to be added.
    pub(super) async fn tune_for(&self, game: &Game, coming: Option<&str>) {
        let Ok(Tracking { mut state_properties, poll_interval, .. }) = self.configuration.tracking() else { return };
        let (mut last_sent, watched) = {
            let mut state = self.state();
            if !state.watches.is_empty() {
                state.of_game(&game.run.id).watcher();
            }
            for needs in state.watches.iter().filter_map(|watch| watch.needs.clone()) {
                state_properties.entry(needs.selector).or_default().extend(needs.names);
            }
            let watched = state
                .watches
                .iter()
                .filter(|watch| applies_to(watch, game))
                .filter_map(|watch| Some(watch.spec.as_ref()?.node.as_str()));
            let watched = watched.chain(coming).map(String::from).collect();
            (state.games.get(&game.run.id).and_then(|observed| observed.tuning.clone()), watched)
        };
        // A game starts with the values of stage.toml, so a first request is needed only for an override or a watch. An
        // override is always sent, even if it restores the defaults.
        if last_sent.is_none() && !self.configuration.overrides_recording() {
            last_sent = Some(TuneRequest { poll_interval: 1, ..TuneRequest::default() });
        }
        let selections = state_properties.into_iter().map(|(selector, names)| StateProperties { selector, names });
        let wanted =
            TuneRequest { state_properties: selections.collect(), poll_interval: poll_interval.get(), watched };
        if Some(&wanted) != last_sent.as_ref() && game.ask_within(wanted.clone(), TUNE_DEADLINE).await.is_ok() {
            self.state().of_game(&game.run.id).tuning = Some(wanted);
        }
    }
}
