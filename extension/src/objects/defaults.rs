//! Reads the default values of a script's variables from its source. Godot knows them only in the editor, and making an
//! instance would run the game's code.

use godot::classes::Script;
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_gdscript::{Literal, Node as Code, Syntax};
use theatre_schema::variant::Kind;
use theatre_schema::variant_map::Entry;
use theatre_schema::{Tuple, Variant as Value, VariantMap};
use theatre_state::telling::is_blank;

use crate::game_scripts::{ClassSource, with_bases};

pub(super) enum DefaultValue {
    /// Code computes it.
    Unknown,
    /// It is null, false, zero or empty, as the variable's type has it.
    Blank,
    Given(Value),
}

impl DefaultValue {
    /// Gives `None` if the default is not known.
    pub(super) fn matches(&self, value: &Value) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Blank => Some(is_blank(value)),
            Self::Given(default) => Some(is_same(default, value)),
        }
    }
}

/// `variables` has the name and the type of each.
pub(super) fn of<'a>(
    script: &Gd<Script>,
    variables: impl Iterator<Item = (&'a str, VariantType)>,
) -> Vec<DefaultValue> {
    let sources: Vec<_> = with_bases(Some(script.clone())).filter_map(|script| ClassSource::of(&script)).collect();
    let classes: Vec<_> = sources.iter().filter_map(ClassSource::class).collect();
    let constants: Vec<_> = with_bases(Some(script.clone())).map(|it| it.get_script_constant_map()).collect();
    let constant = |name: &str| constants.iter().find_map(|constants| constants.get(&StringName::from(name)));
    let constructors = classes.iter().filter_map(|class| class.member("_init"));
    let constructed: Vec<_> = constructors.flat_map(Code::descendants).filter_map(Code::name).collect();
    let default = |(name, kind): (&str, VariantType)| {
        let declared = classes.iter().find_map(|class| class.member(name)?.as_variable());
        // A Color or a transform that is given no value is not all zeros.
        let starts_blank = !(VariantType::TRANSFORM2D.ord..=VariantType::COLOR.ord).contains(&kind.ord);
        match declared.filter(|_| !constructed.contains(&name)).map(|declared| declared.value) {
            Some(None) if starts_blank => DefaultValue::Blank,
            Some(Some(code)) if matches!(code.syntax(), Syntax::Member { name: "ZERO", .. }) => DefaultValue::Blank,
            Some(Some(code)) => {
                // GDScript converts the value to the variable's type, as it does a text to a Color.
                let is_tuple = (VariantType::VECTOR2.ord..=VariantType::COLOR.ord).contains(&kind.ord);
                let fits = |value: &Value| !is_tuple || matches!(value.kind, Some(Kind::Tuple(_)));
                evaluate(code, &constant).filter(fits).map_or(DefaultValue::Unknown, DefaultValue::Given)
            }
            _ => DefaultValue::Unknown,
        }
    };
    variables.map(default).collect()
}

/// Gives the value of code that consists of literals and of the script's own constants.
fn evaluate(code: Code, constant: &dyn Fn(&str) -> Option<Variant>) -> Option<Value> {
    let all = |parts: Vec<Code>| parts.into_iter().map(|part| evaluate(part, constant)).collect::<Option<Vec<_>>>();
    let kind = match code.without_parentheses().syntax() {
        Syntax::Literal(Literal::Null) => return Some(Value::default()),
        Syntax::Literal(Literal::Bool(flag)) => Kind::Boolean(flag),
        Syntax::Literal(Literal::Int(number)) => Kind::Integer(number),
        Syntax::Literal(Literal::Float(number)) => Kind::Real(number),
        Syntax::Literal(Literal::String(text)) => return Some(encode(&text.to_variant(), Limits::FULL)),
        Syntax::Unary { operator: "-", operand } => match evaluate(operand, constant)?.kind? {
            Kind::Integer(number) => Kind::Integer(number.wrapping_neg()),
            Kind::Real(number) => Kind::Real(-number),
            _ => return None,
        },
        Syntax::Name(name) => return Some(encode(&constant(name)?, Limits::FULL)),
        Syntax::Member { receiver, name } => {
            let Syntax::Name(enumeration) = receiver.syntax() else { return None };
            let values = constant(enumeration)?.try_to::<AnyDictionary>().ok()?;
            return Some(encode(&values.get(&name.to_variant())?, Limits::FULL));
        }
        Syntax::Array(items) => return all(items).map(Value::list),
        Syntax::Dictionary => {
            let entry = |entry: Code| {
                let [key, value] = all(entry.children().collect())?.try_into().ok()?;
                Some(Entry { key: Some(key), value: Some(value) })
            };
            Kind::Map(VariantMap { entries: code.without_parentheses().children().map(entry).collect::<Option<_>>()? })
        }
        Syntax::Call(call) if call.receiver.is_none() => {
            let mut numbers: Vec<_> = all(call.arguments)?.iter().map(Value::as_number).collect::<Option<_>>()?;
            match (call.name.trim_end_matches('i'), numbers.len()) {
                ("Color", 3) => numbers.push(1.0),
                ("Vector2", 2) | ("Vector3", 3) | ("Vector4" | "Rect2" | "Color", 4) => {}
                _ => return None,
            }
            Kind::Tuple(Tuple { r#type: call.name.into(), numbers })
        }
        _ => return None,
    };
    Some(kind.into())
}

/// Whether a value is the one that a script or a file declares. A file has single-precision numbers, sorts a
/// dictionary's keys, and names a resource by its path.
pub(super) fn is_same(declared: &Value, value: &Value) -> bool {
    let is_close = |a: f64, b: f64| a == b || (a - b).abs() <= a.abs() * 1e-6 || a.is_nan() && b.is_nan();
    let is_same_part =
        |a: &Option<Value>, b: &Option<Value>| a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| is_same(a, b));
    fn pairs<T>(a: &[T], b: &[T], test: impl Fn(&T, &T) -> bool) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| test(a, b))
    }
    match (&declared.kind, &value.kind) {
        (Some(Kind::Integer(a)), Some(Kind::Integer(b))) => a == b,
        (Some(Kind::Text(path)), Some(Kind::Object(object))) => *path == object.path,
        (Some(Kind::Tuple(a)), Some(Kind::Tuple(b))) => pairs(&a.numbers, &b.numbers, |a, b| is_close(*a, *b)),
        (Some(Kind::List(a)), Some(Kind::List(b))) => pairs(&a.items, &b.items, is_same),
        (Some(Kind::Map(a)), Some(Kind::Map(b))) => {
            let is_same_entry = |a: &Entry, b: &Entry| is_same_part(&a.key, &b.key) && is_same_part(&a.value, &b.value);
            pairs(&a.entries, &b.entries, |a, facing| {
                std::iter::once(facing).chain(&b.entries).any(|b| is_same_entry(a, b))
            })
        }
        _ => declared.as_number().zip(value.as_number()).map_or(declared == value, |(a, b)| is_close(a, b)),
    }
}
