//! The `animation` tool.

use godot::classes::animation::{InterpolationType, LoopMode, TrackType, UpdateMode};
use godot::classes::{Animation, AnimationLibrary, AnimationMixer};
use godot::prelude::*;
use theatre_engine::value::{cast_resource, res_path};
use theatre_schema::engine::DirectorAnimationHandler;
use theatre_schema::{
    AnimationAddTrackRequest, AnimationAddTrackResult, AnimationCreateRequest, AnimationCreateResult,
    AnimationReadRequest, AnimationReadResult, AnimationRemoveTrackRequest, AnimationRemoveTrackResult, AnimationTrack,
    Error, Result, SpriteFramesCreateRequest, SpriteFramesCreateResult, TrackInterpolation, TrackKind, TrackUpdate,
    did_you_mean,
};

use super::sheet::Sheet;
use super::{keyframes, stem};
use crate::transaction::Transaction;
use crate::{refresh, tree};

const MOST_NAMES: usize = 40;
const INTERPOLATIONS: [(TrackInterpolation, InterpolationType); 5] = [
    (TrackInterpolation::Nearest, InterpolationType::NEAREST),
    (TrackInterpolation::Linear, InterpolationType::LINEAR),
    (TrackInterpolation::Cubic, InterpolationType::CUBIC),
    (TrackInterpolation::LinearAngle, InterpolationType::LINEAR_ANGLE),
    (TrackInterpolation::CubicAngle, InterpolationType::CUBIC_ANGLE),
];

impl Transaction {
    fn edit_animation(&mut self, typed: &str) -> Result<Gd<Animation>> {
        let Some((scene, name)) = in_scene(typed) else { return self.edit_as(typed) };
        let (library, animation) = find(&self.edit_scene(scene)?, name)?;
        self.touch_own(&animation.clone().upcast())?;
        self.touch_own(&library.upcast())?;
        Ok(animation)
    }

    /// The player at `node`, or the scene's only AnimationPlayer if `node` is empty.
    fn edit_player(&mut self, scene: &str, node: &str) -> Result<Gd<AnimationMixer>> {
        if !node.is_empty() {
            return tree::cast(self.edit_node(scene, node)?.1);
        }
        let root = self.edit_scene(scene)?;
        let mut players = tree::own_nodes(&root);
        players.retain(|node| node.is_class("AnimationPlayer"));
        match players.as_slice() {
            [only] => tree::cast(only.clone()),
            [] => Err(Error::invalid(format!("{scene} has no AnimationPlayer.")).suggest("Add one with node_add.")),
            several => {
                let paths: Vec<_> = several.iter().map(|player| tree::path_of(&root, player)).collect();
                Err(Error::invalid(format!("{scene} has several players."))
                    .suggest(format!("Give `node_path`: {}.", paths.join(", "))))
            }
        }
    }

    /// `name` may start with the path of its player.
    fn create_in_scene(
        &mut self,
        scene: &str,
        name: &str,
        animation: &Gd<Animation>,
        request: &AnimationCreateRequest,
    ) -> Result<String> {
        let (player, name) = name.rsplit_once('/').unwrap_or((&request.node_path, name));
        let is_elsewhere = !request.scene_path.is_empty() && res_path(&request.scene_path)? != res_path(scene)?;
        if name.is_empty() || is_elsewhere || !request.node_path.is_empty() && request.node_path != player {
            return Err(Error::invalid(
                "An animation in a scene is named as in player.tscn::walk, with one scene and one player.",
            ));
        }
        let mixer = self.edit_player(scene, player)?;
        animation.clone().set_name(name);
        add_to(self, mixer, name, animation, request.overwrite)?;
        res_path(&request.resource_path)
    }
}

impl DirectorAnimationHandler for Transaction {
    fn animation_create(&mut self, request: AnimationCreateRequest) -> Result<AnimationCreateResult> {
        let mut animation = Animation::new_gd();
        animation.set("length", &request.length.to_variant());
        animation.set_loop_mode(LoopMode::from_ord(request.loop_mode));
        request.step.inspect(|step| animation.set("step", &step.to_variant()));
        let created =
            |path| AnimationCreateResult { path, length: request.length, loop_mode: request.loop_mode, changes: None };
        if let Some((scene, name)) = in_scene(&request.resource_path) {
            return self.create_in_scene(scene, name, &animation, &request).map(created);
        }
        let path = self.save_new(&request.resource_path, &animation, request.overwrite)?;
        match (request.scene_path.as_str(), request.node_path.as_str()) {
            ("", "") => {}
            ("", _) | (_, "") => return Err(Error::invalid("`scene_path` and `node_path` go together.")),
            (scene, node) => {
                let mixer = self.edit_player(scene, node)?;
                add_to(self, mixer, &stem(&path), &animation, request.overwrite)?;
            }
        }
        Ok(created(path))
    }

    fn sprite_frames_create(&mut self, request: SpriteFramesCreateRequest) -> Result<SpriteFramesCreateResult> {
        let sheet = Sheet::cut(&request.texture, "frame_size", &request.frame_size)?;
        let frames = sheet.sprite_frames(&request.animations, &mut self.notes)?;
        let path = self.save_new(&request.resource_path, &frames, request.overwrite)?;
        let animations = request.animations.into_iter().map(|animation| animation.name).collect();
        Ok(SpriteFramesCreateResult { path, animations, changes: None })
    }

    fn animation_add_track(&mut self, request: AnimationAddTrackRequest) -> Result<AnimationAddTrackResult> {
        let mut animation = self.edit_animation(&request.resource_path)?;
        let (kind, path) = (request.track_type(), NodePath::from(&request.node_path));
        let names_property = matches!(kind, TrackKind::Value | TrackKind::Bezier | TrackKind::BlendShape);
        if path.is_empty() || names_property && path.get_subname_count() == 0 {
            let missing = if names_property { "property" } else { "node" };
            return Err(Error::invalid(format!("`{path}` names no {missing}."))
                .suggest("Give a path such as Sprite:position, or .:visible for the root."));
        }
        if kind != TrackKind::Value && request.update_mode() != TrackUpdate::Continuous {
            return Err(Error::invalid("Only a value track has an `update_mode`."));
        }
        // The schema numbers the track types as the engine does, but starts at 1.
        let track = animation.add_track(TrackType::from_ord(request.track_type - 1));
        animation.track_set_path(track, &path);
        for (_, interpolation) in INTERPOLATIONS.iter().filter(|(ours, _)| *ours == request.interpolation()) {
            animation.track_set_interpolation_type(track, *interpolation);
        }
        if kind == TrackKind::Value {
            animation.value_track_set_update_mode(track, UpdateMode::from_ord(request.update_mode));
        }
        keyframes::insert(&mut animation, track, &request.keyframes)?;
        let length = animation.get_length();
        if request.keyframes.iter().any(|key| key.time as f32 > length) {
            self.notes.push(format!("A keyframe is past the animation's end, at {length} s."));
        }
        let keyframe_count = animation.track_get_key_count(track) as u32;
        Ok(AnimationAddTrackResult { track_index: track as u32, keyframe_count, changes: None })
    }

    fn animation_read(&mut self, request: AnimationReadRequest) -> Result<AnimationReadResult> {
        let path = res_path(&request.resource_path)?;
        let animation = match in_scene(&path) {
            Some((scene, name)) => find(&self.read_scene(scene)?, name)?.1,
            None => cast_resource::<Animation>(self.snapshot(&path)?, &path)?,
        };
        let describe = |track| {
            let kind = animation.track_get_type(track);
            let interpolation =
                INTERPOLATIONS.iter().find(|pair| pair.1 == animation.track_get_interpolation_type(track));
            AnimationTrack {
                track_index: track as u32,
                r#type: kind.as_str().to_lowercase(),
                node_path: animation.track_get_path(track).to_string(),
                interpolation: interpolation.map_or(0, |pair| pair.0.into()),
                update_mode: (kind == TrackType::VALUE).then(|| animation.value_track_get_update_mode(track).ord()),
                keyframes: keyframes::read(&animation, track),
            }
        };
        Ok(AnimationReadResult {
            path,
            length: animation.get_length().into(),
            loop_mode: animation.get_loop_mode().ord(),
            step: animation.get_step().into(),
            tracks: (0..animation.get_track_count()).map(describe).collect(),
        })
    }

    fn animation_remove_track(&mut self, request: AnimationRemoveTrackRequest) -> Result<AnimationRemoveTrackResult> {
        let mut animation = self.edit_animation(&request.resource_path)?;
        if request.track_index.is_some() != request.node_path.is_empty() {
            return Err(Error::invalid("Give either `track_index` or `node_path`."));
        }
        let paths: Vec<_> =
            (0..animation.get_track_count()).map(|track| animation.track_get_path(track).to_string()).collect();
        let is_meant = |track: &usize| match request.track_index {
            Some(index) => index as usize == *track,
            None => format!("{}:", paths[*track]).starts_with(&format!("{}:", request.node_path)),
        };
        let removed: Vec<_> = (0..paths.len()).rev().filter(is_meant).collect();
        if removed.is_empty() {
            let hint = did_you_mean(&request.node_path, paths.iter().map(String::as_str));
            return Err(Error::invalid(format!("None of the animation's {} tracks is that one.", paths.len()))
                .suggest(hint.unwrap_or("animation_read lists them.".into())));
        }
        removed.iter().for_each(|track| animation.remove_track(*track as i32));
        Ok(AnimationRemoveTrackResult { tracks_removed: removed.len() as u32, changes: None })
    }
}

/// Splits a path such as `player.tscn::walk` into the scene and the animation's name.
fn in_scene(path: &str) -> Option<(&str, &str)> {
    Some(path.trim().split_once("::").unwrap_or((path, ""))).filter(|(file, _)| refresh::is_scene(file))
}

/// Finds an animation by the name that `play` takes, which may start with the path of its player.
fn find(root: &Gd<Node>, wanted: &str) -> Result<(Gd<AnimationLibrary>, Gd<Animation>)> {
    let mut all = Vec::new();
    for mixer in tree::scene_nodes(root).into_iter().filter_map(|node| node.try_cast::<AnimationMixer>().ok()) {
        for key in mixer.get_animation_library_list().iter_shared() {
            let Some(library) = mixer.get_animation_library(&key) else { continue };
            for name in library.get_animation_list().iter_shared() {
                let Some(animation) = library.get_animation(&name) else { continue };
                let played = format!("{key}/{name}").trim_start_matches('/').to_owned();
                let full = format!("{}/{played}", tree::path_of(root, &mixer.clone().upcast()));
                all.push(([played, full], (library.clone(), animation)));
            }
        }
    }
    let mut meant = all.iter().filter(|(names, _)| names.iter().any(|name| name == wanted)).map(|(_, found)| found);
    meant.next().filter(|first| meant.all(|other| other.1 == first.1)).cloned().ok_or_else(|| {
        let names: Vec<_> = all.iter().take(MOST_NAMES).map(|([_, full], _)| full.as_str()).collect();
        Error::invalid(format!("`{wanted}` does not name one animation of the scene."))
            .suggest(format!("After the scene's path and `::`, give one of: {}.", names.join(", ")))
    })
}

/// Adds the animation to the player's default library.
fn add_to(
    transaction: &mut Transaction,
    mut mixer: Gd<AnimationMixer>,
    name: &str,
    animation: &Gd<Animation>,
    overwrite: bool,
) -> Result<()> {
    if name.contains([':', ',', '[']) {
        return Err(Error::invalid(format!("`{name}` cannot name an animation.")).suggest("Leave out : , and ["));
    }
    if !mixer.has_animation_library("") {
        transaction.touch(&mixer);
        mixer.add_animation_library("", &AnimationLibrary::new_gd());
    }
    let mut library = mixer.get_animation_library("").ok_or_else(|| Error::internal("The library was not added."))?;
    if library.has_animation(name) && !overwrite {
        return Err(Error::invalid(format!("{} has an animation `{name}` already.", mixer.get_name()))
            .suggest("Pass overwrite: true to replace it."));
    }
    transaction.touch_own(&library.clone().upcast())?;
    library.add_animation(name, animation);
    Ok(())
}
