//! A game prints the same with Theatre as in plain Godot. `cargo xtask corpus --only plain` checks that on any project.

use theatre_harness::{Likeness, PlainComparison, Project, compare_with_plain, json};

/// Prints what rewriting its script, copying its project or driving its input could change, and makes errors.
const PRINTS: &str = "extends Node2D
var early := randi() % 100
var walked := 0
func _ready():
    print(DirAccess.get_files_at('res://levels'), FileAccess.get_file_as_bytes('res://main.gd').size())
    print(get_script().source_code.hash(), ' ', get_viewport_rect().size, ' ', self)
    var dice := RandomNumberGenerator.new()
    dice.seed = 7
    seed(3)
    print(early, ' ', dice.randi(), ' ', randi(), ' ', Time.get_ticks_msec() >= 0)
    create_tween().set_process_mode(Tween.TWEEN_PROCESS_PHYSICS).tween_property(self, 'position:x', 30.0, 0.2).finished.connect(say.bind('moved'))
    await get_tree().create_timer(0.3, true, true).timeout
    push_warning('late')
    say('waited')
    var nothing = null
    nothing.create_tween()
func _physics_process(_delta):
    if Input.is_action_just_pressed('ui_right'):
        say('pressed')
    walked += int(Input.is_action_pressed('ui_right'))
func _input(event):
    if event is InputEventMouseButton:
        say(str(event.position, event.pressed))
func say(what):
    print(what, ' at ', Engine.get_physics_frames(), ' ', walked, ' ', position, ' ', randi())
";

fn compare(project: &Project) -> PlainComparison {
    let inputs = json!([{"action": "ui_right", "frame": 4, "hold": 9}, {"mouse_button": "left", "position": [20, 30]}]);
    let steps =
        [json!({"frames": 20, "inputs": inputs, "until": "walked == 5"}), json!({"frames": 30, "inputs": inputs})];
    compare_with_plain(project.root(), &steps, None).unwrap()
}

#[test]
fn output_and_errors_are_those_of_plain_godot_when_launched_and_with_the_addon() {
    let project = Project::scripted(PRINTS);
    let PlainComparison { lines, launched, with_addon } = compare(project.write("levels/one.dat", "1"));
    assert_eq!((launched, with_addon), (Likeness::Same, Likeness::Same));
    assert!(lines > 15, "{lines}");
}

#[test]
fn the_comparison_notices_a_game_that_prints_something_else_with_theatre() {
    let script = "extends Node\nvar walked := 0\nfunc _ready():\n\tprint(ClassDB.class_exists('TheatreStage'))\n";
    let PlainComparison { launched, with_addon, .. } = compare(&Project::scripted(script));
    for likeness in [launched, with_addon] {
        assert!(matches!(&likeness, Likeness::Different(lines) if lines.contains("-false\n+true")), "{likeness:?}");
    }
}
