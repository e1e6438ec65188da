//! Telling games what the settings and the watches need recorded.

use std::time::Duration;

use theatre_schema::TuneRequest;
use theatre_schema::tune_request::StateProperties;
use theatre_storage::settings::Tracking;

use super::Observing;
use crate::games::Game;

/// A stuck game must not hold up a call that does not need its main thread.
const TUNE_DEADLINE: Duration = Duration::from_secs(2);

impl Observing {
    /// Puts a game under the settings and the watches. It asks nothing of the game unless what it
    /// should record has changed.
    pub(crate) async fn tune(&self, game: &Game) {
        let Ok(Tracking { mut state_properties, poll_interval, .. }) = self.configuration.tracking() else { return };
        let mut told = {
            let mut state = self.state();
            if !state.watches.is_empty() {
                state.of_game(&game.run.id).watcher();
            }
            for needs in state.watches.iter().filter_map(|watch| watch.needs.clone()) {
                state_properties.entry(needs.selector).or_default().extend(needs.names);
            }
            state.games.get(&game.run.id).and_then(|observed| observed.tuning.clone())
        };
        // A game starts with the values of stage.toml, which an override may set back to the defaults.
        if told.is_none() && !self.configuration.overrides_recording() {
            told = Some(TuneRequest { state_properties: Vec::new(), poll_interval: 1 });
        }
        let selections = state_properties.into_iter().map(|(selector, names)| StateProperties { selector, names });
        let wanted = TuneRequest { state_properties: selections.collect(), poll_interval: poll_interval.get() };
        if Some(&wanted) != told.as_ref() && game.ask_within(wanted.clone(), TUNE_DEADLINE).await.is_ok() {
            self.state().of_game(&game.run.id).tuning = Some(wanted);
        }
    }
}
