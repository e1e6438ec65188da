use theatre_schema::{NodeContents, PropertyContents, Variant};

use super::*;

/// Each line is a node's path and its values: `name=text`, or `name~text` for a default.
fn scene(lines: &[&str]) -> SceneContents {
    let mut scene = SceneContents::default();
    let parent = |path: &str| path.rsplit_once('/').map_or(".", |(parent, _)| parent).to_owned();
    for line in ["."].iter().chain(lines) {
        let mut words = line.split(' ');
        let path = words.next().unwrap();
        let value = |word: &str| {
            let (property, text) = word.split_once(['=', '~']).unwrap();
            let (value, is_stored) = (Some(Variant::text(text)), word.contains('='));
            PropertyContents { property: property.into(), value, is_stored, ..PropertyContents::default() }
        };
        scene.nodes.push(NodeContents {
            path: path.into(),
            index: scene.nodes.iter().skip(1).filter(|node| parent(&node.path) == parent(path)).count() as u32,
            has_children: lines.iter().any(|other| other.starts_with(&format!("{path}/"))),
            values: ["type=Node", "groups="].into_iter().chain(words).map(value).collect(),
            ..NodeContents::default()
        });
    }
    scene
}

fn describe_changes(old: &SceneContents, new: &SceneContents) -> Vec<String> {
    let diff = between(old, new);
    let text = |value: &Option<Variant>| crate::json::variant_to_json(value.as_ref().unwrap(), None);
    let added = diff.added.iter().map(|node| format!("+{}", node.node_path));
    let removed = diff.removed.iter().map(|node| format!("-{}", node.node_path));
    let moved = diff.moved.iter().map(|node| match node.old_index.zip(node.new_index) {
        Some((old, new)) => format!("{} {old}>{new}", node.new_path),
        None => format!("{}>{}", node.old_path, node.new_path),
    });
    let changed = diff.changed.iter().map(|change| {
        format!("{}.{} {}>{}", change.node_path, change.property, text(&change.old_value), text(&change.new_value))
    });
    added.chain(removed).chain(moved).chain(changed).collect()
}

#[track_caller]
fn check(old: &[&str], new: &[&str], expected: &[&str]) {
    assert_eq!(describe_changes(&scene(old), &scene(new)), expected);
}

#[test]
fn an_added_sibling_moves_nothing_and_a_swap_does() {
    check(&["A", "B"], &["New", "A", "B"], &["+New"]);
    check(&["A", "B", "C"], &["B", "A", "C"], &["A 0>1", "B 1>0"]);
}

#[test]
fn a_node_is_known_by_its_name_or_its_contents() {
    check(&["A", "B", "B/Child"], &["A", "A/B", "A/B/Child"], &["B>A/B"]);
    check(&["Old z=1"], &["New z=1"], &["Old>New"]);
    check(&["Old"], &["New"], &["+New", "-Old"]);
    check(&["Old z=1"], &["One z=1", "Two z=1"], &["+One", "+Two", "-Old"]);
}

#[test]
fn a_value_that_is_not_stored_is_shown_as_its_default() {
    check(&["A z~0"], &["A z=1"], &[r#"A.z "0">"1""#]);
    check(&["A z~0"], &["A z~5"], &[]);
    check(&["A mood=calm"], &["A"], &[r#"A.mood "calm">null"#]);
}

#[test]
fn a_replaced_resource_is_one_change() {
    let circle = ["A shape=Circle shape:radius=1"];
    check(&circle, &["A shape=Circle shape:radius=2"], &[r#"A.shape:radius "1">"2""#]);
    check(&circle, &["A shape=Box shape:size=2"], &[r#"A.shape "Circle">"Box""#]);
}

#[test]
fn values_too_long_to_print_differ_by_their_digests() {
    let (old, mut new) = (scene(&["A cells=cut"]), scene(&["A cells=cut"]));
    new.nodes[1].values[2].digest = 7;
    assert_eq!(describe_changes(&old, &new), [r#"A.cells "cut">"cut""#]);
}

#[test]
fn a_connection_follows_its_nodes() {
    let from = |source: &str, signal: &str| StoredConnection {
        source_path: source.into(),
        signal_name: signal.into(),
        target_path: ".".into(),
        ..StoredConnection::default()
    };
    let old = SceneContents { connections: vec![from("Old", "kept"), from("Old", "gone")], ..scene(&["Old z=1"]) };
    let new = SceneContents { connections: vec![from("New", "kept"), from("New", "made")], ..scene(&["New z=1"]) };
    let diff = between(&old, &new);
    assert_eq!(
        (diff.connections_removed, diff.connections_added),
        (vec![from("Old", "gone")], vec![from("New", "made")])
    );
}
