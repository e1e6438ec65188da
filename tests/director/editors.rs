//! Tests how the headless editor is started, shared and stopped.

use theatre_harness::{Project, eventually, is_running, json, kill};

use crate::fixtures::{PLAIN, scripted};

const OLD_SETTINGS: &str = "\u{feff}; Mine.\r\nconfig_version=5\r\n\r\n[application]\r\n\r\nconfig/features=PackedStringArray(\"4.2\")\r\n\r\n\
    [editor_plugins]\r\n\r\nenabled=PackedStringArray(\"res://addons/eager/plugin.cfg\")\r\n";
const EAGER_PLUGIN: &str = "@tool\nextends EditorPlugin\nfunc _enter_tree() -> void:\n\tProjectSettings.set_setting(\"eager/on\", true)\n\tProjectSettings.save()\n";

#[test]
fn it_is_restarted_leaves_no_trace_and_goes_with_its_server() {
    let project = Project::blank();
    project.write("project.godot", OLD_SETTINGS).write("addons/eager/eager.gd", EAGER_PLUGIN);
    project.write(
        "addons/eager/plugin.cfg",
        "[plugin]\nname=\"Eager\"\ndescription=\"\"\nauthor=\"\"\nversion=\"1\"\nscript=\"eager.gd\"\n",
    );
    project.write("old.gd", "extends Node2D\n").write("main.tscn", scripted("old.gd", "Node2D", ""));
    let mut expected = project.files();
    let agent = project.agent();
    let set = |z| {
        agent.call(
            "node_set_properties",
            json!({"scene_path": "main.tscn", "node_path": ".", "properties": {"z_index": z}}),
        )
    };
    set(1);
    let first = project.engine_pids();
    project.write("new.gd", "extends Node\n");
    set(2);
    assert_eq!(project.engine_pids(), first);
    kill(first[0]);
    set(3);
    let second = project.engine_pids()[0];
    drop(agent);
    eventually("the editor to exit", || (!is_running(second)).then_some(()));
    expected.insert(
        "main.tscn".into(),
        scripted("old.gd", "Node2D", "").replace("script =", "z_index = 3\nscript =").into(),
    );
    expected.insert("new.gd".into(), "extends Node\n".into());
    let text = |files: std::collections::BTreeMap<_, _>| {
        Vec::from_iter(files.into_iter().map(|(path, bytes)| (path, String::from_utf8(bytes))))
    };
    assert_eq!(text(project.files()), text(expected));
}

#[test]
fn commands_share_one_until_it_is_idle() {
    let project = Project::blank();
    project.write("main.tscn", PLAIN).set_env("THEATRE_EDITOR_IDLE_SEC", "6");
    std::thread::scope(|scope| {
        for name in ["C", "D", "E"] {
            let project = &project;
            scope.spawn(move || {
                project.cli_call("node_add", json!({"scene_path": "main.tscn", "node_type": "Node", "node_name": name}))
            });
        }
    });
    let [editor] = project.engine_pids()[..] else { panic!("not one editor") };
    assert_eq!(project.cli_call("scene", json!({"action": "scene_list"}))["scenes"][0]["node_count"], 6);
    assert_eq!(project.engine_pids(), [editor]);
    eventually("the idle editor to exit", || (!is_running(editor)).then_some(()));
}
