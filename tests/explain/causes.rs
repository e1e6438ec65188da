use theatre_harness::{Value, json};

use crate::{DIMENSIONS, agent, causes, play, prose};

/// A planted bug, its cause in 2D and in 3D (empty where it is not planted), and whether a clip shows it too.
type Bug = (&'static str, [&'static str; 2], [bool; 2]);

const fn recorded(name: &'static str, cause: &'static str) -> Bug {
    (name, [cause; 2], [true; 2])
}

const fn live(name: &'static str, cause: &'static str) -> Bug {
    (name, [cause; 2], [false; 2])
}

/// Those named in `apart` would disturb the others, and get a game to themselves.
fn check(topic: &str, bugs: &[Bug], apart: &[&str]) {
    let agent = agent();
    let ask = |bug: &str, at_frame: Value| {
        let other = (topic == "collision").then(|| format!("{bug}/B"));
        agent.call(
            "explain",
            json!({"question": topic, "node": format!("{bug}/A"), "other": other, "at_frame": at_frame}),
        )
    };
    let mut told = String::new();
    for (index, dimensions) in DIMENSIONS.into_iter().enumerate() {
        let mut planted: Vec<_> = bugs.iter().filter(|(_, causes, _)| !causes[index].is_empty()).collect();
        planted.sort_by_key(|(name, ..)| apart.contains(name));
        play(&agent, topic, &[dimensions], 60);
        for (name, expected, in_clip) in &planted {
            if apart.contains(name) {
                play(&agent, topic, &[dimensions, name], 60);
            }
            let answer = ask(name, Value::Null);
            assert_eq!(causes(&answer), [expected[index]], "{dimensions} {name}: {answer}");
            told += &format!("{dimensions} {}", prose(&answer));
            if in_clip[index] {
                let answer = ask(name, json!(60));
                assert_eq!(
                    (causes(&answer), &answer["clip_id"]),
                    (vec![expected[index]], &json!("live")),
                    "{dimensions} {name}: {answer}"
                );
            }
        }
        play(&agent, topic, &[dimensions, "mended"], 60);
        for (name, _, in_clip) in planted {
            for at_frame in [Value::Null].into_iter().chain(in_clip[index].then_some(json!(60))) {
                let answer = ask(name, at_frame);
                assert_eq!(causes(&answer), [""; 0], "{dimensions} {name}, mended: {answer}");
            }
        }
    }
    insta::assert_snapshot!(topic.to_owned(), told);
}

#[test]
fn collision() {
    let bugs = [
        recorded("wrong_mask", "layer_mismatch"),
        recorded("pickup_looks_elsewhere", "layer_mismatch"),
        recorded("empty_shape", "no_shape"),
        recorded("disabled_shape", "shape_disabled"),
        recorded("shape_under_a_pivot", "shape_misplaced"),
        recorded("not_monitoring", "monitoring_off"),
        recorded("two_static_bodies", "kinds_never_meet"),
        recorded("shape_far_from_its_body", "no_overlap"),
        recorded("fast_bullet", "tunnelling"),
        recorded("hurtbox_not_monitorable", "not_monitorable"),
        live("wrong_signal", "wrong_signal"),
        live("nothing_listens", "not_connected"),
        live("nothing_asks", "not_connected"),
        live("exception", "collision_exception"),
        live("processing_disabled", "process_disabled"),
        live("silent_rigid_body", "contact_monitor_off"),
        live("ray_ignores_areas", "ray_ignores_kind"),
    ];
    check("collision", &bugs, &[]);
}

#[test]
fn visibility() {
    let bugs = [
        recorded("hidden_ancestor", "hidden"),
        recorded("only_a_shape", "nothing_to_draw"),
        recorded("shrunk", "zero_scale"),
        ("no_picture", ["no_texture", "no_mesh"], [true; 2]),
        ("faded_out", ["transparent"; 2], [true, false]),
        ("culled", ["cull_layers"; 2], [false, true]),
        live("far_away", "off_camera"),
        live("panel_over_the_edge", "mostly_off_screen"),
        live("row_scrolled_away", "mostly_clipped"),
        ("no_camera", ["", "no_camera"], [true; 2]),
    ];
    check("visibility", &bugs, &["no_camera"]);
}

#[test]
fn click() {
    let bugs = [
        live("under_a_veil", "covered"),
        recorded("disabled", "disabled"),
        recorded("ignores_the_mouse", "mouse_filter"),
        live("off_screen", "off_screen"),
        live("unwired", "not_connected"),
        live("pause_menu", "paused"),
        live("chest_under_a_veil", "covered"),
        live("chest_not_pickable", "not_pickable"),
    ];
    check("click", &bugs, &[]);
}

#[test]
fn navigation() {
    let bugs = [
        live("gap", "separate_islands"),
        live("target_beyond_the_edge", "target_off_mesh"),
        live("other_layer", "layer_mismatch"),
        live("bridge_disabled", "region_disabled"),
        live("hovering", "start_off_mesh"),
        live("target_never_set", "no_target"),
        live("no_region", "no_mesh"),
        live("not_baked", "no_mesh"),
    ];
    check("navigation", &bugs, &["no_region", "not_baked"]);
}
