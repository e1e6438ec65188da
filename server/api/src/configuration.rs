//! The settings in force: `stage.toml`, with what `spatial_config` has overridden.

use std::num::NonZeroU32;
use std::sync::Arc;

use parking_lot::Mutex;
use theatre_schema::{BearingStyle, Clustering, ConfigRequest, Result};
use theatre_storage::settings::{BearingFormat, ClusterBy, Settings, Tracking};

use crate::client::Client;

pub(crate) struct Configuration {
    client: Arc<Client>,
    /// The calls of `spatial_config`, oldest first.
    overrides: Mutex<Vec<Override>>,
}

/// The two flags distinguish an empty list, which clears a setting, from a list that was not given.
struct Override {
    request: ConfigRequest,
    has_static_patterns: bool,
    has_state_properties: bool,
}

impl Configuration {
    pub(crate) fn new(client: Arc<Client>) -> Self {
        Self { client, overrides: Mutex::default() }
    }

    /// The file is read each time, so that an edit of `stage.toml` takes effect at once.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::load(&self.client.project()?.root)?;
        self.overrides.lock().iter().for_each(|given| given.apply_to(&mut settings.tracking));
        Ok(settings)
    }

    pub(crate) fn tracking(&self) -> Result<Tracking> {
        Ok(self.settings()?.tracking)
    }

    /// Whether an override changes what games record.
    pub(crate) fn overrides_recording(&self) -> bool {
        self.overrides.lock().iter().any(|given| given.request.poll_interval.is_some() || given.has_state_properties)
    }

    /// `is_given` says whether the call had a parameter.
    pub(crate) fn apply(&self, request: ConfigRequest, is_given: impl Fn(&str) -> bool) {
        let (has_static_patterns, has_state_properties) = (is_given("static_patterns"), is_given("state_properties"));
        self.overrides.lock().push(Override { request, has_static_patterns, has_state_properties });
    }
}

impl Override {
    fn apply_to(&self, tracking: &mut Tracking) {
        let request = &self.request;
        if request.cluster_by.is_some() {
            tracking.cluster_by = match request.cluster_by() {
                Clustering::Group => ClusterBy::Group,
                Clustering::Class => ClusterBy::Class,
                Clustering::Proximity => ClusterBy::Proximity,
                Clustering::None => ClusterBy::None,
            };
        }
        if request.bearing_format.is_some() {
            tracking.bearing_format = match request.bearing_format() {
                BearingStyle::Cardinal => BearingFormat::Cardinal,
                BearingStyle::Degrees => BearingFormat::Degrees,
                BearingStyle::Both => BearingFormat::Both,
            };
        }
        if self.has_static_patterns {
            tracking.static_patterns.clone_from(&request.static_patterns);
        }
        if self.has_state_properties {
            let selections = request.state_properties.iter().cloned();
            tracking.state_properties = selections.map(|it| (it.selector, it.names)).collect();
        }
        tracking.expose_internals = request.expose_internals.unwrap_or(tracking.expose_internals);
        tracking.poll_interval = request.poll_interval.and_then(NonZeroU32::new).unwrap_or(tracking.poll_interval);
        tracking.token_hard_cap = request.token_hard_cap.and_then(NonZeroU32::new).unwrap_or(tracking.token_hard_cap);
    }
}
