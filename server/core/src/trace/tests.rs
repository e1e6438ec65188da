use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use theatre_gdscript::{Index, Script};
use theatre_instrument::statements::condition_operands;
use theatre_instrument::{Instrumenter, Passes};
use theatre_schema::probe_log::{Change, ScriptFailure, Span, Tally};
use theatre_schema::probe_plan::Watch;
use theatre_schema::{ErrorCode, ProbeLog, TraceLineRequest, TraceRanRequest, Variant};

use super::outline::Outline;
use super::{Probing, Program, coverage, flame, folded, hits, lines, writes};

const PATH: &str = "res://a.gd";

fn program(source: &str) -> Program {
    let mut program = Program::default();
    program.add(PATH, source.into());
    program
}

fn parse(source: &str) -> Outline {
    let script = Script::new(PATH, source);
    assert_eq!(script.error(), None, "{source}");
    Outline::new(script)
}

/// The text of each script that gets probes, as the extension would make it.
fn with_probes(program: &Program, probing: &Probing) -> BTreeMap<String, String> {
    let instrumenter = Instrumenter::new(Index::default(), |_| Vec::new());
    let passes = Passes { probes: Some(&program.selection(probing)), ..Passes::default() };
    let text = |tree: &Script| Some((tree.path().into(), instrumenter.instrument(tree, passes)?.text()));
    program.scripts.iter().filter_map(|script| text(&script.outline.tree)).collect()
}

/// Shortens the probes' names, so that a snapshot is easy to read.
fn probed(source: &str, probing: Probing) -> String {
    with_probes(&program(source), &probing)[PATH].replace("TheatreProbe.", "").replace("_theatre_", "t")
}

fn every_probing() -> [Probing; 7] {
    let values = Probing::Values { site: 0, values: vec!["a".into()], are_names: false, condition: "b".into() };
    let lines = Probing::Lines { script: PATH.into() };
    [Probing::Coverage, lines, values, Probing::Writes, Probing::Calls, Probing::Times, Probing::Waits]
}

/// Each statement of these lines has run once.
fn log_of(program: &Program, lines: &[u32]) -> ProbeLog {
    let ran = (0..program.site_count()).filter(|site| lines.contains(&program.site(*site).line()));
    let tally = |site| Tally { site, count: 1, first_frame: 1, last_frame: 1, ..Tally::default() };
    ProbeLog { tallies: ran.map(tally).collect(), ..ProbeLog::default() }
}

#[test]
fn functions_are_found_in_all_their_forms() {
    let source = "\u{feff}var a: int:\r\n  get: return 1\r\n  set(v):\r\n    a = v\r\n\
                  class In:\r\n  static func é(x, y := [1, 2]): pass\r\n\
                  @abstract func none() -> int\r\nvar b = func named(...rest): return func(): pass\r\n";
    let outline = parse(source);
    let functions = outline.functions.iter().zip(theatre_instrument::statements::numbered_functions(&outline.tree));
    let found = functions.map(|(it, tree)| (it.name.as_str(), it.line, it.parameters.join(","), tree.node.is_static()));
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            ("a.get", 2, "".into(), false),
            ("a.set", 3, "v".into(), false),
            ("In.é", 6, "x,y".into(), true),
            ("named", 8, "rest".into(), false),
            ("<lambda>", 8, "".into(), false),
        ]
    );
}

#[test]
fn a_statement_sees_the_locals_that_are_declared_above_it() {
    let source = "func f(p):\n\tvar a\n\tif p:\n\t\tvar hidden\n\tfor i: int in p:\n\t\tmatch i:\n\t\t\t[var m]:\n\
                  \t\t\t\tvar g = func(q): return a + q\n\tvar late";
    let outline = parse(source);
    let on_line_8: Vec<_> = (0..outline.statements.len()).filter(|index| outline.line(*index) == 8).collect();
    assert_eq!(outline.locals(on_line_8[0]), ["p", "a", "i", "m"]);
    assert_eq!(outline.locals(on_line_8[1]), ["a", "q"]);
}

#[test]
fn a_condition_splits_at_its_comparisons() {
    let parts = |condition: &str| {
        let outline = parse(&format!("func f():\n\tif {condition}: pass"));
        condition_operands(outline.node(0)).into_iter().map(|it| it.text_on_one_line()).collect::<Vec<_>>()
    };
    assert_eq!(parts("a.b(c > 1) >= 2 and not (d << 1 != e || !$F.g)"), ["a.b(c > 1)", "d << 1", "e", "$F.g"]);
    assert_eq!(parts("a is not Node and b & 4 and c not in [1]"), ["a", "b & 4", "c"]);
    assert_eq!(parts("a if b > 1 else c"), ["a if b > 1 else c"]);
    assert!(parts("await a() and b").is_empty());
}

#[test]
fn a_result_keeps_its_type_and_an_await_is_followed() {
    let source = "func f(a) -> Array[int]:\n\tif a: await a.done\n\telif g(): await g()\n\treturn [] # end\n";
    insta::assert_snapshot!(probed(source, Probing::Calls));
}

#[test]
fn what_can_change_only_a_local_gets_no_probe_for_writes() {
    let source = "func f(a):\n\tvar b = Vector2(sin(a), 0)\n\tb += a\n\tb.x = 1\n\tc = b\nfunc pure(a): return a\n";
    insta::assert_snapshot!(probed(source, Probing::Writes));
}

#[test]
fn a_short_loop_is_timed_as_one() {
    insta::assert_snapshot!(probed("static func f(n):\n\twhile n:\n\t\tn -= 1\n\tg()", Probing::Times));
}

#[test]
fn a_script_that_cannot_take_probes_is_named_and_left_alone() {
    let mut program = program("class_name Good\nfunc f(): g()");
    program.add("res://open.gd", "func f():\n\tg(\n".into());
    program.add("res://latin.gd", vec![0xe9]);
    program.add("res://Mob.cs", Vec::new());
    program.add("res://user.gd", "func f(): pass\nfunc g(): Good.new()".into());
    let compile_errors = [ScriptFailure { script: "res://user.gd".into(), line: 2, message: "No.".into() }];
    assert!(program.exclude_uncompiled(&compile_errors) && !program.exclude_uncompiled(&compile_errors));
    assert_eq!(Vec::from_iter(with_probes(&program, &Probing::Calls).into_keys()), [PATH]);
    assert_eq!(program.script("open.gd").err().unwrap().code(), ErrorCode::Unavailable);
    assert_eq!(
        program.not_probed(),
        [
            "res://Mob.cs: it is C#",
            "res://latin.gd: it is not UTF-8",
            "res://open.gd: line 2 could not be read",
            "res://user.gd: line 2 did not compile: No.",
        ]
    );
}

#[test]
fn an_expression_cannot_break_out_of_its_probe() {
    let program = program("func f(a):\n\tprint(a)");
    let ask = |expression: &str| {
        let expressions = vec![expression.into()];
        let request = TraceLineRequest { script: "a.gd".into(), line: 2, expressions, ..Default::default() };
        hits::Question::new(&program, &request).map(|question| question.probing)
    };
    for unfit in ["a); b = (1", "\"a", "", "await a", "'''a\nb'''"] {
        assert_eq!(ask(unfit).err().map(|error| error.code()), Some(ErrorCode::EvalError), "{unfit}");
    }
    assert!(matches!(ask("a # why\r\n+ 1").unwrap(), Probing::Values { values, .. } if values == ["a + 1"]));
}

#[test]
fn a_line_that_never_ran_is_put_down_to_the_nearest_obstacle() {
    let program = program(
        "func f(a):\n if a:\n  x()\n elif b:\n  x()\n else:\n  x()\n for i in a:\n  if i: break\n  x()\n await a\n x()\n\
         func g():\n x()",
    );
    let why = |ran: &[u32], line: u32| {
        let request = TraceRanRequest { script: PATH.into(), line: Some(line), ..TraceRanRequest::default() };
        let answer = lines::Question::new(&program, &request).unwrap().answer(&program, &log_of(&program, ran), (1, 1));
        answer.unwrap().result.never.remove(0).why
    };
    assert_eq!(why(&[2, 3, 8, 11], 4), "line 2 was always true");
    assert_eq!(why(&[2, 3, 8, 11], 7), "line 2 was always true");
    assert_eq!(why(&[2, 4, 5, 8, 11], 7), "line 4 was always true");
    assert_eq!(why(&[2, 4, 7, 8, 11], 5), "line 4 was never true");
    assert_eq!(why(&[2, 3, 8, 11], 10), "line 8 had nothing to iterate over");
    assert_eq!(why(&[2, 3, 8, 9, 11], 10), "the `break` on line 9 came first");
    assert_eq!(why(&[2, 3, 8, 9, 11], 12), "line 11 was never resumed");
    assert_eq!(why(&[2, 3], 8), "line 3 never ended, or raised an error");
    assert_eq!(why(&[2, 3], 14), "nothing called `g`");
}

#[test]
fn coverage_counts_a_built_in_script_by_the_lines_of_its_scene() {
    let mut program = Program::default();
    let scene = "[gd_scene format=3]\n\n[sub_resource type=\"GDScript\" id=\"s\"]\n\
                 script/source = \"func f():\n\tg(\\\"\\\\n\\\")\n\tg()\n\"\n";
    program.add("res://a.tscn", scene.into());
    let lcov = coverage::coverage(&program, &log_of(&program, &[2])).lcov;
    assert_eq!(lcov, "SF:a.tscn\nFN:4,f\nFNDA:0,f\nFNF:1\nFNH:0\nDA:5,1\nDA:6,0\nLF:2\nLH:1\nend_of_record\n");
    assert!(with_probes(&program, &Probing::Coverage)["res://a.tscn::s"].contains("count(0); g(\"\\n\")\n"));
}

#[test]
fn a_write_names_an_engine_function_even_if_a_script_has_one_of_that_name() {
    for (statement, by) in [
        ("items.append(randi())", "append()"),
        ("set_process(items.is_empty())", "set_process()"),
        ("bag.append(items.pop_back())", ""),
        ("node.append(items.pop_back())", ""),
        ("Shared.append(items.pop_back())", ""),
    ] {
        let members = "extends Node\nvar items: Array\nvar bag: Bag\nvar node: Node";
        let mut program = program(&format!("{members}\nfunc f():\n\t{statement}\n"));
        program.add("res://bag.gd", "class_name Bag\nfunc append(a): pass\nfunc set_process(a): pass\n".into());
        program.add("res://project.godot", "[autoload]\n\nShared=\"*res://bag.gd\"\n".into());
        let values = [false, true].map(|value| prost::Message::encode_to_vec(&Variant::boolean(value))).into();
        let changes = vec![Change { was: Some(0), now: 1, sites: vec![0], ..Change::default() }];
        let log = ProbeLog { changes, values, last_value: Some(Variant::boolean(true)), ..ProbeLog::default() };
        let watch = Watch { node: ".".into(), property: "items".into(), ..Watch::default() };
        let answer = writes::answer(&program, &watch, &log, (1, 1), None).unwrap();
        assert_eq!(answer.result.writes[0].by, by, "{statement}");
    }
}

#[test]
fn trace_events_nest_and_never_go_back_in_time() {
    let span = |function, depth, begin_ns, end_ns| Span { function, frame: 1, begin_ns, end_ns, depth };
    let spans = vec![span(1, 1, 900, 2000), span(1, 1, 3000, 5100), span(0, 0, 1000, 5000)];
    let text =
        flame::trace_events(&program("func f(): g()\nfunc g(): pass"), &ProbeLog { spans, ..ProbeLog::default() });
    let file: Value = serde_json::from_str(&text).unwrap();
    let brief = |event: &Value| json!([event["ph"], &event["name"].as_str().unwrap()[..2], event["ts"]]);
    let events: Value = file["traceEvents"].as_array().unwrap().iter().map(brief).collect();
    let expected = json!([
        ["B", "fr", 1.0],
        ["B", "f ", 1.0],
        ["B", "g ", 1.0],
        ["E", "g ", 2.0],
        ["B", "g ", 3.0],
        ["E", "g ", 5.1],
        ["E", "f ", 5.1],
        ["E", "fr", 5.1],
    ]);
    assert_eq!(events, expected);
}

#[test]
fn only_what_is_frequent_is_folded() {
    let groups = folded("abaaba".chars(), |letter| *letter);
    assert_eq!(groups.iter().map(String::from_iter).collect::<Vec<_>>(), ["aaaa", "b", "b"]);
}

const SIMPLE: [&str; 5] = ["a = b", "f(\"é:\", {1: 2}) # c:", "await a.b", "return f(1)", "var v := $A/B"];
const HEADS: [&str; 5] = ["if a:", "while a[0]:", "for i: int in a:", "a.map(func(x):", "var l = func():"];
const PIECES: &str = "func| f|(|)|:|\n|\n\t|\n\t\t|if |elif|else|match |for | in |await |return |a|,|;|@|var |=|set|get|\
                      class |[|]|.|\"|\\\n|#|é| is |while|()|->";

/// Lines with their depths. Each starts a statement, but for those that close a lambda.
fn block() -> impl Strategy<Value = Vec<(usize, String)>> {
    let leaf = prop::sample::select(&SIMPLE[..]).prop_map(|text| vec![(0, text.to_owned())]);
    leaf.prop_recursive(4, 24, 3, |inner| {
        (prop::sample::select(&HEADS[..]), prop::collection::vec(inner, 1..3)).prop_map(|(head, body)| {
            let body = body.into_iter().flatten().map(|(depth, text)| (depth + 1, text));
            let closing = head.starts_with("a.map").then(|| (0, ")".to_owned()));
            [(0, head.to_owned())].into_iter().chain(body).chain(closing).collect()
        })
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn fuzz_statements_keep_their_lines(
        lines in block(),
        indent in prop::sample::select(vec!["\t", "  ", "    "]),
        ending in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let body = lines.iter().map(|(depth, text)| format!("{}{text}{ending}", indent.repeat(depth + 1)));
        let source = format!("func f():{ending}{}", body.collect::<String>());
        let starts = |source: &str| {
            let outline = parse(source);
            let mut starts: Vec<_> = (0..outline.statements.len()).map(|index| outline.line(index)).collect();
            starts.dedup();
            starts
        };
        let expected: Vec<_> = (2..).zip(&lines).filter(|(_, (_, text))| text != ")").map(|(line, _)| line).collect();
        prop_assert_eq!(&starts(&source), &expected);
        for probing in every_probing() {
            for probed in with_probes(&program(&source), &probing).values() {
                // A probe may follow a lambda's closing bracket.
                let mut starts = starts(probed);
                starts.retain(|line| lines[*line as usize - 2].1 != ")");
                prop_assert_eq!(&starts, &expected, "{}", probed);
            }
        }
    }

    #[test]
    fn fuzz_no_text_upsets_the_writer(
        pieces in prop::collection::vec(prop::sample::select(Vec::from_iter(PIECES.split('|'))), 0..14),
    ) {
        for start in ["", "func f():", "var a:\n\tget:\n\t\t"] {
            let source = format!("{start}{}", pieces.concat());
            for probing in every_probing() {
                for probed in with_probes(&program(&source), &probing).values() {
                    prop_assert_eq!(probed.matches('\n').count(), source.matches('\n').count());
                }
            }
        }
    }
}
