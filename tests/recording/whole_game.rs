//! What is recorded beside the nodes' own variables. The frames follow from `workshop.gd`.

use theatre_harness::{Agent, Project, Value, json};

use crate::cookbook::Answers;
use crate::{clips, save};

fn workshop() -> (Agent, Value) {
    let agent = Project::game("workshop").agent();
    agent.launch();
    agent.step(20);
    // The clip `live` is written in two parts.
    agent.sql("FROM clip");
    agent.call("game_step", json!({"frames": 100, "until": "Engine.get_physics_frames() >= 59"}));
    let clip_id = save(&agent)["clip_id"].take();
    (agent, clip_id)
}

#[test]
fn every_query_of_the_cookbook_gives_the_true_values() {
    let (agent, clip_id) = workshop();
    let last = agent.sql("SELECT last_frame FROM clip")[0][0].take();
    let page = |clip_id: &Value| Answers::of("docs/cookbook-state.md", &agent, clip_id, &Value::Null);
    let mut answers = page(&clip_id);
    let rows = |clip_id: &Value| agent.sql_on(clip_id, "FROM states ORDER BY ALL");
    assert_eq!(rows(&clip_id), rows(&json!("live")));
    let mut next = |question: &str, rows: Value| assert_eq!(answers.next(question), rows, "{question}");
    next(
        "What changed inside",
        json!([
            [10, ".", "stats:health", 7],
            [10, "Ball", "stats:health", 7],
            [11, ".", "bag:0:perks", {"speed": 2}],
            [11, ".", "board:7", [0, 0, 0, 0, 0, 0, 0, 1]]
        ]),
    );
    next(
        "Which nodes share",
        json!([
            ["RectangleShape2D", ["Ball/Shape:shape", "Wall/Shape:shape"]],
            ["stats.gd", [".:stats", "Ball:stats"]]
        ]),
    );
    next(
        "What changed in each",
        json!([
            [10, "stats.gd", "health", 7],
            [11, "stats.gd", "perks", {"speed": 2}],
            [16, "AnimationNodeStateMachinePlayback", "current_node", "Run"]
        ]),
    );
    next("What did a static", json!([[1, "res://stats.gd", "wounds", 0], [10, "res://stats.gd", "wounds", 1]]));
    next("When was a node", json!([[24, "Ball", "physics_processing", 0], [24, "Sprite", "process_mode", 4]]));
    next("When was the game", json!([[1, false, 1], [30, false, 0.5]]));
    next("Who was in", json!([[12, 21, "solid", "Wall"]]));
    next("Who listened", json!([[22, 1, [".:_on_rang"]], [24, 0, null]]));
    next("Which timers", json!([["timer", 13, 18, "res://workshop.gd:41"], ["tween", 13, 24, "res://workshop.gd:42"]]));
    next("Which animation", json!([[1, "Tree", "Idle"], [16, "Player", "wave"], [16, "Tree", "Run"]]));
    next("Which sounds", json!([[16, 19, "Bell", 20]]));
    next(
        "When did a texture",
        json!([[15, "Button", "mouse_filter"], [15, "Sparks", "emitting"], [15, "Sprite", "texture"]]),
    );
    next("Which camera", json!([[20, "camera_2d", "Camera"], [20, "focus", "Button"]]));
    next(
        "Which cells",
        json!([
            [1, 13, "Map", 1, -2, 0, 0, 3, 4, 0],
            [1, last, "Map", 2, -2, 0, 0, 3, 4, 0],
            [14, last, "Grid", -1, 2, 3, 5, 0, 0, 10]
        ]),
    );
    next("What did a ray", json!([[1, null], [5, "Ball"], [10, null]]));
    next("What did `move", json!([[11, "collision", "Wall", [-1, 0]], [24, "collision_end", "Wall", null]]));
    assert_eq!(answers.transcript(), "", "these have no check");
    assert_eq!(agent.call("replay", json!({"action": "run", "clip_id": clip_id}))["identical"], true);
}

#[test]
fn time_follows_a_tick_rate_that_changes() {
    let (agent, clip_id) = workshop();
    // 39 ticks at 60 a second, and 12 at 120.
    let (frame, time_ms) = (51, 750);
    let of_clip = |action: &str, mut arguments: Value| {
        arguments["clip_id"] = clip_id.clone();
        clips(&agent, action, arguments)
    };
    let at_time = of_clip("snapshot_at", json!({"at_time_ms": time_ms}));
    assert_eq!(json!([at_time["frame"], at_time["timestamp_ms"]]), json!([frame, time_ms]));
    let samples = of_clip("trajectory", json!({"node": "Ball", "from_frame": frame, "to_frame": frame}));
    assert_eq!(samples["samples"][0]["time_ms"], time_ms);
    assert_eq!(of_clip("diff_frames", json!({"frame_a": 39, "frame_b": frame}))["dt_ms"], 100);
    let views = "SELECT DISTINCT round(time_ms) FROM (SELECT time_ms FROM motion WHERE frame = 51 UNION ALL SELECT time_ms FROM state_at(51))";
    assert_eq!(agent.sql_on(&clip_id, views), json!([[time_ms]]));
    let last = agent.sql("SELECT round(max(time_ms)) FROM frames")[0][0].take();
    assert_eq!(agent.call("spatial_snapshot", json!({}))["timestamp_ms"], last);
}
