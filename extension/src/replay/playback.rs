//! Advances one sound by game time. Decoding music can take longer than a whole tick of the game, so the middle of a
//! compressed sound is skipped: Theatre only counts its position, and seeks there when that position matters.

use godot::classes::{AudioServer, AudioStream, AudioStreamPlayback};
use godot::prelude::*;

use crate::clock;

/// The most samples that one call mixes, which limits the memory that catching up needs.
const MAX_SAMPLES: f64 = 8192.0;
/// The last seconds of a sound are always mixed, so that the engine decides whether it ends or loops.
const MIXED_END: f64 = 0.1;

#[derive(Clone, Copy)]
pub(super) struct Playback {
    pub(super) id: InstanceId,
    /// The seconds by which it is behind game time.
    pub(super) behind: f64,
    /// The position up to which it may be skipped.
    skips_to: f64,
    skip: Option<Skip>,
}

/// Where the engine has a sound, and where the sound would be if it had been mixed.
#[derive(Clone, Copy)]
struct Skip {
    from: f64,
    to: f64,
}

impl Playback {
    /// Without a `stream`, the sound is never skipped.
    pub(super) fn new(id: InstanceId, stream: Option<&Gd<AudioStream>>) -> Self {
        let is_compressed = |it: &Gd<AudioStream>| it.is_class("AudioStreamOggVorbis") || it.is_class("AudioStreamMP3");
        // A count of beats makes a stream loop before its end.
        let skipped = stream.filter(|it| is_compressed(it) && !it.get("beat_count").booleanize());
        Self { id, behind: 0.0, skips_to: skipped.map_or(0.0, |it| it.get_length() - MIXED_END), skip: None }
    }

    fn in_engine(&self) -> Option<Gd<AudioStreamPlayback>> {
        Gd::try_from_instance_id(self.id).ok()
    }

    /// Catches up with game time without mixing, and returns whether it could. `speed` gives the stream's seconds in a
    /// second of the game.
    pub(super) fn skip(&mut self, speed: impl FnOnce() -> f64) -> bool {
        let playback = (self.skips_to > 0.0).then(|| self.in_engine()).flatten();
        let Some(from) = playback.filter(|it| it.is_playing()).map(|it| it.get_playback_position()) else {
            return false;
        };
        // A position that has changed was set by the game or by the audio thread.
        let to = self.skip.filter(|skip| skip.from == from).map_or(from, |skip| skip.to) + self.behind * speed();
        if to < self.skips_to {
            (self.skip, self.behind) = (Some(Skip { from, to }), 0.0);
        }
        to < self.skips_to
    }

    /// Moves the engine's sound over what has been skipped.
    pub(super) fn seek(&mut self) {
        let Some((Skip { from, to }, mut playback)) = self.skip.zip(self.in_engine()) else { return };
        if playback.get_playback_position() == from && from != to {
            AudioServer::singleton().lock();
            playback.seek_ex().time(to).done();
            AudioServer::singleton().unlock();
            // The engine rounds a position, so the count goes on from the exact one.
            self.skip = Some(Skip { from: playback.get_playback_position(), to });
        }
    }

    /// Mixes as much of `behind` as makes whole samples. Returns whether the sound goes on.
    pub(super) fn mix(&mut self, pitch: f32, in_physics: bool) -> bool {
        self.seek();
        self.skip = None;
        let Some(mut playback) = self.in_engine() else { return false };
        let (rate, was_playing) = (f64::from(AudioServer::singleton().get_mix_rate()), playback.is_playing());
        // A player with a position starts its sound only when it is next processed, which may be in the next tick.
        if in_physics && !was_playing && self.behind < 1.5 / f64::from(clock::tick_rate()) {
            return true;
        }
        loop {
            let samples = (self.behind * rate).min(MAX_SAMPLES).floor();
            if samples < 1.0 {
                return true;
            }
            self.behind -= samples / rate;
            let mixed = playback.mix_audio(pitch, samples as i32).len();
            if mixed < samples as usize || was_playing && !playback.is_playing() {
                return false;
            }
        }
    }
}
