//! What clips and spools of earlier formats lack, and what stands in for it when they are read.

/// Before format 4, only its id showed that a game was hidden, and every hidden game was called a replay.
pub(crate) fn mode(game_id: &str) -> &'static str {
    if game_id.starts_with("game_replay") { "replay" } else { "play" }
}
