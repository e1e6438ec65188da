//! Which node `explore` takes for the player.

use theatre_harness::{Project, json};

use crate::{explore, run_scenario};

/// A top-down game whose root script steers the body `hero`, while the body `enemy` drifts by itself.
fn steered_from_outside(hero: &str, enemy: &str) -> Project {
    Project::scripted(&format!(
        "extends Node2D\nfunc _ready():\n    add(CharacterBody2D.new(), '{enemy}', Vector2(0, 500))\n    \
         add(CharacterBody2D.new(), '{hero}', Vector2.ZERO)\n    add(Area2D.new(), 'Flag', Vector2(200, 0))\n\
         func add(node, title, place):\n    var part = CollisionShape2D.new()\n    part.shape = RectangleShape2D.new()\n    \
         node.add_child(part)\n    node.name = title\n    node.position = place\n    add_child(node)\n\
         func _physics_process(_delta):\n    ${enemy}.position.x += 1\n    \
         ${hero}.velocity = Input.get_vector('ui_left', 'ui_right', 'ui_up', 'ui_down') * 200\n    ${hero}.move_and_slide()\n"
    ))
}

#[test]
fn the_player_is_the_body_that_the_input_moves_whatever_the_nodes_are_called() {
    let routes = [("Player", "Slime"), ("Slime", "Player")].map(|(hero, enemy)| {
        let project = steered_from_outside(hero, enemy);
        let way = explore(&project.agent(), "reach", json!({"node": "Flag", "ticks": 1200}));
        assert!(way["reached"] == true && way["player"] == hero, "{way}");
        assert_eq!(run_scenario(&project, &way["scenario"]).0, 0);
        [way["frame"].clone(), way["inputs"].clone()]
    });
    assert_eq!(routes[0], routes[1]);
}

#[test]
fn a_scenario_that_finds_no_player_says_so() {
    let project = steered_from_outside("A", "B");
    project.write("a.scenario.toml", "frames = 5\n[[assert]]\nreaches = 'Flag'\n");
    let (code, said) = run_scenario(&project, &json!("a.scenario.toml"));
    assert!(code == 1 && said.contains("No player was found. Give its path as `player`."), "{said}");
}
