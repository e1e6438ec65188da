//! Sound keeps real time, so in a frozen game it runs ahead of the ticks.

use std::time::{Duration, Instant};

use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::step_log::Sound;

use crate::api_usage::any_script_uses;
use crate::capture::is_ours;
use crate::paths::{path_of, root};

/// Finding the players takes a walk of the tree, which steps in quick succession are spared.
const LOOK_AFTER: Duration = Duration::from_millis(40);
const SHORTEST_FREEZE: Duration = Duration::from_millis(200);
const PLAYERS: [&str; 3] = ["AudioStreamPlayer", "AudioStreamPlayer2D", "AudioStreamPlayer3D"];

#[derive(Default)]
pub(super) struct Sounds {
    frozen_since: Option<Instant>,
    /// With their positions, early in the freeze.
    playing: Option<Vec<(InstanceId, f32)>>,
    reported: FxHashSet<InstanceId>,
}

impl Sounds {
    pub(super) fn frame_begins(&mut self) {
        (self.frozen_since, self.playing) = (None, None);
    }

    pub(super) fn attend_frozen(&mut self) {
        if self.frozen_since.get_or_insert_with(Instant::now).elapsed() >= LOOK_AFTER && self.playing.is_none() {
            let of_class = |class| Some(root()?.find_children_ex("*").type_(class).owned(false).done());
            let found: Vec<_> = PLAYERS.into_iter().filter_map(of_class).collect();
            let players = found.iter().flat_map(Array::iter_shared);
            self.playing =
                Some(players.filter_map(|player| Some((player.instance_id(), position(&player)?))).collect());
        }
    }

    /// Each player is reported once, unless the game goes by its time.
    pub(super) fn that_ran_on(&mut self) -> Vec<Sound> {
        let frozen_for = self.frozen_since.map_or(Duration::ZERO, |since| since.elapsed());
        let playing = self.playing.take().unwrap_or_default();
        if playing.is_empty() || frozen_for < SHORTEST_FREEZE {
            return Vec::new();
        }
        let is_time_read = any_script_uses(&["get_playback_position"]);
        let sound = |(id, from_sec): (InstanceId, f32)| {
            let player = Gd::<Node>::try_from_instance_id(id).ok().filter(|player| player.is_inside_tree())?;
            let to_sec = position(&player);
            let is_games = |link: VarDictionary| link.get_or_nil("callable").try_to().is_ok_and(|it| !is_ours(&it));
            let is_awaited =
                to_sec.is_none() && player.get_signal_connection_list("finished").iter_shared().any(is_games);
            let is_news = self.reported.insert(id) || is_time_read || is_awaited;
            Some(Sound { node: path_of(&player), from_sec, to_sec, frozen_sec: frozen_for.as_secs_f32() })
                .filter(|_| is_news)
        };
        playing.into_iter().filter_map(sound).collect()
    }
}

/// `None` unless it is playing.
fn position(player: &Gd<Node>) -> Option<f32> {
    if !player.get("playing").booleanize() {
        return None;
    }
    player.clone().call("get_playback_position", &[]).try_to().ok()
}
