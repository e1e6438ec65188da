//! Records what each audio player is playing, and the audio buses. Sounds may end in real time, so a replay need not
//! match them.

use godot::classes::AudioServer;
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Property, State, Variant as Value};

use super::states::{GAME, Section, States, state};

/// The player's current playback. Each call of `play` creates a new one.
#[derive(Default)]
pub(super) struct SoundWatch(Option<InstanceId>);

impl SoundWatch {
    pub(super) fn is_playing(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn poll(&mut self, mut player: Gd<Node>, node_id: i32, states: &mut States) {
        let has_one = player.call("has_stream_playback", &[]).booleanize();
        let playback = if has_one { player.call("get_stream_playback", &[]).object_id() } else { None };
        if std::mem::replace(&mut self.0, playback) == playback {
            return;
        }
        let stream = player.get("stream").try_to::<Gd<Resource>>().ok();
        let sound = playback.zip(stream).map(|(playback, mut stream)| State {
            object_id: Some(playback.to_i64()),
            source: stream.get_path().to_string(),
            value: stream.call("get_length", &[]).try_to().ok().map(|seconds| Kind::Real(seconds).into()),
            ..state("sound", Some(node_id), "")
        });
        states.replace(node_id, Section::Sound, Vec::from_iter(sound));
    }
}

/// Whether each bus is muted, whether it is solo, and the bits of its volume.
#[derive(Default)]
pub(super) struct BusWatch(Vec<(bool, bool, u32)>);

impl BusWatch {
    pub(super) fn poll(&mut self, server: &AudioServer, states: &mut States) {
        let level = |bus| (server.is_bus_mute(bus), server.is_bus_solo(bus), server.get_bus_volume_db(bus).to_bits());
        let levels: Vec<_> = (0..server.get_bus_count()).map(level).collect();
        if levels == self.0 {
            return;
        }
        self.0 = levels;
        let bus = |(&(mute, solo, volume), bus): (&(bool, bool, u32), i32)| {
            let value = Value::map([
                Property::new("volume_db", Kind::Real(f32::from_bits(volume).into())),
                Property::new("mute", Value::boolean(mute)),
                Property::new("solo", Value::boolean(solo)),
                Property::new("send", Value::text(server.get_bus_send(bus).to_string())),
            ]);
            State { value: Some(value), ..state("bus", None, server.get_bus_name(bus).to_string()) }
        };
        states.replace(GAME, Section::Buses, self.0.iter().zip(0..).map(bus).collect());
    }
}
