//! Summarises the differing values of a folded entry.

use theatre_schema::variant::Kind;
use theatre_schema::{Property, Tuple, Variant};

/// Up to this many different values are listed. More are given as a range if they are numbers.
pub(super) const FEW: usize = 4;

/// Gives the first distinct values. It stops at `FEW` + 1, which shows that there are more than `FEW`.
pub(super) fn distinct<'a>(values: impl IntoIterator<Item = &'a Variant>) -> Vec<&'a Variant> {
    let mut found: Vec<&Variant> = Vec::new();
    for value in values {
        if found.len() > FEW {
            break;
        } else if !found.iter().any(|known| *known == value || is_nan(known) && is_nan(value)) {
            found.push(value);
        }
    }
    found
}

pub(super) fn is_nan(value: &Variant) -> bool {
    parts(value).is_some_and(|numbers| numbers.iter().any(|number| number.is_nan()))
}

pub(super) fn is_numeric(value: &Variant) -> bool {
    parts(value).is_some()
}

/// Summarises a few values as `list_values`, and many numbers or vectors as `min` and `max`.
pub(super) fn summarise(values: &[&Variant]) -> Variant {
    let few = distinct(values.iter().copied());
    match bounds(values).filter(|_| few.len() > FEW) {
        Some([min, max]) => {
            let has_nan =
                values.iter().any(|value| is_nan(value)).then(|| Property::new("nan", Variant::boolean(true)));
            Variant::map([Property::new("min", min), Property::new("max", max)].into_iter().chain(has_nan))
        }
        None => list_values(few.iter().copied().take(FEW).cloned(), few.len() > FEW),
    }
}

/// Lists the values, with an ellipsis at the end if there were more.
pub(super) fn list_values(values: impl Iterator<Item = Variant>, has_more: bool) -> Variant {
    Variant::map([Property::new("list_values", Variant::list(values.chain(has_more.then(|| Variant::text("…")))))])
}

/// Summarises the values that a property went through, unless its first and last values already show their range.
pub(super) fn intermediate_range(values: &[&Variant], ends: [&Variant; 2]) -> Option<Variant> {
    let is_shown_by_ends = match bounds(values) {
        Some(whole) => bounds(&ends) == Some(whole) && !values.iter().any(|value| is_nan(value)),
        None => ends.into_iter().any(has_parts) && ends[0] != ends[1],
    };
    (!is_shown_by_ends).then(|| summarise(values))
}

fn has_parts(value: &Variant) -> bool {
    match &value.kind {
        Some(Kind::Object(object)) => !object.members.is_empty(),
        kind => matches!(kind, Some(Kind::List(_) | Kind::Map(_))),
    }
}

fn parts(value: &Variant) -> Option<Vec<f64>> {
    match value.kind.as_ref()? {
        Kind::Integer(integer) => Some(vec![*integer as f64]),
        Kind::Real(real) => Some(vec![*real]),
        Kind::Tuple(tuple) => Some(tuple.numbers.clone()),
        _ => None,
    }
}

/// Gives the minimum and the maximum, of each component in the case of vectors. It gives `None` unless the values are
/// all numbers, or all vectors of one length.
fn bounds(values: &[&Variant]) -> Option<[Variant; 2]> {
    let mut least = parts(values.first()?)?;
    let mut most = least.clone();
    for value in values {
        let numbers = parts(value).filter(|numbers| numbers.len() == least.len())?;
        for (index, number) in numbers.into_iter().enumerate() {
            (least[index], most[index]) = (least[index].min(number), most[index].max(number));
        }
    }
    let are_integers = values.iter().all(|value| matches!(value.kind, Some(Kind::Integer(_))));
    Some([least, most].map(|numbers| match &values[0].kind {
        Some(Kind::Tuple(tuple)) => Kind::Tuple(Tuple { numbers, r#type: tuple.r#type.clone() }).into(),
        _ if are_integers => Kind::Integer(numbers[0] as i64).into(),
        _ => Kind::Real(numbers[0]).into(),
    }))
}
