//! Why two things do not collide, or why one detects nothing.

use serde::Deserialize;
use theatre_schema::{Error, Explanation, Finding, Result};

use super::anomalies::{Anomaly, tunnelling};
use super::layers::including;
use super::{Case, bits, fact, finding, is, is_off, length, lists};
use crate::world::Node;

const ON_ONE: [fn(&Case, &Node) -> Option<Finding>; 3] = [shapes, switched_off, out_of_physics];
const ON_PAIR: [fn(&Case, Pair) -> Option<Finding>; 7] =
    [layer_mismatch, monitoring_off, not_monitorable, ray_ignores, exception, wrong_signal, contact_monitor_off];

/// What the recording says of the two, from `meeting.sql`.
#[derive(Default, Deserialize)]
pub struct Meeting {
    first_frame: i32,
    contact: Option<i32>,
    parting: Option<i32>,
    nearest: Option<Nearest>,
    crossing: Option<Anomaly>,
}

#[derive(Deserialize)]
struct Nearest {
    frame: i32,
    gap: f32,
}

/// Godot's collisions are one-sided: the `seeker`'s mask must have the `target`'s layer.
#[derive(Clone, Copy)]
struct Pair<'w> {
    seeker: &'w Node,
    target: &'w Node,
}

/// The node itself, the body of a shape, or the first collider below a plain node.
pub fn collider<'w>(case: &Case<'w>, node: &'w Node) -> Result<&'w Node> {
    let owner = case.entities.world.parent_of(node).filter(|_| is_shape(node));
    let mut candidates = owner.into_iter().chain(case.family(node)).chain(case.lineage(node));
    let is_terrain =
        |node: &Node| ["TileMapLayer", "TileMap", "GridMap", "CSGShape3D"].iter().any(|class| node.is(class));
    candidates.find(|node| is(node, "CollisionObject") || is_ray(node) || is_terrain(node)).ok_or_else(|| {
        Error::invalid(format!("`{}` is a {}, and has no body or area above or below it.", node.path, node.kind.class))
            .suggest(
                "Only bodies, areas, rays, tile and grid maps and CSG shapes collide. Give it a body with a shape.",
            )
    })
}

/// What keeps one collider from meeting anything.
pub fn alone(case: &Case, node: &Node) -> Explanation {
    let mut findings = faults(case, node);
    findings.extend(monitoring_off(case, Pair { seeker: node, target: node }).filter(|_| is_off(node, "monitorable")));
    let is_blind = bits(node, "collision_mask") == Some(0) || !(is_ray(node) || is_area(node) || is_mover(node));
    if is_blind && bits(node, "collision_layer").map_or(is_ray(node), |layers| layers == 0) {
        let evidence = "It is on no layer and looks for none.";
        findings.push(finding("no_layers", node, evidence, "Set its collision_layer or its collision_mask."));
    }
    let sound = format!("Nothing is wrong with {} by itself.", node.path);
    case.conclude(findings, &format!("{} meets nothing", node.path), &sound, &["Layers and contact: name `other`."])
}

/// `meeting` is absent if there is no recording.
pub fn between(case: &Case, node: &Node, other: &Node, meeting: Option<Meeting>) -> Result<Explanation> {
    if node.id == other.id {
        return Err(
            Error::invalid(format!("`node` and `other` are both the collider `{}`.", node.path)).suggest("Name two.")
        );
    }
    let mut findings = match orient(node, other) {
        Ok(pair) => {
            let of_pair = ON_PAIR.iter().filter_map(|rule| rule(case, pair));
            [faults(case, node), faults(case, other), of_pair.collect()].concat()
        }
        Err(finding) => vec![*finding],
    };
    let dimensions = node.kind.dimensions;
    let mut not_checked = Vec::new();
    if !case.is_live {
        not_checked
            .push("Signal connections, collision exceptions and a tile map's layers, which need the running game.");
    }
    let Meeting { first_frame, contact, parting, nearest, crossing } = meeting.unwrap_or_default();
    // A body comes to rest a margin away from what stops it.
    let margin = if dimensions == 2 { 1.0 } else { 0.05 };
    let sound = match (crossing, contact, nearest) {
        (Some(crossing), ..) => {
            findings.insert(0, tunnelling(&crossing, dimensions));
            String::new()
        }
        (_, Some(met), _) => match parting.filter(|parted| *parted >= met) {
            Some(parted) => {
                format!("Nothing in their set-up keeps them apart. They met at frame {met}, and parted at {parted}.")
            }
            None => format!("They meet as they should, and have since frame {met}."),
        },
        (.., Some(Nearest { frame, gap })) if gap <= margin => format!(
            "Nothing keeps them apart now, and their bounds touched at frame {frame}. If they did not collide then, \
             ask with that `at_frame`."
        ),
        (.., Some(Nearest { frame, gap })) => {
            let evidence =
                format!("Since frame {first_frame} their shapes have come no nearer than {}.", length(gap, dimensions));
            let fix = "Check that each shape is where its picture is, and as large. Or they have yet to meet.";
            if findings.is_empty() {
                findings.push(Finding { frame: Some(frame), ..finding("no_overlap", other, evidence, fix) });
            }
            String::new()
        }
        (None, None, None) => {
            not_checked.push("Whether they overlap: that needs a recording, and bounded shapes on both.");
            "Nothing in their set-up keeps them apart.".into()
        }
    };
    Ok(case.conclude(findings, &format!("{} misses {}", node.path, other.path), &sound, &not_checked))
}

pub(super) fn faults(case: &Case, node: &Node) -> Vec<Finding> {
    ON_ONE.iter().filter_map(|rule| rule(case, node)).collect()
}

fn orient<'w>(node: &'w Node, other: &'w Node) -> Result<Pair<'w>, Box<Finding>> {
    let classes = format!("Their classes are {} and {}.", node.kind.class, other.kind.class);
    let never = |why: &str, fix: &str| Err(finding("kinds_never_meet", node, format!("{classes} {why}"), fix).into());
    let seeks = |seeker: &Node, target: &Node| {
        !is_ray(target) && (is_ray(seeker) || is_area(seeker) || is_mover(seeker) && !is_area(target))
    };
    // Of a hitbox and a hurtbox, the one that listens is meant to do the finding.
    let listens =
        |node: &Node| ["area_entered", "body_entered"].iter().any(|name| lists(node, "connected", name) == Some(true));
    let is_reversed = is_area(node) && !listens(node) && (listens(other) || bits(node, "collision_mask") == Some(0));
    match (seeks(node, other), seeks(other, node)) {
        _ if node.kind.dimensions != other.kind.dimensions => {
            never("2D and 3D physics are separate.", "Use one kind for both.")
        }
        (true, true) if is_reversed => Ok(Pair { seeker: other, target: node }),
        (true, _) => Ok(Pair { seeker: node, target: other }),
        (_, true) => Ok(Pair { seeker: other, target: node }),
        _ => never(
            "Neither kind is stopped by the other or detects it, however it is moved.",
            "Make the one that moves a CharacterBody or a RigidBody, or give it an Area.",
        ),
    }
}

fn is_area(node: &Node) -> bool {
    is(node, "Area")
}

fn kind_of(node: &Node) -> &'static str {
    if is_area(node) { "an area" } else { "a body" }
}

fn is_mover(node: &Node) -> bool {
    is(node, "CharacterBody") || is(node, "RigidBody") || is(node, "PhysicalBone")
}

fn is_ray(node: &Node) -> bool {
    is(node, "RayCast") || is(node, "ShapeCast")
}

fn is_shape(node: &Node) -> bool {
    is(node, "CollisionShape") || is(node, "CollisionPolygon")
}

fn shapes(case: &Case, body: &Node) -> Option<Finding> {
    let shapes: Vec<_> = case.entities.children_of(body).iter().filter(|child| is_shape(child)).collect();
    let is_set = |shape: &Node| fact(shape, "shape").is_none_or(|outline| !outline.is_null());
    let has_one = shapes.iter().any(|shape| is_set(shape) && !shape.flag("disabled"));
    if !is(body, "CollisionObject") || has_one || body.number("live_shapes") > Some(0.0) {
        return None;
    }
    let is_astray = |node: &&Node| {
        is_shape(node) && case.entities.world.parent_of(node).is_some_and(|up| !is(up, "CollisionObject"))
    };
    let mut below = case.entities.world.nodes.values().filter(is_astray);
    Some(if let Some(shape) = shapes.iter().find(|shape| is_set(shape)) {
        finding("shape_disabled", shape, "It is disabled, and its body has no other shape.", "Set disabled to false.")
    } else if let Some(shape) = shapes.first() {
        finding("no_shape", shape, "Its shape or polygon is empty.", "Give it one.")
    } else if let Some(shape) = below.find(|shape| case.entities.world.is_within(shape, body)) {
        finding(
            "shape_misplaced",
            shape,
            "A shape counts only as a direct child of its body.",
            format!("Reparent it to {}.", body.path),
        )
    } else {
        finding(
            "no_shape",
            body,
            "It has no collision shape.",
            format!("Add a CollisionShape{}D to it.", body.kind.dimensions),
        )
    })
}

fn switched_off(_: &Case, node: &Node) -> Option<Finding> {
    let name = ["use_collision", "collision_enabled", "enabled"]
        .into_iter()
        .find(|name| fact(node, name) == Some(false.into()))?;
    Some(finding("collision_off", node, format!("Its {name} is false."), format!("Set {name} to true.")))
}

fn out_of_physics(case: &Case, node: &Node) -> Option<Finding> {
    const DISABLED: u32 = 4;
    const REMOVE: u32 = 0;
    let deciding = case.lineage(node).find(|up| bits(up, "process_mode").is_some_and(|mode| mode != 0))?;
    (bits(deciding, "process_mode") == Some(DISABLED) && bits(node, "disable_mode") == Some(REMOVE)).then(|| {
        let evidence = format!("Its process_mode is Disabled, which takes {} out of the physics world.", node.path);
        finding(
            "process_disabled",
            deciding,
            evidence,
            "Set process_mode to Inherit, or change the body's disable_mode.",
        )
    })
}

fn layer_mismatch(case: &Case, Pair { seeker, target }: Pair) -> Option<Finding> {
    let (mask, layers) = (bits(seeker, "collision_mask")?, bits(target, "collision_layer")?);
    let named = |bits| case.layer_names.describe(bits, seeker.kind.dimensions, "physics");
    (mask & layers == 0).then(|| {
        let evidence =
            format!("{} looks for {}, and {} is on {}.", seeker.path, named(mask), target.path, named(layers));
        let (node, fix) = match layers {
            0 if target.is("TileMapLayer") => {
                (target, "Give its TileSet a physics layer, and its tiles polygons.".into())
            }
            0 => (target, format!("Set its collision_layer to {}.", including(0, mask).max(1))),
            _ => (seeker, format!("Set its collision_mask to {}.", including(mask, layers))),
        };
        finding("layer_mismatch", node, evidence, fix)
    })
}

fn monitoring_off(_: &Case, Pair { seeker, .. }: Pair) -> Option<Finding> {
    is_off(seeker, "monitoring").then(|| {
        finding("monitoring_off", seeker, "Its monitoring is false, so it detects nothing.", "Set monitoring to true.")
    })
}

fn not_monitorable(_: &Case, Pair { seeker, target }: Pair) -> Option<Finding> {
    (is_area(seeker) && is_off(target, "monitorable")).then(|| {
        finding(
            "not_monitorable",
            target,
            "Its monitorable is false, so no area detects it.",
            "Set monitorable to true.",
        )
    })
}

fn ray_ignores(_: &Case, Pair { seeker, target }: Pair) -> Option<Finding> {
    let name = if is_area(target) { "collide_with_areas" } else { "collide_with_bodies" };
    is_off(seeker, name).then(|| {
        let evidence = format!("Its {name} is false, and {} is {}.", target.path, kind_of(target));
        finding("ray_ignores_kind", seeker, evidence, format!("Set {name} to true."))
    })
}

fn exception(_: &Case, Pair { seeker, target }: Pair) -> Option<Finding> {
    let (holder, spared) = [(seeker, target), (target, seeker)]
        .into_iter()
        .find(|(a, b)| lists(a, "exceptions", &b.path) == Some(true))?;
    let evidence = format!("It has a collision exception for {}.", spared.path);
    Some(finding("collision_exception", holder, evidence, "Call remove_collision_exception_with, or do not add it."))
}

fn wrong_signal(_: &Case, Pair { seeker, target }: Pair) -> Option<Finding> {
    let (right, wrong) = if is_area(target) { ("area", "body") } else { ("body", "area") };
    let hears = |kind: &str| {
        ["entered", "shape_entered"]
            .iter()
            .any(|end| lists(seeker, "connected", &format!("{kind}_{end}")) == Some(true))
    };
    (is_area(seeker) && hears(wrong) && !hears(right)).then(|| {
        let evidence = format!("Only {wrong}_entered is connected, and {} is {}.", target.path, kind_of(target));
        finding("wrong_signal", seeker, evidence, format!("Connect {right}_entered."))
    })
}

fn contact_monitor_off(_: &Case, Pair { seeker, target }: Pair) -> Option<Finding> {
    let is_deaf = |body: &&Node| {
        lists(body, "connected", "body_entered") == Some(true)
            && (is_off(body, "contact_monitor") || bits(body, "max_contacts_reported") == Some(0))
    };
    let body = [seeker, target].into_iter().filter(|_| !is_area(seeker)).find(is_deaf)?;
    let evidence = "Its body_entered is connected, but a rigid body reports no contact unless it is told to.";
    Some(finding(
        "contact_monitor_off",
        body,
        evidence,
        "Set contact_monitor to true, and max_contacts_reported to 1 or more.",
    ))
}
