//! Has the extension make the calls that reach a server, a program or the environment. It records their results, and in
//! a replay gives them back without making the call.

use theatre_gdscript::{Node, Syntax};

use super::wrapping::{
    OUTSIDE_CLASS, RECORDER_CLASS, class_list, is_in_inferred_initializer, is_unused, one_line_copy,
};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};
use crate::sources::Owner::{self, Object, Singleton};

const REQUEST: &[&str] = &["HTTPRequest"];
const CLIENT: &[&str] = &["HTTPClient"];
const FOLDER: &[&str] = &["DirAccess"];
const PIPE: &[&str] = &["FileAccess"];
const VOID: &str = "";

/// Each row has an owner, a result type and the names. The type is the end of an `as_` function's name, or an enum.
#[rustfmt::skip]
const CALLS: &[(Owner, &str, &[&str])] = &[
    (Singleton("OS"), "int", &["execute", "create_process", "create_instance", "get_process_exit_code", "get_processor_count"]),
    (Singleton("OS"), "Error", &["kill"]),
    (Singleton("OS"), "dictionary", &["execute_with_pipe"]),
    (Singleton("OS"), "bool", &["is_process_running", "has_environment"]),
    (Singleton("OS"), "string", &["get_environment", "get_locale", "get_locale_language", "get_unique_id", "get_model_name", "get_processor_name", "get_distribution_name", "get_version", "get_version_alias", "get_system_dir", "read_string_from_stdin"]),
    (Singleton("OS"), "strings", &["get_cmdline_args", "get_system_fonts", "get_video_adapter_driver_info"]),
    (Singleton("OS"), "bytes", &["get_entropy", "read_buffer_from_stdin"]),
    (Singleton("IP"), "string", &["resolve_hostname"]),
    (Singleton("IP"), "strings", &["resolve_hostname_addresses", "get_local_addresses"]),
    (Object(Member::unique(&["Crypto"])), "bytes", &["generate_random_bytes"]),
    (Object(Member::unique(&["HTTPRequest", "HTTPClient"])), "Error", &["request", "request_raw"]),
    (Object(Member::unique(REQUEST)), VOID, &["cancel_request"]),
    (Object(Member::unique(REQUEST)), "int", &["get_downloaded_bytes", "get_body_size"]),
    (Object(Member::unique(REQUEST)), "HTTPClient.Status", &["get_http_client_status"]),
    (Object(Member::shared(CLIENT)), "Error", &["connect_to_host", "poll"]),
    (Object(Member::shared(CLIENT)), "HTTPClient.Status", &["get_status"]),
    (Object(Member::unique(CLIENT)), "bool", &["has_response", "is_response_chunked"]),
    (Object(Member::unique(CLIENT)), "int", &["get_response_code", "get_response_body_length"]),
    (Object(Member::unique(CLIENT)), "strings", &["get_response_headers"]),
    (Object(Member::unique(CLIENT)), "dictionary", &["get_response_headers_as_dictionary"]),
    (Object(Member::unique(CLIENT)), "bytes", &["read_response_body_chunk"]),
    (Object(Member::unique(FOLDER)), "Error", &["list_dir_begin"]),
    (Object(Member::shared(FOLDER)), "string", &["get_next"]),
    (Object(Member::unique(FOLDER)), "bool", &["current_is_dir", "dir_exists"]),
    (Object(Member::shared(FOLDER)), "bool", &["file_exists"]),
    (Object(Member::shared(FOLDER)), "strings", &["get_files", "get_directories"]),
    (Object(Member::shared(PIPE)), "string", &["get_line", "get_as_text", "get_pascal_string"]),
    (Object(Member::shared(PIPE)), "strings", &["get_csv_line"]),
    (Object(Member::shared(PIPE)), "bytes", &["get_buffer"]),
    (Object(Member::shared(PIPE)), "int", &["get_8", "get_16", "get_32", "get_64", "get_length"]),
    (Object(Member::shared(PIPE)), "float", &["get_half", "get_float", "get_double", "get_real"]),
    (Object(Member::shared(PIPE)), "bool", &["is_open", "eof_reached"]),
    (Object(Member::shared(PIPE)), "Error", &["get_error"]),
];

/// These go through the extension even if the script does not use their result.
#[rustfmt::skip]
const ACTIONS: &[&str] = &[
    "execute", "create_process", "create_instance", "execute_with_pipe", "kill", "resolve_hostname", "resolve_hostname_addresses",
    "request", "request_raw", "cancel_request", "connect_to_host", "read_response_body_chunk", "list_dir_begin", "get_next",
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    CALLS.iter().flat_map(|(_, _, names)| names.iter().copied())
}

/// Turns `a.b(c)` into `method(a, "b").call(c)`, which applies the call's guards too. Returns `None` if the reference
/// stays as it is.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let name = reference.name_token()?;
    let (owner, result, _) = CALLS.iter().find(|(_, _, names)| names.contains(&name.text))?;
    let (is_call, is_statement) = (reference.as_call().is_some(), is_unused(reference));
    if is_statement && !ACTIONS.contains(&name.text) || is_call && !is_statement && *result == VOID {
        return None;
    }
    let test = match *owner {
        Singleton(global) => resolver.is_on_global(reference, global).then_some(Test::None)?,
        Object(member) if is_call => test_of_receiver(reference, member, resolver)?,
        Object(member) => is_method_as_callable(reference, member, resolver).then_some(Test::None)?,
    };
    if is_call {
        keep_type(reference, result, test, edits);
    }
    let (opening, closing) = (format!("{OUTSIDE_CLASS}.method("), format!(", \"{}\")", name.text));
    // Binding no arguments gives the same Callable.
    let member = if is_call { "call" } else { "bindv([])" };
    match reference.receiver() {
        Some(receiver) => {
            edits.wrap(receiver.range(), opening, closing);
            edits.replace(name.range(), member);
        }
        None => edits.replace(name.range(), format!("{opening}self{closing}.{member}")),
    }
    Some(())
}

/// How the rewritten call keeps the type and the errors of the original.
enum Test {
    /// The receiver is certain to be the engine's.
    None,
    /// The original call is made if this condition is false. Its type also keeps an untyped value untyped.
    Condition(String),
    /// The receiver may be anything, so the result has no type.
    Untyped,
}

/// Returns `None` if the call is not the engine's, or cannot be rewritten.
fn test_of_receiver(call: Node, member: Member, resolver: &Resolver) -> Option<Test> {
    // A file needs the extension only if it is a program's pipe.
    if member.classes == PIPE && !resolver.is_called_anywhere("execute_with_pipe") {
        return None;
    }
    let refers = Some(resolver.refers_to(call, member)).filter(|refers| *refers != Refers::No)?;
    let Some(receiver) = call.receiver() else { return Some(Test::None) };
    let is_possible = || member.classes == PIPE || member.classes.iter().any(|it| resolver.is_called_anywhere(it));
    if refers == Refers::Maybe && member.is_name_shared && !is_possible() {
        return None;
    }
    let copy = one_line_copy(receiver).filter(|_| resolver.is_repeatable(receiver));
    // The original call would lack its guard, and its arguments would not be rewritten.
    let may_stay = call.name() != Some("connect_to_host") && call.children().all(|it| resolver.is_repeatable(it));
    Some(match (refers, copy) {
        _ if matches!(call.parent()?.syntax(), Syntax::Await(_)) => Test::Untyped,
        (Refers::Yes, Some(copy)) => Test::Condition(format!("is_instance_valid({copy})")),
        (Refers::Yes, None) => Test::Condition("true".into()),
        (_, Some(copy)) if may_stay && !is_unused(call) => {
            Test::Condition(format!("{RECORDER_CLASS}.has_class({copy}, {})", class_list(member)))
        }
        _ if is_in_inferred_initializer(call) => return None,
        _ => Test::Untyped,
    })
}

/// Whether a reference that is not a call is certain to be the method. A dictionary's key could have the same name.
fn is_method_as_callable(reference: Node, member: Member, resolver: &Resolver) -> bool {
    let is_of_node = reference.receiver().is_some_and(|it| matches!(it.syntax(), Syntax::GetNode(_)));
    let member = Member { is_name_shared: member.is_name_shared || !is_of_node, ..member };
    member.classes.contains(&REQUEST[0])
        && reference.receiver().is_some()
        && reference.written_by().is_none()
        && resolver.refers_to(reference, member) == Refers::Yes
}

fn keep_type(call: Node, result: &str, test: Test, edits: &mut Edits) {
    let original = match test {
        Test::Untyped => return,
        Test::Condition(condition) if result != VOID => {
            one_line_copy(call).map(|it| format!(" if {condition} else {it}"))
        }
        _ => None,
    };
    let (opening, closing) = match result {
        // A conditional expression whose value is not used is a warning, which a project may count as an error.
        _ if is_unused(call) => {
            return edits.wrap(call.range(), format!("{OUTSIDE_CLASS}.discard("), original.unwrap_or_default() + ")");
        }
        name if name.starts_with(char::is_uppercase) => (format!("({OUTSIDE_CLASS}.as_int("), format!(") as {name})")),
        name => (format!("{OUTSIDE_CLASS}.as_{name}("), ")".into()),
    };
    original.into_iter().for_each(|original| edits.wrap(call.range(), "(", original + ")"));
    edits.wrap(call.range(), opening, closing);
}
