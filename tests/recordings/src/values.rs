//! Godot values from Rust's literals.

use theatre_schema::variant::Kind;
use theatre_schema::{ObjectRef, Variant};

pub trait Literal {
    fn variant(self) -> Variant;
}

macro_rules! literals {
    ($($type:ty => |$value:ident| $variant:expr;)*) => {$(
        impl Literal for $type {
            fn variant(self) -> Variant {
                let $value = self;
                $variant.into()
            }
        }
    )*};
}

literals! {
    bool => |value| Kind::Boolean(value);
    i64 => |value| Kind::Integer(value);
    i32 => |value| Kind::Integer(value.into());
    f64 => |value| Kind::Real(value);
    &str => |value| Kind::Text(value.into());
}

impl Literal for Variant {
    fn variant(self) -> Variant {
        self
    }
}

/// A node or a resource, by its path.
pub fn object(class: &str, path: &str) -> Variant {
    Kind::Object(ObjectRef { class: class.into(), path: path.into(), ..ObjectRef::default() }).into()
}

/// An object that is not a node, by its id.
pub fn reference(id: i32, class: &str) -> Variant {
    Kind::Object(ObjectRef { id, class: class.into(), ..ObjectRef::default() }).into()
}
