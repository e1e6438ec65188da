//! `stage.toml`. The extension reads it too, since a game records with no server running.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Deserializer, Serialize, de};

use theatre_schema::launch::Permission;
use theatre_schema::{Error, ErrorCode, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub connection: Connection,
    pub tracking: Tracking,
    pub dashcam: Dashcam,
    pub isolation: IsolationSettings,
    /// The text that the settings were parsed from.
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    pub port: Option<NonZeroU16>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IsolationSettings {
    pub allow: Vec<Permission>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tracking {
    pub static_patterns: Vec<String>,
    pub state_properties: BTreeMap<String, Vec<String>>,
    pub cluster_by: ClusterBy,
    pub bearing_format: BearingFormat,
    pub expose_internals: bool,
    pub poll_interval: NonZeroU32,
    pub token_hard_cap: NonZeroU32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClusterBy {
    Group,
    Class,
    Proximity,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BearingFormat {
    Cardinal,
    Degrees,
    Both,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dashcam {
    pub enabled: bool,
    pub capture_interval: NonZeroU32,
    #[serde(deserialize_with = "amount")]
    pub pre_window_system_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub pre_window_deliberate_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub post_window_system_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub post_window_deliberate_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub max_window_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub min_after_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub system_min_interval_sec: f64,
    #[serde(deserialize_with = "amount")]
    pub byte_cap_mb: f64,
    #[serde(deserialize_with = "amount")]
    pub sample_budget_ms: f64,
    pub sample_steps_in_full: bool,
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "amount")]
    pub disk_cap_mb: f64,
    /// With 0, no screenshots are taken.
    #[serde(deserialize_with = "amount")]
    pub screenshot_interval_sec: f64,
}

impl Default for Tracking {
    fn default() -> Self {
        Self {
            static_patterns: Vec::new(),
            state_properties: BTreeMap::new(),
            cluster_by: ClusterBy::Group,
            bearing_format: BearingFormat::Both,
            expose_internals: false,
            poll_interval: NonZeroU32::MIN,
            token_hard_cap: const { NonZeroU32::new(5000).unwrap() },
        }
    }
}

impl Default for Dashcam {
    fn default() -> Self {
        Self {
            enabled: true,
            capture_interval: NonZeroU32::MIN,
            pre_window_system_sec: 30.0,
            pre_window_deliberate_sec: 60.0,
            post_window_system_sec: 10.0,
            post_window_deliberate_sec: 30.0,
            max_window_sec: 120.0,
            min_after_sec: 5.0,
            system_min_interval_sec: 2.0,
            byte_cap_mb: 256.0,
            sample_budget_ms: 1.0,
            sample_steps_in_full: false,
            exclude: Vec::new(),
            disk_cap_mb: 2048.0,
            screenshot_interval_sec: 2.0,
        }
    }
}

impl Settings {
    /// Returns the defaults if the project has no `stage.toml`.
    pub fn load(project: &Path) -> Result<Self> {
        match fs::read_to_string(project.join("stage.toml")) {
            Ok(text) => Self::parse(text),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) => Err(invalid_config(cause)),
        }
    }

    pub fn parse(text: String) -> Result<Self> {
        let settings = toml::from_str(&text).map_err(invalid_config)?;
        Ok(Self { text, ..settings })
    }
}

fn invalid_config(cause: impl ToString) -> Error {
    Error::new(ErrorCode::InvalidConfig, format!("stage.toml: {}", cause.to_string().trim_end()))
        .suggest("Fix stage.toml, and save it as UTF-8.")
}

fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    const MAX: f64 = 1e6;
    let amount = f64::deserialize(deserializer)?;
    if !(0.0..=MAX).contains(&amount) {
        return Err(de::Error::custom(format!("expected a number from 0 to {MAX}")));
    }
    Ok(amount)
}
