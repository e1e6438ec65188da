//! The ids that name games, clips and work folders.

/// Returns an id such as `game_1f03a9c4`. The prefix is only for people to read.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:08x}", fastrand::u32(..))
}
