//! No answer depends on what the user has called a variable or a function.

use theatre_harness::{Value, json};

use crate::causes;
use crate::stories::*;

const GAME: &str = r#"extends CharacterBody2D
enum Level { INFO }
var DRAINED = range(8)
var QUEUE = []
var FALLING = 0.0
var CLOCK = 0.0
var RATIO = 1.0
var BEST = 0.0
var FLIPPED = 0
func _ready():
    K.ground(K.boxed(self))
    for line in 8: QUEUE.append("line %d" % line)
func give_back(item): DRAINED.append(item)
func _physics_process(delta):
    var frame = Engine.get_physics_frames()
    if frame % 5 == 0 and DRAINED:
        DRAINED.pop_back()
        QUEUE.pop_front()
    CLOCK += delta
    FALLING += 3000.0 * delta
    FLIPPED = 1 - FLIPPED
    if frame == 20: BEST = INF
    if frame == 30: RATIO = RATIO / (frame - 30.0)
    velocity.y = FALLING
    move_and_slide()"#;

#[test]
fn anomalies_are_the_same_whatever_the_variables_are_called() {
    let roles = ["DRAINED", "QUEUE", "FALLING", "CLOCK", "RATIO", "BEST", "FLIPPED"];
    for names in
        [["a", "b", "c", "d", "e", "f", "g"], ["things", "free_pool", "amount", "speed", "best", "ratio", "text"]]
    {
        let script = roles.iter().zip(names).fold(GAME.to_owned(), |script, (role, name)| script.replace(role, name));
        let agent = story(&script).played(400, json!([])).play(&[]);
        let answer = agent.call("explain", anomalies());
        let findings = answer["findings"].as_array().unwrap().iter().filter(|finding| finding["cause"] != "hitch");
        let with_rows = |finding: &Value| {
            let rows = agent.sql(&format!("SELECT other {}", finding["sql"].as_str().unwrap()));
            json!([finding["cause"], rows])
        };
        let expected = [("nan", 4), ("fight", 6), ("pool_drains", 0), ("only_grows", 2)];
        let expected = expected.map(|(cause, role)| json!([cause, [[names[role]]]]));
        assert_eq!(findings.map(with_rows).collect::<Vec<_>>(), expected, "{answer}");
        assert_eq!(answer["findings"][0]["evidence"], format!("`{}` of the scene's root became infinite.", names[4]));
    }
}

#[test]
fn a_helper_named_get_input_is_no_callback_and_a_variable_is_no_engine_property() {
    let game = story(
        r#"extends Node2D
func _ready():
    K.bind("jump", KEY_SPACE)
    K.add(self, "res://part.gd", "Zone").body_entered.connect(func(_body): pass)
    K.boxed($Zone)
    K.boxed(K.add(self, "CharacterBody2D", "Hero"))
func get_input(): return Input.is_action_just_pressed("jump")
func _physics_process(_delta): get_input()"#,
    );
    let game = game.part("extends Area2D\nvar collide_with_bodies = false\nvar connected = false");
    let agent = game.played(30, json!([{"frame": 5, "key": "Space", "hold": 5}])).play(&[]);
    for question in [input("jump"), collision("Zone", "Hero")] {
        let answer = agent.call("explain", question);
        assert_eq!(causes(&answer), [""; 0], "{answer}");
    }
}

#[test]
fn only_the_engines_own_error_about_an_animation_is_blamed() {
    let ask = |line: &str, error: &str| {
        let script = format!("extends Node2D\nfunc _ready():\n    K.player(self, ['walk']).play('walk')\n    {line}");
        let answer = story(&script).logging(error).play(&[]).call("explain", animation(""));
        causes(&answer).join(" ")
    };
    assert_eq!(ask("push_error('the animation shop is closed')", "shop is closed"), "");
    assert_eq!(ask("$Player.play('run')", "Animation not found"), "engine_error");
    assert_eq!(ask("K.sprite(self, ['walk'], true).play('run')", "no animation"), "engine_error");
}
