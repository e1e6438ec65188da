//! A query that names what the run never had gets a note about it, and no other query does.

use super::{Clip, walk};

#[test]
fn each_slip_is_named_with_the_nearest_name() {
    let clip = Clip::of(&walk());
    let no_player = "There is no node `player`. Did you mean `Player`?";
    let no_life = "The run has no recorded property `life` of `Player`. Did you mean `lives`?";
    for (query, message) in [
        ("FROM history('Player', 'life')", no_life),
        ("FROM history(property := 'life', node_path := 'Player')", no_life),
        ("FROM properties JOIN nodes USING (node_id) WHERE path = 'Player' AND name = 'life'", no_life),
        ("FROM history('Game', 'score')", "In SQL, `Game` is '/root/Game'."),
        (
            "FROM history('Player', 'score')",
            "The run has no recorded property `score` of `Player`. There are: lives, state.",
        ),
        ("FROM motion m WHERE 'player' = m.PATH", no_player),
        ("FROM state_at(1) WHERE path IN ('Bat', 'player')", no_player),
        ("FROM motion WHERE path IN ['Bat', 'player'::VARCHAR]", no_player),
        ("FROM distance('Bat', 'player')", no_player),
        ("SELECT bool_and(path <> 'player') FROM motion", no_player),
        ("WITH m AS (SELECT path AS who FROM motion) FROM m WHERE who = 'player'", no_player),
        ("FROM events WHERE node_id IN (SELECT node_id FROM nodes WHERE path = 'player')", no_player),
        ("FROM motion WHERE path LIKE 'Bats/%'", "No node's path fits 'Bats/%'. Did you mean `Bat`?"),
        ("FROM motion WHERE starts_with(path, 'Enemies')", "No node's path fits 'Enemies'."),
        ("FROM motion WHERE path = '/root/Game'", "`/root/Game` has no position: it is not a 2D or 3D node."),
        ("FROM events WHERE name = 'dies'", "The run has no recorded signal `dies`. Did you mean `died`?"),
        (
            "FROM events JOIN nodes USING (node_id) WHERE path = 'Bat' AND name = 'died'",
            "The run has no recorded signal `died` of `Bat`. There are: Bat.",
        ),
        ("FROM events WHERE kind = 'signals'", "The run has no kind of event `signals`. Did you mean `signal`?"),
        ("FROM state_at(400) WHERE y > 0", "The clip has no frame 400. It holds frames 1 to 6."),
        ("FROM logs WHERE level = 'ERROR'", "The run has no level `ERROR`. Did you mean `error`?"),
        (
            "FROM events JOIN nodes USING (node_id) WHERE 'foes' IN groups",
            "The run has no group `foes`. There is none.",
        ),
    ] {
        clip.sql(query);
        let unknown_names = clip.unknown_names(query).unwrap();
        assert_eq!(
            (unknown_names.messages, unknown_names.asks_what_exists),
            (vec![message.to_owned()], false),
            "{query}"
        );
    }
}

#[test]
fn what_could_have_happened_and_did_not_is_no_slip() {
    let clip = Clip::of(&walk());
    for query in [
        "FROM events WHERE kind = 'signal' AND name = 'died'",
        "FROM events WHERE kind = 'scene_changed' OR name IN ('Coin', 'move_and_slide');",
        "FROM history('Player', 'state') WHERE text = 'dead' -- path = 'nobody'",
        "FROM inputs WHERE name = 'Space' AND kind = 'key'",
        "FROM events e, inputs i WHERE i.name = 'Space' AND e.name = 'hurt'",
        "FROM diff_frames(1, 2) WHERE name = 'position'",
        "FROM motion WHERE path NOT LIKE 'Debug%' AND NOT starts_with(path, 'Hud') AND path GLOB 'P*'",
        "FROM (SELECT lower(path) AS path FROM motion) WHERE path = 'player'",
        "FROM events e JOIN nodes n ON n.node_id = e.other_id WHERE path = 'Bat' AND name = 'hurt'",
        "FROM logs WHERE message = $$path = 'nobody'$$",
        "DESCRIBE nodes",
    ] {
        clip.sql(query);
        assert_eq!(clip.unknown_names(query).unwrap().messages, [""; 0], "{query}");
    }
}

#[test]
fn nodes_alone_may_be_asked_for_what_never_came() {
    let unknown_names =
        Clip::of(&walk()).unknown_names("WITH n AS (FROM nodes) FROM n WHERE path = 'GameOver'").unwrap();
    assert!(unknown_names.asks_what_exists && unknown_names.messages.len() == 1);
}
