//! Decides which part of the engine changed a value while no script was running.

use theatre_schema::probe_log::{Ancestor, Phase, Surroundings, Track, TweenStep};

/// The physics step moves these bodies.
const BODIES: [&str; 5] = ["RigidBody2D", "RigidBody3D", "PhysicalBone3D", "AnimatableBody2D", "AnimatableBody3D"];
/// These properties are all forms of one rotation.
const ROTATIONS: [&str; 4] = ["rotation", "rotation_degrees", "quaternion", "basis"];
const OTHER_TRANSFORM_PARTS: [&str; 4] = ["position", "scale", "skew", "transform"];

/// What made a change, in words.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Blame {
    pub(super) cause: String,
    /// What else may have made it, as text that follows `cause`.
    pub(super) alternatives: String,
}

impl From<String> for Blame {
    fn from(cause: String) -> Self {
        Self { cause, alternatives: String::new() }
    }
}

/// `describe_site` describes the statement that created a tween.
pub(super) fn blame_engine(
    property: &str,
    phase: Phase,
    around: &Surroundings,
    describe_site: impl Fn(u32) -> String,
) -> Blame {
    // A global value also changes with the transforms of the node's ancestors.
    let reach = if is_global(property) { usize::MAX } else { 1 };
    let nodes = || around.ancestry.iter().take(reach);
    let is_watched = |target: i64, written: &str| match property.split_once(':') {
        Some((_, rest)) if target == around.held_object => overlaps(rest, written),
        _ => nodes().any(|node| node.id == target) && overlaps(property, written),
    };
    // A tween takes its steps in order, so it is at the first one that has not finished.
    let steps = around.tween_steps.iter().filter(|step| is_watched(step.target, &step.property));
    let steps = first_of_each(steps, |step: &TweenStep| step.tween);
    let tracks = around.tracks.iter().filter(|track| is_watched(track.target, &track.property));
    let tracks = first_of_each(tracks, |track: &Track| &track.mixer);

    let describe_track =
        |it: &Track| format!("the track `{}` of the animation `{}` in `{}`", it.track, it.animation, it.mixer);
    let mut animators: Vec<_> = tracks.iter().filter(|it| it.is_playing).map(|it| describe_track(it)).collect();
    let newest_step = steps.iter().find(|step| step.is_finishing).or(steps.last());
    animators.extend(newest_step.map(|step| format!("the tween of {}", describe_site(step.site))));
    let body = nodes().find(|node| BODIES.iter().any(|class| inherits(node, class)));
    let cause = match (phase, body, &tracks[..], &around.ancestry[..]) {
        (Phase::BetweenFrames, ..) => "an agent's action or an input event".into(),
        (Phase::Sync, Some(body), ..) => format!("the physics step, which moves `{}`", body.path),
        _ if steps.len() > 1 => {
            let alternatives = format!(", or another of the {} tweens that animate it at once", steps.len());
            return Blame { cause: animators.join(" or "), alternatives };
        }
        _ if !animators.is_empty() => animators.join(" or "),
        (_, _, [stopped, ..], _) => describe_track(stopped),
        (.., [node, parent, ..]) if inherits(node, "Control") && inherits(parent, "Container") => {
            format!("the layout of `{}`", parent.path)
        }
        (Phase::Sync, ..) => "the physics step".into(),
        (Phase::Starting, ..) => "the engine, as the game started".into(),
        (Phase::Physics | Phase::Process, ..) => {
            let step = if phase == Phase::Physics { "physics" } else { "process" };
            let class = around.ancestry.first().and_then(|node| node.classes.first()).map_or("a node", String::as_str);
            format!(
                "the engine's {step} step: what {class} does by itself, a deferred call, or a call by a signal or a tween"
            )
        }
    };
    cause.into()
}

fn first_of_each<'a, T, K: Eq + std::hash::Hash>(
    items: impl Iterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<&'a T> {
    super::grouped(items, |item| key(item)).into_iter().map(|group| group[0]).collect()
}

fn inherits(node: &Ancestor, class: &str) -> bool {
    node.classes.iter().any(|listed| listed == class)
}

fn is_part_of_transform(name: &str) -> bool {
    ROTATIONS.contains(&name) || OTHER_TRANSFORM_PARTS.contains(&name)
}

/// Whether the path starts with a part of the global transform. A script's `global_cooldown` is no such part.
fn is_global(path: &str) -> bool {
    path.strip_prefix("global_").and_then(|rest| rest.split(':').next()).is_some_and(is_part_of_transform)
}

/// Whether writing the property at the path `written` can change the one at the path `watched`.
fn overlaps(watched: &str, written: &str) -> bool {
    let [watched_steps, written_steps] = [watched, written].map(|path| -> Vec<_> {
        path.strip_prefix("global_").filter(|_| is_global(path)).unwrap_or(path).split(':').collect()
    });
    let names = [watched_steps[0], written_steps[0]];
    if names[0] == names[1] {
        return watched_steps.iter().zip(&written_steps).all(|(a, b)| a == b);
    }
    names.into_iter().all(is_part_of_transform)
        && (is_global(watched) || names.contains(&"transform") || names.iter().all(|name| ROTATIONS.contains(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODE: i64 = 1;
    const PARENT: i64 = 2;
    const MATERIAL: i64 = 3;

    fn family(classes: &[&str], parent_classes: &[&str]) -> Surroundings {
        let ancestor = |id, path: &str, classes: &[&str]| Ancestor {
            id,
            path: path.into(),
            classes: classes.iter().map(|class| class.to_string()).collect(),
        };
        let ancestry = vec![ancestor(NODE, "A/B", classes), ancestor(PARENT, "A", parent_classes)];
        Surroundings { ancestry, held_object: MATERIAL, ..Surroundings::default() }
    }

    fn sprite() -> Surroundings {
        family(&["Sprite2D", "Node2D"], &["Node2D"])
    }

    fn step(site: u32, tween: i64, target: i64, property: &str) -> TweenStep {
        TweenStep { site, tween, target, property: property.into(), is_finishing: false }
    }

    fn track(animation: &str, property: &str, is_playing: bool) -> Track {
        let (mixer, track) = ("Player".into(), format!("B:{property}"));
        Track { mixer, animation: animation.into(), track, is_playing, target: NODE, property: property.into() }
    }

    fn blamed(property: &str, phase: Phase, around: &Surroundings) -> String {
        let blame = blame_engine(property, phase, around, |site| format!("site {site}"));
        blame.cause + &blame.alternatives
    }

    #[test]
    fn a_tween_is_blamed_only_for_a_property_that_it_can_change() {
        for (watched, target, written, is_blamed) in [
            ("position", NODE, "position:x", true),
            ("position:y", NODE, "position:x", false),
            ("position", NODE, "global_position", true),
            ("position", NODE, "scale", false),
            ("scale", NODE, "transform", true),
            ("rotation", NODE, "quaternion", true),
            ("position", PARENT, "position", false),
            ("global_position", PARENT, "rotation", true),
            ("global_position", PARENT, "modulate", false),
            ("material:albedo_color", MATERIAL, "albedo_color:a", true),
            ("material:roughness", MATERIAL, "albedo_color", false),
            ("global_cooldown", NODE, "global_cooldown", true),
            ("global_cooldown", NODE, "cooldown", false),
            ("global_cooldown", PARENT, "global_cooldown", false),
        ] {
            let around = Surroundings { tween_steps: vec![step(7, 1, target, written)], ..sprite() };
            let by = blamed(watched, Phase::Process, &around);
            assert_eq!(by == "the tween of site 7", is_blamed, "{watched} and {written}: {by}");
        }
    }

    #[test]
    fn of_several_tweens_the_finishing_or_else_the_newest_is_named() {
        let tween_steps = vec![step(1, 10, NODE, "scale"), step(2, 20, NODE, "scale"), step(3, 20, NODE, "scale")];
        let mut around = Surroundings { tween_steps, ..sprite() };
        let others = ", or another of the 2 tweens that animate it at once";
        assert_eq!(blamed("scale", Phase::Process, &around), format!("the tween of site 2{others}"));
        around.tween_steps[0].is_finishing = true;
        assert_eq!(blamed("scale", Phase::Process, &around), format!("the tween of site 1{others}"));
    }

    #[test]
    fn a_stopped_track_is_blamed_only_if_nothing_else_animates_the_property() {
        let tracks = vec![track("fade", "scale", false), track("fade", "modulate", false)];
        let mut around = Surroundings { tracks, ..sprite() };
        let fade = "the track `B:modulate` of the animation `fade` in `Player`";
        assert_eq!(blamed("modulate:a", Phase::Process, &around), fade);
        around.tween_steps.push(step(4, 1, NODE, "modulate"));
        assert_eq!(blamed("modulate:a", Phase::Process, &around), "the tween of site 4");
        around.tracks[1].is_playing = true;
        assert_eq!(blamed("modulate:a", Phase::Process, &around), format!("{fade} or the tween of site 4"));
    }

    #[test]
    fn the_phase_and_the_classes_decide_the_rest() {
        let passenger = family(&["Node3D"], &["VehicleBody3D", "RigidBody3D"]);
        let label = family(&["Label", "Control"], &["VBoxContainer", "Container"]);
        for (property, phase, around, expected) in [
            ("global_position", Phase::Sync, &passenger, "the physics step, which moves `A`"),
            ("global_score", Phase::Sync, &passenger, "the physics step"),
            ("position", Phase::BetweenFrames, &label, "an agent's action or an input event"),
            ("position", Phase::Process, &label, "the layout of `A`"),
            ("position", Phase::Starting, &sprite(), "the engine, as the game started"),
        ] {
            assert_eq!(blamed(property, phase, around), expected);
        }
        assert!(blamed("frame", Phase::Physics, &sprite()).starts_with("the engine's physics step: what Sprite2D"));
        assert!(blamed("", Phase::Process, &Surroundings::default()).contains("what a node does"));
    }
}
