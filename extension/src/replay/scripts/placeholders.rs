//! The empty resources that Theatre's loader returns in place of real ones.

use godot::classes::ClassDb;
use godot::prelude::*;

use crate::globals::Local;

/// A rewritten script preloads an address with this scheme, which tells the loader that its text has been parsed.
pub(super) const SCHEME: &str = "theatre://";

#[derive(Default)]
struct Placeholders {
    /// The class that the current load asks for.
    class: StringName,
    made: Vec<Gd<Resource>>,
}

/// The address that the script with this number preloads. A script that is only being checked has no number.
pub(super) fn address(number: Option<usize>) -> String {
    number.map_or(format!("{SCHEME}check"), |number| format!("{SCHEME}{number}"))
}

/// While `work` runs, each load on this thread gives an empty resource of the class that it asks for.
pub(super) fn with_placeholders<T>(work: impl FnOnce() -> T) -> T {
    Local::Placeholders.set(Placeholders::default());
    let result = work();
    for mut placeholder in Local::Placeholders.take::<Placeholders>().unwrap_or_default().made {
        placeholder.set_path("");
    }
    result
}

/// Notes the class that a load asks for, and returns whether that load will get a placeholder.
pub(super) fn expect_load(class: StringName) -> bool {
    Local::Placeholders.with(|it: &mut Placeholders| it.class = class).is_some()
}

pub(super) fn placeholder() -> Option<Gd<Resource>> {
    let (class, classes) = (Local::Placeholders.with(|it: &mut Placeholders| it.class.clone())?, ClassDb::singleton());
    let is_possible = classes.is_parent_class(&class, "Resource") && classes.can_instantiate(&class);
    let made = is_possible.then(|| classes.instantiate(&class).try_to().ok()).flatten();
    let placeholder = made.unwrap_or_else(Resource::new_gd);
    Local::Placeholders.with(|it: &mut Placeholders| it.made.push(placeholder.clone()));
    Some(placeholder)
}
