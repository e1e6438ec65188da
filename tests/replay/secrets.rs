//! What is typed into a secret field, and the clipboard, stay in the private store.

use std::fs;
use std::path::Path;

use regex::Regex;
use theatre_harness::{Agent, Project, Value, eventually, json, kill};
use walkdir::WalkDir;

use crate::{assert_identical, eval, replay, save};

const PASSWORD: &str = "swordQx7&zebra";
/// Every form that the game gives the password has this in it, and so has what it was typed as on the way.
const TELLTALE: &str = "swordq";

fn login() -> Project {
    let project = Project::game("login");
    project.expect_error("weak password");
    project
}

fn step(agent: &Agent, frames: u32, inputs: Value) -> Value {
    agent.call("game_step", json!({"frames": frames, "inputs": inputs, "sample": ["password", "$Password.text"]}))
}

fn act(agent: &Agent, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = action.into();
    agent.call("spatial_action", arguments)
}

#[track_caller]
fn assert_lacks(place: &str, text: &str, telltale: &str) {
    let found = text.to_lowercase().find(telltale).map(|at| text.get(at.saturating_sub(60)..at + telltale.len()));
    assert_eq!(found, None, "{place} has the secret");
}

/// Looks at the bytes of every file but the store's, and at the text of every row of every clip and trace.
#[track_caller]
fn assert_kept_nowhere(project: &Project, telltale: &str) {
    let entries = WalkDir::new(project.root()).into_iter().filter_entry(|entry| entry.file_name() != "store");
    for file in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        let (path, place) = (file.path(), file.path().display().to_string());
        if path.extension().is_some_and(|kind| kind == "duckdb") {
            assert_lacks(&place, &all_rows(project, path), telltale);
        } else if file.metadata().is_ok_and(|file| file.len() < 2 << 20) {
            assert_lacks(&place, &String::from_utf8_lossy(&fs::read(path).unwrap_or_default()), telltale);
        }
    }
}

fn all_rows(project: &Project, database: &Path) -> String {
    let copy = project.scratch().join("copy.duckdb");
    fs::copy(database, &copy).unwrap();
    let ask = |sql: &str| {
        let mut duckdb = project.program(theatre_harness::tool("duckdb_cli"));
        let output = duckdb.args(["-readonly", "-noheader", "-list"]).arg(&copy).arg(sql).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    ask(&ask("SELECT 'FROM ' || table_name || ';' FROM duckdb_tables()"))
}

fn keys_of(agent: &Agent, clip_id: &Value) -> Value {
    let sql = "SELECT string_agg(if(kind = 'secret', '*', trim(name, chr(9) || chr(10))), '' ORDER BY sequence) \
        FROM inputs WHERE pressed AND kind <> 'mouse_button'";
    agent.sql_on(clip_id, sql)[0][0].take()
}

fn last_number(agent: &Agent, clip_id: &Value, variable: &str) -> Value {
    agent.sql_on(clip_id, &format!("SELECT arg_max(number, frame) FROM history('.', '{variable}')"))[0][0].take()
}

#[test]
fn a_typed_password_is_in_no_answer_or_file_and_the_run_replays() {
    let project = login();
    let agent = project.set_env("THEATRE_LOG", "trace").agent();
    agent.launch();
    // The field gets the focus within the same frame as its first character.
    let first = json!([{"text": "bob\ts"}, {"key": "W", "frame": 2}, {"text": &PASSWORD[2..], "frame": 4, "hold": 12}]);
    let mut answers = vec![
        step(&agent, 20, first),
        step(&agent, 5, json!([{"key": "Enter"}, {"click": "Show", "frame": 2}])),
        agent.call("ui_snapshot", json!({})),
        agent.call("spatial_inspect", json!({"node": "Password"})),
        agent.call("spatial_inspect", json!({"node": "."})),
        agent.call("spatial_snapshot", json!({"detail": "full"})),
        agent.call("game", json!({"action": "logs"})),
        agent.fail("spatial_action", json!({"action": "eval", "expression": format!("nobody('{PASSWORD}')")})),
        act(&agent, "eval", json!({"script": "print('>' + node.password)\nreturn 'x'.repeat(250) + node.password"})),
    ];
    assert_eq!(
        eval(&agent, "[$Password.text, history, bytes, request.user, grade, motto, 'Enter a sword', $Status.text]"),
        json!([
            "<secret>",
            "tried<secret>;",
            "<secret>",
            "bob",
            "s",
            "swordplay wins",
            "Enter a sword",
            "Sent <secret>"
        ])
    );
    // The field's text is new and its node is gone before the frame ends.
    let script = "var field = LineEdit.new()\nfield.secret = true\nnode.add_child(field)\n\
        field.text = 'other' + str(99)\nfield.free()\nreturn 'was other' + str(99)";
    assert_eq!(act(&agent, "eval", json!({"script": script}))["details"]["value"], "was <secret>");
    let expected_hash = eval(&agent, &format!("'{PASSWORD}'.hash()"));
    agent.step(2);
    let clip_id = save(&agent);
    assert_eq!(last_number(&agent, &clip_id, "password_hash"), expected_hash);
    assert_eq!(keys_of(&agent, &clip_id), format!("bob{}Enter", "*".repeat(PASSWORD.len())));
    let printed = "SELECT DISTINCT message FROM logs WHERE message LIKE 'typed%' OR message LIKE 'key%' ORDER BY 1";
    assert_eq!(
        agent.sql_on(&clip_id, printed),
        json!([["key: <secret>"], ["typed: <secret>"]]),
        "no key and no start of the password is printed"
    );
    agent.call("game", json!({"action": "stop"}));

    let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
    assert_identical(&replayed);
    assert_identical(&replay(&agent, "run", json!({"clip_id": replayed["clip_id"]})));
    answers
        .push(agent.call("trace", json!({"action": "writes", "clip_id": clip_id, "node": ".", "property": "history"})));
    answers.push(agent.call("trace", json!({"action": "calls", "clip_id": clip_id})));
    let explained = agent.call("explain", json!({"question": "input", "name": "W", "clip_id": clip_id}));
    assert_eq!(explained["findings"][0]["cause"], "secret_field", "{explained}");
    crate::change(&project, "main.gd", "\"tried\"", "\"sent\"");
    let diverged = replay(&agent, "run", json!({"clip_id": clip_id}));
    let first = &diverged["first_divergence"];
    assert_eq!(json!([first["was"], first["now"]]), json!(["tried<secret>;", "sent<secret>;"]));

    assert_lacks("an answer", &json!(answers).to_string(), TELLTALE);
    assert_kept_nowhere(&project, TELLTALE);
}

#[test]
fn a_password_that_an_agent_sets_is_withheld_and_its_scenario_names_a_variable() {
    let project = login();
    project.write("addons/stage/.gdignore", "").set_env("THEATRE_LOG", "debug");
    let agent = project.agent();
    agent.launch();
    let mut answers =
        vec![act(&agent, "set_property", json!({"node": "Password", "property": "text", "value": "swordQ1"}))];
    agent.step(2);
    answers.push(act(&agent, "eval", json!({"script": "$Password.text += '2'\n$Password.caret_column = 8"})));
    let inputs = json!([{"text": "\t", "frame": 1}, {"text": "34x", "frame": 3, "hold": 6}, {"key": "Backspace", "frame": 10}, {"key": "End", "frame": 12}, {"text": "5\n", "frame": 14}]);
    act(&agent, "call_method", json!({"node": "User", "method": "grab_focus"}));
    answers.push(step(&agent, 20, inputs));
    let hash = eval(&agent, "password_hash");
    assert_eq!(hash, eval(&agent, "'swordQ12345'.hash()"));

    let telling = json!({"assertions": ["SELECT 'swordQ1' <> ''"], "action": "export_test"});
    assert!(agent.fail("replay", telling)["message"].as_str().unwrap().contains("holds a secret"));
    let kept = project.root().join(".theatre/store/scenario_secrets");
    fs::write(&kept, "").unwrap();
    agent.fail("replay", json!({"action": "export_test", "path": "login"}));
    assert!(!project.root().join("login.scenario.toml").exists(), "its secrets could not be kept");
    fs::remove_file(&kept).unwrap();
    let assertion = format!("SELECT max(number) = {hash} FROM history('.', 'password_hash')");
    let exported = replay(&agent, "export_test", json!({"path": "login", "assertions": [assertion]}));
    assert_eq!(json!([exported["passed"], exported["identical"]]), json!([true, true]), "{exported}");
    answers.push(exported);
    assert_lacks("an answer", &json!(answers).to_string(), TELLTALE);
    assert!(project.read(".theatre/activity.json").contains("set_property Password text …"));
    assert_kept_nowhere(&project, TELLTALE);

    let (text, variable) = (project.read("login.scenario.toml"), Regex::new("THEATRE_SECRET_[0-9A-F]{8}").unwrap());
    insta::assert_snapshot!("scenario", variable.replace_all(&text[text.find("inputs").unwrap()..], "NAME"));
    let values: Vec<_> =
        variable.find_iter(&text).map(|name| (name.as_str(), project.read(kept.join(name.as_str())))).collect();
    fs::remove_dir_all(kept).unwrap();
    let refused = project.cli(&["test"]);
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stdout).contains(values[0].0), "{refused:?}");
    values.iter().for_each(|(name, value)| _ = project.set_env(name, value));
    assert!(project.cli_text(&["test"]).contains("1 passed"));
}

#[test]
fn a_short_secret_is_masked_in_its_copies_and_garbles_nothing() {
    let project = login();
    let agent = project.agent();
    agent.launch();
    let stepped = step(&agent, 3, json!([{"text": "\ts"}]));
    assert_eq!(stepped["samples"]["password"]["value"], "<secret>", "{stepped}");
    assert_eq!(
        eval(&agent, "[$Password.text, password, grade, motto, 'size s']"),
        json!(["<secret>", "<secret>", "s", "swordplay wins", "size s"])
    );
    let sql = "SELECT name, text FROM properties WHERE end_frame >= 4 AND name IN ('grade', 'password') ORDER BY 1";
    assert_eq!(agent.sql(sql), json!([["grade", "s"], ["password", "<secret>"]]));
}

#[test]
fn a_text_that_had_the_secret_in_it_beforehand_is_no_divergence() {
    let project = login();
    let agent = project.agent();
    agent.launch();
    step(&agent, 400, json!([{"text": "\tswordplay\n"}]));
    let motto = || agent.sql("SELECT text FROM properties WHERE name = 'motto'");
    assert_eq!(motto(), json!([["swordplay wins"]]));
    assert_identical(&replay(&agent, "rewind", json!({"to_frame": 400})));
    assert_eq!(motto(), json!([["swordplay wins"]]), "the rewound game read it in the same frame as the run");
}

/// The game saves its password. At its next start, it prints that and never puts it into the field.
fn remembering_login() -> Project {
    let project = login();
    let loading = "var token := \"\"\nvar link := \"\"\n\n\nfunc _ready():\n\
        \ttoken = FileAccess.get_file_as_string(\"user://token\")\n\
        \tlink = \"?t=\" + token.uri_encode()\n\tprint(\"loaded \", token)";
    let saving = "\tFileAccess.open(\"user://token\", FileAccess.WRITE).store_string(text)\n\tlogged_in.emit";
    crate::change(&project, "main.gd", "func _ready():", loading);
    crate::change(&project, "main.gd", "\tlogged_in.emit", saving);
    project
}

fn log_in_and_stop(agent: &Agent, password: &str) -> Value {
    step(agent, 20, json!([{"text": format!("\t{password}\n"), "frame": 3, "hold": 12}]));
    let clip_id = save(agent);
    agent.call("game", json!({"action": "stop"}));
    clip_id
}

#[test]
fn a_saved_password_is_masked_from_the_first_line_of_later_runs() {
    let project = remembering_login();
    let agent = project.agent();
    agent.launch();
    log_in_and_stop(&agent, PASSWORD);
    let remembered: Value = project.read(".theatre/store/remembered_secrets").parse().unwrap();
    assert_eq!(json!([remembered[0]["text"], remembered[1]]), json!([PASSWORD, null]));

    agent.launch();
    let logs = agent.call("game", json!({"action": "logs"}));
    assert!(logs.to_string().contains("loaded <secret>"), "{logs}");
    assert_eq!(eval(&agent, "[token, link, token.length()]"), json!(["<secret>", "?t=<secret>", PASSWORD.len()]));
    // The game's own text has this password, and the game saves it over the first.
    let clip_id = log_in_and_stop(&agent, "swordplay");
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
    let writes = agent.call("trace", json!({"action": "writes", "clip_id": clip_id, "node": ".", "property": "token"}));
    assert!(writes.to_string().contains("<secret>"), "{writes}");
    assert_lacks("an answer", &json!([logs, writes]).to_string(), TELLTALE);
    agent.launch();
    assert_eq!(eval(&agent, "motto"), "swordplay wins");
    agent.call("game", json!({"action": "stop"}));
    // The copy in which the replay ran still has the game's own save.
    fs::remove_dir_all(project.root().join(".theatre/copies")).unwrap();
    assert_kept_nowhere(&project, TELLTALE);
}

#[test]
fn a_remembered_password_changes_no_earlier_clips_replay_and_no_scenario() {
    let project = remembering_login();
    let agent = project.agent();
    agent.launch();
    log_in_and_stop(&agent, PASSWORD);
    fs::remove_file(project.root().join(".theatre/store/remembered_secrets")).unwrap();
    agent.launch();
    let clip_id = log_in_and_stop(&agent, PASSWORD);
    let token = |clip_id: &Value| agent.sql_on(clip_id, "SELECT text FROM properties WHERE name = 'token'");
    assert_eq!(token(&clip_id), json!([[PASSWORD]]), "the run read it before any field had it");
    let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
    assert_identical(&replayed);
    assert_eq!(token(&replayed["clip_id"]), json!([["<secret>"]]));
    crate::change(&project, "main.gd", "token.uri_encode()", "\"other\"");
    assert_eq!(replay(&agent, "run", json!({"clip_id": clip_id}))["first_divergence"]["property"], "link");

    let scenario = format!(
        "frames = 9\ninputs = [{{ frame = 2, text = \"{PASSWORD}\\tmadeUp77\" }}]\n[[assert]]\n\
        sql = \"SELECT count(*) > 0 FROM properties WHERE text = '{PASSWORD}'\"\n"
    );
    assert!(project.write("name.scenario.toml", scenario).cli_text(&["test"]).contains("1 passed"));
    assert!(!project.read(".theatre/store/remembered_secrets").contains("madeUp77"));
}

#[test]
fn the_secret_outlives_a_crash_and_a_moved_clip_says_that_it_lacks_it() {
    let project = login();
    let agent = project.agent();
    agent.launch();
    step(&agent, 20, json!([{"text": format!("\t{PASSWORD}\n"), "frame": 8}]));
    agent.call("clips", json!({"action": "status"}));
    project.engine_pids().into_iter().for_each(kill);
    let crash = eventually("the crash's clip", || {
        agent.call("clips", json!({"action": "list"}))["clips"].as_array()?.first().cloned()
    });
    let replayed = replay(&agent, "run", json!({"clip_id": crash["clip_id"]}));
    assert_identical(&replayed);
    assert_ne!(last_number(&agent, &replayed["clip_id"], "password_hash"), 0);

    let elsewhere = login();
    let name = format!(".theatre/clips/{}.duckdb", crash["clip_id"].as_str().unwrap());
    let agent = elsewhere.write(&name, fs::read(project.root().join(&name)).unwrap()).agent();
    for action in ["run", "export_test"] {
        let refusal = agent.fail("replay", json!({"action": action}));
        assert!(
            refusal["message"].as_str().unwrap().contains("took a secret text or the clipboard in frame 10"),
            "{refusal}"
        );
    }
    assert_identical(&replay(&agent, "run", json!({"to_frame": 9})));
}

#[cfg(target_os = "linux")]
#[test]
fn a_persons_keys_and_pastes_are_withheld_and_replay_with_no_clipboard() {
    use theatre_harness::{Display, Person};

    let (display, project) = (Display::start(), login());
    project.cli_text(&["init", "--yes"]);
    // The game fills the clipboard from outside its own text, since nothing else on this display does.
    let filling = "func _ready():\n\tif DisplayServer.has_feature(DisplayServer.FEATURE_CLIPBOARD):\n\
        \t\tDisplayServer.clipboard_set(OS.get_environment(\"COPIED\"))";
    crate::change(&project, "main.gd", "func _ready():", filling);
    let agent = project.use_display(&display).set_env("COPIED", "swordQcopied").agent();
    let person = Person::start(&project, &display, &[]).unwrap();
    let is_set = |variable: &str| {
        let query = format!("SELECT max(number) > 0 FROM properties WHERE name = '{variable}'");
        eventually(variable, || {
            (agent.reply("clips_sql", json!({"sql": query})).json["rows"] == json!([[true]])).then_some(())
        });
    };
    person.does(
        "windowfocus --sync WINDOW key b ctrl+v Tab s w o r d Q x BackSpace 7 ctrl+v keydown z key Return Tab keyup z",
    );
    is_set("password_hash");
    person.does("key F2");
    is_set("clipboard_hash");
    let clip_id = save(&agent);
    assert_eq!(
        eval(&agent, "[$User.text, clipboard, DisplayServer.clipboard_get()]"),
        json!(["b<secret>", "<secret>", "<secret>"])
    );
    let hash = eval(&agent, "password_hash");
    assert_eq!(hash, eval(&agent, "'swordQ7swordQcopiedz'.hash()"));
    drop(person);

    let named =
        "SELECT list(DISTINCT name ORDER BY name) FROM inputs WHERE kind LIKE 'key%' AND name NOT LIKE '%Ctrl%'";
    assert_eq!(agent.sql_on(&clip_id, named), json!([[["B", "Enter", "F2", "Tab", "V"]]]));
    project.expect_error("Clipboard is not supported").set_env("COPIED", "");
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
    let assertions = ["password_hash", "user_hash"].map(|name| {
        format!("SELECT arg_max(number, frame) = {} FROM history('.', '{name}')", last_number(&agent, &clip_id, name))
    });
    // The scenario ends before the script reads the clipboard, which a headless game does not have.
    let to_frame = agent.sql_on(&clip_id, "SELECT min(frame) - 1 FROM inputs WHERE name = 'F2'")[0][0].take();
    let exported =
        replay(&agent, "export_test", json!({"clip_id": clip_id, "to_frame": to_frame, "assertions": assertions}));
    assert_eq!(exported["passed"], true, "{exported}\n{}", project.read(exported["path"].as_str().unwrap()));
    assert_kept_nowhere(&project, TELLTALE);
}

#[cfg(target_os = "linux")]
#[test]
fn a_screenshot_covers_a_field_that_shows_its_password() {
    let (display, project) = (theatre_harness::Display::start(), login());
    let agent = project.use_display(&display).agent();
    let [one, other] = ["abcdef", "uvwxyz"].map(|password| {
        agent.launch_with(json!({"headless": false}));
        step(&agent, 9, json!([{"text": format!("\t{password}")}, {"click": "Show", "frame": 3}]));
        assert_eq!(eval(&agent, "$Password.secret"), false);
        let picture = agent.reply("game", json!({"action": "screenshot"})).images.remove(0);
        agent.call("game", json!({"action": "stop"}));
        picture
    });
    assert!(one == other, "the picture depends on the password");
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_what_is_recorded_also_in_an_older_folder() {
    use std::os::unix::fs::PermissionsExt;

    let project = login();
    project.write(".theatre/clips/old.txt", "").set_env("THEATRE_LOG", "info");
    for (path, mode) in [(".theatre", 0o755), (".theatre/clips", 0o755), (".theatre/clips/old.txt", 0o644)] {
        fs::set_permissions(project.root().join(path), fs::Permissions::from_mode(mode)).unwrap();
    }
    let agent = project.agent();
    agent.launch();
    step(&agent, 5, json!([{"text": "\tabc"}]));
    project.cli_text(&["export", save(&agent).as_str().unwrap(), "exported"]);
    let folders =
        [".theatre/clips", ".theatre/spool", ".theatre/store", ".theatre/logs", ".theatre/theatre.log", "exported"];
    let entries = folders.iter().flat_map(|folder| WalkDir::new(project.root().join(folder))).map(Result::unwrap);
    for path in entries.map(walkdir::DirEntry::into_path).chain([project.root().join(".theatre")]) {
        let expected = if path.is_dir() { 0o700 } else { 0o600 };
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, expected, "{}", path.display());
    }
}
