//! A value read from a clip has the type and the spelling that it has live.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use theatre_core::changes::Follower;
use theatre_core::json::variant_to_json;
use theatre_recordings::{Literal, Recording, object};
use theatre_schema::variant::Kind;
use theatre_schema::{Property, Tuple, Variant};

use super::{Clip, walk};
use crate::values::{property_row, property_value};

fn plain_value() -> impl Strategy<Value = Variant> {
    let tuple = |numbers: Vec<i16>| {
        let numbers = numbers.into_iter().map(|number| f64::from(number) / 4.0).collect();
        Kind::Tuple(Tuple { r#type: "Color".into(), numbers }).into()
    };
    prop_oneof![
        Just(Variant::default()),
        any::<bool>().prop_map(Literal::variant),
        any::<i64>().prop_map(Literal::variant),
        (-9..9i64).prop_map(Literal::variant),
        any::<f64>().prop_map(Literal::variant),
        (-9..9).prop_map(|whole| f64::from(whole).variant()),
        "true|2|Player/idle|<Node>|\\PC{0,6}".prop_map(Variant::text),
        "|Player/Sprite|res://a.png".prop_map(|path| object("Node", &path)),
        prop::collection::vec(any::<i16>(), 4).prop_map(tuple),
    ]
}

fn stored(value: &Variant) -> Variant {
    let row = property_row(value);
    property_value(row.value_type.as_deref(), row.number, row.text.as_deref(), row.json.as_deref())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_value_comes_back_as_itself(value in plain_value()) {
        prop_assert_eq!(stored(&value), value);
    }

    #[test]
    fn a_container_comes_back_spelt_the_same(items in prop::collection::vec(plain_value(), 0..4)) {
        let value = Variant::map([Property::new("items", Variant::list(items))]);
        prop_assert_eq!(variant_to_json(&stored(&value), None).to_string(), variant_to_json(&value, None).to_string());
    }
}

#[test]
fn a_clips_world_is_the_one_that_following_the_game_gives() {
    let mut run = walk();
    run.set("Player", "target", object("Node2D", "Bat")).set("Player", "aim", Variant::vector(&[1.0, 0.5]));
    run.set("Player", "state", Variant::from(Kind::Cut("no longer recorded".into()))).show("Bat", false).tick();
    let (clip, mut follower) = (Clip::of(&run), Follower::from_frame(0));
    follower.take(&run.pulled());
    for frame in 1..run.frame() {
        follower.advance(frame, |_, _| {});
        let [live, recorded] = [&follower.world, &clip.world(frame, frame).unwrap()].map(|world| {
            let mut nodes: Vec<_> = world.nodes.values().cloned().collect();
            nodes.sort_by_key(|node| node.id);
            nodes.iter_mut().for_each(|node| node.properties.sort_by(|a, b| a.0.cmp(&b.0)));
            Vec::from_iter(
                nodes.into_iter().map(|node| (node.vectors(), node.visible, node.parent, node.path, node.properties)),
            )
        });
        assert_eq!(recorded, live, "frame {frame}");
    }
}

#[test]
fn sql_spells_a_value_as_a_live_answer_does() {
    let values = [
        2.0.variant(),
        2.variant(),
        f64::NAN.variant(),
        f64::NEG_INFINITY.variant(),
        i64::MAX.variant(),
        4_000_000_000_000_000i64.variant(),
    ];
    let mut run = Recording::default();
    for (value, name) in values.iter().zip('a'..) {
        run.set(".", &name.to_string(), value.clone());
    }
    let live: Vec<_> = values.iter().map(|value| [variant_to_json(value, Some(3))]).collect();
    assert_eq!(json!(live)[0][0].to_string(), "2.0");
    assert_eq!(Clip::of(run.tick()).sql("SELECT value FROM properties_at(1) ORDER BY name"), json!(live));
}
