//! Why a node cannot be seen.

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use theatre_schema::{Explanation, Finding};

use super::layers::including;
use super::{Case, bits, fact, figure, finding, is, is_off, lists, point};
use crate::world::{Node, View};

type Rule = fn(&Case, &Node) -> Option<Finding>;

/// Those that follow from an earlier one come later: a node with no mesh has no bounds.
const RULES: [Rule; 9] =
    [hidden, transparent, no_picture, zero_scale, no_camera, culled, canvas_culled, clipped, off_camera];
const FAINTEST: f32 = 0.02;
/// What draws, with the property that holds its picture.
const DRAWERS: [(&str, &str); 19] = [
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

/// A node is seen if any part of it is.
pub fn explain(case: &Case, node: &Node) -> Explanation {
    let parts: Vec<_> = case.family(node).into_iter().filter(|part| draws(case, part)).collect();
    let faults: Vec<Vec<_>> =
        parts.iter().map(|part| RULES.iter().filter_map(|rule| rule(case, part)).collect()).collect();
    let seen = parts.iter().zip(&faults).find(|(_, faults)| faults.is_empty()).map(|(part, _)| *part);
    let mut findings = Vec::new();
    if parts.is_empty() {
        findings.extend(hidden(case, node));
        let evidence = format!("Neither this {} nor anything below it draws.", node.kind.class);
        findings.push(finding("nothing_to_draw", node, evidence, "Give it a sprite or a mesh as a child."));
    }
    for fault in faults.into_iter().flatten().filter(|_| seen.is_none()) {
        // What is off screen or hidden takes all of its parts along.
        if !findings.iter().any(|known| known.cause == fault.cause) {
            findings.push(fault);
        }
    }
    let sound = match seen.filter(|part| part.id != node.id) {
        Some(part) => format!(
            "Nothing hides {}: {} is drawn, and in view. Ask about any other part by name.",
            node.path, part.path
        ),
        None => format!("{} is drawn, and in view.", node.path),
    };
    let mut not_checked =
        vec!["What is drawn in front of it, shaders and lighting. `game` screenshot shows the picture."];
    not_checked
        .extend((!case.is_live).then_some("Materials, clipping and 2D cull masks, which need the running game."));
    case.conclude(findings, &format!("{} cannot be seen", node.path), &sound, &not_checked)
}

fn draws(case: &Case, node: &Node) -> bool {
    let only_arranges = node.kind.class == "Control"
        || node.is("Container") && !node.is("PanelContainer") && !node.is("SubViewportContainer");
    // A clip does not say whether a script has `_draw`.
    let may_paint =
        node.kind.dimensions == 2 && node.kind.script.is_some() && case.entities.children_of(node).is_empty();
    lists(node, "callbacks", "_draw").unwrap_or(may_paint)
        || !only_arranges && DRAWERS.iter().any(|(class, _)| node.is(class))
}

/// The node and those above it from which it inherits its transform, colour and visibility.
fn branch<'w>(case: &Case<'w>, node: &'w Node) -> impl Iterator<Item = &'w Node> + use<'w> {
    case.lineage(node).take_while(|up| up.kind.dimensions == node.kind.dimensions)
}

pub(super) fn hidden(case: &Case, node: &Node) -> Option<Finding> {
    if node.visible || node.kind.dimensions == 0 {
        return None;
    }
    let topmost = branch(case, node).take_while(|up| !up.visible).last()?;
    let culprit = case.lineage(topmost).find(|up| is_off(up, "visible")).unwrap_or(topmost);
    let evidence = if culprit.id == node.id {
        "Its visible is false.".into()
    } else {
        format!("Its visible is false, which hides {}.", node.path)
    };
    Some(finding("hidden", culprit, evidence, "Set visible to true, or call show()."))
}

fn transparent(case: &Case, node: &Node) -> Option<Finding> {
    let alpha = |node: &Node, name: &str| node.numbers(name)?.get(3).copied();
    let inherited = branch(case, node).map(|up| (up, "modulate alpha", alpha(up, "modulate"), 1));
    let own = [
        (node, "self_modulate alpha", alpha(node, "self_modulate"), 1),
        (node, "material's albedo alpha", node.number("albedo_alpha"), 1),
        (node, "transparency", node.number("transparency").map(|clear| 1.0 - clear), 0),
    ];
    let known: Vec<_> =
        inherited.chain(own).filter_map(|(at, name, opacity, opaque)| Some((at, name, opacity?, opaque))).collect();
    let (culprit, name, opacity, opaque) = known.iter().min_by(|a, b| a.2.total_cmp(&b.2))?;
    (known.iter().map(|entry| entry.2).product::<f32>() < FAINTEST).then(|| {
        let value = figure(if *opaque == 1 { *opacity } else { 1.0 - opacity });
        finding("transparent", culprit, format!("Its {name} is {value}."), format!("Set it to {opaque}."))
    })
}

fn no_picture(_: &Case, node: &Node) -> Option<Finding> {
    let (_, name) = DRAWERS.iter().find(|(class, _)| node.is(class))?;
    let cause = if name.ends_with("mesh") { "no_mesh" } else { "no_texture" };
    fact(node, name)?
        .is_null()
        .then(|| finding(cause, node, format!("Its {name} is empty."), format!("Assign its {name}.")))
}

fn zero_scale(case: &Case, node: &Node) -> Option<Finding> {
    // A 3D mesh that is flat along one axis can still be seen.
    let is_flat = |node: &&Node| {
        node.scale.abs().cmplt(Vec3::splat(1e-4)).bitmask().count_ones() + 1 >= node.kind.dimensions as u32
    };
    let culprit = branch(case, node).take_while(is_flat).last()?;
    let evidence = format!("Its global scale is {}.", point(culprit.scale, culprit.kind.dimensions));
    Some(finding("zero_scale", culprit, evidence, "Set its scale to 1, and look for a tween that ends at 0."))
}

fn no_camera(case: &Case, node: &Node) -> Option<Finding> {
    let is_missing =
        || fact(node, "camera").map_or_else(|| View::of(&case.entities, 3).is_none(), |camera| camera.is_null());
    (node.kind.dimensions == 3 && is_missing()).then(|| {
        finding(
            "no_camera",
            node,
            "Its viewport has no current Camera3D.",
            "Add a Camera3D, or set one's current to true.",
        )
    })
}

fn culled(case: &Case, node: &Node) -> Option<Finding> {
    let layers = bits(node, "layers").filter(|_| node.is("VisualInstance3D"))?;
    let examined = fact(node, "camera").and_then(|path| case.entities.world.find(path.as_str()?).ok());
    let camera = examined.or_else(|| View::of(&case.entities, 3)?.camera)?;
    let mask = bits(node, "camera_cull_mask").or(bits(camera, "cull_mask"))?;
    let named = |bits| case.layer_names.describe(bits, 3, "render");
    (mask & layers == 0).then(|| {
        let evidence = format!("It is on {}, and {} shows {}.", named(layers), camera.path, named(mask));
        finding(
            "cull_layers",
            node,
            evidence,
            format!("Set its layers to {}, or change the camera's cull_mask.", including(layers, mask)),
        )
    })
}

fn canvas_culled(case: &Case, node: &Node) -> Option<Finding> {
    let mask = bits(node, "canvas_cull_mask")?;
    let (culprit, layers) = branch(case, node)
        .find_map(|up| Some((up, bits(up, "visibility_layer").filter(|layers| layers & mask == 0)?)))?;
    let named = |bits| case.layer_names.describe(bits, 2, "render");
    let evidence = format!("It is on {}, and its viewport shows {}.", named(layers), named(mask));
    Some(finding("cull_layers", culprit, evidence, format!("Set its visibility_layer to {}.", including(layers, mask))))
}

/// The corners of a 2D node's `bounds`.
fn rectangle(node: &Node) -> Option<(Vec2, Vec2)> {
    let [x, y, width, height] = node.numbers("bounds")?.try_into().ok()?;
    Some((Vec2::new(x, y), Vec2::new(x + width, y + height)))
}

fn apart(a: (Vec2, Vec2), b: (Vec2, Vec2)) -> bool {
    !(a.0.cmple(b.1).all() && b.0.cmple(a.1).all())
}

fn clipped(case: &Case, node: &Node) -> Option<Finding> {
    let own = rectangle(node).filter(|_| !branch(case, node).any(|up| up.flag("top_level")))?;
    let frame = branch(case, node)
        .skip(1)
        .find(|up| up.flag("clip_contents") && rectangle(up).is_some_and(|frame| apart(own, frame)))?;
    let evidence = format!("It lies outside {}, which clips its contents.", frame.path);
    Some(finding("clipped", node, evidence, "Move or scroll it inside, or turn clip_contents off there."))
}

fn off_camera(case: &Case, node: &Node) -> Option<Finding> {
    // Their extent is not known, and is usually large.
    if ["TileMapLayer", "TileMap", "GridMap", "Line2D"].iter().any(|class| node.is(class)) {
        return None;
    }
    let at = point(node.position, node.kind.dimensions);
    let evidence = match node.kind.dimensions {
        _ if !node.position.is_finite() => format!("Its position is {at}."),
        2 if case.is_live => {
            let pair = |name| node.numbers(name).map(|numbers| Vec2::from_slice(&numbers));
            let (origin, screen) = (pair("screen_position")?, pair("screen")?);
            let extent = if rectangle(node).is_some() { "" } else { " Its extent is not known." };
            apart(rectangle(node).unwrap_or((origin, origin)), (Vec2::ZERO, screen)).then(|| {
                format!(
                    "It is at {at}, which is {} on a screen of {} by {}.{extent}",
                    point(origin.extend(0.0), 2),
                    screen.x,
                    screen.y
                )
            })?
        }
        _ if case.is_live => format!("It is at {at}, {} {}.", side_of_frustum(node)?, fact(node, "camera")?.as_str()?),
        dimensions => {
            let is_overlay = case.lineage(node).any(|up| up.is("CanvasLayer") || is(up, "Parallax"));
            let view = View::of(&case.entities, dimensions).filter(|_| !is_overlay)?;
            let size =
                node.numbers("size").filter(|_| node.is("Control")).map_or(Vec2::ZERO, |size| Vec2::from_slice(&size));
            let is_seen = [0.0, 0.5, 1.0].iter().any(|part| view.contains(node.position + size.extend(0.0) * *part));
            let from = point(view.position, dimensions);
            (!is_seen)
                .then(|| format!("Its origin {at} is outside the view from {from}. A clip does not hold its extent."))?
        }
    };
    Some(finding("off_camera", node, evidence, "Move it or the camera, and check the positions of its parents."))
}

fn side_of_frustum(node: &Node) -> Option<&'static str> {
    const SIDES: [&str; 6] = [
        "behind",
        "beyond the far plane of",
        "left of the view of",
        "above the view of",
        "right of the view of",
        "below the view of",
    ];
    let (corner, size) = node
        .numbers("bounds")
        .map_or((node.position, Vec3::ZERO), |bounds| (Vec3::from_slice(&bounds), Vec3::from_slice(&bounds[3..])));
    let planes: Vec<[f32; 4]> = serde_json::from_value(fact(node, "frustum")?).ok()?;
    let is_beyond = |plane: Vec4| plane.xyz().dot(corner + size / 2.0) - plane.xyz().abs().dot(size / 2.0) > plane.w;
    planes.into_iter().zip(SIDES).find(|(plane, _)| is_beyond(Vec4::from_array(*plane))).map(|(_, side)| side)
}
