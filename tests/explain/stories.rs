//! Tiny games, each with one bug, the question that leads to it, and a mended twin.

use theatre_harness::{Agent, Project, Value, json};

use crate::{causes, prose};

pub struct Story {
    project: Project,
    step: Value,
}

/// `script` is the scene's root, and has `kit.gd` as `K`.
pub fn story(script: &str) -> Story {
    let project = Project::scripted(&with_kit(script));
    project.write("kit.gd", include_str!("kit.gd"));
    if script.contains("K.sound()") {
        // The engine says so of any sound that is still playing as it quits.
        project.expect_error("ObjectDB instances leaked");
    }
    Story { project, step: json!({"frames": 60}) }
}

fn with_kit(script: &str) -> String {
    format!("{script}\nconst K = preload(\"res://kit.gd\")\n")
}

impl Story {
    /// A second script, `res://part.gd`.
    pub fn part(self, script: &str) -> Self {
        self.file("part.gd", &with_kit(script))
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        self.project.write(path, text);
        self
    }

    pub fn played(self, frames: u32, inputs: Value) -> Self {
        Self { step: json!({"frames": frames, "inputs": inputs}), ..self }
    }

    /// For a bug that lies in what the script says, and so can have no twin.
    pub fn rewritten(self, text: &str, with: &str) -> Self {
        self.project.write("main.gd", self.project.read("main.gd").replace(text, with));
        self
    }

    /// The kit adds actions, and so no input map could be taken for the whole.
    pub fn without_kit(&self) {
        self.project.write("kit.gd", "");
    }

    pub fn logging(self, error: &str) -> Self {
        self.project.expect_error(error);
        self
    }

    pub fn with_settings(self, settings: &str) -> Self {
        self.project.write("project.godot", self.project.read("project.godot") + settings);
        self
    }

    pub fn play(&self, args: &[&str]) -> Agent {
        let agent = self.project.agent();
        agent.launch_with(json!({"args": args}));
        agent.call("game_step", self.step.clone());
        agent
    }

    /// The bug is asked about in a saved clip with no game running, and its twin while it runs.
    #[track_caller]
    pub fn ask(&self, question: Value, cause: &str) -> String {
        let agent = self.play(&[]);
        agent.call("clips", json!({"action": "save"}));
        agent.call("game", json!({"action": "stop"}));
        let answer = agent.call("explain", question.clone());
        assert_eq!(causes(&answer).first(), Some(&cause), "{answer}");
        let twin = self.play(&["mended"]).call("explain", question);
        assert!(
            causes(&twin).is_empty() && twin["ruled_out"].is_array() && twin["ask_next"].is_string(),
            "mended: {twin}"
        );
        format!("{}    mended: {}\n", prose(&answer), twin["verdict"].as_str().unwrap())
    }
}

pub fn anomalies() -> Value {
    json!({"question": "anomalies"})
}

pub fn collision(node: &str, other: &str) -> Value {
    json!({"question": "collision", "node": node, "other": other})
}

pub fn signal(node: &str, name: &str) -> Value {
    json!({"question": "signal", "node": node, "name": name})
}

pub fn input(name: &str) -> Value {
    json!({"question": "input", "name": name})
}

pub fn motion() -> Value {
    json!({"question": "motion", "node": "."})
}

pub fn animation(name: &str) -> Value {
    json!({"question": "animation", "node": ".", "name": name})
}

pub fn sound(node: &str) -> Value {
    json!({"question": "sound", "node": node})
}
