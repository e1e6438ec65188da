//! Sets properties, and checks that each took the value.

use godot::builtin::VariantOperator;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Property, Result, Variant as Value, did_you_mean};

use super::object::{is_inline, properties, take};
use super::{Class, Decoder, Target, name_in, on_disk, res_path, tuple, within};

/// Is told of each object before it changes, and may refuse.
pub type Guard<'a> = &'a mut dyn FnMut(&Gd<Object>) -> Result<()>;

impl Decoder<'_> {
    /// A name may lead on with colons, as `shape:radius` and `position:x` do. Returns a note on each
    /// value that the engine adjusted.
    pub fn assign(&self, object: &Gd<Object>, properties: &[Property], guard: Guard) -> Result<Vec<String>> {
        let mut waiting: Vec<_> = properties.iter().collect();
        if waiting.len() > 1 {
            // In the order that a scene is loaded in, as one property can limit the next.
            let names = property_names(object);
            waiting.sort_by_key(|property| match property.name.as_str() {
                "script" => 0,
                name => names.iter().position(|n| n == name).unwrap_or(names.len()),
            });
        }
        // One property can also bring others into being, as a shader does its parameters.
        let mut notes = Vec::new();
        loop {
            let (before, mut failure) = (waiting.len(), None);
            waiting.retain(|Property { name, value }| {
                let value = value.clone().unwrap_or_default();
                match self.set(object, name, &value, guard) {
                    Ok(note) => notes.extend(note.map(|kept| format!("{name} became {kept}."))),
                    Err(error) => {
                        failure.get_or_insert(within(name)(error));
                        return true;
                    }
                }
                false
            });
            match failure {
                None => return Ok(notes),
                Some(error) if waiting.len() == before => return Err(error),
                Some(_) => {}
            }
        }
    }

    /// Returns the value that the property has, if that is not the one given.
    fn set(&self, object: &Gd<Object>, path: &str, value: &Value, guard: Guard) -> Result<Option<Variant>> {
        // An atlas names a tile's properties as in `0:0/0/flip_h`.
        let split = path.split_once(':').filter(|_| !path.starts_with(|c: char| c.is_ascii_digit()));
        let (name, rest) = split.unwrap_or((path, ""));
        let is_unlisted = rest.is_empty() && has_open_properties(object) && Target::named(object, name).is_none();
        if is_unlisted {
            guard(object)?;
            if self.bring_into_being(object, name, value)? {
                return Ok(None);
            }
        }
        let mut target = property_target(object, name)?;
        if !rest.is_empty() {
            if let Ok(inner) = target.current.try_to::<Gd<Object>>() {
                guard(&inner)?;
                return self.set(&inner, rest, value, guard);
            }
            let part = object.get_indexed(path);
            if part.is_nil() {
                let message = format!("{name} is {}, which has no `{rest}`.", describe(&target.current));
                return Err(Error::invalid(message));
            }
            target = Target::of(part.get_type());
            target.current = part;
        }
        let wanted = match value.kind {
            // As the inspector's revert arrow does, for a shader parameter or a theme override.
            None if is_override(name) => Variant::nil(),
            _ if rest.is_empty() && holds_resources(object, &target) => self.decode(&with_files(value), &target)?,
            _ => self.decode(value, &target)?,
        };
        guard(object)?;
        match rest {
            "" => object.clone().set(name, &wanted),
            _ => object.clone().set_indexed(path, &wanted),
        }
        let kept = match rest {
            "" => object.get(name),
            _ => object.get_indexed(path),
        };
        if alike(&kept, &wanted) || wanted.is_nil() && is_override(name) {
            Ok(None)
        } else if alike(&kept, &target.current) {
            Err(Error::invalid(format!("Godot kept it at {}.", describe(&kept)))
                .suggest("It is read-only or out of range, or depends on another property."))
        } else if wanted.get_type() == VariantType::INT && wanted.try_to::<i32>().is_err() {
            Err(Error::invalid(format!("{wanted} is too large for it.")))
        } else {
            Ok(Some(kept))
        }
    }

    /// Has an object list a property by giving it a first value. True if that was the whole of `value`.
    fn bring_into_being(&self, object: &Gd<Object>, name: &str, value: &Value) -> Result<bool> {
        let mut fields = match &value.kind {
            Some(Kind::Map(map)) => properties(map),
            _ => Vec::new(),
        };
        let Some(Kind::Text(class)) = take(&mut fields, "type").and_then(|class| class.kind) else {
            object.clone().set(name, &self.decode(&with_files(value), &Target::any())?);
            return Ok(false);
        };
        // Attached before it is filled, since an atlas has its layers from its tile set.
        let resource = Class::create::<Resource>(&class, &["Resource"])?.upcast::<Object>();
        object.clone().set(name, &resource.to_variant());
        let is_taken = object.get(name) == resource.to_variant();
        if is_taken {
            self.fill(&resource, fields)?;
        }
        Ok(is_taken)
    }
}

/// These list a property, such as a theme's `Button/colors/font_color`, only once it has been set.
fn has_open_properties(object: &Gd<Object>) -> bool {
    ["Theme", "TileSet", "TileSetSource", "MeshLibrary", "AnimationMixer", "AnimationNode", "SceneReplicationConfig"]
        .iter()
        .any(|class| object.is_class(*class))
}

/// The engine keeps resources in plain lists and dictionaries, as `SpriteFrames.animations` does its textures.
fn holds_resources(object: &Gd<Object>, target: &Target) -> bool {
    [VariantType::ARRAY, VariantType::DICTIONARY].contains(&target.kind)
        && !target.usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE)
        && ["SpriteFrames", "AnimationLibrary", "AnimationMixer", "MeshLibrary"]
            .iter()
            .any(|class| object.is_class(*class))
}

/// `value` with each path of a file spelt as the resource in it.
fn with_files(value: &Value) -> Value {
    match value.kind.clone() {
        Some(Kind::Text(path))
            if res_path(&path).is_ok_and(|file| path.contains("://") || on_disk(&file).is_file()) =>
        {
            Value::text(format!("Resource(\"{path}\")"))
        }
        Some(Kind::List(list)) => Value::list(list.items.iter().map(with_files)),
        Some(Kind::Map(mut map)) if !is_inline(&map) => {
            map.entries.iter_mut().for_each(|entry| entry.value = entry.value.as_ref().map(with_files));
            Kind::Map(map).into()
        }
        _ => value.clone(),
    }
}

fn is_override(name: &str) -> bool {
    name.starts_with("shader_parameter/") || name.starts_with("theme_override_")
}

fn describe(value: &Variant) -> String {
    match value.is_nil() {
        true => "null".to_owned(),
        false => value.to_string().chars().take(80).collect(),
    }
}

fn property_names(object: &Gd<Object>) -> Vec<String> {
    let list = object.get_property_list();
    let real = list.iter_shared().filter(|info| !Target::from_info(info).is_heading());
    real.map(|info| name_in(&info)).collect()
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
            members.iter_shared().any(|info| name_in(&info) == name)
        });
        let names = property_names(object);
        let hint = match declared {
            true => Some("Only a variable with @export is stored in a file.".to_owned()),
            false => did_you_mean(name, names.iter().map(String::as_str)),
        };
        Error::invalid(format!("{} has no such property.", class.name()))
            .suggest(hint.unwrap_or("class_describe lists its properties.".to_owned()))
    })
}

/// Equal, but for the precision that the engine stores numbers in.
pub fn alike(a: &Variant, b: &Variant) -> bool {
    let numbers = |value: &Variant| match value.get_type() {
        VariantType::FLOAT | VariantType::INT => Some(vec![value.try_to_relaxed::<f64>().ok()?]),
        _ => tuple::numbers(value),
    };
    let close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-5 * a.abs().max(1.0) || a.is_nan() && b.is_nan();
    let equal = a.evaluate(b, VariantOperator::EQUAL);
    if equal.is_some_and(|equal| equal.booleanize()) || a.is_nil() && b.is_nil() {
        return true;
    }
    let whole = [a, b].iter().all(|v| v.get_type() == VariantType::INT);
    (numbers(a).zip(numbers(b))).is_some_and(|(a, b)| !whole && a.len() == b.len() && a.iter().zip(&b).all(close))
}
