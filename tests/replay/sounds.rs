//! Sounds follow game time in a game that is frozen or stepped.

use std::thread::sleep;
use std::time::Duration;

use theatre_harness::{Agent, Project, Value, json};

use crate::{assert_identical, change, eval, replay, save};

/// Each sound lasts half a second, which is 30 ticks.
const SOUNDS: &str = "extends Node2D
var ends := {}
var position_at_20 := 0.0
func player(title: String, node: Node, wrap := Callable()) -> Node:
    var wave := AudioStreamWAV.new()
    var silence := PackedByteArray()
    silence.resize(22050)
    wave.data = silence
    node.stream = wrap.call(wave) if wrap else wave
    node.name = title
    node.finished.connect(func(): ends.get_or_add(title, []).append(Engine.get_physics_frames()))
    add_child(node)
    node.play()
    return node
func looped(wave):
    wave.loop_mode = AudioStreamWAV.LOOP_FORWARD
    wave.loop_end = 22000
    return wave
func randomized(wave):
    var randomizer := AudioStreamRandomizer.new()
    randomizer.add_stream(0, wave)
    return randomizer
func _ready():
    for title in ['Plain', 'Paused', 'Sought']:
        player(title, AudioStreamPlayer.new())
    player('High', AudioStreamPlayer.new()).pitch_scale = 2
    player('Several', AudioStreamPlayer.new()).max_polyphony = 2
    player('Flat', AudioStreamPlayer2D.new())
    player('Loop', AudioStreamPlayer.new(), looped)
    player('Random', AudioStreamPlayer.new(), randomized)
    var sparks := GPUParticles2D.new()
    sparks.one_shot = true
    sparks.lifetime = 0.24
    sparks.emitting = false
    sparks.finished.connect(func(): ends.Sparks = [Engine.get_physics_frames()])
    add_child(sparks)
    sparks.restart()
func _physics_process(_delta):
    match Engine.get_physics_frames():
        11:
            $Paused.stream_paused = true
            $Sought.seek(0.4)
            $Several.play()
        21:
            $Paused.stream_paused = false
            position_at_20 = $Plain.get_playback_position() + AudioServer.get_time_since_last_mix()
";

fn game() -> Project {
    let project = Project::scripted(SOUNDS);
    // The engine says so of any sound that is playing when it quits.
    project.expect_error("ObjectDB instances leaked");
    project
}

fn outcome(agent: &Agent) -> Value {
    eval(
        agent,
        "[ends, snappedf(position_at_20, 0.01), $Loop.playing, $Plain.playing, AudioServer.playback_speed_scale]",
    )
}

#[test]
fn sounds_end_by_game_time_through_a_freeze_and_in_a_replay() {
    let project = game();
    let agent = project.agent();
    agent.launch();
    agent.step(14);
    sleep(Duration::from_millis(700));
    agent.step(60);
    let ends = json!({
        "High": [15], "Sought": [16], "Sparks": [29], "Flat": [30], "Plain": [30], "Random": [30], "Several": [31, 40],
        "Paused": [40],
    });
    let expected = json!([ends, 0.33, true, false, 1.0]);
    assert_eq!(outcome(&agent), expected);
    let clip_id = save(&agent);
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));

    replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 18}));
    // An input ends the tape.
    agent.call("game_step", json!({"frames": 57, "inputs": [{"key": "A"}]}));
    assert_eq!(outcome(&agent), expected);

    change(&project, "main.gd", "pitch_scale = 2", "pitch_scale = 0.5");
    replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 70}));
    assert_eq!(eval(&agent, "[ends.High, ends.Plain]"), json!([[60], [30]]));
}

/// Two seconds of silence in frames of MP3, in a game that never asks for a sound's position.
const MUSIC: &str = "extends Node
var ends := {}
func _ready():
    var frame := PackedByteArray([0xFF, 0xFB, 0x90, 0x00])
    frame.resize(417)
    var data := PackedByteArray()
    for _count in 77: data.append_array(frame)
    for title in ['Once', 'Bent', 'Loop']:
        var player := AudioStreamPlayer.new()
        player.name = title
        player.stream = AudioStreamMP3.load_from_buffer(data)
        player.stream.loop = title == 'Loop'
        player.finished.connect(func(): ends[title] = Engine.get_physics_frames())
        add_child(player)
        player.play()
func _physics_process(_delta):
    if Engine.get_physics_frames() == 61: $Bent.pitch_scale = 2
";

#[test]
fn music_that_is_not_decoded_keeps_its_position_and_its_end() {
    let project = Project::scripted(MUSIC);
    let agent = project.expect_error("ObjectDB instances leaked").agent();
    let position = |player: &str| format!("snappedf(${player}.get_playback_position(), 0.1)");
    let expected = json!({"Bent": 91, "Once": 121});
    agent.launch();
    agent.step(29);
    assert_eq!(eval(&agent, &position("Once")), 0.5);
    let stepped = agent.call("game_step", json!({"frames": 100, "until": "$Once.get_playback_position() > 0.99"}));
    assert_eq!(stepped["frame"], 60);
    agent.step(120);
    assert_eq!([eval(&agent, "ends"), eval(&agent, &position("Loop"))], [expected.clone(), json!(1.0)]);

    // Looking at a sound does not move its end.
    agent.launch();
    agent.step(179);
    assert_eq!(eval(&agent, "ends"), expected);
    assert_identical(&replay(&agent, "run", json!({})));
}

#[test]
fn a_playlist_does_not_run_on_through_a_freeze() {
    let project = game();
    let listed = "func listed(wave):
    var list := AudioStreamPlaylist.new()
    list.loop = false
    list.stream_count = 4
    for place in 4: list.set_list_stream(place, wave)
    return list
func _ready():
    player('List', AudioStreamPlayer.new(), listed)
";
    change(&project, "main.gd", "func _ready():\n", listed);
    let agent = project.agent();
    agent.launch();
    sleep(Duration::from_secs(3));
    agent.step(1);
    assert_eq!(eval(&agent, "[$List.playing, $List.stream_paused]"), json!([true, false]));
    agent.step(130);
    assert_eq!(eval(&agent, "ends.List.size()"), 1);
}

#[test]
fn sounds_run_on_when_a_frozen_game_is_resumed() {
    let agent = game().agent();
    agent.launch();
    agent.call("spatial_action", json!({"action": "pause", "paused": false}));
    theatre_harness::eventually("the sound's end", || (eval(&agent, "ends.has('Plain')") == true).then_some(()));
    agent.step(1);
    assert_identical(&replay(&agent, "run", json!({})));
}
