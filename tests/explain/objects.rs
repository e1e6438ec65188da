//! `explain` about objects that are not nodes, and about which sharing is a mistake.

use theatre_harness::{Agent, Value, json};

use crate::causes;
use crate::stories::*;

/// A busy machine has hitches of its own.
fn findings(agent: &Agent, question: Value) -> Vec<Value> {
    let found = agent.call("explain", question)["findings"].as_array().cloned().unwrap();
    found.into_iter().filter(|finding| finding["cause"] != "hitch").collect()
}

fn id_of(agent: &Agent, name: &str) -> String {
    format!("#{}", agent.sql(&format!("SELECT min(object_id) FROM holders WHERE name = '{name}'"))[0][0])
}

/// godotengine/godot#82646
#[test]
fn one_object_that_fills_every_slot_is_found_and_traced_to_the_write() {
    let game = story(
        r#"extends Node
class Slot:
    var item := ""
var slots: Array[Slot] = []
func _ready():
    slots.resize(4)
    slots.fill(Slot.new())
    if K.mended: for index in 4: slots[index] = Slot.new()
func _physics_process(_delta):
    if Engine.get_physics_frames() == 34: slots[0].item = "apple""#,
    );
    insta::assert_snapshot!(game.ask(anomalies(), "shared_resource"));
    let agent = game.play(&[]);
    let [found] = findings(&agent, anomalies()).try_into().unwrap();
    let write = agent.call("trace", found["trace"].clone())["writes"][0].take();
    assert_eq!(json!([write["frame"], write["line"], write["now"]]), json!([34, 10, "apple"]));
    let about_it = json!({"question": "anomalies", "node": id_of(&agent, "slots:3")});
    assert_eq!(findings(&agent, about_it), [found]);
}

#[test]
fn views_of_a_model_and_clients_of_a_manager_share_on_purpose() {
    let game = story(
        r#"extends Node
class Country:
    var money := 0
    var neighbours := []
class Clock:
    var turn := 0
class View extends Node:
    var country: Country
    var clock: Clock
var clock := Clock.new()
var turn_order := []
func _ready():
    var all := []
    for index in 6: all.append(Country.new())
    for country in all: country.neighbours = all.duplicate()
    for index in 30:
        var view := View.new()
        view.country = all[index % 6]
        view.clock = clock
        add_child(view)
    turn_order = [all[0], all[1], all[0]]
func _physics_process(_delta):
    clock.turn += 1
    get_child(clock.turn % 6).country.money += 1
func _exit_tree():
    for view in get_children(): view.country.neighbours = []"#,
    );
    let agent = game.play(&[]);
    assert_eq!(agent.sql("SELECT count(DISTINCT object_id) FROM members WHERE frame > 10"), json!([[7]]));
    assert_eq!(findings(&agent, anomalies()), [Value::Null; 0]);
}

#[test]
fn a_template_that_every_instance_got_is_shared_by_mistake() {
    let game = story(
        r#"extends Node
class Stats extends Resource:
    @export var health := 10
var template := Stats.new()
func _ready():
    for index in 3: K.add(self, "res://part.gd", "Mob%d" % index, {stats = template.duplicate() if K.mended else template})
func _physics_process(_delta):
    if Engine.get_physics_frames() == 30: $Mob1.hit()"#,
    );
    let game = game.part("extends Node\nvar stats\nfunc hit(): stats.health -= 1");
    insta::assert_snapshot!(game.ask(anomalies(), "shared_resource"));
}

#[test]
fn a_shared_resource_may_refer_to_a_node_or_a_cache_but_not_to_one_of_its_holders() {
    let game = story(
        r#"extends Node
class Sound extends Resource:
    var player: Node
    var cache: RefCounted
    var actor: Node
func _ready():
    var sound := Sound.new()
    for title in ["A", "B"]: K.add(self, "res://part.gd", title, {sound = sound})
    K.add(self, "Node", "Player")
func _physics_process(_delta):
    if Engine.get_physics_frames() == 20:
        $A.sound.player = $Player
        $A.sound.cache = Sound.new()
    if Engine.get_physics_frames() == 30 and not K.mended: $B.sound.actor = $B"#,
    );
    let game = game.part("extends Node\nvar sound");
    let [found] = findings(&game.play(&[]), anomalies()).try_into().unwrap();
    assert_eq!(json!([found["frame"], found["trace"]["property"]]), json!([30, "actor"]));
    let twin = game.play(&["mended"]).call("explain", anomalies());
    assert!(twin["not_checked"].to_string().contains("shared_resource: 1 looks intended, at frame 20"), "{twin}");
}

#[test]
fn assets_that_refer_to_one_resource_are_not_instances_that_share_it() {
    let game = story(
        r#"extends Node
var weapons := [load("res://sword.tres"), load("res://axe.tres")]
func _ready():
    if not K.mended: weapons = weapons.map(func(weapon): return weapon.duplicate())
func _physics_process(_delta):
    if Engine.get_physics_frames() == 20: weapons[0].part.count += 1"#,
    );
    let resource = |more: &str, members: &str| {
        let script = "[ext_resource type=\"Script\" path=\"res://part.gd\" id=\"1\"]";
        format!(
            "[gd_resource type=\"Resource\" format=3]\n{script}\n{more}\n[resource]\nscript = ExtResource(\"1\")\n{members}\n"
        )
    };
    let weapon =
        resource("[ext_resource type=\"Resource\" path=\"res://tally.tres\" id=\"2\"]", "part = ExtResource(\"2\")");
    let game = game.part("extends Resource\n@export var part: Resource\n@export var count := 0");
    let game = game.file("tally.tres", &resource("", "")).file("sword.tres", &weapon).file("axe.tres", &weapon);
    insta::assert_snapshot!(game.ask(anomalies(), "shared_resource"));
}

#[test]
fn a_short_history_looks_intended_and_a_list_of_freed_nodes_does_not() {
    let game = story(
        r#"extends Node
var history := []
var bullets := []
func _physics_process(_delta):
    if Engine.get_physics_frames() % 10: return
    for index in 4:
        history.append(index)
        bullets.append(Node.new())
        bullets[-1].free()"#,
    );
    let agent = game.played(400, json!([])).play(&[]);
    let [found] = findings(&agent, anomalies()).try_into().unwrap();
    assert_eq!(json!([found["cause"], found["trace"]["property"]]), json!(["only_grows", "bullets"]));
    assert_eq!(agent.sql("SELECT other FROM anomaly_only_grows() WHERE looks_intended"), json!([["history"]]));
}

#[test]
fn the_members_of_objects_have_anomalies_too() {
    let game = story(
        r#"extends Node
class Stats:
    var ratio := 1.0
    var history := []
var stats := Stats.new()
static var hidden := Stats.new()
func _physics_process(_delta):
    hidden.history.append(1)
    if Engine.get_physics_frames() == 30: stats.ratio = sqrt(-stats.ratio)"#,
    );
    let agent = game.played(400, json!([])).play(&[]);
    let found = findings(&agent, anomalies());
    let brief = |it: &Value| json!([it["cause"], it["node"], it["trace"]["node"], it["trace"]["property"]]);
    let [stats, hidden] = ["stats", "hidden"].map(|name| id_of(&agent, name));
    assert_eq!(
        found.iter().map(brief).collect::<Value>(),
        json!([["nan", ".", stats, "ratio"], ["only_grows", hidden, hidden, "history"]])
    );
}

#[test]
fn errors_of_scripts_and_of_the_engine_are_listed_once_each() {
    let game = story(
        r#"extends Node
var target
func _physics_process(_delta):
    var frame = Engine.get_physics_frames()
    if frame == 20: get_node("Missing")
    if frame >= 58: aim()
func aim(): target.position.x = 1"#,
    );
    let agent = game.logging("Node not found").logging("Invalid access").play(&[]);
    let found = findings(&agent, anomalies());
    let brief = |it: &Value| json!([it["cause"], it["frame"], it["count"], it["trace"]["line"]]);
    assert_eq!(
        found.iter().map(brief).collect::<Value>(),
        json!([["script_error", 20, null, 5], ["script_error", 58, 4, 7]])
    );
    assert!(found[0]["evidence"].as_str().unwrap().contains("Node not found: \"Missing\""), "{}", found[0]);
}

#[test]
fn what_looks_intended_is_only_counted_until_someone_asks_about_its_frame() {
    let game = story(
        r#"extends CharacterBody2D
func _physics_process(_delta):
    position.x = 0 if Engine.get_physics_frames() == 50 else position.x + 5"#,
    );
    let agent = game.play(&[]);
    let answer = agent.call("explain", anomalies());
    assert!(
        !causes(&answer).contains(&"teleport") && !answer["ruled_out"].to_string().contains("teleport"),
        "{answer}"
    );
    assert!(answer["not_checked"].to_string().contains("teleport: 1 looks intended, at frame 50"), "{answer}");
    assert_eq!(findings(&agent, json!({"question": "anomalies", "at_frame": 50}))[0]["cause"], "teleport");
}

const HEALTH: &str = r#"extends Node
class Health:
    signal died
class Score:
    func count(): pass
var health := Health.new()
var score := Score.new()
func _ready():
    if K.mended: health.died.connect(score.count)
func _physics_process(_delta):
    if Engine.get_physics_frames() == 30: health.died.emit()"#;

#[test]
fn the_signal_of_an_object_is_explained() {
    let game = story(HEALTH);
    let ask = |agent: &Agent| {
        let [health, score] = ["health", "score"].map(|name| id_of(agent, name));
        let answer =
            agent.call("explain", json!({"question": "signal", "node": health, "name": "died", "other": score}));
        (causes(&answer).join(" "), answer["verdict"].as_str().unwrap().replace(&health, "H").replace(&score, "S"))
    };
    let agent = game.play(&[]);
    assert_eq!(ask(&agent), ("not_connected".into(), "H never had `died` connected to S in frames 1 to 61.".into()));
    let suggestion =
        format!("It holds an object with that signal, in `health`. Give `{}` as `node`.", id_of(&agent, "health"));
    assert_eq!(agent.fail("explain", signal(".", "died"))["suggestion"], suggestion);
    assert_eq!(agent.fail("explain", signal("#9999", "died"))["code"], "node_not_found");
    drop(agent);
    let connected = "`died` of H is connected to `count` of S. It was emitted once, last at frame 30.";
    assert_eq!(ask(&game.play(&["mended"])), (String::new(), connected.into()));
}

#[test]
fn another_question_about_an_object_is_about_the_node_that_holds_it() {
    let game = story(
        r#"extends Node2D
var stats := Resource.new()
func _ready():
    for title in ["A", "B"]: K.add(self, "res://part.gd", title, {visible = false, common = stats})
    $A.own = Resource.new()"#,
    );
    let agent = game.part("extends Node2D\nvar own\nvar common").play(&[]);
    let ask = |node: &str| json!({"question": "visibility", "node": node});
    assert_eq!(agent.call("explain", ask(&id_of(&agent, "own"))), agent.call("explain", ask("A")));
    assert_eq!(agent.fail("explain", ask(&id_of(&agent, "common")))["suggestion"], "Name one of: ., A, B.");
}
