//! Why a click on a Control, a body or an area does nothing.

use std::collections::HashMap;

use glam::Vec2;
use theatre_schema::ui_survey::Widget;
use theatre_schema::{Error, Explanation, Finding, Result, UiControl, UiSurvey};

use super::context::{Context, Outcome};
use super::nodes::{bits, is, is_off, lists};
use super::polling::{Polling, find_polling};
use super::processing::by_process_mode;
use super::wording::{FindingExt, finding, name, switched_off};
use super::{collision, visibility};
use crate::causes::*;
use crate::ui;
use crate::world::Node;

const CHECKS: [fn(&Context, &Node) -> Option<Finding>; 8] = [
    visibility::hidden,
    disabled,
    ignores_mouse,
    zero_size,
    not_pickable,
    not_processing,
    input_disabled,
    mouse_captured,
];

/// The path of the Control that a click at `point` is meant for. If there is none, the error is the whole answer.
pub fn target_at(survey: &UiSurvey, point: Vec2) -> Result<String, Box<Explanation>> {
    let widget = ui::meant_at(survey, point);
    let verdict = match widget.and_then(|widget| Some((widget.clickable, widget.control.as_ref()?))) {
        Some((true, control)) => return Ok(control.path.clone()),
        Some((false, control)) => format!("A click at {point} stops at {}, a {}.", control.path, control.class),
        None if point.cmplt(Vec2::ZERO).any()
            || survey.viewport.iter().zip(point.to_array()).any(|(most, at)| at > *most) =>
        {
            format!("{point} is outside the viewport, whose size is {:?}.", survey.viewport)
        }
        None => format!("No Control takes a click at {point}, so it goes on to _unhandled_input, bodies and areas."),
    };
    let not_checked = vec!["A body or area at that position. Name it as `node` to check it.".into()];
    Err(Box::new(Explanation { verdict, frame: Some(survey.frame), not_checked, ..Explanation::default() }))
}

/// `survey` is absent in a clip. With no `point`, the click is on the middle of the node.
pub fn explain(context: &Context, node: &Node, survey: Option<UiSurvey>, point: Option<Vec2>) -> Result<Explanation> {
    let takes_clicks = |node: &&Node| node.is("Control") || is(node, "CollisionObject");
    let node =
        context.subtree(node).into_iter().chain(context.ancestors(node)).find(takes_clicks).ok_or_else(|| {
            Error::invalid(format!("`{}` is a {}, which takes no clicks.", node.path, node.kind.class))
                .suggest("Name a Control, or give it an Area with a shape and connect that area's input_event.")
        })?;
    let mut findings: Vec<_> = CHECKS.iter().filter_map(|check| check(context, node)).collect();
    if !node.is("Control") {
        findings.extend(collision::check_node(context, node));
    }
    let has_place = node.is("Control") || point.is_some() || node.numbers("screen_position").is_some();
    let is_surveyed = survey.is_some() && has_place;
    findings.extend(survey.and_then(|survey| unreachable(context, node, survey, point)));
    findings.extend(not_connected(context, node).filter(|_| findings.is_empty()));
    let not_checked = if point.is_some() && !node.is("Control") {
        "Whether the node's shape is at that position, and whether a script's _input takes the event first."
    } else if context.is_live && !has_place {
        "What covers the node, since its position on the screen is unknown, and whether a script's _input takes the event first."
    } else if context.is_live {
        "Whether a script's _input takes the event first."
    } else {
        "What covers the node, its process mode and its connections, which need a running game or a saved clip."
    };
    let scope = if context.is_live { "" } else { "in the clip " };
    let outcome = Outcome {
        question: Question::Click,
        node,
        findings,
        problem: &format!("A click on {} has no effect.", name(node)),
        all_clear: &format!("Nothing {scope}keeps a click from {}.", name(node)),
        not_checked: &[not_checked],
        ask_next: "Ask `explain` signal about its `pressed` or `input_event` to see whether the handler runs.",
    };
    Ok(context.answer(outcome, |need| match need {
        Need::Layout => is_surveyed,
        Need::Shapes => !node.is("Control"),
        Need::ProcessModes => context.is_live,
        Need::Connections => context.is_live && needs_a_listener(node),
        _ => false,
    }))
}

fn disabled(_: &Context, node: &Node) -> Option<Finding> {
    (node.is("BaseButton") && node.flag("disabled"))
        .then(|| finding(DISABLED, node, "is disabled.").with_property("disabled"))
}

fn ignores_mouse(_: &Context, node: &Node) -> Option<Finding> {
    const IGNORE: u32 = 2;
    bits(node, "mouse_filter").filter(|filter| *filter == IGNORE)?;
    Some(finding(MOUSE_FILTER, node, "has mouse_filter set to Ignore.").with_property("mouse_filter"))
}

fn zero_size(_: &Context, node: &Node) -> Option<Finding> {
    let size = node.numbers("size").filter(|size| node.is("Control") && size.iter().any(|side| *side < 1.0))?;
    Some(finding(ZERO_SIZE, node, format!("has the size {size:?}.")))
}

fn not_pickable(_: &Context, node: &Node) -> Option<Finding> {
    if let Some(property) = ["input_pickable", "input_ray_pickable"].into_iter().find(|it| is_off(node, it)) {
        return Some(switched_off(NOT_PICKABLE, node, property, "the mouse cannot pick it"));
    }
    let layers = bits(node, "collision_layer").filter(|_| is(node, "CollisionObject"))?;
    if is_off(node, "physics_object_picking") {
        return Some(finding(NOT_PICKABLE, node, "is in a viewport that has physics_object_picking set to false."));
    }
    let found = finding(NOT_PICKABLE, node, "is on no collision layer, so the mouse cannot pick it.");
    (layers == 0).then(|| found.with_property("collision_layer").with_fix("Set its collision_layer to 1."))
}

fn not_processing(context: &Context, node: &Node) -> Option<Finding> {
    let found = by_process_mode(context, node, false).or_else(|| by_process_mode(context, node, true));
    found.filter(|_| is_off(node, "can_process"))
}

fn input_disabled(_: &Context, node: &Node) -> Option<Finding> {
    node.flag("gui_disable_input")
        .then(|| finding(INPUT_DISABLED, node, "is in a viewport that has gui_disable_input set to true."))
}

fn mouse_captured(_: &Context, node: &Node) -> Option<Finding> {
    const CAPTURED: u32 = 2;
    bits(node, "mouse_mode").filter(|mode| *mode == CAPTURED)?;
    Some(MOUSE_CAPTURED.finding(&node.path, "The mouse is captured, so there is no pointer."))
}

/// Checks the node as `ui_snapshot` would. A body or area is treated as a point that lies under every Control.
fn unreachable(context: &Context, node: &Node, mut survey: UiSurvey, point: Option<Vec2>) -> Option<Finding> {
    let listed = survey.widgets.iter().filter_map(|widget| widget.control.as_ref());
    let rects: HashMap<_, _> = listed.map(|control| (control.path.clone(), control.rect.clone())).collect();
    let mut controls = survey.widgets.iter_mut().filter_map(|widget| widget.control.as_mut());
    if let Some((point, control)) =
        point.zip(controls.find(|control| control.path == node.path && !control.rect.is_empty()))
    {
        if !ui::has_point(control, point) {
            return Some(finding(MISSED, node, format!("has the rect {:?}, and {point} is outside it.", control.rect)));
        }
        control.rect = vec![point.x, point.y, 0.0, 0.0];
    }
    if !node.is("Control") {
        let place = point.map(|point| point.to_array().into()).or_else(|| node.numbers("screen_position"))?;
        let rect = [place, vec![0.0, 0.0]].concat();
        let control = UiControl { path: node.path.clone(), rect, ..UiControl::default() };
        survey.widgets.iter_mut().for_each(|widget| widget.takes_mouse = widget.stops_mouse);
        survey.widgets.push(Widget { control: Some(control), window: -1, ..Widget::default() });
    }
    for widget in &mut survey.widgets {
        (widget.wanted, widget.layout) = (true, false);
        widget.clickable |= widget.control.as_ref().is_some_and(|control| control.path == node.path);
    }
    let clickable = survey.widgets.iter().filter(|widget| widget.clickable);
    let clickable: Vec<_> = clickable.filter_map(|widget| Some(widget.control.as_ref()?.path.clone())).collect();
    let control = ui::describe(survey, false).controls.into_iter().find(|control| control.path == node.path)?;
    if control.offscreen {
        let predicate = format!("has the rect {:?}, which is outside the window or clipped away.", control.rect);
        return Some(finding(OFF_SCREEN, node, predicate));
    }
    let cover = Some(control.covered_by).filter(|path| !path.is_empty())?;
    let place = point.map_or("on the middle of".into(), |point| format!("at {point}, over"));
    let covered = COVERED.finding(&cover, format!("{} takes the click {place} {}.", subject(&cover), name(node)));
    let Some(covering) = context.entities.world.find(&cover).ok().filter(|cover| cover.is("Control")) else {
        return Some(covered);
    };
    Some(collapsed(context, node, covering, &rects).unwrap_or(if clickable.contains(&cover) {
        covered.with_fix("Both nodes need clicks. Move one so that they do not overlap, or hide the upper one while it is not needed.")
    } else {
        covered.with_property("mouse_filter").with_fix(if node.is("Control") {
            "Set its mouse_filter to Ignore (2), hide it, or move it earlier in the tree. z_index does not affect clicks."
        } else {
            "Set its mouse_filter to Ignore (2). Controls get a click before the world does, even those drawn behind it."
        })
    }))
}

/// Detects that `node` and `cover` are in two items of one container, and that one of them sticks out of its item.
/// `rects` has the rect of each Control by its path.
fn collapsed(context: &Context, node: &Node, cover: &Node, rects: &HashMap<String, Vec<f32>>) -> Option<Finding> {
    let container = context.ancestors(node).find(|up| context.entities.world.is_within(cover, up))?;
    if !["BoxContainer", "GridContainer", "FlowContainer"].iter().any(|class| container.is(class)) {
        return None;
    }
    [node, cover].into_iter().find_map(|part| {
        let item = context.ancestors(part).find(|up| up.parent == Some(container.id)).filter(|item| !item.is("Container"))?;
        let rect = |node: &Node| <[f32; 4]>::try_from(rects.get(&node.path)?.as_slice()).ok();
        let ([x, y, width, height], [part_x, part_y, part_width, part_height]) = (rect(item)?, rect(part)?);
        let (needed_width, needed_height) = (part_x + part_width - x, part_y + part_height - y);
        if needed_width <= width + 1.0 && needed_height <= height + 1.0 {
            return None;
        }
        let size = |width, height| format!("({}, {})", figure(width), figure(height));
        let predicate = format!(
            "gets the size {} from its container, which is too small for {}. The items overlap, so {} takes the click.",
            size(width, height),
            name(part),
            name(cover)
        );
        let least = |needed: f32, given: f32| if needed > given + 1.0 { needed } else { 0.0 };
        let fix = format!(
            "Set its custom_minimum_size to at least {}. A container ignores the size of an item, and of that item's children.",
            size(least(needed_width, width), least(needed_height, height))
        );
        Some(finding(COLLAPSED, item, predicate).with_property("custom_minimum_size").with_fix(fix))
    })
}

/// A script may read a toggle button when it needs to, and Controls other than buttons handle clicks themselves.
fn needs_a_listener(node: &Node) -> bool {
    !node.is("Control") || node.is("BaseButton") && is_off(node, "toggle_mode")
}

fn not_connected(context: &Context, node: &Node) -> Option<Finding> {
    let (signals, callbacks): (&[&str], &[&str]) = if node.is("Control") {
        (&["pressed", "toggled", "button_down", "button_up", "gui_input"], &["_pressed", "_toggled", "_gui_input"])
    } else {
        (&["input_event"], &["_input_event"])
    };
    let is_polled = || matches!(find_polling(context, node, &["button_pressed", "is_pressed"]), Polling::Certain(_));
    let lacks = |list: &str, names: &[&str]| names.iter().all(|name| lists(node, list, name) == Some(false));
    let found = finding(NOT_CONNECTED, node, "receives the click, but no handler is connected to it.");
    (needs_a_listener(node) && lacks("connected", signals) && lacks("callbacks", callbacks) && !is_polled())
        .then(|| found.with_fix(format!("Connect its {} signal.", signals[0])))
}
