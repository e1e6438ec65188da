//! Passes the path of each call that reads or writes a file through the extension. That keeps what is read, and in a
//! replay puts it back just before the call.

use theatre_gdscript::{Call, Node, Syntax};

use super::wrapping::{OUTSIDE_CLASS, class_list, may_run_twice, one_line_copy};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

// What a call does with a path. The first three have the values of `FileAccess.ModeFlags`.
pub const READ: u32 = 1;
pub const WRITE: u32 = 2;
pub const READ_WRITE: u32 = 3;
/// The call loads a resource.
pub const LOAD: u32 = 8;
pub const OPEN_FOLDER: u32 = 16;
pub const MAKE_FOLDER: u32 = 32;
/// These two are added to what a removal or a renaming does with the path, and only name the action.
pub const REMOVE: u32 = 64;
pub const RENAME: u32 = 128;
/// The call's second argument says which of the first three it is.
const BY_MODE: u32 = 0;

/// A row has classes, their functions, and for each argument that is a path its index and what the call does with it.
type Row = (&'static [&'static str], &'static [&'static str], &'static [(usize, u32)]);

#[rustfmt::skip]
const STATIC_CALLS: &[Row] = &[
    (&["FileAccess"], &["open", "open_compressed", "open_encrypted", "open_encrypted_with_pass"], &[(0, BY_MODE)]),
    (&["FileAccess"], &["get_file_as_bytes", "get_file_as_string", "get_md5", "get_sha256"], &[(0, READ)]),
    (&["Image", "AudioStreamMP3", "AudioStreamOggVorbis", "AudioStreamWAV"], &["load_from_file"], &[(0, READ)]),
    (&["ProjectSettings"], &["load_resource_pack"], &[(0, READ)]),
    (&["ProjectSettings"], &["save_custom"], &[(0, WRITE)]),
    (&["ResourceLoader"], &["load"], &[(0, LOAD)]),
    (&["ResourceSaver"], &["save"], &[(1, WRITE)]),
    (&["DirAccess"], &["open"], &[(0, OPEN_FOLDER)]),
    (&["DirAccess"], &["make_dir_absolute", "make_dir_recursive_absolute"], &[(0, MAKE_FOLDER)]),
    (&["DirAccess"], &["remove_absolute"], &[(0, WRITE | REMOVE)]),
    (&["DirAccess"], &["rename_absolute"], &[(0, READ_WRITE | RENAME), (1, WRITE)]),
    (&["DirAccess"], &["copy_absolute"], &[(0, READ), (1, WRITE)]),
];

#[rustfmt::skip]
const METHODS: &[Row] = &[
    (&["ConfigFile", "Image", "CryptoKey", "X509Certificate"], &["load"], &[(0, READ)]),
    (&["ConfigFile"], &["load_encrypted", "load_encrypted_pass"], &[(0, READ)]),
    (&["ConfigFile", "CryptoKey", "X509Certificate"], &["save"], &[(0, WRITE)]),
    (&["ConfigFile"], &["save_encrypted", "save_encrypted_pass"], &[(0, WRITE)]),
    (&["Image"], &["save_png", "save_jpg", "save_webp", "save_exr", "save_dds"], &[(0, WRITE)]),
    (&["AudioStreamWAV"], &["save_to_wav"], &[(0, WRITE)]),
    (&["XMLParser", "ZIPReader"], &["open"], &[(0, READ)]),
    (&["ZIPPacker"], &["open"], &[(0, WRITE)]),
    (&["PCKPacker"], &["pck_start"], &[(0, WRITE)]),
    (&["FontFile"], &["load_dynamic_font", "load_bitmap_font"], &[(0, READ)]),
    (&["GLTFDocument"], &["append_from_file"], &[(0, READ)]),
    (&["DirAccess"], &["change_dir"], &[(0, OPEN_FOLDER)]),
    (&["DirAccess"], &["make_dir", "make_dir_recursive"], &[(0, MAKE_FOLDER)]),
    (&["DirAccess"], &["remove"], &[(0, WRITE | REMOVE)]),
    (&["DirAccess"], &["rename"], &[(0, READ_WRITE | RENAME), (1, WRITE)]),
    (&["DirAccess"], &["copy"], &[(0, READ), (1, WRITE)]),
];

/// Each row has a class, a result type and the static functions that ask about a path.
#[rustfmt::skip]
const QUERIES: &[(&str, &str, &[&str])] = &[
    ("FileAccess", "bool", &["file_exists", "get_hidden_attribute", "get_read_only_attribute"]),
    ("FileAccess", "int", &["get_modified_time", "get_access_time", "get_size"]),
    ("DirAccess", "bool", &["dir_exists_absolute"]),
    ("DirAccess", "strings", &["get_files_at", "get_directories_at"]),
    ("ResourceLoader", "bool", &["exists"]),
];

/// Other classes of the engine also have methods with these names.
const SHARED_NAMES: [&str; 6] = ["load", "save", "open", "remove", "rename", "copy"];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let rows = STATIC_CALLS.iter().chain(METHODS).map(|row| row.1);
    rows.chain(QUERIES.iter().map(|row| row.2)).flatten().copied()
}

/// Returns `None` if the reference is no call with a path.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let call = reference.as_call()?;
    let is_static = |class: &&str| resolver.is_on_global(reference, class);
    if let Some((class, result, _)) = QUERIES.iter().find(|row| row.2.contains(&call.name) && is_static(&row.0)) {
        let opening = format!("{OUTSIDE_CLASS}.ask(\"{class}.{}\", ", call.name);
        edits.wrap(call.arguments.first()?.range(), opening, ")");
        edits.wrap(reference.range(), format!("{OUTSIDE_CLASS}.as_{result}({OUTSIDE_CLASS}.answer("), "))");
        return Some(());
    }
    // The compiler prefers the global `load` even to the class's own method with that name.
    let global = (call.receiver.is_none() && call.name == "load").then_some(&[(0, LOAD)][..]);
    let static_call = || STATIC_CALLS.iter().find(|row| row.1.contains(&call.name) && row.0.iter().any(is_static));
    if let Some(paths) = global.or_else(|| Some(static_call()?.2)) {
        return wrap_paths(&call, paths, &format!("{OUTSIDE_CLASS}.path(null, "), resolver, edits);
    }
    let rows = METHODS.iter().filter(|row| row.1.contains(&call.name));
    rows.filter_map(|row| wrap_method(&call, row, resolver, edits)).reduce(|(), ()| ())
}

fn wrap_method(call: &Call, (classes, _, paths): &Row, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let member = Member { classes, is_name_shared: SHARED_NAMES.contains(&call.name) };
    let receiver = || {
        let receiver = call.receiver?;
        let has_no_effect = |node: Node| may_run_twice(node, resolver) && !resolver.may_run_getter(node);
        receiver.descendants().all(has_no_effect).then(|| one_line_copy(receiver))?
    };
    let opening = match resolver.refers_to(call.node, member) {
        // A relative path starts from the receiver's folder.
        Refers::Yes if *classes == ["DirAccess"] => format!("{OUTSIDE_CLASS}.path({}, ", receiver()?),
        Refers::Yes => format!("{OUTSIDE_CLASS}.path(null, "),
        Refers::Maybe if classes.iter().any(|class| resolver.is_called_anywhere(class)) => {
            format!("{OUTSIDE_CLASS}.path_if_of_class({}, {}, ", receiver()?, class_list(member))
        }
        _ => return None,
    };
    wrap_paths(call, paths, &opening, resolver, edits)
}

/// Returns `None` if the call has no argument to wrap.
fn wrap_paths(
    call: &Call,
    paths: &[(usize, u32)],
    opening: &str,
    resolver: &Resolver,
    edits: &mut Edits,
) -> Option<()> {
    let wrap = |&(place, access): &(usize, u32)| {
        let path = *call.arguments.get(place)?;
        // The store keeps the project's resources anyway, and a script that needs no change starts sooner.
        let is_of_project = |path: String| {
            !path.starts_with("user://") && !path.starts_with('/') && !path.contains(":/")
                || path.starts_with("res://")
                || path.starts_with("uid://")
        };
        if matches!(path.syntax(), Syntax::Array(_) | Syntax::Dictionary | Syntax::Function(_))
            || access == LOAD && resolver.index.constant_string(path).is_some_and(is_of_project)
        {
            return None;
        }
        let mode = || one_line_copy(*call.arguments.get(1).filter(|mode| resolver.is_repeatable(**mode))?);
        let access = if access == BY_MODE { mode().unwrap_or(READ_WRITE.to_string()) } else { access.to_string() };
        edits.wrap(path.range(), format!("{opening}{access}, "), ")");
        Some(())
    };
    paths.iter().filter_map(wrap).reduce(|(), ()| ())
}
