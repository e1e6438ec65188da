//! Takes the calls by which threads affect each other through the extension, which records and repeats their order. Any
//! script may run on a thread, so this pass applies to all scripts of a project that has threads.

use theatre_gdscript::{Call, Node, Syntax};

use super::wrapping::{is_in_inferred_initializer, is_unused, one_line_copy};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

/// The extension's classes, in `extension/src/replay/threads/`.
pub(super) const THREADS_CLASS: &str = "TheatreThreads";
const POOL_CLASS: &str = "TheatreWorkerPool";
pub(super) const POOL: &str = "WorkerThreadPool";
pub(super) const THREAD: &[&str] = &["Thread"];

#[rustfmt::skip]
const POOL_METHODS: [&str; 9] = [
    "add_task", "is_task_completed", "wait_for_task_completion", "get_caller_task_id", "add_group_task",
    "is_group_task_completed", "get_group_processed_element_count", "wait_for_group_task_completion", "get_caller_group_id",
];
const DELAYS: [&str; 2] = ["delay_msec", "delay_usec"];
const LOADS: [&str; 2] = ["load", "load_threaded_get"];
/// In a script that inherits from one of these classes, `load` without a call means the class's own method.
#[rustfmt::skip]
const WITH_OWN_LOAD: Member = Member::shared(&[
    "ConfigFile", "Image", "CryptoKey", "X509Certificate", "CompressedTexture2D", "CompressedTexture3D", "CompressedTextureLayered",
]);
const DRAWS: [&str; 5] = ["randi", "randf", "randi_range", "randf_range", "randfn"];
const ARRAY_DRAWS: [&str; 2] = ["shuffle", "pick_random"];
#[rustfmt::skip]
const SENDING: [&str; 11] = [
    "call_deferred", "set_deferred", "queue_free", "emit", "emit_signal", "call_thread_safe", "set_thread_safe",
    "notify_thread_safe", "call_deferred_thread_group", "set_deferred_thread_group", "notify_deferred_thread_group",
];
/// Each row has a method, its class, and the extension's function that gives its result the right type.
const SYNCHRONIZING: [(&str, &[&str], Option<&str>); 7] = [
    ("start", THREAD, Some("as_error")),
    ("is_alive", THREAD, Some("as_bool")),
    ("wait_to_finish", THREAD, None),
    ("lock", &["Mutex"], None),
    ("try_lock", &["Mutex"], Some("as_bool")),
    ("wait", &["Semaphore"], None),
    ("try_wait", &["Semaphore"], Some("as_bool")),
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let methods = SYNCHRONIZING.into_iter().map(|(name, ..)| name);
    methods.chain(POOL_METHODS).chain(DELAYS).chain(DRAWS).chain(ARRAY_DRAWS).chain(SENDING).chain(LOADS)
}

/// Returns `None` if the reference is left as it is.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let (name, receiver) = (reference.name()?, reference.receiver());
    if POOL_METHODS.contains(&name) && resolver.is_on_global(reference, POOL) {
        replace_singleton(reference, POOL_CLASS, edits)?;
    } else if DELAYS.contains(&name) && resolver.is_on_global(reference, "OS") {
        replace_singleton(reference, THREADS_CLASS, edits)?;
    } else if LOADS.contains(&name) {
        let is_global =
            receiver.is_none() && name == LOADS[0] && resolver.index.definition(reference).declaration().is_none();
        // The rewritten code uses the name without calling it, and it would then mean a local variable of that name.
        let is_hidden = receiver.is_none()
            && (reference.visible_locals().any(|local| local.name() == Some(name))
                || resolver.refers_to(reference, WITH_OWN_LOAD) == Refers::Yes);
        reference
            .as_call()
            .filter(|_| is_global && !is_hidden || resolver.is_on_global(reference, "ResourceLoader"))?;
        edits.wrap(reference.range(), format!("{THREADS_CLASS}.as_resource({THREADS_CLASS}.loading("), ")");
        edits.replace(reference.name_token()?.range(), format!("{name}).call"));
    } else if DRAWS.contains(&name) {
        // The compiler prefers a global function even to the class's own method with that name.
        reference.as_call().filter(|_| receiver.is_none())?;
        edits.replace(reference.name_token()?.range(), format!("{THREADS_CLASS}.{name}"));
    } else if let Some((_, classes, conversion)) = SYNCHRONIZING.into_iter().find(|(method, ..)| *method == name) {
        add_synchronizing(reference, Member::shared(classes), conversion, resolver, edits)?;
    } else {
        add_sending_or_drawing(&reference.as_call()?, resolver, edits)?;
    }
    Some(())
}

/// A script can call the static functions of the extension's classes, but it cannot take one as a `Callable`.
fn replace_singleton(reference: Node, class: &str, edits: &mut Edits) -> Option<()> {
    let (receiver, name) = (reference.receiver()?.range(), reference.name_token()?);
    if reference.as_call().is_some() {
        edits.replace(receiver, class);
    } else {
        edits.replace(receiver, THREADS_CLASS);
        edits.replace(name.range(), format!("static_function(\"{class}\", \"{}\")", name.text));
    }
    Some(())
}

fn add_synchronizing(
    reference: Node,
    member: Member,
    conversion: Option<&str>,
    resolver: &Resolver,
    edits: &mut Edits,
) -> Option<()> {
    let refers = resolver.refers_to(reference, member);
    let Some(call) = reference.as_call() else {
        // The method is used as a Callable, as in `thread.wait_to_finish.call_deferred()`.
        let receiver = reference.receiver().filter(|_| refers != Refers::No && reference.written_by().is_none())?;
        (refers == Refers::Yes || reference.name() == Some("wait_to_finish")).then_some(())?;
        let dot = reference.tokens().rev().nth(1).filter(|token| token.text == ".")?;
        edits.wrap(receiver.range(), format!("{THREADS_CLASS}.synchronizing("), "");
        edits.replace(dot.range(), ", ");
        edits.replace(reference.name_token()?.range(), format!("&\"{}\")", reference.name()?));
        return Some(());
    };
    let fits = match (call.name, call.arguments.as_slice()) {
        ("start", [body] | [body, _]) => !matches!(body.syntax(), Syntax::Literal(_)),
        (name, arguments) => name != "start" && arguments.is_empty(),
    };
    let is_node = call.receiver.is_some_and(|it| matches!(it.syntax(), Syntax::GetNode(_)));
    (fits && (refers == Refers::Yes || refers == Refers::Maybe && !is_node && may_lose_types(&call))).then_some(())?;
    if let Some(conversion) = conversion.filter(|_| refers == Refers::Yes && !is_unused(reference)) {
        edits.wrap(reference.range(), format!("{THREADS_CLASS}.{conversion}("), ")");
    }
    call_through(&call, "synchronizing", edits)
}

fn add_sending_or_drawing(call: &Call, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let (index, is_draw) = (&resolver.index, ARRAY_DRAWS.contains(&call.name));
    let is_super = call.receiver.is_some_and(|it| it.syntax() == Syntax::Super);
    let is_named = if is_draw { call.arguments.is_empty() } else { SENDING.contains(&call.name) };
    (is_named && !is_super && index.definition(call.node).declaration().is_none()).then_some(())?;
    let is_engines = !resolver.is_declared(call.name);
    if is_draw || call.name == "emit" {
        let receiver_type = index.type_of(call.receiver?).and_then(|known| index.engine_type(known));
        let is_known = receiver_type == Some(if is_draw { "Array" } else { "Signal" });
        (is_known || receiver_type.is_none() && (is_engines || may_lose_types(call))).then_some(())?;
    } else {
        // `emit_signal` has a typed result.
        ((is_engines || may_lose_types(call)) && (call.name != "emit_signal" || is_unused(call.node))).then_some(())?;
    }
    let is_signal = resolver.receiver_class(call.node) == Some("Signal");
    let keeps_call = (is_engines || is_signal) && replace_receiver_on_task(call, resolver, edits).is_some();
    if keeps_call { Some(()) } else { call_through(call, if is_draw { "drawing" } else { "sending" }, edits) }
}

/// Gives a call another receiver only while a task runs it. The main thread keeps its own call, and so its speed and its
/// error messages. Returns `None` if the call has no such form.
fn replace_receiver_on_task(call: &Call, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let copy = match call.receiver {
        Some(receiver) if receiver.descendants().any(|it| it.as_call().is_some()) => return None,
        Some(receiver) => one_line_copy(receiver)?,
        None => "self".into(),
    };
    let mut condition = format!("{THREADS_CLASS}.is_on_task()");
    let on_task = match call.name {
        "queue_free" if call.receiver.is_some() => format!("freeing({copy})"),
        "emit" => {
            if resolver.receiver_class(call.node) != Some("Signal") {
                resolver.is_repeatable(call.receiver?).then_some(())?;
                condition += &format!(" and typeof({copy}) == TYPE_SIGNAL");
            }
            format!("emitting({copy})")
        }
        // The compiler counts `Signal(self, "name")` as a use of the signal, as it does the original call.
        "emit_signal" => {
            let name = call.arguments.first().filter(|name| matches!(name.syntax(), Syntax::Literal(_)))?;
            format!("emitting(Signal({copy}, {})).get_object()", one_line_copy(*name)?)
        }
        _ => return None,
    };
    let opening = format!("({THREADS_CLASS}.{on_task} if {condition} else ");
    match call.receiver {
        Some(receiver) => edits.wrap(receiver.range(), opening, ")"),
        None => edits.wrap(call.node.name_token()?.range(), format!("{opening}self)."), ""),
    }
    Some(())
}

/// Whether the call means the same through a `Callable`, even if it turns out to be a typed method of the game's.
fn may_lose_types(call: &Call) -> bool {
    let is_awaited = call.node.parent().is_some_and(|parent| matches!(parent.syntax(), Syntax::Await(_)));
    let has_container = call.arguments.iter().any(|it| matches!(it.syntax(), Syntax::Array(_) | Syntax::Dictionary));
    !is_awaited && !has_container && !is_in_inferred_initializer(call.node)
}

/// Turns `a.b(c)` into `TheatreThreads.function(a, &"b").call(c)`.
fn call_through(call: &Call, function: &str, edits: &mut Edits) -> Option<()> {
    let (opening, closing) = (format!("{THREADS_CLASS}.{function}("), format!(", &\"{}\")", call.name));
    let name = call.node.name_token()?.range();
    match call.receiver {
        Some(receiver) => {
            edits.wrap(receiver.range(), opening, closing);
            edits.replace(name, "call");
        }
        None => edits.replace(name, format!("{opening}{}{closing}.call", super::engine_work::own_receiver(call))),
    }
    Some(())
}
