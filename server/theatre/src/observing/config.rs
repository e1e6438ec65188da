//! The `spatial_config` tool, and telling games what the settings and the watches need recorded.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use theatre_schema::settings::{BearingFormat, ClusterBy, Tracking};
use theatre_schema::tools::SpatialConfigTool;
use theatre_schema::tune_request::StateProperties;
use theatre_schema::{BearingStyle, Clustering, ConfigRequest, Configured, Error, Result, TuneRequest};

use super::Observing;
use crate::call::Call;
use crate::games::Game;

/// A stuck game must not hold up a call that does not need its main thread.
const TUNE_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Overrides {
    static_patterns: Option<Vec<String>>,
    state_properties: Option<BTreeMap<String, Vec<String>>>,
    cluster_by: Option<ClusterBy>,
    bearing_format: Option<BearingFormat>,
    expose_internals: Option<bool>,
    poll_interval: Option<NonZeroU32>,
    token_hard_cap: Option<NonZeroU32>,
}

impl Observing {
    pub(crate) fn overridden(&self, file: Tracking) -> Tracking {
        let given = &self.0.lock().overrides;
        Tracking {
            static_patterns: given.static_patterns.clone().unwrap_or(file.static_patterns),
            state_properties: given.state_properties.clone().unwrap_or(file.state_properties),
            cluster_by: given.cluster_by.unwrap_or(file.cluster_by),
            bearing_format: given.bearing_format.unwrap_or(file.bearing_format),
            expose_internals: given.expose_internals.unwrap_or(file.expose_internals),
            poll_interval: given.poll_interval.unwrap_or(file.poll_interval),
            token_hard_cap: given.token_hard_cap.unwrap_or(file.token_hard_cap),
        }
    }
}

impl Overrides {
    /// `is_given` tells an empty list, which clears a setting, from none.
    fn take(&mut self, request: ConfigRequest, is_given: impl Fn(&str) -> bool) {
        let cluster_by = request.cluster_by.map(|_| match request.cluster_by() {
            Clustering::Group => ClusterBy::Group,
            Clustering::Class => ClusterBy::Class,
            Clustering::Proximity => ClusterBy::Proximity,
            Clustering::None => ClusterBy::None,
        });
        let bearing_format = request.bearing_format.map(|_| match request.bearing_format() {
            BearingStyle::Cardinal => BearingFormat::Cardinal,
            BearingStyle::Degrees => BearingFormat::Degrees,
            BearingStyle::Both => BearingFormat::Both,
        });
        let selections = request.state_properties.into_iter().map(|selection| (selection.selector, selection.names));
        *self = Self {
            static_patterns: is_given("static_patterns")
                .then_some(request.static_patterns)
                .or(self.static_patterns.take()),
            state_properties: is_given("state_properties")
                .then(|| selections.collect())
                .or(self.state_properties.take()),
            cluster_by: cluster_by.or(self.cluster_by),
            bearing_format: bearing_format.or(self.bearing_format),
            expose_internals: request.expose_internals.or(self.expose_internals),
            poll_interval: request.poll_interval.and_then(NonZeroU32::new).or(self.poll_interval),
            token_hard_cap: request.token_hard_cap.and_then(NonZeroU32::new).or(self.token_hard_cap),
        };
    }
}

impl SpatialConfigTool for Call {
    async fn configure(&self, request: ConfigRequest) -> Result<Configured> {
        let is_lost = self.server.transient && request != ConfigRequest::default();
        self.observed().overrides.take(request, |name| self.is_given(name));
        // Choosing a game tunes it. One that starts later is tuned by the first call that uses it.
        if !self.server.transient && !self.server.games.running(self)?.is_empty() {
            let _ = self.game().await;
        }
        let settings = self.server.settings()?;
        let mut config = serde_json::to_value(settings.tracking).map_err(Error::internal)?;
        config["dashcam"] = serde_json::to_value(settings.dashcam).map_err(Error::internal)?;
        let note =
            if is_lost { "This ends with the command. To keep it, put it under [tracking] in stage.toml." } else { "" };
        Ok(Configured { result: "ok".into(), config: Some(config.into()), note: note.into() })
    }
}

impl Call {
    /// Puts a game under the settings and the watches. It asks nothing of the game unless what it should record has changed.
    pub(crate) async fn tune(&self, game: &Game) {
        let Ok(Tracking { mut state_properties, poll_interval, .. }) = self.server.settings().map(|it| it.tracking)
        else {
            return;
        };
        let (wanted, told) = {
            let mut state = self.observed();
            if !state.watches.is_empty() {
                state.trail(&game.run.id).watcher();
            }
            for needs in state.watches.iter().filter_map(|watch| watch.needs.clone()) {
                state_properties.entry(needs.selector).or_default().extend(needs.names);
            }
            let selections = state_properties.into_iter().map(|(selector, names)| StateProperties { selector, names });
            let wanted = TuneRequest { state_properties: selections.collect(), poll_interval: poll_interval.get() };
            // A game starts with the values of stage.toml, which an override may set back to the defaults.
            let is_overridden = state.overrides.poll_interval.is_some() || state.overrides.state_properties.is_some();
            let untuned = (!is_overridden).then(|| TuneRequest { state_properties: Vec::new(), poll_interval: 1 });
            (wanted, state.trails.get(&game.run.id).and_then(|trail| trail.tuning.clone()).or(untuned))
        };
        if Some(&wanted) != told.as_ref() && game.ask_within(wanted.clone(), TUNE_DEADLINE).await.is_ok() {
            self.observed().trail(&game.run.id).tuning = Some(wanted);
        }
    }
}
