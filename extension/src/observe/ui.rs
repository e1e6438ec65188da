//! Lists the Controls and embedded Windows, with the facts that decide which of them gets a click.

use godot::classes::control::MouseFilter;
use godot::classes::{
    BaseButton, CanvasItem, ClassDb, Control, Label, RichTextLabel, SubViewportContainer, Viewport, Window,
};
use godot::prelude::*;
use theatre_engine::masking::masked;
use theatre_schema::engine::UiSurveyingHandler;
use theatre_schema::ui_survey::Widget;
use theatre_schema::{Property, Result, UiControl, UiSurvey, UiSurveyRequest};

use super::{Observer, fact, facts};
use crate::children::{all_children, children};
use crate::paths::{path_of, resolve};

const LONGEST_TEXT: usize = 400;
const MOST_ITEMS: i64 = 30;
/// The properties that each class adds to a Control's `state`.
const STATE: [(&str, &[&str]); 7] = [
    ("Range", &["value", "min_value", "max_value"]),
    ("OptionButton", &["selected"]),
    ("TabContainer", &["current_tab"]),
    ("TabBar", &["current_tab"]),
    ("ScrollContainer", &["scroll_horizontal", "scroll_vertical"]),
    ("TextureRect", &["texture"]),
    ("ColorPickerButton", &["color"]),
];

/// What a node passes down to its children.
#[derive(Clone, Copy, Default)]
struct Context {
    widget: Option<u32>,
    window: i32,
    layer: i32,
    top_level: bool,
    detached: bool,
    hidden: bool,
    wanted: bool,
    /// The transform from the nearest viewport's coordinates to the root's.
    to_root: Transform2D,
}

impl UiSurveyingHandler for Observer<'_> {
    fn survey_ui(&mut self, request: UiSurveyRequest) -> Result<UiSurvey> {
        let root = resolve("/root")?;
        let wanted = if request.node.is_empty() { root.clone() } else { resolve(&request.node)? };
        let viewport = root.clone().cast::<Viewport>();
        let stacked = viewport.get_embedded_subwindows();
        let mut widgets = Vec::new();
        let mut waiting = vec![(root.clone(), Context { to_root: Transform2D::IDENTITY, ..Context::default() })];
        while let Some((node, mut context)) = waiting.pop() {
            context.wanted |= node == wanted;
            let widget = match (node.clone().try_cast::<Control>(), node.clone().try_cast::<Window>()) {
                (Ok(control), _) => Some(control_widget(&control, &mut context)),
                (_, Ok(window)) if node != root => Some(window_widget(&window, &stacked, &mut context)),
                _ => {
                    pass_through(&node, &mut context);
                    None
                }
            };
            if let Some(widget) = widget {
                context = Context { widget: Some(widgets.len() as u32), detached: false, ..context };
                widgets.push(widget);
            }
            // Some internal children matter, such as a dialog's buttons. Others do not, such as a text box's scroll
            // bars.
            let of_game = children(&node);
            let is_hosted = |child: &Gd<Node>| child.is_class("Window") && child.get("visible").booleanize();
            let mut shown = all_children(&node);
            if shown.len() != of_game.len() && !node.is_class("AcceptDialog") && !node.is_class("TabContainer") {
                shown.retain(|child| is_hosted(child) || of_game.contains(child));
            }
            waiting.extend(shown.into_iter().rev().map(|child| (child, context)));
        }
        let size = super::screen_size();
        Ok(UiSurvey { frame: crate::clock::frame(), viewport: vec![size.x, size.y], widgets })
    }
}

/// Applies a node that is not a widget to the context of its children.
fn pass_through(node: &Gd<Node>, context: &mut Context) {
    context.detached |= node.clone().try_cast::<CanvasItem>().is_err();
    if node.is_class("CanvasLayer") {
        context.layer = node.get("layer").try_to().unwrap_or_default();
    } else if let Some(parent) = node.get_parent().filter(|_| node.is_class("SubViewport")) {
        match parent.try_cast::<SubViewportContainer>() {
            Ok(frame) => {
                let shrink = if frame.is_stretch_enabled() { frame.get_stretch_shrink() as f32 } else { 1.0 };
                context.to_root =
                    context.to_root * frame.get_global_transform_with_canvas().scaled_local(Vector2::splat(shrink));
                context.hidden |= !frame.is_visible_in_tree();
                context.detached = false;
            }
            // The viewport is drawn to a texture, so its Controls have no position on the screen and cover nothing.
            Err(_) => context.to_root = Transform2D::IDENTITY.translated(Vector2::splat(f32::NAN)),
        }
    }
}

fn control_widget(control: &Gd<Control>, context: &mut Context) -> Widget {
    context.top_level |= control.is_set_as_top_level();
    context.detached |= control.is_set_as_top_level();
    let node = control.clone().upcast::<Node>();
    let rect =
        (context.to_root * control.get_global_transform_with_canvas()) * Rect2::new(Vector2::ZERO, control.get_size());
    let button = control.clone().try_cast::<BaseButton>().ok();
    let is_locked = || node.get("editable").try_to::<bool>().is_ok_and(|editable| !editable);
    let described = UiControl {
        text: visible_text(control),
        state: read_state(&node),
        text_cut_off: is_text_cut_off(control),
        focused: control.has_focus(),
        disabled: button.as_ref().map_or_else(is_locked, |button| button.is_disabled()),
        hidden: context.hidden || !control.is_visible_in_tree(),
        ..identified(&node, rect)
    };
    let filter = control.get_mouse_filter_with_override();
    let arranges = node.is_class("Container") || node.get_class() == "Control";
    Widget {
        takes_mouse: filter != MouseFilter::IGNORE,
        stops_mouse: filter == MouseFilter::STOP,
        clips: control.is_clipping_contents(),
        scrolls: node.is_class("ScrollContainer") || node.is_class("GraphEdit"),
        layout: arranges && described.state.is_empty() && (node.get_script().is_none() || !rect.has_area()),
        clickable: button.is_some()
            || ["Slider", "LineEdit", "TextEdit", "ItemList"].iter().any(|class| node.is_class(*class)),
        ..placed(described, context)
    }
}

fn window_widget(window: &Gd<Window>, stacked: &Array<Gd<Window>>, context: &mut Context) -> Widget {
    let node = window.clone().upcast::<Node>();
    // A native window has coordinates of its own.
    let corner = if window.is_embedded() { window.get_position().to_vector2() } else { Vector2::splat(f32::NAN) };
    *context = Context {
        window: stacked.find(window, None).map_or(0, |order| order as i32 + 1),
        hidden: !window.is_visible(),
        to_root: Transform2D::IDENTITY.translated(corner),
        detached: true,
        layer: 0,
        top_level: false,
        ..*context
    };
    let described = UiControl {
        text: masked(&window.atr(&window.get_title())),
        state: read_state(&node),
        hidden: context.hidden,
        ..identified(&node, Rect2::new(corner, window.get_size().to_vector2()))
    };
    let modal = window.is_exclusive() || node.is_class("Popup");
    Widget { takes_mouse: true, stops_mouse: true, clips: true, modal, ..placed(described, context) }
}

fn identified(node: &Gd<Node>, Rect2 { position, size }: Rect2) -> UiControl {
    let rect = if position.is_finite() { vec![position.x, position.y, size.x, size.y] } else { Vec::new() };
    UiControl { path: path_of(node), class: node.get_class().to_string(), rect, ..UiControl::default() }
}

fn placed(control: UiControl, context: &Context) -> Widget {
    let Context { widget: parent, window, layer, top_level, detached, wanted, .. } = *context;
    Widget { control: Some(control), parent, window, layer, top_level, detached, wanted, ..Widget::default() }
}

/// Gives the text as the player reads it: translated, without markup, and with a password hidden.
fn visible_text(control: &Gd<Control>) -> String {
    let text = match (control.clone().try_cast::<RichTextLabel>(), control.get("text").try_to::<GString>()) {
        (Ok(rich), _) => masked(&rich.get_parsed_text()),
        (_, Ok(text)) if control.get("secret").booleanize() => "*".repeat(text.len()),
        (_, Ok(text)) if control.is_class("LineEdit") || control.is_class("TextEdit") => masked(&text),
        (_, Ok(text)) => masked(&control.atr(&text)),
        _ => String::new(),
    };
    match text.chars().count().saturating_sub(LONGEST_TEXT) {
        0 => text,
        omitted => format!("{}<cut: {omitted} more characters>", text.chars().take(LONGEST_TEXT).collect::<String>()),
    }
}

/// Whether part of the text is not drawn. That needs a Control that is set to clip or trim its text.
fn is_text_cut_off(control: &Gd<Control>) -> bool {
    const SLACK: f32 = 1.0;
    let size = control.get_size();
    if let Ok(rich) = control.clone().try_cast::<RichTextLabel>() {
        return !rich.is_scroll_active() && rich.get_content_height() as f32 > size.y + SLACK;
    }
    let label = control.clone().try_cast::<Label>().ok();
    let has_all_shown = |label: &Gd<Label>| label.get_visible_ratio() >= 1.0 && !label.get_text().is_empty();
    if label.as_ref().is_some_and(|it| has_all_shown(it) && it.get_visible_line_count() < it.get_line_count()) {
        return true;
    }
    let trims = control.get("clip_text").booleanize() || control.get("text_overrun_behavior").booleanize();
    if label.is_none() && !control.is_class("Button") || !trims || control.get("autowrap_mode").booleanize() {
        return false;
    }
    let settings = label.and_then(|label| label.get_label_settings());
    let font = settings.as_ref().and_then(|it| it.get_font()).or_else(|| control.get_theme_font("font"));
    let font_size = settings.map_or_else(|| control.get_theme_font_size("font_size"), |it| it.get_font_size());
    let text = control.atr(&control.get("text").to_string());
    let width = font.map_or(0.0, |font| font.get_multiline_string_size_ex(&text).font_size(font_size).done().x);
    let margins = control.get_theme_stylebox("normal").map_or(0.0, |style| style.get_minimum_size().x);
    width + margins > size.x + SLACK
}

fn read_state(node: &Gd<Node>) -> Vec<Property> {
    let mut object = node.clone().upcast::<Object>();
    let rows = STATE.iter().filter(|(class, _)| node.is_class(*class));
    let mut state: Vec<_> = rows.flat_map(|(_, names)| facts(&object, names)).collect();
    if object.get("toggle_mode").booleanize() && !node.is_class("OptionButton") && !node.is_class("MenuButton") {
        state.push(fact("pressed", object.get("button_pressed")));
    }
    if !object.get("text").booleanize() {
        state.extend(facts(&object, &["placeholder_text", "tooltip_text"]));
    }
    let listing = [("get_item_count", "get_item_text"), ("get_tab_count", "get_tab_title")];
    let is_builtin = |method: &str| ClassDb::singleton().class_has_method(&StringName::from(&node.get_class()), method);
    if let Some((count, text)) = listing.iter().find(|(_, text)| is_builtin(text)) {
        let count = object.call(*count, &[]).try_to::<i64>().unwrap_or(0);
        let items: VarArray = (0..count.min(MOST_ITEMS)).map(|at| object.call(*text, &[at.to_variant()])).collect();
        state.push(fact("items", items));
        if count > MOST_ITEMS {
            state.push(fact("item_count", count));
        }
    }
    if node.is_class("ItemList") {
        state.push(fact("selected", object.call("get_selected_items", &[])));
    }
    state
}
