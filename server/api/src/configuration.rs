//! The settings in force: `stage.toml`, with what `spatial_config` has overridden.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use parking_lot::Mutex;
use theatre_schema::{BearingStyle, Clustering, ConfigRequest, Result};
use theatre_storage::settings::{BearingFormat, ClusterBy, Settings, Tracking};

use crate::client::Client;

pub(crate) struct Configuration {
    client: Arc<Client>,
    overrides: Mutex<Overrides>,
}

#[derive(Clone, Default)]
struct Overrides {
    static_patterns: Option<Vec<String>>,
    state_properties: Option<BTreeMap<String, Vec<String>>>,
    cluster_by: Option<ClusterBy>,
    bearing_format: Option<BearingFormat>,
    expose_internals: Option<bool>,
    poll_interval: Option<NonZeroU32>,
    token_hard_cap: Option<NonZeroU32>,
}

impl Configuration {
    pub(crate) fn new(client: Arc<Client>) -> Self {
        Self { client, overrides: Mutex::default() }
    }

    /// The file is read each time, so that an edit of `stage.toml` takes effect at once.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let settings = Settings::load(&self.client.project()?.root)?;
        let (file, given) = (settings.tracking, self.overrides.lock().clone());
        let tracking = Tracking {
            static_patterns: given.static_patterns.unwrap_or(file.static_patterns),
            state_properties: given.state_properties.unwrap_or(file.state_properties),
            cluster_by: given.cluster_by.unwrap_or(file.cluster_by),
            bearing_format: given.bearing_format.unwrap_or(file.bearing_format),
            expose_internals: given.expose_internals.unwrap_or(file.expose_internals),
            poll_interval: given.poll_interval.unwrap_or(file.poll_interval),
            token_hard_cap: given.token_hard_cap.unwrap_or(file.token_hard_cap),
        };
        Ok(Settings { tracking, ..settings })
    }

    pub(crate) fn tracking(&self) -> Result<Tracking> {
        Ok(self.settings()?.tracking)
    }

    /// Whether an override changes what games record.
    pub(crate) fn overrides_recording(&self) -> bool {
        let given = self.overrides.lock();
        given.poll_interval.is_some() || given.state_properties.is_some()
    }

    /// `is_given` says whether the call had a parameter. That distinguishes an empty list, which clears a setting, from
    /// no list.
    pub(crate) fn apply(&self, request: ConfigRequest, is_given: impl Fn(&str) -> bool) {
        let mut overrides = self.overrides.lock();
        if request.cluster_by.is_some() {
            overrides.cluster_by = Some(match request.cluster_by() {
                Clustering::Group => ClusterBy::Group,
                Clustering::Class => ClusterBy::Class,
                Clustering::Proximity => ClusterBy::Proximity,
                Clustering::None => ClusterBy::None,
            });
        }
        if request.bearing_format.is_some() {
            overrides.bearing_format = Some(match request.bearing_format() {
                BearingStyle::Cardinal => BearingFormat::Cardinal,
                BearingStyle::Degrees => BearingFormat::Degrees,
                BearingStyle::Both => BearingFormat::Both,
            });
        }
        if is_given("static_patterns") {
            overrides.static_patterns = Some(request.static_patterns);
        }
        if is_given("state_properties") {
            let selections = request.state_properties.into_iter();
            overrides.state_properties = Some(selections.map(|it| (it.selector, it.names)).collect());
        }
        overrides.expose_internals = request.expose_internals.or(overrides.expose_internals);
        overrides.poll_interval = request.poll_interval.and_then(NonZeroU32::new).or(overrides.poll_interval);
        overrides.token_hard_cap = request.token_hard_cap.and_then(NonZeroU32::new).or(overrides.token_hard_cap);
    }
}
