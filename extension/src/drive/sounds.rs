//! Finds the sounds that kept playing while the game was frozen. Sound runs in real time, and so gets ahead.

use std::time::{Duration, Instant};

use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::step_log::Sound;

use crate::game_scripts::any_script_uses;
use crate::paths::{node_in_tree, nodes_of_class, path_of};

/// The audio players are looked for after this delay, so that quick steps do not each walk the tree.
const LOOK_AFTER: Duration = Duration::from_millis(40);
const SHORTEST_FREEZE: Duration = Duration::from_millis(200);
const PLAYERS: [&str; 3] = ["AudioStreamPlayer", "AudioStreamPlayer2D", "AudioStreamPlayer3D"];

#[derive(Default)]
pub(super) struct Sounds {
    frozen_since: Option<Instant>,
    /// The players that were playing early in the freeze, with their positions at that time.
    playing: Option<Vec<(InstanceId, f32)>>,
    reported: FxHashSet<InstanceId>,
}

impl Sounds {
    pub(super) fn frame_begins(&mut self) {
        (self.frozen_since, self.playing) = (None, None);
    }

    pub(super) fn while_frozen(&mut self) {
        if self.frozen_since.get_or_insert_with(Instant::now).elapsed() >= LOOK_AFTER && self.playing.is_none() {
            let players = PLAYERS.into_iter().flat_map(nodes_of_class);
            let playing = players.filter_map(|player| Some((player.instance_id(), position(&player)?)));
            self.playing = Some(playing.collect());
        }
    }

    /// Lists the sounds that played on. Each player is reported only once, unless the game depends on its timing.
    pub(super) fn played_while_frozen(&mut self) -> Vec<Sound> {
        let frozen_for = self.frozen_since.map_or(Duration::ZERO, |since| since.elapsed());
        let playing = self.playing.take().unwrap_or_default();
        if playing.is_empty() || frozen_for < SHORTEST_FREEZE {
            return Vec::new();
        }
        let is_time_read = any_script_uses(&["get_playback_position"]);
        let sound = |(id, from_sec): (InstanceId, f32)| {
            let player = node_in_tree(id)?;
            let to_sec = position(&player);
            let is_games =
                |link: VarDictionary| link.at("callable").try_to::<Callable>().is_ok_and(|it| !it.is_rust_callable());
            let is_awaited =
                to_sec.is_none() && player.get_signal_connection_list("finished").iter_shared().any(is_games);
            let is_new = self.reported.insert(id) || is_time_read || is_awaited;
            Some(Sound { node: path_of(&player), from_sec, to_sec, frozen_sec: frozen_for.as_secs_f32() })
                .filter(|_| is_new)
        };
        playing.into_iter().filter_map(sound).collect()
    }
}

/// Gives the playback position, or `None` if the player is not playing.
fn position(player: &Gd<Node>) -> Option<f32> {
    if !player.get("playing").booleanize() {
        return None;
    }
    player.clone().call("get_playback_position", &[]).try_to().ok()
}
