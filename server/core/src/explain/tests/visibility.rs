use glam::Vec3;
use serde_json::{Value, json};
use theatre_schema::Explanation;

use super::{Fixture, summary};
use crate::explain::visibility::explain;

fn ask(fixture: &Fixture, path: &str) -> Explanation {
    explain(&fixture.context(), fixture.node(path))
}

fn on_screen(rect: [i32; 4]) -> Value {
    json!({"bounds": rect, "screen": [800, 600], "screen_position": rect[..2]})
}

fn sprite() -> Fixture {
    Fixture::live().with("A", "Node2D", json!({})).with("A/Look", "Sprite2D", on_screen([0, 0, 10, 10]))
}

/// The camera sees ten metres either way along x.
fn mesh(x: f32) -> Fixture {
    let frustum = json!([[0, 0, 1, 9], [0, 0, -1, 9], [-1, 0, 0, 10], [0, 1, 0, 9], [1, 0, 0, 10], [0, -1, 0, 9]]);
    let fixture = json!({"camera": "Eye", "frustum": frustum, "bounds": [x, 0, 0, 2, 2, 2], "layers": 1});
    Fixture::live().with("Eye", "Camera3D", json!({"cull_mask": 1})).with("A", "MeshInstance3D", fixture)
}

fn panel(rect: [i32; 4]) -> Fixture {
    Fixture::live().with("A", "Panel", on_screen(rect))
}

#[test]
fn each_reason_is_named_with_the_node_and_the_property_to_change() {
    let hide = |fixture: Fixture, path| fixture.change(path, |node| node.visible = false);
    for (fixture, wanted) in [
        (sprite(), ""),
        (mesh(0.0), ""),
        (hide(hide(sprite(), "A"), "A/Look"), "hidden A.visible"),
        (sprite().set("A", json!({"modulate": [1, 1, 1, 0]})), "transparent A.modulate"),
        (mesh(0.0).set("A", json!({"albedo_alpha": 0})), "transparent A"),
        (sprite().set("A/Look", json!({"texture": null})), "no_texture A/Look.texture"),
        (mesh(0.0).set("A", json!({"mesh": null})), "no_mesh A.mesh"),
        (sprite().with("A/Look", "Node2D", json!({})), "nothing_to_draw A"),
        (sprite().change("A/Look", |node| node.scale = Vec3::new(0.0, 1.0, 1.0)), "zero_scale A/Look"),
        (mesh(0.0).set("A", json!({"camera": null})), "no_camera A"),
        (mesh(0.0).set("A", json!({"layers": 2})), "cull_layers A.layers"),
        (
            sprite().set("A/Look", json!({"canvas_cull_mask": 1, "visibility_layer": 2})),
            "cull_layers A/Look.visibility_layer",
        ),
        (sprite().set("A", json!({"clip_contents": true, "bounds": [50, 50, 9, 9]})), "clipped A/Look"),
        (sprite().set("A/Look", on_screen([900, 0, 10, 10])), "off_camera A/Look"),
        (mesh(11.0), "off_camera A"),
    ] {
        assert_eq!(summary(&ask(&fixture, "A")), wanted);
    }
}

#[test]
fn a_control_that_is_mostly_outside_is_a_finding_even_if_a_part_of_it_is_inside() {
    let hanging = panel([760, 0, 200, 100]);
    let answer = ask(&hanging, "A");
    assert_eq!(answer.verdict, format!("Most of A cannot be seen. {}", answer.findings[0].evidence));
    assert_eq!(
        answer.findings[0].evidence,
        "A reaches from (760, 0) to (960, 100), and is only 20% inside a screen of 800 by 600."
    );
    assert_eq!(summary(&ask(&panel([800, 0, 200, 100]), "A")), "mostly_off_screen A");
    let titled = hanging.with("A/Title", "Label", on_screen([760, 0, 30, 20]));
    assert_eq!(summary(&ask(&titled, "A")), "mostly_off_screen A");
    assert_eq!(
        summary(&ask(&titled.clone().with("A", "VBoxContainer", on_screen([760, 0, 200, 100])), "A")),
        "mostly_off_screen A"
    );
    // A bare Control draws nothing, so its own rect does not matter.
    assert_eq!(summary(&ask(&titled.with("A", "Control", on_screen([760, 0, 200, 100])), "A")), "");

    let list = panel([0, 0, 100, 100]).set("A", json!({"clip_contents": true}));
    let row = |rect| list.clone().with("A/Row", "Label", on_screen(rect));
    assert_eq!(summary(&ask(&row([0, 95, 100, 20]), "A/Row")), "mostly_clipped A/Row");
    assert_eq!(summary(&ask(&row([0, -900, 100, 2000]), "A/Row")), "");
}

#[test]
fn in_view_is_said_only_of_what_is_known_to_be_wholly_so() {
    let hud = |x: f32| {
        let fixture = Fixture::recorded().with("Hud", "CanvasLayer", json!({})).with(
            "Hud/A",
            "Panel",
            json!({"size": [200, 100]}),
        );
        fixture.change("Hud/A", |node| node.position.x = x)
    };
    let supposing = ", if the window has the project's size and its CanvasLayer is not moved.";
    let recorded = Fixture::recorded().with("A", "Panel", json!({"size": [200, 100]}));
    for (fixture, path, wanted) in [
        (panel([0, 0, 200, 100]), "A", ", and in view.".into()),
        (panel([-500, -500, 2000, 2000]), "A", ", and in view.".into()),
        (panel([660, 0, 200, 100]), "A", ", but only 70% of it is in view.".into()),
        (sprite().set("A/Look", on_screen([799, 0, 10, 10])), "A/Look", ", but only 10% of it is in view.".into()),
        (mesh(0.0), "A", ", and in view.".into()),
        (mesh(9.0), "A", ", and its bounds are partly in view.".into()),
        (Fixture::live().with("A", "TileMapLayer", json!({})), "A", ", but whether it is in view is not known.".into()),
        (Fixture::recorded().with("A", "Sprite2D", json!({})), "A", ", and its origin is in view.".into()),
        (recorded.change("A", |node| node.position.x = -160.0), "A", ", but only 20% of it is in view.".into()),
        (hud(760.0), "Hud/A", format!(", but only 20% of it is in view{supposing}")),
        (hud(0.0).with("Hud/A", "Sprite2D", json!({})), "Hud/A", ", but whether it is in view is not known.".into()),
    ] {
        assert_eq!(ask(&fixture, path).verdict, format!("{path} is drawn{wanted}"));
    }
}
