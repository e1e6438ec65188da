//! Gives a stand-in from the extension as the receiver of each member that needs a window, the real pointer or the sound
//! card. `a.is_on_screen()` becomes `TheatreStandIn.of(a).is_on_screen()`.

use theatre_gdscript::{Node, Script, Syntax};

use super::wrapping::{
    class_list, is_in_inferred_initializer, is_plain_value_at_run_time, is_unused, wrap_keeping_type,
};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

/// The extension's class that makes stand-ins, in `extension/src/replay/stand_ins.rs`.
pub const STAND_IN_CLASS: &str = "TheatreStandIn";

#[rustfmt::skip]
const OF_SINGLETONS: &[(&str, &[&str])] = &[
    ("Input", &["mouse_mode", "get_mouse_mode", "set_mouse_mode", "warp_mouse"]),
    ("Engine", &["get_frames_drawn"]),
    ("RenderingServer", &["request_frame_drawn_callback"]),
    ("AudioServer", &["playback_speed_scale", "get_playback_speed_scale", "set_playback_speed_scale", "get_time_since_last_mix", "get_time_to_next_mix"]),
    ("DisplayServer", &["mouse_get_mode", "mouse_set_mode", "mouse_get_position", "warp_mouse"]),
    ("DisplayServer", &["window_get_size", "window_get_size_with_decorations", "window_set_size", "window_get_mode", "window_set_mode", "window_get_vsync_mode", "window_set_vsync_mode", "window_get_flag", "window_set_flag"]),
    ("DisplayServer", &["window_get_current_screen", "get_screen_count", "screen_get_size", "screen_get_usable_rect", "screen_get_refresh_rate"]),
];

const WINDOW: Member = Member::shared(&["Window"]);
/// This is the only property in `OF_OBJECTS`. The other members are methods.
const MODE: &str = "mode";

/// Each row has a member's classes, its name and its number of arguments.
const OF_OBJECTS: &[(Member, &str, usize)] = &[
    (Member::unique(&["VisibleOnScreenNotifier2D", "VisibleOnScreenNotifier3D"]), "is_on_screen", 0),
    (Member::unique(&["Texture2D"]), "get_image", 0),
    (Member::unique(&["Viewport"]), "get_mouse_position", 0),
    (Member::unique(&["CanvasItem"]), "get_global_mouse_position", 0),
    (Member::unique(&["CanvasItem"]), "get_local_mouse_position", 0),
    (Member::unique(&["Viewport", "Control"]), "warp_mouse", 1),
    (WINDOW, MODE, 0),
    (WINDOW, "get_mode", 0),
    (WINDOW, "set_mode", 1),
];

/// The methods of `Object` whose first argument names a member, as in `Input.set("mouse_mode", mode)`.
const BY_NAME: [&str; 6] = ["call", "callv", "call_deferred", "get", "set", "set_deferred"];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    OF_SINGLETONS.iter().flat_map(|(_, names)| names.iter().copied()).chain(OF_OBJECTS.iter().map(|(_, name, _)| *name))
}

/// Call this before the tape's pass, which may also wrap a receiver and must get the real one.
pub(crate) fn add(script: &Script, resolver: &Resolver, edits: &mut Edits) {
    for reference in script.nodes().filter(|node| node.is_reference()) {
        add_to(reference, resolver, edits);
    }
}

fn add_to(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    if singleton_of(reference).is_some_and(|singleton| resolver.is_on_global(reference, singleton)) {
        return replace_singleton(reference, edits);
    }
    let member = member_of(reference)?;
    let (name, receiver) = (reference.name()?, reference.receiver());
    match resolver.refers_to(reference, member) {
        Refers::No => return None,
        Refers::Yes => {}
        Refers::Maybe if member == WINDOW && is_engines_window(receiver?, resolver) => {}
        // The stand-in has no static type here, so the compiler must not have known the receiver's either.
        Refers::Maybe
            if is_in_inferred_initializer(reference) || member == WINDOW && !is_untyped(receiver?, resolver) =>
        {
            return None;
        }
        Refers::Maybe => return wrap_by_class(reference, member, edits),
    }
    // The tape's pass gives the other results their types.
    if name == "get_image" && !is_unused(reference) {
        wrap_keeping_type(reference, "(", edits);
    } else if member == WINDOW && name != "set_mode" && !is_unused(reference) && reference.written_by().is_none() {
        edits.wrap(reference.range(), "(", " as Window.Mode)");
    }
    wrap_receiver(reference, "of", "", edits)
}

/// Rewrites an agent's code, so that it sees what the game's scripts see. The result has fewer static types.
pub fn with_stand_ins(code: &Script) -> String {
    let mut edits = Edits::default();
    for reference in code.nodes().filter(|node| node.is_reference()) {
        match member_of(reference) {
            _ if singleton_of(reference).is_some() => replace_singleton(reference, &mut edits),
            member => member.and_then(|member| wrap_by_class(reference, member, &mut edits)),
        };
    }
    edits.apply(code.source())
}

/// The singleton that the reference's receiver is named like, if the member has a stand-in.
fn singleton_of(reference: Node) -> Option<&'static str> {
    let (receiver, call) =
        (reference.receiver()?.text(), reference.as_call().filter(|call| BY_NAME.contains(&call.name)));
    OF_SINGLETONS.iter().find(|(singleton, _)| *singleton == receiver)?;
    let name = match call {
        Some(call) => call.arguments.first()?.as_string()?,
        None => reference.name()?.into(),
    };
    let row = OF_SINGLETONS.iter().find(|(singleton, names)| *singleton == receiver && names.contains(&name.as_str()));
    row.map(|(singleton, _)| *singleton)
}

fn member_of(reference: Node) -> Option<Member> {
    let name = reference.name()?;
    let (member, _, count) = OF_OBJECTS.iter().find(|(_, known, _)| *known == name)?;
    let is_meant = match reference.as_call() {
        Some(call) => name != MODE && call.arguments.len() == *count,
        None => name == MODE && reference.receiver().is_some() && is_plain_value_at_run_time(reference),
    };
    is_meant.then_some(*member)
}

/// The index does not know what the engine's functions return, and these are the usual ways to the game's window.
fn is_engines_window(receiver: Node, resolver: &Resolver) -> bool {
    let is_on_tree = receiver.receiver().is_some_and(|it| it.as_call().is_some_and(|call| call.name == "get_tree"));
    resolver.index.definition(receiver).declaration().is_none()
        && match receiver.name() {
            Some("get_window") => true,
            Some("root" | "get_root") => is_on_tree,
            _ => false,
        }
}

fn is_untyped(receiver: Node, resolver: &Resolver) -> bool {
    let variable = resolver.index.definition(receiver).declaration().and_then(|it| it.as_variable());
    matches!(receiver.syntax(), Syntax::Name(_))
        && variable.is_some_and(|variable| variable.declared_type.is_none() && !variable.infers_type)
}

fn replace_singleton(reference: Node, edits: &mut Edits) -> Option<()> {
    edits.replace(reference.receiver()?.range(), format!("{STAND_IN_CLASS}.singletons()"));
    Some(())
}

fn wrap_by_class(reference: Node, member: Member, edits: &mut Edits) -> Option<()> {
    wrap_receiver(reference, "of_class", &format!(", {}", class_list(member)), edits)
}

fn wrap_receiver(reference: Node, function: &str, arguments: &str, edits: &mut Edits) -> Option<()> {
    let (opening, closing) = (format!("{STAND_IN_CLASS}.{function}("), format!("{arguments})"));
    match reference.receiver() {
        Some(receiver) => edits.wrap(receiver.range(), opening, closing),
        None => {
            let start = reference.range().start;
            edits.wrap(start..start + reference.name()?.len(), format!("{opening}self{closing}."), "");
        }
    }
    Some(())
}
