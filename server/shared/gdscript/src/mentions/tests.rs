use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn syntax(extension: &str) -> Syntax {
    Syntax::of(extension).unwrap_or(Syntax::Quoted)
}

/// With `res://a/x.gd` moved to `to`, in a file in `res://a/`.
fn moved_to(to: &str, extension: &str, source: &str) -> Option<String> {
    rewritten(syntax(extension), source, |mention| {
        let follows = mention.is_whole_path() && mention.path("res://a/own") == "res://a/x.gd";
        follows.then(|| mention.format_path("res://a/own", to))
    })
}

fn moved(extension: &str, source: &str) -> String {
    moved_to("res://it's/x.gd", extension, source).unwrap()
}

#[test]
fn a_script_has_paths_in_its_strings_and_not_in_its_comments() {
    let source = "extends 'x.gd'\nvar a = [load(\"a/x.gd\"), file.load(\"a/x.gd\"), &\"res://a/x.gd\"]\n\
                  var b = [\"x.gd\", dir + \"a/x.gd\", dir.path_join(\"a/x.gd\")] # load(\"a/x.gd\")";
    let expected = source.replacen("'x.gd'", "'../it\\'s/x.gd'", 1).replacen("a/x.gd", "it's/x.gd", 3);
    assert_eq!(moved("gd", source), expected);
}

#[test]
fn a_scene_has_them_in_values_and_in_built_in_code() {
    let source = "; a \" in a comment\n[ext_resource path=\"x.gd\"]\nA=\"*res://a/x.gd\"\nb = \"see res://a/x.gd.\"\n\
                  script/source = \"var é = \\\"\\\"\nconst X = preload(\\\"res://a/x.gd\\\")\"\n";
    assert_eq!(moved("tscn", source), source.replace("\"x.gd", "\"../it's/x.gd").replace("res://a/", "res://it's/"));
    assert_eq!(mentions(Syntax::Stored, source).iter().map(|it| it.line).collect::<Vec<_>>(), [2, 3, 4, 6]);
}

#[test]
fn data_of_each_kind_has_them() {
    for (extension, source, expected) in [
        (
            "csv",
            "res://a/x.gd,a/x.gd;\"[img=8]res://a/x.gd[/img]\"",
            "res://b c/x.gd,b c/x.gd;\"[img=8]res://b c/x.gd[/img]\"",
        ),
        ("po", "msgstr \"[font=res://a/x.gd]A[/font]\"", "msgstr \"[font=res://b c/x.gd]A[/font]\""),
        ("json", r#"{"a": "res:\/\/a\/x.gd", "b": "x.gd"}"#, r#"{"a": "res:\/\/b c\/x.gd", "b": "x.gd"}"#),
        ("cs", "Load(\"res://a/x.gd\"); a.gd", "Load(\"res://b c/x.gd\"); a.gd"),
        ("cfg", "a=res://a/x.gd\n", "a=res://b c/x.gd\n"),
        ("dtl", "do run('res://a/x.gd')", "do run('res://b c/x.gd')"),
        ("gd", "print(\"res://a/x.gd is gone\")", "print(\"res://b c/x.gd is gone\")"),
        ("gltf", r#"{"uri" : "x.gd", "name": "x.gd"}"#, r#"{"uri" : "../b%20c/x.gd", "name": "x.gd"}"#),
        ("tmx", "<image source=\"x.gd\"/>", "<image source=\"../b c/x.gd\"/>"),
        ("mtl", "newmtl x.gd\r\nmap_Kd x.gd\r\n", "newmtl x.gd\r\nmap_Kd ../b c/x.gd\r\n"),
        ("gdextension", "linux = \"x.gd\"", "linux = \"../b c/x.gd\""),
    ] {
        assert_eq!(moved_to("res://b c/x.gd", extension, source).as_deref(), Some(expected));
    }
}

#[test]
fn a_path_that_would_not_be_read_back_is_not_written() {
    assert_eq!(moved_to("res://b,c/x.gd", "csv", "res://a/x.gd,1"), None);
    assert_eq!(moved_to("res://b c/x.gd", "yaml", "icon: a/x.gd"), None);
    assert_eq!(moved_to("res://b/x.gd", "yaml", "icon: a/x.gd").unwrap(), "icon: b/x.gd");
}

#[test]
fn a_part_of_a_path_may_lead_to_it() {
    let leads = |text: &str| {
        let template = mentions(Syntax::GdScript, &format!("\"{text}\"")).first().and_then(Mention::template);
        template.is_some_and(|template| template.matches("res://levels/level_01.TSCN"))
    };
    for text in [
        "res://levels",
        "res://levels/level_",
        "res://levels/level_%02d.TSCN",
        "res://{dir}/level_{0}.TSCN",
        "levels/",
        "../levels/level_01.TSCN",
        "level_01.TSCN",
        "%s/%s.TSCN",
    ] {
        assert!(leads(text), "{text}");
    }
    for text in ["res://", "res://%s", "res://levels/%s.png", "res://levels/%d.TSCN", "res://other/", "1.TSCN", "%d/%d"]
    {
        assert!(!leads(text), "{text}");
    }
}

#[test]
fn classes_are_found_in_built_in_scripts_and_in_the_settings() {
    let names = |syntax, source| class_names(syntax, source, &|word| word == "Rules");
    let scene = "[gd_scene]\n[sub_resource type=\"GDScript\" id=\"a\"]\nscript/source = \"# Rules\nvar a = Rules.A\"\n";
    assert_eq!(names(Syntax::Stored, scene), [("Rules".into(), 4)]);
    assert_eq!(names(Syntax::Stored, "[application]\nrun/main_loop_type=\"Rules\"\n"), [("Rules".into(), 2)]);
    assert_eq!(names(Syntax::CSharp, "var a = new Rules(Rules.A);"), [("Rules".into(), 1)]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_read(
        source in r#"(res://|uid://|a\.gd|\ncode = |\nscript/source = |load\(|map_a |%d|[é"'\\\n;*:)r/, {}]){0,16}"#
    ) {
        for extension in ["gd", "tscn", "gdshader", "json", "csv", "txt", "gltf", "mtl"] {
            let unchanged = |mention: &Mention| {
                let written = &source[mention.span.clone()];
                let is_escaped = written.contains('\'') || written.contains("\\/");
                (!is_escaped).then(|| written.to_owned())
            };
            prop_assert_eq!(rewritten(syntax(extension), &source, unchanged), Some(source.clone()));
            for template in mentions(syntax(extension), &source).iter().filter_map(Mention::template) {
                template.matches(&source);
            }
        }
    }
}
