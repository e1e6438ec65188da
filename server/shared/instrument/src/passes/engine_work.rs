//! Sends the calls that start or observe work on the engine's own threads through the extension: threaded loads,
//! navigation bakes and updates, and noise textures. The classes are in `extension/src/replay/engine_work/`.

use theatre_gdscript::{Call, Node, Script, Syntax};

use super::wrapping::{is_in_inferred_initializer, one_line_copy, wrap_keeping_type};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

const REGIONS: &[&str] = &["NavigationRegion2D", "NavigationRegion3D"];
const SERVERS: &[&str] = &["NavigationServer2D", "NavigationServer3D"];
const NOISE_TEXTURES: Member = Member::shared(&["NoiseTexture2D", "NoiseTexture3D"]);

const REGION_METHODS: [&str; 3] = ["bake_navigation_mesh", "bake_navigation_polygon", "is_baking"];
const SERVER_METHODS: [&str; 3] = ["is_baking_navigation_mesh", "is_baking_navigation_polygon", "map_force_update"];
const ASYNC_BAKE: &str = "bake_from_source_geometry_data_async";
const CONNECTION_METHODS: [&str; 3] = ["connect", "disconnect", "is_connected"];

/// A script that has none of these words needs no edit. The servers are listed in place of `set_active`, which is too
/// common a name.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let others = [ASYNC_BAKE, "load_threaded_request", "load_threaded_get_status", "changed", "get_image"];
    REGION_METHODS.into_iter().chain(SERVER_METHODS).chain(SERVERS.iter().copied()).chain(others)
}

/// Returns whether it has changed anything. Run it after the tape's pass, whose wrapping belongs outside.
pub(crate) fn add(script: &Script, resolver: &Resolver, edits: &mut Edits) -> bool {
    let references = script.nodes().filter(|node| node.is_reference());
    references.filter_map(|reference| add_to_reference(reference, resolver, edits)).count() > 0
}

fn add_to_reference(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let (name, call) = (reference.name()?, reference.as_call());
    match (name, call) {
        _ if REGION_METHODS.contains(&name) => use_stand_in(reference, Member::unique(REGIONS), resolver, edits),
        _ if SERVER_METHODS.contains(&name) => use_stand_in(reference, Member::unique(SERVERS), resolver, edits),
        ("changed", None) => relay_signal(reference, resolver, edits),
        (_, Some(call)) => add_to_call(&call, resolver, edits),
        _ => None,
    }
}

fn add_to_call(call: &Call, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let is_on = |global: &str| resolver.is_on_global(call.node, global);
    match (call.name, call.arguments.as_slice()) {
        ("load_threaded_request", [path, ..]) if is_on("ResourceLoader") => {
            edits.wrap(path.range(), "TheatreLoads.requested(", ")");
        }
        ("load_threaded_get_status", arguments @ ([_] | [_, _])) if is_on("ResourceLoader") => {
            let function = if arguments.len() == 1 { "status" } else { "status_and_progress" };
            edits.replace(call.receiver?.range(), "TheatreLoads");
            edits.replace(call.node.name_token()?.range(), function);
        }
        (ASYNC_BAKE, arguments @ ([_, _] | [_, _, _])) => {
            let member = Member::unique(SERVERS);
            // The extension's method cannot have a default Callable, so the third argument is added. That would break a
            // method of the game with the same name, so the receiver must be certain.
            (arguments.len() == 3 || resolver.refers_to(call.node, member) == Refers::Yes).then_some(())?;
            use_stand_in(call.node, member, resolver, edits)?;
            if let [mesh, geometry] = arguments {
                edits.wrap(mesh.range().start..geometry.range().end, "", ", Callable()");
            }
        }
        ("set_active", [_]) if SERVERS.iter().any(|server| is_on(server)) => {
            wrap_receiver(call.node, "TheatreNavigation.of", edits)?;
        }
        _ if names_region_method(call) => {
            (resolver.refers_to(call.node, Member::shared(REGIONS)) != Refers::No).then_some(())?;
            // A receiver of unknown type may also be a Callable.
            let is_object = call
                .receiver
                .is_none_or(|it| matches!(it.syntax(), Syntax::GetNode(_)) || resolver.index.type_of(it).is_some());
            let function = if is_object { "TheatreNavigation.of_object" } else { "TheatreNavigation.of_any" };
            wrap_receiver(call.node, function, edits)?;
        }
        (name, [signal, _, ..]) if CONNECTION_METHODS.contains(&name) && names_one_of(signal, &["changed"]) => {
            (resolver.refers_to(call.node, NOISE_TEXTURES) != Refers::No).then_some(())?;
            wrap_receiver(call.node, "TheatreNoise.emitter", edits)?;
        }
        ("get_image", []) => {
            let is_textures = resolver.refers_to(call.node, Member::unique(&["Texture2D"])) == Refers::Yes;
            let may_be_noise = resolver.refers_to(call.node, NOISE_TEXTURES) != Refers::No;
            let texture = call.receiver.filter(|it| is_textures && may_be_noise && resolver.is_repeatable(*it))?;
            wrap_keeping_type(call.node, &format!("TheatreNoise.image({}, ", one_line_copy(texture)?), edits);
        }
        _ => return None,
    }
    Some(())
}

fn names_one_of(argument: &Node, names: &[&str]) -> bool {
    argument.as_string().is_some_and(|it| names.contains(&&*it))
}

fn names_region_method(call: &Call) -> bool {
    matches!(call.name, "call" | "call_deferred" | "callv")
        && call.arguments.first().is_some_and(|method| names_one_of(method, &REGION_METHODS))
}

/// What another pass must write in place of a call's unwritten `self`.
pub(super) fn own_receiver(call: &Call) -> &'static str {
    if names_region_method(call) { "TheatreNavigation.of_object(self)" } else { "self" }
}

/// Makes the reference mean the same method of the receiver's stand-in, whether it is called or used as a Callable.
fn use_stand_in(reference: Node, member: Member, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let needs_type = reference.as_call().is_some() && is_in_inferred_initializer(reference);
    let function = match resolver.refers_to(reference, Member::shared(member.classes)) {
        Refers::No => return None,
        Refers::Yes => "TheatreNavigation.of",
        // The compiler may know a type that the resolver does not, and `:=` then needs it.
        Refers::Maybe if needs_type && resolver.refers_to(reference, member) == Refers::Yes => "TheatreNavigation.of",
        Refers::Maybe => "TheatreNavigation.of_any",
    };
    reference.written_by().is_none().then_some(())?;
    wrap_receiver(reference, function, edits)
}

/// Passes the reference's receiver, which may be an unwritten `self`, through a function.
fn wrap_receiver(reference: Node, function: &str, edits: &mut Edits) -> Option<()> {
    match reference.receiver() {
        Some(receiver) if receiver.syntax() == Syntax::Super => return None,
        Some(receiver) => edits.wrap(receiver.range(), format!("{function}("), ")"),
        // Another pass has written the receiver out.
        None if edits.is_replaced(&reference.name_token()?.range()) => {}
        None => edits.wrap(reference.name_token()?.range(), format!("{function}(self)."), ""),
    }
    Some(())
}

/// Only listening goes through the relay, because the engine's own listeners need what a script emits.
fn relay_signal(signal: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let parent = signal.parent()?;
    let is_awaited = matches!(parent.syntax(), Syntax::Await(_));
    let is_connected =
        parent.as_call().is_some_and(|call| call.receiver == Some(signal) && CONNECTION_METHODS.contains(&call.name));
    if !(is_awaited || is_connected) || resolver.refers_to(signal, NOISE_TEXTURES) == Refers::No {
        return None;
    }
    if is_awaited {
        edits.wrap(signal.range(), "TheatreNoise.awaited(", ")");
    } else {
        wrap_keeping_type(signal, "TheatreNoise.relayed(", edits);
    }
    Some(())
}
