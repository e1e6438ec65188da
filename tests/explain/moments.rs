//! Which moment a question is about, and questions that cannot be answered.

use theatre_harness::{Project, json};

use crate::{agent, causes, play};

#[test]
fn a_cause_that_has_passed_is_found_at_its_frame_after_its_node_is_freed_and_after_the_game_ends() {
    let agent = agent();
    play(&agent, "collision", &["2D"], 60);
    let ask = |bug: &str, at_frame: Option<i32>| {
        let (node, other) = (format!("{bug}/A"), format!("{bug}/B/Shape"));
        agent.call("explain", json!({"question": "collision", "node": node, "other": other, "at_frame": at_frame}))
    };
    let fix = ask("wrong_mask", None)["findings"][0].take();
    assert_eq!(fix["fix"], "Set its collision_mask to 5.");
    agent.call(
        "spatial_action",
        json!({"action": "set_property", "node": fix["node"], "property": "collision_mask", "value": 5}),
    );
    agent.call("spatial_action", json!({"action": "remove_node", "node": "fast_bullet/A"}));
    agent.step(5);
    let now = ask("wrong_mask", None);
    assert!(causes(&now).is_empty() && now["verdict"].as_str().unwrap().contains("at_frame"), "{now}");
    assert_eq!(causes(&ask("wrong_mask", Some(30))), ["layer_mismatch"]);
    assert_eq!(causes(&ask("fast_bullet", None)), ["tunnelling"]);

    let saved = agent.call("clips", json!({"action": "save"}));
    agent.call("game", json!({"action": "stop"}));
    let later = ask("fast_bullet", None);
    assert_eq!(
        (causes(&later), &later["clip_id"], &later["findings"][0]["frame"]),
        (vec!["tunnelling"], &saved["clip_id"], &json!(4))
    );
    assert_eq!(
        agent.fail("explain", json!({"question": "navigation", "node": "wrong_mask/A"}))["message"],
        "`wrong_mask/A` has no NavigationAgent, and so no target."
    );
}

#[test]
fn a_real_rigid_bullet_that_skips_a_wall_is_named_by_both_questions() {
    let agent = Project::game("tunnel").agent();
    agent.launch();
    agent.call("game_step", json!({"frames": 60, "inputs": [{"frame": 5, "key": "Space"}]}));
    let anomaly = agent.call("explain", json!({"question": "anomalies"}))["findings"][0].take();
    let cause = agent.call("explain", json!({"question": "collision", "node": "Wall", "other": "Bullet"}))["findings"]
        [0]
    .take();
    assert_eq!((&anomaly["cause"], &anomaly["node"]), (&json!("tunnelling"), &json!("Bullet")));
    assert_eq!((&cause["frame"], &cause["evidence"]), (&anomaly["frame"], &anomaly["evidence"]));
}

#[test]
fn with_no_recording_it_says_what_it_could_not_check_and_bad_questions_are_refused() {
    let project = Project::game("bugs");
    let agent = project.write("stage.toml", "[dashcam]\nenabled = false\n").agent();
    play(&agent, "collision", &["3D"], 5);
    let ask = |node: &str, other: &str| {
        agent.reply("explain", json!({"question": "collision", "node": node, "other": other})).json
    };
    assert_eq!(causes(&ask("wrong_mask/A", "wrong_mask/B")), ["layer_mismatch"]);
    assert_eq!(causes(&ask("disabled_shape/B", "")), ["shape_disabled"]);
    let unknown = ask("fast_bullet/A", "fast_bullet/B");
    assert!(
        causes(&unknown).is_empty() && unknown["not_checked"].to_string().contains("needs a recording"),
        "{unknown}"
    );

    assert_eq!(ask("wrong_musk/A", "")["error"]["code"], "node_not_found");
    assert_eq!(ask("wrong_mask/A", "wrong_mask/A/Shape")["error"]["code"], "invalid_argument");
    assert_eq!(
        agent.fail("explain", json!({"question": "navigation", "node": "wrong_mask/A"}))["code"],
        "invalid_argument"
    );
    let listed = agent.tools().into_iter().find(|tool| tool["name"] == "explain").unwrap().to_string();
    assert!(listed.len() <= 1500, "{} bytes: {listed}", listed.len());
}

#[test]
fn a_contact_that_has_ended_is_not_told_as_one_that_lasts() {
    let agent = Project::game("yard").agent();
    agent.launch();
    agent.call("game_step", json!({"frames": 40, "inputs": [{"frame": 29, "key": "Space"}]}));
    let verdict = |at_frame: i32| {
        let question = json!({"question": "collision", "node": "Player", "other": "Floor", "at_frame": at_frame});
        agent.call("explain", question)["verdict"].take()
    };
    assert_eq!(verdict(20), "Player and Floor collide as they should, and have touched since frame 15.");
    assert_eq!(
        verdict(40),
        "Nothing in their set-up keeps Player and Floor apart. They touched at frame 15, and parted at frame 31."
    );
}

#[test]
fn what_needs_a_game_is_answered_from_a_saved_clip_by_a_replay() {
    for (topic, node, cause) in [("navigation", "gap/A", "separate_islands"), ("click", "under_a_veil/A", "covered")] {
        let agent = agent();
        play(&agent, topic, &["2D"], 60);
        agent.call("clips", json!({"action": "save"}));
        agent.call("game", json!({"action": "stop"}));
        let answer = agent.call("explain", json!({"question": topic, "node": node}));
        assert_eq!((causes(&answer), &answer["replayed"]), (vec![cause], &json!(true)), "{answer}");
        assert_eq!(agent.call("clips", json!({"action": "list"}))["clips"].as_array().unwrap().len(), 1);
        assert!(agent.fail("game_step", json!({"frames": 1}))["code"] == "not_connected");
    }
}
