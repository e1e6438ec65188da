//! The way through a game's menus into play, from an optional `corpus.json` beside its `project.godot`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::Agent;
use crate::random_play::{FRAMES, random_inputs};

const FILE: &str = "corpus.json";
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Route {
    /// The `game_step` calls that lead from the launch into play.
    start: Vec<Value>,
    /// An expression that is true once the game is in play.
    in_play: String,
    /// The `game_step` calls that play the game for a while.
    pub play: Vec<Value>,
}

impl Route {
    /// Gives `None` for a project that has no such file.
    pub fn read(project: &Path) -> Result<Option<Self>> {
        let path = project.join(FILE);
        let route = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(Into::into).and_then(|text| Self::parse(&text)),
        };
        route.map(Some).with_context(|| format!("{} cannot be used", path.display()))
    }

    /// The same for a check. `main` has already refused every file that cannot be used.
    pub fn of(project: &Path) -> Option<Self> {
        Self::read(project).expect("the file was readable at the start")
    }

    fn parse(text: &str) -> Result<Self> {
        let Value::Object(entries) = serde_json::from_str(text)? else { bail!("it must hold one object") };
        let mut route = Self::default();
        for (key, value) in entries {
            match (key.as_str(), value) {
                ("start", Value::Array(calls)) if calls.iter().all(Value::is_object) => route.start = calls,
                ("play", Value::Array(calls)) if calls.iter().all(Value::is_object) => route.play = calls,
                ("in_play", Value::String(expression)) => route.in_play = expression,
                ("start" | "play", _) => bail!("`{key}` must be a list of objects"),
                ("in_play", _) => bail!("`{key}` must be a string"),
                _ => bail!("`{key}` is none of `start`, `in_play` and `play`"),
            }
        }
        if route.in_play.is_empty() {
            bail!("`in_play` is missing");
        }
        Ok(route)
    }

    /// The `game_step` calls that lead a project into play and play it. Where it gives none, they send random input.
    pub fn steps_of(project: &Path) -> Vec<Value> {
        let route = Self::of(project).unwrap_or_default();
        let (start, mut play) = (route.way_into_play(), route.play);
        if play.is_empty() {
            let settings = fs::read_to_string(project.join("project.godot")).unwrap_or_default();
            play.push(json!({"frames": FRAMES, "inputs": random_inputs(&settings)}));
        }
        [start, play].concat()
    }

    /// The calls of `play` as one step, which goes on without input until it has `frames`.
    pub fn play_as_one_step(&self, frames: u64) -> Value {
        let (mut began, mut inputs) = (0, Vec::new());
        for call in &self.play {
            for mut input in call["inputs"].as_array().cloned().unwrap_or_default() {
                input["frame"] = (began + input["frame"].as_u64().unwrap_or(0)).into();
                inputs.push(input);
            }
            began += call["frames"].as_u64().unwrap_or(0);
        }
        json!({"frames": frames.max(began), "inputs": inputs})
    }

    /// The calls of `start`, and one that stops as soon as the game is in play.
    pub fn way_into_play(&self) -> Vec<Value> {
        [&self.start[..], &[json!({"frames": 1, "until": self.in_play})]].concat()
    }

    /// Leads the default game into play, and gives its frame there. An error says why it is not in play.
    pub fn follow(&self, agent: &Agent) -> Result<u64, String> {
        self.follow_with(|call| agent.reply_within("game_step", call, PATIENCE).map_or(Value::Null, |reply| reply.json))
    }

    /// The same, for a caller that makes each `game_step` call itself.
    pub fn follow_with(&self, mut step: impl FnMut(Value) -> Value) -> Result<u64, String> {
        let mut run = |name: &str, call: Value| {
            let expected = if call["until"].is_null() { "frames" } else { "until" };
            let answer = step(call);
            match answer["stopped_by"].as_str() {
                Some(reason) if reason == expected => Ok(answer["frame"].as_u64().unwrap_or_default()),
                Some("exit") => Err(format!("the game quit during {name}")),
                Some(_) => Err(format!("the condition of {name} was still false at frame {}", answer["frame"])),
                None => Err(format!("{name} failed: {}", answer["error"]["message"].as_str().unwrap_or("no answer"))),
            }
        };
        for (index, call) in self.start.iter().enumerate() {
            run(&format!("`start[{index}]`"), call.clone())?;
        }
        run("`in_play`", json!({"frames": 1, "until": self.in_play}))
    }
}
