//! Sets properties, and checks that each took the value.

use std::cell::RefCell;

use godot::classes::Engine;
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Property, Result, Variant as Value, did_you_mean};

use super::fit::{Fit, Mismatch, describe};
use super::graphs::{self, Part};
use super::inline::{properties, take, with_resources};
use super::items::{ContainerRules, Reached, is_container};
use super::{Class, Decoder, Target, alike, curves, entry_name, quirks, storage, within};

/// A callback that is called before each object changes, and may refuse the change.
pub type Guard<'a> = &'a mut dyn FnMut(&Gd<Object>) -> Result<()>;

/// A value that has been set, and where.
struct Assignment {
    holder: Gd<Object>,
    /// A property, or a part of one such as `position:x`.
    path: String,
    is_part: bool,
    wanted: Variant,
    /// The old value, if a file might not store the new one.
    unstored: Option<Variant>,
}

/// In an editor a value is set to be saved. In a game it has its effect at once.
fn is_for_a_file() -> bool {
    Engine::singleton().is_editor_hint()
}

impl Assignment {
    fn set(&self) {
        if is_for_a_file() && curves::set(&self.holder, &self.path, &self.wanted) {
            return;
        }
        graphs::clear_links(&self.holder, &self.path);
        if self.is_part {
            self.holder.clone().set_indexed(&self.path, &self.wanted);
        } else {
            self.holder.clone().set(&self.path, &self.wanted);
        }
    }

    /// The final check. A file must hold exactly what was asked for, except that null asks for the default.
    fn confirm(&self) -> Result<Option<Mismatch>> {
        let mismatch = self.check()?;
        if !is_for_a_file() {
            return Ok(mismatch);
        }
        if let Some(mismatch) = mismatch.as_ref().filter(|mismatch| mismatch.wanted != "null") {
            return Err(mismatch.error("Give a value that it keeps, or also set the property that limits this one."));
        }
        curves::check(&self.holder, &self.path)?;
        self.unstored.iter().try_for_each(|old| storage::check(&self.holder, &self.path, old))?;
        Ok(mismatch)
    }

    fn kept(&self) -> Variant {
        if self.is_part { self.holder.get_indexed(&self.path) } else { self.holder.get(&self.path) }
    }

    /// What the engine has adjusted, if anything. A value that it has lost is an error.
    fn check(&self) -> Result<Option<Mismatch>> {
        if self.wanted.is_nil() && quirks::is_override(&self.path) {
            return Ok(None);
        }
        match Fit::of(&self.wanted, &self.kept()) {
            Fit::Same => Ok(None),
            Fit::Adjusted(mismatch) => Ok(Some(mismatch)),
            Fit::Lost(mismatch) => Err(mismatch.error(
r#"Check its name and type: a read shows the form. A new resource is {"type": CLASS, PROPERTY: VALUE}."#,
)),
        }
    }
}

impl Decoder<'_> {
    /// Sets the properties. A name may be nested, as in `shape:radius` or `position:x`. If the engine adjusts a value
    /// at any depth, that is an error for a file and a note in a game.
    pub fn assign(&self, object: &Gd<Object>, properties: &[Property], guard: Guard) -> Result<Vec<String>> {
        let mut waiting = in_loading_order(object, properties);
        let (mut given, mut notes) = (Vec::new(), Vec::new());
        // Failed properties are retried, because one property can create others, as a shader does its parameters.
        while !waiting.is_empty() {
            let (before, mut failure) = (waiting.len(), None);
            waiting.retain(|Property { name, value }| {
                let inner = RefCell::new(Vec::new());
                let decoder = Decoder { note: &|note| inner.borrow_mut().push(note), ..*self };
                match decoder.set(object, name, &value.clone().unwrap_or_default(), guard) {
                    Ok(value) => given.extend(value.map(|value| (name, value))),
                    Err(error) => {
                        failure.get_or_insert(within(name)(error));
                        return true;
                    }
                }
                notes.extend(inner.take().iter().map(|note| format!("{name}:{note}")));
                false
            });
            if let Some(error) = failure.filter(|_| waiting.len() == before) {
                return Err(error);
            }
        }
        // The values are checked last, since a later property may have changed an earlier one.
        let is_refined = |name: &str| {
            properties.iter().any(|it| it.name.strip_prefix(name).is_some_and(|rest| rest.starts_with(':')))
        };
        for (name, value) in given.into_iter().filter(|(name, _)| !is_refined(name)) {
            notes.extend(value.confirm().map_err(within(name))?.map(|mismatch| mismatch.note(name)));
        }
        Ok(notes)
    }

    /// Returns what to check once all are set. A list is checked at once, since the next property may change it too.
    fn set(&self, object: &Gd<Object>, path: &str, value: &Value, guard: Guard) -> Result<Option<Assignment>> {
        // An atlas names a tile's properties as in `0:0/0/flip_h`.
        let split = path.split_once(':').filter(|_| !path.starts_with(|c: char| c.is_ascii_digit()));
        let (name, rest) = split.unwrap_or((path, ""));
        let is_part = !rest.is_empty();
        let given = |wanted| Assignment { holder: object.clone(), path: path.into(), is_part, wanted, unstored: None };
        if let Some(part) = Part::named(object, name).filter(|_| rest.is_empty()) {
            guard(object)?;
            let node = self.decode(value, &Target::object("AnimationNode"))?;
            return if node.is_nil() { part.remove() } else { part.replace(node) }.map(|()| None);
        }
        let mut was_unlisted = false;
        if rest.is_empty() && quirks::may_be_unlisted(object, name) && Target::named(object, name).is_none() {
            guard(object)?;
            if let Some(resource) = self.create_unlisted(object, name, value)? {
                return Ok(Some(given(resource)));
            }
            was_unlisted = true;
        }
        let mut target = property_target(object, name)?;
        if is_part {
            if let Ok(inner) = target.current.try_to::<Gd<Object>>() {
                // A game logs the action in its guard, and the value must have been decoded by then.
                if is_for_a_file() {
                    guard(&inner)?;
                }
                return self.set(&inner, rest, value, guard);
            }
            let part = object.get_indexed(path);
            // A running game may share a dictionary, so a value that is there is changed in place.
            let is_in_place = !part.is_nil() && value.kind.is_some() && !rest.contains(':') && !is_for_a_file();
            if is_container(&target.current) && !is_in_place {
                return self.set_inside(object, name, &target, rest, value, guard);
            }
            if part.is_nil() {
                let message = format!("{name} is {}, which has no `{rest}`.", describe(&target.current));
                return Err(Error::invalid(message));
            }
            target = Target::like(&part);
        }
        let mut given = given(match value.kind {
            None if quirks::is_override(name) => Variant::nil(),
            _ if rest.is_empty() && quirks::is_engine_container(name, &target) => {
                self.decode(&with_resources(value, quirks::holds_files(object)), &target)?
            }
            _ => self.decode(value, &target)?,
        });
        guard(object)?;
        if is_for_a_file() && rest.is_empty() {
            given.unstored = storage::watch(object, name, &target, || given.set());
        } else {
            given.set();
        }
        let kept = given.kept();
        let holds_items = [VariantType::ARRAY, VariantType::DICTIONARY].contains(&target.kind);
        let outcome = given.check();
        if matches!(outcome, Ok(None)) || outcome.is_err() && (holds_items || was_unlisted) {
            outcome.map(|_| Some(given))
        } else if alike(&kept, &target.current) && !holds_items {
            Err(Error::invalid(format!("Godot kept it at {}.", describe(&kept)))
                .suggest("It is read-only or out of range, or depends on another property."))
        } else if given.wanted.get_type() == VariantType::INT && given.wanted.try_to::<i32>().is_err() {
            Err(Error::invalid(format!("{} is too large for it.", given.wanted)))
        } else {
            outcome.map(|_| Some(given))
        }
    }

    fn set_inside(
        &self,
        object: &Gd<Object>,
        name: &str,
        target: &Target,
        path: &str,
        value: &Value,
        guard: Guard,
    ) -> Result<Option<Assignment>> {
        let rules = ContainerRules {
            is_engine_container: quirks::is_engine_container(name, target),
            holds_files: quirks::holds_files(object),
            stride: graphs::stride(object, name),
        };
        match self.reach(target, path, value, rules)? {
            Reached::Object(inner, rest) => self.set(&inner, rest, value, guard),
            Reached::Changed(wanted) => {
                let given =
                    Assignment { holder: object.clone(), path: name.into(), is_part: false, wanted, unstored: None };
                guard(object)?;
                given.set();
                if let Some(mismatch) = given.confirm()? {
                    (self.note)(mismatch.note(name));
                }
                Ok(None)
            }
        }
    }

    /// Makes an object list a property by giving it a first value. Returns that value if nothing is left to set.
    fn create_unlisted(&self, object: &Gd<Object>, name: &str, value: &Value) -> Result<Option<Variant>> {
        let mut fields = match &value.kind {
            Some(Kind::Map(map)) => properties(map),
            _ => Vec::new(),
        };
        let Some(Kind::Text(class)) = take(&mut fields, "type").and_then(|class| class.kind) else {
            let first = self.decode(&with_resources(value, true), &quirks::unlisted_target(object, name))?;
            object.clone().set(name, &first);
            return Ok(None);
        };
        // The resource is attached before it is filled, since an atlas gets its layers from its tile set.
        let resource = Class::create::<Resource>(&class, &["Resource"])?.upcast::<Object>();
        object.clone().set(name, &resource.to_variant());
        if object.get(name) != resource.to_variant() {
            return Ok(None);
        }
        self.fill(&resource, fields)?;
        Ok(Some(resource.to_variant()))
    }
}

/// Sorts the properties in the order in which a scene loads them, since one property can limit the next.
fn in_loading_order<'a>(object: &Gd<Object>, properties: &'a [Property]) -> Vec<&'a Property> {
    let mut ordered: Vec<_> = properties.iter().collect();
    if ordered.len() > 1 {
        let names = property_names(object);
        ordered.sort_by_cached_key(|property| match property.name.as_str() {
            "script" => 0,
            name if name.split(':').any(quirks::comes_last) => usize::MAX,
            name => names.iter().position(|n| n == name).unwrap_or(names.len()),
        });
    }
    ordered
}

fn property_names(object: &Gd<Object>) -> Vec<String> {
    let list = object.get_property_list();
    let real = list.iter_shared().filter(|info| !Target::from_info(info).is_heading());
    real.map(|info| entry_name(&info)).collect()
}

/// What the property `name` of `object` takes, or an error with the nearest names.
fn property_target(object: &Gd<Object>, name: &str) -> Result<Target> {
    if name.starts_with("metadata/") {
        return Ok(Target::any());
    }
    Target::named(object, name).ok_or_else(|| {
        let class = Class::of(object);
        let declared = class.scripts().any(|script| {
            let members = script.get_script_property_list();
            members.iter_shared().any(|info| entry_name(&info) == name)
        });
        let names = property_names(object);
        let hint = if declared {
            Some("Only a variable with @export is stored in a file.".to_owned())
        } else {
            did_you_mean(name, names.iter().map(String::as_str))
        };
        Error::invalid(format!("{} has no such property.", class.name()))
            .suggest(hint.unwrap_or("class_describe lists its properties.".to_owned()))
    })
}
