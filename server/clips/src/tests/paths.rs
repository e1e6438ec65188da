//! Every form of a path that a running game takes works in a clip.

use theatre_recordings::Recording;

use super::{Clip, format_1};
use crate::{Cores, Reader};

fn hud() -> Clip {
    let mut run = Recording::default();
    run.add("Hud", "Node").add_with("Hud/Score", "Label", |node, _| node.has_unique_name = true);
    run.add("Menu", "Node").add("Menu/Score", "Label").add("/root/Game", "Node").add("/root/Game/Music", "Node");
    run.add_with("Boss", "Node2D", |node, _| node.scene = Some("res://boss.tscn".into()));
    run.add_with("Boss/Score", "Label", |node, _| node.has_unique_name = true);
    Clip::of(run.tick())
}

#[test]
fn each_form_finds_its_node() {
    let clip = hud();
    for (typed, path) in [
        ("$Hud/Score", "Hud/Score"),
        ("/root/Main/Hud/Score", "Hud/Score"),
        ("Main/Hud", "Hud"),
        ("/root/Main", "."),
        ("%Score", "Hud/Score"),
        ("Menu/%Score", "Hud/Score"),
        ("Boss/%Score", "Boss/Score"),
        ("%Score/..", "Hud"),
        ("Game/Music", "/root/Game/Music"),
        ("../Game", "/root/Game"),
    ] {
        assert_eq!(clip.resolve_path(typed).unwrap(), path, "{typed}");
    }
    assert_eq!(clip.node_ids("/root/Main/*/Score", "Boss/Score").unwrap().len(), 2);
}

#[test]
fn what_a_game_would_not_find_is_not_found() {
    let clip = hud();
    for typed in ["/root/Other/Hud", "/root/Game/Hud", "%Menu", "hud", "Hud:visible", ""] {
        assert!(clip.resolve_path(typed).is_err(), "{typed}");
    }
    assert_eq!(clip.resolve_path("hud").unwrap_err().suggestion, "Did you mean `Hud`?");
}

#[test]
fn a_clip_that_lacks_the_roots_name_takes_any() {
    let clip = Reader::open(&format_1(), None, None, Vec::new(), Cores::AllButOne).unwrap();
    for (typed, path) in [("/root/Main/Enemies/Bat", "Enemies/Bat"), ("/root/Main", "."), ("%Bat", "Enemies/Bat")] {
        assert_eq!(clip.resolve_path(typed).unwrap(), path, "{typed}");
    }
}
