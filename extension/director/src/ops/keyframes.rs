//! The keys of an animation's track.

use godot::classes::animation::TrackType;
use godot::classes::{Animation, ClassDb};
use godot::prelude::*;
use theatre_engine::value::{Target, decode_plain, entry_name, print_exact, within};
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Keyframe, Result, Variant as Value};

/// The classes whose properties most tracks are for.
const COMMON_CLASSES: [&str; 4] = ["Node2D", "Node3D", "CanvasItem", "Control"];

const OFFSETS: [&str; 2] = ["start_offset", "end_offset"];

pub(super) fn insert(animation: &mut Gd<Animation>, track: i32, keys: &[Keyframe]) -> Result<()> {
    let kind = animation.track_get_type(track);
    let target = match kind {
        TrackType::VALUE => {
            let values: Vec<_> = keys.iter().filter_map(|key| key.value.clone()).collect();
            value_target(&animation.track_get_path(track), &values)
        }
        TrackType::POSITION_3D | TrackType::SCALE_3D => Target::of(VariantType::VECTOR3),
        TrackType::ROTATION_3D => Target::of(VariantType::QUATERNION),
        TrackType::AUDIO => Target::object("AudioStream"),
        TrackType::ANIMATION => Target::of(VariantType::STRING_NAME),
        _ => Target::of(VariantType::FLOAT),
    };
    for (index, key) in keys.iter().enumerate() {
        let value = stored_form(kind, key, &target).map_err(within(format!("keyframes[{index}]")))?;
        animation.track_insert_key_ex(track, key.time, &value).transition(key.transition.unwrap_or(1.0) as f32).done();
        if animation.track_get_key_count(track) as usize <= index {
            return Err(Error::invalid(format!("Two keyframes are at {} s.", key.time)));
        }
    }
    Ok(())
}

fn stored_form(kind: TrackType, key: &Keyframe, target: &Target) -> Result<Variant> {
    let (is_call, is_curve) = (kind == TrackType::METHOD, kind == TrackType::BEZIER);
    let given = [
        ("value", key.value.is_some(), !is_call),
        ("transition", key.transition.is_some(), !is_curve),
        ("method", !key.method.is_empty(), is_call),
        ("args", !key.args.is_empty(), is_call),
        ("in_handle", !key.in_handle.is_empty(), is_curve),
        ("out_handle", !key.out_handle.is_empty(), is_curve),
    ];
    if let Some((name, ..)) = given.iter().find(|(_, given, allowed)| *given && !allowed) {
        return Err(Error::invalid(format!("This kind of track takes no `{name}`.")));
    }
    let value = match &key.value {
        None if is_call && !key.method.is_empty() => {
            let mut call = VarDictionary::new();
            call.set("method", &StringName::from(&key.method).to_variant());
            call.set("args", &decode_plain(&Value::list(key.args.clone()), &Target::any())?);
            return Ok(call.to_variant());
        }
        None => return Err(Error::invalid(format!("`{}` is required.", if is_call { "method" } else { "value" }))),
        Some(value) if kind == TrackType::AUDIO => return sound(value, target),
        Some(value) => decode_plain(value, target)?,
    };
    if kind == TrackType::ROTATION_3D {
        let turn = Some(value.to::<Quaternion>()).filter(|turn| turn.length() > 0.0);
        let turn = turn.ok_or_else(|| Error::invalid("A quaternion cannot be zero."))?;
        return Ok(turn.normalized().to_variant());
    }
    if !is_curve {
        return Ok(value);
    }
    let mut parts = varray![&value];
    for handle in [&key.in_handle, &key.out_handle] {
        match handle[..] {
            [] => parts.extend([0.0_f32; 2].map(Variant::from)),
            [time, value] => parts.extend([time, value].map(Variant::from)),
            _ => return Err(Error::invalid("A handle is [time, value].")),
        }
    }
    Ok(parts.to_variant())
}

/// Builds an audio key from a stream, or from the object with a stream and offsets that a read prints.
fn sound(value: &Value, stream: &Target) -> Result<Variant> {
    let entries = match &value.kind {
        Some(Kind::Map(map)) => map.entries.as_slice(),
        _ => &[],
    };
    let given = |name: &str| entries.iter().find(|entry| entry.key == Some(Value::text(name)))?.value.as_ref();
    let mut key = VarDictionary::new();
    key.set("stream", &decode_plain(given("stream").unwrap_or(value), stream)?);
    for name in OFFSETS {
        let offset = given(name).map(|offset| decode_plain(offset, &Target::of(VariantType::FLOAT)));
        key.set(name, &offset.unwrap_or(Ok(0.0.to_variant()))?);
    }
    if given("stream").is_some() && entries.len() > 1 + OFFSETS.iter().filter_map(|name| given(name)).count() {
        return Err(Error::invalid("A sound has only `stream`, `start_offset` and `end_offset`."));
    }
    Ok(key.to_variant())
}

/// An animation has no scene in which to look the property up. So its type is that of an engine property with the same
/// name that suits all keys, or else the type that the keys look like.
fn value_target(path: &NodePath, values: &[Value]) -> Target {
    let path = path.to_string();
    let property = path.rsplit(':').next().unwrap_or_default();
    let suits = |target: &Target| values.iter().all(|value| decode_plain(value, target).is_ok());
    let mut engine = ClassDb::singleton();
    let mut classes: Vec<_> = engine.get_class_list().as_slice().iter().map(String::from).collect();
    classes.retain(|class| !engine.class_get_property_getter(class, property).is_empty());
    classes.sort_by_key(|class| (!COMMON_CLASSES.contains(&class.as_str()), !engine.is_parent_class(class, "Node")));
    let declared = |class: &String| {
        let list = engine.class_get_property_list_ex(class).no_inheritance(true).done();
        let info =
            list.iter_shared().find(|info| entry_name(info) == property && !Target::from_info(info).is_heading())?;
        Some(Target { owner: class.clone(), ..Target::from_info(&info) })
    };
    let known: Vec<_> = classes.iter().filter_map(declared).collect();
    let are_text = values.iter().all(|value| matches!(value.kind, Some(Kind::Text(_))));
    let is_text = |target: &Target| {
        [VariantType::STRING, VariantType::STRING_NAME, VariantType::NODE_PATH].contains(&target.kind)
    };
    let fitting = known.iter().find(|target| (are_text || !is_text(target)) && suits(target));
    if let Some(target) = fitting.or(known.first().filter(|target| COMMON_CLASSES.contains(&target.owner.as_str()))) {
        return target.clone();
    }
    // A part of a vector or colour is a float, and so are whole numbers among floats.
    let is_real = property.len() == 1 || values.iter().any(|value| matches!(value.kind, Some(Kind::Real(_))));
    let is_tint = property.contains("color") || property.contains("modulate");
    let guesses = [(is_real, VariantType::FLOAT), (is_tint, VariantType::COLOR)].into_iter();
    let vectors = [VariantType::VECTOR2, VariantType::VECTOR3, VariantType::VECTOR4].map(|kind| (!are_text, kind));
    let mut candidates = guesses.chain(vectors).filter(|(is_likely, _)| *is_likely).map(|(_, kind)| Target::of(kind));
    candidates.find(suits).unwrap_or_else(Target::any)
}

pub(super) fn read(animation: &Gd<Animation>, track: i32) -> Vec<Keyframe> {
    let kind = animation.track_get_type(track);
    let values: Vec<_> =
        (0..animation.track_get_key_count(track)).map(|key| animation.track_get_key_value(track, key)).collect();
    // A value is printed with its type if writing it back would otherwise give another type.
    let typed = kind != TrackType::VALUE || {
        let printed: Vec<_> = values.iter().map(|value| print_exact(value, true)).collect();
        let target = value_target(&animation.track_get_path(track), &printed);
        values.iter().all(|value| value.get_type() == target.kind)
    };
    let describe = |(index, value): (i32, &Variant)| {
        let mut key = Keyframe { time: animation.track_get_key_time(track, index), ..Keyframe::default() };
        key.transition = Some(animation.track_get_key_transition(track, index).into()).filter(|curve| *curve != 1.0);
        match kind {
            TrackType::METHOD => {
                key.method = animation.method_track_get_name(track, index).to_string();
                let arguments = animation.method_track_get_params(track, index);
                key.args = arguments.iter_shared().map(|argument| print_exact(&argument, false)).collect();
            }
            TrackType::BEZIER => {
                key.value = Some(Kind::Real(animation.bezier_track_get_key_value(track, index).into()).into());
                key.in_handle = animation.bezier_track_get_key_in_handle(track, index).to_array().into();
                key.out_handle = animation.bezier_track_get_key_out_handle(track, index).to_array().into();
            }
            _ => key.value = Some(print_exact(value, typed)),
        }
        key
    };
    (0..).zip(&values).map(describe).collect()
}
