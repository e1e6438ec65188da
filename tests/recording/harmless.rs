//! The observer does not hurt the game.

use std::io::{Read, Write};
use std::net::TcpStream;

use prost::Message;
use theatre_harness::{Project, Value, json};
use theatre_schema::{Hello, PROTOCOL, Request, Response, Welcome};

use crate::{clips, number};

const TUMBLE: &str = "extends Node3D
var reads := 0
var counted: int:
    get:
        reads += 1
        return reads
var named: int: get = _count
var guarded := 7:
    get: return guarded
    set(value): guarded = value
var held := RefCounted.new()
var watched: WeakRef = weakref(held)
var freed_at := 0
func _count() -> int:
    reads += 1
    return reads
func _ready():
    seed(5)
    for index in 30:
        var body: PhysicsBody3D = RigidBody3D.new() if index else StaticBody3D.new()
        var holder := CollisionShape3D.new()
        holder.shape = BoxShape3D.new() if index else WorldBoundaryShape3D.new()
        body.add_child(holder)
        body.position = Vector3(randf(), index * 1.1, randf())
        add_child(body)
func _physics_process(_delta):
    var frame := Engine.get_physics_frames()
    if frame == 9:
        held = null
    if not freed_at and not watched.get_ref():
        freed_at = frame
    if frame % 50 == 0:
        get_child(1).free()
    if frame == 600:
        var state := [reads, freed_at, randi(), get_children().map(func(body): return body.transform)]
        print('hash ', var_to_bytes(state).hex_encode().sha256_text())
        get_tree().quit()
";

#[test]
fn a_games_hash_of_its_state_is_the_same_with_and_without_theatre() {
    let project = Project::scripted(TUMBLE);
    let mut bare = project.start_godot(&["--headless", "--fixed-fps", "60"]);
    bare.process.wait().unwrap();
    let output = bare.output();
    let hash = output.lines().find(|line| line.starts_with("hash ")).unwrap();

    let agent = project.agent();
    agent.launch();
    agent.step(300);
    let recorded = agent.sql("SELECT variables FROM nodes WHERE path = '.'");
    assert_eq!(
        recorded,
        json!([[["reads", "guarded", "held", "watched", "freed_at"]]]),
        "getters that run code are not read"
    );
    agent.call("spatial_snapshot", json!({"detail": "full", "include_offscreen": true}));
    agent.step(400);
    let entries = agent.call("game", json!({"action": "logs"}))["entries"].take();
    assert!(entries.as_array().unwrap().iter().any(|entry| entry["message"] == hash), "{hash} is not in {entries}");
}

const AWKWARD: &str = "extends Node2D
var cycle := []
var loop := {}
var title := &'name'
var route := ^'a/b:c'
var by_int := {1: 'one', 2: [Vector2(1, 2)]}
var ghost := Node.new()
var million := []
var bytes := PackedByteArray([1, 2])
var essay := 'é'.repeat(100000)
var huge := 9007199254740993
var nan := NAN
var callback := func(): pass
var turn := Transform2D()
var nothing
func _ready():
    cycle.append(cycle)
    loop.again = loop
    million.resize(1000000)
    for at in [Vector2(NAN, INF), Vector2(1, 2)]:
        var child := Node2D.new()
        child.name = 'Sound' if at.is_finite() else 'Broken'
        child.position = at
        add_child(child)
func _physics_process(_delta):
    match Engine.get_physics_frames():
        3: ghost.free()
        4: by_int[2][0].x = 5
        5: million.append(1)
        6: turn.origin.x = 3
        7: bytes[1] = 9
func _exit_tree():
    cycle.clear()
    loop.clear()
";

#[test]
fn awkward_values_are_recorded_and_cut_with_a_mark() {
    let project = Project::scripted(AWKWARD);
    project.write("stage.toml", "[dashcam]\nsample_steps_in_full = true\n");
    let agent = project.agent();
    agent.launch();
    agent.step(20);
    let rows = agent.sql(
        "SELECT name, frame, CASE WHEN length(v) > 90 THEN left(v, 12) || ' ... ' || right(v, 36) ELSE v END
         FROM (SELECT *, value_of(number, text, json)::VARCHAR AS v FROM properties) WHERE name <> 'modulate' ORDER BY ALL",
    );
    insta::assert_snapshot!(rows.as_array().unwrap().iter().map(|row| format!("{row}\n")).collect::<String>());
    let places = agent.sql("SELECT path, isfinite(x), isfinite(y), count(*) FROM transforms JOIN nodes USING (node_id) GROUP BY ALL ORDER BY 1");
    assert_eq!(places, json!([[".", true, true, 1], ["Broken", false, false, 1], ["Sound", true, true, 1]]));
    let broken = clips(&agent, "trajectory", json!({"node": "Broken", "clip_id": "live"}));
    assert_eq!(broken["samples"][0]["position"][0], "NaN");
    clips(&agent, "diff_frames", json!({"frame_a": 1, "frame_b": 20, "clip_id": "live"}));
}

#[test]
fn heavy_spawning_leaves_no_stale_node() {
    let project = Project::game("swarm");
    let agent = project.agent();
    agent.launch_with(json!({"args": ["--nodes=10", "--churn=10"]}));
    agent.step(200);
    let mismatches = "SELECT count(*) FROM frames f
        WHERE node_count - 1 <> (SELECT count(*) FROM nodes WHERE f.frame BETWEEN first_frame AND last_frame)";
    assert_eq!(agent.sql(mismatches), json!([[0]]));
    assert!(number(&agent.sql("SELECT count(*) FROM nodes")[0][0]) > 2000);
    let tracked = clips(&agent, "status", json!({}))["tracked_nodes"].take();
    assert_eq!(agent.sql("SELECT node_count - 1 FROM frames WHERE frame = 201"), json!([[tracked]]));
}

fn framed(message: &impl Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    theatre_storage::spool::append_framed(&mut bytes, message);
    bytes
}

fn receive<T: Message + Default>(socket: &mut TcpStream) -> Option<T> {
    let mut length = [0; 4];
    socket.read_exact(&mut length).ok()?;
    let mut body = vec![0; u32::from_be_bytes(length) as usize];
    socket.read_exact(&mut body).ok()?;
    T::decode(body.as_slice()).ok()
}

#[test]
fn rude_clients_stall_nobody_but_themselves() {
    let project = Project::game("swarm");
    let agent = project.agent();
    let game = agent.launch()["game_id"].take();
    let run: Value =
        serde_json::from_str(&project.read(format!(".theatre/run/{}.json", game.as_str().unwrap()))).unwrap();
    let connect = |first: &[u8]| {
        let mut socket = TcpStream::connect(("127.0.0.1", number(&run["port"]) as u16)).unwrap();
        socket.write_all(first).unwrap();
        socket
    };
    let hello = Hello { protocol: PROTOCOL, token: run["token"].as_str().unwrap().into(), ..Hello::default() };
    let welcomed = || {
        let mut socket = connect(&framed(&hello));
        assert_eq!(receive::<Welcome>(&mut socket).unwrap().refusal, None);
        socket
    };
    let request = |id: u64, method: &str| framed(&Request { id, method: method.into(), body: Vec::new() });
    agent.step(300);

    let _mute = connect(&[]);
    let mut deaf = welcomed();
    (0..2000).for_each(|id| deaf.write_all(&request(id, "Ring.Pull")).unwrap());
    let mut halting = welcomed();
    let describe = request(7, "Lifecycle.Describe");
    halting.write_all(&describe[..6]).unwrap();
    for rude in [&b"GET / HTTP/1.1\r\n\r\n"[..], &[0xff; 4], &[0, 0, 0, 2, 0xff, 0xff]] {
        assert!(receive::<Welcome>(&mut connect(rude)).is_none());
        let mut socket = welcomed();
        socket.write_all(rude).unwrap();
        assert!(receive::<Response>(&mut socket).is_none());
    }
    let refusal = |hello: Hello| receive::<Welcome>(&mut connect(&framed(&hello))).unwrap().refusal.unwrap().message;
    assert!(refusal(Hello { token: "guess".into(), ..hello.clone() }).contains("token"));
    let mismatch = refusal(Hello { protocol: 999, version: "9.9.9".into(), ..hello.clone() });
    assert!(mismatch.contains("9.9.9") && mismatch.contains(theatre_schema::VERSION), "{mismatch}");

    assert_eq!(agent.step(60)["frame"], 361);
    assert_eq!(agent.sql("SELECT count(*) FROM frames"), json!([[361]]));
    halting.write_all(&[&describe[6..], &request(8, "No.Such")[..]].concat()).unwrap();
    let mut answers =
        [0; 2].map(|_| receive::<Response>(&mut halting).map(|answer| (answer.id, answer.error.is_some())));
    answers.sort();
    assert_eq!(answers, [Some((7, false)), Some((8, true))]);
}
