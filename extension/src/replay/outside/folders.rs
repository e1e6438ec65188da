//! Logs and gives back what a `DirAccess` object finds. A copy of a folder lists its files in another order.

use std::collections::{HashMap, VecDeque};

use godot::classes::DirAccess;
use godot::prelude::*;

use super::{files, log};
use crate::globals::{Guard, SHARED};

/// The entries that `get_next` has yet to return, and the last one that it did. A folder's name ends with a slash.
#[derive(Default)]
struct Listing {
    coming: VecDeque<String>,
    current: String,
}

fn listings() -> Guard<HashMap<InstanceId, Listing>> {
    SHARED.folder_listings.lock()
}

/// Takes the real result of a method, and returns the one that the script gets.
pub(super) fn answer(folder: &Gd<DirAccess>, method: &str, arguments: &[Variant], real: Variant) -> Variant {
    let id = folder.instance_id();
    if let "get_next" | "current_is_dir" = method {
        let mut listings = listings();
        let Some(listing) = listings.get_mut(&id) else { return real };
        if method == "current_is_dir" {
            return listing.current.ends_with('/').to_variant();
        }
        listing.current = listing.coming.pop_front().unwrap_or_default();
        return listing.current.trim_end_matches('/').to_variant();
    }
    let typed = arguments.first().map(Variant::stringify).unwrap_or_default();
    let Some(place) = files::run_files().and_then(|it| it.places.find(&folder.get_current_dir(), &typed)) else {
        return real;
    };
    let [hidden, navigational] = [folder.get_include_hidden(), folder.get_include_navigational()].map(u8::from);
    let function = format!("DirAccess.{method} {hidden}{navigational}");
    if method != "list_dir_begin" {
        return files::answer(&function, &place, real);
    }
    let present = entries(folder);
    let listed =
        files::answer(&function, &place, present.to_variant()).try_to::<PackedStringArray>().unwrap_or_default();
    let mut listings = listings();
    listings.retain(|other, _| *other != id && other.lookup_validity());
    if log::is_replay() && listed != present {
        let coming = listed.as_slice().iter().map(GString::to_string).collect();
        listings.insert(id, Listing { coming, current: String::new() });
    }
    real
}

/// Lists the folder with another object, so that the game's own stays at its start.
fn entries(folder: &Gd<DirAccess>) -> PackedStringArray {
    let Some(mut other) = DirAccess::open(&folder.get_current_dir()) else { return PackedStringArray::new() };
    other.set_include_hidden(folder.get_include_hidden());
    other.set_include_navigational(folder.get_include_navigational());
    other.list_dir_begin();
    let next = || {
        let name = Some(other.get_next()).filter(|name| !name.is_empty())?;
        Some(if other.current_is_dir() { GString::from(&format!("{name}/")) } else { name })
    };
    std::iter::from_fn(next).collect()
}
