//! Lists what could change the watched node while no script runs: its ancestors, and the tweens and animation tracks
//! that animate it or them. The server decides which of those made a change.

use godot::classes::animation::TrackType;
use godot::classes::{AnimationMixer, AnimationPlayer};
use godot::prelude::*;
use theatre_engine::value::class_chain;
use theatre_schema::probe_log::{Ancestor, Surroundings, Track};

use super::tweens::Tweens;
use super::{log, values};

#[derive(Default)]
pub(super) struct SurroundingsLogger {
    pub(super) tweens: Tweens,
    mixers: Vec<InstanceId>,
    last_logged: Surroundings,
    logged_count: u32,
}

impl SurroundingsLogger {
    pub(super) fn note_node(&mut self, node: &Gd<Node>) {
        if node.is_class("AnimationMixer") && !self.mixers.contains(&node.instance_id()) {
            self.mixers.retain(|mixer| mixer.lookup_validity());
            self.mixers.push(node.instance_id());
        }
    }

    /// Logs the surroundings of a node or an object unless they are the same as last time, and gives their index in the
    /// log.
    pub(super) fn log(&mut self, watched: &Gd<Object>, property: &str) -> u32 {
        let parent = |object: &Gd<Object>| Some(object.clone().try_cast::<Node>().ok()?.get_parent()?.upcast());
        let ancestry = std::iter::successors(Some(watched.clone()), parent).map(|object| Ancestor {
            id: object.instance_id().to_i64(),
            path: values::path_of(Some(object.instance_id())),
            classes: class_chain(&StringName::from(&object.get_class())),
        });
        let ancestry: Vec<_> = ancestry.collect();
        let held = property.split_once(':').and_then(|(first, _)| watched.get(first).object_id_unchecked());
        let held_object = held.map_or(0, InstanceId::to_i64);
        let is_near = |target: i64| target == held_object || ancestry.iter().any(|ancestor| ancestor.id == target);
        let tween_steps = self.tweens.unfinished_steps(is_near);
        let mixers = self.mixers.iter().filter_map(|id| Gd::<AnimationMixer>::try_from_instance_id(*id).ok());
        let tracks = mixers.filter_map(|mixer| list_tracks(&mixer, is_near)).flatten().collect();
        let surroundings = Surroundings { ancestry, held_object, tween_steps, tracks };
        if surroundings != self.last_logged {
            log::write(|log| log.surroundings.push(surroundings.clone()));
            self.last_logged = surroundings;
            self.logged_count += 1;
        }
        self.logged_count - 1
    }
}

/// An AnimationTree does not say which of its animations are playing, so the tracks of all of them are listed.
fn list_tracks(mixer: &Gd<AnimationMixer>, is_near: impl Fn(i64) -> bool) -> Option<Vec<Track>> {
    let root =
        mixer.get_node_or_null(&mixer.get_root_node()).filter(|_| mixer.is_active() && mixer.is_inside_tree())?;
    let (names, is_playing) = match mixer.clone().try_cast::<AnimationPlayer>() {
        Ok(player) => (vec![player.get("assigned_animation").to_string()], player.is_playing()),
        Err(_) => (mixer.get_animation_list().as_slice().iter().map(GString::to_string).collect(), true),
    };
    let mut tracks = Vec::new();
    for name in names.iter().filter(|name| mixer.has_animation(*name)) {
        let animation = mixer.get_animation(name)?;
        tracks.extend((0..animation.get_track_count()).filter_map(|index| {
            let track = animation.track_get_path(index).to_string();
            let (node, property) = track.split_once(':').unwrap_or((&track, ""));
            let property = String::from(match animation.track_get_type(index) {
                _ if !animation.track_is_enabled(index) => return None,
                TrackType::VALUE | TrackType::BEZIER => property,
                TrackType::POSITION_3D if property.is_empty() => "position",
                TrackType::ROTATION_3D if property.is_empty() => "rotation",
                TrackType::SCALE_3D if property.is_empty() => "scale",
                _ => return None,
            });
            let target = Some(root.get_node_or_null(node)?.instance_id().to_i64()).filter(|id| is_near(*id))?;
            let mixer = values::path_of(Some(mixer.instance_id()));
            Some(Track { mixer, animation: name.clone(), track, is_playing, target, property })
        }));
    }
    Some(tracks)
}
