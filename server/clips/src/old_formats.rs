//! Everything that depends on the format of a clip or a spool. No other code compares format numbers.
//!
//! A table or a column that came later needs nothing here: it has a `since` in the schema, and `definitions` supplies
//! it as empty. This module is for what an older run recorded in another way.

use std::path::Path;

use theatre_schema::{Error, ErrorCode, Randomized, Result};
use theatre_storage::spool::FORMAT_VERSION;

use crate::info::Info;

/// Before format 3, the sampler read only a few of these engine properties in each tick.
const LATE_PROPERTIES: [&str; 16] = [
    "continuous_cd",
    "contact_monitor",
    "max_contacts_reported",
    "one_way_collision",
    "texture",
    "mesh",
    "layers",
    "cull_mask",
    "mouse_filter",
    "ignore_rotation",
    "projection",
    "keep_aspect",
    "near",
    "far",
    "size",
    "shape",
];

/// Before format 4, the members of objects were rows of the nodes that held them. Theatre's own queries and views read
/// both kinds of rows, so they miss nothing in a clip that lacks these names.
pub(crate) const OBJECT_NAMES: [&str; 9] = [
    "objects",
    "members",
    "holders",
    "object_paths",
    "object_names",
    "held_members",
    "member_values",
    "members_at",
    "object_id",
];

/// Refuses the clip or the spool at `path` if a later release wrote it.
pub(crate) fn check_version(version: i32, path: &Path) -> Result<()> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    let message = format!("{} has format {version}, and this Theatre reads up to {FORMAT_VERSION}.", path.display());
    Err(Error::new(ErrorCode::VersionMismatch, message).suggest("Update Theatre."))
}

/// Before format 4, only its id showed that a game was hidden, and every hidden game was called a replay.
pub(crate) fn mode(game_id: &str) -> &'static str {
    if game_id.starts_with("game_replay") { "replay" } else { "play" }
}

impl Info {
    /// Whether the run recorded the tape and the complete input log that a replay needs to run with no window.
    pub fn has_tape(&self) -> bool {
        self.format_version >= 3
    }

    /// Whether a replay's tables have the same form as the run's, so that they can fill its gaps.
    pub fn can_be_filled(&self) -> bool {
        self.format_version == FORMAT_VERSION
    }

    /// Whether the run recorded the table `states`.
    pub fn has_states(&self) -> bool {
        self.format_version >= 3
    }

    /// Whether the run recorded each object once, with an id.
    pub fn has_objects(&self) -> bool {
        self.format_version >= 4
    }

    /// Whether the run left out the internal children that the game had added to a Control or Window.
    pub fn omits_internal_children(&self) -> bool {
        self.format_version < 4
    }

    /// Returns the engine properties whose changes the run may have recorded some frames late.
    pub fn late_properties(&self) -> &'static [&'static str] {
        if self.format_version < 3 { &LATE_PROPERTIES } else { &[] }
    }

    /// Whether `randomize()` may have got other seeds in the run than it gets in a replay.
    pub fn has_old_seeding(&self) -> bool {
        self.format_version < 4
    }

    /// Returns the first frame in which a replay has given `randomize()` another seed than the run did.
    ///
    /// A seed now comes from the global generator unless the game has seeded that. Before format 4 it always did in a
    /// launched game, and in format 3 it never did in a person's game.
    pub fn first_wrong_seed(&self, replay: Randomized) -> Option<i32> {
        let is_played_by_person = self.has_tape() && self.reseeds_from_global != Some(true);
        if is_played_by_person { replay.from_global } else { replay.from_run_seed }.filter(|_| self.has_old_seeding())
    }
}

#[cfg(test)]
mod tests {
    use crate::Summary;

    #[test]
    fn only_a_clip_with_no_mode_is_judged_by_its_games_id() {
        let was_played = |game_id: &str, mode: Option<&str>| {
            let row = serde_json::json!({"game_id": game_id, "mode": mode});
            serde_json::from_value::<Summary>(row).unwrap().was_played()
        };
        assert!(was_played("game_1f03a9c4", None) && !was_played("game_replay_1f03a9c4", None));
        assert!(was_played("game_replay_1f03a9c4", Some("play")) && !was_played("game_1f03a9c4", Some("scenario")));
    }
}
