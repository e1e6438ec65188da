//! Why two nodes do not collide, or why one node detects nothing.

use serde::Deserialize;
use theatre_schema::{Error, Explanation, Finding, Result};

use super::anomalies::Anomaly;
use super::context::{Context, Outcome};
use super::layers::including;
use super::listeners::{self, Listeners, contact_monitor_off, is_listened_to, not_connected, wrong_signal};
use super::nodes::{Pair, area_or_body, bits, fact, is, is_area, is_off, is_ray, is_shape, is_terrain, lists};
use super::processing::by_process_mode;
use super::wording::{FindingExt, finding, name, switched_off};
use crate::causes::*;
use crate::world::Node;

const NODE_CHECKS: [fn(&Context, &Node) -> Option<Finding>; 3] = [shapes, collision_off, removed_from_physics];
const PAIR_CHECKS: [fn(&Context, Pair) -> Option<Finding>; 9] = [
    layer_mismatch,
    monitoring_off,
    not_monitorable,
    static_unpaired,
    both_concave,
    ray_ignores,
    exception,
    wrong_signal,
    contact_monitor_off,
];

/// What the recording says about two colliders. It is the row of `contact_history.sql`.
#[derive(Default, Deserialize)]
pub struct ContactHistory {
    first_frame: i32,
    /// The last frame in which a contact began.
    pub(super) contact: Option<i32>,
    /// The last frame in which a contact ended.
    parting: Option<i32>,
    nearest: Option<Nearest>,
    /// The last tick in which one collider passed through the other.
    crossing: Option<Anomaly>,
    /// What a sweep in the engine found, for a shape that the recording does not hold.
    #[serde(skip)]
    pub swept: Option<Finding>,
}

#[derive(Deserialize)]
struct Nearest {
    frame: i32,
    gap: f32,
}

/// The body of a shape, or else the node itself or the nearest collider below or above it.
pub fn collider<'w>(context: &Context<'w>, node: &'w Node) -> Result<&'w Node> {
    let owner = context.entities.world.parent_of(node).filter(|_| is_shape(node));
    let mut candidates = owner.into_iter().chain(context.subtree(node)).chain(context.ancestors(node));
    candidates.find(|node| is(node, "CollisionObject") || is_ray(node) || is_terrain(node)).ok_or_else(|| {
        Error::invalid(format!("`{}` is a {}, and has no body or area above or below it.", node.path, node.kind.class))
            .suggest(
                "Only bodies, areas, rays, tile and grid maps and CSG shapes collide. Give it a body with a shape.",
            )
    })
}

/// Checks what would keep one collider from touching anything.
pub fn alone(context: &Context, node: &Node) -> Explanation {
    let mut findings = check_node(context, node);
    findings
        .extend(monitoring_off(context, Pair { detector: node, target: node }).filter(|_| is_off(node, "monitorable")));
    let detects_nothing = bits(node, "collision_mask") == Some(0) || !(is_ray(node) || is_area(node) || is_mover(node));
    let layers = if is_ray(node) { "collision_mask" } else { "collision_layer" };
    if detects_nothing && bits(node, "collision_layer").map_or(is_ray(node), |layers| layers == 0) {
        findings.push(finding(NO_LAYERS, node, "is on no layer and detects no layer.").with_property(layers));
    }
    let subject = name(node);
    let all_clear = if is_area(node) && matches!(listeners::of(context, node), Listeners::Nobody) {
        format!("{subject} can detect things, but nothing listens to it. That is fine if it only needs to be detected.")
    } else {
        format!("Nothing is wrong with {subject} by itself.")
    };
    let outcome = Outcome {
        question: Question::Collision,
        node,
        findings,
        problem: &format!("{subject} cannot collide with anything."),
        all_clear: &all_clear,
        not_checked: &["Layers and contacts, which need a second node as `other`."],
        ask_next: "Ask again, with the node that it should collide with as `other`.",
    };
    context.answer(outcome, |need| match need {
        Need::Shapes => is(node, "CollisionObject"),
        Need::CollisionSwitch => context.is_live || !node.is("CSGShape3D"),
        Need::Layers => bits(node, layers).is_some(),
        _ => false,
    })
}

/// `history` is absent if there is no recording.
pub fn between(context: &Context, node: &Node, other: &Node, history: Option<ContactHistory>) -> Result<Explanation> {
    if node.id == other.id {
        let message = format!("`node` and `other` are both the collider `{}`.", node.path);
        return Err(Error::invalid(message).suggest("Name two different colliders."));
    }
    let (pair, mut findings) = match orient(context, node, other) {
        Ok(pair) => {
            let of_pair = PAIR_CHECKS.iter().filter_map(|check| check(context, pair));
            (Some(pair), [check_node(context, node), check_node(context, other), of_pair.collect()].concat())
        }
        Err(finding) => (None, vec![*finding]),
    };
    let listeners =
        pair.filter(|pair| is_area(pair.detector)).map(|pair| (pair, listeners::of(context, pair.detector)));
    let has_layers =
        pair.and_then(|it| bits(it.detector, "collision_mask").zip(bits(it.target, "collision_layer"))).is_some();
    let mut not_checked = Vec::new();
    if !context.is_live {
        not_checked.push("Signal connections, collision exceptions and the shapes of maps, which need a running game or a saved clip.");
    }
    if !has_layers {
        not_checked.push("The layers, which are not known for both nodes.");
    }
    let ContactHistory { first_frame, contact, parting, nearest, crossing, swept } = history.unwrap_or_default();
    let (dimensions, both) = (node.kind.dimensions, format!("{} and {}", name(node), name(other)));
    // A body comes to rest a small margin away from the obstacle that stops it.
    let margin = if dimensions == 2 { 1.0 } else { 0.05 };
    let mut all_clear = format!("Nothing in their set-up keeps {both} apart.");
    match (crossing, contact, nearest) {
        (Some(crossing), ..) => findings.insert(0, crossing.tunnelling(dimensions)),
        _ if swept.is_some() && findings.is_empty() => findings.extend(swept),
        (_, Some(met), _) => match parting.filter(|parted| *parted >= met) {
            Some(parted) => all_clear += &format!(" They touched at frame {met}, and parted at frame {parted}."),
            None if matches!(listeners, None | Some((_, Listeners::Connected | Listeners::PolledAt(_)))) => {
                all_clear = format!("{both} collide as they should, and have touched since frame {met}.");
            }
            None => all_clear = format!("{both} have overlapped since frame {met}."),
        },
        (.., Some(Nearest { frame, gap })) if gap <= margin => {
            all_clear += &format!(
                " Their bounds touched at frame {frame}. If they did not collide then, ask with that `at_frame`."
            );
        }
        (.., Some(Nearest { frame, gap })) if findings.is_empty() => {
            let gap = length(gap, dimensions);
            let evidence = format!("Since frame {first_frame}, the shapes of {both} have stayed at least {gap} apart.");
            findings.push(NO_OVERLAP.finding(&other.path, evidence).with_frame(frame));
        }
        _ => not_checked.push("Whether the two overlap, which needs a recording and bounded shapes on both."),
    }
    let mut problem = format!("{} does not collide with {}.", name(node), name(other));
    match listeners {
        // A missing listener matters only once nothing keeps the two apart.
        Some((pair, Listeners::Nobody)) if findings.iter().all(|finding| finding.cause == NO_OVERLAP.name) => {
            if findings.is_empty() {
                problem = format!("Nothing reacts when {} detects {}.", name(pair.detector), name(pair.target));
            }
            findings.push(not_connected(pair));
        }
        Some((pair, listeners)) => all_clear += &listeners.remark(name(pair.detector)),
        None => {}
    }
    let outcome = Outcome {
        question: Question::Collision,
        node,
        findings,
        problem: &problem,
        all_clear: &all_clear,
        not_checked: &not_checked,
        ask_next: "Ask `explain` signal about the handler that should run, or `explain` motion about the node that moves.",
    };
    Ok(context.answer(outcome, |need| match need {
        Need::Pair => true,
        Need::Shapes => !is_terrain(node) && !is_terrain(other),
        Need::Layers => has_layers,
        Need::Contact => contact.is_some(),
        Need::ProcessModes | Need::CollisionSwitch => context.is_live,
        _ => false,
    }))
}

pub(super) fn check_node(context: &Context, node: &Node) -> Vec<Finding> {
    NODE_CHECKS.iter().filter_map(|check| check(context, node)).collect()
}

/// Decides which of the two nodes should detect the other. The error says that neither can.
fn orient<'w>(context: &Context, node: &'w Node, other: &'w Node) -> Result<Pair<'w>, Box<Finding>> {
    let never = |why: &str| {
        let classes = format!("and {} have the classes {} and {}", name(other), node.kind.class, other.kind.class);
        finding(KINDS_NEVER_MEET, node, format!("{classes}, and {why}."))
    };
    let detects = |detector: &Node, target: &Node| {
        !is_ray(target) && (is_ray(detector) || is_area(detector) || is_mover(detector) && !is_area(target))
    };
    // Of two areas, such as a hitbox and a hurtbox, the one with a listener is meant to detect the other.
    let is_used = |area: &Node| is_listened_to(context, area);
    let is_reversed = || is_area(node) && !is_used(node) && (is_used(other) || bits(node, "collision_mask") == Some(0));
    match (detects(node, other), detects(other, node)) {
        _ if node.kind.dimensions != other.kind.dimensions => {
            Err(never("2D and 3D physics are separate").with_fix("Make both nodes 2D, or both 3D.").into())
        }
        (true, true) if is_reversed() => Ok(Pair { detector: other, target: node }),
        (true, _) => Ok(Pair { detector: node, target: other }),
        (_, true) => Ok(Pair { detector: other, target: node }),
        _ => Err(never("neither class detects the other or is stopped by it").into()),
    }
}

fn is_mover(node: &Node) -> bool {
    is(node, "CharacterBody") || is(node, "RigidBody") || is(node, "PhysicalBone")
}

fn shapes(context: &Context, body: &Node) -> Option<Finding> {
    let world = context.entities.world;
    let shapes: Vec<_> = context.entities.children_of(body).iter().filter(|child| is_shape(child)).collect();
    let is_set = |shape: &Node| fact(shape, "shape").is_none_or(|outline| !outline.is_null());
    let has_one = shapes.iter().any(|shape| is_set(shape) && !shape.flag("disabled"));
    if !is(body, "CollisionObject") || has_one || body.number("live_shapes") > Some(0.0) {
        return None;
    }
    let has_no_body =
        |node: &&Node| is_shape(node) && world.parent_of(node).is_some_and(|up| !is(up, "CollisionObject"));
    Some(if let Some(shape) = shapes.iter().find(|shape| is_set(shape)) {
        finding(SHAPE_DISABLED, shape, "is disabled, and its body has no other shape.").with_property("disabled")
    } else if let Some(shape) = shapes.first() {
        let property = if is(shape, "CollisionShape") { "shape" } else { "" };
        finding(NO_SHAPE, shape, "has an empty shape or polygon.").with_property(property)
    } else if let Some(shape) = world.nodes.values().filter(has_no_body).find(|shape| world.is_within(shape, body)) {
        finding(SHAPE_MISPLACED, shape, "is not a direct child of a body, so Godot ignores it.")
            .with_fix(format!("Reparent it to {}.", name(body)))
    } else {
        let fix = format!("Add a CollisionShape{}D as its child.", body.kind.dimensions);
        finding(NO_SHAPE, body, "has no collision shape.").with_fix(fix)
    })
}

fn collision_off(_: &Context, node: &Node) -> Option<Finding> {
    let property = ["use_collision", "collision_enabled", "enabled"].into_iter().find(|it| is_off(node, it))?;
    Some(switched_off(COLLISION_OFF, node, property, "it does not collide"))
}

fn removed_from_physics(context: &Context, node: &Node) -> Option<Finding> {
    const REMOVE: u32 = 0;
    // Of the process modes, only Disabled stops a node both in and out of a pause.
    let is_disabled = by_process_mode(context, node, true).is_some() && bits(node, "disable_mode") == Some(REMOVE);
    let mut found = by_process_mode(context, node, false).filter(|_| is_disabled)?;
    found.evidence += &format!(" That takes {} out of the physics world.", name(node));
    Some(found.with_fix("Set process_mode to Inherit (0), or change the body's disable_mode."))
}

fn layer_mismatch(context: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let (mask, layers) = (bits(detector, "collision_mask")?, bits(target, "collision_layer")?);
    if mask & layers != 0 {
        return None;
    }
    let named = |bits| context.layer_names.describe(bits, detector.kind.dimensions, "physics");
    let evidence =
        format!("{} looks for {}, and {} is on {}.", name(detector), named(mask), name(target), named(layers));
    let (node, property, value) = match layers {
        0 if target.is("TileMapLayer") => {
            let fix = "Give its TileSet a physics layer, and give the tiles collision polygons.";
            return Some(LAYER_MISMATCH.finding(&target.path, evidence).with_fix(fix));
        }
        0 => (target, "collision_layer", including(0, mask).max(1)),
        _ => (detector, "collision_mask", including(mask, layers)),
    };
    let found = LAYER_MISMATCH.finding(&node.path, evidence).with_property(property);
    Some(found.with_fix(format!("Set its {property} to {value}.")))
}

fn monitoring_off(_: &Context, Pair { detector, .. }: Pair) -> Option<Finding> {
    is_off(detector, "monitoring").then(|| switched_off(MONITORING_OFF, detector, "monitoring", "it detects nothing"))
}

fn not_monitorable(_: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    (is_area(detector) && is_off(target, "monitorable"))
        .then(|| switched_off(NOT_MONITORABLE, target, "monitorable", "no area detects it"))
}

/// Godot Physics treats an area that is not monitorable as static, and never tests two static objects for overlap.
fn static_unpaired(context: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let is_static = is(target, "StaticBody") && !is(target, "AnimatableBody") || is_terrain(target);
    let is_jolt = context.uses_jolt && detector.kind.dimensions == 3;
    let consequence = format!("Godot Physics does not test it against static objects such as {}", name(target));
    (is_area(detector) && is_off(detector, "monitorable") && is_static && !is_jolt)
        .then(|| switched_off(NOT_MONITORABLE, detector, "monitorable", &consequence))
}

fn both_concave(context: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let is_concave = |body: &Node| {
        let mut shapes = context.entities.children_of(body).iter().filter(|child| is_shape(child)).peekable();
        let is_mesh = |shape: &&Node| {
            fact(shape, "shape")
                .is_some_and(|it| it["class"].as_str().is_some_and(|class| class.starts_with("Concave")))
        };
        body.is("CSGShape3D") || shapes.peek().is_some() && shapes.all(is_mesh)
    };
    let predicate = format!("and {} have only concave shapes, which never collide with each other.", name(target));
    (is_concave(detector) && is_concave(target)).then(|| finding(BOTH_CONCAVE, detector, predicate))
}

fn ray_ignores(_: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let property = if is_area(target) { "collide_with_areas" } else { "collide_with_bodies" };
    let consequence = format!("it ignores {}, which is {}", name(target), area_or_body(target));
    is_off(detector, property).then(|| switched_off(RAY_IGNORES_KIND, detector, property, &consequence))
}

fn exception(_: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let orders = [(detector, target), (target, detector)];
    let (holder, excepted) = orders.into_iter().find(|(a, b)| lists(a, "exceptions", &b.path) == Some(true))?;
    Some(finding(COLLISION_EXCEPTION, holder, format!("has a collision exception for {}.", name(excepted))))
}
