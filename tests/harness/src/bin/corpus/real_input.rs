//! Plays a game in a window with a real keyboard and mouse. Theatre is asked only where things are and how far the game is.

use std::thread;
use std::time::{Duration, Instant};

use theatre_harness::route::Route;
use theatre_harness::{Agent, Person, Value, json};

const PATIENCE: Duration = Duration::from_secs(240);
const KEYS: [&str; 13] = ["w", "a", "s", "d", "Up", "Down", "Left", "Right", "space", "Return", "Tab", "e", "z"];

pub struct Player<'a> {
    pub agent: &'a Agent,
    pub person: Person<'a>,
    pub window: [u32; 2],
}

impl Player<'_> {
    /// Gives `None` when the game has quit.
    pub fn frame(&self) -> Option<u64> {
        let game =
            || Some(self.agent.answer("game", json!({"action": "list"}), PATIENCE).ok()?["games"].get(0)?.clone());
        // A game that is busy with one long frame is listed without a frame.
        wait("the game's frame", || game().is_none_or(|game| game["frame"].is_u64())).ok()?;
        game()?["frame"].as_u64().or(Some(0))
    }

    /// Does by hand what the route's steps do, with their clicks, keys and actions.
    pub fn follow(&self, route: &Route) -> Result<(), String> {
        for step in route.way_into_play() {
            let from = self.frame().ok_or("it has quit")?;
            let has_run = |frames: &Value| self.frame().is_none_or(|now| now >= from + frames.as_u64().unwrap_or(0));
            let until = step["until"].as_str();
            let holds = || until.is_some_and(|until| self.eval("expression", until) == true);
            for input in step["inputs"].as_array().into_iter().flatten() {
                wait("an input's frame", || has_run(&input["frame"]))?;
                if !holds() {
                    self.send(input)?;
                }
            }
            wait(until.unwrap_or("a step's end"), || if until.is_some() { holds() } else { has_run(&step["frames"]) })?;
        }
        Ok(())
    }

    fn send(&self, input: &Value) -> Result<(), String> {
        let press = |key: &str| format!("keydown {0} sleep 0.3 keyup {0}", keysym(key));
        let commands = if let Some(path) = input["click"].as_str() {
            let center = "var control = node.get_node(PATH)
return node.get_window().get_final_transform() * control.get_global_transform_with_canvas() * (control.size / 2)";
            let at = self.eval("script", &center.replace("PATH", &json!(path).to_string()));
            let (x, y) = at[0].as_f64().zip(at[1].as_f64()).ok_or(format!("{path} is not there"))?;
            format!("mousemove --window WINDOW {x:.0} {y:.0} sleep 0.3 mousedown 1 sleep 0.1 mouseup 1 sleep 0.5")
        } else if let Some(action) = input["action"].as_str() {
            let bound = "var keys = InputMap.action_get_events(ACTION).filter(func(it): return it is InputEventKey)
return OS.get_keycode_string(maxi(keys[0].keycode, keys[0].physical_keycode))";
            let key = self.eval("script", &bound.replace("ACTION", &json!(action).to_string()));
            press(key.as_str().ok_or(format!("no key is bound to {action}"))?)
        } else {
            press(input["key"].as_str().ok_or(format!("{input} is no click, key or action"))?)
        };
        self.person.does(&commands);
        Ok(())
    }

    fn eval(&self, kind: &str, code: &str) -> Value {
        let answer = self.agent.answer("spatial_action", json!({"action": "eval", kind: code}), PATIENCE);
        answer.unwrap_or_default()["details"]["value"].take()
    }

    /// Sends random keys and clicks, and then keeps two cores busy for a moment, so that frames come unevenly.
    pub fn press_at_random(&self, random: &mut fastrand::Rng) {
        let (key, other) = (KEYS[random.usize(..KEYS.len())], KEYS[random.usize(..KEYS.len())]);
        let [width, height] = self.window;
        let mut point = || format!("mousemove --window WINDOW {} {}", random.u32(..width), random.u32(..height));
        let (from, to, button) = (point(), point(), [1, 1, 1, 3, 4, 5][random.usize(..6)]);
        self.person.does(&format!(
            "keydown {key} {from} sleep 0.05 mousedown {button} sleep 0.05 {to} keydown {other} mouseup {button} \
             sleep 0.15 keyup {key} keyup {other}"
        ));
        let busy_until = Instant::now() + Duration::from_millis(random.u64(..50));
        let spin = move || while Instant::now() < busy_until {};
        thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(spin))));
    }
}

fn wait(what: &str, is_over: impl Fn() -> bool) -> Result<(), String> {
    let began = Instant::now();
    while !is_over() {
        if began.elapsed() > PATIENCE {
            return Err(format!("it waited in vain for {what}"));
        }
        thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

/// The name that X11 has for one of Godot's keys.
fn keysym(key: &str) -> String {
    match key {
        "Enter" => "Return".into(),
        _ if key == "Space" || key.len() == 1 => key.to_lowercase(),
        _ => key.into(),
    }
}
