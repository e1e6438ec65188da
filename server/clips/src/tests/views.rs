//! The views and macros that users call.

use serde_json::json;

use super::{Clip, walk};

#[test]
fn motion_has_a_row_for_each_frame_in_which_a_node_exists() {
    let clip = Clip::of(&walk());
    assert_eq!(
        clip.sql("SELECT frame, x, speed FROM motion WHERE path = 'Player' ORDER BY frame"),
        json!([[1, 0.0, 0.0], [2, 10.0, 600.0], [3, 20.0, 600.0], [4, 30.0, 600.0], [5, 40.0, 0.0], [6, 40.0, 0.0]])
    );
    assert_eq!(clip.sql("SELECT max(frame), max(time_ms)::INT FROM motion WHERE path = 'Coin'"), json!([[4, 67]]));
}

#[test]
fn the_macros_give_one_frame_one_value_and_one_pair() {
    let clip = Clip::of(&walk());
    assert_eq!(
        clip.sql("SELECT path, x FROM state_at(5) ORDER BY path"),
        json!([[".", 0.0], ["Bat", 20.0], ["Player", 40.0]])
    );
    assert_eq!(clip.sql("FROM history('Player', 'lives')"), json!([[1, 3.0, null, null, 2], [3, 2.0, null, null, 6]]));
    assert_eq!(
        clip.sql("SELECT arg_min(frame, distance), min(distance) FROM distance('Player', 'Bat')"),
        json!([[3, 4.0]])
    );
    assert_eq!(
        clip.sql("SELECT path, name, value, value_type FROM properties_at(5) ORDER BY name"),
        json!([
            ["Player", "lives", 2, "int"],
            ["/root/Game", "score", 2.0, "float"],
            ["Player", "state", "walk", "String"]
        ])
    );
}

#[test]
fn diff_frames_lists_what_differs_and_not_what_came_back() {
    assert_eq!(
        Clip::of(&walk()).sql("SELECT path, name, a, b FROM diff_frames(1, 6) ORDER BY path, name"),
        json!([
            ["/root/Game", "score", 0.0, 2.0],
            ["Coin", "exists", true, false],
            ["Player", "lives", 3, 2],
            ["Player", "position", [0, 0, 0], [40, 0, 0]],
            ["Player", "state", "idle", "walk"],
        ])
    );
}

#[test]
fn the_macros_of_other_read_the_other_clip() {
    let mut longer = walk();
    longer.set("Player", "lives", 1).tick();
    let other = Clip::of(&longer);
    let clip = Clip::with_other(&walk(), Some(&other.file));
    let lowest = |clip: &str| format!("(SELECT min(number) FROM {clip}history('Player', 'lives'))");
    assert_eq!(clip.sql(&format!("SELECT {}, {}", lowest(""), lowest("other."))), json!([[2.0, 1.0]]));
    assert_eq!(clip.sql("SELECT max(frame) FROM other.distance('Player', 'Bat')"), json!([[7]]));
    assert_eq!(clip.sql("SELECT value FROM other.properties_at(7) WHERE name = 'lives'"), json!([[1]]));
}
