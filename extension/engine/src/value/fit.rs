//! How the value that a property has kept compares with the one that it was given.

use godot::builtin::VariantOperator;
use godot::global::type_convert;
use godot::prelude::*;
use theatre_schema::Error;

use super::types::packed_element;
use super::{Class, tuple, within};

/// The longest list in which an item is searched for, in case the engine has sorted the list.
const MOST_REORDERED: usize = 256;
const DEEPEST: u32 = 16;
const LONGEST_DESCRIPTION: usize = 80;

/// The variants are ordered from best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// The engine may have added defaults, or turned a String into a StringName.
    Same,
    /// The engine kept another value of the same kind, as after clamping.
    Adjusted(Mismatch),
    /// The value was dropped, or became null or another type.
    Lost(Mismatch),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mismatch {
    /// The place inside the value, such as `[0][texture]`.
    pub(super) place: String,
    pub(super) wanted: String,
    /// `None` if it was dropped.
    pub(super) kept: Option<String>,
}

impl Mismatch {
    pub(super) fn error(&self, advice: &str) -> Error {
        let outcome = self.kept.as_ref().map_or("leave it out".to_owned(), |kept| format!("store {kept}"));
        let error = Error::invalid(format!("Given {}, Godot would {outcome}.", self.wanted)).suggest(advice);
        if self.place.is_empty() { error } else { within(&self.place)(error) }
    }

    pub(super) fn note(&self, property: &str) -> String {
        format!("{property}{} became {}.", self.place, self.kept.as_deref().unwrap_or_default())
    }
}

impl Fit {
    pub(super) fn of(wanted: &Variant, kept: &Variant) -> Self {
        fit(wanted, Some(kept), "", 0)
    }
}

fn fit(wanted: &Variant, kept: Option<&Variant>, place: &str, depth: u32) -> Fit {
    let mismatch = || Mismatch { place: place.into(), wanted: describe(wanted), kept: kept.map(describe) };
    let Some(kept) = kept else {
        return if wanted.is_nil() { Fit::Same } else { Fit::Lost(mismatch()) };
    };
    if depth > DEEPEST || alike(wanted, kept) {
        return Fit::Same;
    }
    if let (Some(wanted), Some(kept)) = (items(wanted), items(kept)) {
        let longer = if kept.len() > wanted.len() { Fit::Adjusted(mismatch()) } else { Fit::Same };
        return longer.max(fit_items(&wanted, &kept, place, depth));
    }
    if let (Ok(wanted), Ok(kept)) = (wanted.try_to::<AnyDictionary>(), kept.try_to::<AnyDictionary>()) {
        let entry = |(key, value): (Variant, Variant)| {
            fit(&value, kept.get(&key).as_ref(), &format!("{place}[{key}]"), depth + 1)
        };
        return wanted.iter_shared().map(entry).max().unwrap_or(Fit::Same);
    }
    match (family(wanted), family(kept)) {
        (VariantType::STRING, VariantType::STRING) if wanted.stringify() == kept.stringify() => Fit::Same,
        (VariantType::FLOAT, VariantType::FLOAT) if number(wanted) == number(kept) => Fit::Same,
        (one, other) if one == other || wanted.is_nil() => Fit::Adjusted(mismatch()),
        _ => Fit::Lost(mismatch()),
    }
}

/// Dictionaries may come back in another order, as a SpriteFrames' animations do.
fn fit_items(wanted: &[Variant], kept: &[Variant], place: &str, depth: u32) -> Fit {
    let item = |(index, item): (usize, &Variant)| {
        let against = |kept: Option<&Variant>| fit(item, kept, &format!("{place}[{index}]"), depth + 1);
        let in_place = against(kept.get(index));
        let may_move =
            item.get_type() == VariantType::DICTIONARY && (wanted.len()..=MOST_REORDERED).contains(&kept.len());
        if in_place == Fit::Same || !may_move {
            return in_place;
        }
        let name =
            |entry: &Variant| entry.try_to::<AnyDictionary>().ok()?.get(&"name".to_variant()).map(|it| it.stringify());
        let twin = kept.iter().find(|other| name(item).is_some() && name(other) == name(item));
        twin.map_or(in_place, |twin| against(Some(twin)))
    };
    wanted.iter().enumerate().map(item).max().unwrap_or(Fit::Same)
}

fn items(value: &Variant) -> Option<Vec<Variant>> {
    if value.get_type() != VariantType::ARRAY {
        packed_element(value.get_type())?;
    }
    Some(type_convert(value, VariantType::ARRAY.ord().into()).to::<AnyArray>().iter_shared().collect())
}

/// Maps the types that the engine converts between without loss of meaning to one type.
fn family(value: &Variant) -> VariantType {
    match value.get_type() {
        _ if value.is_nil() => VariantType::NIL,
        VariantType::BOOL | VariantType::INT => VariantType::FLOAT,
        VariantType::STRING_NAME | VariantType::NODE_PATH => VariantType::STRING,
        kind => kind,
    }
}

fn number(value: &Variant) -> f64 {
    type_convert(value, VariantType::FLOAT.ord().into()).to()
}

/// Whether two values are equal within the precision in which the engine stores numbers.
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

/// Describes a value for a message. An object is shown as its file or its class, since its id means nothing.
pub(super) fn describe(value: &Variant) -> String {
    shortened(spell(value, 3), LONGEST_DESCRIPTION)
}

/// The first `most` characters of the text, with an ellipsis if it has more.
pub fn shortened(text: String, most: usize) -> String {
    text.char_indices().nth(most).map(|(end, _)| format!("{}…", &text[..end])).unwrap_or(text)
}

fn spell(value: &Variant, depth: u32) -> String {
    const MOST_SPELT: usize = 30;
    let inner = |item: &Variant| if depth == 0 { "…".to_owned() } else { spell(item, depth - 1) };
    if value.is_nil() {
        "null".into()
    } else if let Ok(object) = value.try_to::<Gd<Object>>() {
        let file = object.clone().try_cast::<Resource>().ok().filter(|resource| !resource.is_built_in());
        file.map_or_else(|| format!("<{}>", Class::of(&object).name()), |file| file.get_path().to_string())
    } else if let Ok(array) = value.try_to::<AnyArray>() {
        format!("[{}]", array.iter_shared().take(MOST_SPELT).map(|item| inner(&item)).collect::<Vec<_>>().join(", "))
    } else if let Ok(map) = value.try_to::<AnyDictionary>() {
        let entries =
            map.iter_shared().take(MOST_SPELT).map(|(key, item)| format!("{}: {}", inner(&key), inner(&item)));
        format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
    } else if family(value) == VariantType::STRING {
        format!("\"{value}\"")
    } else {
        value.to_string()
    }
}
