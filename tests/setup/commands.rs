use std::fs;

use theatre_harness::{Agent, Project, Value, json, theatre, tool};

use crate::{initialised, refusal};

const IDLE: &str = "extends Node\n";
const ALL_CLIENTS: &str = "claude,cursor,vscode,codex,gemini";

/// Files as people have them, each with something of theirs in it.
const THEIRS: [(&str, &str); 6] = [
    (
        "project.godot",
        "; Mine.\n\nconfig_version=5\n\n[application]\n\nconfig/name=\"Игра\"\nrun/main_scene=\"res://main.tscn\"\n\n\
         [autoload]\n\nSaves=\"*res://main.gd\"\n\n[editor_plugins]\n\n\
         enabled=PackedStringArray(\"res://addons/other/plugin.cfg\")\n",
    ),
    (".mcp.json", "{\"mcpServers\": {\"other\": {\"command\": \"npx\"}}, \"note\": \"é\"}\n"),
    (".vscode/mcp.json", "{\n\t// Mine.\n\t\"servers\": {\n\t\t\"other\": {\"command\": \"npx\"},\n\t},\n}\n"),
    (".gemini/settings.json", "{\n    \"theme\": \"dark\"\n}"),
    (".codex/config.toml", "# Mine.\nmodel = \"x\"\n\n[mcp_servers.other]\ncommand = \"npx\" # fast\n"),
    ("AGENTS.md", "# Mine\n\nUse tabs.\n"),
];

fn set_up_everything(project: &Project) -> String {
    project.cli_text(&["init", "--yes", "--client", ALL_CLIENTS]) + &project.cli_text(&["rules", "--yes"])
}

#[test]
fn init_says_what_it_changed_can_be_repeated_and_remove_undoes_it() {
    let project = Project::scripted(IDLE);
    let before = project.files();
    let said = project.cli_text(&["init"]);
    assert!(["addons/stage", "project.godot", ".mcp.json", "F9"].iter().all(|part| said.contains(part)), "{said}");
    assert!(project.read("project.godot").contains("[autoload]\n\nStageRuntime=\"*res://addons/stage/runtime.gd\"\n"));
    let after = project.files();
    assert!(project.cli_text(&["init"]).starts_with("Nothing to change"));
    assert!(refusal(&project, &["remove"]).contains("--yes"));
    assert!(project.files() == after);

    project.cli_text(&["remove", "--yes"]);
    assert_eq!(project.files(), before);
    assert_eq!(fs::read_dir(project.root()).unwrap().count(), before.len(), "no empty folder is left");
}

#[test]
fn line_ends_boms_comments_and_other_entries_are_kept_and_come_back_to_the_byte() {
    for (bom, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let project = Project::scripted(IDLE);
        for (path, text) in THEIRS {
            project.write(path, format!("{bom}{}", text.replace('\n', line_end)));
        }
        let before = project.files();
        set_up_everything(&project);
        for (path, theirs) in THEIRS {
            let text = project.read(path);
            assert!(text.starts_with(bom) && text.len() > theirs.len() + 50, "{path}: {text}");
            assert_eq!(text.matches('\n').count(), text.matches(line_end).count(), "{path}: {text:?}");
            for part in ["Mine", "npx", "é", "dark", "# fast", "Saves", "addons/other", "Игра"] {
                assert!(text.contains(part) || !theirs.contains(part), "{path} has lost {part}: {text}");
            }
        }
        assert_eq!(set_up_everything(&project).matches("Nothing to change").count(), 2);
        project.cli_text(&["remove", "--yes"]);
        assert_eq!(project.files(), before);
    }
}

#[test]
fn remove_keeps_later_edits_the_users_files_and_clips_and_names_scripts_that_will_break() {
    let project = Project::scripted(IDLE);
    for (path, text) in THEIRS {
        project.write(path, text);
    }
    set_up_everything(&project);
    for (path, _) in THEIRS {
        project.write(path, project.read(path).replace("Mine", "Edited").replace("npx", "uvx"));
    }
    project.write("addons/stage/notes.txt", "mine").write(".theatre/clips/clip_1.duckdb", "");
    project.write("player.gd", "extends Node\nfunc _ready(): StageRuntime.marker('a')\n");
    let said = project.cli_text(&["remove", "--yes"]);
    assert!(said.contains("player.gd") && said.contains("has clips"), "{said}");
    for (path, text) in THEIRS {
        let words = |text: &str| text.split_whitespace().collect::<String>();
        let expected = text.replace("Mine", "Edited").replace("npx", "uvx");
        assert_eq!(words(&project.read(path)), words(&expected));
    }
    let left: Vec<_> = project.files().into_keys().filter(|path| path.starts_with("addons")).collect();
    assert_eq!(left, ["addons/stage/notes.txt"]);
    assert!(project.root().join(".theatre/clips/clip_1.duckdb").exists() && !project.root().join(".cursor").exists());
}

#[test]
fn each_client_gets_its_own_form_and_the_entry_starts_a_server() {
    let project = Project::scripted(IDLE);
    project.set_env("PATH", "").cli_text(&["mcp", "--client", ALL_CLIENTS]);
    let program = dunce::canonicalize(theatre()).unwrap();
    let json_of = |path: &str| serde_json::from_str::<Value>(&project.read(path)).unwrap();
    let codex: Value = toml::from_str(&project.read(".codex/config.toml")).unwrap();
    let in_workspace = json!(["serve", "--project", "${workspaceFolder}"]);
    for (servers, args) in [
        (&json_of(".mcp.json")["mcpServers"], &json!(["serve"])),
        (&json_of(".cursor/mcp.json")["mcpServers"], &in_workspace),
        (&json_of(".vscode/mcp.json")["servers"], &in_workspace),
        (&json_of(".gemini/settings.json")["mcpServers"], &json!(["serve"])),
        (&codex["mcp_servers"], &json!(["serve"])),
    ] {
        let entry = &servers["theatre"];
        assert_eq!((&entry["command"], &entry["args"]), (&json!(program), args));
        assert_eq!(entry["env"]["GODOT_PATH"], json!(tool("godot")));
    }
    assert!(codex["mcp_servers"]["theatre"]["env_vars"].as_array().unwrap().contains(&json!("DISPLAY")));

    let printed: Value = serde_json::from_str(&project.cli_text(&["mcp", "--print"])).unwrap();
    let entry = &printed["mcpServers"]["theatre"];
    let mut server = project.program(entry["command"].as_str().unwrap());
    server.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str)).current_dir(project.scratch());
    assert_eq!(Agent::start(&project, server).call("game", json!({"action": "list"}))["games"], json!([]));

    let own = json!({"command": "old", "args": ["serve", "--only", "stage"], "env": {"THEATRE_PORT": "9100"}});
    project.write(".mcp.json", json!({"mcpServers": {"theatre": own}}).to_string());
    project.set_env("PATH", program.parent().unwrap()).cli_text(&["mcp"]);
    let entry = json_of(".mcp.json")["mcpServers"]["theatre"].take();
    assert_eq!((&entry["command"], &entry["args"]), (&json!("theatre"), &own["args"]));
    assert_eq!(entry["env"]["THEATRE_PORT"], "9100");
}

#[test]
fn a_file_that_cannot_be_understood_stops_init_before_anything_is_written() {
    let cases: [(&str, &[u8], &str); 6] = [
        (".mcp.json", b"{\"mcpServers\": {\n\"a\" {}", "line 2"),
        (".mcp.json", b"{\"mcpServers\": []}", "`mcpServers` is not an object"),
        (".mcp.json", b"\xff\xfe{\0}\0", "UTF-8"),
        ("project.godot", b"config_version=5\n[application]\nconfig/name=\"open\n", "`config/name` does not end"),
        ("project.godot", b"config_version=4\n", "Godot 3 project"),
        ("addons/stage/plugin.cfg", b"[plugin]\nname=\"Level stages\"\n", "another addon"),
    ];
    for (path, contents, cause) in cases {
        let project = Project::scripted(IDLE);
        let before = project.write(path, contents).files();
        let said = refusal(&project, &["init", "--yes"]);
        assert!(said.contains(cause), "{said}");
        assert_eq!(project.files(), before);
    }
}

#[test]
fn enable_toggles_each_plugin_and_doctor_names_each_fix() {
    let bare = Project::scripted(IDLE);
    assert!(refusal(&bare, &["enable"]).contains("theatre deploy"));
    assert!(bare.cli_text(&["doctor"]).contains("theatre init"));

    let project = initialised(IDLE);
    let on = project.read("project.godot");
    project.cli_text(&["enable", "--stage", "--disable"]);
    let off = project.read("project.godot");
    assert!(!off.contains("stage") && off.contains("director"), "{off}");
    project.cli_text(&["enable", "--director", "--disable"]);
    assert_eq!(project.read("project.godot"), bare.read("project.godot"));
    project.cli_text(&["enable"]);
    assert_eq!(project.read("project.godot"), on);

    project.write("addons/stage/runtime.gd", "extends Node\n").write("stage.toml", "[dashcam]\nenabeld = true\n");
    project.write(".mcp.json", r#"{"mcpServers": {"theatre": {"command": "/moved/theatre"}}}"#);
    let said = refusal(&project, &["doctor"]);
    for part in ["theatre deploy", "enabeld", "/moved/theatre", "theatre mcp", "3 problems"] {
        assert!(said.contains(part), "{said}");
    }
    project.write("stage.toml", "").cli_text(&["deploy"]);
    project.cli_text(&["mcp"]);
    let said = project.cli_text(&["doctor"]);
    assert!(said.contains("loads Theatre's library") && said.ends_with("No problems.\n"), "{said}");
}

#[test]
fn the_rules_name_real_tools_and_their_sql_runs() {
    let project = Project::scripted("extends Node\n");
    project.cli_text(&["rules"]);
    let page = project.read(".claude/rules/theatre.md");
    assert!(page.contains("- `transforms`: frame, end_frame, node_id, x, y, z,"), "{page}");
    let agent = project.agent();
    project.write("main.gd", "extends Node\nfunc _ready():\n    var n = Player.new()\n    n.name = 'Player'\n    add_child(n)\nclass Player extends Node3D:\n    var health = 3\n");
    agent.launch();
    let tables = agent.sql("SELECT table_name FROM information_schema.tables").to_string();
    // Every result may have it, so no tool names it.
    let listed = Value::from(agent.tools()).to_string() + &tables + "engine_errors";
    for name in page.split('`').filter(|name| name.contains('_') && !name.contains([' ', '('])) {
        assert!(listed.contains(name), "{name} is no table or view, and no tool mentions it");
    }
    let answers: Vec<_> = page.lines().filter(|line| line.starts_with("SELECT")).map(|sql| agent.sql(sql)).collect();
    assert_eq!(answers, [json!([[null]]), json!([[1, 3]])]);
}

#[test]
fn completions_know_the_commands_and_the_tools() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Project::blank().cli_text(&["completions", shell]);
        assert!(["doctor", "game_step", "client"].iter().all(|word| script.contains(word)), "{shell}");
    }
}
