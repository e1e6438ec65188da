//! A Godot value as a message. It is bounded, since containers may be huge or hold themselves.

use godot::prelude::*;
use theatre_background::secrets;
use theatre_schema::variant::Kind;
use theatre_schema::variant_map::Entry;
use theatre_schema::{ObjectRef, Tuple, Variant as Value, VariantList, VariantMap};
use theatre_storage::spool::SECRET_MASK;

use crate::masking::masked_and_cut;
use crate::nodes::path_of;
use crate::object_ids;
use crate::script_classes::class_name;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most items that all containers in the value may have together.
    pub items: usize,
    pub depth: usize,
    pub characters: usize,
}

impl Limits {
    /// For what is read on every tick, or from many nodes.
    pub const BRIEF: Self = Self { items: 32, depth: 3, characters: 256 };
    /// For one value that was asked for.
    pub const FULL: Self = Self { items: 10_000, depth: 12, characters: 100_000 };
}

pub fn encode(value: &Variant, mut limits: Limits) -> Value {
    within(value, &mut limits, 0)
}

fn within(value: &Variant, limits: &mut Limits, depth: usize) -> Value {
    let kind = match value.get_type() {
        VariantType::NIL => return Value::default(),
        VariantType::BOOL => Kind::Boolean(value.to()),
        VariantType::INT => Kind::Integer(value.to()),
        VariantType::FLOAT => Kind::Real(value.to()),
        VariantType::OBJECT => Kind::Object(object(value)),
        VariantType::PACKED_BYTE_ARRAY if contains_secret(value) => Kind::Text(SECRET_MASK.into()),
        kind if is_container(kind) && depth >= limits.depth => Kind::Cut("nested too deep".into()),
        VariantType::DICTIONARY => Kind::Map(map(&value.to(), limits, depth)),
        kind if is_container(kind) => Kind::List(list(value, limits, depth)),
        _ => {
            tuple(value).map_or_else(|| Kind::Text(masked_and_cut(&value.stringify(), limits.characters)), Kind::Tuple)
        }
    };
    kind.into()
}

/// A game turns a password into bytes to send it or to hash it. A large buffer would cost too much to search.
fn contains_secret(bytes: &Variant) -> bool {
    const MOST_SEARCHED: usize = 4096;
    let has_one = |bytes: PackedByteArray| {
        let start = bytes.as_slice().get(..MOST_SEARCHED).unwrap_or(bytes.as_slice());
        secrets::masked(&String::from_utf8_lossy(start)).is_some()
    };
    secrets::any() && has_one(bytes.to())
}

fn is_container(kind: VariantType) -> bool {
    kind.ord() >= VariantType::DICTIONARY.ord()
}

fn list(value: &Variant, limits: &mut Limits, depth: usize) -> VariantList {
    let array = value.try_to::<AnyArray>().ok();
    let length = array.as_ref().map_or_else(|| value.call("size", &[]).to::<i64>() as usize, AnyArray::len);
    let get = StringName::from("get");
    let mut items = Vec::new();
    while items.len() < length && limits.items > 0 {
        limits.items -= 1;
        let item = match &array {
            Some(array) => array.get(items.len()).unwrap_or_default(),
            None => value.call(&get, &[(items.len() as i64).to_variant()]),
        };
        items.push(within(&item, limits, depth + 1));
    }
    if items.len() < length {
        items.push(Kind::Cut(format!("{} more items", length - items.len())).into());
    }
    VariantList { items }
}

fn map(dictionary: &AnyDictionary, limits: &mut Limits, depth: usize) -> VariantMap {
    let mut entries = Vec::new();
    for (key, value) in dictionary.iter_shared() {
        if limits.items == 0 {
            let cut_note = Kind::Cut(format!("{} more keys", dictionary.len().saturating_sub(entries.len())));
            entries.push(Entry { key: Some(Value::text("…")), value: Some(cut_note.into()) });
            break;
        }
        limits.items -= 1;
        let [key, value] = [key, value].map(|part| Some(within(&part, limits, depth + 1)));
        entries.push(Entry { key, value });
    }
    VariantMap { entries }
}

fn object(value: &Variant) -> ObjectRef {
    let alive = value.object_id_unchecked().and_then(|id| Gd::<Object>::try_from_instance_id(id).ok());
    let Some(object) = alive else {
        return ObjectRef { class: "freed".into(), ..ObjectRef::default() };
    };
    let object = match object.try_cast::<Node>() {
        Ok(node) => return ObjectRef { class: node.get_class().into(), path: path_of(&node), ..ObjectRef::default() },
        Err(other) => other,
    };
    let path = object.clone().try_cast::<Resource>().map_or(String::new(), |resource| resource.get_path().to_string());
    let is_asset = !path.is_empty() && object.get_script().is_none();
    let id = if is_asset { 0 } else { object_ids::id_of(object.instance_id()) };
    ObjectRef { class: class_name(&object), path, id, ..ObjectRef::default() }
}

fn tuple(value: &Variant) -> Option<Tuple> {
    fn of<T: FromGodot, N: Into<f64>, const LENGTH: usize>(
        value: &Variant,
        name: &str,
        numbers: impl Fn(T) -> [N; LENGTH],
    ) -> Option<Tuple> {
        Some(Tuple { r#type: name.into(), numbers: numbers(value.to()).map(Into::into).into() })
    }
    let flat = |[a, b, c]: [Vector3; 3]| [a.x, a.y, a.z, b.x, b.y, b.z, c.x, c.y, c.z];
    match value.get_type() {
        VariantType::VECTOR2 => of(value, "Vector2", |v: Vector2| v.to_array()),
        VariantType::VECTOR2I => of(value, "Vector2i", |v: Vector2i| v.to_array()),
        VariantType::VECTOR3 => of(value, "Vector3", |v: Vector3| v.to_array()),
        VariantType::VECTOR3I => of(value, "Vector3i", |v: Vector3i| v.to_array()),
        VariantType::VECTOR4 => of(value, "Vector4", |v: Vector4| v.to_array()),
        VariantType::VECTOR4I => of(value, "Vector4i", |v: Vector4i| v.to_array()),
        VariantType::RECT2 => of(value, "Rect2", |r: Rect2| [r.position.x, r.position.y, r.size.x, r.size.y]),
        VariantType::RECT2I => of(value, "Rect2i", |r: Rect2i| [r.position.x, r.position.y, r.size.x, r.size.y]),
        VariantType::PLANE => of(value, "Plane", |p: Plane| [p.normal.x, p.normal.y, p.normal.z, p.d]),
        VariantType::QUATERNION => of(value, "Quaternion", |q: Quaternion| [q.x, q.y, q.z, q.w]),
        VariantType::COLOR => of(value, "Color", |c: Color| [c.r, c.g, c.b, c.a]),
        VariantType::BASIS => of(value, "Basis", |b: Basis| flat(b.rows)),
        VariantType::AABB => of(value, "AABB", |Aabb { position: p, size: s }| [p.x, p.y, p.z, s.x, s.y, s.z]),
        VariantType::TRANSFORM2D => {
            of(value, "Transform2D", |Transform2D { a, b, origin }| [a.x, a.y, b.x, b.y, origin.x, origin.y])
        }
        VariantType::TRANSFORM3D => of(value, "Transform3D", |Transform3D { basis, origin }| -> [f32; 12] {
            std::array::from_fn(|i| if i < 9 { flat(basis.rows)[i] } else { origin.to_array()[i - 9] })
        }),
        VariantType::PROJECTION => of(value, "Projection", |p: Projection| -> [f32; 16] {
            std::array::from_fn(|i| p.cols[i / 4].to_array()[i % 4])
        }),
        _ => None,
    }
}
