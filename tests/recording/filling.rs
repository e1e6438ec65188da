//! Gaps that a replay fills, and those that it cannot.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use theatre_harness::{Agent, Project, Value, eventually, json, kill};

use crate::long_steps::IN_FULL;
use crate::{clips, number, save};

/// The scenery makes a sample costly. `blip` is 1 only in frame 333, and each spark lives for five frames.
const CROWDED: &str = "extends Node2D
signal sparked(spark)
var blip := 0
var count := 0
var luck := 0
var bonus := 0
var mover := Node2D.new()
func _ready():
    mover.name = 'Mover'
    add_child(mover)
    for _index in 900: add_child(Node.new())
func _physics_process(_delta):
    count = Engine.get_physics_frames()
    blip = int(count == 333)
    mover.position.x += 2 if Input.is_action_pressed('ui_right') else 1
    if count % 7 == 0: luck = randi() % 100
    if count % 100 == 50:
        var spark := Timer.new()
        add_child(spark)
        spark.add_to_group('sparks')
        spark.start(1)
        sparked.emit(spark)
        get_tree().create_timer(5.0 / 60).timeout.connect(spark.queue_free)
";
/// A card is dealt every 40 frames, and the hand keeps two. One card is known only as the key of a dictionary, and one
/// only by its connection.
const WITH_OBJECTS: &str = "extends Node
signal dealt(card)
class Card:
    signal worn
    var serial := 0
    var wear := 0
    var back: Card
var count := 0
var hand := []
var ranks := {}
func on_worn(): pass
func card(serial: int) -> Card:
    var made := Card.new()
    made.serial = serial
    return made
func _ready():
    for _index in 900: add_child(Node.new())
func _physics_process(_delta):
    count = Engine.get_physics_frames()
    if count % 10 == 5:
        for held in hand:
            held.wear = mini(held.wear + 1, 7)
            held.worn.emit()
    if count % 40 == 0:
        hand.append(card(count))
        hand[-1].back = card(count + 1)
        hand = hand.slice(-2)
        dealt.emit(hand[-1])
    if count == 300: ranks[card(302)] = 1
    if count == 1:
        set_meta('unlisted', card(2))
        get_meta('unlisted').worn.connect(on_worn)
";
const BLIP: &str = "SELECT frame, end_frame FROM history('.', 'blip') WHERE number = 1";
const GAPS: &str = "SELECT count(*) > 0 FROM gaps";
/// The tables of sampled state, without the instance ids that differ from run to run.
const STATE: [&str; 5] = [
    "* EXCLUDE (instance_id) FROM {}nodes",
    "* FROM {}transforms",
    "* FROM {}properties",
    "* FROM {}events",
    "* EXCLUDE (object_id) FROM {}states",
];

/// A project whose servers log each fill.
fn logged(script: &str) -> Project {
    let project = Project::scripted(script);
    project.set_env("THEATRE_LOG", "info");
    project
}

/// Plays frames 1 to 600. The frames up to 21 and from 581 on are sampled in full.
fn play(agent: &Agent) {
    agent.launch();
    agent.step(20);
    agent.call("game_step", json!({"frames": 560, "inputs": [{"frame": 100, "action": "ui_right", "hold": 50}]}));
    agent.step(19);
    assert_eq!(agent.sql("SELECT last_frame FROM clip"), json!([[600]]));
}

/// Saves a clip with a command, which leaves no server to fill it in the background.
fn unfilled_clip(project: &Project) -> (Value, PathBuf) {
    let agent = project.agent();
    play(&agent);
    let saved = project.cli_call("clips", json!({"action": "save"}));
    agent.call("game", json!({"action": "stop"}));
    assert_eq!(agent.sql(GAPS), json!([[true]]));
    (saved["clip_id"].clone(), saved["path"].as_str().unwrap().into())
}

fn fully_sampled_clip(project: &Project) -> Value {
    let agent = project.write("stage.toml", IN_FULL).agent();
    play(&agent);
    assert_eq!(agent.sql(GAPS), json!([[false]]));
    let clip = save(&agent)["clip_id"].take();
    agent.call("game", json!({"action": "stop"}));
    project.write("stage.toml", "");
    clip
}

/// How many replays have begun to fill a clip.
fn replays(project: &Project) -> usize {
    project.read(".theatre/theatre.log").matches("replaying to fill gaps").count()
}

fn select(agent: &Agent, sql: &str) -> Value {
    agent.call("clips_sql", json!({"sql": sql}))
}

#[track_caller]
fn assert_same(agent: &Agent, tables: &[String], clip: &Value, other: &Value) {
    for table in tables {
        let [one, two] = ["", "other."].map(|prefix| format!("SELECT {}", table.replace("{}", prefix)));
        let sql = format!(
            "SELECT 'lacks', * FROM ({two} EXCEPT ALL {one}) UNION ALL SELECT 'adds', * FROM ({one} EXCEPT ALL {two})"
        );
        let differing = agent.call("clips_sql", json!({"sql": sql, "clip_id": clip, "other_clip_id": other}));
        assert!(differing["row_count"] == 0 && differing["gaps"].is_null(), "{table}: {differing}");
    }
}

#[test]
fn a_filled_clip_equals_the_same_play_sampled_in_full_even_after_an_edit() {
    let sound = "    if count == 200:
        var speaker := AudioStreamPlayer.new()
        speaker.stream = AudioStreamGenerator.new()
        add_child(speaker)
        speaker.play()
";
    let project = logged(&format!("{CROWDED}{sound}"));
    // Godot warns of a sound that is still playing when the game ends.
    project.expect_error("ObjectDB instances leaked at exit");
    let in_full = fully_sampled_clip(&project);
    let (clip, _) = unfilled_clip(&project);
    project.write("main.gd", "extends Node\n");
    project.write("main.tscn", "[gd_scene format=3]\n[node name=\"Other\" type=\"Node3D\"]\n");

    let agent = project.agent();
    let own = "SELECT (SELECT sum(wall_ms) FROM frames), (SELECT count(*) FROM inputs), game_id, created_at FROM clip";
    let before = agent.sql_on(&clip, own);
    assert_same(&agent, &STATE.map(String::from), &clip, &in_full);
    assert_eq!(agent.sql_on(&clip, BLIP), json!([[333, 333]]));
    assert_eq!((agent.sql_on(&clip, own), agent.sql_on(&clip, GAPS)), (before, json!([[false]])));
    assert_eq!(replays(&project), 1);
    assert_eq!(crate::listed(&agent).len(), 2, "the replay leaves no clip");
}

#[test]
fn objects_are_filled_with_the_ids_that_the_run_gave() {
    let project = logged(WITH_OBJECTS);
    let in_full = fully_sampled_clip(&project);
    let (clip, _) = unfilled_clip(&project);
    let agent = project.agent();
    let unfilled =
        |sql: &str| agent.call("clips_sql", json!({"sql": sql, "clip_id": clip, "fill": false}))["rows"].take();
    let at_the_end = "SELECT name, object_id FROM holders WHERE end_frame = 600 ORDER BY ALL";
    let dealt = "SELECT data ->> '$[0].object' FROM events WHERE name = 'dealt' ORDER BY frame";
    let of_the_run = [at_the_end, dealt].map(unfilled);

    // Two runs number their objects differently, so the serial number of a card stands for its id.
    let serials = "(SELECT DISTINCT object_id, number AS serial FROM {}members WHERE name = 'serial')";
    let tables = [
        "* EXCLUDE (object_id, instance_id) FROM {}objects JOIN {serials} USING (object_id)",
        "* EXCLUDE (object_id, text, json) FROM {}members JOIN {serials} USING (object_id)",
        "frame, end_frame, node_id, split_part(name, '#', 1), held.serial, holder.serial FROM {}holders h
            JOIN {serials} held USING (object_id) LEFT JOIN {serials} holder ON holder.object_id = holder_id",
        "frame, end_frame, node_id, name, serial FROM {}object_paths JOIN {serials} USING (object_id) WHERE name NOT LIKE '%#%'",
        "frame, kind, node_id, name, serial FROM {}events LEFT JOIN {serials} USING (object_id)",
        "count(*) FROM {}objects",
    ];
    assert_same(&agent, &tables.map(|table| table.replace("{serials}", serials)), &clip, &in_full);
    assert_eq!([at_the_end, dealt].map(|sql| agent.sql_on(&clip, sql)), of_the_run);

    // The third card was dealt in frame 120, and lived only within the gap.
    let card = &of_the_run[1][2][0];
    let wear =
        format!("SELECT min(frame), max(end_frame), max(number) FROM history('{}', 'wear')", card.as_str().unwrap());
    assert_eq!(agent.sql_on(&clip, &wear), json!([[120, 199, 7]]));
    let traced = agent.call("trace", json!({"action": "writes", "clip_id": clip, "node": card, "property": "wear"}));
    assert!(traced["verdict"].as_str().unwrap().contains("wear"), "{traced}");
    assert_eq!(replays(&project), 1);
}

#[test]
fn a_game_in_real_time_is_filled_again_after_it_has_sampled_objects_that_a_replay_found_first() {
    let project = logged(&WITH_OBJECTS.replace("900", "300"));
    let agent = project.write("stage.toml", "[dashcam]\nsample_budget_ms = 0.05\n").agent();
    agent.launch_with(json!({"frozen": false}));
    let counts = "SELECT count(*) = max(frame) - min(frame) + 1, bool_and(number = frame) FROM history('.', 'count')";
    for goal in [100, 200] {
        eventually("the frame", || (number(&agent.sql("SELECT last_frame FROM clip")[0][0]) > goal).then_some(()));
        let answer = select(&agent, counts);
        assert!(answer["rows"] == json!([[true, true]]) && answer["gaps"].is_null(), "{answer}");
    }
    let twice = "SELECT number FROM members WHERE name = 'serial' GROUP BY number HAVING count(DISTINCT object_id) > 1";
    agent.call("spatial_action", json!({"action": "pause", "paused": true}));
    assert_eq!(select(&agent, twice)["row_count"], 0);
    assert!(replays(&project) > 0);
}

#[test]
fn only_a_question_that_needs_a_gap_replays_and_the_running_game_is_filled_once() {
    let project = logged(CROWDED);
    let agent = project.agent();
    play(&agent);
    for sql in
        ["FROM inputs", "FROM logs", "SELECT count(*) FROM nodes", "FROM state_at(600)", "FROM diff_frames(5, 590)"]
    {
        assert_eq!(select(&agent, sql)["gaps"], Value::Null, "{sql}");
    }
    clips(&agent, "trajectory", json!({"clip_id": "live", "node": "Mover", "from_frame": 585}));
    clips(&agent, "snapshot_at", json!({"clip_id": "live", "at_frame": 10}));
    let sampled = agent.call("clips_sql", json!({"sql": BLIP, "fill": false}));
    assert_eq!(sampled["gaps"][0]["unfilled"], "`fill` is false.");
    assert_eq!((replays(&project), agent.sql(GAPS)), (0, json!([[true]])));

    let condition = json!({"type": "property_change", "property": "blip"});
    let found = clips(&agent, "query_range", json!({"clip_id": "live", "node": ".", "condition": condition}));
    assert!(found["results"][0]["frame"] == 333 && found["clip_context"]["gaps"].is_null(), "{found}");
    assert_eq!(replays(&project), 1);
    agent.step(10);
    let every_count = "SELECT count(*), count(*) FILTER (number = frame) FROM history('.', 'count')";
    assert_eq!(agent.sql(every_count), json!([[610, 610]]));
    assert_eq!(project.cli_text(&["sql", BLIP, "--format", "csv"]).lines().last(), Some("333,333"));
    assert_eq!(agent.sql_on(&save(&agent)["clip_id"], every_count), json!([[610, 610]]));
    assert_eq!(replays(&project), 1);

    agent.step(2900);
    assert_eq!(agent.sql(every_count), json!([[3510, 3510]]));
}

#[test]
fn plot_and_explain_fill_the_gaps_that_they_read() {
    let project = logged(CROWDED);
    let (_, file) = unfilled_clip(&project);
    let (agent, unfilled) = (project.agent(), fs::read(&file).unwrap());
    for (tool, arguments) in [
        ("plot", json!({"kind": "series", "sql": "SELECT frame, x FROM motion WHERE path = 'Mover'"})),
        ("explain", json!({"question": "anomalies"})),
        ("explain", json!({"question": "motion", "node": "Mover", "at_frame": 333})),
    ] {
        fs::write(&file, &unfilled).unwrap();
        let answer = agent.call(tool, arguments);
        assert!(!answer.to_string().contains("budget)"), "{answer}");
        assert_eq!(agent.sql(GAPS), json!([[false]]));
    }
}

#[test]
fn a_saved_clip_is_filled_in_the_background() {
    let agent = logged(CROWDED).agent();
    play(&agent);
    let clip = save(&agent)["clip_id"].take();
    eventually("the fill", || (agent.sql_on(&clip, GAPS) == json!([[false]])).then_some(()));
    let filled = agent.call("clips_sql", json!({"sql": BLIP, "clip_id": clip, "fill": false}));
    assert_eq!(filled["rows"], json!([[333, 333]]));
    assert_eq!(agent.step(1)["frame"], 601, "the played game is still the default one");
}

#[test]
fn a_replay_that_differs_fills_only_what_came_before_and_the_answer_says_so() {
    let unrepeatable = "    if count == 400: bonus = OS.call('get_' + 'process_id')\n";
    let project = logged(&format!("{CROWDED}{unrepeatable}"));
    let agent = project.agent();
    agent.launch();
    agent.step(349);
    agent.step(250);
    let bonus = "SELECT number FROM history('.', 'bonus') WHERE frame > 1";
    let recorded = agent.sql_unfilled(bonus);

    let answer = select(&agent, BLIP);
    let gap = &answer["gaps"][0];
    assert_eq!(answer["rows"], json!([[333, 333]]));
    assert!((351..=400).contains(&number(&gap["frames"][0])), "{answer}");
    assert!(gap["unfilled"].as_str().unwrap().contains("A replay differs from the run"), "{answer}");
    assert_eq!(agent.sql(bonus), recorded);
    let anomalies = agent.call("explain", json!({"question": "anomalies"}));
    assert!(anomalies["not_checked"].to_string().contains("A replay differs"), "{anomalies}");
    let missing = agent.fail("clips", json!({"action": "trajectory", "node": "Mover", "properties": ["mood"]}));
    assert!(missing["message"].as_str().unwrap().contains("gaps that are not filled"), "{missing}");

    agent.step(3000);
    assert_eq!(agent.sql("SELECT max(end_frame) < 600 FROM gaps"), json!([[true]]), "it now samples in full");
    assert_eq!(replays(&project), 1);
}

#[test]
fn the_clip_of_a_game_that_crashed_or_quit_in_a_long_step_is_filled() {
    for ending in ["OS.crash('on purpose')", "get_tree().quit()"] {
        let project = logged(&format!("{CROWDED}    if count == 900: {ending}\n"));
        project.expect_error("on purpose").expect_error("handle_crash");
        let agent = project.agent();
        agent.launch();
        agent.reply("game_step", json!({"frames": 2000}));
        let clip = save(&agent)["clip_id"].take();
        let answer = agent.call("clips_sql", json!({"sql": BLIP, "clip_id": clip}));
        assert!(answer["rows"] == json!([[333, 333]]) && answer["gaps"].is_null(), "{ending}: {answer}");
    }
}

#[test]
fn a_change_that_the_run_first_saw_after_a_gap_is_not_put_in_that_frame() {
    let agent = logged(&format!("{CROWDED}    if count == 400: bonus = 1\n")).agent();
    play(&agent);
    let seen = agent.sql_unfilled("SELECT frame FROM history('.', 'bonus') WHERE number = 1")[0][0].take();
    let asked = json!({"event_type": "property_change", "event_filter": "bonus", "from_frame": seen, "to_frame": seen});
    let found = clips(&agent, "find_event", asked);
    assert_eq!(found["total_events"], i32::from(seen == 400), "{found}");
}

#[test]
fn a_clip_whose_code_is_gone_gives_its_samples_and_fills_once_the_code_is_back() {
    let project = logged(CROWDED);
    let (_, file) = unfilled_clip(&project);
    let (store, aside, before) =
        (project.root().join(".theatre/store"), project.scratch().join("store"), fs::read(&file).unwrap());
    fs::rename(&store, &aside).unwrap();
    project.write("main.gd", "extends Node2D\n");
    let answer = select(&project.agent(), "SELECT max(number) FROM history('.', 'count')");
    assert_eq!(answer["rows"], json!([[600]]));
    assert!(answer["gaps"][0]["unfilled"].as_str().unwrap().contains("code is not in this project's"), "{answer}");
    let warned = project.cli(&["sql", BLIP]);
    assert!(String::from_utf8_lossy(&warned.stderr).contains("were not recorded in full"), "{warned:?}");
    assert!(fs::read(&file).unwrap() == before);

    let _ = fs::remove_dir_all(&store);
    fs::rename(&aside, &store).unwrap();
    assert_eq!(project.agent().sql(BLIP), json!([[333, 333]]));
}

#[test]
fn a_call_does_not_wait_for_a_long_fill_and_the_same_call_picks_it_up() {
    let project = logged(CROWDED);
    unfilled_clip(&project);
    let agent = project.set_env("THEATRE_FILL_WAIT_SEC", "0").agent();
    assert_eq!(select(&agent, BLIP)["status"], "running");
    let answer = eventually("the fill", || Some(select(&agent, BLIP)).filter(|answer| answer["status"].is_null()));
    assert_eq!(answer["rows"], json!([[333, 333]]));
}

#[test]
fn a_killed_or_cancelled_fill_loses_nothing_and_two_servers_share_the_next() {
    let project = logged(CROWDED);
    let (_, file) = unfilled_clip(&project);
    let (before, query) = (fs::read(&file).unwrap(), json!({"sql": BLIP}));
    let is_replaying = || !project.pids_of("game").is_empty();
    let has_ended = || eventually("the replay to end", || (!is_replaying()).then_some(()));
    let agent = project.agent();
    agent.cancel_when("clips_sql", query.clone(), is_replaying);
    has_ended();
    let server = agent.server_pid();
    std::thread::scope(|scope| {
        scope.spawn(|| agent.reply_within("clips_sql", query.clone(), Duration::from_secs(90)));
        eventually("the replay", || is_replaying().then_some(()));
        kill(server);
    });
    has_ended();
    assert!(fs::read(&file).unwrap() == before);

    let (agents, earlier) = ([project.agent(), project.agent()], replays(&project));
    std::thread::scope(|scope| {
        for agent in &agents {
            scope.spawn(|| assert_eq!(agent.sql(BLIP), json!([[333, 333]])));
        }
    });
    assert_eq!(replays(&project), earlier + 1);
    assert_eq!(crate::listed(&agents[0]).len(), 1);
}

#[test]
fn a_clip_that_is_kept_elsewhere_is_filled_in_a_copy() {
    let project = logged(CROWDED);
    let (file, agent) = (project.scratch().join("kept.duckdb"), project.agent());
    fs::copy(unfilled_clip(&project).1, &file).unwrap();
    let before = fs::read(&file).unwrap();
    for _ in 0..2 {
        let answer = agent.call("clips_sql", json!({"sql": BLIP, "clip_id": file}));
        assert_eq!(json!([answer["clip_id"], answer["rows"]]), json!(["kept", [[333, 333]]]));
        assert_eq!(replays(&project), 1);
    }
    assert!(fs::read(&file).unwrap() == before);
}
