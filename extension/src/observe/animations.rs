//! What `explain` needs to know of a node's animations.

use godot::classes::animation::LoopMode;
use godot::classes::{AnimationMixer, AnimationTree, SpriteFrames};
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Property, Variant as Value};

use super::fact;
use crate::paths;

/// Gives the fact `animations`, which maps each animation's name to its `loops`, `seconds` and `broken_tracks`.
pub(super) fn facts(node: &Gd<Node>) -> Vec<Property> {
    if let Ok(mixer) = node.clone().try_cast::<AnimationMixer>() {
        let names = mixer.get_animation_list();
        let listed = names.as_slice().iter().filter_map(|name| of_mixer(&mixer, name));
        let tree = driving_tree(node).map(|tree| fact("driven_by", tree));
        return [Property::new("animations", Value::map(listed))].into_iter().chain(tree).collect();
    }
    if !node.is_class("AnimatedSprite2D") && !node.is_class("AnimatedSprite3D") {
        return Vec::new();
    }
    let frames = node.get("sprite_frames").try_to::<Gd<SpriteFrames>>().ok();
    let listed = frames.iter().flat_map(|frames| {
        frames.get_animation_names().to_vec().into_iter().map(|name| {
            let key = StringName::from(&name);
            let seconds = f64::from(frames.get_frame_count(&key)) / frames.get_animation_speed(&key).max(1e-6);
            described(&name, frames.get_animation_loop(&key), seconds, Vec::new())
        })
    });
    vec![Property::new("animations", Value::map(listed))]
}

fn of_mixer(mixer: &Gd<AnimationMixer>, name: &GString) -> Option<Property> {
    let animation = mixer.get_animation(&StringName::from(name))?;
    let root = mixer.get_node_or_null(&mixer.get_root_node());
    let tracks = (0..animation.get_track_count()).map(|track| animation.track_get_path(track).to_string());
    let is_broken = |path: &String| {
        let node = path.split(':').next().unwrap_or_default();
        root.as_ref().is_none_or(|root| !node.is_empty() && !root.has_node(node))
    };
    let loops = animation.get_loop_mode() != LoopMode::NONE;
    Some(described(name, loops, animation.get_length().into(), tracks.filter(is_broken).take(3).collect()))
}

fn described(name: &GString, loops: bool, seconds: f64, broken_tracks: Vec<String>) -> Property {
    let facts = [
        Property::new("loops", Value::boolean(loops)),
        Property::new("seconds", Kind::Real(seconds)),
        Property::new("broken_tracks", Value::list(broken_tracks.into_iter().map(Value::text))),
    ];
    Property::new(name.to_string(), Value::map(facts))
}

fn driving_tree(player: &Gd<Node>) -> Option<Gd<AnimationTree>> {
    let near = player.get_owner().or_else(|| player.get_parent())?;
    let mut trees = paths::descendants(&near).into_iter().filter_map(|node| node.try_cast::<AnimationTree>().ok());
    trees.find(|tree| tree.is_active() && tree.get_node_or_null(&tree.get_animation_player()).as_ref() == Some(player))
}
