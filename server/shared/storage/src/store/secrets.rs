//! Stores the secrets that a replay or a scenario needs, and that no clip or scenario file may hold.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{fs, io};

use theatre_schema::InputRow;

use super::{Store, write_whole};
use crate::spool::read_framed;

impl Store {
    /// Returns a run's secret inputs by their `sequence`. A run that was recorded in another project has none here.
    pub fn secret_inputs(&self, game_id: &str) -> HashMap<i32, InputRow> {
        let bytes = checked_name(game_id).and_then(|id| fs::read(self.state.secrets_file(id))).unwrap_or_default();
        read_framed::<InputRow>(&bytes).map(|row| (row.sequence, row)).collect()
    }

    /// Stores a scenario's secret. No sweep deletes it, since the scenario outlives its clip.
    pub fn keep_scenario_secret(&self, name: &str, value: &str) -> io::Result<()> {
        write_whole(&self.scenario_secret_file(name)?, value.as_bytes())
    }

    pub fn delete_scenario_secret(&self, name: &str) {
        let _ = self.scenario_secret_file(name).and_then(fs::remove_file);
    }

    pub fn scenario_secret(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.scenario_secret_file(name).ok()?).ok()
    }

    fn scenario_secret_file(&self, name: &str) -> io::Result<PathBuf> {
        Ok(self.root.join("scenario_secrets").join(checked_name(name)?))
    }
}

/// A name comes from a clip or a scenario, and must not lead out of its folder.
pub(super) fn checked_name(name: &str) -> io::Result<&str> {
    let is_plain = name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_plain { Ok(name) } else { Err(io::Error::other(format!("`{name}` is not a plain name"))) }
}
