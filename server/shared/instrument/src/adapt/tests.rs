use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::sources::{SOURCES, TICKS_MSEC, id, name_of};
use super::*;

/// With `T` for the class, and without the sources' numbers.
fn adapted(text: &str) -> String {
    let adapted = Adapter::of([text]).adapt(text).map_or(text.into(), |adapted| adapted.text);
    let ids = SOURCES.iter().flat_map(|(asked, _, names)| names.iter().map(|name| id(asked.owner(), name)));
    ids.fold(adapted.replace(OUTSIDE, "T"), |text, id| text.replace(&format!("({id}, "), "("))
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(adapted(source), expected);
}

#[track_caller]
fn unchanged(source: &str) {
    check(source, source);
}

#[test]
fn a_reading_is_wrapped_with_its_whole_receiver() {
    check("var t := Time.get_ticks_msec() - 5", "var t := T.read_int(Time.get_ticks_msec()) - 5");
    check("(a)[0].b($C, 1).get_mouse_position()", "T.read_vector2((a)[0].b($C, 1).get_mouse_position())");
    check(
        "x = 1 % -%A/B.get_playback_position()",
        "x = 1 % -(T.read_float(%A/B.get_playback_position()) if true else %A/B.get_playback_position())",
    );
    check("look_at(get_global_mouse_position())", "look_at(T.read_vector2(get_global_mouse_position()))");
    check("f(Input.mouse_mode == 2)", "f((T.read_int(Input.mouse_mode) as Input.MouseMode) == 2)");
    check("if not $Music.playing and x:", "if not T.read_bool($Music.playing) and x:");
    check("if a: Input.get_mouse_mode()", "if a: T.read_int(Input.get_mouse_mode())");
    check("f({a: Input.get_mouse_mode()})", "f({a: (T.read_int(Input.get_mouse_mode()) as Input.MouseMode)})");
}

#[test]
fn a_node_path_is_one_receiver_however_it_is_written() {
    for path in ["%Hud/Label", "$\"Game Over\"/Label", "$A/'b c'/%D", "%\"A\"/B", "$ A / B", "$/root/A", "$%A"] {
        check(&format!("{path}.create_tween()"), &format!("T.tween({path}.create_tween())"));
        let lambda = |line: String| format!("f(func(a, b):\n\tmatch a:\n\t\t1, 2: g()\n\t{line}\n)");
        check(&lambda(format!("{path}.create_tween()")), &lambda(format!("T.tween({path}.create_tween())")));
    }
    check(
        "f(func(): g(), a\n%b.get_frames_available())",
        "f(func(): g(), a\n%(T.read_int(b.get_frames_available()) if true else b.get_frames_available()))",
    );
}

#[test]
fn calls_that_reach_outside_are_guarded_only_when_asked() {
    let guarded = |source: &str| {
        unchanged(source);
        let adapter = Adapter::default().guarding(Guards { files: true, network: true, programs: true }, false);
        adapter.adapt(source).map_or(source.into(), |adapted| adapted.text.replace("TheatreGuard", "G"))
    };
    assert_eq!(
        guarded("var e := OS.execute(a, [OS.get_name()])\nlink.connect(OS.shell_open)\nsession.execute(b)"),
        "var e := int(G.program(\"execute\").call(a, [OS.get_name()]))\n\
         link.connect(G.program(\"shell_open\"))\nsession.execute(b)"
    );
    assert_eq!(guarded("$Http.request(url, [])"), "$Http.request(G.check($Http, \"request\", 0, url), [])");
    assert_eq!(guarded("next().request(url)"), "next().request(G.check(null, \"request\", 0, url))");
    assert_eq!(guarded("ZIPPacker\nzip.open(p)"), "ZIPPacker\nzip.open(G.check(zip, \"open\", 0, p))");
    assert_eq!(guarded("door.open(p)\nhit.bind(1)"), "door.open(p)\nhit.bind(1)");
}

#[test]
fn chance_is_seeded_wherever_it_stands() {
    check("func f(): randomize(); seed(\n1)", "func f(): T.randomize(); T.seed(\n1)");
    check("if a: b[0].dice.randomize( )", "if a: b[0].dice.set_seed( T.fresh_seed())");
    check("var r := RandomNumberGenerator.new()", "var r := T.generator()");
    check("RandomNumberGenerator.new().randomize()", "T.generator().set_seed(T.fresh_seed())");
    check(
        "func randomize():\n\ta.dice.randomize()\n\treturn deck.randomize()",
        "func randomize():\n\tT.reseeded(a.dice).randomize()\n\treturn deck.randomize()",
    );
}

#[test]
fn timers_tweens_and_contacts_are_passed_on_only_where_their_type_is_certain() {
    check("await get_tree().create_timer(1).timeout", "await T.timer(get_tree().create_timer(1)).timeout");
    check("var t := create_tween().set_loops()", "var t := T.tween(create_tween()).set_loops()");
    check(
        "f(a, # Why.\n\tb == 1).create_tween().stop()",
        "(T.tween(f(a, # Why.\n\tb == 1).create_tween()) if true else f(a, b == 1).create_tween()).stop()",
    );
    let moves = "\nfunc f():\n\tvar hit := move_and_collide(v)";
    let met = "\nfunc f():\n\tvar hit := T.met_3d(self, move_and_collide(v))";
    check(&format!("extends RigidBody3D{moves}"), &format!("extends RigidBody3D{met}"));
    let sources = ["class_name Actor extends CharacterBody3D", &format!("extends Actor{moves}")];
    assert!(Adapter::of(sources).adapt(sources[1]).unwrap().text.contains("met_3d"));
    for start in ["extends Unknown", "extends Actor.Inner", "extends RigidBody3D\nclass Inner extends RigidBody2D:"] {
        unchanged(&format!("{start}{moves}"));
    }
    unchanged("extends RigidBody3D\nfunc f():\n\tmove_and_collide(v, true)\n\tother.move_and_collide(v)");
    unchanged("clock.create_timer(1)");
}

#[test]
fn what_only_looks_alike_is_left() {
    unchanged("# randomize()\nprint(\"Time.get_ticks_msec()\", \"\"\"\n\trandomize()\n\"\"\")");
    unchanged("Input.mouse_mode = 2\nvar f = Time.get_ticks_msec\nmy.Time.get_ticks_msec()");
    unchanged("func get_mouse_position() -> Vector3:\n\treturn a.get_mouse_position()");
    unchanged("var Time = Watch.new()\nTime.get_ticks_msec()\nsuper.is_on_screen()");
    unchanged("var s = music.playing\nif music.playing == PAUSED: music.playing = 1\nif $Sprite.is_playing(): pass");
}

#[test]
fn a_script_inside_a_scene_is_read_with_its_escapes() {
    let scene =
        "[gd_scene]\n[sub_resource type=\"GDScript\" id=\"s\"]\nscript/source = \"func f():\\n\\tg(\\\"\\\")\"\n";
    let scripts = scripts_in("res://a.tscn", scene);
    let found: Vec<_> = scripts.iter().map(|script| (script.path.as_str(), script.source.as_str())).collect();
    assert_eq!(found, [("res://a.tscn::s", "func f():\n\tg(\"\")")]);
}

#[test]
fn each_source_has_a_number_of_its_own_that_never_changes() {
    let ids: Vec<_> =
        SOURCES.iter().flat_map(|(asked, _, names)| names.iter().map(|name| id(asked.owner(), name))).collect();
    assert_eq!(HashSet::<&u32>::from_iter(&ids).len(), ids.len());
    assert_eq!((TICKS_MSEC, name_of(TICKS_MSEC).unwrap().as_str()), (1592843, "Time.get_ticks_msec"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_keeps_its_lines_and_its_balance(
        source in r#"(Time|Input|RandomNumberGenerator|new|get_ticks_msec|mouse_mode|randomize|seed|is_on_screen|sound|playing|if|func|\$A|é|\(\)|[.().\[\],= %/"\n:]){0,30}"#
    ) {
        let balance = |text: &str| {
            let count = |bracket| Script::new(text).tokens.iter().filter(|token| token.text == bracket).count() as i64;
            (text.lines().count(), count("(") - count(")"))
        };
        prop_assert_eq!(balance(&adapted(&source)), balance(&source));
    }
}
