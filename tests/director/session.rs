//! A project with an agent, and with or without a person's editor open on it.

use std::fs;
use std::ops::Deref;

use theatre_harness::{Agent, Project, Started, Value, eventually, json};

pub struct Session {
    agent: Agent,
    editor: Option<Started>,
    pub project: Project,
}

impl Deref for Session {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.agent
    }
}

impl Session {
    pub fn headless() -> Self {
        let project = Project::blank();
        project.write("project.godot", "config_version=5\n");
        Self { agent: project.agent(), editor: None, project }
    }

    pub fn with_open_editor() -> Self {
        let mut session = Self::headless();
        session.open_editor();
        session
    }

    /// Installs the addons, and starts an editor as a person would.
    pub fn open_editor(&mut self) {
        let project = &self.project;
        project.cli_text(&["init", "--yes"]);
        let plugin = "[plugin]\nname=\"Person\"\ndescription=\"\"\nauthor=\"\"\nversion=\"1\"\nscript=\"person.gd\"\n";
        project.write("addons/person/plugin.cfg", plugin).write("addons/person/person.gd", include_str!("person.gd"));
        let enabled = "enabled=PackedStringArray(";
        let settings =
            project.read("project.godot").replace(enabled, &format!("{enabled}\"res://addons/person/plugin.cfg\", "));
        project.write("project.godot", settings);
        self.editor = Some(project.start_godot(&["--headless", "--editor", "--lsp-port", "0", "--dap-port", "0"]));
        self.person("true");
        assert_eq!(self.call("editor_status", json!({}))["editor_connected"], true);
    }

    pub fn has_open_editor(&self) -> bool {
        self.editor.is_some()
    }

    /// Evaluates an expression in the open editor; see `person.gd`.
    #[track_caller]
    pub fn person(&self, expression: &str) -> Value {
        let file = |name: &str| self.project.root().join(".theatre").join(name);
        let _ = fs::remove_file(file("person_answer"));
        self.project.write(".theatre/person_draft", expression);
        fs::rename(file("person_draft"), file("person_request")).unwrap();
        let answer = || serde_json::from_slice::<Value>(&fs::read(file("person_answer")).ok()?).ok();
        eventually(expression, answer)[0].take()
    }

    /// Writes a scene, and opens it if the session has an open editor.
    pub fn scene(&self, path: &str, text: &str) {
        self.project.write(path, text);
        self.show(path);
    }

    pub fn show(&self, path: &str) {
        if self.has_open_editor() {
            self.call("scene_list", json!({}));
            self.person(&format!("editor.open_scene_from_path(\"res://{path}\")"));
            assert_eq!(self.call("editor_status", json!({}))["active_scene"], format!("res://{path}"));
        }
    }

    #[track_caller]
    pub fn set(&self, scene: &str, node: &str, properties: Value) -> Value {
        self.call("node_set_properties", json!({"scene_path": scene, "node_path": node, "properties": properties}))
    }

    /// A node's stored properties. They are read from a copy of the file, so that a scene in memory cannot supply them.
    #[track_caller]
    pub fn stored(&self, scene: &str, node: &str) -> Value {
        let text = self.project.read(scene);
        self.project.write("copy.tscn", format!("[gd_scene format=3]{}", &text[text.find('\n').unwrap()..]));
        let arguments = json!({"scene_path": "copy.tscn", "node_path": node, "depth": 0, "token_budget": 5000});
        self.call("scene_read", arguments)["root"]["properties"].take()
    }

    /// Checks that a call fails, says `words` and changes no file.
    #[track_caller]
    pub fn refuses(&self, operation: &str, arguments: Value, words: &str) {
        self.call("uid_update_project", json!({"dry_run": true}));
        let before = self.project.files();
        let error = self.fail(operation, arguments).to_string();
        assert!(error.contains(words), "{error} does not say {words}");
        assert!(before == self.project.files(), "{operation} failed with {error} and changed a file");
    }

    /// Runs `(operation, parameters)` pairs as one batch.
    #[track_caller]
    pub fn batch(&self, steps: Value) -> Value {
        self.call("batch", json!({"operations": operations(steps)}))
    }

    /// The lines that `work` removes from a file and adds to it, with their signs.
    #[track_caller]
    pub fn lines_changed<T>(&self, path: &str, work: impl FnOnce() -> T) -> Vec<String> {
        let before = self.project.read(path);
        work();
        let after = self.project.read(path);
        let diff = similar::TextDiff::from_lines(&before, &after);
        let changes = diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal);
        changes.map(|change| format!("{}{}", change.tag(), change.value().trim_end_matches('\n'))).collect()
    }

    /// An opaque picture.
    pub fn png(&self, path: &str, width: u32, height: u32) {
        let mut bytes = Vec::new();
        let pixels = vec![200; (width * height) as usize];
        png::Encoder::new(&mut bytes, width, height).write_header().unwrap().write_image_data(&pixels).unwrap();
        self.project.write(path, bytes);
    }
}

pub fn operations(steps: Value) -> Value {
    steps.as_array().unwrap().iter().map(|step| json!({"operation": step[0], "params": step[1]})).collect()
}
