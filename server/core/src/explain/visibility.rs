//! Why a node cannot be seen.

use glam::Vec3;
use theatre_schema::{Explanation, Finding};

use super::context::{Context, Outcome};
use super::layers::including;
use super::nodes::{bits, fact, is_off, lists};
use super::view::{VIEW_UNKNOWN, clipped, how_much_is_seen, mostly_outside, off_camera};
use super::wording::{FindingExt, finding, name, point};
use crate::causes::*;
use crate::world::{Node, View};

/// A check comes after those whose causes would also trigger it. For example, a node with no mesh has no bounds.
const CHECKS: [fn(&Context, &Node) -> Option<Finding>; 10] = [
    hidden,
    transparent,
    no_picture,
    zero_scale,
    no_camera,
    culled,
    canvas_culled,
    clipped,
    off_camera,
    mostly_outside,
];
const LEAST_OPACITY: f32 = 0.02;
/// The classes that draw something, each with the property that holds its picture.
const DRAWING_CLASSES: [(&str, &str); 19] = [
    ("Sprite2D", "texture"),
    ("Sprite3D", "texture"),
    ("TextureRect", "texture"),
    ("NinePatchRect", "texture"),
    ("MeshInstance2D", "mesh"),
    ("MeshInstance3D", "mesh"),
    ("MultiMeshInstance2D", "multimesh"),
    ("MultiMeshInstance3D", "multimesh"),
    ("AnimatedSprite2D", "sprite_frames"),
    ("AnimatedSprite3D", "sprite_frames"),
    ("GeometryInstance3D", ""),
    ("GridMap", ""),
    ("Polygon2D", ""),
    ("Line2D", ""),
    ("TileMapLayer", ""),
    ("TileMap", ""),
    ("GPUParticles2D", ""),
    ("CPUParticles2D", ""),
    ("Control", ""),
];

/// A node counts as visible if it or any of its descendants can be seen.
pub fn explain(context: &Context, node: &Node) -> Explanation {
    let parts: Vec<_> = context.subtree(node).into_iter().filter(|part| draws(context, part)).collect();
    let faults: Vec<Vec<_>> =
        parts.iter().map(|part| CHECKS.iter().filter_map(|check| check(context, part)).collect()).collect();
    let seen = parts.iter().zip(&faults).find(|(_, faults)| faults.is_empty()).map(|(part, _)| *part);
    let mut findings = Vec::new();
    if parts.is_empty() {
        findings.extend(hidden(context, node));
        let predicate = format!("is a {}, and neither it nor any descendant draws anything.", node.kind.class);
        findings.push(finding(NOTHING_TO_DRAW, node, predicate));
    }
    for fault in faults.into_iter().flatten().filter(|_| seen.is_none()) {
        // A hidden or off-screen node gives the same cause for each of its parts, and once is enough.
        if !findings.iter().any(|known| known.cause == fault.cause) {
            findings.push(fault);
        }
    }
    // A panel that sticks out of the window is a finding even if one of its labels is still inside.
    let is_one_piece = node.is("Container") || node.is("Control") && draws(context, node);
    findings.extend(mostly_outside(context, node).filter(|_| is_one_piece && seen.is_some()));
    let part = seen.unwrap_or(node);
    let drawn = format!("{} is drawn{}.", name(part), how_much_is_seen(context, part));
    let all_clear = if part.id == node.id {
        drawn
    } else {
        format!("Nothing hides {}: {drawn} Ask about any other part by name.", name(node))
    };
    let mut not_checked =
        vec!["What is drawn in front of the node, shaders and lighting. `game` screenshot shows the picture."];
    if !context.is_live {
        not_checked.push("Materials, clipping and 2D cull masks, which need the running game.");
    }
    let is_partly_seen =
        findings.iter().all(|it| [MOSTLY_CLIPPED.name, MOSTLY_OFF_SCREEN.name].contains(&it.cause.as_str()));
    let outcome = Outcome {
        question: Question::Visibility,
        node,
        findings,
        problem: &format!("{}{} cannot be seen.", if is_partly_seen { "Most of " } else { "" }, name(node)),
        all_clear: &all_clear,
        not_checked: &not_checked,
        ask_next: "`game` screenshot with this `node`.",
    };
    context.answer(outcome, |need| need == Need::View && !all_clear.contains(VIEW_UNKNOWN))
}

fn draws(context: &Context, node: &Node) -> bool {
    let only_arranges = node.kind.class == "Control"
        || node.is("Container") && !node.is("PanelContainer") && !node.is("SubViewportContainer");
    // A clip does not say whether a script has `_draw`.
    let may_paint =
        node.kind.dimensions == 2 && node.kind.script.is_some() && context.entities.children_of(node).is_empty();
    lists(node, "callbacks", "_draw").unwrap_or(may_paint)
        || !only_arranges && DRAWING_CLASSES.iter().any(|(class, _)| node.is(class))
}

pub(super) fn hidden(context: &Context, node: &Node) -> Option<Finding> {
    if node.visible || node.kind.dimensions == 0 {
        return None;
    }
    let topmost = context.spatial_ancestors(node).take_while(|up| !up.visible).last()?;
    let culprit = context.ancestors(topmost).find(|up| is_off(up, "visible")).unwrap_or(topmost);
    let effect = if culprit.id == node.id { String::new() } else { format!(", which hides {}", name(node)) };
    Some(finding(HIDDEN, culprit, format!("has visible set to false{effect}.")).with_property("visible"))
}

fn transparent(context: &Context, node: &Node) -> Option<Finding> {
    let alpha = |node: &Node, name: &str| node.numbers(name)?.get(3).copied();
    let inherited = context.spatial_ancestors(node).map(|up| (up, "modulate alpha", alpha(up, "modulate"), 1));
    let local = [
        (node, "self_modulate alpha", alpha(node, "self_modulate"), 1),
        (node, "material's albedo alpha", node.number("albedo_alpha"), 1),
        (node, "transparency", node.number("transparency").map(|clear| 1.0 - clear), 0),
    ];
    let known: Vec<_> =
        inherited.chain(local).filter_map(|(at, name, opacity, opaque)| Some((at, name, opacity?, opaque))).collect();
    let (culprit, name, opacity, opaque) = known.iter().min_by(|a, b| a.2.total_cmp(&b.2))?;
    if known.iter().map(|entry| entry.2).product::<f32>() >= LEAST_OPACITY {
        return None;
    }
    let value = figure(if *opaque == 1 { *opacity } else { 1.0 - opacity });
    // A material is a resource, which many nodes may share, and not a property of this node.
    let property = name.split(' ').next().filter(|property| culprit.property(property).is_some()).unwrap_or_default();
    let found = finding(TRANSPARENT, culprit, format!("has its {name} set to {value}.")).with_property(property);
    Some(found.with_fix(format!("Set its {name} to {opaque}.")))
}

fn no_picture(_: &Context, node: &Node) -> Option<Finding> {
    let (_, name) = DRAWING_CLASSES.iter().find(|(class, _)| node.is(class))?;
    fact(node, name).filter(|picture| picture.is_null())?;
    let cause = if name.ends_with("mesh") { NO_MESH } else { NO_TEXTURE };
    Some(finding(cause, node, format!("has no {name}.")).with_property(name).with_fix(format!("Assign its {name}.")))
}

fn zero_scale(context: &Context, node: &Node) -> Option<Finding> {
    // A 3D mesh that is flat along one axis can still be seen.
    let is_flat = |node: &&Node| {
        node.scale.abs().cmplt(Vec3::splat(1e-4)).bitmask().count_ones() + 1 >= node.kind.dimensions as u32
    };
    let culprit = context.spatial_ancestors(node).take_while(is_flat).last()?;
    let predicate = format!("has the global scale {}.", point(culprit.scale, culprit.kind.dimensions));
    Some(finding(ZERO_SCALE, culprit, predicate))
}

fn no_camera(context: &Context, node: &Node) -> Option<Finding> {
    let is_missing =
        || fact(node, "camera").map_or_else(|| View::of(&context.entities, 3).is_none(), |camera| camera.is_null());
    (node.kind.dimensions == 3 && is_missing())
        .then(|| finding(NO_CAMERA, node, "is in a viewport that has no current Camera3D."))
}

fn culled(context: &Context, node: &Node) -> Option<Finding> {
    let layers = bits(node, "layers").filter(|_| node.is("VisualInstance3D"))?;
    let examined = fact(node, "camera").and_then(|path| context.entities.world.find(path.as_str()?).ok());
    let camera = examined.or_else(|| View::of(&context.entities, 3)?.camera)?;
    let mask = bits(node, "camera_cull_mask").or(bits(camera, "cull_mask"))?;
    let named = |bits| context.layer_names.describe(bits, 3, "render");
    if mask & layers != 0 {
        return None;
    }
    let predicate = format!("is on {}, and {} shows {}.", named(layers), name(camera), named(mask));
    let fix = format!("Set its layers to {}, or change the camera's cull_mask.", including(layers, mask));
    Some(finding(CULL_LAYERS, node, predicate).with_property("layers").with_fix(fix))
}

fn canvas_culled(context: &Context, node: &Node) -> Option<Finding> {
    let mask = bits(node, "canvas_cull_mask")?;
    let (culprit, layers) = context
        .spatial_ancestors(node)
        .find_map(|up| Some((up, bits(up, "visibility_layer").filter(|layers| layers & mask == 0)?)))?;
    let named = |bits| context.layer_names.describe(bits, 2, "render");
    let predicate = format!("is on {}, and its viewport shows {}.", named(layers), named(mask));
    let fix = format!("Set its visibility_layer to {}.", including(layers, mask));
    Some(finding(CULL_LAYERS, culprit, predicate).with_property("visibility_layer").with_fix(fix))
}
