use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::sources::{OLD_TAPE_SOURCES, SOURCES, TICKS_MSEC, id, is_old_tape_source, name_of};
use super::*;

const PATH: &str = "res://a.gd";
const ALL_GUARDS: Guards = Guards { files: true, network: true, programs: true };
const RECORDING: Passes = Passes {
    recording: true,
    plays_old_tape: false,
    random_checkpoints: false,
    follows_threads: false,
    guards: Guards { files: false, network: false, programs: false },
    probes: None,
};

/// A small part of the engine's class hierarchy.
fn ancestry(class: &str) -> Vec<String> {
    let bases: &[&str] = match class {
        "Node" | "RefCounted" => &[],
        "AudioStreamPlayer" | "AnimationPlayer" | "HTTPRequest" | "Window" | "Control" => &["Node"],
        "AudioStreamPlayer2D" => &["Node2D", "Node"],
        "NavigationRegion3D" => &["Node"],
        "NavigationServer3D" => &[],
        "AcceptDialog" => &["Window", "Node"],
        "RigidBody2D" => &["PhysicsBody2D", "Node"],
        "RigidBody3D" | "CharacterBody3D" => &["PhysicsBody3D", "Node"],
        "ConfigFile" | "DirAccess" | "ZIPPacker" | "Thread" | "Mutex" | "RandomNumberGenerator" => &["RefCounted"],
        _ => return Vec::new(),
    };
    [&[class], bases, &["Object"]].concat().into_iter().map(String::from).collect()
}

fn source_ids() -> impl Iterator<Item = u32> {
    SOURCES.iter().flat_map(|(owner, _, names)| names.iter().map(|name| id(owner.name(), name)))
}

/// Instruments the last of the scripts. The result has short class names and no ids of sources.
fn instrumented(sources: &[&str], passes: Passes) -> String {
    let (last, others) = sources.split_last().unwrap();
    let others = others.iter().enumerate().map(|(number, source)| (format!("res://{number}.gd"), *source));
    let instrumenter = Instrumenter::new(Index::new(others.chain([(PATH.into(), *last)])), ancestry);
    let text = instrumenter.instrument(instrumenter.index().script(PATH).unwrap(), passes).map(|it| it.text());
    let text = text.unwrap_or((*last).into()).replace("TheatreOutside", "T").replace("TheatreGuard", "G");
    let text = text.replace("TheatreStandIn.singletons()", "S").replace("TheatreStandIn", "S");
    let players = "AudioStreamPlayer AudioStreamPlayer2D AudioStreamPlayer3D AudioStreamPlayback VideoStreamPlayer";
    source_ids().fold(text.replace(players, "PLAYERS"), |text, id| text.replace(&format!("({id}, "), "("))
}

/// Takes either a whole script or the statements of a function.
fn rewritten(source: &str, passes: Passes) -> String {
    if ["func ", "extends ", "class "].iter().any(|start| source.starts_with(start)) {
        assert_eq!(Script::new(PATH, source).error(), None);
        return instrumented(&[source], passes);
    }
    let text = rewritten(&format!("func main():\n\t{}", source.replace('\n', "\n\t")), passes);
    text["func main():\n\t".len()..].replace("\n\t", "\n")
}

fn adapted(source: &str) -> String {
    rewritten(source, RECORDING)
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
fn a_bake_goes_to_a_stand_in_however_it_is_spelled() {
    check("$R.bake_navigation_mesh()", "TheatreNavigation.of_any($R).bake_navigation_mesh()");
    check("f(r.bake_navigation_mesh)", "f(TheatreNavigation.of_any(r).bake_navigation_mesh)");
    check("$R.call('is_baking')", "TheatreNavigation.of_object($R).call('is_baking')");
    check("f.call('is_baking')", "TheatreNavigation.of_any(f).call('is_baking')");
    let region = "extends NavigationRegion3D\nfunc f():\n\treturn ";
    check(&format!("{region}is_baking()"), &format!("{region}TheatreNavigation.of(self).is_baking()"));
    check(
        "NavigationServer3D.bake_from_source_geometry_data_async(a, b)",
        "TheatreNavigation.of(NavigationServer3D).bake_from_source_geometry_data_async(a, b, Callable())",
    );
    unchanged("var is_baking = true\nprint(is_baking)\nstate.is_baking = false");
}

#[test]
fn only_listening_to_what_may_be_a_noise_texture_is_relayed() {
    check("await a.changed", "await TheatreNoise.awaited(a.changed)");
    check("a.connect('changed', f)", "TheatreNoise.emitter(a).connect('changed', f)");
    unchanged("a.changed.emit()\nprint(a.changed)");
    unchanged("func f(control: Control):\n\tawait control.changed");
}

#[test]
fn a_reading_is_wrapped_with_its_whole_receiver() {
    check("var t := Time.get_ticks_msec() - 5", "var t := T.read_int(Time.get_ticks_msec()) - 5");
    check("(a)[0].b($C, 1).get_mouse_position()", "T.read_vector2(S.of((a)[0].b($C, 1)).get_mouse_position())");
    check(
        "x = 1 % -%A/B.get_playback_position()",
        "x = 1 % -(T.read_float(%A/B.get_playback_position()) if true else %A/B.get_playback_position())",
    );
    check("look_at(get_global_mouse_position())", "look_at(T.read_vector2(S.of(self).get_global_mouse_position()))");
    check("f(Input.mouse_mode == 2)", "f((T.read_int(S.mouse_mode) as Input.MouseMode) == 2)");
    check("if a: Input.get_mouse_mode()", "if a: T.read_int(S.get_mouse_mode())");
    check("f({a: Input.get_mouse_mode()})", "f({a: (T.read_int(S.get_mouse_mode()) as Input.MouseMode)})");
}

#[test]
fn a_member_that_needs_a_window_gets_a_stand_in() {
    check("Input.mouse_mode = 2", "S.mouse_mode = 2");
    check("Input.set_deferred('mouse_mode', 2)", "S.set_deferred('mouse_mode', 2)");
    check("f(Input.set_mouse_mode.bind(2))", "f(S.set_mouse_mode.bind(2))");
    check("var a := b().get_image()", "var a := ((S.of(b()).get_image()) if true else b().get_image())");
    check(
        "get_window().mode = get_tree().root.mode",
        "S.of(get_window()).mode = (S.of(get_tree().root).mode as Window.Mode)",
    );
    check("var a = f()\na.set_mode(3)", "var a = f()\nS.of_class(a, \"Window\").set_mode(3)");
    unchanged("Input.set('other', 2)\nnoise.get_image(1, 2)\nenemy().mode = 1\nvar Input = f()\nInput.warp_mouse");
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
fn a_member_is_taped_by_its_receivers_type_or_else_by_its_class_at_run_time() {
    for node in ["$Music", "$Footsteps"] {
        let taped = format!("T.read_member(T.receiver({node}, \"PLAYERS\").playing)");
        check(&format!("if not {node}.playing and x: pass"), &format!("if not {taped} and x: pass"));
    }
    check(
        "s = a.b.is_alive()",
        "s = (T.read_bool(a.b.is_alive()) if T.has_class(a.b, \"Thread\") else a.b.is_alive())",
    );
    check("if next().has_focus(): pass", "if T.read_member(T.receiver(next(), \"Window\").has_focus()): pass");
    check(
        "func f(a: AcceptDialog): return a.has_focus()",
        "func f(a: AcceptDialog): return (T.read_bool(a.has_focus()) if true else a.has_focus())",
    );
    check(
        "extends AudioStreamPlayer2D\nvar on = playing",
        "extends AudioStreamPlayer2D\nvar on = T.read_bool(playing)",
    );
    unchanged("func f(music: AnimationPlayer, window: Control): return music.is_playing() or window.has_focus()");
    unchanged("class Song:\n\tvar playing\nfunc f(music: Song, playing): return music.playing or playing");
    unchanged("match state:\n\tOther.playing: await enemy.is_alive()\nconst A = Other.playing\nb.playing.count += 1");
}

#[test]
fn a_receiver_with_a_getter_is_evaluated_once() {
    let script = |value: &str| format!("extends Node\nvar next: get = pop\nvar on = {value}");
    check(&script("next.playing"), &script("T.read_member(T.receiver(next, \"PLAYERS\").playing)"));
}

#[test]
fn an_old_tape_is_read_in_the_places_where_it_was_written() {
    let old = |source| rewritten(source, Passes { plays_old_tape: true, ..RECORDING });
    let playing = id("", "playing");
    assert_eq!(
        old("if not $Music.playing and x: pass"),
        format!("if not T.read_bool({playing}, $Music.playing) and x: pass")
    );
    assert_eq!(old("x = !sfx.playing\nf()"), format!("x = !T.read_bool({playing}, sfx.playing)\nf()"));
    assert_eq!(old("f(Time.get_ticks_msec())"), "f(T.read_int(Time.get_ticks_msec()))");
    let untaped = "if $Steps.playing or (a or music.playing) or music.playing == PAUSED: x = music.playing";
    assert_eq!(old(untaped), untaped);
    assert!(is_old_tape_source(playing) && !source_ids().any(is_old_tape_source));
}

#[test]
fn calls_that_reach_outside_are_guarded_only_when_asked() {
    let guarded = |source: &str| {
        assert!(!adapted(source).contains("G."), "{source}");
        rewritten(source, Passes { guards: ALL_GUARDS, ..Passes::default() })
    };
    assert_eq!(
        guarded("var e := OS.execute(a, [OS.get_name()])\nlink.connect(OS.shell_open)\nsession.execute(b)"),
        "var e := int(G.program(\"execute\").call(a, [OS.get_name()]))\n\
         link.connect(G.program(\"shell_open\"))\nsession.execute(b)"
    );
    assert_eq!(guarded("$Http.request(url, [])"), "$Http.request(G.check($Http, \"request\", 0, url), [])");
    assert_eq!(guarded("next().request(url)"), "next().request(G.check(null, \"request\", 0, url))");
    assert_eq!(guarded("zip.open(p)"), "zip.open(G.check(zip, \"open\", 0, p))");
    assert_eq!(
        guarded("DirAccess.open(a).remove(b)"),
        "DirAccess.open(a).remove(G.check(DirAccess.open(a), \"remove\", 0, b))"
    );
    assert_eq!(guarded("ConfigFile.new().save(p)"), "ConfigFile.new().save(G.check(null, \"save\", 0, p))");
    let source = "class Door:\n\tfunc open(p): pass\nfunc hit(door: Door, p):\n\tdoor.open(p)\n\thit.bind(1)";
    assert_eq!(guarded(source), source);
}

#[test]
fn a_script_that_cannot_be_parsed_gets_only_its_guards() {
    let script = Script::new(PATH, "func f():\n\tOS.kill(Time.get_ticks_msec())\nfunc g():\n\tif");
    let instrumenter = Instrumenter::new(Index::default(), ancestry);
    let result = instrumenter.instrument(&script, Passes { guards: ALL_GUARDS, ..RECORDING }).unwrap();
    assert!(result.has_syntax_error);
    assert_eq!(result.text().lines().nth(1), Some("\tint(TheatreGuard.program(\"kill\").call(Time.get_ticks_msec()))"));
}

#[test]
fn the_preload_goes_before_the_first_member_on_its_line() {
    let script = Script::new(PATH, "extends Node # var\nenum {A}\n@export var a\nfunc f(): seed(1)");
    let result = Instrumenter::new(Index::default(), ancestry).instrument(&script, RECORDING).unwrap();
    let line = "@export @warning_ignore(\"empty_file\" if preload(\"x://1\") else \"empty_file\") var a";
    let expected = format!("extends Node # var\nenum {{A}}\n{line}\nfunc f(): TheatreOutside.seed(1)");
    assert_eq!(result.text_with_preload("x://1"), expected);
}

fn probing(probing: Probing) -> ProbeSelection {
    let scripts = [(PATH.into(), ProbedScript { first_site: 0, first_function: 0, hash: 0 })].into();
    ProbeSelection { probing, site_count: 100, scripts }
}

#[test]
fn probes_and_the_other_passes_share_a_line_and_an_agents_expression_is_guarded() {
    let with = |kind, source| {
        let passes = Passes { guards: ALL_GUARDS, probes: Some(&probing(kind)), ..RECORDING };
        instrumented(&[source], passes).replace("TheatreProbe.", "")
    };
    assert_eq!(
        with(Probing::Coverage, "func f():\n\twhile Time.get_ticks_msec(): randomize()"),
        "func f():\n\tcount(100); while  count(0) and (T.read_int(Time.get_ticks_msec())): count(1); T.randomize()"
    );
    let values =
        Probing::Values { site: 0, values: vec!["OS.kill(1)".into()], are_names: false, condition: String::new() };
    // The extension applies the guard to a call that it records.
    let probed = with(values, "func f(): pass");
    assert!(
        probed.contains("[(func(): return (") && probed.contains("TheatreReads.method(OS, \"kill\").call(1)"),
        "{probed}"
    );
}

#[test]
fn random_generators_are_seeded_wherever_the_call_stands() {
    check("func f(): randomize(); seed(\n1)", "func f(): T.randomize(); T.seed(\n1)");
    check("if a: b[0].dice.randomize( )", "if a: b[0].dice.set_seed( T.fresh_seed())");
    check("var r := RandomNumberGenerator.new()", "var r := T.generator()");
    check("RandomNumberGenerator.new().randomize()", "T.generator().set_seed(T.fresh_seed())");
    check(
        "func randomize():\n\ta.dice.randomize()\n\treturn deck.randomize()",
        "func randomize():\n\tT.reseeded(a.dice).randomize()\n\treturn deck.randomize()",
    );
    unchanged("class Deck:\n\tfunc randomize(): pass\nfunc f(deck: Deck): deck.randomize()");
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
    let met = "\nfunc f():\n\tvar hit := T.collision_3d(self, move_and_collide(v))";
    check(&format!("extends RigidBody3D{moves}"), &format!("extends RigidBody3D{met}"));
    let sources = ["class_name Actor extends CharacterBody3D", &format!("extends Actor{moves}")];
    assert!(instrumented(&sources, RECORDING).contains("collision_3d"));
    let with_inner = "extends RigidBody3D\nclass Inner extends RigidBody2D:\n\tpass";
    check(&format!("{with_inner}{moves}"), &format!("{with_inner}{met}"));
    for start in ["extends Unknown", "extends Actor.Inner"] {
        unchanged(&format!("{start}{moves}"));
    }
    unchanged("extends RigidBody3D\nfunc f():\n\tmove_and_collide(v, true)\n\tother.move_and_collide(v)");
    let with_own =
        |call: &str| format!("class Clock:\n\tfunc create_timer(s): pass\nfunc f(tree: Clock, any): return {call}");
    unchanged(&with_own("tree.create_timer(1)"));
    let checked = "(T.timer(any.create_timer(1)) if T.has_class(any, \"SceneTree\") else any.create_timer(1))";
    check(&with_own("any.create_timer(1)"), &with_own(checked));
}

#[test]
fn what_only_looks_alike_is_left() {
    unchanged("# randomize()\nprint(\"Time.get_ticks_msec()\", \"\"\"\n\trandomize()\n\"\"\")");
    unchanged("var f = Time.get_ticks_msec\nmy.Time.get_ticks_msec()");
    unchanged("func get_mouse_position() -> Vector3:\n\treturn self.get_mouse_position()");
    unchanged("var Time = Watch.new()\nTime.get_ticks_msec()\nsuper.is_on_screen()");
    unchanged("music.playing = true");
}

#[test]
fn each_source_has_a_number_of_its_own_that_never_changes() {
    let ids: Vec<_> = source_ids().chain(OLD_TAPE_SOURCES.map(|(name, _)| id("", name))).collect();
    assert_eq!(HashSet::<&u32>::from_iter(&ids).len(), ids.len());
    assert_eq!((TICKS_MSEC, name_of(TICKS_MSEC).unwrap().as_str()), (1592843, "Time.get_ticks_msec"));
    assert!(["get_mouse_position", "get_playback_position", "is_on_screen"].iter().all(|it| ids.contains(&id("", it))));
}

/// Each `@` and digit stands for a name of the user's.
const TEMPLATE: &str = "extends Node
var @0 = $@1
var @2: AudioStreamPlayer
func @3(@4, @5: AnimationPlayer):
	if $@1.playing and @2.playing or @5.is_playing() or @4.is_alive() or @0.has_focus():
		var @6 = @4.create_timer(1)
		@3(@6, @5)
	@4.save(
		@0)
	@0.listen(80)
	while $@1.is_playing():
		await @4.create_tween().tween_property(@0, 'scale', 1, 1).finished
	return func(): return @3(@2.get_playback_position(), null)
";

#[rustfmt::skip]
const NAMES: [&str; 14] = [
    "music", "sound_effect", "Footsteps", "window", "root", "thread", "tree", "DoIt", "noise", "zip", "null_value",
    "await_reply", "größe", "ConfigFileName",
];
const COMMENTS: [&str; 4] = ["", " # ConfigFile TCPServer", " # await OS.kill(1)", " # func create_timer(): \""];

fn with_names(text: &str, names: &[&str]) -> String {
    names.iter().enumerate().fold(text.into(), |text, (number, name)| text.replace(&format!("@{number}"), name))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn renaming_or_adding_comments_changes_nothing_in_what_is_instrumented(
        names in Just(NAMES.to_vec()).prop_shuffle(),
        comments in prop::collection::vec(prop::sample::select(&COMMENTS[..]), TEMPLATE.lines().count()),
        kind in prop::sample::select(vec![Probing::Lines { script: PATH.into() }, Probing::Writes, Probing::Calls, Probing::Times]),
    ) {
        let passes = Passes { guards: ALL_GUARDS, probes: Some(&probing(kind)), ..RECORDING };
        let plain = instrumented(&[&TEMPLATE.replace('@', "name_")], passes).replace("name_", "@");
        prop_assert!(plain.contains("T.read_member(") && plain.contains("G.check(") && plain.contains("TheatreProbe"));
        let commented = |text: &str| -> String {
            text.lines().zip(&comments).map(|(line, comment)| format!("{}{comment}\n", with_names(line, &names[..7]))).collect()
        };
        prop_assert_eq!(instrumented(&[&commented(TEMPLATE)], passes), commented(&plain));
    }

    #[test]
    fn any_text_keeps_its_lines_and_its_balance(
        source in r#"(Time|Input|RandomNumberGenerator|new|get_ticks_msec|mouse_mode|randomize|seed|is_on_screen|sound|playing|if|func|\$A|é|\(\)|[.().\[\],= %/"\n:]){0,30}"#
    ) {
        let balance = |text: &str| {
            let count = |bracket| Script::new(PATH, text).tokens().filter(|token| token.text == bracket).count() as i64;
            (text.lines().count(), count("(") - count(")"))
        };
        for source in [format!("func f(): {source}"), source] {
            prop_assert_eq!(balance(&instrumented(&[&source], RECORDING)), balance(&source));
        }
    }
}

/// Rewrites the body of a function in a script that has a thread.
fn with_threads(body: &str) -> String {
    let start = "extends Node\nsignal done\nvar thread := Thread.new()\nvar total := 0\nfunc main(other):\n\t";
    let text = rewritten(&format!("{start}{body}"), Passes { follows_threads: true, ..RECORDING });
    text[start.len()..].replace("TheatreThreads", "T")
}

#[test]
fn calls_between_threads_go_through_the_extension_only_in_a_project_with_threads() {
    let cases = [
        ("done.emit(randi())", "(T.emitting(done) if T.is_on_task() else done).emit(T.randi())"),
        (
            "other.a.emit()",
            "(T.emitting(other.a) if T.is_on_task() and typeof(other.a) == TYPE_SIGNAL else other.a).emit()",
        ),
        ("other.a().emit(1)", "T.sending(other.a(), &\"emit\").call(1)"),
        (
            "emit_signal('done', 1)",
            "(T.emitting(Signal(self, 'done')).get_object() if T.is_on_task() else self).emit_signal('done', 1)",
        ),
        ("emit_signal(other)", "T.sending(self, &\"emit_signal\").call(other)"),
        ("load('a').new()", "T.as_resource(T.loading(load).call('a')).new()"),
        ("set_deferred('a', 1)", "T.sending(self, &\"set_deferred\").call('a', 1)"),
        ("other.queue_free()", "(T.freeing(other) if T.is_on_task() else other).queue_free()"),
        ("var a := thread.is_alive()", "var a := T.as_bool(T.synchronizing(thread, &\"is_alive\").call())"),
        ("other.lock(); OS.delay_msec(1)", "T.synchronizing(other, &\"lock\").call(); T.delay_msec(1)"),
        (
            "thread.wait_to_finish.call_deferred()",
            "T.sending(T.synchronizing(thread, &\"wait_to_finish\"), &\"call_deferred\").call()",
        ),
        ("$Timer.start(other); other.start(0.5)", "$Timer.start(other); other.start(0.5)"),
    ];
    for (source, expected) in cases {
        assert_eq!(with_threads(source), expected);
    }
    let without = "func main(other):\n\tother.call_deferred('a', randi()) # Thread";
    assert_eq!(rewritten(without, Passes { follows_threads: true, ..RECORDING }), without);
}

#[test]
fn only_a_threads_own_code_reports_shared_variables() {
    let source = "WorkerThreadPool.add_task(work.bind(1))\n\ttotal = 1\nfunc work(step):\n\tstep += 1\n\ttotal += step\n\
                  \twhile total < 9: add()\nfunc add():\n\ttotal = abs(2)";
    let expected = "TheatreWorkerPool.add_task(work.bind(1))\n\ttotal = 1\nfunc work(step):\n\tstep += 1\n\
                    \tT.access(10, &\"total\"); total += step\n\twhile  T.looping(11, &\"total\") and (total < 9): add()\n\
                    func add():\n\ttotal = T.storing(13, &\"total\", abs(2))";
    assert_eq!(with_threads(source), expected);
}

#[test]
fn a_quick_check_leaves_out_only_the_methods_that_no_edit_can_affect() {
    let checked = |source: &str| {
        let instrumenter = Instrumenter::new(Index::new([(PATH, source)]), ancestry);
        let script = instrumenter.index().script(PATH).unwrap();
        instrumenter.instrument(script, RECORDING).unwrap().text_for_quick_check(script, "address")
    };
    let methods = "func a():\n\tif true:\n\t\tone()\nfunc b() -> int: return two()\nfunc c():\n\tawait three()\n\
                   func d() -> void:\n\tfour()\n\treturn Time.get_ticks_msec()\n";
    let text = checked(methods);
    assert!(
        text.contains("a():\n\tpass\nfunc b() -> int: return Engine.get_meta(&\"\")\nfunc c():\n\tawait three()"),
        "{text}"
    );
    assert!(text.contains("four()"), "{text}");
    let text = checked(&format!("var began := Time.get_ticks_msec()\n{methods}"));
    assert!(text.contains("one()") && text.contains("two()"), "{text}");
}
