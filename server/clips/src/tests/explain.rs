//! The queries and macros of `sql/explain/`. Each anomaly is beside what only looks like it.

use serde_json::{Value, json};
use theatre_recordings::Recording;
use theatre_schema::EventKind::{AreaEnter, Collision, CollisionEnd, SceneChanged, Signal};
use theatre_schema::{GapRow, InputRow, MarkerRow, Property, Variant};

use super::Clip;
use crate::sql;

/// A 3D body or area on layer 1, with one box.
fn solid(run: &mut Recording, path: &str, class: &str, at: [f32; 3], size: [f32; 3]) {
    let corner = |sign: f32| Variant::vector(&size.map(|side| sign * side / 2.0));
    let outline = [("class", Variant::text("BoxShape3D")), ("min", corner(-1.0)), ("max", corner(1.0))];
    let shape = format!("{path}/Shape");
    run.add(path, class).set(path, "collision_layer", 1).set(path, "collision_mask", 1).add(&shape, "CollisionShape3D");
    run.set(&shape, "shape", Variant::map(outline.map(|(name, value)| Property::new(name, value))));
    put(run, path, at);
}

fn put(run: &mut Recording, path: &str, at: [f32; 3]) {
    run.place(path, &at).place(&format!("{path}/Shape"), &at);
}

/// A character of one metre at the origin, and a wall whose face is at x = 4.9.
fn yard() -> Recording {
    let mut run = Recording::default();
    solid(&mut run, "Hero", "CharacterBody3D", [0.0; 3], [1.0; 3]);
    solid(&mut run, "Wall", "StaticBody3D", [5.0, 0.0, 0.0], [0.2, 4.0, 4.0]);
    run
}

/// One place along x for each tick.
fn walk(run: &mut Recording, places: impl IntoIterator<Item = f32>) {
    for x in places {
        put(run, "Hero", [x, 0.0, 0.0]);
        run.tick();
    }
}

fn act(run: &mut Recording, name: &str) {
    let (kind, name) = ("agent".into(), name.into());
    run.note(|notes, frame| notes.inputs.push(InputRow { frame, kind, name, ..InputRow::default() }));
}

fn found(run: &Recording, columns: &str, kind: &str) -> Value {
    Clip::of(run).sql(&format!("SELECT {columns} FROM anomaly_{kind}() ORDER BY ALL"))
}

fn ticks(frames: i32, tick_ms: impl Fn(i32) -> f32) -> Recording {
    let mut run = Recording::default();
    for frame in 1..=frames {
        run.monitors.tick_ms = tick_ms(frame);
        run.tick();
    }
    run
}

#[test]
fn a_turned_and_scaled_shape_has_the_box_that_holds_it() {
    let mut run = yard();
    run.turn("Wall/Shape", &[0.0, 90.0, 0.0]).scale("Wall/Shape", &[1.0, 2.0, 1.0]).tick();
    let query =
        "SELECT [centre.x, reach.x, reach.y, reach.z]::DECIMAL(4, 2)[]::VARCHAR FROM shape_boxes() ORDER BY node_id";
    assert_eq!(Clip::of(&run).sql(query), json!([["[0.00, 0.50, 0.50, 0.50]"], ["[5.00, 2.00, 4.00, 0.10]"]]));
}

#[test]
fn nan_is_found_where_it_starts_and_infinity_in_a_variable_is_meant() {
    let mut run = yard();
    run.add_scripted("Purse", "Node", &["share", "best"], &[]).set("Purse", "best", f64::INFINITY).skip_to(3);
    run.set("Purse", "share", f64::NAN).tick();
    walk(&mut run, [f32::NAN]);
    assert_eq!(found(&run, "frame, path, other", "nan"), json!([[3, "Purse", "share"], [4, "Hero", "position"]]));
}

#[test]
fn a_leap_through_a_wall_is_tunnelling_unless_something_else_accounts_for_it() {
    let leap = |before: fn(&mut Recording)| {
        let mut run = yard();
        walk(&mut run, [0.0, 2.0, 4.0]);
        before(&mut run);
        walk(&mut run, [6.0, 8.0, 10.0]);
        found(&run, "frame, path, other, amount::INT, (extent * 100)::INT", "tunnelling")
    };
    assert_eq!(leap(|_| {}), json!([[4, "Hero", "Wall", 2, 20]]));
    let excuses: [fn(&mut Recording); 4] = [
        |run| act(run, "teleport"),
        |run| _ = run.set("Wall", "collision_layer", 2),
        |run| _ = run.set("Wall/Shape", "disabled", true),
        |run| _ = run.note(|notes, frame| notes.gaps.push(budget_gap(frame, frame, 3))),
    ];
    assert_eq!(excuses.map(leap), [(); 4].map(|()| json!([])));
}

fn budget_gap(frame: i32, end_frame: i32, stride: i32) -> GapRow {
    GapRow {
        frame,
        end_frame,
        reason: "budget".into(),
        active_stride: stride,
        quiet_stride: stride,
        ..GapRow::default()
    }
}

#[test]
fn a_jump_is_a_teleport_unless_an_agent_made_it_even_one_that_shows_late() {
    let jump = |acted_at: i32, stride: i32| {
        let mut run = yard();
        run.skip_to(acted_at);
        act(&mut run, "teleport");
        run.skip_to(20).note(|notes, _| notes.gaps.extend(Some(budget_gap(1, 20, stride)).filter(|_| stride > 1)));
        walk(&mut run, [-30.0, -30.0]);
        found(&run, "frame, path, amount::INT", "teleport")
    };
    assert_eq!([jump(17, 1), jump(10, 4)], [(); 2].map(|()| json!([[20, "Hero", 30]])));
    assert_eq!([jump(20, 1), jump(17, 4)], [(); 2].map(|()| json!([])));
}

#[test]
fn a_fall_below_all_ground_is_found_with_the_agents_part_in_it() {
    let fall = |ticks: i32, put_at: i32| {
        let mut run = yard();
        run.skip_to(10);
        for tick in 1..=ticks {
            if tick == put_at {
                act(&mut run, "teleport");
            }
            let depth = 5.0 * (tick as f32 / 60.0).powi(2) + if tick >= put_at { 30.0 } else { 0.0 };
            run.place("Hero", &[0.0, -depth, 0.0]).tick();
        }
        found(&run, "frame, seconds::INT, amount::INT, other", "fell_out")
    };
    assert_eq!(fall(120, i32::MAX), json!([[10, 2, 18, null]]));
    assert_eq!([fall(120, 1), fall(120, 9)], [(); 2].map(|()| json!([[10, 2, 48, "teleport"]])));
    assert_eq!(fall(60, i32::MAX), json!([]));
}

#[test]
fn a_body_with_a_velocity_is_stuck_only_if_nothing_is_in_its_way() {
    let stay = |x: f32, velocity: [f32; 3], set_up: fn(&mut Recording)| {
        let mut run = yard();
        solid(&mut run, "Floor", "StaticBody3D", [0.0, -1.0, 0.0], [20.0, 1.0, 20.0]);
        run.tick().velocity("Hero", &velocity);
        set_up(&mut run);
        walk(&mut run, [x]);
        found(run.skip_to(200), "path, amount::INT, other", "stuck")
    };
    let (right, left, down) = ([3.0, 0.0, 0.0], [-3.0, 0.0, 0.0], [0.0, -3.0, 0.0]);
    let standing: fn(&mut Recording) = |run| _ = run.set("Hero", "on_floor", true);
    for stuck in [stay(1.0, right, standing), stay(4.4, left, |_| {})] {
        assert_eq!(stuck, json!([["Hero", 3, null]]));
    }
    assert_eq!(stay(1.0, right, |run| _ = run.set("Hero", "on_wall", true)), json!([]), "it floats against a tile");
    assert_eq!(stay(4.4, right, |_| {}), json!([]), "move_and_collide holds it at the wall");
    assert_eq!(stay(1.0, down, standing), json!([]), "it keeps its gravity on the floor");
    assert_eq!(stay(1.0, right, |run| run.monitors.paused = true), json!([]));
    fn sampled_every<const TICKS: i32>(run: &mut Recording) {
        run.note(|notes, frame| notes.gaps.push(budget_gap(frame, 199, TICKS)));
    }
    assert_eq!(stay(1.0, right, sampled_every::<190>), json!([]), "nobody saw it stand there");
    assert_eq!(stay(1.0, right, sampled_every::<10>), json!([["Hero", 3, null]]));

    fn chase(run: &mut Recording) {
        run.set("Hero", "on_wall", true).add("Hero/Agent", "NavigationAgent3D");
    }
    assert_eq!(stay(4.4, right, chase), json!([["Hero", 3, "Hero/Agent"]]));
    let arrived = |run: &mut Recording| {
        chase(run);
        run.event(Signal, "Hero/Agent", "target_reached", "", None);
    };
    assert_eq!(stay(4.4, right, arrived), json!([]));
}

#[test]
fn turning_back_on_every_tick_is_jitter_and_pacing_is_not() {
    let sway = |period: i32| {
        let mut run = yard();
        walk(&mut run, (0..62).map(|tick| (tick / period % 2) as f32));
        found(&run, "frame, path, amount::INT, seconds::INT", "jitter")
    };
    assert_eq!([sway(1), sway(20)].map(|rows| rows[0].clone()), [json!([3, "Hero", 1, 1]), Value::Null]);
}

#[test]
fn nodes_and_orphans_leak_if_they_keep_coming_and_do_not_go() {
    let spawn = |frees: bool| {
        let mut run = Recording::default();
        for spark in 1..=60 {
            run.skip_to(spark * 6).add(&format!("Spark{spark}"), "Node");
            run.monitors.orphan_count = if frees { spark % 2 } else { spark };
            if frees && spark > 5 {
                run.remove(&format!("Spark{}", spark - 5));
            }
        }
        run.tick();
        [found(&run, "frame, path, other, amount, extent", "node_leak"), found(&run, "amount", "orphan_leak")]
    };
    assert_eq!(spawn(false), [json!([[6, ".", "Node", 60, 0]]), json!([[48]])]);
    assert_eq!(spawn(true), [json!([]), json!([])]);
}

#[test]
fn one_long_tick_or_many_short_stalls_are_hitches() {
    let hitches = |run: &Recording| found(run, "frame, amount::INT, (seconds * 60)::INT", "hitch");
    let stalls = |ms: f32, every: i32| ticks(300, |frame| if frame % every == 0 { ms } else { 16.0 });
    assert_eq!(hitches(&stalls(150.0, 200)), json!([[200, 150, null]]));
    assert_eq!(hitches(&stalls(60.0, 200)), json!([]));
    assert_eq!(hitches(&stalls(60.0, 60)), json!([60, 120, 180, 240, 300].map(|frame| [frame, 60, 60])));
    assert_eq!(hitches(&stalls(60.0, 6)).as_array().unwrap().len(), 49, "so many that they are the 95th percentile");
    assert_eq!(hitches(&stalls(33.0, 2)), json!([]), "a screen of 30 Hz");

    let excuses: [fn(&mut Recording); 2] =
        [|run| act(run, "eval"), |run| _ = run.event(SceneChanged, ".", "", "", None)];
    for excuse in excuses {
        let mut run = ticks(100, |_| 16.0);
        excuse(&mut run);
        run.monitors.tick_ms = 500.0;
        assert_eq!(hitches(run.tick()), json!([]));
    }
}

#[test]
fn a_game_is_slow_while_its_usual_tick_is_too_long_for_real_time() {
    let slow = |tick_ms: fn(i32) -> f32| found(&ticks(400, tick_ms), "frame, amount::INT, seconds::INT", "slow");
    assert_eq!(slow(|frame| if (120..300).contains(&frame) { 60.0 } else { 16.7 }), json!([[120, 60, 3]]));
    assert_eq!(slow(|frame| if (120..180).contains(&frame) { 60.0 } else { 16.7 }), json!([]));
    assert_eq!(slow(|frame| if frame % 60 == 0 { 900.0 } else { 16.7 }), json!([]));
}

#[test]
fn like_nodes_share_a_row_which_is_the_first_or_the_nearest_or_the_longest_stall() {
    let mut run = Recording::default();
    for (path, frame) in [("Bats", 1), ("Bats/A", 5), ("Bats/B", 30), ("Batsman", 40)] {
        let scene = Some("res://bat.tscn".to_owned()).filter(|_| path.starts_with("Bats/"));
        run.skip_to(frame).add_with(path, "Node2D", |record, _| record.scene = scene);
        if frame > 1 {
            run.set(path, "share", f64::NAN);
        }
    }
    let rows = |run: &Recording, kind: &str, path: &str, moment: Value| {
        let query = sql::GROUPED.replace("FROM anomaly()", &format!("FROM anomaly_{kind}()"));
        let query = format!("SELECT frame, count FROM ({query})");
        Clip::of(run).ask(&query, json!({"path": path, "moment": moment, "marked": []}))
    };
    let row = |frame: i32, count: i32| json!({"frame": frame, "count": count});
    run.tick();
    assert_eq!(rows(&run, "nan", ".", Value::Null), json!([row(5, 2), row(40, 1)]));
    assert_eq!(rows(&run, "nan", "Bats", json!(28)), json!([row(30, 2)]));
    let stalls = ticks(300, |frame| if frame % 100 == 0 { 1.5 * frame as f32 } else { 16.0 });
    assert_eq!(rows(&stalls, "hitch", ".", Value::Null), json!([row(300, 3)]));
    assert_eq!(rows(&stalls, "hitch", ".", json!(120)), json!([row(100, 3)]));
}

#[test]
fn a_meeting_is_reported_as_it_stood_at_the_requested_frame() {
    let mut run = yard();
    walk(&mut run, [0.0, 2.4, 4.4]);
    run.event(Collision, "Hero", "", "Wall", None).tick().event(CollisionEnd, "Wall", "", "Hero", None).tick();
    walk(&mut run, [6.4]);
    let clip = Clip::of(&run);
    let query = format!(
        "SELECT contact, parting, nearest.frame AS at, nearest.gap::INT AS gap, crossing.frame AS leap FROM ({})",
        sql::CONTACT_HISTORY
    );
    let until = |frame: i32| clip.ask(&query, json!({"a": run.id("Wall"), "b": run.id("Hero"), "frame": frame}));
    assert_eq!(until(2), json!([{"at": 2, "gap": 2}]));
    assert_eq!(until(4), json!([{"contact": 4, "at": 3, "gap": 0}]));
    assert_eq!(until(6), json!([{"contact": 4, "parting": 5, "at": 3, "gap": 0, "leap": 6}]));
}

#[test]
fn an_area_that_was_leapt_over_is_missed_only_if_it_never_reported_the_body() {
    let leap = |reports: bool| {
        let mut run = yard();
        solid(&mut run, "Coin", "Area3D", [-5.0, 0.0, 0.0], [0.2; 3]);
        walk(&mut run, [0.0, -2.0, -4.0, -6.0]);
        if reports {
            run.event(AreaEnter, "Coin", "body_entered", "Hero", None);
        }
        walk(&mut run, [-8.0, -10.0]);
        found(&run, "frame, other", "tunnelling")
    };
    assert_eq!([leap(false), leap(true)], [json!([[4, "Coin"]]), json!([])]);
}

#[test]
fn the_moment_of_a_question_is_the_last_with_both_nodes_or_a_marker_set_on_purpose() {
    let mut run = Recording::default();
    run.add("Wall", "Node2D").add("Bullet", "Node2D").skip_to(4).remove("Bullet").skip_to(6).add("Late", "Node2D");
    for (source, tier) in [("human", "deliberate"), ("code", "silent"), ("system", "system"), ("code", "system")] {
        let marker = |frame| MarkerRow { frame, source: source.into(), tier: tier.into(), ..MarkerRow::default() };
        run.note(|notes, frame| notes.markers.push(marker(frame))).tick();
    }
    let clip = Clip::of(&run);
    let last = |other: &str| clip.ask(sql::LAST_FRAME_WITH, json!({"node": "Bullet", "other": other}));
    assert_eq!([last("Wall"), last("Late")], [json!([{"frame": 3}]), json!([{}])]);
    assert_eq!(clip.ask(sql::DELIBERATE_MARKERS, json!({})), json!([{"frame": 6}, {"frame": 9}]));
}
