//! Property tests with damaged files and with random edits.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::tests::{BASE, ORIGINAL};
use crate::*;

/// Each node's properties, by the node's name.
type Scene = Vec<(char, BTreeMap<char, &'static str>)>;

const VALUES: [&str; 7] =
    ["1", "Vector2(1, 2)", "\"a ; \\\"[b]\"", "\"two\n[node]\"", "{\n\"k\": [1, \"}\"]\n}", "&\"é\"", "[]"];

fn scene() -> impl Strategy<Value = Scene> {
    let properties = prop::collection::btree_map(prop::char::range('a', 'd'), prop::sample::select(&VALUES[..]), 0..4);
    prop::collection::btree_map(prop::char::range('A', 'E'), properties, 0..5).prop_map(Vec::from_iter).prop_shuffle()
}

/// Writes the scene as the engine saves it, or with the line endings and comments that a person may have added.
fn text(scene: &Scene, newline: &str, remark: &str) -> String {
    let mut text = format!("[gd_scene format=3]{newline}{newline}[node name=\"Root\" type=\"Node\"]{newline}");
    for (name, properties) in scene {
        text += &format!("{newline}[node name=\"{name}\" type=\"Node\" parent=\".\"]{newline}");
        text.extend(properties.iter().map(|(key, value)| format!("{key} = {value}{remark}{newline}")));
    }
    text
}

fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let splice = (any::<Index>(), 0..40usize, r#"[\[\]{}()"\\=;,/. \r\né]{0,3}|SubResource\("1"\)|\[node\]|parent="#);
    prop::collection::vec(splice, 0..4).prop_map(move |splices| {
        let mut text: Vec<char> = text.chars().collect();
        for (place, length, new) in splices {
            let start = place.index(text.len());
            text.splice(start..text.len().min(start + length), new.chars());
        }
        String::from_iter(text)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_merge_says_what_the_edited_scene_says(
        before in scene(),
        after in scene(),
        newline in prop::sample::select(&["\n", "\r\n"][..]),
        remark in prop::sample::select(&["", " ; why"][..]),
    ) {
        let on_disk = text(&before, newline, remark);
        let texts = [on_disk.clone(), text(&before, "\n", ""), text(&after, "\n", "")];
        let [original, base, edited] = texts.map(|text| Document::parse(&text).unwrap());
        let removed = before.iter().filter(|(name, _)| after.iter().all(|(kept, _)| kept != name));
        let moves = Moves(removed.map(|(name, _)| (name.to_string(), None)).collect());
        let merged = |edited, moves| merge(&original, &base, edited, "res://a.tscn", moves, Granularity::Keys).text();

        let result = merged(&edited, &moves);
        let said = Content::of(&Document::parse(&result.replace("\r\n", "\n")).unwrap());
        prop_assert_eq!(said.differences(&Content::of(&edited)), [].into(), "{}", result);
        let no_moves = Moves::default();
        prop_assert_eq!(merged(&base, &no_moves), on_disk);
    }

    #[test]
    fn a_damaged_file_is_refused_or_kept_to_the_byte(on_disk in damaged(ORIGINAL), edited in damaged(BASE)) {
        if let (Ok(original), Ok(edited)) = (Document::parse(&on_disk), Document::parse(&edited)) {
            prop_assert_eq!(original.text(), on_disk);
            // What this gives need not load, which the engine checks. It must not panic.
            let moves = Moves([("A".into(), Some("Z".into()))].into());
            let merged = merge(&original, &Document::parse(BASE).unwrap(), &edited, "res://a.tscn", &moves, Granularity::Keys);
            Content::of(&merged);
            merged.relocated("res://a.tscn");
        }
    }
}
