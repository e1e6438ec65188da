//! Work on the engine's own threads: navigation maps and bakes, threaded loads and noise textures.

use theatre_harness::{Agent, Project, Value, eventually, json};

use crate::{assert_identical, change, eval, replay, save};

/// Each game notes the frames of its events in `events`, and sets `is_done` after the last.
const COMMON: &str = "
var events := ''
var is_done := false
func note(event) -> void:
    events += '%s@%d ' % [event, Engine.get_physics_frames()]
func wait(frames: int) -> void:
    for frame in frames:
        await get_tree().process_frame
func grid(side: int) -> NavigationMesh:
    var mesh := NavigationMesh.new()
    var vertices := PackedVector3Array()
    for cell in side * side:
        for corner in [Vector3.ZERO, Vector3.RIGHT, Vector3(1, 0, 1), Vector3.BACK]:
            vertices.append(Vector3(cell % side, 0, floorf(float(cell) / side)) * 2 + corner)
        mesh.add_polygon(range(cell * 4, cell * 4 + 4))
    mesh.vertices = vertices
    return mesh
";

/// The edges of the grid's separate squares take the map long to connect.
const MAPS: &str = "
@onready var map := get_world_3d().navigation_map
func _ready() -> void:
    note(NavigationServer3D.map_get_use_async_iterations(map))
    note(ProjectSettings.get_setting('navigation/avoidance/thread_model/avoidance_use_multiple_threads'))
    NavigationServer3D.map_changed.connect(func(_map): note(NavigationServer3D.map_get_closest_point(map, Vector3(99, 0, 0)).x))
    var regions := [NavigationRegion3D.new(), NavigationRegion3D.new()]
    regions[0].navigation_mesh = grid(1)
    add_child(regions[0])
    while NavigationServer3D.map_get_iteration_id(map) < 2:
        await wait(1)
    for part in 2:
        regions[part].navigation_mesh = grid(20)
    regions[1].position.x = 50
    add_child(regions[1])
    while NavigationServer3D.map_get_closest_point(map, Vector3(99, 0, 0)).x < 80:
        await wait(1)
    is_done = true
";

/// Each agent crosses a circle through its centre.
const CROWD: &str = "
var travelled := 0.0
func _ready() -> void:
    for number in 400:
        var body := Node3D.new()
        var agent := NavigationAgent3D.new()
        body.position = Vector3.RIGHT.rotated(Vector3.UP, number) * (3 + number * 0.03)
        agent.avoidance_enabled = true
        agent.velocity_computed.connect(move.bind(body, agent))
        body.add_child(agent)
        add_child(body)
        agent.target_position = -body.position
    ProjectSettings.save_custom('user://saved.godot')
    note('navigation' in FileAccess.get_file_as_string('user://saved.godot'))
func move(velocity: Vector3, body: Node3D, agent: NavigationAgent3D) -> void:
    body.position += velocity / 60
    travelled += velocity.length()
    agent.velocity = -body.position
";

const BAKES: &str = "
class Outlined extends NavigationRegion2D:
    func _ready() -> void:
        navigation_polygon = NavigationPolygon.new()
        navigation_polygon.add_outline([Vector2(0, 0), Vector2(90, 0), Vector2(90, 90), Vector2(0, 90)])
        bake_navigation_polygon()
class Oven:
    func is_baking(dish): return dish
func _ready() -> void:
    var ground := StaticBody3D.new()
    var shape := CollisionShape3D.new()
    shape.shape = BoxShape3D.new()
    shape.shape.size = Vector3(70, 1, 70)
    ground.add_child(shape)
    var region := NavigationRegion3D.new()
    region.navigation_mesh = NavigationMesh.new()
    region.add_child(ground)
    add_child(region)
    var untyped = region
    var oven = [Oven.new()][0]
    await wait(1)
    for start in [func(): region.bake_navigation_mesh(), func(): untyped.bake_navigation_mesh.call_deferred(true), func(): region.call_deferred('bake_navigation_mesh')]:
        region.navigation_mesh.clear()
        start.call()
        await region.bake_finished
        note(region.navigation_mesh.get_polygon_count() > 0 and not untyped.is_baking())
    var geometry := NavigationMeshSourceGeometryData3D.new()
    var mesh := NavigationMesh.new()
    NavigationServer3D.parse_source_geometry_data(mesh, geometry, region)
    NavigationServer3D.bake_from_source_geometry_data_async(mesh, geometry)
    while NavigationServer3D.is_baking_navigation_mesh(mesh):
        await wait(1)
    note(oven.is_baking('pie'))
    NavigationServer3D.bake_from_source_geometry_data_async(mesh, geometry, note.bind('callback'))
    await mesh.changed
    var outlined := Outlined.new()
    add_child(outlined)
    var is_baking := outlined.is_baking()
    await outlined.bake_finished
    note(is_baking and outlined.navigation_polygon.get_polygon_count() > 0)
    is_done = true
";

const BAKES_OF_A_THREAD: &str = "
class Outlined extends NavigationRegion2D:
    func bake_later() -> void:
        call_deferred('bake_navigation_polygon')
func _ready() -> void:
    var region := Outlined.new()
    var polygon := NavigationPolygon.new()
    polygon.add_outline([Vector2(0, 0), Vector2(90, 0), Vector2(90, 90), Vector2(0, 90)])
    region.navigation_polygon = polygon
    add_child(region)
    var thread := Thread.new()
    thread.start(func():
        OS.delay_msec(30)
        NavigationServer2D.bake_from_source_geometry_data_async(polygon, NavigationMeshSourceGeometryData2D.new()))
    await polygon.changed
    note(polygon.get_polygon_count())
    thread.wait_to_finish()
    region.bake_later()
    await region.bake_finished
    note('region')
    is_done = true
";

const LOADS: &str = "
var shares := 0.0
func _ready() -> void:
    await wait(1)
    ResourceLoader.load_threaded_request('res://slow.tres')
    var progress := []
    while ResourceLoader.load_threaded_get_status('res://slow.tres', progress) == ResourceLoader.THREAD_LOAD_IN_PROGRESS:
        shares += 1 + progress[0]
        await wait(1)
    note(progress[0])
    var kept := ResourceLoader.load_threaded_get('res://slow.tres')
    ResourceLoader.load_threaded_request('res://slow.tres', '', false, ResourceLoader.CACHE_MODE_IGNORE)
    var status := ResourceLoader.load_threaded_get_status('res://slow.tres')
    while status == ResourceLoader.THREAD_LOAD_IN_PROGRESS:
        OS.delay_msec(2)
        status = ResourceLoader.load_threaded_get_status('res://slow.tres')
    note(ResourceLoader.load_threaded_get('res://slow.tres') != kept)
    is_done = true
";

const NOISE: &str = "
func _ready() -> void:
    var made := NoiseTexture2D.new()
    made.noise = FastNoiseLite.new()
    await made.changed
    note(made.get_image() != null)
    var loaded = load('res://noise.tres')
    await wait(2)
    loaded.noise.seed = 5
    await loaded.changed
    note('loaded')
    var before := made.get_image()
    made.connect('changed', note.bind('made'))
    made.seamless = true
    while made.get_image() == before:
        await wait(1)
    note('polled')
    is_done = true
";

fn game(script: &str) -> Project {
    let project = Project::scripted(&format!("extends Node3D{COMMON}{script}"));
    project.write("slow.gd", "extends Resource\nfunc _init() -> void:\n    OS.delay_msec(150)\n");
    let resource =
        "[gd_resource format=3 type=\"Resource\"]\n[ext_resource type=\"Script\" path=\"res://slow.gd\" id=\"1\"]";
    project.write("slow.tres", format!("{resource}\n[resource]\nscript = ExtResource(\"1\")\n"));
    let noise = "[gd_resource format=3 type=\"NoiseTexture3D\"]\n[sub_resource type=\"FastNoiseLite\" id=\"1\"]";
    project.write("noise.tres", format!("{noise}\n[resource]\nnoise = SubResource(\"1\")\n"));
    project
}

fn stop_and_replay(agent: &Agent) -> Value {
    let clip_id = save(agent);
    agent.call("game", json!({"action": "stop"}));
    assert_identical(&replay(agent, "run", json!({"clip_id": clip_id})));
    clip_id
}

/// Checks the events of a stepped game, and then that a run in real time replays. Gives that run's clip.
#[track_caller]
fn check(agent: &Agent, stepped_events: &str) -> Value {
    agent.launch();
    agent.step(20);
    assert_eq!(eval(agent, "events"), stepped_events);
    assert_eq!(eval(agent, "is_done"), true);
    stop_and_replay(agent);

    agent.launch_with(json!({"frozen": false}));
    let query = "SELECT count(*) > 1 FROM history('.', 'is_done')";
    eventually("the end of the work", || (agent.sql(query) == json!([[true]])).then_some(()));
    stop_and_replay(agent)
}

#[test]
fn each_stage_of_a_navigation_map_takes_one_stepped_tick_and_a_slow_build_replays() {
    let project = game(MAPS);
    check(&project.agent(), "true@0 true@0 0.0@2 1.0@4 1.0@6 89.0@8 ");
}

#[test]
fn agents_avoid_each_other_in_the_same_way_in_a_replay() {
    let project = game(CROWD);
    let agent = project.agent();
    agent.launch();
    agent.step(30);
    assert_eq!(eval(&agent, "travelled > 100"), true);
    assert_eq!(eval(&agent, "events"), "false@0 ", "Theatre's setting is not saved");
    stop_and_replay(&agent);
}

#[test]
fn a_bake_arrives_in_the_next_stepped_frame_and_in_its_recorded_frame() {
    let project = game(BAKES);
    let agent = project.agent();
    let clip_id = check(&agent, "true@2 true@4 true@6 pie@9 callback@10 true@12 ");

    change(&project, "main.gd", "var oven", "# An edit.\n    var oven");
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
    // The tape's bakes now never start.
    change(&project, "main.gd", "start.call()", "return");
    assert_eq!(replay(&agent, "run", json!({"clip_id": clip_id}))["identical"], false);

    change(&project, "main.gd", "        return\n", "        start.call()\n");
    agent.launch();
    let waiting_for = agent.step(6)["waiting_for"].take();
    assert!(
        waiting_for[0].as_str().unwrap().starts_with("a navigation bake started at res://main.gd:"),
        "{waiting_for}"
    );
    assert_eq!(agent.step(20)["waiting_for"], Value::Null);
}

#[test]
fn a_bake_that_a_thread_starts_repeats_too() {
    let project = game(BAKES_OF_A_THREAD);
    let agent = project.agent();
    agent.launch();
    agent.step(20);
    let events = eval(&agent, "events");
    agent.call("game", json!({"action": "stop"}));
    check(&agent, events.as_str().unwrap());
}

#[test]
fn a_threaded_load_ends_in_the_next_stepped_frame_and_replays_with_its_progress() {
    let project = game(LOADS);
    // Plain Godot too leaks a load's token if the script takes the resource just as the load ends, which this loop can do.
    project.expect_error("ObjectDB instances leaked");
    check(&project.agent(), "1.0@2 true@2 ");
}

#[test]
fn a_noise_texture_changes_in_the_same_frame_of_every_stepped_run_and_of_a_replay() {
    let project = game(NOISE);
    check(&project.agent(), "true@1 loaded@3 made@4 polled@5 ");
}
